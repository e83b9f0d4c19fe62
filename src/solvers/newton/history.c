#include "solvers/newton/history.h"

#include "base/host.h"
#include "base/vectors.h"

#include <math.h>
#include <string.h>

static const double DAMPING = 1e-9; /* of the blend's equations, over their diagonal */

/* The shares, which add up to 1, of the blend with the least residual. */
static bool find_shares(const lg_history *h, int64_t count, double *shares) {
    double m[LG_MEMORY][LG_MEMORY], total = 0;
    memcpy(m, h->products, sizeof m);
    for (int64_t i = 0; i < count; i++) {
        m[i][i] *= 1 + DAMPING;
        shares[i] = 1;
    }
    for (int64_t i = 0; i < count; i++) {
        for (int64_t j = 0; j < count; j++) {
            const double factor = j == i ? 0 : m[j][i] / m[i][i];
            for (int64_t k = i; k < count; k++) {
                m[j][k] -= factor * m[i][k];
            }
            shares[j] -= factor * shares[i];
        }
    }
    for (int64_t i = 0; i < count; i++) {
        total += shares[i] /= m[i][i];
    }
    for (int64_t i = 0; i < count; i++) {
        shares[i] /= total;
    }
    return isfinite(total) && total > 0;
}

/* As differences from one image, since the shares can be large. */
LG_VECTORISED static void blend(const lg_history *h, int64_t age, int64_t count, double *out) {
    const int64_t length = h->image_length, step = lg_round_up(length, 8);
    double shares[LG_MEMORY] = {0};
    const double *images[LG_MEMORY], *last = h->images + age * step;
    const bool blends = count > 1 && find_shares(h, count, shares);
    for (int64_t k = 0; k < LG_MEMORY; k++) {
        images[k] = blends && k < count ? h->images + k * step : last;
        shares[k] = blends ? shares[k] : 0;
    }
#pragma omp simd
    for (int64_t i = 0; i < length; i++) {
        double change = 0;
#pragma GCC unroll 8
        for (int64_t k = 0; k < LG_MEMORY; k++) {
            change += shares[k] * (images[k][i] - last[i]);
        }
        out[i] = last[i] + change;
    }
}

double lg_extrapolate(lg_history *h, double rise, double *iterate) {
    const int64_t age = h->known % LG_MEMORY, step = lg_round_up(h->residual_length, 8);
    for (int64_t other = 0; other < lg_imin(h->known + 1, LG_MEMORY); other++) {
        h->products[age][other] = h->products[other][age] =
            lg_dot(h->residual_length, lg_next_residual(h), h->residuals + other * step);
    }
    const double squares = h->products[age][age];
    if (h->known > 1 && !(squares <= rise * h->accepted)) {
        blend(h, (h->known - 1) % LG_MEMORY, 1, iterate);
        h->known = 0;
    } else {
        h->accepted = squares;
        blend(h, age, lg_imin(++h->known, LG_MEMORY), iterate);
    }
    return squares;
}
