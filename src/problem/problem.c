#include "problem/problem.h"

#include "base/vectors.h"
#include "design/rows.h"

#include <stdlib.h>

/* A column's spread must lie between these, so that its squares neither vanish nor overflow. */
static const double SMALLEST_SPREAD = 1e-140, LARGEST_SQUARES = 1e280;

static void stage_weights(lg_problem *problem, double *root_weights) {
    const double *weights = problem->options->weights;
    const int64_t rows = problem->rows;
    long double mass = 0, passed = 0;
    for (int64_t i = 0; i < rows; i++) {
        mass += weights[i];
    }
    problem->mass = (double)mass;
    problem->weighting.root_weights = root_weights;
    for (int64_t i = 0, sample = 0; i < rows; i++) {
        root_weights[i] = sqrt(weights[i] / problem->mass * (double)rows);
        passed += weights[i];
        while (sample < LG_SHIFT_SAMPLES && passed > mass * (sample + 0.5) / LG_SHIFT_SAMPLES) {
            problem->weighting.shift_rows[sample++] = i;
        }
    }
}

LG_VECTORISED static bool stage_y(lg_problem *problem, int64_t target) {
    const int64_t rows = problem->rows;
    const bool centred = problem->weighting.centred;
    double *y = problem->y;
    const double *roots = problem->weighting.root_weights;
    if (!lg_read_finite(problem->targets, "y", target, problem->targets->cols > 1, y,
                        problem->backend->config.error)) {
        return false;
    }
    /* The second pass removes the first one's rounding, and leaves a constant y exactly 0. */
    double centre = centred ? y[problem->weighting.shift_rows[0]] : 0;
    for (int pass = 0; centred && pass < 2; pass++) {
        double sum = 0;
#pragma omp simd reduction(+ : sum)
        for (int64_t i = 0; i < rows; i++) {
            sum += roots ? (y[i] - centre) * roots[i] * roots[i] : y[i] - centre;
        }
        centre += sum / (double)rows;
    }
    problem->y_centre = centre;
    for (int64_t i = 0; i < rows; i++) {
        y[i] = roots ? (y[i] - centre) * roots[i] : y[i] - centre;
    }
    const double squares = lg_careful_dot(rows, y, y), spread = lg_sum_of_sizes(rows, y);
    if (!(squares < LARGEST_SQUARES) || (spread > 0 && spread < SMALLEST_SPREAD)) {
        return lg_fail(problem->backend->config.error, LASSOGRID_INVALID,
                       "y is too large or too small to square (beyond 1e±140); rescale it");
    }
    const double norm = problem->y_norm = sqrt(squares);
    for (int64_t i = 0; i < (spread > 0 ? rows : 0); i++) {
        y[i] /= norm;
    }
    problem->backend->ops->upload(problem->backend, problem->y_column, y);
    return lg_healthy(problem->backend);
}

/* Four steps of the generator are one of another, so four values need not wait for each other. */
void lg_fill_noise(double *values, int64_t rows, uint64_t seed) {
    enum { AT_ONCE = 4 };
    const uint64_t factor = 6364136223846793005U, term = 1442695040888963407U; /* Knuth's MMIX */
    const double unit = sqrt(3 / (double)rows) * 0x1p-63;
    uint64_t states[AT_ONCE], long_factor = 1, long_term = 0;
    for (int k = 0; k < AT_ONCE; k++) {
        long_factor *= factor;
        long_term = long_term * factor + term;
        states[k] = seed * long_factor + long_term;
    }
    for (int64_t i = 0; i < rows; i += AT_ONCE) {
#pragma GCC unroll 4
        for (int k = 0; k < AT_ONCE; k++) {
            if (i + k < rows) {
                values[i + k] = (double)(int64_t)states[k] * unit;
            }
            states[k] = states[k] * long_factor + long_term;
        }
    }
}

static double weighted_sum(const lg_problem *problem, const double *values) {
    return lg_careful_dot(problem->rows, values, problem->weighting.root_weights);
}

/* The problem is lost, so its y serves as room. Entries were checked as they were copied. */
static bool explain_column(const lg_problem *problem, int64_t col) {
    lassogrid_error *error = problem->backend->config.error;
    return (!lg_traits_of(problem->x).has_cheap_blocks ||
            lg_read_finite(problem->x, "X", col, true, problem->y, error)) &&
           lg_fail(error, LASSOGRID_INVALID,
                   "column %ld of X is too large or too small to square (beyond 1e±140); "
                   "rescale it",
                   col);
}

static bool is_usable(const lg_moments *m, bool centred) {
    const double size = m->spread > 0 || centred ? m->spread : fabs(m->shift);
    return m->squares < LARGEST_SQUARES && m->shift * m->shift < LARGEST_SQUARES &&
           (size == 0 || size >= SMALLEST_SPREAD);
}

LG_VECTORISED static bool describe_columns(lg_problem *problem, const lg_moments *moments,
                                           const double *probe) {
    const bool centred = problem->weighting.centred;
    const double y_sum = weighted_sum(problem, problem->y);
    const double probe_sum = weighted_sum(problem, probe), per_row = 1 / (double)problem->rows;
    for (int64_t j = 0; j < problem->cols; j++) {
        const lg_moments *m = &moments[j];
        if (!is_usable(m, centred)) {
            return explain_column(problem, j);
        }
        const lg_scaling scaling = lg_scaling_of(m, problem->rows, centred);
        const double offset = m->shift - scaling.centre;
        problem->linear[j] = (m->with_y + offset * y_sum) * scaling.scale;
        problem->fingerprint[j] = (m->with_probe + offset * probe_sum) * scaling.scale;
        problem->centre[j] = scaling.centre;
        problem->centre_rest[j] = centred ? offset + m->sum * per_row : 0;
        problem->scale[j] = scaling.scale;
        problem->sd[j] = sqrt(lg_centred_squares(m, problem->rows) * per_row);
    }
    return true;
}

static bool stage_columns(lg_problem *problem) {
    lg_pool pool = {problem->backend, NULL};
    lg_buffer probe_room = {0}, moment_room = {0};
    double *probe = lg_host_room(&pool, &probe_room, problem->rows, sizeof *probe);
    lg_moments *moments = lg_host_room(&pool, &moment_room, problem->cols, sizeof *moments);
    bool done = probe && moments;
    if (done) {
        lg_fill_noise(probe, problem->rows, 1);
        const lg_staged z = lg_staged_of(problem);
        done = lg_stage_design(&z, problem->backend, &problem->design, &problem->copy, problem->y,
                               probe, moments, problem->gram.room) &&
               describe_columns(problem, moments, probe);
    }
    lg_release_pool(&pool);
    return done;
}

static bool make_room_for_target(lg_problem *problem) {
    problem->y = lg_host_room(&problem->pool, &problem->target_arrays,
                              problem->rows + 3 * problem->cols, sizeof(double));
    problem->y_column = lg_device_room(&problem->pool, &problem->y_room, problem->rows, 1);
    if (!problem->y || !lg_healthy(problem->backend)) {
        return false;
    }
    problem->penalty = problem->y + problem->rows;
    problem->weight_unit = problem->penalty + problem->cols;
    return true;
}

/* Staging X gives the first target's linear terms, and one pass serves a batch of the others. */
static bool correlate_targets(lg_problem *problem) {
    lg_backend *backend = problem->backend;
    lg_pool pool = {backend, NULL};
    lg_buffer y_room = {0}, linear_room = {0};
    for (int64_t first = 1; first < problem->targets->cols && lg_healthy(backend);
         first += LG_RESIDUALS) {
        const int64_t count = lg_imin(LG_RESIDUALS, problem->targets->cols - first);
        const lg_matrix y = lg_device_room(&pool, &y_room, problem->rows, count);
        const lg_matrix linear = lg_device_room(&pool, &linear_room, problem->cols, count);
        for (int64_t k = 0; k < count && lg_healthy(backend) && stage_y(problem, first + k); k++) {
            backend->ops->gather(backend, lg_columns(y, k, 1), problem->y_column, NULL, NULL);
        }
        problem->design->ops->correlate(problem->design, NULL, y, linear);
        backend->ops->download(backend, problem->linears + first * problem->cols, linear);
    }
    lg_release_pool(&pool);
    return lg_healthy(backend);
}

bool lg_stage_problem(lg_problem *problem, lg_backend *backend, const lassogrid_matrix *x,
                      const lassogrid_matrix *y, const lassogrid_options *options, bool form_gram) {
    const int64_t rows = x->rows, cols = x->cols;
    *problem = (lg_problem){
        .pool = {backend, NULL},
        .backend = backend,
        .options = options,
        .x = x,
        .targets = y,
        .rows = rows,
        .cols = cols,
        .owns_design = true,
        .weighting = {.centred = options->intercept || options->family == LASSOGRID_COX},
        .mass = (double)rows,
        .has_gram = form_gram};
    double **vectors[] = {&problem->centre, &problem->centre_rest, &problem->scale,
                          &problem->sd,     &problem->fingerprint, &problem->linears};
    const int64_t before_linears = sizeof vectors / sizeof *vectors - 1;
    const int64_t by_feature = (before_linears + y->cols) * cols;
    double *arrays = lg_host_room(&problem->pool, &problem->arrays,
                                  by_feature + (options->weights ? rows : 0), sizeof(double));
    if (!arrays) {
        return false;
    }
    for (int64_t i = 0; i <= before_linears; i++) {
        *vectors[i] = arrays + i * cols;
    }
    problem->linear = problem->linears;
    for (int sample = 0; sample < LG_SHIFT_SAMPLES; sample++) {
        problem->weighting.shift_rows[sample] = lg_shift_row(sample, rows);
    }
    if (options->weights) {
        stage_weights(problem, arrays + by_feature);
    }
    const lg_staged z = lg_staged_of(problem);
    problem->design = lg_reserve_design(&z, backend);
    if (form_gram) {
        lg_grow(&problem->pool, &problem->gram, (lg_matrix){0}, cols, cols, cols, cols);
    }
    return make_room_for_target(problem) && stage_y(problem, 0) && stage_columns(problem) &&
           correlate_targets(problem) && (y->cols == 1 || stage_y(problem, 0)) &&
           lg_stage_penalties(problem);
}

bool lg_stage_target(lg_problem *problem, int64_t target) {
    if (target == problem->target) {
        return true;
    }
    problem->target = target;
    problem->linear = problem->linears + target * problem->cols;
    return stage_y(problem, target) && lg_stage_penalties(problem);
}

bool lg_stage_other_target(lg_problem *fork, const lassogrid_matrix *y, const double *products) {
    lg_backend *backend = fork->backend;
    fork->targets = y;
    fork->target = 0;
    fork->linear = fork->linears = fork->weight_unit + fork->cols;
    if (!stage_y(fork, 0)) {
        return false;
    }
    for (int64_t j = 0; products && j < fork->cols; j++) {
        fork->linear[j] = fork->y_norm > 0 ? products[j] / fork->y_norm : 0;
    }
    if (!products) {
        const lg_matrix room = lg_device_room(&fork->pool, &fork->linear_room, fork->cols, 1);
        fork->design->ops->correlate(fork->design, NULL, fork->y_column, room);
        backend->ops->download(backend, fork->linear, room);
    }
    return lg_healthy(backend) && lg_restage_options(fork);
}

void lg_hand_over_problem(lg_problem *problem, lg_backend *backend) {
    if (problem->backend != backend && problem->design) {
        problem->design->ops->close_design(problem->design);
        problem->design = NULL;
    }
    problem->backend = problem->pool.backend = backend;
}

bool lg_restage_options(lg_problem *problem) {
    problem->ridge = problem->lower = problem->upper = NULL;
    return lg_stage_penalties(problem);
}

bool lg_fork_problem(lg_problem *fork, const lg_problem *problem, lg_backend *backend) {
    *fork = *problem;
    fork->pool = (lg_pool){backend, NULL};
    fork->backend = backend;
    fork->is_fork = true;
    fork->target = -1;
    fork->gram = problem->has_gram ? problem->gram : (lg_growing){0};
    fork->target_arrays = fork->general_arrays = fork->y_room = fork->start_room = (lg_buffer){0};
    /* A design belongs to its back end. */
    const lg_staged z = lg_staged_of(fork);
    fork->owns_design = backend != problem->backend || !problem->design;
    fork->design = fork->owns_design ? lg_reopen_design(&z, backend) : problem->design;
    return lg_healthy(backend) && make_room_for_target(fork);
}

void lg_close_problem(lg_problem *problem) {
    if (problem->design && problem->owns_design) {
        problem->design->ops->close_design(problem->design);
    }
    if (!problem->is_fork) {
        lg_free_sparse(&problem->copy);
    }
    lg_release_pool(&problem->pool);
}

bool lg_squared_norms(const lg_problem *problem, lg_matrix residuals, double *out) {
    static const lg_comparison none[LG_RESIDUALS];
    lg_measures measures[LG_RESIDUALS];
    const lg_matrix unused = {problem->y_column.data, problem->rows, LG_PLAIN_TERMS, 0};
    if (!problem->backend->ops->measure(problem->backend, residuals, residuals, 0, unused, none,
                                        measures)) {
        return false;
    }
    for (int64_t j = 0; j < residuals.cols; j++) {
        out[j] = measures[j].gain;
    }
    return true;
}
