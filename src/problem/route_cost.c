#include "problem/route_cost.h"

#include "design/source.h"
#include "problem/cost.h"

/* Below this the sweep is quick whatever X is, and its answers are exact. */
enum { FEWEST_ACTIVE = 300 };
enum { LANES = 16, MOST_BLOCKS = 8, FEWEST_IN_LANES = 3 };
enum { CACHED_ROWS = 20000 }; /* whose lanes stay near a core */

/* Seconds of one core, fitted to dense, text and indicator data. The sweep's are for each active
 * feature and for their number cubed. */
static const double SWEEP_LINEAR = 5e-5, SWEEP_CUBIC = 2e-11, ELASTIC_SWEEP = 1.5;
static const double SPARSE_SWEEP[] = {1.2e-5, 1e-8, 1.8e-11}; /* by powers, from the first */
static const double TALL_SWEEP = 0.6;                         /* as few features leave */
static const double SPARSE_ENTRY = 1e-9, LANE_ENTRY = 1.3e-9, LANE_COLUMN = 1.5e-8;
static const double DENSE_ENTRY = 2e-10, DENSE_LANE_ENTRY = 6e-10;
static const double CHECK_LINE = 2e-9; /* for each λ, and each row or column of X */
static const double GRAM_ENTRY = 8e-9, GRAM_PAIR = 1e-9; /* of sparse columns' dense Gram matrix */
static const double DIRECT_SQUARE = 2e-9, DIRECT_CUBIC = 6e-11;
/* A lone λ by a sparse factor: for each entry of its columns, and in each step for each column and
 * each multiplication. */
static const double FACTOR_ENTRY = 3e-8, FACTOR_STEPS = 15, STEP_COLUMN = 1.2e-7,
                    FACTOR_PRODUCT = 1e-9;
/* What a batch takes where it goes well. */
static const double PASSES = 40, FEWEST_PASSES = 12, DUAL_PASSES = 25, CHECKS = 3.5;
static const double WORKING_PER_ACTIVE = 1.5;
/* A working set has a candidate for each active feature, and so many more. */
enum { CANDIDATES = 500, FEWEST_CANDIDATES = 16 };
static const double CANDIDATES_PER_ROOT = 1.5;
/* The near future ends when λ has fallen by this factor. */
static const double SOON = 1.7;
/* The dual is the better conditioned once they are this many times the rows. */
static const double DUAL_RATIO = 1.3;

/* Limits on a sparse Gram matrix and its factor, as multiples of the columns' entries. */
static const double GRAM_WORK = 100, GRAM_ENTRIES = 2, FACTOR_WORK = 30, MOST_WIDENESS = 8;
enum { FEWEST_IN_BASIS = 200 };

static bool is_sparse(const lg_problem *problem) { return problem->copy.start != NULL; }

static bool has_bounds(const lg_problem *problem) {
    return problem->options->lower || problem->options->upper;
}

static double column_entries(const lg_problem *problem) {
    return lg_traits_of(problem->x).entries / (double)problem->cols;
}

bool lg_is_few(int64_t active) { return active < FEWEST_ACTIVE; }

static bool can_descend(const lg_problem *problem) {
    lg_backend *backend = problem->backend;
    const lg_traits traits = lg_traits_of(problem->x);
    /* At worst descent copies X in single precision, and has some dozens of lanes for each line. */
    const double bytes = 8 * traits.entries + 1200 * (double)(problem->rows + problem->cols);
    return !backend->rates.has_own_memory && !traits.is_serial && !traits.is_remote &&
           (problem->options->l1_ratio > 0 || has_bounds(problem)) &&
           bytes < (double)backend->ops->available(backend);
}

int64_t lg_least_to_leave_sweep(const lg_problem *problem) {
    return problem->cols >= FEWEST_ACTIVE && (is_sparse(problem) || !problem->has_gram) &&
                   can_descend(problem)
               ? FEWEST_ACTIVE
               : INT64_MAX;
}

bool lg_descends_first(const lg_problem *problem, int64_t count) {
    /* Up to these, it was measured to beat the sweep: on a sparse X, and on a dense elastic net
     * whose Gram matrix is small or not formed. */
    enum { SPARSE_LAMBDAS = 10, WITH_SMALL_GRAM = 16, SMALL_GRAM = 200, WITHOUT_GRAM = 8 };
    const int64_t elastic = !problem->has_gram            ? WITHOUT_GRAM
                            : problem->cols <= SMALL_GRAM ? WITH_SMALL_GRAM
                                                          : 1;
    /* A wide lasso needs many checks on all of X, which the sweep's forecasts save. */
    const int64_t most =
        is_sparse(problem)
            ? (lg_has_ridge(problem) || !lg_is_few(problem->cols) ? SPARSE_LAMBDAS : 1)
        : lg_has_ridge(problem) ? elastic
                                : problem->cols <= problem->rows;
    /* Bounds keep twins in, and descent would share a weight out among them. */
    const bool has_twins = is_sparse(problem) && !lg_has_ridge(problem) && has_bounds(problem);
    return count <= most && !has_twins && lg_is_few(problem->unpenalised) && can_descend(problem);
}

int64_t lg_descent_candidates(const lg_problem *problem, int64_t active, int64_t count) {
    /* A check costs as the columns, and the Gram matrix of needless candidates as their square. */
    const bool has_gram = count == 1 && !is_sparse(problem) && lg_is_few(active);
    return active + (has_gram ? (int64_t)(CANDIDATES_PER_ROOT * sqrt((double)problem->cols)) +
                                    FEWEST_CANDIDATES
                              : CANDIDATES);
}

static double listed_entries(const lg_problem *problem, const int32_t *features, int64_t count) {
    return (double)(is_sparse(problem) ? lg_listed_entries(&problem->copy, features, count)
                                       : count * problem->rows);
}

double lg_direct_seconds(const lg_problem *problem, const int32_t *features, int64_t count,
                         int64_t known) {
    const double size = (double)count, rows = (double)problem->rows;
    const double entries = listed_entries(problem, features, count);
    const double fresh = problem->has_gram || known >= count ? 0 : 1 - pow((double)known / size, 2);
    const double dense = rows * size * size / problem->backend->rates.flops;
    const double paired =
        GRAM_ENTRY * (entries + 0.5 * rows) + GRAM_PAIR * 0.5 * entries * entries / rows;
    return fresh *
               (is_sparse(problem) ? lg_min(paired, dense + SPARSE_ENTRY * rows * size) : dense) +
           size * size * (DIRECT_SQUARE + DIRECT_CUBIC * size);
}

lg_round_plan lg_plan_round(const lg_problem *problem, const int32_t *features, int64_t count,
                            int64_t known, int64_t lambdas, double passes) {
    const double entries = listed_entries(problem, features, count);
    const double by_passes =
        lg_max(passes, is_sparse(problem) ? FEWEST_PASSES : PASSES) *
        lg_descent_pass_seconds(problem, entries, count, lambdas > 1 ? LANES : 1);
    const double direct =
        lambdas > 1 ? INFINITY : lg_direct_seconds(problem, features, count, known);
    /* The λ of a batch start near their answers. */
    const double steps =
        lambdas > 1 ? 0.5 * FACTOR_STEPS * ceil((double)lambdas / problem->backend->config.threads)
                    : FACTOR_STEPS;
    const double spare =
        lg_min(by_passes, direct) - FACTOR_ENTRY * entries - steps * STEP_COLUMN * (double)count;
    return (lg_round_plan){direct <= by_passes,
                           is_sparse(problem) ? lg_max(spare, 0) / (steps * FACTOR_PRODUCT) : 0};
}

/* From λmax until so many features are active. */
static double sweep_seconds(const lg_problem *problem, double active) {
    const lg_rates *rates = &problem->backend->rates;
    const double working = lg_min(WORKING_PER_ACTIVE * active, (double)problem->cols);
    const double gram =
        is_sparse(problem) ? 0 : (double)problem->rows * working * working / (2 * rates->flops);
    const double passes = 2 * log2(1 + active / 100) * lg_check_seconds(problem, LANES);
    return gram + passes +
           (lg_has_ridge(problem) ? ELASTIC_SWEEP : 1) *
               (is_sparse(problem) && problem->cols <= problem->rows ? TALL_SWEEP : 1) *
               (is_sparse(problem)
                    ? active *
                          (SPARSE_SWEEP[0] + active * (SPARSE_SWEEP[1] + active * SPARSE_SWEEP[2]))
                    : SWEEP_LINEAR * active + SWEEP_CUBIC * pow(active, 3)) /
               sqrt(problem->backend->config.threads);
}

/* Whether no more features can be active than there are rows. */
static bool is_limited_by_rows(const lg_problem *problem) {
    return !lg_has_ridge(problem) && !(problem->has_caps && is_sparse(problem));
}

static double most_active(const lg_problem *problem) {
    return (double)(is_limited_by_rows(problem) ? lg_imin(problem->cols, problem->rows)
                                                : problem->cols);
}

/* For so many λ, about the point where so many features are active. */
static double descent_seconds(const lg_problem *problem, double active, int64_t count,
                              int64_t left) {
    const bool by_dual = lg_dual_pays(problem, (int64_t)active);
    const int64_t batch = lg_descent_batch(problem, by_dual, left);
    const double working = lg_min(WORKING_PER_ACTIVE * active, (double)problem->cols);
    const double pass = lg_descent_pass_seconds(problem, working * column_entries(problem),
                                                (int64_t)working, batch > 1 ? LANES : 1);
    return (CHECKS * lg_check_seconds(problem, batch) + (by_dual ? DUAL_PASSES : PASSES) * pass) *
           (count < left ? (double)count / (double)batch : ceil((double)count / (double)batch));
}

/* Whether descent is the cheaper as far as the λ `to`, and at least for the next of the grid. */
static bool descent_pays(const lg_problem *problem, const lg_outlook *o, double to) {
    int64_t count = 1;
    while (count < o->count && o->lambdas[count] >= to) {
        count++;
    }
    const double fall = o->lambda / o->lambdas[count - 1], now = (double)o->active;
    /* Growth slows, so it is taken to be linear in log λ. */
    const double then = lg_min(now * (1 + o->growth * log(fall)), most_active(problem));
    return descent_seconds(problem, count > 1 ? 0.5 * (now + then) : then, count, o->count) <
           sweep_seconds(problem, then) - (o->has_begun ? sweep_seconds(problem, now) : 0);
}

bool lg_leave_sweep(const lg_problem *problem, const lg_outlook *outlook) {
    return descent_pays(problem, outlook, outlook->lambda / SOON) &&
           descent_pays(problem, outlook, 0);
}

bool lg_factor_may_pay(const lg_problem *problem, const lg_outlook *o) {
    /* Where there is a sparse factor, supports change far more often than the sweep's cost allows
     * for. */
    const double churn = 3, fall = o->lambda / o->lambdas[o->count - 1], now = (double)o->active;
    const double then = lg_min(now * (1 + o->growth * log(fall)), most_active(problem));
    const double look = FACTOR_ENTRY * lg_traits_of(problem->x).entries, look_share = 0.16;
    const double seconds = look + STEP_COLUMN * 0.5 * (now + then) * (double)o->count;
    const double saved =
        sweep_seconds(problem, then) - (o->has_begun ? sweep_seconds(problem, now) : 0);
    /* The look itself must be cheap beside the sweep. */
    return is_sparse(problem) && seconds < churn * saved &&
           look < look_share * sweep_seconds(problem, most_active(problem));
}

bool lg_may_factor_ridge(const lg_problem *problem, int64_t count) {
    enum { FEW = 8, LONG_ROW = 6 };
    /* Long rows with a sparse factor are a band's, on which Krylov methods take many steps. A wide
     * X's factor is dear, since every column is active. */
    const bool is_like_band = lg_traits_of(problem->x).entries >= LONG_ROW * (double)problem->rows;
    return is_sparse(problem) && !problem->backend->rates.has_own_memory &&
           problem->targets->cols == 1 && problem->cols >= FEWEST_ACTIVE &&
           problem->cols <= 2 * problem->rows &&
           count <= (is_like_band ? LG_MOST_SPARSE_FACTORS : FEW);
}

double lg_sparse_ridge_seconds(const lg_problem *problem) {
    const double looks = 2.5; /* for the factor too */
    return looks * FACTOR_ENTRY * lg_traits_of(problem->x).entries;
}

/* A wide X has few of its columns active, and a step visits only those. */
static double wideness(const lg_problem *problem) {
    return lg_min(lg_max(1, (double)problem->cols / (double)problem->rows), MOST_WIDENESS);
}

int64_t lg_most_gram_entries(const lg_problem *problem, int64_t entries, double multiplications) {
    lg_backend *backend = problem->backend;
    const double most = lg_min(GRAM_ENTRIES * wideness(problem) * (double)entries, multiplications);
    const double bytes = 12 * ((double)entries + 5 * most);
    return multiplications <= GRAM_WORK * (double)entries &&
                   (backend->rates.has_own_memory ||
                    bytes < (double)backend->ops->available(backend))
               ? (int64_t)most
               : -1;
}

double lg_most_factor_work(const lg_problem *problem) {
    return FACTOR_WORK * pow(wideness(problem), 2) * lg_traits_of(problem->x).entries;
}

double lg_most_basis_work(int64_t count) {
    /* The dense one takes count³ multiplications, at some twenty times the rate. */
    return count < FEWEST_IN_BASIS ? 0 : pow((double)lg_imin(count, 10000), 3) / 20;
}

bool lg_dual_pays(const lg_problem *problem, int64_t active) {
    return lg_has_ridge(problem) && problem->unpenalised == 0 && !is_sparse(problem) &&
           (double)active >= DUAL_RATIO * (double)problem->rows;
}

int64_t lg_descent_batch(const lg_problem *problem, bool by_dual, int64_t near) {
    lg_backend *backend = problem->backend;
    const double block_bytes = 1200 * (double)(problem->rows + problem->cols);
    const int64_t room = (int64_t)(0.5 * (double)backend->ops->available(backend) / block_bytes);
    const int64_t blocks = lg_imax(1, lg_imin(lg_imin(backend->config.threads, MOST_BLOCKS), room));
    return near < FEWEST_IN_LANES || !(by_dual || is_sparse(problem))
               ? 1
               : lg_imin(near, blocks * LANES);
}

double lg_check_seconds(const lg_problem *problem, int64_t count) {
    const lg_rates *rates = &problem->backend->rates;
    const double entries = lg_traits_of(problem->x).entries, columns = (double)count;
    const double threads = problem->backend->config.threads;
    const double product = is_sparse(problem) ? SPARSE_ENTRY * (1 + columns / 8) / threads
                                              : 8 / rates->bytes + 2 * columns / rates->flops;
    return 1.5 * entries * product +
           CHECK_LINE * columns * (double)(problem->rows + problem->cols) / threads;
}

double lg_descent_pass_seconds(const lg_problem *problem, double entries, int64_t columns,
                               int width) {
    const double entry = is_sparse(problem) ? (width == 1                    ? SPARSE_ENTRY
                                               : problem->rows > CACHED_ROWS ? 1.5 * LANE_ENTRY
                                                                             : LANE_ENTRY)
                                            : (width > 1 ? DENSE_LANE_ENTRY : DENSE_ENTRY);
    return entry * entries + LANE_COLUMN * (double)columns;
}

/* Weights that are still settling overcount the active ones. */
static double buying_seconds(const lg_problem *problem, double active, double margin) {
    const double likely = lg_min(active, most_active(problem));
    return lg_outgrows_gram(problem, (int64_t)active) && likely > 5000
               ? INFINITY
               : sweep_seconds(problem, margin * likely);
}

/* As in renting against buying. */
double lg_descent_allowance(const lg_problem *problem, int64_t active) {
    return buying_seconds(problem, (double)lg_imax(active, FEWEST_ACTIVE), 1.2) +
           4 * CHECKS * lg_check_seconds(problem, 1);
}

double lg_most_sweep_seconds(const lg_problem *problem, int64_t active) {
    const double saved = 0.8; /* of the way here, by a sweep that is resumed */
    /* Near the end few features are left to screen, which saves most on a dense X. */
    const double share = is_sparse(problem) ? 0.9 : 0.5;
    return share * (buying_seconds(problem, most_active(problem), 1) -
                    saved * sweep_seconds(problem, lg_min((double)active, most_active(problem))));
}

/* By the Marchenko-Pastur law, a lasso's condition worsens as its features near the rows. */
double lg_likely_descent_seconds(const lg_problem *problem, int64_t active, int64_t count) {
    const double soon = count > 1 ? 0.5 * ((double)active + most_active(problem)) : (double)active;
    const double usual = 2.6, most = 25, root = sqrt(soon / (double)problem->rows);
    const double hardness =
        root < 1 ? pow((1 + root) / (1 - root) / usual, is_sparse(problem) ? 0.8 : 1.5) : most;
    return descent_seconds(problem, (double)active, count, count) *
           (is_limited_by_rows(problem) ? lg_max(1, lg_min(most, hardness)) : 1);
}

bool lg_outgrows_gram(const lg_problem *problem, int64_t working) {
    const lg_job_size size = {problem->rows, problem->cols, 1,
                              .values = lg_traits_of(problem->x).entries};
    return lg_iterate_on_data(problem->backend, &size, working, (int64_t)most_active(problem));
}
