#include "io/array/npy.h"

#include "base/elements.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "arrays are used in place");

enum {
    VERSION_OFFSET = 6,
    LENGTH_OFFSET = 8,
    LONGEST_HEADER = 10000 /* NumPy's own limit */
};

/* The text after `key` and its colon in the header's dictionary, or "". */
static const char *dictionary_value(const char *header, const char *key) {
    const char *at = strstr(header, key);
    at = at ? strchr(at, ':') : NULL;
    return at ? at + 1 + strspn(at + 1, " ") : "";
}

static bool parse_type(const char *text, lg_array *array) {
    if (strlen(text) < 5 || !strchr("'\"", text[0]) || !strchr("<>|=", text[1]) ||
        text[4] != text[0]) {
        return false;
    }
    array->big_endian = text[1] == '>';
    array->kind = text[2];
    array->size = text[3] - '0';
    const char *sizes = array->kind == 'f' ? "248" : array->kind == 'b' ? "1" : "1248";
    return strchr("fiub", array->kind) && strchr(sizes, text[3]);
}

static bool parse_shape(const char *text, lg_array *array) {
    if (*text++ != '(') {
        return false;
    }
    array->rows = array->cols = 1;
    while (isdigit((unsigned char)*text)) {
        char *stop = NULL;
        *(array->dimensions++ ? &array->cols : &array->rows) = strtoll(text, &stop, 10);
        text = stop + strspn(stop, "L, ");
    }
    return *text == ')';
}

/* Copies the dictionary, and returns where the data starts or NULL. */
static const char *read_header(const lg_file *file, char header[LONGEST_HEADER + 1]) {
    uint32_t length = 0;
    if (!lg_file_starts_with(file, LG_NPY_MAGIC) ||
        (size_t)(file->end - file->start) < LENGTH_OFFSET + sizeof length) {
        return NULL;
    }
    const size_t length_size = file->start[VERSION_OFFSET] == 1 ? 2 : 4;
    memcpy(&length, file->start + LENGTH_OFFSET, length_size);
    const char *text = file->start + LENGTH_OFFSET + length_size;
    if (length > LONGEST_HEADER || length > file->end - text) {
        return NULL;
    }
    memcpy(header, text, length);
    header[length] = '\0';
    return text + length;
}

bool lg_npy_parse(const lg_file *file, lg_array *array, lassogrid_error *error) {
    char header[LONGEST_HEADER + 1];
    const char *data = read_header(file, header);
    *array = (lg_array){.data = data};
    const char *order = data ? dictionary_value(header, "fortran_order") : "";
    array->column_major = strncmp(order, "True", 4) == 0;
    if ((!array->column_major && strncmp(order, "False", 5) != 0) ||
        !parse_shape(dictionary_value(header, "shape"), array)) {
        return lg_refuse(error, "%s has a damaged .npy header", file->path);
    }
    const char *type = dictionary_value(header, "descr");
    if (!parse_type(type, array)) {
        return lg_refuse(error, "%s holds values of type %.*s; save it with astype(float)",
                         file->path, (int)lg_imin(40, (int64_t)strcspn(type, ",\n")), type);
    }
    if (array->dimensions > 2) {
        return lg_refuse(error, "%s has %d dimensions, not one or two", file->path,
                         array->dimensions);
    }
    if ((double)array->rows * (double)array->cols * array->size > (double)(file->end - data)) {
        return lg_refuse(error,
                         "%s is cut short: its header promises %lld × %lld values, but only %lld "
                         "bytes follow",
                         file->path, (long long)array->rows, (long long)array->cols,
                         (long long)(file->end - data));
    }
    return true;
}

/* Passing over zero bytes reads ASCII from both of NumPy's string types. */
void lg_npy_word(const lg_file *file, char *word, size_t size) {
    char header[LONGEST_HEADER + 1];
    size_t length = 0;
    for (const char *at = read_header(file, header); at && at < file->end; at++) {
        if (isalnum((unsigned char)*at) && length + 1 < size) {
            word[length++] = *at;
        }
    }
    word[length] = '\0';
}

static double half_to_double(uint64_t bits) {
    const int exponent = (int)(bits >> 10) & 31;
    const double fraction = (double)(bits & 1023);
    double magnitude = exponent ? ldexp(1024 + fraction, exponent - 25) : ldexp(fraction, -24);
    if (exponent == 31) {
        magnitude = fraction > 0 ? NAN : INFINITY;
    }
    return bits >> 15 ? -magnitude : magnitude;
}

double lg_array_element(const lg_array *array, int64_t index) {
    const int size = array->size, spare_bits = 64 - 8 * size;
    union {
        uint64_t bits;
        double float64;
        float float32;
    } value = {0};
    memcpy(&value, (const char *)array->data + index * size, (size_t)size);
    if (array->big_endian) {
        value.bits = __builtin_bswap64(value.bits) >> spare_bits;
    }
    if (array->kind == 'f') {
        return size == 8 ? value.float64 : size == 4 ? value.float32 : half_to_double(value.bits);
    }
    return array->kind == 'i' ? (double)((int64_t)(value.bits << spare_bits) >> spare_bits)
                              : (double)value.bits;
}

static void convert(const lg_array *array, lassogrid_type type, void *out) {
    const int64_t count = array->rows * array->cols;
    for (int64_t k = 0; k < count; k++) {
        if (type == LASSOGRID_FLOAT32) {
            ((float *)out)[k] = (float)lg_array_element(array, k);
        } else {
            ((double *)out)[k] = lg_array_element(array, k);
        }
    }
}

static lassogrid_type type_for(const lg_array *array) {
    if (array->size == 1) {
        return array->kind == 'i' ? LASSOGRID_INT8 : LASSOGRID_UINT8;
    }
    return array->size <= (array->kind == 'f' ? 4 : 2) ? LASSOGRID_FLOAT32 : LASSOGRID_FLOAT64;
}

bool lg_array_to_matrix(const lg_array *array, lassogrid_matrix *matrix, void **copy,
                        lassogrid_error *error) {
    const size_t size = (size_t)lg_type_bytes(type_for(array));
    *matrix = (lassogrid_matrix){
        .data = array->data,
        .type = type_for(array),
        .rows = array->rows,
        .cols = array->cols,
        .row_stride = array->column_major ? 1 : array->cols,
        .col_stride = array->column_major ? array->rows : 1,
    };
    *copy = NULL;
    if (size == 1 || (array->kind == 'f' && (size_t)array->size == size && !array->big_endian &&
                      (uintptr_t)array->data % size == 0)) {
        return true;
    }
    matrix->data = *copy = lg_allocate_zeroed(array->rows, array->cols, size, error);
    if (*copy) {
        convert(array, matrix->type, *copy);
    }
    return *copy != NULL;
}

lg_array lg_vector(char kind, int size, int64_t length, const void *data) {
    return (lg_array){kind, size, .dimensions = 1, .rows = length, .cols = 1, .data = data};
}

int64_t lg_array_bytes(const lg_array *array) { return array->rows * array->cols * array->size; }

void lg_npy_header(const lg_array *array, char header[LG_NPY_HEADER_SIZE]) {
    enum { TEXT_OFFSET = LENGTH_OFFSET + 2, TEXT_SIZE = LG_NPY_HEADER_SIZE - TEXT_OFFSET };
    static const char prefix[TEXT_OFFSET] = {'\x93', 'N', 'U', 'M', 'P', 'Y', 1, 0, TEXT_SIZE, 0};
    char shape[48] = "";
    if (array->dimensions == 1) {
        (void)snprintf(shape, sizeof shape, "%lld,", (long long)array->rows);
    } else if (array->dimensions == 2) {
        (void)snprintf(shape, sizeof shape, "%lld, %lld", (long long)array->rows,
                       (long long)array->cols);
    }
    memcpy(header, prefix, sizeof prefix);
    const int length = snprintf(
        header + TEXT_OFFSET, TEXT_SIZE, "{'descr': '<%c%d', 'fortran_order': %s, 'shape': (%s), }",
        array->kind, array->size, array->column_major ? "True" : "False", shape);
    memset(header + TEXT_OFFSET + length, ' ', (size_t)(TEXT_SIZE - length));
    header[LG_NPY_HEADER_SIZE - 1] = '\n';
}
