#include "solvers/batch/chunk.h"

/* A sweep's own gaps are near 1e-13. One that is far above that is left to its refinement. */
static const double EXACT_GAP = 1e-9;

void lg_scale_problem(lg_problem *copy, const lg_batch *batch, int64_t k) {
    const lg_problem *unit = &batch->common->problem;
    const double norm = sqrt(batch->centring[k].squares);
    copy->y_centre = batch->centring[k].centre;
    copy->y_norm = norm;
    copy->lambda_unit = unit->lambda_unit * norm;
    copy->objective_unit = unit->objective_unit * batch->centring[k].squares;
    copy->stiffness = unit->stiffness / norm;
}

bool lg_is_sure(const lg_batch *batch, const lg_point *point, double gap) {
    const lassogrid_options *options = &batch->common->options;
    const bool is_rough =
        options->solver == LASSOGRID_SOLVER_FISTA && batch->common->route == LG_BY_FISTA;
    const double limit = is_rough ? options->tol : lg_min(options->tol, EXACT_GAP);
    return gap <= limit && point->squares_error <= limit * lg_objective(point);
}

/* With no linear terms, and against w = 0, `fit` is g·w and `distance` is (linear − g)·w. */
static lg_measures scaled(lg_measures m, double norm) {
    const double unit = 1 / norm, square = unit * unit;
    return (lg_measures){.l1 = m.l1 * unit,
                         .size = m.size * unit,
                         .gain = m.gain * square,
                         .fit = (m.distance + 2 * m.fit) * square,
                         .nonzeros = m.nonzeros,
                         .ridge = m.ridge * unit,
                         .fenchel = m.fenchel * square * unit,
                         .loose = m.loose * square,
                         .ratio = m.ratio * unit};
}

bool lg_certify_ranks(lg_batch *batch, lg_chunk *chunk, lg_range ranks) {
    lg_backend *backend = batch->pool.backend;
    const lg_common *common = batch->common;
    const int64_t width = chunk->targets.count, first = ranks.first * width;
    const int64_t count = ranks.count * width, end = width + first + count;
    lg_measures *measures = lg_host_room(&batch->pool, &batch->measure_room, count,
                                         sizeof(lg_measures) + sizeof(lg_comparison));
    int32_t *sources = lg_host_room(&batch->pool, &batch->list_room, count, sizeof *sources);
    if (!measures || !sources) {
        return false;
    }
    lg_enter_phase(batch->job, LASSOGRID_PHASE_CERTIFY);
    lg_comparison *comparisons = (lg_comparison *)(measures + count);
    for (int64_t j = 0; j < count; j++) {
        const int32_t i = sources[j] = (int32_t)(j % width);
        const double lambda =
            lg_ranked_lambda(chunk->grids, chunk->targets.first + i, ranks.first + j / width);
        comparisons[j] = (lg_comparison){{i, i, 0}, lg_batch_lambda(common, lambda)};
    }
    const lg_matrix gradients = lg_columns(chunk->gradients, width + first, count);
    const lg_matrix gram = lg_part(common->problem.gram.room, 0, 0, gradients.rows, gradients.rows);
    backend->ops->gather(backend, gradients, chunk->gradients, NULL, sources);
    backend->ops->subtract_product(backend, gradients, gram, NULL,
                                   lg_columns(chunk->w, first, count));
    if (!backend->ops->measure(backend, lg_columns(chunk->framed_w, 0, end),
                               lg_columns(chunk->gradients, 0, end), width + first, common->terms,
                               comparisons, measures)) {
        return false;
    }
    for (int64_t j = 0; j < count; j++) {
        const double norm = sqrt(batch->centring[chunk->targets.first + sources[j]].squares);
        lg_point *point = &chunk->points[first + j];
        point->lambda = comparisons[j].lambda / norm;
        point->measures = scaled(measures[j], norm);
        lg_certify_by_gram(point, &common->problem);
    }
    return true;
}
