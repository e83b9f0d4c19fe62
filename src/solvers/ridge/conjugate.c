/* Preconditioned conjugate gradients. A group of λ shares each pass over X. */
#include "solvers/ridge/krylov.h"

enum { GROUP = 8 }; /* a product with more costs about as much for each */

/* One λ's system and vectors. */
typedef struct {
    const lg_ridge *ridge;
    double lambda;
    double *u, *residual, *direction, *product, *inverse; /* the last, of the preconditioner */
    double weighted; /* the residual's squares, each times its `inverse` */
    double excess;
} descent;

/* Goes so far along the direction, and finds the next. */
LG_VECTORISED static void move(descent *d, const lg_krylov *krylov, double length) {
    const int64_t count = d->ridge->all.count, free = d->ridge->free.count;
    const double lambda = d->lambda, *inverse = d->inverse, *product = d->product;
    double *u = d->u, *residual = d->residual, *direction = d->direction;
    double squares = 0, weighted = 0, size = 0;
#pragma omp simd reduction(+ : squares, weighted, size)
    for (int64_t j = 0; j < count; j++) {
        u[j] += length * direction[j];
        residual[j] -= length * product[j];
        const double pull = j < free ? 0 : lambda * u[j];
        squares += residual[j] * residual[j];
        weighted += residual[j] * residual[j] * inverse[j];
        size += pull * pull;
    }
    const double kept = d->weighted > 0 ? weighted / d->weighted : 0;
#pragma omp simd
    for (int64_t j = 0; j < count; j++) {
        direction[j] = residual[j] * inverse[j] + kept * direction[j];
    }
    d->weighted = weighted;
    d->excess = squares == 0 ? 0 : lg_residual_excess(krylov, sqrt(squares), sqrt(size));
}

/* Adds the penalty's part to the product, and returns the curvature along the direction. */
LG_VECTORISED static double find_curvature(const descent *d) {
    const int64_t count = d->ridge->all.count, free = d->ridge->free.count;
    const double lambda = d->lambda, *direction = d->direction;
    double *product = d->product, curvature = 0;
#pragma omp simd reduction(+ : curvature)
    for (int64_t j = 0; j < count; j++) {
        product[j] += j < free ? 0 : lambda * direction[j];
        curvature += product[j] * direction[j];
    }
    return curvature;
}

static void begin(descent *d, const lg_krylov *krylov, double least) {
    const double *factors = d->ridge->all.factors;
    for (int64_t j = 0; j < d->ridge->all.count; j++) {
        const double diagonal = lg_max(factors[j] * factors[j], least) + d->lambda;
        d->inverse[j] = j < d->ridge->free.count ? 1 : 1 / diagonal;
        d->direction[j] = d->product[j] = 0;
    }
    move(d, krylov, 0);
}

/* `times` is the work that is left, in groups like this one. */
static void run_group(lg_krylov *krylov, descent *group, int64_t count, double times) {
    const int64_t size = krylov->ridge->all.count;
    krylov->began = krylov->spent;
    krylov->older = krylov->newer = (lg_milestone){0};
    while (!krylov->gave_up) {
        while (count > 0 && group[count - 1].excess <= 1) {
            count--;
        }
        if (count == 0 || !lg_take_product(krylov, lg_dense(group->direction, size, count),
                                           lg_dense(group->product, size, count))) {
            return;
        }
        double worst = 0;
        for (descent *d = group; d < group + count; d++) {
            if (!(d->excess <= 1)) {
                const double curvature = find_curvature(d);
                move(d, krylov, curvature > 0 ? d->weighted / curvature : 0);
                d->excess = curvature > 0 ? d->excess : 0; /* the gap will tell */
            }
            worst = d->excess <= worst ? worst : d->excess;
        }
        lg_judge_progress(krylov, worst, times);
    }
}

void lg_run_conjugate(lg_krylov *krylov, const double *lambdas, lg_matrix u, lg_matrix residuals,
                      double least) {
    const int64_t size = u.rows, width = lg_imin(GROUP, u.cols);
    double *room = lg_host_room(krylov->pool, &krylov->vector_room, 3 * width * size, sizeof *room);
    for (int64_t first = 0; room && first < u.cols && lg_healthy(krylov->pool->backend);
         first += width) {
        descent group[GROUP];
        const int64_t count = lg_imin(width, u.cols - first);
        for (int64_t k = 0; k < count; k++) {
            group[k] = (descent){krylov->ridge,
                                 lambdas[first + k],
                                 lg_column(u, first + k),
                                 lg_column(residuals, first + k),
                                 room + k * size,
                                 room + (width + k) * size,
                                 .inverse = room + (2 * width + k) * size};
            begin(&group[k], krylov, least);
        }
        /* Larger λ take about half as long. */
        run_group(krylov, group, count, 1 + 0.5 * (double)(u.cols - first - count) / GROUP);
    }
}
