/* Ridge's rows: one product of the nodes' coefficients with their shares, written in place. */
#include "backend/host_algebra.h"
#include "solvers/ridge/decomposition.h"

#include <string.h>

enum {
    TILE_FEATURES = 1024, /* a tile stays in L2 until its sums are taken */
    TILE_ROWS = 32,
    POLL_VALUES = 1 << 25
};
/* Past these, λ changes nothing that the loss can show, and products would overflow. */
static const double SMALLEST_LAMBDA = 1e-100, LARGEST_LAMBDA = 1e280;
/* The interpolation's relative error. The objective has it in full, and not squared. */
static const double ROUNDING = 1e-15, AFTER_KRYLOV = 1e-12;

typedef struct {
    double norm, penalty, centred_fit, zeros;
} row_sums;

typedef struct {
    lg_nodes nodes;
    lg_node_fit fits[LG_MOST_NODES];
    double lambdas[LG_NODE_SPAN];
    double objective[LG_NODE_SPAN], gap[LG_NODE_SPAN];
    row_sums sums[LG_NODE_SPAN];
} span;

typedef struct {
    const lg_ridge *ridge;
    lassogrid_result *result;
    lg_pool pool;
    span *span;
    /* By rising feature. */
    int64_t count;
    int32_t *features, *places;        /* places are in ridge->all */
    double *norm_unit, *root, *centre; /* a coefficient times its root is its u */
    lg_matrix coefficients;            /* a column for each node */
    lg_matrix shares;                  /* a column for each row of the span */
    lg_range rows;                     /* of the span, being written */
    lg_buffer span_room, feature_room, node_room, share_room;
} writing;

static bool order_features(writing *w) {
    const lg_ridge *ridge = w->ridge;
    const lg_problem *problem = ridge->all.problem;
    const int64_t count = ridge->all.count, free = ridge->free.count;
    w->span = lg_host_room(&w->pool, &w->span_room, 1, sizeof *w->span);
    w->norm_unit = lg_host_room(&w->pool, &w->feature_room, 4 * count, sizeof(double));
    if (!w->span || !w->norm_unit) {
        return false;
    }
    w->count = count;
    w->root = w->norm_unit + count;
    w->centre = w->root + count;
    w->features = (int32_t *)(w->centre + count);
    w->places = w->features + count;
    const int32_t *all = ridge->all.features;
    for (int64_t i = 0, next_free = 0, next = free; i < count; i++) {
        const bool is_free = next_free < free && (next == count || all[next_free] < all[next]);
        const int64_t place = is_free ? next_free++ : next++, feature = all[place];
        w->places[i] = (int32_t)place;
        w->features[i] = (int32_t)feature;
        w->norm_unit[i] = lg_norm_unit(problem, feature);
        w->root[i] = is_free ? 0 : 1 / (ridge->all.factors[place] * problem->weight_unit[feature]);
        w->centre[i] = problem->centre[feature];
    }
    return true;
}

static bool solve_nodes(writing *w, int64_t rows) {
    const lg_ridge *ridge = w->ridge;
    span *s = w->span;
    lg_eigenvalue_range range = lg_range_of(ridge->low, ridge->high, s->lambdas[rows - 1]);
    range.has_zero = true;
    range.has_infinity = ridge->free.count > 0;
    lg_choose_nodes(&s->nodes, s->lambdas, rows, range, ridge->iterates ? AFTER_KRYLOV : ROUNDING);
    const int64_t nodes = s->nodes.count;
    double *room = lg_host_room(&w->pool, &w->node_room, (nodes + 1) * w->count, sizeof *room);
    double *shares = lg_host_room(&w->pool, &w->share_room, nodes * rows, sizeof *shares);
    if (!room || !shares) {
        return false;
    }
    w->shares = lg_dense(shares, nodes, rows);
    /* Each column moves one to the left as it is put in order. */
    w->coefficients = lg_dense(room, w->count, nodes);
    const lg_matrix staged = lg_dense(room + w->count, w->count, nodes);
    if (!lg_solve_nodes(ridge, s->nodes.lambdas, staged, s->fits)) {
        return false;
    }
    for (int64_t k = 0; k < nodes; k++) {
        for (int64_t i = 0; i < w->count; i++) {
            lg_column(w->coefficients, k)[i] = lg_column(staged, k)[w->places[i]] *
                                               ridge->all.problem->weight_unit[w->features[i]];
        }
    }
    return true;
}

static bool falls_back(const writing *w, double tol) {
    bool falls = false;
    for (int64_t k = 0; w->ridge->has_fallback && k < w->span->nodes.count; k++) {
        const lg_node_fit *fit = &w->span->fits[k];
        falls |= w->ridge->is_at_floor ? !isfinite(fit->error) : !lg_is_close_enough(fit, tol);
    }
    return falls;
}

/* The objective over λ is a sum of terms in 1/(s + λ) too. Errors add in the norm whose square is
 * twice the gap; in it the answer is at most 1 long, and a node's error grows as below. */
static void certify(const writing *w, int64_t row) {
    span *s = w->span;
    double *shares = lg_column(w->shares, row), objective = 0;
    double error = lg_node_shares(&s->nodes, s->lambdas, row, shares);
    const double lambda = s->lambdas[row], low = w->ridge->by_rows ? 0 : w->ridge->low;
    for (int64_t k = 0; k < s->nodes.count; k++) {
        const double node = s->nodes.lambdas[k];
        const double growth = sqrt(lg_max(1, (lambda + low) / (node + low)));
        objective += shares[k] * (lambda / node) * s->fits[k].objective;
        error += fabs(shares[k]) * (growth * s->fits[k].error + s->fits[k].rounding);
    }
    const double gap = 0.5 * error * error;
    s->objective[row] = objective;
    s->gap[row] = gap >= objective ? 1 : gap / objective;
}

LG_VECTORISED static void add_sums(const writing *w, lg_range features, const double *values,
                                   double root_lambda, row_sums *sums) {
    const double *norm_unit = w->norm_unit + features.first, *root = w->root + features.first;
    const double *centre = w->centre + features.first;
    double norm = 0, penalty = 0, centred_fit = 0, zeros = 0;
#pragma omp simd reduction(+ : norm, penalty, centred_fit, zeros)
    for (int64_t i = 0; i < features.count; i++) {
        const double u = values[i] * root[i] * root_lambda;
        norm += fabs(values[i]) * norm_unit[i];
        penalty += u * u;
        centred_fit += values[i] * centre[i];
        zeros += values[i] == 0 ? 1 : 0;
    }
    *sums = (row_sums){sums->norm + norm, sums->penalty + penalty, sums->centred_fit + centred_fit,
                       sums->zeros + zeros};
}

/* Where a row of the span is written: as if none before it had a zero. */
static int64_t place_of(const writing *w, int64_t row) {
    return w->result->coef_start[w->result->count] + (row - w->rows.first) * w->count;
}

static void write_rows(const writing *w, int64_t first, int64_t rows) {
    for (int64_t row = first; row < first + rows; row++) {
        certify(w, row);
        w->span->sums[row] = (row_sums){0};
        memcpy(w->result->coef_feature + place_of(w, row), w->features,
               (size_t)w->count * sizeof *w->features);
    }
    for (int64_t done = 0; done < w->count; done += TILE_FEATURES) {
        const lg_range features = {done, lg_imin(TILE_FEATURES, w->count - done)};
        double *tile = w->result->coef_value + place_of(w, first) + done;
        lg_host_multiply((lg_matrix){tile, features.count, rows, w->count},
                         lg_rows(w->coefficients, done, features.count), LG_NEITHER,
                         lg_columns(w->shares, first, rows));
        for (int64_t i = 0; i < rows; i++) {
            add_sums(w, features, tile + i * w->count, sqrt(w->span->lambdas[first + i]),
                     &w->span->sums[first + i]);
        }
    }
}

static void write_part(void *job, int part, int parts) {
    const writing *w = job;
    const lg_range mine = lg_share(w->rows.count, 1, part, parts);
    for (int64_t done = 0; done < mine.count; done += TILE_ROWS) {
        write_rows(w, w->rows.first + mine.first + done, lg_imin(TILE_ROWS, mine.count - done));
    }
}

/* Adds the rows that were written, closing up any zeros. */
static void add_rows(const writing *w) {
    lassogrid_result *result = w->result;
    const span *s = w->span;
    int64_t from = place_of(w, w->rows.first);
    for (int64_t row = w->rows.first; row < w->rows.first + w->rows.count; row++) {
        const row_sums sums = s->sums[row];
        int64_t to = result->coef_start[result->count];
        const bool moves = to != from || sums.zeros > 0;
        for (int64_t at = from; moves && at < from + w->count; at++) {
            result->coef_feature[to] = result->coef_feature[at];
            result->coef_value[to] = result->coef_value[at];
            to += result->coef_value[at] != 0;
        }
        from += w->count;
        const lg_point point = {.lambda = 1,
                                .measures.ridge = sums.penalty,
                                .squares = lg_max(2 * s->objective[row] - sums.penalty, 0),
                                .iterations = s->fits[0].steps,
                                .method = LASSOGRID_METHOD_RIDGE};
        lg_add_row(result, w->ridge->all.problem, &point, s->gap[row], sums.centred_fit,
                   w->count - (int64_t)sums.zeros);
        result->l1_norm[result->count - 1] = sums.norm;
    }
}

static bool write_span(writing *w, int64_t rows) {
    lg_backend *backend = w->pool.backend;
    const int64_t at_once = lg_imax(POLL_VALUES / w->count, backend->config.threads);
    for (int64_t first = 0; first < rows && lg_poll(backend); first += at_once) {
        w->rows = (lg_range){first, lg_imin(at_once, rows - first)};
        const double values = (double)(w->rows.count * w->count), nodes = (double)w->shares.rows;
        lg_run(lg_blas_team(backend, (2 * nodes + 100) * values), write_part, w);
        backend->flops += 2 * nodes * values;
        add_rows(w);
    }
    return lg_healthy(backend);
}

/* Returns how many of the next λ one set of nodes will serve. A wider span could need more than
 * LG_MOST_NODES; and past the eigenvalues, a node's share, and so its rounding, grows with its λ.
 */
static int64_t take_span(const writing *w, int64_t most) {
    const double *lambdas = w->result->lambdas + w->result->count;
    const bool is_past = lambdas[0] / w->ridge->lambda_unit > 1e3 * w->ridge->high;
    const double least = lambdas[0] * (is_past ? 1e-3 : 1e-18);
    int64_t rows = 0;
    for (; rows < lg_imin(most, LG_NODE_SPAN) && lambdas[rows] >= least; rows++) {
        const double lambda = lambdas[rows] / w->ridge->lambda_unit;
        w->span->lambdas[rows] = lg_max(SMALLEST_LAMBDA, lg_min(lambda, LARGEST_LAMBDA));
    }
    return rows;
}

bool lg_add_ridge_rows(lg_job *job, const lg_request *request, lassogrid_result *result,
                       const lg_ridge *ridge, int64_t count) {
    writing w = {.ridge = ridge, .result = result, .pool = {ridge->pool.backend, NULL}};
    /* Only exact zeros could keep a row under max_nonzeros, so then rows go one by one. */
    const int64_t at_once = ridge->all.count > request->max_nonzeros ? 1
                            : ridge->is_at_floor                     ? LG_FEW_NODES
                                                                     : count;
    bool going = order_features(&w);
    for (int64_t done = 0; going && done < count && !lg_has_enough(request, result);) {
        const int64_t wanted = lg_imin(at_once, count - done), rows = take_span(&w, wanted);
        lg_enter_phase(job, LASSOGRID_PHASE_SOLVE);
        going = lg_reserve_coefficients(w.result, wanted * w.count, &job->error) &&
                solve_nodes(&w, rows);
        if (going && falls_back(&w, request->tol)) {
            break;
        }
        lg_enter_phase(job, LASSOGRID_PHASE_STORE);
        going = going && write_span(&w, rows);
        done += rows;
    }
    lg_release_pool(&w.pool);
    return going;
}
