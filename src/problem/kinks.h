/* A penalty's l1 term and bounds cut a weight's line into pieces. A weight either moves within a
 * piece, where the penalty has one slope, or rests at a kink: zero or a bound. */
#ifndef LG_KINKS_H
#define LG_KINKS_H

#include "arithmetic.h"
#include "backend/backend.h"

typedef struct {
    double low, high;
} lg_interval;

LG_INLINE bool lg_is_moving(lg_penalty p, double w) {
    return (bool)((int)(w != 0) & (p.general ? (int)(w > p.lower) & (int)(w < p.upper) : 1));
}

/* The piece on the side of zero that `sign` has. Without an l1 term zero does not cut it. */
LG_INLINE lg_interval lg_smooth_interval(lg_penalty p, double sign) {
    const bool whole = p.general && p.l1 == 0;
    return (lg_interval){sign > 0 && !whole ? 0 : p.lower, sign < 0 && !whole ? 0 : p.upper};
}

/* A weight rests at the kink w while its net gradient over λ is within these. */
LG_INLINE lg_interval lg_slopes(lg_penalty p, double w) {
    const double below = w > 0 ? p.l1 : -p.l1, above = w < 0 ? -p.l1 : p.l1;
    return (lg_interval){p.general && w <= p.lower ? -LG_HUGE : below,
                         p.general && w >= p.upper ? LG_HUGE : above};
}

/* Writes what lg_penalty_at reads, with a linear term of 0. */
LG_INLINE void lg_put_penalty(lg_matrix terms, int64_t i, lg_penalty p) {
    const double values[LG_TERMS] = {0, p.l1, p.l2, p.lower, p.upper};
    for (int term = 0; term < LG_TERMS; term++) {
        lg_column(terms, term)[i] = values[term];
    }
}

#endif
