/* Where a dense lassogrid_matrix keeps each element, for the library and its clients alike. */
#ifndef LG_ELEMENTS_H
#define LG_ELEMENTS_H

#include "base/support.h"

/* A call of LASSOGRID_BED is one of four codes. */
enum { LG_CALL_BITS = 2, LG_CALLS_PER_BYTE = 4, LG_CALL_CODES = 4, LG_MISSING_CALL = 1 };

/* Of one value; for calls, of the bytes that they share. */
static inline int64_t lg_type_bytes(lassogrid_type type) {
    return type == LASSOGRID_FLOAT64 ? 8 : type == LASSOGRID_FLOAT32 ? 4 : 1;
}

static inline int64_t lg_value_bytes(const lassogrid_matrix *x) { return lg_type_bytes(x->type); }

/* Whether x is nothing but an array of floating-point numbers. */
static inline bool lg_is_plain(const lassogrid_matrix *x) {
    return lg_value_bytes(x) > 1 && !x->covariates;
}

/* How many of x's columns are in `data`. The rest are covariates. */
static inline int64_t lg_array_columns(const lassogrid_matrix *x) {
    return x->covariates ? lg_imin(x->first_covariate, x->cols) : x->cols;
}

/* For any type but calls. Loops pass a constant `type`, and so expand once for each. */
__attribute__((always_inline)) static inline double lg_value_at(const void *data,
                                                                lassogrid_type type, int64_t at) {
    if (type == LASSOGRID_FLOAT64) {
        return ((const double *)data)[at];
    }
    if (type == LASSOGRID_FLOAT32) {
        return ((const float *)data)[at];
    }
    return type == LASSOGRID_INT8 ? ((const int8_t *)data)[at] : ((const uint8_t *)data)[at];
}

/* Calls function(type, ...) with such a constant. */
#define LG_FOR_TYPE(type, function, ...)                                                           \
    ((type) == LASSOGRID_FLOAT64   ? function(LASSOGRID_FLOAT64, __VA_ARGS__)                      \
     : (type) == LASSOGRID_FLOAT32 ? function(LASSOGRID_FLOAT32, __VA_ARGS__)                      \
     : (type) == LASSOGRID_INT8    ? function(LASSOGRID_INT8, __VA_ARGS__)                         \
                                   : function(LASSOGRID_UINT8, __VA_ARGS__))

static inline int lg_code_at(const void *data, int64_t at) {
    const uint64_t call = (uint64_t)at;
    const int byte = ((const uint8_t *)data)[call / LG_CALLS_PER_BYTE];
    return byte >> (call % LG_CALLS_PER_BYTE * LG_CALL_BITS) & (LG_CALL_CODES - 1);
}

/* What each code stands for in one column of calls. */
typedef struct {
    double of[LG_CALL_CODES];
} lg_call_values;

static inline lg_call_values lg_call_values_of(const lassogrid_matrix *x, int64_t col) {
    const lg_call_values values = {{2, x->fill[col], 1, 0}};
    return values;
}

/* In values from `data`, for a column of the array. */
static inline int64_t lg_offset_of(const lassogrid_matrix *x, int64_t row, int64_t col) {
    return (x->type == LASSOGRID_BED ? x->skipped_calls : 0) + row * x->row_stride +
           col * x->col_stride;
}

static inline const char *lg_address_of(const lassogrid_matrix *x, int64_t row, int64_t col) {
    const int64_t at = lg_offset_of(x, row, col);
    return (const char *)x->data +
           (x->type == LASSOGRID_BED ? at / LG_CALLS_PER_BYTE : at * lg_value_bytes(x));
}

static inline const double *lg_covariate_of(const lassogrid_matrix *x, int64_t col) {
    return x->covariates + (col - x->first_covariate) * x->covariate_stride;
}

static inline double lg_element(const lassogrid_matrix *x, int64_t row, int64_t col) {
    if (x->covariates && col >= x->first_covariate) {
        return lg_covariate_of(x, col)[row];
    }
    const int64_t at = lg_offset_of(x, row, col);
    return x->type == LASSOGRID_BED ? lg_call_values_of(x, col).of[lg_code_at(x->data, at)]
                                    : lg_value_at(x->data, x->type, at);
}

/* The part of x that begins at (row, col). Lowering its rows or cols then narrows it. */
static inline lassogrid_matrix lg_corner_of(const lassogrid_matrix *x, int64_t row, int64_t col) {
    lassogrid_matrix part = *x;
    part.rows -= row;
    part.cols -= col;
    if (x->covariates && col >= x->first_covariate) {
        part.data = lg_covariate_of(x, col) + row;
        part.type = LASSOGRID_FLOAT64;
        part.row_stride = 1;
        part.col_stride = x->covariate_stride;
        part.covariates = NULL;
        return part;
    }
    part.data = lg_address_of(x, row, col);
    if (x->type == LASSOGRID_BED) {
        part.fill += col;
        part.skipped_calls = lg_offset_of(x, row, col) % LG_CALLS_PER_BYTE;
    }
    if (x->covariates) {
        part.covariates += row;
        part.first_covariate -= col;
    }
    return part;
}

/* x without its covariates. */
static inline lassogrid_matrix lg_array_of(const lassogrid_matrix *x) {
    lassogrid_matrix array = *x;
    array.cols = lg_array_columns(x);
    array.covariates = NULL;
    return array;
}

/* The same as it lies in memory, so with calls as the bytes that hold them. */
static inline lassogrid_matrix lg_storage_of(const lassogrid_matrix *x) {
    lassogrid_matrix storage = lg_array_of(x);
    if (x->type == LASSOGRID_BED) {
        storage.type = LASSOGRID_UINT8;
        storage.rows = (x->skipped_calls + x->rows + LG_CALLS_PER_BYTE - 1) / LG_CALLS_PER_BYTE;
        storage.col_stride /= LG_CALLS_PER_BYTE;
    }
    return storage;
}

/* Points x at a copy of its storage. */
static inline void lg_move_storage(lassogrid_matrix *x, const lassogrid_matrix *copy) {
    const bool has_calls = x->type == LASSOGRID_BED;
    x->data = copy->data;
    x->row_stride = has_calls ? 1 : copy->row_stride;
    x->col_stride = copy->col_stride * (has_calls ? LG_CALLS_PER_BYTE : 1);
}

/* What x's values take at their own width. */
static inline double lg_matrix_bytes(const lassogrid_matrix *x) {
    const lassogrid_matrix storage = lg_storage_of(x);
    return (double)storage.rows * (double)storage.cols * (double)lg_value_bytes(x) +
           8 * (double)x->rows * (double)(x->cols - storage.cols);
}

/* What the copies of columns that make products quick are a share of. Bytes that lie by rows are
 * as slow to gather again as floats are, and so get as much room. */
static inline double lg_bytes_to_spare(const lassogrid_matrix *x, double bytes) {
    return lg_value_bytes(x) == 1 && x->row_stride != 1 ? sizeof(float) * bytes : bytes;
}

#endif
