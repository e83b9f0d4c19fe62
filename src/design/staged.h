/* Z, the staged columns of X: its design on a back end, and its elements on the host. */
#ifndef LG_STAGED_H
#define LG_STAGED_H

#include "backend/compressed.h"
#include "design/source.h"

typedef struct {
    const lassogrid_matrix *x;
    const lg_weighting *weighting;
    const double *centre, *scale; /* by column, from the moments; needed only for reading */
    const lg_sparse *copy;        /* from lg_stage_design */
} lg_staged;

/* Opens what can be opened before staging, so that X has the first claim on a device's memory. That
 * may be nothing. */
lg_design *lg_reserve_design(const lg_staged *z, lg_backend *backend);

/* As a design's `stage`, for a *design from lg_reserve_design, which it opens if need be. Some
 * kinds of X are staged into the copy. Start that zeroed, and free it with lg_free_sparse. */
bool lg_stage_design(const lg_staged *z, lg_backend *backend, lg_design **design, lg_sparse *copy,
                     const double *y, const double *probe, lg_moments *moments, lg_matrix gram);

/* Another design of a staged X. Close it, unless it is NULL, even if the back end has failed. */
lg_design *lg_reopen_design(const lg_staged *z, lg_backend *backend);

/* Reads columns of Z, each times its factor unless those are NULL. Only with cheap blocks may the
 * rows have a list. Any thread may call it. */
void lg_read_staged(const lg_staged *z, const double *factors, lg_reading reading);

/* Column j of X where it lies, if it is contiguous doubles on the host that staging only shifts and
 * scales. Otherwise NULL, for every j. */
const double *lg_column_in_place(const lg_staged *z, int64_t j);

/* For an X without cheap blocks: sets the upper triangle of `gram`, on the host, to A·Aᵀ, where A
 * is these columns of Z times their factors. */
void lg_row_gram_by_entries(const lg_staged *z, lg_picks cols, const double *factors,
                            lg_matrix gram, const lg_backend_config *config);

/* For such an X: as a design's extend_gram, with each row of Z times its factor. Feature −1 is the
 * intercept's column, of norm 1. */
void lg_weighted_gram_by_entries(const lg_staged *z, lg_backend *backend, const int32_t *features,
                                 const double *factors, int64_t known, lg_matrix gram);

/* For such an X: bounds the distance between column a of Z and `sign` times column b. The bound is
 * close if the two have their entries in the same rows. */
double lg_distance_by_entries(const lg_staged *z, int64_t a, int64_t b, double sign);

#endif
