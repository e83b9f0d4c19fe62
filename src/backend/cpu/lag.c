/* The elastic net's lagged weights. */
#include "backend/cpu/cpu.h"

typedef struct {
    lg_matrix lagged, w;
    const double *ridge;
    lg_lag *out;
} lagging;

LG_VECTORISED static void catch_up_part(void *job, int part, int parts) {
    const lagging *l = job;
    const lg_range cols = lg_share(l->w.cols, 1, part, parts);
    for (int64_t j = cols.first; j < cols.first + cols.count; j++) {
        const double *restrict w = lg_column(l->w, j), *restrict ridge = l->ridge;
        double *restrict lagged = lg_column(l->lagged, j), moved = 0, size = 0;
#pragma omp simd reduction(+ : moved, size)
        for (int64_t i = 0; i < l->w.rows; i++) {
            moved += lg_lag_terms(w[i], lagged[i], ridge[i]).moved;
            size += lg_lag_terms(w[i], lagged[i], ridge[i]).size;
            lagged[i] = w[i];
        }
        l->out[j] = (lg_lag){moved, size};
    }
}

bool lg_cpu_catch_up(lg_backend *backend, lg_matrix lagged, lg_matrix w, const double *ridge,
                     lg_lag *out) {
    lg_run(lg_cpu_team(backend, LG_COPY_COST * (double)w.rows * (double)w.cols), catch_up_part,
           &(lagging){lagged, w, ridge, out});
    return lg_healthy(backend);
}
