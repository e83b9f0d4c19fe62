/* What predict and score share: read a result's models, and new data for them. */
#ifndef LG_CLI_APPLY_NEW_DATA_H
#define LG_CLI_APPLY_NEW_DATA_H

#include "cli/apply/models.h"
#include "cli/problem/settings.h"

#define LG_MODEL_COLUMNS_TITLE "Columns, if their names are not the model's"

typedef enum { LG_OUTPUT_RESPONSE, LG_OUTPUT_LINK, LG_OUTPUT_CLASS } lg_output;

typedef struct {
    lg_problem_settings problem; /* first, so that the groups of both have offset 0 */
    const char *at;
    lg_output output;
    lg_numbers times;
    const char *training, *out;
    bool force;
    int measure; /* −1 unless given */
} lg_applying_settings;

/* A file, read for a result's models. */
typedef struct {
    lg_data_request request;
    lg_dataset data;
    lg_held_matrix y;          /* a column for each of the result's targets, if it was asked for */
    lassogrid_options options; /* that describe these rows */
} lg_new_data;

/* Reads what rows->request asks for. Free the rows even after a failure. */
bool lg_read_new_data(const lg_saved_result *result, lg_new_data *rows, lassogrid_error *error);
void lg_new_data_free(lg_new_data *rows);

/* If a library call on these rows failed, records why in the user's terms. */
bool lg_check_call(lassogrid_status status, const lg_new_data *rows, const lassogrid_error *cause,
                   lassogrid_error *error);

/* `rows` comes with the user's request, for the models' features. */
typedef lg_exit lg_application(const lg_applying_settings *settings, const lg_chosen_models *chosen,
                               lg_new_data *rows, lassogrid_error *error);

/* `every` is as for lg_read_models. */
lg_exit lg_run_applying(const lg_command *command, lg_application *apply, bool every,
                        char **arguments, lassogrid_error *error);

#endif
