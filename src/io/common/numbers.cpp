#include "io/common/numbers.h"

#include <charconv>
#include <cmath>
#include <fast_float/fast_float.h>

const char *lg_parse_double(const char *first, const char *last, char mark, double *value) {
    const fast_float::parse_options options(fast_float::chars_format::general, mark);
    const auto result = fast_float::from_chars_advanced(first, last, *value, options);
    // Out of range is not a failure: the value is then zero or infinity.
    return result.ec == std::errc::invalid_argument ? nullptr : result.ptr;
}

__attribute__((flatten)) int64_t lg_parse_doubles(const char **at, const char *last, char mark,
                                                  char separator, int64_t count, double *values) {
    const char *next = *at;
    int64_t k = 0;
    for (; k < count; k++) {
        const char *stop = lg_parse_double(next, last, mark, &values[k]);
        if (!stop || last - stop < 2 || *stop != separator || !std::isfinite(values[k]) ||
            (separator == ' ' && static_cast<unsigned char>(stop[1]) <= ' ')) {
            break;
        }
        next = stop + 1;
    }
    *at = next;
    return k;
}

char *lg_format_double(char *text, double value) {
    return std::to_chars(text, text + LG_NUMBER_SIZE - 1, value).ptr;
}

char *lg_format_count(char *text, int64_t count) {
    return std::to_chars(text, text + LG_NUMBER_SIZE - 1, count).ptr;
}

lg_number lg_exact(double value) {
    lg_number number;
    *lg_format_double(number.text, value) = '\0';
    return number;
}

lg_number lg_number_as_label(double value) {
    if (std::isnan(value)) {
        return {"NaN"};
    }
    lg_number number = lg_exact(value);
    if (value == std::floor(value) && std::fabs(value) < 0x1p63) {
        *lg_format_count(number.text, static_cast<int64_t>(value)) = '\0';
    }
    return number;
}
