/* Two products with X in one reading of it. While some lines come from memory for their products
 * with a vector, those before them are added to the output from cache. */
#include "cpu/reader.h"

enum { TOGETHER = 4, AHEAD = 64 }; /* lines; and values between asking for one and using it */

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

LG_INLINE void read_and_add(const lg_fusion *f, lassogrid_type type, bool across, group fresh,
                            group old, double dots[TOGETHER]) {
    const void *data = f->x->data;
    const double *in = f->in, *centre = f->centre;
    double *out = f->out;
    const int64_t length = across ? f->x->cols : f->x->rows;
    vector partial[TOGETHER] = {{0}};
    int64_t i = 0;
    for (; i + LANES <= length; i += LANES) {
        const vector factor = load(in + i), shared = across ? load(centre + i) : (vector){0};
        vector sum = load(out + i);
        UNROLLED for (int k = 0; k < TOGETHER; k++) {
            const vector a = read_vector(data, type, fresh.start[k] + i);
            const vector b = read_vector(data, type, old.start[k] + i);
            read_ahead(data, type, fresh.start[k] + i + AHEAD);
            partial[k] += (across ? a - shared : a - fresh.centre[k]) * factor;
            sum += (across ? b - shared : b - old.centre[k]) * old.weight[k];
        }
        store(out + i, sum);
    }
    UNROLLED for (int k = 0; k < TOGETHER; k++) { dots[k] = sum_of_lanes(partial[k]); }
    for (; i < length; i++) {
        UNROLLED for (int k = 0; k < TOGETHER; k++) {
            const double a = read_one(data, type, fresh.start[k] + i);
            const double b = read_one(data, type, old.start[k] + i);
            dots[k] += (a - (across ? centre[i] : fresh.centre[k])) * in[i];
            out[i] += (b - (across ? centre[i] : old.centre[k])) * old.weight[k];
        }
    }
}

LG_INLINE void fuse(lassogrid_type type, const lg_fusion *f, bool across) {
    group old = group_at(f, across, 0);
    for (int64_t first = 0; first < f->count + TOGETHER; first += TOGETHER) {
        group fresh = group_at(f, across, first);
        double dots[TOGETHER];
        read_and_add(f, type, across, fresh, old, dots);
        for (int64_t k = 0; k < lg_imin(TOGETHER, f->count - first); k++) {
            const int64_t place = f->first + first + k;
            f->values[place] += f->slopes[place] * dots[k];
            fresh.weight[k] = f->units[place] * f->values[place];
        }
        old = fresh;
    }
}

void LG_ISA(lg_fuse)(const lg_fusion *f) {
    if (f->count > 0 && f->across) {
        LG_FOR_TYPE(f->x->type, fuse, f, true);
    } else if (f->count > 0) {
        LG_FOR_TYPE(f->x->type, fuse, f, false);
    }
}
