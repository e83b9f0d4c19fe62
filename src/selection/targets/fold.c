/* A fold's held-out rows come from the design of all the rows, so X is not read again: staged as
 * the fold stages them, they are the whole's times each column's growth, plus its shift. */
#include "selection/cv/shared_gram.h"
#include "selection/prediction.h"
#include "selection/targets/setting.h"
#include "solvers/batch/routes.h"

enum { ON_A_CARD = 512, FEW = 16, MANY = 128 }; /* lines of the identity in one product */

typedef struct {
    lg_fold *fold;
    lg_pool pool;
    lg_problem whole;        /* a fork, for its design */
    double *growth, *shifts; /* both negated */
    int32_t *places;
    lg_buffer vector_room, identity_room, fit_room, line_room, shift_room, root_room, staged_room;
} holding;

static lg_matrix send(holding *h, lg_buffer *room, const double *values, int64_t rows,
                      int64_t cols) {
    const lg_matrix sent = lg_device_room(&h->pool, room, rows, cols);
    h->pool.backend->ops->upload(h->pool.backend, sent, values);
    return sent;
}

/* A design gives its columns as its products with columns of the identity. */
static void hold_by_columns(holding *h, lg_matrix staged) {
    lg_backend *backend = h->pool.backend;
    lg_design *design = h->whole.design;
    const int64_t most = lg_imin(backend->rates.has_own_memory ? ON_A_CARD : FEW, staged.cols);
    const lg_matrix identity = lg_device_room(&h->pool, &h->identity_room, most, most);
    const lg_matrix room = lg_device_room(&h->pool, &h->fit_room, design->rows, most);
    lg_fill_identity(backend, identity);
    for (int64_t first = 0; first < staged.cols && lg_poll(backend); first += most) {
        const lg_matrix negated = lg_columns(room, 0, lg_imin(most, staged.cols - first));
        lg_clear(backend, negated);
        design->ops->subtract_fit(design, h->places + first,
                                  lg_part(identity, 0, 0, negated.cols, negated.cols), negated);
        backend->ops->gather(backend, lg_columns(staged, first, negated.cols), negated,
                             h->fold->sample.list, NULL);
    }
    backend->ops->scale(backend, staged, staged, NULL, h->growth);
    backend->ops->subtract_product(backend, staged,
                                   send(h, &h->root_room, h->fold->roots, staged.rows, 1), NULL,
                                   send(h, &h->shift_room, h->shifts, 1, staged.cols));
}

/* And its rows likewise. Each is turned into its products with the training rows. */
static void hold_by_rows(holding *h, lg_design *trained) {
    lg_backend *backend = h->pool.backend;
    lg_design *design = h->whole.design;
    const lg_fold *fold = h->fold;
    const lg_common *common = fold->trained;
    const int64_t count = fold->sample.count, cols = design->cols;
    const int64_t most = lg_imin(lg_imin(backend->rates.has_own_memory ? ON_A_CARD : MANY, count),
                                 lg_columns_at_once(backend, cols, 1));
    const lg_matrix identity = lg_device_room(&h->pool, &h->identity_room, most, most);
    const lg_matrix room = lg_device_room(&h->pool, &h->fit_room, design->rows, 2 * most);
    const lg_matrix lines = lg_device_room(&h->pool, &h->line_room, cols, most);
    const int64_t free = common->ridge->free.count, size = common->basis.cols - free;
    const lg_matrix unpenalised = lg_device_room(&h->pool, &h->staged_room, free, most);
    for (int64_t j = 0; j < cols; j++) {
        h->shifts[j] = -h->shifts[j];
    }
    lg_clear(backend, lg_rows(fold->rows, 0, free));
    const lg_matrix shifts = send(h, &h->shift_room, h->shifts, cols, 1);
    lg_fill_identity(backend, identity);
    for (int64_t first = 0; first < count && lg_poll(backend); first += most) {
        const int64_t width = lg_imin(most, count - first);
        const lg_matrix fits = lg_columns(room, 0, width), negated = lg_columns(lines, 0, width);
        const lg_matrix live = lg_part(room, 0, most, common->basis.rows, width);
        backend->ops->scatter(backend, fits, lg_part(identity, 0, 0, width, width),
                              fold->sample.list + first);
        design->ops->correlate(design, NULL, fits, negated);
        backend->ops->scale(backend, negated, negated, h->growth, NULL);
        backend->ops->subtract_product(backend, negated, shifts, NULL,
                                       send(h, &h->root_room, fold->roots + first, 1, width));
        backend->ops->gather(backend, lg_columns(unpenalised, 0, width), negated,
                             common->ridge->free.features, NULL);
        backend->ops->scale(backend, negated, negated, common->squared_factors, NULL);
        lg_clear(backend, fits);
        trained->ops->subtract_fit(trained, NULL, negated, fits);
        backend->ops->gather(backend, live, fits, common->ridge->live_rows, NULL);
        const lg_matrix held = lg_columns(fold->rows, first, width);
        backend->ops->multiply(backend, lg_rows(held, free, size),
                               lg_columns(common->basis, free, size), true, live);
        backend->ops->subtract_inner(backend, held, common->free_weights,
                                     lg_columns(unpenalised, 0, width));
    }
}

static void hold_from_row_gram(holding *h) {
    lg_backend *backend = h->pool.backend;
    const lg_fold *fold = h->fold;
    const lg_common *common = fold->trained;
    const lg_matrix live =
        lg_device_room(&h->pool, &h->fit_room, common->basis.rows, fold->sample.count);
    backend->ops->gather(backend, live, common->problem.row_gram, common->ridge->live_rows,
                         fold->sample.list);
    backend->ops->multiply(backend, fold->rows, common->basis, true, live);
}

static bool find_roots(lg_fold *fold, const lg_problem *whole) {
    double *roots = lg_host_room(&fold->pool, &fold->root_room, fold->sample.count, sizeof *roots);
    for (int64_t i = 0; roots && i < fold->sample.count; i++) {
        roots[i] = lg_root_weight(whole, lg_sample_row(&fold->sample, i));
        fold->has_weightless = fold->has_weightless || roots[i] == 0;
    }
    fold->roots = roots;
    return roots != NULL;
}

static void hold(holding *h) {
    lg_backend *backend = h->pool.backend;
    lg_fold *fold = h->fold;
    const lg_common *common = fold->trained;
    const lg_problem *trained = &common->problem, *whole = &h->whole;
    const int64_t cols = whole->cols, count = fold->sample.count;
    h->shifts = h->growth + cols;
    h->places = (int32_t *)(h->shifts + cols);
    for (int32_t j = 0; j < cols; j++) {
        h->growth[j] = trained->scale[j] > 0 ? -trained->scale[j] / whole->scale[j] : 0;
        h->shifts[j] = (trained->centre[j] - whole->centre[j]) * trained->scale[j];
        h->places[j] = j;
    }
    const int64_t width = common->basis.data ? common->basis.cols : cols;
    fold->is_transposed = common->by_rows;
    fold->rows = lg_device_room(&fold->pool, &fold->row_room, fold->is_transposed ? width : count,
                                fold->is_transposed ? count : width);
    if (fold->is_transposed && trained->row_gram.data) {
        hold_from_row_gram(h);
    } else if (fold->is_transposed) {
        hold_by_rows(h, trained->design);
    } else if (common->basis.data) {
        const lg_matrix staged = lg_device_room(&h->pool, &h->staged_room, count, cols);
        hold_by_columns(h, staged);
        backend->ops->multiply(backend, fold->rows, staged, false, common->basis);
    } else {
        hold_by_columns(h, fold->rows);
    }
}

/* Leaves the rows without data if they would take too much room, or the route has no use for them.
 */
static bool hold_rows(lg_fold *fold, const lg_setting *setting) {
    lg_backend *backend = fold->pool.backend;
    const lg_common *common = fold->trained;
    const int64_t cols = common->problem.cols;
    if (common->route == LG_ONE_BY_ONE ||
        !lg_holds_rows(backend, &setting->call->size,
                       common->by_rows ? common->basis.cols : cols)) {
        return true;
    }
    holding h = {fold, .pool = {backend, NULL}};
    h.growth = lg_host_room(&h.pool, &h.vector_room, 3 * cols, sizeof(double));
    if (lg_fork_problem(&h.whole, &setting->whole.problem, backend) && h.growth &&
        find_roots(fold, &h.whole)) {
        hold(&h);
    }
    lg_close_problem(&h.whole);
    lg_release_pool(&h.pool);
    return lg_healthy(backend);
}

/* Unstandardised, a fold's rows are the whole's less their mean in training, times one factor. So
 * with the roots r and the mean's shares q, its K is a multiple of (I − rqᵀ)·K·(I − qrᵀ). That also
 * has the held rows' products. It is not used if it would multiply K's rounding by much. */
static void share_row_gram(lg_problem *own, const lg_common *whole, lg_pool *pool,
                           lg_buffer rooms[static 3]) {
    const double most_growth = 2, spread = whole->problem.mass / own->mass;
    if (!whole->by_rows || whole->options.standardize || whole->ridge->free.count > 0 ||
        whole->ridge->live_rows) {
        return;
    }
    double trace = 0;
    for (int64_t j = 0; j < own->cols; j++) {
        const double kept = own->scale[j] > 0 ? whole->problem.scale[j] / own->scale[j] : 0;
        trace += whole->squared_factors[j] * kept * kept;
    }
    const int64_t rows = own->rows;
    double *host = lg_host_room(pool, &rooms[0], 3 * rows, sizeof *host);
    if (!host || !(spread <= most_growth * trace)) {
        return;
    }
    double *units = host + 2 * rows;
    for (int64_t i = 0; i < rows; i++) {
        const double root = lg_root_weight(own, i);
        host[i] = lg_root_weight(&whole->problem, i);
        host[rows + i] = root * sqrt(spread) / (double)rows;
        units[i] = sqrt((root > 0 ? spread : 1) / trace);
    }
    lg_backend *backend = pool->backend;
    const lg_matrix k = own->row_gram = lg_device_room(pool, &rooms[1], rows, rows);
    const lg_matrix vectors = lg_device_room(pool, &rooms[2], rows, 3);
    const lg_matrix roots = lg_columns(vectors, 0, 1), shares = lg_columns(vectors, 1, 1),
                    means = lg_columns(vectors, 2, 1);
    backend->ops->gather(backend, k, whole->ridge->gram, NULL, NULL);
    if (own->weighting.centred) {
        backend->ops->upload(backend, lg_columns(vectors, 0, 2), host);
        backend->ops->multiply(backend, means, k, true, shares);
        backend->ops->subtract_product(backend, k, roots, NULL, lg_dense(means.data, 1, rows));
        backend->ops->multiply(backend, means, k, false, shares);
        backend->ops->subtract_product(backend, k, means, NULL, lg_dense(roots.data, 1, rows));
    }
    backend->ops->scale(backend, k, k, units, units);
}

static bool stage_without(lg_fold *fold, const lg_setting *setting, int64_t number) {
    const lg_call *call = setting->call;
    lg_backend *backend = fold->pool.backend;
    const lg_problem *whole = &setting->whole.problem;
    double *weights = lg_host_room(&fold->pool, &fold->weight_room, whole->rows, sizeof *weights);
    if (!weights) {
        return false;
    }
    for (int64_t i = 0; i < whole->rows; i++) {
        weights[i] = fold->weights ? fold->weights[i] : 1;
    }
    lg_leave_out(setting->held, number, weights);
    lassogrid_options options = setting->whole.options;
    options.weights = weights;
    options.max_nonzeros = INT64_MAX;
    const lg_batch_plan plan = setting->fold_plan;
    const bool shares = plan.needs_gram && whole->has_gram &&
                        lg_trains_on_the_rest(setting->held) &&
                        lg_folds_share_gram(backend, &call->x, call->size, setting->held->folds);
    lg_common *own = &fold->own;
    fold->trained = own;
    if (!lg_stage_common(own, backend, &call->x, &options, plan.needs_gram && !shares) ||
        (shares && !lg_share_gram(&own->problem, whole, &fold->sample))) {
        return false;
    }
    if (options.loss == LASSOGRID_LOSS_SUM && !setting->held->resampling->same_lambda) {
        own->lambda_factor = own->problem.mass / whole->mass;
    }
    own->wanted = setting->whole.wanted;
    return true;
}

static bool train_and_hold(lg_fold *fold, const lg_setting *setting, lg_job *job) {
    lg_pool pool = {fold->pool.backend, NULL};
    lg_buffer rooms[3] = {0};
    if (lg_trains_on_the_rest(setting->held)) {
        share_row_gram(&fold->own.problem, &setting->whole, &pool, rooms);
    }
    const bool done =
        lg_prepare_common(&fold->own, job, &setting->call->size, setting->fold_plan.route) &&
        hold_rows(fold, setting);
    fold->own.problem.row_gram = (lg_matrix){0};
    lg_release_pool(&pool);
    return done;
}

bool lg_open_fold(lg_fold *fold, const lg_setting *setting, int64_t number, lg_job *job,
                  lg_backend *backend) {
    const lg_held_out *held = setting->held;
    const bool validates = held->folds == 0;
    *fold = (lg_fold){.trained = &setting->whole,
                      .sample = lg_held_sample(held, number),
                      .y = validates ? &held->validation_y : setting->call->y,
                      .whole_mass = setting->whole.problem.mass,
                      .weights = validates ? NULL : setting->whole.options.weights,
                      .pool = {backend, NULL}};
    fold->mass = lg_sample_mass(&fold->sample, fold->weights);
    return validates ||
           (stage_without(fold, setting, number) && train_and_hold(fold, setting, job));
}

/* ---- Leaving one row out ---- */

/* Every fold must then have the whole's penalty on the summed loss, up to one factor. */
bool lg_may_have_closed_form(const lg_held_out *held, const lassogrid_options *options) {
    int64_t live = options->weights ? 0 : held->rows;
    double least = INFINITY, most = 0;
    for (int64_t i = 0; options->weights && i < held->rows; i++) {
        least = options->weights[i] > 0 ? lg_min(least, options->weights[i]) : least;
        most = lg_max(most, options->weights[i]);
        live += options->weights[i] > 0;
    }
    const bool keeps_lambda = options->loss == LASSOGRID_LOSS_SUM && held->resampling->same_lambda;
    return options->l1_ratio == 0 && !options->standardize && held->folds == live &&
           lg_trains_on_the_rest(held) && (keeps_lambda || most <= least);
}

static bool square_rows(lg_fold *fold) {
    lg_backend *backend = fold->pool.backend;
    const int64_t size = fold->rows.rows * fold->rows.cols;
    double *values =
        lg_host_room(&fold->pool, &fold->squared_room, size + fold->sample.count, sizeof *values);
    if (!values || !backend->ops->download(backend, values, fold->rows)) {
        return false;
    }
    for (int64_t i = 0; i < size; i++) {
        values[i] *= values[i];
    }
    for (int64_t i = 0; i < fold->sample.count; i++) {
        values[size + i] = 1 / (fold->roots[i] * fold->roots[i]);
    }
    fold->inverse_weights = values + size;
    fold->squared = lg_dense(values, fold->rows.rows, fold->rows.cols);
    return true;
}

bool lg_open_closed_form(lg_fold *fold, const lg_setting *setting) {
    const lg_common *whole = &setting->whole;
    const double *weights = whole->options.weights;
    const int64_t rows = whole->problem.rows;
    if (whole->route != LG_BY_EIGENVECTORS ||
        !lg_may_have_closed_form(setting->held, &whole->options)) {
        return true;
    }
    *fold = (lg_fold){.trained = whole,
                      .y = setting->call->y,
                      .weights = weights,
                      .mass = whole->problem.mass,
                      .is_closed_form = true,
                      .pool = {setting->call->backend, NULL}};
    int32_t *live = lg_host_room(&fold->pool, &fold->list_room, rows, sizeof *live);
    fold->sample = (lg_sample){&setting->call->x, &setting->held->transposed, live, 0};
    for (int32_t i = 0; live && i < rows; i++) {
        live[fold->sample.count] = i;
        fold->sample.count += lg_root_weight(&whole->problem, i) > 0;
    }
    fold->has_weightless = fold->sample.count < rows;
    fold->rows = whole->by_rows ? whole->basis : fold->rows;
    if (!live ||
        !(fold->rows.data ? find_roots(fold, &whole->problem) : hold_rows(fold, setting))) {
        return false;
    }
    fold->trained = fold->rows.data ? whole : NULL;
    return !fold->rows.data || square_rows(fold);
}

void lg_close_fold(lg_fold *fold) {
    lg_close_common(&fold->own);
    lg_release_pool(&fold->pool);
}
