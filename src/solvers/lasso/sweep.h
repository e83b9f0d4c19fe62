/* The state of a sweep, and its steps. docs/method.md explains them.
 *
 * The path is walked in windows. A window fixes a working set, whose Gram matrix is known, and
 * ends with one pass over X that checks all other features. It is made of legs. A leg
 * splits the working set into settled features, which keep their sign and are eliminated; open
 * ones, which are solved for; and idle ones, which stay at zero or at a bound. Both splits are
 * forecasts, and a wrong one costs only time: points are kept up to the first that fails its check.
 */
#ifndef LG_SWEEP_H
#define LG_SWEEP_H

#include "problem/cost.h"
#include "problem/kinks.h"
#include "problem/request.h"
#include "problem/route_cost.h"
#include "solvers/lasso/fista.h"
#include "solvers/lasso/resolve.h"

/* A solution on the path, at which one method hands over to another. */
typedef struct {
    double lambda;
    double *w;            /* by feature */
    int64_t least_active; /* the sweep keeps the path at least until it has so many features */
    bool may_factor;      /* a sparse factor has not been looked for yet */
    bool may_descend;     /* or else the sweep has stopped only for that */
} lg_handover;

/* Whether another method should be tried from here. Sets may_descend. */
static inline bool lg_hands_over(const lg_problem *problem, lg_handover *handover,
                                 const lg_outlook *outlook) {
    const bool has_many = outlook->active >= handover->least_active;
    handover->may_descend = has_many && lg_leave_sweep(problem, outlook);
    return handover->may_descend ||
           (has_many && handover->may_factor && lg_factor_may_pay(problem, outlook));
}

/* Adds a row for each of these staged λ: falling, below λmax and above 0. Where the cost model
 * prefers another method it stops short, and fills in the handover. */
bool lg_sweep_path(lg_job *job, const lg_request *request, lassogrid_result *result,
                   const double *lambdas, int64_t count, lg_handover *handover);
/* The same, but from the handover's solution. */
bool lg_resume_path(lg_job *job, const lg_request *request, lassogrid_result *result,
                    const double *lambdas, int64_t count, lg_handover *handover);

typedef enum { LG_IDLE, LG_OPEN, LG_SETTLED } lg_role;

/* The last accepted point. Arrays are by feature; rates are per unit fall of λ. */
typedef struct {
    lg_point point;
    double *w, *w_rate, *gradient, *gradient_rate;
} lg_position;

typedef struct {
    int64_t count;
    int32_t *features; /* by slot */
    int32_t *slot;     /* by feature, or −1 */
    lg_matrix gram;
    lg_matrix terms; /* by slot, on the device, as `measure` takes them */
    lg_buffer terms_room;
} lg_working_set;

/* The lasso that is left in the open features once the settled ones are eliminated. */
typedef struct {
    int64_t settled, open;
    int64_t held;        /* idle features at a bound other than 0 */
    int64_t carried;     /* the leading open features, whose coupling was kept from the last leg */
    double ridge_lambda; /* G here includes the ridge terms at this λ */
    double ridge_share;  /* the most that those are of any direction's curvature, as observed */
    int32_t *members;    /* the settled features in the factor's order, the open, then the held */
    int32_t *slots;      /* theirs in the working set */
    lg_matrix factor;    /* R, with RᵀR = G[settled, settled] */
    lg_matrix inverse;   /* R⁻¹, if this leg has formed it */
    lg_matrix coupling;  /* T = R⁻ᵀ·[G[settled, open], linear, −sign·penalty] */
    lg_matrix lasso;     /* open × (open + 2): the Gram matrix, the constant and the slope */
    lg_growing factor_room;
    lg_buffer coupling_room, lasso_room, inverse_room, quotient_room, carried_room;
} lg_reduction;

/* Column 0 is the position where the window began. */
typedef struct {
    double end; /* the λ where it stops */
    int64_t count, capacity;
    lg_point *points;
    lg_matrix w, gradients; /* slots × points */
    lg_growing w_room, gradient_room;
    lg_buffer point_room;
} lg_window;

/* The forecast for a window or a leg. Times are in s = from/λ − 1. */
typedef struct {
    double from, end; /* λ */
    double horizon;   /* features whose risk is within this time are provided for */
    int64_t changes;  /* the sweep's count when it began */
} lg_span;

/* How far to trust a forecast, learnt from how the last ones fared. */
typedef struct {
    double reach; /* a span ends at this multiple of its horizon */
    double least_horizon;
    int stalls; /* spans in a row that kept no point */
} lg_trust;

/* Room that the steps share. Any function below may overwrite all of it, but for
 * lg_gradients_from_data and lg_fetch_reduced, which leave it alone. */
typedef struct {
    lg_buffer host, device;               /* numbers on their way from one to the other */
    lg_buffer by_point, by_feature, list; /* on the host; the last is of features or slots */
} lg_scratch;

typedef struct {
    lg_job *job;
    const lg_request *request;
    lassogrid_result *result;
    lg_problem *problem;
    lg_backend *backend;
    lg_pool pool;
    lg_job_size size;
    const double *grid;
    int64_t grid_count, emitted; /* `emitted` of the grid's λ are in the result */
    double last;                 /* the λ where the sweep ends */

    lg_handover *handover;
    lg_outlook mark; /* where the growth of the support was last measured */

    lg_position at;
    lg_working_set set;
    lg_reduction reduced;
    lg_window window;
    int32_t *every_feature; /* 0, 1, 2, ... */
    uint8_t *role;          /* by feature: an lg_role */
    uint8_t *suspect;       /* by feature: it failed a check, so the next leg must open it */
    double *risk;           /* by feature: the last forecast */
    lg_trust leg_trust, window_trust;
    int64_t windows, changes; /* so far; changes of support are counted between positions */

    bool refining;      /* the Gram matrix no longer certifies, so residuals do */
    bool on_data;       /* the working set has outgrown its Gram matrix, and all of it is open */
    bool has_estimated; /* so the design has paid for what makes estimates cheap */
    bool homotopy_only; /* FISTA met ties or stalled, and is no longer a route to exact answers */
    double caution;     /* divides the gap that FISTA aims for, after it has stopped too soon */
    int64_t iterations; /* the most that a λ took, in the last leg that FISTA made exact */
    int64_t budget;     /* FISTA iterations per attempt, up to max_iter */

    lg_homotopy homotopy;
    lg_resolver resolver;
    lg_fista fista;
    lg_buffer arrays;
    lg_scratch scratch;
    lg_buffer residual_room; /* a column for each point whose gradients come from the data */
    lg_buffer linear_room;   /* eliminate.c */
    lg_buffer solution_room, host_lasso_room;    /* solve.c; they last for a leg */
    lg_buffer lagged_room, open_room, pass_room; /* elastic.c */
    lg_buffer anchor_room, doubt_room;           /* verify.c */
    lg_buffer blend_room;                        /* emit.c */
} lg_sweep;

static inline bool lg_has_all_features(const lg_sweep *sweep) {
    return sweep->set.count == sweep->problem->cols;
}

static inline lg_penalty lg_sweep_penalty(const lg_sweep *sweep, int32_t feature) {
    return lg_penalty_of(sweep->problem, feature, lg_is_general(sweep->problem));
}

/* The first λ of the grid that is below this one, or grid_count. */
int64_t lg_grid_below(const lg_sweep *sweep, double lambda);

/* ---- forecast.c ---- */

/* Sets risk[feature] to the time after which each listed feature might enter or leave, and plans a
 * span that provides for about `wanted` of them. Active features count only if with_active. */
lg_span lg_forecast(lg_sweep *sweep, const lg_trust *trust, const int32_t *features, int64_t count,
                    int64_t wanted, bool with_active);
/* Learns from a span that was tried down to span->end, and kept down to the position. */
void lg_update_trust(const lg_sweep *sweep, lg_trust *trust, const lg_span *span);
/* Moves the position to a column of the window, with rates from another. */
bool lg_move_to(lg_sweep *sweep, int64_t column, int64_t other);

/* ---- working_set.c ---- */

/* Fills in the Gram matrix for the features that were listed after the first `known`. */
bool lg_extend_working_set(lg_sweep *sweep, int64_t known);
static inline void lg_enlist(lg_working_set *set, int32_t feature) {
    set->slot[feature] = (int32_t)set->count;
    set->features[set->count++] = feature;
}
/* The listed features' gradients (NULL for all) at the members' weights w, from residuals.
 * Unless it is NULL, points[].squares receive their squared norms. */
bool lg_gradients_from_data(lg_sweep *sweep, const int32_t *members, lg_matrix w,
                            const int32_t *features, lg_matrix gradients, lg_point *points);
/* Adds these features after the window's own, and returns true, if they are few enough. */
bool lg_admit_features(lg_sweep *sweep, const int32_t *features, int64_t count);
/* Chooses the next window's working set and its span. */
lg_span lg_choose_working_set(lg_sweep *sweep);

/* ---- eliminate.c ---- */

/* Opens the features whose risk is within the horizon, settles the other active ones, and forms
 * the reduced lasso with the ridge terms at `ridge_lambda`. */
bool lg_eliminate(lg_sweep *sweep, double horizon, double ridge_lambda);
/* Forms R⁻¹, for a leg that will divide by R many times. */
void lg_invert_factor(lg_sweep *sweep);
/* b = R⁻ᵀ·b if transposed, else R⁻¹·b. */
void lg_divide(lg_sweep *sweep, bool transposed, lg_matrix b);
/* Makes every feature of the working set open, with no reduced lasso. */
void lg_open_all(lg_sweep *sweep);
/* `solution` is (settled + open + 2) × points. Given its open rows, fills in the settled ones. If
 * `offset`, these hold R⁻ᵀ × each point's own addition to their linear terms. */
void lg_recover_settled(lg_sweep *sweep, lg_matrix solution, const lg_point *points, bool offset);

/* Turns the last two rows of such a solution, and more, into the held features'. */
lg_matrix lg_append_held(lg_sweep *sweep, lg_matrix solution);

/* ---- solve.c ---- */

/* Chooses the points of a leg down to `end`, appends them to window.points without counting
 * them in, and returns their solutions, whose rows are the members'. */
lg_matrix lg_solve_leg(lg_sweep *sweep, const lg_plan *plan, double end);
/* The reduced lasso in host memory, until the next leg. */
bool lg_fetch_reduced(lg_sweep *sweep, lg_small_lasso *lasso);
/* Solves for the open features' weights w at these points by FISTA, from the position or, if
 * `warm`, from w. `offsets` are as in lg_block. */
bool lg_open_by_fista(lg_sweep *sweep, lg_point *points, lg_matrix w, lg_matrix offsets, bool warm);

/* ---- elastic.c ---- */

/* The λ at which a leg from the position takes its ridge terms. May raise *end. */
double lg_plan_ridge(const lg_sweep *sweep, double *end);
/* Fills `solution`, as lg_recover_settled takes it, for a problem with ridge terms. */
bool lg_solve_with_ridge(lg_sweep *sweep, const lg_plan *plan, lg_point *points,
                         lg_matrix solution);

/* ---- refine.c ---- */

/* One step of iterative refinement against the data, for the members' rows of `solution`. Writes
 * the working set's gradients, and points[].squares, at the refined residuals. */
bool lg_refine(lg_sweep *sweep, lg_matrix solution, lg_point *points, lg_matrix gradients);

/* ---- leg.c ---- */

/* Solves one leg, adds the points that pass to the window, and moves the position. */
bool lg_run_leg(lg_sweep *sweep);

/* ---- verify.c ---- */

/* The test that an idle feature must pass at a point. */
lg_limit lg_limit_at(const lg_sweep *sweep, const lg_point *point);
/* Checks the features outside the working set, and cuts the window at the first violation.
 * The window has seen `changes` of support. */
bool lg_verify_window(lg_sweep *sweep, int64_t changes);

/* ---- emit.c ---- */

/* Adds the grid's λ that the window covers to the result. */
bool lg_emit_window(lg_sweep *sweep);
/* Gives all the remaining λ the position's weights, and the gaps that those have there. */
bool lg_emit_remainder(lg_sweep *sweep);

#endif
