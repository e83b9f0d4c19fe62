/* A family's loss on the staged rows. kernels/families/pass.h has the terms. */
#ifndef LG_LOSS_H
#define LG_LOSS_H

#include "families/cox.h"
#include "problem/problem.h"

/* Start it zeroed but for the pool, and close it in any case. */
typedef struct {
    lg_pool pool;
    lg_loss_rows rows, host_rows; /* on the device, and on the host */
    int64_t length;               /* of a fit: rows × outputs */

    /* With intercepts, a class of no weight has no finite one, and is not among the outputs. */
    int64_t classes;
    int32_t *output_of; /* by class, or −1 */
    double *base;       /* by output: the part of the intercept that is no variable */

    /* The squared loss's response never changes. Its η is in units of y's spread. */
    lg_matrix response;
    /* On the host, by variable: each column's product with the intercepts' residual, which for the
     * squared loss is that response. NULL where staging has not shown it. */
    double *linear;

    double mean_curvature; /* of D */

    lg_risk_sets sets; /* Cox's */
    lg_risks frozen;

    lg_buffer field_room, host_room, class_room, response_room, linear_room, frozen_room,
        scratch_room, views[4];
} lg_loss;

/* Refuses a y that has no model. Sets the problem's y_norm for the units of η. */
bool lg_open_loss(lg_loss *loss, lg_problem *problem);
void lg_close_loss(lg_loss *loss);

static inline bool lg_is_quadratic(const lg_loss *loss) {
    return loss->rows.family == LASSOGRID_GAUSSIAN;
}

/* Room for fits and the like. Their columns lie end to end, so that they are also a matrix with a
 * column for each of them and each output. */
static inline lg_matrix lg_fit_room(lg_pool *pool, lg_buffer *room, const lg_loss *loss,
                                    int64_t count) {
    const lg_matrix padded = lg_device_room(pool, room, loss->length, count);
    return loss->rows.outputs > 1 ? lg_dense(padded.data, loss->length, count) : padded;
}

static inline lg_matrix lg_by_output(const lg_loss *loss, lg_matrix m) {
    const int64_t outputs = loss->rows.outputs;
    return (lg_matrix){m.data, m.rows / outputs, m.cols * outputs, m.ld / outputs};
}

/* Takes D at this fit. */
void lg_freeze_loss(lg_loss *loss, lg_matrix fit);
/* m = D·m. */
void lg_bend_loss(lg_loss *loss, lg_matrix m);

/* Cox's dual point is found by iterating, which stops once it strays by less than this, or its gap
 * is sure to be over `gap`. With an infinite stray, the gap is only an estimate. */
typedef struct {
    double stray, gap;
} lg_allowance;

/* As the back end's. With a NULL allowance only the loss and the next responses are wanted. */
bool lg_weigh_loss(lg_loss *loss, lg_pass pass, const lg_pass_blends *blends,
                   const lg_allowance *allowance, lg_pass_sums *out);

/* ---- cox_pass.c: the same three, whose running sums are taken on the host ---- */

double lg_freeze_cox(lg_loss *loss, const double *fit);
void lg_bend_cox(lg_loss *loss, lg_matrix m);
/* The same for fits on the host, on this thread, with room for lg_cox_scratch values. */
void lg_bend_cox_here(const lg_loss *loss, lg_matrix m, double *scratch);
int64_t lg_cox_scratch(const lg_loss *loss);
bool lg_weigh_cox(lg_loss *loss, lg_pass pass, const lg_pass_blends *blends,
                  const lg_allowance *allowance, lg_pass_sums *out);

#endif
