/* The model by coordinate descent, with Nesterov's momentum from one cycle to the next. */
#include "solvers/newton/cycle.h"

/* A rough solve ends when a cycle gains the first share of what its first did, or the second of its
 * goal. */
static const double FORCING = 0.03, ROUGH_SHARE = 0.3;
static const double RISE =
    2; /* of a cycle's gain over the least before, which stops the momentum */
/* After so many cycles the order is fixed, and only a far greater rise stops it. */
enum { SHUFFLED_CYCLES = 60 };
static const double SYMMETRIC_RISE = 100;
/* Of the gap that is allowed: the skew from which cycles are radial, and up to which they stay so.
 */
static const double RADIAL_SKEW = 0.4, MOST_SKEW = 0.8;
static const double FAR = 30; /* times the goal; nearer than that, cycles go on as they are */
static const double FIRST_PAUSE = 30, PAUSE_GROWTH = 1.25; /* in cycles */
static const double MEMBER_COST = 1e4; /* of a few cycles, in flops of a product */
enum { CYCLES_PER_POLL = 8, MOST_THREADS = 16, FEWEST_JUDGED = 16, FEWEST_FOLLOWED = 8 };

typedef struct {
    double run; /* cycles since the momentum was stopped */
    double first_gain, least_gain;
    double relapses; /* from radial cycles */
} history;

/* As the certificate has it, but for the rows' part. */
static double missed_of(const lg_cycling *b, const lg_tally *t, int l) {
    const lg_model *model = b->model;
    const lg_problem *problem = model->set->problem;
    const double lambda = b->lambdas[l], objective = model->aim.objective;
    const double loose = t->loose[l] * model->set->curvature / model->q.least_pivot;
    const double reach =
        model->set->has_groups ? model->grouped.cells.reach : 1 / problem->min_penalty;
    const double by_kinks =
        (sqrt(t->ratio[l]) + sqrt(loose) * reach) / lambda + t->skew[l] / objective;
    const double stiffness = problem->stiffness * (double)model->set->loss->rows.outputs;
    const double by_ridge = (0.5 * t->fenchel[l] + loose * stiffness) / (lambda * objective);
    return lg_min(problem->options->l1_ratio > 0 ? by_kinks : LG_HUGE,
                  lg_has_ridge(problem) && b->is_radial[l] == 0 ? by_ridge : LG_HUGE);
}

/* Errors in the groups' directions are the slowest to go, and the gap has only their squares. So
 * once those are small, cycles are radial. Returns whether a lane changes its kind of cycle. */
static bool choose_steps(lg_cycling *b, const lg_tally *t, int l, double missed, history *h) {
    const lg_model *model = b->model;
    if (model->aim.is_rough || !model->set->has_groups || !model->grouped.cells.has_kinks) {
        return false;
    }
    const double skew = t->skew[l] / (model->aim.goal * model->aim.objective);
    const bool changes = b->is_radial[l] > 0 ? skew > MOST_SKEW
                                             : skew < RADIAL_SKEW * exp(-h->relapses) &&
                                                   missed > FAR * model->aim.goal;
    h->relapses += changes * b->is_radial[l];
    b->is_radial[l] = changes ? 1 - b->is_radial[l] : b->is_radial[l];
    return changes;
}

/* Sets a lane's next steps and momentum, and returns whether it has reached the aim. */
static bool review(lg_cycling *b, const lg_tally *t, int l, double missed, double rise,
                   history *h) {
    const lg_aim aim = b->model->aim;
    const double gain = t->gain[l];
    const bool restarts = choose_steps(b, t, l, missed, h) || t->turn[l] > 0;
    h->first_gain = h->first_gain > 0 ? h->first_gain : gain;
    h->run = restarts || (h->run > 0 && gain > rise * h->least_gain) ? 0 : h->run + 1;
    h->least_gain = h->run > 1 ? lg_min(h->least_gain, gain) : gain;
    b->momentum[l] = h->run / (h->run + 3);
    const double enough = lg_max(FORCING * h->first_gain, ROUGH_SHARE * aim.goal * aim.objective);
    /* Weights that have run away are for the caller to deal with. */
    return !isfinite(gain) || (aim.is_rough && gain <= enough) || missed <= aim.goal;
}

/* In doubles, for bundles of so many lanes. */
static int64_t room_of(const lg_variables *set, int64_t lanes) {
    const int64_t states =
        set->loss->rows.outputs * (int64_t)(sizeof(lg_output_lines) / sizeof(double));
    const int64_t scratch = lanes > 0 ? lg_round_up(lg_cox_scratch(set->loss), LG_LANES) : 0;
    return states + lanes * (5 * set->count + 3 * set->loss->length) + scratch;
}

/* One thread's λ. */
typedef struct {
    lg_cycling cycling;
    lg_matrix linear, w;
    double *guesses; /* lines of the weights as they came in */
    history histories[LG_LANES];
    int64_t cycles;
    double least_missed;          /* by the worst lane, after any cycle */
    double marked, marked_missed; /* those two, when the pace was last judged */
    bool follows; /* the lines still hold the last bundle's, whose λ were next to these */
    bool is_done, has_paused, has_ended;
} bundle;

static void lay_out(bundle *own, double *room) {
    lg_cycling *b = &own->cycling;
    const lg_variables *set = b->model->set;
    const int64_t slots = set->count * lg_lanes_of(b), rows = set->loss->length * lg_lanes_of(b);
    b->outputs = memset(room, 0, (size_t)room_of(set, 0) * sizeof *room);
    b->w = room + room_of(set, 0);
    own->guesses = b->w + slots;
    b->last_w = own->guesses + slots;
    b->linear = b->last_w + slots;
    b->pulls = b->linear + slots;
    b->lines = b->pulls + slots;
    b->last_fits = b->lines + rows;
    b->rest = lg_is_coupled(set->loss) ? b->last_fits + rows : NULL;
    b->scratch = b->last_fits + 2 * rows;
}

/* Guesses for neighbouring λ err alike, and most where cycles are slowest. So each weight starts
 * from its neighbour's solution, moved on as its guess is. `last_w` has the new guesses. */
LG_VECTORISED static void follow_on(const bundle *own) {
    const lg_cycling *b = &own->cycling;
    const lg_variables *set = b->model->set;
    const int64_t units = lg_count_units(set);
    for (int64_t slot = 0; slot < set->count; slot++) {
        const lg_coordinate *c = &b->model->coordinates.by_unit[slot % units];
        const int64_t k = slot < set->intercepts ? slot : c->output + slot / units;
        const double offset = slot < set->intercepts ? -1 : c->offset;
        lg_lane_values steps;
        for (int64_t l = 0, at = slot * LG_LANES; l < LG_LANES; l++, at++) {
            b->w[at] = b->w[at] != 0 ? b->w[at] + (b->last_w[at] - own->guesses[at]) : 0;
            steps[l] = b->w[at] - b->last_w[at];
            b->outputs[k].shift[l] -= offset * steps[l];
        }
        if (slot >= set->intercepts) {
            lg_scatter_lines(c, steps, LG_LANES, b->lines + k * set->problem->rows * LG_LANES);
        }
    }
}

static void begin(const bundle *own) {
    const lg_cycling *b = &own->cycling;
    const int lanes = lg_lanes_of(b);
    const size_t bytes = (size_t)(b->fits.rows * lanes) * sizeof(double);
    const size_t weight_bytes = (size_t)(own->w.rows * lanes) * sizeof(double);
    lg_to_lines(own->w, lanes, b->last_w);
    lg_to_lines(own->linear, lanes, b->linear);
    lg_to_lines(b->fits, lanes, b->lines);
    if (own->follows) {
        follow_on(own);
    } else {
        memcpy(b->w, b->last_w, weight_bytes);
    }
    memcpy(own->guesses, b->last_w, weight_bytes);
    memcpy(b->last_fits, b->lines, bytes);
    if (b->rest) {
        memset(b->rest, 0, bytes);
    }
    for (int64_t k = 0; k < b->model->set->intercepts; k++) {
        memcpy(b->outputs[k].intercept, b->w + k * lanes, (size_t)lanes * sizeof(double));
    }
}

/* New orders suit a short solve, but a long run of momentum is stable only if every step is the
 * same, and symmetric. */
static lg_tally go_and_return(lg_cycling *b) {
    const lg_tally first = lg_take_cycle(b, 0);
    memset(b->momentum, 0, sizeof b->momentum);
    b->is_returning = true;
    lg_tally t = lg_take_cycle(b, 0);
    b->is_returning = false;
    for (int l = 0; l < LG_LANES; l++) {
        t.gain[l] += first.gain[l];
        t.turn[l] += first.turn[l];
    }
    return t;
}

/* Each time that its cycles have doubled, the pace since the last time says how many more it needs.
 */
static bool is_hopeless(bundle *own) {
    const lg_model *model = own->cycling.model;
    const double cycles = (double)own->cycles, most = model->most_cycles;
    if (cycles < 2 * own->marked || model->aim.is_rough || most >= LG_MOST_CYCLES) {
        return cycles >= most;
    }
    const double pace = log(own->marked_missed / own->least_missed) / (cycles - own->marked);
    own->marked = cycles;
    own->marked_missed = own->least_missed;
    return cycles >= most || (cycles >= lg_max(FEWEST_JUDGED, most / FEWEST_JUDGED) &&
                              pace * most < log(own->least_missed / model->aim.goal));
}

/* A lone λ's model is the less true the further its weights slide, and rows that have lost their
 * curvature let them slide for thousands of cycles. So it is renewed, ever less often. */
static bool is_due_to_pause(const bundle *own) {
    const lg_model *model = own->cycling.model;
    return model->is_alone && !lg_is_quadratic(model->set->loss) &&
           (double)own->cycles >= FIRST_PAUSE * pow(PAUSE_GROWTH, model->pauses) &&
           own->least_missed > FAR * model->aim.goal;
}

static void advance_part(void *job, int part, int parts) {
    (void)parts;
    bundle *own = (bundle *)job + part;
    lg_cycling *b = &own->cycling;
    if (own->cycles == 0) {
        begin(own);
    }
    for (int turn = 0; turn < CYCLES_PER_POLL && !own->has_ended; turn++) {
        const bool shuffles = own->cycles < SHUFFLED_CYCLES;
        const lg_tally t = shuffles ? lg_take_cycle(b, own->cycles) : go_and_return(b);
        own->cycles += shuffles ? 1 : 2;
        own->is_done = true;
        double missed = 0;
        for (int l = 0; l < lg_lanes_of(b); l++) {
            const double its = missed_of(b, &t, l);
            own->is_done &=
                review(b, &t, l, its, shuffles ? RISE : SYMMETRIC_RISE, &own->histories[l]);
            missed = lg_max(missed, its);
        }
        own->least_missed = own->cycles > 1 ? lg_min(own->least_missed, missed) : missed;
        own->has_paused = !own->is_done && is_due_to_pause(own);
        own->has_ended = own->is_done || own->has_paused || is_hopeless(own);
        if (own->has_ended) {
            lg_end_cycles(b, own->w);
        }
    }
}

static bool solve_bundles(lg_model *model, bundle *bundles, int count) {
    for (int ended = 0; ended < count && lg_poll(model->pool.backend);) {
        lg_run(count, advance_part, bundles);
        ended = 0;
        for (int i = 0; i < count; i++) {
            ended += bundles[i].has_ended;
        }
    }
    bool is_done = true;
    for (int i = 0; i < count; i++) {
        is_done &= bundles[i].is_done || bundles[i].has_paused;
        model->has_paused = bundles[i].has_paused;
        model->pauses += bundles[i].has_paused;
        model->cycles += (double)bundles[i].cycles;
    }
    return is_done;
}

/* Threads cannot weigh the columns as they come to them. */
static int form_team(lg_model *model, int64_t lambdas) {
    const lg_variables *set = model->set;
    const int64_t bundles = (lambdas + LG_LANES - 1) / LG_LANES;
    const int threads =
        lg_team(model->pool.backend->config.threads, MEMBER_COST * (double)(bundles * set->count));
    const int team = (int)lg_imin(lg_imin(bundles, MOST_THREADS), threads);
    for (int64_t unit = set->intercepts; team > 1 && unit < lg_count_units(set); unit++) {
        if (model->coordinates.by_unit[unit].curvature < 0) {
            lg_weigh_coordinate(&model->coordinates, &model->coordinates.by_unit[unit]);
        }
    }
    return team;
}

/* Every `step`th column, from `first` on. */
static lg_matrix dealt(lg_matrix m, int64_t first, int64_t step) {
    return (lg_matrix){lg_column(m, first), m.rows, (m.cols - first + step - 1) / step,
                       m.ld * step};
}

/* The λ are dealt out in turn, so that each bundle's are next to the last one's. */
bool lg_cycle_model(lg_model *model, const double *lambdas, lg_matrix linear, lg_matrix w,
                    lg_matrix fits) {
    const int team = form_team(model, w.cols);
    const int64_t each = room_of(model->set, w.cols > 1 ? LG_LANES : 1);
    const int64_t all = (w.cols + LG_LANES - 1) / LG_LANES;
    double *room = lg_host_room(&model->pool, &model->host_room, team * each, sizeof *room);
    bool is_done = room != NULL;
    bundle bundles[MOST_THREADS];
    for (int64_t next = 0; next < all && is_done;) {
        int count = 0;
        for (; count < team && next < all; count++, next++) {
            bundle *own = &bundles[count];
            *own = (bundle){{model, dealt(w, next, all).cols, .fits = dealt(fits, next, all)},
                            .linear = dealt(linear, next, all),
                            dealt(w, next, all),
                            .follows = next >= team && own->cycles >= FEWEST_FOLLOWED};
            for (int64_t l = 0; l < LG_LANES; l++) {
                own->cycling.lambdas[l] = lambdas[next + all * lg_imin(l, own->w.cols - 1)];
            }
            lay_out(own, room + count * each);
        }
        is_done = solve_bundles(model, bundles, count);
    }
    return is_done;
}
