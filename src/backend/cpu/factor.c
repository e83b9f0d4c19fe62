/* Cholesky factors: making them, and solving with them. */
#include "backend/cpu/cpu.h"
#include "backend/gram.h"
#include "linalg/cholesky.h"

/* Columns that one thread factors, before the team takes them out of the rest. */
enum { CORNER = 192 };
enum { SHARED_ROWS = 512 }; /* of a factor, whose quarter is worth sharing out */

static int64_t factor_corner(lg_backend *backend, lg_matrix a, double min_pivot) {
    const int64_t factored = lg_host_cholesky(a);
    backend->flops += pow((double)a.rows, 3) / 3;
    int64_t good = 0;
    while (good < factored && pow(lg_column(a, good)[good], 2) >= min_pivot) {
        good++;
    }
    return good;
}

bool lg_cpu_cholesky(lg_backend *backend, lg_matrix a, double min_pivot, int64_t *good) {
    for (*good = 0; *good < a.cols && lg_healthy(backend);) {
        const int64_t first = *good, left = a.cols - first;
        const int64_t size =
            left < 2 * (int64_t)CORNER || backend->config.threads == 1 ? left : CORNER;
        const int64_t end = first + size, rest = left - size;
        const lg_matrix corner = lg_part(a, first, first, size, size);
        *good += factor_corner(backend, corner, min_pivot);
        if (*good < end || rest == 0) {
            break;
        }
        const lg_matrix beside = lg_part(a, first, end, size, rest);
        const double flops = (double)(rest * rest * size);
        lg_cpu_solve(backend, corner, true, beside);
        lg_add_gram(lg_part(a, end, end, rest, rest), -1, beside,
                    (int)lg_imin(lg_cpu_team(backend, flops / 2), LG_BLAS_CALLERS));
        backend->flops += flops;
    }
    return lg_healthy(backend);
}

typedef struct {
    const lg_kernels *kernels;
    lg_matrix factor;
    bool transposed;
    lg_matrix b;
    double *scratch;
} solving;

static void solve_part(void *job, int part, int parts) {
    const solving *s = job;
    const int64_t lanes = s->kernels->lanes, width = s->kernels->panel_width;
    const lg_range mine = lg_share(s->b.cols, lanes, part, parts);
    const int64_t panels = (mine.count + width - 1) / width;
    for (int64_t panel = 0; panel < panels; panel++) {
        const lg_range cols = lg_share(mine.count, lanes, panel, panels);
        s->kernels->solve(s->factor, s->transposed,
                          lg_columns(s->b, mine.first + cols.first, cols.count),
                          s->scratch + part * s->b.rows * LG_PANEL_MAX);
    }
}

/* Few columns neither fill a panel nor can be shared out, unlike the products beside the diagonal.
 */
static void solve_by_halves(lg_backend *backend, lg_matrix factor, bool transposed, lg_matrix b) {
    const int64_t half = lg_round_up(b.rows / 2, 8), rest = b.rows - half;
    const lg_matrix top = lg_rows(b, 0, half), bottom = lg_rows(b, half, rest);
    const lg_matrix first = lg_part(factor, 0, 0, half, half);
    const lg_matrix beside = lg_part(factor, 0, half, half, rest);
    const lg_matrix corner = lg_part(factor, half, half, rest, rest);
    if (transposed) {
        lg_cpu_solve(backend, first, true, top);
        lg_cpu_subtract_inner(backend, bottom, beside, top);
        lg_cpu_solve(backend, corner, true, bottom);
    } else {
        lg_cpu_solve(backend, corner, false, bottom);
        lg_cpu_subtract_product(backend, top, beside, NULL, bottom);
        lg_cpu_solve(backend, first, false, top);
    }
}

void lg_cpu_solve(lg_backend *backend, lg_matrix factor, bool transposed, lg_matrix b) {
    const bool is_shared = backend->config.threads > 1 && b.rows > SHARED_ROWS;
    if (b.cols <= (is_shared ? LG_GROUP : LG_GROUP / 2) && b.rows > CORNER && lg_healthy(backend)) {
        solve_by_halves(backend, factor, transposed, b);
        return;
    }
    lg_cpu *cpu = lg_cpu_of(backend);
    const double flops = (double)b.rows * (double)b.rows * (double)b.cols;
    const int64_t lanes = cpu->kernels->lanes;
    const int64_t team = lg_imin(lg_cpu_team(backend, 2 * flops), (b.cols + lanes - 1) / lanes);
    solving job = {cpu->kernels, factor, transposed, b,
                   lg_cpu_scratch(cpu, team * b.rows * LG_PANEL_MAX)};
    if (job.scratch && b.rows > 0) {
        lg_run((int)team, solve_part, &job);
        backend->flops += flops;
    }
}
