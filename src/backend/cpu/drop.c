/* Dropping rows and columns from a Cholesky factor. What is left is still triangular; the dropped
 * rows spill out, and reflections fold them back in. LAPACK's dtpqrt does that on one
 * thread, and cannot use the zeros with which each spilt row begins. */
#include "backend/cpu/cpu.h"

#include <stdatomic.h>
#include <string.h>

enum { MANY_THREADS = 4 };

/* Panels are claimed in order. Each needs the reflections that the ones before it make, and can
 * apply most of them while the last are still being made. */
typedef struct {
    const lg_kernels *kernels;
    lg_matrix factor;
    const int32_t *dropped;
    int64_t count, size; /* rows dropped, and kept from the first of those on */
    int64_t following;   /* columns after the factor's own */
    lg_matrix reflectors;
    double *spills, *copies;                /* one for each part; copies may be NULL */
    _Atomic int64_t claimed, moved, folded; /* columns */
} dropping;

/* Copies what is kept of old column `from`, which has `gone` dropped before it. */
static void move_column(const dropping *d, int64_t from, int64_t gone, double *to, double *spilt,
                        int64_t spill_step) {
    const double *old = lg_column(d->factor, from);
    for (int64_t i = 0, row = 0; i <= gone; i++) {
        const int64_t end = i < gone ? d->dropped[i] : lg_imin(from + 1, d->factor.rows);
        memcpy(to + row - i, old + row, (size_t)(end - row) * sizeof(double));
        row = end + 1;
    }
    for (int64_t i = 0; i < gone; i++) {
        spilt[i * spill_step] = old[d->dropped[i]];
    }
}

/* Returns the number of spilt rows that reach the panel's last column. */
static int64_t move_panel(const dropping *d, int64_t first, lg_matrix to, lg_matrix spill) {
    int64_t gone = 0;
    lg_cpu_clear(spill);
    for (int64_t j = 0; j < to.cols; j++) {
        const int64_t place = d->dropped[0] + first + j;
        while (gone < d->count && d->dropped[gone] <= place + gone) {
            gone++;
        }
        move_column(d, place + gone, gone, lg_column(to, j), spill.data + j, spill.ld);
    }
    return gone;
}

static int64_t wait_for(const _Atomic int64_t *counter, int64_t least) {
    for (int waits = 0; *counter < least;) {
        lg_wait_a_moment(&waits);
    }
    return *counter;
}

/* A panel's new place is where earlier ones were, so it waits until those have been read. With many
 * threads that chain would set the pace, so each reads its panel into room of its own first. */
static int64_t move_in_turn(dropping *d, int part, int64_t first, int64_t cols, lg_matrix spill) {
    const int64_t left = d->dropped[0] + first, rows = d->factor.rows;
    const lg_matrix place = lg_columns(d->factor, left, cols);
    if (!d->copies) {
        wait_for(&d->moved, first);
    }
    const lg_matrix to =
        d->copies ? lg_dense(d->copies + part * rows * LG_PANEL_MAX, rows, cols) : place;
    const int64_t spilt = move_panel(d, first, to, spill);
    wait_for(&d->moved, first);
    d->moved = first + cols;
    for (int64_t j = 0; d->copies && j < cols; j++) {
        memcpy(lg_column(place, j), lg_column(to, j),
               (size_t)lg_imin(left + j + 1, rows) * sizeof(double));
    }
    return spilt;
}

/* Reflections for the kept rows before this one do not reach spilt row `index`. */
static int64_t first_row_reaching(const dropping *d, int64_t index) {
    return index < d->count ? d->dropped[index] - index - d->dropped[0] : d->size;
}

/* No panel has both the factor's columns and those that follow. */
static lg_range claim_panel(dropping *d) {
    const int64_t width = d->kernels->panel_width, first = atomic_fetch_add(&d->claimed, width);
    const int64_t past = first - lg_round_up(d->size, width);
    return past < 0 ? (lg_range){first, lg_imin(width, d->size - first)}
                    : (lg_range){d->size + past, lg_imin(width, d->following - past)};
}

static void drop_part(void *job, int part, int parts) {
    (void)parts;
    dropping *d = job;
    const int64_t width = d->kernels->panel_width, corner = d->dropped[0];
    const lg_matrix spill = lg_dense(d->spills + part * width * d->count, width, d->count);
    for (lg_range next = claim_panel(d); next.count > 0; next = claim_panel(d)) {
        const int64_t first = next.first, cols = next.count, end = lg_imin(first + cols, d->size);
        const int64_t made = lg_imin(first, d->size); /* reflections that earlier panels make */
        const int64_t spilt = move_in_turn(d, part, first, cols, spill);
        const lg_matrix panel = lg_part(d->factor, corner, corner + first, first + cols, cols);
        for (int64_t row = 0, reached = 1; row < end;) {
            while (reached < spilt && first_row_reaching(d, reached) <= row) {
                reached++;
            }
            const int64_t ready = wait_for(&d->folded, lg_imin(row + 1, made));
            const int64_t to = lg_imin(ready == made ? end : ready, first_row_reaching(d, reached));
            d->kernels->fold(panel, row, to, lg_columns(spill, 0, reached), d->reflectors);
            row = to;
        }
        if (made < end) {
            d->folded = end;
        }
    }
}

void lg_cpu_cholesky_drop(lg_backend *backend, lg_matrix factor, const int32_t *dropped,
                          int64_t count) {
    const int64_t size = count > 0 ? factor.rows - count - dropped[0] : 0;
    const int64_t following = count > 0 ? factor.cols - factor.rows : 0;
    const double flops = (double)count * (double)size * (double)(size + 2 * following);
    const int team = lg_cpu_team(backend, flops + LG_COPY_COST * (double)size * (double)size);
    const int64_t spills = (int64_t)team * LG_PANEL_MAX * count;
    const int64_t copies = team >= MANY_THREADS ? (int64_t)team * LG_PANEL_MAX * factor.rows : 0;
    double *scratch = lg_cpu_scratch(lg_cpu_of(backend), spills + copies + (count + 1) * size);
    if (scratch && size + following > 0) {
        dropping job = {.kernels = lg_cpu_of(backend)->kernels,
                        .factor = factor,
                        .dropped = dropped,
                        .count = count,
                        .size = size,
                        .following = following,
                        .reflectors = lg_dense(scratch + spills + copies, count + 1, size),
                        .spills = scratch,
                        .copies = copies > 0 ? scratch + spills : NULL};
        lg_run(team, drop_part, &job);
        backend->flops += flops;
    }
}
