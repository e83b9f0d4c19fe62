/* The dense design, on every layout and type of X. */
#include "designs.h"

#include <stdlib.h>

DEVICE_SUITE(design);

typedef enum {
    BY_COLUMNS,
    BY_ROWS,
    PADDED_COLUMNS,
    EVERY_OTHER_IN_ROWS,
    BACKWARDS,
    ONE_COLUMN_REPEATED,
    ONE_ROW_REPEATED,
    LAYOUT_COUNT
} layout;

/* Flags for how X is staged. */
enum { AS_IT_IS = 0, CENTRED = 1, WEIGHTED = 2 };

typedef struct {
    lassogrid_matrix x;
    lg_weighting weighting;
    lg_matrix values;  /* of x, as doubles */
    lg_matrix z;       /* the reference for the staged columns */
    lg_matrix vectors; /* y and the probe */
    lg_moments *moments;
    lg_design *design;
} specimen;

static double element(const lassogrid_matrix *x, int64_t i, int64_t j) {
    const int64_t at = i * x->row_stride + j * x->col_stride;
    return x->type == LASSOGRID_FLOAT32 ? ((const float *)x->data)[at]
                                        : ((const double *)x->data)[at];
}

static void set_element(const lassogrid_matrix *x, int64_t i, int64_t j, double value) {
    const int64_t at = i * x->row_stride + j * x->col_stride;
    if (x->type == LASSOGRID_FLOAT32) {
        ((float *)x->data)[at] = (float)value;
    } else {
        ((double *)x->data)[at] = value;
    }
}

/* Columns differ in mean and scale, and column 2 is constant. */
static lassogrid_matrix random_x(extent e, layout how, lassogrid_type type) {
    const int64_t strides[LAYOUT_COUNT][2] = {
        {1, e.rows},   {e.cols, 1}, {1, e.rows + 3}, {2 * e.cols + 1, 2},
        {-1, -e.rows}, {1, 0},      {0, 1}};
    const int64_t size = type == LASSOGRID_FLOAT32 ? sizeof(float) : sizeof(double);
    const int64_t reach = (e.rows - 1) * strides[how][0] + (e.cols - 1) * strides[how][1];
    const char *data = room(llabs(reach) + 1, (size_t)size);
    const lassogrid_matrix x = {.data = data - lg_imin(reach, 0) * size,
                                .type = type,
                                .rows = e.rows,
                                .cols = e.cols,
                                .row_stride = strides[how][0],
                                .col_stride = strides[how][1]};
    FOR_EACH_ELEMENT(i, j, x) {
        set_element(&x, i, j, j == 2 ? 0.1 : (double)(j % 5 + 1) * (noise() + (double)(j % 3)));
    }
    return x;
}

static double root_of(const lg_weighting *weighting, int64_t row) {
    return weighting->root_weights ? weighting->root_weights[row] : 1;
}

/* With weights, every third row has none, beginning with the first. */
static lg_weighting weighting_of(int64_t rows, int staging) {
    lg_weighting weighting = {.centred = (staging & CENTRED) != 0};
    const bool weighted = (staging & WEIGHTED) != 0 && rows > 1;
    double *roots = room(rows, sizeof *roots), mass = 0;
    for (int64_t i = 0; i < rows; i++) {
        roots[i] = i % 3 == 0 ? 0 : exp(noise());
        mass += roots[i] * roots[i];
    }
    for (int64_t i = 0; weighted && i < rows; i++) {
        roots[i] *= sqrt((double)rows / mass);
    }
    for (int sample = 0; sample < LG_SHIFT_SAMPLES; sample++) {
        const int64_t row = lg_shift_row(sample, rows);
        weighting.shift_rows[sample] = weighted && row % 3 == 0 ? lg_imax(row - 1, 1) : row;
    }
    weighting.root_weights = weighted ? roots : NULL;
    return weighting;
}

static lg_matrix reference_z(lg_matrix x, const lg_weighting *weighting) {
    const lg_matrix z = zeros(x.rows, x.cols);
    for (int64_t j = 0; j < x.cols; j++) {
        const double origin = AT(x, weighting->shift_rows[0], j);
        double offset = 0;
        double squares = 0;
        for (int64_t i = 0; i < x.rows; i++) {
            offset += pow(root_of(weighting, i), 2) * (AT(x, i, j) - origin) / (double)x.rows;
        }
        for (int64_t i = 0; i < x.rows; i++) {
            AT(z, i, j) = root_of(weighting, i) *
                          (weighting->centred ? AT(x, i, j) - origin - offset : AT(x, i, j));
            squares += AT(z, i, j) * AT(z, i, j);
        }
        for (int64_t i = 0; i < x.rows && squares > 0; i++) {
            AT(z, i, j) /= sqrt(squares);
        }
    }
    return z;
}

static specimen staged(lassogrid_matrix x, int staging, lg_matrix gram) {
    specimen s = {.x = x,
                  .weighting = weighting_of(x.rows, staging),
                  .values = zeros(x.rows, x.cols),
                  .vectors = zeros(x.rows, 2)};
    FOR_EACH_ELEMENT(i, j, x) { AT(s.values, i, j) = element(&x, i, j); }
    FOR_EACH_ELEMENT(i, j, s.vectors) { AT(s.vectors, i, j) = noise(); }
    s.z = reference_z(s.values, &s.weighting);
    s.moments = room(x.cols, sizeof *s.moments);
    specimen *lasting = room(1, sizeof s);
    *lasting = s;
    s.design = RUN(open_dense, &lasting->x, &lasting->weighting);
    cr_assert_not_null(s.design, "%s", failure.message);
    cr_assert(
        s.design->ops->stage(s.design, s.vectors.data, lg_column(s.vectors, 1), s.moments, gram),
        "%s", failure.message);
    return s;
}

static void check_moments(const specimen *s) {
    const lg_matrix x = s->values;
    for (int64_t j = 0; j < x.cols; j++) {
        const lg_moments *m = &s->moments[j];
        lg_moments expected = {0};
        for (int sample = 0; sample < LG_SHIFT_SAMPLES; sample++) {
            expected.shift += AT(x, s->weighting.shift_rows[sample], j) / LG_SHIFT_SAMPLES;
        }
        for (int64_t i = 0; i < x.rows; i++) {
            const double d = AT(x, i, j) - m->shift;
            const double root = root_of(&s->weighting, i);
            expected.sum += root * root * d;
            expected.squares += root * root * d * d;
            expected.spread += root * fabs(d);
            expected.with_y += root * d * AT(s->vectors, i, 0);
            expected.with_probe += root * d * AT(s->vectors, i, 1);
        }
        assert_close(m->shift, expected.shift, 1e-14, "shift");
        assert_close(m->sum, expected.sum, 1e-10, "sum");
        assert_close(m->squares, expected.squares, 1e-10, "squares");
        assert_close(m->spread, expected.spread, expected.spread > 0 ? 1e-10 : 0, "spread");
        assert_close(m->with_y, expected.with_y, 1e-10, "with_y");
        assert_close(m->with_probe, expected.with_probe, 1e-10, "with_probe");
    }
}

static void check_design(extent e, layout how, lassogrid_type type, int staging, bool with_gram) {
    const pair gram = filled_pair(with_gram ? e.cols : 0, with_gram ? e.cols : 0, NAN);
    const specimen s =
        staged(random_x(e, how, type), staging, with_gram ? gram.device : (lg_matrix){0});
    check_moments(&s);
    assert_matrices_close(pull(gram), gram_of(lg_columns(s.z, 0, gram.host.cols)), 1e-12);
    check_operations(s.design, s.z);
    s.design->ops->close_design(s.design);
    close_device();
    open_device();
}

Test(design, every_layout_and_type) {
    const extent sizes[] = {{1, 1}, {1, 6}, {7, 1}, {67, 35}};
    for (size_t k = 0; k < COUNT(sizes); k++) {
        for (int variant = 0; variant < 2 * LAYOUT_COUNT; variant++) {
            check_design(sizes[k], (layout)(variant / 2), (lassogrid_type)(variant % 2),
                         variant % 3 != 0 ? CENTRED : AS_IT_IS, variant % 4 != 1);
        }
    }
}

Test(design, wide) {
    check_design((extent){37, 600}, BY_COLUMNS, LASSOGRID_FLOAT64, CENTRED, true);
    check_design((extent){21, 1100}, BY_ROWS, LASSOGRID_FLOAT32, AS_IT_IS, false);
    check_design((extent){300, 530}, BY_ROWS, LASSOGRID_FLOAT64, CENTRED, false);
}

Test(design, tall) {
    check_design((extent){20011, 5}, BY_COLUMNS, LASSOGRID_FLOAT64, CENTRED, true);
    check_design((extent){20011, 5}, EVERY_OTHER_IN_ROWS, LASSOGRID_FLOAT32, CENTRED, true);
    check_design((extent){5003, 60}, BY_ROWS, LASSOGRID_FLOAT64, AS_IT_IS, true);
}

/* So tall an X has its Gram matrix formed about a guess at the means. Row 0 is in the sample. */
Test(design, tall_with_a_huge_mean_or_an_outlier_that_spoils_the_guess) {
    for (int outlier = 0; outlier < 2; outlier++) {
        const lassogrid_matrix x = random_x((extent){70001, 2}, BY_ROWS, LASSOGRID_FLOAT64);
        FOR_EACH_ELEMENT(i, j, x) { set_element(&x, i, j, j == 0 ? 1e9 + noise() : noise()); }
        set_element(&x, 0, 1, outlier * 1e12);
        const pair gram = filled_pair(2, 2, NAN);
        const specimen s = staged(x, CENTRED, gram.device);
        assert_matrices_close(pull(gram), gram_of(s.z), 1e-10);
        s.design->ops->close_design(s.design);
    }
}

Test(design, a_huge_mean_does_not_cost_the_spread) {
    const lassogrid_matrix x = random_x((extent){500, 2}, BY_COLUMNS, LASSOGRID_FLOAT64);
    FOR_EACH_ELEMENT(i, j, x) { set_element(&x, i, j, 1e9 + noise()); }
    const pair gram = filled_pair(2, 2, NAN);
    const specimen s = staged(x, CENTRED, gram.device);
    assert_matrices_close(pull(gram), gram_of(s.z), 1e-10);
    s.design->ops->close_design(s.design);
}

Test(design, twin_columns_get_the_same_moments) {
    const lassogrid_matrix x = random_x((extent){700, 530}, BY_COLUMNS, LASSOGRID_FLOAT64);
    for (int64_t i = 0; i < x.rows; i++) {
        set_element(&x, i, 529, element(&x, i, 1));
    }
    const specimen s = staged(x, CENTRED, (lg_matrix){0});
    cr_assert_arr_eq(&s.moments[529], &s.moments[1], sizeof *s.moments);
    s.design->ops->close_design(s.design);
}

Test(design, weights) {
    const extent sizes[] = {{2, 6}, {7, 1}, {67, 35}};
    for (size_t k = 0; k < COUNT(sizes); k++) {
        for (int variant = 0; variant < 8; variant++) {
            check_design(sizes[k], (layout)(variant / 2), (lassogrid_type)(variant % 2),
                         variant % 3 != 0 ? CENTRED | WEIGHTED : WEIGHTED, variant % 4 != 1);
        }
    }
    check_design((extent){20011, 5}, BY_COLUMNS, LASSOGRID_FLOAT64, CENTRED | WEIGHTED, true);
    check_design((extent){21, 530}, BY_ROWS, LASSOGRID_FLOAT64, CENTRED | WEIGHTED, false);
}

Test(design, rows_of_weight_0_play_no_part) {
    for (layout how = BY_COLUMNS; how <= BY_ROWS; how++) {
        const lassogrid_matrix x = random_x((extent){301, 4}, how, LASSOGRID_FLOAT64);
        FOR_EACH_ELEMENT(i, j, x) {
            if (i % 3 == 0) {
                set_element(&x, i, j, 1e200 * noise());
            }
        }
        const pair gram = filled_pair(x.cols, x.cols, NAN);
        const specimen s = staged(x, CENTRED | WEIGHTED, gram.device);
        check_moments(&s);
        const lg_matrix actual = pull(gram);
        assert_matrices_close(actual, gram_of(s.z), 1e-12);
        /* Column 2 is constant on the other rows. */
        cr_assert_eq(lg_scaling_of(&s.moments[2], x.rows, true).scale, 0);
        assert_matrices_close(lg_columns(actual, 2, 1), zeros(x.cols, 1), 0);
        s.design->ops->close_design(s.design);
    }
}

Test(design, nan_and_infinity_show_in_their_own_columns_even_at_weight_0) {
    for (int variant = 0; variant < 4; variant++) {
        const lassogrid_matrix x =
            random_x((extent){300, 6}, (layout)(variant % 2), LASSOGRID_FLOAT32);
        set_element(&x, 297, 1, NAN);
        set_element(&x, 0, 3, INFINITY);
        set_element(&x, 150, 5, -INFINITY);
        const specimen s =
            staged(x, variant < 2 ? CENTRED : CENTRED | WEIGHTED, filled_pair(6, 6, 0).device);
        for (int64_t j = 0; j < x.cols; j++) {
            cr_assert_eq(isfinite(s.moments[j].squares) != 0, j % 2 == 0, "column %ld", j);
        }
        s.design->ops->close_design(s.design);
    }
}
