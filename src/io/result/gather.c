#include "io/result/gather.h"

#include <stdlib.h>

static const lg_saved_column GATHERED[] = {LG_SAVED_KEY, LG_SAVED_INTERCEPT, LG_SAVED_CERTAIN};
enum { GATHERED_COLUMNS = sizeof GATHERED / sizeof *GATHERED };

typedef struct {
    lg_saved_result *all;
    int64_t *start, capacity;
    int32_t *feature;
    double *value;
} gathering;

static bool allocate(gathering *g, lassogrid_error *error) {
    const int64_t targets = g->all->targets.count;
    bool ok = (g->start = lg_allocate_zeroed(1, targets + 1, sizeof *g->start, error)) != NULL;
    for (int k = 0; ok && k < GATHERED_COLUMNS; k++) {
        ok = (g->all->columns[GATHERED[k]] =
                  lg_allocate_zeroed(1, targets, sizeof(double), error)) != NULL;
    }
    return ok;
}

/* Moves what all targets share from the first one's result. */
static void adopt(lg_saved_result *all, lg_saved_result *first) {
    all->kind = first->kind;
    all->key = first->key;
    all->features = first->features;
    all->encodings = first->encodings;
    all->bytes[LG_SAVED_SD] = first->bytes[LG_SAVED_SD];
    all->models.n_features = first->models.n_features;
    all->models.feature_sd = first->models.feature_sd;
    first->features = (lg_strings){0};
    first->encodings = (lg_encodings){0};
    first->bytes[LG_SAVED_SD] = (lg_file){0};
}

static bool check_belongs(const lg_saved_result *all, const lg_saved_result *one, int64_t target,
                          lassogrid_error *error) {
    bool belongs =
        one->kind != LG_SAVED_FOLDERS && one->kind != LG_SAVED_KEPT && !one->is_joint &&
        one->encodings.response.family < LASSOGRID_MULTINOMIAL &&
        strcmp(one->targets.items[0], all->targets.items[target]) == 0 &&
        (target == 0 || (one->kind == all->kind && strcmp(one->key, all->key) == 0 &&
                         one->encodings.response.family == all->encodings.response.family &&
                         one->features.count == all->features.count));
    for (int64_t j = 0; belongs && j < all->features.count; j++) {
        belongs = strcmp(one->features.items[j], all->features.items[j]) == 0;
    }
    return belongs ||
           lg_refuse(error, "%.200s does not hold the result for the target '%.80s' of %.100s",
                     one->path.text, all->targets.items[target], all->path.text);
}

static bool append(gathering *g, const lg_saved_result *one, int64_t row, int64_t target,
                   lassogrid_error *error) {
    const lassogrid_solutions *m = &one->models;
    const int64_t from = m->coef_start[row], count = m->coef_start[row + 1] - from;
    const int64_t at = g->start[target];
    if (!g->value || at + count > g->capacity) {
        g->capacity = 2 * (at + count);
        if (!lg_resize((void **)&g->feature, g->capacity, 1, sizeof *g->feature, error) ||
            !lg_resize((void **)&g->value, g->capacity, 1, sizeof *g->value, error)) {
            return false;
        }
    }
    for (int64_t k = 0; k < count; k++) {
        g->feature[at + k] = m->coef_feature[from + k];
        g->value[at + k] = m->coef_value[from + k];
    }
    g->start[target + 1] = at + count;
    for (int k = 0; k < GATHERED_COLUMNS; k++) {
        g->all->columns[GATHERED[k]][target] = one->columns[GATHERED[k]][row];
    }
    return true;
}

bool lg_gather_models(lg_saved_result *result, lg_row_chooser *choose, void *context,
                      lassogrid_error *error) {
    gathering g = {.all = result};
    bool ok = allocate(&g, error);
    for (int64_t target = 0; ok && target < result->targets.count; target++) {
        lg_pathname path;
        lg_saved_result one = {0};
        int64_t row = 0;
        ok = lg_make_pathname(&path, error, "%s/%s", result->path.text,
                              result->folders.items[target]) &&
             lg_result_read(path.text, &one, error) && check_belongs(result, &one, target, error) &&
             choose(&one, context, &row, error) && append(&g, &one, row, target, error);
        if (ok && target == 0) {
            adopt(result, &one);
        }
        result->separated += one.separated;
        lg_saved_result_free(&one);
    }
    lassogrid_solutions *m = &result->models;
    m->n_lambdas = result->targets.count;
    m->intercept = result->columns[LG_SAVED_INTERCEPT];
    result->bytes[LG_SAVED_START].start = (const char *)(m->coef_start = g.start);
    result->bytes[LG_SAVED_FEATURE].start = (const char *)(m->coef_feature = g.feature);
    result->bytes[LG_SAVED_VALUE].start = (const char *)(m->coef_value = g.value);
    return ok;
}
