#include "solvers/least_squares/refit.h"

#include "base/vectors.h"

#include <string.h>

/* A pass leaves μ/σ² of the error along a direction of strength σ. A support that needs more
 * passes than these has too small a σ for the Gram matrix in any case. */
enum { PASSES = 4, JUNK_PASSES = 3 };
/* Against the largest weight: junk that can stay, and a change in its estimate that is rounding. */
static const double NEGLIGIBLE = 1e-10, STEADY = 2e-9;

typedef struct {
    lg_refit *r;
    lg_backend *backend;
    int64_t members;
    /* On the host, with a column for each support. A step starts out as its right-hand side. */
    lg_matrix step, junk;
    double *by_slot;
    double *lower, *upper, *zeros, *open_w; /* by open feature */
    uint64_t wanted;                        /* the supports still being worked on */
    lg_matrix device_step, device_product;
} solving;

static lg_penalty limits_of(const lg_refit *r, int64_t member) {
    const lg_problem *problem = r->features.problem;
    return lg_penalty_of(problem, r->features.features[r->members[member]], lg_is_general(problem));
}

static bool has_member(const lg_refit *r, int64_t support, int64_t member) {
    return r->masks[r->members[member]] >> support & 1;
}

/* Turns the open features' right-hand sides into their steps. A step of the fit keeps within the
 * bounds and moves w itself; any other only leaves alone what is on a bound. */
static bool step_open(solving *s, int64_t support, double *step, bool of_fit) {
    lg_refit *r = s->r;
    double *w = lg_column(r->w, support) + r->settled;
    for (int64_t i = 0; i < r->open; i++) {
        const lg_penalty p = limits_of(r, r->settled + i);
        const bool moves = has_member(r, support, r->settled + i) &&
                           (of_fit || (w[i] > p.lower && w[i] < p.upper));
        s->lower[i] = !moves ? 0 : of_fit ? p.lower : -INFINITY;
        s->upper[i] = !moves ? 0 : of_fit ? p.upper : INFINITY;
        /* The homotopy starts a weight of 0 at rest, and would have to bring each one in. */
        const double nudge = s->upper[i] > 0 ? DBL_MIN : s->lower[i] < 0 ? -DBL_MIN : 0;
        s->open_w[i] = of_fit && w[i] != 0 ? w[i] : nudge;
    }
    const lg_small_lasso lasso = {r->open,
                                  r->reduced,
                                  step,
                                  s->zeros,
                                  s->zeros,
                                  s->lower,
                                  s->upper,
                                  r->members + r->settled,
                                  .noise = lg_gram_noise(1)};
    lg_homotopy *h = &r->homotopy;
    if (!lg_homotopy_correct(h, r->pool, &lasso, 1, s->open_w, step)) {
        return false;
    }
    for (int64_t i = 0; i < h->active; i++) {
        if (!(pow(h->rows[i * h->ld + h->order[i]], 2) >= LG_DAMPED_PIVOT)) {
            r->doubtful |= (uint64_t)1 << support;
        }
    }
    if (of_fit) {
        memcpy(w, s->open_w, (size_t)r->open * sizeof *w);
    }
    return true;
}

/* step = H⁻¹·step on each wanted support. */
static bool solve(solving *s, bool of_fit) {
    lg_backend *backend = s->backend;
    const lg_refit *r = s->r;
    const lg_matrix settled = lg_rows(s->device_step, 0, r->settled);
    const lg_matrix open = lg_rows(s->device_step, r->settled, r->open);
    backend->ops->upload(backend, s->device_step, s->step.data);
    backend->ops->solve(backend, lg_settled_factor(r), true, settled);
    backend->ops->subtract_inner(backend, open, r->coupling, settled);
    bool going = backend->ops->download(backend, s->by_slot, open);
    for (int64_t k = 0; going && r->open > 0 && k < r->supports; k++) {
        going = !(s->wanted >> k & 1) || step_open(s, k, s->by_slot + k * r->open, of_fit);
    }
    backend->ops->upload(backend, open, s->by_slot);
    backend->ops->subtract_product(backend, settled, r->coupling, NULL, open);
    backend->ops->solve(backend, lg_settled_factor(r), false, settled);
    return backend->ops->download(backend, s->step.data, s->device_step) && going;
}

/* Leaves a support's gradient in its step, given −H·w by slot. Returns whether it is rounding. */
static bool take_gradient(solving *s, int64_t support, const double *product) {
    lg_refit *r = s->r;
    const double *w = lg_column(r->w, support);
    double *gradient = lg_column(s->step, support), pull = 0, size = 0;
    r->squares[support] = 1;
    for (int64_t i = 0; i < s->members; i++) {
        const int32_t slot = r->members[i];
        const double linear = r->features.problem->linear[r->features.features[slot]];
        gradient[i] = linear + product[slot] + r->added[slot] * w[i];
        const double unbound =
            i < r->settled ? gradient[i] : lg_unbound(limits_of(r, i), 0, w[i], gradient[i]);
        pull = has_member(r, support, i) ? lg_max(pull, fabs(unbound)) : pull;
        size += fabs(w[i]);
        r->squares[support] -= (linear + gradient[i]) * w[i];
    }
    r->squares[support] = lg_max(r->squares[support], 0);
    return pull <= 2 * lg_gram_noise(size);
}

static bool find_gradients(solving *s, bool at_zero) {
    lg_backend *backend = s->backend;
    const lg_refit *r = s->r;
    if (at_zero) {
        memset(s->by_slot, 0, (size_t)(r->slots * r->supports) * sizeof *s->by_slot);
    } else {
        backend->ops->upload(backend, s->device_step, r->w.data);
        lg_clear(backend, s->device_product);
        backend->ops->subtract_product(backend, s->device_product,
                                       lg_part(r->gram, 0, 0, r->slots, r->slots), r->members,
                                       s->device_step);
        backend->ops->download(backend, s->by_slot, s->device_product);
    }
    for (int64_t k = 0; k < r->supports; k++) {
        s->wanted &= ~((uint64_t)take_gradient(s, k, s->by_slot + k * r->slots) << k);
    }
    return lg_poll(backend);
}

/* Opens the settled features that have broken a bound, and returns whether there are any. */
static bool open_violators(const solving *s) {
    lg_refit *r = s->r;
    bool any = false;
    for (int64_t i = 0; lg_is_general(r->features.problem) && i < r->settled; i++) {
        const lg_penalty p = limits_of(r, i);
        for (int64_t k = 0; k < r->supports; k++) {
            if (lg_column(r->w, k)[i] < p.lower || lg_column(r->w, k)[i] > p.upper) {
                any = r->bounded[r->members[i]] = true;
            }
        }
    }
    return any;
}

static bool fit(solving *s, bool *violated) {
    lg_refit *r = s->r;
    s->wanted = lg_whole_batch(r);
    r->doubtful = 0;
    bool going = find_gradients(s, true);
    for (int pass = 0; going && s->wanted != 0 && pass < PASSES; pass++) {
        going = solve(s, true);
        for (int64_t k = 0; k < r->supports; k++) {
            const int settled = s->wanted >> k & 1 ? (int)r->settled : 0;
            lg_axpy(settled, 1, lg_column(s->step, k), lg_column(r->w, k));
        }
        *violated = open_violators(s);
        if (*violated) {
            return going;
        }
        going = going && find_gradients(s, false);
    }
    r->doubtful |= s->wanted;
    return going;
}

/* Bounds can leave much of w in the null space. The fit stays the same only along the junk itself,
 * so the step stops at the first bound. */
static void subtract_junk(const solving *s, double *w, const double *junk) {
    double share = 1;
    for (int64_t i = 0; i < s->members; i++) {
        const lg_penalty p = limits_of(s->r, i);
        const double room = junk[i] > 0 ? w[i] - p.lower : p.upper - w[i];
        share = room < share * fabs(junk[i]) ? room / fabs(junk[i]) : share;
    }
    for (int64_t i = 0; i < s->members; i++) {
        const lg_penalty p = limits_of(s->r, i);
        w[i] = lg_min(p.upper, lg_max(p.lower, w[i] - share * junk[i]));
    }
}

/* Takes the next estimate of a support's junk from its step. Returns whether that is the last. */
static bool update_junk(const solving *s, int64_t support) {
    double *w = lg_column(s->r->w, support), *junk = lg_column(s->junk, support);
    const double *next = lg_column(s->step, support);
    double largest = 0, size = 0, change = 0;
    for (int64_t i = 0; i < s->members; i++) {
        largest = lg_max(largest, fabs(w[i]));
        size = lg_max(size, fabs(next[i]));
        change = lg_max(change, fabs(next[i] - junk[i]));
        junk[i] = next[i];
    }
    if (size <= NEGLIGIBLE * largest || !(change <= STEADY * largest)) {
        return size <= NEGLIGIBLE * largest;
    }
    subtract_junk(s, w, junk);
    return true;
}

/* μH⁻¹D keeps what is in the null space, and all but wipes out the rest. */
static bool remove_junk(solving *s) {
    lg_refit *r = s->r;
    memcpy(s->junk.data, r->w.data, (size_t)(s->members * r->supports) * sizeof(double));
    s->wanted = lg_whole_batch(r) & ~r->doubtful;
    for (int pass = 0; s->wanted != 0 && pass < JUNK_PASSES; pass++) {
        for (int64_t k = 0; k < r->supports; k++) {
            for (int64_t i = 0; i < s->members; i++) {
                lg_column(s->step, k)[i] = r->damping[r->members[i]] * lg_column(s->junk, k)[i];
            }
        }
        if (!solve(s, false)) {
            return false;
        }
        for (int64_t k = 0; k < r->supports; k++) {
            s->wanted &= ~((uint64_t)(s->wanted >> k & 1 && update_junk(s, k)) << k);
        }
    }
    r->doubtful |= s->wanted;
    return true;
}

static bool begin(solving *s) {
    lg_refit *r = s->r;
    s->members = r->settled + r->open;
    const int64_t size = s->members * r->supports, vectors = 3 * size + 4 * r->open;
    double *room = lg_host_room(r->pool, &r->array_room, vectors + r->slots * r->supports, 8);
    s->device_step = lg_device_room(r->pool, &r->step_room, s->members, r->supports);
    s->device_product = lg_device_room(r->pool, &r->product_room, r->slots, r->supports);
    if (!room || !lg_healthy(s->backend)) {
        return false;
    }
    memset(room, 0, (size_t)vectors * sizeof *room);
    r->w = (lg_matrix){room, s->members, r->supports, s->members};
    s->step = (lg_matrix){room + size, s->members, r->supports, s->members};
    s->junk = (lg_matrix){room + 2 * size, s->members, r->supports, s->members};
    s->lower = room + 3 * size;
    s->upper = s->lower + r->open;
    s->zeros = s->upper + r->open;
    s->open_w = s->zeros + r->open;
    s->by_slot = room + vectors;
    return true;
}

bool lg_refit_batch(lg_refit *r) {
    solving s = {.r = r, .backend = r->pool->backend};
    for (bool violated = true; violated;) {
        violated = false;
        if (!lg_eliminate_shared(r) || !begin(&s) || !fit(&s, &violated)) {
            return false;
        }
    }
    const double *last = lg_column(r->w, r->supports - 1);
    for (int64_t i = r->settled; i < s.members; i++) {
        const lg_penalty p = limits_of(r, i);
        r->bounded[r->members[i]] = last[i] <= p.lower || last[i] >= p.upper;
    }
    return remove_junk(&s);
}
