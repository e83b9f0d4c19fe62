/* Bands and splines that are large enough to choose their own routes. Gaps are recomputed from the
 * entries, for a fit without standardising. */
#include "data.h"

#include <math.h>
#include <stdlib.h>

typedef enum { LINE, RING, BLOCKS } layout;

/* Each row has a bump of `width` entries at a random place, in each of so many bases. */
typedef struct {
    int32_t rows, bases, columns_each, width;
    layout kind;
} shape;

static int32_t column_at(shape s, int32_t first, int32_t k) {
    return s.kind == RING     ? (first + k) % s.columns_each
           : s.kind == BLOCKS ? (first / s.width * s.width + k) * 7 % s.columns_each
                              : first + k;
}

/* Short columns are then nearly alike, if one row has most of each. */
static void normalise(double *value, const int32_t *index, int32_t entries, int32_t cols) {
    double *norms = calloc((size_t)cols, sizeof *norms);
    for (int32_t at = 0; at < entries; at++) {
        norms[index[at]] = hypot(norms[index[at]], value[at]);
    }
    for (int32_t at = 0; at < entries; at++) {
        value[at] /= norms[index[at]];
    }
    free(norms);
}

/* In CSR. Free it with free_bumps. */
static problem draw_bumps(shape s, uint64_t seed) {
    const int32_t per_row = s.bases * s.width, entries = s.rows * per_row;
    double *value = calloc((size_t)entries + (size_t)s.rows, sizeof *value), *y = value + entries;
    int32_t *index = calloc((size_t)entries + (size_t)s.rows + 1, sizeof *index);
    int32_t *start = index + entries;
    for (int32_t i = 0, at = 0; i < s.rows; start[++i] = at) {
        for (int32_t base = 0; base < s.bases; base++) {
            const double place = draw(&seed) * (s.columns_each - (s.kind == RING ? 0 : s.width));
            for (int32_t k = 0; k < s.width; k++, at++) {
                const double bump = sin(M_PI * (k + 1 - fmod(place, 1)) / s.width);
                index[at] = base * s.columns_each + column_at(s, (int32_t)place, k);
                value[at] = pow(bump, 4) * (s.kind == BLOCKS ? draw(&seed) : 1);
                y[i] += value[at] * sin((double)index[at] * index[at]);
            }
        }
        y[i] += draw(&seed);
    }
    normalise(value, index, entries, s.bases * s.columns_each);
    problem p = problem_of(value, y, s.rows, (int64_t)s.bases * s.columns_each);
    p.x = (lassogrid_matrix){value,          LASSOGRID_FLOAT64,       p.x.rows,
                             p.x.cols,       .layout = LASSOGRID_CSR, .start = start,
                             .index = index, .entries = entries};
    p.options.device = "cpu";
    p.options.standardize = false;
    return p;
}

static void free_bumps(const problem *p) {
    free((void *)p->x.data);
    free((void *)p->x.index);
}

/* Of a lasso, with its columns in groups of this size. */
static double recompute_gap(const problem *p, const lassogrid_solutions *s, int64_t row, int size) {
    const int32_t *start = p->x.start, *index = p->x.index;
    const double *value = p->x.data, n = (double)p->x.rows, lambda = s->lambdas[row] * sqrt(size);
    double *w = calloc(2 * (size_t)p->x.cols, sizeof *w), *gradient = w + p->x.cols;
    for (int64_t at = s->coef_start[row]; at < s->coef_start[row + 1]; at++) {
        w[s->coef_feature[at]] = s->coef_value[at];
    }
    double loss = 0, sum = 0, norms = 0, gain = 0, largest = lambda;
    for (int64_t i = 0; i < p->x.rows; i++) {
        double residual = ((const double *)p->y.data)[i] - s->intercept[row];
        for (int32_t at = start[i]; at < start[i + 1]; at++) {
            residual -= value[at] * w[index[at]];
        }
        for (int32_t at = start[i]; at < start[i + 1]; at++) {
            gradient[index[at]] += value[at] * residual / n;
        }
        loss += 0.5 * residual * residual / n;
        sum += residual;
    }
    cr_assert(!p->options.intercept || fabs(sum) < 1e-10 * n);
    for (int64_t first = 0; first < p->x.cols; first += size) {
        double norm = 0, pull = 0;
        for (int64_t j = first; j < first + size; j++) {
            norm = hypot(norm, w[j]);
            pull = hypot(pull, gradient[j]);
            gain += w[j] * gradient[j];
        }
        norms += norm;
        largest = fmax(largest, pull);
    }
    free(w);
    const double shrink = lambda / largest;
    return (pow(1 - shrink, 2) * loss + lambda * norms - shrink * gain) / (loss + lambda * norms);
}

/* Returns the result, after checking that every gap is small and honest. */
static lassogrid_result *solve_and_check(const problem *p, int group_size, double most) {
    lassogrid_result *result = solve(p);
    const lassogrid_solutions *s = lassogrid_result_solutions(result);
    for (int64_t row = 0; row < s->n_lambdas; row++) {
        const double gap = recompute_gap(p, s, row, group_size);
        cr_assert(s->gap[row] <= most && gap <= s->gap[row] + 1e-11, "λ %ld claims %g and has %g",
                  row, s->gap[row], gap);
    }
    return result;
}

Test(splines, wide_bands_rings_and_islands_have_sparse_factors) {
    const shape shapes[] = {
        {4000, 1, 2503, 21, LINE}, {2000, 1, 1501, 4, RING}, {1500, 1, 1800, 6, BLOCKS}};
    for (int round = 0; round < 2 * COUNT(shapes); round++) {
        problem p = draw_bumps(shapes[round / 2], (uint64_t)round);
        p.options.n_lambdas = 25;
        p.options.min_ratio = 1e-4;
        p.options.intercept = round % 2;
        p.options.threads = 1 + round % 2;
        lassogrid_result *result = solve_and_check(&p, 1, 1e-8);
        cr_assert_gt(lassogrid_result_report(result)->solved_by[LASSOGRID_METHOD_NEWTON], 0,
                     "round %d", round);
        lassogrid_result_free(result);
        free_bumps(&p);
    }
}

/* Passes alone stall here, at a gap near tol. */
Test(splines, weights_do_not_slide_for_long_among_short_columns) {
    problem p = draw_bumps((shape){4000, 5, 4000, 4, LINE}, 1);
    set_grid(&p, VALUES(3e-4), 1);
    lassogrid_result *result = solve_and_check(&p, 1, 1e-8);
    cr_assert_eq(lassogrid_result_report(result)->solved_by[LASSOGRID_METHOD_HOMOTOPY], 0);
    lassogrid_result_free(result);
    free_bumps(&p);
}

Test(splines, groups_are_certified_by_a_sparse_gram_matrix_and_by_cycles) {
    enum { SIZE = 5, MOST_COLUMNS = 2400 };
    const shape shapes[] = {{12000, 1, 900, 8, LINE}, {900, 6, 400, 4, LINE}};
    int64_t labels[MOST_COLUMNS];
    for (int j = 0; j < MOST_COLUMNS; j++) {
        labels[j] = j / SIZE;
    }
    for (int round = 0; round < 2 * COUNT(shapes); round++) {
        problem p = draw_bumps(shapes[round / 2], (uint64_t)round);
        p.options.feature_groups = labels;
        p.options.n_lambdas = 16;
        p.options.min_ratio = 0.03;
        p.options.intercept = round % 2;
        p.options.threads = 1 + round % 2;
        lassogrid_result_free(solve_and_check(&p, SIZE, p.options.tol));
        free_bumps(&p);
    }
}
