/* Preconditioned conjugate gradients. A group of λ shares each pass over X.
 *
 * On a coarse copy of X, the gradient drifts from the true one as w moves. It is renewed from X
 * itself before that drift is a large part of it, and the search goes on in the same direction. */
#include "solvers/ridge/krylov.h"

#include "base/vectors.h"

#include <string.h>

enum { GROUP = 8 }; /* a product with more costs about as much for each */
/* The gradient is renewed when it is down to so many times its drift. If that is needed too often,
 * the copy is too coarse, and the caller goes on without it. */
static const double CLEARANCE = 10;
enum { MOST_RENEWALS = 8 };

/* One λ's system and vectors. */
typedef struct {
    lg_krylov *krylov;
    double lambda;
    double *w, *direction, *image;
    double *inverse;                 /* of the preconditioner */
    double *descent, *descent_image; /* the gradient times that */
    double weighted;                 /* the product of the two */
    double kept;                     /* the last direction's share in this one */
    double penalty;                  /* its curvature along the direction */
    double excess;
    double drift_squares; /* in units of the copy's coarseness */
    bool is_stale;
    int renewals;
} search;

/* Judges the descent, and finds the next direction but not its image. */
LG_VECTORISED static void turn(search *s) {
    const int64_t count = s->krylov->ridge->all.count;
    const double *squares = s->krylov->squares, *penalties = s->krylov->penalties;
    const double lambda = s->lambda, *inverse = s->inverse, *descent = s->descent, *w = s->w;
    double *direction = s->direction, residual = 0, weighted = 0, size = 0, penalty = 0;
#pragma omp simd reduction(+ : residual, weighted, size)
    for (int64_t j = 0; j < count; j++) {
        const double gradient = descent[j] / inverse[j], pull = lambda * w[j];
        residual += gradient * gradient * squares[j];
        weighted += gradient * descent[j];
        size += pull * penalties[j] * pull;
    }
    const double kept = s->kept = s->weighted > 0 ? weighted / s->weighted : 0;
#pragma omp simd reduction(+ : penalty)
    for (int64_t j = 0; j < count; j++) {
        direction[j] = descent[j] + kept * direction[j];
        penalty += lambda * direction[j] * penalties[j] * direction[j];
    }
    s->weighted = weighted;
    s->penalty = penalty;
    s->drift_squares = s->drift_squares > 0 ? s->drift_squares : residual;
    const double drift = s->krylov->coarseness * sqrt(s->drift_squares);
    s->excess =
        residual == 0 ? 0 : lg_residual_excess(s->krylov, sqrt(residual) + drift, sqrt(size));
    s->is_stale = sqrt(residual) < CLEARANCE * drift &&
                  lg_residual_excess(s->krylov, 2 * drift, sqrt(size)) > 1;
}

/* The errors of Z·v and of Zᵀ·(Z·v) are each spread evenly over the rows' directions. */
static void add_drift(search *s, double length, double fit_squares) {
    const lg_ridge *ridge = s->krylov->ridge;
    const double squares = fit_squares + lg_dot(ridge->all.count, s->direction, s->direction);
    s->drift_squares += length * length * squares * (double)(1 + ridge->free.count) /
                        (double)ridge->all.problem->rows;
}

static void renew(search *s) {
    lg_find_true_gradient(s->krylov, s->lambda, s->w, s->descent_image, s->descent);
    for (int64_t j = 0; j < s->krylov->ridge->all.count; j++) {
        s->descent[j] *= s->inverse[j];
    }
    s->drift_squares = 0;
    s->renewals++;
}

LG_VECTORISED static void take_step(search *s, int64_t image_length) {
    const int64_t count = s->krylov->ridge->all.count;
    const double *penalties = s->krylov->penalties, *direction = s->direction;
    const double *inverse = s->inverse, *descent_image = s->descent_image, kept = s->kept;
    double *w = s->w, *descent = s->descent, *image = s->image;
#pragma omp simd
    for (int64_t i = 0; i < image_length; i++) {
        image[i] = descent_image[i] + kept * image[i];
    }
    const double fit_squares = lg_fit_squares(s->krylov, direction, image);
    const double curvature = fit_squares + s->penalty;
    if (!(curvature > 0) || s->renewals > MOST_RENEWALS) { /* the gap will tell */
        s->excess = 0;
        return;
    }
    const double length = s->weighted / curvature, pull = length * s->lambda;
#pragma omp simd
    for (int64_t j = 0; j < count; j++) {
        w[j] += length * direction[j];
        descent[j] -= pull * (inverse[j] * penalties[j]) * direction[j];
    }
    if (s->is_stale) {
        renew(s);
    } else if (s->krylov->coarseness > 0) {
        add_drift(s, length, fit_squares);
    }
    lg_add_product(s->krylov, image, s->is_stale ? 0 : -length, inverse, descent, s->descent_image);
    turn(s);
}

/* The descent holds the gradient so far. */
LG_VECTORISED static void begin(search *s, double least, int64_t image_length) {
    const int64_t count = s->krylov->ridge->all.count, free = s->krylov->ridge->free.count;
    const double *squares = s->krylov->squares, lambda = s->lambda;
    double *inverse = s->inverse, *descent = s->descent;
#pragma omp simd
    for (int64_t j = 0; j < count; j++) {
        const double diagonal = lg_max(squares[j], least) + lambda;
        inverse[j] = j < free ? 1 : lg_max(squares[j] / diagonal, DBL_MIN);
        descent[j] *= inverse[j];
    }
    memset(s->direction, 0, (size_t)count * sizeof(double));
    memset(s->image, 0, (size_t)image_length * sizeof(double));
    turn(s);
}

/* `times` is the work that is left, in groups like this one. */
static void run_group(search *group, lg_matrix descents, lg_matrix images, double times) {
    lg_krylov *krylov = group->krylov;
    for (bool first = true; !krylov->gave_up; first = false) {
        while (descents.cols > 0 && group[descents.cols - 1].excess <= 1) {
            images.cols = --descents.cols;
        }
        if (descents.cols == 0 || !lg_find_images(krylov, descents, images, first)) {
            return;
        }
        double worst = 0;
        for (search *s = group; s < group + descents.cols; s++) {
            if (!(s->excess <= 1)) {
                take_step(s, images.rows);
            }
            worst = isnan(worst) || s->excess <= worst ? worst : s->excess;
        }
        lg_judge_progress(krylov, worst, times);
    }
}

void lg_run_conjugate(lg_krylov *krylov, const double *lambdas, lg_matrix w, lg_matrix gradients,
                      double least) {
    for (int64_t first = 0; first < w.cols; first += GROUP) {
        const int64_t count = lg_imin(GROUP, w.cols - first), size = w.rows;
        const int64_t length = lg_begin_method(krylov, count);
        double *room =
            lg_host_room(krylov->pool, &krylov->vector_room, 2 * count * (size + length), 8);
        if (!room || !lg_healthy(krylov->pool->backend)) {
            return;
        }
        const lg_matrix vectors = lg_dense(room, size, 2 * count);
        const lg_matrix images = lg_dense(room + 2 * count * size, length, 2 * count);
        search group[GROUP];
        for (int64_t k = 0; k < count; k++) {
            group[k] = (search){krylov,
                                lambdas[first + k],
                                .w = lg_column(w, first + k),
                                .direction = lg_column(vectors, k),
                                .image = lg_column(images, count + k),
                                .inverse = lg_column(vectors, count + k),
                                .descent = lg_column(gradients, first + k),
                                .descent_image = lg_column(images, k)};
            begin(&group[k], least, length);
        }
        /* Larger λ take about half as long. */
        run_group(group, lg_columns(gradients, first, count), lg_columns(images, 0, count),
                  1 + 0.5 * (double)(w.cols - first - count) / GROUP);
    }
}
