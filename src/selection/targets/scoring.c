#include "selection/targets/scoring.h"

#include "selection/prediction.h"
#include "solvers/batch/models.h"
#include "solvers/batch/routes.h"

static double *predictions_of(const lg_scoring *s, int64_t k, int64_t place) {
    return (double *)(place == 0 ? s->curves[k]->predicted_1se : s->curves[k]->predicted_min);
}

/* ---- From a path's coefficients, on the host ---- */

static bool score_path(void *context, int64_t k, lassogrid_result *path) {
    lg_scoring *s = context;
    const lg_fold *fold = s->fold;
    const int64_t count = s->grids->count, rows = fold->y->rows;
    lg_prediction p = {
        .config = &s->pool.backend->config, .solutions = &path->view, .sample = fold->sample};
    for (int64_t place = 0; s->predicts && place < count; place++) {
        p.models = (lg_range){place, 1};
        p.predictions = predictions_of(s, k, place);
        lg_predict(&p);
    }
    const lg_matrix y = lg_dense(lg_host_room(&s->pool, &s->column_room, rows, 8), rows, 1);
    if (!s->predicts && y.data) {
        const lassogrid_matrix column = lg_view_of(y);
        lg_read_block(fold->y, (lg_picks){NULL, 0, rows},
                      (lg_picks){NULL, lg_target_of(s->batch, k), 1}, y);
        p.models = (lg_range){0, count};
        p.y = &column;
        p.weights = fold->weights;
        p.mass = fold->mass;
        p.unit = s->units[k];
        p.squares = s->squares + k * count;
        p.fourths = s->fourths ? s->fourths + k * count : NULL;
        lg_predict(&p);
        s->curves[k]->unconverged += s->held->folds > 0 ? path->report.unconverged : 0;
    }
    lassogrid_result_free(path);
    return lg_healthy(s->pool.backend);
}

static bool score_alone(lg_scoring *s, int64_t k) {
    lassogrid_result *path = lg_solve_alone(s->batch, k, s->grids);
    return path && score_path(s, k, path);
}

/* ---- From the held rows, on the device ---- */

static bool hold_targets(lg_scoring *s) {
    lg_backend *backend = s->pool.backend;
    const lg_batch *batch = s->batch;
    const int64_t rows = s->fold->sample.count, count = batch->count;
    double *values = lg_host_room(&s->pool, &s->sum_room, rows + count, sizeof *values);
    const lg_matrix room = lg_device_room(&s->pool, &s->centre_room, rows + count, 1);
    s->held_y = lg_device_room(&s->pool, &s->y_room, rows, count);
    if (!lg_healthy(backend)) {
        return false;
    }
    for (int64_t i = 0; i < rows + count; i++) {
        values[i] = i < rows ? 1 : batch->centring[i - rows].centre;
    }
    backend->ops->upload(backend, room, values);
    backend->ops->gather(backend, s->held_y, batch->given, s->fold->sample.list, NULL);
    backend->ops->subtract_product(backend, s->held_y, lg_rows(room, 0, rows), NULL,
                                   lg_dense(room.data + rows, 1, count));
    if (s->fold->weights) {
        backend->ops->scale(backend, s->held_y, s->held_y, s->fold->roots, NULL);
    }
    s->host_y = s->predicts ? lg_host_view(&s->pool, &s->host_y_room, s->held_y) : s->host_y;
    return lg_healthy(backend);
}

static void predict_column(const lg_scoring *s, int64_t k, int64_t place, const double *residuals,
                           const double *gains) {
    const lg_fold *fold = s->fold;
    const double *y = lg_column(s->host_y, k), centre = s->batch->centring[k].centre;
    double *predictions = predictions_of(s, k, place);
    for (int64_t i = 0; i < fold->sample.count; i++) {
        const double miss = gains ? residuals[i] * gains[i] : residuals[i];
        predictions[fold->sample.list[i]] = centre + (y[i] - miss) / fold->roots[i];
    }
}

/* Whether the λ is the one that the call's options have in that place. */
static bool is_given(const lg_scoring *s, int64_t k, int64_t place) {
    const lassogrid_options *options = &s->held->call->options;
    return options->lambdas && options->n_lambdas == s->grids->count &&
           options->lambdas[place] == s->grids->lambdas[k * s->grids->stride + place];
}

/* Each row is a fold. */
LG_VECTORISED static void sum_rows(const lg_scoring *s, int64_t k, int64_t place,
                                   const double *residuals, const double *gains) {
    const lg_fold *fold = s->fold;
    const int64_t count = s->grids->count, rows = fold->sample.count;
    const double unit = s->units[k], *shares = fold->inverse_weights;
    double squares = 0, fourths = 0;
#pragma omp simd reduction(+ : squares, fourths)
    for (int64_t i = 0; i < rows; i++) {
        const double miss = residuals[i] * gains[i] * unit, square = miss * miss;
        squares += square;
        fourths += square * square * shares[i];
    }
    s->squares[k * count + place] = squares / (double)s->held->rows;
    s->fourths[k * count + place] = fourths / (double)s->held->rows;
    double *by_fold = (double *)s->curves[k]->by_fold;
    double *left_out = is_given(s, k, place) ? s->held->resampling->left_out_residuals : NULL;
    const int64_t first = (lg_target_of(s->batch, k) * count + place) * s->held->rows;
    for (int64_t i = 0; (by_fold || left_out) && i < rows; i++) {
        const double miss = residuals[i] * gains[i] / fold->roots[i];
        if (by_fold) {
            by_fold[s->held->fold[fold->sample.list[i]] * count + place] = miss * miss;
        }
        if (left_out) {
            left_out[first + fold->sample.list[i]] = miss;
        }
    }
}

bool lg_take_misses(lg_scoring *s, const lg_misses *m) {
    lg_backend *backend = s->pool.backend;
    const int64_t width = m->targets.count, columns = m->residuals.cols;
    const bool by_row = s->predicts || m->gains.data;
    const lg_matrix host =
        by_row ? lg_host_view(&s->pool, &s->view_room, m->residuals) : m->residuals;
    double *sums = lg_host_room(&s->pool, &s->sum_room, columns, sizeof *sums);
    if (!lg_poll(backend) ||
        (!by_row && !backend->ops->sum_squares(backend, m->residuals, (lg_matrix){0}, sums))) {
        return false;
    }
    /* The squares of the whole's root weights add up to its rows. */
    const double per_row = s->fold->whole_mass / s->fold->mass / (double)s->held->rows;
    for (int64_t rank = 0, j = 0; rank < m->ranks.count; rank++) {
        const int64_t place = lg_place_of(s->grids, m->ranks.first + rank);
        for (int64_t k = m->targets.first; k < m->targets.first + width; k++, j++) {
            const double *gains =
                m->gains.data ? lg_column(m->gains, m->gains.cols == columns ? j : rank) : NULL;
            if (s->predicts) {
                predict_column(s, k, place, lg_column(host, j), gains);
            } else if (gains) {
                sum_rows(s, k, place, lg_column(host, j), gains);
            } else {
                s->squares[k * s->grids->count + place] =
                    sums[j] * s->units[k] * s->units[k] * per_row;
            }
        }
    }
    return true;
}

static bool is_certified(const lg_batch *batch, const lg_chunk *chunk, int64_t i,
                         lg_problem *scaled) {
    bool is_sure = chunk->is_solved[i];
    lg_scale_problem(scaled, batch, chunk->targets.first + i);
    for (int64_t rank = 0; is_sure && rank < chunk->grids->count; rank++) {
        const lg_point *point = &chunk->points[rank * chunk->targets.count + i];
        is_sure = lg_is_sure(batch, point, lg_relative_gap(point, scaled, 0));
    }
    return is_sure;
}

static bool score_chunk(lg_scoring *s, const lg_chunk *chunk) {
    lg_backend *backend = s->pool.backend;
    const int64_t width = chunk->targets.count, rows = s->held_y.rows, lambdas = s->grids->count;
    const int64_t most = lg_imin(lambdas, lg_imax(1, lg_columns_at_once(backend, rows, 1) / width));
    int32_t *sources = lg_host_room(&s->pool, &s->list_room, most * width, sizeof *sources);
    for (int64_t j = 0; sources && j < most * width; j++) {
        sources[j] = (int32_t)(chunk->targets.first + j % width);
    }
    for (int64_t first = 0; first < lambdas && lg_healthy(backend); first += most) {
        lg_misses m = {chunk->targets, .ranks = {first, lg_imin(most, lambdas - first)}};
        m.residuals = lg_device_room(&s->pool, &s->residual_room, rows, m.ranks.count * width);
        backend->ops->gather(backend, m.residuals, s->held_y, NULL, sources);
        backend->ops->subtract_product(backend, m.residuals, s->fold->rows, NULL,
                                       lg_columns(chunk->w, first * width, m.residuals.cols));
        lg_take_misses(s, &m);
    }
    lg_problem scaled = s->batch->common->problem;
    for (int64_t i = 0; i < width && lg_healthy(backend); i++) {
        if (!is_certified(s->batch, chunk, i, &scaled)) {
            score_alone(s, chunk->targets.first + i);
        }
    }
    return lg_healthy(backend);
}

/* A product's rounding depends on a model's place in it, which must not break a tie. */
static void keep_ties(const lg_scoring *s) {
    const lg_grids *grids = s->grids;
    for (int64_t k = 0; k < s->batch->count; k++) {
        double *squares = s->squares + k * grids->count;
        for (int64_t rank = 1; rank < grids->count; rank++) {
            const double last = squares[lg_place_of(grids, rank - 1)];
            double *own = &squares[lg_place_of(grids, rank)];
            *own = fabs(*own - last) <= 16 * DBL_EPSILON * last ? last : *own;
        }
    }
}

bool lg_score_fold(lg_scoring *s, const lg_fold *fold) {
    lg_batch *batch = s->batch;
    s->fold = fold;
    if (!lg_stage_batch(batch, fold->trained)) {
        return false;
    }
    if (!fold->rows.data || (s->predicts && fold->has_weightless) ||
        !lg_suits_chunks(fold->trained, s->grids->count, false)) {
        return lg_solve_batch_paths(batch, s->grids, score_path, s);
    }
    bool going = hold_targets(s);
    if (fold->trained->route == LG_BY_EIGENVECTORS) {
        going = going && lg_score_ridge(s);
        for (int64_t k = 0; going && !fold->is_closed_form && k < batch->count; k++) {
            going = lg_ridge_scores(s, k) || score_alone(s, k);
        }
    } else {
        for (lg_chunk chunk = {.grids = s->grids}; going && lg_next_chunk(batch, &chunk);) {
            going = score_chunk(s, &chunk);
        }
    }
    if (lg_healthy(s->pool.backend) && !s->predicts) {
        keep_ties(s);
    }
    return lg_healthy(s->pool.backend);
}
