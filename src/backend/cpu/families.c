/* The rows' part of a pass for the other families. Runs of rows are the outer loop, so that their
 * fields stay in L1 while the columns go by. */
#include "backend/cpu/cpu.h"
#include "families/rows.h"

#include <string.h>

static const double ROW_COST = 60; /* in flops of a product */

typedef struct {
    const lg_loss_rows *rows;
    const lg_pass *pass;
    const lg_pass_blends *blends;
    lg_pass_sums *sums; /* for each part, by column */
} weighing;

/* A part takes some of the rows if there are enough, as in the product before it. */
static void share_out(int64_t all_rows, int64_t all_cols, int part, int parts, lg_range *rows,
                      lg_range *cols) {
    const bool by_rows = all_rows >= 2 * (int64_t)LG_RUN * parts || all_cols < parts;
    *rows = by_rows ? lg_share(all_rows, LG_GROUP, part, parts) : (lg_range){0, all_rows};
    *cols = by_rows ? (lg_range){0, all_cols} : lg_share(all_cols, 1, part, parts);
}

LG_VECTORISED static void weigh_part(void *job, int part, int parts) {
    const weighing *w = job;
    const lg_loss_rows loss = *w->rows;
    lg_pass_sums *sums = w->sums + part * w->pass->fits.cols;
    lg_range rows, cols;
    share_out(loss.rows, w->pass->fits.cols, part, parts, &rows, &cols);
    for (int64_t done = 0; done < rows.count; done += LG_RUN) {
        const int64_t first = rows.first + done, count = lg_imin(LG_RUN, rows.count - done);
        for (int64_t j = cols.first; j < cols.first + cols.count; j++) {
            const lg_pass_column c = lg_column_of_pass(w->pass, w->blends[j], j);
            lg_add_pass_sums(&sums[j], c.next ? lg_weigh_rows(&loss, c, first, count, true)
                                              : lg_weigh_rows(&loss, c, first, count, false));
        }
    }
}

bool lg_cpu_weigh(lg_backend *backend, const lg_loss_rows *rows, const lg_pass *pass,
                  const lg_pass_blends *blends, lg_pass_sums *out) {
    const int64_t cols = pass->fits.cols;
    const int team = lg_cpu_team(backend, ROW_COST * (double)pass->fits.rows * (double)cols);
    const size_t bytes = (size_t)(team * cols) * sizeof *out;
    lg_pass_sums *sums = (lg_pass_sums *)lg_cpu_scratch(lg_cpu_of(backend), (int64_t)bytes / 8);
    if (!sums) {
        return false;
    }
    lg_run(team, weigh_part, &(weighing){rows, pass, blends, memset(sums, 0, bytes)});
    for (int64_t j = 0; j < cols; j++) {
        out[j] = sums[j];
        for (int part = 1; part < team; part++) {
            lg_add_pass_sums(&out[j], sums[part * cols + j]);
        }
    }
    return true;
}

LG_VECTORISED static void bend_part(void *job, int part, int parts) {
    const weighing *w = job;
    const lg_loss_rows loss = *w->rows;
    const lg_range cols = lg_share(w->pass->fits.cols, 1, part, parts);
    for (int64_t j = cols.first; j < cols.first + cols.count; j++) {
        for (int64_t first = 0; first < loss.rows; first += LG_RUN) {
            lg_bend_rows(&loss, lg_column(w->pass->fits, j), first,
                         lg_imin(LG_RUN, loss.rows - first));
        }
    }
}

void lg_cpu_bend(lg_backend *backend, const lg_loss_rows *rows, lg_matrix m) {
    lg_run(lg_cpu_team(backend, LG_COPY_COST * (double)m.rows * (double)m.cols), bend_part,
           &(weighing){rows, .pass = &(lg_pass){.fits = m}});
}
