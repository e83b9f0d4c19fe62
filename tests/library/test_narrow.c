/* An X of bytes or of two-bit calls, with or without covariates, against its values as doubles. */
#include "family_fits.h"
#include "ranks.h"
#include "stored.h"

#include <math.h>
#include <sys/mman.h>
#include <unistd.h>

TestSuite(narrow, .timeout = 120);

typedef struct {
    lassogrid_type type;
    bool by_rows;
    int64_t covariates, skipped;
} form;

static const form FORMS[] = {{LASSOGRID_BED, .covariates = 2, .skipped = 3},
                             {LASSOGRID_INT8, .by_rows = true, .covariates = 1},
                             {.type = LASSOGRID_UINT8},
                             {.type = LASSOGRID_BED},
                             {LASSOGRID_UINT8, .by_rows = true},
                             {.type = LASSOGRID_INT8}};

typedef struct {
    lassogrid_matrix x;
    uint8_t *bytes;
    size_t size;
    double *fill;
} narrowed;

/* PLINK's codes for 0, 1 and 2 copies; every eleventh call is missing. */
static void put_call(narrowed *n, int64_t i, int64_t j, double *value) {
    const int64_t at = n->x.skipped_calls + i + j * n->x.col_stride;
    const int copies = (*value > -0.2) + (*value > 0.9);
    const bool is_missing = (i + 3 * j) % 11 == 0;
    const int code = is_missing ? 1 : (int[]){3, 2, 0}[copies];
    n->bytes[at / 4] |= (uint8_t)(code << at % 4 * 2);
    *value = is_missing ? NAN : copies;
}

static void put_byte(narrowed *n, int64_t i, int64_t j, double *value) {
    *value = round(fmax(-128, fmin(127, 50 * *value))) + (n->x.type == LASSOGRID_UINT8 ? 128 : 0);
    n->bytes[i * n->x.row_stride + j * n->x.col_stride] = (uint8_t)(int)*value;
}

static void fill_column(double *column, int64_t rows, double found) {
    double sum = 0, count = 0;
    for (int64_t i = 0; i < rows; i++) {
        sum += isnan(column[i]) ? 0 : column[i];
        count += !isnan(column[i]);
    }
    cr_assert_eq(found, sum / count);
    for (int64_t i = 0; i < rows; i++) {
        column[i] = isnan(column[i]) ? found : column[i];
    }
}

/* Rounds p's X in place, and writes the same values to a mapped file, in lines `gap` bytes apart.
 */
static narrowed narrow(const problem *p, form f, int64_t gap) {
    const int64_t rows = p->x.rows, cols = p->x.cols - f.covariates;
    const bool has_calls = f.type == LASSOGRID_BED;
    const int64_t pitch = gap + (has_calls ? (f.skipped + rows + 3) / 4 : f.by_rows ? cols : rows);
    double *values = (double *)p->x.data;
    narrowed n = {p->x, .size = (size_t)(pitch * (f.by_rows ? rows : cols)),
                  .fill = room_for(cols, sizeof(double))};
    FILE *file = tmpfile();
    cr_assert(file && ftruncate(fileno(file), (off_t)n.size) == 0);
    n.x.data = n.bytes = mmap(NULL, n.size, PROT_READ | PROT_WRITE, MAP_SHARED, fileno(file), 0);
    cr_assert(n.bytes != MAP_FAILED && fclose(file) == 0);
    n.x.type = f.type;
    n.x.row_stride = f.by_rows ? pitch : 1;
    n.x.col_stride = f.by_rows ? 1 : has_calls ? 4 * pitch : pitch;
    n.x.skipped_calls = f.skipped;
    n.x.covariates = f.covariates ? values + cols * rows : NULL;
    n.x.first_covariate = cols;
    n.x.covariate_stride = rows;
    for (int64_t at = 0; at < rows * cols; at++) {
        (has_calls ? put_call : put_byte)(&n, at % rows, at / rows, values + at);
    }
    lassogrid_mean_calls(&n.x, n.fill);
    n.x.fill = n.fill;
    for (int64_t j = 0; has_calls && j < cols; j++) {
        fill_column(values + j * rows, rows, n.fill[j]);
    }
    return n;
}

static void free_narrowed(const narrowed *n) {
    munmap(n->bytes, n->size);
    free(n->fill);
}

static problem shaped(int64_t rows, int64_t cols, uint64_t seed) {
    problem p = random_problem(CORRELATED, rows, cols, seed);
    p.options.n_lambdas = 8;
    p.options.min_ratio = 0.1;
    return p;
}

static int64_t count_forms(void) { return on_shim() ? 3 : COUNT(FORMS); }

/* The larger shapes span several runs of rows, and of columns. */
Test(narrow, paths_agree_in_memory_and_streamed) {
    const int64_t shapes[][2] = {{37, 90}, {1101, 23}, {70, 430}};
    for (int64_t k = 0; k < count_forms() * (on_shim() ? 1 : 3); k++) {
        const int64_t *shape = shapes[k / count_forms()];
        problem plain = shaped(shape[0], shape[1], (uint64_t)k + 1);
        double *weights = room_for(shape[0], sizeof *weights);
        for (int64_t i = 0; i < shape[0]; i++) {
            weights[i] = (double)(i % 4);
        }
        plain.options.weights = k % 5 % 2 ? NULL : weights;
        const form f = FORMS[k % count_forms()];
        const narrowed n = narrow(&plain, f, (2 << 20) / shape[!f.by_rows]);
        problem p = plain;
        p.x = n.x;
        assert_same_path(&plain, &p, "in memory");
        p.options.memory = LASSOGRID_LEAST_MEMORY;
        assert_same_path(&plain, &p, "streamed");
        free_narrowed(&n);
        free(weights);
        free_problem(&plain);
    }
}

Test(narrow, folds_and_resamples_agree) {
    for (int64_t k = 0; k < (on_shim() ? 1 : 4); k++) {
        problem plain = shaped(k < 2 ? 50 : 35, k < 2 ? 12 : 100, 3), p = plain;
        const narrowed n = narrow(&plain, FORMS[k % 2], 0);
        p.x = n.x;
        assert_same_choices(&plain, &p, "choices");
        free_narrowed(&n);
        free_problem(&plain);
    }
}

Test(narrow, the_other_families_and_groups_agree) {
    for (int model = 0; model < (on_shim() ? 1 : MODEL_COUNT); model++) {
        const drawn d = draw_model(model, 0, 61, 9);
        const narrowed n = narrow(&d.p, FORMS[model % 3], 0);
        problem p = d.p;
        p.x = n.x;
        assert_same_models(&d.p, &p, 0, d.label);
        free_narrowed(&n);
        free_drawn(&d);
    }
}

/* Shares of rows begin within a byte, and a share of columns may be all covariates. */
static void take_share(lassogrid_matrix *share, const lassogrid_matrix *x, int64_t row,
                       int64_t col) {
    if (col >= x->first_covariate) {
        return;
    }
    const int64_t rows = share->rows, cols = share->cols;
    const int64_t at = x->skipped_calls + row + col * x->col_stride;
    *share = *x;
    share->rows = rows;
    share->cols = cols;
    share->data = (const char *)x->data + at / 4;
    share->skipped_calls = at % 4;
    share->fill += col;
    share->covariates += row;
    share->first_covariate -= col;
}

Test(narrow, calls_split_across_ranks) {
    problem plain = shaped(on_shim() ? 40 : 110, on_shim() ? 12 : 50, 5);
    const narrowed n = narrow(&plain, FORMS[0], 5);
    for (lassogrid_split split = LASSOGRID_BY_ROWS; split <= LASSOGRID_BY_COLUMNS; split++) {
        cluster c;
        deal_shares(&c, &plain.x, split, 3, 0);
        for (int k = 0; k < c.count; k++) {
            const int64_t at = (const double *)c.ranks[k].share.data - (const double *)plain.x.data;
            take_share(&c.ranks[k].share, &n.x, at % plain.x.rows, at / plain.x.rows);
        }
        problem p = plain;
        c.ranks[0].options.device = p.options.device;
        cr_assert_eq(join_ranks(&c), LASSOGRID_OK, "%s", c.ranks[0].error.message);
        p.x = c.whole;
        assert_same_path(&plain, &p, "split");
        dismiss_ranks(&c);
    }
    free_narrowed(&n);
    free_problem(&plain);
}

Test(narrow, calls_that_cannot_be_followed_are_refused) {
    problem plain = shaped(20, 6, 1), p = plain;
    const narrowed n = narrow(&plain, FORMS[0], 0);
    p.x = n.x;
    EXPECT_REFUSAL(p, x.fill = NULL, "needs a fill");
    EXPECT_REFUSAL(p, x.col_stride = 22, "needs a fill");
    EXPECT_REFUSAL(p, x.skipped_calls = 4, "needs a fill");
    EXPECT_REFUSAL(p, x.fill = VALUES(0, NAN, 0, 0), "not finite at column 1");
    EXPECT_REFUSAL(p, x.first_covariate = 0, "first_covariate");
    EXPECT_REFUSAL(p, x.layout = LASSOGRID_CSC, "neither calls nor covariates");
    EXPECT_REFUSAL(p, y = n.x, "only X may");
    ((double *)plain.x.data)[5 * 20 + 3] = INFINITY;
    expect_failure(p, LASSOGRID_INVALID, "row 3, column 5");
    free_narrowed(&n);
    free_problem(&plain);
}
