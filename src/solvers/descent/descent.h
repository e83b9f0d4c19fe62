/* The path by iteration on X itself, where many features are active. docs/method.md explains it. */
#ifndef LG_DESCENT_H
#define LG_DESCENT_H

#include "problem/request.h"

/* Adds rows for these staged, falling λ, from any weights by feature within the bounds. It stops,
 * with no error, at a λ that it cannot certify, or once the sweep would have been cheaper. */
bool lg_descend_path(lg_job *job, const lg_request *request, lassogrid_result *result,
                     const double *w, const double *lambdas, int64_t count);

#endif
