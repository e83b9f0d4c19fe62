/* Reweighting. At the answer, w = E·g for the gradient g, where a cell's E is its ‖v‖ over its
 * penalty's slope. So it is a ridge whose weights are unknown, and this is Newton's method for
 * both, with the derivatives of one λ and Anderson's extrapolation.
 *
 * Its variables are weights ω, their gradient g, and each cell's norm. With d = E·g − ω, the frozen
 * directions U, and P = H(I + E₀H)⁻¹ from the resolvent at Λ = 1/E₀, a step is
 *
 *     δg = −P·(d + U·δx),   δω = d + U·δx + E₀·δg
 *
 * The *lengths* x along U solve a non-negative lasso with the Hessian UᵀPU, which puts the dual
 * norms of g + δg at their penalties. Far from the answer g may point anywhere, so E·g is taken to
 * first order about a direction between g's and ω's. Joint targets have one feature in a cell, so
 * they share a basis of the features. */
#include "base/vectors.h"
#include "solvers/newton/grouped.h"

/* Over the loss's curvature: the most that Λ is where it is added to H, and the least by route. */
static const double MOST = 1e4, LEAST_BY_MEMBERS = 1e-12, LEAST_BY_ROWS = 1e-7, FREE_BY_ROWS = 1e-4;
/* Curvatures that hold a length near its last, where lengths are alike: over the largest, over its
 * own, and over its own if it has a twin. Twins' columns of the basis agree to the last of these.
 */
static const double DAMPING = 1e-9, OWN_DAMPING = 1e-4, TWIN_DAMPING = 1e-2, TWINS = 1e-7;
static const double ROUNDING = 1e-15;
static const double SMALL = 0.03; /* of λ: a length that so much would undo is not settled */
static const double RATE = 0.3;   /* by which a step should multiply the squared residual */
static const double RISE = 4;     /* of the squared residual, at which a step is dropped */
static const double MARGIN = 1.2; /* between an estimate and the aim */
static const double SPREAD = 3;   /* of the gradient that a dropped weight leaves, over its own */
enum { PATIENCE = 12, MOST_FACTORS = 25, BASIS_AT_ONCE = 48 };

bool lg_can_reweigh(const lg_grouped *g) {
    const lg_resolvent_route route = lg_resolvent_route_of(g);
    const lg_cells *c = &g->cells;
    return c->has_kinks && !g->shifts && !g->pool->backend->rates.has_own_memory &&
           (c->width == 1 || c->count == c->units) &&
           (route == LG_ON_MEMBERS || (route == LG_ON_ROWS && lg_keeps_columns(g->set)));
}

int64_t lg_count_reweighted(const lg_grouped *g) { return 2 * g->size + g->cells.count; }

static double *gradient_of(const lg_grouped *g, double *variables) { return variables + g->size; }
static double *norms_of(const lg_grouped *g, double *variables) { return variables + 2 * g->size; }
static bool is_on_rows(const lg_grouped *g) { return g->resolvent.route == LG_ON_ROWS; }

/* E·a², for a cell with some penalty. */
static double looseness(const lg_cell *cell, double lambda, double norm) {
    return cell->kink > 0 ? norm / (lambda * (1 + cell->ridge * norm)) : 1 / (lambda * cell->ridge);
}

/* out = ω and g over a², with each cell of them times its factor. It spoils the factors. */
LG_VECTORISED static void combine(const lg_grouped *g, double *variables, double *by_weights,
                                  double *by_gradient, double *restrict out) {
    const lg_cells *c = &g->cells;
    const double *gradient = gradient_of(g, variables), *inverses = c->inverses;
    lg_spread_cells(c, by_weights);
    lg_spread_cells(c, by_gradient);
    for (int64_t at = 0, units = c->units; at < g->size; at += units) {
#pragma omp simd
        for (int64_t u = 0; u < units; u++) {
            out[at + u] =
                by_weights[u] * variables[at + u] + by_gradient[u] * inverses[u] * gradient[at + u];
        }
    }
}

/* Leaves by cell, `units` apart in its room: ‖v‖ of ω, the dual norm of g, and their product. */
static void survey(const lg_grouped *g, lg_solution *s) {
    const lg_cells *c = &g->cells;
    lg_cell_norms(c, s->z, c->squares, s->room);
    lg_cell_norms(c, gradient_of(g, s->z), c->inverses, s->room + c->units);
    lg_cell_dots(c, s->z, gradient_of(g, s->z), s->room + 2 * c->units);
}

/* A cell's direction, with ‖v‖ = 1, as shares of ω and of g over a²; and its products with those.
 */
typedef struct {
    double of_weights, of_gradient, norm, pull;
} heading;

/* The weights show it best where they are large, and the gradient where they are small. `slack` is
 * how far the frozen E is above the cell's own. */
LG_INLINE heading heading_of(const lg_grouped *g, const lg_solution *s, int64_t i, double slack) {
    const double norm = s->room[i], pull = s->room[g->cells.units + i],
                 both = s->room[2 * g->cells.units + i];
    const double lean = 1 / g->cells.cells[i].curvature + slack;
    const double along = norm * norm + lean * both, against = both + lean * pull * pull;
    const double squares = along + lean * against, unit = squares > 0 ? 1 / sqrt(squares) : 0;
    return (heading){unit, lean * unit, along * unit, against * unit};
}

/* ---- The derivatives ---- */

static bool factor_at(lg_grouped *g, const lg_solution *s) {
    if (!lg_open_resolvent(g)) {
        return false;
    }
    for (int64_t i = 0; i < g->cells.count; i++) {
        const lg_cell *cell = &g->cells.cells[i];
        const double least = !is_on_rows(g)     ? LEAST_BY_MEMBERS
                             : lg_is_free(cell) ? FREE_BY_ROWS
                                                : LEAST_BY_ROWS;
        const double own = 1 / looseness(cell, s->lambda, norms_of(g, s->z)[i]);
        g->resolvent.by_cell[i] = lg_max(least * cell->curvature,
                                         lg_min(own, is_on_rows(g) ? own : MOST * cell->curvature));
    }
    return lg_factor_resolvent(g);
}

/* Each has norm 1, or is 0. Leaves their ‖v‖ in `units`. */
static void find_directions(const lg_grouped *g, lg_solution *s) {
    const lg_cells *c = &g->cells;
    const lg_reweighting *r = &g->reweighting;
    double *factors = s->room, *ones = factors + c->units;
    survey(g, s);
    for (int64_t i = 0; i < c->count; i++) {
        const heading h = heading_of(g, s, i, 0);
        s->room[i] = h.of_weights;
        s->room[c->units + i] = h.of_gradient;
    }
    combine(g, s->z, s->room, s->room + c->units, r->directions);
    for (int64_t u = 0; u < c->units; u++) {
        ones[u] = 1;
        r->scales[u] = sqrt(c->inverses[u]);
    }
    lg_cell_norms(c, r->directions, ones, factors);
    for (int64_t i = 0; i < c->count; i++) {
        factors[i] = factors[i] > 0 ? c->cells[i].kink / factors[i] : 0;
    }
    lg_scale_cells(c, r->directions, factors, r->directions);
    lg_cell_norms(c, r->directions, c->squares, r->units);
    for (int64_t i = 0; i < c->count * c->width; i++) {
        r->shares[i] = c->width > 1 ? r->directions[i] : 1;
    }
}

/* On the members, a column starts with as many zeros as there are units before its cell. */
static void find_basis(const lg_grouped *g) {
    static const double one = 1;
    const lg_cells *c = &g->cells;
    const lg_matrix basis = g->reweighting.basis, factor = g->resolvent.factor;
    lg_backend *backend = g->pool->backend;
    memset(basis.data, 0, (size_t)(basis.ld * basis.cols) * sizeof(double));
    for (int64_t i = 0; i < c->count; i++) {
        const int64_t first = c->cells[i].first, size = c->cells[i].end - first;
        const double *along = c->width > 1 ? &one : g->reweighting.directions + first;
        if (is_on_rows(g)) {
            lg_add_mix(lg_column(basis, i), 1, lg_column(g->set->kept, first), basis.rows, size,
                       g->set->kept.ld, along, 1);
        }
        for (int64_t u = 0; !is_on_rows(g) && u < size; u++) {
            lg_column(basis, i)[first + u] = g->resolvent.metric[first + u] * along[u];
        }
    }
    const int64_t most = is_on_rows(g) ? c->count : BASIS_AT_ONCE * backend->config.threads;
    for (int64_t i = 0; i < c->count; i += most) {
        const int64_t top = is_on_rows(g) ? 0 : c->cells[i].first / 8 * 8, rows = basis.rows - top;
        backend->ops->solve(backend, lg_part(factor, top, top, rows, rows), true,
                            lg_part(basis, top, i, rows, lg_imin(most, c->count - i)));
    }
}

/* P is ZᵀR⁻¹R⁻ᵀZ on the rows, and Λ − ΛR⁻¹R⁻ᵀΛ on the members. */
LG_VECTORISED static void find_hessian(const lg_grouped *g, double *room) {
    const lg_cells *c = &g->cells;
    const lg_reweighting *r = &g->reweighting;
    const lg_matrix hessian = r->q.hessian;
    const double sign = is_on_rows(g) ? -1 : 1;
    memset(hessian.data, 0, (size_t)(hessian.ld * hessian.cols) * sizeof(double));
    g->pool->backend->ops->subtract_gram(g->pool->backend, hessian, r->basis);
    for (int64_t j = 0; j < c->count; j++) {
        const double own = is_on_rows(g) ? 0 : g->resolvent.by_cell[j] * r->units[j] * r->units[j];
        r->sizes[j] = lg_max(0, own + sign * lg_column(hessian, j)[j]);
    }
    for (int64_t j = 0; j < c->count; j++) {
        double *column = lg_column(hessian, j);
        int64_t twins = 0;
        memset(room, 0, (size_t)c->count * sizeof *room);
        lg_add_mix(room, sign, r->shares, c->count, c->width, c->count, r->shares + j, c->count);
        column[j] = 0;
        for (int64_t i = 0; i < c->count; i++) {
            twins += column[i] * column[i] > (1 - TWINS) * r->sizes[i] * r->sizes[j];
            column[i] *= room[i];
        }
        column[j] = r->sizes[j];
        r->q.shifts[j] = (twins > 0 ? TWIN_DAMPING : OWN_DAMPING) * r->sizes[j];
    }
}

/* A ridge term makes a cell's weights grow less than its length, which its unit makes up for. */
static void place_lengths(lg_grouped *g, const lg_solution *s) {
    lg_reweighting *r = &g->reweighting;
    lg_quadratic *q = &r->q;
    const double *first = norms_of(g, g->listed[0]->z), *own = norms_of(g, s->z),
                 *last = norms_of(g, g->listed[g->busy - 1]->z);
    q->curvature = DBL_MIN;
    for (int64_t i = 0; i < q->count; i++) {
        q->curvature = lg_max(q->curvature, lg_column(q->hessian, i)[i]);
    }
    for (int32_t i = 0; i < q->count; i++) {
        const lg_cell *cell = &g->cells.cells[i];
        const double l1 = r->units[i] > 0 ? r->units[i] : sqrt(g->cells.squares[cell->first]);
        r->units[i] = l1 * (1 + cell->ridge * own[i]);
        const lg_penalty p = {l1, cell->ridge * l1 * r->units[i], 0, INFINITY, true};
        const double least = lg_min(lg_min(first[i], own[i]), last[i]);
        const double bend = lg_max(0, lg_column(q->hessian, i)[i]) + s->lambda * p.l2;
        const bool is_settled = least / r->units[i] * bend > SMALL * s->lambda * l1;
        lg_place_weight(q, i, p, own[i] / r->units[i], is_settled ? own[i] / r->units[i] : 0);
        q->shifts[i] += s->lambda * p.l2 + DAMPING * q->curvature +
                        (is_on_rows(g) ? 0 : ROUNDING * MOST * g->set->curvature);
        q->ranks[i] = i;
        r->sizes[i] = bend / l1;
    }
    q->scale = q->least_pivot = q->curvature;
}

static bool freeze(lg_grouped *g, lg_solution *s) {
    lg_reweighting *r = &g->reweighting;
    const lg_cells *c = &g->cells;
    r->units = lg_host_room(g->pool, &r->array_room, 3 * c->units + 2 * g->size, sizeof(double));
    if (!r->units || !factor_at(g, s) || !lg_open_quadratic(&r->q, g->pool, c->count)) {
        return false;
    }
    r->sizes = r->units + c->units;
    r->scales = r->sizes + c->units;
    r->directions = r->scales + c->units;
    r->shares = r->directions + g->size;
    r->basis = lg_device_room(g->pool, &r->basis_room, g->resolvent.factor.rows, c->count);
    r->q.hessian = lg_device_room(g->pool, &r->matrix_room, c->count, c->count);
    if (!lg_healthy(g->pool->backend)) {
        return false;
    }
    find_directions(g, s);
    find_basis(g);
    find_hessian(g, s->room);
    place_lengths(g, s);
    r->lambda = s->lambda;
    return lg_healthy(g->pool->backend);
}

/* ---- A step ---- */

LG_VECTORISED static void begin(const lg_grouped *g, lg_solution *s) {
    const lg_cells *c = &g->cells;
    const size_t bytes = (size_t)g->size * sizeof *s->w;
    double *norms = norms_of(g, s->z);
    memcpy(s->base, s->w, bytes);
    memcpy(s->z, s->w, bytes);
    memcpy(gradient_of(g, s->z), s->gradient, bytes);
    survey(g, s);
    for (int64_t i = 0; i < c->count; i++) {
        norms[i] = c->cells[i].kink * lg_max(0, heading_of(g, s, i, 0).norm);
    }
    s->history.known = 0;
    s->history.image_length = lg_count_reweighted(g);
    s->history.residual_length = g->size + c->count;
    s->steps++;
    s->wanted = 1;
}

/* The busy ones' columns of each. */
typedef struct {
    lg_matrix halves;                   /* d, after the first half of a solve; by run */
    lg_matrix along;                    /* by column of the basis, and by run */
    lg_matrix linear, lengths, changes; /* by cell */
} operands;

static operands operands_of(const lg_grouped *g) {
    const int64_t count = g->cells.count, runs = g->cells.width * g->busy;
    const int64_t rows = g->resolvent.factor.rows, ld = lg_round_up(rows, 8);
    double *room = g->reweighting.operand_room.data, *by_cell = room + (ld + count) * runs;
    return (operands){{room, rows, runs, ld},
                      lg_dense(room + ld * runs, count, runs),
                      lg_dense(by_cell, count, g->busy),
                      lg_dense(by_cell + count * g->busy, count, g->busy),
                      lg_dense(by_cell + 2 * count * g->busy, count, g->busy)};
}

/* Puts d in `first`. The weights of a cell with no penalty are only held near their last. */
LG_VECTORISED static void offer(const lg_grouped *g, lg_solution *s) {
    const lg_cells *c = &g->cells;
    const operands o = operands_of(g);
    const double *norms = norms_of(g, s->z), *metric = g->resolvent.metric;
    double *d = lg_column(g->first, s->place), *kept = lg_column(g->second, s->place);
    double *by_weights = s->room, *by_gradient = by_weights + c->units, *pulls = s->room;
    survey(g, s);
    for (int64_t i = 0; i < c->count; i++) {
        const lg_cell *cell = &c->cells[i];
        const double frozen = 1 / g->resolvent.by_cell[i];
        const double own = lg_is_free(cell) ? frozen : looseness(cell, s->lambda, norms[i]);
        const heading h = heading_of(g, s, i, lg_max(0, frozen - own));
        const double excess = h.pull - s->lambda * (1 + cell->ridge * norms[i]);
        const double length =
            cell->kink * (norms[i] + lg_min(2 * own, frozen) * excess - frozen * h.pull);
        by_weights[i] = length * h.of_weights - !lg_is_free(cell);
        by_gradient[i] = length * h.of_gradient + (cell->kink > 0 ? frozen : own);
        lg_column(o.linear, s->place)[i] = cell->kink * g->reweighting.q.penalties[i].l1 * h.pull;
        lg_column(o.lengths, s->place)[i] = norms[i] / g->reweighting.units[i];
        lg_column(o.changes, s->place)[i] = -lg_column(o.lengths, s->place)[i];
    }
    combine(g, s->z, by_weights, by_gradient, d);
    for (int64_t k = 0; !is_on_rows(g) && k < c->width; k++) {
        double *half = lg_column(o.halves, s->place * c->width + k);
        for (int64_t u = 0; u < c->units; u++) {
            kept[k * c->units + u] = half[u] = metric[u] * d[k * c->units + u];
        }
    }
    if (!is_on_rows(g)) {
        lg_cell_dots(c, g->reweighting.directions, kept, pulls);
        lg_axpy(c->count, -1, pulls, lg_column(o.linear, s->place));
    }
}

/* `halves` holds R⁻ᵀ·Λ·d, or else −R⁻ᵀ·Z·d, so either adds to the lengths' gradients. */
LG_VECTORISED static bool find_lengths(lg_grouped *g, const operands *o) {
    lg_reweighting *r = &g->reweighting;
    lg_backend *backend = g->pool->backend;
    const int64_t count = g->cells.count, width = g->cells.width;
    double lambdas[LG_MOST_COLUMNS];
    backend->ops->multiply(backend, o->along, r->basis, true, o->halves);
    backend->ops->subtract_product(backend, o->linear, r->q.hessian, NULL, o->changes);
    for (int64_t run = 0; run < o->along.cols; run++) {
        const double *shares = r->shares + run % width * count, *along = lg_column(o->along, run);
        double *linear = lg_column(o->linear, run / width);
        lambdas[run / width] = g->listed[run / width]->lambda;
        for (int64_t i = 0; i < count; i++) {
            linear[i] += shares[i] * along[i];
        }
    }
    if (!lg_healthy(backend) || !lg_solve_quadratic(&r->q, lambdas, o->linear, o->lengths)) {
        return false;
    }
    lg_axpy(count * g->busy, 1, o->lengths.data, o->changes.data);
    const double sign = is_on_rows(g) ? 1 : -1;
    for (int64_t run = 0; run < o->along.cols; run++) {
        const double *shares = r->shares + run % width * count;
        const double *changes = lg_column(o->changes, run / width);
        for (int64_t i = 0; i < count; i++) {
            lg_column(o->along, run)[i] = sign * shares[i] * changes[i];
        }
    }
    backend->ops->subtract_product(backend, o->halves, r->basis, NULL, o->along);
    return true;
}

/* On the rows, `second` has δg. Otherwise `halves` has δω. */
LG_VECTORISED static void remember(const lg_grouped *g, lg_solution *s) {
    const lg_cells *c = &g->cells;
    const lg_reweighting *r = &g->reweighting;
    const operands o = operands_of(g);
    const double *d = lg_column(g->first, s->place), *changes = lg_column(o.changes, s->place);
    const double *metric = g->resolvent.metric, *inverses = g->resolvent.inverses, *z = s->z;
    double *image = lg_next_image(&s->history), *residual = lg_next_residual(&s->history);
    const int64_t size = g->size, units = c->units;
    const bool by_rows = is_on_rows(g);
    for (int64_t i = 0; i < c->count; i++) {
        s->room[i] = changes[i];
        residual[size + i] = changes[i] * r->sizes[i];
        norms_of(g, image)[i] = lg_column(o.lengths, s->place)[i] * r->units[i];
    }
    lg_scale_cells(c, r->directions, s->room, image);
    for (int64_t k = 0, at = 0; k < c->width; k++, at += units) {
        const double *found = by_rows ? lg_column(g->second, s->place) + at
                                      : lg_column(o.halves, s->place * c->width + k);
#pragma omp simd
        for (int64_t u = 0; u < units; u++) {
            const double push = d[at + u] + image[at + u];
            const double turn = by_rows ? found[u] : metric[u] * (found[u] - push);
            image[at + u] = z[at + u] + (by_rows ? push + inverses[u] * turn : found[u]);
            image[size + at + u] = z[size + at + u] + turn;
            residual[at + u] = turn * r->scales[u];
        }
    }
}

/* The answer so far is ω, but for the cells of norm 0. `wanted` is how far it is from its aim. */
static void advance(const lg_grouped *g, lg_solution *s) {
    const lg_cells *c = &g->cells;
    double *norms = norms_of(g, s->z), *factors = s->room, *sizes = factors + c->units;
    const double *lengths = lg_column(operands_of(g).lengths, s->place);
    remember(g, s);
    lg_extrapolate(&s->history, RISE, s->z);
    lg_cell_norms(c, s->z, c->squares, sizes);
    double dropped = 0;
    for (int64_t i = 0; i < c->count; i++) {
        norms[i] = lengths[i] > 0 || s->history.known == 0 ? lg_max(norms[i], 0) : 0;
        factors[i] = norms[i] > 0 ? 1 : 1 - c->cells[i].kink;
        dropped += pow((1 - factors[i]) * sizes[i] * c->cells[i].curvature, 2);
    }
    lg_scale_cells(c, s->z, factors, s->w);
    memcpy(s->gradient, gradient_of(g, s->z), (size_t)g->size * sizeof *s->w);
    lg_measure_solution(g, s);
    s->missed += SPREAD * sqrt(dropped) / s->lambda;
    s->error += SPREAD * sqrt(dropped) / s->lambda;
    s->wanted = !lg_meets_aim(g, s, MARGIN);
}

static bool take_step(lg_grouped *g) {
    lg_backend *backend = g->pool->backend;
    const int64_t length = lg_round_up(g->resolvent.factor.rows, 8) + 4 * g->cells.count;
    if (!lg_host_room(g->pool, &g->reweighting.operand_room, length * g->cells.width * g->busy,
                      8)) {
        return false;
    }
    const operands o = operands_of(g);
    const lg_matrix kept = g->set->kept;
    lg_for_busy(g, offer);
    if (is_on_rows(g)) {
        lg_clear(backend, o.halves);
        backend->ops->subtract_product(backend, o.halves, kept, NULL,
                                       lg_by_unit(g->set, lg_operand(g, 0, false)));
    }
    backend->ops->solve(backend, g->resolvent.factor, true, o.halves);
    if (!find_lengths(g, &o)) {
        return false;
    }
    backend->ops->solve(backend, g->resolvent.factor, false, o.halves);
    if (is_on_rows(g)) {
        backend->ops->multiply(backend, lg_by_unit(g->set, lg_operand(g, 1, false)), kept, true,
                               o.halves);
    }
    lg_for_busy(g, advance);
    return lg_healthy(backend);
}

static bool goes_on(const lg_solution *s) {
    return !s->is_done && s->is_reweighting && s->wanted > 0;
}

static void give_up(const lg_grouped *g, lg_solution *s) {
    memcpy(s->w, s->base, (size_t)g->size * sizeof *s->w);
    s->is_reweighting = false;
}

/* A solution that has overflowed ends it for them all. */
static bool are_finite(const lg_grouped *g) {
    double sum = 0;
    for (int64_t j = 0; j < g->busy; j++) {
        sum += g->listed[j]->missed + g->listed[j]->history.accepted;
    }
    return isfinite(sum);
}

/* The derivatives are those of the middle solution, and are taken again when that is slow. */
bool lg_reweigh(lg_grouped *g) {
    lg_reweighting *r = &g->reweighting;
    lg_for_busy(g, begin);
    bool is_stale = !lg_is_near(g->listed[g->busy / 2]->lambda, r->lambda, LG_REWEIGHTING_REACH);
    double expected = 0;
    for (int factors = 0, steps = 0; lg_list_busy(g, goes_on); steps++) {
        lg_solution *s = g->listed[g->busy / 2];
        for (int64_t j = 0; is_stale && j < g->busy; j++) {
            g->listed[j]->history.known = steps = 0;
        }
        if ((is_stale && (factors++ == MOST_FACTORS || !freeze(g, s))) || !take_step(g) ||
            !are_finite(g)) {
            lg_for_busy(g, give_up);
            r->lambda = 0;
            break;
        }
        expected = steps == 0 ? RISE * s->history.accepted : RATE * expected;
        is_stale = steps + 1 == PATIENCE || s->history.known == 0 || s->history.accepted > expected;
    }
    return lg_healthy(g->pool->backend);
}
