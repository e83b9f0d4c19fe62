/* The CPU's vectorised kernels. Each runs on one thread and allocates nothing.
 *
 * The files in this folder are compiled once per instruction set, each time into its own table.
 */
#ifndef LG_CPU_KERNELS_H
#define LG_CPU_KERNELS_H

#include "operands.h"

enum {
    LG_PANEL_MAX = 24, /* the largest panel_width */
    LG_GROUP = 8       /* columns that `product` and `correlate` do in one pass */
};

/* Rows [first_row, first_row + rows) of columns [first_col, first_col + cols) of X. */
typedef struct {
    const lassogrid_matrix *x;
    int64_t first_row, rows, first_col, cols;
    const double *root_weights; /* from row 0 of X, or NULL for ones */
} lg_region;

/* Lines of X, centred by column: its rows if `across`, or else its columns. Either lie in one
 * piece, of at least LG_WIDE values. For each place k, values[k] += slopes[k]·(line·in), and then
 * out += units[k]·values[k]·line. One of `in` and `out` may be NULL, which leaves out its half. */
typedef struct {
    const lassogrid_matrix *x;
    bool across;
    const int32_t *lines; /* by place; NULL is 0, 1, 2, ... */
    int64_t first, count; /* of the places */
    const double *centre, *in, *slopes, *units;
    double *values, *out;
} lg_fusion;

/* The same for columns that `coarsen` has paired, with out += gain·values[j]·column j. `first` and
 * `count` are multiples of LG_GROUP, and the length is one of LG_COARSE_RUN. */
enum { LG_COARSE_RUN = 16 };
typedef struct {
    const uint32_t *pairs;
    int64_t length, first, count;
    const double *units, *slopes;
    double gain, *values;
    const float *in;
    float *out;
} lg_coarse_fusion;

/* A bundle is a few columns of a matrix, interleaved: each row is one line of `width` doubles. */
enum { LG_NARROW = 4, LG_WIDE = 8 };
typedef struct {
    double *lines;
    int width; /* 1, LG_NARROW or LG_WIDE */
} lg_bundle;

typedef struct {
    double lane[LG_WIDE];
} lg_line;

enum {
    LG_WINDOW = 256,  /* so many lines take half of L1 */
    LG_LOOKAHEAD = 24 /* entries between asking for a line and using it */
};

/* Columns [first, first + count) of Z[:, features], at most LG_WINDOW; NULL features means all. */
typedef struct {
    const lg_sparse *z;
    const int32_t *features;
    /* NULL, or by column, where in the window its result goes. Then features is not read, and
     * z->row must go on for LG_LOOKAHEAD rows after its last entry. */
    const uint8_t *places;
    int64_t listed; /* the length of those lists */
    int64_t first, count;
} lg_sparse_window;

/* Part of a matrix in 16 bits. Each column has norm INT16_MAX in its own unit. */
enum { LG_ROUGH_ROWS = 256, LG_ROUGH_COLS = 32 };
typedef struct {
    double units[LG_ROUGH_COLS];
    int32_t pairs[][LG_ROUGH_COLS]; /* of neighbouring rows */
} lg_rough_block;

typedef struct {
    const char *name;
    int lanes;       /* doubles in a vector */
    int panel_width; /* right-hand sides that `solve` takes at once */

    /* c += alpha·a[:, cols]·b. Skips the rows of b that are all zero. */
    void (*product)(lg_matrix c, double alpha, lg_matrix a, const int32_t *cols, lg_matrix b);
    /* As lg_host_inner. */
    void (*inner)(lg_matrix c, double alpha, lg_matrix a, lg_matrix b, int64_t below,
                  lg_matrix upcoming);
    /* As lg_host_add_upper. It takes some 210 KiB of stack. */
    void (*packed)(lg_matrix c, double alpha, lg_matrix a, lg_transposed which, lg_matrix b,
                   int64_t below);
    /* As the back end's, for b.cols ≤ panel_width. scratch holds LG_PANEL_MAX·b.rows doubles. */
    void (*solve)(lg_matrix factor, bool transposed, lg_matrix b, double *scratch);

    /* Householder reflections that fold the rows of `spill` into an upper triangular factor, for a
     * panel of at most panel_width columns that ends on the diagonal. `reflectors` has a column of
     * spill.rows + 1 for each row of the factor. This applies those for the panel's rows
     * [from, to), making any that lie in its diagonal block. `spill` is the panel's, transposed:
     * panel_width × rows spilt. */
    void (*fold)(lg_matrix panel, int64_t from, int64_t to, lg_matrix spill, lg_matrix reflectors);

    /* Starts moments[0 ... cols) for the region's columns: sets the shifts, and zero sums. */
    void (*shifts)(lg_region region, const int64_t *shift_rows, lg_moments *moments);
    /* Adds the region's terms to moments[0 ... cols), whose shifts are set. y and probe begin at
     * row 0 of X. */
    void (*moments)(lg_region region, const double *y, const double *probe, lg_moments *moments);
    /* out = the staged region. The region's columns index `features` unless that is NULL. centre
     * and scale begin at column 0 of X. */
    void (*stage)(lg_region region, const int32_t *features, const double *centre,
                  const double *scale, lg_matrix out);
    /* out += (staged region)ᵀ·residuals, for an X with a stride of 1. residuals has the region's
     * rows. centre and scale may both be NULL. */
    void (*correlate)(lg_region region, const double *centre, const double *scale,
                      lg_matrix residuals, lg_matrix out);

    /* Rounds the first rows of an LG_ROUGH_ROWS × LG_ROUGH_COLS panel. Zeros must follow them, up
     * to a multiple of 32. */
    void (*round)(const double *panel, int64_t rows, lg_rough_block *block);
    /* sums[k][j] += a[:, j]ᵀ·b[:, k], for k below `cols` and perhaps up to a multiple of LG_GROUP.
     */
    void (*add_rough)(const lg_rough_block *a, const lg_rough_block *b, int64_t rows, int64_t cols,
                      double sums[][LG_ROUGH_COLS]);
    void (*fuse)(const lg_fusion *fusion);
    /* Rounds two columns, one after the other, into the halves of a word for each row. An element's
     * error is at most 2¹⁵ of its column's unit. */
    void (*coarsen)(const double *columns, int64_t length, uint32_t *pairs, double units[2]);
    void (*fuse_coarse)(const lg_coarse_fusion *fusion);

    /* Copies 1 to to.width columns into a bundle, repeating the last to fill it. Unless factors is
     * NULL, also adds Σ factors[i]·line i to *sum. */
    void (*interleave)(lg_matrix from, lg_bundle to, const double *factors, lg_line *sum);
    /* The reverse. Lanes past the last column must still repeat it. */
    void (*deinterleave)(lg_bundle from, lg_matrix to);
    /* out = windowᵀ·from, as lines, given weighted_sum = root_weightsᵀ·from. Adds offsetsᵀ·out to
     * *out_sum. */
    void (*gather)(const lg_sparse_window *window, lg_bundle from, const lg_line *weighted_sum,
                   double *out, lg_line *out_sum);
    /* to −= Z[:, features]·w, for w.cols ≤ to.width. Skips the rows of w that are all zero. */
    void (*scatter)(const lg_sparse *z, const int32_t *features, lg_matrix w, lg_bundle to);

    /* As the back end's operations of the same names, for one column or a range of rows. */
    void (*fista_step)(const lg_block *block, int64_t col);
    lg_measures (*measure)(lg_matrix w, lg_matrix gradients, int64_t col, lg_matrix terms,
                           lg_comparison comparison);
    void (*screen)(lg_matrix values, const lg_limit *limits, const double *lower,
                   const double *upper, int32_t *first_failure);
} lg_kernels;

extern const lg_kernels lg_kernels_baseline, lg_kernels_avx2, lg_kernels_avx512;

#endif
