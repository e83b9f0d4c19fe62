/* The λ between λmax and 0, each by the method that costs least there. */
#ifndef LG_ROUTE_H
#define LG_ROUTE_H

#include "problem/request.h"

/* Adds a row for each of these staged, falling λ. It goes on from the result's last row. */
bool lg_route_path(lg_job *job, const lg_request *request, lassogrid_result *result,
                   const double *lambdas, int64_t count);

#endif
