/* Several problems side by side, so that one vector operation serves them all. */
#ifndef LG_BASE_LANES_H
#define LG_BASE_LANES_H

enum { LG_LANES = 8 }; /* a line of them is then one of the cache */

typedef double lg_lanes __attribute__((vector_size(8 * LG_LANES), aligned(8), may_alias));

#endif
