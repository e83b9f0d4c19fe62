/* X, y and the options, staged for the double-double solver. */
#include "solvers/double_double/solver.h"

#include "base/quota.h"

#include <string.h>

/* 64 MB of pairs, and as much for the factor. */
static const double MOST_VALUES = 4e6;
/* Its certificate cannot be smaller. */
static const double LEAST_TOL = 1e-14;
enum { MOST_MOVING = 2000 };
/* Multiplications for one target: a few seconds of one thread. */
static const int64_t MOST_WORK = 2000000000;

/* Without ridge terms, the moving columns are independent but for one. */
static int64_t most_moving(const lg_problem *problem) {
    const int64_t most = problem->options->l1_ratio < 1 ? problem->cols : 2 * problem->rows + 2;
    return lg_imin(lg_imin(most, problem->cols), MOST_MOVING);
}

bool lg_dd_can_solve(const lg_problem *problem) {
    const lassogrid_options *options = problem->options;
    const double rows = (double)problem->rows, cols = (double)problem->cols;
    const double values = rows * (cols + 4), moving = (double)most_moving(problem);
    const double bytes =
        (values + moving * (rows + moving / 2)) * sizeof(lg_pair) + cols * sizeof(lg_dd_feature);
    return options->solver == LASSOGRID_SOLVER_AUTO && options->tol >= LEAST_TOL &&
           problem->y_norm > 0 && values <= MOST_VALUES &&
           4 * bytes <= (double)lg_memory_within(options->memory);
}

/* Writes every row of X and y. */
static void read_data(const lg_problem *problem, lg_pair *z) {
    const int64_t rows = problem->rows, cols = problem->cols;
    memset(z, 0, (size_t)(rows * (cols + 1)) * sizeof *z);
    lg_read(
        problem->targets,
        (lg_reading){
            {NULL, 0, rows}, {NULL, problem->target, 1}, (double *)(z + cols * rows), 2, 2 * rows});
    lg_read(problem->x, (lg_reading){{NULL, 0, rows}, {NULL, 0, cols}, (double *)z, 2, 2 * rows});
}

/* Drops the rows of weight 0, and lists the square roots of the others' weights. */
static void keep_weighted_rows(lg_dd *p) {
    const double *given = p->problem->weighting.root_weights;
    const int64_t rows = p->problem->rows;
    for (int64_t i = 0; i < rows; i++) {
        p->roots[p->rows] = lg_pair_of(given ? given[i] : 1);
        p->rows += p->roots[p->rows].hi > 0;
    }
    for (int64_t j = 0, kept = 0; given && j <= p->cols; j++) {
        for (int64_t i = 0; i < rows; i++) {
            p->z[kept] = p->z[j * rows + i];
            kept += given[i] > 0;
        }
    }
}

/* Writes √v·(x − mean)·scale, and returns the mean. Starting from an element keeps a constant
 * column 0, and the second pass removes the first one's rounding. */
static lg_pair centre_column(const lg_dd *p, const lg_pair *x, double scale, lg_pair *out) {
    const lg_pair mass = lg_pair_dot(p->roots, p->roots, p->rows);
    int64_t heaviest = 0;
    for (int64_t i = 0; i < p->rows; i++) {
        heaviest = p->roots[i].hi > p->roots[heaviest].hi ? i : heaviest;
    }
    lg_pair mean = x[heaviest];
    for (int64_t i = 0; i < p->rows; i++) {
        out[i] = lg_scaled(lg_minus(x[i], mean), p->roots[i].hi * scale);
    }
    for (int pass = 0; pass < 2; pass++) {
        const lg_pair rest = lg_over(lg_pair_dot(p->roots, out, p->rows), mass);
        lg_pair_subtract(out, rest, p->roots, p->rows);
        mean = lg_plus(mean, lg_scaled(rest, 1 / scale));
    }
    return mean;
}

/* Stages a column whose norm is near 1/rough_scale, and returns its staged standard deviation.
 * For now, the feature's unit is the column's scale. */
static double stage_column(lg_dd *p, int64_t j, double rough_scale) {
    lg_dd_feature *f = &p->features[j];
    lg_pair *column = lg_dd_column(p, j);
    *f = (lg_dd_feature){.unit = rough_scale > 0 ? ldexp(1, ilogb(rough_scale)) : 1};
    const lg_pair mean = centre_column(p, column, f->unit, p->scratch);
    const double sd = sqrt(lg_pair_dot(p->scratch, p->scratch, p->rows).hi / p->mass);
    const bool centred = p->problem->weighting.centred;
    for (int64_t i = 0; i < p->rows; i++) {
        column[i] = centred ? p->scratch[i] : lg_scaled(column[i], p->roots[i].hi * f->unit);
    }
    f->centre = centred ? mean : lg_pair_of(0);
    f->norm = sqrt(lg_pair_dot(column, column, p->rows).hi);
    f->offset = fabs(f->centre.hi) * f->unit;
    return sd;
}

static void stage_feature(lg_dd *p, int64_t j, double y_scale) {
    const lassogrid_options *options = p->problem->options;
    lg_dd_feature *f = &p->features[j];
    const double sd = stage_column(p, j, p->problem->scale[j]);
    const double deviation = options->standardize && sd > 0 ? sd : f->unit;
    const double factor = options->penalty_factor ? options->penalty_factor[j] : 1;
    const bool summed = options->loss == LASSOGRID_LOSS_SUM;
    const double share = factor * p->mass / (summed ? 2 * p->problem->mass : 1);
    f->unit /= y_scale;
    f->lower = options->lower ? options->lower[j] / f->unit : -INFINITY;
    f->upper = options->upper ? options->upper[j] / f->unit : INFINITY;
    if (!(factor < LG_EXCLUDED) || f->norm == 0 || f->lower == f->upper) {
        f->status = LG_LEFT_OUT;
        return;
    }
    f->l1 = share * options->l1_ratio * deviation * y_scale;
    f->l2 = share * (1 - options->l1_ratio) * (summed ? 2 : 1) * deviation * deviation;
}

static bool make_room(lg_dd *p) {
    const int64_t rows = p->problem->rows, cols = p->cols;
    const int64_t capacity = p->capacity = most_moving(p->problem);
    p->z = lg_host_room(&p->pool, &p->z_room, rows * (cols + 4), sizeof *p->z);
    p->features = lg_host_room(&p->pool, &p->feature_room, cols + 1, sizeof *p->features);
    p->moving = lg_host_room(&p->pool, &p->moving_room, capacity, sizeof *p->moving);
    p->q =
        lg_host_room(&p->pool, &p->factor_room, capacity * (rows + 3 + capacity / 2), sizeof *p->q);
    if (!p->z || !p->features || !p->moving || !p->q) {
        return false;
    }
    p->theta = p->z + rows * (cols + 1);
    p->scratch = p->theta + rows;
    p->roots = p->scratch + rows;
    p->damping = p->q + rows * capacity;
    p->step = p->damping + capacity;
    p->r = p->step + capacity;
    return true;
}

bool lg_open_dd(lg_dd *p, const lg_problem *problem) {
    *p = (lg_dd){.problem = problem,
                 .pool = {problem->backend, NULL},
                 .cols = problem->cols,
                 .work_left = MOST_WORK};
    if (!make_room(p)) {
        return false;
    }
    read_data(problem, p->z);
    keep_weighted_rows(p);
    p->mass = lg_pair_dot(p->roots, p->roots, p->rows).hi;
    stage_column(p, p->cols, 1 / problem->y_norm);
    lg_dd_feature *y = &p->features[p->cols];
    for (int64_t j = 0; j < p->cols; j++) {
        stage_feature(p, j, y->unit);
    }
    y->unit = 1 / y->unit;
    p->total = y->norm * y->norm;
    const bool summed = problem->options->loss == LASSOGRID_LOSS_SUM;
    p->objective_unit = (summed ? 2 * problem->mass : 1) / p->mass * y->unit * y->unit;
    return true;
}
