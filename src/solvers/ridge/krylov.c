/* What the Krylov methods share, and which of them takes which λ. */
#include "solvers/ridge/krylov.h"

#include <cblas.h>

/* A residual below this share of b is rounding. */
static const double ROUNDING = 1e-15;
/* Shares of the budget: for outlying eigenvalues, before which progress says little; and the most
 * that may be spent or foreseen, as convergence tends to speed up. */
static const double GRACE = 0.1, OVERRUN = 1.5;

LG_VECTORISED static void times_factors(const double *factors, lg_matrix from, lg_matrix to) {
    for (int64_t k = 0; k < to.cols; k++) {
        const double *in = lg_column(from, k);
        double *out = lg_column(to, k);
#pragma omp simd
        for (int64_t j = 0; j < to.rows; j++) {
            out[j] = in[j] * factors[j];
        }
    }
}

bool lg_take_product(lg_krylov *krylov, lg_matrix in, lg_matrix out) {
    const lg_ridge *ridge = krylov->ridge;
    lg_backend *backend = krylov->pool->backend;
    lg_design *design = ridge->all.problem->design;
    const int32_t *features = lg_listed_for_design(ridge);
    const lg_matrix w = lg_device_room(krylov->pool, &krylov->in_room, in.rows, in.cols);
    const lg_matrix q = lg_device_room(krylov->pool, &krylov->out_room, in.rows, in.cols);
    times_factors(ridge->all.factors, in, out);
    if (!ridge->gram.data && !design->ops->gram_product) { /* the fit is subtracted */
        cblas_dscal((int)(out.rows * out.cols), -1, out.data, 1);
    }
    backend->ops->upload(backend, w, out.data);
    if (ridge->gram.data) {
        backend->ops->multiply(backend, q, ridge->gram, false, w);
    } else if (design->ops->gram_product) {
        design->ops->gram_product(design, features, w, q);
    } else {
        const lg_matrix fit = lg_device_room(krylov->pool, &krylov->fit_room, design->rows, w.cols);
        lg_clear(backend, fit);
        design->ops->subtract_fit(design, features, w, fit);
        design->ops->correlate(design, features, fit, q);
    }
    backend->ops->download(backend, out.data, q);
    times_factors(ridge->all.factors, out, out);
    krylov->steps++;
    krylov->spent += lg_ridge_step_seconds(&backend->rates, &ridge->size, in.cols);
    return lg_poll(backend);
}

/* No eigenvalue of K + λI is below λ, so u's relative error is at most residual/size. */
double lg_residual_excess(const lg_krylov *krylov, double residual, double size) {
    return residual / lg_max(krylov->ridge->accuracy * size, ROUNDING * krylov->pull);
}

/* The rate is that since a milestone, which is between a quarter and a half of the way back. */
void lg_judge_progress(lg_krylov *krylov, double excess, double times) {
    const double budget = krylov->ridge->budget, spent = krylov->spent;
    const lg_milestone now = {spent, log(lg_max(excess, 1))};
    if (spent - krylov->began >= 2 * (krylov->newer.spent - krylov->began)) {
        krylov->older = krylov->newer;
        krylov->newer = now;
    }
    const double gained = krylov->older.distance - now.distance;
    const double foreseen = times * now.distance * (spent - krylov->older.spent);
    const bool is_slow = krylov->older.spent > 0 && spent - krylov->began > GRACE * budget &&
                         foreseen > OVERRUN * budget * gained;
    krylov->gave_up = !(excess <= 1) && (isnan(excess) || spent > OVERRUN * budget ||
                                         (is_slow && krylov->ridge->has_fallback));
}

/* Where columns outnumber rows, most of K's eigenvalues are 0, and the others about the weak
 * columns' squares over the rows. Scaling only the columns above that keeps those two clusters. */
static double find_least_diagonal(const lg_ridge *ridge) {
    enum { ROUNDS = 6 };
    const lg_selection a = ridge->penalised;
    const double rows = (double)lg_imax(1, lg_spare_rows(a.problem) - ridge->free.count);
    double level = (double)a.count > rows ? 1 / rows : 0;
    for (int round = 0; level > 0 && round < ROUNDS; round++) {
        double sum = 0;
#pragma omp simd reduction(+ : sum)
        for (int64_t j = 0; j < a.count; j++) {
            sum += lg_min(a.factors[j] * a.factors[j], level);
        }
        level = sum / rows;
    }
    return level;
}

/* The preconditioner saves about the ratio of its arithmetic to its geometric mean, in steps. This
 * is for how many λ that makes up for their separate products. */
static int64_t count_spared(const lg_krylov *krylov, double least, double lambda, int64_t most) {
    enum { SAMPLES = 1024 };
    const double noticeable = 1.5;
    const lg_ridge *ridge = krylov->ridge;
    const lg_selection a = ridge->penalised;
    const lg_rates *rates = &krylov->pool->backend->rates;
    const int64_t stride = 1 + a.count / SAMPLES;
    double sum = 0, logarithms = 0, samples = 0;
    for (int64_t j = 0; j < a.count; j++) {
        sum += lg_max(a.factors[j] * a.factors[j], least) + lambda;
    }
    for (int64_t j = 0; j < a.count; j += stride, samples++) {
        logarithms += log(lg_max(a.factors[j] * a.factors[j], least) + lambda);
    }
    const double gain = sum / (double)a.count / exp(logarithms / samples);
    const double affordable = gain * lg_ridge_step_seconds(rates, &ridge->size, 1);
    int64_t count = most == 1;
    while (gain > noticeable && count < most &&
           lg_ridge_step_seconds(rates, &ridge->size, count + 1) <= affordable) {
        count++;
    }
    return count;
}

bool lg_iterate_ridge(lg_krylov *krylov, const double *lambdas, lg_matrix w, lg_matrix gradients) {
    const lg_ridge *ridge = krylov->ridge;
    const double *factors = ridge->all.factors;
    const bool is_first = krylov->pull == 0;
    times_factors(factors, gradients, gradients);
    for (int64_t k = 0; !is_first && k < w.cols; k++) {
        for (int64_t j = 0; j < w.rows; j++) {
            lg_column(w, k)[j] /= factors[j];
        }
    }
    krylov->pull = is_first ? cblas_dnrm2((int)w.rows, gradients.data, 1) : krylov->pull;
    const double least = find_least_diagonal(ridge);
    const int64_t spared = is_first && ridge->free.count == 0
                               ? count_spared(krylov, least, lambdas[0], w.cols)
                               : w.cols;
    const int64_t left =
        spared < w.cols ? lg_run_lanczos(krylov, lambdas, w, gradients, spared) : w.cols;
    lg_run_conjugate(krylov, lambdas, lg_columns(w, 0, left), lg_columns(gradients, 0, left),
                     least);
    times_factors(factors, w, w);
    return lg_healthy(krylov->pool->backend) && !(krylov->gave_up && ridge->has_fallback);
}
