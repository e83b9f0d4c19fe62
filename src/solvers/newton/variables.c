#include "solvers/newton/variables.h"

#include "problem/columns.h"
#include "problem/products.h"

/* Kept columns may take the first, or this share of X's size, but only that of a limit on memory.
 */
static const double SMALL_BYTES = 64e6, KEPT_SHARE = 0.4, MEMORY_SHARE = 0.1;
enum { READ_AT_ONCE = 16, READ_ON_A_CARD = 256 }; /* columns, by a product with the identity */
static const double READ_COST = 50;               /* of an element, in flops */

/* A card would otherwise gather the members' columns for every product. It has no pages that cost
 * nothing, so it gets room for a likely working set. */
static int64_t count_keepable(const lg_variables *set) {
    lg_backend *backend = set->pool.backend;
    const lg_problem *problem = set->problem;
    const lg_traits traits = lg_traits_of(problem->x);
    const double limit = backend->config.memory ? (double)backend->config.memory : INFINITY;
    /* Groups can bring in all of a wide X, and multiply by it many times for each λ. */
    const double all = 8 * (double)problem->rows * (double)(problem->cols + 1);
    const bool takes_all = set->has_groups && problem->rows < problem->cols && all > SMALL_BYTES;
    const double share = lg_max(
        KEPT_SHARE * lg_bytes_to_spare(problem->x, traits.given_bytes),
        takes_all ? lg_min(all, MEMORY_SHARE * (double)backend->ops->available(backend)) : 0);
    const double bytes = backend->rates.has_own_memory
                             ? lg_min(KEPT_SHARE * (double)backend->ops->available(backend),
                                      16 * (double)(problem->rows * set->loss->length))
                             : lg_min(lg_max(SMALL_BYTES, share), MEMORY_SHARE * limit);
    return traits.has_cheap_blocks
               ? lg_imin(problem->cols + set->roots, (int64_t)(bytes / 8) / problem->rows)
               : 0;
}

/* Centring on the way loses as many digits as the centre has over the spread. */
static bool can_read_in_place(const lg_problem *problem) {
    const double most_centre = 30, root = sqrt((double)problem->rows);
    const lg_staged z = lg_staged_of(problem);
    bool can = !problem->backend->rates.has_own_memory && lg_column_in_place(&z, 0);
    for (int64_t j = 0; can && j < problem->cols; j++) {
        can = fabs(z.centre[j] * z.scale[j]) * root < most_centre;
    }
    return can;
}

static bool open_groups(lg_variables *set) {
    const lg_problem *problem = set->problem;
    const lg_groups *groups = &set->groups;
    if (!lg_find_groups(&set->groups, problem->options->feature_groups, problem->cols,
                        set->pool.backend->config.error)) {
        return false;
    }
    set->leaders = lg_host_room(&set->pool, &set->leader_room, groups->count, sizeof(int32_t));
    for (int64_t group = 0; set->leaders && group < groups->count; group++) {
        int64_t at = groups->start[group];
        while (at + 1 < groups->start[group + 1] &&
               problem->penalty[groups->features[at]] >= LG_EXCLUDED) {
            at++;
        }
        set->leaders[group] = groups->features[at];
    }
    return set->leaders != NULL;
}

void lg_close_variables(lg_variables *set) {
    lg_free_groups(&set->groups);
    lg_release_pool(&set->pool);
}

bool lg_open_variables(lg_variables *set) {
    const lassogrid_options *options = set->problem->options;
    const int64_t outputs = set->loss->rows.outputs, cols = set->problem->cols;
    const int64_t total = set->total = outputs * cols;
    if (set->loss->classes * cols > LASSOGRID_MAX_DIMENSION) {
        return lg_fail(set->pool.backend->config.error, LASSOGRID_INVALID,
                       "there are %ld classes or joint targets and %ld features; the limit on "
                       "their product is %d",
                       set->loss->classes, cols, LASSOGRID_MAX_DIMENSION);
    }
    /* The squared loss needs no intercept once X and y are centred. */
    set->columns = set->roots =
        options->intercept && options->family != LASSOGRID_COX && !lg_is_quadratic(set->loss);
    set->intercepts = set->roots * (outputs - (options->family == LASSOGRID_MULTINOMIAL));
    set->width = lg_is_quadratic(set->loss) ? outputs : 1;
    set->has_groups = lg_has_groups(options);
    set->shared = options->joint ? outputs : 1;
    set->variable = lg_host_room(&set->pool, &set->list_room, 2 * (total + outputs + cols) + 1, 4);
    if (!set->variable || (set->has_groups && !open_groups(set))) {
        return false;
    }
    set->slot = memset(set->variable + total + outputs, -1, (size_t)(total + outputs + cols) * 4);
    set->column_of = set->slot + total + outputs;
    set->feature = set->column_of + cols;
    for (set->count = 0; set->count < set->intercepts; set->count++) {
        set->variable[set->count] = (int32_t)(total + set->count);
        set->slot[total + set->count] = (int32_t)set->count;
    }
    set->most_kept = count_keepable(set);
    set->is_in_place = can_read_in_place(set->problem);
    if (set->most_kept > 0) {
        set->kept = lg_device_room(&set->pool, &set->kept_room, set->problem->rows, set->most_kept);
        set->kept.cols = set->roots;
        set->pool.backend->ops->gather(set->pool.backend, set->kept, lg_roots_of(&set->loss->rows),
                                       NULL, NULL);
    }
    return lg_healthy(set->pool.backend);
}

void lg_add_variable(lg_variables *set, int64_t variable) {
    const int64_t feature = variable % set->problem->cols;
    if (set->column_of[feature] < 0) {
        set->column_of[feature] = (int32_t)set->columns;
        set->feature[set->columns++] = (int32_t)feature;
    }
    set->slot[variable] = (int32_t)set->count;
    set->variable[set->count++] = (int32_t)variable;
}

void lg_add_group(lg_variables *set, int64_t leader) {
    const int64_t cols = set->problem->cols, first = leader - leader % cols;
    if (!set->has_groups) {
        lg_add_variable(set, leader);
        return;
    }
    const int32_t *start = set->groups.start + set->groups.of[leader % cols];
    for (int64_t at = start[0]; at < start[1]; at++) {
        const int32_t feature = set->groups.features[at];
        for (int64_t k = 0; k < set->shared && set->problem->penalty[feature] < LG_EXCLUDED; k++) {
            lg_add_variable(set, first + k * cols + feature);
        }
    }
}

void lg_order_slots(lg_variables *set) {
    for (int32_t k = 0, slot = 0; set->width > 1 && k < set->width; k++, set->count = slot) {
        for (int64_t column = 0; column < set->columns; column++, slot++) {
            set->variable[slot] = k * (int32_t)set->problem->cols + set->feature[column];
            set->slot[set->variable[slot]] = slot;
        }
    }
}

static void thin_hessian(lg_variables *set, const bool *stays) {
    const int64_t known = stays ? set->hessian.cols : 0;
    int32_t *units = lg_host_room(&set->pool, &set->cell_room, known, sizeof *units), count = 0;
    for (int32_t unit = 0; units && unit < known; unit++) {
        bool is_used = unit < set->intercepts;
        for (int64_t k = 0; !is_used && k < set->width; k++) {
            is_used = stays[set->variable[unit] + k * set->problem->cols];
        }
        units[count] = unit;
        count += is_used;
    }
    if (count < known) {
        lg_keep_square(&set->pool, &set->panel_room, set->hessian, units, count);
    }
    set->hessian.rows = set->hessian.cols = count;
}

void lg_thin_variables(lg_variables *set, const bool *stays) {
    const int64_t count = set->count, columns = set->columns, kept = set->kept.cols;
    thin_hessian(set, stays);
    set->thinnings++;
    set->count = set->intercepts;
    for (int64_t slot = set->intercepts; slot < count; slot++) {
        const int32_t variable = set->variable[set->count] = set->variable[slot];
        set->slot[variable] = stays && stays[variable] ? (int32_t)set->count++ : -1;
    }
    set->columns = set->roots;
    set->kept.cols = lg_imin(kept, set->roots);
    for (int64_t column = set->roots; column < columns; column++) {
        const int32_t feature = set->feature[set->columns] = set->feature[column];
        bool is_used = false;
        for (int64_t v = feature; v < set->total; v += set->problem->cols) {
            is_used |= set->slot[v] >= 0;
        }
        const bool can_move = !set->pool.backend->rates.has_own_memory || set->columns == column;
        if (is_used && column < kept && can_move && set->kept.cols++ < column) {
            memcpy(lg_column(set->kept, set->columns), lg_column(set->kept, column),
                   (size_t)set->kept.rows * sizeof(double));
        }
        set->column_of[feature] = is_used ? (int32_t)set->columns++ : -1;
    }
}

double lg_member_entries(const lg_variables *set) {
    const double sparse_cost = 16, share = (double)set->columns / (double)set->problem->cols;
    const lg_traits traits = lg_traits_of(set->problem->x);
    return traits.has_cheap_blocks
               ? share * traits.entries
               : sparse_cost * (sqrt(share) * traits.entries + (double)set->problem->rows);
}

void lg_add_columns(lg_variables *set, const int32_t *features, lg_matrix out) {
    lg_backend *backend = set->pool.backend;
    lg_design *design = set->problem->design;
    const int64_t most =
        lg_imin(out.cols, backend->rates.has_own_memory ? READ_ON_A_CARD : READ_AT_ONCE);
    const lg_matrix both = lg_device_room(&set->pool, &set->identity_room, most, 2 * most);
    const lg_matrix identity = lg_columns(both, 0, most), negated = lg_columns(both, most, most);
    lg_fill_identity(backend, identity);
    lg_clear(backend, negated);
    backend->ops->subtract_product(backend, negated, identity, NULL, identity);
    for (int64_t first = 0; first < out.cols; first += most) {
        const int64_t count = lg_imin(most, out.cols - first);
        design->ops->subtract_fit(design, features + first, lg_part(negated, 0, 0, count, count),
                                  lg_columns(out, first, count));
    }
}

static void keep_part(void *job, int part, int parts) {
    const lg_variables *set = job;
    const lg_range some = lg_share(set->columns - set->kept.cols, 1, part, parts);
    const int64_t first = set->kept.cols + some.first;
    lg_read_columns((lg_selection){set->problem, set->feature + first, NULL, some.count}, 0,
                    lg_columns(set->kept, first, some.count), false);
}

bool lg_keeps_columns(lg_variables *set) {
    if (set->columns > (set->is_sparing ? set->kept.cols : set->most_kept) || set->most_kept == 0) {
        return false;
    }
    const int64_t first = set->kept.cols, fresh = set->columns - first;
    if (fresh == 0) {
        return true;
    }
    const int team =
        lg_team(set->pool.backend->config.threads, READ_COST * (double)(fresh * set->kept.rows));
    if (set->pool.backend->rates.has_own_memory) {
        lg_clear(set->pool.backend, lg_columns(set->kept, first, fresh));
        lg_add_columns(set, set->feature + first, lg_columns(set->kept, first, fresh));
    } else {
        lg_run((int)lg_imin(fresh, team), keep_part, set);
    }
    set->kept.cols = set->columns;
    return true;
}

/* Products take all outputs at once, through a table with a row for each column of each output. */
typedef struct {
    lg_matrix values;
    const int32_t *cells; /* each slot's row; NULL where the operand is in that order already */
} table;

static table table_for(lg_variables *set, lg_matrix by_slot) {
    const int64_t outputs = set->loss->rows.outputs;
    int32_t *cells =
        outputs > set->width ? lg_host_room(&set->pool, &set->cell_room, by_slot.rows, 4) : NULL;
    int64_t columns = 0;
    for (int64_t slot = 0; cells && slot < by_slot.rows; slot++) {
        cells[slot] = lg_column_of(set, slot);
        columns = lg_imax(columns, cells[slot] + 1);
    }
    for (int64_t slot = 0; cells && slot < by_slot.rows; slot++) {
        cells[slot] += (int32_t)(lg_output_of(set, slot) * columns);
    }
    double *room =
        cells ? lg_device_room(&set->pool, &set->table_room, columns * outputs, by_slot.cols).data
              : NULL;
    return (table){cells ? lg_dense(room, columns * outputs, by_slot.cols) : by_slot, cells};
}

void lg_negated_fits(lg_variables *set, lg_matrix w, lg_matrix fits) {
    lg_backend *backend = set->pool.backend;
    lg_design *design = set->problem->design;
    lg_clear(backend, fits);
    if (w.rows == 0) {
        return;
    }
    const table t = table_for(set, w);
    const lg_matrix weights = lg_by_output(set->loss, t.values),
                    out = lg_by_output(set->loss, fits);
    if (t.cells) {
        backend->ops->scatter(backend, t.values, w, t.cells);
    }
    if (lg_keeps_columns(set)) {
        backend->ops->subtract_product(backend, out, set->kept, NULL, weights);
        return;
    }
    backend->ops->subtract_product(backend, out, lg_roots_of(&set->loss->rows), NULL,
                                   lg_rows(weights, 0, set->roots));
    design->ops->subtract_fit(design, set->feature + set->roots,
                              lg_rows(weights, set->roots, weights.rows - set->roots), out);
}

void lg_correlate_members(lg_variables *set, lg_matrix columns, lg_matrix out) {
    lg_backend *backend = set->pool.backend;
    lg_design *design = set->problem->design;
    if (out.rows == 0) {
        return;
    }
    const table t = table_for(set, out);
    const lg_matrix sums = lg_by_output(set->loss, t.values), in = lg_by_output(set->loss, columns);
    if (lg_keeps_columns(set)) {
        backend->ops->multiply(backend, sums, lg_columns(set->kept, 0, sums.rows), true, in);
    } else {
        backend->ops->multiply(backend, lg_rows(sums, 0, set->roots),
                               lg_columns(lg_roots_of(&set->loss->rows), 0, set->roots), true, in);
        design->ops->correlate(design, set->feature + set->roots, in,
                               lg_rows(sums, set->roots, sums.rows - set->roots));
    }
    if (t.cells) {
        backend->ops->gather(backend, out, t.values, t.cells, NULL);
    }
}
