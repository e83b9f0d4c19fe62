#include "solvers/newton/coordinates.h"

/* diag(p) − p·pᵀ is at most twice its diagonal, and that only with two likely classes. */
static const double CLASS_BOUND = 1.5;
/* Of a column's curvature before centring: what is left after may be no more than its rounding. */
static const double LEAST_SHARE = 1e-12;

static bool is_sparse(const lg_variables *set) { return set->problem->copy.start != NULL; }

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
        c.offset = z->offsets[j] * sqrt((double)z->rows);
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
    const double *roots = lg_row_field(rows, LG_ROW_ROOT), *values = c->values;
    const double *d = all->weights + c->output * rows->rows, mass = all->masses[c->output];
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

/* A group's weights move together, so each one's curvature gains Gershgorin's bound on its overlap
 * with the others. `sums` are by output and row, and all 0 before and after. */
static void bound_cell(const lg_coordinates *all, const lg_cell *cell, double *sums) {
    const int64_t rows = all->set->problem->rows, units = cell->end - cell->first;
    for (int pass = 0; pass < 3; pass++) {
        for (lg_coordinate *c = all->by_unit + cell->first; c < all->by_unit + cell->end; c++) {
            const double *d = all->weights + c->output * rows, mass = all->masses[c->output];
            double *own = sums + c->output * rows, bound = 0;
            for (int64_t at = 0; at < c->count; at++) {
                const int64_t i = lg_listed(c->rows, at);
                const double size = fabs(c->scale * c->values[at]);
                bound += size * d[i] * own[i];
                own[i] = pass == 0 ? own[i] + size : pass == 1 ? own[i] : 0;
            }
            if (pass == 1) {
                lg_weigh_coordinate(all, c);
                c->curvature = lg_max(c->curvature, bound) +
                               (double)units * mass * pow(c->centre - c->overlap / mass, 2);
            }
        }
    }
}

bool lg_find_coordinates(lg_coordinates *all, lg_pool *pool, lg_variables *set,
                         const lg_cells *cells) {
    const int64_t units = lg_count_units(set), outputs = set->loss->rows.outputs;
    const int64_t length = set->loss->length, values = 2 * length + outputs;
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
            bound_cell(all, &cells->cells[i], sums);
        }
    }
    return true;
}
