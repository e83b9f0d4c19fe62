/* The splitting's metric Λ, and its solves with H + Λ. Across a group's direction the penalty has
 * the curvature λ/‖v‖. A Λ equal to that solves those parts of a step at once. */
#include "problem/columns.h"
#include "solvers/newton/grouped.h"

/* Over the loss's curvature: the most that Λ is, and the least by either factor. */
static const double MOST = 0.8, LEAST_BY_MEMBERS = 1e-9, LEAST_BY_ROWS = 1e-4;
static const double REACH = 1.7;        /* under the 2 at which it would no longer contract */
static const double STEP_LENGTH = 1.45; /* times the estimate of 1/‖H‖; likewise */
/* A Λ within this factor of its own serves a cell; and terms within this share are the same. */
static const double DRIFT = 1.5, SAME = 1e-12;
enum { POWER_STEPS = 12, LEAST_PATIENCE = 25, PATIENCE_BY_STEPS = 500 };

static bool can_factor_rows(const lg_variables *set) {
    const double most_work = 2e4; /* in products */
    lg_backend *backend = set->pool.backend;
    const double rows = (double)set->problem->rows;
    return set->loss->rows.family != LASSOGRID_COX && set->loss->rows.outputs == set->width &&
           set->problem->rows < lg_count_units(set) &&
           rows * rows * rows < most_work * lg_member_entries(set) * (double)set->width &&
           (rows < 1000 || 32 * rows * rows < (double)backend->ops->available(backend));
}

bool lg_prefers_rows(const lg_variables *set) {
    const double rows = (double)set->problem->rows, units = (double)lg_count_units(set);
    /* The host's factors of the members outweigh their products. */
    const double weight = set->pool.backend->rates.has_own_memory ? 1 : 1.6;
    return 2 * lg_member_entries(set) + rows * rows < weight * units * units &&
           can_factor_rows(set);
}

lg_resolvent_route lg_resolvent_route_of(const lg_grouped *g) {
    const lg_variables *set = g->set;
    if (g->factored) {
        return LG_ON_SPARSE;
    }
    if (lg_has_whole_hessian(set)) {
        return lg_prefers_rows(set) ? LG_ON_ROWS : LG_ON_MEMBERS;
    }
    return can_factor_rows(set) ? LG_ON_ROWS : LG_IN_STEPS;
}

static void spread_metric(const lg_grouped *g) {
    const lg_resolvent *r = &g->resolvent;
    for (int64_t i = 0; i < g->cells.count; i++) {
        const lg_cell *cell = &g->cells.cells[i];
        for (int64_t u = cell->first; u < cell->end; u++) {
            r->metric[u] = r->by_cell[i] * g->cells.squares[u];
            r->roots[u] = sqrt(r->metric[u]);
            r->inverses[u] = 1 / (r->metric[u] + (g->shifts ? g->shifts[u] : 0));
            r->reaches[u] = lg_is_free(cell) || r->route == LG_IN_STEPS ? 1 : REACH;
        }
    }
}

static bool factor(lg_grouped *g) {
    lg_backend *backend = g->pool->backend;
    int64_t good = 0;
    return backend->ops->cholesky(backend, g->resolvent.factor, DBL_MIN, &good) &&
           good == g->resolvent.factor.cols;
}

static bool factor_members(lg_grouped *g) {
    lg_resolvent *r = &g->resolvent;
    lg_backend *backend = g->pool->backend;
    const int64_t units = g->cells.units;
    const lg_matrix room = lg_device_room(g->pool, &r->factor_room, units, units + 1);
    const lg_matrix added = lg_dense(lg_column(room, units), 1, units);
    double *values = lg_host_room(g->pool, &r->host_room, units, sizeof *values);
    for (int64_t u = 0; values && u < units; u++) {
        values[u] = 1 / r->inverses[u];
    }
    r->factor = lg_columns(room, 0, units);
    backend->ops->gather(backend, r->factor, g->set->hessian, NULL, NULL);
    backend->ops->upload(backend, added, values);
    backend->ops->add(backend, lg_diagonal_of(r->factor), added);
    return factor(g);
}

/* A cell keeps the Λ that the sums have for it, up to one factor for all, if that is near its own.
 * Returns that factor of the sums. */
static double keep_metric(const lg_grouped *g) {
    const lg_resolvent *r = &g->resolvent;
    double total = 0, weight = 0, factor = 1;
    for (int pass = 0; pass < 2; pass++) {
        for (int64_t i = g->set->roots; i < g->cells.count; i++) {
            const int64_t u = g->cells.cells[i].first;
            const double ratio = factor * r->summed[g->set->feature[u]] / r->inverses[u];
            if (pass == 0 && isnormal(ratio) && !lg_is_free(&g->cells.cells[i])) {
                total += log(ratio);
                weight++;
            } else if (pass == 1 && ratio < DRIFT && ratio > 1 / DRIFT &&
                       !(g->shifts && g->shifts[u] > 0)) {
                r->by_cell[i] /= ratio;
            }
        }
        factor = pass == 0 && weight > 0 ? exp(-total / weight) : factor;
    }
    spread_metric(g);
    return factor;
}

static double wanted_of(const lg_grouped *g, int64_t feature) {
    const int32_t unit = g->set->column_of[feature];
    return unit < 0 ? 0 : g->resolvent.inverses[unit];
}

/* Lists the features whose terms of the sums must rise, or else fall, with the roots of that. */
static lg_selection list_changes(const lg_grouped *g, double factor, double sign, double *room) {
    const lg_problem *problem = g->set->problem;
    int32_t *features = (int32_t *)(room + problem->cols), count = 0;
    for (int32_t j = 0; j < problem->cols; j++) {
        const double wanted = wanted_of(g, j),
                     change = sign * (wanted - factor * g->resolvent.summed[j]);
        if (change > SAME * wanted) {
            features[count] = j;
            room[count++] = sqrt(change);
        }
    }
    return (lg_selection){problem, features, room, count};
}

/* Brings Z·Λ⁻¹·Zᵀ up to date on the host, and leaves a copy in `out`. */
static bool sum_rows(lg_grouped *g, lg_matrix out, double *room) {
    lg_resolvent *r = &g->resolvent;
    const int64_t cols = g->set->problem->cols, size = out.rows * out.rows;
    const bool is_new = !r->summed;
    r->summed = lg_host_room(g->pool, &r->sum_room, cols + size, sizeof(double));
    if (!r->summed) {
        return false;
    }
    memset(r->summed, 0, is_new ? (size_t)cols * sizeof(double) : 0);
    const lg_matrix sums = lg_dense(r->summed + cols, out.rows, out.rows);
    double factor = keep_metric(g);
    const int64_t changes =
        list_changes(g, factor, 1, room).count + list_changes(g, factor, -1, room).count;
    factor = 4 * changes < 3 * list_changes(g, 0, 1, room).count && !is_new ? factor : 0;
    for (int pass = 0; pass < 2; pass++) {
        const lg_selection some = list_changes(g, factor, pass == 0 ? 1 : -1, room);
        const double kept = pass == 0 ? factor : 1, sign = some.count == 0 ? 0 : pass == 0 ? 1 : -1;
        if (some.count > 0 && !lg_row_gram(some, out)) {
            return false;
        }
        for (int64_t j = 0; j < out.cols; j++) {
            double *sum = lg_column(sums, j), *part = lg_column(out, j);
            for (int64_t i = 0; i <= j; i++) {
                part[i] = sum[i] =
                    (kept > 0 ? kept * sum[i] : 0) + (sign != 0 ? sign * part[i] : 0);
            }
        }
    }
    for (int64_t j = 0; j < cols; j++) {
        r->summed[j] = wanted_of(g, j);
    }
    return true;
}

/* D⁻¹ + Z·Λ⁻¹·Zᵀ, for Woodbury's identity. */
static bool factor_rows(lg_grouped *g) {
    lg_resolvent *r = &g->resolvent;
    const lg_variables *set = g->set;
    const int64_t rows = set->problem->rows;
    double *room = lg_host_room(g->pool, &r->host_room, rows * rows + 2 * set->problem->cols, 8);
    const lg_matrix sums = lg_dense(room, rows, rows);
    if (!room || !sum_rows(g, sums, room + rows * rows)) {
        return false;
    }
    const double *roots = lg_roots_of(&set->loss->host_rows).data;
    const double *curvatures = lg_row_curvatures(&set->loss->host_rows, 0);
    for (int64_t j = 0; j < rows; j++) {
        for (int64_t i = 0; set->roots > 0 && i <= j; i++) {
            lg_column(sums, j)[i] += roots[i] * roots[j] * r->inverses[0];
        }
        lg_column(sums, j)[j] += 1 / lg_max(curvatures[j], 1 / LG_HUGE);
    }
    r->factor = lg_device_room(g->pool, &r->factor_room, rows, rows);
    g->pool->backend->ops->upload(g->pool->backend, r->factor, room);
    return factor(g);
}

/* The largest eigenvalue of H over Λ, by the power method. */
static double find_norm(lg_grouped *g) {
    const int64_t busy = g->busy, units = g->cells.units;
    double *x = g->first.data, *bent = g->second.data, norm = 1;
    g->busy = 1;
    lg_fill_noise(bent, g->size, 1);
    for (int step = 0; step <= POWER_STEPS; step++) {
        double squares = DBL_MIN;
        for (int64_t i = 0; i < g->size; i++) {
            x[i] = bent[i] / g->resolvent.metric[i % units];
            squares += x[i] * bent[i];
        }
        norm = sqrt(squares);
        for (int64_t i = 0; i < g->size; i++) {
            x[i] /= norm;
        }
        lg_bend_operand(g);
    }
    g->busy = busy;
    return norm;
}

static void measure_steps(lg_grouped *g) {
    lg_resolvent *r = &g->resolvent;
    r->route = LG_IN_STEPS;
    r->patience = PATIENCE_BY_STEPS;
    for (int64_t i = 0; i < g->cells.count; i++) {
        r->by_cell[i] = g->cells.cells[i].curvature;
    }
    spread_metric(g);
    const double norm = lg_max(find_norm(g), 1e-6) / STEP_LENGTH;
    for (int64_t i = 0; i < g->cells.count; i++) {
        r->by_cell[i] *= norm;
    }
    spread_metric(g);
}

bool lg_open_resolvent(lg_grouped *g) {
    lg_resolvent *r = &g->resolvent;
    const int64_t units = g->cells.units;
    r->by_cell = lg_host_room(g->pool, &r->array_room, 5 * units, sizeof(double));
    if (!r->by_cell) {
        return false;
    }
    r->metric = r->by_cell + units;
    r->roots = r->metric + units;
    r->inverses = r->roots + units;
    r->reaches = r->inverses + units;
    r->route = lg_resolvent_route_of(g);
    r->lambda = g->reweighting.lambda = 0;
    r->serial++;
    return true;
}

bool lg_factor_resolvent(lg_grouped *g) {
    const lg_resolvent *r = &g->resolvent;
    spread_metric(g);
    return r->route == LG_ON_SPARSE ? lg_make_sparse_factor(g->factored, r->inverses)
           : r->route == LG_ON_ROWS ? factor_rows(g)
                                    : r->route == LG_ON_MEMBERS && factor_members(g);
}

bool lg_make_resolvent(lg_grouped *g, const lg_solution *s) {
    lg_resolvent *r = &g->resolvent;
    const int64_t units = g->cells.units;
    if (!lg_open_resolvent(g)) {
        return false;
    }
    r->lambda = s->lambda;
    r->patience = LEAST_PATIENCE + (g->factored ? 0 : units / (3 * g->cells.width * g->busy));
    /* A group of columns that are alike enters where its curvature is far above their own. */
    const double most = MOST * exp(0.5 * lg_max(0, g->radial.stiffness));
    lg_cell_norms(&g->cells, s->w, g->cells.squares, r->by_cell);
    for (int64_t i = 0; i < g->cells.count; i++) {
        const lg_cell *cell = &g->cells.cells[i];
        const double own =
            s->lambda * (cell->kink / lg_max(r->by_cell[i], 1 / LG_HUGE) + cell->ridge);
        const double least = r->route == LG_ON_ROWS ? LEAST_BY_ROWS : LEAST_BY_MEMBERS;
        r->by_cell[i] = lg_max(least * cell->curvature, lg_min(own, most * cell->curvature));
    }
    if (!lg_factor_resolvent(g)) {
        measure_steps(g);
    }
    return lg_healthy(g->pool->backend);
}

static void solve(lg_backend *backend, lg_matrix factor, lg_matrix b) {
    backend->ops->solve(backend, factor, true, b);
    backend->ops->solve(backend, factor, false, b);
}

bool lg_apply_resolvent(lg_grouped *g) {
    lg_resolvent *r = &g->resolvent;
    lg_variables *set = g->set;
    lg_backend *backend = g->pool->backend;
    const lg_matrix side = lg_operand(g, 0, true),
                    other = lg_operand(g, 1, r->route == LG_IN_STEPS);
    const lg_matrix by_unit = lg_by_unit(set, side);
    if (r->route == LG_ON_MEMBERS) {
        solve(backend, r->factor, by_unit);
    } else if (r->route == LG_ON_SPARSE) {
        lg_apply_sparse_factor(g->factored, by_unit);
    } else if (r->route == LG_ON_ROWS) {
        const lg_matrix fits = lg_fit_room(g->pool, &r->fit_room, set->loss, g->busy);
        backend->ops->scale(backend, by_unit, by_unit, r->inverses, NULL);
        lg_negated_fits(set, side, fits);
        solve(backend, r->factor, lg_by_output(set->loss, fits));
        lg_correlate_members(set, fits, other);
        backend->ops->scale(backend, lg_by_unit(set, other), lg_by_unit(set, other), r->inverses,
                            NULL);
        backend->ops->add(backend, side, other);
    } else {
        const lg_matrix bent = lg_slot_room(g->pool, &r->fit_room, set, g->busy);
        lg_negated_bends(set, other, bent);
        backend->ops->add(backend, side, bent);
        backend->ops->scale(backend, by_unit, by_unit, r->inverses, NULL);
    }
    return lg_fetch_operand(g, 0);
}
