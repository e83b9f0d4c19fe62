/* Gram matrices of a sparse X: from the pairs of entries that share a row, or from dense panels. */
#include "backend/cpu/sparse.h"

#include "base/vectors.h"

#include <string.h>

enum {
    /* Indicators repeat one product, whose rounding would pile up in one long sum. So terms are
     * summed in runs: this long, or longer where folding them in would cost more than they do. */
    RUN = 32,
    ROWS_AHEAD = 4 /* how early a row is asked for */
};
/* A pair of entries takes as long as this many vector multiplications in a dense product. */
static const double PAIR_COST = 3;
/* Pairs that a thread takes between looks at the progress callback. */
static const double POLL_PAIRS = 1e8;

void lg_sparse_stage_panel(const lg_panel_design *design, const int32_t *features,
                           int64_t first_row, int64_t first_col, lg_matrix out) {
    const lg_sparse *z = &((const lg_sparse_design *)design)->z;
    for (int64_t k = 0; k < out.cols; k++) {
        lg_write_column(z, lg_listed(features, first_col + k), 1, (lg_range){first_row, out.rows},
                        lg_column(out, k), 1);
    }
}

/* With u the root weights and o the offsets, ZᵀZ = SᵀS − o·cᵀ − c·oᵀ, for c = Sᵀu − ½‖u‖²·o. */
typedef struct {
    const lg_sparse *z;
    const int32_t *features;
    lg_sparse rows; /* S[:, features]ᵀ */
    lg_matrix gram;
    double *offsets, *cross; /* o and c, by column of the Gram matrix */
    double *run_sums;        /* a column for each part */
    lg_range round;          /* of the Gram matrix's columns */
} pairing;

static void find_centring(pairing *p) {
    const lg_sparse *z = p->z;
    const long double mass = lg_careful_dot(z->rows, z->root_weights, z->root_weights);
    bool is_centred = false;
    for (int64_t k = 0; k < p->gram.cols; k++) {
        is_centred |= z->offsets[p->features[k]] != 0;
    }
    for (int64_t k = 0; k < p->gram.cols; k++) {
        const int64_t j = p->features[k];
        long double sum = 0;
        for (int64_t at = z->start[j]; is_centred && at < z->start[j + 1]; at++) {
            sum += z->value[at] * z->root_weights[z->row[at]];
        }
        p->offsets[k] = z->offsets[j];
        p->cross[k] = (double)(sum - mass / 2 * z->offsets[j]);
    }
}

/* Adds the products of entries [first, end) of S with those of their rows up to column `col`. */
static void add_pairs(const pairing *p, int64_t first, int64_t end, int64_t col, double *sums) {
    const lg_sparse z = *p->z, rows = p->rows;
    for (int64_t at = first; at < end; at++) {
        if (at + ROWS_AHEAD < end) {
            const int64_t later = rows.start[z.row[at + ROWS_AHEAD]];
            __builtin_prefetch(rows.row + later);
            __builtin_prefetch(rows.value + later);
        }
        const double value = z.value[at];
        int64_t other = rows.start[z.row[at]];
        /* Every such row has an entry in column `col`. */
        for (; rows.row[other] < col; other++) {
            sums[rows.row[other]] += value * rows.value[other];
        }
        sums[col] += value * value;
    }
}

/* Moves a run's sums into the totals, and leaves behind what rounding would have lost. */
LG_VECTORISED static void fold_run(double *restrict totals, double *restrict run_sums,
                                   int64_t count) {
    for (int64_t k = 0; k < count; k++) {
        const double total = totals[k] + run_sums[k];
        run_sums[k] -= total - totals[k];
        totals[k] = total;
    }
}

static void form_column(const pairing *p, int64_t col, double *run_sums) {
    const int64_t first = p->z->start[p->features[col]], end = p->z->start[p->features[col] + 1];
    const int64_t run = lg_imax(RUN, p->gram.cols / RUN);
    double *sums = lg_column(p->gram, col);
    lg_cpu_clear(lg_dense(sums, col + 1, 1));
    lg_cpu_clear(lg_dense(run_sums, end - first > run ? col + 1 : 0, 1));
    add_pairs(p, first, lg_imin(first + run, end), col, sums);
    for (int64_t at = first + run; at < end; at += run) {
        add_pairs(p, at, lg_imin(at + run, end), col, run_sums);
        fold_run(sums, run_sums, col + 1);
    }
    const double offset = p->offsets[col], cross = p->cross[col];
    for (int64_t k = 0; k <= col; k++) {
        sums[k] -= p->offsets[k] * cross + p->cross[k] * offset;
    }
}

static void pair_part(void *job, int part, int parts) {
    const pairing *p = job;
    for (int64_t k = part; k < p->round.count; k += parts) {
        form_column(p, p->round.first + k, p->run_sums + part * p->gram.cols);
    }
}

static void add_paired(lg_sparse_design *d, const int32_t *features, int64_t known, lg_matrix gram,
                       double pairs) {
    lg_backend *backend = &d->panels.cpu->base;
    const int64_t fresh = gram.cols - known;
    const int team = lg_cpu_team(backend, LG_COPY_COST * (pairs + (double)(fresh * gram.cols)));
    double *room = lg_cpu_scratch(d->panels.cpu, (team + 2) * gram.cols);
    pairing job = {.z = &d->z, .features = features, .gram = gram};
    if (room && lg_transpose_sparse(&job.rows, &d->z, features, gram.cols, &backend->config)) {
        job.offsets = room;
        job.cross = room + gram.cols;
        job.run_sums = room + 2 * gram.cols;
        find_centring(&job);
        const int64_t round =
            team + (int64_t)((double)fresh * lg_min(1, POLL_PAIRS * team / pairs));
        for (int64_t col = known; col < gram.cols && lg_healthy(backend); col += round) {
            job.round = (lg_range){col, lg_imin(round, gram.cols - col)};
            lg_run(team, pair_part, &job);
            lg_poll(backend);
        }
        lg_mirror_gram(gram, known, lg_healthy(backend) ? team : 0);
        backend->flops += 2 * pairs;
    }
    lg_free_sparse(&job.rows);
}

/* The products that the new columns' part of the upper triangle takes. */
static double count_pairs(lg_sparse_design *d, const int32_t *features, int64_t known,
                          int64_t count) {
    const lg_sparse *z = &d->z;
    int32_t *seen = (int32_t *)lg_cpu_scratch(d->panels.cpu, z->rows / 2 + 1);
    if (!seen) {
        return 0;
    }
    memset(seen, 0, (size_t)z->rows * sizeof *seen);
    double pairs = 0;
    for (int64_t k = 0; k < count; k++) {
        int64_t own = 0;
        for (int64_t at = z->start[features[k]]; at < z->start[features[k] + 1]; at++) {
            own += ++seen[z->row[at]];
        }
        pairs += k >= known ? (double)own : 0;
    }
    return pairs;
}

void lg_sparse_extend_gram(lg_design *design, const int32_t *features, int64_t known,
                           lg_matrix gram) {
    lg_sparse_design *d = lg_sparse_of(design);
    if (known == gram.cols) {
        return;
    }
    const double pairs = count_pairs(d, features, known, gram.cols);
    const double products =
        (double)design->rows * (double)(gram.cols - known) * (double)(gram.cols + known) / 2;
    if (PAIR_COST * pairs < products / d->panels.cpu->kernels->lanes) {
        add_paired(d, features, known, gram, pairs);
    } else {
        lg_panel_extend_gram(design, features, known, gram);
    }
}
