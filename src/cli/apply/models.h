/* The models of a result folder that show, predict and score work on. */
#ifndef LG_CLI_APPLY_MODELS_H
#define LG_CLI_APPLY_MODELS_H

#include "cli/apply/choice.h"

/* Rows of a result. With several targets they are all its rows, one for each target. */
typedef struct {
    lg_saved_result result;
    int64_t first, count;
} lg_chosen_models;

/* Takes each target's model at `at`. If that is NULL it takes the default one or, with `every`, all
 * of a lone target's. It notes what it chose, and warns of a model that is not certain. Free the
 * result even after a failure. */
lg_exit lg_read_models(const char *path, const char *at, bool every, lg_chosen_models *chosen,
                       lassogrid_error *error);

typedef struct {
    int64_t start[LASSOGRID_MAX_CLASSES + 1];
} lg_model_room;

/* One row of the models, as a path of its own that lasts as long as `room`. */
lassogrid_solutions lg_one_model(const lassogrid_solutions *models, int64_t row,
                                 lg_model_room *room);

#endif
