/* Calls that are stopped and taken up again, and calls that several processes share. Threads stand
 * in for the processes. */
#include "family_fits.h"

#include <pthread.h>

enum { MOST_PIECES = 4096, MOST_ROUNDS = 256, MOST_PROCESSES = 5, TARGETS = 3, BATCH = 20 };

typedef struct {
    pthread_mutex_t lock;
    lassogrid_piece pieces[MOST_PIECES];
    int64_t count, claims[MOST_ROUNDS];
    int64_t saves_left; /* then it cancels */
    int64_t repeats;    /* pieces that were saved though they were finished */
} book;

static int64_t claim(void *context, int64_t round) {
    book *b = context;
    cr_assert_lt(round, MOST_ROUNDS);
    return __atomic_fetch_add(&b->claims[round], 1, __ATOMIC_RELAXED);
}

static bool save(void *context, lassogrid_piece piece) {
    book *b = context;
    pthread_mutex_lock(&b->lock);
    cr_assert_lt(b->count, MOST_PIECES);
    for (int64_t i = 0; i < b->count; i++) {
        b->repeats += b->pieces[i].key == piece.key && b->pieces[i].finished;
    }
    b->pieces[b->count++] = piece;
    const bool going = --b->saves_left > 0;
    pthread_mutex_unlock(&b->lock);
    return going;
}

static bool load(void *context, lassogrid_piece *piece, bool finished) {
    book *b = context;
    pthread_mutex_lock(&b->lock);
    *piece = (lassogrid_piece){.key = piece->key};
    for (int64_t i = 0; i < b->count; i++) {
        piece->finished |= b->pieces[i].key == piece->key && b->pieces[i].finished;
    }
    for (int64_t i = 0; piece->finished == finished && i < b->count; i++) {
        const lassogrid_piece *part = &b->pieces[i];
        if (part->key == piece->key && part->finished == finished) {
            char *bytes = realloc(piece->bytes, (size_t)(piece->size + part->size));
            cr_assert(bytes);
            memcpy(bytes + piece->size, part->bytes, (size_t)part->size);
            piece->bytes = bytes;
            piece->size += part->size;
        }
    }
    pthread_mutex_unlock(&b->lock);
    return true;
}

static book *new_book(void) {
    book *b = room_for(1, sizeof *b);
    pthread_mutex_init(&b->lock, NULL);
    return b;
}

static void free_book(book *b) {
    cr_assert_eq(b->repeats, 0);
    for (int64_t i = 0; i < b->count; i++) {
        free(b->pieces[i].bytes);
    }
    free(b);
}

typedef enum { PATH, CV, STABILITY, KEEP } call_kind;

typedef struct {
    problem p;
    lassogrid_resampling resampling;
    lassogrid_ledger ledger;
    call_kind kind;

    lassogrid_status status;
    lassogrid_error error;
    lassogrid_choice choice;
    lassogrid_result *paths[BATCH];
    lassogrid_validation *validations[BATCH];
    lassogrid_models *models;
    lassogrid_frequencies *frequencies;
} call;

static void *make_call(void *context) {
    call *c = context;
    const problem *p = &c->p;
    lassogrid_options options = p->options;
    options.ledger = c->ledger.context ? &c->ledger : NULL;
    c->status = c->kind == PATH   ? lassogrid_path(&p->x, &p->y, &options, c->paths, &c->error)
                : c->kind == CV   ? lassogrid_cv(&p->x, &p->y, &options, &c->resampling,
                                                 c->validations, &c->error)
                : c->kind == KEEP ? lassogrid_keep(&p->x, &p->y, &options, &c->resampling,
                                                   c->choice, &c->models, &c->error)
                                  : lassogrid_stability(&p->x, &p->y, &options, &c->resampling,
                                                        &c->frequencies, &c->error);
    return NULL;
}

static void free_call(const call *c) {
    for (int i = 0; i < BATCH; i++) {
        lassogrid_result_free(c->paths[i]);
        lassogrid_validation_free(c->validations[i]);
    }
    lassogrid_models_free(c->models);
    lassogrid_frequencies_free(c->frequencies);
}

static call call_of(call_kind kind, problem p) {
    call c = {p, lassogrid_default_resampling(), .kind = kind};
    c.resampling.folds = 4;
    c.resampling.resamples = 7;
    return c;
}

/* Returns the lead's. Only a lone process can be stopped this way. */
static call share(call c, book *b, int processes, int64_t saves) {
    call calls[MOST_PROCESSES];
    pthread_t threads[MOST_PROCESSES];
    memset(b->claims, 0, sizeof b->claims);
    b->saves_left = saves;
    for (int i = 0; i < processes; i++) {
        calls[i] = c;
        calls[i].p.options.threads = processes > 1 ? 1 + i % 2 : c.p.options.threads;
        calls[i].ledger =
            (lassogrid_ledger){i, processes, c.ledger.stretches, 0, b, claim, save, load};
        pthread_create(&threads[i], NULL, make_call, &calls[i]);
    }
    for (int i = 0; i < processes; i++) {
        pthread_join(threads[i], NULL);
        const call *other = &calls[i];
        cr_assert(i == 0 || (other->status == LASSOGRID_OK && !other->paths[0] &&
                             !other->validations[0] && !other->models && !other->frequencies),
                  "process %d: %s", i, other->error.message);
    }
    return calls[0];
}

static void assert_close(const double *a, const double *b, int64_t count, double tolerance) {
    double largest = 0;
    for (int64_t i = 0; i < count; i++) {
        largest = fmax(largest, fabs(a[i]));
    }
    for (int64_t i = 0; i < count; i++) {
        ASSERT_NEAR(b[i], a[i], tolerance * largest);
    }
}

static void assert_same_path(const lassogrid_result *expected, const lassogrid_result *found) {
    const lassogrid_solutions *a = lassogrid_result_solutions(expected);
    const lassogrid_solutions *b = lassogrid_result_solutions(found);
    cr_assert_eq(a->n_lambdas, b->n_lambdas);
    assert_close(a->lambdas, b->lambdas, a->n_lambdas, 1e-9);
    assert_close(a->feature_sd, b->feature_sd, a->n_features, 1e-12);
    for (int64_t i = 0; i < a->n_lambdas; i++) {
        cr_assert(b->converged[i] || !a->converged[i], "row %ld: gap %g", i, b->gap[i]);
        ASSERT_NEAR(b->objective[i], a->objective[i],
                    (a->gap[i] + b->gap[i] + 1e-9) * a->objective[i]);
        if (outputs_of(a) > 1 && fmax(a->gap[i], b->gap[i]) <= TIGHT_TOL) {
            assert_same_model(a, i, b, i, 0, "the outputs");
        }
    }
}

static void assert_same_curves(const lassogrid_validation *a, const lassogrid_validation *b) {
    for (int64_t i = 0; i < a->n_curves; i++) {
        const lassogrid_curve *x = &a->curves[i], *y = &b->curves[i];
        const int64_t count = lassogrid_result_solutions(x->path)->n_lambdas;
        assert_same_path(x->path, y->path);
        assert_close(x->mean, y->mean, count, 1e-6);
        assert_close(x->se, y->se, count, 1e-6);
        cr_assert(x->at_min == y->at_min && x->at_1se == y->at_1se &&
                  x->decades_added == y->decades_added && a->best == b->best);
        const int64_t predictions = a->n_rows * outputs_of(lassogrid_result_solutions(x->path));
        assert_close(x->predicted_min, y->predicted_min, predictions, 1e-6);
        assert_close(x->predicted_1se, y->predicted_1se, predictions, 1e-6);
    }
}

static void assert_same_output(const call *a, const call *b) {
    cr_assert_eq(b->status, LASSOGRID_OK, "%s", b->error.message);
    const int64_t results = a->p.options.joint ? 1 : a->p.y.cols;
    for (int64_t i = 0; a->kind == PATH && i < results; i++) {
        assert_same_path(a->paths[i], b->paths[i]);
    }
    for (int64_t i = 0; a->kind == CV && i < results; i++) {
        assert_same_curves(a->validations[i], b->validations[i]);
    }
    if (a->kind == KEEP) {
        const lassogrid_models *x = a->models, *y = b->models;
        assert_same_path(x->models, y->models);
        assert_close(x->l1_ratio, y->l1_ratio, a->p.y.cols, 0);
        assert_close(x->mean, y->mean, x->mean ? a->p.y.cols : 0, 1e-9);
        assert_close(x->lambda_1se, y->lambda_1se, x->mean ? a->p.y.cols : 0, 1e-9);
    }
    if (a->kind == STABILITY) {
        const lassogrid_frequencies *x = a->frequencies, *y = b->frequencies;
        cr_assert_arr_eq(x->start, y->start, (size_t)(x->n_lambdas + 1) * sizeof *x->start);
        assert_close(x->frequency, y->frequency, x->start[x->n_lambdas], 0);
        assert_close(x->max_frequency, y->max_frequency, x->n_features, 0);
    }
}

/* Stops the call after every `saves` pieces, until it is done. */
static call in_fits_and_starts(call c, book *b, int64_t saves) {
    for (;;) {
        const call attempt = share(c, b, 1, saves);
        if (attempt.status != LASSOGRID_CANCELLED) {
            return attempt;
        }
    }
}

/* Each way must give what a call with no ledger does. */
static void try_every_way(call c) {
    call plain = c;
    make_call(&plain);
    cr_assert_eq(plain.status, LASSOGRID_OK, "%s", plain.error.message);
    for (int way = 0; way < 4; way++) {
        book *b = new_book();
        if (way == 3) { /* begun by one process, and finished by several */
            const call begun = share(c, b, 1, 3);
            free_call(&begun);
        }
        const call found = way == 0 ? in_fits_and_starts(c, b, 3)
                                    : share(c, b, way == 1 ? 2 : 2 * way - 1, INT64_MAX);
        assert_same_output(&plain, &found);
        const int64_t saved = b->count;
        const call again = share(c, b, 1, INT64_MAX);
        assert_same_output(&plain, &again);
        cr_assert_eq(b->count, saved, "finished work was done again");
        free_call(&again);
        free_call(&found);
        free_book(b);
    }
    free_call(&plain);
}

Test(ledger, a_sweep_goes_on_from_any_row_with_any_options) {
    int64_t instalments = 0;
    const uint64_t trials = on_shim() ? 4 : 42;
    for (uint64_t seed = 0; seed < trials; seed++) {
        uint64_t state = seed;
        problem p = random_problem((data_kind)(seed % KIND_COUNT), 60, seed % 2 ? 300 : 100, seed);
        double *arrays = seed % 3 ? choose_options(&p, &state) : NULL;
        p.options.n_lambdas = 60;
        p.options.solver = seed % 10 == 0 ? LASSOGRID_SOLVER_FISTA : LASSOGRID_SOLVER_AUTO;
        p.options.min_ratio = p.options.solver == LASSOGRID_SOLVER_FISTA ? 0.1 : 0;
        call plain = call_of(PATH, p);
        make_call(&plain);
        book *b = new_book();
        const call resumed = in_fits_and_starts(call_of(PATH, p), b, 1);
        assert_same_output(&plain, &resumed);
        const lassogrid_solutions *s = lassogrid_result_solutions(resumed.paths[0]);
        for (int64_t row = 0; row < s->n_lambdas; row += 15) {
            cr_assert_leq(judge(&p, s, row, true).gap, p.options.tol, "seed %lu", seed);
        }
        instalments += b->count - 2;
        free_book(b);
        free_call(&resumed);
        free_call(&plain);
        free(arrays);
        free_problem(&p);
    }
    cr_assert_gt(instalments, 2 * (int64_t)trials);
}

Test(ledger, going_on_does_not_walk_the_saved_rows_again) {
    problem p = random_problem(CORRELATED, 80, 2000, 1);
    p.options.device = "cpu";
    call c = call_of(PATH, p);
    book *all = new_book(), *most = new_book();
    const call whole = share(c, all, 1, INT64_MAX);
    cr_assert_eq(share(c, most, 1, all->count - 2).status, LASSOGRID_CANCELLED);
    const call rest = share(c, most, 1, INT64_MAX);
    assert_same_output(&whole, &rest);
    cr_assert_lt(lassogrid_result_report(rest.paths[0])->flops,
                 0.5 * lassogrid_result_report(whole.paths[0])->flops);
    free_call(&whole);
    free_call(&rest);
    free_book(all);
    free_book(most);
    free_problem(&p);
}

static problem on_cpu(data_kind kind, int64_t rows, int64_t cols) {
    problem p = random_problem(kind, rows, cols, 2);
    p.options.device = "cpu";
    p.options.n_lambdas = 30;
    return p;
}

Test(ledger, targets_and_stretches_of_any_grid) {
    const problem p = on_cpu(CORRELATED, 40, 90);
    call c = call_of(PATH, p);
    c.p.y = c.p.x;
    c.p.y.cols = TARGETS;
    try_every_way(c);
    c.ledger.stretches = 4;
    c.p.options.l1_ratio = 0.5;
    try_every_way(c);
    c.p.y = p.y;
    c.p.options.relax = true;
    set_grid(&c.p, VALUES(0.1, 50, 0.02, 0.1, 0.3), 5);
    c.ledger.stretches = 9;
    try_every_way(c);
    c.p.options = p.options; /* these two are not cut */
    c.p.options.max_nonzeros = 10;
    try_every_way(c);
    c.p.options.radii = VALUES(0.5, 0.1);
    c.p.options.n_lambdas = 2;
    try_every_way(c);
    free_problem(&p);
}

Test(ledger, a_path_of_another_family_or_of_groups_goes_on_from_any_row) {
    FOR_EACH_MODEL(model) {
        drawn d = draw_model(model, WEIGHTED | OFFSET | STARTS, 40, on_shim() ? 8 : 50);
        d.p.options.tol = 1e-6;
        d.p.options.n_lambdas = on_shim() ? 12 : 40;
        d.p.options.l1_ratio = model % 3 == 1 ? 0.5 : 1;
        call plain = call_of(PATH, d.p);
        make_call(&plain);
        book *b = new_book();
        const call resumed = in_fits_and_starts(call_of(PATH, d.p), b, 1);
        assert_same_output(&plain, &resumed);
        assert_optimal(&d.p, lassogrid_result_solutions(resumed.paths[0]), 4, d.label);
        cr_assert_gt(b->count, 3, "%s was saved %ld times", d.label, b->count);
        free_book(b);
        free_call(&resumed);
        free_call(&plain);
        free_drawn(&d);
    }
}

Test(ledger, stretches_of_a_grid_of_another_family_or_of_groups) {
    FOR_EACH_MODEL(model) {
        const drawn d = draw_model(model, WEIGHTED | OFFSET | STRATA, 60, 5);
        call c = call_of(PATH, d.p);
        c.p.options.device = "cpu";
        c.ledger.stretches = 3;
        try_every_way(c);
        c.p.options.l1_ratio = 0;
        c.p.options.min_ratio = 0;
        try_every_way(c);
        c.p.options.l1_ratio = 0.5;
        c.p.options.relax = true;
        set_grid(&c.p, VALUES(0.1, 50, 0, 0.1, 0.03), 5);
        try_every_way(c);
        free_drawn(&d);
    }
}

Test(ledger, batches_of_targets) {
    const problem p = on_cpu(CORRELATED, 40, 30);
    call c = call_of(PATH, p);
    c.p.y = c.p.x;
    c.p.y.cols = BATCH;
    c.p.x.data = (const double *)p.x.data + BATCH * p.x.rows;
    c.p.x.cols -= BATCH;
    c.p.options.n_lambdas = 10;
    try_every_way(c);
    c.kind = KEEP;
    c.choice = LASSOGRID_KEEP_BIC;
    try_every_way(c);
    c.choice = LASSOGRID_KEEP_1SE;
    c.resampling.l1_ratios = VALUES(0, 1);
    c.resampling.n_l1_ratios = 2;
    try_every_way(c);
    c.kind = CV;
    try_every_way(c);
    c.kind = KEEP;
    c.choice = LASSOGRID_KEEP_POOLED;
    c.resampling.l1_ratios = NULL;
    set_grid(&c.p, VALUES(0.01, 1, 0.1), 3);
    try_every_way(c);
    free_problem(&p);
}

Test(ledger, folds_of_mixes_whose_grids_grow) {
    const problem p = on_cpu(CORRELATED, 60, 8);
    for (int64_t i = 0; i < 60; i++) {
        ((double *)p.y.data)[i] += 3000 * element(&p.x, i, 0);
    }
    call c = call_of(CV, p), grown = c;
    make_call(&grown);
    cr_assert_gt(grown.validations[0]->curves[0].decades_added, 0);
    free_call(&grown);
    try_every_way(c);
    c.resampling.l1_ratios = VALUES(0.5, 1, 0);
    c.resampling.n_l1_ratios = 3;
    try_every_way(c);
    c.resampling.validation_x = &p.x;
    c.resampling.validation_y = &p.y;
    try_every_way(c);
    free_problem(&p);
}

Test(ledger, a_grid_that_crosses_a_plateau) {
    problem p = on_cpu(CORRELATED, 60, 8);
    p.options.penalty_factor = VALUES(1e-8, 1, 1, 1, 1, 1, 1, 1);
    call c = call_of(CV, p), grown = c;
    make_call(&grown);
    cr_assert_gt(grown.validations[0]->curves[0].decades_added, 5);
    free_call(&grown);
    c.resampling.l1_ratios = VALUES(0.5, 1);
    c.resampling.n_l1_ratios = 2;
    try_every_way(c);
    free_problem(&p);
}

Test(ledger, folds_and_resamples_of_wide_data) {
    const problem p = on_cpu(CORRELATED, 40, 200);
    call c = call_of(CV, p);
    try_every_way(c);
    try_every_way(call_of(STABILITY, p));
    c.p.options.max_nonzeros = 12;
    try_every_way(c);
    free_problem(&p);
}

/* Wide enough to keep predictions, and then narrow enough to keep paths. */
Test(ledger, folds_and_resamples_of_the_other_families) {
    for (int trial = 0; trial < 8; trial++) {
        const lassogrid_family family = 1 + trial % 4;
        problem p = on_cpu(CORRELATED, 90, trial < 4 ? 16 : 3);
        void *room = draw_outcomes(&p, family, WEIGHTED | OFFSET | STRATA, 1);
        p.options.tol = 1e-11;
        p.options.n_lambdas = 12;
        try_every_way(call_of(STABILITY, p));
        call c = call_of(CV, p);
        double y[2 * 90];
        for (int i = 0; i < 2 * 90; i++) {
            y[i] = element(&p.y, i < 90 ? i : 2 * 90 - 1 - i, 0);
        }
        c.p.y.data = y;
        c.p.y.cols = family < LASSOGRID_MULTINOMIAL ? 2 : 1;
        c.resampling.measure = trial == 0 ? LASSOGRID_MEASURE_AUC : LASSOGRID_MEASURE_DEVIANCE;
        c.resampling.l1_ratios = VALUES(0.5, 1);
        c.resampling.n_l1_ratios = 2;
        set_grid(&c.p, trial % 3 ? NULL : VALUES(0.01, 0.1, 0.03), trial % 3 ? 12 : 3);
        try_every_way(c);
        free(room);
        free_problem(&p);
    }
}

Test(ledger, resamples_of_tall_data_that_share_their_passes) {
    const problem p = on_cpu(CORRELATED, 20000, 30);
    try_every_way(call_of(STABILITY, p));
    free_problem(&p);
}

/* Predictions at every λ are too many to keep, and then the folds' paths are too. */
Test(ledger, folds_that_keep_only_their_paths_or_nothing) {
    problem p = on_cpu(CORRELATED, 600, 3);
    p.options.min_ratio = 0.5;
    for (int64_t folds = 2; folds <= 60; folds *= 30) {
        p.options.n_lambdas = 14000;
        call plain = call_of(CV, p);
        plain.resampling.folds = folds;
        book *b = new_book();
        const call shared = share(plain, b, 2, INT64_MAX);
        make_call(&plain);
        assert_same_output(&plain, &shared);
        free_call(&shared);
        free_call(&plain);
        free_book(b);
    }
    free_problem(&p);
}

Test(ledger, a_piece_that_is_cut_short_is_refused) {
    const problem p = on_cpu(CORRELATED, 20, 6);
    for (call_kind kind = PATH; kind <= STABILITY; kind++) {
        book *b = new_book();
        const call done = share(call_of(kind, p), b, 1, INT64_MAX);
        for (lassogrid_piece *piece = b->pieces; piece < b->pieces + b->count; piece++) {
            piece->size--;
            const call again = share(call_of(kind, p), b, 1, INT64_MAX);
            piece->size++;
            if (piece->finished) {
                ASSERT_REFUSED(again.status, again.error, "saved piece of work is damaged");
            }
            free_call(&again);
        }
        free_call(&done);
        free_book(b);
    }
    free_problem(&p);
}
