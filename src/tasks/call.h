/* A public call whose arguments have passed their checks, and what it has to work with. */
#ifndef LG_CALL_H
#define LG_CALL_H

#include "design/gpu.h"
#include "problem/cost.h"
#include "problem/groups.h"
#include "problem/job.h"

/* It must not move. */
typedef struct lg_call {
    lassogrid_options options;
    lassogrid_matrix x; /* it gains a store while it is streamed */
    const lassogrid_matrix *y;
    /* NULL, or a λ for each target. The options' grid is then only the largest of them. */
    const double *own_lambdas;
    bool plain;            /* solve by the baseline */
    lg_job_size size;      /* of one sweep */
    int64_t sweeps;        /* about how many the call makes */
    int64_t most_nonzeros; /* and about where each stops */

    lg_job job;
    lg_progress progress;
    lg_backend *backend;
    int threads;
    lg_reader reader;         /* of x and y, if they are on a GPU */
    lassogrid_matrix given_y; /* where y first points */
    double *offset_y;         /* what that views, if a Gaussian offset has been taken off it */
    double *group_factors;    /* what the options' penalty_factor views, with feature groups */
    lassogrid_error note;     /* why `auto` had to leave a GPU, with the status LASSOGRID_OK */
    /* Refuses a problem whose results cannot fit in memory, where only staging tells their size. */
    bool (*admits)(struct lg_call *call, const lg_problem *problem);
    /* As lg_least_gpu_flops, for a call that is not so many sweeps; or NULL. */
    double (*least_gpu_flops)(const struct lg_call *call, bool started);
} lg_call;

#endif
