/* A model's errors are the last model's, less the columns times the difference in coefficients. So
 * their squares are a quadratic form in the Gram matrix of those columns, a constant and the last
 * model's errors. Along a path that model fits best, and little cancels. Joint targets share
 * the columns, and each has errors of its own. */
#include "backend/gram.h"
#include "backend/host_algebra.h"
#include "base/vectors.h"
#include "selection/prediction.h"

#include <stdlib.h>

/* With fewer, predictions cost no more. */
enum { FEWEST_ROWS = 256, ROWS_PER_TERM = 8, MODELS_PER_TERM = 2 };
/* The most that terms may exceed their sum by, which leaves it 11 digits. */
static const double MOST_CANCELLED = 1e5;

typedef struct {
    const lg_prediction *request;
    const int32_t *features;
    int64_t used, outputs, terms; /* the terms are the features, the constant and the errors */
    /* By feature. A column is (x − shift)·scale, which is in the errors' unit. */
    double *shift, *scale;
    double *y_shift; /* by output */
    lg_matrix forms; /* terms × models: what multiplies each term in a model's errors */
} summing;

static double weight_at(const lg_prediction *p, int64_t place) {
    return p->weights ? p->weights[lg_sample_row(&p->sample, place)] : 1;
}

/* The shifts are the values of the heaviest row. */
static void find_shifts(summing *s) {
    const lg_prediction *p = s->request;
    int64_t heaviest = 0;
    for (int64_t place = 1; p->weights && place < p->sample.count; place++) {
        heaviest = weight_at(p, place) > weight_at(p, heaviest) ? place : heaviest;
    }
    lg_read_sample(&p->sample, heaviest, s->features, lg_dense(s->shift, 1, s->used));
    for (int64_t k = 0; k < s->outputs; k++) {
        s->y_shift[k] = lg_element(p->y, lg_sample_row(&p->sample, heaviest), k);
    }
}

static const double *last_form(const summing *s, int64_t output) {
    return lg_column(s->forms, s->forms.cols - s->outputs + output);
}

/* So far the last terms are y. */
static void fill_forms(const summing *s, const double *intercepts, lg_matrix table) {
    const double unit = s->request->unit;
    for (int64_t j = 0; j < s->used; j++) {
        const double *w = lg_column(table, j);
        const double largest = fabs(w[lg_place_of_largest(table.rows, w, 1)]);
        s->scale[j] = unit * largest;
        for (int64_t model = 0; model < table.rows; model++) {
            lg_column(s->forms, model)[j] = largest > 0 ? -w[model] / largest : 0;
        }
    }
    for (int64_t model = 0; model < table.rows; model++) {
        long double error = (long double)s->y_shift[model % s->outputs] - intercepts[model];
        for (int64_t j = 0; j < s->used; j++) {
            error -= (long double)lg_column(table, j)[model] * s->shift[j];
        }
        lg_column(s->forms, model)[s->used] = unit * (double)error;
        for (int64_t k = 0; k < s->outputs; k++) {
            lg_column(s->forms, model)[s->used + 1 + k] = k == model % s->outputs;
        }
    }
}

LG_VECTORISED static void fill_panel(const void *context, int64_t first, int64_t first_col,
                                     lg_matrix panel) {
    (void)first_col;
    const summing *s = context;
    const lg_prediction *p = s->request;
    double *restrict roots = lg_column(panel, s->used);
    for (int64_t i = 0; i < panel.rows; i++) {
        roots[i] = sqrt(weight_at(p, first + i) / p->mass);
    }
    for (int64_t k = 0; k < s->outputs; k++) {
        double *restrict errors = lg_column(panel, s->used + 1 + k);
        const double shift = s->y_shift[k], constant = last_form(s, k)[s->used];
        for (int64_t i = 0; i < panel.rows; i++) {
            const double y = lg_element(p->y, lg_sample_row(&p->sample, first + i), k);
            errors[i] = roots[i] * (p->unit * (y - shift) + constant);
        }
    }
    lg_read_sample(&p->sample, first, s->features, lg_columns(panel, 0, s->used));
    for (int64_t j = 0; j < s->used; j++) {
        const double shift = s->shift[j], scale = s->scale[j];
        double *restrict column = lg_column(panel, j);
        for (int64_t i = 0; i < panel.rows; i++) {
            column[i] = (column[i] - shift) * scale * roots[i];
        }
        for (int64_t k = 0; k < s->outputs; k++) {
            double *restrict errors = lg_column(panel, s->used + 1 + k);
            const double factor = last_form(s, k)[j];
            for (int64_t i = 0; i < panel.rows; i++) {
                errors[i] += factor * column[i];
            }
        }
    }
}

/* `products` has a column more than the forms. NaN fails the test. */
static bool evaluate_forms(const summing *s, lg_matrix gram, double *products, double *squares) {
    const int terms = (int)s->terms, models = (int)s->forms.cols;
    for (int64_t model = 0; model < models; model++) {
        const double *last = last_form(s, model % s->outputs);
        for (int64_t j = 0; j <= s->used; j++) {
            lg_column(s->forms, model)[j] -= last[j];
        }
    }
    lg_mirror_gram(gram, 0, 1);
    lg_host_multiply(lg_dense(products, terms, models), gram, LG_NEITHER, s->forms);
    double *norms = products + s->terms * models;
    for (int64_t j = 0; j < terms; j++) {
        norms[j] = sqrt(lg_column(gram, j)[j]);
    }
    bool is_exact = true;
    for (int64_t i = 0; is_exact && i < models / s->outputs; i++) {
        double bound = squares[i] = 0;
        for (int64_t model = i * s->outputs; model < (i + 1) * s->outputs; model++) {
            const double *form = lg_column(s->forms, model);
            double size = 0;
            for (int64_t j = 0; j < terms; j++) {
                size += fabs(form[j]) * norms[j];
            }
            bound += size * size;
            squares[i] += lg_dot(terms, form, products + model * terms);
        }
        is_exact = bound <= MOST_CANCELLED * squares[i] && isfinite(squares[i]);
    }
    return is_exact;
}

bool lg_squares_by_gram(const lg_prediction *request, int64_t first, const int32_t *features,
                        lg_matrix table, double *squares) {
    const int64_t rows = request->sample.count, outputs = lg_outputs_of(request->solutions);
    const int64_t terms = table.cols + 1 + outputs, models = table.rows;
    if (lg_needs_fits(request) || rows < lg_imax(FEWEST_ROWS, ROWS_PER_TERM * terms) ||
        models < MODELS_PER_TERM * terms) {
        return false;
    }
    const double work = (double)rows * (double)terms * (double)(terms + 24);
    const int team = (int)lg_imin(lg_imin(lg_team(request->config->threads, work), LG_BLAS_CALLERS),
                                  lg_imax(1, rows / LG_PANEL_DEPTH));
    summing s = {request, features, table.cols, outputs, .terms = terms};
    lg_gram_sum sum = {lg_dense(NULL, terms, terms), rows, fill_panel, &s, team,
                       .spare_bytes = INFINITY};
    double *room = lg_allocate(request->config->error,
                               lg_gram_room(&sum) + terms * (3 + 2 * models + terms), sizeof *room);
    if (!room) {
        return false;
    }
    s.shift = room + lg_gram_room(&sum);
    s.y_shift = s.shift + s.used;
    s.scale = s.shift + terms;
    s.forms = lg_dense(s.scale + terms, terms, models);
    sum.sums.data = lg_column(s.forms, models);
    find_shifts(&s);
    fill_forms(&s, request->solutions->intercept + first, table);
    const bool done = lg_sum_gram(&sum, room, request->config) &&
                      evaluate_forms(&s, sum.sums, lg_column(sum.sums, terms), squares);
    free(room);
    return done;
}
