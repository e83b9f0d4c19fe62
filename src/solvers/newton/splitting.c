/* Douglas–Rachford splitting in the metric Λ, with Anderson's extrapolation:
 *
 *     w = prox(z),   z += reach·((H + Λ)⁻¹(c + Λ(2w − z)) − w)
 *
 * It is written as a change from where it began, so that the factor's rounding is that change's. */
#include "solvers/newton/grouped.h"

/* The squared residual stands in for the square of a gradient's largest error, with this margin. */
static const double MARGIN = 0.7;
static const double RISE = 2; /* of the squared residual, at which an extrapolation is dropped */

static void take_prox(const lg_grouped *g, lg_solution *s) {
    double *factors = s->room;
    lg_cell_norms(&g->cells, s->z, g->cells.squares, factors);
    for (int64_t i = 0; i < g->cells.count; i++) {
        const lg_cell *cell = &g->cells.cells[i];
        const double metric = g->resolvent.by_cell[i], norm = factors[i];
        const double left = metric * norm - s->lambda * cell->kink;
        factors[i] = left > 0 ? left / (norm * (metric + s->lambda * cell->ridge)) : 0;
    }
    lg_scale_cells(&g->cells, s->z, factors, s->w);
}

/* A z whose prox is w: it has the penalty's slope that is nearest to the gradient. */
static void find_z(const lg_grouped *g, lg_solution *s) {
    const double *norms = s->room, *pulls = norms + g->cells.units;
    double *by_weights = s->room + 2 * g->cells.units, *by_gradient = s->room + 3 * g->cells.units;
    for (int64_t i = 0; i < g->cells.count; i++) {
        const lg_cell *cell = &g->cells.cells[i];
        const double step = s->lambda / g->resolvent.by_cell[i];
        by_weights[i] = norms[i] > 0 ? 1 + step * (cell->kink / norms[i] + cell->ridge) : 0;
        by_gradient[i] = norms[i] > 0 ? 0 : step * cell->kink / lg_max(pulls[i], s->lambda);
    }
    lg_scale_cells(&g->cells, s->w, by_weights, s->z);
    lg_scale_cells(&g->cells, s->gradient, by_gradient, s->base);
    for (int64_t at = 0; at < g->size; at += g->cells.units) {
        for (int64_t u = 0; u < g->cells.units; u++) {
            s->z[at + u] += s->base[at + u] * g->cells.inverses[u];
        }
    }
}

/* With the same metric as in the last round, it goes on from there. */
static void begin(const lg_grouped *g, lg_solution *s) {
    if (s->metric != g->resolvent.serial) {
        find_z(g, s);
        s->history.known = 0;
        s->history.image_length = s->history.residual_length = g->size;
        s->metric = g->resolvent.serial;
    }
    memcpy(s->base, s->w, (size_t)g->size * sizeof *s->w);
    s->steps = 0;
}

LG_VECTORISED static void offer(const lg_grouped *g, lg_solution *s) {
    const double *metric = g->resolvent.metric, *w = s->w, *base = s->base;
    double *side = lg_column(g->first, s->place), *moved = lg_column(g->second, s->place);
    for (int64_t at = 0; at < g->size; at += g->cells.units) {
#pragma omp simd
        for (int64_t i = at; i < at + g->cells.units; i++) {
            side[i] = s->gradient[i] + metric[i - at] * ((w[i] - s->z[i]) + (w[i] - base[i]));
        }
    }
    for (int64_t i = 0; g->resolvent.route == LG_IN_STEPS && i < g->size; i++) {
        moved[i] = w[i] - base[i];
    }
}

LG_VECTORISED static void remember(const lg_grouped *g, lg_solution *s) {
    const lg_resolvent *r = &g->resolvent;
    const double *solved = lg_column(g->first, s->place);
    double *image = lg_next_image(&s->history), *residual = lg_next_residual(&s->history);
    for (int64_t at = 0; at < g->size; at += g->cells.units) {
#pragma omp simd
        for (int64_t i = at; i < at + g->cells.units; i++) {
            const double step = solved[i] - (s->w[i] - s->base[i]);
            image[i] = s->z[i] + r->reaches[i - at] * step;
            residual[i] = r->roots[i - at] * step;
        }
    }
}

static void advance(const lg_grouped *g, lg_solution *s) {
    const bool is_resumed = s->history.known > 0;
    const double accepted = s->history.accepted;
    remember(g, s);
    const double squares = lg_extrapolate(&s->history, RISE, s->z);
    if (s->steps++ == 0) {
        const double own = (is_resumed ? accepted : squares) * pow(s->wanted, 2);
        const double usual = pow(s->wanted * s->error * s->lambda / g->sensitivity, 2);
        s->wanted = MARGIN * (is_resumed || g->sensitivity == 0 ? own : lg_min(squares, usual));
    }
    take_prox(g, s);
}

static bool goes_on(const lg_solution *s) {
    return lg_is_splitting(s) && (s->steps == 0 || !(s->history.accepted < s->wanted));
}

bool lg_split(lg_grouped *g) {
    lg_for_busy(g, begin);
    for (int64_t step = 0; lg_list_busy(g, goes_on); step++) {
        if (step == g->resolvent.patience) {
            g->resolvent.lambda = 0;
            g->is_slow = true;
            for (int64_t j = 0; j < g->busy; j++) {
                g->listed[j]->idle++;
            }
            break;
        }
        g->split_steps += g->busy;
        lg_for_busy(g, offer);
        if (lg_apply_resolvent(g)) {
            lg_for_busy(g, advance);
        }
    }
    return lg_healthy(g->pool->backend);
}
