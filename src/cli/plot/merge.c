#include "cli/plot/merge.h"

#include <math.h>
#include <stdlib.h>

bool lg_merge_groups(const lg_saved_result *result, lassogrid_solutions *merged,
                     lassogrid_error *error) {
    const lassogrid_solutions *m = &result->models;
    const int64_t span = result->is_joint ? m->n_outputs : 1; /* rows that become one */
    const int64_t rows = m->n_lambdas * m->n_outputs / span, entries = m->coef_start[rows * span];
    int64_t *start = lg_allocate_zeroed(1, rows + 1, sizeof *start, error);
    int32_t *head = lg_allocate_zeroed(1, entries, sizeof *head, error);
    double *value = lg_allocate_zeroed(1, entries, sizeof *value, error);
    /* By feature: one past the place of its group's latest entry. */
    int64_t *after = lg_allocate_zeroed(1, m->n_features, sizeof *after, error);
    *merged = (lassogrid_solutions){.n_lambdas = m->n_lambdas,
                                    .n_features = m->n_features,
                                    .n_outputs = m->n_outputs / span,
                                    .coef_start = start,
                                    .coef_feature = head,
                                    .coef_value = value};
    const bool ok = start && head && value && after;
    for (int64_t row = 0, count = 0; ok && row < rows; start[++row] = count) {
        for (int64_t at = m->coef_start[row * span]; at < m->coef_start[(row + 1) * span]; at++) {
            const int64_t j = m->coef_feature[at], g = lg_head_of(&result->encodings.grouping, j);
            if (after[g] <= start[row]) {
                head[count] = (int32_t)g;
                after[g] = ++count;
            }
            double *sum = &value[after[g] - 1];
            *sum = result->kind == LG_SAVED_STABILITY
                       ? fmax(*sum, m->coef_value[at])
                       : hypot(*sum, m->coef_value[at] * m->feature_sd[j]);
        }
    }
    free(after);
    return ok;
}

void lg_free_merged(const lassogrid_solutions *merged) {
    free((void *)merged->coef_start);
    free((void *)merged->coef_feature);
    free((void *)merged->coef_value);
}
