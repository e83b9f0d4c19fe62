/* Picks a kernel for each shape. */
#include "backend/host_algebra.h"

#include "backend/cpu/cpu.h"
#include "base/vectors.h"

enum {
    LONG_COLUMN = 96,   /* from here on, packing costs more than summing lanes */
    FEW_COLUMNS = 48,   /* of b, which do not repay the packing of a ... */
    FEWER_COLUMNS = 16, /* ... or, where its columns are short, of aᵀ */
    SOLVED_ROWS = 256   /* at once: their panel fits L1 */
};

static const lg_kernels *best_kernels(void) {
    const lg_kernels *choices[4];
    lg_cpu_kernel_choices(choices);
    return choices[0];
}

void lg_host_inner(lg_matrix c, double alpha, lg_matrix a, lg_matrix b, int64_t below,
                   lg_matrix upcoming) {
    best_kernels()->inner(c, alpha, a, b, below, upcoming);
}

void lg_host_add_upper(lg_matrix c, double alpha, lg_matrix a, lg_transposed which, lg_matrix b,
                       int64_t below) {
    if (c.rows == 0 || c.cols == 0 || b.rows == 0 || b.cols == 0) {
        return;
    }
    const bool is_whole = below + 1 >= c.rows;
    if (which == LG_FIRST && c.cols == 1 && is_whole) {
        lg_add_dots(c.data, alpha, a.data, a.rows, a.cols, a.ld, b.data);
    } else if (which == LG_FIRST && (b.rows >= LONG_COLUMN || c.cols < FEWER_COLUMNS)) {
        lg_host_inner(c, alpha, a, b, below, (lg_matrix){0});
    } else if (which != LG_FIRST && c.cols == 1 && is_whole) {
        lg_add_mix(c.data, alpha, a.data, a.rows, a.cols, a.ld, b.data,
                   which == LG_SECOND ? b.ld : 1);
    } else if (which == LG_NEITHER && c.cols < FEW_COLUMNS && is_whole) {
        best_kernels()->product(c, alpha, a, NULL, b);
    } else {
        best_kernels()->packed(c, alpha, a, which, b, below);
    }
}

void lg_host_add_product(lg_matrix c, double alpha, lg_matrix a, lg_transposed which, lg_matrix b) {
    lg_host_add_upper(c, alpha, a, which, b, c.rows);
}

void lg_host_multiply(lg_matrix c, lg_matrix a, lg_transposed which, lg_matrix b) {
    lg_cpu_clear(c);
    lg_host_add_product(c, 1, a, which, b);
}

/* Not inlined, so that each level of the halving does not take a panel's room. */
__attribute__((noinline)) static void solve_by_panels(lg_matrix r, bool transposed, lg_matrix b) {
    const lg_kernels *kernels = best_kernels();
    _Alignas(64) double panel[SOLVED_ROWS * LG_PANEL_MAX];
    for (int64_t first = 0; b.rows > 0 && first < b.cols; first += kernels->panel_width) {
        kernels->solve(lg_part(r, 0, 0, b.rows, b.rows), transposed,
                       lg_columns(b, first, lg_imin(kernels->panel_width, b.cols - first)), panel);
    }
}

void lg_host_solve(lg_matrix r, bool transposed, lg_matrix b) {
    if (b.rows <= (b.cols > 1 ? SOLVED_ROWS : 16)) {
        solve_by_panels(r, transposed, b);
        return;
    }
    const int64_t half = lg_round_up(b.rows / 2, 8), rest = b.rows - half;
    const lg_matrix top = lg_rows(b, 0, half), bottom = lg_rows(b, half, rest);
    const lg_matrix beside = lg_part(r, 0, half, half, rest);
    const lg_matrix corner = lg_part(r, half, half, rest, rest);
    if (transposed) {
        lg_host_solve(r, true, top);
        lg_host_add_product(bottom, -1, beside, LG_FIRST, top);
        lg_host_solve(corner, true, bottom);
    } else {
        lg_host_solve(corner, false, bottom);
        lg_host_add_product(top, -1, beside, LG_NEITHER, bottom);
        lg_host_solve(r, false, top);
    }
}
