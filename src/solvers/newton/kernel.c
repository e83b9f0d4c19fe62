/* Ridge's model on a wide X, in the space of the rows.
 *
 * Its solution is w = Λ⁻¹Zᵀa, whose fit is K·a for the *kernel* K = ZΛ⁻¹Zᵀ, where λa + D·K·a is the
 * response. Conjugate gradients solve that in K's inner product, with no pass over X. An intercept
 * is one more feature, held loosely at its last value. */
#include "base/vectors.h"
#include "problem/columns.h"
#include "solvers/newton/model.h"

/* Over K's trace: an intercept's term, and what makes K's factor safe. */
static const double LOOSENESS = 1e3, SHIFT = 1e-11;
static const double FORCING = 1e-4; /* of the squared residual, that a rough solve leaves */
enum { MOST_STEPS = 1000 };
enum {
    DUAL,
    LEFT,
    PULL,
    DIRECTION,
    MOVE,
    BENT,
    ARRAYS
}; /* the pull and the move are K times the last */

typedef struct {
    double size, enough;
} column;

static bool form_kernel(lg_model *model) {
    const lg_variables *set = model->set;
    lg_backend *backend = model->pool.backend;
    lg_kernel *k = &model->kernel;
    const int64_t rows = set->problem->rows, count = set->columns - set->roots;
    const int32_t *features = set->feature + set->roots;
    double *room = lg_host_room(&model->pool, &k->room, 2 * rows * rows + count, sizeof *room);
    if (!room) {
        return false;
    }
    double *factors = room + 2 * rows * rows, trace = DBL_MIN;
    for (int64_t j = 0; j < count; j++) {
        factors[j] = 1 / sqrt(set->problem->ridge[features[j]]);
    }
    k->matrix = lg_dense(room, rows, rows);
    k->factor = lg_dense(room + rows * rows, rows, rows);
    if (!lg_row_gram((lg_selection){set->problem, features, factors, count}, k->matrix)) {
        return false;
    }
    backend->ops->mirror(backend, k->matrix, 0);
    backend->ops->gather(backend, k->factor, k->matrix, NULL, NULL);
    for (int64_t i = 0; i < rows; i++) {
        trace += lg_column(k->matrix, i)[i];
    }
    k->looseness = LOOSENESS * trace;
    /* Centring leaves K no part along the roots. */
    const double *roots = lg_roots_of(&set->loss->host_rows).data;
    const double along = set->problem->weighting.centred ? trace : 0;
    for (int64_t j = 0; j < rows; j++) {
        for (int64_t i = 0; i <= j; i++) {
            lg_column(k->factor, j)[i] += along * roots[i] * roots[j] + (i == j) * SHIFT * trace;
        }
    }
    int64_t good = 0;
    backend->ops->cholesky(backend, k->factor, DBL_MIN, &good);
    k->factor.cols = good == rows ? rows : 0;
    return lg_healthy(backend);
}

LG_INLINE double dot(const double *a, const double *b, int64_t count) {
    return lg_dot(count, a, b);
}

/* Adds the roots, times a value for each intercept, to one column's outputs. */
static void add_roots(const lg_variables *set, const double *values, double factor, double *to) {
    const lg_matrix roots = lg_roots_of(&set->loss->host_rows);
    for (int64_t k = 0; k < set->intercepts; k++) {
        lg_axpy(roots.rows, factor * values[k], roots.data, to + k * roots.rows);
    }
}

/* How far these duals move an output's intercept. */
static double intercept_step(const lg_model *model, const double *duals, int64_t output) {
    const lg_matrix roots = lg_roots_of(&model->set->loss->host_rows);
    return model->kernel.looseness * dot(roots.data, duals + output * roots.rows, roots.rows);
}

static void apply_kernel(const lg_model *model, lg_matrix in, lg_matrix out) {
    const lg_variables *set = model->set;
    const lg_matrix roots = lg_roots_of(&set->loss->host_rows);
    model->pool.backend->ops->multiply(model->pool.backend, lg_by_output(set->loss, out),
                                       model->kernel.matrix, true, lg_by_output(set->loss, in));
    for (int64_t j = 0; j < in.cols; j++) {
        for (int64_t k = 0; k < set->intercepts; k++) {
            lg_axpy(roots.rows, intercept_step(model, lg_column(in, j), k), roots.data,
                    lg_column(out, j) + k * roots.rows);
        }
    }
}

static void bend(const lg_model *model, lg_matrix in, lg_matrix out) {
    model->pool.backend->ops->gather(model->pool.backend, out, in, NULL, NULL);
    lg_bend_loss(model->set->loss, out);
}

/* The duals that give about the fits that come in. Those become the duals' own. */
static void begin(const lg_model *model, const double *lambdas, lg_matrix responses, lg_matrix w,
                  lg_matrix fits, const lg_matrix *m) {
    const lg_variables *set = model->set;
    lg_backend *backend = model->pool.backend;
    backend->ops->gather(backend, m[DUAL], fits, NULL, NULL);
    for (int64_t j = 0; j < w.cols; j++) {
        add_roots(set, lg_column(w, j), -1, lg_column(m[DUAL], j));
    }
    if (model->kernel.factor.cols > 0) {
        backend->ops->solve(backend, model->kernel.factor, true, lg_by_output(set->loss, m[DUAL]));
        backend->ops->solve(backend, model->kernel.factor, false, lg_by_output(set->loss, m[DUAL]));
    } else {
        lg_clear(backend, m[DUAL]);
    }
    apply_kernel(model, m[DUAL], fits);
    for (int64_t j = 0; j < w.cols; j++) {
        add_roots(set, lg_column(w, j), 1, lg_column(fits, j));
    }
    bend(model, fits, m[BENT]);
    for (int64_t j = 0; j < w.cols; j++) {
        for (int64_t i = 0; i < fits.rows; i++) {
            lg_column(m[LEFT], j)[i] = lg_column(responses, j)[i] - lg_column(m[BENT], j)[i] -
                                       lambdas[j] * lg_column(m[DUAL], j)[i];
        }
    }
    lg_clear(backend, m[DIRECTION]);
    lg_clear(backend, m[MOVE]);
}

/* Turns a column's direction, unless it is done. Its size over 2λ is its part of the gap. */
LG_VECTORISED static bool turn(const lg_model *model, double lambda, const lg_matrix *m, int64_t j,
                               column *c) {
    const double *left = lg_column(m[LEFT], j), *pull = lg_column(m[PULL], j);
    double *direction = lg_column(m[DIRECTION], j), *move = lg_column(m[MOVE], j);
    const double size = dot(left, pull, m->rows), kept = c->size > 0 ? size / c->size : 0;
    if (c->enough == 0) {
        c->enough = lg_max(model->aim.is_rough ? FORCING * size : 0,
                           lambda * model->aim.goal * model->aim.objective);
    }
    c->size = size > c->enough ? size : 0;
    for (int64_t i = 0; c->size > 0 && i < m->rows; i++) {
        direction[i] = left[i] + kept * direction[i];
        move[i] = pull[i] + kept * move[i];
    }
    return c->size > 0;
}

LG_VECTORISED static void advance(double lambda, const lg_matrix *m, int64_t j, double size,
                                  double *fit) {
    const double *direction = lg_column(m[DIRECTION], j), *move = lg_column(m[MOVE], j);
    const double *bent = lg_column(m[BENT], j);
    double *dual = lg_column(m[DUAL], j), *left = lg_column(m[LEFT], j);
    const double curvature = lambda * dot(move, direction, m->rows) + dot(move, bent, m->rows);
    const double length = curvature > 0 ? size / curvature : 0;
    for (int64_t i = 0; i < m->rows; i++) {
        dual[i] += length * direction[i];
        fit[i] += length * move[i];
        left[i] -= length * (lambda * direction[i] + bent[i]);
    }
}

static void find_weights(lg_model *model, lg_matrix duals, lg_matrix w) {
    lg_variables *set = model->set;
    const lg_matrix products = lg_slot_room(&model->pool, &model->side_room, set, w.cols);
    lg_correlate_members(set, duals, products);
    for (int64_t j = 0; j < w.cols && lg_healthy(model->pool.backend); j++) {
        double *own = lg_column(w, j);
        for (int64_t k = 0; k < set->intercepts; k++) {
            own[k] += intercept_step(model, lg_column(duals, j), k);
        }
        for (int64_t i = set->intercepts; i < w.rows; i++) {
            own[i] = lg_column(products, j)[i] / model->q.penalties[i].l2;
        }
    }
}

bool lg_solve_by_kernel(lg_model *model, const double *lambdas, lg_matrix responses, lg_matrix w,
                        lg_matrix fits) {
    if (!model->kernel.matrix.data && !form_kernel(model)) {
        return false;
    }
    const lg_matrix room =
        lg_fit_room(&model->pool, &model->fit_room, model->set->loss, ARRAYS * w.cols);
    column *columns = lg_host_room(&model->pool, &model->host_room, w.cols, sizeof *columns);
    if (!room.data || !columns) {
        return false;
    }
    memset(columns, 0, (size_t)w.cols * sizeof *columns);
    lg_matrix m[ARRAYS];
    for (int64_t i = 0; i < ARRAYS; i++) {
        m[i] = lg_columns(room, i * w.cols, w.cols);
    }
    begin(model, lambdas, responses, w, fits, m);
    bool is_busy = true;
    for (int step = 0; step < MOST_STEPS && is_busy && lg_poll(model->pool.backend); step++) {
        apply_kernel(model, m[LEFT], m[PULL]);
        is_busy = false;
        for (int64_t j = 0; j < w.cols; j++) {
            is_busy |= turn(model, lambdas[j], m, j, &columns[j]);
        }
        bend(model, m[MOVE], m[BENT]);
        for (int64_t j = 0; j < w.cols; j++) {
            advance(lambdas[j], m, j, columns[j].size, lg_column(fits, j));
        }
    }
    find_weights(model, m[DUAL], w);
    return lg_healthy(model->pool.backend);
}
