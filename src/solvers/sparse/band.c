/* A band's factor has no holes: a member's column holds the next few members. So each is found from
 * the last few columns, a vector at a time, and they lie end to end. */
#include "solvers/sparse/factor.h"

typedef int64_t lane_bits __attribute__((vector_size(8 * LG_LANES), aligned(8), may_alias));
enum { AHEAD = 6 }; /* members by which entries are asked for early */
static const int64_t MASKS[2 * LG_LANES] = {-1, -1, -1, -1, -1, -1, -1, -1};

/* Lists the members, and leaves in `seen` how many come before each place. */
static void list_members(lg_sparse_factor *f, lg_range places) {
    int32_t count = 0;
    for (int32_t k = (int32_t)places.first; k < places.first + places.count; k++) {
        f->seen[k] = count;
        f->members[count] = k;
        count += f->shift[k] < INFINITY;
    }
    f->seen[places.first + places.count] = count;
    f->count = count;
}

LG_VECTORISED void lg_factor_band(lg_sparse_factor *f, lg_range places, double cut) {
    list_members(f, places);
    const lg_sparse_gram *gram = f->gram;
    const int32_t *members = f->members, *before = f->seen;
    const int64_t count = f->count, end = places.first + places.count;
    int32_t *firsts = f->path; /* of each member's column */
    double *value = f->value, *pivots = f->scratch;
    int64_t weak = 0;
    firsts[0] = 0;
    for (int64_t j = 0; j < count; j++) {
        const int32_t k = members[j], at = firsts[j];
        const double *entries = gram->value + gram->middle[k];
        const double *later = gram->value + gram->middle[members[lg_imin(j + AHEAD, count - 1)]];
        __builtin_prefetch(later);
        __builtin_prefetch(later + LG_LANES);
        __builtin_prefetch(gram->middle + members[lg_imin(j + 2 * (int64_t)AHEAD, count - 1)]);
        const int64_t from = before[lg_imax(gram->top[k], places.first)];
        const int64_t length = before[lg_imin(gram->bottom[k] + 1, end)] - j - 1;
        double pivot = *entries + f->shift[k], inverse = 0;
        firsts[j + 1] = at + (int32_t)length;
        for (int64_t done = 0; done == 0 || done < length; done += LG_LANES) {
            lg_lanes column;
            for (int l = 0; l < LG_LANES; l++) {
                const int32_t row = members[j + lg_imin(done + l + 1, length)];
                f->row[at + done + l] = row;
                column[l] = entries[row - k];
            }
            for (int64_t i = from; i < j; i++) {
                const int64_t own = firsts[i] + (j - i - 1), below = own + 1 + done;
                const int64_t left = lg_imax(0, lg_imin(firsts[i + 1] - below, LG_LANES));
                const double multiple = value[own] * pivots[i];
                pivot -= multiple * value[own];
                column -= multiple * (lg_lanes)(*(const lane_bits *)(value + below) &
                                                *(const lane_bits *)(MASKS + LG_LANES - left));
            }
            if (done == 0) {
                pivots[j] = pivot > cut ? pivot : 0;
                inverse = pivot > cut ? 1 / pivot : 0;
            }
            *(lg_lanes *)(value + at + done) = inverse * column;
        }
        f->start[k] = at;
        f->end[k] = at + length;
        f->inverse[k] = inverse;
        f->roots[j] = sqrt(inverse);
        weak += inverse == 0;
    }
    f->weak_in_head = weak;
}
