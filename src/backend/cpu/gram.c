/* Gram matrices by BLAS, from panels of staged columns. */
#include "backend/cpu/panels.h"

#include <stdlib.h>
#include <string.h>

enum {
    PANEL_ROWS = 384,     /* the depth of OpenBLAS's own blocks */
    MIRROR_TILE = 32,     /* a tile and its transpose fit L1 */
    SMALL_BYTES = 8 << 20 /* memory that is not worth saving */
};
/* The share of X's size that kept columns, or the threads' own sums, may take. */
static const double KEPT_SHARE = 0.4, PRIVATE_SHARE = 0.15;
static const double MEMORY_SHARE = 0.1; /* and of a limit on memory */
/* Flops between looks at the progress callback. */
static const double POLL_FLOPS = 1e10;

typedef struct {
    const lg_panel_design *design;
    const int32_t *features;
    lg_matrix gram;
    int64_t known;
    lg_range rows; /* of X, for this round */
    lg_matrix panel;
    int64_t first_staged; /* the panel's columns before this one are there already */
    double *private_sums;
} growing;

/* The new columns of the Gram matrix, or a thread's own sums for them. */
static lg_matrix sums_of(const growing *g, int part) {
    const int64_t fresh = g->gram.cols - g->known;
    return part == 0
               ? lg_columns(g->gram, g->known, fresh)
               : lg_dense(g->private_sums + (part - 1) * g->gram.rows * fresh, g->gram.rows, fresh);
}

static void stage_part(void *job, int part, int parts) {
    const growing *g = job;
    const lg_matrix wanted = lg_columns(g->panel, g->first_staged, g->panel.cols - g->first_staged);
    if (g->design->by_columns) {
        const lg_range cols = lg_share(wanted.cols, 1, part, parts);
        g->design->stage_panel(g->design, g->features, g->rows.first, g->first_staged + cols.first,
                               lg_columns(wanted, cols.first, cols.count));
    } else {
        const lg_range rows = lg_share(wanted.rows, 8, part, parts);
        g->design->stage_panel(g->design, g->features, g->rows.first + rows.first, g->first_staged,
                               lg_rows(wanted, rows.first, rows.count));
    }
}

static void shared_part(void *job, int part, int parts) {
    const growing *g = job;
    lg_cpu_add_upper(sums_of(g, 0), 1, g->panel, part, parts);
}

static void private_part(void *job, int part, int parts) {
    const growing *g = job;
    const lg_range rows = lg_share(g->rows.count, 8, part, parts);
    for (int64_t done = 0; done < rows.count; done += PANEL_ROWS) {
        lg_matrix panel = lg_columns(g->panel, part * g->gram.cols, g->gram.cols);
        panel.rows = lg_imin(PANEL_ROWS, rows.count - done);
        g->design->stage_panel(g->design, g->features, g->rows.first + rows.first + done, 0, panel);
        lg_cpu_add_upper(sums_of(g, part), 1, panel, 0, 1);
    }
}

static void clear_part(void *job, int part, int parts) {
    const growing *g = job;
    const lg_matrix sums = sums_of(g, g->private_sums ? part : 0);
    const lg_range cols =
        g->private_sums ? (lg_range){0, sums.cols} : lg_share(sums.cols, 1, part, parts);
    lg_cpu_clear(lg_columns(sums, cols.first, cols.count));
}

static void total_part(void *job, int part, int parts) {
    const growing *g = job;
    const lg_range cols = lg_share(g->gram.cols - g->known, 1, part, parts);
    for (int other = 1; other < parts; other++) {
        lg_cpu_add(lg_columns(sums_of(g, 0), cols.first, cols.count),
                   lg_columns(sums_of(g, other), cols.first, cols.count));
    }
}

static void mirror_part(void *job, int part, int parts) {
    const growing *g = job;
    const lg_matrix gram = g->gram;
    for (int64_t left = (int64_t)part * MIRROR_TILE; left < gram.cols;
         left += (int64_t)parts * MIRROR_TILE) {
        for (int64_t top = lg_imax(left, g->known); top < gram.rows; top += MIRROR_TILE) {
            const int64_t bottom = lg_imin(top + MIRROR_TILE, gram.rows);
            for (int64_t j = left; j < lg_imin(left + MIRROR_TILE, gram.cols); j++) {
                for (int64_t i = lg_imax(top, j + 1); i < bottom; i++) {
                    lg_column(gram, j)[i] = lg_column(gram, i)[j];
                }
            }
        }
    }
}

void lg_mirror_gram(lg_matrix gram, int64_t known, int team) {
    growing job = {.gram = gram, .known = known};
    lg_run(team, mirror_part, &job);
}

static double affordable(const lg_panel_design *d, double share) {
    const double bytes = lg_max(share * d->bytes, SMALL_BYTES);
    const double limit = (double)d->cpu->base.config.memory;
    return limit > 0 ? lg_min(bytes, MEMORY_SHARE * limit) : bytes;
}

/* Makes room to keep columns. Its pages cost nothing until they are used. */
static bool prepare_to_keep(lg_panel_design *d) {
    if (!d->kept_at) {
        lassogrid_error *error = d->cpu->base.config.error;
        const int64_t ld = lg_round_up(d->base.rows, 8);
        const double bytes = affordable(d, KEPT_SHARE);
        d->kept_limit = lg_imin(d->base.cols, (int64_t)(bytes / 8 / (double)ld));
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
 * removes features and appends others, but never reorders them. */
static int64_t keep(lg_panel_design *d, const int32_t *features, int64_t count) {
    int64_t reused = 0;
    for (int64_t at = 0; at < d->kept.cols; at++) {
        d->kept_at[d->kept_feature[at]] = -1;
        if (reused < count && d->kept_feature[at] == features[reused]) {
            if (at != reused) {
                memcpy(lg_column(d->kept, reused), lg_column(d->kept, at),
                       (size_t)d->kept.rows * sizeof(double));
            }
            reused++;
        }
    }
    d->kept.cols = count;
    for (int64_t at = 0; at < count; at++) {
        d->kept_feature[at] = features[at];
        d->kept_at[features[at]] = (int32_t)at;
    }
    return reused;
}

static void add_kept(lg_panel_design *d, growing *g, int team) {
    g->first_staged = keep(d, g->features, g->gram.cols);
    g->panel = d->kept;
    lg_run(team, clear_part, g);
    lg_run(team, stage_part, g);
    lg_run(team, shared_part, g);
}

/* Threads take rows of their own where their sums are small, and else share each panel. */
static void add_streamed(lg_panel_design *d, growing *g, int team, double flops) {
    lg_backend *backend = &d->cpu->base;
    const int64_t rows = d->base.rows, cols = g->gram.cols, ld = PANEL_ROWS + 8;
    const int64_t sums = (team - 1) * cols * (cols - g->known);
    const bool apart =
        rows >= (int64_t)PANEL_ROWS * team && 8 * (double)sums <= affordable(d, PRIVATE_SHARE);
    const int64_t panels = ld * cols * (apart ? team : 1);
    double *scratch = lg_cpu_scratch(d->cpu, panels + (apart ? sums : 0));
    if (!scratch) {
        return;
    }
    g->private_sums = apart ? scratch + panels : NULL;
    lg_run(team, clear_part, g);
    const int64_t between_polls = (int64_t)((double)rows * lg_min(1, POLL_FLOPS * team / flops));
    const int64_t round =
        apart ? lg_round_up(between_polls + 1, (int64_t)PANEL_ROWS * team) : PANEL_ROWS;
    for (int64_t row = 0; row < rows && lg_healthy(backend); row += round) {
        g->rows = (lg_range){row, lg_imin(round, rows - row)};
        g->panel = (lg_matrix){scratch, g->rows.count, cols, ld};
        if (!apart) {
            lg_run(team, stage_part, g);
        }
        lg_run(team, apart ? private_part : shared_part, g);
        if (backend->config.poll) {
            backend->config.poll(backend->config.poll_context);
        }
    }
    lg_run(apart && team > 1 ? team : 0, total_part, g);
}

void lg_panel_extend_gram(lg_design *design, const int32_t *features, int64_t known,
                          lg_matrix gram) {
    lg_panel_design *d = (lg_panel_design *)design;
    const double flops =
        (double)d->base.rows * (double)(gram.cols - known) * (double)(gram.cols + known);
    const int team = (int)lg_imin(lg_cpu_team(&d->cpu->base, flops / 2), LG_BLAS_CALLERS);
    if (team == 0 || gram.cols == known || (features && !prepare_to_keep(d))) {
        return;
    }
    growing job = {
        .design = d, .features = features, .gram = gram, .known = known, .rows = {0, d->base.rows}};
    if (features && gram.cols <= d->kept_limit) {
        add_kept(d, &job, team);
    } else {
        add_streamed(d, &job, team, flops);
    }
    lg_mirror_gram(gram, known, team);
    d->cpu->base.flops += flops;
}

void lg_free_kept_columns(lg_panel_design *design) {
    free(design->kept.data);
    free(design->kept_feature);
    free(design->kept_at);
}
