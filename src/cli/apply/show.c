#include "cli/apply/models.h"
#include "cli/problem/family.h"
#include "io/common/numbers.h"

#include <stdlib.h>

typedef struct {
    const char *at, *target, *class_name;
    bool nonzero, plink;
} show_settings;

static const lg_option OPTIONS[] = {
    {"at", "CHOICE", LG_OPTION_TEXT, offsetof(show_settings, at), .help = LG_AT_HELP},
    {"target", "NAME", LG_OPTION_TEXT, offsetof(show_settings, target),
     .help = "of several targets, show only this one"},
    {"class", "LEVEL", LG_OPTION_TEXT, offsetof(show_settings, class_name),
     .help = "of the multinomial's classes, show only this one"},
    {"nonzero", NULL, LG_OPTION_ON, offsetof(show_settings, nonzero),
     .help = "list only the selected features"},
    {"plink", NULL, LG_OPTION_ON, offsetof(show_settings, plink),
     .help = "write the selected markers of a .bed with their\neffect alleles, as plink2 --score "
             "reads them"},
    {0},
};

static const lg_option_group GROUPS[] = {{"Options", OPTIONS, 0}, {0}};

/* Rows of a result's coefficients: one for each target, or for each class of one model. */
typedef struct {
    const lg_saved_result *result;
    const char *kind; /* of what the rows are */
    const lg_strings *names;
    int64_t first, count;
} vectors;

/* Writes a model's coefficients in their places, or with `clear` takes them out again. */
static void scatter(const lassogrid_solutions *models, int64_t row, bool clear,
                    double *coefficients) {
    for (int64_t k = models->coef_start[row]; k < models->coef_start[row + 1]; k++) {
        coefficients[models->coef_feature[k]] = clear ? 0 : models->coef_value[k];
    }
}

/* Begins a line of a vector's table. */
static void print_owner(const vectors *v, int64_t row) {
    if (v->count > 1) {
        lg_write_text_cell(stdout, v->names->items[row - v->first]);
        putchar(',');
    }
}

static void print_features(const vectors *v, int64_t row, bool nonzero,
                           const double *coefficients) {
    const lg_saved_result *result = v->result;
    const lg_grouping *grouping = &result->encodings.grouping;
    const lg_strings *alleles = &result->encodings.alleles.effect;
    print_owner(v, row);
    printf("(intercept),%s,%s%s\n", lg_exact(result->models.intercept[row]).text,
           grouping->count ? "," : "", alleles->count ? "," : "");
    for (int64_t j = 0; j < result->models.n_features; j++) {
        if (nonzero && coefficients[j] == 0) {
            continue;
        }
        print_owner(v, row);
        lg_write_text_cell(stdout, result->features.items[j]);
        printf(",%s,%s", lg_exact(coefficients[j]).text,
               lg_exact(coefficients[j] * result->models.feature_sd[j]).text);
        if (grouping->count) {
            putchar(',');
            lg_write_text_cell(stdout, lg_group_name(grouping, &result->features, j));
        }
        if (alleles->count) {
            putchar(',');
            lg_write_text_cell(stdout, j < alleles->count ? alleles->items[j] : "");
        }
        putchar('\n');
    }
}

/* A line for each coefficient. */
static void print_long(const vectors *v, bool nonzero, double *coefficients) {
    const lassogrid_solutions *models = &v->result->models;
    if (v->count > 1) {
        printf("%s,", v->kind);
    }
    printf("feature,coefficient,standardized%s%s\n",
           v->result->encodings.grouping.count ? ",group" : "",
           v->result->encodings.alleles.effect.count ? ",allele" : "");
    for (int64_t row = v->first; row < v->first + v->count; row++) {
        scatter(models, row, false, coefficients);
        print_features(v, row, nonzero, coefficients);
        scatter(models, row, true, coefficients);
    }
}

static void print_cell(double value) {
    char cell[1 + LG_NUMBER_SIZE] = ",0";
    const char *end = value == 0 ? cell + 2 : lg_format_double(cell + 1, value);
    fwrite_unlocked(cell, 1, (size_t)(end - cell), stdout);
}

/* A line for each vector. */
static void print_wide(const vectors *v, const bool *shown, double *coefficients) {
    const lg_saved_result *result = v->result;
    const lassogrid_solutions *models = &result->models;
    printf("%s,(intercept)", v->kind);
    for (int64_t j = 0; j < models->n_features; j++) {
        if (shown[j]) {
            putchar(',');
            lg_write_text_cell(stdout, result->features.items[j]);
        }
    }
    putchar('\n');
    for (int64_t row = v->first; row < v->first + v->count; row++) {
        lg_write_text_cell(stdout, v->names->items[row - v->first]);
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

static bool print_vectors(const vectors *v, bool nonzero, lassogrid_error *error) {
    const lassogrid_solutions *models = &v->result->models;
    double *coefficients = lg_allocate_zeroed(1, models->n_features, sizeof(double), error);
    bool *shown =
        coefficients ? lg_allocate_zeroed(1, models->n_features, sizeof *shown, error) : NULL;
    const bool ok = shown != NULL;
    if (ok && (v->count == 1 || v->result->encodings.grouping.count)) {
        print_long(v, nonzero, coefficients);
    } else if (ok) {
        const int64_t *start = models->coef_start + v->first;
        memset(shown, !nonzero, (size_t)models->n_features);
        for (int64_t k = start[0]; k < start[v->count]; k++) {
            shown[models->coef_feature[k]] |= models->coef_value[k] != 0;
        }
        print_wide(v, shown, coefficients);
    }
    free(shown);
    free(coefficients);
    return ok;
}

/* PLINK splits lines at any space, and has no quotes. */
static void print_word(const char *text, char after) {
    for (; *text; text++) {
        putchar((unsigned char)*text <= ' ' ? '_' : *text);
    }
    putchar(after);
}

/* A line for each marker that any vector has, and a column for each vector. */
static bool print_scores(const vectors *v, lassogrid_error *error) {
    const lg_saved_result *result = v->result;
    const lassogrid_solutions *models = &result->models;
    const lg_strings *alleles = &result->encodings.alleles.effect;
    int64_t *next = lg_allocate_zeroed(1, v->count, sizeof *next, error);
    if (!next) {
        return false;
    }
    const int64_t *end = models->coef_start + v->first + 1;
    printf("ID\tA1\t");
    for (int64_t k = 0; k < v->count; k++) {
        next[k] = end[k - 1];
        print_word(v->count > 1 ? v->names->items[k] : "BETA", k + 1 < v->count ? '\t' : '\n');
    }
    for (;;) {
        int64_t j = alleles->count;
        for (int64_t k = 0; k < v->count; k++) {
            j = next[k] < end[k] ? lg_imin(j, models->coef_feature[next[k]]) : j;
        }
        if (j == alleles->count) {
            break;
        }
        print_word(result->features.items[j], '\t');
        print_word(alleles->items[j], '\t');
        for (int64_t k = 0; k < v->count; k++) {
            const bool has_it = next[k] < end[k] && models->coef_feature[next[k]] == j;
            print_word(lg_exact(has_it ? models->coef_value[next[k]++] : 0).text,
                       k + 1 < v->count ? '\t' : '\n');
        }
    }
    free(next);
    return true;
}

static bool narrow(vectors *v, const char *name, lassogrid_error *error) {
    if (!name) {
        return true;
    }
    lg_name_index index;
    const int64_t found = lg_index_names(&index, v->names, error) ? lg_find_name(&index, name) : -1;
    lg_name_index_free(&index);
    v->first += found;
    v->count = 1;
    return found >= 0 ||
           lg_refuse(error, "%.100s has no %s '%.80s'; it has %s", v->result->path.text, v->kind,
                     name, lg_list_names(v->names).text);
}

static bool show(const show_settings *settings, const lg_chosen_models *chosen,
                 lassogrid_error *error) {
    const lg_saved_result *result = &chosen->result;
    const lg_response *response = &result->encodings.response;
    const int64_t outputs = lg_count_outputs(response);
    const int64_t targets = result->targets.count;
    vectors v = {result, "target", &result->targets, chosen->first * targets, targets};
    if (!narrow(&v, settings->target, error)) {
        return false;
    }
    if (outputs > 1) {
        v = (vectors){result, "class", &response->classes, v.first * outputs, outputs};
    } else if (settings->class_name) {
        return lg_refuse(error, "--class is for a multinomial model, but this one is %s",
                         lg_family_names[response->family]);
    }
    if (settings->plink && !result->encodings.alleles.effect.count) {
        return lg_refuse(error, "--plink is for a model that was fitted to a .bed");
    }
    lg_note_positive_class(response);
    return narrow(&v, settings->class_name, error) &&
           (settings->plink ? print_scores(&v, error)
                            : print_vectors(&v, settings->nonzero, error));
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
        status = lg_exit_for(show(&settings, &chosen, error));
    }
    lg_chosen_models_free(&chosen);
    return status;
}

const lg_command lg_show_command = {
    .name = "show",
    .summary = "print the coefficients of one of a result's models",
    .usage = " DIR [--at CHOICE] [--target NAME] [--class LEVEL] [OPTIONS]",
    .description =
        "Prints the intercept and the coefficients of one model in a result folder, as\n"
        "CSV: feature,coefficient,standardized. A coefficient is in the data's own\n"
        "units; standardized is that times the feature's standard deviation.\n"
        "Several targets, or the multinomial's classes, get a row each, with a column for\n"
        "each feature. After --feature-groups, each coefficient has a row, with its group.\n"
        "The markers of a .bed have their effect allele.\n",
    .examples = "  lassogrid cv data.csv --target y --out result\n"
                "  lassogrid show result --at 1se --nonzero\n"
                "  lassogrid show height --plink > weights.txt\n",
    .groups = GROUPS,
    .run = run,
};
