#include "solvers/batch/common.h"

#include "solvers/ridge/ridge.h"

#include <stdlib.h>

bool lg_stage_common(lg_common *common, lg_backend *backend, const lassogrid_matrix *x,
                     const lassogrid_options *options, bool form_gram) {
    double *noise = lg_allocate(backend->config.error, x->rows, sizeof *noise);
    *common = (lg_common){.options = *options,
                          .lambda_factor = 1,
                          .wanted = {-1, -1},
                          .made_up = lg_view_of(lg_dense(noise, x->rows, 1))};
    if (noise) {
        lg_fill_noise(noise, x->rows, 2);
    }
    return noise && lg_stage_problem(&common->problem, backend, x, &common->made_up,
                                     &common->options, form_gram);
}

lg_lambda_range lg_ends_of(const double *lambdas, int64_t count) {
    lg_lambda_range ends = {INFINITY, 0};
    for (int64_t i = 0; i < count; i++) {
        ends = (lg_lambda_range){lg_min(ends.least, lambdas[i]), lg_max(ends.most, lambdas[i])};
    }
    return ends;
}

void lg_hand_over_common(lg_common *common, lg_backend *backend) {
    lg_hand_over_problem(&common->problem, backend);
    if (common->ridge) {
        common->ridge->pool.backend = backend;
    }
}

void lg_close_common(lg_common *common) {
    lg_free_ridge(common->ridge);
    lg_close_problem(&common->problem);
    free((void *)common->made_up.data);
    *common = (lg_common){0};
}
