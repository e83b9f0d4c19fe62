/* Calls that are stopped and taken up again, and calls that several processes share. */
#include "ledger.h"

enum { TARGETS = 3 };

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
