/* The points of a leg, and the reduced lasso's solutions there by the homotopy or FISTA. */
#include "solvers/lasso/sweep.h"

/* Every leg has points at least this often, on the grid where it can, so that a check that
 * fails part of the way along loses little. The host has fewer once settled features make points
 * dear. */
enum { CHECKPOINTS = 8, HOST_CHECKPOINTS = 4, MANY_SETTLED = 32 };
/* In the default solver FISTA runs to this gap, where its supports are the exact ones. */
static const double EXACT_GAP = 1e-11;
/* With no Gram matrix there is nothing to hand over to, and it stops here; but a gap that
 * ridge terms make the square of the error is cheap to take further. */
static const double EXACT_GAP_ON_DATA = 4e-9;
/* The floor of a feature's curvature. A near twin of a settled feature has almost none, and a step
 * to match would flip that feature's sign. */
static const double LEAST_CURVATURE = 1e-4;

/* Walks down the grid's λ and the checkpoints together. */
typedef struct {
    const lg_sweep *sweep;
    double from, end;
    int checkpoints;
    int checkpoint; /* the next, from 1 to `checkpoints` */
    double lambda;  /* the last stop */
    int64_t next;   /* the first λ of the grid below it */
} walk;

/* The next checkpoint, moved up to the grid if a λ of it lies near, or 0 at the end. */
static double next_checkpoint(walk *w) {
    for (; w->checkpoint <= w->checkpoints; w->checkpoint++) {
        const double step = (w->from / w->end - 1) / w->checkpoints;
        const double exact =
            w->checkpoint == w->checkpoints ? w->end : w->from / (1 + step * w->checkpoint);
        const int64_t below = lg_grid_below(w->sweep, exact);
        const double above = below > 0 ? w->sweep->grid[below - 1] : INFINITY;
        const double lambda = above < w->from / (1 + step * (w->checkpoint - 0.5)) ? above : exact;
        if (lambda < w->lambda) {
            return lambda;
        }
    }
    return 0;
}

/* Moves to the next stop, or to the last λ of the grid before `straight_to` if there are several:
 * the path is straight that far, so those between are interpolated. */
static bool advance(walk *w, double *checkpoint, double straight_to) {
    const double *grid = w->sweep->grid;
    if (*checkpoint >= w->lambda) {
        *checkpoint = next_checkpoint(w);
    }
    if (*checkpoint == 0) {
        return false;
    }
    w->lambda = lg_max(grid[w->next], *checkpoint);
    const double limit = lg_max(straight_to, *checkpoint);
    if (grid[w->next] >= limit) {
        while (w->next + 1 < w->sweep->grid_count && grid[w->next + 1] >= limit) {
            w->next++;
        }
        w->lambda = grid[w->next];
    }
    while (w->next < w->sweep->grid_count && grid[w->next] >= w->lambda) {
        w->next++;
    }
    return true;
}

static walk begin_walk(const lg_sweep *sweep, const lg_plan *plan, double end) {
    const bool are_dear = !plan->fista && !sweep->backend->rates.has_own_memory &&
                          sweep->reduced.settled >= MANY_SETTLED;
    const int checkpoints = are_dear ? HOST_CHECKPOINTS : CHECKPOINTS;
    const double from = sweep->at.point.lambda;
    return (walk){sweep, from, end, checkpoints, 1, from, lg_grid_below(sweep, from)};
}

/* The most points that the leg can have. */
static int64_t room_for_points(const walk *w) {
    const lg_window *window = &w->sweep->window;
    return lg_imin(window->capacity - window->count,
                   lg_grid_below(w->sweep, w->end) - w->next + w->checkpoints);
}

static lg_matrix solution_room(lg_sweep *sweep, int64_t points) {
    const lg_reduction *r = &sweep->reduced;
    const int64_t rows = r->settled + r->open + 2;
    lg_matrix room = lg_device_room(&sweep->pool, &sweep->solution_room, rows + r->held, points);
    room.rows = rows;
    return room;
}

static void take_open(const lg_sweep *sweep, const double *by_feature, double *by_place) {
    const lg_reduction *r = &sweep->reduced;
    for (int64_t i = 0; i < r->open; i++) {
        by_place[i] = by_feature[r->members[r->settled + i]];
    }
}

bool lg_fetch_reduced(lg_sweep *sweep, lg_small_lasso *lasso) {
    const lg_reduction *r = &sweep->reduced;
    const int64_t size = r->open;
    double *room =
        lg_host_room(&sweep->pool, &sweep->host_lasso_room, size * (size + 5), sizeof *room);
    if (!room || !sweep->backend->ops->download(sweep->backend, room, r->lasso)) {
        return false;
    }
    double *terms = room + size * size;
    take_open(sweep, sweep->problem->penalty, terms + 2 * size);
    const bool general = lg_is_general(sweep->problem);
    if (general) {
        take_open(sweep, sweep->problem->lower, terms + 3 * size);
        take_open(sweep, sweep->problem->upper, terms + 4 * size);
    }
    *lasso = (lg_small_lasso){.size = size,
                              .gram = room,
                              .constant = terms,
                              .slope = terms + size,
                              .penalty = terms + 2 * size,
                              .lower = general ? terms + 3 * size : NULL,
                              .upper = general ? terms + 4 * size : NULL,
                              .rank = r->members + r->settled,
                              .noise = lg_gram_noise(sweep->at.point.measures.size)};
    return true;
}

static lg_matrix by_homotopy(lg_sweep *sweep, walk path) {
    const lg_reduction *r = &sweep->reduced;
    lg_homotopy *homotopy = &sweep->homotopy;
    lg_point *points = sweep->window.points + sweep->window.count;
    const int64_t most = room_for_points(&path);
    double *w = lg_host_room(&sweep->pool, &sweep->scratch.host, r->open * most, sizeof *w);
    lg_small_lasso lasso;
    if (!w || !lg_fetch_reduced(sweep, &lasso)) {
        return (lg_matrix){0};
    }
    take_open(sweep, sweep->at.w, w);
    if (!lg_homotopy_start(homotopy, &sweep->pool, &lasso, path.from, w)) {
        return (lg_matrix){0};
    }
    int64_t count = 0;
    double checkpoint = INFINITY, straight_to = INFINITY;
    for (; count < most && advance(&path, &checkpoint, straight_to); count++) {
        const int64_t changes = homotopy->changes;
        lg_homotopy_descend(homotopy, path.lambda, w + count * r->open);
        points[count] = (lg_point){.lambda = path.lambda,
                                   .iterations = homotopy->changes - changes,
                                   .method = LASSOGRID_METHOD_HOMOTOPY};
        /* Refinement may change supports, so then every λ is a point. */
        straight_to = sweep->refining ? INFINITY : homotopy->knot;
    }
    const lg_matrix solution = solution_room(sweep, count);
    if (solution.data) {
        sweep->backend->ops->upload(sweep->backend, lg_rows(solution, r->settled, r->open), w);
        lg_recover_settled(sweep, solution, points, false);
    }
    return solution;
}

/* FISTA sees only the open features, so its stopping rule takes the rest from the position. */
static lg_fista_column fista_column(const lg_sweep *sweep, double lambda) {
    const lg_point *at = &sweep->at.point;
    const lg_request *request = sweep->request;
    const double exact =
        lg_min(request->tol,
               sweep->on_data && !lg_has_ridge(sweep->problem) ? EXACT_GAP_ON_DATA : EXACT_GAP);
    const double tol = request->solver == LASSOGRID_SOLVER_FISTA ? request->tol : exact;
    /* The objective is concave in λ. An infeasible gradient costs in proportion to the penalty's
     * share of it, which is guessed. */
    const double objective = lg_objective(at) * lambda / at->lambda;
    const double share = lg_min(1, 0.01 + 2 * at->lambda * at->measures.l1 / lg_objective(at));
    const double rounding =
        lg_gram_noise(at->measures.size) / (lambda * sweep->problem->min_penalty);
    return (lg_fista_column){.lambda = lambda,
                             .objective = share * objective,
                             .target =
                                 lg_max(lg_min(0.5 * tol / share, 0.5 * sqrt(tol)) / sweep->caution,
                                        lg_min(rounding, 1e-3)),
                             .budget = (double)sweep->budget,
                             .lipschitz = 1,
                             .gap = INFINITY};
}

static void describe_general(const lg_sweep *sweep, double *fields) {
    const lg_problem *problem = sweep->problem;
    const int64_t size = sweep->reduced.open;
    take_open(sweep, problem->ridge, fields + LG_RIDGE * size);
    take_open(sweep, problem->lower, fields + LG_LOWER * size);
    take_open(sweep, problem->upper, fields + LG_UPPER * size);
    for (int64_t i = 0; i < size; i++) {
        const double l1 = fields[LG_PENALTY * size + i], l2 = fields[LG_RIDGE * size + i];
        const double unpenalised =
            problem->inverse_norm / (problem->min_penalty < LG_EXCLUDED ? problem->min_penalty : 1);
        fields[LG_SENSITIVITY * size + i] = l1 > 0   ? 1 / l1
                                            : l2 > 0 ? 1 / sqrt(DBL_EPSILON)
                                                     : unpenalised;
        /* A reduced Gram matrix and its offsets hold the ridge terms already. */
        fields[LG_RIDGE * size + i] = sweep->on_data ? l2 : 0;
    }
}

/* The open features' fields, and after all of those their weights and rates at the position. */
static double *describe_open(lg_sweep *sweep) {
    lg_backend *backend = sweep->backend;
    const lg_matrix lasso = sweep->reduced.lasso;
    const int64_t size = sweep->reduced.open;
    double *fields = lg_host_room(&sweep->pool, &sweep->scratch.host,
                                  (LG_FEATURE_FIELDS + 2) * size, sizeof *fields);
    const lg_matrix diagonal = {lasso.data, 1, size, lasso.ld + 1};
    if (!fields || (!sweep->on_data &&
                    (!backend->ops->download(backend, fields, lg_columns(lasso, size, 2)) ||
                     !backend->ops->download(backend, fields + LG_CURVATURE * size, diagonal)))) {
        return NULL;
    }
    take_open(sweep, sweep->problem->penalty, fields + LG_PENALTY * size);
    if (lg_is_general(sweep->problem)) {
        describe_general(sweep, fields);
    }
    for (int64_t i = 0; i < size; i++) {
        double *curvature = &fields[LG_CURVATURE * size + i];
        if (sweep->on_data) {
            fields[LG_CONSTANT * size + i] = sweep->problem->linear[sweep->reduced.members[i]];
            fields[LG_SLOPE * size + i] = 0;
            *curvature = 1;
        } else {
            *curvature = lg_max(*curvature, LEAST_CURVATURE);
        }
    }
    take_open(sweep, sweep->at.w, fields + LG_FEATURE_FIELDS * size);
    take_open(sweep, sweep->at.w_rate, fields + (LG_FEATURE_FIELDS + 1) * size);
    return fields;
}

bool lg_open_by_fista(lg_sweep *sweep, lg_point *points, lg_matrix w, lg_matrix offsets,
                      bool warm) {
    const lg_reduction *r = &sweep->reduced;
    lg_fista_column *columns =
        lg_host_room(&sweep->pool, &sweep->scratch.by_point, w.cols, sizeof *columns);
    const double *fields = describe_open(sweep);
    if (!fields || !columns) {
        return false;
    }
    for (int64_t j = 0; j < w.cols; j++) {
        columns[j] = fista_column(sweep, points[j].lambda);
        columns[j].iterations = (double)points[j].iterations;
    }
    const double *start = fields + LG_FEATURE_FIELDS * r->open;
    const lg_fista_batch batch = {.gram = sweep->on_data ? (lg_matrix){NULL, r->open, r->open, 0}
                                                         : lg_columns(r->lasso, 0, r->open),
                                  .design = sweep->problem->design,
                                  .members = r->members,
                                  .features = fields,
                                  .fields = lg_is_general(sweep->problem) ? LG_FEATURE_FIELDS
                                                                          : LG_PLAIN_FIELDS,
                                  .offsets = offsets,
                                  .columns = columns,
                                  .start_lambda = sweep->at.point.lambda,
                                  .start = warm ? NULL : start,
                                  .start_rate = start + r->open};
    if (r->open > 0 && !lg_fista_solve(&sweep->fista, &sweep->pool, &batch, w)) {
        return false;
    }
    for (int64_t j = 0; j < w.cols; j++) {
        points[j].iterations = (int64_t)columns[j].iterations;
    }
    return true;
}

/* Where the path is not known to be straight, every λ of the grid is a point. */
static lg_matrix at_every_lambda(lg_sweep *sweep, const lg_plan *plan, walk path) {
    const lg_reduction *r = &sweep->reduced;
    lg_point *points = sweep->window.points + sweep->window.count;
    const int64_t most = room_for_points(&path);
    int64_t count = 0;
    for (double checkpoint = INFINITY; count < most && advance(&path, &checkpoint, INFINITY);) {
        points[count++] =
            (lg_point){.lambda = path.lambda,
                       .method = plan->fista ? LASSOGRID_METHOD_FISTA : LASSOGRID_METHOD_HOMOTOPY};
    }
    const lg_matrix solution = solution_room(sweep, count);
    if (!solution.data) {
        return solution;
    }
    if (lg_has_ridge(sweep->problem) && !sweep->on_data) {
        lg_solve_with_ridge(sweep, plan, points, solution);
    } else if (lg_open_by_fista(sweep, points, lg_rows(solution, r->settled, r->open),
                                (lg_matrix){0}, false)) {
        lg_recover_settled(sweep, solution, points, false);
    }
    return solution;
}

lg_matrix lg_solve_leg(lg_sweep *sweep, const lg_plan *plan, double end) {
    const walk path = begin_walk(sweep, plan, end);
    const bool is_straight = !plan->fista && !lg_has_ridge(sweep->problem);
    return lg_append_held(sweep, is_straight ? by_homotopy(sweep, path)
                                             : at_every_lambda(sweep, plan, path));
}
