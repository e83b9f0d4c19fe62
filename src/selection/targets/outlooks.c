#include "selection/targets/outlooks.h"

#include "solvers/batch/models.h"

#include <string.h>

/* For a basis that rounding has left a little short. */
static const double GAIN_MARGIN = 1.1;

typedef struct {
    const lg_setting *setting;
    lg_batch *batch;
    lassogrid_curve *const *curves;
    lassogrid_result *models; /* at the grids' ends, unless the paths have them */
    lg_matrix gradients;      /* on the host */
    double *squares, *gains;
    lg_pool pool;
    lg_buffer host_room, w_room, residual_room;
} looking;

static const lassogrid_solutions *last_model(const looking *l, int64_t k, int64_t *row) {
    *row = l->models ? k : l->curves[k]->path->count - 1;
    return l->models ? &l->models->view : &l->curves[k]->path->view;
}

static void spread_weights(const looking *l, lg_matrix w) {
    memset(w.data, 0, (size_t)(w.rows * w.cols) * sizeof(double));
    for (int64_t k = 0, row = 0; k < w.cols; k++) {
        const lassogrid_solutions *model = last_model(l, k, &row);
        for (int64_t at = model->coef_start[row]; at < model->coef_start[row + 1]; at++) {
            const int32_t j = model->coef_feature[at];
            lg_column(w, k)[j] = model->coef_value[at] / l->setting->whole.problem.scale[j];
        }
    }
}

static bool find_gradients(looking *l) {
    lg_backend *backend = l->pool.backend;
    lg_design *design = l->batch->fork.design;
    const lg_setting *setting = l->setting;
    const lg_matrix w = lg_device_room(&l->pool, &l->w_room, design->cols, l->batch->count);
    const lg_matrix residuals = lg_device_room(&l->pool, &l->residual_room, design->rows, w.cols);
    spread_weights(l, l->gradients);
    backend->ops->upload(backend, w, l->gradients.data);
    backend->ops->gather(backend, residuals, l->batch->centred, NULL, NULL);
    design->ops->subtract_fit(design, NULL, w, residuals);
    design->ops->correlate(design, NULL, residuals, w);
    backend->ops->sum_squares(backend, residuals, (lg_matrix){0}, l->squares);
    if (setting->basis_order) {
        const lg_matrix step = lg_rows(residuals, 0, setting->basis.rank);
        backend->ops->gather(backend, step, w, setting->basis_order, NULL);
        backend->ops->solve(backend, setting->basis.factor, true, step);
        backend->ops->sum_squares(backend, step, (lg_matrix){0}, l->gains);
    }
    return backend->ops->download(backend, l->gradients.data, w);
}

static bool look_at(const looking *l, int64_t k, lg_growth *growth) {
    lg_batch *batch = l->batch;
    const double total = batch->centring[k].squares, per_norm = 1 / sqrt(total);
    double *gradient = lg_column(l->gradients, k), lambda = 0;
    for (int64_t j = 0; j < l->gradients.rows; j++) {
        gradient[j] *= per_norm;
    }
    const lg_residual_facts known = {gradient, l->squares[k] / total,
                                     l->setting->basis_order ? GAIN_MARGIN * l->gains[k] / total
                                                             : INFINITY};
    int64_t row = 0;
    const lassogrid_solutions *model = last_model(l, k, &row);
    const bool is_known = lg_is_ordinary(batch, k);
    const bool done =
        (is_known ? lg_stage_penalties_alone(batch, k) : lg_stage_alone(batch, k)) &&
        lg_look_below(&batch->fork, model, row, is_known ? &known : NULL, growth->errors, &lambda);
    *growth = lg_growth_down_to(l->curves[k], lambda);
    return done;
}

bool lg_look_below_all(const lg_setting *setting, lg_batch *batch, const lg_grids *grids,
                       lassogrid_curve *const *curves, lg_growth *growths) {
    const int64_t cols = setting->whole.problem.cols, count = batch->count;
    looking l = {setting, batch, curves, .pool = {batch->pool.backend, NULL}};
    double *last = lg_host_room(&l.pool, &l.host_room, (cols + 3) * count, sizeof *last);
    bool going = last && lg_stage_batch(batch, &setting->whole);
    if (going) {
        l.squares = last + count;
        l.gains = l.squares + count;
        l.gradients = lg_dense(l.gains + count, cols, count);
        for (int64_t k = 0; k < count; k++) {
            last[k] = lg_ranked_lambda(grids, k, grids->count - 1);
        }
        l.models = curves[0]->path->count > 0 ? NULL : lg_solve_batch_models(batch, last);
        going = lg_healthy(l.pool.backend) && find_gradients(&l);
    }
    for (int64_t k = 0; going && k < count; k++) {
        going = !growths[k].depends_on_outlook || look_at(&l, k, &growths[k]);
    }
    lassogrid_result_free(l.models);
    lg_release_pool(&l.pool);
    return going;
}
