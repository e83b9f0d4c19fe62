#include "family_fits.h"

drawn draw_family(lassogrid_family family, int extras, int64_t rows, int64_t cols) {
    drawn d = {.p = random_problem(CORRELATED, rows, cols, 5)};
    d.options = draw_outcomes(&d.p, family, extras, 6);
    d.p.options.tol = TIGHT_TOL;
    d.p.options.n_lambdas = on_shim() ? 4 : 8;
    d.p.options.min_ratio = on_shim() ? 0.15 : 0.05;
    (void)snprintf(d.label, sizeof d.label, "%s%s%s, %ld × %ld", extras & JOINTLY ? "joint " : "",
                   lassogrid_family_name(family), extras & IN_GROUPS ? " in groups" : "", rows,
                   cols);
    return d;
}

drawn draw_model(int model, int extras, int64_t rows, int64_t cols) {
    static const struct {
        lassogrid_family family;
        int extras;
    } MODELS[MODEL_COUNT] = {{LASSOGRID_BINOMIAL, 0},
                             {LASSOGRID_POISSON, 0},
                             {LASSOGRID_MULTINOMIAL, 0},
                             {LASSOGRID_COX, 0},
                             {LASSOGRID_GAUSSIAN, IN_GROUPS},
                             {LASSOGRID_GAUSSIAN, JOINTLY},
                             {LASSOGRID_BINOMIAL, IN_GROUPS},
                             {LASSOGRID_POISSON, IN_GROUPS | JOINTLY},
                             {LASSOGRID_MULTINOMIAL, JOINTLY},
                             {LASSOGRID_COX, IN_GROUPS},
                             {LASSOGRID_GAUSSIAN, IN_GROUPS | JOINTLY},
                             {LASSOGRID_BINOMIAL, JOINTLY},
                             {LASSOGRID_POISSON, IN_GROUPS},
                             {LASSOGRID_MULTINOMIAL, IN_GROUPS},
                             {LASSOGRID_MULTINOMIAL, IN_GROUPS | JOINTLY}};
    return draw_family(MODELS[model].family, MODELS[model].extras | extras, rows, cols);
}

void assert_same_model(const lassogrid_solutions *a, int64_t a_row, const lassogrid_solutions *b,
                       int64_t b_row, double shift, const char *label) {
    const int64_t outputs = outputs_of(a);
    double largest = 1, apart = 0;
    for (int64_t k = 0; k < outputs && outputs == outputs_of(b); k++) {
        const int64_t in_a = a_row * outputs + k, in_b = b_row * outputs + k;
        apart += fabs(a->intercept[in_a] + shift - b->intercept[in_b]);
        for (int64_t j = 0; j < a->n_features; j++) {
            largest = fmax(largest, fabs(coefficient(a, in_a, j)));
            apart += fabs(coefficient(a, in_a, j) - coefficient(b, in_b, j));
        }
    }
    cr_assert(outputs == outputs_of(b) && a->converged[a_row] && b->converged[b_row] &&
                  apart <= 1e-5 * largest * (double)(outputs * (a->n_features + 1)) &&
                  fabs(a->r2[a_row] - b->r2[b_row]) <= 1e-5,
              "%s, λ %ld: %g apart, of %g; gaps %g and %g; R² %g and %g", label, a_row, apart,
              largest, a->gap[a_row], b->gap[b_row], a->r2[a_row], b->r2[b_row]);
}

void assert_same_models(const problem *a, const problem *b, double shift, const char *label) {
    lassogrid_result *first = solve(a), *second = solve(b);
    const lassogrid_solutions *s = lassogrid_result_solutions(first);
    const lassogrid_solutions *t = lassogrid_result_solutions(second);
    cr_assert_eq(s->n_lambdas, t->n_lambdas, "%s", label);
    for (int64_t row = 0; row < s->n_lambdas; row++) {
        cr_assert(fabs(s->lambdas[row] - t->lambdas[row]) <= 1e-8 * s->lambdas[row] &&
                      fabs(s->objective[row] - t->objective[row]) <= 1e-8 * s->objective[row],
                  "%s, λ %ld is %.12g and %.12g, with objectives %.12g and %.12g", label, row,
                  s->lambdas[row], t->lambdas[row], s->objective[row], t->objective[row]);
        assert_same_model(s, row, t, row, shift, label);
    }
    lassogrid_result_free(first);
    lassogrid_result_free(second);
}

lassogrid_result *solve_optimally(const problem *p, int64_t samples, const char *label) {
    lassogrid_result *result = solve(p);
    assert_optimal(p, lassogrid_result_solutions(result), samples, label);
    return result;
}

problem pick_rows(const problem *p, const int64_t *rows, int64_t count) {
    const lassogrid_options *o = &p->options;
    const int64_t cols = p->x.cols;
    const int64_t outputs = o->family == LASSOGRID_MULTINOMIAL ? SEEDED_CLASSES : 1;
    double *x = room_for(count * (cols + p->y.cols + 4 + outputs), sizeof *x),
           *y = x + count * cols;
    double *weights = y + count * p->y.cols, *event = weights + count, *start = event + count;
    double *offset = start + 2 * count;
    int64_t *strata = (int64_t *)(start + count);
    for (int64_t i = 0; i < count; i++) {
        for (int64_t j = 0; j < cols; j++) {
            x[j * count + i] = element(&p->x, rows[i], j);
        }
        for (int64_t k = 0; k < outputs; k++) {
            offset[i * outputs + k] = option_at(o->offset, rows[i] * outputs + k, 0);
        }
        for (int64_t k = 0; k < p->y.cols; k++) {
            y[k * count + i] = element(&p->y, rows[i], k);
        }
        weights[i] = option_at(o->weights, rows[i], 1);
        event[i] = option_at(o->event, rows[i], 1);
        start[i] = option_at(o->start, rows[i], 0);
        strata[i] = o->strata ? o->strata[rows[i]] : 0;
    }
    problem picked = problem_of(x, y, count, cols);
    picked.y.cols = p->y.cols;
    picked.options = *o;
    picked.options.weights = o->weights ? weights : NULL;
    picked.options.offset = o->offset ? offset : NULL;
    picked.options.event = o->event ? event : NULL;
    picked.options.start = o->start ? start : NULL;
    picked.options.strata = o->strata ? strata : NULL;
    return picked;
}

void expect_failure(problem p, lassogrid_status status, const char *words) {
    lassogrid_result *result = NULL;
    lassogrid_error error;
    cr_expect(lassogrid_path(&p.x, &p.y, &p.options, &result, &error) == status && !result &&
                  strstr(error.message, words),
              "\"%s\" lacks \"%s\"", error.message, words);
}
