#include "stored.h"

#include <sys/mman.h>
#include <unistd.h>

drawn draw_form(uint64_t seed) {
    static const double zero[] = {0.05, 0}, radii[] = {0.1, 0.5, 2};
    drawn d = draw_problem(seed);
    lassogrid_options *o = &d.p.options;
    o->n_lambdas = 2 + o->n_lambdas % 30;
    switch (seed % 7) {
    case 0:
        o->l1_ratio = 0;
        break;
    case 1:
        set_grid(&d.p, zero, COUNT(zero));
        break;
    case 2:
        o->relax = true;
        break;
    case 3:
        o->l1_ratio = 1;
        o->radii = radii;
        o->n_lambdas = COUNT(radii);
        break;
    case 4:
        o->solver = LASSOGRID_SOLVER_FISTA;
        break;
    default:
        break;
    }
    return d;
}

static void assert_near_all(const double *a, const double *b, int64_t count, double tolerance,
                            const char *what, const char *label) {
    int64_t failed = -1;
    for (int64_t i = 0; i < count; i++) {
        failed = fabs(a[i] - b[i]) <= tolerance * (fabs(a[i]) + 1e-9) ? failed : i;
    }
    cr_assert(failed < 0, "%s: %s[%ld] is %.17g and %.17g", label, what, failed,
              a[failed < 0 ? 0 : failed], b[failed < 0 ? 0 : failed]);
}

static void assert_same_target(const problem *p, const lassogrid_solutions *s,
                               const lassogrid_solutions *t, const char *label) {
    const lassogrid_options *o = &p->options;
    cr_assert_eq(s->n_lambdas, t->n_lambdas, "%s", label);
    assert_near_all(s->feature_sd, t->feature_sd, s->n_features, 1e-12, "sd", label);
    assert_near_all(s->objective, t->objective, s->n_lambdas, 2 * o->tol, "objective", label);
    for (int64_t row = s->n_lambdas - 1; row >= 0; row -= 1 + s->n_lambdas / 4) {
        cr_assert(t->converged[row], "%s, row %ld: the gap is %g", label, row, t->gap[row]);
        if (o->solver == LASSOGRID_SOLVER_AUTO) {
            assert_same_row(s, row, t, row, 1e-6, label);
        }
        if (!o->radii && t->lambdas[row] == 0) {
            assert_least_squares(p, t, row, NULL, label);
        } else if (!o->relax && t->lambdas[row] > 0) {
            double gap = judge(p, t, row, false).gap;
            gap = gap <= o->tol ? gap : judge(p, t, row, true).gap;
            cr_assert(gap <= o->tol, "%s, row %ld: the referee's gap is %g", label, row, gap);
        }
    }
}

#define ASSERT_OK(call) cr_assert_eq(call, LASSOGRID_OK, "%s: %s", label, error.message)

void assert_same_path(const problem *plain, const problem *stored, const char *label) {
    enum { MOST_TARGETS = 3 };
    lassogrid_result *a[MOST_TARGETS], *b[MOST_TARGETS];
    lassogrid_error error;
    problem p = *plain;
    p.options.device = "cpu";
    cr_assert_leq(p.y.cols, MOST_TARGETS);
    ASSERT_OK(lassogrid_path(&p.x, &p.y, &p.options, a, &error));
    ASSERT_OK(lassogrid_path(&stored->x, &stored->y, &stored->options, b, &error));
    p.y.cols = 1;
    for (int64_t k = 0; k < plain->y.cols; k++) {
        p.y.data = (const double *)plain->y.data + k * p.y.col_stride;
        assert_same_target(&p, lassogrid_result_solutions(a[k]), lassogrid_result_solutions(b[k]),
                           label);
        lassogrid_result_free(a[k]);
        lassogrid_result_free(b[k]);
    }
}

typedef struct {
    lassogrid_validation *validation;
    lassogrid_frequencies *frequencies;
    double *figures; /* by λ: deviance, R², AIC and BIC */
    int64_t count;
} choices;

static choices choose(const problem *p, const char *label) {
    lassogrid_resampling resampling = lassogrid_default_resampling();
    resampling.folds = 3;
    resampling.resamples = 3;
    lassogrid_error error;
    choices c;
    ASSERT_OK(lassogrid_cv(&p->x, &p->y, &p->options, &resampling, &c.validation, &error));
    ASSERT_OK(lassogrid_stability(&p->x, &p->y, &p->options, &resampling, &c.frequencies, &error));
    const lassogrid_solutions *s = lassogrid_result_solutions(c.validation->curves->path);
    const int64_t count = c.count = s->n_lambdas;
    double *f = c.figures = room_for(4 * count, sizeof *f), noise;
    ASSERT_OK(lassogrid_assess(s, &p->x, &p->y, &p->options, LASSOGRID_MEASURE_DEVIANCE, f,
                               f + count, &error));
    if (p->x.rows > 2 * p->x.cols) {
        ASSERT_OK(lassogrid_criteria(&p->x, &p->y, &p->options, s, f + 2 * count, f + 3 * count,
                                     &noise, &error));
    }
    return c;
}

void assert_same_choices(const problem *plain, const problem *stored, const char *label) {
    problem p = *plain;
    p.options.device = "cpu";
    const choices both[] = {choose(&p, label), choose(stored, label)};
    const lassogrid_curve *a = both[0].validation->curves, *b = both[1].validation->curves;
    const int64_t count = both[0].count;
    cr_assert(count == both[1].count && a->at_min == b->at_min && b->unconverged == 0, "%s", label);
    assert_near_all(a->mean, b->mean, count, 1e-6, "mean", label);
    assert_near_all(a->predicted_min, b->predicted_min, p.x.rows, 1e-4, "prediction", label);
    assert_near_all(both[0].figures, both[1].figures, count, 1e-6, "deviance", label);
    assert_near_all(both[0].figures + 2 * count, both[1].figures + 2 * count, 2 * count, 1e-6,
                    "AIC and BIC", label);
    assert_near_all(both[0].frequencies->max_frequency, both[1].frequencies->max_frequency,
                    p.x.cols, 0, "frequency", label);
    for (int k = 0; k < 2; k++) {
        lassogrid_validation_free(both[k].validation);
        lassogrid_frequencies_free(both[k].frequencies);
        free(both[k].figures);
    }
}

mapping map_copy(const lassogrid_matrix *x, bool by_rows, int64_t gap, int flags) {
    const int64_t lines = by_rows ? x->rows : x->cols, length = by_rows ? x->cols : x->rows;
    const bool narrow = x->type == LASSOGRID_FLOAT32;
    mapping m = {*x, NULL, (size_t)(lines * (length + gap) * (narrow ? 4 : 8))};
    FILE *file = tmpfile();
    cr_assert(file && ftruncate(fileno(file), (off_t)m.bytes) == 0);
    m.start = mmap(NULL, m.bytes, PROT_READ | PROT_WRITE, flags, file ? fileno(file) : -1, 0);
    cr_assert(m.start != MAP_FAILED && file && fclose(file) == 0);
    for (int64_t line = 0; x->data && line < lines; line++) {
        for (int64_t i = 0, at = line * (length + gap); i < length; i++, at++) {
            const double value = by_rows ? element(x, line, i) : element(x, i, line);
            if (narrow) {
                ((float *)m.start)[at] = (float)value;
            } else {
                ((double *)m.start)[at] = value;
            }
        }
    }
    m.x.data = m.start;
    m.x.row_stride = by_rows ? length + gap : 1;
    m.x.col_stride = by_rows ? 1 : length + gap;
    return m;
}

void unmap(mapping m) { cr_assert_eq(munmap(m.start, m.bytes), 0); }
