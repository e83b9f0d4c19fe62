#include "api/check.h"

#include "backend/select.h"
#include "design/source.h"
#include "families/response.h"
#include "selection/subsample.h"

#include <float.h>
#include <math.h>

#define REFUSE(...) lg_fail(error, LASSOGRID_INVALID, __VA_ARGS__)

bool lg_check_matrix(const lassogrid_matrix *m, const char *name, lassogrid_error *error) {
    if (!m) {
        return REFUSE("%s is NULL", name);
    }
    if (m->rows < 1 || m->cols < 1) {
        return REFUSE("%s is empty: it has %ld rows and %ld columns", name, m->rows, m->cols);
    }
    if (m->rows > LASSOGRID_MAX_DIMENSION || m->cols > LASSOGRID_MAX_DIMENSION) {
        return REFUSE("%s has %ld rows and %ld columns; the limit is %d of each", name, m->rows,
                      m->cols, LASSOGRID_MAX_DIMENSION);
    }
    if ((unsigned)m->type > LASSOGRID_BED) {
        return REFUSE("%s has type %d; it must be float64, float32, int8, uint8 or calls", name,
                      (int)m->type);
    }
    if ((m->type == LASSOGRID_BED || m->covariates) && lg_source_of(m) != &lg_dense_source) {
        return REFUSE("%s is %s, so it can have neither calls nor covariates", name,
                      lg_source_of(m)->adjective);
    }
    return lg_source_of(m)->check(m, name, error);
}

/* Each is NULL for the host, or the device of a matrix that has passed its check. */
static bool is_same_place(const char *one, const char *other) {
    lassogrid_error unused = {0};
    lg_device a, b;
    return lg_parse_device(one, &a, &unused) && lg_parse_device(other, &b, &unused) &&
           a.kind == b.kind && a.index == b.index;
}

bool lg_check_home(const char *home, const char *device, lassogrid_error *error) {
    lg_device asked;
    return !home ||
           (lg_parse_device(device, &asked, error) &&
            ((asked.kind != LG_DEVICE_CPU && (asked.wraps || is_same_place(home, device))) ||
             REFUSE("device is \"%s\", but the data is on %s; use that GPU, or move the data",
                    device, home)));
}

bool lg_check_data(const lassogrid_matrix *x, const lassogrid_matrix *y, lassogrid_error *error) {
    if (!lg_check_matrix(x, "X", error) || !lg_check_matrix(y, "y", error)) {
        return false;
    }
    if (y->rows != x->rows) {
        return REFUSE("X has %ld rows but y has %ld", x->rows, y->rows);
    }
    if (y->type == LASSOGRID_BED || y->covariates) {
        return REFUSE("y has calls or covariates; only X may");
    }
    if (y->cols > LASSOGRID_MAX_TARGETS) {
        return REFUSE("y has %ld columns; the limit is %d", y->cols, LASSOGRID_MAX_TARGETS);
    }
    if (x->device && y->device && !is_same_place(x->device, y->device)) {
        return REFUSE("X is on %s but y is on %s", x->device, y->device);
    }
    return y->device || lg_source_of(y) == &lg_dense_source ||
           REFUSE("y is %s; only X may be", lg_source_of(y)->adjective);
}

/* NULL values pass. */
static bool check_range(const double *values, int64_t count, double least, double most,
                        const char *name, const char *rule, lassogrid_error *error) {
    for (int64_t i = 0; values && i < count; i++) {
        if (!(values[i] >= least && values[i] <= most)) {
            return REFUSE("%s[%ld] is %g; %s", name, i, values[i], rule);
        }
    }
    return true;
}

static bool check_grid(const lassogrid_options *options, lassogrid_error *error) {
    if (options->n_lambdas < 1 || options->n_lambdas > LASSOGRID_MAX_LAMBDAS) {
        return REFUSE("the grid has %ld λ (n_lambdas); it must have from 1 to %d",
                      options->n_lambdas, LASSOGRID_MAX_LAMBDAS);
    }
    if (!(options->min_ratio >= 0 && options->min_ratio < 1)) {
        return REFUSE("min_ratio is %g; it must be above 0 and below 1", options->min_ratio);
    }
    if (options->radii && options->lambdas) {
        return REFUSE("both lambdas and radii are given; a grid is of one or the other");
    }
    if (options->radii && options->l1_ratio != 1) {
        return REFUSE("l1_ratio is %g, but radii are for the lasso, where it is 1",
                      options->l1_ratio);
    }
    if (options->max_nonzeros < 0) {
        return REFUSE("max_nonzeros is %ld; it must not be negative", options->max_nonzeros);
    }
    return check_range(options->lambdas, options->n_lambdas, 0, DBL_MAX, "lambdas",
                       "every λ must be finite and not negative", error) &&
           check_range(options->radii, options->n_lambdas, 0, INFINITY, "radii",
                       "a radius must not be negative", error);
}

bool lg_check_weights(const double *weights, int64_t rows, lassogrid_error *error) {
    double sum = weights ? 0 : 1;
    for (int64_t i = 0; weights && i < rows; i++) {
        sum += weights[i];
    }
    return check_range(weights, rows, 0, DBL_MAX, "weights",
                       "every weight must be finite and not negative", error) &&
           ((sum > 0 && sum < DBL_MAX) ||
            REFUSE("the weights add up to %g; the sum must be above 0 and finite", sum));
}

static bool check_model(const lassogrid_options *options, const lassogrid_matrix *x,
                        lassogrid_error *error) {
    if (!(options->l1_ratio >= 0 && options->l1_ratio <= 1)) {
        return REFUSE("l1_ratio is %g; it must be from 0 to 1", options->l1_ratio);
    }
    return lg_check_weights(options->weights, x->rows, error) &&
           check_range(options->penalty_factor, x->cols, 0, INFINITY, "penalty_factor",
                       "a factor must not be negative", error) &&
           check_range(options->warm_start, x->cols, -DBL_MAX, DBL_MAX, "warm_start",
                       "every coefficient must be finite", error) &&
           check_range(options->lower, x->cols, -INFINITY, 0, "lower",
                       "a lower bound must be at most 0, where the path starts", error) &&
           check_range(options->upper, x->cols, 0, INFINITY, "upper",
                       "an upper bound must be at least 0, where the path starts", error);
}

bool lg_check_threads(int threads, lassogrid_error *error) {
    return (threads >= 0 && threads <= LASSOGRID_MAX_THREADS) ||
           REFUSE("threads is %d; it must be from 1 to %d, or 0 for all", threads,
                  LASSOGRID_MAX_THREADS);
}

static bool check_sharing(const lassogrid_options *options, lassogrid_error *error) {
    const lassogrid_ledger *ledger = options->ledger;
    if (options->node_rank < 0) {
        return REFUSE("node_rank is %d; it must not be negative", options->node_rank);
    }
    if (ledger && (ledger->process < 0 || ledger->process >= ledger->processes)) {
        return REFUSE("the ledger is for process %d of %d", ledger->process, ledger->processes);
    }
    if (ledger && !(ledger->interval >= 0 && ledger->stretches >= 0)) {
        return REFUSE("the ledger's interval and stretches must not be negative");
    }
    return !ledger || (ledger->save && ledger->load && (ledger->claim || ledger->processes == 1)) ||
           REFUSE("the ledger lacks a function");
}

bool lg_check_resources(const lassogrid_options *options, lassogrid_error *error) {
    return lg_check_threads(options->threads, error) &&
           (options->memory == 0 || options->memory >= LASSOGRID_LEAST_MEMORY ||
            REFUSE("memory is %ld bytes; it must be at least 1 MiB, or 0 for no limit",
                   options->memory));
}

static bool check_copy_fits(const lassogrid_matrix *x, int64_t memory, lassogrid_error *error) {
    const double bytes = lg_traits_of(x).copy_bytes;
    return memory == 0 || bytes <= (double)memory ||
           lg_fail(error, LASSOGRID_NO_MEMORY,
                   "a %s X cannot be streamed, and its copy needs %.1f MiB, but memory is %.1f MiB",
                   lg_source_of(x)->adjective, bytes / 0x1p20, (double)memory / 0x1p20);
}

bool lg_check_options(const lassogrid_options *options, const lassogrid_matrix *x,
                      lassogrid_error *error) {
    if (options->loss != LASSOGRID_LOSS_MEAN && options->loss != LASSOGRID_LOSS_SUM) {
        return REFUSE("loss is %d; it must be mean or sum", (int)options->loss);
    }
    if (options->solver != LASSOGRID_SOLVER_AUTO && options->solver != LASSOGRID_SOLVER_FISTA) {
        return REFUSE("solver is %d; it must be auto or fista", (int)options->solver);
    }
    if (!(options->tol > 0 && options->tol < 1)) {
        return REFUSE("tol is %g; it must be above 0 and below 1", options->tol);
    }
    if (options->max_iter < 1) {
        return REFUSE("max_iter is %ld; it must be at least 1", options->max_iter);
    }
    return lg_check_resources(options, error) && lg_check_family(options, error) &&
           check_model(options, x, error) && check_grid(options, error) &&
           check_sharing(options, error) && check_copy_fits(x, options->memory, error);
}

bool lg_check_one_target(const lassogrid_matrix *y, lassogrid_error *error) {
    return y->cols == 1 || REFUSE("y has %ld columns; choose a model for one at a time", y->cols);
}

static bool check_model_row(const lassogrid_solutions *s, int64_t row, lassogrid_error *error) {
    const int64_t first = s->coef_start[row], end = s->coef_start[row + 1];
    if (first < 0 || end < first) {
        return REFUSE("coef_start goes from %ld to %ld at row %ld; it must rise from 0", first, end,
                      row);
    }
    if (end > first && (!s->coef_feature || !s->coef_value)) {
        return REFUSE("the solutions lack coef_feature or coef_value");
    }
    for (int64_t at = first; at < end; at++) {
        if (s->coef_feature[at] < 0 || s->coef_feature[at] >= s->n_features) {
            return REFUSE("row %ld of the solutions has feature %d, of %ld features", row,
                          s->coef_feature[at], s->n_features);
        }
        if (!isfinite(s->coef_value[at])) {
            return REFUSE("row %ld of the solutions has a coefficient of %g", row,
                          s->coef_value[at]);
        }
    }
    return isfinite(s->intercept[row]) ||
           REFUSE("row %ld of the solutions has an intercept of %g", row, s->intercept[row]);
}

bool lg_check_solutions(const lassogrid_solutions *solutions, const int64_t *only_row,
                        const lassogrid_matrix *x, lassogrid_error *error) {
    if (!solutions || solutions->n_lambdas < 1 || !solutions->intercept || !solutions->coef_start) {
        return REFUSE("the solutions are NULL or empty, or lack intercept or coef_start");
    }
    if (solutions->n_features != x->cols) {
        return REFUSE("X has %ld columns but the model has %ld features", x->cols,
                      solutions->n_features);
    }
    if (solutions->n_outputs < 0 || solutions->n_outputs > LASSOGRID_MAX_OUTPUTS) {
        return REFUSE("the solutions have %ld outputs; the limit is %d", solutions->n_outputs,
                      LASSOGRID_MAX_OUTPUTS);
    }
    if (only_row && (*only_row < 0 || *only_row >= solutions->n_lambdas)) {
        return REFUSE("row is %ld; the solutions have rows 0 to %ld", *only_row,
                      solutions->n_lambdas - 1);
    }
    const int64_t outputs = lg_imax(solutions->n_outputs, 1);
    const int64_t end = (only_row ? *only_row + 1 : solutions->n_lambdas) * outputs;
    bool valid = true;
    for (int64_t row = only_row ? *only_row * outputs : 0; valid && row < end; row++) {
        valid = check_model_row(solutions, row, error);
    }
    return valid;
}

bool lg_blame_validation(lassogrid_error *error) {
    return lg_blame(error, "in the validation data");
}

static bool check_mixes(const lassogrid_resampling *resampling, const lassogrid_options *options,
                        lassogrid_error *error) {
    if (!resampling->l1_ratios) {
        return true;
    }
    if (resampling->n_l1_ratios < 1 || resampling->n_l1_ratios > LASSOGRID_MAX_L1_RATIOS) {
        return REFUSE("there are %ld l1_ratios; there must be from 1 to %d",
                      resampling->n_l1_ratios, LASSOGRID_MAX_L1_RATIOS);
    }
    return check_range(
        resampling->l1_ratios, resampling->n_l1_ratios, options->radii ? 1 : 0, 1, "l1_ratios",
        options->radii ? "radii are for the lasso, where it is 1" : "it must be from 0 to 1",
        error);
}

static bool check_beside(const lassogrid_matrix *held, const char *name, const lassogrid_matrix *x,
                         lassogrid_error *error) {
    return !held->device || is_same_place(held->device, x->device) ||
           REFUSE("%s is on %s, but the training X is on %s", name, held->device,
                  x->device ? x->device : "the host");
}

bool lg_check_validation(const lassogrid_resampling *resampling, const lassogrid_options *options,
                         const lassogrid_matrix *x, lassogrid_error *error) {
    const lassogrid_matrix *held_x = resampling->validation_x, *held_y = resampling->validation_y;
    const bool validates = held_x || held_y;
    if (validates + (resampling->groups != NULL) + (resampling->fold_labels != NULL) > 1) {
        return REFUSE("groups, fold labels and validation data each say which rows are held out; "
                      "give only one of them");
    }
    if ((resampling->forward && validates) ||
        (resampling->splits &&
         (validates || resampling->forward || resampling->groups || resampling->fold_labels))) {
        return REFUSE("%s cannot go with another way of holding rows out",
                      resampling->splits ? "splits" : "forward");
    }
    if (!validates && !resampling->fold_labels &&
        resampling->folds < 2 - (resampling->splits != NULL)) {
        return REFUSE("folds is %ld; it must be at least 2", resampling->folds);
    }
    if (validates &&
        !(lg_check_data(held_x, held_y, error) && check_beside(held_x, "X", x, error) &&
          check_beside(held_y, "y", x, error) &&
          (held_x->cols == x->cols ||
           REFUSE("X has %ld columns, but %ld in the training data", held_x->cols, x->cols)))) {
        return lg_blame_validation(error);
    }
    return check_mixes(resampling, options, error);
}

bool lg_check_stability(const lassogrid_resampling *resampling, const lassogrid_options *options,
                        lassogrid_error *error) {
    if (resampling->fold_labels || resampling->l1_ratios || resampling->validation_x ||
        resampling->validation_y) {
        return REFUSE("fold labels, several l1_ratios and validation data are for cv; stability "
                      "selection draws its own halves");
    }
    if (resampling->forward || resampling->splits) {
        return REFUSE("forward and splits are for cv; stability selection draws its own halves");
    }
    if (options->l1_ratio == 0) {
        return REFUSE("l1_ratio is 0, but ridge selects every feature; stability selection needs "
                      "an l1_ratio above 0");
    }
    if (options->radii) {
        return REFUSE("stability selection takes a grid of λ, not of radii");
    }
    if (resampling->resamples < 1 || resampling->resamples > LASSOGRID_MAX_RESAMPLES) {
        return REFUSE("resamples is %ld; it must be from 1 to %d", resampling->resamples,
                      LASSOGRID_MAX_RESAMPLES);
    }
    if (!(resampling->threshold > 0.5 && resampling->threshold <= 1)) {
        return REFUSE("threshold is %g; it must be above 0.5 and at most 1", resampling->threshold);
    }
    return resampling->false_selections > 0 ||
           REFUSE("false_selections is %g; it must be above 0", resampling->false_selections);
}
