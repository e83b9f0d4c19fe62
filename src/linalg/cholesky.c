/* Both work by halves, so that nearly all of their time is in products. */
#include "linalg/cholesky.h"

#include "backend/gram.h"
#include "backend/host_algebra.h"

enum { SMALL = 24 }; /* columns that are not worth halving */

static int64_t factor_small(lg_matrix a) {
    double row[SMALL];
    for (int64_t k = 0; k < a.cols; k++) {
        const double pivot = lg_column(a, k)[k];
        if (!(pivot > 0)) {
            return k;
        }
        const double inverse = 1 / (lg_column(a, k)[k] = sqrt(pivot));
        for (int64_t j = k + 1; j < a.cols; j++) {
            row[j] = lg_column(a, j)[k] *= inverse;
        }
        for (int64_t j = k + 1; j < a.cols; j++) {
            for (int64_t i = k + 1; i <= j; i++) {
                lg_column(a, j)[i] -= row[i] * row[j];
            }
        }
    }
    return a.cols;
}

int64_t lg_host_cholesky(lg_matrix a) {
    if (a.cols <= SMALL) {
        return factor_small(a);
    }
    const int64_t half = lg_round_up(a.cols / 2, 8), rest = a.cols - half;
    const int64_t good = lg_host_cholesky(lg_part(a, 0, 0, half, half));
    if (good < half) {
        return good;
    }
    const lg_matrix beside = lg_part(a, 0, half, half, rest);
    const lg_matrix corner = lg_part(a, half, half, rest, rest);
    lg_host_solve(a, true, beside);
    lg_host_add_upper(corner, -1, beside, LG_FIRST, beside, 0);
    return half + lg_host_cholesky(corner);
}

/* With R = [P Q; 0 S], W = P⁻¹Q and Z = (SᵀS)⁻¹, the inverse is [(PᵀP)⁻¹ + WZWᵀ, −WZ; −ZWᵀ, Z]. */
static void invert_factored(lg_matrix r) {
    if (r.cols == 1) {
        r.data[0] = 1 / r.data[0] / r.data[0];
        return;
    }
    const int64_t half = r.cols > SMALL ? lg_round_up(r.cols / 2, 8) : r.cols / 2;
    const int64_t rest = r.cols - half;
    const lg_matrix first = lg_part(r, 0, 0, half, half), z = lg_part(r, half, half, rest, rest);
    const lg_matrix w = lg_part(r, 0, half, half, rest), under = lg_part(r, half, 0, rest, half);
    lg_host_solve(first, false, w);
    invert_factored(first);
    invert_factored(z);
    lg_host_multiply(under, z, LG_SECOND, w);
    lg_host_add_upper(first, 1, w, LG_NEITHER, under, 0);
    for (int64_t j = 0; j < rest; j++) {
        for (int64_t i = 0; i < half; i++) {
            lg_column(w, j)[i] = -lg_column(under, i)[j];
        }
    }
    lg_mirror_gram(r, 0, 1);
}

bool lg_host_invert(lg_matrix a) {
    const bool is_definite = lg_host_cholesky(a) == a.cols;
    if (is_definite && a.cols > 0) {
        invert_factored(a);
    }
    return is_definite;
}
