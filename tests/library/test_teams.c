/* Work that is cut another way for each number of threads, and OpenBLAS's own threads. */
#include "backend/cpu/cpu.h"
#include "base/blas.h"
#include "referee.h"

#include <omp.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/wait.h>

static const int TEAMS[] = {1, 2, 3, 5, 7, 12, 16, 33, 64};

static double dot(lg_matrix a, int64_t i, lg_matrix b, int64_t j) {
    double sum = 0;
    for (int64_t k = 0; k < a.rows; k++) {
        sum += lg_column(a, i)[k] * lg_column(b, j)[k];
    }
    return sum;
}

static void assert_inner(lg_matrix c, double sign, lg_matrix a, lg_matrix b, int threads) {
    double worst = 0;
    for (int64_t at = 0; at < c.rows * c.cols; at++) {
        const double error = fabs(c.data[at] - sign * dot(a, at % c.rows, b, at / c.rows));
        worst = error <= worst || isnan(worst) ? worst : error;
    }
    cr_assert_lt(worst, 1e-10, "%ld × %ld on %d threads", c.rows, c.cols, threads);
}

Test(teams, products_are_whole_however_they_are_cut) {
    enum { ROWS = 150, COLS = 403, RESIDUALS = 37 };
    const problem p = random_problem(CORRELATED, ROWS, COLS, 1);
    const lg_matrix x = lg_dense((double *)p.x.data, ROWS, COLS);
    double *by_rows = malloc(sizeof(double) * ROWS * COLS);
    double *room = malloc(sizeof(double) * COLS * COLS);
    lg_scaling as_it_is[COLS];
    int32_t all[COLS];
    for (int32_t j = 0; j < COLS; j++) {
        as_it_is[j] = (lg_scaling){0, 1};
        all[j] = j;
        for (int64_t i = 0; i < ROWS; i++) {
            by_rows[i * COLS + j] = lg_column(x, j)[i];
        }
    }
    const lassogrid_matrix view = {by_rows, .rows = ROWS, COLS, .row_stride = COLS, 1};
    for (int64_t k = 0; k < COUNT(TEAMS); k++) {
        lassogrid_error error = {0};
        lg_backend *cpu = lg_cpu_open(&(lg_backend_config){.threads = TEAMS[k], .error = &error});
        lg_design *design = cpu->ops->open_dense(cpu, &view, &(lg_weighting){.scalings = as_it_is});
        cr_assert(design->ops->stage(design, NULL, NULL, NULL, (lg_matrix){0}));
        const lg_matrix gram = lg_dense(room, COLS, COLS);
        const int64_t sizes[] = {0, 250, 259, COLS};
        for (int64_t step = 1; step < COUNT(sizes); step++) {
            design->ops->extend_gram(design, all, sizes[step - 1],
                                     lg_part(gram, 0, 0, sizes[step], sizes[step]));
        }
        assert_inner(gram, 1, x, x, TEAMS[k]);
        const lg_matrix narrow = lg_dense(room, COLS, RESIDUALS),
                        some = lg_columns(x, 9, RESIDUALS);
        design->ops->correlate(design, NULL, some, narrow);
        assert_inner(narrow, 1, x, some, TEAMS[k]);
        const lg_matrix block = lg_dense(room, 190, 192);
        lg_cpu_clear(block);
        cpu->ops->subtract_inner(cpu, block, x, lg_columns(x, 9, block.cols));
        assert_inner(block, -1, x, lg_columns(x, 9, block.cols), TEAMS[k]);
        design->ops->close_design(design);
        cpu->ops->close(cpu);
    }
    free(room);
    free(by_rows);
    free_problem(&p);
}

typedef struct {
    lg_backend *cpu;
    lg_matrix factor;
} dropping;

static const int32_t DROPPED[] = {3, 4, 40, 41, 170, 399};

static bool drop(void *context) {
    const dropping *d = context;
    d->cpu->ops->cholesky_drop(d->cpu, d->factor, DROPPED, COUNT(DROPPED));
    return lg_healthy(d->cpu);
}

Test(teams, a_large_crew_drops_columns_as_one_thread_does) {
    enum { SIZE = 400, KEPT = SIZE - COUNT(DROPPED) };
    double *factors[2];
    for (int k = 0; k < 2; k++) {
        uint64_t state = 1;
        factors[k] = malloc(sizeof(double) * SIZE * SIZE);
        for (int at = 0; at < SIZE * SIZE; at++) {
            factors[k][at] = draw(&state) + (at % (SIZE + 1) == 0 ? 9 : 0);
        }
        lassogrid_error error = {0};
        const lg_backend_config config = {.threads = 1 + 7 * k, .error = &error};
        dropping d = {lg_cpu_open(&config), lg_dense(factors[k], SIZE, SIZE)};
        cr_assert(lg_with_crew(config.threads, drop, &d));
        d.cpu->ops->close(d.cpu);
    }
    for (int64_t j = 0; j < KEPT; j++) {
        cr_assert_arr_eq(factors[0] + j * SIZE, factors[1] + j * SIZE, (j + 1) * sizeof(double));
    }
    free(factors[0]);
    free(factors[1]);
}

/* These stand in for the other flavours of OpenBLAS. */
static int flavour = LG_OPENBLAS_OPENMP, own_threads = 8;

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker chooses these names */
int __wrap_openblas_get_parallel(void);
int __wrap_openblas_get_num_threads(void);
void __wrap_openblas_set_num_threads(int threads);
int __wrap_openblas_get_parallel(void) { return flavour; }
int __wrap_openblas_get_num_threads(void) { return own_threads; }
void __wrap_openblas_set_num_threads(int threads) { own_threads = threads; }
/* NOLINTEND(bugprone-reserved-identifier) */

static void *hold_and_let_go(void *unused) {
    lg_hold_blas_threads(true);
    lg_hold_blas_threads(false);
    return unused;
}

Test(teams, openblas_gets_its_own_threads_back_after_the_last_hold) {
    lg_hold_blas_threads(true);
    cr_assert_eq(own_threads, 8);
    lg_hold_blas_threads(false);
    flavour = LG_OPENBLAS_PTHREAD;
    lg_hold_blas_threads(true);
    pthread_t other;
    cr_assert(pthread_create(&other, NULL, hold_and_let_go, NULL) == 0 &&
              pthread_join(other, NULL) == 0);
    cr_assert_eq(own_threads, 1);
    lg_hold_blas_threads(false);
    cr_assert_eq(own_threads, 8);
}

static bool count_threads(void *count) {
    *(int *)count = omp_get_num_threads();
    return true;
}

static bool stay_a_while(void *inside) {
    bool is_alone = ++*(_Atomic int *)inside == 1;
    for (int i = 0; i < 20; i++) {
        sched_yield();
        is_alone = is_alone && *(_Atomic int *)inside == 1;
    }
    --*(_Atomic int *)inside;
    return is_alone;
}

static void *call_often(void *inside) {
    bool is_alone = true;
    for (int i = 0; i < 100; i++) {
        lg_hold_blas_threads(true);
        is_alone = stay_a_while(inside) && is_alone;
        lg_hold_blas_threads(false);
    }
    return is_alone ? inside : NULL;
}

Test(teams, a_serial_openblas_has_one_caller_at_a_time) {
    flavour = LG_OPENBLAS_SERIAL;
    _Atomic int inside = 0;
    pthread_t callers[4];
    for (int i = 0; i < COUNT(callers); i++) {
        cr_assert_eq(pthread_create(&callers[i], NULL, call_often, &inside), 0);
    }
    for (int i = 0; i < COUNT(callers); i++) {
        void *was_alone = NULL;
        cr_expect(pthread_join(callers[i], &was_alone) == 0 && was_alone);
    }
}

/* This program's OpenMP cannot end its idle threads, like a libgomp from before OpenMP 5. */
LASSOGRID_API int omp_pause_resource_all(omp_pause_resource_t kind) {
    (void)kind;
    return -1;
}

Test(teams, a_forked_child_gets_a_crew_though_its_parent_left_idle_threads) {
    int threads = 0, status = -1;
    cr_assert(lg_with_crew(3, count_threads, &threads));
    const pid_t child = fork();
    if (child == 0) {
        alarm(30);
        threads = 0;
        _exit(lg_with_crew(2, count_threads, &threads) && lg_with_crew(4, count_threads, &threads)
                  ? threads
                  : 0);
    }
    cr_assert_eq(waitpid(child, &status, 0), child);
    cr_assert(WIFEXITED(status) && WEXITSTATUS(status) == 4, "status %d", status);
}
