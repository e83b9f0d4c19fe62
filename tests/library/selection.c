#include "selection.h"

void *room_for(int64_t count, size_t item_size) {
    void *room = calloc((size_t)count + 1, item_size);
    if (!room) {
        abort();
    }
    return room;
}

problem copy_rows(const problem *p, const bool *marked) {
    const int64_t cols = p->x.cols;
    int64_t rows = 0;
    for (int64_t i = 0; i < p->x.rows; i++) {
        rows += marked[i];
    }
    double *x = room_for(rows * (cols + 2), sizeof *x), *y = x + rows * cols, *weights = y + rows;
    for (int64_t i = 0, to = 0; i < p->x.rows; to += marked[i++]) {
        for (int64_t j = 0; marked[i] && j < cols; j++) {
            x[j * rows + to] = element(&p->x, i, j);
            y[to] = element(&p->y, i, 0);
            weights[to] = p->options.weights ? p->options.weights[i] : 1;
        }
    }
    problem copy = {.x = {x, LASSOGRID_FLOAT64, rows, cols, .row_stride = 1, .col_stride = rows},
                    .y = {y, LASSOGRID_FLOAT64, rows, 1, .row_stride = 1},
                    .options = p->options};
    copy.options.device = "cpu";
    copy.options.weights = p->options.weights ? weights : NULL;
    return copy;
}

lassogrid_matrix compress(const lassogrid_matrix *dense, lassogrid_layout layout) {
    const bool by_rows = layout == LASSOGRID_CSR;
    const int64_t lines = by_rows ? dense->rows : dense->cols, size = dense->rows * dense->cols;
    double *values = room_for(2 * size + lines, sizeof *values);
    int32_t *index = (int32_t *)(values + size), *start = index + size, entries = 0;
    for (int32_t line = 0; line < lines; start[++line] = entries) {
        for (int32_t at = 0; at < size / lines; at++) {
            index[entries] = at;
            values[entries] = by_rows ? element(dense, line, at) : element(dense, at, line);
            entries += values[entries] != 0;
        }
    }
    return (lassogrid_matrix){.data = values,
                              .rows = dense->rows,
                              .cols = dense->cols,
                              .layout = layout,
                              .start = start,
                              .index = index,
                              .entries = entries};
}

double predict_one(const lassogrid_solutions *s, int64_t row, const lassogrid_matrix *x,
                   int64_t i) {
    long double sum = s->intercept[row];
    for (int64_t at = s->coef_start[row]; at < s->coef_start[row + 1]; at++) {
        sum += (long double)s->coef_value[at] * element(x, i, s->coef_feature[at]);
    }
    return (double)sum;
}

lassogrid_validation *validate(const problem *p, lassogrid_resampling resampling) {
    lassogrid_validation *v = NULL;
    lassogrid_error error;
    cr_assert_eq(lassogrid_cv(&p->x, &p->y, &p->options, &resampling, &v, &error), LASSOGRID_OK,
                 "%s", error.message);
    return v;
}
