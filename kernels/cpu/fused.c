/* Products of X with one vector, or two of them in one reading of X: while some lines come from
 * memory for their products with a vector, those before them are added to the output from cache. */
#include "cpu/reader.h"

enum { TOGETHER = 4, AHEAD = 128 }; /* lines; and values between asking for one and using it */

typedef struct {
    int64_t start[TOGETHER]; /* in X */
    double centre[TOGETHER]; /* of a column */
    double weight[TOGETHER];
} group;

/* Places past the end repeat the last line, with no weight. */
LG_INLINE group group_at(const lg_fusion *f, bool across, int64_t first) {
    group g = {.start = {0}};
    for (int k = 0; k < TOGETHER; k++) {
        const int64_t place = f->first + lg_imin(first + k, f->count - 1);
        const int64_t line = f->lines ? f->lines[place] : place;
        g.start[k] = line * (across ? f->x->row_stride : f->x->col_stride);
        g.centre[k] = across ? 0 : f->centre[line];
    }
    return g;
}

/* Constants, so that each kernel expands once for each. */
typedef struct {
    lassogrid_type type;
    bool across, reads, adds;
} form;

/* One vector of each line, from i on. Only the lanes where `fresh_lanes` is 1 count. */
LG_INLINE void take_vector(const lg_fusion *f, form is, const group *fresh, const group *old,
                           int64_t i, vector fresh_lanes, vector partial[TOGETHER]) {
    const void *data = f->x->data;
    const vector shared = is.across ? load(f->centre + i) : (vector){0};
    const vector factor = (is.reads ? load(f->in + i) : (vector){0}) * fresh_lanes;
    vector sum = {0};
    UNROLLED for (int k = 0; k < TOGETHER; k++) {
        if (is.reads) {
            const vector a = read_vector(data, is.type, fresh->start[k] + i);
            partial[k] += (is.across ? a - shared : a - fresh->centre[k]) * factor;
        }
        if (is.adds) {
            const vector b = read_vector(data, is.type, old->start[k] + i);
            sum += (is.across ? b - shared : b - old->centre[k]) * old->weight[k];
        }
        if (is.reads && is.adds) {
            read_ahead(data, is.type, fresh->start[k] + i + AHEAD);
        }
    }
    if (is.adds) {
        store(f->out + i, load(f->out + i) + sum * fresh_lanes);
    }
}

/* The last vector overlaps the one before. */
LG_INLINE void read_and_add(const lg_fusion *f, form is, int64_t length, group fresh, group old,
                            double dots[TOGETHER]) {
    vector partial[TOGETHER] = {{0}};
    int64_t i = 0;
    for (; i + LANES <= length; i += LANES) {
        take_vector(f, is, &fresh, &old, i, 1 - (vector){0}, partial);
    }
    if (i < length) {
        take_vector(f, is, &fresh, &old, length - LANES, load(last_lanes(length - i)), partial);
    }
    UNROLLED for (int k = 0; k < TOGETHER; k++) { dots[k] = sum_of_lanes(partial[k]); }
}

LG_INLINE void fuse(lassogrid_type type, const lg_fusion *given, bool across, bool reads,
                    bool adds) {
    const lassogrid_matrix x = *given->x; /* copies, which no store can change */
    lg_fusion f = *given;
    f.x = &x;
    group old = group_at(&f, across, 0);
    for (int64_t first = 0; first < f.count + (adds ? TOGETHER : 0); first += TOGETHER) {
        group fresh = group_at(&f, across, first);
        double dots[TOGETHER] = {0};
        if (reads || first > 0) {
            read_and_add(&f, (form){type, across, reads, adds}, across ? x.cols : x.rows, fresh,
                         old, dots);
        }
        for (int64_t k = 0; k < lg_imin(TOGETHER, f.count - first); k++) {
            const int64_t place = f.first + first + k;
            if (reads) {
                f.values[place] += f.slopes[place] * dots[k];
            }
            fresh.weight[k] = f.units[place] * f.values[place];
        }
        old = fresh;
    }
}

LG_INLINE void fuse_lines(const lg_fusion *f, bool across) {
    if (!f->out) {
        LG_FOR_TYPE(f->x->type, fuse, f, across, true, false);
    } else if (!f->in) {
        LG_FOR_TYPE(f->x->type, fuse, f, across, false, true);
    } else {
        LG_FOR_TYPE(f->x->type, fuse, f, across, true, true);
    }
}

void LG_ISA(lg_fuse)(const lg_fusion *f) {
    if (f->count > 0 && f->across) {
        fuse_lines(f, true);
    } else if (f->count > 0) {
        fuse_lines(f, false);
    }
}
