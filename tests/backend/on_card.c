#include "design/dense.h" /* before the fixture names its back end */

#include "on_card.h"

#include "backend/cuda/state.h"

/* Enough for any order and type. */
static int64_t doubles_for(const lassogrid_matrix *m) { return 2 * (m->rows + 1) * m->cols; }

static lassogrid_matrix laid_in(const void *block, lassogrid_matrix m, order how) {
    m.data = block;
    m.row_stride = how == BY_COLUMNS ? 1 : how == BY_ROWS ? m.cols : 2;
    m.col_stride = how == BY_COLUMNS ? m.rows + 1 : how == BY_ROWS ? 1 : 2 * m.rows;
    if (how == BACKWARDS_WITH_GAPS) {
        m.data = lg_corner_of(&m, m.rows - 1, m.cols - 1).data;
        m.row_stride = -m.row_stride;
        m.col_stride = -m.col_stride;
    }
    return m;
}

lassogrid_matrix laid_on_card(const lassogrid_matrix *m, order how, lassogrid_type type) {
    const pair block = filled_pair(doubles_for(m), 1, NAN);
    const lassogrid_matrix shape = {.type = type, .rows = m->rows, .cols = m->cols};
    const lassogrid_matrix host = laid_in(block.host.data, shape, how);
    FOR_EACH_ELEMENT(i, j, *m) {
        void *place = (void *)lg_corner_of(&host, i, j).data;
        if (type == LASSOGRID_FLOAT32) {
            *(float *)place = (float)lg_element(m, i, j);
        } else {
            *(double *)place = lg_element(m, i, j);
        }
    }
    RUN(upload, block.device, block.host.data);
    lassogrid_matrix laid = laid_in(block.device.data, shape, how);
    laid.device = backend->info.device;
    laid.stream = ((lg_cuda *)backend)->stream;
    return laid;
}

lassogrid_matrix fetched(const lassogrid_matrix *on_card, order how) {
    const bool backwards = how == BACKWARDS_WITH_GAPS;
    const void *first =
        lg_corner_of(on_card, backwards * (on_card->rows - 1), backwards * (on_card->cols - 1))
            .data;
    double *block = room(doubles_for(on_card), sizeof *block);
    cr_assert(RUN(download, block, lg_dense((double *)first, doubles_for(on_card), 1)));
    lassogrid_matrix host = laid_in(block, *on_card, how);
    host.device = NULL;
    return host;
}

problem on_card(problem p, order how) {
    p.x = laid_on_card(&p.x, how, p.x.type);
    p.y = laid_on_card(&p.y, how, p.y.type);
    p.options.device = "auto";
    return p;
}
