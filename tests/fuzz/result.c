/* A result folder. The input is its files, with a line "--next--" between them. */
#include "input.h"
#include "io/result/read.h"

#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    static const char *const NAMES[] = {LG_SUMMARY_FILE, LG_PATH_FILE, LG_COEF_FILE,
                                        LG_TARGETS_FILE};
    static const char NEXT[] = "--next--\n";
    const uint8_t *end = bytes + size;
    for (int k = 0; k < 4; k++) {
        const uint8_t *next = memmem(bytes, (size_t)(end - bytes), NEXT, strlen(NEXT));
        write_input(NAMES[k], bytes, (size_t)((next ? next : end) - bytes));
        bytes = next ? next + strlen(NEXT) : end;
    }
    lassogrid_error error = {0};
    lg_saved_result result;
    if (lg_result_read(".", &result, &error) && result.kind != LG_SAVED_STABILITY) {
        const double one = 1;
        static double predictions[LASSOGRID_MAX_OUTPUTS];
        const lassogrid_matrix ones = {&one, .rows = 1, .cols = result.features.count};
        for (int64_t row = 0; row < result.models.n_lambdas; row++) {
            lassogrid_predict(&result.models, row, &ones, 1, predictions, NULL);
            lg_count_selected_groups(&result.models, &result.encodings.grouping, row);
        }
    }
    lg_saved_result_free(&result);
    return 0;
}
