/* The dense design's state. */
#ifndef LG_CPU_DENSE_H
#define LG_CPU_DENSE_H

#include "backend/cpu/panels.h"

typedef struct {
    lg_panel_design panels;
    lg_design_ops ops; /* those that suit how X lies */
    lassogrid_matrix x;
    lg_weighting weighting;
    double *centre, *scale;
    double *coarse; /* Z in 16 bits, or NULL so far */
} dense_design;

/* Whether one pass should take the moments and this Gram matrix, which may be without data. */
bool lg_surveys_with_gram(const dense_design *d, lg_matrix gram);
/* Sets the moments, unless the back end fails, and returns whether it has set gram = ZᵀZ too.
 * Overwrites the design's centres and scales. */
bool lg_survey_with_gram(dense_design *d, const double *y, const double *probe, lg_moments *moments,
                         lg_matrix gram);

/* Whether X lies by rows, for gram_vector, or else by columns, for fused_step; and those two. */
bool lg_can_fuse(const lassogrid_matrix *x, bool across);
void lg_dense_step(lg_design *design, const lg_fused_step *r);
void lg_dense_gram_vector(lg_design *design, const int32_t *features, int64_t count,
                          const double *w, double *q);
/* Whether these two suit so many features: residual −= Z[:, features]·w, and its transpose. */
bool lg_takes_vector(const dense_design *d, int64_t count);
void lg_subtract_one_fit(const dense_design *d, const int32_t *features, lg_matrix w,
                         double *residual);
void lg_correlate_one(const dense_design *d, const int32_t *features, const double *residual,
                      lg_matrix gradient);

/* Whether there is room for the design's coarsen and coarse_step; and those two. */
bool lg_can_coarsen(const dense_design *d);
double lg_dense_coarsen(lg_design *design);
void lg_dense_coarse_step(lg_design *design, const lg_fused_step *r);

#endif
