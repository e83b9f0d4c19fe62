/* The eigenvalues are the roots of f(x) = 1/ρ + Σ z[i]²/(poles[i] − x), which rises from −∞ to ∞
 * between each pole and the next. */
#include "linalg/secular.h"

#include "base/host.h"
#include "base/vectors.h"

#include <math.h>

/* A root takes about five. Even halving would reach one within this many. */
enum { MOST_STEPS = 250 };

typedef struct {
    double value, slope;
} terms;

LG_VECTORISED static terms sum_terms(const lg_secular *s, int64_t first, int64_t end, double origin,
                                     double offset) {
    const double *poles = s->poles, *z = s->z;
    double value = 0, slope = 0;
#pragma omp simd reduction(+ : value, slope)
    for (int64_t i = first; i < end; i++) {
        const double ratio = z[i] / (poles[i] - origin - offset);
        value += z[i] * ratio;
        slope += ratio * ratio;
    }
    return (terms){value, slope};
}

/* The root of a function with f's value, and with two poles, at 0 and `gap`, that have the slopes
 * of the terms on their sides. */
static double next_offset(double f, double offset, double gap, double near_slope,
                          double far_slope) {
    const double near = near_slope * offset * offset, far = far_slope * pow(gap - offset, 2);
    const double constant = f + near_slope * offset - far_slope * (gap - offset);
    const double b = constant * gap + near + far;
    const double root = sqrt(fabs(b * b - 4 * constant * near * gap));
    return b > 0 ? 2 * near * gap / (b + root) : (b - root) / (2 * constant);
}

static void find_root(const lg_secular *s, int64_t j) {
    const bool is_last = j == s->count - 1;
    double gap = is_last ? 2 * s->rho : s->poles[j + 1] - s->poles[j];
    double origin = s->poles[j], offset = gap / 2, low = 0, high = gap;
    for (int step = 0; step < MOST_STEPS; step++) {
        const terms left = sum_terms(s, 0, j + 1, origin, offset);
        const terms right = sum_terms(s, j + 1, s->count, origin, offset);
        const double f = 1 / s->rho + left.value + right.value;
        if (!(fabs(f) > 2 * DBL_EPSILON * (1 / s->rho - left.value + right.value))) {
            break;
        }
        if (step == 0 && f < 0 && !is_last) {
            origin = s->poles[j + 1];
            gap = -gap;
            offset = -offset;
            high = 0;
        }
        *(f < 0 ? &low : &high) = offset;
        double next = gap > 0 ? next_offset(f, offset, gap, left.slope, right.slope)
                              : next_offset(f, offset, gap, right.slope, left.slope);
        if (fabs(next - offset) <= DBL_EPSILON * fabs(offset) ||
            high - low <= 2 * DBL_EPSILON * fabs(offset)) {
            break;
        }
        offset = next > low && next < high ? next : (low + high) / 2;
    }
    s->origins[j] = origin;
    s->offsets[j] = offset;
}

/* Π (eigenvalue j − pole)/(poles[j] − pole) */
LG_VECTORISED static double multiply_ratios(const lg_secular *s, int64_t first, int64_t end,
                                            double pole) {
    const double *poles = s->poles, *origins = s->origins, *offsets = s->offsets;
    double product = 1;
#pragma omp simd reduction(* : product)
    for (int64_t j = first; j < end; j++) {
        product *= (origins[j] - pole + offsets[j]) / (poles[j] - pole);
    }
    return product;
}

void lg_solve_secular(const lg_secular *s) {
    for (int64_t j = 0; j < s->count; j++) {
        find_root(s, j);
    }
    for (int64_t i = 0; i < s->count; i++) {
        const double pole = s->poles[i], own = s->origins[i] - pole + s->offsets[i];
        const double others =
            multiply_ratios(s, 0, i, pole) * multiply_ratios(s, i + 1, s->count, pole);
        s->z[i] = copysign(sqrt(own * others / s->rho), s->z[i]);
    }
}

LG_VECTORISED static void divide_by_distances(const lg_secular *s, int64_t j, double *out) {
    const double *poles = s->poles, *z = s->z, origin = s->origins[j], offset = s->offsets[j];
#pragma omp simd
    for (int64_t i = 0; i < s->count; i++) {
        out[i] = z[i] / (poles[i] - origin - offset);
    }
}

void lg_secular_vector(const lg_secular *s, int64_t j, double *out) {
    divide_by_distances(s, j, out);
    lg_rescale(s->count, 1 / lg_norm(s->count, out), out);
}
