#include "solvers/sparse/order.h"

#include "base/support.h"

#include <string.h>

enum { FEWEST_IN_BAND = 32 }; /* which leave room for any column's whole vectors */
enum { FAR_RARITY = 32 };
static const double MOST_IN_ISLAND = 0.9; /* of the head; or else islands save nothing */

static bool is_many(const lg_meetings *m, int64_t columns) {
    return columns * LG_BORDER_SPARSITY > m->count;
}

/* Gives each column that stays in the band the first that it meets there, and the others −1. Those
 * are the dense ones, and a few that reach far back, as the ends of a ring do. Returns the band's
 * entries, or 0. */
static int64_t find_reaches(const lg_meetings *m, const int64_t *degree, int32_t *first) {
    int64_t entries = 0, in_border = 0, far = 0;
    for (int32_t k = 0; k < m->count && in_border <= LG_MOST_IN_BORDER; k++) {
        int32_t least = k, met = 1;
        for (int64_t at = m->start[k]; at < m->start[k + 1]; at++) {
            const int32_t other = first[m->other[at]] < 0 ? k : m->other[at];
            least = other < least ? other : least;
            met += other < k;
        }
        first[k] = is_many(m, degree[k]) || is_many(m, k - least) ? -1 : least;
        in_border += first[k] < 0;
        far += first[k] < 0 && !is_many(m, degree[k]);
        entries += first[k] < 0 ? 0 : met;
    }
    return in_border <= LG_MOST_IN_BORDER && far * FAR_RARITY <= m->count ? entries : 0;
}

/* Keeps the given order, if that is a band with few holes. */
static bool order_as_band(lg_ordering *order, const lg_meetings *m, const int64_t *degree,
                          int32_t *place) {
    int32_t *first = place + m->count, head = 0;
    const int64_t entries = m->count < FEWEST_IN_BAND ? 0 : find_reaches(m, degree, first);
    for (int64_t k = 0; entries > 0 && k < m->count; k++) {
        place[k] = head;
        head += first[k] >= 0;
    }
    int64_t envelope = 0;
    int32_t top = head, border = (int32_t)m->count;
    for (int64_t k = m->count - 1; entries > 0 && k >= 0; k--) {
        if (first[k] < 0) {
            place[k] = --border;
        } else {
            order->top[place[k]] = top = place[first[k]] < top ? place[first[k]] : top;
            envelope += place[k] - top;
        }
    }
    order->head = head;
    order->band = envelope > 0 && envelope <= 2 * entries ? (envelope + head - 1) / head : 0;
    return order->band > 0;
}

/* Columns with few neighbours come first, in classes that are a factor of 2 wide. */
static void order_by_degree(lg_ordering *order, const lg_meetings *m, const int64_t *degree,
                            int32_t *place) {
    enum { CLASSES = 64 };
    int32_t next[CLASSES + 1] = {0};
    int64_t dense = 0;
    for (int64_t k = 0; k < m->count; k++) {
        dense += is_many(m, degree[k]);
        place[k] = CLASSES - 1 - __builtin_clzll((unsigned long long)degree[k]);
        next[place[k] + 1]++;
    }
    order->head = m->count - lg_imin(dense, LG_MOST_IN_BORDER);
    for (int i = 0; i < CLASSES; i++) {
        next[i + 1] += next[i];
    }
    for (int64_t k = 0; k < m->count; k++) {
        place[k] = next[place[k]]++;
    }
}

static int32_t find_root(int32_t *parent, int32_t k) {
    while (parent[k] != k) {
        k = parent[k] = parent[parent[k]];
    }
    return k;
}

/* Leaves each place of the head with the root of its island. */
static void find_islands(const lg_meetings *m, const int32_t *place, int32_t head, int32_t *root) {
    for (int32_t k = 0; k < head; k++) {
        root[k] = k;
    }
    for (int64_t k = 0; k < m->count; k++) {
        const int32_t own = place[k] < head ? find_root(root, place[k]) : -1;
        for (int64_t at = m->start[k]; own >= 0 && at < m->start[k + 1]; at++) {
            if (place[m->other[at]] < head) {
                root[find_root(root, place[m->other[at]])] = own;
            }
        }
    }
    for (int32_t k = 0; k < head; k++) {
        root[k] = find_root(root, k);
    }
}

/* Brings each island's places together, in the same order. */
static void gather_islands(lg_ordering *order, const lg_meetings *m, int32_t *place) {
    const int32_t head = (int32_t)order->head;
    int32_t *root = place + m->count, *next = memset(root + head, 0, (size_t)head * sizeof *root);
    int32_t *moved = next + head, largest = 0;
    find_islands(m, place, head, root);
    for (int32_t k = 0; k < head; k++) {
        next[root[k]]++;
    }
    for (int32_t k = 0, first = 0; k < head; k++) {
        const int32_t size = next[k];
        next[k] = first;
        first += size;
        largest = size > largest ? size : largest;
        for (int32_t i = next[k]; i < first; i++) {
            order->top[i] = next[k];
            order->bottom[i] = first - 1;
        }
    }
    for (int32_t k = 0; k < head; k++) {
        moved[k] = next[root[k]]++;
    }
    for (int64_t k = 0; k < m->count; k++) {
        place[k] = place[k] < head ? moved[place[k]] : place[k];
    }
    order->has_islands = largest < MOST_IN_ISLAND * head;
}

void lg_order_columns(lg_ordering *order, const lg_meetings *m, int64_t *degree, int32_t *place) {
    for (int64_t k = 0; k < m->count; k++) {
        degree[k] = 1 + m->start[k + 1] - m->start[k];
        for (int64_t at = m->start[k]; at < m->start[k + 1]; at++) {
            degree[m->other[at]]++;
        }
    }
    order->has_islands = false;
    if (!order_as_band(order, m, degree, place)) {
        order_by_degree(order, m, degree, place);
        gather_islands(order, m, place);
        return;
    }
    for (int32_t k = 0, last = 0; k < order->head; k++) {
        while (last + 1 < order->head && order->top[last + 1] <= k) {
            last++;
        }
        order->bottom[k] = last;
    }
}
