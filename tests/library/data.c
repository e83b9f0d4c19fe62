#include "data.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const char *test_device(void) {
    const char *device = getenv("LASSOGRID_TEST_DEVICE");
    return device ? device : "cpu";
}

bool on_cuda(void) { return strcmp(test_device(), "cpu") != 0; }

bool on_shim(void) {
    static lassogrid_device_info info;
    if (on_cuda() && !*info.name) {
        cr_assert_eq(lassogrid_describe_device(test_device(), &info, NULL), LASSOGRID_OK);
    }
    return strstr(info.name, "shim") != NULL;
}

uint64_t count_seeds(uint64_t on_the_shim, uint64_t on_the_cpu) {
#ifdef __SANITIZE_ADDRESS__ /* which repeats the release build's run, several times as slowly */
    on_the_cpu = on_the_cpu / 3 > on_the_shim ? on_the_cpu / 3 : on_the_shim;
#endif
    if (getenv("LASSOGRID_FEW_SEEDS")) { /* for an emulated processor */
        on_the_cpu = on_the_shim > 0 ? on_the_shim : 1;
    }
    const uint64_t on_a_card = 30 + 4 * on_the_shim;
    return on_shim() ? on_the_shim : on_cuda() && on_a_card < on_the_cpu ? on_a_card : on_the_cpu;
}

problem problem_of(const double *x, const double *y, int64_t rows, int64_t cols) {
    problem p = {{.data = x, .rows = rows, .cols = cols, .row_stride = 1, .col_stride = rows},
                 {.data = y, .rows = rows, .cols = 1, .row_stride = 1, .col_stride = rows},
                 lassogrid_default_options()};
    p.options.device = test_device();
    return p;
}

void set_grid(problem *p, const double *lambdas, int64_t count) {
    p->options.lambdas = lambdas;
    p->options.n_lambdas = count;
}

double element(const lassogrid_matrix *m, int64_t row, int64_t col) {
    const int64_t at = row * m->row_stride + col * m->col_stride;
    if (m->type == LASSOGRID_FLOAT32) {
        return ((const float *)m->data)[at];
    }
    return ((const double *)m->data)[at];
}

double option_at(const double *values, int64_t i, double otherwise) {
    return values ? values[i] : otherwise;
}

double draw(uint64_t *state) {
    uint64_t bits = *state += 0x9E3779B97F4A7C15U;
    for (int round = 0; round < 3; round++) {
        bits = (bits ^ bits >> 31) * 0xD1342543DE82EF95U;
    }
    return (double)(bits >> 11) * 0x1p-53;
}

static double normal(uint64_t *state) {
    const double radius = sqrt(-2 * log(1 - draw(state)));
    return radius * cos(2 * M_PI * draw(state));
}

/* Element (i, j), given the columns before j. `pick` is the column's own uniform draw. */
static double next_element(data_kind kind, const double *x, int64_t rows, int64_t i, int64_t j,
                           double pick, uint64_t *state) {
    const double before = j > 0 ? x[(j - 1) * rows + i] : 0;
    const double earlier = j > 0 ? x[(int64_t)(pick * (double)j) * rows + i] : 0;
    double used = 0;
    switch (kind) {
    case BINARY:
        return draw(state) < 0.5;
    case TWINS:
        return j % 3 == 0 ? normal(state) : j % 3 == 1 ? earlier : 1 - 2 * earlier;
    case NEAR_TWINS:
        return j % 2 == 0 ? normal(state) : earlier + pow(10, -3 - 8 * pick) * normal(state);
    case INDICATORS:
        for (int64_t level = j - j % 4; level < j; level++) {
            used += x[level * rows + i];
        }
        return used == 0 && draw(state) * (double)(4 - j % 4) < 1;
    case SPECTRA:
        return j < 2 ? normal(state)
                     : 1.9 * before - 0.9 * x[(j - 2) * rows + i] + 0.05 * normal(state);
    case ONE_FACTOR:
        return j == 0 ? normal(state) : x[i] + 0.3 * normal(state);
    default:
        return 0.5 * before + sqrt(0.75) * normal(state);
    }
}

problem random_problem(data_kind kind, int64_t rows, int64_t cols, uint64_t seed) {
    double *x = calloc((size_t)(rows * (cols + 1)), sizeof *x), *y = x + rows * cols;
    if (!x) {
        abort();
    }
    for (int64_t j = 0; j < cols; j++) {
        const double pick = draw(&seed), weight = j < 3 || draw(&seed) < 0.1 ? normal(&seed) : 0;
        for (int64_t i = 0; i < rows; i++) {
            x[j * rows + i] = next_element(kind, x, rows, i, j, pick, &seed);
            y[i] += weight * x[j * rows + i];
        }
    }
    for (int64_t i = 0; i < rows; i++) {
        y[i] = kind == BINARY ? draw(&seed) < 0.5 : y[i] + normal(&seed);
    }
    return problem_of(x, y, rows, cols);
}

double *choose_options(problem *p, uint64_t *state) {
    const int64_t rows = p->x.rows, cols = p->x.cols;
    double *factors = calloc((size_t)(3 * cols + rows), sizeof *factors);
    cr_assert(factors);
    double *lower = factors + cols, *upper = lower + cols, *weights = upper + cols;
    const double unpenalised = draw(state) < 0.5 ? 0 : fmin(0.3, 0.25 * (double)rows / cols);
    const double one_sided = draw(state) < 0.5 ? 1 : draw(state), boxed = draw(state) - 0.3;
    for (int64_t j = 0; j < cols; j++) {
        const double pick = draw(state);
        factors[j] = pick < unpenalised ? 0 : pick > 0.95 ? INFINITY : 0.3 + 2 * draw(state);
        lower[j] = draw(state) < one_sided ? 0 : draw(state) < boxed ? -draw(state) : -INFINITY;
        upper[j] = draw(state) < boxed ? 0.3 * draw(state) : draw(state) < 0.05 ? 0 : INFINITY;
    }
    for (int64_t i = 0; i < rows; i++) {
        weights[i] = i > 0 && draw(state) < 0.1 ? 0 : exp(3 * draw(state));
    }
    lassogrid_options *o = &p->options;
    o->penalty_factor = draw(state) < 0.5 ? factors : NULL;
    o->lower = draw(state) < 0.4 ? lower : NULL;
    o->upper = draw(state) < 0.4 ? upper : NULL;
    o->weights = draw(state) < 0.4 ? weights : NULL;
    o->l1_ratio = draw(state) < 0.5 ? 1 : 0.02 + 0.98 * draw(state);
    o->intercept = draw(state) < 0.7;
    o->standardize = draw(state) < 0.5;
    o->loss = draw(state) < 0.7 ? LASSOGRID_LOSS_MEAN : LASSOGRID_LOSS_SUM;
    o->n_lambdas = 2 + (int64_t)pow(on_shim() ? 30 : 300, draw(state));
    return factors;
}

void free_problem(const problem *p) { free((void *)p->x.data); }

lassogrid_result *solve(const problem *p) {
    lassogrid_result *result = NULL;
    lassogrid_error error;
    cr_assert_eq(lassogrid_path(&p->x, &p->y, &p->options, &result, &error), LASSOGRID_OK, "%s",
                 error.message);
    return result;
}

double coefficient(const lassogrid_solutions *s, int64_t row, int64_t feature) {
    for (int64_t at = s->coef_start[row]; at < s->coef_start[row + 1]; at++) {
        if (s->coef_feature[at] == feature) {
            return s->coef_value[at];
        }
    }
    return 0;
}
