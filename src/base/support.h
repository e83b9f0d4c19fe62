/* Errors and the clock, for the library and the CUDA module alike. */
#ifndef LG_SUPPORT_H
#define LG_SUPPORT_H

#include "lassogrid.h"

#include <float.h>
#include <stdarg.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

/* Records a failure, unless one is recorded already. */
__attribute__((format(printf, 3, 4))) static inline void
lg_record_failure(lassogrid_error *error, lassogrid_status status, const char *format, ...) {
    if (error->status == LASSOGRID_OK) {
        va_list arguments;
        va_start(arguments, format);
        (void)vsnprintf(error->message, sizeof error->message, format, arguments);
        va_end(arguments);
        error->status = status;
    }
}

/* The same as an expression that is false, for `return lg_fail(...)`. */
#define lg_fail(...) (lg_record_failure(__VA_ARGS__), false)

/* Begins a refusal's message with where it arose, and returns false. Other failures stay as they
 * are. */
__attribute__((format(printf, 2, 3))) static inline bool lg_blame(lassogrid_error *error,
                                                                  const char *format, ...) {
    const lassogrid_error cause = *error;
    if (cause.status == LASSOGRID_INVALID) {
        va_list arguments;
        va_start(arguments, format);
        const int length = vsnprintf(error->message, sizeof error->message, format, arguments);
        va_end(arguments);
        (void)snprintf(error->message + length, sizeof error->message - (size_t)length, ", %.400s",
                       cause.message);
    }
    return false;
}

/* The relative risks that are only where exp(η) ran out of range; and what to say of each. */
static inline int64_t lg_count_lost_risks(const double *risks, int64_t count) {
    int64_t lost = 0;
    for (int64_t i = 0; i < count; i++) {
        lost += risks[i] < DBL_MIN || risks[i] >= DBL_MAX;
    }
    return lost;
}
#define LG_LOST_RISKS                                                                              \
    "underflows or overflows, as it does when a feature or the offset is far from 0, such as a "   \
    "calendar year; predict the link output, which is its log, or centre that column and fit "     \
    "again"

/* Ends a public call, whose caller may not want the error. */
static inline lassogrid_status lg_hand_back(const lassogrid_error *failure,
                                            lassogrid_error *error) {
    if (error) {
        *error = *failure;
    }
    return failure->status;
}

static inline double lg_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static inline int64_t lg_imin(int64_t a, int64_t b) { return a < b ? a : b; }
static inline int64_t lg_imax(int64_t a, int64_t b) { return a > b ? a : b; }
static inline int64_t lg_round_up(int64_t value, int64_t unit) {
    return (value + unit - 1) / unit * unit;
}

/* A NULL list is 0, 1, 2, ... */
static inline int64_t lg_listed(const int32_t *list, int64_t i) { return list ? list[i] : i; }

/* How many items of a rising list are below this value. */
static inline int64_t lg_count_below(const int32_t *list, int64_t count, int64_t value) {
    int64_t low = 0;
    for (int64_t high = count; low < high;) {
        const int64_t middle = low + (high - low) / 2;
        if (lg_listed(list, middle) < value) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

/* Bytes of memory in this machine. */
static inline int64_t lg_host_memory(void) {
    return (int64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
}

#endif
