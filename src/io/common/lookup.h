/* Finding strings: a name in a list, and a word among those seen so far. */
#ifndef LG_IO_COMMON_LOOKUP_H
#define LG_IO_COMMON_LOOKUP_H

#include "io/common/names.h"

/* Borrows its list, which must not change. All zeros can be freed. */
typedef struct {
    const lg_strings *names;
    int64_t *first, *next;   /* chains by hash, holding places from 1 */
    char **normal, **folded; /* by item, as lg_normalise sets them */
    int64_t count;
} lg_name_index;

bool lg_index_names(lg_name_index *index, const lg_strings *names, lassogrid_error *error);
void lg_name_index_free(lg_name_index *index);

/* The first item that is exactly `name`, or else in another Unicode form, or else in another letter
 * case; or −1. */
int64_t lg_find_name(const lg_name_index *index, const char *name);

/* The next item after `found` that matches `name` as well as that one does, or −1. */
int64_t lg_find_name_again(const lg_name_index *index, const char *name, int64_t found);

/* The next item after `item` that differs from it at most in form and letter case, or −1. */
int64_t lg_find_twin(const lg_name_index *index, int64_t item);

/* The item that `name` is most likely a mistyping of, or NULL. */
const char *lg_closest_name(const lg_strings *names, const char *name);

/* Distinct words, numbered as they come. All zeros is the empty vocabulary. */
typedef struct {
    lg_strings words;
    int64_t *slots; /* places from 1 */
    int64_t capacity;
} lg_vocabulary;

/* The number of a word, which is added if it is new; −1 on failure. It must hold no NUL. */
int64_t lg_vocabulary_add(lg_vocabulary *vocabulary, const char *text, size_t length,
                          lassogrid_error *error);
/* The same, but −1 if it is new. */
int64_t lg_vocabulary_find(const lg_vocabulary *vocabulary, const char *text, size_t length);
void lg_vocabulary_free(lg_vocabulary *vocabulary);

#endif
