#include "base/support.h"
#include "cli/apply/survival.h"
#include "cli/common/progress.h"
#include "cli/problem/family.h"
#include "io/common/disk.h"
#include "io/common/numbers.h"
#include "io/common/watch.h"
#include "io/dataset/sides.h"

#include <math.h>
#include <stdlib.h>

enum { BLOCK_PREDICTIONS = 1 << 24 }; /* held at a time, where X can be cut into rows */

typedef struct {
    const lg_applying_settings *settings;
    const lg_chosen_models *chosen;
    const lg_response *response;
    const lg_new_data *rows;
    int64_t values; /* from the library, for each row: one for each target or class */
    lg_baseline baseline;
    FILE *stream;
} predicting;

static int64_t count_columns(const predicting *p) {
    return p->baseline.n_times                      ? p->baseline.n_times
           : p->settings->output == LG_OUTPUT_CLASS ? p->chosen->result.targets.count
                                                    : p->values;
}

static void print_header(const predicting *p) {
    const lg_dataset *data = &p->rows->data;
    const lg_strings *names =
        p->chosen->result.targets.count > 1 ? &p->chosen->result.targets : &p->response->classes;
    lg_write_text_cell(p->stream, data->id_name ? data->id_name : "row");
    for (int64_t k = 0; k < count_columns(p); k++) {
        fputc(',', p->stream);
        if (p->baseline.n_times) {
            fprintf(p->stream, "survival_%s",
                    lg_number_as_label(p->settings->times.values[k]).text);
        } else {
            lg_write_text_cell(p->stream, count_columns(p) > 1 ? names->items[k] : "prediction");
        }
    }
    fputc('\n', p->stream);
}

/* A tie goes to the first class. */
static const char *likeliest_class(const lg_response *response, const double *links) {
    int64_t best = response->family == LASSOGRID_BINOMIAL && links[0] > 0;
    for (int64_t k = 1; k < lg_count_outputs(response); k++) {
        best = links[k] > links[best] ? k : best;
    }
    return response->classes.count ? response->classes.items[best] : best ? "1" : "0";
}

/* `row` is the file's, and i is X's. `values` is NULL for a row that was dropped. */
static void print_row(const predicting *p, int64_t row, int64_t i, const double *values) {
    const lg_dataset *data = &p->rows->data;
    char number[LG_NUMBER_SIZE];
    if (data->id_name) {
        lg_write_text_cell(p->stream, data->ids.items[row]);
    } else {
        fwrite_unlocked(number, 1, (size_t)(lg_format_count(number, row + 1) - number), p->stream);
    }
    for (int64_t k = 0, columns = count_columns(p); k < columns; k++) {
        if (!values) {
            putc_unlocked(',', p->stream);
        } else if (p->settings->output == LG_OUTPUT_CLASS) {
            putc_unlocked(',', p->stream);
            lg_write_text_cell(p->stream, likeliest_class(p->response, values + k));
        } else {
            lg_write_next_number(p->stream, p->baseline.n_times
                                                ? lg_survival(&p->baseline, data, i, *values, k)
                                                : values[k]);
        }
    }
    putc_unlocked('\n', p->stream);
}

/* Prints the file's rows from *row, for `count` rows of X and any dropped ones that follow. */
static void print_block(const predicting *p, const double *values, int64_t first, int64_t count,
                        int64_t *row) {
    const lg_dataset *data = &p->rows->data;
    for (int64_t i = 0; *row < data->file_rows; ++*row) {
        const bool is_dropped = data->dropped && data->dropped[*row];
        if (!is_dropped && i == count) {
            return;
        }
        print_row(p, *row, first + i, is_dropped ? NULL : values + p->values * i);
        i += !is_dropped;
    }
}

static bool print_predictions(const predicting *p, lassogrid_error *error) {
    const lassogrid_matrix *x = &p->rows->data.x.view;
    const lg_chosen_models *chosen = p->chosen;
    const bool link = p->settings->output != LG_OUTPUT_RESPONSE || p->baseline.n_times;
    const bool risks = !link && p->response->family == LASSOGRID_COX; /* are judged all together */
    const int64_t block = x->layout == LASSOGRID_DENSE && !risks
                              ? lg_imin(x->rows, 1 + BLOCK_PREDICTIONS / p->values)
                              : x->rows;
    const int64_t model = chosen->count > 1 ? LASSOGRID_EVERY_LAMBDA : chosen->first;
    lassogrid_options options = p->rows->options;
    options.strata = NULL;
    double *values = lg_allocate_zeroed(block, p->values, sizeof *values, error);
    bool ok = values != NULL;
    for (int64_t first = 0, row = 0; ok && first < x->rows; first += block) {
        const lassogrid_matrix part = lg_matrix_rows(x, first, lg_imin(block, x->rows - first));
        lassogrid_error cause = {0};
        ok = lg_check_call(lassogrid_respond(&chosen->result.models, model, &part, &options, link,
                                             values, &cause),
                           p->rows, &cause, error) &&
             lg_check_inputs(error);
        if (ok && first == 0) {
            print_header(p);
        }
        if (ok) {
            print_block(p, values, first, part.rows, &row);
        }
        options.offset =
            options.offset ? options.offset + part.rows * lg_count_outputs(p->response) : NULL;
    }
    const long long lost = ok && risks ? lg_count_lost_risks(values, x->rows) : 0;
    if (lost > 0) {
        lg_warn("in %lld row%s the relative risk " LG_LOST_RISKS, lost, lg_plural(lost));
    }
    free(values);
    return ok;
}

static bool save_predictions(predicting *p, lassogrid_error *error) {
    lg_draft draft;
    lg_set_stop_mode(LG_STOP_TIDILY);
    if (!lg_draft_begin(&draft, p->settings->out, error)) {
        return false;
    }
    p->stream = draft.stream;
    return lg_draft_end(
        &draft, print_predictions(p, error) && lg_not_stopped(&lg_stop_signal, error), error);
}

static bool check_options(const lg_applying_settings *settings, lassogrid_family family,
                          lassogrid_error *error) {
    const char *const *sides = settings->problem.sides;
    if (!settings->times.count && (settings->training || sides[LG_EVENT] || sides[LG_START])) {
        return lg_refuse(error, "--training, --event and --start are for --times");
    }
    if (settings->times.count && settings->output != LG_OUTPUT_RESPONSE) {
        return lg_refuse(error, "--times gives survival, so it cannot go with --output");
    }
    return (!settings->times.count || family == LASSOGRID_COX ||
            lg_refuse(error, "--times is for a cox model, but this one is %s",
                      lg_family_names[family])) &&
           (settings->output != LG_OUTPUT_CLASS || lg_has_classes(family) ||
            lg_refuse(error,
                      "--output class is for a binomial or multinomial model, but this one is %s",
                      lg_family_names[family]));
}

static lg_exit predict(const lg_applying_settings *settings, const lg_chosen_models *chosen,
                       lg_new_data *rows, lassogrid_error *error) {
    const lg_response *response = &chosen->result.encodings.response;
    predicting p = {settings,
                    chosen,
                    response,
                    rows,
                    .values = chosen->result.targets.count * lg_count_outputs(response),
                    .stream = stdout};
    const bool survives = settings->times.count > 0;
    if (!check_options(settings, response->family, error)) {
        return LG_EXIT_USAGE;
    }
    if (settings->out && lg_exists(settings->out) && !settings->force) {
        return lg_exit_for(lg_refuse(error, "%s exists; --force replaces it", settings->out));
    }
    if (settings->output != LG_OUTPUT_CLASS) {
        lg_note_positive_class(response);
    }
    lg_data_request *request = &rows->request;
    request->no_target = request->row_names = true;
    request->sides[LG_EVENT] = request->sides[LG_START] = (lg_side_source){0};
    const bool ok = lg_ask_for_side(request, LG_OFFSET, false, error) &&
                    (!(survives || lg_has_source(&request->sides[LG_STRATA])) ||
                     lg_ask_for_side(request, LG_STRATA, false, error)) &&
                    lg_read_new_data(&chosen->result, rows, error) &&
                    (!survives || lg_find_baseline(settings, chosen, rows, &p.baseline, error)) &&
                    (settings->out ? save_predictions(&p, error) : print_predictions(&p, error));
    lg_baseline_free(&p.baseline);
    return lg_exit_for(ok);
}

static lg_exit run(const lg_command *command, char **arguments, lassogrid_error *error) {
    return lg_run_applying(command, predict, false, arguments, error);
}

#define FIELD(name) offsetof(lg_applying_settings, name)

static const char *const OUTPUT_NAMES[] = {"response", "link", "class", NULL};

static const lg_option OPTIONS[] = {
    {"at", "CHOICE", LG_OPTION_TEXT, FIELD(at), .help = LG_AT_HELP},
    {"id", "COLUMN", LG_OPTION_TEXT, FIELD(problem.request.id),
     .help = "what identifies a row (default: the row names, if\nDATA has any, or else its number "
             "from 1)"},
    {"output", "response|link|class", LG_OPTION_CHOICE, FIELD(output), .choices = OUTPUT_NAMES,
     .help = "a mean, probabilities or a relative risk (default);\nthe linear predictor; or the "
             "likeliest class"},
    {"times", "T,T,...", LG_OPTION_NUMBERS, FIELD(times), .high = INFINITY,
     .help = "for cox: the probability of surviving each time"},
    {"training", "DATA", LG_OPTION_TEXT, FIELD(training),
     .help = "for --times: the data that the model was fitted to\n(default: where it was then)"},
    {"out", "FILE", LG_OPTION_TEXT, FIELD(out), .help = "write the CSV there (default: print it)"},
    {"force", NULL, LG_OPTION_ON, FIELD(force), .help = "replace that file if it exists"},
    {0},
};

static const lg_option_group GROUPS[] = {
    {"Options", OPTIONS, 0},      {"", lg_reading_options, 0},
    {"", lg_thread_options, 0},   {LG_MODEL_COLUMNS_TITLE, lg_offset_options, 0},
    {"", lg_survival_options, 0}, {0}};

const lg_command lg_predict_command = {
    .name = "predict",
    .summary = "predict for new data with one of a result's models",
    .usage = " DIR DATA [--at CHOICE] [--id COLUMN] [OPTIONS]",
    .description =
        "Prints CSV with an identifier and a prediction for each row of DATA. Columns are\n"
        "matched by name, in any order, and any others are ignored. A row that --missing\n"
        "drop leaves out has an empty prediction. Several targets, the multinomial's\n"
        "classes and --times get a column each.\n",
    .examples = "  lassogrid cv sold.csv --target price --ignore lot --out result\n"
                "  lassogrid predict result unsold.csv --at 1se --id lot --out prices.csv\n"
                "  lassogrid predict diagnoses patients.csv --output class\n",
    .groups = GROUPS,
    .run = run,
};
