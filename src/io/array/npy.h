/* NumPy's .npy format. */
#ifndef LG_IO_ARRAY_NPY_H
#define LG_IO_ARRAY_NPY_H

#include "io/common/memory.h"

#define LG_NPY_MAGIC "\x93NUMPY"

enum { LG_NPY_HEADER_SIZE = 128 }; /* of the headers written here */

/* An array of at most two dimensions. A vector has one column, and a scalar one row too. */
typedef struct {
    char kind; /* NumPy's letter: f, i, u, b or S */
    int size;  /* bytes per element */
    bool big_endian, column_major;
    int dimensions;
    int64_t rows, cols;
    const void *data; /* borrowed; perhaps not aligned */
} lg_array;

/* Checks the .npy bytes in `file` and points `array` into them. Accepts real numbers only. */
bool lg_npy_parse(const lg_file *file, lg_array *array, lassogrid_error *error);

/* Copies the letters and digits of a file that holds one short string, up to size − 1 of them. */
void lg_npy_word(const lg_file *file, char *word, size_t size);

/* Element `index`, counted in the order in memory. */
double lg_array_element(const lg_array *array, int64_t index);

/* Views bytes, and aligned float32 and float64, in place. Other types are converted, to float32
 * where that is exact, into *copy, which the caller frees. */
bool lg_array_to_matrix(const lg_array *array, lassogrid_matrix *matrix, void **copy,
                        lassogrid_error *error);

lg_array lg_vector(char kind, int size, int64_t length, const void *data);
int64_t lg_array_bytes(const lg_array *array);

/* The bytes that go before a little-endian array's data. */
void lg_npy_header(const lg_array *array, char header[LG_NPY_HEADER_SIZE]);

#endif
