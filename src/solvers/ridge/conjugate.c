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
/* The first directions hold any outlying eigenvalues, which the copy's rounding would bring back
 * again and again. They are kept if the first one's curvature is so many times the usual. */
static const double OUTLYING = 8;
enum { MOST_KEPT = 32 };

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
    lg_matrix early; /* those directions, each above its image, with a curvature of 1 */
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

/* Takes out of a direction, and its image, their shares of the early ones. */
static void conjugate_to_early(search *s, int64_t rows) {
    const int64_t count = s->early.rows - rows;
    const lg_matrix early = s->early;
    double shares[MOST_KEPT] = {0}, *pull = lg_column(early, MOST_KEPT);
    for (int64_t j = 0; j < count; j++) {
        pull[j] = s->lambda * s->krylov->penalties[j] * s->direction[j];
    }
    memcpy(pull + count, s->image, (size_t)rows * sizeof *pull);
    lg_add_dots(shares, -1, early.data, early.rows, early.cols, early.ld, pull);
    lg_add_mix(s->direction, 1, early.data, count, early.cols, early.ld, shares, 1);
    lg_add_mix(s->image, 1, early.data + count, rows, early.cols, early.ld, shares, 1);
    s->penalty = 0;
    for (int64_t j = 0; j < count; j++) {
        s->penalty += s->lambda * s->krylov->penalties[j] * s->direction[j] * s->direction[j];
    }
}

static void keep_early(search *s, int64_t rows, double fit_squares) {
    lg_krylov *krylov = s->krylov;
    const int64_t count = krylov->ridge->all.count, length = count + rows;
    const double usual =
        lg_dot(count, s->direction, s->direction) * (1 + (double)count / (double)rows);
    if (krylov->steps == 1 && fit_squares > OUTLYING * usual) {
        double *room = lg_host_room(krylov->pool, &krylov->kept_room, (MOST_KEPT + 1) * length, 8);
        s->early = lg_dense(room, length, 0);
    }
    if (s->early.data && s->early.cols < MOST_KEPT) {
        double *own = lg_column(s->early, s->early.cols++);
        memcpy(own, s->direction, (size_t)count * sizeof *own);
        memcpy(own + count, s->image, (size_t)rows * sizeof *own);
        lg_rescale(length, 1 / sqrt(fit_squares + s->penalty), own);
    }
}

/* No later direction could mend what the true gradient has of the early ones, so it steps along
 * those at once. */
static void renew(search *s, int64_t rows) {
    const int64_t count = s->krylov->ridge->all.count;
    const lg_matrix early = s->early;
    double shares[MOST_KEPT] = {0}, *move = early.data ? lg_column(early, MOST_KEPT) : NULL;
    lg_find_true_gradient(s->krylov, s->lambda, s->w, s->descent_image, s->descent);
    if (move) {
        memset(move, 0, (size_t)early.rows * sizeof *move);
        lg_add_dots(shares, 1, early.data, count, early.cols, early.ld, s->descent);
        lg_add_mix(move, 1, early.data, count + rows, early.cols, early.ld, shares, 1);
        lg_axpy(count, 1, move, s->w);
    }
    for (int64_t j = 0; j < count; j++) {
        const double pull = move ? s->lambda * s->krylov->penalties[j] * move[j] : 0;
        s->descent[j] = (s->descent[j] - pull) * s->inverse[j];
    }
    lg_add_product(s->krylov, move ? move + count : s->image, move ? -1 : 0, s->inverse, s->descent,
                   s->descent_image);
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
    if (s->early.data) {
        conjugate_to_early(s, image_length);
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
    if (s->krylov->coarseness > 0) {
        keep_early(s, image_length, fit_squares);
        add_drift(s, length, fit_squares);
    }
    if (s->is_stale) {
        renew(s, image_length);
    } else {
        lg_add_product(s->krylov, image, -length, inverse, descent, s->descent_image);
    }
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
