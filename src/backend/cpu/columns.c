/* Operations that treat each column, or each row, on its own. */
#include "backend/cpu/cpu.h"

#include <string.h>

/* Rows screened together: their limits and verdicts stay in L1 while columns go by. */
enum { SCREEN_ROWS = 1024 };

static int team_for(const lg_backend *backend, int64_t rows, int64_t cols) {
    return lg_cpu_team(backend, LG_COPY_COST * (double)rows * (double)cols);
}

void lg_cpu_clear(lg_matrix m) {
    for (int64_t j = 0; j < m.cols && m.rows > 0; j++) {
        memset(lg_column(m, j), 0, (size_t)m.rows * sizeof(double));
    }
}

typedef struct {
    lg_matrix to, from;
    const int32_t *rows, *cols;
    const lg_blend *blends;
} move;

static void gather_part(void *job, int part, int parts) {
    const move *m = job;
    const lg_range range = lg_share(m->to.cols, 1, part, parts);
    for (int64_t j = range.first; j < range.first + range.count; j++) {
        const double *from = lg_column(m->from, m->cols ? m->cols[j] : j);
        double *to = lg_column(m->to, j);
        if (m->rows) {
            for (int64_t i = 0; i < m->to.rows; i++) {
                to[i] = from[m->rows[i]];
            }
        } else {
            memcpy(to, from, (size_t)m->to.rows * sizeof(double));
        }
    }
}

static void scatter_part(void *job, int part, int parts) {
    const move *m = job;
    const lg_range range = lg_share(m->to.cols, 1, part, parts);
    for (int64_t j = range.first; j < range.first + range.count; j++) {
        lg_cpu_clear(lg_columns(m->to, j, 1));
        for (int64_t i = 0; i < m->from.rows; i++) {
            lg_column(m->to, j)[m->rows[i]] = lg_column(m->from, j)[i];
        }
    }
}

static void interpolate_part(void *job, int part, int parts) {
    const move *m = job;
    const lg_range range = lg_share(m->to.cols, 1, part, parts);
    for (int64_t j = range.first; j < range.first + range.count; j++) {
        const lg_blend blend = m->blends[j];
        const double *from = lg_column(m->from, blend.from), *to = lg_column(m->from, blend.to);
        double *out = lg_column(m->to, j);
        for (int64_t i = 0; i < m->to.rows; i++) {
            out[i] = lg_mix(from[i], to[i], blend.t);
        }
    }
}

static void add_part(void *job, int part, int parts) {
    const move *m = job;
    const lg_range cols = lg_share(m->to.cols, 1, part, parts);
    for (int64_t j = cols.first; j < cols.first + cols.count; j++) {
        for (int64_t i = 0; i < m->to.rows; i++) {
            lg_column(m->to, j)[i] += lg_column(m->from, j)[i];
        }
    }
}

static void run_move(lg_backend *backend, lg_task *task, move m) {
    if (m.to.rows > 0) {
        lg_run(team_for(backend, m.to.rows, m.to.cols), task, &m);
    }
}

void lg_cpu_gather(lg_backend *backend, lg_matrix to, lg_matrix from, const int32_t *rows,
                   const int32_t *cols) {
    run_move(backend, gather_part, (move){to, from, rows, cols, NULL});
}

void lg_cpu_scatter(lg_backend *backend, lg_matrix to, lg_matrix from, const int32_t *rows) {
    run_move(backend, scatter_part, (move){to, from, rows, NULL, NULL});
}

void lg_cpu_interpolate(lg_backend *backend, lg_matrix to, lg_matrix from, const lg_blend *blends) {
    run_move(backend, interpolate_part, (move){to, from, NULL, NULL, blends});
}

void lg_cpu_add(lg_backend *backend, lg_matrix to, lg_matrix from) {
    run_move(backend, add_part, (move){to, from, NULL, NULL, NULL});
}

typedef struct {
    const lg_kernels *kernels;
    lg_matrix w, gradients;
    int64_t first;
    lg_matrix terms;
    const lg_comparison *comparisons;
    lg_measures *out;
} measuring;

static void measure_part(void *job, int part, int parts) {
    const measuring *m = job;
    const lg_range range = lg_share(m->w.cols - m->first, 1, part, parts);
    for (int64_t j = range.first; j < range.first + range.count; j++) {
        m->out[j] =
            m->kernels->measure(m->w, m->gradients, m->first + j, m->terms, m->comparisons[j]);
    }
}

bool lg_cpu_measure(lg_backend *backend, lg_matrix w, lg_matrix gradients, int64_t first,
                    lg_matrix terms, const lg_comparison *comparisons, lg_measures *out) {
    measuring job = {lg_cpu_of(backend)->kernels, w, gradients, first, terms, comparisons, out};
    lg_run(team_for(backend, w.rows, w.cols - first), measure_part, &job);
    return lg_healthy(backend);
}

typedef struct {
    const lg_kernels *kernels;
    lg_matrix values;
    const lg_limit *limits;
    const double *lower, *upper;
    int32_t *first_failure;
} screening;

static void screen_part(void *job, int part, int parts) {
    const screening *s = job;
    const lg_range range = lg_share(s->values.rows, 16, part, parts);
    const int64_t end = range.first + range.count;
    for (int64_t row = range.first; row < end; row += SCREEN_ROWS) {
        s->kernels->screen(lg_rows(s->values, row, lg_imin(SCREEN_ROWS, end - row)), s->limits,
                           s->lower + row, s->upper + row, s->first_failure + row);
    }
}

bool lg_cpu_screen(lg_backend *backend, lg_matrix values, const lg_limit *limits,
                   const double *lower, const double *upper, int32_t *first_failure) {
    screening job = {lg_cpu_of(backend)->kernels, values, limits, lower, upper, first_failure};
    lg_run(team_for(backend, values.rows / 2, values.cols), screen_part, &job);
    return lg_healthy(backend);
}

typedef struct {
    lg_matrix w;
    const int32_t *order;
    int64_t count;
    const int64_t *start;
    int32_t *places;
    double *values;
} packing;

static void pack_part(void *job, int part, int parts) {
    const packing p = *(const packing *)job;
    const lg_range range = lg_share(p.w.cols, 1, part, parts);
    for (int64_t j = range.first; j < range.first + range.count; j++) {
        const double *w = lg_column(p.w, j);
        const int64_t end = p.start[j + 1];
        /* Writes every entry and advances past the non-zeros: no branch to mispredict. */
        for (int64_t i = 0, at = p.start[j]; i < p.count && at < end; i++) {
            const double value = w[p.order[i]];
            p.places[at] = (int32_t)i;
            p.values[at] = value;
            at += value != 0;
        }
    }
}

bool lg_cpu_pack(lg_backend *backend, lg_matrix w, const int32_t *order, int64_t count,
                 const int64_t *start, int32_t *places, double *values) {
    packing job = {w, order, count, start, places, values};
    lg_run(team_for(backend, 2 * count, w.cols), pack_part, &job);
    return lg_healthy(backend);
}

void lg_cpu_pick(lg_backend *backend, lg_matrix to, const lassogrid_matrix *from,
                 lg_picking picking) {
    for (int64_t j = 0; j < to.cols && lg_healthy(backend); j++) {
        for (int64_t i = 0; i < to.rows; i++) {
            const double given =
                lg_element(from, lg_listed(picking.rows, i), lg_listed(picking.cols, j));
            lg_column(to, j)[i] = lg_picked(&picking, given, i, j);
        }
    }
}
