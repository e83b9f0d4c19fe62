/* Calls that sweep in several workers: running out of memory in any of them, and cancelling. */
#include "measures.h"

#include <pthread.h>

extern _Atomic int64_t allocations_left;

typedef enum {
    PATH,
    TARGETS,
    CV,
    STABILITY,
    SCORE,
    CRITERIA,
    BATCH,
    BATCH_CV,
    KEEP,
    KEEP_BY_AIC
} call_kind;

typedef struct {
    problem p;
    lassogrid_resampling resampling;
    const lassogrid_solutions *path;
} request;

static lassogrid_status call_batch(call_kind kind, const request *r) {
    const problem *p = &r->p;
    lassogrid_result *results[16] = {NULL};
    lassogrid_validation *validations[16] = {NULL};
    lassogrid_models *models = NULL;
    const lassogrid_status status =
        kind == BATCH ? lassogrid_path(&p->x, &p->y, &p->options, results, NULL)
        : kind == BATCH_CV
            ? lassogrid_cv(&p->x, &p->y, &p->options, &r->resampling, validations, NULL)
            : lassogrid_keep(&p->x, &p->y, &p->options, &r->resampling,
                             kind == KEEP ? LASSOGRID_KEEP_MIN : LASSOGRID_KEEP_AIC, &models, NULL);
    for (int64_t t = 0; t < p->y.cols; t++) {
        cr_assert_eq(results[t] || validations[t] || models, status == LASSOGRID_OK);
        lassogrid_result_free(results[t]);
        lassogrid_validation_free(validations[t]);
    }
    lassogrid_models_free(models);
    return status;
}

/* Frees the output, having checked that there is one exactly when the call worked. */
static lassogrid_status call(call_kind kind, const request *r) {
    const problem *p = &r->p;
    lassogrid_matrix targets = p->y;
    targets.cols = kind == PATH ? 1 : 4;
    targets.col_stride = 0;
    lassogrid_result *results[4] = {NULL};
    lassogrid_validation *v = NULL;
    lassogrid_frequencies *f = NULL;
    double first[8], second[8], noise;
    lassogrid_status status;
    if (kind <= TARGETS) {
        status = lassogrid_path(&p->x, &targets, &p->options, results, NULL);
    } else if (kind == CV) {
        status = lassogrid_cv(&p->x, &p->y, &p->options, &r->resampling, &v, NULL);
    } else if (kind == STABILITY) {
        status = lassogrid_stability(&p->x, &p->y, &p->options, &r->resampling, &f, NULL);
    } else if (kind == SCORE) {
        status = lassogrid_assess(r->path, &p->x, &p->y, &p->options, r->resampling.measure, first,
                                  second, NULL);
    } else {
        status =
            lassogrid_criteria(&p->x, &p->y, &p->options, r->path, first, second, &noise, NULL);
    }
    const bool has_output = results[0] || results[3] || v || f;
    for (int i = 0; i < 4; i++) {
        lassogrid_result_free(results[i]);
    }
    lassogrid_validation_free(v);
    lassogrid_frequencies_free(f);
    cr_assert(kind >= SCORE || has_output == (status == LASSOGRID_OK));
    return status;
}

/* Fails every `step`th allocation in turn. The sanitised build also checks that nothing leaks. */
static void fail_allocations(call_kind kind, const request *r, int64_t step) {
    for (int64_t failing = 0;; failing += step) {
        allocations_left = failing;
        const lassogrid_status status = (kind < BATCH ? call : call_batch)(kind, r);
        const bool failed = allocations_left < 0;
        allocations_left = INT64_MAX;
        cr_assert_eq(status, failed ? LASSOGRID_NO_MEMORY : LASSOGRID_OK, "call %d, allocation %ld",
                     kind, failing);
        if (!failed) {
            cr_assert_gt(failing, 1);
            return;
        }
    }
}

static request request_of(data_kind kind, int64_t rows, int64_t cols) {
    request r = {random_problem(kind, rows, cols, 1), lassogrid_default_resampling(), NULL};
    r.p.options.device = "cpu";
    r.p.options.threads = 2;
    r.p.options.n_lambdas = 8;
    r.resampling.folds = r.resampling.resamples = 3;
    return r;
}

Test(workers, halves_that_share_a_pass_fail_cleanly) {
    request r = request_of(CORRELATED, 50000, 10);
    r.p.options.n_lambdas = 30;
    fail_allocations(STABILITY, &r, 13);
    free_problem(&r.p);
}

Test(workers, each_allocation_fails_cleanly) {
    request r = request_of(CORRELATED, 30, 9);
    int64_t groups[30];
    for (int64_t i = 0; i < 30; i++) {
        groups[i] = i / 2;
        ((double *)r.p.x.data)[4 * 30 + i] = i == 7; /* its fold cannot share that column */
        ((double *)r.p.y.data)[i] += 1000 * element(&r.p.x, i, 0); /* and the grid grows */
    }
    r.resampling.groups = groups;
    lassogrid_result *result = solve(&r.p);
    r.path = lassogrid_result_solutions(result);
    request sparse = r;
    sparse.p.x = compress(&r.p.x, LASSOGRID_CSC);
    sparse.p.options.l1_ratio = 0.5;
    sparse.p.options.min_ratio = 0.1;
    for (call_kind kind = TARGETS; kind <= CRITERIA; kind++) {
        fail_allocations(kind, &r, 1);
        fail_allocations(kind, &sparse, 1);
    }
    r.resampling = (lassogrid_resampling){.validation_x = &sparse.p.x, .validation_y = &r.p.y};
    fail_allocations(CV, &r, 1);
    lassogrid_result_free(result);
    free_problem(&sparse.p);
    free_problem(&r.p);
}

Test(workers, each_allocation_of_another_familys_selection_fails_cleanly) {
    for (lassogrid_family family = LASSOGRID_BINOMIAL; family < LASSOGRID_FAMILY_COUNT; family++) {
        request r = request_of(CORRELATED, 40, 3);
        void *room = draw_outcomes(&r.p, family, OFFSET | STARTS, 1);
        r.p.options.min_ratio = 0.3;
        r.p.options.l1_ratio = family == LASSOGRID_MULTINOMIAL ? 0.5 : 1;
        r.resampling.measure =
            family == LASSOGRID_BINOMIAL ? LASSOGRID_MEASURE_AUC : LASSOGRID_MEASURE_DEVIANCE;
        lassogrid_result *result = solve(&r.p);
        r.path = lassogrid_result_solutions(result);
        for (call_kind kind = CV; kind <= CRITERIA; kind++) {
            fail_allocations(kind, &r, 1);
        }
        r.resampling.validation_x = &r.p.x;
        r.resampling.validation_y = &r.p.y;
        r.resampling.validation_offset = r.p.options.offset;
        r.resampling.validation_event = r.p.options.event;
        r.resampling.validation_start = r.p.options.start;
        r.resampling.measure =
            family == LASSOGRID_COX ? LASSOGRID_MEASURE_CONCORDANCE : r.resampling.measure;
        fail_allocations(CV, &r, 1);
        lassogrid_result_free(result);
        free(room);
        free_problem(&r.p);
    }
}

/* A wide path, a sparse one that is relaxed and ends at λ = 0, and ridge. */
Test(workers, each_allocation_of_another_familys_path_fails_cleanly) {
    static const double factors[] = {1, 0, 1}, lambdas[] = {0, 0.1};
    for (int trial = 0; trial < 12; trial++) {
        const int form = trial / 4;
        request r = request_of(CORRELATED, form == 0 ? 16 : 30, form == 0 ? 90 : 3);
        void *room = draw_outcomes(&r.p, LASSOGRID_BINOMIAL + trial % 4, form ? STRATA : 0, 1);
        const problem dense = r.p;
        r.p.options.min_ratio = 0.4;
        r.p.options.l1_ratio = 1 - 0.5 * form;
        if (form == 1) {
            r.p.x = compress(&dense.x, LASSOGRID_CSC);
            r.p.options.relax = true;
            r.p.options.penalty_factor = factors;
            set_grid(&r.p, lambdas, 2);
        }
        fail_allocations(PATH, &r, 1);
        free(form == 1 ? (void *)r.p.x.data : NULL);
        free(room);
        free_problem(&dense);
    }
}

/* Ridge by its kernel, and coordinate descent along a path and at one λ. */
Test(workers, each_allocation_without_a_hessian_fails_cleanly) {
    static const double lambda = 0.5;
    for (int form = 0; form < 3; form++) {
        request r = request_of(CORRELATED, 12, 160);
        void *room = draw_outcomes(&r.p, form == 2 ? LASSOGRID_COX : LASSOGRID_BINOMIAL, 0, 1);
        const problem dense = r.p;
        r.p.options.l1_ratio = form == 0 ? 0 : 0.01;
        r.p.options.n_lambdas = 3;
        r.p.options.min_ratio = 0.1;
        r.p.x = form == 1 ? compress(&dense.x, LASSOGRID_CSC) : dense.x;
        if (form == 2) {
            set_grid(&r.p, &lambda, 1);
        }
        fail_allocations(PATH, &r, 1);
        free(form == 1 ? (void *)r.p.x.data : NULL);
        free(room);
        free_problem(&dense);
    }
}

/* Each route of a batch, with a constant target that goes alone. */
Test(workers, each_allocation_of_a_batch_fails_cleanly) {
    for (int form = 0; form < 7; form++) {
        request r = request_of(CORRELATED, 14, form == 1 || form == 3 ? 20 : 5);
        double y[14 * 16] = {0};
        for (int i = 14; i < 14 * 16; i++) {
            y[i] = element(&r.p.y, i % 14, 0) + (i * i % 7) / (i < 28 ? 1e4 : 3.0);
        }
        r.p.y.data = y;
        r.p.y.cols = form == 6 ? 16 : 3;
        r.p.options.n_lambdas = 4;
        r.p.options.l1_ratio = form < 4 ? 0 : 1;
        r.p.options.standardize = form < 2;
        r.p.options.solver = form == 5 ? LASSOGRID_SOLVER_FISTA : LASSOGRID_SOLVER_AUTO;
        r.p.options.penalty_factor = form % 2 ? NULL : VALUES(0, 1, 1, 1, 1);
        r.resampling.folds = form == 2 || form == 3 ? 14 : 2;
        fail_allocations(form == 6 ? BATCH : KEEP, &r, 1);
        fail_allocations(form == 6 ? KEEP_BY_AIC : BATCH_CV, &r, 3);
        free_problem(&r.p);
    }
}

/* Only a job of this size wakes the other thread. */
Test(workers, a_failure_in_either_thread_stops_both) {
    request r = request_of(CORRELATED, 30, 600);
    r.p.options.min_ratio = 0.5;
    for (call_kind kind = TARGETS; kind <= STABILITY; kind++) {
        fail_allocations(kind, &r, 29);
    }
    free_problem(&r.p);
}

typedef struct {
    pthread_t caller;
    int calls, strays;
} listener;

static bool cancel_at_the_second_call(int64_t done, int64_t total, void *context) {
    listener *l = context;
    l->strays += !pthread_equal(pthread_self(), l->caller) || done < 0 || done > total;
    return ++l->calls < 2;
}

/* None of these would end for minutes: FISTA cannot reach the tolerance on spectra, and the folds
 * and resamples are many. */
Test(workers, the_callback_cancels_every_worker) {
    for (call_kind kind = TARGETS; kind <= STABILITY; kind++) {
        request r =
            kind == TARGETS ? request_of(SPECTRA, 60, 60) : request_of(CORRELATED, 100000, 3);
        listener l = {pthread_self(), 0, 0};
        if (kind == TARGETS) {
            r.p.options.solver = LASSOGRID_SOLVER_FISTA;
            r.p.options.min_ratio = 1e-9;
            r.p.options.n_lambdas = 200000;
        }
        r.resampling.folds = r.resampling.resamples = LASSOGRID_MAX_RESAMPLES;
        r.p.options.progress = cancel_at_the_second_call;
        r.p.options.progress_context = &l;
        cr_assert_eq(call(kind, &r), LASSOGRID_CANCELLED);
        cr_assert(l.calls == 2 && l.strays == 0, "call %d: %d and %d", kind, l.calls, l.strays);
        free_problem(&r.p);
    }
}
