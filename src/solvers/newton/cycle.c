#include "solvers/newton/cycle.h"

enum { SHUFFLED = 256 }; /* members in a run; a power of 2, so that any odd stride meets them all */
enum { AHEAD = 3 };      /* steps by which a member's data is asked for early */
static const uint64_t GOLDEN = 0x9e3779b97f4a7c15; /* its multiples are evenly spread */

/* ---- Between cycles ---- */

/* Leaves an output's whole fits in its lines, moved on by the momentum. */
LG_INLINE void extrapolate_fits(const lg_cycling *b, int64_t output, int lanes) {
    const lg_variables *set = b->model->set;
    const int64_t rows = set->problem->rows, first = output * rows * lanes;
    const double *roots = lg_roots_of(&set->loss->host_rows).data;
    const double *d = b->model->coordinates.weights + output * rows;
    double *lines = b->lines + first, *last = b->last_fits + first;
    static const lg_lane_values nothing;
    const double *rest = b->rest ? b->rest + first : nothing;
    const int64_t rest_step = b->rest ? lanes : 0;
    lg_output_lines *o = &b->outputs[output];
    lg_lane_values unused;
    double *kept = b->is_returning ? unused : last;
    const int64_t kept_step = b->is_returning ? 0 : lanes;
    lg_lane_values shift, momentum, pull = {0};
    memcpy(shift, o->shift, sizeof shift);
    memcpy(momentum, b->momentum, sizeof momentum);
    for (int64_t i = 0; i < rows; i++) {
        const double root = roots[i], weight = root * d[i];
#pragma omp simd
        for (int l = 0; l < lanes; l++) {
            const double fit = lines[i * lanes + l] + rest[i * rest_step + l] + shift[l] * root;
            const double ahead = fit + momentum[l] * (fit - last[i * lanes + l]);
            kept[i * kept_step + l] = fit;
            lines[i * lanes + l] = ahead;
            pull[l] += weight * ahead;
        }
    }
    for (int l = 0; l < lanes; l++) {
        const double moved = o->intercept[l] - o->last_intercept[l];
        o->last_intercept[l] = b->is_returning ? o->last_intercept[l] : o->intercept[l];
        o->intercept[l] += momentum[l] * moved;
        o->shift[l] = 0;
        o->pull[l] = pull[l];
    }
}

/* `bent` is D·fit on one line, which becomes that over d. The rest of the fit is kept. */
LG_INLINE void split_line(const lg_cycling *b, int64_t at, const double *bent, double root,
                          int lanes, double *pull) {
    const double d = b->model->coordinates.weights[at], inverse = d > DBL_MIN ? 1 / d : 0;
    double *line = b->lines + at * lanes, *rest = b->rest + at * lanes;
#pragma omp simd
    for (int l = 0; l < lanes; l++) {
        pull[l] += root * bent[l];
        rest[l] = line[l] - inverse * bent[l];
        line[l] = inverse * bent[l];
    }
}

/* For the classes, D·fit is p·(fit − its mean by p). */
LG_INLINE void uncouple_classes(const lg_cycling *b, int lanes) {
    const lg_loss_rows *rows = &b->model->set->loss->host_rows;
    const double *shares = lg_row_curvatures(rows, 0), *roots = lg_roots_of(rows).data;
    for (int64_t i = 0; i < rows->rows; i++) {
        lg_lane_values mean = {0}, bent;
        for (int64_t k = 0; k < rows->outputs; k++) {
            const double share = shares[k * rows->ld + i],
                         *fit = b->lines + (k * rows->rows + i) * lanes;
#pragma omp simd
            for (int l = 0; l < lanes; l++) {
                mean[l] += share * fit[l];
            }
        }
        for (int64_t k = 0; k < rows->outputs; k++) {
            const int64_t at = k * rows->rows + i;
#pragma omp simd
            for (int l = 0; l < lanes; l++) {
                bent[l] = shares[k * rows->ld + i] * (b->lines[at * lanes + l] - mean[l]);
            }
            split_line(b, at, bent, roots[i], lanes, b->outputs[k].pull);
        }
    }
}

LG_INLINE void uncouple(const lg_cycling *b, int lanes) {
    lg_loss *loss = b->model->set->loss;
    for (int64_t k = 0; k < loss->rows.outputs; k++) {
        memset(b->outputs[k].pull, 0, sizeof b->outputs[k].pull);
    }
    if (loss->rows.family == LASSOGRID_MULTINOMIAL) {
        uncouple_classes(b, lanes);
        return;
    }
    lg_from_lines(b->lines, lanes, b->fits);
    lg_bend_cox_here(loss, b->fits, b->scratch);
    lg_lane_values pull = {0}, bent;
    for (int64_t i = 0; i < loss->rows.rows; i++) {
        for (int l = 0; l < lanes; l++) {
            bent[l] = lg_column(b->fits, lg_imin(l, b->count - 1))[i];
        }
        split_line(b, i, bent, lg_roots_of(&loss->host_rows).data[i], lanes, pull);
    }
    memcpy(b->outputs->pull, pull, sizeof pull);
}

/* From here on they follow each step exactly. */
LG_INLINE void solve_intercepts(const lg_cycling *b, int lanes, lg_tally *t) {
    const lg_variables *set = b->model->set;
    for (int64_t k = 0; k < set->intercepts; k++) {
        lg_output_lines *o = &b->outputs[k];
        for (int l = 0; l < lanes; l++) {
            const double gradient = b->linear[k * lanes + l] - o->pull[l];
            const double step = gradient / b->model->coordinates.masses[k];
            o->shift[l] += step;
            o->intercept[l] += step;
            o->pull[l] += gradient;
            t->gain[l] += gradient * step;
            t->loose[l] += gradient * gradient;
        }
    }
}

/* ---- A cycle ---- */

/* Gives a slot its momentum. out = its gradient, plus its curvature times its weight. */
LG_INLINE void find_pull(const lg_cycling *b, lg_coordinate *c, int64_t slot, int64_t output,
                         int lanes, double *out) {
    const lg_coordinates *all = &b->model->coordinates;
    const int64_t first = output * all->set->problem->rows;
    const lg_output_lines *o = &b->outputs[output];
    double *w = b->w + slot * lanes, *last = b->last_w + slot * lanes;
    if (c->curvature < 0) {
        lg_weigh_coordinate(all, c);
    }
    lg_gather_lines(c, all->weights + first, b->lines + first * lanes, lanes, out);
    const double overlap = c->overlap, offset = c->offset, curvature = c->curvature;
    lg_lane_values unused;
    double *kept = b->is_returning ? unused : last;
#pragma omp simd
    for (int l = 0; l < lanes; l++) {
        const double ahead = w[l] + b->momentum[l] * (w[l] - last[l]);
        kept[l] = w[l];
        w[l] = ahead;
        out[l] = b->linear[slot * lanes + l] + curvature * ahead + offset * o->pull[l] -
                 overlap * o->shift[l] - out[l];
    }
}

/* Leaves the steps in `next`. */
LG_INLINE void move_to(const lg_cycling *b, const lg_coordinate *c, int64_t slot, int64_t output,
                       double *next, int lanes, lg_tally *t) {
    const lg_coordinates *all = &b->model->coordinates;
    lg_output_lines *o = &b->outputs[output];
    double *w = b->w + slot * lanes;
    const double *last = b->last_w + slot * lanes, curvature = c->curvature, centre = c->centre;
    const double follows = c->offset - centre, overlap = c->overlap - centre * all->masses[output];
#pragma omp simd
    for (int l = 0; l < lanes; l++) {
        const double step = next[l] - w[l];
        t->gain[l] += curvature * step * step;
        t->turn[l] -= curvature * step * (next[l] - last[l]);
        o->shift[l] -= centre * step;
        o->intercept[l] += follows * step;
        o->pull[l] += overlap * step;
        w[l] = next[l];
        next[l] = step;
    }
    uint64_t bits[LG_LANES], moves = 0;
    memcpy(bits, next, (size_t)lanes * sizeof *next);
    for (int l = 0; l < lanes; l++) {
        moves |= bits[l];
    }
    if (moves << 1) { /* not even a negative zero */
        lg_scatter_lines(c, next, lanes, b->lines + output * all->set->problem->rows * lanes);
    }
}

/* Counts violations whose squares are given, of a penalty with these terms. */
LG_INLINE void count_violations(const double *squares, double l1, double l2, int lanes,
                                lg_tally *t) {
    const double by_l2 = l2 > 0 ? 1 / l2 : 0, is_free = l1 + l2 > 0 ? 0 : 1;
#pragma omp simd
    for (int l = 0; l < lanes; l++) {
        t->fenchel[l] += by_l2 * squares[l];
        t->loose[l] += is_free * squares[l];
    }
}

LG_INLINE void step_weight(const lg_cycling *b, int64_t slot, int lanes, lg_tally *t) {
    lg_coordinate *c = &b->model->coordinates.by_unit[slot];
    const lg_penalty p = b->model->q.penalties[slot];
    lg_lane_values next, squares;
    find_pull(b, c, slot, c->output, lanes, next);
    const double *w = b->w + slot * lanes, curvature = c->curvature;
    const double by_l1 = p.l1 > 0 ? 1 / (p.l1 * p.l1) : 0;
#pragma omp simd
    for (int l = 0; l < lanes; l++) {
        const double cut = b->lambdas[l] * p.l1, inverse = 1 / (curvature + b->lambdas[l] * p.l2);
        const double shrunk = next[l] - lg_max(-cut, lg_min(cut, next[l]));
        next[l] = lg_max(p.lower, lg_min(p.upper, shrunk * inverse));
        squares[l] = (curvature * (next[l] - w[l])) * (curvature * (next[l] - w[l]));
        t->ratio[l] = lg_max(t->ratio[l], by_l1 * squares[l]);
    }
    count_violations(squares, p.l1, p.l2, lanes, t);
    move_to(b, c, slot, c->output, next, lanes, t);
}

/* With v = a∘w, and g and h its pulls and curvatures, v = g·‖v‖/(h·‖v‖ + λ). So ‖v‖ is where those
 * ratios have norm 1. `norms` come in near it, and take a step of Newton's method on the inverse.
 */
LG_INLINE void improve_norms(const lg_cycling *b, const lg_cell *cell, int lanes, double *norms) {
    const lg_cells *cells = &b->model->grouped.cells;
    const double *pulls = b->pulls;
    lg_lane_values sum = {0}, slope = {0};
    for (int64_t u = cell->first; u < cell->end; u++) {
        const double inverse = cells->inverses[u];
        const double own = b->model->coordinates.by_unit[u].curvature * inverse;
        lg_lane_values squares = {0};
        for (int64_t k = 0; k < cells->width; k++, pulls += lanes) {
#pragma omp simd
            for (int l = 0; l < lanes; l++) {
                squares[l] += inverse * pulls[l] * pulls[l];
            }
        }
#pragma omp simd
        for (int l = 0; l < lanes; l++) {
            const double h = own + b->lambdas[l] * cell->ridge;
            const double share = 1 / (h * norms[l] + b->lambdas[l]);
            sum[l] += squares[l] * share * share;
            slope[l] += squares[l] * share * share * share * h;
        }
    }
#pragma omp simd
    for (int l = 0; l < lanes; l++) {
        norms[l] = lg_max(0, norms[l] + sum[l] * (sqrt(sum[l]) - 1) / (slope[l] + DBL_MIN));
    }
}

/* Sums over a cell, with g its gradient less the ridge term's. */
typedef struct {
    lg_lane_values norm, pull; /* ‖v‖, and g's dual norm */
    lg_lane_values along;      /* g·w */
    lg_lane_values bend;       /* the curvature along w, times its square */
} cell_sums;

/* Leaves its pulls in their room. */
LG_INLINE cell_sums survey_cell(const lg_cycling *b, const lg_cell *cell, int lanes) {
    const lg_cells *cells = &b->model->grouped.cells;
    lg_coordinate *by_unit = b->model->coordinates.by_unit;
    cell_sums s = {{0}, {0}, {0}, {0}};
    double *pull = b->pulls;
    for (int64_t u = cell->first; u < cell->end; u++) {
        for (int64_t k = 0, slot = u; k < cells->width; k++, slot += cells->units, pull += lanes) {
            find_pull(b, &by_unit[u], slot, by_unit[u].output + k, lanes, pull);
            const double square = cells->squares[u], inverse = cells->inverses[u];
            const double curvature = by_unit[u].curvature, ridge = cell->ridge * square;
#pragma omp simd
            for (int l = 0; l < lanes; l++) {
                const double w = b->w[slot * lanes + l];
                const double bent = (curvature + b->lambdas[l] * ridge) * w, g = pull[l] - bent;
                s.norm[l] += square * w * w;
                s.pull[l] += inverse * g * g;
                s.along[l] += g * w;
                s.bend[l] += bent * w;
            }
        }
    }
#pragma omp simd
    for (int l = 0; l < lanes; l++) {
        s.norm[l] = sqrt(s.norm[l]);
        s.pull[l] = sqrt(s.pull[l]);
    }
    return s;
}

/* The next weights are `kept` × the present ones, or else the best. In a radial cycle, a group
 * changes only its norm, unless it is so small that the penalty holds its direction. */
LG_INLINE void plan_cell(const lg_cycling *b, const lg_cell *cell, const cell_sums *s, int lanes,
                         double *kept, lg_tally *t) {
#pragma omp simd
    for (int l = 0; l < lanes; l++) {
        const double norm = s->norm[l], excess = s->pull[l] - b->lambdas[l];
        const double violation = lg_max(excess, -s->bend[l] / (norm + DBL_MIN));
        const bool is_radial = b->is_radial[l] * cell->kink * s->bend[l] > b->lambdas[l] * norm;
        t->ratio[l] = lg_max(t->ratio[l], cell->kink * violation * violation);
        t->skew[l] += cell->kink * (norm * s->pull[l] - s->along[l]);
        kept[l] = is_radial ? 1 + violation * norm / (s->bend[l] + DBL_MIN) : 0;
    }
}

LG_INLINE void step_cell(const lg_cycling *b, const lg_cell *cell, int lanes, lg_tally *t) {
    const lg_cells *cells = &b->model->grouped.cells;
    const lg_coordinate *by_unit = b->model->coordinates.by_unit;
    const cell_sums sums = survey_cell(b, cell, lanes);
    lg_lane_values norms, kept, squares = {0};
    plan_cell(b, cell, &sums, lanes, kept, t);
#pragma omp simd
    for (int l = 0; l < lanes; l++) {
        norms[l] = cell->kink > 0 ? sums.norm[l] : 1;
    }
    /* With one curvature, the first step is exact. */
    for (int step = 0; cell->kink > 0 && step < (cell->end - cell->first > 1 ? 2 : 1); step++) {
        improve_norms(b, cell, lanes, norms);
    }
    double *next = b->pulls;
    for (int64_t u = cell->first; u < cell->end; u++) {
        const double curvature = by_unit[u].curvature;
        lg_lane_values factors;
#pragma omp simd
        for (int l = 0; l < lanes; l++) {
            const double bend = cells->squares[u] * (cell->kink + cell->ridge * norms[l]);
            factors[l] = norms[l] / (curvature * norms[l] + b->lambdas[l] * bend);
            factors[l] = kept[l] > 0 ? 0 : factors[l];
        }
        for (int64_t k = 0, slot = u; k < cells->width; k++, slot += cells->units, next += lanes) {
#pragma omp simd
            for (int l = 0; l < lanes; l++) {
                next[l] = factors[l] * next[l] + kept[l] * b->w[slot * lanes + l];
            }
            move_to(b, &by_unit[u], slot, by_unit[u].output + k, next, lanes, t);
#pragma omp simd
            for (int l = 0; l < lanes; l++) {
                squares[l] += cells->inverses[u] * (curvature * next[l]) * (curvature * next[l]);
            }
        }
    }
    count_violations(squares, cell->kink, cell->ridge, lanes, t);
}

LG_INLINE int64_t shuffled(int64_t i, int64_t start, int64_t stride) {
    return (i & -SHUFFLED) + ((start + i * stride) & (SHUFFLED - 1));
}

/* The processor cannot foresee the order. */
LG_INLINE void fetch_ahead(const lg_cycling *b, int64_t slot, int lanes) {
    const lg_coordinate *c = &b->model->coordinates.by_unit[slot];
    __builtin_prefetch(c->rows);
    __builtin_prefetch(c->values);
    __builtin_prefetch(c->values + LG_LANES);
    __builtin_prefetch(b->w + slot * lanes);
    __builtin_prefetch(b->last_w + slot * lanes);
    __builtin_prefetch(b->linear + slot * lanes);
    __builtin_prefetch(b->model->q.penalties + slot);
}

/* In a fixed order, neighbours that are alike make the errors spiral, and momentum then feeds
 * them. So each cycle shuffles the members, within runs that stay in cache. */
LG_INLINE lg_tally take_cycle(const lg_cycling *b, int64_t number, int lanes) {
    const lg_variables *set = b->model->set;
    const lg_cells *cells = &b->model->grouped.cells;
    const int64_t count = set->has_groups ? cells->count : set->count;
    const uint64_t noise = (uint64_t)(number + 1) * GOLDEN;
    const int64_t stride = (int64_t)(noise >> 44) | 1, start = (int64_t)(noise >> 24 & 0xfffff);
    lg_tally t = {0};
    for (int64_t k = 0; k < set->loss->rows.outputs; k++) {
        extrapolate_fits(b, k, lanes);
    }
    if (b->rest) {
        uncouple(b, lanes);
    }
    solve_intercepts(b, lanes, &t);
    const int64_t turns = lg_round_up(count, SHUFFLED), way = b->is_returning ? -1 : 1;
    for (int64_t i = way > 0 ? 0 : turns - 1; i >= 0 && i < turns; i += way) {
        const int64_t at = shuffled(i, start, stride),
                      next = shuffled(i + way * AHEAD, start, stride);
        if (!set->has_groups && next >= set->intercepts && next < count) {
            fetch_ahead(b, next, lanes);
        }
        if (at < set->intercepts || at >= count) {
            continue;
        }
        if (set->has_groups) {
            step_cell(b, &cells->cells[at], lanes, &t);
        } else {
            step_weight(b, at, lanes, &t);
        }
    }
    return t;
}

LG_VECTORISED static lg_tally cycle_lanes(const lg_cycling *b, int64_t number) {
    return b->count > 1 ? take_cycle(b, number, LG_LANES) : take_cycle(b, number, 1);
}

lg_tally lg_take_cycle(const lg_cycling *b, int64_t number) {
    const lg_variables *set = b->model->set;
    if (set->loss->rows.family == LASSOGRID_MULTINOMIAL && !set->has_groups && !b->is_returning) {
        lg_centre_classes(b);
    }
    return cycle_lanes(b, number);
}

void lg_end_cycles(lg_cycling *b, lg_matrix w) {
    const lg_variables *set = b->model->set;
    const int64_t lanes = lg_lanes_of(b), rows = set->problem->rows;
    const double *roots = lg_roots_of(&set->loss->host_rows).data;
    lg_from_lines(b->w, lg_lanes_of(b), w);
    lg_from_lines(b->lines, lg_lanes_of(b), b->fits);
    for (int64_t l = 0; l < b->count; l++) {
        for (int64_t k = 0; k < set->loss->rows.outputs; k++) {
            const lg_output_lines *o = &b->outputs[k];
            const double shift = o->shift[l] - (k < set->intercepts ? 0 : o->intercept[l]);
            double *fit = lg_column(b->fits, l) + k * rows;
            for (int64_t i = 0; i < rows; i++) {
                fit[i] += shift * roots[i] + (b->rest ? b->rest[(k * rows + i) * lanes + l] : 0);
            }
        }
        for (int64_t k = 0; k < set->intercepts; k++) {
            lg_column(w, l)[k] = b->outputs[k].intercept[l];
        }
    }
}
