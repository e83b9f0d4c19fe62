#include "solvers/newton/loss.h"

#include "base/vectors.h"
#include "design/rows.h"
#include "families/multinomial.h"
#include "families/response.h"

#define REFUSE(...) lg_fail(loss->pool.backend->config.error, LASSOGRID_INVALID, __VA_ARGS__)

static const double ROW_COST = 60; /* of its curvature, in flops of a product */

static double *field_of(const lg_loss *loss, int64_t field) {
    return (double *)lg_row_field(&loss->host_rows, field);
}

static double weight_of(const lg_problem *problem, int64_t i) {
    return lg_root_weight(problem, i) * lg_root_weight(problem, i) / (double)problem->rows;
}

/* Leaves each output's share of the weight in `base`. */
static bool number_outputs(lg_loss *loss, const lg_problem *problem, const double *y) {
    double *shares = memset(loss->base, 0, (size_t)loss->classes * sizeof *shares);
    for (int64_t i = 0; i < problem->rows; i++) {
        shares[(int64_t)y[i]] += weight_of(problem, i);
    }
    int32_t present = 0, outputs = 0;
    for (int64_t k = 0; k < loss->classes; k++) {
        const bool is_output = shares[k] > 0 || !problem->options->intercept;
        present += shares[k] > 0;
        loss->output_of[k] = is_output ? outputs : -1;
        shares[outputs] = shares[k];
        outputs += is_output;
    }
    loss->host_rows.outputs = outputs;
    return present > 1 || REFUSE("y has only one class, so there is nothing to tell apart");
}

static void fill_roots(const lg_loss *loss, const lg_problem *problem) {
    const double per_row = 1 / sqrt((double)problem->rows);
    for (int64_t i = 0; i < problem->rows; i++) {
        const double root = lg_root_weight(problem, i) * per_row;
        field_of(loss, LG_ROW_ROOT)[i] = root;
        field_of(loss, LG_ROW_INVERSE)[i] = root > 0 ? 1 / root : 0;
    }
}

static double *target_of(const lg_loss *loss, int64_t target) {
    return field_of(loss, lg_target_field(&loss->host_rows, target));
}

static void fill_target(const lg_loss *loss, int64_t target, const double *y) {
    const lassogrid_family family = loss->host_rows.family;
    double *values = target_of(loss, target), *constants = values + loss->host_rows.ld;
    for (int64_t i = 0; i < loss->host_rows.rows; i++) {
        values[i] = family == LASSOGRID_MULTINOMIAL ? loss->output_of[(int64_t)y[i]] : y[i];
        constants[i] = family == LASSOGRID_BINOMIAL  ? lg_binomial_constant(y[i])
                       : family == LASSOGRID_POISSON ? lg_poisson_constant(y[i])
                                                     : 0;
    }
}

/* Classes have an offset each, and joint targets share one. */
static void fill_offsets(const lg_loss *loss, const lg_problem *problem) {
    const double *offset = problem->options->offset;
    const int64_t each = loss->host_rows.family == LASSOGRID_MULTINOMIAL ? loss->classes : 1;
    for (int64_t k = 0; offset && k < loss->classes; k++) {
        double *offsets = field_of(loss, LG_ROW_FIELDS + loss->output_of[k]);
        for (int64_t i = 0; loss->output_of[k] >= 0 && i < problem->rows; i++) {
            offsets[i] = lg_root_weight(problem, i) > 0 ? offset[i * each + k % each] : 0;
        }
    }
}

/* The best intercept if there is no offset, and otherwise a start for it. */
static bool find_base(lg_loss *loss, const lg_problem *problem, int64_t output) {
    const lassogrid_family family = problem->options->family;
    const double *y = target_of(loss, family == LASSOGRID_MULTINOMIAL ? 0 : output);
    double *offsets = field_of(loss, LG_ROW_FIELDS + output), *base = &loss->base[output];
    double mean = 0, rest = 0, centre = 0, exposure = 0;
    for (int64_t i = 0; i < problem->rows; i++) {
        mean += weight_of(problem, i) * y[i];
        rest += weight_of(problem, i) * (1 - y[i]);
        centre += weight_of(problem, i) * offsets[i];
    }
    if (family == LASSOGRID_BINOMIAL && (mean == 0 || rest == 0)) {
        return REFUSE("y has only one class, %d, so there is nothing to tell apart", rest == 0);
    }
    if (family == LASSOGRID_POISSON && mean == 0) {
        return REFUSE("every count in y is 0, so there is no rate to fit");
    }
    for (int64_t i = 0; family == LASSOGRID_POISSON && i < problem->rows; i++) {
        exposure += weight_of(problem, i) * lg_exp(offsets[i] - centre);
    }
    const double odds = family == LASSOGRID_MULTINOMIAL
                            ? *base
                            : mean / (family == LASSOGRID_BINOMIAL ? rest : exposure);
    *base = problem->options->intercept ? log(odds) - centre : 0;
    for (int64_t i = 0; i < problem->rows; i++) {
        offsets[i] += *base;
    }
    return true;
}

static int64_t count_fields(const lg_loss *loss) {
    const lg_loss_rows *rows = &loss->host_rows;
    return LG_ROW_FIELDS + 2 * rows->outputs +
           (rows->family == LASSOGRID_MULTINOMIAL ? 0 : 2 * (rows->outputs - 1));
}

/* y is the first target's. */
static bool open_rows(lg_loss *loss, const lg_problem *problem, const double *y) {
    const lassogrid_family family = problem->options->family;
    const int64_t rows = problem->rows;
    loss->host_rows = (lg_loss_rows){family, rows, loss->classes, .ld = rows};
    loss->base = lg_host_room(&loss->pool, &loss->class_room, 2 * loss->classes, sizeof(double));
    if (!loss->base) {
        return false;
    }
    loss->output_of = (int32_t *)(loss->base + loss->classes);
    for (int32_t k = 0; k < loss->classes; k++) {
        loss->base[k] = 0;
        loss->output_of[k] = k;
    }
    if (family == LASSOGRID_MULTINOMIAL && !number_outputs(loss, problem, y)) {
        return false;
    }
    loss->length = rows * loss->host_rows.outputs;
    double *fields = lg_host_room(&loss->pool, &loss->host_room, rows * count_fields(loss), 8);
    if (!fields) {
        return false;
    }
    loss->host_rows.fields =
        memset(fields, 0, (size_t)(rows * count_fields(loss)) * sizeof *fields);
    loss->rows = loss->host_rows;
    fill_roots(loss, problem);
    fill_offsets(loss, problem);
    return true;
}

/* Joint targets keep their sizes, so they share one unit. It ends with the first staged again. */
static bool open_gaussian(lg_loss *loss, lg_problem *problem, int64_t targets) {
    lg_backend *backend = loss->pool.backend;
    const int64_t rows = problem->rows;
    loss->classes = targets;
    double *responses = lg_host_room(&loss->pool, &loss->scratch_room, rows * targets, 8), norm = 0;
    loss->linear = lg_host_room(&loss->pool, &loss->linear_room, problem->cols * targets, 8);
    if (!responses || !loss->linear || !open_rows(loss, problem, NULL)) {
        return false;
    }
    for (int64_t k = targets - 1; k >= 0 && (targets == 1 || lg_stage_target(problem, k)); k--) {
        for (int64_t i = 0; i < rows; i++) {
            responses[k * rows + i] = problem->y[i] * problem->y_norm;
        }
        for (int64_t j = 0; j < problem->cols; j++) {
            loss->linear[k * problem->cols + j] = problem->linear[j] * problem->y_norm;
        }
        loss->base[k] = problem->y_centre;
        norm = hypot(norm, problem->y_norm / sqrt((double)targets));
    }
    problem->y_norm = norm > 0 ? norm : 1;
    for (int64_t k = 0; k < targets && lg_healthy(backend); k++) {
        for (int64_t i = 0; i < rows; i++) {
            const double response = responses[k * rows + i] /= problem->y_norm;
            target_of(loss, k)[i] = response * field_of(loss, LG_ROW_INVERSE)[i];
            field_of(loss, LG_ROW_FIELDS + targets + k)[i] = 1;
        }
    }
    for (int64_t v = 0; v < problem->cols * targets && lg_healthy(backend); v++) {
        loss->linear[v] /= problem->y_norm;
    }
    loss->mean_curvature = 1;
    loss->response = lg_fit_room(&loss->pool, &loss->response_room, loss, 1);
    backend->ops->upload(backend, loss->response, responses);
    return lg_healthy(backend);
}

static bool open_target(lg_loss *loss, const lg_problem *problem, int64_t target, int64_t targets) {
    const lassogrid_options *options = problem->options;
    lassogrid_error *error = loss->pool.backend->config.error;
    double *y = lg_host_room(&loss->pool, &loss->scratch_room, problem->rows, sizeof *y);
    if (!y || !lg_read_finite(problem->targets, "y", problem->target + target,
                              problem->targets->cols > 1, y, error)) {
        return false;
    }
    const int64_t classes = lg_check_response(options, y, problem->rows, error);
    loss->classes = classes * targets;
    if (classes == 0 || (target == 0 && !open_rows(loss, problem, y))) {
        return false;
    }
    fill_target(loss, target, y);
    if (options->family == LASSOGRID_COX) {
        return lg_find_risk_sets(&loss->sets, options, y, problem->rows, 1 / problem->mass,
                                 error) &&
               (loss->sets.terms > 0 || REFUSE("there is no event: every time in y is censored")) &&
               (lg_compares_rows(&loss->sets) ||
                REFUSE("no risk set has two rows, so there is nothing to compare: at each event, "
                       "no other row%s is at risk",
                       options->strata ? " of its stratum" : ""));
    }
    for (int64_t k = 0; k < loss->rows.outputs / targets && find_base(loss, problem, target + k);
         k++) {
    }
    return lg_healthy(loss->pool.backend);
}

/* With one output, an intercept and no offset, that residual is y less its mean. */
static void find_linear(lg_loss *loss, const lg_problem *problem) {
    const lassogrid_options *options = problem->options;
    const bool is_known =
        (options->family == LASSOGRID_BINOMIAL || options->family == LASSOGRID_POISSON) &&
        !options->joint && options->intercept && !options->offset;
    double squares = 0;
    for (int64_t i = 0; is_known && i < problem->rows; i++) {
        const double residual = target_of(loss, 0)[i] - problem->y_centre;
        squares += weight_of(problem, i) * residual * residual;
    }
    loss->linear =
        is_known ? lg_host_room(&loss->pool, &loss->linear_room, problem->cols, 8) : NULL;
    for (int64_t j = 0; loss->linear && j < problem->cols; j++) {
        loss->linear[j] = sqrt(squares) * problem->linear[j];
    }
}

static bool open_family(lg_loss *loss, lg_problem *problem, int64_t targets) {
    problem->y_norm = sqrt((double)problem->rows);
    for (int64_t target = 0; target < targets; target++) {
        if (!open_target(loss, problem, target, targets)) {
            return problem->targets->cols > 1 &&
                   lg_blame(loss->pool.backend->config.error, "in column %ld of y",
                            problem->target + target);
        }
    }
    find_linear(loss, problem);
    return true;
}

bool lg_open_loss(lg_loss *loss, lg_problem *problem) {
    lg_backend *backend = loss->pool.backend;
    const int64_t targets = problem->options->joint ? problem->targets->cols : 1;
    if (!(problem->options->family == LASSOGRID_GAUSSIAN ? open_gaussian(loss, problem, targets)
                                                         : open_family(loss, problem, targets))) {
        return false;
    }
    if (backend->rates.has_own_memory) {
        const lg_matrix fields =
            lg_device_room(&loss->pool, &loss->field_room, problem->rows, count_fields(loss));
        backend->ops->upload(backend, fields, loss->host_rows.fields);
        loss->rows.fields = fields.data;
        loss->rows.ld = fields.ld;
    }
    return lg_healthy(backend);
}

void lg_close_loss(lg_loss *loss) {
    lg_free_risk_sets(&loss->sets);
    lg_release_pool(&loss->pool);
}

LG_VECTORISED static double freeze_run(const lg_loss_rows *rows, const double *fit, int64_t first,
                                       int64_t count) {
    const double *roots = lg_row_field(rows, LG_ROW_ROOT) + first;
    const bool has_classes = rows->family == LASSOGRID_MULTINOMIAL;
    lg_softmax s;
    double sum = 0;
    lg_find_softmax(&s, rows, fit, first, has_classes ? count : 0);
    for (int64_t k = 0; k < rows->outputs; k++) {
        double *restrict frozen = (double *)lg_row_curvatures(rows, k) + first;
        for (int64_t i = 0; i < count; i++) {
            const double eta = lg_eta_of(rows, fit, first + i, k);
            frozen[i] = has_classes                          ? lg_exp(eta - s.top[i]) * s.share[i]
                        : rows->family == LASSOGRID_BINOMIAL ? lg_binomial_fit(0, 0, eta).curvature
                                                             : lg_poisson_fit(0, 0, eta).curvature;
        }
#pragma omp simd reduction(+ : sum)
        for (int64_t i = 0; i < count; i++) {
            sum += roots[i] * roots[i] * frozen[i] * (has_classes ? 1 - frozen[i] : 1);
        }
    }
    return sum;
}

typedef struct {
    const lg_loss_rows *rows;
    const double *fit;
    double *sums; /* by run, so that their total does not depend on the threads */
} freezing;

static void freeze_part(void *job, int part, int parts) {
    const freezing *f = job;
    const lg_range own = lg_share(f->rows->rows, LG_RUN, part, parts);
    for (int64_t first = own.first, end = first + own.count; first < end; first += LG_RUN) {
        f->sums[first / LG_RUN] = freeze_run(f->rows, f->fit, first, lg_imin(LG_RUN, end - first));
    }
}

void lg_freeze_loss(lg_loss *loss, lg_matrix fit) {
    lg_backend *backend = loss->pool.backend;
    const lg_loss_rows rows = loss->host_rows;
    const double *values = lg_host_view(&loss->pool, loss->views, fit).data;
    if (!values || rows.family == LASSOGRID_COX) {
        loss->mean_curvature = values ? lg_freeze_cox(loss, values) : 0;
        return;
    }
    const int64_t runs = (rows.rows + LG_RUN - 1) / LG_RUN;
    freezing job = {&rows, values, lg_host_room(&loss->pool, &loss->scratch_room, runs, 8)};
    if (!job.sums) {
        return;
    }
    lg_run(lg_team(backend->config.threads, ROW_COST * (double)loss->length), freeze_part, &job);
    if (backend->rates.has_own_memory) {
        const lg_matrix frozen = {(double *)lg_row_curvatures(&loss->rows, 0), rows.rows,
                                  rows.outputs, loss->rows.ld};
        backend->ops->upload(backend, frozen, lg_row_curvatures(&rows, 0));
    }
    loss->mean_curvature = lg_sum_of_sizes(runs, job.sums) / (double)rows.outputs;
}

void lg_bend_loss(lg_loss *loss, lg_matrix m) {
    if (loss->rows.family == LASSOGRID_COX) {
        lg_bend_cox(loss, m);
    } else if (!lg_is_quadratic(loss)) {
        loss->pool.backend->ops->bend(loss->pool.backend, &loss->rows, m);
    }
}

bool lg_weigh_loss(lg_loss *loss, lg_pass pass, const lg_pass_blends *blends,
                   const lg_allowance *allowance, lg_pass_sums *out) {
    lg_backend *backend = loss->pool.backend;
    return loss->rows.family == LASSOGRID_COX
               ? lg_weigh_cox(loss, pass, blends, allowance, out)
               : backend->ops->weigh(backend, &loss->rows, &pass, blends, out);
}
