#include "cli/apply/new_data.h"

#include "cli/problem/explain.h"
#include "io/dataset/new_targets.h"
#include "io/dataset/sides.h"

#include <stdlib.h>

bool lg_read_new_data(const lg_saved_result *result, lg_new_data *rows, lassogrid_error *error) {
    lg_data_request *request = &rows->request;
    if (!request->no_target) {
        lg_ask_for_targets(request, &result->targets);
    }
    const bool ok = lg_read_data(request, &rows->data, error) &&
                    (request->no_target ||
                     lg_find_targets(request, &rows->data, &result->targets, &rows->y, error));
    rows->options = lassogrid_default_options();
    rows->options.threads = request->threads;
    rows->options.ties = result->ties;
    rows->options.joint = result->is_joint;
    lg_describe_rows(&rows->data, &result->encodings.response, &rows->options);
    return ok;
}

void lg_new_data_free(lg_new_data *rows) {
    lg_release_matrix(&rows->y);
    lg_dataset_free(&rows->data);
}

bool lg_check_call(lassogrid_status status, const lg_new_data *rows, const lassogrid_error *cause,
                   lassogrid_error *error) {
    return status == LASSOGRID_OK ||
           lg_explain_failure(&rows->request, &rows->data, NULL, cause, error);
}

/* Which features have a coefficient in any of the models, for the caller to free; or NULL. */
static bool *find_used(const lg_chosen_models *chosen, lassogrid_error *error) {
    const lassogrid_solutions *models = &chosen->result.models;
    const int64_t outputs = lg_outputs_of(models),
                  *start = models->coef_start + chosen->first * outputs;
    bool *used = lg_allocate_zeroed(1, models->n_features, sizeof *used, error);
    for (int64_t k = start[0]; used && k < start[chosen->count * outputs]; k++) {
        used[models->coef_feature[k]] = true;
    }
    return used;
}

lg_exit lg_run_applying(const lg_command *command, lg_application *apply, bool every,
                        char **arguments, lassogrid_error *error) {
    lg_applying_settings given = {.problem = lg_default_problem_settings(), .measure = -1};
    given.problem.has_model = true;
    const char *operands[2];
    lg_exit status = LG_EXIT_USAGE;
    if (lg_parse_arguments(command->groups, arguments, &given, operands, 2, error) &&
        (operands[1] ||
         lg_refuse(error, "%s needs a result folder and a data file", command->name)) &&
        lg_finish_problem_settings(&given.problem, error)) {
        lg_chosen_models chosen;
        lg_new_data rows = {.request = given.problem.request};
        rows.request.path = operands[1];
        rows.request.features = &chosen.result.features;
        rows.request.encodings = &chosen.result.encodings;
        status = lg_read_models(operands[0], given.at, every, &chosen, error);
        if (status == LG_EXIT_DONE) {
            bool *used = find_used(&chosen, error);
            rows.request.used = used;
            if (given.problem.missing < 0 && chosen.result.encodings.means) {
                rows.request.missing = LG_MISSING_FILL;
            }
            status = used ? apply(&given, &chosen, &rows, error) : LG_EXIT_FAILED;
            free(used);
        }
        lg_new_data_free(&rows);
        lg_chosen_models_free(&chosen);
    }
    lg_free_problem_settings(&given.problem);
    lg_free_options(command->groups, &given);
    return status;
}
