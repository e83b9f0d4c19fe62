/* The general product. A block of a is packed into tiles, which stay in L2 while b goes by. */
#include "base/team.h"
#include "cpu/tile.h"

enum {
    DEPTH = 256,       /* so that a strip of b stays in L1 */
    BLOCK = 24 * 1024, /* values of a: what L2 can spare, and the stack too */
    STRIP = 8,         /* columns of b at once: a cache line, where they lie side by side */
    AHEAD = 8          /* columns between asking for one and packing it */
};

/* Element (i, k) is data[i·step + k·depth_step]. */
typedef struct {
    const double *data;
    int64_t step, depth_step;
} operand;

static operand part_of(operand m, int64_t i, int64_t k) {
    return (operand){m.data + i * m.step + k * m.depth_step, m.step, m.depth_step};
}

/* Each TILE_ROWS rows of factor·a in one piece, with zeros to fill the last vector. */
static void pack_tiles(operand a, int64_t rows, int64_t depth, double factor, double *restrict to) {
    const int64_t whole = a.step == 1 ? rows / LANES * LANES : 0;
    for (int64_t k = 0; k < depth && whole > 0; k++) {
        const double *from = a.data + k * a.depth_step;
        double *tile = to + k * TILE_ROWS;
        for (int64_t top = 0; top < whole; top += TILE_ROWS, tile += TILE_ROWS * depth) {
            UNROLLED for (int64_t i = 0; i < TILE_ROWS; i += LANES) {
                if (top + i < whole) {
                    __builtin_prefetch(from + AHEAD * a.depth_step + top + i, 0, 2);
                    store(tile + i, factor * load(from + top + i));
                }
            }
        }
    }
    for (int64_t top = whole; top < rows; top += LANES) {
        double *tile = to + top / TILE_ROWS * TILE_ROWS * depth + top % TILE_ROWS;
        const double *from[LANES];
        vector factors;
        UNROLLED for (int i = 0; i < LANES; i++) {
            from[i] = a.data + lg_imin(top + i, rows - 1) * a.step;
            factors[i] = top + i < rows ? factor : 0;
        }
        for (int64_t k = 0; k < depth; k++) {
            vector values;
            UNROLLED for (int i = 0; i < LANES; i++) { values[i] = from[i][k * a.depth_step]; }
            store(tile + k * TILE_ROWS, factors * values);
        }
    }
}

/* A strip of b that lies across its columns would take a page for each of them. */
static operand pack_strip(operand b, int64_t depth, double *restrict to) {
    for (int64_t k = 0; k < depth; k++) {
        const double *from = b.data + k * b.depth_step;
        __builtin_prefetch(from + 3 * STRIP - 1, 0, 2);
        UNROLLED for (int j = 0; j < STRIP; j += LANES) {
            store(to + k * STRIP + j, load(from + j));
        }
    }
    return (operand){to, 1, STRIP};
}

/* c −= a·b for one tile. One at an edge, or on the diagonal, goes by way of a whole one. */
LG_INLINE void subtract_from(lg_matrix c, int64_t below, const double *a, operand b,
                             int64_t depth) {
    const bool is_whole = c.rows % LANES == 0 && c.rows <= below + 1;
    _Alignas(64) double edge[TILE_COLS][TILE_ROWS];
    for (int64_t j = 0; j < c.cols; j++) {
        UNROLLED for (int64_t i = 0; i < TILE_ROWS; i += LANES) {
            __builtin_prefetch(lg_column(c, j) + i, 1);
            if (!is_whole) {
                store(edge[j] + i, (vector){0});
            }
        }
        __builtin_prefetch(lg_column(c, j) + TILE_ROWS - 1, 1);
    }
    const lg_tile tile = {.depth = depth,
                          .a = a,
                          .a_step = TILE_ROWS,
                          .b = b.data,
                          .b_row_step = b.depth_step,
                          .b_col_step = b.step,
                          .c = is_whole ? c.data : edge[0],
                          .ldc = is_whole ? c.ld : TILE_ROWS};
    subtract_tile(&tile, false, (c.rows + LANES - 1) / LANES, c.cols);
    for (int64_t j = 0; !is_whole && j < c.cols; j++) {
        double *restrict to = lg_column(c, j);
        for (int64_t i = 0; i < lg_imin(c.rows, j + below + 1); i++) {
            to[i] += edge[j][i];
        }
    }
}

/* Not inlined, so that the loops around it leave it the registers. */
__attribute__((noinline)) static void subtract_columns(const lg_matrix *c, int64_t left,
                                                       int64_t width, int64_t below,
                                                       const double *a, const operand *b,
                                                       int64_t depth) {
    const int64_t bottom = lg_imin(c->rows, left + width + below);
    for (int64_t top = 0; top < bottom; top += TILE_ROWS) {
        subtract_from(lg_part(*c, top, left, lg_imin(TILE_ROWS, bottom - top), width),
                      left + below - top, a + top * depth, *b, depth);
    }
}

static void subtract_block(lg_matrix c, int64_t below, const double *a, operand b, int64_t depth) {
    _Alignas(64) double room[DEPTH * STRIP];
    for (int64_t first = lg_imax(0, -below); first < c.cols; first += STRIP) {
        const int64_t end = lg_imin(first + STRIP, c.cols);
        const operand strip = b.step == 1 && end - first == STRIP
                                  ? pack_strip(part_of(b, first, 0), depth, room)
                                  : part_of(b, first, 0);
        for (int64_t left = first; left < end; left += TILE_COLS) {
            const operand some = part_of(strip, left - first, 0);
            subtract_columns(&c, left, lg_imin(TILE_COLS, end - left), below, a, &some, depth);
        }
    }
}

void LG_ISA(lg_packed)(lg_matrix c, double alpha, lg_matrix a, lg_transposed which, lg_matrix b,
                       int64_t below) {
    _Alignas(64) double block[BLOCK];
    const operand left =
        which == LG_FIRST ? (operand){a.data, a.ld, 1} : (operand){a.data, 1, a.ld};
    const operand right =
        which == LG_SECOND ? (operand){b.data, 1, b.ld} : (operand){b.data, b.ld, 1};
    const int64_t depth = which == LG_FIRST ? a.rows : a.cols, runs = (depth + DEPTH - 1) / DEPTH;
    for (int64_t run = 0; run < runs; run++) {
        const lg_range k = lg_share(depth, 1, run, runs);
        const int64_t height = BLOCK / lg_imax(k.count, 1) / TILE_ROWS * TILE_ROWS;
        const int64_t blocks = (c.rows + height - 1) / height;
        for (int64_t i = 0; i < blocks; i++) {
            const lg_range rows = lg_share(c.rows, TILE_ROWS, i, blocks);
            pack_tiles(part_of(left, rows.first, k.first), rows.count, k.count, -alpha, block);
            subtract_block(lg_rows(c, rows.first, rows.count), below - rows.first, block,
                           part_of(right, 0, k.first), k.count);
        }
    }
}
