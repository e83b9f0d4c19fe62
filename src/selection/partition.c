#include "selection/partition.h"

#include "base/team.h"

#include <stdlib.h>
#include <string.h>

/* SplitMix64 (Steele, Lea and Flood, 2014). */
static uint64_t next_bits(uint64_t *state) {
    uint64_t bits = *state += 0x9E3779B97F4A7C15U;
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9U;
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EBU;
    return bits ^ bits >> 31;
}

/* Counts are under 2^31, so the remainder's bias is under 2^−33. */
static int64_t draw_below(uint64_t *state, int64_t count) {
    return (int64_t)(next_bits(state) % (uint64_t)count);
}

typedef struct {
    int64_t label;
    int32_t row;
} labelled;

static int compare_labels(const void *left, const void *right) {
    const int64_t a = ((const labelled *)left)->label, b = ((const labelled *)right)->label;
    return (a > b) - (a < b);
}

int64_t lg_number_labels(const int64_t *labels, int64_t rows, int32_t *numbers,
                         lassogrid_error *error) {
    labelled *sorted = lg_allocate(error, rows, sizeof *sorted);
    if (!sorted) {
        return 0;
    }
    for (int32_t i = 0; i < rows; i++) {
        sorted[i] = (labelled){labels[i], i};
    }
    qsort(sorted, (size_t)rows, sizeof *sorted, compare_labels);
    int32_t number = 0;
    for (int64_t i = 0; i < rows; i++) {
        number += i > 0 && sorted[i].label != sorted[i - 1].label;
        numbers[sorted[i].row] = number;
    }
    free(sorted);
    return number + 1;
}

static bool number_groups(lg_units *units, const int64_t *groups, lassogrid_error *error) {
    units->count = lg_number_labels(groups, units->rows, units->of_row, error);
    int32_t *renumbered = memset(units->size, -1, (size_t)units->count * sizeof *renumbered);
    for (int32_t i = 0, seen = 0; units->count > 0 && i < units->rows; i++) {
        int32_t *unit = &renumbered[units->of_row[i]];
        *unit = *unit < 0 ? seen++ : *unit;
        units->of_row[i] = *unit;
    }
    return units->count > 0;
}

bool lg_find_units(lg_units *units, int64_t rows, const int64_t *groups, const double *weights,
                   lassogrid_error *error) {
    *units = (lg_units){.rows = rows,
                        .count = rows,
                        .of_row = lg_allocate(error, rows, sizeof(int32_t)),
                        .size = lg_allocate(error, rows, sizeof(int32_t))};
    if (!units->of_row || !units->size || (groups && !number_groups(units, groups, error))) {
        return false;
    }
    memset(units->size, 0, (size_t)units->count * sizeof *units->size);
    for (int32_t i = 0; i < rows; i++) {
        units->of_row[i] = groups ? units->of_row[i] : i;
        units->size[units->of_row[i]]--;
    }
    for (int64_t i = 0; i < rows; i++) {
        int32_t *size = &units->size[units->of_row[i]];
        if (*size < 0 && (!weights || weights[i] > 0)) {
            *size = -*size;
            units->weighted++;
        }
    }
    return true;
}

void lg_free_units(const lg_units *units) {
    free(units->of_row);
    free(units->size);
    free(units->class_of_row);
    free(units->class_of_unit);
}

bool lg_stratify(lg_units *units, int32_t *classes, lassogrid_error *error) {
    units->class_of_row = classes;
    units->class_of_unit = lg_allocate(error, units->count, sizeof(int32_t));
    if (!classes || !units->class_of_unit) {
        return false;
    }
    int64_t rarity[LASSOGRID_MAX_CLASSES] = {0};
    int32_t renumbered[LASSOGRID_MAX_CLASSES] = {0}, count = 1;
    for (int64_t i = 0; i < units->rows; i++) {
        if (classes[i] >= 0) {
            rarity[classes[i]]++;
            count = classes[i] < count ? count : classes[i] + 1;
        }
    }
    for (int32_t k = 0; k < count; k++) {
        rarity[k] = rarity[k] * count + k; /* no two alike */
    }
    units->classes = (int32_t)lg_number_labels(rarity, count, renumbered, error);
    for (int64_t unit = 0; unit < units->count; unit++) {
        units->class_of_unit[unit] = units->classes;
    }
    for (int64_t i = 0; units->classes > 0 && i < units->rows; i++) {
        if (classes[i] >= 0) {
            int32_t *rarest = &units->class_of_unit[units->of_row[i]];
            classes[i] = renumbered[classes[i]];
            *rarest = classes[i] < *rarest ? classes[i] : *rarest;
        }
    }
    return units->classes > 0;
}

static int32_t class_of(const lg_units *units, int64_t unit) {
    return units->classes > 0 ? units->class_of_unit[unit] : 0;
}

/* Large units go first, so that small ones can level the folds. Sizes within a factor of two rank
 * alike, which leaves the seed a say when no two are equal. Units with no weight go last. */
enum { RANKS = 33 };
static int rank_of(int32_t size) { return size > 0 ? __builtin_clz((unsigned)size) : RANKS - 1; }

static void order_units(const lg_units *units, uint64_t seed, int32_t *order) {
    int64_t start[RANKS + 1] = {0}, placed[RANKS] = {0};
    for (int64_t unit = 0; unit < units->count; unit++) {
        start[rank_of(units->size[unit]) + 1]++;
    }
    for (int rank = 0; rank < RANKS; rank++) {
        start[rank + 1] += start[rank];
    }
    for (int32_t unit = 0; unit < units->count; unit++) {
        const int rank = rank_of(units->size[unit]);
        int32_t *peers = order + start[rank];
        const int64_t last = placed[rank]++, place = draw_below(&seed, last + 1);
        peers[last] = place < last ? peers[place] : unit;
        peers[place] = unit;
    }
}

/* Sorts a list, or 0, 1, 2, ..., by its items' classes, and keeps its order otherwise. Class k then
 * begins at start[k], and −1 is left out. */
static void sort_by_class(const int32_t *list, int64_t count, const int32_t *classes,
                          int32_t *sorted, int64_t start[LASSOGRID_MAX_CLASSES + 3]) {
    for (int64_t i = 0; i < count; i++) {
        const int32_t k = classes ? classes[lg_listed(list, i)] : 0;
        start[k + 2] += k >= 0;
    }
    for (int k = 1; k < LASSOGRID_MAX_CLASSES + 3; k++) {
        start[k] += start[k - 1];
    }
    for (int64_t i = 0; i < count; i++) {
        const int32_t k = classes ? classes[lg_listed(list, i)] : 0;
        if (k >= 0) {
            sorted[start[k + 1]++] = (int32_t)lg_listed(list, i);
        }
    }
}

typedef struct {
    int32_t members; /* of the class that is being dealt */
    int32_t rows, number;
} pile;

static int compare_piles(const void *left, const void *right) {
    const pile *a = left, *b = right;
    return a->members != b->members ? a->members - b->members
           : a->rows != b->rows     ? a->rows - b->rows
                                    : a->number - b->number;
}

/* The least of the heap is the fold to fill next. */
static int32_t add_to_smallest(pile *heap, int64_t folds, int32_t members, int32_t rows) {
    const pile grown = {heap[0].members + members, heap[0].rows + rows, heap[0].number};
    int64_t at = 0;
    for (int64_t child = 1; child < folds; at = child, child = 2 * at + 1) {
        child += child + 1 < folds && compare_piles(&heap[child + 1], &heap[child]) < 0;
        if (compare_piles(&heap[child], &grown) > 0) {
            break;
        }
        heap[at] = heap[child];
    }
    heap[at] = grown;
    return grown.number;
}

typedef struct {
    const lg_units *units;
    int64_t folds;
    pile *heap;
    int32_t *order, *fold_of_unit, *members_of_unit, *members_of_fold;
} dealer;

/* Groups that went out with a rarer class have brought some of this one's rows with them. */
static void deal_class(const dealer *d, int32_t class, const int32_t *rows, int64_t row_count,
                       lg_range turn) {
    memset(d->members_of_fold, 0, (size_t)d->folds * sizeof(int32_t));
    for (int64_t i = 0; i < row_count; i++) {
        const int32_t unit = d->units->of_row[rows[i]];
        ++*(class_of(d->units, unit) < class ? &d->members_of_fold[d->fold_of_unit[unit]]
                                             : &d->members_of_unit[unit]);
    }
    for (int64_t k = 0; k < d->folds; k++) {
        d->heap[k].members = d->members_of_fold[d->heap[k].number];
    }
    qsort(d->heap, (size_t)d->folds, sizeof *d->heap, compare_piles);
    for (int64_t i = turn.first; i < turn.first + turn.count; i++) {
        const int32_t unit = d->order[i];
        d->fold_of_unit[unit] =
            add_to_smallest(d->heap, d->folds, d->members_of_unit[unit], abs(d->units->size[unit]));
    }
}

bool lg_deal_folds(const lg_units *units, int64_t folds, uint64_t seed, int32_t *fold,
                   lassogrid_error *error) {
    pile *heap = lg_allocate(error, folds, sizeof *heap);
    int32_t *room = lg_allocate(error, 3 * units->count + folds, sizeof *room);
    if (heap && room) {
        const dealer d = {units,
                          folds,
                          heap,
                          room,
                          room + units->count,
                          room + 2 * units->count,
                          room + 3 * units->count};
        int64_t first_unit[LASSOGRID_MAX_CLASSES + 3] = {0},
                                                   first_row[LASSOGRID_MAX_CLASSES + 3] = {0};
        for (int32_t k = 0; k < folds; k++) {
            heap[k] = (pile){.number = k};
        }
        /* Until they have their values, `fold_of_unit` and `fold` serve as room. */
        order_units(units, seed, d.fold_of_unit);
        sort_by_class(d.fold_of_unit, units->count, units->class_of_unit, d.order, first_unit);
        sort_by_class(NULL, units->classes > 0 ? units->rows : 0, units->class_of_row, fold,
                      first_row);
        memset(d.members_of_unit, 0, (size_t)units->count * sizeof(int32_t));
        for (int32_t k = 0; k <= units->classes; k++) {
            deal_class(&d, k, fold + first_row[k], first_row[k + 1] - first_row[k],
                       (lg_range){first_unit[k], first_unit[k + 1] - first_unit[k]});
        }
        for (int64_t i = 0; i < units->rows; i++) {
            fold[i] = d.fold_of_unit[units->of_row[i]];
        }
    }
    free(heap);
    free(room);
    return heap && room;
}

void lg_draw_half(const lg_units *units, uint64_t seed, int64_t resample, bool *drawn) {
    uint64_t stream = next_bits(&seed) + (uint64_t)resample, state = next_bits(&stream);
    int32_t left[LASSOGRID_MAX_CLASSES + 1] = {0}, wanted[LASSOGRID_MAX_CLASSES + 1] = {0};
    int64_t odd = 0;
    for (int64_t unit = 0; unit < units->count; unit++) {
        left[class_of(units, unit)] += units->size[unit] > 0;
    }
    for (int32_t k = 0; k <= units->classes; k++) {
        odd += left[k] % 2;
    }
    for (int64_t k = 0, ups = odd / 2; k <= units->classes; k++) {
        const bool rounds_up = ups > 0 && left[k] % 2 == 1 && draw_below(&state, odd--) < ups;
        wanted[k] = left[k] / 2 + rounds_up;
        ups -= rounds_up;
    }
    for (int64_t unit = 0; unit < units->count; unit++) {
        const int32_t k = class_of(units, unit);
        drawn[unit] = units->size[unit] > 0 && draw_below(&state, left[k]--) < wanted[k];
        wanted[k] -= drawn[unit];
    }
}
