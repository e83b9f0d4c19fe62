/* Arithmetic on each element of a batch of columns. */
#include "backend/cpu/cpu.h"

typedef struct operands {
    void (*on_column)(const struct operands *o, int64_t j);
    lg_matrix to, from, other;
    const double *rows, *cols;
    const lg_weighting *weighting;
    void *out;
} operands;

static void column_part(void *job, int part, int parts) {
    const operands *o = job;
    const lg_range cols = lg_share(o->to.cols, 1, part, parts);
    for (int64_t j = cols.first; j < cols.first + cols.count; j++) {
        o->on_column(o, j);
    }
}

static bool run_columns(lg_backend *backend, operands o) {
    const double work = LG_COPY_COST * (double)o.to.rows * (double)o.to.cols;
    lg_run(lg_cpu_team(backend, work), column_part, &o);
    return lg_healthy(backend);
}

LG_VECTORISED static void scale_column(const operands *o, int64_t j) {
    const double *from = lg_column(o->from, j), *rows = o->rows, factor = o->cols ? o->cols[j] : 1;
    double *to = lg_column(o->to, j);
    for (int64_t i = 0; i < o->to.rows; i++) {
        to[i] = from[i] * (rows ? rows[i] : 1) * factor;
    }
}

void lg_cpu_scale(lg_backend *backend, lg_matrix to, lg_matrix from, const double *rows,
                  const double *cols) {
    run_columns(backend, (operands){scale_column, to, from, .rows = rows, .cols = cols});
}

LG_VECTORISED static void shrink_column(const operands *o, int64_t j) {
    const double *from = lg_column(o->from, j % o->from.cols), lambda = o->cols[j];
    const double *fixed = o->other.data, *rising = lg_column(o->other, 1);
    double *restrict to = lg_column(o->to, j);
    for (int64_t i = 0; i < o->to.rows; i++) {
        to[i] = from[i] / (fixed[i] + lambda * rising[i]);
    }
}

void lg_cpu_shrink(lg_backend *backend, lg_matrix to, lg_matrix from, lg_matrix spectrum,
                   const double *lambdas) {
    run_columns(backend, (operands){shrink_column, to, from, spectrum, .cols = lambdas});
}

/* Sums are kept in so many lanes, so that no addition waits for the last. */
enum { LANES = 16 };

LG_INLINE double total_of(double *lanes) {
    for (int half = LANES / 2; half > 0; half /= 2) {
        for (int lane = 0; lane < half; lane++) {
            lanes[lane] += lanes[half + lane];
        }
    }
    return lanes[0];
}

/* With d = root·(value − centre): Σ root·d, or Σ d² if `squares`. Callers pass constants for the
 * flags, and so this expands once for each. */
LG_INLINE double sum_deviations(const double *values, int64_t count, double centre, bool weighted,
                                const double *roots, bool squares) {
    double lanes[LANES] = {0}, rest = 0;
    int64_t i = 0;
    for (; i + LANES <= count; i += LANES) {
#pragma omp simd
        for (int lane = 0; lane < LANES; lane++) {
            const double root = weighted ? roots[i + lane] : 1;
            const double deviation = root * (values[i + lane] - centre);
            lanes[lane] += deviation * (squares ? deviation : root);
        }
    }
    for (; i < count; i++) {
        const double root = weighted ? roots[i] : 1, deviation = root * (values[i] - centre);
        rest += deviation * (squares ? deviation : root);
    }
    return total_of(lanes) + rest;
}

LG_INLINE void centre_with(const operands *o, int64_t j, bool weighted) {
    const double *from = lg_column(o->from, j), *roots = o->weighting->root_weights;
    const int64_t rows = o->to.rows;
    const bool centred = o->weighting->centred;
    double *restrict to = lg_column(o->to, j);
    double centre = centred ? from[o->weighting->shift_rows[0]] : 0;
    for (int pass = 1; centred && pass < LG_CENTRING_PASSES; pass++) {
        centre += sum_deviations(from, rows, centre, weighted, roots, false) / (double)rows;
    }
    for (int64_t i = 0; i < rows; i++) {
        to[i] = (from[i] - centre) * (weighted ? roots[i] : 1);
    }
    ((lg_centring *)o->out)[j] =
        (lg_centring){centre, sum_deviations(from, rows, centre, weighted, roots, true)};
}

LG_VECTORISED static void centre_column(const operands *o, int64_t j) {
    if (o->weighting->root_weights) {
        centre_with(o, j, true);
    } else {
        centre_with(o, j, false);
    }
}

bool lg_cpu_centre(lg_backend *backend, lg_matrix to, lg_matrix from, const lg_weighting *weighting,
                   lg_centring *out) {
    return run_columns(backend,
                       (operands){centre_column, to, from, .weighting = weighting, .out = out});
}

LG_VECTORISED static void sum_column(const operands *o, int64_t j) {
    const double *values = lg_column(o->to, j);
    ((double *)o->out)[j] =
        o->other.data ? sum_deviations(values, o->to.rows, 0, true,
                                       lg_column(o->other, j / (o->to.cols / o->other.cols)), true)
                      : sum_deviations(values, o->to.rows, 0, false, NULL, true);
}

bool lg_cpu_sum_squares(lg_backend *backend, lg_matrix m, lg_matrix weights, double *out) {
    return run_columns(backend, (operands){sum_column, m, .other = weights, .out = out});
}

typedef struct {
    const lg_kernels *kernels;
    lg_matrix to;
    const lassogrid_matrix *from;
    const double *zeros, *ones;
} loading;

static void load_part(void *job, int part, int parts) {
    const loading *l = job;
    const lg_range cols = lg_share(l->to.cols, LG_GROUP, part, parts);
    l->kernels->stage((lg_region){l->from, 0, l->to.rows, cols.first, cols.count, NULL}, NULL,
                      l->zeros, l->ones, lg_columns(l->to, cols.first, cols.count));
}

void lg_cpu_load(lg_backend *backend, lg_matrix to, const lassogrid_matrix *from) {
    double *units = lg_cpu_scratch(lg_cpu_of(backend), 2 * to.cols);
    for (int64_t j = 0; units && j < to.cols; j++) {
        units[j] = 0;
        units[to.cols + j] = 1;
    }
    if (units) {
        lg_run(lg_cpu_team(backend, LG_COPY_COST * (double)to.rows * (double)to.cols), load_part,
               &(loading){lg_cpu_of(backend)->kernels, to, from, units, units + to.cols});
    }
}
