/* The designs' operations for one vector, some of which read X once for two products. Each thread
 * takes some of X's columns or rows, and adds them into a vector of its own. */
#include "backend/cpu/dense.h"
#include "backend/cpu/sparse.h"
#include "base/vectors.h"

/* The first part's vector is the output itself. */
typedef struct {
    double *out, *others;
    int64_t length;
} sums;

static double *begin_sum(sums s, int part) {
    double *own = part == 0 ? s.out : s.others + (part - 1) * s.length;
    lg_cpu_clear(lg_dense(own, s.length, 1));
    return own;
}

static void run_and_add(int team, lg_task *task, void *job, sums s) {
    lg_run(team, task, job);
    for (int part = 1; s.out && part < team; part++) {
        lg_axpy(s.length, 1, s.others + (part - 1) * s.length, s.out);
    }
}

/* ---- Dense ---- */

typedef struct {
    const lg_kernels *kernels;
    lg_fusion fusion;
    sums sums;
} dense_job;

static void dense_part(void *job, int part, int parts) {
    const dense_job *d = job;
    lg_fusion own = d->fusion;
    const lg_range places = lg_share(own.count, LG_GROUP, part, parts);
    own.first = places.first;
    own.count = places.count;
    own.out = d->sums.out ? begin_sum(d->sums, part) : NULL;
    d->kernels->fuse(&own);
}

bool lg_can_fuse(const lassogrid_matrix *x, bool across) {
    return x->type != LASSOGRID_BED && !x->covariates && (across ? x->cols : x->rows) >= LG_WIDE &&
           (across ? x->col_stride == 1 && x->row_stride != 1 : x->row_stride == 1);
}

/* Rows are read whole, and short ones cost more to begin than to read. */
bool lg_takes_vector(const dense_design *d, int64_t count) {
    enum { SHORT = 64, FEWEST_EACH = 2 * LG_GROUP };
    const int threads = d->panels.cpu->base.config.threads;
    return d->ops.fused_step ? count >= (int64_t)FEWEST_EACH * threads
                             : d->ops.gram_vector && d->x.cols >= SHORT && 4 * count >= d->x.cols;
}

static int dense_team(const dense_design *d, int64_t cols) {
    return lg_cpu_team(&d->panels.cpu->base, LG_COPY_COST * (double)d->x.rows * (double)cols);
}

static double root_weight(const dense_design *d, int64_t row) {
    return d->weighting.root_weights ? d->weighting.root_weights[row] : 1;
}

static void run_fusion(const dense_design *d, int team, lg_fusion fusion, sums s) {
    dense_job job = {d->panels.cpu->kernels, fusion, s};
    run_and_add(team, dense_part, &job, s);
    d->panels.cpu->base.flops += 2 * (double)((!!fusion.in + !!s.out) * fusion.count * s.length);
}

/* As the step, but with a sign of −1 the product is taken from next_fit. Either fit may be NULL,
 * and so may the slopes, for ones. */
LG_VECTORISED static void pass_by_columns(const dense_design *d, lg_fused_step r, double sign) {
    const int team = dense_team(d, r.count);
    const int64_t rows = d->x.rows, length = lg_round_up(rows, LG_WIDE);
    double *in = lg_cpu_scratch(d->panels.cpu, (team + 1) * length + 2 * r.count);
    if (!in || team == 0) {
        return;
    }
    double *out = in + length, *slopes = out + team * length, *units = slopes + r.count;
    for (int64_t i = 0; r.fit && i < rows; i++) {
        in[i] = r.fit[i] * root_weight(d, i);
    }
    for (int64_t k = 0; k < r.count; k++) {
        units[k] = d->scale[lg_listed(r.features, k)];
        slopes[k] = r.step * (r.slopes ? r.slopes[k] : 1) * units[k];
    }
    run_fusion(d, team,
               (lg_fusion){&d->x, false, r.features, 0, r.count, d->centre, r.fit ? in : NULL,
                           slopes, units, r.w, NULL},
               (sums){r.next_fit ? out : NULL, out + length, rows});
    for (int64_t i = 0; r.next_fit && i < rows; i++) {
        r.next_fit[i] = (sign > 0 ? 0 : r.next_fit[i]) + sign * root_weight(d, i) * out[i];
    }
}

/* fit −= Z[:, features]·w without q, and q = Z[:, features]ᵀ·fit without w. Without the fit,
 * q = Z[:, features]ᵀ·Z[:, features]·w. */
static void pass_by_rows(const dense_design *d, const int32_t *features, int64_t count,
                         const double *w, double *fit, double *q) {
    const int64_t rows = d->x.rows, cols = d->x.cols;
    const int team = dense_team(d, cols);
    double *in = lg_cpu_scratch(d->panels.cpu, (team + 1) * cols + 2 * rows);
    if (!in || team == 0) {
        return;
    }
    double *out = in + cols, *roots = out + team * cols, *zeros = roots + rows;
    lg_cpu_clear(lg_dense(in, cols, 1));
    for (int64_t k = 0; w && k < count; k++) {
        in[lg_listed(features, k)] += (fit ? -w[k] : w[k]) * d->scale[lg_listed(features, k)];
    }
    for (int64_t i = 0; i < rows; i++) {
        roots[i] = root_weight(d, i);
        zeros[i] = 0;
    }
    run_fusion(d, team,
               (lg_fusion){&d->x, true, NULL, 0, rows, d->centre, w ? in : NULL, roots, roots,
                           fit ? fit : zeros, NULL},
               (sums){q ? out : NULL, out + cols, cols});
    for (int64_t k = 0; q && k < count; k++) {
        q[k] = out[lg_listed(features, k)] * d->scale[lg_listed(features, k)];
    }
}

void lg_dense_step(lg_design *design, const lg_fused_step *r) {
    pass_by_columns((const dense_design *)design, *r, 1);
}

void lg_dense_gram_vector(lg_design *design, const int32_t *features, int64_t count,
                          const double *w, double *q) {
    pass_by_rows((const dense_design *)design, features, count, w, NULL, q);
}

void lg_subtract_one_fit(const dense_design *d, const int32_t *features, lg_matrix w,
                         double *residual) {
    if (d->ops.fused_step) {
        pass_by_columns(d, (lg_fused_step){features, w.rows, .w = w.data, .next_fit = residual},
                        -1);
    } else {
        pass_by_rows(d, features, w.rows, w.data, residual, NULL);
    }
}

void lg_correlate_one(const dense_design *d, const int32_t *features, const double *residual,
                      lg_matrix gradient) {
    if (d->ops.fused_step && lg_healthy(&d->panels.cpu->base)) {
        lg_cpu_clear(gradient);
        pass_by_columns(
            d, (lg_fused_step){features, gradient.rows, residual, 1, .w = gradient.data}, 1);
    } else {
        pass_by_rows(d, features, gradient.rows, NULL, (double *)residual, gradient.data);
    }
}

/* ---- Sparse ---- */

typedef struct {
    const lg_sparse *z;
    const lg_fused_step *step;
    const int64_t *firsts; /* of each part's columns, and their end */
    double weighted_sum;   /* of the fit, times the root weights */
    sums sums;
} sparse_job;

/* Returns the column's new weight. */
LG_INLINE double step_column(const lg_sparse *z, const lg_fused_step *r, int64_t k, double centring,
                             double *restrict out) {
    const int64_t j = lg_listed(r->features, k), count = lg_column_entries(z, j);
    const int32_t *row = z->row + z->start[j];
    const double *value = z->value + z->start[j], *fit = r->fit;
    double even = -centring, odd = 0;
    int64_t at = 0;
    for (; at + 4 <= count; at += 4) {
        even += value[at] * fit[row[at]] + value[at + 2] * fit[row[at + 2]];
        odd += value[at + 1] * fit[row[at + 1]] + value[at + 3] * fit[row[at + 3]];
    }
    for (; at < count; at++) {
        even += value[at] * fit[row[at]];
    }
    const double weight = r->w[k] += r->step * r->slopes[k] * (even + odd);
    for (at = 0; at + 4 <= count; at += 4) {
#pragma GCC unroll 4
        for (int i = 0; i < 4; i++) {
            out[row[at + i]] += value[at + i] * weight;
        }
    }
    for (; at < count; at++) {
        out[row[at]] += value[at] * weight;
    }
    return weight;
}

/* A window's columns go by length, so that the processor foresees where each one ends. */
LG_VECTORISED static void sparse_part(void *job, int part, int parts) {
    (void)parts;
    const sparse_job *s = job;
    const lg_sparse z = *s->z;
    const lg_fused_step r = *s->step;
    const int64_t end = s->firsts[part + 1];
    double *out = begin_sum(s->sums, part), centre = 0;
    for (int64_t first = s->firsts[part]; first < end; first += LG_WINDOW) {
        const lg_range window = {first, lg_imin(LG_WINDOW, end - first)};
        uint8_t places[LG_WINDOW];
        lg_sort_window(&z, r.features, window, places);
        for (int64_t i = 0; i < window.count; i++) {
            const int64_t later =
                z.start[lg_listed(r.features, lg_imin(first + LG_WINDOW + i, end - 1))];
            __builtin_prefetch(z.row + later);
            __builtin_prefetch(z.value + later);
            const int64_t k = first + places[i];
            const double offset = z.offsets[lg_listed(r.features, k)];
            centre += offset * step_column(&z, &r, k, offset * s->weighted_sum, out);
        }
    }
    for (int64_t i = 0; i < z.rows; i++) {
        out[i] -= z.root_weights[i] * centre;
    }
}

/* Gives the parts about equal numbers of entries. */
static void cut_columns(const lg_sparse *z, const lg_fused_step *r, int team, int64_t *firsts) {
    const int64_t entries = team > 1 ? lg_listed_entries(z, r->features, r->count) : 0;
    for (int64_t part = 0, k = 0, passed = 0; part < team; part++) {
        for (; passed < entries / team * part; k++) {
            passed += lg_column_entries(z, lg_listed(r->features, k));
        }
        firsts[part] = k;
    }
    firsts[team] = r->count;
}

void lg_sparse_step(lg_design *design, const lg_fused_step *r) {
    const lg_sparse_design *d = lg_sparse_of(design);
    const lg_sparse *z = &d->z;
    lg_cpu *cpu = d->panels.cpu;
    const int64_t entries = z->start[z->cols]; /* a thread must have more than its vector costs */
    const int team = (int)lg_imin(lg_cpu_team(&cpu->base, LG_COPY_COST * (double)entries),
                                  1 + entries / (4 * z->rows));
    double *room = lg_cpu_scratch(cpu, team * (z->rows + 1) + 1);
    if (!room || team == 0) {
        return;
    }
    int64_t *firsts = (int64_t *)room;
    cut_columns(z, r, team, firsts);
    sparse_job job = {z,
                      r,
                      firsts,
                      lg_dot(z->rows, z->root_weights, r->fit),
                      {r->next_fit, room + team + 1, z->rows}};
    run_and_add(team, sparse_part, &job, job.sums);
    cpu->base.flops += 4 * (double)entries;
}
