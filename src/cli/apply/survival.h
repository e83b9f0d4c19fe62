/* Survival at given times, from a Cox model and the data that it was fitted to. */
#ifndef LG_CLI_APPLY_SURVIVAL_H
#define LG_CLI_APPLY_SURVIVAL_H

#include "cli/apply/new_data.h"

typedef struct {
    int64_t n_times;
    double *hazard;      /* strata × times, where η is `centre` */
    double centre;       /* an η of 0 may be so far from the data that its hazard overflows */
    int64_t *stratum_of; /* the baseline's, for each of the new rows' own; or NULL */
} lg_baseline;

/* Reads the training data again, and refuses any other. Free the baseline even after a failure. */
bool lg_find_baseline(const lg_applying_settings *settings, const lg_chosen_models *chosen,
                      const lg_new_data *rows, lg_baseline *baseline, lassogrid_error *error);
void lg_baseline_free(const lg_baseline *baseline);

/* For row i of the new data, whose linear predictor is `link`. */
double lg_survival(const lg_baseline *baseline, const lg_dataset *data, int64_t i, double link,
                   int64_t time);

#endif
