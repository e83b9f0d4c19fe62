/* Cox's part of a pass, a column to a thread.
 *
 * Its dual variables are a distribution on each risk set. With 𝓗 the Hessian in η, tilting the
 * fit's own distributions by a small vector a moves the residual by 𝓗a, at a χ² divergence of aᵀ𝓗a.
 * So conjugate gradients find the a that reaches θ, and what they leave has strayed. */
#include "solvers/newton/loss.h"

/* A probability stays positive if its tilt is above the first, and its risk set's mean is below 1
 * plus that. The second bounds what is asked of one row, over its expected events. */
static const double LEAST_TILT = -0.9, MOST_TILT = 1e3;
enum { FEWEST_STEPS = 2, MOST_STEPS = 300, VECTORS = 6 };
static const double ROW_COST = 300; /* of one product with 𝓗, in flops */

typedef struct {
    const lg_loss *loss;
    lg_pass pass; /* on the host */
    const lg_pass_blends *blends;
    const lg_allowance *allowance;
    lg_pass_sums *out;
    double *room;
} passing;

/* One thread's. */
typedef struct {
    int64_t rows;
    const double *roots, *inverses;
    lg_risks risks;
    double *goal, *tilt, *left, *direction, *bent, *weights, *room, *scratch;
} workspace;

static int64_t room_of_thread(const lg_loss *loss) {
    return VECTORS * loss->length + lg_risks_room(&loss->sets) + lg_risks_scratch(&loss->sets);
}

static workspace workspace_at(const lg_loss *loss, double *room, int part) {
    const int64_t n = loss->length;
    double *v = room + part * room_of_thread(loss), *own = v + VECTORS * n;
    return (workspace){n,
                       lg_row_field(&loss->host_rows, LG_ROW_ROOT),
                       lg_row_field(&loss->host_rows, LG_ROW_INVERSE),
                       {0},
                       v,
                       v + n,
                       v + 2 * n,
                       v + 3 * n,
                       v + 4 * n,
                       v + 5 * n,
                       own,
                       own + lg_risks_room(&loss->sets)};
}

LG_INLINE void multiply(double *out, const double *a, const double *b, int64_t count) {
#pragma omp simd
    for (int64_t i = 0; i < count; i++) {
        out[i] = a[i] * b[i];
    }
}

LG_INLINE double dot(const double *a, const double *b, int64_t count) {
    double sum = 0;
#pragma omp simd reduction(+ : sum)
    for (int64_t i = 0; i < count; i++) {
        sum += a[i] * b[i];
    }
    return sum;
}

LG_INLINE void bend_fit(const lg_loss *loss, const workspace *w, const double *fit, double *out) {
    multiply(w->direction, fit, w->inverses, w->rows);
    lg_bend_risks(&loss->frozen, w->direction, out, w->scratch);
    multiply(out, out, w->inverses, w->rows);
}

LG_INLINE double find_risks(const lg_loss *loss, workspace *w, const double *fit) {
    const double *offsets = lg_row_offsets(&loss->host_rows, 0);
    for (int64_t i = 0; i < w->rows; i++) {
        w->tilt[i] = offsets[i] + fit[i] * w->inverses[i];
    }
    return lg_find_risks(&w->risks, &loss->sets, w->tilt, w->room, w->scratch);
}

/* The part of the goal that small tilts can reach. It adds up to 0 in each component. */
LG_INLINE void find_reachable(const lg_risk_sets *sets, const workspace *w) {
    const double *expected = w->risks.expected;
    int64_t clamped = 0;
    for (int64_t i = 0; i < w->rows; i++) {
        w->left[i] =
            lg_max(0.9 * LEAST_TILT * expected[i], lg_min(MOST_TILT * expected[i], w->goal[i]));
        clamped += w->left[i] != w->goal[i];
    }
    if (clamped == 0 && dot(w->left, w->left, w->rows) > 1e-16 * dot(expected, expected, w->rows)) {
        return; /* the sums' rounding is too small to matter */
    }
    double *sums = memset(w->scratch, 0, 2 * (size_t)sets->slots * sizeof *sums);
    for (int64_t i = 0; i < w->rows; i++) {
        double *own = sums + 2 * (int64_t)sets->component[sets->bucket[i] / 2];
        own[0] += w->left[i];
        own[1] += expected[i];
    }
    for (int64_t i = 0; i < w->rows; i++) {
        const double *own = sums + 2 * (int64_t)sets->component[sets->bucket[i] / 2];
        w->left[i] -= expected[i] > 0 ? expected[i] * own[0] / own[1] : 0;
    }
}

/* Returns the divergence so far, which only rises. */
LG_INLINE double find_tilt(const workspace *w, lg_allowance allowance) {
    const int64_t n = w->rows;
    double *restrict tilt = w->tilt, *restrict left = w->left, *restrict direction = w->direction;
    double *restrict weights = w->weights, energy = 0, size = 0;
    lg_risk_diagonal(&w->risks, weights, w->scratch);
    for (int64_t i = 0; i < n; i++) {
        weights[i] = w->risks.expected[i] > 0 ? 1 / weights[i] : 0;
        direction[i] = weights[i] * left[i];
        tilt[i] = 0;
    }
    size = dot(direction, left, n);
    const double least = 1e-20 * size;
    for (int step = 1; step <= MOST_STEPS && size > least; step++) {
        lg_bend_risks(&w->risks, direction, w->bent, w->scratch);
        const double curvature = dot(direction, w->bent, n), length = size / curvature;
        if (!(curvature > 0)) {
            break;
        }
        double next_size = 0, stray = 0;
#pragma omp simd reduction(+ : next_size, stray)
        for (int64_t i = 0; i < n; i++) {
            tilt[i] += length * direction[i];
            left[i] -= length * w->bent[i];
            next_size += weights[i] * left[i] * left[i];
            stray += (left[i] * w->inverses[i]) * (left[i] * w->inverses[i]);
        }
        energy += length * size;
        if (step >= FEWEST_STEPS && (sqrt(stray) <= allowance.stray || energy > allowance.gap)) {
            break;
        }
        for (int64_t i = 0; i < n; i++) {
            direction[i] = weights[i] * left[i] + next_size / size * direction[i];
        }
        size = next_size;
    }
    return energy;
}

LG_INLINE void judge_dual(const lg_loss *loss, const workspace *w, lg_allowance allowance,
                          lg_pass_sums *sums) {
    find_reachable(&loss->sets, w);
    sums->gap = find_tilt(w, allowance);
    if (isinf(allowance.stray)) {
        return;
    }
    for (int64_t i = 0; i < w->rows; i++) {
        w->tilt[i] = lg_max(LEAST_TILT, w->tilt[i]);
    }
    const double mean = lg_bend_risks(&w->risks, w->tilt, w->bent, w->scratch);
    const double share = mean > 1 + LEAST_TILT ? 1 / (mean - LEAST_TILT) : 1;
    sums->gap = share * share * fabs(dot(w->tilt, w->bent, w->rows));
    for (int64_t i = 0; i < w->rows; i++) {
        w->left[i] = (w->goal[i] - share * w->bent[i]) * w->inverses[i];
    }
    sums->stray = dot(w->left, w->left, w->rows);
}

LG_VECTORISED static void weigh_part(void *job, int part, int parts) {
    const passing *p = job;
    const lg_risk_sets *sets = &p->loss->sets;
    workspace w = workspace_at(p->loss, p->room, part);
    for (int64_t j = part; j < p->pass.fits.cols; j += parts) {
        const lg_pass_column c = lg_column_of_pass(&p->pass, p->blends[j], j);
        double *next = c.next ? c.next : w.left, squares = 0, distance = 0;
        p->out[j] = (lg_pass_sums){.loss = find_risks(p->loss, &w, c.fit)};
        bend_fit(p->loss, &w, c.fit, w.bent);
#pragma omp simd reduction(+ : squares, distance)
        for (int64_t i = 0; i < w.rows; i++) {
            const double miss = (sets->bucket[i] & 1) * sets->weight[i] - w.risks.expected[i];
            const double theta = lg_mixed(c.response, i) - w.bent[i];
            const double apart = theta - lg_mixed(c.reference, i);
            squares += theta * theta;
            distance += apart * apart;
            w.goal[i] = miss - theta * w.roots[i]; /* the rise in expected events */
            next[i] = miss * w.inverses[i] + w.bent[i];
            c.fit[i] = theta;
        }
        p->out[j].squares = squares;
        p->out[j].distance = distance;
        if (p->allowance) {
            judge_dual(p->loss, &w, *p->allowance, &p->out[j]);
        }
    }
}

int64_t lg_cox_scratch(const lg_loss *loss) {
    return loss->rows.family == LASSOGRID_COX ? room_of_thread(loss) : 0;
}

LG_VECTORISED void lg_bend_cox_here(const lg_loss *loss, lg_matrix m, double *scratch) {
    const workspace w = workspace_at(loss, scratch, 0);
    for (int64_t j = 0; j < m.cols; j++) {
        bend_fit(loss, &w, lg_column(m, j), lg_column(m, j));
    }
}

static void bend_part(void *job, int part, int parts) {
    const passing *p = job;
    const lg_range cols = lg_share(p->pass.fits.cols, 1, part, parts);
    lg_bend_cox_here(p->loss, lg_columns(p->pass.fits, cols.first, cols.count),
                     p->room + part * room_of_thread(p->loss));
}

static bool run(lg_loss *loss, lg_task *task, passing job, lg_pass on_device) {
    lg_backend *backend = loss->pool.backend;
    const lg_matrix fits = on_device.fits;
    const int team = (int)lg_imin(
        fits.cols, lg_team(backend->config.threads, ROW_COST * (double)(fits.rows * fits.cols)));
    const lg_matrix *from[] = {&fits, &on_device.next, &on_device.responses, &on_device.references};
    lg_matrix *to[] = {&job.pass.fits, &job.pass.next, &job.pass.responses, &job.pass.references};
    for (int i = 0; i < 4; i++) {
        *to[i] = from[i]->data ? lg_host_view(&loss->pool, &loss->views[i], *from[i]) : *from[i];
    }
    job.room = lg_host_room(&loss->pool, &loss->scratch_room, team * room_of_thread(loss), 8);
    lg_run(lg_healthy(backend) ? team : 0, task, &job);
    for (int i = 0; backend->rates.has_own_memory && i < 2 && from[i]->data; i++) {
        backend->ops->upload(backend, *from[i], to[i]->data);
    }
    return lg_healthy(backend);
}

bool lg_weigh_cox(lg_loss *loss, lg_pass pass, const lg_pass_blends *blends,
                  const lg_allowance *allowance, lg_pass_sums *out) {
    return run(loss, weigh_part, (passing){loss, .blends = blends, allowance, .out = out}, pass);
}

void lg_bend_cox(lg_loss *loss, lg_matrix m) {
    run(loss, bend_part, (passing){.loss = loss}, (lg_pass){.fits = m});
}

double lg_freeze_cox(lg_loss *loss, const double *fit) {
    double *room = lg_host_room(&loss->pool, &loss->frozen_room, room_of_thread(loss), 8), sum = 0;
    if (room) {
        workspace w = workspace_at(loss, room, 0);
        find_risks(loss, &w, fit);
        loss->frozen = w.risks;
        for (int64_t i = 0; i < w.rows; i++) {
            sum += w.risks.expected[i];
        }
    }
    return sum;
}
