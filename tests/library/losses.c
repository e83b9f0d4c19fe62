#include "losses.h"

/* exp of twice this is still within range. */
static const real FAR = 5000;

loss open_loss(const problem *p, int64_t outputs) {
    const int64_t rows = p->x.rows;
    const int64_t means = p->options.family == LASSOGRID_COX ? rows + 1 : outputs;
    loss l = {p, rows, outputs, .weights = room_for((2 + outputs + means) * rows, sizeof(real))};
    l.factors = l.weights + rows;
    l.gradient = l.factors + rows;
    l.means = l.gradient + outputs * rows;
    for (int64_t i = 0; i < rows; i++) {
        l.mass += option_at(p->options.weights, i, 1);
    }
    for (int64_t i = 0; i < rows; i++) {
        l.weights[i] = option_at(p->options.weights, i, 1) / l.mass;
        for (int64_t k = 0; k < p->y.cols; k++) {
            l.scale += l.weights[i] * element(&p->y, i, k) / (real)p->y.cols;
        }
    }
    l.scale = p->options.family == LASSOGRID_POISSON ? fmaxl(1, l.scale) : 1;
    return l;
}

void close_loss(const loss *l) { free(l->weights); }

static real x_log_x(real x) { return x > 0 ? x * logl(x) : 0; }

static real binomial_row(const loss *l, int64_t i, real y, real eta) {
    const real odds = expl(-fabsl(eta)), smaller = odds / (1 + odds);
    l->means[i] = smaller;
    l->gradient[i] = eta > 0 ? (1 - y) - smaller : smaller - y;
    return log1pl(odds) + fabsl(eta) * (eta > 0 ? 1 - y : y) + x_log_x(y) + x_log_x(1 - y);
}

static real poisson_row(const loss *l, int64_t i, real y, real eta) {
    const real excess = y > 0 ? eta - logl(y) : 0;
    l->means[i] = expl(eta);
    l->gradient[i] = l->means[i] - y;
    return y > 0 ? y * (expm1l(excess) - excess) : l->means[i];
}

static real gaussian_row(const loss *l, int64_t i, real y, real eta) {
    l->gradient[i] = eta - y;
    return (eta - y) * (eta - y) / 2;
}

static real targets_row(const loss *l, int64_t i, const real *eta) {
    const lassogrid_family family = l->p->options.family;
    real sum = 0;
    for (int64_t k = 0, at = i; k < l->outputs; k++, at += l->rows) {
        sum +=
            (family == LASSOGRID_BINOMIAL  ? binomial_row
             : family == LASSOGRID_POISSON ? poisson_row
                                           : gaussian_row)(l, at, element(&l->p->y, i, k), eta[at]);
    }
    return sum;
}

static real multinomial_row(const loss *l, int64_t i, int64_t label, const real *eta) {
    const int64_t end = l->outputs * l->rows;
    real top = -INFINITY, sum = 0;
    for (int64_t at = i; at < end; at += l->rows) {
        top = eta[at] > top ? eta[at] : top;
    }
    for (int64_t at = i; at < end; at += l->rows) {
        sum += l->means[at] = expl(eta[at] - top);
    }
    for (int64_t at = i; at < end; at += l->rows) {
        l->means[at] /= sum;
        l->gradient[at] = l->means[at] - (at / l->rows == label);
    }
    return logl(sum) + (top - eta[label * l->rows + i]);
}

static bool has_event(const loss *l, int64_t i) {
    return l->weights[i] > 0 && option_at(l->p->options.event, i, 1) == 1;
}

/* The term of one event. Of m tied events, Efron's kth takes k/m of their risk out of the set. The
 * last row of `means` has the risks over exp(*shift). */
static real cox_term(const loss *l, int64_t failing, const real *eta, real *shift) {
    const lassogrid_options *o = &l->p->options;
    const double time = element(&l->p->y, failing, 0);
    real *shares = l->means + failing * l->rows, *risks = l->means + l->rows * l->rows;
    real top = -INFINITY, tied = 0, earlier = 0, tied_weight = 0, sum = 0;
    enum { OUT, AT_RISK, TIED };
    for (int64_t i = 0; i < l->rows; i++) {
        const double own = element(&l->p->y, i, 0);
        shares[i] = OUT;
        if (l->weights[i] > 0 && own >= time && (!o->start || o->start[i] < time) &&
            (!o->strata || o->strata[i] == o->strata[failing])) {
            const bool ties = own == time && has_event(l, i);
            shares[i] = ties ? TIED : AT_RISK;
            top = eta[i] > top ? eta[i] : top;
            tied += ties;
            earlier += ties && i < failing;
            tied_weight += ties * l->weights[i];
        }
    }
    if (!(fabsl(top - *shift) < FAR)) {
        *shift = top;
        for (int64_t i = 0; i < l->rows; i++) {
            risks[i] = l->weights[i] * expl(fminl(FAR, eta[i] - top));
        }
    }
    const real left = o->ties == LASSOGRID_TIES_EFRON ? 1 - earlier / tied : 1;
    for (int64_t i = 0; i < l->rows; i++) {
        sum += shares[i] = shares[i] == OUT ? 0 : shares[i] == TIED ? left * risks[i] : risks[i];
    }
    const real factor = l->factors[failing] = tied_weight / tied, per_sum = 1 / sum;
    for (int64_t i = 0; i < l->rows; i++) {
        shares[i] *= per_sum;
        l->gradient[i] += factor * shares[i];
    }
    l->gradient[failing] -= l->weights[failing];
    return factor * logl(sum / (tied_weight * left)) + factor * *shift -
           l->weights[failing] * eta[failing];
}

real loss_at(const loss *l, const real *eta) {
    const lassogrid_family family = l->p->options.family;
    real sum = 0, shift = INFINITY;
    memset(l->gradient, 0, (size_t)(l->outputs * l->rows) * sizeof(real));
    for (int64_t i = 0; i < l->rows; i++) {
        const double y = element(&l->p->y, i, 0);
        if (family == LASSOGRID_COX) {
            sum += has_event(l, i) ? cox_term(l, i, eta, &shift) : 0;
        } else if (l->weights[i] > 0) {
            sum += l->weights[i] * (family == LASSOGRID_MULTINOMIAL ? multinomial_row(l, i, y, eta)
                                                                    : targets_row(l, i, eta));
            for (int64_t k = 0; k < l->outputs; k++) {
                l->gradient[k * l->rows + i] *= l->weights[i];
            }
        }
    }
    return sum;
}

/* Adds the covariance of a distribution, times u. */
static void add_covariance(real factor, const real *shares, int64_t count, int64_t stride,
                           const real *u, real *product) {
    real mean = 0;
    for (int64_t at = 0; at < count * stride; at += stride) {
        mean += shares[at] * u[at];
    }
    for (int64_t at = 0; at < count * stride; at += stride) {
        product[at] += factor * shares[at] * (u[at] - mean);
    }
}

void curve(const loss *l, const real *u, real *product) {
    const lassogrid_family family = l->p->options.family;
    memset(product, 0, (size_t)(l->outputs * l->rows) * sizeof *product);
    for (int64_t i = 0; i < l->rows; i++) {
        if (family == LASSOGRID_MULTINOMIAL) {
            add_covariance(l->weights[i], l->means + i, l->outputs, l->rows, u + i, product + i);
        } else if (family != LASSOGRID_COX) {
            for (int64_t at = i; at < l->outputs * l->rows; at += l->rows) {
                const real rest = family == LASSOGRID_BINOMIAL ? 1 - l->means[at] : 1;
                const real variance = family == LASSOGRID_GAUSSIAN ? 1 : l->means[at] * rest;
                product[at] = l->weights[i] * variance * u[at];
            }
        } else if (has_event(l, i)) {
            add_covariance(l->factors[i], l->means + i * l->rows, l->rows, 1, u, product);
        }
    }
}
