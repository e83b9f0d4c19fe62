/* Ridge's held-out residuals, with no coefficients. The held rows' products with the shrunk
 * coordinates are formed at a few λ, the nodes, and mixed to give those at all the others.
 *
 * Leaving one row out multiplies its residual by a gain: 1/(1 − its leverage) or, by rows, one over
 * its diagonal element of (K + λI)⁻¹ for its dual variable. */
#include "backend/host_algebra.h"
#include "base/vectors.h"
#include "selection/targets/scoring.h"
#include "solvers/batch/routes.h"

#include <string.h>

/* Relative, of the residuals between nodes: as exact as a refined answer is. */
static const double TOLERANCE = 1e-11, ROUNDING = 1e-15;
static const double MOST_GAIN = 1e7;   /* by columns, it multiplies the leverage's rounding */
static const double MOST_SHARES = 1e3; /* in all: they multiply the nodes' errors */
enum { FINE_GRID = 64 };
enum { MOST_UNMIXED = 32 }; /* λ in a span whose nodes are the λ themselves */

/* Some ranks of the grids, and how their residuals follow from the nodes'. */
typedef struct {
    lg_nodes nodes;
    double lambdas[LG_NODE_SPAN];
    lg_range ranks;
    double tolerance;
    int64_t count;              /* of nodes */
    bool is_mixed, is_of_nodes; /* then it is not mixed again */
    lg_matrix mix;   /* on the device: a row for each node and one for the base, by rank */
    lg_matrix gains; /* if the grid is shared */
} span;

/* With equal weights, a fold's share of them scales its λ. */
static double lambda_of(const lg_scoring *s, int64_t k, int64_t rank) {
    const lg_fold *fold = s->fold;
    const bool keeps_lambda =
        fold->trained->options.loss == LASSOGRID_LOSS_SUM && s->held->resampling->same_lambda;
    const double share =
        fold->is_closed_form && !keeps_lambda ? 1 - 1 / (double)fold->sample.count : 1;
    return share * lg_ranked_lambda(s->grids, k, rank);
}

static bool serves_grid(const lg_scoring *s, int64_t k) {
    return lg_ridge_serves(s->fold->trained, lambda_of(s, k, 0), false) &&
           lg_ridge_serves(s->fold->trained, lambda_of(s, k, s->grids->count - 1), false);
}

bool lg_ridge_scores(const lg_scoring *s, int64_t k) {
    return (lg_is_ordinary(s->batch, k) || s->batch->centring[k].squares == 0) && serves_grid(s, k);
}

/* A column for each of these λ, on ridge's scale. Without data on failure. */
static lg_matrix find_gains(lg_scoring *s, const double *lambdas, int64_t count) {
    const lg_fold *fold = s->fold;
    const lg_pencil *pencil = &fold->trained->pencil;
    const bool by_rows = fold->trained->by_rows;
    const int64_t rows = fold->squared.rows, size = fold->squared.cols;
    double *room = lg_host_room(&s->pool, &s->gain_room, (rows + size) * count, sizeof *room);
    if (!room) {
        return (lg_matrix){0};
    }
    const lg_matrix gains = lg_dense(room, rows, count);
    const lg_matrix shares = lg_dense(room + rows * count, size, count);
    for (int64_t j = 0; j < count; j++) {
        for (int64_t i = 0; i < size; i++) {
            lg_column(shares, j)[i] =
                by_rows && pencil->b[i] == 0 ? 0 : 1 / (pencil->a[i] + lambdas[j] * pencil->b[i]);
        }
    }
    lg_host_multiply(gains, lg_dense(fold->squared.data, rows, size), LG_NEITHER, shares);
    /* By rows, the intercept's direction has the eigenvalue 1/rows. */
    const double per_row = 1 / (double)s->held->rows;
    const double intercept = fold->trained->options.intercept ? per_row : 0;
    for (int64_t j = 0; j < count; j++) {
        double *gain = lg_column(gains, j);
        for (int64_t i = 0; i < rows; i++) {
            const double own = intercept * fold->roots[i] * fold->roots[i];
            gain[i] = 1 / (by_rows ? own / (per_row + lambdas[j]) - gain[i] : 1 - own - gain[i]);
        }
    }
    return gains;
}

/* How many times the residuals' errors grow, at the least λ. */
static double largest_gain(lg_scoring *s, double lambda) {
    const bool by_rows = s->fold->trained->by_rows;
    const lg_matrix gains = find_gains(s, &lambda, 1);
    double largest = gains.data ? 1 : INFINITY;
    for (int64_t i = 0; gains.data && i < gains.rows; i++) {
        const double gain = by_rows ? -gains.data[i] / (lambda + 1) : gains.data[i];
        largest = gain > 0 ? lg_max(largest, gain) : INFINITY;
    }
    return largest;
}

bool lg_closed_form_serves(lg_scoring *s, const lg_fold *fold) {
    double least = INFINITY;
    bool serves = !s->predicts || !fold->has_weightless;
    s->fold = fold;
    for (int64_t k = 0; serves && k < s->batch->count; k++) {
        serves = lg_ridge_scores(s, k);
        least = lg_min(least, lambda_of(s, k, s->grids->count - 1));
    }
    return serves && largest_gain(s, lg_ridge_lambda(fold->trained, least)) <= MOST_GAIN;
}

/* Returns whether there are few enough nodes to pay, and writes their negated shares. */
static bool choose_nodes(lg_scoring *s, span *p, double *mix) {
    const lg_common *common = s->fold->trained;
    const int64_t count = p->ranks.count;
    const double least = p->lambdas[count - 1];
    const double gain = s->fold->is_closed_form ? largest_gain(s, least) : 1;
    const double tolerance = lg_max(ROUNDING, p->tolerance / gain);
    lg_choose_nodes(&p->nodes, p->lambdas, count,
                    lg_range_of(common->low, common->ridge->high, least), tolerance);
    p->count = p->nodes.count;
    bool pays = 10 * p->count <= 9 * count;
    for (int64_t j = 0; pays && j < count; j++) {
        double *shares = mix + j * (p->count + 1);
        pays = lg_node_shares(&p->nodes, p->lambdas, j, shares) <= tolerance;
        lg_rescale(p->count, -1, shares);
    }
    return pays;
}

static bool open_span(lg_scoring *s, span *p, int64_t first) {
    lg_backend *backend = s->pool.backend;
    const lg_common *common = s->fold->trained;
    const bool is_shared = s->grids->stride == 0;
    p->ranks = (lg_range){first, lg_imin(LG_NODE_SPAN, s->grids->count - first)};
    double *mix =
        lg_host_room(&s->pool, &s->host_mix_room, (LG_MOST_NODES + 1) * p->ranks.count, 8);
    if (!mix) {
        return false;
    }
    for (int64_t j = 0; j < p->ranks.count; j++) {
        p->lambdas[j] = lg_ridge_lambda(common, lambda_of(s, 0, first + j));
    }
    while (p->lambdas[0] > 0 && p->lambdas[p->ranks.count - 1] == 0) {
        p->ranks.count--; /* no nodes serve λ = 0 */
    }
    p->is_mixed = is_shared && p->lambdas[0] > 0 && p->ranks.count > 2 && !p->is_of_nodes &&
                  choose_nodes(s, p, mix);
    if (!p->is_mixed) {
        p->count = p->ranks.count = lg_imin(MOST_UNMIXED, p->ranks.count);
        memset(mix, 0, (size_t)(p->count * (p->count + 1)) * sizeof *mix);
    }
    for (int64_t j = 0; j < p->ranks.count; j++) {
        double *shares = mix + j * (p->count + 1);
        if (!p->is_mixed) {
            shares[j] = -1;
        }
        shares[p->count] = !(s->fold->is_closed_form && common->by_rows);
    }
    p->mix = lg_device_room(&s->pool, &s->mix_room, p->count + 1, p->ranks.count);
    backend->ops->upload(backend, p->mix, mix);
    p->gains = s->fold->is_closed_form && is_shared ? find_gains(s, p->lambdas, p->ranks.count)
                                                    : (lg_matrix){0};
    return lg_healthy(backend);
}

/* Columns that lie end to end, so that those of one node are also one long column. */
static lg_matrix packed_room(lg_scoring *s, lg_buffer *room, int64_t cols) {
    return lg_dense(lg_device_room(&s->pool, room, s->held_y.rows, cols).data, s->held_y.rows,
                    cols);
}

static bool score_targets(lg_scoring *s, const span *p, lg_matrix base, lg_range targets) {
    lg_backend *backend = s->pool.backend;
    const lg_fold *fold = s->fold;
    const lg_common *common = fold->trained;
    const int64_t free = common->ridge->free.count, size = common->basis.cols - free;
    const int64_t width = targets.count, count = p->count * width, tall = base.rows * width;
    double *lambdas = lg_host_room(&s->pool, &s->list_room, count, sizeof *lambdas);
    const lg_matrix shrunk = lg_device_room(&s->pool, &s->shrunk_room, size, count);
    const lg_matrix fits = packed_room(s, &s->fit_room, count + width);
    if (!lg_healthy(backend)) {
        return false;
    }
    for (int64_t node = 0, j = 0; node < p->count; node++) {
        for (int64_t k = targets.first; k < targets.first + width; k++) {
            lambdas[j++] = p->is_mixed
                               ? p->nodes.lambdas[node]
                               : lg_ridge_lambda(common, lambda_of(s, k, p->ranks.first + node));
        }
    }
    backend->ops->shrink(backend, shrunk,
                         lg_part(s->batch->coordinates, free, targets.first, size, width),
                         lg_rows(common->spectrum, free, size), lambdas);
    backend->ops->multiply(backend, lg_columns(fits, 0, count),
                           fold->is_transposed ? lg_rows(fold->rows, free, size)
                                               : lg_columns(fold->rows, free, size),
                           fold->is_transposed, shrunk);
    backend->ops->gather(backend, lg_columns(fits, count, width),
                         lg_columns(base, targets.first, width), NULL, NULL);
    const int64_t most = lg_imax(1, lg_columns_at_once(backend, base.rows, 4) / lg_imax(1, width));
    for (int64_t first = 0; first < p->ranks.count && lg_healthy(backend); first += most) {
        lg_misses m = {targets,
                       .ranks = {p->ranks.first + first, lg_imin(most, p->ranks.count - first)}};
        m.residuals = packed_room(s, &s->residual_room, m.ranks.count * width);
        backend->ops->multiply(backend, lg_dense(m.residuals.data, tall, m.ranks.count),
                               lg_dense(fits.data, tall, p->count + 1), false,
                               lg_columns(p->mix, first, m.ranks.count));
        m.gains = p->gains.data          ? lg_columns(p->gains, first, m.ranks.count)
                  : fold->is_closed_form ? find_gains(s, lambdas + first * width, m.residuals.cols)
                                         : m.gains;
        lg_take_misses(s, &m);
    }
    return lg_healthy(backend);
}

static bool score_spans(lg_scoring *s, span *p, lg_matrix base) {
    lg_backend *backend = s->pool.backend;
    const int64_t length = lg_imax(base.rows, s->batch->coordinates.rows), count = s->batch->count;
    for (int64_t first = 0; first < s->grids->count && open_span(s, p, first);
         first += p->ranks.count) {
        const int64_t most =
            lg_imax(1, lg_columns_at_once(backend, length, 4) / lg_imax(1, p->count));
        const int64_t parts = (count + most - 1) / most;
        for (int64_t part = 0; part < parts && lg_healthy(backend); part++) {
            score_targets(s, p, base, lg_share(count, 1, part, parts));
        }
    }
    return lg_healthy(backend);
}

/* A fold's squared error is a constant and a sum of differences of terms in 1/(s + λ), so on a fine
 * grid it can be mixed from its own values at nodes. Returns false where that would lose digits. */
static bool mix_errors(lg_scoring *s, span *p, lg_matrix base, lg_range ranks) {
    const lg_common *common = s->fold->trained;
    const lg_grids *grids = s->grids;
    span *own = p + 1;
    for (int64_t j = 0; j < ranks.count; j++) {
        own->lambdas[j] = lg_ridge_lambda(common, lambda_of(s, 0, ranks.first + j));
    }
    lg_eigenvalue_range range =
        lg_range_of(common->low, common->ridge->high, own->lambdas[ranks.count - 1]);
    range.has_infinity = true;
    lg_choose_nodes(&own->nodes, own->lambdas, ranks.count, range, ROUNDING);
    const int64_t nodes = own->nodes.count, count = s->batch->count;
    double *shares = lg_host_room(&s->pool, &s->share_room, nodes * (ranks.count + count + 1), 8);
    bool is_exact = shares != NULL;
    for (int64_t j = 0; is_exact && j < ranks.count; j++) {
        is_exact = lg_node_shares(&own->nodes, own->lambdas, j, shares + j * nodes) <= ROUNDING &&
                   lg_sum_of_sizes(nodes, shares + j * nodes) <= MOST_SHARES;
    }
    if (!is_exact) {
        return false;
    }
    double *squares = s->squares, *at_nodes = shares + nodes * ranks.count;
    double *lambdas = at_nodes + nodes * count;
    int64_t order[LG_MOST_NODES];
    for (int64_t k = 0; k < nodes; k++) {
        lambdas[k] = own->nodes.lambdas[k] / lg_ridge_lambda(common, 1);
        order[k] = nodes - 1 - k;
    }
    s->grids = &(lg_grids){lambdas, nodes, 0, order};
    s->squares = at_nodes;
    p->is_of_nodes = true;
    const bool done = score_spans(s, p, base);
    s->grids = grids;
    s->squares = squares;
    for (int64_t k = 0; done && k < count; k++) {
        lg_host_multiply(lg_dense(own->lambdas, ranks.count, 1),
                         lg_dense(shares, nodes, ranks.count), LG_FIRST,
                         lg_dense(at_nodes + k * nodes, nodes, 1));
        for (int64_t j = 0; j < ranks.count; j++) {
            squares[k * grids->count + lg_place_of(grids, ranks.first + j)] = fabs(own->lambdas[j]);
        }
    }
    return done;
}

/* The least error, over its target's variance: mixing is exact only beside that. */
static double least_share(const lg_scoring *s) {
    double least = 1;
    for (int64_t k = 0; k < s->batch->count; k++) {
        const double variance =
            s->batch->centring[k].squares * s->units[k] * s->units[k] / (double)s->held->rows;
        const double *errors = s->squares + k * s->grids->count;
        for (int64_t j = 0; lg_is_ordinary(s->batch, k) && j < s->grids->count; j++) {
            least = lg_min(least, errors[j] / variance);
        }
    }
    return least;
}

/* The targets less what no λ shrinks. */
static lg_matrix find_base(lg_scoring *s) {
    lg_backend *backend = s->pool.backend;
    const lg_fold *fold = s->fold;
    const lg_matrix fixed = lg_rows(s->batch->coordinates, 0, fold->trained->ridge->free.count);
    if (fixed.rows == 0) {
        return s->held_y;
    }
    const lg_matrix base = lg_device_room(&s->pool, &s->base_room, s->held_y.rows, fixed.cols);
    backend->ops->gather(backend, base, s->held_y, NULL, NULL);
    if (fold->is_transposed) {
        backend->ops->subtract_inner(backend, base, lg_rows(fold->rows, 0, fixed.rows), fixed);
    } else {
        backend->ops->subtract_product(backend, base, fold->rows, NULL, fixed);
    }
    return base;
}

bool lg_score_ridge(lg_scoring *s) {
    const int64_t count = s->grids->count, spans = (count + LG_NODE_SPAN - 1) / LG_NODE_SPAN;
    const bool is_shared = s->grids->stride == 0;
    if (is_shared && !serves_grid(s, 0)) {
        return true; /* all go alone */
    }
    lg_enter_phase(s->batch->job, LASSOGRID_PHASE_SOLVE);
    const lg_matrix base = find_base(s);
    span *p = lg_host_room(&s->pool, &s->node_room, 2, sizeof *p);
    if (!p) {
        return false;
    }
    bool is_mixed = is_shared && !s->fold->is_closed_form && !s->predicts && count >= FINE_GRID &&
                    lambda_of(s, 0, count - 1) > 0;
    for (int64_t i = 0; is_mixed && i < spans; i++) {
        is_mixed = mix_errors(s, p, base, lg_share(count, 1, i, spans));
    }
    p->is_of_nodes = false;
    p->tolerance = TOLERANCE;
    if ((is_mixed || score_spans(s, p, base)) && is_shared && !s->predicts && count > 2 &&
        TOLERANCE * least_share(s) < ROUNDING) {
        p->tolerance = ROUNDING;
        score_spans(s, p, base);
    }
    return lg_healthy(s->pool.backend);
}
