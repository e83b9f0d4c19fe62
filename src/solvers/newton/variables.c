#include "solvers/newton/variables.h"

#include "problem/columns.h"
#include "problem/products.h"

/* Kept columns may take the first, or this share of X's size, but only that of a limit on memory.
 */
static const double SMALL_BYTES = 64e6, KEPT_SHARE = 0.4, MEMORY_SHARE = 0.1;
/* A panel of the Hessian has about this many columns, or bytes of Z. */
enum { PANEL_COLUMNS = 128, FEWEST_COLUMNS = 8, READ_AT_ONCE = 16, ON_A_CARD = 8 };
static const double PANEL_BYTES = 32e6;

static int64_t outputs_of(const lg_variables *set) { return set->loss->rows.outputs; }

static lg_matrix block_of(const lg_variables *set, lg_matrix m, int64_t output) {
    return lg_rows(m, output * set->problem->rows, set->problem->rows);
}

static lg_matrix roots_of(const lg_variables *set) {
    return lg_dense((double *)lg_row_field(&set->loss->rows, LG_ROW_ROOT), set->problem->rows, 1);
}

static int64_t count_keepable(const lg_variables *set) {
    const lg_backend *backend = set->pool.backend;
    const lg_traits traits = lg_traits_of(set->problem->x);
    const double limit = backend->config.memory ? (double)backend->config.memory : INFINITY;
    const double bytes =
        lg_min(lg_max(SMALL_BYTES, KEPT_SHARE * traits.given_bytes), MEMORY_SHARE * limit);
    return backend->rates.has_own_memory || !traits.has_cheap_blocks || outputs_of(set) > 1
               ? 0
               : lg_imin(set->total + set->intercepts, (int64_t)(bytes / 8) / set->problem->rows);
}

bool lg_open_variables(lg_variables *set) {
    const lassogrid_options *options = set->problem->options;
    const int64_t outputs = outputs_of(set), total = set->total = outputs * set->problem->cols;
    if (set->loss->classes * set->problem->cols > LASSOGRID_MAX_DIMENSION) {
        return lg_fail(set->pool.backend->config.error, LASSOGRID_INVALID,
                       "there are %ld classes and %ld features; the limit on their product is %d",
                       set->loss->classes, set->problem->cols, LASSOGRID_MAX_DIMENSION);
    }
    set->intercepts =
        options->intercept && options->family != LASSOGRID_COX ? lg_imax(1, outputs - 1) : 0;
    set->variable = lg_host_room(&set->pool, &set->list_room, 4 * total + 3 * outputs, 4);
    if (!set->variable) {
        return false;
    }
    set->slot = set->variable + total + outputs;
    set->features = set->slot + total + outputs;
    set->slots = set->features + total;
    set->counts = memset(set->slots + total, 0, (size_t)outputs * sizeof *set->counts);
    memset(set->slot, -1, (size_t)total * sizeof *set->slot);
    for (set->count = 0; set->count < set->intercepts; set->count++) {
        set->variable[set->count] = (int32_t)(total + set->count);
        set->slot[total + set->count] = (int32_t)set->count;
    }
    set->most_kept = count_keepable(set);
    if (set->most_kept > 0) { /* its pages cost nothing until they are used */
        set->kept = lg_device_room(&set->pool, &set->kept_room, set->problem->rows, set->most_kept);
        set->kept.cols = set->intercepts;
        set->pool.backend->ops->gather(set->pool.backend, set->kept, roots_of(set), NULL, NULL);
    }
    return lg_healthy(set->pool.backend);
}

void lg_add_variable(lg_variables *set, int64_t variable) {
    const int64_t cols = set->problem->cols, output = variable / cols;
    const int64_t at = output * cols + set->counts[output]++;
    set->features[at] = (int32_t)(variable - output * cols);
    set->slots[at] = set->slot[variable] = (int32_t)set->count;
    set->variable[set->count++] = (int32_t)variable;
}

void lg_thin_variables(lg_variables *set, const bool *stays) {
    const int64_t before = set->count, kept = set->kept.cols;
    memset(set->counts, 0, (size_t)outputs_of(set) * sizeof *set->counts);
    set->count = set->intercepts;
    set->kept.cols = lg_imin(kept, set->intercepts);
    set->hessian = (lg_matrix){0};
    for (int64_t slot = set->intercepts; slot < before; slot++) {
        const int32_t variable = set->variable[slot];
        set->slot[variable] = -1;
        if (!stays || !stays[variable]) {
            continue;
        }
        if (slot < kept && set->kept.cols++ < slot) {
            memcpy(lg_column(set->kept, set->count), lg_column(set->kept, slot),
                   (size_t)set->kept.rows * sizeof(double));
        }
        lg_add_variable(set, variable);
    }
}

static void keep_part(void *job, int part, int parts) {
    const lg_variables *set = job;
    const lg_range some = lg_share(set->count - set->kept.cols, 1, part, parts);
    const int64_t first = set->kept.cols + some.first;
    lg_read_columns((lg_selection){set->problem, set->variable + first, NULL, some.count}, 0,
                    lg_columns(set->kept, first, some.count), false);
}

/* Whether all the members' columns are kept, after reading any new ones. */
static bool keeps_all(lg_variables *set) {
    if (set->count > set->most_kept || set->most_kept == 0) {
        return false;
    }
    const int64_t fresh = set->count - set->kept.cols;
    const int team =
        lg_team(set->pool.backend->config.threads, 50 * (double)(fresh * set->kept.rows));
    lg_run((int)lg_imin(fresh, team), keep_part, set);
    set->kept.cols = set->count;
    return true;
}

static int64_t members_below(const lg_variables *set, int64_t output, int64_t end) {
    return lg_count_below(set->slots + output * set->problem->cols, set->counts[output], end);
}

/* Lists the slots below `end` output by output, after the intercepts; or else each one's place in
 * that list. */
static const int32_t *sort_by_output(lg_variables *set, int64_t end, bool inverse) {
    int32_t *order = lg_host_room(&set->pool, &set->order_room, end, sizeof *order), at = 0;
    for (; order && at < lg_imin(set->intercepts, end); at++) {
        order[at] = at;
    }
    for (int64_t k = 0; order && k < outputs_of(set); k++) {
        const int32_t *slots = set->slots + k * set->problem->cols;
        for (int64_t i = 0; i < set->counts[k] && slots[i] < end; i++, at++) {
            order[inverse ? slots[i] : at] = inverse ? at : slots[i];
        }
    }
    return order;
}

void lg_negated_fits(lg_variables *set, lg_matrix w, lg_matrix fits) {
    lg_backend *backend = set->pool.backend;
    lg_design *design = set->problem->design;
    lg_clear(backend, fits);
    if (keeps_all(set)) {
        backend->ops->subtract_product(backend, fits, set->kept, NULL, w);
        return;
    }
    lg_matrix sorted = w;
    if (outputs_of(set) > 1) {
        sorted = lg_device_room(&set->pool, &set->sorted_room, w.rows, w.cols);
        backend->ops->gather(backend, sorted, w, sort_by_output(set, w.rows, false), NULL);
    }
    for (int64_t k = 0, at = set->intercepts; k < outputs_of(set); k++) {
        const int64_t count = members_below(set, k, w.rows);
        if (k < set->intercepts) {
            backend->ops->subtract_product(backend, block_of(set, fits, k), roots_of(set), NULL,
                                           lg_rows(sorted, k, 1));
        }
        if (count > 0) {
            design->ops->subtract_fit(design, set->features + k * design->cols,
                                      lg_rows(sorted, at, count), block_of(set, fits, k));
        }
        at += count;
    }
}

void lg_correlate_members(lg_variables *set, lg_matrix columns, lg_matrix out) {
    lg_backend *backend = set->pool.backend;
    lg_design *design = set->problem->design;
    if (keeps_all(set)) {
        backend->ops->multiply(backend, out, lg_columns(set->kept, 0, out.rows), true, columns);
        return;
    }
    const lg_matrix sorted = outputs_of(set) > 1
                                 ? lg_device_room(&set->pool, &set->sorted_room, out.rows, out.cols)
                                 : out;
    for (int64_t k = 0, at = set->intercepts; k < outputs_of(set); k++) {
        const int64_t count = members_below(set, k, out.rows);
        if (k < lg_imin(set->intercepts, out.rows)) {
            backend->ops->multiply(backend, lg_rows(sorted, k, 1), roots_of(set), true,
                                   block_of(set, columns, k));
        }
        if (count > 0) {
            design->ops->correlate(design, set->features + k * design->cols,
                                   block_of(set, columns, k), lg_rows(sorted, at, count));
        }
        at += count;
    }
    if (outputs_of(set) > 1) {
        backend->ops->gather(backend, out, sorted, sort_by_output(set, out.rows, true), NULL);
    }
}

/* ---- The Hessian ---- */

/* Fills `out` with the columns of the slots from `first` on. */
static void read_members(lg_variables *set, int64_t first, lg_matrix negated_identity,
                         lg_matrix out) {
    lg_backend *backend = set->pool.backend;
    lg_design *design = set->problem->design;
    if (keeps_all(set)) {
        backend->ops->gather(backend, out, lg_columns(set->kept, first, out.cols), NULL, NULL);
        return;
    }
    lg_clear(backend, out);
    for (int64_t slot = first; slot < lg_imin(set->intercepts, first + out.cols); slot++) {
        backend->ops->gather(backend, lg_columns(block_of(set, out, slot), slot - first, 1),
                             roots_of(set), NULL, NULL);
    }
    const int64_t most = backend->rates.has_own_memory ? out.cols : READ_AT_ONCE;
    for (int64_t slot = lg_imax(first, set->intercepts), run = 0; slot < first + out.cols;
         slot += run) {
        const int64_t k = set->variable[slot] / design->cols;
        for (run = 1; run < lg_imin(most, first + out.cols - slot) &&
                      set->variable[slot + run] / design->cols == k;
             run++) {
        }
        design->ops->subtract_fit(design,
                                  set->features + k * design->cols + members_below(set, k, slot),
                                  lg_part(negated_identity, 0, 0, run, run),
                                  lg_columns(block_of(set, out, k), slot - first, run));
    }
}

static bool find_curvature(lg_variables *set) {
    const lg_matrix h = set->hessian;
    double *diagonal = lg_host_room(&set->pool, &set->diagonal_room, h.cols, sizeof *diagonal);
    if (!set->pool.backend->ops->download(set->pool.backend, diagonal, lg_diagonal_of(h))) {
        return false;
    }
    set->curvature = DBL_MIN;
    for (int64_t i = 0; i < h.cols; i++) {
        set->curvature = lg_max(set->curvature, diagonal[i]);
    }
    return true;
}

bool lg_extend_hessian(lg_variables *set) {
    lg_backend *backend = set->pool.backend;
    const int64_t known = set->hessian.cols, count = set->count, all = set->total + set->intercepts;
    if (known == count) {
        return lg_healthy(backend);
    }
    const int64_t scale = backend->rates.has_own_memory ? ON_A_CARD : 1;
    const int64_t fitting = scale * (int64_t)(PANEL_BYTES / 8) / set->loss->length;
    const int64_t wanted = lg_imin(scale * PANEL_COLUMNS, scale * lg_round_up(count / 4 + 1, 16));
    const int64_t width = lg_imin(count - known, lg_imax(FEWEST_COLUMNS, lg_imin(wanted, fitting)));
    const lg_matrix h = set->hessian =
        lg_grow(&set->pool, &set->hessian_room, set->hessian, count, count, all, all);
    const lg_matrix panel = lg_device_room(&set->pool, &set->panel_room, set->loss->length, width);
    const lg_matrix both = lg_device_room(&set->pool, &set->identity_room, width, 2 * width);
    const lg_matrix identity = lg_columns(both, 0, width), negated = lg_columns(both, width, width);
    lg_fill_identity(backend, identity);
    lg_clear(backend, negated);
    backend->ops->subtract_product(backend, negated, identity, NULL, identity);
    for (int64_t first = known; first < count && lg_poll(backend); first += width) {
        const lg_matrix some = lg_columns(panel, 0, lg_imin(width, count - first));
        read_members(set, first, negated, some);
        lg_bend_loss(set->loss, some);
        lg_correlate_members(set, some, lg_part(h, 0, first, first + some.cols, some.cols));
    }
    backend->ops->mirror(backend, h, known);
    return lg_healthy(backend) && find_curvature(set);
}
