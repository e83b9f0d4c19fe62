/* The working set's Hessian. Any design gives it as products with columns of Z that D has bent.
 * Where D is a weight for each row, it is also a Gram matrix, which costs less on a CPU or from a
 * sparse X. */
#include "backend/gram.h"
#include "problem/columns.h"
#include "problem/products.h"
#include "solvers/newton/variables.h"

/* A panel of bent columns has about this many, or this many bytes; on a card, so many times more.
 */
enum { PANEL_COLUMNS = 128, FEWEST_COLUMNS = 8, ON_A_CARD = 8 };
static const double PANEL_BYTES = 32e6;
static const double SPARE_BYTES = 32e6; /* for the threads' own sums */

/* ---- By products ---- */

/* Fills `out` with the columns of the slots from `first` on. */
static void read_members(lg_variables *set, int64_t first, lg_matrix out) {
    lg_backend *backend = set->pool.backend;
    lg_design *design = set->problem->design;
    const int64_t most = out.cols;
    const bool is_kept = lg_keeps_columns(set);
    int32_t *list = lg_host_room(&set->pool, &set->host_room, most, sizeof *list);
    lg_clear(backend, is_kept && out.rows == design->rows ? (lg_matrix){0} : out);
    for (int64_t slot = first, run = 0; list && slot < first + out.cols; slot += run) {
        const int64_t output = lg_output_of(set, slot), longest = slot < set->intercepts ? 1 : most;
        for (run = 0; run < lg_imin(longest, first + out.cols - slot) &&
                      lg_output_of(set, slot + run) == output;
             run++) {
            const int32_t column = lg_column_of(set, slot + run);
            list[run] = is_kept || slot < set->intercepts ? column : set->feature[column];
        }
        const lg_matrix some = lg_part(out, output * design->rows, slot - first, design->rows, run);
        if (is_kept || slot < set->intercepts) {
            backend->ops->gather(backend, some, is_kept ? set->kept : lg_roots_of(&set->loss->rows),
                                 NULL, list);
        } else {
            lg_add_columns(set, list, some);
        }
    }
}

static void extend_by_products(lg_variables *set, int64_t known) {
    lg_backend *backend = set->pool.backend;
    const int64_t scale = backend->rates.has_own_memory ? ON_A_CARD : 1, count = set->hessian.cols;
    const int64_t fitting = scale * (int64_t)(PANEL_BYTES / 8) / set->loss->length;
    const int64_t wanted = scale * lg_imin(PANEL_COLUMNS, lg_round_up(count / 4 + 1, 16));
    const int64_t width = lg_imin(count - known, lg_imax(FEWEST_COLUMNS, lg_imin(wanted, fitting)));
    const lg_matrix panel = lg_fit_room(&set->pool, &set->panel_room, set->loss, width);
    for (int64_t first = known; first < count && lg_poll(backend); first += width) {
        const lg_matrix some = lg_columns(panel, 0, lg_imin(width, count - first));
        read_members(set, first, some);
        lg_bend_loss(set->loss, some);
        lg_correlate_members(set, some,
                             lg_part(set->hessian, 0, first, first + some.cols, some.cols));
    }
}

/* ---- As Gram matrices ---- */

/* Members' columns, with each row times a factor that may depend on the output. */
typedef struct {
    const lg_variables *set;
    bool is_kept;
    const int32_t *slots, *features; /* the latter from the first that is no intercept */
    int64_t count, intercepts;
    const double *factors;
    int64_t factor_step;
} weighted;

LG_VECTORISED static void read_weighted(const void *context, int64_t row, int64_t first,
                                        lg_matrix out) {
    const weighted *m = context;
    const lg_variables *set = m->set;
    const int64_t roots = lg_imax(0, lg_imin(out.cols, m->intercepts - first));
    if (!m->is_kept) {
        lg_read_columns(
            (lg_selection){set->problem, m->features + first + roots, NULL, out.cols - roots}, row,
            lg_columns(out, roots, out.cols - roots), false);
    }
    for (int64_t j = 0; j < out.cols; j++) {
        const int32_t slot = m->slots[first + j];
        const double *factors = m->factors + lg_output_of(set, slot) * m->factor_step + row;
        double *to = lg_column(out, j);
        const double *from = m->is_kept  ? lg_column(set->kept, lg_column_of(set, slot)) + row
                             : j < roots ? lg_roots_of(&set->loss->host_rows).data + row
                                         : to;
#pragma omp simd
        for (int64_t i = 0; i < out.rows; i++) {
            to[i] = from[i] * factors[i];
        }
    }
}

/* The members of one output, or of all if it is negative; with √D or else D as the factors. */
static weighted pick_members(lg_variables *set, int64_t output, bool are_roots) {
    const int64_t rows = set->problem->rows;
    const double *frozen = lg_row_curvatures(&set->loss->host_rows, lg_imax(0, output));
    double *roots = lg_host_room(&set->pool, &set->host_room, rows + set->count, sizeof *roots);
    if (!roots) {
        return (weighted){0};
    }
    int32_t *slots = (int32_t *)(roots + rows), *features = slots + set->count;
    weighted m = {set,
                  lg_keeps_columns(set),
                  slots,
                  features,
                  .factors = are_roots ? roots : frozen,
                  .factor_step = are_roots ? 0 : rows};
    for (int64_t i = 0; are_roots && i < rows; i++) {
        roots[i] = sqrt(frozen[i]);
    }
    for (int32_t slot = 0; slot < set->hessian.cols; slot++) {
        slots[m.count] = slot;
        features[m.count] = slot < set->intercepts ? -1 : set->feature[lg_column_of(set, slot)];
        const bool is_picked = output < 0 || lg_output_of(set, slot) == output;
        m.count += is_picked;
        m.intercepts += is_picked && slot < set->intercepts;
    }
    return m;
}

/* Sets the upper triangle of the last columns of their Gram matrix. */
static void sum_gram(lg_variables *set, const weighted *m, lg_matrix last) {
    lg_backend *backend = set->pool.backend;
    const double flops =
        (double)set->problem->rows * (double)(last.cols * (2 * last.rows - last.cols));
    const lg_gram_sum sum = {
        last,        set->problem->rows, read_weighted, m, lg_blas_team(backend, 4 * flops),
        SPARE_BYTES, .by_columns = true};
    double *room =
        last.cols > 0 ? lg_host_room(&set->pool, &set->gram_room, lg_gram_room(&sum), 8) : NULL;
    if (room && lg_healthy(backend)) {
        lg_sum_gram(&sum, room, &backend->config);
        backend->flops += flops;
    }
}

/* It is each output's own Gram matrix. For classes, diag(p) − p·pᵀ takes off one of all the
 * members. */
static void extend_for_outputs(lg_variables *set, int64_t known) {
    const lg_matrix h = set->hessian;
    const bool couples = set->loss->rows.family == LASSOGRID_MULTINOMIAL;
    const weighted all = pick_members(set, -1, false);
    sum_gram(set, &all, lg_columns(h, known, couples ? h.cols - known : 0));
    for (int64_t j = known; j < h.cols; j++) {
        for (int64_t i = 0; i <= j; i++) {
            lg_column(h, j)[i] = couples ? -lg_column(h, j)[i] : 0;
        }
    }
    for (int64_t k = 0; k < set->loss->rows.outputs && lg_healthy(set->pool.backend); k++) {
        const weighted own = pick_members(set, k, true);
        const int64_t old = lg_count_below(own.slots, own.count, known);
        const lg_matrix last =
            lg_device_room(&set->pool, &set->identity_room, own.count, own.count - old);
        sum_gram(set, &own, last);
        for (int64_t j = 0; j < last.cols && lg_healthy(set->pool.backend); j++) {
            for (int64_t i = 0; i <= old + j; i++) {
                lg_column(h, own.slots[old + j])[own.slots[i]] += lg_column(last, j)[i];
            }
        }
    }
}

static void extend_for_rows(lg_variables *set, int64_t known) {
    const weighted m = pick_members(set, 0, true);
    const lg_staged z = lg_staged_of(set->problem);
    if (lg_traits_of(z.x).has_cheap_blocks) {
        sum_gram(set, &m, lg_columns(set->hessian, known, set->hessian.cols - known));
    } else if (m.set) {
        lg_weighted_gram_by_entries(&z, set->pool.backend, m.features, m.factors, known,
                                    set->hessian);
    }
}

static bool find_diagonal(lg_variables *set) {
    const lg_matrix h = set->hessian;
    set->diagonal = lg_host_room(&set->pool, &set->diagonal_room, set->count, sizeof(double));
    if (!set->pool.backend->ops->download(set->pool.backend, set->diagonal, lg_diagonal_of(h))) {
        return false;
    }
    set->curvature = DBL_MIN;
    for (int64_t i = 0; i < lg_count_units(set); i++) {
        set->diagonal[i] = i < h.cols ? set->diagonal[i] : set->loss->mean_curvature;
        set->curvature = lg_max(set->curvature, set->diagonal[i]);
    }
    return true;
}

void lg_negated_bends(lg_variables *set, lg_matrix w, lg_matrix out) {
    lg_backend *backend = set->pool.backend;
    const int64_t by_hessian = set->hessian.cols * set->count;
    const int64_t by_columns = 9 * set->columns * set->loss->length / 4;
    if (lg_has_whole_hessian(set) && (by_hessian <= by_columns || !lg_keeps_columns(set))) {
        lg_clear(backend, out);
        backend->ops->subtract_product(backend, lg_by_unit(set, out), set->hessian, NULL,
                                       lg_by_unit(set, w));
        return;
    }
    const lg_matrix fits = lg_fit_room(&set->pool, &set->panel_room, set->loss, w.cols);
    lg_negated_fits(set, w, fits);
    lg_bend_loss(set->loss, fits);
    lg_correlate_members(set, fits, out);
}

bool lg_extend_hessian(lg_variables *set, int64_t count) {
    lg_backend *backend = set->pool.backend;
    const int64_t known = set->hessian.cols, all = set->total / set->width + set->intercepts;
    if (known >= count) {
        return find_diagonal(set);
    }
    set->hessian = lg_grow(&set->pool, &set->hessian_room, set->hessian, count, count, all, all);
    if (!lg_healthy(backend)) {
        return false;
    }
    const lg_traits traits = lg_traits_of(set->problem->x);
    const lassogrid_family family = set->loss->rows.family;
    const bool is_at_hand =
        !backend->rates.has_own_memory &&
        (lg_keeps_columns(set) || (traits.has_cheap_blocks && !traits.is_serial));
    const bool is_single = set->loss->rows.outputs == 1 && family != LASSOGRID_COX;
    if (family == LASSOGRID_GAUSSIAN && set->problem->has_gram) {
        lg_fill_gram(set->problem, set->feature, set->hessian);
    } else if (family == LASSOGRID_GAUSSIAN) {
        set->problem->design->ops->extend_gram(set->problem->design, set->feature, known,
                                               set->hessian);
    } else if (set->loss->rows.outputs > 1 && is_at_hand) {
        extend_for_outputs(set, known);
    } else if (family == LASSOGRID_MULTINOMIAL && set->problem->copy.start &&
               !backend->rates.has_own_memory) {
        lg_extend_for_sparse_classes(set, known);
    } else if (is_single && (is_at_hand || !traits.has_cheap_blocks)) {
        extend_for_rows(set, known);
    } else {
        extend_by_products(set, known);
    }
    backend->ops->mirror(backend, set->hessian, known);
    return lg_healthy(backend) && find_diagonal(set);
}
