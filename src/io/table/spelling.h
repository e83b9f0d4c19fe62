/* What a word or a name looks like. */
#ifndef LG_IO_TABLE_SPELLING_H
#define LG_IO_TABLE_SPELLING_H

#include "io/common/cells.h"
#include "io/common/numbers.h"

/* Such as 1,234.5 or 1 000: digits, and what might separate them. */
bool lg_is_digits_and_marks(lg_cell cell);

/* The decimal mark that a number implies, or 0. Sets `certain` unless the mark could also separate
 * thousands, as in 1,234. */
char lg_decimal_mark_of(lg_cell cell, bool *certain);

/* A number with this decimal mark. 1,234 is one beside a point only if the mark is certain. */
bool lg_read_number(lg_cell cell, char mark, bool is_certain, double *value);

/* A cell as the name of a level. pandas writes the whole numbers of a column with missing values
 * as 1.0, 2.0 and so on, and those are the levels 1 and 2. */
lg_cell lg_as_level(lg_cell cell);

/* The same for a row's name, which is also 309 if it is saved as 3.09e+02. It may be in `room`. */
lg_cell lg_as_row_name(lg_cell cell, lg_number *room);

/* Such as 2024-01-31, 31.1.24, Jan 31 2024 or 12:30. */
bool lg_looks_like_date(lg_cell cell);

/* For a number with a currency or a unit, such as $5, 12% or 3.5 kg, what follows the number, which
 * may be empty. For other words, NULL. */
const char *lg_unit_of(const char *word);

/* Such as ID, patient_id or PassengerId. */
bool lg_names_an_identifier(const char *name);

/* Such as PID, userid or Order, which could also be measurements. */
bool lg_may_name_an_identifier(const char *name);

/* Such as index or row. */
bool lg_names_a_counter(const char *name);

/* Such as Total or Sum. */
bool lg_names_a_total(lg_cell cell);

#endif
