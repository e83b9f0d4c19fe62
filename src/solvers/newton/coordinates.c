#include "solvers/newton/coordinates.h"

/* diag(p) − p·pᵀ is at most twice its diagonal, and that only with two likely classes. */
static const double CLASS_BOUND = 1.5;
/* Of a column's curvature before centring: what is left after may be no more than its rounding. */
static const double LEAST_SHARE = 1e-12;
/* A bound on a group's curvature that is so many times too high is replaced, with this margin. */
static const double HIGH_BOUND = 1.5, MARGIN = 1.1;
enum { POWER_STEPS = 5, SHORTEST_RUN = 16 };

static bool is_sparse(const lg_variables *set) { return set->problem->copy.start != NULL; }

/* Whether a column's rows are adjacent, as a band's are, and enough to fill a vector. */
static bool is_run(const lg_sparse *z, int64_t j) {
    const int64_t count = lg_column_entries(z, j);
    return count >= SHORTEST_RUN && z->row[z->start[j + 1] - 1] - z->row[z->start[j]] == count - 1;
}

double lg_coordinate_entries(const lg_variables *set) {
    const lg_problem *problem = set->problem;
    if (set->pool.backend->rates.has_own_memory) {
        return 0;
    }
    if (!is_sparse(set)) {
        return set->columns > set->most_kept && !set->is_in_place
                   ? 0
                   : (double)(set->count * problem->rows);
    }
    int64_t entries = 0;
    for (int64_t unit = set->intercepts; unit < lg_count_units(set); unit++) {
        entries += lg_column_entries(&problem->copy, set->feature[lg_column_of(set, unit)]);
    }
    return (double)(entries * set->width);
}

static void find_weights(const lg_coordinates *all, int64_t output) {
    const lg_loss *loss = all->set->loss;
    const lg_loss_rows *rows = &loss->host_rows;
    const double *roots = lg_row_field(rows, LG_ROW_ROOT),
                 *frozen = lg_row_curvatures(rows, output);
    const double *inverses = lg_row_field(rows, LG_ROW_INVERSE);
    double *d = all->weights + output * rows->rows, mass = 0;
    for (int64_t i = 0; i < rows->rows; i++) {
        d[i] = rows->family == LASSOGRID_COX ? loss->frozen.expected[i] * inverses[i] * inverses[i]
               : rows->family == LASSOGRID_MULTINOMIAL ? CLASS_BOUND * frozen[i] * (1 - frozen[i])
                                                       : frozen[i];
        mass += d[i] * roots[i] * roots[i];
    }
    all->masses[output] = lg_max(mass, DBL_MIN);
}

static lg_coordinate coordinate_of(const lg_variables *set, int64_t unit) {
    const lg_sparse *z = &set->problem->copy;
    const int32_t column = lg_column_of(set, unit);
    lg_coordinate c = {.output = (int32_t)lg_output_of(set, unit), .scale = 1, .curvature = -1};
    if (is_sparse(set)) {
        const int32_t j = set->feature[column];
        c.rows = z->row + z->start[j];
        c.values = z->value + z->start[j];
        c.count = (int32_t)lg_column_entries(z, j);
        c.offset = lg_centring_of(z, j);
        if (is_run(z, j)) {
            c.first = *c.rows;
            c.rows = NULL;
        }
    } else if (set->is_in_place) {
        const lg_staged staged = lg_staged_of(set->problem);
        const int32_t j = set->feature[column];
        c.values = lg_column_in_place(&staged, j);
        c.count = (int32_t)set->problem->rows;
        c.scale = staged.scale[j];
        c.offset = staged.centre[j] * c.scale * sqrt((double)c.count);
    } else {
        c.values = lg_column(set->kept, column);
        c.count = (int32_t)set->kept.rows;
    }
    return c;
}

LG_VECTORISED void lg_weigh_coordinate(const lg_coordinates *all, lg_coordinate *c) {
    const lg_loss_rows *rows = &all->set->loss->host_rows;
    const double *roots = lg_row_field(rows, LG_ROW_ROOT) + c->first, *values = c->values;
    const double *d = all->weights + c->output * rows->rows + c->first,
                 mass = all->masses[c->output];
    double overlap = 0, squares = 0;
    if (c->rows) {
        for (int64_t at = 0; at < c->count; at++) {
            overlap += values[at] * d[c->rows[at]] * roots[c->rows[at]];
            squares += values[at] * d[c->rows[at]] * values[at];
        }
    } else {
#pragma omp simd reduction(+ : overlap, squares)
        for (int64_t i = 0; i < c->count; i++) {
            overlap += values[i] * d[i] * roots[i];
            squares += values[i] * d[i] * values[i];
        }
    }
    c->overlap = overlap *= c->scale;
    squares *= c->scale * c->scale;
    c->centre = lg_has_intercept(all->set, c->output) ? overlap / mass : c->offset;
    c->curvature = lg_max(squares + c->centre * (c->centre * mass - 2 * overlap),
                          LEAST_SHARE * squares + DBL_MIN);
}

static void clear_sums(const lg_coordinate *first, const lg_coordinate *end, int64_t rows,
                       double *sums) {
    for (const lg_coordinate *c = first; c < end; c++) {
        for (int64_t at = 0; at < c->count; at++) {
            sums[c->output * rows + lg_row_at(c, at)] = 0;
        }
    }
}

/* The largest eigenvalue of one output's columns' correlations, by the power method. */
static double find_overlap(const lg_coordinates *all, const lg_coordinate *c, int64_t units,
                           double *x, double *sums) {
    const int64_t rows = all->set->problem->rows;
    const double *d = all->weights + c->output * rows, mass = all->masses[c->output];
    double *fit = sums + c->output * rows, norm = 0;
    for (int64_t u = 0; u < units; u++) {
        x[u] = 1 + sin((double)(u * u));
        norm += x[u] * x[u];
    }
    for (int step = 0; step < POWER_STEPS; step++) {
        double shift = 0, overlap = 0;
        for (int64_t u = 0; u < units; u++) {
            const double w = x[u] / sqrt(norm * c[u].curvature);
            lg_scatter_lines(&c[u], &w, 1, fit);
            shift += w * c[u].centre;
            overlap += w * c[u].overlap;
        }
        norm = DBL_MIN;
        for (int64_t u = 0; u < units; u++) {
            lg_gather_lines(&c[u], d, fit, 1, &x[u]);
            x[u] -= shift * c[u].overlap + c[u].centre * (overlap - shift * mass);
            x[u] /= sqrt(c[u].curvature);
            norm += x[u] * x[u];
        }
        clear_sums(c, c + units, rows, sums);
    }
    return sqrt(norm);
}

/* A group's weights move together, so each one's curvature gains Gershgorin's bound on its overlap
 * with the others. That ignores signs and centring, so a high one gives way to an estimate. `sums`
 * are by output and row, and all 0 before and after; `room` has two numbers for each unit. */
static void bound_cell(const lg_coordinates *all, const lg_cell *cell, double *sums, double *room) {
    const int64_t rows = all->set->problem->rows, units = cell->end - cell->first;
    lg_coordinate *first = all->by_unit + cell->first, *end = first + units;
    for (const lg_coordinate *c = first; c < end; c++) {
        for (int64_t at = 0; at < c->count; at++) {
            sums[c->output * rows + lg_row_at(c, at)] += fabs(c->scale * c->values[at]);
        }
    }
    double *bounds = room, highest = 0;
    for (lg_coordinate *c = first; c < end; c++) {
        const double *d = all->weights + c->output * rows, mass = all->masses[c->output];
        double bound = 0;
        for (int64_t at = 0; at < c->count; at++) {
            const int64_t i = lg_row_at(c, at);
            bound += fabs(c->scale * c->values[at]) * d[i] * sums[c->output * rows + i];
        }
        lg_weigh_coordinate(all, c);
        bounds[c - first] = lg_max(c->curvature, bound) +
                            (double)units * mass * pow(c->centre - c->overlap / mass, 2);
        highest = lg_max(highest, bounds[c - first] / c->curvature);
    }
    clear_sums(first, end, rows, sums);
    const double estimate = highest > 2 * HIGH_BOUND && first->output == end[-1].output
                                ? MARGIN * find_overlap(all, first, units, room + units, sums)
                                : INFINITY;
    for (lg_coordinate *c = first; c < end; c++) {
        c->curvature = HIGH_BOUND * estimate < highest ? c->curvature * lg_max(1, estimate)
                                                       : bounds[c - first];
    }
}

bool lg_find_coordinates(lg_coordinates *all, lg_pool *pool, lg_variables *set,
                         const lg_cells *cells) {
    const int64_t units = lg_count_units(set), outputs = set->loss->rows.outputs;
    const int64_t length = set->loss->length,
                  values = 2 * length + outputs + (cells ? 2 * units : 0);
    all->set = set;
    all->weights =
        lg_host_room(pool, &all->room, 8 * values + units * (int64_t)sizeof(lg_coordinate), 1);
    if (!all->weights || !(is_sparse(set) || set->is_in_place || lg_keeps_columns(set))) {
        return false;
    }
    all->masses = all->weights + 2 * length;
    all->by_unit = (lg_coordinate *)(all->weights + values);
    for (int64_t k = 0; k < outputs; k++) {
        find_weights(all, k);
    }
    for (int64_t unit = set->intercepts; unit < units; unit++) {
        all->by_unit[unit] = coordinate_of(set, unit);
    }
    double *sums = memset(all->weights + length, 0, cells ? (size_t)length * sizeof *sums : 0);
    for (int64_t i = 0; cells && i < cells->count; i++) {
        if (cells->cells[i].end - cells->cells[i].first > 1) {
            bound_cell(all, &cells->cells[i], sums, all->masses + outputs);
        }
    }
    return true;
}
