/* The entries of the CUDA back end's table. Their contracts are in backend.h. */
#ifndef LG_CUDA_OPERATIONS_H
#define LG_CUDA_OPERATIONS_H

#include "backend/cuda/state.h"

/* Declares lg_cuda_<name> with the type that the table gives it. */
#define LG_CUDA_OPERATION(name) __typeof__(*((lg_backend_ops *)NULL)->name) lg_cuda_##name

/* memory.c */
LG_CUDA_OPERATION(allocate);
LG_CUDA_OPERATION(release);
LG_CUDA_OPERATION(available);

/* transfer.c */
LG_CUDA_OPERATION(upload);
LG_CUDA_OPERATION(download);

/* feed.c */
LG_CUDA_OPERATION(load);

/* arrays.c */
LG_CUDA_OPERATION(pick);
LG_CUDA_OPERATION(admit);

/* columns.c */
LG_CUDA_OPERATION(gather);
LG_CUDA_OPERATION(scatter);
LG_CUDA_OPERATION(interpolate);
LG_CUDA_OPERATION(add);
LG_CUDA_OPERATION(scale);
LG_CUDA_OPERATION(shrink);
LG_CUDA_OPERATION(centre);
LG_CUDA_OPERATION(sum_squares);
LG_CUDA_OPERATION(catch_up);
LG_CUDA_OPERATION(weigh);
LG_CUDA_OPERATION(bend);
LG_CUDA_OPERATION(measure);
LG_CUDA_OPERATION(screen);
LG_CUDA_OPERATION(pack);

/* products.c */
LG_CUDA_OPERATION(multiply);
LG_CUDA_OPERATION(subtract_product);
LG_CUDA_OPERATION(subtract_inner);
LG_CUDA_OPERATION(subtract_gram);

/* factor.c */
LG_CUDA_OPERATION(cholesky);
LG_CUDA_OPERATION(cholesky_drop);
LG_CUDA_OPERATION(solve);

/* eigen.c */
LG_CUDA_OPERATION(eigen);

/* iterate.c */
LG_CUDA_OPERATION(fista_step);
LG_CUDA_OPERATION(fista_iterate);

/* dense.c */
LG_CUDA_OPERATION(open_dense);

/* sparse.c */
LG_CUDA_OPERATION(open_sparse);

#endif
