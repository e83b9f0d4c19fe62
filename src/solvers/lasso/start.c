#include "solvers/lasso/start.h"

#include "backend/host_algebra.h"
#include "base/vectors.h"
#include "solvers/lasso/homotopy.h"
#include "solvers/sparse/basis.h"

#include <string.h>

/* A correlation with the residual this small is rounding. */
static const double ORTHOGONAL = 1e-15;
/* A column is dependent when its pivot is under this share of its squared coefficients, and then
 * its gradient must be under the second figure, or it does add something. */
static const double DEPENDENT = 1e-14, NOTHING_NEW = 1e-11;
/* The rounding in a Gram matrix of indicators adds up, to some 1e-13 at millions of rows. So pivots
 * up to this share are first taken as dependent, and the data says whether they are. */
static const double SUSPECT = 1e-11;
/* It also does if it is farther from the others than this times the data's own rounding. */
static const double ROUNDINGS = 32;
/* A smaller pivot may be the error of earlier weak rows, so it is found again. */
static const double SECOND_PASS = 1e-6;
/* A Gram matrix cannot see a column's part in a mix below this. */
static const double SLIGHT = 1e-7;
enum { REFINEMENTS = 3, PROJECTIONS = 8, EVERY_DEPENDENT = -1 };
enum { PANEL = 64 }; /* columns that lose the earlier ones' parts in one product */

typedef struct {
    lg_problem *problem;
    lg_pool pool;
    double cut;               /* SUSPECT or DEPENDENT */
    int64_t count, unbounded; /* the unbounded ones come first */
    int64_t rank;
    int32_t *features;
    int32_t refused;        /* a feature that is nearly dependent, or −1 */
    double *gram, *inverse; /* count × count */
    double *along;          /* count × PANEL */
    double *w, *step, *lower, *upper, *zeros, *scratch;
    double *dependent; /* 1 or 0 */
    lg_matrix w_column, residual;
    lg_homotopy homotopy;
    lg_sparse_basis basis; /* serves in place of the Gram matrix, if that is NULL */
    lg_buffer array_room, feature_room, gram_room, inverse_room, w_room, residual_room,
        gradient_room;
} free_fit;

static void list_unpenalised(free_fit *f) {
    const lg_problem *problem = f->problem;
    for (int bounded = 0; bounded < 2; bounded++) {
        f->unbounded = f->count;
        for (int32_t j = 0; j < problem->cols; j++) {
            if (problem->penalty[j] + problem->ridge[j] == 0 &&
                (isfinite(problem->lower[j]) || isfinite(problem->upper[j])) == bounded) {
                f->lower[f->count] = problem->lower[j];
                f->upper[f->count] = problem->upper[j];
                f->features[f->count++] = j;
            }
        }
    }
}

/* Takes the parts of the rows from `first` to the rank out of the next one, a mix of the columns up
 * to j whose product with the Gram matrix is given. Returns the squared norm that is left of it. */
static double orthogonalise(const free_fit *f, int64_t first, int64_t j, const double *product) {
    double *row = f->inverse + f->rank * f->count, pivot = lg_dot(j + 1, row, product);
    for (int64_t k = first; k < f->rank; k++) {
        const double *earlier = f->inverse + k * f->count;
        const double along = lg_dot(j, earlier, product);
        lg_axpy(j, -along, earlier, row);
        pivot -= along * along;
    }
    return pivot;
}

/* What the rounding of centres adds to a mix's norm. The intercept takes that, so it is not new. */
static double constant_part(const free_fit *f, const double *mix, int64_t count) {
    double sum = 0;
    for (int64_t i = 0; i < count; i++) {
        sum += mix[i] * f->problem->centre_rest[f->features[i]] * f->problem->scale[f->features[i]];
    }
    return sum * sqrt((double)f->problem->rows);
}

/* Starts the next rows as the panel of columns from j on, less the parts of the rows so far. */
static void begin_panel(const free_fit *f, int j) {
    const int count = (int)f->count, rank = (int)f->rank, width = (int)lg_imin(PANEL, count - j);
    double *rows = memset(f->inverse + f->rank * count, 0, sizeof(double) * width * count);
    if (rank > 0) {
        const lg_matrix known = {f->inverse, j, rank, count},
                        along = {f->along, rank, width, count};
        lg_host_multiply(along, known, LG_FIRST,
                         (lg_matrix){f->gram + j * f->count, j, width, count});
        lg_host_add_product((lg_matrix){rows, j, width, count}, -1, known, LG_NEITHER, along);
    }
    for (int64_t i = 0; i < width; i++) {
        rows[i * count + j + i] = 1;
    }
}

/* Adds column j's row to the inverse of the Cholesky factor, unless it depends on the rows before.
 * Its panel began at row `first`. Returns the row's squared norm, or 0. */
static double extend_inverse(const free_fit *f, int64_t first, int64_t j) {
    double *row = memmove(f->inverse + f->rank * f->count,
                          f->inverse + (first + j % PANEL) * f->count, sizeof *row * f->count);
    double pivot = orthogonalise(f, first, j, f->gram + j * f->count);
    if (pivot < SECOND_PASS) {
        for (int64_t i = 0; i <= j; i++) {
            f->scratch[i] = lg_dot(j + 1, f->gram + i * f->count, row);
        }
        pivot = orthogonalise(f, 0, j, f->scratch);
    }
    const double squares = lg_dot(j + 1, row, row);
    if (!(pivot > f->cut * squares + 4 * pow(constant_part(f, row, j + 1), 2))) {
        return 0;
    }
    for (int64_t i = 0; i <= j; i++) {
        row[i] /= sqrt(pivot);
    }
    return squares / pivot;
}

static bool invert_densely(free_fit *f) {
    lg_backend *backend = f->pool.backend;
    const int64_t count = f->count;
    if (count > LG_MAX_UNPENALISED) {
        return lg_fail(backend->config.error, LASSOGRID_INVALID,
                       "%ld columns have penalty factor 0; the limit is %d", count,
                       LG_MAX_UNPENALISED);
    }
    f->gram = lg_host_room(&f->pool, &f->inverse_room, count * (2 * count + PANEL), sizeof(double));
    const lg_matrix gram = lg_device_room(&f->pool, &f->gram_room, count, count);
    f->problem->design->ops->extend_gram(f->problem->design, f->features, 0, gram);
    if (!f->gram || !backend->ops->download(backend, f->gram, gram)) {
        return false;
    }
    f->inverse = f->gram + count * count;
    f->along = f->inverse + count * count;
    double squares = 0;
    for (int64_t j = 0, first = 0; j < count; j++) {
        if (j % PANEL == 0) {
            first = f->rank;
            begin_panel(f, (int)j);
        }
        const double more = extend_inverse(f, first, j);
        squares += more;
        f->rank += more > 0;
        f->dependent[j] = more == 0;
    }
    f->problem->inverse_norm = sqrt(squares);
    return true;
}

/* Holds the dependent unbounded columns at 0, and starts the other unbounded ones moving. */
static bool find_independent(free_fit *f) {
    if (f->cut == SUSPECT && f->unbounded == f->count &&
        lg_find_sparse_basis(&f->basis, &f->pool, f->problem, f->features, f->count,
                             f->dependent)) {
        f->rank = f->count - (int64_t)lg_sum_of_sizes(f->count, f->dependent);
        f->problem->inverse_norm = sqrt(f->basis.inverse_trace);
    } else if (!invert_densely(f)) {
        return false;
    }
    for (int64_t j = 0; j < f->count; j++) {
        f->w[j] = j < f->unbounded && f->dependent[j] == 0 ? DBL_MIN : 0;
        if (j < f->unbounded && f->dependent[j] > 0) {
            f->lower[j] = f->upper[j] = 0;
        }
    }
    return true;
}

static void subtract(free_fit *f, const double *w) {
    f->pool.backend->ops->upload(f->pool.backend, f->w_column, w);
    f->problem->design->ops->subtract_fit(f->problem->design, f->features, f->w_column,
                                          f->residual);
}

static bool refuse_column(free_fit *f, int64_t i) {
    f->refused = f->features[i];
    return false;
}

/* Moves `mix` by the least-squares fit of the residual on the independent columns. */
static bool project(free_fit *f, double *mix) {
    const bool done =
        lg_fetch_gradients(f->problem, f->features, f->residual, f->w_column, f->scratch);
    if (done && !f->gram) {
        lg_add_basis_step(&f->basis, f->scratch, mix);
    }
    for (int64_t k = 0; done && f->gram && k < f->rank; k++) {
        const double *row = f->inverse + k * f->count;
        lg_axpy(f->count, lg_dot(f->count, row, f->scratch), row, mix);
    }
    return done;
}

static double rounding_of(const free_fit *f, const double *mix) {
    double rounding = 0;
    for (int64_t i = 0; i < f->count; i++) {
        const double sd = f->problem->sd[f->features[i]],
                     centre = f->problem->centre[f->features[i]];
        rounding += DBL_EPSILON * fabs(mix[i]) * (1 + (sd > 0 ? fabs(centre) / sd : 0));
    }
    return ROUNDINGS * rounding;
}

/* Whether a dependent column, or a mix of them all, is in the others' span to the data's rounding.
 * The Gram matrix cannot tell below 1e-7, and an unpenalised weight could grow to use what is left.
 */
static bool is_dependent(free_fit *f, int64_t which) {
    const lg_problem *problem = f->problem;
    /* Centres round too. Only double-double arithmetic can tell that from a difference. Without it
     * the gradient must do, unless a bound could hold that back. */
    const double most =
        f->unbounded < f->count || lg_dd_can_solve(problem) ? NOTHING_NEW : INFINITY;
    double *mix = f->step;
    for (int64_t i = 0; i < f->count; i++) {
        mix[i] = which == EVERY_DEPENDENT ? f->dependent[i] * sin((double)i + 1) : i == which;
    }
    for (int pass = 0; pass < PROJECTIONS; pass++) {
        double squares = 0;
        lg_clear(f->pool.backend, f->residual);
        subtract(f, mix);
        if (!lg_squared_norms(problem, f->residual, &squares) ||
            sqrt(squares) <= lg_min(rounding_of(f, mix), most) || !project(f, mix)) {
            return true;
        }
    }
    return false;
}

/* A column with a slight part in the dependent mix, or −1. If a bound holds that one, the
 * others are nearly dependent without it. */
static int64_t find_slight(const free_fit *f) {
    const double rounding = 2 * rounding_of(f, f->step) * f->problem->inverse_norm;
    for (int64_t i = f->unbounded; i < f->count; i++) {
        if (fabs(f->step[i]) > rounding && fabs(f->step[i]) < SLIGHT) {
            return i;
        }
    }
    return -1;
}

static bool check_dependent(free_fit *f) {
    const bool is_clear = f->rank == f->count || is_dependent(f, EVERY_DEPENDENT);
    const int64_t slight = f->rank < f->count ? find_slight(f) : -1;
    if (is_clear && slight >= 0) {
        return refuse_column(f, slight);
    }
    for (int64_t i = 0; !is_clear && i < f->count; i++) {
        if (f->dependent[i] > 0 && !is_dependent(f, i)) {
            return refuse_column(f, i);
        }
    }
    memset(f->step, 0, (size_t)f->count * sizeof *f->step);
    return lg_healthy(f->pool.backend);
}

/* Moves w by the residual's least squares within the bounds, which `step` receives. Without bounds
 * the inverse serves, and the homotopy need not factor again. */
static bool correct(free_fit *f, double noise) {
    if (f->unbounded == f->count) {
        const bool done = project(f, memset(f->step, 0, (size_t)f->count * sizeof *f->step));
        for (int64_t i = 0; i < f->count; i++) {
            f->w[i] += f->step[i];
        }
        return done;
    }
    const lg_small_lasso lasso = {f->count, f->gram,  f->scratch,  f->zeros,      f->zeros,
                                  f->lower, f->upper, f->features, .noise = noise};
    return lg_fetch_gradients(f->problem, f->features, f->residual, f->w_column, f->scratch) &&
           lg_homotopy_correct(&f->homotopy, &f->pool, &lasso, 1, f->w, f->step);
}

/* Least squares within the bounds, refined against the data. Leaves the residual of w + step.
 * A long step leaves pulls that are the Gram matrix's rounding, and a dependent column would follow
 * one far. So where there is such a column, a rough pass comes first. */
static bool solve(free_fit *f) {
    for (int pass = f->rank < f->count ? -1 : 0; pass < REFINEMENTS; pass++) {
        lg_repeat(f->pool.backend, f->residual, f->problem->y_column.data);
        subtract(f, f->w);
        if (!correct(f, pass < 0 ? SUSPECT : 4 * DBL_EPSILON)) {
            return false;
        }
    }
    subtract(f, f->step);
    return true;
}

static bool exclude_dependent(free_fit *f, const double *w, const double *gradient) {
    lg_problem *problem = f->problem;
    for (int64_t i = 0; i < f->count; i++) {
        const int32_t j = f->features[i];
        const double pull = lg_unbound(lg_penalty_of(problem, j, true), 0, w[j], gradient[j]);
        if (f->dependent[i] > 0 && fabs(pull) > NOTHING_NEW) {
            return refuse_column(f, i);
        }
    }
    for (int64_t i = 0; i < f->unbounded; i++) {
        problem->penalty[f->features[i]] = f->upper[i] == 0 ? LG_EXCLUDED : 0;
    }
    return true;
}

static bool prepare(free_fit *f) {
    lg_backend *backend = f->pool.backend;
    const int64_t count = f->problem->unpenalised;
    double **vectors[] = {&f->w,     &f->step,    &f->lower,    &f->upper,
                          &f->zeros, &f->scratch, &f->dependent};
    const int64_t listed = sizeof vectors / sizeof *vectors;
    double *room = lg_host_room(&f->pool, &f->array_room, count * listed, sizeof *room);
    f->features = lg_host_room(&f->pool, &f->feature_room, count, sizeof *f->features);
    f->w_column = lg_device_room(&f->pool, &f->w_room, count, 1);
    f->residual = lg_device_room(&f->pool, &f->residual_room, f->problem->rows, 1);
    if (!room || !lg_healthy(backend)) {
        return false;
    }
    for (int64_t i = 0; i < listed; i++) {
        *vectors[i] = room + i * count;
    }
    memset(f->zeros, 0, (size_t)count * sizeof *f->zeros);
    list_unpenalised(f);
    return true;
}

static bool fit_unpenalised(free_fit *f, lg_start *start) {
    lg_problem *problem = f->problem;
    double *w = lg_host_room(&problem->pool, &problem->start_room, 2 * problem->cols, sizeof *w);
    const lg_matrix gradient = lg_device_room(&f->pool, &f->gradient_room, problem->cols, 1);
    if (!w || !prepare(f)) {
        return false;
    }
    if (!find_independent(f) || !check_dependent(f) || !solve(f) ||
        !lg_squared_norms(problem, f->residual, &start->point.squares)) {
        return false;
    }
    start->w = memset(w, 0, (size_t)problem->cols * sizeof *w);
    start->gradient = w + problem->cols;
    if (!lg_fetch_gradients(problem, NULL, f->residual, gradient, w + problem->cols)) {
        return false;
    }
    lg_measures *m = &start->point.measures;
    for (int64_t i = 0; i < f->count; i++) {
        const int32_t j = f->features[i];
        const lg_penalty p = {0, 0, f->lower[i], f->upper[i], true};
        w[j] = f->w[i] == DBL_MIN ? 0 : f->w[i];
        const lg_measures terms = lg_measure_terms(w[j], start->gradient[j], 0, 0, 0, p, 1);
        m->size += terms.size;
        m->gain += terms.gain;
        m->nonzeros += terms.nonzeros;
        m->loose += terms.loose;
    }
    lg_certify_by_residual(&start->point, problem, start->point.squares);
    return exclude_dependent(f, w, start->gradient);
}

static bool fit_with_cut(lg_problem *problem, double cut, lg_start *start, int32_t *refused) {
    free_fit f = {problem, {problem->backend, NULL}, cut, .refused = -1};
    start->point.measures = (lg_measures){0};
    const bool fitted = fit_unpenalised(&f, start);
    lg_release_pool(&f.pool);
    *refused = f.refused;
    return fitted;
}

static double find_lambda_max(const lg_problem *problem, const lg_start *start) {
    const double rounding = ORTHOGONAL * (1 + start->point.measures.size);
    double lambda_max = 0;
    bool explains_y = false;
    for (int64_t j = 0; j < problem->cols; j++) {
        const lg_penalty p = lg_penalty_of(problem, j, lg_is_general(problem));
        const double pull = fabs(lg_unbound(p, 0, 0, start->gradient[j]));
        if (pull > 0 && p.l1 + p.l2 > 0 && p.l1 < LG_EXCLUDED) {
            lambda_max = lg_max(lambda_max, pull / p.l1);
            explains_y = explains_y || pull > rounding;
        }
    }
    return explains_y && !lg_is_exact_fit(&start->point) ? lambda_max : 0;
}

bool lg_refuse_start(int32_t column, lassogrid_error *error) {
    return lg_fail(
        error, LASSOGRID_INVALID,
        "column %d of X has penalty factor 0, and is too nearly a combination of earlier "
        "such columns to be fitted; penalise or exclude it",
        column);
}

static bool start_in_dd(lg_problem *problem, lg_fallback *fallback, int32_t refused,
                        lg_start *start) {
    const bool done = lg_fallback_can_work(fallback);
    for (int64_t j = 0; done && j < problem->cols; j++) {
        if (problem->penalty[j] + problem->ridge[j] == 0 &&
            fallback->dd.features[j].status == LG_LEFT_OUT) {
            problem->penalty[j] = LG_EXCLUDED;
        }
    }
    *start = (lg_start){.point = {.lambda = fallback->lambda_max / problem->lambda_unit},
                        .is_ill_conditioned = true,
                        .refused = refused};
    return done || lg_refuse_start(refused, problem->backend->config.error);
}

bool lg_find_start_with(lg_problem *problem, lg_fallback *fallback, lg_start *start) {
    *start = (lg_start){.point = {.squares = 1, .method = LASSOGRID_METHOD_ZERO},
                        .gradient = problem->linear};
    if (problem->unpenalised > 0) {
        int32_t refused = -1;
        const bool fitted = fit_with_cut(problem, SUSPECT, start, &refused) ||
                            (refused >= 0 && fit_with_cut(problem, DEPENDENT, start, &refused));
        if (!fitted) {
            return refused >= 0 && start_in_dd(problem, fallback, refused, start);
        }
    }
    start->point.lambda = find_lambda_max(problem, start);
    return true;
}

bool lg_find_start(lg_problem *problem, lg_start *start) {
    lg_fallback fallback = {.problem = problem};
    const bool done = lg_find_start_with(problem, &fallback, start);
    lg_release_pool(&fallback.dd.pool);
    return done;
}
