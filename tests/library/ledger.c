#include "ledger.h"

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

book *new_book(void) {
    book *b = room_for(1, sizeof *b);
    pthread_mutex_init(&b->lock, NULL);
    return b;
}

void free_book(book *b) {
    cr_assert_eq(b->repeats, 0);
    for (int64_t i = 0; i < b->count; i++) {
        free(b->pieces[i].bytes);
    }
    free(b);
}

void *make_call(void *context) {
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

void free_call(const call *c) {
    for (int i = 0; i < BATCH; i++) {
        lassogrid_result_free(c->paths[i]);
        lassogrid_validation_free(c->validations[i]);
    }
    lassogrid_models_free(c->models);
    lassogrid_frequencies_free(c->frequencies);
}

call call_of(call_kind kind, problem p) {
    call c = {p, lassogrid_default_resampling(), .kind = kind};
    c.resampling.folds = 4;
    c.resampling.resamples = 7;
    return c;
}

call share(call c, book *b, int processes, int64_t saves) {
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

void assert_same_output(const call *a, const call *b) {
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

call in_fits_and_starts(call c, book *b, int64_t saves) {
    for (;;) {
        const call attempt = share(c, b, 1, saves);
        if (attempt.status != LASSOGRID_CANCELLED) {
            return attempt;
        }
    }
}

void try_every_way(call c) {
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
