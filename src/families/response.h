/* What each family asks of y, and of the columns that go with it. */
#ifndef LG_RESPONSE_H
#define LG_RESPONSE_H

#include "base/support.h"

/* Refuses settings that the family does not have, before any data is read. */
bool lg_check_family(const lassogrid_options *options, lassogrid_error *error);

/* Checks a finite y, the offset and Cox's columns, whether for fitting or scoring. Returns the
 * number of outputs, or 0 on failure. */
int64_t lg_check_response(const lassogrid_options *options, const double *y, int64_t rows,
                          lassogrid_error *error);

#endif
