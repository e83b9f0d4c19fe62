/* The multinomial's Hessian on a sparse X, from the pairs of entries that share a row. Each pair
 * serves up to LG_LANES classes at once. */
#include "backend/compressed.h"
#include "base/lanes.h"
#include "solvers/newton/variables.h"

enum { SLOTS_PER_POLL = 256 };
static const double PAIR_COST = 50; /* in flops of a product */

/* A *bend* is D times one column in one class. Its products have a line for each of the members'
 * features before centring, and then one for the roots. */
typedef struct {
    const lg_variables *set;
    lg_sparse rows; /* the transpose of those features */
    int64_t features;
    int64_t first_class; /* of the lanes */
    lg_lanes *shares;    /* by row: those classes' probabilities */
    lg_lanes *of_roots;  /* the products of the roots' bends, class after class */
    lg_lanes *sums;      /* for each thread */
    lg_range slots;      /* whose columns are wanted */
} pairing;

LG_INLINE void add_row(const pairing *p, int64_t row, double value, int64_t output,
                       lg_lanes *restrict sums) {
    static const lg_lanes places = {0, 1, 2, 3, 4, 5, 6, 7};
    const lg_loss_rows *loss = &p->set->loss->host_rows;
    const lg_lanes own =
        -__builtin_convertvector(places == (double)(output - p->first_class), lg_lanes);
    const lg_lanes bend = value * lg_row_curvatures(loss, output)[row] * (own - p->shares[row]);
    const int32_t *others = p->rows.row;
    const double *values = p->rows.value;
    for (int64_t at = p->rows.start[row], end = p->rows.start[row + 1]; at < end; at++) {
        sums[others[at]] += values[at] * bend;
    }
    sums[p->features] += lg_roots_of(loss).data[row] * bend;
}

LG_VECTORISED static void bend_roots(void *job, int part, int parts) {
    const pairing *p = job;
    const lg_loss_rows *loss = &p->set->loss->host_rows;
    for (int64_t k = part; k < loss->outputs; k += parts) {
        lg_lanes *sums = p->of_roots + k * (p->features + 1);
        memset(sums, 0, (size_t)(p->features + 1) * sizeof *sums);
        for (int64_t i = 0; i < loss->rows; i++) {
            add_row(p, i, lg_roots_of(loss).data[i], k, sums);
        }
    }
}

static const int32_t *features_of(const lg_variables *set) { return set->feature + set->roots; }

/* A member's column is its entries, less this multiple of the roots. */
static double centring_of(const lg_variables *set, int64_t slot) {
    return slot < set->intercepts
               ? -1
               : lg_centring_of(&set->problem->copy, set->feature[lg_column_of(set, slot)]);
}

LG_INLINE void bend_member(const pairing *p, int64_t slot, lg_lanes *sums) {
    const lg_variables *set = p->set;
    const lg_sparse *z = &set->problem->copy;
    const int64_t output = lg_output_of(set, slot);
    const lg_lanes *of_roots = p->of_roots + output * (p->features + 1);
    const double centring = centring_of(set, slot);
    for (int64_t j = 0; j <= p->features; j++) {
        sums[j] = -centring * of_roots[j];
    }
    if (slot >= set->intercepts) {
        const int32_t j = set->feature[lg_column_of(set, slot)];
        for (int64_t at = z->start[j]; at < z->start[j + 1]; at++) {
            add_row(p, z->row[at], z->value[at], output, sums);
        }
    }
}

LG_VECTORISED static void fill_columns(void *job, int part, int parts) {
    const pairing *p = job;
    const lg_variables *set = p->set;
    lg_lanes *sums = p->sums + part * (p->features + 1);
    for (int64_t j = p->slots.first + part; j < p->slots.first + p->slots.count; j += parts) {
        bend_member(p, j, sums);
        double *column = lg_column(set->hessian, j);
        for (int64_t i = 0; i <= j; i++) {
            const int64_t l = lg_output_of(set, i) - p->first_class;
            if (l >= 0 && l < LG_LANES) {
                const double own =
                    i < set->intercepts ? 0 : sums[lg_column_of(set, i) - set->roots][l];
                column[i] = own - centring_of(set, i) * sums[p->features][l];
            }
        }
    }
}

static void pair_classes(pairing *p, int64_t known, int team) {
    const lg_loss_rows *loss = &p->set->loss->host_rows;
    const int64_t count = p->set->hessian.cols;
    for (int64_t i = 0; i < loss->rows; i++) {
        for (int l = 0; l < LG_LANES; l++) {
            const int64_t k = p->first_class + l;
            p->shares[i][l] = k < loss->outputs ? lg_row_curvatures(loss, k)[i] : 0;
        }
    }
    lg_run(team, bend_roots, p);
    for (int64_t first = known; first < count && lg_poll(p->set->pool.backend);
         first += SLOTS_PER_POLL) {
        p->slots = (lg_range){first, lg_imin(SLOTS_PER_POLL, count - first)};
        lg_run(team, fill_columns, p);
    }
}

void lg_extend_for_sparse_classes(lg_variables *set, int64_t known) {
    const lg_backend_config *config = &set->pool.backend->config;
    const int64_t rows = set->problem->rows, outputs = set->loss->rows.outputs;
    pairing p = {set, .features = set->columns - set->roots};
    if (lg_transpose_sparse(&p.rows, &set->problem->copy, features_of(set), p.features, config)) {
        const int team = lg_team(config->threads, PAIR_COST * (double)(p.rows.start[rows] + rows));
        p.shares = lg_host_room(&set->pool, &set->gram_room,
                                rows + (outputs + team) * (p.features + 1), sizeof(lg_lanes));
        for (; p.shares && p.first_class < outputs; p.first_class += LG_LANES) {
            p.of_roots = p.shares + rows;
            p.sums = p.of_roots + outputs * (p.features + 1);
            pair_classes(&p, known, team);
        }
    }
    lg_free_sparse(&p.rows);
}
