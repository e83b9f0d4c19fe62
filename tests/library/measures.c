#include "measures.h"

static double draw_outcome(lassogrid_family family, double signal, uint64_t *seed) {
    const double u = draw(seed), mean = exp(0.7 * signal);
    double count = 0;
    switch (family) {
    case LASSOGRID_BINOMIAL:
        return u < 1 / (1 + exp(-2 * signal));
    case LASSOGRID_POISSON:
        for (double wait = -log(1 - u); wait < mean; count++) {
            wait -= log(1 - draw(seed));
        }
        return count;
    case LASSOGRID_MULTINOMIAL:
        return (u < 1 / (1 + exp(-2 * signal - 1))) + (u < 1 / (1 + exp(-2 * signal + 1)));
    case LASSOGRID_COX:
        return ceil(-8 * log(1 - u) / mean);
    default:
        return signal + u;
    }
}

void *draw_outcomes(problem *p, lassogrid_family family, int extras, uint64_t seed) {
    const int64_t rows = p->x.rows, outputs = family == LASSOGRID_MULTINOMIAL ? SEEDED_CLASSES : 1;
    const int64_t cols = p->x.cols, targets = extras & JOINTLY && outputs == 1 ? SEEDED_CLASSES : 1;
    double *weights = room_for((4 + outputs + targets) * rows + cols, sizeof *weights);
    double *y = (double *)p->y.data;
    double *event = weights + rows, *start = event + rows, *offset = start + 2 * rows, squares = 0;
    int64_t *strata = (int64_t *)(start + rows);
    for (int64_t i = 0; i < rows; i++) {
        squares += y[i] * y[i] / (double)rows;
    }
    double *joint = offset + outputs * rows;
    int64_t *labels = (int64_t *)(joint + targets * rows);
    uint64_t other_seed = ~seed;
    for (int64_t i = 0; i < rows; i++) {
        const double signal = y[i] / sqrt(squares);
        joint[i] = y[i] = draw_outcome(family, signal, &seed);
        for (int64_t k = 1; k < targets; k++) {
            const double own = 0.5 * element(&p->x, i, k % cols) + (k % 2 ? -0.6 : 0.3) * signal;
            joint[k * rows + i] = draw_outcome(family, own, &other_seed);
        }
        weights[i] = 0.25 + 3 * draw(&seed);
        event[i] = draw(&seed) < 0.7;
        start[i] = floor(y[i] * fmax(0, 2 * draw(&seed) - 1));
        strata[i] = 7 - 5 * (int64_t)(3 * draw(&seed));
        for (int64_t k = 0; k < outputs; k++) {
            offset[i * outputs + k] = draw(&seed) - 0.3;
        }
    }
    for (int64_t j = 0; j < cols; j++) {
        labels[j] = 11 - 9 * (j / 7) - (j % 7 == 3 ? 5 : j % 7 % 2);
    }
    if (targets > 1) {
        p->y = problem_of(joint, y, rows, targets).x;
    }
    lassogrid_options *o = &p->options;
    o->family = family;
    o->feature_groups = extras & IN_GROUPS ? labels : o->feature_groups;
    o->joint = o->joint || extras & JOINTLY;
    o->weights = extras & WEIGHTED ? weights : NULL;
    o->offset = extras & OFFSET ? offset : NULL;
    if (family == LASSOGRID_COX) {
        o->event = event;
        o->start = extras & STARTS ? start : NULL;
        o->strata = extras & STRATA ? strata : NULL;
        o->ties = extras & BRESLOW ? LASSOGRID_TIES_BRESLOW : LASSOGRID_TIES_EFRON;
    }
    return weights;
}

double offset_at(const problem *p, int64_t outputs, int64_t row, int64_t output) {
    const bool has_own = p->options.family == LASSOGRID_MULTINOMIAL;
    return option_at(p->options.offset, has_own ? row * outputs + output : row, 0);
}

double eta_at(const problem *p, const lassogrid_solutions *s, int64_t lambda, int64_t row,
              int64_t output) {
    return predict_one(s, lambda * outputs_of(s) + output, &p->x, row) +
           offset_at(p, outputs_of(s), row, output);
}

double mean_at(const problem *p, const lassogrid_solutions *s, int64_t lambda, int64_t row,
               int64_t output) {
    const double eta = eta_at(p, s, lambda, row, output);
    double sum = 0;
    switch (p->options.family) {
    case LASSOGRID_GAUSSIAN:
        return eta;
    case LASSOGRID_BINOMIAL:
        return 1 / (1 + exp(-eta));
    case LASSOGRID_MULTINOMIAL:
        for (int64_t k = 0; k < s->n_outputs; k++) {
            sum += exp(eta_at(p, s, lambda, row, k) - eta);
        }
        return 1 / sum;
    default:
        return exp(eta);
    }
}

bool suits(lassogrid_family family, lassogrid_measure measure) {
    static const char *const SUITS[] = {"+++---", "+++++-", "+++---", "++++--", "+----+"};
    return SUITS[family][measure] == '+';
}

static double row_loss(const problem *p, const lassogrid_solutions *s, int64_t lambda, int64_t row,
                       lassogrid_measure measure, double clip) {
    const lassogrid_family family = p->options.family;
    const bool is_binomial = family == LASSOGRID_BINOMIAL;
    const double y = element(&p->y, row, 0);
    double loss = 0, largest = -1;
    for (int64_t k = 0; k < (is_binomial ? 2 : outputs_of(s)); k++) {
        const bool flips = is_binomial && k == 0;
        const double own = mean_at(p, s, lambda, row, is_binomial ? 0 : k),
                     mean = flips ? 1 - own : own;
        const double seen = family == LASSOGRID_MULTINOMIAL ? y == (double)k : flips ? 1 - y : y;
        if (measure == LASSOGRID_MEASURE_ERROR) {
            loss = mean > largest + 1e-13 ? 1 - seen : loss;
            largest = fmax(largest, mean);
        } else if (measure == LASSOGRID_MEASURE_MAE) {
            loss += fabs(seen - mean);
        } else if (measure == LASSOGRID_MEASURE_MSE || family == LASSOGRID_GAUSSIAN) {
            loss += pow(seen - mean, 2);
        } else if (family == LASSOGRID_POISSON) {
            loss += 2 * ((y > 0 ? y * log(y / mean) : 0) - y + mean);
        } else if (seen > 0) {
            loss += 2 * seen * log(seen / fmin(fmax(mean, clip), 1 - clip));
        }
    }
    return loss;
}

static bool is_at_risk(const problem *p, int64_t row, int64_t failing) {
    const lassogrid_options *o = &p->options;
    const double time = element(&p->y, failing, 0);
    return element(&p->y, row, 0) >= time && option_at(o->start, row, -INFINITY) < time &&
           (!o->strata || o->strata[row] == o->strata[failing]);
}

static bool fails_with(const problem *p, int64_t row, int64_t failing) {
    return is_at_risk(p, row, failing) && element(&p->y, row, 0) == element(&p->y, failing, 0) &&
           option_at(p->options.event, row, 1) == 1;
}

static double count_pairs(const problem *p, const double *weights, const double *eta) {
    double in_order = 0, all = 0;
    for (int64_t i = 0; i < p->x.rows; i++) {
        for (int64_t j = 0; j < p->x.rows; j++) {
            const double pairs =
                p->options.family == LASSOGRID_BINOMIAL
                    ? element(&p->y, i, 0) * (1 - element(&p->y, j, 0))
                    : fails_with(p, i, i) && is_at_risk(p, j, i) && !fails_with(p, j, i);
            const double weight = pairs * option_at(weights, i, 1) * option_at(weights, j, 1);
            in_order += weight * (eta[i] > eta[j] ? 1 : eta[i] == eta[j] ? 0.5 : 0);
            all += weight;
        }
    }
    return in_order / all;
}

/* Each event has a term. The saturated model's risk set is the tied events, with equal risks. */
static double cox_deviance(const problem *p, const double *weights, const double *eta) {
    double half = 0;
    for (int64_t i = 0; i < p->x.rows; i++) {
        double risk = 0, tied_risk = 0, tied_weight = 0, tied = 0, earlier = 0;
        for (int64_t j = 0; j < p->x.rows; j++) {
            const double weight = option_at(weights, j, 1),
                         is_tied = weight > 0 && fails_with(p, j, i);
            risk += is_at_risk(p, j, i) * weight * exp(eta[j]);
            tied_risk += is_tied * weight * exp(eta[j]);
            tied_weight += is_tied * weight;
            tied += is_tied;
            earlier += is_tied * (j < i);
        }
        if (option_at(weights, i, 1) > 0 && fails_with(p, i, i)) {
            const double gone = p->options.ties == LASSOGRID_TIES_EFRON ? earlier / tied : 0;
            half +=
                tied_weight / tied * log((risk - gone * tied_risk) / (tied_weight * (1 - gone))) -
                option_at(weights, i, 1) * eta[i];
        }
    }
    return 2 * half;
}

double measure_at(const problem *p, const double *weights, const lassogrid_solutions *s,
                  int64_t lambda, lassogrid_measure measure, double clip) {
    const bool is_cox = p->options.family == LASSOGRID_COX;
    double *eta = room_for(p->x.rows, sizeof *eta), sum = 0, mass = 0;
    for (int64_t i = 0; i < p->x.rows; i++) {
        const double weight = option_at(weights, i, 1);
        eta[i] = eta_at(p, s, lambda, i, 0);
        sum += is_cox || weight == 0 ? 0 : weight * row_loss(p, s, lambda, i, measure, clip);
        mass += weight;
    }
    const double value = measure >= LASSOGRID_MEASURE_AUC ? count_pairs(p, weights, eta)
                         : is_cox                         ? cox_deviance(p, weights, eta) / mass
                                                          : sum / mass;
    free(eta);
    return value;
}
