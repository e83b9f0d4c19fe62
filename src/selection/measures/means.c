#include "selection/measures/means.h"

#include "base/host.h"
#include "families/binomial.h"

#include <float.h>

typedef struct {
    lg_link link;
    double *values;
    int64_t rows, models;
} converting;

LG_INLINE void find_probabilities(double *eta, int64_t classes) {
    double top = eta[0], sum = 0;
    for (int64_t k = 1; k < classes; k++) {
        top = lg_max(top, eta[k]);
    }
    for (int64_t k = 0; k < classes; k++) {
        sum += eta[k] = lg_exp(eta[k] - top);
    }
    for (int64_t k = 0; k < classes; k++) {
        eta[k] /= sum;
    }
}

LG_VECTORISED static void convert_part(void *job, int part, int parts) {
    const converting c = *(const converting *)job;
    const lg_range mine = lg_share(c.rows, 1, part, parts);
    const int64_t outputs = c.link.outputs, width = c.models * outputs, count = mine.count * width;
    double *eta = c.values + mine.first * width;
    const int64_t offsets = lg_offsets_per_row(c.link.family, outputs);
    for (int64_t i = 0; c.link.offset && i < mine.count; i++) {
        for (int64_t k = 0; k < offsets; k++) {
            const double offset = c.link.offset[(mine.first + i) * offsets + k];
            for (int64_t at = i * width + k; at < (i + 1) * width; at += offsets) {
                eta[at] += offset;
            }
        }
    }
    switch (c.link.link ? LASSOGRID_GAUSSIAN : c.link.family) {
    case LASSOGRID_GAUSSIAN:
        break;
    case LASSOGRID_BINOMIAL:
        for (int64_t at = 0; at < count; at++) {
            eta[at] = lg_binomial_fit(0, 0, eta[at]).mean;
        }
        break;
    case LASSOGRID_MULTINOMIAL:
        for (int64_t at = 0; at < count; at += outputs) {
            find_probabilities(eta + at, outputs);
        }
        break;
    default: /* Cox's η is not centred, so all of a double's range is of use. */
        for (int64_t at = 0; at < count; at++) {
            eta[at] = lg_min(DBL_MAX, exp(eta[at]));
        }
    }
}

void lg_find_means(lg_link link, double *values, int64_t rows, int64_t models, int threads) {
    const double flops = 50 * (double)rows * (double)models * (double)link.outputs;
    lg_run(lg_team(threads, flops), convert_part, &(converting){link, values, rows, models});
}
