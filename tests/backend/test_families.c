/* The rows' part of a pass for each family and for joint targets, against their definitions. */
#include "families/pass.h"
#include "fixture.h"

#include <float.h>

DEVICE_SUITE(families);

typedef long double real;

enum { CLASSES = 3 };

/* Empty, single, and either side of a warp, of a core's run and of a block. The last has enough
 * rows, and the one before it enough columns, to be shared among threads. */
static const extent SIZES[] = {{5, 0}, {1, 1}, {33, 2}, {257, 3}, {200, 70}, {2100, 6}};

typedef struct {
    lassogrid_family family;
    int64_t outputs;
} kind;

static const kind KINDS[] = {{LASSOGRID_BINOMIAL, 1},          {LASSOGRID_POISSON, 1},
                             {LASSOGRID_MULTINOMIAL, CLASSES}, {LASSOGRID_GAUSSIAN, 1},
                             {LASSOGRID_BINOMIAL, 2},          {LASSOGRID_POISSON, 3},
                             {LASSOGRID_GAUSSIAN, 4}};

typedef struct {
    lg_loss_rows host, device;
} loss;

static double field(const loss *l, int64_t number, int64_t i) {
    return lg_row_field(&l->host, number)[i];
}

/* The outputs that share a y. */
static int64_t width_of(const loss *l) {
    return l->host.family == LASSOGRID_MULTINOMIAL ? CLASSES : 1;
}

static int64_t y_field(int64_t outputs, int64_t target) {
    return target == 0 ? LG_ROW_Y : LG_ROW_FIELDS + 2 * outputs + 2 * (target - 1);
}

/* Some rows have no weight, and some classes are far out. */
static loss random_loss(kind of, int64_t rows) {
    const lassogrid_family family = of.family;
    const int64_t outputs = of.outputs, targets = family == LASSOGRID_MULTINOMIAL ? 1 : outputs;
    const pair fields = random_pair(rows, LG_ROW_FIELDS + 2 * outputs + 2 * (targets - 1));
    const lg_matrix m = fields.host;
    for (int64_t i = 0; i < rows; i++) {
        const double root = AT(m, i, LG_ROW_ROOT) = i % 7 == 3 ? 0 : exp(noise()) / sqrt(rows);
        AT(m, i, LG_ROW_INVERSE) = root > 0 ? 1 / root : 0;
        for (int64_t k = 0; k < targets; k++) {
            const double y = AT(m, i, y_field(outputs, k)) =
                random_below(CLASSES) * (family == LASSOGRID_BINOMIAL ? 0.5 : 1);
            AT(m, i, y_field(outputs, k) + 1) =
                family == LASSOGRID_BINOMIAL ? lg_binomial_constant(y) : lg_poisson_constant(y);
        }
        AT(m, i, LG_ROW_FIELDS) *=
            i % 50 == 9 && family != LASSOGRID_POISSON && family != LASSOGRID_GAUSSIAN ? 900 : 3;
        double rest = 1;
        for (int64_t k = 0; k < outputs; k++) {
            rest -= AT(m, i, LG_ROW_FIELDS + outputs + k) =
                k == CLASSES - 1 ? rest : rest * fabs(noise());
        }
    }
    push(fields);
    return (loss){{family, rows, outputs, m.data, m.ld},
                  {family, rows, outputs, fields.device.data, fields.device.ld}};
}

/* D·u, at one place of a column. */
static double bent(const loss *l, const double *u, int64_t at) {
    const int64_t rows = l->host.rows, outputs = l->host.outputs, i = at % rows;
    const double own = field(l, LG_ROW_FIELDS + outputs + at / rows, i);
    double sum = own * u[at];
    for (int64_t k = 0; width_of(l) > 1 && k < outputs; k++) {
        sum -= own * field(l, LG_ROW_FIELDS + outputs + k, i) * u[k * rows + i];
    }
    return sum;
}

Test(families, bend) {
    for (size_t trial = 0; trial < COUNT(KINDS) * COUNT(SIZES); trial++) {
        const extent e = SIZES[trial / COUNT(KINDS)];
        const loss l = random_loss(KINDS[trial % COUNT(KINDS)], e.rows);
        const pair m = random_pair(e.rows * l.host.outputs, e.cols);
        const lg_matrix expected = zeros(m.host.rows, e.cols);
        FOR_EACH_ELEMENT(at, j, expected) {
            AT(expected, at, j) = bent(&l, lg_column(m.host, j), at);
        }
        RUN(bend, &l.device, m.device);
        assert_matrices_close(pull(m), expected, 1e-15);
    }
}

/* For one row and target, the means and what was seen. The binomial has its other class second. */
typedef struct {
    double means[CLASSES], seen[CLASSES], loss;
    int count;
} row_fit;

static row_fit fit_row(const loss *l, const double *u, int64_t i, int64_t target) {
    const lassogrid_family family = l->host.family;
    const double y = field(l, y_field(l->host.outputs, target), i);
    row_fit r = {.seen = {y, 1 - y}, .count = family == LASSOGRID_BINOMIAL ? 2 : width_of(l)};
    real eta[CLASSES] = {0}, sum = 0;
    for (int k = 0; k < width_of(l); k++) {
        eta[k] = field(l, LG_ROW_FIELDS + target + k, i) +
                 u[(target + k) * l->host.rows + i] * field(l, LG_ROW_INVERSE, i);
        r.seen[k] = family == LASSOGRID_MULTINOMIAL ? y == k : y;
    }
    if (family == LASSOGRID_GAUSSIAN) {
        r.means[0] = eta[0];
        r.loss = (y - eta[0]) * (y - eta[0]) / 2;
        return r;
    }
    for (int k = 0; k < r.count; k++) {
        sum += eta[k] = expl(eta[k]);
    }
    for (int k = 0; k < r.count; k++) {
        const real mean = family == LASSOGRID_POISSON ? eta[k] : eta[k] / sum;
        r.means[k] = mean;
        r.loss += (r.seen[k] > 0 ? r.seen[k] * logl(r.seen[k] / mean) : 0) + mean - r.seen[k];
    }
    return r;
}

/* A dual point is another mean for each row: one near it, or else anything with the same sum. */
static void shift_means(const row_fit *r, bool is_near, double *shifted) {
    const int from = random_below(r->count), to = (from + 1) % r->count;
    const double moved = noise() * (is_near ? 0.3 * fmin(r->means[from], r->means[to]) : 1.5);
    for (int k = 0; k < r->count; k++) {
        shifted[k] = r->means[k] + (k == to ? moved : k == from ? -moved : 0);
    }
}

/* Fills a column's θ and next response. The gap is the divergence of the nearest means that are
 * allowed, and the stray is no more than the distance to them. */
static lg_pass_sums expect_column(const loss *l, const double *u, bool is_near, double *theta,
                                  double *next) {
    lg_pass_sums sums = {0};
    const bool is_gaussian = l->host.family == LASSOGRID_GAUSSIAN;
    for (int64_t place = 0; place < l->host.rows * l->host.outputs / width_of(l); place++) {
        const int64_t i = place % l->host.rows;
        const row_fit r = fit_row(l, u, i, place / l->host.rows);
        const double root = field(l, LG_ROW_ROOT, i);
        double shifted[CLASSES];
        shift_means(&r, is_near, shifted);
        sums.loss += root * root * r.loss;
        for (int k = 0; k < r.count; k++) {
            const double p = fmax(r.means[k], 1e-130);
            const double q =
                is_gaussian ? shifted[k] : fmax(0, r.count == 1 ? shifted[k] : fmin(1, shifted[k]));
            sums.gap +=
                root * root *
                (is_gaussian ? pow(q - r.means[k], 2) / 2 : (q > 0 ? q * log(q / p) : 0) - q + p);
            if (k < width_of(l)) {
                const int64_t at = k * l->host.rows + place;
                theta[at] = root * (r.seen[k] - shifted[k]);
                next[at] = root * (r.seen[k] - r.means[k]) + bent(l, u, at);
                sums.squares += theta[at] * theta[at];
                sums.stray += pow(root * fmin(0, shifted[k] - q), 2);
            }
        }
    }
    return sums;
}

/* Odd columns have dual points that stray. With `in_place`, the next responses replace the old. */
static void check_weigh(kind of, extent e, bool in_place) {
    const lassogrid_family family = of.family;
    const loss l = random_loss(of, e.rows);
    const int64_t length = e.rows * l.host.outputs;
    const pair fits = random_pair(length, e.cols), references = random_pair(length, 3);
    const pair responses = random_pair(length, 2 * e.cols);
    const lg_matrix thetas = zeros(length, e.cols), next = zeros(length, e.cols);
    lg_pass_blends *blends = room(e.cols, sizeof *blends);
    lg_pass_sums *expected = room(2 * e.cols, sizeof *expected), *found = expected + e.cols;
    FOR_EACH_ELEMENT(at, j, fits.host) {
        AT(fits.host, at, j) *= field(&l, LG_ROW_ROOT, at % e.rows);
    }
    for (int32_t j = 0; j < e.cols; j++) {
        const double *u = lg_column(fits.host, j), t = in_place ? 0 : 0.25;
        blends[j] = (lg_pass_blends){{j, (int32_t)e.cols + j, t}, {j % 3, (j + 1) % 3, 0.6}};
        expected[j] = expect_column(&l, u, j % 2 == 0, lg_column(thetas, j), lg_column(next, j));
        for (int64_t at = 0; at < length; at++) {
            const double theta = AT(thetas, at, j), other = AT(responses.host, at, e.cols + j);
            AT(responses.host, at, j) = (theta + bent(&l, u, at) - t * other) / (1 - t);
            expected[j].distance +=
                pow(theta - blended(references.host, at, blends[j].reference), 2);
        }
    }
    push(fits);
    push(responses);
    const lg_pass pass = {fits.device,
                          in_place ? lg_columns(responses.device, 0, e.cols) : (lg_matrix){0},
                          responses.device, references.device};
    cr_assert(RUN(weigh, &l.device, &pass, blends, found), "%s", failure.message);
    assert_matrices_close(pull(fits), thetas, 1e-14);
    assert_matrices_close(pull(responses), in_place ? next : responses.host, 1e-14);
    for (int64_t j = 0; j < e.cols; j++) {
        const lg_pass_sums f = found[j], x = expected[j];
        assert_close(f.loss, x.loss, 1e-13, "the loss");
        assert_close(f.squares, x.squares, 1e-13, "the squares");
        assert_close(f.distance, x.distance, 1e-13, "the distance");
        if (family == LASSOGRID_GAUSSIAN) { /* whose gap is no bound, but exact */
            assert_close(f.gap, x.gap, 1e-13, "the gap");
            assert_close(f.stray, 0, 0, "the stray");
            continue;
        }
        /* Where a multinomial's means stray, others than the nearest may stand in for them. */
        const bool bounds_gap = f.gap >= x.gap || (family == LASSOGRID_MULTINOMIAL && x.stray > 0);
        if (!bounds_gap || !(f.stray >= x.stray * (1 - 1e-12)) ||
            (j % 2 == 0 && !(f.gap <= 3 * x.gap && f.stray <= 1e-25))) {
            cr_assert_fail("family %d, %ld rows, column %ld: gap %g for %g, stray %g for %g",
                           family, e.rows, j, f.gap, x.gap, f.stray, x.stray);
        }
    }
}

Test(families, weigh) {
    for (size_t trial = 0; trial < COUNT(KINDS) * COUNT(SIZES); trial++) {
        check_weigh(KINDS[trial % COUNT(KINDS)], SIZES[trial / COUNT(KINDS)], trial % 2);
    }
}

static void assert_within_roundings(double found, real expected, const char *name, double x) {
    if (!(fabsl(found - expected) <= 3 * DBL_EPSILON * fabsl(expected))) {
        cr_assert_fail("%s(%a) is %.17g, not %.17Lg", name, x, found, expected);
    }
}

/* As the host compiles them; `weigh` has the device's. */
Test(families, exp_and_log_are_within_a_few_roundings_of_libm) {
    for (int trial = 0; trial < 20000; trial++) {
        const double x = trial % 2 ? LG_MOST_EXPONENT * noise() : ldexp(noise(), -trial % 61);
        const double positive = trial % 2 ? exp(700 * noise()) : 1 + x, t = fmod(fabs(x), 1);
        assert_within_roundings(lg_exp(x), expl(x), "exp", x);
        assert_within_roundings(lg_log(positive), logl(positive), "log", positive);
        assert_within_roundings(lg_log1p(t), log1pl(t), "log1p", t);
    }
    const double edges[] = {DBL_MIN, 1e-130, 0.414, 0.5, M_SQRT1_2, nextafter(M_SQRT1_2, 0), 1};
    for (size_t k = 0; k < COUNT(edges); k++) {
        assert_within_roundings(lg_log(edges[k]), logl(edges[k]), "log", edges[k]);
        assert_within_roundings(lg_log1p(edges[k]), log1pl(edges[k]), "log1p", edges[k]);
    }
    assert_within_roundings(lg_log(DBL_MAX), logl(DBL_MAX), "log", DBL_MAX);
    assert_within_roundings(lg_exp(INFINITY), expl(LG_MOST_EXPONENT), "exp", INFINITY);
    assert_within_roundings(lg_exp(-1e300), expl(-LG_MOST_EXPONENT), "exp", -1e300);
    cr_assert(lg_exp(0) == 1 && lg_log1p(0) == 0);
}
