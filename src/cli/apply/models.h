/* The models of a result folder that show, predict and score work on. */
#ifndef LG_CLI_APPLY_MODELS_H
#define LG_CLI_APPLY_MODELS_H

#include "cli/apply/choice.h"

/* Rows of a result. With separate targets they are all its rows, one for each target. */
typedef struct {
    lg_saved_result result;
    int64_t first, count;
    int64_t separate; /* targets, or 1 if they are joint */
    int64_t *room;    /* for lg_one_model */
} lg_chosen_models;

/* Takes each target's model at `at`. If that is NULL it takes the default one or, with `every`, all
 * of a lone target's. It notes what it chose, and warns of a model that is not certain. Free
 * them even after a failure. */
lg_exit lg_read_models(const char *path, const char *at, bool every, lg_chosen_models *chosen,
                       lassogrid_error *error);
void lg_chosen_models_free(lg_chosen_models *chosen);

/* One row of the result, as a path of its own that lasts until the next call. */
lassogrid_solutions lg_one_model(const lg_chosen_models *chosen, int64_t row);

#endif
