#include "selection/targets/curves.h"

#include "selection/cv/cv.h"
#include "selection/cv/search.h"
#include "selection/targets/outlooks.h"
#include "selection/targets/scoring.h"
#include "solvers/batch/models.h"
#include "solvers/grid/grid.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    const lg_setting *setting;
    const lassogrid_options *options;
    lassogrid_error *error;
    lg_batch *batch;  /* stays staged for all the rows, while ... */
    lg_batch in_fold; /* ... this has the same targets */
    lg_scoring scoring;
    bool is_whole, needs_paths;

    /* By loaded target. */
    lg_curve_search *searches;
    double *units;

    /* The targets that are worked on together, whose grids have one shape. */
    int64_t count;
    const int32_t *group;
    lg_grids grids;
    lassogrid_curve **curves;
    double *group_units;
    int64_t *order;
    int64_t round;

    lg_pool pool;
    lg_buffer search_room, array_room, grid_room, error_room, growth_room;
} validating;

static const double *grid_of(const lassogrid_curve *curve) {
    const lassogrid_solutions *path = &curve->path->view;
    return path->radii ? path->radii : path->lambdas;
}

static bool open_curve(const validating *v, lassogrid_curve *curve, int64_t count) {
    const lg_held_out *held = v->setting->held;
    curve->l1_ratio = v->options->l1_ratio;
    return lg_open_curve(curve, held, count, v->is_whole ? held->rows : 0, v->error) != NULL;
}

/* Gives the curve a path that has no rows. */
static bool outline(const validating *v, lassogrid_curve *curve, const double *lambdas,
                    int64_t count, double lambda_max) {
    lg_free_curve(curve);
    lassogrid_result *path =
        lg_allocate(v->error, 1, sizeof *path + (size_t)count * sizeof *lambdas);
    if (path) {
        *path = (lassogrid_result){.view = {.n_lambdas = count}, .report.lambda_max = lambda_max};
        path->view.lambdas = memcpy(path + 1, lambdas, (size_t)count * sizeof *lambdas);
    }
    curve->path = path;
    return path && open_curve(v, curve, count);
}

static bool take_path(void *context, int64_t k, lassogrid_result *path) {
    const validating *v = context;
    lassogrid_curve *curve = v->searches[lg_listed(v->batch->picks, k)].curve;
    if (curve->path) { /* the grid began there, and another route rounds it differently */
        path->report.lambda_max = curve->path->report.lambda_max;
    }
    lg_free_curve(curve);
    curve->path = path;
    return open_curve(v, curve, path->count);
}

static bool begin_curves(validating *v) {
    lg_batch *batch = v->batch;
    const int64_t count = v->options->n_lambdas, stride = v->options->lambdas ? 0 : count;
    if (v->needs_paths) {
        return lg_solve_batch_paths(batch, NULL, take_path, v);
    }
    double *tops = lg_host_room(&v->pool, &v->grid_room, batch->count * (stride + 1), sizeof *tops);
    bool going = tops && lg_lay_grids(batch, tops, stride ? tops + batch->count : NULL);
    for (int64_t k = 0; going && k < batch->count; k++) {
        going = outline(v, v->searches[k].curve,
                        stride ? tops + batch->count + k * stride : v->options->lambdas, count,
                        tops[k]);
    }
    return going;
}

/* ---- Groups ---- */

static bool are_alike(const validating *v, int32_t one, int32_t other) {
    const lassogrid_curve *a = v->searches[one].curve, *b = v->searches[other].curve;
    return a->path->view.n_lambdas == b->path->view.n_lambdas &&
           (v->options->l1_ratio > 0 || grid_of(a)[0] == grid_of(b)[0]);
}

static void pick(validating *v, const int32_t *group, int64_t count) {
    const bool is_all = count == v->batch->loaded.count; /* and then they are in order */
    v->group = group;
    v->count = count;
    if (!is_all || v->batch->picks) {
        lg_pick_targets(v->batch, is_all ? NULL : group, count);
    }
    lg_mirror_batch(&v->in_fold, v->batch);
    for (int64_t k = 0; k < count; k++) {
        v->curves[k] = v->searches[group[k]].curve;
        v->group_units[k] = v->units[group[k]];
    }
}

static bool gather_grids(validating *v) {
    const int64_t count = v->curves[0]->path->view.n_lambdas;
    const size_t bytes = (size_t)count * sizeof(double);
    bool is_shared = true;
    for (int64_t k = 1; is_shared && k < v->count; k++) {
        is_shared = memcmp(grid_of(v->curves[k]), grid_of(v->curves[0]), bytes) == 0;
    }
    const int64_t grids = is_shared ? 1 : v->count;
    double *lambdas = lg_host_room(&v->pool, &v->grid_room, grids * count, sizeof *lambdas);
    free(v->order);
    v->order = NULL;
    if (!lambdas || !lg_sort_grid(grid_of(v->curves[0]), count, v->options->radii, lambdas,
                                  &v->order, v->error)) {
        return false;
    }
    for (int64_t k = 0; k < grids; k++) {
        memcpy(lambdas + k * count, grid_of(v->curves[k]), bytes);
    }
    v->grids = (lg_grids){lambdas, count, is_shared ? 0 : count, v->order};
    return true;
}

/* Picks each group of the listed targets in turn, and leaves the list in their order. */
static bool for_each_group(validating *v, int32_t *list, int64_t count, int32_t *spare,
                           bool (*work)(validating *v)) {
    bool going = true;
    for (int64_t first = 0, end = 0; going && first < count; first = end) {
        int64_t others = 0;
        for (int64_t i = end++ + 1; i < count; i++) {
            const int32_t target = list[i];
            *(are_alike(v, list[first], target) ? &list[end++] : &spare[others++]) = target;
        }
        memcpy(list + end, spare, (size_t)others * sizeof *list);
        pick(v, list + first, end - first);
        going = gather_grids(v) && work(v);
    }
    return going;
}

static bool solve_paths(validating *v) {
    return lg_stage_batch(v->batch, &v->setting->whole) &&
           lg_solve_batch_paths(v->batch, &v->grids, take_path, v);
}

/* ---- The folds ---- */

static void count_progress(const validating *v, int64_t sweeps) {
    const bool counts = v->round == 0 && !v->scoring.predicts && v->setting->held->folds > 0;
    v->batch->job->progress->finished += counts ? sweeps * v->count * v->options->n_lambdas : 0;
}

/* For a sample whose rows each count as a fold. */
static bool score_rows(validating *v, const lg_fold *fold, lg_batch *batch) {
    lg_scoring *s = &v->scoring;
    const int64_t count = v->grids.count;
    s->batch = batch;
    s->fourths = s->predicts ? NULL : s->squares + v->count * count;
    if (!lg_score_fold(s, fold)) {
        return false;
    }
    for (int64_t k = 0; !s->predicts && k < v->count; k++) {
        double *mean = (double *)v->curves[k]->mean, *se = (double *)v->curves[k]->se;
        for (int64_t i = 0; i < count; i++) {
            mean[i] = s->squares[k * count + i];
            se[i] = lg_max(0, s->fourths[k * count + i] - mean[i] * mean[i]);
        }
        lg_finish_errors(mean, se, count, fold->sample.count, v->group_units[k]);
    }
    count_progress(v, fold->sample.count);
    return true;
}

static void add_fold(const validating *v, int64_t number, double share) {
    const int64_t count = v->grids.count;
    for (int64_t k = 0; k < v->count; k++) {
        const double *squares = v->scoring.squares + k * count, unit = v->group_units[k];
        double *mean = (double *)v->curves[k]->mean, *se = (double *)v->curves[k]->se;
        double *by_fold = (double *)v->curves[k]->by_fold;
        if (number == 0) {
            memset(mean, 0, (size_t)count * sizeof *mean);
            memset(se, 0, (size_t)count * sizeof *se);
        }
        lg_add_fold(mean, se, squares, count, share);
        for (int64_t i = 0; by_fold && i < count; i++) {
            by_fold[number * count + i] = squares[i] / unit / unit;
        }
        if (number == v->setting->held->folds - 1) {
            lg_finish_errors(mean, se, count, number + 1, unit);
        }
    }
    count_progress(v, 1);
}

static bool score_folds(validating *v) {
    const lg_setting *setting = v->setting;
    lg_scoring *s = &v->scoring;
    s->batch = v->batch;
    if (setting->held->folds == 0) {
        return score_rows(v, setting->folds, v->batch);
    }
    if (setting->closed_form.trained && lg_stage_batch(v->batch, &setting->whole) &&
        lg_closed_form_serves(s, &setting->closed_form)) {
        return score_rows(v, &setting->closed_form, v->batch);
    }
    s->batch = &v->in_fold;
    s->fourths = NULL;
    double mass = 0;
    for (int64_t number = 0; number < setting->held->folds && lg_healthy(s->pool.backend);
         number++) {
        lg_fold own = {0};
        const lg_fold *fold = setting->folds ? &setting->folds[number] : &own;
        if ((setting->folds ||
             lg_open_fold(&own, setting, number, v->batch->job, s->pool.backend)) &&
            lg_score_fold(s, fold) && !s->predicts) {
            mass += fold->mass;
            add_fold(v, number, fold->mass / mass);
        }
        lg_unstage_batch(&v->in_fold);
        lg_close_fold(&own);
    }
    return lg_healthy(s->pool.backend);
}

/* ---- Growing the grids ---- */

static bool grow_grids(validating *v) {
    lg_growth *growths = lg_host_room(&v->pool, &v->growth_room, v->count, sizeof *growths);
    bool must_look = false;
    for (int64_t k = 0; growths && k < v->count; k++) {
        growths[k] = lg_plan_growth(&v->searches[v->group[k]], v->options->relax);
        must_look = must_look || growths[k].depends_on_outlook;
    }
    if (!growths ||
        (must_look && !lg_look_below_all(v->setting, v->batch, &v->grids, v->curves, growths))) {
        return false;
    }
    for (int64_t k = 0; k < v->count; k++) {
        lg_grow_grid(&v->searches[v->group[k]], growths[k], v->error);
    }
    return v->error->status == LASSOGRID_OK;
}

static bool measure(validating *v) {
    v->scoring.squares =
        lg_host_room(&v->pool, &v->error_room, 2 * v->count * v->grids.count, sizeof(double));
    if (!v->scoring.squares || !score_folds(v)) {
        return false;
    }
    for (int64_t k = 0; k < v->count; k++) {
        lg_read_curve(&v->searches[v->group[k]]);
    }
    return !lg_grid_may_grow(v->options) || v->round == LG_MOST_GRIDS - 1 || grow_grids(v);
}

/* Lists the targets whose grids have just grown, and gives them those. */
static int64_t list_grown(validating *v, int32_t *list) {
    int64_t count = 0;
    for (int32_t t = 0; t < v->batch->loaded.count; t++) {
        lg_curve_search *search = &v->searches[t];
        if (search->grown.count > search->asked) {
            search->asked = search->grown.count;
            list[count++] = t;
            outline(v, search->curve, search->grown.lambdas, search->asked,
                    search->curve->path->report.lambda_max);
        }
    }
    return v->error->status == LASSOGRID_OK ? count : 0;
}

static bool predict(validating *v) {
    double *chosen = lg_host_room(&v->pool, &v->grid_room, 2 * v->count, sizeof *chosen);
    for (int64_t k = 0; chosen && k < v->count; k++) {
        chosen[2 * k] = grid_of(v->curves[k])[v->curves[k]->at_1se];
        chosen[2 * k + 1] = grid_of(v->curves[k])[v->curves[k]->at_min];
    }
    v->grids = (lg_grids){chosen, 2, 2, NULL};
    v->scoring.predicts = true;
    return chosen && score_folds(v);
}

static int32_t *list_all(int32_t *list, int64_t count) {
    for (int32_t t = 0; t < count; t++) {
        list[t] = t;
    }
    return list;
}

static bool validate(validating *v, int32_t *list) {
    const int64_t all = v->batch->loaded.count;
    if (!lg_stage_batch(v->batch, &v->setting->whole) || !begin_curves(v)) {
        return false;
    }
    for (int64_t t = 0; t < all; t++) {
        const lg_centring c = v->batch->centring[t];
        const double size = sqrt(c.squares) + fabs(c.centre);
        v->units[t] = isnormal(size) ? ldexp(1, -ilogb(size)) : 1;
    }
    list_all(list, all);
    for (int64_t count = all; count > 0; count = list_grown(v, list), v->round++) {
        if ((v->round > 0 && v->needs_paths &&
             !for_each_group(v, list, count, list + all, solve_paths)) ||
            !for_each_group(v, list, count, list + all, measure)) {
            return false;
        }
    }
    pick(v, list_all(list, all), all);
    return lg_healthy(v->pool.backend) && (!v->is_whole || predict(v));
}

bool lg_validate_batch(const lg_setting *setting, lg_batch *batch, bool whole,
                       lassogrid_curve *curves) {
    lg_backend *backend = batch->pool.backend;
    const lassogrid_options *options = &setting->whole.options;
    const int64_t all = batch->loaded.count;
    validating v = {.setting = setting,
                    .options = options,
                    .error = &batch->job->error,
                    .batch = batch,
                    .in_fold = {batch->job, {backend, NULL}, .y = batch->y},
                    .is_whole = whole,
                    .needs_paths =
                        whole || options->radii || options->max_nonzeros < setting->call->x.cols,
                    .pool = {backend, NULL}};
    v.searches = lg_host_room(&v.pool, &v.search_room, all, sizeof *v.searches);
    v.units = lg_host_room(&v.pool, &v.array_room, 4 * all, sizeof(double));
    bool done = v.searches && v.units;
    if (done) {
        v.group_units = v.units + all;
        v.curves = (lassogrid_curve **)(v.group_units + all);
        v.scoring = (lg_scoring){.pool = {backend, NULL},
                                 .held = setting->held,
                                 .grids = &v.grids,
                                 .curves = v.curves,
                                 .units = v.group_units};
        for (int64_t t = 0; t < all; t++) {
            v.searches[t] = (lg_curve_search){&curves[t], .asked = options->n_lambdas};
        }
        done = validate(&v, (int32_t *)(v.curves + all));
        for (int64_t t = 0; t < all; t++) {
            free(v.searches[t].grown.lambdas);
        }
    }
    free(v.order);
    lg_close_batch(&v.in_fold);
    lg_release_pool(&v.scoring.pool);
    lg_release_pool(&v.pool);
    return done;
}
