#include "cli/apply/models.h"

#include "io/common/numbers.h"
#include "io/result/gather.h"

#include <stdlib.h>

static bool check_has_models(const lg_saved_result *result, lassogrid_error *error) {
    return result->kind != LG_SAVED_STABILITY ||
           lg_refuse(error,
                     "%s holds selection frequencies and no model; see %s/" LG_STABILITY_FILE
                     ", or get a model from fit or cv",
                     result->path.text, result->path.text);
}

typedef struct {
    const char *at;
    lg_exit status;
    bool has_noted;
} choosing;

static bool choose_for_target(const lg_saved_result *one, void *context, int64_t *row,
                              lassogrid_error *error) {
    choosing *c = context;
    c->status =
        check_has_models(one, error) ? lg_choose_row(one, c->at, row, error) : LG_EXIT_FAILED;
    if (c->status == LG_EXIT_DONE && !c->has_noted && one->is_best_mix) {
        lg_note("%s", "using each target's l1-ratio with the least error");
    }
    if (c->status == LG_EXIT_DONE && !c->has_noted && !c->at && one->choices[LG_AT_MIN] >= 0) {
        lg_note("%s", "using --at min for each target");
    }
    c->has_noted = true;
    return c->status == LG_EXIT_DONE;
}

static lg_exit choose_for_each(lg_saved_result *result, const char *at, lassogrid_error *error) {
    choosing c = {.at = at};
    if (result->kind == LG_SAVED_KEPT ? lg_check_kept_choice(result, at, error)
                                      : lg_gather_models(result, choose_for_target, &c, error)) {
        return LG_EXIT_DONE;
    }
    return c.status == LG_EXIT_DONE ? LG_EXIT_FAILED : c.status;
}

static lg_exit choose_one(const lg_saved_result *result, const char *at, int64_t *row,
                          lassogrid_error *error) {
    const lg_exit status = lg_choose_row(result, at, row, error);
    if (status == LG_EXIT_DONE && !at && result->choices[LG_AT_MIN] >= 0) {
        lg_note("using --at min, which is %s %s", result->key,
                lg_exact(result->columns[LG_SAVED_KEY][*row]).text);
    }
    return status;
}

static void warn_if_uncertain(const lg_chosen_models *chosen) {
    const lg_saved_result *result = &chosen->result;
    int64_t count = 0, first = 0;
    for (int64_t i = chosen->count - 1; i >= 0; i--) {
        if (result->columns[LG_SAVED_CERTAIN][chosen->first + i] == 0) {
            count++;
            first = i;
        }
    }
    const char *fault = result->kind == LG_SAVED_SUBSETS ? "subset is not proven the best"
                                                         : "model did not converge";
    const char *cause = result->separated > 0
                            ? "; the fit found separation, where coefficients grow without limit"
                            : "";
    if (count > 0 && chosen->count == 1) {
        lg_warn("this %s%s", fault, cause);
    } else if (count > 0) {
        lg_warn("the %s for %lld of %lld targets, such as '%s'%s", fault, (long long)count,
                (long long)chosen->count, result->targets.items[first], cause);
    }
}

lg_exit lg_read_models(const char *path, const char *at, bool every, lg_chosen_models *chosen,
                       lassogrid_error *error) {
    lg_saved_result *result = &chosen->result;
    *chosen = (lg_chosen_models){0};
    if (!lg_result_read(path, result, error) || !check_has_models(result, error) ||
        !(chosen->room = lg_allocate_zeroed(1, lg_outputs_of(&result->models) + 1,
                                            sizeof *chosen->room, error))) {
        return LG_EXIT_FAILED;
    }
    if (result->is_best_mix) {
        lg_note("using %s, the l1-ratio with the least error", result->path.text);
    }
    const bool by_target = result->kind == LG_SAVED_KEPT || result->kind == LG_SAVED_FOLDERS;
    chosen->separate = by_target ? result->targets.count : 1;
    if (every && !at && !by_target) {
        chosen->count = result->models.n_lambdas;
        return LG_EXIT_DONE;
    }
    chosen->count = chosen->separate;
    const lg_exit status = by_target ? choose_for_each(result, at, error)
                                     : choose_one(result, at, &chosen->first, error);
    if (status == LG_EXIT_DONE) {
        warn_if_uncertain(chosen);
    }
    return status;
}

void lg_chosen_models_free(lg_chosen_models *chosen) {
    lg_saved_result_free(&chosen->result);
    free(chosen->room);
}

lassogrid_solutions lg_one_model(const lg_chosen_models *chosen, int64_t row) {
    const lassogrid_solutions *models = &chosen->result.models;
    const int64_t outputs = lg_outputs_of(models), *start = models->coef_start + row * outputs;
    for (int64_t k = 0; k <= outputs; k++) {
        chosen->room[k] = start[k] - start[0];
    }
    return (lassogrid_solutions){.n_lambdas = 1,
                                 .n_features = models->n_features,
                                 .n_outputs = outputs,
                                 .intercept = models->intercept + row * outputs,
                                 .coef_start = chosen->room,
                                 .coef_feature = models->coef_feature + start[0],
                                 .coef_value = models->coef_value + start[0]};
}
