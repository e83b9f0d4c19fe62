/* From staged weights to a result's rows. */
#include "solvers/newton/state.h"

#include <float.h>
#include <stdlib.h>

/* A class with no weight gets an η this far below the others' at the features' means. */
static const double ABSENT = 100;

bool lg_list_members(lg_newton *n) {
    const int64_t cols = n->problem->cols, outputs = n->loss.rows.outputs;
    const int32_t *slots = n->set.slot;
    n->listed = lg_host_room(&n->pool, &n->listed_room, cols + 1, sizeof *n->listed);
    int64_t count = 0;
    for (int32_t j = 0; n->listed && j < cols; j++) {
        bool is_member = slots[j] >= 0;
        for (int64_t k = 1; k < outputs / n->set.width; k++) {
            is_member |= slots[k * cols + j] >= 0;
        }
        n->listed[count] = j;
        count += is_member;
    }

    n->listed_count = count;
    return n->listed != NULL;
}

static int rising(const void *left, const void *right) {
    const double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

/* Adding one number to a feature's weights in all outputs changes no probability. Of the shifts
 * that leave the penalty as it is, this takes the one with the least sum of squares. */
static void centre_outputs(double *w, int64_t outputs, lg_penalty p, double *sorted) {
    int64_t positive = 0, negative = 0;
    double mean = 0, least = 0, most = 0;
    for (int64_t k = 0; k < outputs; k++) {
        positive += w[k] > 0;
        negative += w[k] < 0;
        mean += w[k] / (double)outputs;
    }
    if (p.l2 > 0 || (p.l1 > 0 && 2 * lg_imax(positive, negative) != outputs)) {
        return;
    }
    qsort(memcpy(sorted, w, (size_t)outputs * sizeof *w), (size_t)outputs, sizeof *w, rising);
    least = lg_max(sorted[outputs - 1] - p.upper, p.l1 > 0 ? sorted[outputs / 2 - 1] : -INFINITY);
    most = lg_min(sorted[0] - p.lower, p.l1 > 0 ? sorted[outputs / 2] : INFINITY);
    const double shift = lg_max(least, lg_min(most, mean));
    for (int64_t k = 0; k < outputs; k++) {
        w[k] -= shift;
    }
}

/* A group's norms are least, and stay equal, about the mean of its outputs: if it has them all, or
 * there are two. Otherwise only a group of one has ties that are mended. */
static void centre_feature(const lg_newton *n, int32_t j, double *values, int64_t members,
                           double *room) {
    const lg_variables *set = &n->set;
    const int64_t outputs = n->loss.rows.outputs;
    lg_penalty p = lg_penalty_of_variable(set, j);
    const bool is_free = p.l1 + p.l2 == 0 || (n->model.is_unpenalised && !n->is_refitting);
    const bool is_even =
        n->model.is_unpenalised || (set->has_groups && (set->shared > 1 || outputs == 2));
    const bool is_alone = !set->has_groups || lg_group_size(&set->groups, set->groups.of[j]) == 1;
    p.l1 = is_even ? 0 : p.l1;
    p.l2 = is_even ? 0 : p.l2;
    if (is_free || ((members == outputs || !n->is_refitting) && (is_even || is_alone))) {
        centre_outputs(values, outputs, p, room);
    }
}

/* Listed features × outputs, staged. */
static lg_matrix tabulate(lg_newton *n, const double *w) {
    const int64_t outputs = n->loss.rows.outputs, cols = n->problem->cols, count = n->listed_count;
    double *room = lg_host_room(&n->pool, &n->table_room, outputs * (count + 2), 8);
    const lg_matrix table = lg_dense(room, count, outputs);
    for (int64_t k = 0; room && k < outputs; k++) {
        const bool is_run = n->set.width > 1;
        const int32_t *slots = n->set.slot + (is_run ? 0 : k * cols);
        const double *own = w + (is_run ? k * count : 0);
        for (int64_t i = 0; i < count; i++) {
            const int32_t j = n->listed[i];
            lg_column(table, k)[i] = slots[j] < 0 ? 0 : own[slots[j]];
        }
    }
    for (int64_t i = 0; room && n->loss.rows.family == LASSOGRID_MULTINOMIAL && i < count; i++) {
        double *values = room + outputs * count;
        int64_t members = 0;
        for (int64_t k = 0; k < outputs; k++) {
            values[k] = lg_column(table, k)[i];
            members += n->set.slot[k * cols + n->listed[i]] >= 0;
        }
        centre_feature(n, n->listed[i], values, members, values + outputs);
        for (int64_t k = 0; k < outputs; k++) {
            lg_column(table, k)[i] = values[k];
        }
    }
    return table;
}

bool lg_find_norm_units(lg_newton *n) {
    const int64_t cols = n->problem->cols, count = cols + n->set.groups.count;
    n->norm_units = lg_host_room(&n->pool, &n->sum_room, count, sizeof(double));
    for (int64_t j = 0; n->norm_units && j < count; j++) {
        n->norm_units[j] = j < cols ? lg_norm_unit(n->problem, j) : 0;
    }
    return n->norm_units != NULL;
}

/* Adds the squares of a row's coefficients from `at` on to their groups' sums, or else takes those
 * sums' roots and clears them. Returns where the outputs from `first` that share groups end. */
static int64_t sum_by_group(const lg_newton *n, const lassogrid_result *result, int64_t at,
                            int64_t end, int64_t first, double *norm) {
    const int64_t cols = n->problem->cols;
    double *sums = n->norm_units + cols;
    for (int64_t k = first; k < first + n->set.shared; k++) {
        for (; at < end && result->coef_feature[at] < (k + 1) * cols; at++) {
            const int64_t j = result->coef_feature[at] - k * cols;
            double *sum = &sums[n->set.groups.of[j]];
            if (!norm) {
                *sum += pow(result->coef_value[at] * n->norm_units[j], 2);
            } else if (*sum > 0) {
                *norm += sqrt(*sum);
                *sum = 0;
            }
        }
    }
    return at;
}

void lg_count_group_norms(const lg_newton *n, lassogrid_result *result, int64_t row) {
    const int64_t end = result->coef_start[row + 1];
    double norm = 0;
    for (int64_t first = 0, at = result->coef_start[row]; at < end; first += n->set.shared) {
        sum_by_group(n, result, at, end, first, NULL);
        at = sum_by_group(n, result, at, end, first, &norm);
    }
    result->l1_norm[row] = norm;
}

/* `intercepts` comes in with each class's sum of coefficient × centre. */
static void finish_intercepts(const lg_newton *n, const double *w, double *intercepts) {
    const lg_loss *loss = &n->loss;
    const double outputs = (double)loss->rows.outputs;
    double mean = 0, at_centres = 0;
    for (int64_t label = 0; label < loss->classes; label++) {
        const int32_t k = loss->output_of[label];
        if (k >= 0 && (n->set.intercepts > 0 || lg_is_quadratic(loss))) {
            const double staged = loss->base[k] + (k < n->set.intercepts ? w[k] : 0);
            intercepts[label] = staged - intercepts[label];
            mean += intercepts[label] / outputs;
            at_centres += staged / outputs;
        } else {
            intercepts[label] = 0;
        }
    }
    for (int64_t label = 0; loss->rows.family == LASSOGRID_MULTINOMIAL && label < loss->classes;
         label++) {
        intercepts[label] =
            (loss->output_of[label] < 0 ? at_centres - ABSENT : intercepts[label]) - mean;
    }
}

/* Centring a group's classes lowers its penalty. The table is in the user's units by now. */
static double centred_objective(const lg_newton *n, const lg_standing *s, lg_matrix table,
                                double norm) {
    const lg_problem *problem = n->problem;
    const double before = s->measures.l1 + 0.5 * s->measures.ridge;
    double after =
        norm * problem->options->l1_ratio * sqrt((double)problem->rows) / problem->y_norm;
    for (int64_t k = 0; lg_has_ridge(problem) && k < table.cols; k++) {
        for (int64_t i = 0; i < table.rows; i++) {
            const int32_t j = n->listed[i];
            after +=
                0.5 * problem->ridge[j] * pow(lg_column(table, k)[i] / problem->weight_unit[j], 2);
        }
    }
    return before > 0 ? s->sums.loss + (s->objective - s->sums.loss) * after / before
                      : s->objective;
}

bool lg_add_newton_row(lg_newton *n, lassogrid_result *result, const double *w,
                       const lg_standing *s) {
    const lg_problem *problem = n->problem;
    const lg_matrix table = tabulate(n, w);
    if (!table.data ||
        !lg_reserve_coefficients(result, table.rows * table.cols + 1, &n->job->error)) {
        return false;
    }
    const int64_t row = result->count++, classes = n->loss.classes;
    double *intercepts = result->intercept + row * classes, norm = 0, terms = 0;
    int64_t at = result->coef_start[row];
    for (int64_t label = 0; label < classes; label++) {
        const int32_t k = n->loss.output_of[label];
        double centred = 0;
        for (int64_t i = 0; k >= 0 && i < table.rows; i++) {
            const int32_t j = n->listed[i];
            const double value = lg_column(table, k)[i] *= problem->weight_unit[j];
            result->coef_feature[at] = (int32_t)(label * problem->cols + j);
            result->coef_value[at] = value;
            at += value != 0;
            centred += value * problem->centre[j];
            terms += fabs(value * problem->centre[j]);
            norm += fabs(value) * n->norm_units[j];
        }
        intercepts[label] = centred;
        terms += lg_is_quadratic(&n->loss)
                     ? fabs(n->loss.base[label]) / sqrt((double)table.rows + 1)
                     : 0;
    }
    finish_intercepts(n, w, intercepts);
    /* The intercept's rounding moves every η, at the optimum of the loss in that direction. */
    const double slack =
        DBL_EPSILON * terms * sqrt((double)(table.rows * problem->rows)) / problem->y_norm;
    const double rounding = s->gap > 0 ? n->null_curvature * slack * slack / s->objective : 0;
    result->gap[row] = n->is_separated ? 1 : lg_min(1, s->gap + rounding);
    result->method[row] = (uint8_t)(n->is_separated ? LASSOGRID_METHOD_SEPARATED : s->method);
    result->converged[row] = result->gap[row] <= result->tol;
    result->l1_norm[row] = norm;
    result->r2[row] = n->null_loss > 0 ? 1 - lg_max(0, s->sums.loss) / n->null_loss : 1;
    result->objective[row] = lg_max(0, s->objective) * problem->objective_unit;
    result->iterations[row] = s->steps;
    result->coef_start[row + 1] = at;
    const double share = problem->options->l1_ratio;
    if (n->set.has_groups && s->measures.l1 > 0 && n->loss.rows.family != LASSOGRID_MULTINOMIAL) {
        result->l1_norm[row] =
            s->measures.l1 / share * problem->y_norm / sqrt((double)problem->rows);
    } else if (n->set.has_groups) {
        lg_count_group_norms(n, result, row);
        result->objective[row] = lg_max(0, centred_objective(n, s, table, result->l1_norm[row])) *
                                 problem->objective_unit;
    }
    result->most_nonzeros = lg_imax(result->most_nonzeros, lg_nonzeros_at(result, row));
    return true;
}
