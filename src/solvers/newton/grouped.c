#include "solvers/newton/grouped.h"

/* Columns in a product: enough to fill a core's kernels, and no more, for its cache. */
enum { FEWEST_AT_ONCE = 4, COLUMNS_AT_ONCE = 64, GUESSES_AT_ONCE = 8 };
enum { LARGE_SET = 2000, FEW_SPLITS = 16 }; /* weights, and steps for each solution */
/* Of the cells, over the multiplications in a step of the splitting; and once that has tired. */
static const double MOST_CUBE = 30, TIRED_CUBE = 1000;
enum { MOST_ROUNDS = 400, MOST_IDLE = 7, MOST_REWEIGHTINGS = 4 };
/* Over √goal: the error from which polishing is tried, and that of a rough solution. The first is
 * large because a blend errs most in the norms of groups that are entering. */
static const double LEVEL = 20, ROUGH = 1.2;
/* A goal below this asks for digits in every group, and the gap bounds only their weighted mean. */
static const double TIGHT = 1e-9;
static const double PROGRESS = 0.6; /* of what is missed, that a step of polishing must reach */
/* In log λ: how far from its own a resolvent or the directions will serve. */
static const double RESOLVENT_REACH = 0.7, RADIAL_REACH = 0.2;

bool lg_prepare_groups(lg_grouped *g, const lg_penalty *penalties) {
    g->resolvent.lambda = g->reweighting.lambda = g->radial.lambda = 0;
    g->size = g->set->count;
    return lg_find_cells(&g->cells, g->pool, g->set, penalties);
}

bool lg_list_busy(lg_grouped *g, bool (*test)(const lg_solution *s)) {
    g->busy = 0;
    for (lg_solution *s = g->solutions; s < g->solutions + g->count; s++) {
        if (test(s)) {
            s->place = g->busy;
            g->listed[g->busy++] = s;
        }
    }
    return g->busy > 0 && lg_poll(g->pool->backend);
}

typedef struct {
    const lg_grouped *g;
    void (*step)(const lg_grouped *g, lg_solution *s);
} stepping;

static void step_part(void *job, int part, int parts) {
    const stepping *s = job;
    const lg_range some = lg_share(s->g->busy, 1, part, parts);
    for (int64_t j = some.first; j < some.first + some.count; j++) {
        s->step(s->g, s->g->listed[j]);
    }
}

void lg_for_busy(lg_grouped *g, void (*step)(const lg_grouped *g, lg_solution *s)) {
    const int team =
        lg_team(g->pool->backend->config.threads, LG_CELL_COST * (double)(g->size * g->busy));
    lg_run((int)lg_imin(team, g->busy), step_part, &(stepping){g, step});
}

lg_matrix lg_operand(lg_grouped *g, int which, bool uploads) {
    lg_backend *backend = g->pool->backend;
    const lg_matrix host = lg_columns(which ? g->second : g->first, 0, g->busy);
    if (!backend->rates.has_own_memory) {
        return host;
    }
    const lg_matrix both = lg_slot_room(g->pool, &g->device_room, g->set, 2 * g->count);
    const lg_matrix own = lg_columns(both, which * g->count, g->busy);
    backend->ops->upload(backend, lg_columns(own, 0, uploads ? g->busy : 0), host.data);
    return own;
}

bool lg_fetch_operand(lg_grouped *g, int which) {
    lg_backend *backend = g->pool->backend;
    return backend->rates.has_own_memory
               ? backend->ops->download(backend, (which ? g->second : g->first).data,
                                        lg_operand(g, which, false))
               : lg_healthy(backend);
}

bool lg_bend_operand(lg_grouped *g) {
    const lg_matrix w = lg_operand(g, 0, true), out = lg_operand(g, 1, false);
    if (g->factored) {
        lg_bend_by_sparse_gram(g->factored, lg_by_unit(g->set, w), lg_by_unit(g->set, out));
    } else {
        lg_negated_bends(g->set, w, out);
    }
    return lg_fetch_operand(g, 1);
}

/* ---- Judging ---- */

static void offer_weights(const lg_grouped *g, lg_solution *s) {
    memcpy(lg_column(g->first, s->place), s->w, (size_t)g->size * sizeof *s->w);
}

/* As the certificate has it, but for the rows' part. */
void lg_measure_solution(const lg_grouped *g, lg_solution *s) {
    const lg_problem *problem = g->set->problem;
    const lg_group_measures all =
        lg_measure_groups(&g->cells, s->w, s->gradient, s->lambda, s->room);
    const lg_measures m = *s->measures = all.measures;
    const double loose = m.loose * g->set->curvature / g->least_pivot;
    const double slip = sqrt(loose) * g->cells.reach / s->lambda;
    const double by_kinks =
        lg_max(0, m.ratio / s->lambda + slip - 1) +
        (lg_max(0, s->lambda * m.l1 - m.gain) + sqrt(loose) * m.size) / g->aim.objective;
    const double stiffness = problem->stiffness * (double)g->set->loss->rows.outputs;
    const double by_ridge = 2 * (m.fenchel + loose * stiffness) / (s->lambda * g->aim.objective);
    s->missed = lg_min(g->cells.has_kinks ? by_kinks : LG_HUGE,
                       lg_has_ridge(problem) || !g->cells.has_kinks ? by_ridge : LG_HUGE) +
                4 * loose / (g->set->curvature * g->aim.objective);
    s->error = g->cells.has_kinks ? all.violation + sqrt(loose) / (s->lambda * problem->min_penalty)
                                  : sqrt(s->missed);
}

LG_VECTORISED static void take_bend(const lg_grouped *g, lg_solution *s, const double *bent) {
#pragma omp simd
    for (int64_t i = 0; i < g->size; i++) {
        s->gradient[i] = s->linear[i] + bent[i];
    }
    for (int64_t i = 0; g->shifts && i < g->size; i++) {
        s->gradient[i] -= g->shifts[i % g->cells.units] * (s->w[i] - s->held[i]);
    }
    lg_measure_solution(g, s);
}

static void take_found(const lg_grouped *g, lg_solution *s) {
    take_bend(g, s, lg_column(g->second, s->place));
}
static void take_known(const lg_grouped *g, lg_solution *s) { take_bend(g, s, s->bend); }

static void leave_bend(const lg_grouped *g, lg_solution *s) {
    for (int64_t i = 0; s->bend && i < g->size; i++) {
        s->bend[i] = s->gradient[i] - s->linear[i];
    }
}

static bool is_unfinished(const lg_solution *s) { return !s->is_done; }
static bool is_polishing(const lg_solution *s) { return !s->is_done && s->is_polishing; }
static bool is_reweighting(const lg_solution *s) { return !s->is_done && s->is_reweighting; }

static bool find_gradients(lg_grouped *g, bool are_known) {
    if (!lg_list_busy(g, is_unfinished)) {
        return false;
    }
    if (are_known) {
        lg_for_busy(g, take_known);
        return true;
    }
    lg_for_busy(g, offer_weights);
    if (!lg_bend_operand(g)) {
        return false;
    }
    lg_for_busy(g, take_found);
    return true;
}

static void learn_sensitivity(lg_grouped *g) {
    double sum = 0, count = 0;
    for (int64_t j = 0; j < g->busy; j++) {
        const lg_solution *s = g->listed[j];
        const double ratio = s->metric > 0 ? s->error * s->lambda / sqrt(s->history.accepted) : 0;
        sum += isnormal(ratio) ? log(ratio) : 0;
        count += isnormal(ratio) ? 1 : 0;
    }
    g->sensitivity = count > 0 ? exp(sum / count) : g->sensitivity;
}

bool lg_meets_aim(const lg_grouped *g, const lg_solution *s, double margin) {
    const double rough = ROUGH * sqrt(g->aim.goal);
    /* Reweighting's error lingers in the directions of groups that are too small to matter. */
    const bool is_rough_enough = s->is_reweighting
                                     ? !g->aim.is_answer && margin * s->missed <= rough
                                     : margin * s->error <= rough;
    const bool lacks_digits =
        s->is_reweighting && g->aim.goal < TIGHT && margin * s->error > sqrt(g->aim.goal);
    return (margin * s->missed <= g->aim.goal && !lacks_digits) ||
           (g->aim.is_rough && is_rough_enough);
}

/* Polishing goes on while it gains. If it falls short, the directions must be better. */
static void decide(const lg_grouped *g, lg_solution *s, bool may_polish) {
    const double rough = ROUGH * sqrt(g->aim.goal);
    const bool has_failed =
        s->is_polishing && !(s->missed < (s->steps > 1 ? PROGRESS : 2) * s->last);
    s->is_done = lg_meets_aim(g, s, 1);
    s->is_reweighting &= s->steps < MOST_REWEIGHTINGS;
    if (s->is_reweighting) {
        return;
    }
    if (has_failed && !s->is_done && !(s->missed < s->unpolished)) {
        memcpy(s->w, s->base, (size_t)g->size * sizeof *s->w);
        memcpy(s->gradient, s->history.images, (size_t)g->size * sizeof *s->w);
        lg_measure_solution(g, s);
    }
    s->level = has_failed ? 0.3 * lg_min(s->level, s->error) : s->level;
    const bool polishes = may_polish && !has_failed && (s->is_polishing || s->error <= s->level);
    if (!polishes) {
        if (s->missed < 0.5 * s->best) {
            s->idle = 0;
            s->best = s->missed;
        }
        s->is_done |= s->idle >= MOST_IDLE || !isfinite(s->error);
        const double needed =
            g->cells.has_kinks ? g->aim.goal / s->missed : sqrt(g->aim.goal / s->missed);
        const double enough = g->aim.is_rough ? lg_max(rough, may_polish ? s->level : 0)
                              : may_polish    ? lg_min(s->level, rough)
                                              : 0;
        s->wanted = lg_min(lg_max(needed, enough / s->error), 1);
    } else if (!s->is_polishing) {
        s->steps = s->metric = 0;
        s->unpolished = s->missed;
    }
    s->is_polishing = polishes;
    s->last = s->missed;
}

/* ---- The solve ---- */

/* Its steps are dearer than the splitting's, which on a large set are few unless columns are alike.
 * Ridge terms can bring in far more cells than there are rows, and it factors a matrix of those. */
static bool prefers_reweighting(const lg_grouped *g) {
    const double step = (double)(lg_imin(g->set->problem->rows, g->cells.units) * g->size);
    const bool is_crowded =
        lg_has_ridge(g->set->problem) &&
        pow((double)g->cells.count, 3) > step * (g->tires ? TIRED_CUBE : MOST_CUBE);
    return (g->tires || g->aim.is_alone || g->size < LARGE_SET) && !is_crowded && lg_can_reweigh(g);
}

static void open_solutions(lg_grouped *g, const double *lambdas, lg_matrix linear, lg_matrix w,
                           int64_t first) {
    const bool reweighs = prefers_reweighting(g);
    const int64_t size = lg_round_up(g->size, 8),
                  variables = reweighs ? lg_round_up(lg_count_reweighted(g), 8) : size,
                  cells = LG_CELL_ROOM * lg_round_up(g->cells.units, 8);
    const int64_t each = 3 * size + cells + variables + 2 * lg_history_room(variables);
    double *room = lg_host_room(g->pool, &g->array_room, (2 * size + each) * w.cols, sizeof *room);
    g->solutions = lg_host_room(g->pool, &g->solution_room, w.cols, sizeof(lg_solution));
    g->count = room && g->solutions ? w.cols : 0;
    g->first = lg_dense(room, g->size, g->count);
    g->second = lg_dense(room + size * g->count, g->size, g->count);
    for (int64_t j = 0; j < g->count; j++) {
        double *own = room + 2 * size * g->count + j * each, *z = own + 3 * size + cells;
        g->solutions[j] =
            (lg_solution){lambdas[j],
                          lg_column(w, j),
                          lg_column(linear, j),
                          g->aim.bends.data ? lg_column(g->aim.bends, first + j) : NULL,
                          own,
                          own + size,
                          own + 2 * size,
                          own + 3 * size,
                          g->measures + first + j,
                          .level = (g->aim.goal < TIGHT ? 1 : LEVEL) * sqrt(g->aim.goal),
                          .best = INFINITY,
                          .is_reweighting = reweighs,
                          .z = z,
                          .history = {z + variables, z + variables + lg_history_room(variables)}};
        memcpy(own + size, lg_column(w, j), g->shifts ? (size_t)g->size * sizeof *own : 0);
    }
}

/* Of the call's solutions, those that have been opened. */
static void iterate(lg_grouped *g, const double *lambdas, lg_matrix linear, lg_matrix w) {
    const bool is_worth_it = lg_is_worth_polishing(g, w.cols);
    const int64_t middle = w.cols / 2;
    for (int round = 0; find_gradients(g, round == 0 && g->aim.has_bends) && round < MOST_ROUNDS;
         round++) {
        const bool may_polish = is_worth_it && (!g->aim.is_rough || g->is_slow);
        learn_sensitivity(g);
        for (int64_t j = 0; j < g->busy; j++) {
            decide(g, g->listed[j], may_polish);
        }
        if (lg_list_busy(g, is_reweighting)) {
            lg_reweigh(g);
            continue;
        }
        if (lg_list_busy(g, lg_is_splitting)) {
            const lg_solution *s = g->listed[g->busy / 2];
            if (lg_is_near(s->lambda, g->resolvent.lambda, RESOLVENT_REACH) ||
                lg_make_resolvent(g, s)) {
                lg_split(g);
            }
        }
        if (lg_list_busy(g, is_polishing) &&
            (lg_is_near(lambdas[middle], g->radial.lambda, RADIAL_REACH) ||
             lg_make_radial(g, lambdas[middle], w, lg_column(linear, middle)))) {
            lg_polish(g);
        }
    }
}

/* The last two solutions are a better guess for the next than what the caller had. */
LG_VECTORISED static void follow_on(const lg_grouped *g, const double *lambdas, lg_matrix w,
                                    int64_t first, int64_t count) {
    const double *last = lg_column(w, first - 1), *before = lg_column(w, first - 2);
    const lg_cells *cells = &g->cells;
    double *norms = g->solutions->room, *earlier = norms + cells->units,
           *factors = earlier + cells->units;
    lg_cell_norms(cells, last, cells->squares, norms);
    lg_cell_norms(cells, before, cells->squares, earlier);
    for (int64_t j = first; j < first + count; j++) {
        const double t =
            (lambdas[j] - lambdas[first - 2]) / (lambdas[first - 1] - lambdas[first - 2]);
        for (int64_t i = 0; i < cells->count; i++) {
            factors[i] =
                norms[i] > 0 && lg_mix(earlier[i], norms[i], t) > 0 ? 1 : 1 - cells->cells[i].kink;
        }
        for (int64_t i = 0; i < g->size; i++) {
            lg_column(w, j)[i] = lg_mix(before[i], last[i], t);
        }
        lg_scale_cells(cells, lg_column(w, j), factors, lg_column(w, j));
    }
}

/* How many of these go in step. Reweighting takes them in equal parts that one factor serves. */
static int64_t count_in_step(const lg_grouped *g, const double *lambdas, int64_t left) {
    if (g->pool->backend->rates.has_own_memory) {
        return lg_imin(left, LG_MOST_COLUMNS);
    }
    const bool reweighs = prefers_reweighting(g);
    const int64_t columns = g->aim.is_guess && !reweighs ? GUESSES_AT_ONCE : COLUMNS_AT_ONCE;
    const int64_t count = lg_imin(left, lg_imax(FEWEST_AT_ONCE, columns / g->cells.width));
    const double span = reweighs ? log(lambdas[0] / lambdas[count - 1]) : 0;
    return (int64_t)ceil((double)count / lg_max(1, ceil(span / LG_REWEIGHTING_REACH)));
}

bool lg_solve_groups(lg_grouped *g, lg_aim aim, const double *lambdas, lg_matrix linear,
                     lg_matrix w) {
    g->aim = aim;
    g->measures = lg_host_room(g->pool, &g->measure_room, w.cols, sizeof *g->measures);
    for (int64_t first = 0, count = 0;
         g->size > 0 && first < w.cols && lg_healthy(g->pool->backend); first += count) {
        count = count_in_step(g, lambdas + first, w.cols - first);
        open_solutions(g, lambdas + first, lg_columns(linear, first, count),
                       lg_columns(w, first, count), first);
        if (aim.is_guess && first >= 2 && g->count > 0) {
            follow_on(g, lambdas, w, first, count);
        }
        g->split_steps = 0;
        iterate(g, lambdas, linear, w);
        g->tires |= g->is_slow || (double)g->split_steps > FEW_SPLITS * (double)count;
        for (int64_t j = 0; !aim.has_bends && j < g->count; j++) {
            leave_bend(g, &g->solutions[j]);
        }
    }
    return lg_healthy(g->pool->backend);
}
