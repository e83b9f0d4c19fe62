/* The CPU back end: spreads the kernels over a team of threads. */
#ifndef LG_CPU_H
#define LG_CPU_H

#include "backend/backend.h"
#include "cpu/kernels.h"

typedef struct {
    lg_backend base;
    const lg_kernels *kernels; /* the best that this processor runs */
    double *scratch;
    int64_t scratch_size;
} lg_cpu;

static inline lg_cpu *lg_cpu_of(lg_backend *backend) { return (lg_cpu *)backend; }

/* The threads to use for `work` flops, or 0 once the back end has failed. */
static inline int lg_cpu_team(const lg_backend *backend, double work) {
    return lg_healthy(backend) ? lg_team(backend->config.threads, work) : 0;
}

/* Copying one double takes about as long as this many flops in a product. */
#define LG_COPY_COST 24.0

/* Room for `count` doubles, until the next call. NULL on failure. */
double *lg_cpu_scratch(lg_cpu *cpu, int64_t count);

/* The kernel tables that this processor can run, best first, ending with NULL. */
void lg_cpu_kernel_choices(const lg_kernels *choices[4]);

/* Declares lg_cpu_<name> with the type that the table gives it. */
#define LG_CPU_OPERATION(name) __typeof__(*((lg_backend_ops *)NULL)->name) lg_cpu_##name

LG_CPU_OPERATION(pick);
LG_CPU_OPERATION(gather);
LG_CPU_OPERATION(scatter);
LG_CPU_OPERATION(interpolate);
LG_CPU_OPERATION(add);
LG_CPU_OPERATION(load);
LG_CPU_OPERATION(scale);
LG_CPU_OPERATION(shrink);
LG_CPU_OPERATION(centre);
LG_CPU_OPERATION(sum_squares);
LG_CPU_OPERATION(multiply);
LG_CPU_OPERATION(eigen);
LG_CPU_OPERATION(measure);
LG_CPU_OPERATION(screen);
LG_CPU_OPERATION(pack);
LG_CPU_OPERATION(subtract_product);
LG_CPU_OPERATION(subtract_inner);
LG_CPU_OPERATION(subtract_gram);
LG_CPU_OPERATION(mirror);
LG_CPU_OPERATION(catch_up);
LG_CPU_OPERATION(weigh);
LG_CPU_OPERATION(bend);
LG_CPU_OPERATION(cholesky);
LG_CPU_OPERATION(cholesky_drop);
LG_CPU_OPERATION(solve);
LG_CPU_OPERATION(fista_step);
LG_CPU_OPERATION(fista_iterate);
LG_CPU_OPERATION(open_dense);
LG_CPU_OPERATION(open_sparse);

/* On the calling thread. */
void lg_cpu_clear(lg_matrix m);

#endif
