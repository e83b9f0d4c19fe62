/* Polishing. With each group's direction held, its length is the weight of a non-negative lasso.
 * Each weight of a cell with no kink is one too. That lasso's Hessian is of one λ's directions, and
 * its gradients are each solution's own dual norms, so a step leaves a small share of their error.
 */
#include "solvers/newton/grouped.h"

#include <float.h>

/* A direction leans from the weights towards the gradient, by this share of a lone group's step.
 * Groups that are alike all lean the same way, so it must be small. */
static const double LEAN = 1e-3;
static const double DAMPING = 1e-7; /* over the largest curvature, for groups that are alike */
/* A length is settled if it could go so many times as far as it does, and is no smaller than the
 * step that this share of λ would give it. */
static const double BEYOND = 1.5, SMALL = 0.02;
static const double SMALL_BYTES = 64e6;
static const double SAVED = 15; /* steps of the splitting, for each solution */

static int64_t lengths_of(const lg_cells *cells, const lg_cell *cell) {
    return cell->kink > 0 ? 1 : cells->width;
}

static int64_t count_lengths(const lg_cells *cells) {
    int64_t count = 0;
    for (int64_t i = 0; i < cells->count; i++) {
        count += lengths_of(cells, &cells->cells[i]);
    }
    return count;
}

bool lg_is_worth_polishing(const lg_grouped *g, int64_t solutions) {
    const lg_variables *set = g->set;
    lg_backend *backend = g->pool->backend;
    const bool is_whole = lg_has_whole_hessian(set);
    const double count = (double)count_lengths(&g->cells), length = (double)set->loss->length;
    const double by_data = g->factored
                               ? (200 + 8 * sqrt(g->factored->work)) * (double)g->size
                               : 4 * lg_member_entries(set) * (double)set->loss->rows.outputs;
    const double step =
        lg_min(by_data, is_whole ? 2 * (double)(g->cells.units * g->size) : INFINITY);
    const double depth = is_whole      ? 0
                         : g->factored ? 0.5 * by_data / count
                                       : 2 * length,
                 alone = 4; /* columns that a product is charged */
    const double held = (double)(g->radial.matrix_room.capacity + g->radial.view_room.capacity);
    const double bytes = 8 * count * (2 * count + depth);
    return g->cells.has_kinks && (is_whole || set->width == 1) &&
           count * count * (count / 3 + depth) < SAVED * step * ((double)solutions + alone) &&
           (bytes < SMALL_BYTES || 2 * bytes < held + (double)backend->ops->available(backend));
}

/* Each has norm 1 by these factors, or is 0. */
LG_VECTORISED static void find_directions(const lg_cells *c, const double *w,
                                          const double *gradient, const double *factors,
                                          double *room, double *out) {
    for (int64_t i = 0; i < c->count; i++) {
        room[i] = LEAN / c->cells[i].curvature;
    }
    lg_scale_cells(c, gradient, room, out);
    for (int64_t at = 0; at < c->width * c->units; at += c->units) {
#pragma omp simd
        for (int64_t u = 0; u < c->units; u++) {
            out[at + u] = w[at + u] + out[at + u] * c->inverses[u];
        }
    }
    lg_cell_norms(c, out, factors, room);
    for (int64_t i = 0; i < c->count; i++) {
        room[i] = room[i] > 0 ? c->cells[i].kink / room[i] : 0;
    }
    lg_scale_cells(c, out, room, out);
}

/* ---- The lasso ---- */

typedef struct {
    const lg_cells *cells;
    lg_matrix hessian, out;
    const double *directions;
    double *room; /* for each part, a value for each slot and for each unit */
} projecting;

/* bent = H × a cell's direction or, if it has no kink, × its weight in one run. */
LG_VECTORISED static void bend_length(const projecting *p, const lg_cell *cell, int64_t run,
                                      double *restrict bent) {
    const int64_t units = p->cells->units;
    for (int64_t k = 0; k < p->cells->width; k++, bent += units) {
        for (int64_t j = cell->first; j < cell->end; j++) {
            const double factor = cell->kink > 0 ? p->directions[k * units + j] : k == run;
            const double *column = lg_column(p->hessian, j);
            for (int64_t u = 0; u < units; u++) {
                bent[u] = (j > cell->first ? bent[u] : 0) + factor * column[u];
            }
        }
    }
}

LG_VECTORISED static void project(const projecting *p, const double *bent, double *restrict sums,
                                  double *out) {
    const lg_cells *c = p->cells;
    memset(sums, 0, (size_t)c->units * sizeof *sums);
    for (int64_t at = 0; at < c->width * c->units; at += c->units) {
        for (int64_t u = 0; u < c->units; u++) {
            sums[u] += p->directions[at + u] * bent[at + u];
        }
    }
    for (const lg_cell *cell = c->cells; cell < c->cells + c->count; cell++) {
        double sum = 0;
        for (int64_t u = cell->first; u < cell->end; u++) {
            sum += sums[u];
        }
        for (int64_t k = 0; k < lengths_of(c, cell); k++) {
            *out++ = cell->kink > 0 ? sum : bent[k * c->units + cell->first];
        }
    }
}

static void project_part(void *job, int part, int parts) {
    const projecting *p = job;
    const lg_cells *c = p->cells;
    const lg_range mine = lg_share(p->out.cols, 1, part, parts);
    double *bent = p->room + part * (c->width + 1) * c->units;
    int64_t at = 0;
    for (const lg_cell *cell = c->cells; cell < c->cells + c->count; cell++) {
        for (int64_t k = 0; k < lengths_of(c, cell); k++, at++) {
            if (at >= mine.first && at < mine.first + mine.count) {
                bend_length(p, cell, k, bent);
                project(p, bent, bent + c->width * c->units, lg_column(p->out, at));
            }
        }
    }
}

static bool project_hessian(lg_grouped *g, const double *directions) {
    lg_radial *r = &g->radial;
    lg_backend *backend = g->pool->backend;
    const int64_t count = r->q.count;
    const int team = lg_team(backend->config.threads, 16 * (double)(count * g->size));
    const bool is_apart = backend->rates.has_own_memory;
    const int64_t rooms = team * (g->size + g->cells.units);
    double *room = lg_host_room(g->pool, &r->operand_room, rooms + is_apart * count * count, 8);
    projecting job = {&g->cells, lg_host_view(g->pool, &r->view_room, g->set->hessian),
                      is_apart ? lg_dense(room + rooms, count, count) : r->q.hessian, directions,
                      room};
    if (!lg_healthy(backend)) {
        return false;
    }
    lg_run(team, project_part, &job);
    backend->ops->upload(backend, lg_columns(r->q.hessian, 0, is_apart * count), job.out.data);
    return true;
}

/* A column for each cell from `first` on, with its direction times the sign. */
static void spread_directions(const lg_cells *c, const double *directions, int64_t first,
                              double sign, lg_matrix out) {
    memset(out.data, 0, (size_t)(out.rows * out.cols) * sizeof(double));
    for (int64_t j = 0; j < out.cols; j++) {
        const lg_cell *cell = &c->cells[first + j];
        for (int64_t u = cell->first; u < cell->end; u++) {
            lg_column(out, j)[u] = sign * (cell->kink > 0 ? directions[u] : 1);
        }
    }
}

/* By products with a sparse H, a few directions at a time. There is one run. */
static bool project_sparse(lg_grouped *g, const double *directions) {
    lg_radial *r = &g->radial;
    const int64_t count = r->q.count, most = (int64_t)LG_LANES * g->factored->threads;
    double *room = lg_host_room(g->pool, &r->operand_room, (2 * most + 1) * g->size, sizeof *room);
    const projecting job = {&g->cells, .directions = directions};
    for (int64_t first = 0; room && first < count && lg_poll(g->pool->backend); first += most) {
        const lg_matrix panel = lg_dense(room, g->size, lg_imin(most, count - first));
        const lg_matrix bent = lg_dense(room + most * g->size, g->size, panel.cols);
        spread_directions(&g->cells, directions, first, -1, panel);
        lg_bend_by_sparse_gram(g->factored, panel, bent);
        for (int64_t j = 0; j < panel.cols; j++) {
            project(&job, lg_column(bent, j), room + 2 * most * g->size,
                    lg_column(r->q.hessian, first + j));
        }
    }
    return lg_healthy(g->pool->backend);
}

/* Without H, it is BᵀDB for the directions' own fits B. */
static bool project_fits(lg_grouped *g, const double *directions) {
    lg_radial *r = &g->radial;
    lg_variables *set = g->set;
    lg_backend *backend = g->pool->backend;
    const int64_t count = r->q.count, most = backend->rates.has_own_memory ? 256 : 8;
    const lg_matrix both = lg_fit_room(g->pool, &r->view_room, set->loss, 2 * count);
    const lg_matrix fits = lg_columns(both, 0, count), bent = lg_columns(both, count, count);
    const lg_matrix panel = lg_slot_room(g->pool, &r->product_room, set, most);
    double *values = lg_host_room(g->pool, &r->operand_room, g->size * most, sizeof *values);
    for (int64_t first = 0; first < count && lg_poll(backend); first += most) {
        const int64_t some = lg_imin(most, count - first),
                      rows = g->cells.cells[first + some - 1].end;
        spread_directions(&g->cells, directions, first, 1, lg_dense(values, rows, some));
        backend->ops->upload(backend, lg_part(panel, 0, 0, rows, some), values);
        lg_negated_fits(set, lg_part(panel, 0, 0, rows, some), lg_columns(fits, first, some));
    }
    backend->ops->gather(backend, bent, fits, NULL, NULL);
    lg_bend_loss(set->loss, bent);
    backend->ops->multiply(backend, r->q.hessian, fits, true, bent);
    return lg_healthy(backend);
}

static bool find_hessian(lg_grouped *g, const double *directions) {
    lg_radial *r = &g->radial;
    lg_backend *backend = g->pool->backend;
    r->q.hessian = lg_device_room(g->pool, &r->matrix_room, r->q.count, r->q.count);
    if (!(lg_has_whole_hessian(g->set) ? project_hessian
          : g->factored                ? project_sparse
                                       : project_fits)(g, directions) ||
        !backend->ops->download(backend, r->q.shifts, lg_diagonal_of(r->q.hessian))) {
        return false;
    }
    r->q.curvature = DBL_MIN;
    for (int64_t i = 0; i < r->q.count; i++) {
        r->q.curvature = lg_max(r->q.curvature, r->q.shifts[i]);
    }
    return true;
}

/* `room` has each cell's norm at the first solution, at the last, and that of its direction. The
 * shifts come in as the Hessian's diagonal. */
static void place_lengths(lg_grouped *g, const double *first, const double *room) {
    const lg_cells *c = &g->cells;
    lg_quadratic *q = &g->radial.q;
    const double lambda = g->radial.lambda;
    int32_t at = 0;
    double logs = 0;
    for (int64_t i = 0; i < c->count; i++) {
        const lg_cell *cell = &c->cells[i];
        const double near = room[i], far = lg_mix(near, room[c->units + i], BEYOND);
        const double l1 =
            room[2 * c->units + i] > 0 ? room[2 * c->units + i] : sqrt(c->squares[cell->first]);
        const lg_penalty p = {cell->kink * l1, cell->ridge * l1 * l1,
                              cell->kink > 0 ? 0 : -INFINITY, INFINITY, true};
        const bool is_small = lg_min(near, far) * cell->curvature < SMALL * lambda;
        for (int64_t k = 0; k < lengths_of(c, cell); k++, at++) {
            const double start = cell->kink > 0 ? near / l1 : first[k * c->units + cell->first];
            lg_place_weight(q, at, p, start, cell->kink > 0 && is_small ? 0 : start);
            const double ratio = cell->kink * q->shifts[at] / (cell->curvature * l1 * l1);
            logs += isnormal(ratio) ? log(ratio) : 0;
            q->shifts[at] = lambda * p.l2 + (g->shifts ? g->shifts[cell->first] : 0) +
                            cell->kink * DAMPING * q->curvature;
            q->ranks[at] = at;
        }
    }
    q->scale = lg_max(q->curvature, g->set->curvature);
    q->least_pivot = g->least_pivot;
    g->radial.stiffness = logs / (double)q->count;
}

bool lg_make_radial(lg_grouped *g, double lambda, lg_matrix w, const double *linear) {
    lg_radial *r = &g->radial;
    const lg_cells *c = &g->cells;
    const int64_t busy = g->busy;
    const double *middle = lg_column(w, w.cols / 2);
    double *directions = lg_host_room(g->pool, &r->host_room, g->size + 3 * c->units, 8);
    if (!directions || !lg_open_quadratic(&r->q, g->pool, count_lengths(c))) {
        return false;
    }
    double *room = directions + g->size, *ones = room + c->units, *gradient = g->second.data;
    g->busy = 1;
    memcpy(g->first.data, middle, (size_t)g->size * sizeof *middle);
    lg_bend_operand(g);
    g->busy = busy;
    for (int64_t i = 0; i < g->size; i++) {
        gradient[i] += linear[i];
    }
    for (int64_t u = 0; u < c->units; u++) {
        ones[u] = 1;
    }
    find_directions(c, middle, gradient, ones, room, directions);
    if (!find_hessian(g, directions)) {
        return false;
    }
    lg_cell_norms(c, w.data, c->squares, room);
    lg_cell_norms(c, lg_column(w, w.cols - 1), c->squares, room + c->units);
    lg_cell_norms(c, directions, c->squares, room + 2 * c->units);
    r->lambda = lambda;
    place_lengths(g, w.data, room);
    return true;
}

/* ---- A step ---- */

/* Its lengths go in `first`, and their gradients in `second`. At the first step it keeps what to go
 * back to. */
static void offer_lengths(const lg_grouped *g, lg_solution *s) {
    const lg_cells *c = &g->cells;
    const lg_quadratic *q = &g->radial.q;
    const double *norms = s->room, *pulls = norms + c->units;
    double *lengths = g->first.data + s->place * q->count,
           *gradients = g->second.data + s->place * q->count;
    int64_t at = 0;
    for (int64_t i = 0; i < c->count; i++) {
        for (int64_t k = 0; k < lengths_of(c, &c->cells[i]); k++, at++) {
            const lg_penalty p = q->penalties[at];
            const int64_t slot = k * c->units + c->cells[i].first;
            lengths[at] = p.l1 > 0 ? norms[i] / p.l1 : s->w[slot];
            gradients[at] =
                p.l1 > 0 ? p.l1 * pulls[i] + s->lambda * p.l2 * lengths[at] : s->gradient[slot];
        }
    }
    if (s->steps++ == 0) {
        memcpy(s->base, s->w, (size_t)g->size * sizeof *s->w);
        memcpy(s->history.images, s->gradient, (size_t)g->size * sizeof *s->w);
        find_directions(c, s->w, s->gradient, c->squares, s->room, s->z);
    }
}

static void take_lengths(const lg_grouped *g, lg_solution *s) {
    const lg_cells *c = &g->cells;
    const lg_quadratic *q = &g->radial.q;
    const double *lengths = g->first.data + s->place * q->count;
    for (int64_t i = 0, at = 0; i < c->count; at += lengths_of(c, &c->cells[i++])) {
        s->room[i] = lengths[at] * q->penalties[at].l1;
    }
    lg_scale_cells(c, s->z, s->room, s->w);
    for (const lg_cell *cell = c->cells; cell < c->cells + c->count;
         lengths += lengths_of(c, cell++)) {
        for (int64_t k = 0; cell->kink == 0 && k < c->width; k++) {
            s->w[k * c->units + cell->first] = lengths[k];
        }
    }
}

bool lg_polish(lg_grouped *g) {
    lg_radial *r = &g->radial;
    lg_backend *backend = g->pool->backend;
    const lg_matrix lengths = lg_dense(g->first.data, r->q.count, g->busy);
    const lg_matrix linear = lg_dense(g->second.data, r->q.count, g->busy);
    const lg_matrix both = lg_device_room(g->pool, &r->product_room, r->q.count, 2 * g->busy);
    const lg_matrix negated = lg_columns(both, 0, g->busy),
                    sums = lg_columns(both, g->busy, g->busy);
    double lambdas[LG_MOST_COLUMNS], signs[LG_MOST_COLUMNS];
    for (int64_t j = 0; j < g->busy; j++) {
        lambdas[j] = g->listed[j]->lambda;
        signs[j] = -1;
    }
    lg_for_busy(g, offer_lengths);
    backend->ops->upload(backend, negated, lengths.data);
    backend->ops->upload(backend, sums, linear.data);
    backend->ops->scale(backend, negated, negated, NULL, signs);
    backend->ops->subtract_product(backend, sums, r->q.hessian, NULL, negated);
    if (!backend->ops->download(backend, linear.data, sums) ||
        !lg_solve_quadratic(&r->q, lambdas, linear, lengths)) {
        return false;
    }
    lg_for_busy(g, take_lengths);
    return true;
}
