/* PLINK's binary genotypes: NAME.bed, with its markers in NAME.bim and its samples in NAME.fam. */
#ifndef LG_IO_ARRAY_BED_H
#define LG_IO_ARRAY_BED_H

#include "io/common/matrix.h"

#define LG_BED_MAGIC "\x6c\x1b"

/* By marker. A call counts the effect allele, which is the first in the .bim. */
typedef struct {
    lg_strings effect, other;
} lg_alleles;

static inline void lg_alleles_free(lg_alleles *alleles) {
    lg_strings_free(&alleles->effect);
    lg_strings_free(&alleles->other);
}

/* All zeros can be freed. */
typedef struct {
    lg_held_matrix calls; /* their fill is 0 until lg_fill_calls */
    lg_strings markers;
    lg_alleles alleles;
    lg_strings families, samples;
    lg_held_matrix phenotypes; /* as written, with NaN for a word */
} lg_bed;

/* Takes over the file, and reads the two beside it. Free the result even after a failure. */
bool lg_read_bed(lg_file *file, lg_bed *bed, lg_strings *notes, lassogrid_error *error);
void lg_bed_free(lg_bed *bed);

/* Has each missing call count as its marker's mean; which is NaN if it has no other calls. Only the
 * markers that are `used` are read, unless that is NULL. */
void lg_fill_calls(lg_held_matrix *calls, const bool *used);

#endif
