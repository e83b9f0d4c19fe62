/* Steps of choosing a model whose inputs or outputs the public calls do not show. */
#include "problem/certificate.h"
#include "selection/cv/curve.h"
#include "selection/cv/shared_gram.h"
#include "selection/stability/surrogate.h"

#include "selection.h"

Test(selection_steps, the_one_standard_error_rule) {
    const lassogrid_solutions path = {.n_lambdas = 4, .lambdas = VALUES(4, 2, 1, 0.5)};
    const double *mean = VALUES(9, 5.4, 5, 5.4), *se = VALUES(0.5, 0.5, 0.5, 0.5);
    cr_assert_eq(lg_least_error(&path, mean), 2);
    cr_assert_eq(lg_within_one_se(&path, mean, se, 2), 1);
    const lassogrid_solutions shuffled = {.n_lambdas = 4, .lambdas = VALUES(1, 4, 2, 0.5)};
    cr_assert_eq(lg_least_error(&shuffled, VALUES(5, 9, 5, 5)), 2, "a tie goes to the larger λ");
}

Test(selection_steps, halves_are_uniform_over_the_rows_with_weight) {
    enum { ROWS = 6, DRAWS = 10000 };
    lassogrid_error error = {0};
    lg_units units;
    cr_assert(lg_find_units(&units, ROWS, NULL, VALUES(1, 0, 9, 1, 1, 1), &error));
    int64_t counts[1 << ROWS] = {0};
    for (int64_t resample = 0; resample < DRAWS; resample++) {
        bool drawn[ROWS];
        lg_draw_half(&units, 0, resample, drawn);
        int set = 0;
        for (int i = 0; i < ROWS; i++) {
            set |= drawn[i] << i;
        }
        counts[set]++;
    }
    for (unsigned set = 0; set < 1 << ROWS; set++) { /* ten pairs are possible */
        const bool possible = __builtin_popcount(set) == 2 && !(set & 2);
        ASSERT_NEAR((double)counts[set], possible ? DRAWS / 10.0 : 0, possible ? 120 : 0);
    }
    lg_free_units(&units);
}

/* The root mean square of its errors, against the fold's own columns in extended precision. */
static double gram_error(const lg_problem *fold) {
    double squares = 0;
    for (int64_t j = 0; j < fold->cols; j++) {
        for (int64_t k = 0; k < fold->cols; k++) {
            long double sum = 0;
            for (int64_t i = 0; i < fold->rows; i++) {
                const long double root = fold->weighting.root_weights[i];
                sum += root * root * ((long double)element(fold->x, i, j) - fold->centre[j]) *
                       ((long double)element(fold->x, i, k) - fold->centre[k]);
            }
            const long double exact = sum * fold->scale[j] * fold->scale[k];
            squares += pow((double)(lg_column(fold->gram.room, j)[k] - exact), 2);
        }
    }
    return sqrt(squares) / (double)fold->cols;
}

static void never_cancel(void *context) { (void)context; }

Test(selection_steps, a_shared_gram_matrix_is_as_exact_as_the_certificate_assumes) {
    enum { ROWS = 1500, COLS = 12, HELD = ROWS / 3 };
    static double weights[2][ROWS];
    static int32_t held[HELD];
    for (uint64_t seed = 0; seed < 6; seed++) {
        problem p = random_problem(seed % 3 ? ONE_FACTOR : SPECTRA, ROWS, COLS, seed);
        double *x = (double *)p.x.data;
        uint64_t state = seed;
        for (int32_t i = 0; i < ROWS; i++) {
            weights[0][i] = seed % 2 ? 0.5 + draw(&state) : 1;
            weights[1][i] = i % 3 ? weights[0][i] : 0;
            held[i / 3] = i - i % 3;
            x[i] += 1e6 + (i % 3 ? 0 : 0.5);
            x[ROWS + i] += i == 3 ? 1e5 : 0;
            x[2 * ROWS + i] = i % 3 ? 0.1 : 0;
        }
        lassogrid_error error = {0};
        lg_backend *cpu = lg_cpu_open(&(lg_backend_config){
            .threads = 1 + (int)seed % 3, .error = &error, .poll = never_cancel});
        p.options.intercept = seed < 4;
        lassogrid_options of_fold = p.options;
        p.options.weights = seed % 2 ? weights[0] : NULL;
        of_fold.weights = weights[1];
        lg_problem whole, fold;
        cr_assert(lg_stage_problem(&whole, cpu, &p.x, &p.y, &p.options, true));
        cr_assert(lg_stage_problem(&fold, cpu, &p.x, &p.y, &of_fold, false));
        cr_assert(lg_share_gram(&fold, &whole, &(lg_sample){&p.x, NULL, held, HELD}));
        cr_assert_lt(gram_error(&fold), lg_gram_noise(0), "seed %lu", seed);
        lg_close_problem(&fold);
        lg_close_problem(&whole);
        cpu->ops->close(cpu);
        free_problem(&p);
    }
}

/* The mean product of two columns of a half, centred. Column x.cols is y. */
static double covariance(const problem *p, const bool *drawn, int64_t j, int64_t k) {
    long double mass = 0, sums[3] = {0};
    for (int64_t i = 0; i < p->x.rows; i++) {
        const long double v = drawn[i] * p->options.weights[i];
        const long double a = j < p->x.cols ? element(&p->x, i, j) : element(&p->y, i, 0);
        const long double b = k < p->x.cols ? element(&p->x, i, k) : element(&p->y, i, 0);
        mass += v;
        sums[0] += v * a;
        sums[1] += v * b;
        sums[2] += v * a * b;
    }
    return (double)((sums[2] - sums[0] * sums[1] / mass) / mass);
}

/* The same of a surrogate, against a feature that is listed or y. */
static double mean_product(const lg_surrogate *m, int64_t j, int64_t k) {
    const int64_t *start = m->x.start, *row = m->x.index;
    const double *x = m->x.data, *other = k < m->x.cols ? x + start[k] : m->y.data;
    double sum = 0;
    for (int64_t at = start[j]; at < start[j + 1]; at++) {
        sum += k == m->x.cols || row[at] < start[k + 1] - start[k] ? x[at] * other[row[at]] : 0;
    }
    return sum / (double)m->x.rows;
}

Test(selection_steps, a_surrogate_has_the_products_of_its_half_or_declines) {
    enum { ROWS = 333, COLS = 401, TWIN = 9 };
    static const int32_t listed[] = {400, 2, TWIN};
    static double weights[ROWS];
    bool drawn[ROWS];
    problem p = random_problem(CORRELATED, ROWS, COLS, 1);
    lassogrid_error error = {0};
    lg_units units;
    cr_assert(lg_find_units(&units, ROWS, NULL, NULL, &error));
    lg_draw_half(&units, 0, 0, drawn);
    for (int64_t i = 0; i < ROWS; i++) {
        weights[i] = (double)(i % 4);
        ((double *)p.x.data)[TWIN * ROWS + i] = drawn[i] ? element(&p.x, i, 0) : 0;
    }
    p.options.weights = weights;
    p.options.standardize = false;
    lg_backend *cpu =
        lg_cpu_open(&(lg_backend_config){.threads = 1, .error = &error, .poll = never_cancel});
    lg_problem whole;
    lg_halving halving;
    lg_half half;
    cr_assert(lg_stage_problem(&whole, cpu, &p.x, &p.y, &p.options, false) &&
              lg_open_halving(&halving, &whole, 3) &&
              lg_open_half(&half, &halving, &units, drawn, &error));
    for (int64_t count = 1; count <= COUNT(listed); count++) {
        lg_surrogate m;
        cr_assert(lg_list_selected(&half, &halving, listed, count, 1) &&
                  lg_sum_halves(&halving, &half, 1, &(lg_passes){.pool = {cpu, NULL}}));
        const bool is_open = lg_open_surrogate(&m, &halving, &half, cpu);
        cr_assert_eq(is_open, listed[count - 1] != TWIN);
        for (int64_t at = 0; is_open && at < COLS * (count + 1); at++) {
            const int64_t j = at % COLS, k = at / COLS < count ? listed[at / COLS] : COLS;
            ASSERT_NEAR(mean_product(&m, j, k), covariance(&p, drawn, j, k), 1e-10);
        }
        lg_close_surrogate(&m);
    }
    cr_assert_eq(error.status, LASSOGRID_OK);
    lg_close_half(&half);
    lg_close_halving(&halving);
    lg_close_problem(&whole);
    cpu->ops->close(cpu);
    lg_free_units(&units);
    free_problem(&p);
}

static int32_t *classes_by_remainder(int64_t rows, const double *weights) {
    int32_t *classes = malloc((size_t)rows * sizeof *classes);
    for (int64_t i = 0; classes && i < rows; i++) {
        classes[i] = weights && weights[i] == 0 ? -1 : i % 29 == 0 ? 3 : i % 7 == 0 ? 0 : 1;
    }
    return classes;
}

static int64_t spread_of(const int64_t *counts, int folds) {
    int64_t least = INT64_MAX, most = 0;
    for (int k = 0; k < folds; k++) {
        least = counts[k] < least ? counts[k] : least;
        most = counts[k] > most ? counts[k] : most;
    }
    return most - least;
}

/* Groups have up to 8 rows, by which the commoner classes may be uneven. */
Test(selection_steps, folds_and_halves_share_out_each_class) {
    enum { ROWS = 201, FOLDS = 6, CLASSES = 4 };
    int64_t groups[ROWS];
    double weights[ROWS];
    for (int64_t i = 0; i < ROWS; i++) {
        groups[i] = i * i % 1009 % 67;
        weights[i] = i % 11 != 5;
    }
    int32_t *classes = classes_by_remainder(ROWS, weights);
    for (uint64_t seed = 0; seed < 20; seed++) {
        const bool is_grouped = seed % 2;
        lassogrid_error error = {0};
        lg_units units;
        int32_t fold[ROWS];
        bool drawn[ROWS];
        cr_assert(lg_find_units(&units, ROWS, is_grouped ? groups : NULL, weights, &error) &&
                  lg_stratify(&units, classes_by_remainder(ROWS, weights), &error) &&
                  lg_deal_folds(&units, FOLDS, seed, fold, &error));
        lg_draw_half(&units, seed, 0, drawn);
        int64_t counts[CLASSES + 1][FOLDS] = {0}, halves[CLASSES + 1][2] = {0}, units_drawn = 0;
        for (int64_t i = 0; i < ROWS; i++) {
            counts[CLASSES][fold[i]]++;
            units_drawn += i < units.count && drawn[i];
            if (classes[i] >= 0) {
                counts[classes[i]][fold[i]]++;
                halves[classes[i]][drawn[units.of_row[i]]]++;
            }
            for (int64_t j = 0; is_grouped && j < i; j++) {
                cr_assert(groups[i] != groups[j] || fold[i] == fold[j]);
            }
        }
        cr_assert_eq(units_drawn, units.weighted / 2);
        cr_assert(spread_of(counts[3], FOLDS) <= 1 && spread_of(halves[3], 2) <= 1, "the rarest");
        for (int k = 0; k <= CLASSES; k++) {
            cr_assert_leq(spread_of(counts[k], FOLDS),
                          !is_grouped ? 1
                          : k == 0    ? 2
                                      : 10,
                          "class %d: %ld", k, spread_of(counts[k], FOLDS));
            cr_assert(is_grouped || spread_of(halves[k], 2) <= 1);
        }
        lg_free_units(&units);
    }
    free(classes);
}
