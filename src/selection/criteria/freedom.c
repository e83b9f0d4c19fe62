/* Scaled so that every ridge term is λ, the trace is the size of the support less λ·tr(K + λI)⁻¹.
 * An inverse for each λ would cost far more than the path. So rows go in runs, whose supports share
 * a core C and differ in a few open features O. K_CC is made tridiagonal once, and then
 *
 *     tr(K + λI)⁻¹ = tr(K_CC + λI)⁻¹ + tr S⁻¹(I + XᵀX),
 *     X = (K_CC + λI)⁻¹·K_CO,   S = K_OO + λI − K_OC·X. */
#include "selection/criteria/freedom.h"

#include "backend/host_algebra.h"
#include "linalg/cholesky.h"
#include "linalg/tridiagonal.h"

#include <stdlib.h>
#include <string.h>

/* The tridiagonal form errs by the rounding of K's trace, so below this share of that every feature
 * is open. A Cholesky factor errs only by the rounding of each column's own square, and no ridge
 * term is taken as less than LEAST_RIDGE of that. */
static const double LEAST_LAMBDA = 1e-11, LEAST_RIDGE = 1e-13;
/* A run ends once this share of the support, and a few more, are open. At a thousand λ that about
 * balances the cores' cubes with the rows' products. */
static const double OPEN_SHARE = 0.15, FEWEST_OPEN = 16;

static void count_freedom(const lassogrid_solutions *path, const lassogrid_options *options,
                          double *freedom) {
    for (int64_t row = 0; row < path->n_lambdas; row++) {
        int64_t count = 0;
        for (int64_t at = path->coef_start[row]; at < path->coef_start[row + 1]; at++) {
            count += lg_is_movable(path, options, at);
        }
        freedom[row] = (double)count;
    }
}

typedef struct {
    const lassogrid_solutions *path;
    lg_selection columns;
    lg_matrix gram;
    double *freedom; /* the counts, until the traces replace them */
    lg_pool pool;
    int64_t *order;  /* the rows by falling λ */
    double *factors; /* by column: K = factor·G·factor */
    double trace;    /* of K over the penalised columns */
    int32_t *place;  /* by feature: its column, or −1 */
    int32_t *uses;   /* by column: the rows of the run that have it */

    lg_range run; /* of `order` */
    int64_t core, open;
    int32_t *members; /* the core's columns, then the open ones */
    int32_t *rank;    /* by column: its place among the open ones, or −1 */
    lg_tridiagonal k;
    lg_matrix coupling; /* (Qᵀ·K_CO)ᵀ */
    lg_range round;     /* of `order`, being traced */
    double *scratch;
    int64_t share; /* of that, for each part */
    lg_buffer order_room, place_room, core_room, scratch_room;
} tracing;

static double ridge_of(const tracing *t, int64_t column) {
    return t->columns.problem->ridge[t->columns.features[column]];
}

static double k_at(const tracing *t, int64_t i, int64_t j) {
    return lg_column(t->gram, j)[i] * t->factors[i] * t->factors[j];
}

static double lambda_of(const tracing *t, int64_t row) {
    return t->path->lambdas[row] / t->columns.problem->lambda_unit / t->trace;
}

/* The column of the coefficient at `at`, or −1 if it has no freedom. */
static int32_t column_at(const tracing *t, int64_t at) {
    return lg_is_movable(t->path, t->columns.problem->options, at)
               ? t->place[t->path->coef_feature[at]]
               : -1;
}

/* ---- Runs ---- */

/* Takes rows from `first` on. The last one that it tries may bring too many changes, or too small
 * a λ, and is then left for the next run. */
static void choose_run(tracing *t, int64_t first) {
    const lassogrid_solutions *path = t->path;
    const bool has_core = lambda_of(t, t->order[first]) >= LEAST_LAMBDA;
    memset(t->uses, 0, (size_t)t->columns.count * sizeof *t->uses);
    t->run = (lg_range){first, 0};
    for (int64_t seen = 0; first + t->run.count < path->n_lambdas; t->run.count++) {
        const int64_t row = t->order[first + t->run.count], *start = path->coef_start + row;
        int64_t shared = 0;
        for (int64_t at = start[0]; at < start[1]; at++) {
            const int32_t column = column_at(t, at);
            seen += column >= 0 && t->uses[column] == 0;
            shared += column >= 0 && t->uses[column] == t->run.count;
        }
        const bool is_varied = (double)(seen - shared) > FEWEST_OPEN + OPEN_SHARE * t->freedom[row];
        if (t->run.count > 0 && has_core && (is_varied || lambda_of(t, row) < LEAST_LAMBDA)) {
            break;
        }
        for (int64_t at = start[0]; at < start[1]; at++) {
            const int32_t column = column_at(t, at);
            t->uses[column >= 0 ? column : t->columns.count]++;
        }
    }
    t->core = t->open = 0;
    for (int32_t j = 0; j < t->columns.count; j++) {
        const bool in_core = has_core && t->uses[j] == t->run.count && ridge_of(t, j) > 0;
        t->rank[j] = !in_core && t->uses[j] > 0 ? (int32_t)t->open++ : -1;
        t->members[t->core] = j;
        t->core += in_core;
    }
    for (int32_t j = 0; j < t->columns.count; j++) {
        if (t->rank[j] >= 0) {
            t->members[t->core + t->rank[j]] = j;
        }
    }
}

static void reflect_part(void *job, int part, int parts) {
    const tracing *t = job;
    const lg_range mine = lg_share(t->open, 8, part, parts);
    lg_reflect_rows(&t->k, lg_rows(t->coupling, mine.first, mine.count));
}

static bool reduce_core(tracing *t) {
    const int64_t core = t->core, open = t->open;
    double *room = lg_host_room(&t->pool, &t->core_room, (core + open) * core, sizeof *room);
    if (!room) {
        return false;
    }
    const lg_matrix k = lg_dense(room, core, core);
    t->coupling = lg_dense(room + core * core, open, core);
    for (int64_t j = 0; j < core; j++) {
        for (int64_t i = 0; i <= j; i++) {
            lg_column(k, j)[i] = k_at(t, t->members[i], t->members[j]);
        }
        for (int64_t i = 0; i < open; i++) {
            lg_column(t->coupling, j)[i] = k_at(t, t->members[core + i], t->members[j]);
        }
    }
    if (!lg_tridiagonalise(&t->k, &t->pool, k)) {
        return false;
    }
    lg_run(lg_blas_team(t->pool.backend, 4 * (double)(core * core * open)), reflect_part, t);
    return true;
}

/* ---- One row ---- */

/* Factors T + λI = L·D·Lᵀ, and returns the trace of its inverse: the slope of Σ log D in λ. */
static double factor_core(const tracing *t, double lambda, double *ratios, double *inverse_roots) {
    double pivot = 1, slope = 0, trace = 0;
    for (int64_t i = 0; i < t->core; i++) {
        const double above = i > 0 ? t->k.above[i - 1] : 0;
        ratios[i] = above / pivot;
        pivot = t->k.diagonal[i] + lambda - ratios[i] * above;
        slope = 1 + ratios[i] * ratios[i] * slope;
        trace += slope / pivot;
        inverse_roots[i] = 1 / sqrt(pivot);
    }
    return trace;
}

/* x is open × core. It goes from the coupling, to a root of K_OC·X, to Xᵀ. */
LG_VECTORISED static void solve_forwards(lg_matrix x, const double *ratios,
                                         const double *inverse_roots) {
    for (int64_t j = 0; j < x.cols; j++) {
        const double carried = j > 0 ? ratios[j] / inverse_roots[j - 1] : 0;
        const double *before = lg_column(x, lg_imax(j - 1, 0));
        double *column = lg_column(x, j);
        for (int64_t i = 0; i < x.rows; i++) {
            column[i] = (column[i] - carried * before[i]) * inverse_roots[j];
        }
    }
}

LG_VECTORISED static void solve_backwards(lg_matrix x, const double *ratios,
                                          const double *inverse_roots) {
    for (int64_t j = x.cols - 1; j >= 0; j--) {
        const double carried = j + 1 < x.cols ? ratios[j + 1] : 0;
        const double *after = lg_column(x, lg_imin(j + 1, x.cols - 1));
        double *column = lg_column(x, j);
        for (int64_t i = 0; i < x.rows; i++) {
            column[i] = column[i] * inverse_roots[j] - carried * after[i];
        }
    }
}

/* The freedom that the listed open features lose to the ridge terms, theirs and the core's. */
static double open_loss(const tracing *t, double lambda, const int32_t *open, int count,
                        double *room) {
    const double *ratios = room, *inverse_roots = room + t->core;
    const lg_matrix x = lg_dense(room + 2 * t->core, count, t->core);
    const lg_matrix s = lg_dense(lg_column(x, t->core), count, count);
    const lg_matrix n = lg_dense(lg_column(s, count), count, count);
    for (int64_t j = 0; j < count; j++) {
        for (int64_t i = 0; i <= j; i++) {
            lg_column(s, j)[i] = k_at(t, open[i], open[j]);
            lg_column(n, j)[i] = 0;
        }
        const double least = LEAST_RIDGE * lg_column(s, j)[j];
        lg_column(n, j)[j] = lg_max(ridge_of(t, open[j]) > 0 ? lambda : 0, least);
        lg_column(s, j)[j] += lg_column(n, j)[j];
    }
    for (int64_t j = 0; j < t->core; j++) {
        for (int64_t i = 0; i < count; i++) {
            lg_column(x, j)[i] = lg_column(t->coupling, j)[t->rank[open[i]]];
        }
    }
    solve_forwards(x, ratios, inverse_roots);
    lg_host_add_upper(s, -1, x, LG_SECOND, x, 0);
    solve_backwards(x, ratios, inverse_roots);
    lg_host_add_upper(n, lambda, x, LG_SECOND, x, 0);
    double loss = lg_host_invert(s) ? 0 : NAN;
    for (int64_t j = 0; j < count; j++) {
        for (int64_t i = 0; i <= j; i++) {
            loss += (i < j ? 2 : 1) * lg_column(s, j)[i] * lg_column(n, j)[i];
        }
    }
    return loss;
}

static void trace_part(void *job, int part, int parts) {
    const tracing *t = job;
    double *room = t->scratch + part * t->share + t->open;
    int32_t *open = (int32_t *)(room - t->open);
    for (int64_t i = part; i < t->round.count; i += parts) {
        const int64_t row = t->order[t->round.first + i], *start = t->path->coef_start + row;
        const double lambda = lg_min(lambda_of(t, row), LG_HUGE);
        int count = 0;
        for (int64_t at = start[0]; at < start[1] && count < t->open; at++) {
            const int32_t column = column_at(t, at);
            open[count] = column;
            count += column >= 0 && t->rank[column] >= 0;
        }
        t->freedom[row] -= lambda * factor_core(t, lambda, room, room + t->core);
        t->freedom[row] -= count > 0 ? open_loss(t, lambda, open, count, room) : 0;
    }
}

static bool trace_run(tracing *t) {
    const double poll_flops = 1e9, open = (double)t->open;
    const double flops = (open * open + 100) * (2 * (double)t->core + open + 100);
    const int team = lg_blas_team(t->pool.backend, flops * (double)t->run.count);
    const int64_t at_once = team * (1 + (int64_t)(poll_flops / flops));
    t->share = lg_round_up((t->open + 2) * (t->core + 2 * t->open), 8);
    t->scratch = lg_host_room(&t->pool, &t->scratch_room, team * t->share, sizeof(double));
    for (int64_t done = 0; done < t->run.count && lg_poll(t->pool.backend); done += at_once) {
        t->round = (lg_range){t->run.first + done, lg_imin(at_once, t->run.count - done)};
        lg_run(team, trace_part, t);
    }
    return lg_healthy(t->pool.backend);
}

static int compare_rows(const void *left, const void *right, void *lambdas) {
    const double a = ((double *)lambdas)[*(const int64_t *)left];
    const double b = ((double *)lambdas)[*(const int64_t *)right];
    return (a < b) - (a > b);
}

static bool prepare(tracing *t) {
    const int64_t count = t->columns.count, cols = t->path->n_features, rows = t->path->n_lambdas;
    t->order = lg_host_room(&t->pool, &t->order_room, rows + count, sizeof(double));
    t->place = lg_host_room(&t->pool, &t->place_room, cols + 3 * (count + 1), sizeof(int32_t));
    if (!t->order || !t->place) {
        return false;
    }
    t->factors = (double *)(t->order + rows);
    t->uses = t->place + cols;
    t->members = t->uses + count + 1;
    t->rank = t->members + count + 1;
    memset(t->place, -1, (size_t)cols * sizeof *t->place);
    for (int32_t j = 0; j < count; j++) {
        t->place[t->columns.features[j]] = j;
        t->trace += ridge_of(t, j) > 0 ? 1 / ridge_of(t, j) : 0;
    }
    for (int64_t j = 0; j < count; j++) {
        t->factors[j] = ridge_of(t, j) > 0 ? 1 / sqrt(ridge_of(t, j) * t->trace) : 1;
    }
    for (int64_t row = 0; row < rows; row++) {
        t->order[row] = row;
    }
    qsort_r(t->order, (size_t)rows, sizeof *t->order, compare_rows, (void *)t->path->lambdas);
    return true;
}

bool lg_trace_freedom(const lassogrid_solutions *path, lg_selection columns, lg_matrix gram,
                      double *freedom) {
    tracing t = {path, columns, gram, freedom, .pool = {columns.problem->backend, NULL}};
    count_freedom(path, columns.problem->options, freedom);
    bool going = prepare(&t);
    for (int64_t first = 0; going && first < path->n_lambdas; first += t.run.count) {
        choose_run(&t, first);
        going = reduce_core(&t) && trace_run(&t);
    }
    lg_release_pool(&t.pool);
    return going;
}
