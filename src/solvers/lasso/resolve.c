#include "solvers/lasso/resolve.h"

#include "base/vectors.h"
#include "solvers/lasso/coordinates.h"

#include <string.h>

/* A thread must first factor its support, which fewer points would not repay. */
enum { FEWEST_POINTS = 6 };
/* Of coordinate descent, towards that support. */
enum { SWEEPS = 8 };

bool lg_begin_resolving(lg_resolver *r, lg_pool *pool, const lg_small_lasso *lasso, double lambda,
                        const double *start, lg_point *points, int64_t count) {
    const int64_t size = lasso->size;
    const int team = lg_team(pool->backend->config.threads, 4.0 * (double)(count * size * size));
    r->pool = pool;
    r->lasso = *lasso;
    r->points = points;
    r->count = count;
    r->parts = (int)lg_imax(1, lg_imin(lg_imin(team, LG_MOST_RESOLVERS), count / FEWEST_POINTS));
    r->passes = 0;
    r->lambda = lambda;
    r->start = lg_host_room(pool, &r->room, (1 + 2 * r->parts) * size, sizeof *r->start);
    if (r->start) {
        memcpy(r->start, start, (size_t)size * sizeof *start);
    }
    for (int part = 0; part < r->parts; part++) {
        lg_homotopy_reserve(&r->homotopies[part], pool, size);
    }
    return lg_healthy(pool->backend);
}

typedef struct {
    lg_resolver *resolver;
    int64_t first;
    lg_matrix w;
} pass;

/* `room` holds two vectors. */
static void start_near(const lg_resolver *r, lg_homotopy *h, double lambda, const double *addition,
                       double *room) {
    lg_small_lasso lasso = r->lasso;
    const int64_t size = lasso.size;
    double *gradient = room, *w = memcpy(room + size, r->start, (size_t)size * sizeof *w);
    for (int64_t j = 0; j < size; j++) {
        gradient[j] = lasso.constant[j] + addition[j] + lambda * lasso.slope[j];
    }
    for (int64_t j = 0; j < size; j++) {
        lg_axpy(size, -w[j], lasso.gram + j * size, gradient);
    }
    for (int sweep = 0; sweep < SWEEPS; sweep++) {
        lg_pass_over_lasso(&lasso, lambda, w, gradient);
    }
    for (int64_t j = 0; j < size; j++) {
        room[j] = lasso.constant[j] + addition[j];
    }
    lasso.constant = room;
    lg_homotopy_start(h, r->pool, &lasso, lambda, w);
}

static void resolve_part(void *job, int part, int parts) {
    const pass *p = job;
    lg_resolver *r = p->resolver;
    lg_homotopy *h = &r->homotopies[part];
    const lg_range mine = lg_share(r->count, 1, part, parts);
    const int64_t first = lg_imax(mine.first, p->first);
    const int64_t end = lg_imin(mine.first + mine.count, p->first + p->w.cols);
    double *constant = r->start + (1 + 2 * part) * r->lasso.size;
    if (r->passes == 0 && part == 0) {
        lg_homotopy_start(h, r->pool, &r->lasso, r->lambda, r->start);
    } else if (r->passes == 0) {
        start_near(r, h, r->points[first].lambda, lg_column(p->w, first), constant);
    }
    /* Passes run down and up in turn, so that each starts from a neighbour. */
    for (int64_t step = 0; step < end - first; step++) {
        const int64_t j = r->passes % 2 ? end - 1 - step : first + step, changes = h->changes;
        double *w = lg_column(p->w, j - p->first);
        for (int64_t i = 0; i < p->w.rows; i++) {
            constant[i] = r->lasso.constant[i] + w[i];
        }
        lg_homotopy_resolve(h, constant, r->points[j].lambda, w);
        r->points[j].iterations += r->passes == 0 ? h->changes - changes : 0;
    }
}

void lg_resolve(lg_resolver *r, int64_t first, lg_matrix w) {
    lg_run(r->parts, resolve_part, &(pass){r, first, w});
    r->passes++;
}
