/* The table of best models. Whatever proposes a subset, its RSS comes from the data. */
#include "solvers/subset/search.h"

#include "backend/host_algebra.h"

#include <string.h>

/* A column this near the span of others is dependent on them. Offsets raise the distance, since
 * they cost the data digits, but not past the second figure. */
static const double DEPENDENT = 1e-12, DEPENDENT_AT_MOST = 1e-9;
/* With more rounding than the first a model is never proven; past the second it fits noise. */
static const double PROVABLE_ROUNDING = 1e-7, USABLE_ROUNDING = 1e-3;

/* The error of a staged column, or of y for −1, and of its orthogonal factorisation. */
static double column_error(const lg_problem *problem, int32_t feature) {
    return lg_min(4 * DBL_EPSILON * lg_rounding_unit(problem, feature), DEPENDENT_AT_MOST);
}

static bool list_usable(lg_search *search) {
    lg_problem *problem = search->problem;
    search->usable =
        lg_host_room(&search->pool, &search->usable_room, problem->cols, sizeof(int32_t));
    if (!search->usable || !lg_exclude_twins(problem, DEPENDENT)) {
        return false;
    }
    double error = 0;
    for (int32_t j = 0; j < problem->cols; j++) {
        if (problem->penalty[j] < LG_EXCLUDED) {
            search->usable[search->n_usable++] = j;
            error = lg_max(error, column_error(problem, j));
        }
    }
    search->independent = lg_min(lg_max(DEPENDENT, 16 * error), DEPENDENT_AT_MOST);
    search->most_rank = lg_imin(search->n_usable, lg_spare_rows(problem));
    search->rank = search->most_rank;
    return true;
}

static bool make_table(lg_search *search) {
    const lg_problem *problem = search->problem;
    lg_pool *pool = &search->pool;
    const int64_t sizes = lg_imin(search->most_rank, LG_MAX_SUBSET) + 1;
    const int64_t entries = sizes * (sizes - 1) / 2;
    int32_t *features = lg_host_room(pool, &search->feature_room, entries, sizeof *features);
    double *w = lg_host_room(pool, &search->weight_room, entries, sizeof *w);
    search->models = lg_host_room(pool, &search->model_room, sizes, sizeof(lg_model));
    search->lower = lg_host_room(pool, &search->bound_room, 2 * sizes, sizeof(double));
    if (!features || !w || !search->models || !search->lower) {
        return false;
    }
    search->goal = search->lower + sizes;
    for (int64_t size = 0; size < sizes; size++) {
        const int64_t at = size * (size - 1) / 2;
        search->models[size] = (lg_model){.features = features + at, .w = w + at};
        search->lower[size] = search->goal[size] = 0;
    }
    if (problem->y_norm > 0) {
        search->models[0].rss = search->lower[0] = 1;
        search->models[0].rounding = column_error(problem, -1);
    }
    return true;
}

bool lg_open_search(lg_search *search, lg_job *job, lg_problem *problem) {
    lg_backend *backend = problem->backend;
    *search = (lg_search){.job = job, .problem = problem, .pool = {backend, NULL}};
    if (!list_usable(search) || !make_table(search)) {
        return false;
    }
    if (problem->has_gram) {
        search->gram =
            lg_device_room(&search->pool, &search->gram_room, search->n_usable, search->n_usable);
        lg_fill_gram(problem, search->usable, search->gram);
    }
    return lg_healthy(backend) && (search->n_usable > LG_MAX_TREE ||
                                   lg_keep_reduced(search, search->usable, search->n_usable));
}

static void copy_model(lg_model *to, const lg_model *from) {
    to->count = from->count;
    to->rss = from->rss;
    to->rounding = from->rounding;
    memcpy(to->features, from->features, (size_t)from->count * sizeof *to->features);
    memcpy(to->w, from->w, (size_t)from->count * sizeof *to->w);
}

void lg_add_sizes(lg_search *search, int64_t max_size) {
    for (; search->max_size < max_size; search->max_size++) {
        copy_model(&search->models[search->max_size + 1], &search->models[search->max_size]);
    }
    search->job->progress->total = search->max_size + 1;
}

static bool is_better(const lg_model *model, const lg_model *other) {
    return sqrt(model->rss) < sqrt(other->rss) - lg_max(model->rounding, other->rounding);
}

/* Leaves model->w in search->fitted. */
static bool fit(lg_search *search, lg_model *model) {
    const int64_t count = model->count;
    if (!lg_triangulate(search, &search->fitted, model->features, count)) {
        return false;
    }
    const lg_matrix r = search->fitted.r;
    for (int64_t j = 0; j < count; j++) {
        if (!(fabs(lg_column(r, j)[j]) > search->independent)) {
            return false;
        }
    }
    model->w = lg_column(r, count);
    model->rss = model->w[count] * model->w[count];
    lg_host_solve(r, false, lg_dense(model->w, count, 1));
    model->rounding = search->models[0].rounding;
    for (int64_t j = 0; j < count; j++) {
        model->rounding += fabs(model->w[j]) * column_error(search->problem, model->features[j]);
    }
    return true;
}

double lg_offer(lg_search *search, const int32_t *features, int64_t count) {
    lg_model model = {.count = count, .features = (int32_t *)features};
    if (!fit(search, &model)) {
        return INFINITY;
    }
    lg_model *models = search->models;
    if (model.rounding < USABLE_ROUNDING && is_better(&model, &models[count])) {
        /* A larger size keeps its own model only if the extra features do something. */
        for (int64_t size = count; size <= search->max_size; size++) {
            if (size == count || !is_better(&models[size], &model)) {
                copy_model(&models[size], &model);
                search->goal[size] =
                    lg_min(search->goal[size], lg_to_beat(model.rss, model.rounding));
            }
        }
    }
    return model.rss;
}

double lg_proof_needs(const lg_model *model) {
    /* Once for the margin of the proof, and once for its own view of this model. */
    const double bound = lg_to_beat(lg_to_beat(model->rss, model->rounding), model->rounding);
    return model->rounding <= PROVABLE_ROUNDING ? bound : INFINITY;
}
