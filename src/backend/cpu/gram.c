/* Gram matrices, from panels of staged columns. */
#include "backend/cpu/panels.h"

#include <stdlib.h>
#include <string.h>

enum { SMALL_BYTES = 8 << 20 }; /* memory that is not worth saving */
/* The share of X's size that kept columns, or the threads' own sums, may take. */
static const double KEPT_SHARE = 0.4, PRIVATE_SHARE = 0.15;
static const double MEMORY_SHARE = 0.1; /* and of a limit on memory */

typedef struct {
    const lg_panel_design *design;
    const int32_t *features;
} listing;

static void read_listed(const void *context, int64_t first_row, int64_t first_col, lg_matrix out) {
    const listing *l = context;
    l->design->stage_panel(l->design, l->features, first_row, first_col, out);
}

double lg_affordable(const lg_panel_design *d, double share) {
    const double bytes = lg_max(share * d->bytes, SMALL_BYTES);
    const double limit = (double)d->cpu->base.config.memory;
    return limit > 0 ? lg_min(bytes, MEMORY_SHARE * limit) : bytes;
}

static void free_kept(const lg_panel_design *d) {
    free(d->kept.data);
    free(d->kept_feature);
    free(d->kept_at);
}

/* Makes room to keep so many columns, if that is affordable. A lasso seldom needs more than a few
 * times its rows, and more addresses would make malloc hand its pages back after each call. */
static bool prepare_to_keep(lg_panel_design *d, int64_t count) {
    enum { SPARE = 4 };
    const int64_t ld = lg_round_up(d->base.rows, 8) | 8; /* so that columns share no cache set */
    const int64_t most = lg_imin(d->base.cols, (int64_t)(lg_affordable(d, KEPT_SHARE) / 8) / ld);
    if (!d->kept_at || (count > d->kept_limit && count <= most)) {
        lassogrid_error *error = d->cpu->base.config.error;
        free_kept(d);
        d->kept_limit = lg_imin(most, SPARE * lg_imax(d->base.rows, count));
        d->kept = (lg_matrix){lg_allocate(error, ld * d->kept_limit, sizeof(double)), d->base.rows,
                              0, ld};
        d->kept_feature = lg_allocate(error, d->kept_limit, sizeof(int32_t));
        d->kept_at = lg_allocate(error, d->base.cols, sizeof(int32_t));
        for (int64_t j = 0; d->kept_at && j < d->base.cols; j++) {
            d->kept_at[j] = -1;
        }
    }
    return lg_healthy(&d->cpu->base);
}

/* Makes `features` the kept columns, and returns how many leading ones were kept before. The sweep
 * only moves features toward the front, and appends others. */
static int64_t keep(lg_panel_design *d, const int32_t *features, int64_t count) {
    int64_t reused = 0;
    for (; reused < count && d->kept_at[features[reused]] >= reused; reused++) {
        const int64_t at = d->kept_at[features[reused]];
        if (at != reused) {
            memcpy(lg_column(d->kept, reused), lg_column(d->kept, at),
                   (size_t)d->kept.rows * sizeof(double));
        }
    }
    for (int64_t at = 0; at < d->kept.cols; at++) {
        d->kept_at[d->kept_feature[at]] = -1;
    }
    d->kept.cols = count;
    for (int64_t at = 0; at < count; at++) {
        d->kept_feature[at] = features[at];
        d->kept_at[features[at]] = (int32_t)at;
    }
    return reused;
}

static double flops_of(const lg_panel_design *d, lg_matrix sums) {
    return (double)d->base.rows * (double)sums.cols * (double)(2 * sums.rows - sums.cols);
}

lg_gram_sum lg_plan_gram(const lg_panel_design *d, lg_matrix sums) {
    return (lg_gram_sum){sums,
                         d->base.rows,
                         .team = lg_blas_team(&d->cpu->base, 2 * flops_of(d, sums)),
                         .spare_bytes = lg_affordable(d, PRIVATE_SHARE),
                         .by_columns = d->by_columns,
                         .array = d->array};
}

void lg_panel_extend_gram(lg_design *design, const int32_t *features, int64_t known,
                          lg_matrix gram) {
    lg_panel_design *d = (lg_panel_design *)design;
    if (!lg_healthy(&d->cpu->base) || gram.cols == known ||
        (features && !prepare_to_keep(d, gram.cols))) {
        return;
    }
    const listing listed = {d, features};
    lg_gram_sum sum = lg_plan_gram(d, lg_columns(gram, known, gram.cols - known));
    sum.read = read_listed;
    sum.context = &listed;
    sum.array = features ? NULL : sum.array;
    if (features && gram.cols <= d->kept_limit) {
        const int64_t reused = keep(d, features, gram.cols);
        lg_sum_gram_at_once(&sum, d->kept, reused);
    } else if (lg_cpu_scratch(d->cpu, lg_gram_room(&sum))) {
        lg_sum_gram(&sum, d->cpu->scratch, &d->cpu->base.config);
    }
    lg_mirror_gram(gram, known, sum.team);
    d->cpu->base.flops += flops_of(d, sum.sums);
}

void lg_free_kept_columns(lg_panel_design *design) {
    free_kept(design);
    free(design->rough);
}

void lg_cpu_subtract_gram(lg_backend *backend, lg_matrix c, lg_matrix a) {
    const double flops = (double)a.rows * (double)a.cols * (double)a.cols;
    if (flops > 0 && lg_healthy(backend)) {
        lg_add_gram(c, -1, a, lg_blas_team(backend, 2 * flops));
        lg_mirror_gram(c, 0, lg_blas_team(backend, 2 * flops));
        backend->flops += flops;
    }
}

void lg_cpu_mirror(lg_backend *backend, lg_matrix a, int64_t known) {
    lg_mirror_gram(a, known,
                   lg_cpu_team(backend, LG_COPY_COST * (double)a.rows * (double)(a.cols - known)));
}
