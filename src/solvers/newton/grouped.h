/* The quadratic model under the group penalty. docs/method.md explains the method.
 *
 * *Reweighting* solves it in a few steps, where the host has a dense factor. Otherwise, or if that
 * fails, Douglas–Rachford *splitting* brings a solution near. What its certificate then lacks is of
 * first order only in the groups' norms, and *polishing* solves for those exactly. */
#ifndef LG_GROUPED_H
#define LG_GROUPED_H

#include "solvers/newton/cells.h"
#include "solvers/newton/factored.h"
#include "solvers/newton/history.h"
#include "solvers/newton/quadratic.h"

/* How well a model that is iterated must be solved. */
typedef struct {
    double objective, goal; /* about the former, and the share of it that a solution may miss */
    bool is_rough;   /* that is judged by the step that is left, since it will not be certified */
    bool is_alone;   /* one λ, with no neighbours to start from */
    bool is_guess;   /* the weights that come in are a forecast, by falling λ */
    lg_matrix bends; /* on the host, or without data: −H·w, which it leaves there ... */
    bool is_answer;  /* though rough, they are due to be solved in full, on this same model */
    bool has_bends;  /* ... or else finds there, for the weights that come in */
} lg_aim;

/* How (H + Λ)⁻¹ is applied: by its own factor, dense or sparse; by one of the rows, where those are
 * fewer; or not at all, which makes the splitting a proximal gradient step. */
typedef enum { LG_ON_MEMBERS, LG_ON_SPARSE, LG_ON_ROWS, LG_IN_STEPS } lg_resolvent_route;

typedef struct {
    double lambda;  /* that it suits, or 0 if there is none */
    int64_t serial; /* it counts them, from 1 */
    lg_resolvent_route route;
    double *by_cell;        /* Λ over a² */
    double *metric, *roots; /* Λ and √Λ, by unit */
    double *inverses;       /* of Λ and the shift */
    double *reaches;        /* the relaxation of each unit's step */
    int64_t patience;       /* iterations that cost about as much as making it again */
    lg_matrix factor;
    double *summed; /* by feature, the Λ⁻¹ in the last Z·Λ⁻¹·Zᵀ; and then that matrix */
    lg_buffer array_room, factor_room, host_room, fit_room, sum_room;
} lg_resolvent;

typedef struct {
    double lambda;    /* of its directions, or 0 if it has none */
    double stiffness; /* log of the loss's curvature along those over its mean, on average */
    lg_quadratic q;
    lg_buffer matrix_room, view_room, host_room, product_room, operand_room;
} lg_radial;

/* What reweighting has frozen, beside the resolvent's factor. */
typedef struct {
    double lambda;               /* that it suits, or 0 if there is none */
    double *units;               /* by cell: the ‖v‖ of a length of 1 */
    double *sizes;               /* by cell: of a length's step, among those of the gradients */
    double *scales;              /* by unit: likewise of a gradient's */
    double *directions, *shares; /* by slot: of each cell; and of each column of the basis */
    lg_matrix basis;             /* the directions, after the first half of a solve */
    lg_quadratic q;              /* of the lengths */
    lg_buffer array_room, basis_room, matrix_room, operand_room;
} lg_reweighting;

enum { LG_MOST_COLUMNS = 128 }; /* solutions in step */

/* One λ. Its arrays are on the host, by slot. */
typedef struct {
    double lambda, *w;
    const double *linear;
    double *bend;     /* −H·w, or NULL */
    double *gradient; /* c − H·w, with the shifts */
    double *held;     /* what the shifts hold w near */
    double *base;     /* w, when the present splitting or polishing began */
    double *room;     /* for cells.h */

    lg_measures *measures;
    double missed, error; /* the certificate's shortfall, and the gradient's */
    double level;         /* the error from which polishing may succeed */
    double best, last;    /* of what was missed: before idle rounds, and in the last one */
    int idle;             /* rounds since then that ran out of patience */
    bool is_done, is_reweighting, is_polishing;
    int64_t place; /* its column among the operands, while it is busy */

    double *z; /* the variables of reweighting or the splitting, or polishing's directions */
    lg_history history;
    double wanted;
    double unpolished; /* what was missed when polishing began */
    int64_t steps;
    int64_t metric; /* the serial of the resolvent that those are for, or 0 */
} lg_solution;

typedef struct {
    /* The caller's. */
    lg_pool *pool;
    lg_variables *set;
    const double *shifts; /* by unit, or NULL: curvatures that hold the weights near their last */
    double least_pivot;
    lg_factored *factored; /* NULL unless H is sparse */

    lg_aim aim;
    lg_cells cells;
    lg_resolvent resolvent;
    lg_reweighting reweighting;
    lg_radial radial;
    bool is_slow; /* the splitting has run out of patience, so rough solutions are polished too */
    bool tires;   /* it has taken so many steps that reweighting costs less */
    int64_t split_steps; /* of the solutions in hand, in all */
    double sensitivity;  /* λ × the error over the splitting's residual, as last seen; or 0 */

    int64_t size, count, busy;
    lg_solution *solutions;
    lg_solution *listed[LG_MOST_COLUMNS]; /* the busy ones */
    lg_matrix first, second;              /* operands on the host, a column for each of those */
    lg_measures *measures;                /* of the last call's answers, with the shifts */
    lg_buffer measure_room, solution_room, array_room, device_room;
} lg_grouped;

/* Takes the set and its Hessian as they are now. */
bool lg_prepare_groups(lg_grouped *g, const lg_penalty *penalties);
/* All on the host. w comes in with a start. */
bool lg_solve_groups(lg_grouped *g, lg_aim aim, const double *lambdas, lg_matrix linear,
                     lg_matrix w);

/* Whether its solves would be cheaper by a factor of the rows than of the members. */
bool lg_prefers_rows(const lg_variables *set);

/* ---- For its parts ---- */

/* In log λ. The other may be 0, for none. */
static inline bool lg_is_near(double lambda, double other, double reach) {
    return other > 0 && fabs(log(lambda / other)) <= reach;
}

static inline bool lg_is_splitting(const lg_solution *s) {
    return !s->is_done && !s->is_reweighting && !s->is_polishing;
}

/* Sets its measures, what it misses and its error, from its weights and gradient. */
void lg_measure_solution(const lg_grouped *g, lg_solution *s);
/* Whether those will do, if they may be so many times as large. */
bool lg_meets_aim(const lg_grouped *g, const lg_solution *s, double margin);

/* Makes those that pass the test the busy ones, and returns whether there are any. */
bool lg_list_busy(lg_grouped *g, bool (*test)(const lg_solution *s));
void lg_for_busy(lg_grouped *g, void (*step)(const lg_grouped *g, lg_solution *s));

/* The busy columns of `first` (0) or `second` (1) on the device, with their values if `uploads`. */
lg_matrix lg_operand(lg_grouped *g, int which, bool uploads);
bool lg_fetch_operand(lg_grouped *g, int which);
/* second = −H·first. */
bool lg_bend_operand(lg_grouped *g);

/* resolvent.c. Opening it leaves `by_cell` to be set, and factoring returns whether that worked. */
lg_resolvent_route lg_resolvent_route_of(const lg_grouped *g);
bool lg_open_resolvent(lg_grouped *g);
bool lg_factor_resolvent(lg_grouped *g);
/* Both, for the splitting. Λ is about the penalty's curvature at this solution. */
bool lg_make_resolvent(lg_grouped *g, const lg_solution *s);
/* first = (H + Λ)⁻¹·first. By steps, `second` is an estimate of that, which this improves. */
bool lg_apply_resolvent(lg_grouped *g);

/* reweighting.c. It takes the busy ones, which have just been measured, to about their aim. Those
 * that it gives up are as they were, and no longer reweighting. */
static const double LG_REWEIGHTING_REACH = 0.7; /* in log λ, of its derivatives */
bool lg_can_reweigh(const lg_grouped *g);
int64_t lg_count_reweighted(const lg_grouped *g); /* a solution's variables */
bool lg_reweigh(lg_grouped *g);

/* splitting.c. Iterates the busy ones, which have just been measured, until each error has shrunk
 * by about its `wanted`. */
bool lg_split(lg_grouped *g);

/* radial.c. w is a whole call's solutions, whose signs the directions must serve. */
bool lg_is_worth_polishing(const lg_grouped *g, int64_t solutions);
bool lg_make_radial(lg_grouped *g, double lambda, lg_matrix w, const double *linear);
/* One step for the busy ones, which have just been measured. */
bool lg_polish(lg_grouped *g);

#endif
