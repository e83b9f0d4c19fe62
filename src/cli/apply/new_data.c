/* predict and score, which apply a result's models to new data. */
#include "cli/apply/models.h"
#include "cli/problem/settings.h"
#include "io/common/numbers.h"
#include "io/common/watch.h"
#include "io/dataset/new_targets.h"

#include <math.h>
#include <stdlib.h>

enum { BLOCK_PREDICTIONS = 1 << 24 }; /* held at a time, where X can be cut into rows */

typedef struct {
    lg_problem_settings problem; /* first, so that the groups of both have offset 0 */
    const char *at;
} settings;

/* The models to apply, and the data for them. */
typedef struct {
    const lg_saved_result *result;
    int64_t first, count;
    const lg_dataset *data;
    lg_held_matrix y; /* a column for each of the result's targets */
    int threads;
} application;

/* ---- predict ---- */

static void print_header(const application *a) {
    lg_write_text_cell(stdout, a->data->id_name ? a->data->id_name : "row");
    for (int64_t k = 0; k < a->count; k++) {
        putchar(',');
        lg_write_text_cell(stdout, a->count > 1 ? a->result->targets.items[k] : "prediction");
    }
    putchar('\n');
}

/* `predictions` is NULL for a row that was dropped. */
static void print_row(const application *a, int64_t row, const double *predictions) {
    char cell[1 + LG_NUMBER_SIZE] = ",";
    if (a->data->id_name) {
        lg_write_text_cell(stdout, a->data->ids.items[row]);
    } else {
        fwrite_unlocked(cell + 1, 1, (size_t)(lg_format_count(cell + 1, row + 1) - cell - 1),
                        stdout);
    }
    for (int64_t k = 0; k < a->count; k++) {
        const char *end = predictions ? lg_format_double(cell + 1, predictions[k]) : cell + 1;
        fwrite_unlocked(cell, 1, (size_t)(end - cell), stdout);
    }
    putchar_unlocked('\n');
}

/* Prints the file's rows from *row, for `count` rows of X and any dropped ones that follow. */
static void print_block(const application *a, const double *predictions, int64_t count,
                        int64_t *row) {
    for (int64_t i = 0; *row < a->data->file_rows; ++*row) {
        const bool is_dropped = a->data->dropped && a->data->dropped[*row];
        if (!is_dropped && i == count) {
            return;
        }
        print_row(a, *row, is_dropped ? NULL : predictions + a->count * i++);
    }
}

static bool predict(const application *a, lassogrid_error *error) {
    const lassogrid_matrix *x = &a->data->x.view;
    const int64_t block =
        x->layout == LASSOGRID_DENSE ? lg_imin(x->rows, 1 + BLOCK_PREDICTIONS / a->count) : x->rows;
    double *predictions = lg_allocate_zeroed(block, a->count, sizeof *predictions, error);
    bool ok = predictions != NULL;
    for (int64_t first = 0, row = 0; ok && first < x->rows; first += block) {
        const lassogrid_matrix part = lg_matrix_rows(x, first, lg_imin(block, x->rows - first));
        ok = lassogrid_predict(&a->result->models, a->count > 1 ? LASSOGRID_EVERY_LAMBDA : a->first,
                               &part, a->threads, predictions, error) == LASSOGRID_OK &&
             lg_check_inputs(error);
        if (ok && first == 0) {
            print_header(a);
        }
        if (ok) {
            print_block(a, predictions, part.rows, &row);
        }
    }
    free(predictions);
    return ok;
}

/* ---- score ---- */

/* One model, or all of the result's, against one target. */
static bool score_models(const application *a, int64_t first, int64_t count, int64_t target,
                         double *mse, double *r2, lassogrid_error *error) {
    const lg_dataset *data = a->data;
    const lassogrid_matrix y = lg_matrix_column(&a->y.view, target);
    lassogrid_solutions models = a->result->models;
    const int64_t *start = models.coef_start + first;
    const int64_t only_start[] = {0, start[1] - start[0]};
    if (count == 1) {
        models.n_lambdas = 1;
        models.intercept += first;
        models.coef_feature += start[0];
        models.coef_value += start[0];
        models.coef_start = only_start;
    }
    return lassogrid_score(&models, &data->x.view, &y, data->weights.view.data, a->threads, mse, r2,
                           error) == LASSOGRID_OK;
}

static bool score(const application *a, lassogrid_error *error) {
    const lg_strings *targets = &a->result->targets;
    const bool many = targets->count > 1;
    double *mse = lg_allocate_zeroed(2, a->count, sizeof *mse, error);
    bool ok = mse != NULL;
    for (int64_t t = 0; ok && t < targets->count; t++) {
        ok = score_models(a, a->first + t, many ? 1 : a->count, t, mse + t, mse + a->count + t,
                          error);
    }
    ok = ok && lg_check_inputs(error);
    if (ok) {
        printf("%s%s,rmse,r2\n", many ? "target," : "", a->result->key);
    }
    for (int64_t i = 0; ok && i < a->count; i++) {
        if (many) {
            lg_write_text_cell(stdout, targets->items[i]);
            putchar(',');
        }
        printf("%s,%s,%s\n", lg_exact(a->result->columns[LG_SAVED_KEY][a->first + i]).text,
               lg_exact(sqrt(mse[i])).text, lg_exact(mse[a->count + i]).text);
    }
    free(mse);
    return ok;
}

/* ---- The commands ---- */

static bool apply(bool scores, lg_data_request request, const lg_chosen_models *chosen,
                  lassogrid_error *error) {
    const lg_saved_result *result = &chosen->result;
    lg_dataset data;
    application a = {result, chosen->first, chosen->count, &data, .threads = request.threads};
    request.features = &result->features;
    request.encodings = &result->encodings;
    request.no_target = request.row_names = !scores;
    if (scores) {
        lg_ask_for_targets(&request, &result->targets);
    }
    lassogrid_error cause = {0};
    const bool ok = lg_read_data(&request, &data, error) &&
                    (!scores || lg_match_targets(&request, &data, &result->targets, &a.y, error)) &&
                    ((scores ? score : predict)(&a, &cause) ||
                     lg_explain_failure(&request, &data, &cause, error));
    lg_release_matrix(&a.y);
    lg_dataset_free(&data);
    return ok;
}

static lg_exit run(const lg_command *command, char **arguments, lassogrid_error *error) {
    settings given = {.problem = lg_default_problem_settings()};
    const char *operands[2];
    lg_exit status = LG_EXIT_USAGE;
    if (lg_parse_arguments(command->groups, arguments, &given, operands, 2, error) &&
        (operands[1] ||
         lg_refuse(error, "%s needs a result folder and a data file", command->name)) &&
        lg_finish_problem_settings(&given.problem, error)) {
        const bool scores = strcmp(command->name, "score") == 0;
        lg_chosen_models chosen;
        given.problem.request.path = operands[1];
        status = lg_read_models(operands[0], given.at, scores, &chosen, error);
        if (status == LG_EXIT_DONE) {
            status = lg_exit_for(apply(scores, given.problem.request, &chosen, error));
        }
        lg_saved_result_free(&chosen.result);
    }
    lg_free_problem_settings(&given.problem);
    lg_free_options(command->groups, &given);
    return status;
}

static const lg_option PREDICT_OPTIONS[] = {
    {"at", "CHOICE", LG_OPTION_TEXT, offsetof(settings, at), .help = LG_AT_HELP},
    {"id", "COLUMN", LG_OPTION_TEXT, offsetof(settings, problem.request.id),
     .help = "what identifies a row (default: the row names, if\nDATA has any, or else its number "
             "from 1)"},
    {0},
};

static const lg_option_group PREDICT_GROUPS[] = {
    {"Options", PREDICT_OPTIONS, 0}, {"", lg_reading_options, 0}, {"", lg_thread_options, 0}, {0}};

const lg_command lg_predict_command = {
    .name = "predict",
    .summary = "predict for new data with one of a result's models",
    .usage = " DIR DATA [--at CHOICE] [--id COLUMN] [OPTIONS]",
    .description =
        "Prints CSV with an identifier and a prediction for each row of DATA. Columns are\n"
        "matched by name, in any order, and any others are ignored. A row that --missing\n"
        "drop leaves out has an empty prediction. Several targets get a column each.\n",
    .examples = "  lassogrid cv sold.csv --target price --ignore lot --out result\n"
                "  lassogrid predict result unsold.csv --at 1se --id lot > prices.csv\n",
    .groups = PREDICT_GROUPS,
    .run = run,
};

static const lg_option SCORE_OPTIONS[] = {
    {"at", "CHOICE", LG_OPTION_TEXT, offsetof(settings, at),
     .help = "only min, 1se, aic, bic, or a lambda, radius or size\nfrom DIR/path.csv (default: "
             "every model)"},
    {"target", "COLUMN,...", LG_OPTION_TEXT, offsetof(settings, problem.request.target),
     .help = "the true values (default: the result's targets)"},
    {0},
};

static const lg_option_group SCORE_GROUPS[] = {{"Options", SCORE_OPTIONS, 0},
                                               {"", lg_side_options, 0},
                                               {"", lg_reading_options, 0},
                                               {"", lg_thread_options, 0},
                                               {0}};

const lg_command lg_score_command = {
    .name = "score",
    .summary = "measure a result's models against new data",
    .usage = " DIR DATA [--at CHOICE] [OPTIONS]",
    .description =
        "Prints CSV with each model's RMSE and R² on DATA, which is read as for predict\n"
        "and also holds the target. R² is against the mean of that target. Several\n"
        "targets get a row each, for one model.\n",
    .examples = "  lassogrid cv train.csv --target price --out result\n"
                "  lassogrid score result test.csv --at min\n",
    .groups = SCORE_GROUPS,
    .run = run,
};
