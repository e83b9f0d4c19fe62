/* Doubles to and from text, exactly and whatever the locale. */
#ifndef LG_IO_COMMON_NUMBERS_H
#define LG_IO_COMMON_NUMBERS_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum { LG_NUMBER_SIZE = 32 }; /* holds any double as text, and a terminator */

/* Reads the number at the start of [first, last), with `mark` as its decimal mark. Returns where
 * it ends, or NULL if there is none. NaN and infinity are numbers here. */
const char *lg_parse_double(const char *first, const char *last, char mark, double *value);

/* Reads up to `count` finite numbers that are each followed by one separator, moves *at past them,
 * and returns how many. It stops before any cell that is written in another way. */
int64_t lg_parse_doubles(const char **at, const char *last, char mark, char separator,
                         int64_t count, double *values);

/* Writes the shortest text that reads back as `value`, unterminated, and returns its end. */
char *lg_format_double(char *text, double value);

/* The same for a count, whose shortest form as a double may be 1e+05. */
char *lg_format_count(char *text, int64_t count);

typedef struct {
    char text[LG_NUMBER_SIZE];
} lg_number;

/* The same as a string, for use as an argument of printf. */
lg_number lg_exact(double value);

/* As a table would have spelt it: a whole number has no exponent. */
lg_number lg_number_as_label(double value);

#ifdef __cplusplus
}
#endif

#endif
