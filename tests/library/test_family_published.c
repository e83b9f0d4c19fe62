/* Answers of R and adelie for the other families and groups, and known data that is hard, from
 * LASSOGRID_DATA. */
#include "family_fits.h"
#include "io/array/npz.h"

#include <limits.h>

enum { MOST_COLS = 30, LONGEST_NAME = 32, MOST_TERMS = 32 };

/* Arrays that the file lacks are NULL. */
typedef struct {
    int64_t rows, cols;
    double *x, *y, *offset, *event, *start, *strata, *train, *low, *groups;
    char names[MOST_COLS][LONGEST_NAME];
} data_set;

/* By columns. */
static double *read_values(const lg_npz *npz, const char *name, lg_array *array) {
    lassogrid_error error = {0};
    lg_file bytes = {0};
    if (!lg_npz_has(npz, name)) {
        return NULL;
    }
    cr_assert(lg_npz_read(npz, name, &bytes, array, &error), "%s", error.message);
    const int64_t rows = array->rows, cols = array->cols;
    double *values = room_for(rows * cols, sizeof *values);
    for (int64_t j = 0; j < cols; j++) {
        for (int64_t i = 0; i < rows; i++) {
            values[j * rows + i] =
                lg_array_element(array, array->column_major ? j * rows + i : i * cols + j);
        }
    }
    lg_file_close(&bytes);
    return values;
}

/* They are ASCII, in UTF-32 of one width, after a header that ends with a newline. */
static void read_names(const lg_npz *npz, data_set *d) {
    lassogrid_error error = {0};
    lg_file bytes = {0};
    cr_assert(lg_npz_read(npz, "names", &bytes, NULL, &error), "%s", error.message);
    const char *text = (const char *)rawmemchr(bytes.start + 10, '\n') + 1;
    const int64_t width = d->cols > 0 ? (bytes.end - text) / 4 / d->cols : 0;
    cr_assert(d->cols <= MOST_COLS && width < LONGEST_NAME);
    for (int64_t at = 0; at < d->cols * width; at++) {
        d->names[at / width][at % width] = text[4 * at];
    }
    lg_file_close(&bytes);
}

static data_set read_data_set(const char *name) {
    (void)fclose(open_published("families/reference.csv"));
    char path[PATH_MAX];
    (void)snprintf(path, sizeof path, "%s/families/%s.npz", getenv("LASSOGRID_DATA"), name);
    lassogrid_error error = {0};
    lg_file file = {0};
    lg_npz npz = {0};
    cr_assert(lg_file_open(&file, path, &error) && lg_npz_open(&npz, &file, &error), "%s",
              error.message);
    lg_array shape = {0};
    data_set d = {.x = read_values(&npz, "X", &shape)};
    d.rows = shape.rows;
    d.cols = shape.cols;
    d.y = read_values(&npz, lg_npz_has(&npz, "time") ? "time" : "y", &shape);
    d.offset = read_values(&npz, "offset", &shape);
    d.event = read_values(&npz, "event", &shape);
    d.start = read_values(&npz, "start", &shape);
    d.strata = read_values(&npz, "strata", &shape);
    d.train = read_values(&npz, "train", &shape);
    d.low = read_values(&npz, "low", &shape);
    d.groups = read_values(&npz, "groups", &shape);
    read_names(&npz, &d);
    lg_npz_close(&npz);
    lg_file_close(&file);
    return d;
}

static void free_data_set(const data_set *d) {
    double *const arrays[] = {d->x,      d->y,     d->offset, d->event, d->start,
                              d->strata, d->train, d->low,    d->groups};
    for (int i = 0; i < COUNT(arrays); i++) {
        free(arrays[i]);
    }
}

static problem problem_in(const data_set *d, lassogrid_family family) {
    problem p = problem_of(d->x, d->y, d->rows, d->cols);
    p.options.family = family;
    p.options.offset = d->offset;
    p.options.event = d->event;
    p.options.start = d->start;
    p.options.tol = 1e-12;
    return p;
}

/* One model's lines of reference.csv. */
typedef struct {
    char data[LONGEST_NAME], name[2 * LONGEST_NAME], terms[MOST_TERMS][LONGEST_NAME];
    double values[MOST_TERMS];
    int count;
} model;

/* Writes a term's column, which may be the product a:b. Returns false if it is no feature. */
static bool fill_column(const data_set *d, const char *term, double *column) {
    const char *colon = strchrnul(term, ':');
    int found = 0;
    for (int64_t j = 0; j < d->cols; j++) {
        const char *name = d->names[j];
        if ((strncmp(name, term, (size_t)(colon - term)) == 0 && !name[colon - term]) ||
            (*colon && strcmp(name, colon + 1) == 0)) {
            for (int64_t i = 0; i < d->rows; i++) {
                column[i] = (found ? column[i] : 1) * d->x[j * d->rows + i];
            }
            found++;
        }
    }
    return found > 0;
}

/* The log-likelihood of a model with no deviance. */
static double saturated(const problem *p) {
    const lassogrid_options *o = &p->options;
    const double *y = p->y.data;
    double sum = 0;
    for (int64_t i = 0; o->family == LASSOGRID_POISSON && i < p->y.rows; i++) {
        sum += y[i] > 0 ? y[i] * log(y[i]) - y[i] - lgamma(y[i] + 1) : 0;
    }
    for (int64_t i = 0; o->event && i < p->y.rows; i++) {
        double tied = 0;
        for (int64_t other = o->ties == LASSOGRID_TIES_EFRON ? i : 0; other < p->y.rows; other++) {
            tied += o->event[other] * (y[other] == y[i]) *
                    (!o->strata || o->strata[other] == o->strata[i]);
        }
        sum -= o->event[i] == 1 ? log(tied) : 0;
    }
    return sum;
}

static double statistic(const problem *p, const lassogrid_result *result, const char *term) {
    const lassogrid_solutions *s = lassogrid_result_solutions(result);
    const double half = (double)p->x.rows * s->objective[0];
    return strcmp(term, "(Intercept)") == 0   ? s->intercept[0]
           : strcmp(term, "lambda_max") == 0  ? lassogrid_result_report(result)->lambda_max
           : strcmp(term, "deviance") == 0    ? 2 * half
           : strcmp(term, "loglik") == 0      ? saturated(p) - half
           : strcmp(term, "loglik_null") == 0 ? saturated(p) - half / (1 - s->r2[0])
                                              : NAN;
}

/* Its name says how it was fitted, and its terms on what. A value under 1 must match to 1e-6 of
 * itself. */
static void check_model(const model *m) {
    const data_set d = read_data_set(m->data);
    problem p = problem_in(&d, strstr(m->name, "cox")       ? LASSOGRID_COX
                               : strstr(m->name, "poisson") ? LASSOGRID_POISSON
                                                            : LASSOGRID_BINOMIAL);
    double *x = room_for(d.rows * (m->count + 1), sizeof *x);
    int64_t *strata = (int64_t *)(x + d.rows * m->count), features[MOST_TERMS] = {0};
    p.x.data = x;
    p.x.cols = 0;
    for (int t = 0; t < m->count; t++) {
        features[t] = fill_column(&d, m->terms[t], x + p.x.cols * d.rows) ? p.x.cols++ : -1;
    }
    for (int64_t i = 0; d.strata && i < d.rows; i++) {
        strata[i] = (int64_t)d.strata[i];
    }
    p.options.strata = strstr(m->name, "strata") ? strata : NULL;
    p.options.ties = strstr(m->name, "breslow") ? LASSOGRID_TIES_BRESLOW : LASSOGRID_TIES_EFRON;
    const char *given = strstr(m->name, "lambda ");
    const double lambda = given ? strtod(given + strlen("lambda "), NULL) : 0;
    set_grid(&p, &lambda, 1);
    lassogrid_result *result = solve(&p);
    const lassogrid_solutions *s = lassogrid_result_solutions(result);
    cr_expect(s->converged[0], "%s, %s: the gap is %g", m->data, m->name, s->gap[0]);
    for (int t = 0; t < m->count; t++) {
        const double found =
            features[t] < 0 ? statistic(&p, result, m->terms[t]) : coefficient(s, 0, features[t]);
        cr_expect(fabs(found - m->values[t]) <= 1e-6 * fmin(1, fabs(m->values[t])),
                  "%s, %s: %s is %.12g, not %.12g", m->data, m->name, m->terms[t], found,
                  m->values[t]);
    }
    lassogrid_result_free(result);
    free(x);
    free_data_set(&d);
}

Test(family_published, every_value_of_glm_coxph_and_glmnet) {
    FILE *file = open_published("families/reference.csv");
    model m = {0};
    int models = 1;
    for (char line[256]; fgets(line, sizeof line, file); m.count++) {
        char *value = strrchr(line, ','), *name = strchr(line, ',');
        char *term = memrchr(line, ',', (size_t)(value - line));
        *value++ = *term++ = *name++ = '\0';
        if (m.count > 0 && strcmp(name, m.name) != 0) {
            check_model(&m);
            m.count = 0;
            models++;
        }
        cr_assert_lt(m.count, MOST_TERMS);
        (void)snprintf(m.data, sizeof m.data, "%.31s", line);
        (void)snprintf(m.name, sizeof m.name, "%s", name);
        (void)snprintf(m.terms[m.count], LONGEST_NAME, "%s", term);
        m.values[m.count] = strtod(value, NULL);
    }
    (void)fclose(file);
    check_model(&m);
    cr_assert_geq(models, 15);
}

/* The training rows come first. */
static problem vowels_in(const data_set *d) {
    problem p = problem_in(d, LASSOGRID_MULTINOMIAL);
    p.x.rows = p.y.rows = 528;
    cr_assert(d->train[527] == 1 && d->train[528] == 0);
    return p;
}

Test(family_published, the_unpenalised_multinomial_on_vowels) {
    const data_set d = read_data_set("vowel");
    problem p = vowels_in(&d);
    set_grid(&p, VALUES(0), 1);
    p.options.tol = 1e-9;
    lassogrid_result *result = solve(&p);
    const lassogrid_solutions *s = lassogrid_result_solutions(result);
    cr_assert(s->converged[0] && s->n_outputs == 11, "the gap is %g", s->gap[0]);
    ASSERT_NEAR(2 * 528 * s->objective[0], 676.997848, 1e-6);
    int errors[2] = {0};
    for (int64_t i = 0; i < d.rows; i++) {
        int64_t best = 0;
        for (int64_t k = 1; k < 11; k++) {
            best = eta_at(&p, s, 0, i, k) > eta_at(&p, s, 0, i, best) ? k : best;
        }
        errors[d.train[i] == 1] += (double)best != d.y[i];
    }
    cr_assert(errors[1] == 118 && errors[0] == 237, "%d and %d", errors[1], errors[0]);
    lassogrid_result_free(result);
    free_data_set(&d);
}

Test(family_published, a_coarse_grid_on_vowels_gives_the_answers_of_a_fine_one) {
    const data_set d = read_data_set("vowel");
    problem coarse = vowels_in(&d);
    coarse.options.tol = TIGHT_TOL;
    problem fine = coarse;
    double lambdas[41];
    for (int i = 0; i < 41; i++) {
        lambdas[i] = 0.1 * pow(0.1, i / 40.0);
    }
    set_grid(&coarse, VALUES(0.1, 0.01), 2);
    set_grid(&fine, lambdas, 41);
    fine.options.device = "cpu";
    lassogrid_result *few = solve_optimally(&coarse, 1, "vowel"), *many = solve(&fine);
    for (int i = 0; i < 2; i++) {
        assert_same_model(lassogrid_result_solutions(few), i, lassogrid_result_solutions(many),
                          40 * i, 0, "vowel");
    }
    lassogrid_result_free(few);
    lassogrid_result_free(many);
    free_data_set(&d);
}

Test(family_published, wdbc_is_only_just_separable) {
    const data_set d = read_data_set("wdbc");
    problem p = problem_in(&d, LASSOGRID_BINOMIAL);
    p.options.tol = 1e-6;
    set_grid(&p, VALUES(1e-2, 1e-4, 1e-6, 0), 4);
    lassogrid_result *result = solve(&p);
    const lassogrid_report *report = lassogrid_result_report(result);
    lassogrid_solutions penalised = *lassogrid_result_solutions(result);
    penalised.n_lambdas = 3;
    assert_optimal(&p, &penalised, 3, "wdbc");
    cr_assert(report->unconverged == 1 && report->solved_by[LASSOGRID_METHOD_SEPARATED] == 1);
    lassogrid_result_free(result);
    free_data_set(&d);
}

/* From adelie 1.1.52's grpnet with tol 1e-24, on columns that were standardised by their 1/n
 * deviations, and here in the data's units. They meet the optimum's conditions to 3e-12. */
static const struct {
    lassogrid_family family;
    double l1_ratio, lambda, lambda_max, intercept, w[16];
} ADELIE[] = {
    {LASSOGRID_GAUSSIAN,
     1,
     0.06,
     0.206495465,
     3.030152664,
     {0.111848502, 0.453172389, 0.265717453, 0.592487395, -0.147447864, 0.451568979, 0.155230847,
      -0.0948971107, -0.165501636, -0.146518607, 0.0482318071, -0.244419598, -0.364267072, 0, 0,
      0}},
    {LASSOGRID_GAUSSIAN,
     0.5,
     0.04,
     0.4129909299,
     3.044772031,
     {0.0826090958, 1.16039947, 0.678766535, 1.39303453, -0.101000697, 1.0219412, 0.238110095,
      -0.135168635, -0.236178616, -0.24987101, 0.142236636, -0.442579624, -0.430777591, 0.048124698,
      0.0117651889, -0.0750404086}},
    {LASSOGRID_BINOMIAL,
     1,
     0.045,
     0.09563922321,
     -1.023529656,
     {0, 0, 0, -0.836174329, 0.254869194, -0.51680218, -0.13515621, 0.106838093, 0.210631835,
      0.809975339, 0.0254074357, 0.511869925, 0.311902955, 0, 0, 0}},
    {LASSOGRID_BINOMIAL,
     0.5,
     0.02,
     0.1912784464,
     -1.19201006,
     {-2.13183198, -1.53518077, -0.36210179, -4.35597362, -0.0706245724, -2.54147017, -0.465892928,
      0.333591948, 0.521451561, 1.32548949, -0.107975927, 1.32885317, 0.575701064, -0.270356309,
      -0.106387156, 0.32364564}},
};

Test(family_published, adelies_groups_on_birthwt) {
    const data_set d = read_data_set("birthwt");
    int64_t labels[16];
    cr_assert_eq(d.cols, COUNT(labels));
    for (int j = 0; j < COUNT(labels); j++) {
        labels[j] = (int64_t)option_at(d.groups, j, 0);
    }
    for (int m = 0; m < COUNT(ADELIE); m++) {
        problem p = problem_in(&d, ADELIE[m].family);
        p.y.data = ADELIE[m].family == LASSOGRID_BINOMIAL ? d.low : d.y;
        p.options.feature_groups = labels;
        p.options.l1_ratio = ADELIE[m].l1_ratio;
        set_grid(&p, &ADELIE[m].lambda, 1);
        lassogrid_result *result = solve_optimally(&p, 1, "birthwt");
        const lassogrid_solutions *s = lassogrid_result_solutions(result);
        ASSERT_NEAR(lassogrid_result_report(result)->lambda_max, ADELIE[m].lambda_max, 1e-9);
        ASSERT_NEAR(s->intercept[0], ADELIE[m].intercept, 1e-6);
        for (int j = 0; j < COUNT(labels); j++) {
            const double w = ADELIE[m].w[j];
            ASSERT_NEAR(coefficient(s, 0, j), w, w == 0 ? 0 : 1e-6 / s->feature_sd[j]);
        }
        lassogrid_result_free(result);
    }
    free_data_set(&d);
}
