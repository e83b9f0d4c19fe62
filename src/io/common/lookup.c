#include "io/common/lookup.h"

#include "io/common/unicode.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { LONGEST_COMPARED = 64, CASE_BIT = 0x20 };

/* FNV-1a, with the bits of `blind` set in every byte. */
static uint64_t hash(const char *text, size_t length, unsigned char blind) {
    uint64_t state = 0xCBF29CE484222325;
    for (size_t k = 0; k < length; k++) {
        state = (state ^ ((unsigned char)text[k] | blind)) * 0x100000001B3;
    }
    return state ^ state >> 32;
}

static int64_t *chain_of(const lg_name_index *index, const char *name) {
    return &index->first[hash(name, strlen(name), CASE_BIT) % (uint64_t)(index->names->count + 1)];
}

/* A name as it is compared: as it stands, in NFKC, and with no letter case beyond ASCII's. */
typedef enum { EXACTLY, IN_ANY_FORM, IN_ANY_CASE, LIKENESSES } likeness;
typedef struct {
    const char *as[LIKENESSES];
} spelling;

static spelling spell(const char *name, const char *normal, const char *folded) {
    return (spelling){{name, normal ? normal : name, folded ? folded : name}};
}

static spelling spelling_of(const lg_name_index *index, int64_t item) {
    return spell(index->names->items[item], index->normal[item], index->folded[item]);
}

bool lg_index_names(lg_name_index *index, const lg_strings *names, lassogrid_error *error) {
    const int64_t count = names->count;
    int64_t *places = lg_allocate_zeroed(2, count + 1, sizeof *places, error);
    char **forms = lg_allocate_zeroed(2, count, sizeof *forms, error);
    *index = (lg_name_index){
        names, places, places ? places + count + 1 : NULL, forms, forms ? forms + count : NULL,
        count};
    bool ok = places && forms;
    for (int64_t j = count - 1; ok && j >= 0; j--) {
        ok = lg_normalise(names->items[j], LG_NFKC, &index->normal[j], error) &&
             lg_normalise(names->items[j], LG_FOLDED, &index->folded[j], error);
        int64_t *first = chain_of(index, spelling_of(index, j).as[IN_ANY_CASE]);
        index->next[j] = *first;
        *first = j + 1;
    }
    if (!ok) {
        lg_name_index_free(index);
    }
    return ok;
}

void lg_name_index_free(lg_name_index *index) {
    for (int64_t j = 0; index->normal && j < 2 * index->count; j++) {
        free(index->normal[j]);
    }
    free(index->normal);
    free(index->first);
    *index = (lg_name_index){0};
}

static bool is_like(const lg_name_index *index, int64_t item, spelling name, likeness how) {
    return (how == IN_ANY_CASE ? strcasecmp : strcmp)(spelling_of(index, item).as[how],
                                                      name.as[how]) == 0;
}

static int64_t follow(const lg_name_index *index, int64_t place, spelling name, likeness how) {
    while (place && !is_like(index, place - 1, name, how)) {
        place = index->next[place - 1];
    }
    return place - 1;
}

/* The first of the best matches, or with `after` not −1, the next that is as good as that one. */
static int64_t find(const lg_name_index *index, const char *text, int64_t after) {
    char *normal = NULL, *folded = NULL;
    lassogrid_error ignored = {0}; /* the text is then taken as it is */
    (void)lg_normalise(text, LG_NFKC, &normal, &ignored);
    (void)lg_normalise(text, LG_FOLDED, &folded, &ignored);
    const spelling name = spell(text, normal, folded);
    const int64_t first = after < 0 ? *chain_of(index, name.as[IN_ANY_CASE]) : index->next[after];
    int64_t found = -1;
    for (likeness how = EXACTLY; found < 0 && how < LIKENESSES; how++) {
        if (after < 0) {
            found = follow(index, first, name, how);
        } else if (is_like(index, after, name, how)) {
            found = follow(index, first, name, how);
            break;
        }
    }
    free(normal);
    free(folded);
    return found;
}

int64_t lg_find_name(const lg_name_index *index, const char *name) { return find(index, name, -1); }

int64_t lg_find_name_again(const lg_name_index *index, const char *name, int64_t found) {
    return find(index, name, found);
}

int64_t lg_find_twin(const lg_name_index *index, int64_t item) {
    return follow(index, index->next[item], spelling_of(index, item), IN_ANY_CASE);
}

static bool same_letter(char a, char b) {
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* How many letters must be added, dropped, changed or swapped with a neighbour. */
static int64_t edit_distance(const char *a, int64_t m, const char *b, int64_t n) {
    int64_t cost[LONGEST_COMPARED + 1][LONGEST_COMPARED + 1];
    for (int64_t i = 0; i <= m; i++) {
        for (int64_t k = 0; k <= n; k++) {
            int64_t least = i + k;
            if (i > 0 && k > 0) {
                least = lg_imin(1 + lg_imin(cost[i - 1][k], cost[i][k - 1]),
                                cost[i - 1][k - 1] + !same_letter(a[i - 1], b[k - 1]));
            }
            if (i > 1 && k > 1 && same_letter(a[i - 1], b[k - 2]) &&
                same_letter(a[i - 2], b[k - 1])) {
                least = lg_imin(least, 1 + cost[i - 2][k - 2]);
            }
            cost[i][k] = least;
        }
    }
    return cost[m][n];
}

const char *lg_closest_name(const lg_strings *names, const char *name) {
    const int64_t length = (int64_t)strnlen(name, LONGEST_COMPARED);
    const char *closest = NULL, *longer = NULL;
    int64_t bound = length / 3 + 1;
    for (int64_t j = 0; j < names->count; j++) {
        const char *item = names->items[j];
        const int64_t other = (int64_t)strnlen(item, LONGEST_COMPARED);
        const int64_t distance =
            llabs(other - length) < bound ? edit_distance(name, length, item, other) : bound;
        if (distance < bound) {
            closest = item;
            bound = distance;
        }
        if (!longer && length >= 3 && strcasestr(item, name)) {
            longer = item;
        }
    }
    return closest ? closest : longer;
}

static int64_t *slot_of(const lg_vocabulary *vocabulary, const char *text, size_t length) {
    for (uint64_t k = hash(text, length, 0);; k++) {
        int64_t *slot = &vocabulary->slots[k & (uint64_t)(vocabulary->capacity - 1)];
        const char *word = *slot ? vocabulary->words.items[*slot - 1] : NULL;
        if (!word || (strncmp(word, text, length) == 0 && word[length] == '\0')) {
            return slot;
        }
    }
}

static bool grow(lg_vocabulary *vocabulary, lassogrid_error *error) {
    const int64_t capacity = lg_imax(64, 4 * vocabulary->capacity);
    int64_t *slots = calloc((size_t)capacity, sizeof *slots);
    if (!slots) {
        return lg_out_of_memory(error);
    }
    free(vocabulary->slots);
    vocabulary->slots = slots;
    vocabulary->capacity = capacity;
    for (int64_t k = 0; k < vocabulary->words.count; k++) {
        const char *word = vocabulary->words.items[k];
        *slot_of(vocabulary, word, strlen(word)) = k + 1;
    }
    return true;
}

int64_t lg_vocabulary_add(lg_vocabulary *vocabulary, const char *text, size_t length,
                          lassogrid_error *error) {
    if (2 * vocabulary->words.count >= vocabulary->capacity && !grow(vocabulary, error)) {
        return -1;
    }
    int64_t *slot = slot_of(vocabulary, text, length);
    if (!*slot && lg_strings_take(&vocabulary->words, strndup(text, length), error)) {
        *slot = vocabulary->words.count;
    }
    return *slot - 1;
}

int64_t lg_vocabulary_find(const lg_vocabulary *vocabulary, const char *text, size_t length) {
    return vocabulary->capacity ? *slot_of(vocabulary, text, length) - 1 : -1;
}

void lg_vocabulary_free(lg_vocabulary *vocabulary) {
    lg_strings_free(&vocabulary->words);
    free(vocabulary->slots);
    *vocabulary = (lg_vocabulary){0};
}
