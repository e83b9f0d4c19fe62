/* The state of one path, and its steps. λ and weights are staged. */
#ifndef LG_NEWTON_STATE_H
#define LG_NEWTON_STATE_H

#include "solvers/newton/model.h"
#include "solvers/newton/newton.h"

/* What is known of one solution. */
typedef struct {
    lg_pass_sums sums;
    lg_measures measures;
    double objective;
    double gap; /* bounds the relative gap, given that the features outside the set are screened */
    double floor;   /* the part of it that no further step would remove */
    bool is_direct; /* its gradients are products with X, which round less than those with H */
    int64_t steps;
    lassogrid_method method;
} lg_standing;

/* Solutions that are iterated together, a column each, by falling λ. */
typedef struct {
    int64_t count;
    double *lambdas;
    double target; /* the gap that the next step should reach, if that is over tol */
    lg_standing *standings;
    lg_pass_blends *blends;
    lg_pass_sums *sums;
    lg_matrix w, linear; /* on the host, by slot. The linear terms are Zᵀ·responses */
    lg_matrix responses, duals;
    lg_matrix bends; /* with groups, −H·w on the host; without data where it is not known */

    /* The responses are one half of `both`, and those before them the other. So many linear terms
     * have been found in a row, each from a step on the last. */
    lg_matrix both;
    int renewals;
    lg_buffer history_room, column_room, rooms[2], linear_room, bend_room, response_room, dual_room;
} lg_points;

enum { LG_MOST_REFERENCES = 8 }; /* so many products with X cost little more than reading it */

/* Dual points whose gradients are known for every variable. Others are screened by their distance
 * from a blend of these. */
typedef struct {
    lg_matrix duals; /* with no columns if there are none */
    double lambdas[LG_MOST_REFERENCES];
    lg_matrix gradients; /* on the host, by variable */
    double *tightness;   /* by variable: its largest pull over λ·l1 */
    lg_buffer dual_room, gradient_room, view_room, tightness_room, near_room, near_view, list_room,
        pick_room;
} lg_references;

/* One solution, by variable. */
typedef struct {
    double lambda;
    double *w, *rate;         /* the rate is per unit fall of log λ */
    double *gradient, *slope; /* the slope is per unit fall of λ */
    lg_standing standing;
} lg_place;

/* The last fits that were found, since the next are often of the same weights. */
typedef struct {
    lg_matrix w, fits; /* on the host, and on the device */
    int64_t thinnings;
    lg_buffer weight_room, fit_room;
} lg_known_fits;

struct lg_newton {
    lg_pool pool;
    lg_job *job;
    const lg_request *request;
    lg_problem *problem;
    lg_loss loss;
    lg_variables set;
    lg_model model;
    lg_references references;
    lg_points anchors, between;
    lg_known_fits known;

    double null_loss, null_curvature;
    double caution;     /* the log of how far below their usual goal the cycles aim */
    int64_t candidates; /* variables that may ever join the set */
    lg_place start, now;
    bool is_refitting; /* so only the members may have weights */
    bool is_separated; /* by the unpenalised features, and so at every λ */

    /* Rows take the members by rising feature; see rows.c. */
    int32_t *listed;
    int64_t listed_count;
    double *norm_units; /* by feature, and then zeros for a sum by group */
    bool *marks;        /* by variable, for one step at a time */

    lg_buffer place_room, weight_room, gradient_room, measure_room, ends_room, table_room,
        listed_room, grid_room, old_room, cell_room, sum_room, gradient_view;
};

/* Whether a variable is penalised or not, or never moves. Of an unpenalised feature's outputs, the
 * last is held at 0 as its intercept is, unless there are bounds. */
typedef enum { LG_PENALISED, LG_UNPENALISED, LG_HELD } lg_role;
lg_role lg_role_of(const lg_newton *n, int64_t variable);
void lg_admit_all(lg_newton *n, lg_role role);

static inline int64_t lg_count_outside(const lg_newton *n) {
    return n->candidates - (n->set.count - n->set.intercepts);
}

/* About how many members there are, with a group as one. */
static inline int64_t lg_count_members(const lg_newton *n) {
    const lg_variables *set = &n->set;
    return set->has_groups ? set->count * set->groups.count / (set->shared * n->problem->cols)
                           : set->count;
}

/* ---- points.c ---- */

/* Makes room for so many, with weights of 0 and no steps. */
bool lg_open_points(lg_newton *n, lg_points *points, int64_t count);
void lg_cut_points(lg_points *points, int64_t count);
/* Gives new members weights of 0. */
bool lg_widen_points(lg_newton *n, lg_points *points);

/* Drops the members that are idle in all the anchors, and far from entering by the references. */
bool lg_trim_anchors(lg_newton *n);

/* ---- step.c ---- */

/* As lg_prepare_model, from the first and last columns of w, with room so many times beyond the
 * last for errors of forecast. */
bool lg_prepare_for(lg_newton *n, lg_matrix w, double beyond);

/* Takes D at the weights of one column on the host, and drops the Hessian. */
void lg_freeze_at(lg_newton *n, lg_matrix w);
/* Finds the responses and objectives at the points' weights. */
bool lg_linearise(lg_newton *n, lg_points *points);
/* From the latest responses. With `extrapolates`, from the blend of the last two that the last two
 * steps suggest, by Anderson's method. */
bool lg_find_linear_terms(lg_newton *n, lg_points *points, bool extrapolates);

/* Solves the model for the points' linear terms, and judges the answers. Those terms are of the
 * points' blends of `source`'s responses. If that is the points' own, they are renewed. Without
 * `certifies`, only sums.gap means anything of the gaps. */
bool lg_take_step(lg_newton *n, lg_points *points, const lg_points *source, bool certifies);

/* ---- gap.c ---- */

/* Over λ; w is by slot. */
double lg_penalty_of_point(lg_newton *n, const double *w);
/* Finds the points' sums without X, or returns false if it cannot, or not to enough digits. */
bool lg_weigh_by_hessian(const lg_newton *n, lg_points *points);
/* Gives them standings, from their sums and gradients. Returns whether rounding keeps some gap
 * above tol. */
bool lg_judge_points(lg_newton *n, lg_points *points, bool directly);
void lg_find_gap(const lg_newton *n, double lambda, lg_standing *standing);

/* No optimum is above the null model. Weights that have run away may have overflowed their sums. */
static inline bool lg_is_sane(const lg_newton *n, const lg_standing *s) {
    return s->objective <= 2 * n->null_loss + 1e-12 * n->null_curvature;
}

/* Whether more steps would not be worth their while. */
static inline bool lg_is_done(const lg_standing *s, double tol) {
    return s->gap <= tol || s->gap - s->floor <= 0.1 * tol;
}

/* ---- screen.c ---- */

/* Makes the first and last points, and some between, the references. */
bool lg_refer_to(lg_newton *n, const lg_points *points);
/* Adds the variables that a dual point of these would pull past their penalties, and some near
 * them. Returns whether there were any. If there are no references, the points become them. */
bool lg_admit_violators(lg_newton *n, const lg_points *points);

/* Adds the outside variables, or groups, whose tightness is over the threshold, or the tightest
 * `most`. */
void lg_admit_tightest(lg_newton *n, const double *tightness, double threshold, int64_t most);

/* So many may join at once. */
int64_t lg_most_admitted(const lg_newton *n);

/* Raises each variable's tightness to `inverse` × its pull over its l1 term, at the gradient + fall
 * × slope. */
void lg_tighten(lg_newton *n, const double *gradient, const double *slope, double fall,
                double inverse, double *tightness);

/* group_screen.c: that, and the check of the variables that the margin does not clear. */
void lg_tighten_groups(lg_newton *n, const double *gradient, const double *slope, double fall,
                       double inverse, double *tightness);
bool lg_check_near_groups(lg_newton *n, const lg_points *points, int64_t output, double margin);

/* How hard a gradient pulls a weight of 0 where its bounds let it go. */
LG_INLINE double lg_pull(lg_penalty p, double gradient) {
    return lg_max(p.upper > 0 ? gradient : 0, p.lower < 0 ? -gradient : 0);
}

/* The blend at λ of columns whose λ are falling. */
lg_blend lg_blend_at(const double *lambdas, int64_t count, double lambda);

/* ---- alone.c ---- */

/* Moves `now` to the solution at λ by Newton's method, damped. It is then the only anchor. At λ = 0
 * only the present members move, and separation is looked for. */
bool lg_solve_one(lg_newton *n, double lambda);
/* The same for a λ far below now's, or only well enough to go on from. If a step runs away, it
 * says so and leaves `now` where it was. */
bool lg_try_leap(lg_newton *n, double lambda, bool is_final, bool *has_overshot);

/* Moves `now` to a column of the points, whose gradients the references give. Its rates are from an
 * earlier column, if that is another. */
void lg_stand_at(lg_newton *n, const lg_points *points, int64_t column, int64_t earlier);

/* ---- walk.c ---- */

/* Adds rows for these λ, which are above 0 and below now's. */
bool lg_follow_path(lg_newton *n, lassogrid_result *result, const double *lambdas, int64_t count);

/* ---- rows.c ---- */

bool lg_find_norm_units(lg_newton *n);
/* Call it before adding rows, whenever the set has changed. */
bool lg_list_members(lg_newton *n);
/* w is by slot. */
bool lg_add_newton_row(lg_newton *n, lassogrid_result *result, const double *w,
                       const lg_standing *standing);

#endif
