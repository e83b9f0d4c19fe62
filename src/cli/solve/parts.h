/* How summaries speak of an outcome's parts. */
#ifndef LG_CLI_SOLVE_PARTS_H
#define LG_CLI_SOLVE_PARTS_H

#include "io/result/outcome.h"

/* A summary has lines for this many parts. */
enum { LG_PARTS_LISTED = 10 };

/* Begins a line on standard error with the part's target and l1_ratio, if there are several. */
void lg_name_part(const lg_result_part *part);

/* Such as "5 features in 2 groups", on standard error. */
void lg_print_selected(const lg_result_part *part, int64_t row);

/* A line on what was held out, and on how long the job took and where. */
void lg_print_work(const lg_result_part *part);

/* How to give every feature a penalty, or NULL if each always has one. */
const char *lg_how_to_penalise(const lg_outcome *outcome);

/* What to do about λ that missed `tol`. */
typedef struct {
    char text[200];
} lg_advice;
lg_advice lg_advise_on_shortfalls(const lg_outcome *outcome);

/* Whether any coefficients share a penalty. */
static inline bool lg_is_grouped(const lg_outcome *outcome) {
    return outcome->options->feature_groups || outcome->options->joint;
}

/* The λ that missed `tol`, less those that separation explains. */
static inline int64_t lg_count_shortfalls(const lassogrid_report *report) {
    return lg_imax(0, report->unconverged - report->solved_by[LASSOGRID_METHOD_SEPARATED]);
}

#endif
