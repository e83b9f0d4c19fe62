/* FISTA with a column for each target and λ, so that an iteration is one large product. The grid is
 * taken in a few steps, each of which starts from the last one's smallest λ. */
#include "solvers/batch/routes.h"

enum { MOST_STEPS = 24, EXACT_BUDGET = 5000 };
/* With a pivot under this, the lasso's answer is too nearly ambiguous for a gap to settle it. */
static const double LEAST_PIVOT = 1e-4;
/* A ridge term makes the gap the square of the error. */
static const double EXACT_GAP = 1e-11, EXACT_GAP_WITH_RIDGE = 1e-18;

static bool is_clearly_unique(const lg_problem *problem) {
    lg_backend *backend = problem->backend;
    lg_pool pool = {backend, NULL};
    lg_buffer list_room = {0}, gram_room = {0};
    int32_t *features = lg_host_room(&pool, &list_room, problem->cols, sizeof *features);
    int64_t count = 0, good = -1;
    for (int32_t j = 0; features && j < problem->cols; j++) {
        features[count] = j;
        count += problem->penalty[j] < LG_EXCLUDED;
    }
    if (features && count <= problem->rows) {
        const lg_matrix gram = lg_device_room(&pool, &gram_room, count, count);
        lg_fill_gram(problem, features, gram);
        backend->ops->cholesky(backend, gram, LEAST_PIVOT, &good);
    }
    lg_release_pool(&pool);
    return good == count;
}

bool lg_prepare_batch_fista(lg_common *common) {
    lg_problem *problem = &common->problem;
    const int64_t cols = problem->cols;
    if (common->options.solver != LASSOGRID_SOLVER_FISTA && !lg_has_ridge(problem) &&
        !is_clearly_unique(problem)) {
        return false;
    }
    double *fields =
        lg_host_room(&problem->pool, &common->route_room, LG_FEATURE_FIELDS * cols, sizeof *fields);
    const double least_penalty = problem->min_penalty < LG_EXCLUDED ? problem->min_penalty : 1;
    for (int64_t j = 0; fields && j < cols; j++) {
        const lg_penalty p = lg_penalty_of(problem, j, lg_is_general(problem));
        const double values[LG_FEATURE_FIELDS] = {
            [LG_PENALTY] = p.l1,
            [LG_CURVATURE] = 1,
            /* An excluded feature must not spoil the gap that ridge terms give. */
            [LG_RIDGE] = p.l1 < LG_EXCLUDED ? p.l2 : 1,
            [LG_LOWER] = p.lower,
            [LG_UPPER] = p.upper,
            [LG_SENSITIVITY] = p.l1 > 0 ? 1 / p.l1 : problem->inverse_norm / least_penalty};
        for (int field = 0; field < LG_FEATURE_FIELDS; field++) {
            fields[field * cols + j] = values[field];
        }
    }
    common->fields = fields;
    return fields != NULL;
}

/* `last` is the target's point at a larger λ, or NULL. The objective is concave in λ. */
static lg_fista_column column_for(const lg_batch *batch, int64_t k, double lambda,
                                  const lg_point *last) {
    const lg_problem *problem = &batch->common->problem;
    const lassogrid_options *options = problem->options;
    const double squares = batch->centring[k].squares, norm = sqrt(squares);
    const double top = batch->lambda_max[k], above = last ? lg_min(last->lambda * norm, top) : top;
    const double objective = (last ? lg_objective(last) : 0.5) * lg_min(1, lambda / above);
    const double size = last ? last->measures.size : 1, noise = lg_gram_noise(size);
    const double rounding =
        lg_has_ridge(problem)
            ? noise * noise * problem->stiffness / (lambda * objective)
            : noise * (norm / (lambda * problem->min_penalty) + 0.2 * size / objective);
    const bool is_rough = options->solver == LASSOGRID_SOLVER_FISTA;
    const double exact = lg_has_ridge(problem) ? EXACT_GAP_WITH_RIDGE : EXACT_GAP;
    return (lg_fista_column){
        .lambda = lambda,
        .objective = objective * squares,
        .target = lg_max(is_rough ? 0.5 * options->tol : lg_min(options->tol, exact), rounding),
        .budget = (double)(is_rough ? options->max_iter : lg_imin(options->max_iter, EXACT_BUDGET)),
        .lipschitz = 1,
        .gap = INFINITY};
}

static bool take_step(lg_batch *batch, lg_chunk *chunk, lg_range ranks) {
    lg_backend *backend = batch->pool.backend;
    const lg_problem *problem = &batch->common->problem;
    const int64_t width = chunk->targets.count, first = ranks.first * width;
    const lg_matrix w = lg_columns(chunk->w, first, ranks.count * width);
    /* Certifying fills these with the same linear terms. */
    const lg_matrix offsets = lg_columns(chunk->gradients, width + first, w.cols);
    lg_fista_column *columns =
        lg_host_room(&batch->pool, &batch->route_room, w.cols, sizeof *columns);
    int32_t *sources = lg_host_room(&batch->pool, &batch->list_room, w.cols, sizeof *sources);
    if (!columns || !sources) {
        return false;
    }
    for (int64_t j = 0; j < w.cols; j++) {
        const int64_t i = sources[j] = (int32_t)(j % width), k = chunk->targets.first + i;
        columns[j] = (lg_fista_column){.lambda = 1, .finished = 1};
        if (chunk->is_solved[i]) {
            columns[j] = column_for(
                batch, k, lg_solving_lambda(batch, chunk->grids, k, ranks.first + j / width),
                first > 0 ? &chunk->points[first - width + i] : NULL);
        }
    }
    lg_enter_phase(batch->job, LASSOGRID_PHASE_SOLVE);
    backend->ops->gather(backend, offsets, chunk->gradients, NULL, sources);
    backend->ops->gather(backend, w, lg_columns(chunk->framed_w, first, width), NULL, sources);
    const lg_fista_batch problems = {.gram = lg_part(problem->gram.room, 0, 0, w.rows, w.rows),
                                     .features = batch->common->fields,
                                     .fields = LG_FEATURE_FIELDS,
                                     .offsets = offsets,
                                     .columns = columns};
    if (!lg_fista_solve(&batch->fista, &batch->pool, &problems, w)) {
        return false;
    }
    for (int64_t j = 0; j < w.cols; j++) {
        chunk->points[first + j] = (lg_point){.iterations = (int64_t)columns[j].iterations,
                                              .method = LASSOGRID_METHOD_FISTA};
        chunk->is_solved[j % width] &= columns[j].gap <= columns[j].target;
    }
    return lg_certify_ranks(batch, chunk, ranks);
}

bool lg_solve_by_fista(lg_batch *batch, lg_chunk *chunk) {
    const int64_t lambdas = chunk->grids->count, steps = lg_imin(lambdas, MOST_STEPS);
    bool going = true;
    for (int64_t step = 0; going && step < steps; step++) {
        going = take_step(batch, chunk, lg_share(lambdas, 1, step, steps));
    }
    return going;
}
