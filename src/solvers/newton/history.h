/* Anderson's extrapolation of an iteration, from its last few steps. */
#ifndef LG_HISTORY_H
#define LG_HISTORY_H

#include "base/support.h"

enum { LG_MEMORY = 3 }; /* steps that are blended */

/* A step's *image* is where it led, and its *residual* is its size in some metric. */
typedef struct {
    double *images, *residuals; /* LG_MEMORY of each */
    int64_t image_length, residual_length;
    int64_t known;   /* steps since it last began; set it to 0 to begin again */
    double accepted; /* the squared residual of the last step that was kept */
    double products[LG_MEMORY][LG_MEMORY];
} lg_history;

/* The room that so many values take in it. */
static inline int64_t lg_history_room(int64_t length) { return LG_MEMORY * lg_round_up(length, 8); }

/* Where to write the next step. */
static inline double *lg_next_image(const lg_history *h) {
    return h->images + h->known % LG_MEMORY * lg_round_up(h->image_length, 8);
}

static inline double *lg_next_residual(const lg_history *h) {
    return h->residuals + h->known % LG_MEMORY * lg_round_up(h->residual_length, 8);
}

/* Takes that step in, writes the next iterate, and returns the step's squared residual. If that is
 * over `rise` times the last, it goes back to the last image and begins again. */
double lg_extrapolate(lg_history *h, double rise, double *iterate);

#endif
