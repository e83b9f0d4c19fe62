#include "io/dataset/twins.h"

#include "io/common/hash.h"

#include <math.h>
#include <stdlib.h>

typedef struct {
    uint64_t *hashes;
    bool single;
} hashing;

static bool add_value(void *context, int64_t i, int64_t j, double value) {
    const hashing *h = context;
    h->hashes[j] += value == 0 ? 0 : lg_hash_term(h->single ? (float)value : value, i);
    return true;
}

static uint64_t *hash_columns(const lassogrid_matrix *matrix, bool single, lassogrid_error *error) {
    hashing h = {lg_allocate_zeroed(1, matrix->cols, sizeof(uint64_t), error), single};
    if (h.hashes) {
        lg_visit_values(matrix, add_value, &h);
    }
    return h.hashes;
}

static int compare_hashes(const void *left, const void *right) {
    const uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}

bool *lg_find_twins(const lassogrid_matrix *y, const lassogrid_matrix *x,
                    const double *penalty_factor, bool single, lassogrid_error *error) {
    uint64_t *features = hash_columns(x, single, error);
    uint64_t *targets = features ? hash_columns(y, single, error) : NULL;
    bool *twins = targets ? lg_allocate_zeroed(1, y->cols, sizeof *twins, error) : NULL;
    if (twins) {
        size_t count = 0;
        for (int64_t j = 0; j < x->cols; j++) {
            features[count] = features[j];
            count += !penalty_factor || !isinf(penalty_factor[j]);
        }
        qsort(features, count, sizeof *features, compare_hashes);
        for (int64_t k = 0; k < y->cols; k++) {
            twins[k] =
                bsearch(&targets[k], features, count, sizeof *features, compare_hashes) != NULL;
        }
    }
    free(features);
    free(targets);
    return twins;
}
