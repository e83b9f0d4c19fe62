/* Matrix products, and FISTA, which is mostly one. */
#include "backend/cpu/cpu.h"
#include "backend/host_algebra.h"

/* Columns of a block that one thread takes through all its iterations while they are in cache. */
enum { FISTA_COLUMNS = LG_GROUP };

typedef struct {
    const lg_kernels *kernels;
    lg_matrix c, a;
    const int32_t *cols;
    lg_matrix b;
    /* For grid_part: c = keep·c + sign·op(a)·b */
    bool transposed;
    double keep, sign;
} product;

static void product_part(void *job, int part, int parts) {
    const product *p = job;
    if (p->c.rows >= p->c.cols) {
        const lg_range rows = lg_share(p->c.rows, LG_GROUP, part, parts);
        p->kernels->product(lg_rows(p->c, rows.first, rows.count), -1,
                            lg_rows(p->a, rows.first, rows.count), p->cols, p->b);
    } else {
        const lg_range cols = lg_share(p->c.cols, LG_GROUP, part, parts);
        p->kernels->product(lg_columns(p->c, cols.first, cols.count), -1, p->a, p->cols,
                            lg_columns(p->b, cols.first, cols.count));
    }
}

/* A part reads its share of a and of b, so the parts form a grid of near squares. */
static void grid_part(void *job, int part, int parts) {
    const product *p = job;
    int down = 1;
    for (int more = 2; more <= parts; more++) {
        const bool squarer = p->c.cols * more * down < p->c.rows * parts;
        down = parts % more == 0 && squarer ? more : down;
    }
    const lg_range rows = lg_share(p->c.rows, LG_GROUP, part % down, down);
    const lg_range cols = lg_share(p->c.cols, LG_GROUP, part / down, parts / down);
    const lg_matrix c = lg_part(p->c, rows.first, cols.first, rows.count, cols.count);
    const lg_matrix a = p->transposed ? lg_columns(p->a, rows.first, rows.count)
                                      : lg_rows(p->a, rows.first, rows.count);
    lg_cpu_clear(lg_columns(c, 0, p->keep == 0 ? c.cols : 0));
    lg_host_add_product(c, p->sign, a, p->transposed ? LG_FIRST : LG_NEITHER,
                        lg_columns(p->b, cols.first, cols.count));
}

static void run_product(lg_backend *backend, lg_task *task, product job, int most_threads) {
    const double depth = (double)job.b.rows, rows = (double)job.c.rows, cols = (double)job.c.cols;
    if (depth * rows * cols > 0) {
        backend->flops += 2 * depth * rows * cols;
        const int team = lg_cpu_team(backend, depth * rows * (2 * cols + LG_GROUP));
        lg_run((int)lg_imin(team, most_threads), task, &job);
    }
}

void lg_cpu_subtract_product(lg_backend *backend, lg_matrix c, lg_matrix a, const int32_t *cols,
                             lg_matrix b) {
    run_product(backend, product_part, (product){lg_cpu_of(backend)->kernels, c, a, cols, .b = b},
                LASSOGRID_MAX_THREADS);
}

void lg_cpu_subtract_inner(lg_backend *backend, lg_matrix c, lg_matrix a, lg_matrix b) {
    run_product(backend, grid_part,
                (product){lg_cpu_of(backend)->kernels, c, a, NULL, b, true, 1, -1},
                LG_BLAS_CALLERS);
}

void lg_cpu_multiply(lg_backend *backend, lg_matrix c, lg_matrix a, bool transposed, lg_matrix b) {
    run_product(backend, grid_part,
                (product){lg_cpu_of(backend)->kernels, c, a, NULL, b, transposed, 0, 1},
                LG_BLAS_CALLERS);
}

typedef struct {
    const lg_kernels *kernels;
    const lg_block *block;
    int count;
    int64_t products; /* of G with one column */
} iterating;

static void step_part(void *job, int part, int parts) {
    const iterating *it = job;
    const lg_range cols = lg_share(it->block->w.cols, 1, part, parts);
    for (int64_t j = cols.first; j < cols.first + cols.count; j++) {
        it->kernels->fista_step(it->block, j);
    }
}

void lg_cpu_fista_step(lg_backend *backend, const lg_block *block) {
    iterating job = {lg_cpu_of(backend)->kernels, block, 1, 0};
    const double work = 2 * LG_COPY_COST * (double)block->w.rows * (double)block->w.cols;
    lg_run(lg_cpu_team(backend, work), step_part, &job);
}

static bool has_finished(const lg_block *block, int64_t col) {
    return ((const lg_fista_column *)lg_column(block->columns, col))->finished != 0;
}

static int64_t iterate_columns(const iterating *it, int64_t first, int64_t end) {
    const lg_block *block = it->block;
    int64_t products = 0;
    for (int iteration = 0; iteration < it->count; iteration++) {
        while (first < end && has_finished(block, first)) {
            first++;
        }
        while (first < end && has_finished(block, end - 1)) {
            end--;
        }
        const lg_matrix q = lg_columns(block->q, first, end - first);
        lg_cpu_clear(q);
        it->kernels->product(q, 1, block->gram, NULL, lg_columns(block->w, first, q.cols));
        for (int64_t j = first; j < end; j++) {
            it->kernels->fista_step(block, j);
        }
        products += q.cols;
    }
    return products;
}

static void iterate_part(void *job, int part, int parts) {
    iterating *it = job;
    const int64_t cols = it->block->w.cols;
    const int64_t width = lg_imin(FISTA_COLUMNS, (cols + parts - 1) / parts);
    int64_t products = 0;
    for (int64_t first = part * width; first < cols; first += parts * width) {
        products += iterate_columns(it, first, lg_imin(first + width, cols));
    }
#pragma omp atomic
    it->products += products;
}

void lg_cpu_fista_iterate(lg_backend *backend, const lg_block *block, int count) {
    iterating job = {lg_cpu_of(backend)->kernels, block, count, 0};
    const double size = (double)block->w.rows;
    const double work = 2 * size * (size + LG_COPY_COST) * (double)block->w.cols * count;
    lg_run(lg_cpu_team(backend, work), iterate_part, &job);
    backend->flops += 2 * size * size * (double)job.products;
}
