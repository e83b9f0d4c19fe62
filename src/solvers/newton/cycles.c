/* The model by coordinate descent, with Nesterov's momentum from one cycle to the next. */
#include "solvers/newton/cycle.h"

/* A rough solve ends when a cycle gains the first share of what its first did, or the second of its
 * goal. */
static const double FORCING = 0.03, ROUGH_SHARE = 0.3;
static const double RISE =
    2; /* of a cycle's gain over the least before, which stops the momentum */

typedef struct {
    double run; /* cycles since the momentum was stopped */
    double first_gain, least_gain;
} history;

/* As the certificate has it, but for the rows' part. */
static double missed_of(const lg_cycling *b, const lg_tally *t, int l) {
    const lg_model *model = b->model;
    const lg_problem *problem = model->set->problem;
    const double lambda = b->lambdas[l], objective = model->aim.objective;
    const double loose = t->loose[l] * model->set->curvature / model->q.least_pivot;
    const double reach =
        model->set->has_groups ? model->grouped.cells.reach : 1 / problem->min_penalty;
    const double by_kinks = (sqrt(t->ratio[l]) + sqrt(loose) * reach) / lambda;
    const double stiffness = problem->stiffness * (double)model->set->loss->rows.outputs;
    const double by_ridge = (0.5 * t->fenchel[l] + loose * stiffness) / (lambda * objective);
    return lg_min(problem->options->l1_ratio > 0 ? by_kinks : LG_HUGE,
                  lg_has_ridge(problem) ? by_ridge : LG_HUGE);
}

/* Sets a lane's next momentum, and returns whether it has reached the aim. */
static bool review(lg_cycling *b, const lg_tally *t, int l, history *h) {
    const lg_aim aim = b->model->aim;
    const double gain = t->gain[l];
    h->first_gain = h->first_gain > 0 ? h->first_gain : gain;
    h->run = t->turn[l] > 0 || (h->run > 0 && gain > RISE * h->least_gain) ? 0 : h->run + 1;
    h->least_gain = h->run > 1 ? lg_min(h->least_gain, gain) : gain;
    b->momentum[l] = h->run / (h->run + 3);
    const double enough = lg_max(FORCING * h->first_gain, ROUGH_SHARE * aim.goal * aim.objective);
    /* Weights that have run away are for the caller to deal with. */
    return !isfinite(gain) || (aim.is_rough && gain <= enough) || missed_of(b, t, l) <= aim.goal;
}

static bool make_room(lg_cycling *b, const double *lambdas) {
    lg_model *model = b->model;
    const lg_loss *loss = model->set->loss;
    const int64_t lanes = lg_lanes_of(b);
    const int64_t slots = model->set->count * lanes, rows = loss->length * lanes;
    const int64_t states = loss->rows.outputs * (int64_t)(sizeof(lg_output_lines) / sizeof(double));
    double *room = lg_host_room(&model->pool, &model->host_room, states + 4 * slots + 3 * rows, 8);
    if (!room) {
        return false;
    }
    b->outputs = memset(room, 0, (size_t)states * sizeof *room);
    b->w = room + states;
    b->last_w = b->w + slots;
    b->linear = b->last_w + slots;
    b->pulls = b->linear + slots;
    b->lines = b->pulls + slots;
    b->last_fits = b->lines + rows;
    b->rest = lg_is_coupled(loss) ? b->last_fits + rows : NULL;
    for (int64_t l = 0; l < LG_LANES; l++) {
        b->lambdas[l] = lambdas[lg_imin(l, b->count - 1)];
    }
    return true;
}

static void begin(const lg_cycling *b, lg_matrix linear, lg_matrix w) {
    const int lanes = lg_lanes_of(b);
    const size_t bytes = (size_t)(b->fits.rows * lanes) * sizeof(double);
    lg_to_lines(w, lanes, b->w);
    lg_to_lines(linear, lanes, b->linear);
    lg_to_lines(b->fits, lanes, b->lines);
    memcpy(b->last_w, b->w, (size_t)(w.rows * lanes) * sizeof(double));
    memcpy(b->last_fits, b->lines, bytes);
    if (b->rest) {
        memset(b->rest, 0, bytes);
    }
    for (int64_t k = 0; k < b->model->set->intercepts; k++) {
        memcpy(b->outputs[k].intercept, b->w + k * lanes, (size_t)lanes * sizeof(double));
    }
}

static bool solve_lanes(lg_cycling *b, lg_matrix linear, lg_matrix w) {
    lg_model *model = b->model;
    history histories[LG_LANES] = {0};
    bool is_done = false;
    begin(b, linear, w);
    for (int64_t number = 0;
         !is_done && (double)number < model->most_cycles && lg_poll(model->pool.backend);
         number++) {
        const lg_tally t = lg_take_cycle(b, number);
        is_done = true;
        for (int l = 0; l < lg_lanes_of(b); l++) {
            is_done &= review(b, &t, l, &histories[l]);
        }
        model->cycles++;
    }
    lg_end_cycles(b, w);
    return is_done;
}

bool lg_cycle_model(lg_model *model, const double *lambdas, lg_matrix linear, lg_matrix w,
                    lg_matrix fits) {
    bool is_done = true;
    for (int64_t first = 0; first < w.cols && is_done; first += LG_LANES) {
        const int64_t count = lg_imin(LG_LANES, w.cols - first);
        lg_cycling b = {model, count, .fits = lg_columns(fits, first, count)};
        is_done = make_room(&b, lambdas + first) &&
                  solve_lanes(&b, lg_columns(linear, first, count), lg_columns(w, first, count));
    }
    return is_done;
}
