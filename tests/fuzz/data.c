/* Every format of data: the first bytes choose the reader. The length chooses the options. */
#include "input.h"
#include "io/dataset/dataset.h"

#include <string.h>

static const char NEXT[] = "--next--\n"; /* what follows it is a second file, of y */

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    const uint8_t *cut = memmem(bytes, size, NEXT, strlen(NEXT));
    const size_t length = cut ? (size_t)(cut - bytes) : size;
    write_input("input", bytes, length);
    if (cut) {
        write_input("y", cut + strlen(NEXT), size - length - strlen(NEXT));
    }
    char *second = "2";
    const lassogrid_family family = size % 13 < LASSOGRID_FAMILY_COUNT ? size % 13 : 0;
    const lg_side side = family == LASSOGRID_COX ? size / 13 % LG_SIDES : LG_OFFSET;
    lg_data_request request = {.path = "input",
                               .target = !cut && size % 2 ? "1" : NULL,
                               .y_path = cut ? "y" : NULL,
                               .weights_path = cut && size % 2 ? "y" : NULL,
                               .references = {&second, size % 11 == 0},
                               .labels = size % 5 == 0 ? "3" : NULL,
                               .categorical = {&second, size % 7 == 0},
                               .missing = size % 3 ? LG_MISSING_ERROR : LG_MISSING_DROP,
                               .family = family,
                               .threads = 1};
    request.sides[side].columns = (lg_strings){&second, .count = size % 17 < 5};
    lassogrid_error error = {0};
    lg_dataset data;
    if (lg_dataset_read(&request, &data, &error)) {
        if (data.x.view.rows != data.y.view.rows || data.x.view.cols != data.features.count) {
            abort();
        }
        lg_dataset_check_finite(&request, &data, &error); /* reads every value */
        const lg_data_request again = {
            "input",           .features = &data.features, .encodings = &data.encodings,
            .no_target = true, .row_names = true,          .threads = 1};
        lg_dataset new_data;
        lg_dataset_read(&again, &new_data, &(lassogrid_error){0});
        lg_dataset_free(&new_data);
    } else if (!*error.message) {
        abort();
    }
    lg_dataset_free(&data);
    return 0;
}
