/* Many threads at once. CTest also runs the one that reaches LAPACK on OpenBLAS's serial flavour.
 */
#include "referee.h"

#include <math.h>
#include <pthread.h>

enum { LAMBDAS = 10 };

typedef struct {
    problem p;
    int sweeps, wrong;
    double objective; /* at the last λ, from one thread */
} caller;

static double last_objective(const problem *p) {
    lassogrid_result *result = NULL;
    const double objective =
        lassogrid_path(&p->x, &p->y, &p->options, &result, NULL) == LASSOGRID_OK
            ? lassogrid_result_solutions(result)->objective[p->options.n_lambdas - 1]
            : NAN;
    lassogrid_result_free(result);
    return objective;
}

static caller new_caller(int64_t rows, int64_t cols, int threads, int sweeps) {
    caller c = {random_problem(CORRELATED, rows, cols, 1), .sweeps = sweeps};
    c.p.options.device = "cpu";
    c.p.options.n_lambdas = LAMBDAS;
    c.p.options.min_ratio = 0.05;
    c.p.options.threads = 1;
    c.objective = last_objective(&c.p);
    c.p.options.threads = threads;
    return c;
}

static void *sweep_often(void *context) {
    caller *c = context;
    for (int i = 0; i < c->sweeps; i++) {
        c->wrong += !(fabs(last_objective(&c->p) / c->objective - 1) < 1e-9);
    }
    return NULL;
}

Test(callers, the_threads_of_one_call_do_not_spoil_each_other) {
    caller c = new_caller(600, 300, 4, 400);
    sweep_often(&c);
    cr_expect_eq(c.wrong, 0, "%d sweeps are wrong", c.wrong);
    free_problem(&c.p);
}

enum { CALLERS = 3 };

static void call_together(caller callers[CALLERS]) {
    pthread_t threads[CALLERS];
    for (int i = 0; i < CALLERS; i++) {
        cr_assert_eq(pthread_create(&threads[i], NULL, sweep_often, &callers[i]), 0);
    }
    for (int i = 0; i < CALLERS; i++) {
        pthread_join(threads[i], NULL);
        cr_expect_eq(callers[i].wrong, 0, "%d sweeps are wrong", callers[i].wrong);
        free_problem(&callers[i].p);
    }
}

Test(callers, calls_on_several_threads_do_not_spoil_each_other) {
    caller callers[CALLERS];
    for (int i = 0; i < CALLERS; i++) {
        callers[i] = new_caller(60 + i, 30, 1, 10000);
    }
    call_together(callers);
}

Test(callers, ranks_are_found_on_several_threads_at_once) {
    static const double ZERO = 0;
    caller callers[CALLERS];
    for (int i = 0; i < CALLERS; i++) {
        callers[i] = new_caller(200 + i, 150, 1, 200);
        problem *p = &callers[i].p;
        double *x = (double *)p->x.data;
        for (int64_t row = 0; row < p->x.rows; row++) {
            x[row * p->x.row_stride + p->x.col_stride] = x[row * p->x.row_stride];
        }
        p->options.lambdas = &ZERO;
        p->options.n_lambdas = 1;
        callers[i].objective = last_objective(p);
    }
    call_together(callers);
}
