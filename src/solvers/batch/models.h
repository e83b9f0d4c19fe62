/* A batch's answers as rows of results, in the user's units. */
#ifndef LG_MODELS_H
#define LG_MODELS_H

#include "solvers/batch/batch.h"

/* Receives target k's sealed result, and owns it. It may stage that target alone. */
typedef bool lg_path_taker(void *context, int64_t k, lassogrid_result *path);

/* Solves each target on its grid or, without grids, on the options' own. */
bool lg_solve_batch_paths(lg_batch *batch, const lg_grids *grids, lg_path_taker *take,
                          void *context);

/* Gives one sealed result, in which row k is target k's at lambdas[k]; or NULL. */
lassogrid_result *lg_solve_batch_models(lg_batch *batch, const double *lambdas);

/* An empty result for so many of its models. */
lassogrid_result *lg_new_models(const lg_common *common, int64_t count, lassogrid_error *error);

#endif
