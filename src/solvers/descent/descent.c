/* Each batch of λ alternates a check against X with a correction, until its gaps are small. */
#include "solvers/descent/descent.h"

#include "problem/kinks.h"
#include "problem/route_cost.h"
#include "solvers/descent/batch.h"
#include "solvers/sparse/path.h"
#include "tasks/rounds.h"

/* A correction is asked to shrink the error by this much while the working set may lack features;
 * and at most by this much, which is as far as single precision goes. */
static const double ROUGH_GAIN = 0.03, MOST_GAIN = 5e-5, MARGIN = 0.2;
/* Above this gap more features are likely to turn up, so less is asked. */
static const double FAR_GAP = 0.1, FAR_GAIN = 3e-3;
/* And above this, a lone λ keeps more candidates. */
static const double LONE_FAR_GAP = 0.01;
static const double GAP = 1e-11, LARGE_GAP = 2e-9, RIDGE_GAP = 1e-14, LARGE_RIDGE_GAP = 1e-11;
static const double LEAST_SHARE = 1e-4;
/* Above this, gaps say too little to show that the work has stalled. Nor has it when a slide of the
 * weights raises the gap so many times. */
static const double ROUGH_GAP = 1e-4, SETBACK = 100;
enum { ROUGH_PASSES = 12, TRIAL_PASSES = 24, MOST_PASSES = 64, MOST_STALLS = 4 };
/* The λ of a batch all start from one answer, so they stay within this factor of each other. */
static const double WIDEST = 5;
/* Within this factor, the path is nearly a line. */
static const double STRAIGHT = 1.25;
static const double LEAST_PROGRESS = 1e-3, CROWDED = 0.85;
/* Stalls often end abruptly, so a batch is not given up for more passes than this times its own. */
static const double MOST_GROWTH = 4;
/* Sparse columns that slow the passes also change the sweep's support so many times as often. */
static const double CHURN = 3;
static const double WHOLE_GAIN = 20; /* in the log of the error, from a cold start */
/* A sparse factor is looked for again once it could be so many times as large. */
static const double RETRY = 10;
/* A gradient this near its penalty, as a share of it, is tied. */
static const double TIE = 1e-8;

/* The gap that stands for an exact answer. Where the sweep could only iterate too, it is larger.
 * With ridge terms it is of second order in the error, and counts against the penalty. */
static double target_gap(const lg_descent *d, double tol) {
    const bool is_large = lg_outgrows_gram(d->problem, d->working);
    const lg_point *last = &d->points[d->count - 1];
    const double penalty_share = 1 - 0.5 * last->squares / lg_objective(last);
    const double with_ridge =
        is_large ? LARGE_RIDGE_GAP : RIDGE_GAP * lg_max(penalty_share, LEAST_SHARE);
    return lg_min(0.5 * tol, lg_has_ridge(d->problem) ? with_ridge : is_large ? LARGE_GAP : GAP);
}

/* Sets what each λ still needs, and returns the largest gap. */
static double plan_gains(const lg_descent *d, double target, double *gains) {
    double worst = 0;
    for (int64_t k = 0; k < d->count; k++) {
        const double needed =
            lg_has_ridge(d->problem) ? sqrt(target / d->gaps[k]) : target / d->gaps[k];
        gains[k] =
            needed >= 1 ? 1 : lg_max(MARGIN * needed, d->gaps[k] > FAR_GAP ? FAR_GAIN : MOST_GAIN);
        worst = d->gaps[k] <= worst ? worst : d->gaps[k];
    }
    return worst;
}

static bool is_worth_going_on(const lg_descent *d) {
    const lg_point *last = &d->points[d->count - 1];
    return last->iterations < d->problem->options->max_iter &&
           d->seconds < lg_descent_allowance(d->problem, (int64_t)last->measures.nonzeros);
}

/* Takes passes over X, until their progress shows a direct solve to be the cheaper. `distance` is
 * the largest gap over its target. */
static bool improve(lg_descent *d, const double *gains, double distance, bool is_rough,
                    bool is_first) {
    const lg_problem *problem = d->problem;
    const int64_t passes = d->points[0].iterations;
    const double to_gain = log(distance) * (lg_has_ridge(problem) ? 0.5 : 1);
    const double by_rate = lg_min(to_gain / lg_max(d->progress, LEAST_PROGRESS),
                                  MOST_GROWTH * (double)(passes + 2 * (int64_t)MOST_PASSES));
    /* Rates flatter, so the passes so far count too, in proportion to what is left to gain. */
    const double likely = lg_max(by_rate, (double)passes * lg_min(0.5, to_gain / WHOLE_GAIN));
    const lg_round_plan plan = is_first && d->count > 1
                                   ? (lg_round_plan){0}
                                   : lg_plan_round(problem, d->features, d->working,
                                                   d->direct.gram.cols, d->count, likely);
    if (plan.factor_work > RETRY * d->refused_work) {
        const lg_factor_outcome outcome =
            lg_solve_by_factor(problem, (lg_subproblem){d->features, d->w, d->gradients},
                               d->lambdas, plan.factor_work, d->points);
        d->refused_work = outcome == LG_STALLED     ? INFINITY
                          : outcome == LG_TOO_DENSE ? plan.factor_work
                                                    : d->refused_work;
        if (outcome != LG_TOO_DENSE) {
            return true;
        }
    }
    if (plan.is_direct) {
        /* Near the rows, the homotopy changes the support far more often than a sweep would. */
        const bool is_crowded = !lg_has_ridge(problem) &&
                                d->points[0].measures.nonzeros > CROWDED * (double)problem->rows;
        return !is_crowded && lg_solve_directly(d, is_rough);
    }
    if (!is_rough && lg_settle_movers(d)) {
        return true;
    }
    const double pass = lg_descent_pass_seconds(problem, d->z.entries, d->z.count,
                                                d->count > 1 ? LG_FLOAT_LANES : 1);
    const double allowed = (problem->copy.start ? CHURN : 1) * d->most_seconds;
    if (!is_rough && lg_min(likely, MOST_GROWTH * (double)passes) * pass > allowed) {
        return false;
    }
    const bool was_dual = d->by_dual && d->points[0].method == LASSOGRID_METHOD_DESCENT;
    if (d->count == 1) {
        d->by_dual = d->by_dual || lg_dual_pays(problem, (int64_t)d->points[0].measures.nonzeros);
    }
    const int64_t trial = (int64_t)TRIAL_PASSES * (d->count > 1 ? 2 : 1);
    const int64_t most = is_rough ? ROUGH_PASSES : lg_imin(lg_imax(trial, passes), MOST_PASSES);
    return lg_healthy(problem->backend) &&
           lg_correct_batch(d, gains, (int)most, is_first || !was_dual);
}

/* Whether a resting weight of a lone λ could as well move, so that there may be other solutions. */
static bool has_tie(const lg_descent *d) {
    bool is_tied = false;
    for (int64_t slot = 0; slot < d->working; slot++) {
        const lg_penalty p =
            lg_penalty_of(d->problem, d->features[slot], lg_is_general(d->problem));
        const lg_interval slopes = lg_slopes(p, d->w.data[slot]);
        const double slope = d->gradients.data[slot] / d->lambdas[0];
        is_tied = is_tied || (!lg_is_moving(p, d->w.data[slot]) && p.l2 == 0 &&
                              lg_min(slope - slopes.low, slopes.high - slope) <
                                  TIE * lg_max(p.l1, d->problem->min_penalty));
    }
    return is_tied;
}

/* True once the gaps are at their target, or within tol and no longer falling. */
static bool solve_batch(lg_descent *d, double tol) {
    double gains[LG_MOST_IN_BATCH], least = INFINITY;
    for (int64_t k = 0; k < d->count; k++) {
        d->points[k] = (lg_point){.method = LASSOGRID_METHOD_DESCENT};
    }
    const bool is_shared = d->w.cols < d->count;
    d->is_far = is_shared;
    d->movers.count = 0;
    for (int round = 0, stalls = 0; lg_check_batch(d); round++) {
        const bool is_measured = round > 0 || !is_shared;
        const bool is_rough = !is_measured || !d->is_complete;
        const double target = target_gap(d, tol),
                     worst = is_rough ? 1 : plan_gains(d, target, gains);
        /* Settling the movers upsets the other gradients for a while. */
        const bool has_changed = worst < 0.5 * least || worst > lg_max(SETBACK * least, tol);
        stalls = is_rough || has_changed ? 0 : stalls + !d->movers.have_settled;
        least = !is_rough && has_changed ? worst : least;
        d->movers.have_settled = false;
        if (!is_rough && (worst <= target || (worst <= tol && stalls > 1))) {
            return true;
        }
        if (isnan(worst) || (least < ROUGH_GAP && stalls > MOST_STALLS) ||
            (round > 0 && !is_worth_going_on(d))) {
            return false;
        }
        d->is_far = is_rough || (d->count == 1 && worst > LONE_FAR_GAP);
        for (int64_t k = 0; is_rough && k < d->count; k++) {
            gains[k] = ROUGH_GAIN;
        }
        if (!improve(d, gains, worst / target, is_rough, round == 0)) {
            return false;
        }
    }
    return false;
}

static bool add_rows(const lg_descent *d, const lg_request *request, lassogrid_result *result) {
    for (int64_t k = 0; k < d->count && !lg_has_enough(request, result); k++) {
        const lg_weights w = {d->features, lg_column(d->w, k), d->working};
        const double gap = lg_relative_gap(&d->points[k], d->problem, lg_slack_of(d->problem, w));
        if (!lg_add_listed_row(result, d->problem, &d->points[k], gap, w)) {
            return false;
        }
    }
    return true;
}

static bool begin(lg_descent *d, const double *w) {
    const int64_t cols = d->problem->cols;
    d->features = lg_host_room(&d->pool, &d->feature_room, cols + 1, sizeof *d->features);
    d->w = lg_device_room(&d->pool, &d->w_rooms[0], cols, 1);
    if (!d->features || !d->w.data) {
        return false;
    }
    memset(d->features, 0, (size_t)(cols + 1) * sizeof *d->features);
    for (int32_t j = 0; j < cols; j++) {
        d->features[d->working] = j;
        d->w.data[d->working] = w[j];
        d->working += w[j] != 0;
    }
    d->w.rows = d->working;
    return true;
}

/* Chooses the method and the λ, of so many that are left, given the features active so far. */
static void plan_batch(lg_descent *d, int64_t left, int64_t active) {
    int64_t near = 1;
    while (near < lg_imin(left, LG_MOST_IN_BATCH) && d->lambdas[near] * WIDEST >= d->lambdas[0]) {
        near++;
    }
    d->by_dual = lg_dual_pays(d->problem, active);
    const int64_t most = lg_descent_batch(d->problem, d->by_dual, near);
    const int64_t batches = (left + most - 1) / most;
    d->count = (left + batches - 1) / batches;
}

/* Starts each λ on the line through the last two answers, if they are near, or else at the last. */
static void extrapolate(lg_descent *d) {
    const lg_matrix old = d->w;
    d->w = lg_columns(old, old.cols - 1, 1);
    if (old.cols < 2 || d->count < 2 || !(d->lambdas[-2] > d->lambdas[-1]) ||
        d->lambdas[0] > STRAIGHT * d->lambdas[d->count - 1]) {
        return;
    }
    const double *last = d->w.data, *before = lg_column(old, old.cols - 2);
    d->w = lg_device_room(&d->pool, &d->w_rooms[++d->turn % 2], d->working, d->count);
    for (int64_t k = 0; d->w.data && k < d->count; k++) {
        const double ahead = (d->lambdas[-1] - d->lambdas[k]) / (d->lambdas[-2] - d->lambdas[-1]);
        double *w = lg_column(d->w, k);
        for (int64_t slot = 0; slot < d->working; slot++) {
            const lg_penalty p =
                lg_penalty_of(d->problem, d->features[slot], lg_is_general(d->problem));
            const lg_interval piece = lg_smooth_interval(p, last[slot]);
            const double free = last[slot] + ahead * (last[slot] - before[slot]);
            w[slot] = lg_is_moving(p, last[slot]) ? lg_min(piece.high, lg_max(piece.low, free))
                                                  : last[slot];
        }
    }
}

/* `pace` is what each of the last λ took. They only get harder. */
static bool beats_sweep(const lg_descent *d, int64_t active, int64_t left, double pace) {
    return lg_max(pace * (double)left, lg_likely_descent_seconds(d->problem, active, left)) <=
           lg_most_sweep_seconds(d->problem, active);
}

bool lg_descend_path(lg_job *job, const lg_request *request, lassogrid_result *result,
                     const double *w, const double *lambdas, int64_t count) {
    lg_descent d = {request->problem, .pool = {request->problem->backend, NULL}, .drift = INFINITY,
                    .progress = INFINITY};
    lg_enter_phase(job, LASSOGRID_PHASE_SOLVE);
    bool going = begin(&d, w);
    double pace = 0;
    const bool is_cold = !request->guess && lg_is_few(d.working);
    for (int64_t done = 0, active = d.working; going && done < count; done += d.count) {
        if (!request->guess && !is_cold && !beats_sweep(&d, active, count - done, pace)) {
            break;
        }
        d.lambdas = lambdas + done;
        /* Ties are looked for one λ at a time. */
        const bool may_tie = is_cold && lg_is_few(active) && !lg_has_ridge(d.problem);
        plan_batch(&d, may_tie ? 1 : count - done, active);
        const double before = d.seconds;
        extrapolate(&d);
        d.most_seconds = d.count == 1 ? INFINITY
                                      : lg_most_sweep_seconds(d.problem, active) * (double)d.count /
                                            (double)(count - done);
        going = solve_batch(&d, request->tol) &&
                !(may_tie && lg_is_few((int64_t)d.points[0].measures.nonzeros) && has_tie(&d)) &&
                add_rows(&d, request, result) && !lg_has_enough(request, result);
        lg_save_rows(job, result, result->count);
        active = (int64_t)d.points[d.count - 1].measures.nonzeros;
        pace = (d.seconds - before) / (double)d.count;
    }
    lg_release_pool(&d.pool);
    return lg_healthy(d.pool.backend);
}
