#include "cli/apply/models.h"
#include "io/common/numbers.h"

#include <stdlib.h>

typedef struct {
    const char *at, *target;
    bool nonzero;
} show_settings;

static const lg_option OPTIONS[] = {
    {"at", "CHOICE", LG_OPTION_TEXT, offsetof(show_settings, at), .help = LG_AT_HELP},
    {"target", "NAME", LG_OPTION_TEXT, offsetof(show_settings, target),
     .help = "of several targets, show only this one"},
    {"nonzero", NULL, LG_OPTION_ON, offsetof(show_settings, nonzero),
     .help = "list only the selected features"},
    {0},
};

static const lg_option_group GROUPS[] = {{"Options", OPTIONS, 0}, {0}};

/* Writes a model's coefficients in their places, or with `clear` takes them out again. */
static void scatter(const lassogrid_solutions *models, int64_t row, bool clear,
                    double *coefficients) {
    for (int64_t k = models->coef_start[row]; k < models->coef_start[row + 1]; k++) {
        coefficients[models->coef_feature[k]] = clear ? 0 : models->coef_value[k];
    }
}

static void print_one(const lg_saved_result *result, int64_t row, const bool *shown,
                      double *coefficients) {
    const lassogrid_solutions *models = &result->models;
    scatter(models, row, false, coefficients);
    printf("feature,coefficient,standardized\n(intercept),%s,\n",
           lg_exact(models->intercept[row]).text);
    for (int64_t j = 0; j < models->n_features; j++) {
        if (shown[j]) {
            lg_write_text_cell(stdout, result->features.items[j]);
            printf(",%s,%s\n", lg_exact(coefficients[j]).text,
                   lg_exact(coefficients[j] * models->feature_sd[j]).text);
        }
    }
}

static void print_cell(double value) {
    char cell[1 + LG_NUMBER_SIZE] = ",0";
    const char *end = value == 0 ? cell + 2 : lg_format_double(cell + 1, value);
    fwrite_unlocked(cell, 1, (size_t)(end - cell), stdout);
}

static void print_each(const lg_saved_result *result, const bool *shown, double *coefficients) {
    const lassogrid_solutions *models = &result->models;
    fputs("target,(intercept)", stdout);
    for (int64_t j = 0; j < models->n_features; j++) {
        if (shown[j]) {
            putchar(',');
            lg_write_text_cell(stdout, result->features.items[j]);
        }
    }
    putchar('\n');
    for (int64_t row = 0; row < models->n_lambdas; row++) {
        lg_write_text_cell(stdout, result->targets.items[row]);
        print_cell(models->intercept[row]);
        scatter(models, row, false, coefficients);
        for (int64_t j = 0; j < models->n_features; j++) {
            if (shown[j]) {
                print_cell(coefficients[j]);
            }
        }
        scatter(models, row, true, coefficients);
        putchar('\n');
    }
}

static bool print_models(const lg_chosen_models *chosen, bool nonzero, lassogrid_error *error) {
    const lassogrid_solutions *models = &chosen->result.models;
    double *coefficients = lg_allocate_zeroed(1, models->n_features, sizeof(double), error);
    bool *shown =
        coefficients ? lg_allocate_zeroed(1, models->n_features, sizeof *shown, error) : NULL;
    const bool ok = shown != NULL;
    if (ok) {
        const int64_t *start = models->coef_start + chosen->first;
        memset(shown, !nonzero, (size_t)models->n_features);
        for (int64_t k = start[0]; k < start[chosen->count]; k++) {
            shown[models->coef_feature[k]] |= models->coef_value[k] != 0;
        }
        if (chosen->count == 1) {
            print_one(&chosen->result, chosen->first, shown, coefficients);
        } else {
            print_each(&chosen->result, shown, coefficients);
        }
    }
    free(shown);
    free(coefficients);
    return ok;
}

static bool narrow_to_target(lg_chosen_models *chosen, const char *name, lassogrid_error *error) {
    const lg_strings *targets = &chosen->result.targets;
    lg_name_index index;
    const int64_t found = lg_index_names(&index, targets, error) ? lg_find_name(&index, name) : -1;
    lg_name_index_free(&index);
    chosen->first += found;
    chosen->count = 1;
    return found >= 0 || lg_refuse(error, "%.100s has no target '%.80s'; it has %s",
                                   chosen->result.path.text, name, lg_list_names(targets).text);
}

static lg_exit run(const lg_command *command, char **arguments, lassogrid_error *error) {
    show_settings settings = {0};
    const char *path = NULL;
    if (!lg_parse_arguments(command->groups, arguments, &settings, &path, 1, error) || !path) {
        return lg_wrong_usage(error, "show needs a result folder");
    }
    lg_chosen_models chosen;
    lg_exit status = lg_read_models(path, settings.at, false, &chosen, error);
    if (status == LG_EXIT_DONE) {
        status =
            lg_exit_for((!settings.target || narrow_to_target(&chosen, settings.target, error)) &&
                        print_models(&chosen, settings.nonzero, error));
    }
    lg_saved_result_free(&chosen.result);
    return status;
}

const lg_command lg_show_command = {
    .name = "show",
    .summary = "print the coefficients of one of a result's models",
    .usage = " DIR [--at CHOICE] [--target NAME] [--nonzero]",
    .description = "Prints the intercept and the coefficients of one model in a result folder, as\n"
                   "CSV: feature,coefficient,standardized. A coefficient is in the data's own\n"
                   "units; standardized is that times the feature's standard deviation.\n"
                   "Several targets get a row each, with a column for each feature.\n",
    .examples = "  lassogrid cv data.csv --target y --out result\n"
                "  lassogrid show result --at 1se --nonzero\n",
    .groups = GROUPS,
    .run = run,
};
