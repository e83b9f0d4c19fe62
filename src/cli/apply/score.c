#include "cli/apply/new_data.h"
#include "io/common/numbers.h"
#include "io/common/watch.h"
#include "io/dataset/fill.h"
#include "io/dataset/sides.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_MEASURES = 3 };

/* The first measure's call also gives R², which follows it. */
typedef struct {
    int count;
    lassogrid_measure measures[MOST_MEASURES];
} measure_list;

static const measure_list USUAL[LASSOGRID_FAMILY_COUNT] = {
    [LASSOGRID_GAUSSIAN] = {1, {LASSOGRID_MEASURE_DEVIANCE}},
    [LASSOGRID_BINOMIAL] = {3,
                            {LASSOGRID_MEASURE_DEVIANCE, LASSOGRID_MEASURE_ERROR,
                             LASSOGRID_MEASURE_AUC}},
    [LASSOGRID_POISSON] = {2, {LASSOGRID_MEASURE_DEVIANCE, LASSOGRID_MEASURE_MAE}},
    [LASSOGRID_MULTINOMIAL] = {2, {LASSOGRID_MEASURE_DEVIANCE, LASSOGRID_MEASURE_ERROR}},
    [LASSOGRID_COX] = {2, {LASSOGRID_MEASURE_DEVIANCE, LASSOGRID_MEASURE_CONCORDANCE}},
};

typedef struct {
    const lg_chosen_models *chosen;
    const lg_new_data *rows;
    measure_list list;
    bool is_rmse;               /* the first measure is shown as its root */
    double *values;             /* for each model: each measure's, and then R² */
    bool absent[MOST_MEASURES]; /* these rows do not have it, as with the AUC of one class */
} scoring;

static double *values_of(const scoring *s, int k) { return s->values + k * s->chosen->count; }

/* All the chosen models of one path, or one of separate targets' own. */
static bool score_target(scoring *s, int k, int64_t target, lassogrid_error *error) {
    const lg_saved_result *result = &s->chosen->result;
    const lassogrid_matrix y = lg_targets_of(&s->rows->y.view, &s->rows->options, target);
    const lassogrid_solutions models = s->chosen->count == s->chosen->separate
                                           ? lg_one_model(s->chosen, s->chosen->first + target)
                                           : result->models;
    lg_own_rows own;
    if (!lg_find_own_rows(&s->rows->data, y, &s->rows->options, &own, error)) {
        return false;
    }
    lassogrid_error cause = {0};
    const lassogrid_status status = lassogrid_assess(
        &models, &s->rows->data.x.view, &own.y, &own.options, s->list.measures[k],
        values_of(s, k) + target, k == 0 ? values_of(s, s->list.count) + target : NULL, &cause);
    free(own.room);
    if (k > 0 && status == LASSOGRID_INVALID) {
        lg_note("%s is left out: %s", lg_measure_names[s->list.measures[k]], cause.message);
        s->absent[k] = true;
    }
    return s->absent[k] || lg_check_call(status, s->rows, &cause, error);
}

static void print_scores(const scoring *s) {
    const lg_saved_result *result = &s->chosen->result;
    const bool many = s->chosen->separate > 1;
    printf("%s%s,%s,r2", many ? "target," : "", result->key,
           s->is_rmse ? "rmse" : lg_measure_names[s->list.measures[0]]);
    for (int k = 1; k < s->list.count; k++) {
        printf(",%s", lg_measure_names[s->list.measures[k]]);
    }
    putchar('\n');
    for (int64_t i = 0; i < s->chosen->count; i++) {
        if (many) {
            lg_write_text_cell(stdout, result->targets.items[i]);
            putchar(',');
        }
        fputs(lg_exact(result->columns[LG_SAVED_KEY][s->chosen->first + i]).text, stdout);
        lg_write_next_number(stdout, s->is_rmse ? sqrt(s->values[i]) : s->values[i]);
        lg_write_next_number(stdout, values_of(s, s->list.count)[i]);
        for (int k = 1; k < s->list.count; k++) {
            printf(",%s", s->absent[k] ? "" : lg_exact(values_of(s, k)[i]).text);
        }
        putchar('\n');
    }
}

static lg_exit score(const lg_applying_settings *settings, const lg_chosen_models *chosen,
                     lg_new_data *rows, lassogrid_error *error) {
    const lg_saved_result *result = &chosen->result;
    const lassogrid_family family = result->encodings.response.family;
    const bool is_named = settings->measure >= 0;
    scoring s = {chosen, rows, is_named ? (measure_list){1, {settings->measure}} : USUAL[family],
                 .is_rmse = !is_named && family == LASSOGRID_GAUSSIAN};
    rows->request.allows_own_rows = !result->is_joint;
    if (rows->request.missing ==
        LG_MISSING_DROP) { /* every model is then scored on the same rows */
        rows->request.used = NULL;
    }
    bool ok = true;
    for (lg_side side = 0; ok && side < LG_SIDES; side++) {
        ok = lg_ask_for_side(&rows->request, side, false, error);
    }
    ok = ok && lg_read_new_data(result, rows, error) &&
         (s.values = lg_allocate_zeroed(s.list.count + 1, chosen->count, sizeof(double), error));
    for (int k = 0; k < s.list.count; k++) {
        for (int64_t target = 0; ok && !s.absent[k] && target < chosen->separate; target++) {
            ok = score_target(&s, k, target, error);
        }
    }
    ok = ok && lg_check_inputs(error);
    if (ok) {
        print_scores(&s);
    }
    free(s.values);
    return lg_exit_for(ok);
}

static lg_exit run(const lg_command *command, char **arguments, lassogrid_error *error) {
    return lg_run_applying(command, score, true, arguments, error);
}

#define FIELD(name) offsetof(lg_applying_settings, name)

static const lg_option OPTIONS[] = {
    {"at", "CHOICE", LG_OPTION_TEXT, FIELD(at),
     .help = "only min, 1se, aic, bic, or a lambda, radius or size\nfrom DIR/path.csv (default: "
             "every model)"},
    {"measure", LG_MEASURE_VALUES, LG_OPTION_CHOICE, FIELD(measure), .choices = lg_measure_names,
     .help = "only this, and R² (default: the family's usual ones)"},
    {"target", "COLUMN,...", LG_OPTION_TEXT, FIELD(problem.request.target),
     .help = "the true values (default: the result's targets)"},
    {0},
};

static const lg_option_group GROUPS[] = {{"Options", OPTIONS, 0},
                                         {"", lg_side_options, 0},
                                         {"", lg_reading_options, 0},
                                         {"", lg_thread_options, 0},
                                         {LG_MODEL_COLUMNS_TITLE, lg_offset_options, 0},
                                         {"", lg_survival_options, 0},
                                         {0}};

const lg_command lg_score_command = {
    .name = "score",
    .summary = "measure a result's models against new data",
    .usage = " DIR DATA [--at CHOICE] [OPTIONS]",
    .description =
        "Prints CSV with each model's RMSE and R² on DATA, which is read as for predict\n"
        "and also holds the target. R² is against the mean of that target. Other families\n"
        "get their deviance, the share of it that is explained, and their error rate, AUC,\n"
        "mean absolute error or concordance. Several targets get a row each, for one model.\n"
        "Joint targets are scored together, by the sum of their deviances.\n",
    .examples = "  lassogrid cv train.csv --target price --out result\n"
                "  lassogrid score result test.csv --at min\n",
    .groups = GROUPS,
    .run = run,
};
