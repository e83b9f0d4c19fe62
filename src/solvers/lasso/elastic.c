/* A leg of the elastic net, whose Gram matrix G + λB changes with λ.
 *
 * The reduction holds G + μB for one μ nearby. The rest, (λ − μ)·B·w, moves into each point's
 * linear term with w from the last pass. A pass shrinks the error by |λ − μ|/μ at least. */
#include "solvers/lasso/sweep.h"

/* μ serves the λ where a pass is expected to shrink the error by this much, within a limit. */
static const double CONTRACTION = 0.08, WIDEST = 0.5;
/* Passes end at a gap of this × tol², where the default solver's supports are exact ... */
static const double EXACT_SHARE = 1e-3, LEAST_GAP = 1e-30;
/* ... or of this × tol with FISTA. */
static const double ROUGH_SHARE = 0.01;
enum { MOST_PASSES = 40 };

double lg_plan_ridge(const lg_sweep *sweep, double *end) {
    const lg_reduction *r = &sweep->reduced;
    const double from = sweep->at.point.lambda;
    const double spread = lg_min(WIDEST, CONTRACTION / r->ridge_share);
    double mu = r->ridge_lambda;
    if (from > mu * (1 + 1.5 * spread) || mu * (1 - spread) > 0.5 * (from + *end)) {
        mu = lg_max(from / (1 + spread), 0.5 * (from + sweep->last));
    }
    *end = lg_max(*end, mu * (1 - 1.25 * spread));
    return mu;
}

typedef struct {
    lg_sweep *sweep;
    bool fista;
    int64_t members;
    double *ridge;   /* by member */
    lg_matrix terms; /* on the device, by member: those, the weights, and the weights plus rates */
    double *scratch; /* for the open features at each point, or for those terms */
    /* The points that have not converged. */
    lg_point *points;
    lg_matrix solution, open_w; /* open_w keeps FISTA's answers between passes */
    lg_matrix lagged;           /* members × points */
} passes;

enum { RIDGE, WEIGHT, AHEAD, TERMS };

static void guess(const passes *p, lg_blend *blends) {
    lg_backend *backend = p->sweep->backend;
    const lg_position *at = &p->sweep->at;
    const lg_matrix terms = lg_dense(p->scratch, p->members, TERMS);
    for (int64_t i = 0; i < p->members; i++) {
        const int32_t feature = p->sweep->reduced.members[i];
        const double w = at->w[feature];
        lg_column(terms, RIDGE)[i] = p->ridge[i] = p->sweep->problem->ridge[feature];
        lg_column(terms, WEIGHT)[i] = w;
        lg_column(terms, AHEAD)[i] = w != 0 ? w + at->point.lambda * at->w_rate[feature] : 0;
    }
    for (int64_t j = 0; j < p->solution.cols; j++) {
        blends[j] = (lg_blend){WEIGHT, AHEAD, 1 - p->points[j].lambda / at->point.lambda};
    }
    backend->ops->upload(backend, p->terms, terms.data);
    backend->ops->interpolate(backend, p->lagged, p->terms, blends);
}

/* Puts each point's addition to the linear terms in the solution, reduced as they are. */
static void load_offsets(const passes *p) {
    lg_backend *backend = p->sweep->backend;
    const lg_reduction *r = &p->sweep->reduced;
    for (int64_t j = 0; j < p->solution.cols; j++) {
        p->scratch[j] = r->ridge_lambda - p->points[j].lambda;
    }
    const lg_matrix settled = lg_rows(p->solution, 0, r->settled);
    backend->ops->scale(backend, lg_rows(p->solution, 0, p->members), p->lagged, p->ridge,
                        p->scratch);
    lg_divide(p->sweep, true, settled);
    backend->ops->subtract_inner(backend, lg_rows(p->solution, r->settled, r->open),
                                 lg_columns(r->coupling, 0, r->open), settled);
}

/* Replaces the open features' offsets by their weights. */
static bool solve_open(const passes *p, int pass) {
    lg_sweep *sweep = p->sweep;
    lg_backend *backend = sweep->backend;
    const lg_matrix open = lg_rows(p->solution, sweep->reduced.settled, sweep->reduced.open);
    if (p->fista) {
        lg_open_by_fista(sweep, p->points, p->open_w, open, pass > 0);
        backend->ops->gather(backend, open, p->open_w, NULL, NULL);
        return lg_healthy(backend);
    }
    if (!backend->ops->download(backend, p->scratch, open)) {
        return false;
    }
    lg_resolve(&sweep->resolver, p->points - sweep->resolver.points,
               lg_dense(p->scratch, open.rows, open.cols));
    backend->ops->upload(backend, open, p->scratch);
    return true;
}

/* The gap that the lag had cost, over the penalty: the objective would hide the error in weights
 * that explain little. */
static double gap_of(const passes *p, int64_t j, lg_lag lag) {
    const double excess = p->sweep->reduced.ridge_lambda / p->points[j].lambda - 1;
    return excess * excess * lag.moved / (DBL_MIN + lag.size + 2 * p->sweep->at.point.measures.l1);
}

/* Takes the new weights as the lagged ones, and leaves out the points at either end that have
 * converged. Returns the largest gap. */
static double retire(passes *p, double goal) {
    lg_backend *backend = p->sweep->backend;
    lg_lag *lags = (lg_lag *)p->scratch;
    const bool has_lags = backend->ops->catch_up(
        backend, p->lagged, lg_rows(p->solution, 0, p->members), lg_column(p->terms, RIDGE), lags);
    int64_t first = p->solution.cols, end = first;
    double worst = 0;
    for (int64_t j = 0; has_lags && j < p->solution.cols; j++) {
        const double gap = gap_of(p, j, lags[j]);
        worst = lg_max(worst, gap);
        if (gap > goal) {
            first = lg_imin(first, j);
            end = j + 1;
        }
    }
    p->points += first;
    p->lagged = lg_columns(p->lagged, first, end - first);
    p->solution = lg_columns(p->solution, first, end - first);
    p->open_w = lg_columns(p->open_w, first, end - first);
    return worst;
}

static bool begin(passes *p) {
    lg_sweep *sweep = p->sweep;
    const lg_reduction *r = &sweep->reduced;
    const int64_t points = p->solution.cols;
    const int64_t values = lg_imax((r->open + 2) * points, TERMS * p->members + 2 * points);
    p->scratch = lg_host_room(&sweep->pool, &sweep->pass_room, values + p->members, 8);
    const lg_matrix room =
        lg_device_room(&sweep->pool, &sweep->lagged_room, p->members, points + TERMS);
    p->open_w = lg_device_room(&sweep->pool, &sweep->open_room, r->open, points);
    if (!p->scratch || !lg_healthy(sweep->backend)) {
        return false;
    }
    p->lagged = lg_columns(room, 0, points);
    p->terms = lg_columns(room, points, TERMS);
    p->ridge = p->scratch + values;
    guess(p, (lg_blend *)(p->scratch + TERMS * p->members));
    /* An inverse loses digits that refinement cannot spare. */
    if (!sweep->refining && lg_inverse_pays(sweep->backend, r->settled)) {
        lg_invert_factor(sweep);
    }
    const double *open_w = p->scratch + WEIGHT * p->members + r->settled;
    lg_small_lasso lasso;
    return p->fista || (lg_fetch_reduced(sweep, &lasso) &&
                        lg_begin_resolving(&sweep->resolver, &sweep->pool, &lasso,
                                           sweep->at.point.lambda, open_w, p->points, points));
}

bool lg_solve_with_ridge(lg_sweep *sweep, const lg_plan *plan, lg_point *points,
                         lg_matrix solution) {
    lg_reduction *r = &sweep->reduced;
    const double tol = sweep->request->tol, mu = r->ridge_lambda;
    const double goal =
        lg_max(LEAST_GAP, plan->fista ? ROUGH_SHARE * tol : EXACT_SHARE * tol * tol);
    passes p = {.sweep = sweep,
                .fista = plan->fista,
                .members = r->settled + r->open,
                .points = points,
                .solution = solution};
    const double spread =
        lg_max(fabs(points[0].lambda - mu), fabs(points[solution.cols - 1].lambda - mu)) / mu;
    double gap = INFINITY;
    bool going = begin(&p);
    for (int pass = 0; going && p.solution.cols > 0 && pass < MOST_PASSES; pass++) {
        load_offsets(&p);
        going = solve_open(&p, pass);
        lg_recover_settled(sweep, p.solution, p.points, true);
        const double before = gap;
        gap = going ? retire(&p, goal) : gap;
        if (gap >= before) { /* rounding */
            break;
        }
        if (pass == 1 && gap > 0) {
            r->ridge_share = lg_min(1, lg_max(sqrt(gap / before) / spread, 0.5 * r->ridge_share));
        }
    }
    return going && lg_healthy(sweep->backend);
}
