/* Each loop runs over the models, for one row. */
#include "families/binomial.h"
#include "families/poisson.h"
#include "selection/measures/means.h"
#include "selection/measures/measures.h"

/* glmnet's. Without it, one row that is confidently wrong, or of a class that its fold never saw,
 * could outweigh all the others. */
static const double LEAST_PROBABILITY = 1e-5;
/* In η. Classes of equal size have intercepts that are equal only to rounding. */
static const double TIED = 1e-12;
static const double LARGEST_LOSS = 1e150; /* it can be squared */
_Static_assert(LASSOGRID_MAX_CLASSES <= LG_MOST_FITS, "the arrays of fits must hold one λ");

typedef struct {
    lassogrid_measure measure;
    bool clips;
    double y;
    const double *offset; /* by output */
    const double *fits;
    int64_t count;
} row_of_fits;

LG_INLINE double size_of(double miss, lassogrid_measure measure) {
    return measure == LASSOGRID_MEASURE_MSE ? miss * miss : fabs(miss);
}

LG_INLINE void binomial_losses(row_of_fits r, double *restrict losses) {
    const double offset = *r.offset;
    if (r.measure == LASSOGRID_MEASURE_DEVIANCE) {
        const double constant = lg_binomial_constant(r.y);
        const double most = r.clips ? log(1 / LEAST_PROBABILITY - 1) : LARGEST_LOSS;
        for (int64_t i = 0; i < r.count; i++) {
            const double eta = lg_max(-most, lg_min(most, r.fits[i] + offset));
            losses[i] = 2 * lg_binomial_fit(r.y, constant, eta).loss;
        }
    } else if (r.measure == LASSOGRID_MEASURE_ERROR) {
        for (int64_t i = 0; i < r.count; i++) {
            losses[i] = r.fits[i] + offset > TIED ? 1 - r.y : r.y;
        }
    } else {
        for (int64_t i = 0; i < r.count; i++) {
            losses[i] = 2 * size_of(lg_binomial_fit(r.y, 0, r.fits[i] + offset).miss, r.measure);
        }
    }
}

LG_INLINE void poisson_losses(row_of_fits r, double *restrict losses) {
    const double offset = *r.offset, constant = lg_poisson_constant(r.y);
    for (int64_t i = 0; i < r.count; i++) {
        const lg_row_fit fit = lg_poisson_fit(r.y, constant, r.fits[i] + offset);
        losses[i] = lg_min(LARGEST_LOSS, r.measure == LASSOGRID_MEASURE_DEVIANCE
                                             ? 2 * fit.loss
                                             : size_of(fit.miss, r.measure));
    }
}

/* `eta` has a run of models for each class. */
LG_INLINE void softmax_losses(row_of_fits r, int64_t classes, const double *eta, const double *top,
                              double *restrict losses) {
    const int64_t observed = (int64_t)r.y;
    const double *own = eta + observed * r.count;
    double others[LG_MOST_FITS], squares[LG_MOST_FITS];
    for (int64_t i = 0; i < r.count; i++) {
        others[i] = squares[i] = 0;
    }
    for (int64_t k = 0; k < classes; k++) {
        for (int64_t i = 0; i < (k == observed ? 0 : r.count); i++) {
            const double odds = lg_exp(eta[k * r.count + i] - top[i]);
            others[i] += odds;
            squares[i] += odds * odds;
        }
    }
    if (r.measure == LASSOGRID_MEASURE_DEVIANCE) {
        const double least = r.clips ? -log1p(-LEAST_PROBABILITY) : 0;
        const double most = r.clips ? -log(LEAST_PROBABILITY) : LARGEST_LOSS;
        for (int64_t i = 0; i < r.count; i++) {
            const double depth = top[i] - own[i], loss = depth + lg_log(others[i] + lg_exp(-depth));
            losses[i] = 2 * lg_max(least, lg_min(most, loss));
        }
    } else {
        for (int64_t i = 0; i < r.count; i++) {
            const double share = 1 / (others[i] + lg_exp(own[i] - top[i])),
                         miss = others[i] * share;
            losses[i] = r.measure == LASSOGRID_MEASURE_MSE
                            ? miss * miss + squares[i] * share * share
                            : 2 * miss;
        }
    }
}

LG_INLINE void multinomial_losses(row_of_fits r, int64_t classes, double *restrict losses) {
    double eta[LG_MOST_FITS], top[LG_MOST_FITS];
    for (int64_t i = 0; i < r.count; i++) {
        top[i] = -INFINITY;
        losses[i] = 1;
    }
    for (int64_t k = 0; k < classes; k++) {
        const double offset = r.offset[k], is_wrong = (double)k != r.y;
        double *run = eta + k * r.count;
        for (int64_t i = 0; i < r.count; i++) {
            run[i] = r.fits[i * classes + k] + offset;
        }
        for (int64_t i = 0; i < r.count; i++) {
            losses[i] = run[i] > top[i] + TIED ? is_wrong : losses[i];
            top[i] = lg_max(top[i], run[i]);
        }
    }
    if (r.measure != LASSOGRID_MEASURE_ERROR) {
        softmax_losses(r, classes, eta, top, losses);
    }
}

LG_INLINE void target_losses(row_of_fits r, lassogrid_family family, double *restrict losses) {
    switch (family) {
    case LASSOGRID_BINOMIAL:
        binomial_losses(r, losses);
        break;
    case LASSOGRID_POISSON:
        poisson_losses(r, losses);
        break;
    default:
        for (int64_t i = 0; i < r.count; i++) {
            losses[i] = fabs(r.y - r.fits[i]);
        }
    }
}

/* They add up, but the share that is misclassified is their mean. */
LG_INLINE void joint_losses(row_of_fits r, const lg_outcomes *o, int64_t row,
                            double *restrict losses) {
    const double share = r.measure == LASSOGRID_MEASURE_ERROR ? 1 / (double)o->targets : 1;
    double fits[LG_MOST_FITS], own[LG_MOST_FITS];
    for (int64_t t = 0; t < o->targets; t++) {
        for (int64_t i = 0; i < r.count; i++) {
            fits[i] = r.fits[i * o->targets + t];
        }
        const double y = o->y[t * o->rows + row];
        target_losses((row_of_fits){r.measure, r.clips, y, r.offset, fits, r.count},
                      o->options.family, own);
        for (int64_t i = 0; i < r.count; i++) {
            losses[i] = (t > 0 ? losses[i] : 0) + share * own[i];
        }
    }
}

LG_VECTORISED static void find_losses(const lg_assessment *a, int64_t row, const double *fits,
                                      int64_t count, double *restrict losses) {
    static const double NO_OFFSET[LASSOGRID_MAX_CLASSES];
    const lg_outcomes *o = a->outcomes;
    const int64_t offsets = lg_offsets_per_row(o->options.family, o->outputs);
    const double *offset = o->options.offset ? o->options.offset + row * offsets : NO_OFFSET;
    const row_of_fits r = {a->measure, a->clips, o->y[row], offset, fits, count};
    if (o->options.family == LASSOGRID_MULTINOMIAL) {
        multinomial_losses(r, o->outputs, losses);
    } else if (o->targets > 1) {
        joint_losses(r, o, row, losses);
    } else {
        target_losses(r, o->options.family, losses);
    }
}

/* The clones of a function that is not static would be exported. */
void lg_find_losses(const void *context, int64_t row, const double *fits, int64_t count,
                    double *losses) {
    find_losses(context, row, fits, count, losses);
}

bool lg_assess_by_row(const lg_assessment *a, double *mean, double *squares) {
    lg_prediction p = a->fits;
    p.weights = a->outcomes->options.weights;
    p.mass = lg_sample_mass(&p.sample, p.weights);
    p.loss = lg_find_losses;
    p.context = a;
    p.squares = mean;
    p.fourths = squares;
    return lg_predict(&p);
}
