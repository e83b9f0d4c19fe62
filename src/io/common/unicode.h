/* Text in other encodings, and the several ways in which Unicode spells one name. */
#ifndef LG_IO_COMMON_UNICODE_H
#define LG_IO_COMMON_UNICODE_H

#include "io/common/memory.h"

#define LG_ENCODING_HINT "name its encoding, as in --encoding windows-1252 or UTF-16"

/* Replaces the file's bytes by UTF-8. Close it even after a failure. */
bool lg_decode(lg_file *file, const char *encoding, lassogrid_error *error);

/* NFC looks the same as any text that it stands for. NFKC also makes full-width letters,
 * ligatures and the like plain. LG_FOLDED is NFKC without letter case. */
typedef enum { LG_NFC, LG_NFKC, LG_FOLDED } lg_normal_form;

/* Sets *normal, for the caller to free; or to NULL if the text is ASCII or not UTF-8, and so stands
 * for itself. */
bool lg_normalise(const char *text, lg_normal_form form, char **normal, lassogrid_error *error);

#endif
