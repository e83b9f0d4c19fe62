/* The path on some of the rows. The others get weight 0, so X is not copied. */
#ifndef LG_SUBSAMPLE_H
#define LG_SUBSAMPLE_H

#include "selection/outcomes.h"
#include "selection/partition.h"
#include "tasks/workers.h"

/* Do not move it once it has begun, and end it whether or not any step worked. */
typedef struct {
    lg_worker *worker;
    lassogrid_options options;
    double *weights; /* the user's, for the caller to set some to 0 before staging */
    double *grid;
    double whole_mass; /* or 0, for a grid that is taken as it is */
    lg_problem problem;
} lg_subsample;

/* `grid` replaces the options' own, and is of radii if that is. Its λ are on the scale of all the
 * rows. options->max_nonzeros does not apply. */
bool lg_begin_subsample(lg_subsample *part, const lassogrid_options *options, int64_t rows,
                        const double *grid, int64_t count, lg_worker *worker);
bool lg_stage_subsample(lg_subsample *part, const lassogrid_matrix *x, const lassogrid_matrix *y,
                        bool form_gram);
void lg_end_subsample(lg_subsample *part);

/* Adds a remedy if the rows were refused for a joint target, which they leave with one class or no
 * counts. */
void lg_advise_on_rare_target(const lg_call *call, lassogrid_error *error);

/* The call's rows or groups, stratified unless it is Gaussian or has separate targets. Refuses data
 * that cannot be split, with a message that `purpose` begins. Free the units in any case. */
bool lg_find_units_to_split(lg_units *units, lg_call *call, const int64_t *groups,
                            const char *purpose);

#endif
