/* The sparse design on the CPU. It reads the staged matrix where it lies. */
#ifndef LG_CPU_SPARSE_H
#define LG_CPU_SPARSE_H

#include "backend/compressed.h"
#include "backend/cpu/panels.h"

/* A copy of some columns and their offsets. Within each window they are sorted by length, so that
 * the processor foresees where each one ends. */
typedef struct {
    lg_sparse z;     /* with no root_weights */
    uint8_t *places; /* each column's place in its window before the sort */
} lg_sorted_columns;

/* The features that gram_product was last given, laid out for it. */
typedef struct {
    int32_t *features; /* NULL while there are none */
    int64_t count;
    double *offsets;           /* in the order of `features` */
    lg_sorted_columns columns; /* Z[:, features] */
    lg_sorted_columns rows;    /* its transpose, in which offsets and root weights change roles */
} lg_sparse_selection;

typedef struct {
    lg_panel_design panels;
    lg_sparse z;
    lg_sparse_selection selection;
} lg_sparse_design;

static inline lg_sparse_design *lg_sparse_of(lg_design *design) {
    return (lg_sparse_design *)design;
}

/* Lists the places of a window of the listed columns, by rising length. */
void lg_sort_window(const lg_sparse *from, const int32_t *cols, lg_range window, uint8_t *places);

/* Makes these features the selection, unless they are already. NULL means all. */
bool lg_select_features(lg_sparse_design *design, const int32_t *features, int64_t count);
void lg_free_selection(lg_sparse_selection *selection);

/* As the design's fused_step, extend_gram and stage_panel. */
void lg_sparse_step(lg_design *design, const lg_fused_step *r);
void lg_sparse_extend_gram(lg_design *design, const int32_t *features, int64_t known,
                           lg_matrix gram);
void lg_sparse_stage_panel(const lg_panel_design *design, const int32_t *features,
                           int64_t first_row, int64_t first_col, lg_matrix out);

#endif
