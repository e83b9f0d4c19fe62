/* What the Krylov methods share, and which of them takes which λ. */
#include "solvers/ridge/krylov.h"

#include "base/vectors.h"

#include <string.h>

/* A residual below this share of b is rounding. */
static const double ROUNDING = 1e-15;
/* Shares of the budget: for outlying eigenvalues, before which progress says little; the most that
 * may be foreseen, as convergence tends to speed up; and the most that may be spent. */
static const double GRACE = 0.1, MOST_FORESEEN = 1.2, MOST_SPENT = 3;

int64_t lg_begin_method(lg_krylov *krylov, int64_t vectors) {
    const lg_ridge *ridge = krylov->ridge;
    const lg_design *design = ridge->all.problem->design;
    krylov->began = krylov->spent;
    krylov->older = krylov->newer = (lg_milestone){0};
    krylov->least_excess = INFINITY;
    krylov->holds_fits = vectors <= LG_FUSED_VECTORS && !ridge->gram.data &&
                         (design->ops->fused_step || krylov->coarseness > 0);
    return krylov->holds_fits ? design->rows : ridge->all.count;
}

double lg_fit_squares(const lg_krylov *krylov, const double *v, const double *image) {
    const lg_selection all = krylov->ridge->all;
    return krylov->holds_fits ? lg_dot(all.problem->rows, image, image)
                              : lg_dot(all.count, v, image);
}

LG_VECTORISED void lg_add_product(lg_krylov *krylov, const double *image, double step,
                                  const double *slopes, double *w, double *next) {
    const lg_selection all = krylov->ridge->all;
    lg_design *design = all.problem->design;
    if (krylov->holds_fits) {
        const lg_fused_step fused = {
            lg_listed_for_design(krylov->ridge), all.count, image, step, slopes, w, next};
        (krylov->coarseness > 0 ? design->ops->coarse_step : design->ops->fused_step)(design,
                                                                                      &fused);
        return;
    }
#pragma omp simd
    for (int64_t j = 0; j < all.count; j++) {
        w[j] += step * slopes[j] * image[j];
    }
}

static void find_first_fits(lg_krylov *krylov, lg_matrix w, lg_matrix fits) {
    double *zeros = lg_host_room(krylov->pool, &krylov->zero_room, fits.rows, sizeof *zeros);
    for (int64_t k = 0; zeros && k < w.cols; k++) {
        memset(zeros, 0, (size_t)fits.rows * sizeof *zeros);
        lg_add_product(krylov, zeros, 0, krylov->squares, lg_column(w, k), lg_column(fits, k));
    }
}

static void multiply_by_gram(lg_krylov *krylov, lg_matrix in, lg_matrix out) {
    const lg_ridge *ridge = krylov->ridge;
    lg_backend *backend = krylov->pool->backend;
    lg_design *design = ridge->all.problem->design;
    const int32_t *features = lg_listed_for_design(ridge);
    if (in.cols <= LG_FUSED_VECTORS && !ridge->gram.data && design->ops->gram_vector) {
        for (int64_t k = 0; k < in.cols; k++) {
            design->ops->gram_vector(design, features, in.rows, lg_column(in, k),
                                     lg_column(out, k));
        }
        return;
    }
    const lg_matrix w = lg_device_room(krylov->pool, &krylov->in_room, in.rows, in.cols);
    const lg_matrix q = lg_device_room(krylov->pool, &krylov->out_room, in.rows, in.cols);
    double sign = 1;
    backend->ops->upload(backend, w, in.data);
    if (ridge->gram.data) {
        backend->ops->multiply(backend, q, ridge->gram, false, w);
    } else if (design->ops->gram_product) {
        design->ops->gram_product(design, features, w, q);
    } else {
        const lg_matrix fit = lg_device_room(krylov->pool, &krylov->fit_room, design->rows, w.cols);
        lg_clear(backend, fit);
        design->ops->subtract_fit(design, features, w, fit);
        design->ops->correlate(design, features, fit, q);
        sign = -1;
    }
    backend->ops->download(backend, out.data, q);
    lg_rescale(out.rows * out.cols, sign, out.data);
}

bool lg_count_step(lg_krylov *krylov, int64_t vectors) {
    lg_backend *backend = krylov->pool->backend;
    krylov->steps++;
    krylov->spent += lg_ridge_step_seconds(&backend->rates, &krylov->ridge->size, vectors);
    return lg_poll(backend);
}

bool lg_find_images(lg_krylov *krylov, lg_matrix w, lg_matrix next, bool first) {
    if (!krylov->holds_fits) {
        multiply_by_gram(krylov, w, next);
    } else if (first) {
        find_first_fits(krylov, w, next);
    }
    return lg_count_step(krylov, w.cols);
}

void lg_find_true_gradient(lg_krylov *krylov, double lambda, double *w, double *room,
                           double *gradient) {
    const lg_selection all = krylov->ridge->all;
    const int32_t *features = lg_listed_for_design(krylov->ridge);
    lg_find_gradients(all.problem, features, lg_dense(w, all.count, 1),
                      lg_dense(room, all.problem->rows, 1), features,
                      lg_dense(gradient, all.count, 1));
    for (int64_t j = 0; j < all.count; j++) {
        gradient[j] -= lambda * w[j] * krylov->penalties[j];
    }
    krylov->spent += lg_ridge_gradient_seconds(&krylov->pool->backend->rates, &krylov->ridge->size);
}

/* No eigenvalue of K + λI is below λ, so u's relative error is at most residual/size. */
double lg_residual_excess(const lg_krylov *krylov, double residual, double size) {
    return residual / lg_max(krylov->ridge->accuracy * size, ROUNDING * krylov->pull);
}

/* The rate is that since a milestone, which is between a quarter and a half of the way back. The
 * least excess so far counts, since residuals leap whenever an outlying eigenvalue comes back. */
void lg_judge_progress(lg_krylov *krylov, double excess, double times) {
    const double budget = krylov->ridge->budget, spent = krylov->spent;
    krylov->least_excess = lg_min(krylov->least_excess, excess);
    const lg_milestone now = {spent, log(lg_max(krylov->least_excess, 1))};
    if (spent - krylov->began >= 2 * (krylov->newer.spent - krylov->began)) {
        krylov->older = krylov->newer;
        krylov->newer = now;
    }
    const double gained = krylov->older.distance - now.distance;
    const double foreseen = times * now.distance * (spent - krylov->older.spent);
    const bool is_slow = krylov->older.spent > 0 && spent - krylov->began > GRACE * budget &&
                         foreseen > MOST_FORESEEN * budget * gained;
    const bool is_lost =
        krylov->ridge->has_fallback ? is_slow || spent > MOST_SPENT * budget : spent > budget;
    krylov->gave_up = !(excess <= 1) && (isnan(excess) || is_lost);
}

/* Where columns outnumber rows, most of K's eigenvalues are 0, and the others about the weak
 * columns' squares over the rows. Scaling only the columns above that keeps those two clusters. */
LG_VECTORISED static double find_least_diagonal(const lg_ridge *ridge) {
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
    if (most == 1) {
        return 1;
    }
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
    int64_t count = 0;
    while (gain > noticeable && count < most &&
           lg_ridge_step_seconds(rates, &ridge->size, count + 1) <= affordable) {
        count++;
    }
    return count;
}

static bool prepare(lg_krylov *krylov, const double *gradient) {
    const lg_selection all = krylov->ridge->all;
    const int64_t free = krylov->ridge->free.count;
    double *squares = lg_host_room(krylov->pool, &krylov->feature_room, 2 * all.count, 8), sum = 0;
    if (!squares) {
        return false;
    }
    double *penalties = squares + all.count;
#pragma omp simd reduction(+ : sum)
    for (int64_t j = 0; j < all.count; j++) {
        squares[j] = all.factors[j] * all.factors[j];
        penalties[j] = j < free ? 0 : 1 / squares[j];
        sum += squares[j] * gradient[j] * gradient[j];
    }
    krylov->squares = squares;
    krylov->penalties = penalties;
    krylov->pull = sqrt(sum);
    return true;
}

bool lg_iterate_ridge(lg_krylov *krylov, const double *lambdas, lg_matrix w, lg_matrix gradients) {
    const lg_ridge *ridge = krylov->ridge;
    const bool is_first = !krylov->squares;
    if (is_first && !prepare(krylov, gradients.data)) {
        return false;
    }
    lg_design *design = ridge->all.problem->design;
    const bool is_coarse = is_first && ridge->size.is_coarse && w.cols == 1 && !ridge->gram.data;
    krylov->coarseness = is_coarse ? design->ops->coarsen(design) : 0;
    const double least = find_least_diagonal(ridge);
    if (is_first && w.cols == 1 && lg_suits_dual(krylov, least)) {
        lg_run_dual(krylov, lambdas[0], w);
    } else {
        const int64_t spared = is_first && ridge->free.count == 0
                                   ? count_spared(krylov, least, lambdas[0], w.cols)
                                   : w.cols;
        const int64_t left =
            spared < w.cols ? lg_run_lanczos(krylov, lambdas, w, gradients, spared) : w.cols;
        lg_run_conjugate(krylov, lambdas, lg_columns(w, 0, left), lg_columns(gradients, 0, left),
                         least);
    }
    return lg_healthy(krylov->pool->backend) && !(krylov->gave_up && ridge->has_fallback);
}
