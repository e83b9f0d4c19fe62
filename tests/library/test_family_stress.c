/* The stress test's other families, and its groups. No gap may be below the error that the referee
 * finds. LASSOGRID_STRESS=FIRST,COUNT chooses the seeds, and lists each case that does not
 * converge. */
#include "family_fits.h"

enum { MOST_CLASSES = 7 };

typedef struct {
    problem p;
    data_kind kind;
    int64_t outputs;
    double *options, *rows, *targets;
    int64_t *labels;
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
    const bool is_binomial = p->options.family == LASSOGRID_BINOMIAL;
    const bool are_shares = is_binomial && happens(c, 0.1, "shares");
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

/* Its scale is left near 1, which the referee's rounding assumes. */
static void draw_values(hard_case *c, double *y, double strength) {
    const double level = happens(c, 0.15, "level") ? 100 : 0;
    for (int64_t i = 0; i < c->p.x.rows; i++) {
        y[i] = level + (strength * y[i] + gumbel(c)) / (1 + strength);
    }
}

/* Around the Gaussian's y. Where that is strong, it separates the rows. Each further joint target
 * follows a column too, or is a copy of the first, or is constant. */
static void draw_response(hard_case *c) {
    const lassogrid_family family = c->p.options.family;
    const int64_t rows = c->p.x.rows, targets = family == LASSOGRID_MULTINOMIAL ? 1 : c->outputs;
    const double strength = happens(c, 0.25, "strong") ? 30 : PICK(c, 0, 0.3, 1);
    c->targets = room_for(targets * rows, sizeof *c->targets);
    for (int64_t k = 0; k < targets; k++) {
        double *y = c->targets + k * rows;
        for (int64_t i = 0; i < rows; i++) {
            y[i] = element(&c->p.y, i, 0) - (k > 0) * element(&c->p.x, i, k % c->p.x.cols);
        }
        (family == LASSOGRID_COX        ? draw_times
         : family == LASSOGRID_POISSON  ? draw_counts
         : family == LASSOGRID_GAUSSIAN ? draw_values
                                        : draw_classes)(c, y, strength);
        const bool is_copy = k > 0 && happens(c, 0.07, "copy");
        const bool is_flat = k > 0 && family != LASSOGRID_BINOMIAL && happens(c, 0.05, "flat");
        for (int64_t i = 0; i < rows; i++) {
            y[i] = is_flat ? 2 : is_copy ? c->targets[i] : y[i];
        }
    }
    c->p.y = problem_of(c->targets, NULL, rows, targets).x;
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

/* Runs, scattered groups, or one that is larger than n beside single columns. */
static void draw_labels(hard_case *c, bool is_large) {
    const int64_t rows = c->p.x.rows, cols = c->p.x.cols;
    const int64_t size = (int64_t)PICK(c, 2, 3, 4, 4, 8, 20), count = 1 + cols / size;
    const bool is_scattered = !is_large && happens(c, 0.5, "scattered");
    c->labels = room_for(cols, sizeof *c->labels);
    for (int64_t j = 0; j < cols; j++) {
        c->labels[j] = is_large       ? (j <= rows + size ? -1 : j)
                       : is_scattered ? 5 - (int64_t)(draw(&c->state) * (double)count)
                                      : j / size;
    }
    c->p.options.feature_groups = c->labels;
}

/* Makes some columns constant, or a copy or the sum of earlier ones in their group. */
static void add_dependents(hard_case *c) {
    const int64_t rows = c->p.x.rows;
    double *x = (double *)c->p.x.data;
    for (int64_t j = 1; j < c->p.x.cols; j++) {
        const double way = PICK(c, 0, 0, 0, 1, 2, 3);
        for (int64_t i = 0; way > 0 && i < rows; i++) {
            double *value = &x[j * rows + i];
            *value = way == 1 ? 3 : 0;
            for (int64_t other = 0; way > 1 && other < j; other++) {
                if (c->labels[other] == c->labels[j]) {
                    *value = x[other * rows + i] + (way == 3) * *value;
                }
            }
        }
    }
}

/* A group has no bounds, and one factor for the columns that it does not exclude. */
static void suit_options_to_groups(hard_case *c) {
    double *factors = c->options;
    c->p.options.lower = c->p.options.upper = NULL;
    for (int64_t j = 0; c->labels && j < c->p.x.cols; j++) {
        for (int64_t other = 0; other < j; other++) {
            if (c->labels[other] == c->labels[j] && isfinite(factors[other] + factors[j])) {
                factors[j] = factors[other];
            }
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
    if (o->feature_groups || o->joint) {
        suit_options_to_groups(c);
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

/* A grouped case has feature groups, joint outputs or both, and may be Gaussian. */
static hard_case draw_case(uint64_t seed, bool is_grouped) {
    hard_case c = {.state = ~seed};
    const uint64_t families = LASSOGRID_FAMILY_COUNT - !is_grouped;
    const lassogrid_family family = !is_grouped + seed % families;
    const data_kind kind = c.kind = seed / families % KIND_COUNT;
    const bool is_joint = is_grouped && family != LASSOGRID_COX && draw(&c.state) < 0.55;
    const bool has_labels = is_grouped && (!is_joint || draw(&c.state) < 0.4);
    const bool is_large = has_labels && draw(&c.state) < 0.15;
    c.outputs =
        is_joint || family == LASSOGRID_MULTINOMIAL ? (int64_t)PICK(&c, 2, 3, 4, MOST_CLASSES) : 1;
    const int64_t rows = (int64_t)(8 * pow(is_large ? 3 : 25, draw(&c.state)));
    const int64_t cols = has_labels + is_large * rows +
                         (int64_t)pow((is_large ? 40 : 160) / sqrt(c.outputs), draw(&c.state));
    c.p = random_problem(kind, rows, cols, seed);
    c.p.options.family = family;
    c.p.options.joint = is_joint;
    c.rows = room_for((MOST_CLASSES + 3) * rows, sizeof *c.rows);
    (void)snprintf(c.label, sizeof c.label, "%lu: %s kind %d %ld×%ld×%ld", seed,
                   lassogrid_family_name(family), kind, rows, cols, c.outputs);
    if (happens(&c, 0.2, "zeros")) {
        thin_out(&c.p, 0.2, seed);
    }
    tag(&c, is_joint, "joint");
    tag(&c, has_labels, is_large ? "large-group" : "groups");
    if (has_labels) {
        draw_labels(&c, is_large);
    }
    if (has_labels && happens(&c, 0.25, "dependent")) {
        add_dependents(&c);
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

/* Whether some event has another row in its risk set. */
static bool compares_rows(const problem *p) {
    const lassogrid_options *o = &p->options;
    bool found = false;
    for (int64_t i = 0; i < p->x.rows; i++) {
        const double time = element(&p->y, i, 0);
        for (int64_t j = 0; o->event[i] > 0 && j < p->x.rows; j++) {
            found |= j != i && element(&p->y, j, 0) >= time && (!o->start || o->start[j] < time) &&
                     (!o->strata || o->strata[j] == o->strata[i]) &&
                     (!o->weights || o->weights[i] * o->weights[j] > 0);
        }
    }
    return found;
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
        cr_expect(p->options.family == LASSOGRID_COX && !compares_rows(p), "%s: %s", label,
                  error.message);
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
static void check_seed(tally tallies[FORM_COUNT], uint64_t seed, bool is_grouped, bool lists) {
    hard_case c = draw_case(seed, is_grouped);
    const bool is_sparse = is_grouped ? seed % 4 == 3 : seed % 5 == 4; /* apart from the family */
    check_path(&tallies[PATHS], &c, &c.p, is_sparse, lists);
    if (seed % 3 == 0 && c.p.x.cols < c.p.x.rows) {
        problem unpenalised = c.p;
        set_grid(&unpenalised, VALUES(0), 1);
        check_path(&tallies[c.kind == NEAR_TWINS ? UNPENALISED_TWINS : UNPENALISED], &c,
                   &unpenalised, is_sparse, lists);
    }
    (void)fflush(stdout);
    free(c.options);
    free(c.rows);
    free(c.targets);
    free(c.labels);
    free_problem(&c.p);
}

static void check_seeds(uint64_t count, bool is_grouped) {
    uint64_t first = 0;
    const char *range = getenv("LASSOGRID_STRESS");
    cr_assert(!range || sscanf(range, "%lu,%lu", &first, &count) == 2);
    tally tallies[FORM_COUNT] = {0};
    for (uint64_t seed = first; seed < first + count; seed++) {
        check_seed(tallies, seed, is_grouped, range != NULL);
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

Test(stress, no_gap_of_another_family_is_below_its_error) {
    check_seeds(count_seeds(12, 84), false);
}

Test(stress, no_gap_of_groups_is_below_its_error) { check_seeds(count_seeds(10, 70), true); }

/* An answer for another λ is a known distance from the optimum. */
Test(stress, the_referee_finds_the_whole_error) {
    FOR_EACH_MODEL(model) {
        const drawn d = draw_model(model, WEIGHTED | OFFSET | STARTS, 30, 12);
        problem p = d.p;
        p.options.device = "cpu";
        p.options.tol = 1e-12;
        set_grid(&p, VALUES(0.02, 0.0201, 0.08, 0.002, 100), 5);
        lassogrid_result *result = solve(&p);
        const lassogrid_solutions *s = lassogrid_result_solutions(result);
        for (int64_t row = 1; row < 5; row++) {
            const finding f = descend_from(&p, s, row, 0.02);
            cr_assert_gt(f.error, 1e-8);
            ASSERT_NEAR(f.error, f.objective - s->objective[0], 1e-3 * f.error);
            if (p.y.cols == 1) {
                ASSERT_NEAR(
                    f.deviance,
                    measure_at(&p, p.options.weights, s, row, LASSOGRID_MEASURE_DEVIANCE, 0),
                    1e-12);
            }
        }
        cr_assert_not(runs_away(&p, outputs_of(s), 0.02));
        lassogrid_result_free(result);
        free_drawn(&d);
    }
}
