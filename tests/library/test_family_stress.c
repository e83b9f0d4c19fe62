/* The stress test's other families. No gap may be below the error that the referee finds.
 * LASSOGRID_STRESS=FIRST,COUNT chooses the seeds, and lists each case that does not converge. */
#include "family_fits.h"

enum { MOST_CLASSES = 7 };

typedef struct {
    problem p;
    data_kind kind;
    int64_t outputs;
    double *options, *rows;
    uint64_t state;
    char label[400];
} hard_case;

#define PICK(c, ...) VALUES(__VA_ARGS__)[(int)(draw(&(c)->state) * COUNT(VALUES(__VA_ARGS__)))]

static void tag(hard_case *c, bool applies, const char *word) {
    const size_t used = strlen(c->label);
    (void)snprintf(c->label + used, sizeof c->label - used, applies ? " %s" : "%.0s", word);
}

static bool happens(hard_case *c, double chance, const char *word) {
    const bool does = draw(&c->state) < chance;
    tag(c, does, word);
    return does;
}

static double gumbel(hard_case *c) { return -log(-log(0x1p-60 + draw(&c->state))); }

/* Past a few dozen, a uniform spread with Poisson's variance will do. */
static double draw_count(hard_case *c, double mean) {
    if (mean > 30) {
        return round(mean + sqrt(12 * mean) * (draw(&c->state) - 0.5));
    }
    int count = -1;
    do {
        mean -= exp(-gumbel(c));
        count++;
    } while (mean > 0);
    return count;
}

/* The binomial is the first two classes. Each class has one of the first rows. */
static void draw_classes(hard_case *c, double *y, double strength) {
    const problem *p = &c->p;
    const bool is_binomial = c->outputs == 1, are_shares = is_binomial && happens(c, 0.1, "shares");
    const int64_t classes = is_binomial ? 2 : c->outputs;
    const double rarity = happens(c, 0.25, "rare") ? 4 : 0;
    for (int64_t i = 0; i < p->x.rows; i++) {
        const double signal = y[i];
        double best = gumbel(c) - rarity;
        y[i] = 0;
        for (int64_t k = 1; k < classes; k++) {
            const double score =
                strength * (k == 1 ? signal : element(&p->x, i, k % p->x.cols)) + gumbel(c);
            y[i] = score > best ? (double)k : y[i];
            best = fmax(best, score);
        }
        y[i] = i < classes  ? (double)i
               : are_shares ? round(4 * y[i] + 6 * draw(&c->state)) / 10
                            : y[i];
    }
}

static void draw_counts(hard_case *c, double *y, double strength) {
    const double rate = happens(c, 0.25, "huge") ? 1e6 : happens(c, 0.3, "rare") ? 0.05 : 1;
    for (int64_t i = 0; i < c->p.x.rows; i++) {
        y[i] = (i == 0) + draw_count(c, rate * exp(fmax(-4, fmin(4, strength * y[i]))));
    }
}

static void draw_times(hard_case *c, double *y, double strength) {
    lassogrid_options *o = &c->p.options;
    const int64_t rows = c->p.x.rows;
    double *event = c->rows + MOST_CLASSES * rows, *start = event + rows;
    int64_t *strata = (int64_t *)(start + rows);
    const double events = happens(c, 0.25, "rare") ? 0.1 : PICK(c, 0.7, 1);
    const double times = happens(c, 0.5, "ties") ? PICK(c, 3, 20) : 0x1p40;
    for (int64_t i = 0; i < rows; i++) {
        y[i] = ceil(times * (0.5 - atan(0.5 * (gumbel(c) + strength * y[i])) / M_PI));
        event[i] = i == 0 || draw(&c->state) < events;
        start[i] = floor(y[i] * fmax(0, 1.4 * draw(&c->state) - 0.4));
        strata[i] = (int64_t)PICK(c, 5, -2, 9);
    }
    o->event = event;
    o->start = happens(c, 0.3, "starts") ? start : NULL;
    o->strata = happens(c, 0.3, "strata") ? strata : NULL;
    o->ties = happens(c, 0.5, "breslow") ? LASSOGRID_TIES_BRESLOW : LASSOGRID_TIES_EFRON;
}

/* Around the Gaussian's y. Where that is strong, it separates the rows. */
static void draw_response(hard_case *c) {
    const lassogrid_family family = c->p.options.family;
    double *y = (double *)c->p.y.data;
    const double strength = happens(c, 0.25, "strong") ? 30 : PICK(c, 0, 0.3, 1);
    (family == LASSOGRID_COX       ? draw_times
     : family == LASSOGRID_POISSON ? draw_counts
                                   : draw_classes)(c, y, strength);
    for (int64_t i = 0; i < c->outputs * c->p.x.rows; i++) {
        c->rows[i] = gumbel(c);
    }
    c->p.options.offset = happens(c, 0.25, "offset") ? c->rows : NULL;
}

static void spoil_x(hard_case *c) {
    const problem *p = &c->p;
    const double far = happens(c, 0.1, "far") ? PICK(c, 30, 1000) : 1;
    const bool scales = happens(c, 0.2, "scales"), shifts = happens(c, 0.1, "shifts");
    for (int64_t j = 0; j < p->x.cols; j++) {
        double *column = (double *)p->x.data + j * p->x.rows;
        const double scale = scales ? pow(10, 4 * draw(&c->state) - 2) : 1;
        for (int64_t i = 0; i < p->x.rows; i++) {
            column[i] = scale * column[i] * (i == 0 ? far : 1) + 10 * shifts;
        }
    }
}

static void draw_options(hard_case *c) {
    lassogrid_options *o = &c->p.options, plain = *o;
    c->options = choose_options(&c->p, &c->state);
    *o = draw(&c->state) < 0.3 ? plain : *o;
    for (int64_t i = 0; o->weights && i < c->p.x.rows && i <= c->outputs; i++) {
        ((double *)o->weights)[i] = 1; /* which keeps every class */
    }
    o->n_lambdas = (int64_t)PICK(c, 1, 2, 5, 30, 200);
    o->min_ratio = happens(c, 0.15, "deep") ? 1e-5 : 0;
    o->l1_ratio = draw(&c->state) < 0.08 ? 0 : o->l1_ratio;
    tag(c, o->l1_ratio<1, o->l1_ratio> 0 ? "mix" : "ridge");
    tag(c, o->weights, "weights");
    tag(c, o->penalty_factor, "factors");
    tag(c, o->lower || o->upper, "bounds");
    tag(c, !o->intercept, "origin");
    tag(c, !o->standardize, "raw");
    tag(c, o->loss == LASSOGRID_LOSS_SUM, "sum");
}

static hard_case draw_case(uint64_t seed) {
    hard_case c = {.state = ~seed};
    const lassogrid_family family = LASSOGRID_BINOMIAL + seed % 4;
    const data_kind kind = c.kind = seed / 4 % KIND_COUNT;
    c.outputs = family == LASSOGRID_MULTINOMIAL ? (int64_t)PICK(&c, 2, 3, 4, MOST_CLASSES) : 1;
    const int64_t rows = (int64_t)(8 * pow(25, draw(&c.state)));
    const int64_t cols = (int64_t)pow(160 / sqrt(c.outputs), draw(&c.state));
    c.p = random_problem(kind, rows, cols, seed);
    c.p.options.family = family;
    c.rows = room_for((MOST_CLASSES + 3) * rows, sizeof *c.rows);
    (void)snprintf(c.label, sizeof c.label, "%lu: %s kind %d %ld×%ld×%ld", seed,
                   lassogrid_family_name(family), kind, rows, cols, c.outputs);
    if (happens(&c, 0.2, "zeros")) {
        thin_out(&c.p, 0.2, seed);
    }
    draw_response(&c);
    spoil_x(&c);
    draw_options(&c);
    return c;
}

typedef struct {
    int cases, converged, separated, flagged, refused;
    int judged, false_claims, unsettled; /* λ; at the last, the descent ended short */
} tally;

/* The first, the last, one between them, and the least and the greatest gap. */
static void check_claims(tally *t, const problem *p, const lassogrid_solutions *s,
                         const char *label) {
    const int64_t last = s->n_lambdas - 1;
    int64_t least = last, most = last;
    for (int64_t row = 0; row < last; row++) {
        least = row > 0 && s->gap[row] < s->gap[least] ? row : least;
        most = s->gap[row] > s->gap[most] && s->gap[row] < 1 ? row : most;
    }
    for (int64_t row = 0; row <= last; row++) {
        if (s->gap[row] < 1 &&
            (row == 0 || row == last || row == last / 2 || row == least || row == most)) {
            const finding f = descend_from(p, s, row, s->lambdas[row]);
            t->judged++;
            t->false_claims += !expect_honest(p, s, row, f, label);
            t->unsettled += !(f.violation <= 1e-7);
        }
    }
}

static void check_path(tally *t, const hard_case *c, const problem *p, bool sparse, bool lists) {
    const lassogrid_matrix x = sparse ? compress(&p->x, LASSOGRID_CSC) : p->x;
    char label[sizeof c->label + 20];
    (void)snprintf(label, sizeof label, "%s %s", p->options.lambdas ? "λ = 0" : "path", c->label);
    lassogrid_result *result = NULL;
    lassogrid_error error;
    const lassogrid_status status = lassogrid_path(&x, &p->y, &p->options, &result, &error);
    free(sparse ? (void *)x.data : NULL);
    t->cases++;
    if (status != LASSOGRID_OK) {
        t->refused++;
        cr_expect_fail("%s: %s", label, error.message);
        return;
    }
    const lassogrid_solutions *s = lassogrid_result_solutions(result);
    const lassogrid_report *report = lassogrid_result_report(result);
    const double lambda = s->lambdas[s->n_lambdas - 1];
    if (report->unconverged == 0) {
        t->converged++;
    } else if (report->solved_by[LASSOGRID_METHOD_SEPARATED] == s->n_lambdas &&
               runs_away(p, c->outputs, lambda)) {
        t->separated++;
    } else {
        t->flagged++;
        if (lists) {
            printf("flagged %s: %ld of %ld, %ld as separated; the last has gap %.0e, objective "
                   "%.0e\n",
                   label, report->unconverged, s->n_lambdas,
                   report->solved_by[LASSOGRID_METHOD_SEPARATED], s->gap[s->n_lambdas - 1],
                   s->objective[s->n_lambdas - 1]);
        }
    }
    check_claims(t, p, s, label);
    lassogrid_result_free(result);
}

/* Near twins are as little as 1e-11 apart, which without a penalty no Hessian in doubles resolves.
 * There a flag is a right answer, so it has no limit. */
enum { PATHS, UNPENALISED, UNPENALISED_TWINS, FORM_COUNT };
static const struct {
    const char *name;
    double most_flagged;
} FORMS[] = {{"paths", 0.005}, {"λ = 0", 0.02}, {"λ = 0 with near twins", 1}};

/* Every seed gives a path, and some λ = 0 too. */
static void check_seed(tally tallies[FORM_COUNT], uint64_t seed, bool lists) {
    hard_case c = draw_case(seed);
    check_path(&tallies[PATHS], &c, &c.p, seed % 5 == 4, lists);
    if (seed % 3 == 0 && c.p.x.cols < c.p.x.rows) {
        problem unpenalised = c.p;
        set_grid(&unpenalised, VALUES(0), 1);
        check_path(&tallies[c.kind == NEAR_TWINS ? UNPENALISED_TWINS : UNPENALISED], &c,
                   &unpenalised, seed % 5 == 4, lists);
    }
    (void)fflush(stdout);
    free(c.options);
    free(c.rows);
    free_problem(&c.p);
}

Test(stress, no_gap_of_another_family_is_below_its_error) {
    uint64_t first = 0, count = count_seeds(12, 84);
    const char *range = getenv("LASSOGRID_STRESS");
    cr_assert(!range || sscanf(range, "%lu,%lu", &first, &count) == 2);
    tally tallies[FORM_COUNT] = {0};
    for (uint64_t seed = first; seed < first + count; seed++) {
        check_seed(tallies, seed, range != NULL);
    }
    for (int form = 0; form < FORM_COUNT; form++) {
        const tally *t = &tallies[form];
        if (range) {
            printf("%s: of %d, %d converged, %d are separated, %d are otherwise flagged and %d "
                   "refused. Of %d λ judged, %d make false claims and %d left the referee short\n",
                   FORMS[form].name, t->cases, t->converged, t->separated, t->flagged, t->refused,
                   t->judged, t->false_claims, t->unsettled);
            (void)fflush(stdout);
        }
        cr_expect_leq(t->flagged, ceil(FORMS[form].most_flagged * (t->cases - t->separated)), "%s",
                      FORMS[form].name);
        cr_expect_leq(t->unsettled, 0.005 * t->judged);
    }
}

/* An answer for another λ is a known distance from the optimum. */
Test(stress, the_referee_finds_the_whole_error) {
    FOR_EACH_FAMILY(family) {
        problem p = random_problem(CORRELATED, 30, 12, family);
        void *outcomes = draw_outcomes(&p, family, WEIGHTED | OFFSET | STARTS, 1);
        p.options.device = "cpu";
        p.options.tol = 1e-12;
        set_grid(&p, VALUES(0.08, 0.0201, 0.02), 3);
        lassogrid_result *result = solve(&p);
        const lassogrid_solutions *s = lassogrid_result_solutions(result);
        for (int64_t row = 0; row < 2; row++) {
            const finding f = descend_from(&p, s, row, 0.02);
            cr_assert_gt(f.error, 1e-8);
            ASSERT_NEAR(f.error, f.objective - s->objective[2], 1e-3 * f.error);
            ASSERT_NEAR(f.deviance,
                        measure_at(&p, p.options.weights, s, row, LASSOGRID_MEASURE_DEVIANCE, 0),
                        1e-12);
        }
        cr_assert_not(runs_away(&p, outputs_of(s), 0.02));
        lassogrid_result_free(result);
        free(outcomes);
        free_problem(&p);
    }
}
