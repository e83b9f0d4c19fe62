/* Two forecasts, from the residual at the last λ. Least squares on all features together sees those
 * that help only as a difference of near twins. One feature at a time also serves wide data, and
 * sees a few that help among many that do not. */
#include "selection/cv/outlook.h"

#include "problem/basis.h"
#include "problem/products.h"
#include "selection/cv/curve.h"
#include "solvers/lasso/start.h"

#include <string.h>

/* A feature that is only noise takes one σ² off the RSS, and adds one to the held-out squares. */
static const double PRICE = 2;
/* Below this staged penalty every λ is slow to certify, so a feature must stand clear of noise. */
static const double REMOTE = 1e-11;
/* A smaller pivot is the Gram matrix's rounding. */
static const double LEAST_PIVOT = 1e-14;
/* Least squares that leaves this share of a negligible residual, or X's rounding, fits exactly. */
static const double EXACT = 1e-12;
/* To factor more features of a sparse X can take longer than to sweep it. */
enum { MOST_SPARSE = 2000 };

typedef struct {
    const lg_problem *problem;
    lg_pool pool;
    double lambda;
    lg_errors_so_far errors;
    double spare_rows; /* of positive weight, less the intercept's */
    double squares, most_gain;
    double *w, *gradient; /* by feature */
    int32_t *features;    /* those that can move, the selected ones first */
    int64_t selected, count;
    double *step;
    int32_t *order;
    bool is_exact;
    double found; /* the staged λ that is the answer */
    lg_basis basis;
    lg_buffer vector_room, list_room, residual_room, feature_room, gram_room;
} outlook;

static lg_penalty penalty_of(const outlook *o, int64_t j) {
    return lg_penalty_of(o->problem, j, lg_is_general(o->problem));
}

/* What a step adds to the penalty, over λ. */
static double cost_of(const outlook *o, int64_t j, double step) {
    const lg_penalty p = penalty_of(o, j);
    const double w = o->w[j];
    return p.l1 * (fabs(w + step) - fabs(w)) + p.l2 * step * (w + step / 2);
}

/* The λ at which a step pays for itself. */
static double break_even(const outlook *o, double gain, double cost) {
    return cost > 0 ? lg_min(gain / 2 / cost, o->lambda) : o->lambda;
}

static bool improves(const outlook *o, double error) {
    return error < (1 - LG_LEAST_GAIN) * o->errors.least;
}

static bool is_remote(const outlook *o, double lambda) {
    return lambda * o->problem->min_penalty < REMOTE;
}

/* About the most that one of the features takes off the RSS by chance, over σ². */
static double strongest_noise(const outlook *o) { return 2 * log((double)o->count + 1); }

/* Of a selected feature whose squared distance from the others is `pivot`. */
static double freedom_of(const outlook *o, int64_t j, double pivot) {
    return o->w[j] != 0 ? pivot / (pivot + o->lambda * penalty_of(o, j).l2) : 0;
}

static bool find_gradient(outlook *o, const lassogrid_solutions *path, int64_t row,
                          const lg_residual_facts *known) {
    const lg_problem *problem = o->problem;
    lg_backend *backend = o->pool.backend;
    const int64_t *start = path->coef_start + row, count = start[1] - start[0];
    const int32_t *support = path->coef_feature + start[0];
    memset(o->w, 0, (size_t)problem->cols * sizeof *o->w);
    for (int64_t i = 0; i < count; i++) {
        o->step[i] = path->coef_value[start[0] + i] / problem->weight_unit[support[i]];
        o->w[support[i]] = o->step[i];
    }
    if (known) {
        memcpy(o->gradient, known->gradient, (size_t)problem->cols * sizeof *o->gradient);
        o->squares = known->squares;
        o->most_gain = known->most_gain;
        return true;
    }
    const lg_matrix residual = lg_device_room(&o->pool, &o->residual_room, problem->rows, 1);
    const lg_matrix by_feature = lg_device_room(&o->pool, &o->feature_room, problem->cols, 1);
    const lg_matrix w = lg_rows(by_feature, 0, count);
    backend->ops->upload(backend, w, o->step);
    lg_find_gradients(problem, support, w, residual, NULL, by_feature);
    return backend->ops->download(backend, o->gradient, by_feature) &&
           lg_squared_norms(problem, residual, &o->squares);
}

static void list_features(outlook *o) {
    for (int pass = 0; pass < 2; pass++) {
        o->selected = o->count;
        for (int32_t j = 0; j < o->problem->cols; j++) {
            const lg_penalty p = penalty_of(o, j);
            const bool can_move =
                p.l1 < LG_EXCLUDED && lg_unbound(p, 0, o->w[j], o->gradient[j]) == o->gradient[j];
            if (can_move && (o->w[j] == 0) == pass) {
                o->features[o->count++] = j;
            }
        }
    }
}

/* Puts the independent ones of the leading features in `order`. */
static bool find_basis(outlook *o, int64_t count) {
    const lg_problem *problem = o->problem;
    lg_matrix gram = problem->gram.room;
    if (!problem->has_gram) {
        gram = lg_device_room(&o->pool, &o->gram_room, count, count);
        problem->design->ops->extend_gram(problem->design, o->features, 0, gram);
    }
    for (int32_t i = 0; i < count; i++) {
        o->order[i] = problem->has_gram ? o->features[i] : i;
    }
    const bool done = lg_find_basis(&o->basis, &o->pool, gram, o->order, count, LEAST_PIVOT);
    for (int64_t i = 0; done && !problem->has_gram && i < o->basis.rank; i++) {
        o->order[i] = o->features[o->order[i]];
    }
    return done;
}

/* By generalised cross-validation, in which the error is the RSS over the spare rows squared. */
static bool look_together(outlook *o, int64_t count) {
    lg_backend *backend = o->pool.backend;
    if (!find_basis(o, count)) {
        return false;
    }
    const int64_t rank = o->basis.rank;
    const lg_matrix step = lg_device_room(&o->pool, &o->feature_room, rank, 1);
    for (int64_t i = 0; i < rank; i++) {
        o->step[i] = o->gradient[o->order[i]];
    }
    backend->ops->upload(backend, step, o->step);
    lg_solve_basis(&o->basis, backend, step);
    if (!backend->ops->download(backend, o->step, step)) {
        return false;
    }
    double gain = 0, cost = 0, freedom = 0;
    for (int64_t i = 0; i < rank; i++) {
        gain += o->step[i] * o->gradient[o->order[i]];
        cost += cost_of(o, o->order[i], o->step[i]);
        freedom += freedom_of(o, o->order[i], o->basis.pivots[i]);
    }
    const double left = 1 - gain / o->squares, spare = o->spare_rows - (double)rank;
    const double rounding = lg_traits_of(o->problem->x).rounding;
    o->is_exact = o->is_exact && left < EXACT + rounding * rounding / o->squares;
    const double lambda = break_even(o, gain, cost);
    const double price = is_remote(o, lambda) ? PRICE * strongest_noise(o) : PRICE;
    const double share = left * pow((o->spare_rows - freedom) / spare, price);
    if (!o->is_exact && improves(o, share * o->errors.last)) {
        o->found = lambda;
    }
    return true;
}

/* A feature has had its turn once the penalty would let in the strongest of the noise. */
static double look_singly(const outlook *o) {
    double spare = o->spare_rows, gain = 0, best = 0, found = 0;
    for (int64_t i = 0; i < o->selected; i++) {
        spare -= freedom_of(o, o->features[i], 1);
    }
    const double variance = o->squares / lg_max(spare, 1);
    const double noise = sqrt(strongest_noise(o) * variance);
    /* The share of a feature's squares that the selected ones leave, if it is unrelated to them. */
    const double pivot = lg_max(spare, 1) / o->spare_rows;
    for (int64_t i = 0; i < o->count; i++) {
        const int32_t j = o->features[i];
        const lg_penalty p = penalty_of(o, j);
        const double step = o->gradient[j] / pivot, drop = step * o->gradient[j];
        const double lambda = break_even(o, drop, cost_of(o, j, step));
        const double net = drop - PRICE * (is_remote(o, lambda) ? noise * noise : variance);
        if (net > 0 && o->lambda * (p.l1 + p.l2 * noise) > noise) {
            gain += net;
            found = net > best ? lambda : found;
            best = lg_max(best, net);
        }
    }
    /* This forecast is cautious, so a rise of one standard error does not count against it. */
    const double last = lg_max(o->errors.least, o->errors.last - o->errors.last_se);
    return improves(o, (1 - gain / o->squares) * last) ? found : 0;
}

static bool can_factor(const outlook *o, int64_t count) {
    lg_backend *backend = o->pool.backend;
    const int64_t most =
        lg_traits_of(o->problem->x).has_cheap_blocks ? LG_MAX_DECOMPOSED : MOST_SPARSE;
    return (double)count < o->spare_rows && count <= most &&
           (o->problem->has_gram ? 8 : 16) * count * count <= backend->ops->available(backend);
}

static bool look(outlook *o) {
    list_features(o);
    o->is_exact = o->squares < LG_NEGLIGIBLE; /* until least squares shows otherwise */
    /* Ridge's own grid passes every eigenvalue that a Gram matrix can show. */
    const bool wants_all =
        o->is_exact || (o->problem->options->l1_ratio > 0 &&
                        improves(o, (1 - o->most_gain / o->squares) * o->errors.last));
    const int64_t count = wants_all && can_factor(o, o->count)        ? o->count
                          : o->is_exact && can_factor(o, o->selected) ? o->selected
                                                                      : 0;
    if (count > 0 && !look_together(o, count)) {
        return false;
    }
    if (o->found == 0 && !o->is_exact) {
        o->found = o->errors.is_falling ? o->lambda : look_singly(o);
    }
    return true;
}

bool lg_look_below(const lg_problem *problem, const lassogrid_solutions *models, int64_t row,
                   const lg_residual_facts *known, lg_errors_so_far errors, double *lambda) {
    const int64_t cols = problem->cols;
    outlook o = {problem,
                 {problem->backend, NULL},
                 models->lambdas[row] / problem->lambda_unit,
                 errors,
                 .spare_rows = (double)lg_spare_rows(problem),
                 .most_gain = INFINITY};
    o.w = lg_host_room(&o.pool, &o.vector_room, 3 * cols, sizeof *o.w);
    o.features = lg_host_room(&o.pool, &o.list_room, 2 * cols, sizeof *o.features);
    bool done = lg_healthy(problem->backend);
    if (done) {
        o.gradient = o.w + cols;
        o.step = o.gradient + cols;
        o.order = o.features + cols;
        done = find_gradient(&o, models, row, known) &&
               (o.squares <= pow(LG_EXACT_RESIDUAL, 2) || look(&o));
    }
    *lambda = o.found * problem->lambda_unit;
    lg_release_pool(&o.pool);
    return done;
}
