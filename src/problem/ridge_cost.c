#include "problem/ridge_cost.h"

/* Fitted on one core, from 100 to 10,000 on the smaller side. */
static const double ENTRY_BYTES = 12, ENTRY_BYTES_PER_LAMBDA = 3; /* of a sparse X, in a product */
static const double VECTOR_BYTES = 50; /* that a step moves, for each feature and λ */
static const double CACHE_BYTES = 16 << 20, CACHE_SPEEDUP = 2;
static const double STEP_OPERATIONS = 10;
static const double STREAMED_SLOWDOWN = 5;
static const double PAIR_FLOPS = 200;  /* for two entries of a sparse X that meet in the matrix */
static const double MATRIX_BYTES = 60; /* moved for each of its elements, in forming it */
static const double CHOLESKY_FLOPS = 0.5, INVERSE_FLOPS = 1.2, TRIDIAGONAL_FLOPS = 5,
                    EIGENVECTOR_FLOPS = 12; /* ×side³ */
/* Steps reduce the error by about e to this power. */
static const double DIGITS = 16;
/* Structure can do better than independent columns, so this many are always worth a try. */
static const double WORTH_TRYING = 60;
static const double USUAL_NODES = 30, TRIFLING_SECONDS = 3e-4;
static const double USUAL_STEPS = 100, USUAL_STEPS_FOR_A_GRID = 1000;
/* Without the least eigenvalue, an answer at a λ below this is checked on X, in two more passes. */
static const double CHECKED_ON_DATA = 1e-5;

static double side_of(const lg_ridge_size *size) { return (double)lg_imin(size->rows, size->cols); }

static double product_seconds(const lg_rates *rates, double values, double lambdas) {
    const double speed = 8 * values <= CACHE_BYTES ? CACHE_SPEEDUP : 1;
    return values * (8 / (speed * rates->bytes) + 2 * lambdas / rates->flops);
}

static double pass_seconds(const lg_rates *rates, const lg_ridge_size *size, double lambdas) {
    const double all = (double)size->rows * (double)size->cols;
    const double by_entries = (size->values + (double)(size->rows + size->cols)) *
                              (ENTRY_BYTES + ENTRY_BYTES_PER_LAMBDA * (lambdas - 1)) / rates->bytes;
    const double reading = size->is_streamed ? STREAMED_SLOWDOWN * 8 * all / rates->bytes : 0;
    return size->values < all ? by_entries : reading + product_seconds(rates, all, lambdas);
}

/* The host fuses a step's two products with a dense X. */
static double step_on_data(const lg_rates *rates, const lg_ridge_size *size, double lambdas) {
    if (size->is_coarse) {
        return lambdas * product_seconds(rates, size->values / 4, 4);
    }
    const bool fuses = lambdas <= LG_FUSED_VECTORS && !rates->has_own_memory &&
                       !size->is_streamed &&
                       size->values >= (double)size->rows * (double)size->cols;
    return fuses ? lambdas * pass_seconds(rates, size, 2) : 2 * pass_seconds(rates, size, lambdas);
}

double lg_ridge_gradient_seconds(const lg_rates *rates, const lg_ridge_size *size) {
    return 2 * pass_seconds(rates, size, 1);
}

bool lg_ridge_steps_on_gram(const lg_rates *rates, const lg_ridge_size *size) {
    return size->has_gram && size->cols <= size->rows &&
           product_seconds(rates, pow((double)size->cols, 2), 1) < step_on_data(rates, size, 1);
}

double lg_ridge_step_seconds(const lg_rates *rates, const lg_ridge_size *size, int64_t lambdas) {
    const double count = (double)lambdas, cols = (double)size->cols;
    const double product = lg_ridge_steps_on_gram(rates, size)
                               ? product_seconds(rates, cols * cols, count)
                               : step_on_data(rates, size, count);
    return product + count * cols * VECTOR_BYTES / lg_cpu_rates(1).bytes +
           STEP_OPERATIONS * rates->latency;
}

/* By the Marchenko-Pastur law, and the bound on conjugate gradients. */
double lg_fewest_ridge_steps(const lg_ridge_size *size, double lambda) {
    const double side = side_of(size), shift = lg_min(lambda * side, LG_HUGE);
    const double root = sqrt(side / (double)lg_imax(size->rows, size->cols));
    const double condition = (pow(1 + root, 2) + shift) / (pow(1 - root, 2) + shift);
    /* A copy's rounding stirs the null space of a wide X. */
    const double times = size->is_coarse && size->cols > size->rows ? 3 : 1;
    return times *
           lg_min(lg_min(side, WORTH_TRYING), 2 + DIGITS / log1p(2 / (sqrt(condition) - 1)));
}

static double forming_seconds(const lg_rates *rates, const lg_ridge_size *size) {
    const double side = side_of(size), length = (double)lg_imax(size->rows, size->cols);
    const double pairs = size->values * size->values / length / 2;
    const double flops = lg_min(PAIR_FLOPS * pairs, length * side * side);
    return MATRIX_BYTES * side * side / lg_cpu_rates(1).bytes +
           (size->has_gram ? 0 : flops / rates->flops + pass_seconds(rates, size, 1));
}

static double factoring_seconds(const lg_rates *rates, double side, double flops_per_cube) {
    return flops_per_cube * (pow(side, 3) / rates->flops + side / 10 * rates->latency);
}

static double direct_seconds(const lg_rates *rates, const lg_ridge_size *size, int64_t factors) {
    const double flops = factors > 0 ? CHOLESKY_FLOPS * (double)factors : TRIDIAGONAL_FLOPS;
    return forming_seconds(rates, size) + factoring_seconds(rates, side_of(size), flops);
}

/* By columns, a direct method checks its answers on the Gram matrix. It is also the more exact, so
 * it keeps the jobs where little is at stake. */
double lg_ridge_budget(const lg_rates *rates, const lg_ridge_size *size, int64_t lambdas,
                       int64_t factors, int64_t targets) {
    const double check = size->cols <= size->rows && !lg_ridge_steps_on_gram(rates, size)
                             ? 2 * pass_seconds(rates, size, lg_min((double)lambdas, USUAL_NODES))
                             : 0;
    const double trifle = size->has_gram ? pass_seconds(rates, size, 1) : 0;
    /* Making a copy costs about as much as a gradient, and so does correcting it. */
    const double copy = size->is_coarse && !lg_ridge_steps_on_gram(rates, size)
                            ? 2 * lg_ridge_gradient_seconds(rates, size)
                            : 0;
    return (direct_seconds(rates, size, factors) - trifle - TRIFLING_SECONDS) / (double)targets -
           check - copy;
}

bool lg_ridge_factors_pay(lg_backend *backend, const lg_ridge_size *size, int64_t lambdas,
                          double least) {
    const lg_rates *rates = &backend->rates;
    const double check = size->cols <= size->rows && least < CHECKED_ON_DATA
                             ? 2 * pass_seconds(rates, size, (double)lambdas)
                             : 0;
    const double bytes = 8 * pow(side_of(size), 2) * (double)(lambdas + 2);
    return lambdas <= LG_MOST_FACTORS &&
           direct_seconds(rates, size, lambdas) + check < direct_seconds(rates, size, 0) &&
           2 * bytes <= (double)backend->ops->available(backend);
}

double lg_swept_ridge_seconds(const lg_rates *rates, const lg_ridge_size *size, int64_t lambdas) {
    return factoring_seconds(rates, (double)size->cols, CHOLESKY_FLOPS) *
               lg_min((double)lambdas, USUAL_NODES) -
           TRIFLING_SECONDS;
}

bool lg_estimates_ridge_grid(lg_ridge_size size) {
    const lg_rates core = lg_cpu_rates(1);
    size.has_gram = size.is_streamed = false;
    return direct_seconds(&core, &size, 0) >
           USUAL_STEPS_FOR_A_GRID * lg_ridge_step_seconds(&core, &size, 1);
}

bool lg_ridge_targets_go_alone(const lg_rates *rates, const lg_ridge_size *size, int64_t targets,
                               int64_t lambdas) {
    const double side = side_of(size);
    const double basis =
        factoring_seconds(rates, side, lambdas == 1 ? INVERSE_FLOPS : EIGENVECTOR_FLOPS);
    const double by_steps = USUAL_STEPS * lg_ridge_step_seconds(rates, size, 1);
    const double by_factor = 6 * product_seconds(rates, side * side, 1) +
                             (size->cols > size->rows ? 2 * pass_seconds(rates, size, 1) : 0) +
                             STEP_OPERATIONS * rates->latency;
    return (double)targets * by_steps < forming_seconds(rates, size) + basis ||
           (lambdas == 1 && (double)(targets - 1) * by_factor < basis / 2);
}
