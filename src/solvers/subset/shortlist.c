#include "backend/host_algebra.h"
#include "solvers/subset/explorer.h"

#include <string.h>

enum {
    RECRUITS = 8,       /* that one leader may add to the list in one screening */
    BLOCK = 128,        /* features whose products with the leaders' are held at once */
    ROOM_TO_ROAM = 1024 /* places beyond three for each member of the largest subset */
};

bool lg_open_shortlist(lg_explorer *e) {
    const lg_search *search = e->search;
    const int64_t cols = search->problem->cols;
    e->most_listed = search->gram.data
                         ? search->n_usable
                         : lg_imin(search->n_usable, ROOM_TO_ROAM + 3 * search->max_size);
    e->place = lg_host_room(&e->pool, &e->list_room, cols + 2 * e->most_listed, sizeof(int32_t));
    e->linear = lg_host_room(&e->pool, &e->linear_room, e->most_listed, sizeof(double));
    if (!e->place || !e->linear) {
        return false;
    }
    e->shortlist = e->place + cols;
    e->scratch = e->shortlist + e->most_listed;
    memset(e->place, -1, (size_t)cols * sizeof *e->place);
    e->gram = search->gram;
    for (int64_t i = 0; i < e->gram.rows; i++) {
        lg_shortlist(e, search->usable[i]);
    }
    return true;
}

int32_t lg_shortlist(lg_explorer *e, int32_t feature) {
    if (e->place[feature] < 0 && e->listed < e->most_listed) {
        e->place[feature] = (int32_t)e->listed;
        e->linear[e->listed] = e->search->problem->linear[feature];
        e->shortlist[e->listed++] = feature;
    }
    return e->place[feature];
}

bool lg_update_shortlist(lg_explorer *e) {
    lg_design *design = e->search->problem->design;
    const int64_t known = e->gram.rows;
    if (e->listed > known) {
        e->gram = lg_grow(&e->pool, &e->gram_room, e->gram, e->listed, e->listed, e->most_listed,
                          e->most_listed);
        if (e->gram.data) {
            design->ops->extend_gram(design, e->shortlist, known, e->gram);
        }
    }
    return lg_poll(e->pool.backend) &&
           lg_start_stepwise(&e->fit, &e->pool, e->gram, e->linear, e->capacity);
}

int64_t lg_leading_features(const lg_explorer *e, bool all, int32_t *features) {
    memset(features, 0, (size_t)e->listed * sizeof *features);
    for (int64_t size = 1; size <= e->search->max_size; size++) {
        const lg_leader *leader = &e->leaders[size];
        for (int64_t i = 0; i < size && isfinite(leader->rss) && (all || !leader->screened); i++) {
            features[leader->places[i]] = 1;
        }
    }
    int64_t count = 0;
    for (int64_t place = 0; place < e->listed; place++) {
        if (features[place]) {
            features[count++] = e->shortlist[place];
        }
    }
    return count;
}

/* The features that would do most for one leader, best first. */
typedef struct {
    double excess[RECRUITS]; /* the RSS with each, less that of the leader that it would replace */
    int32_t features[RECRUITS];
} recruits;

typedef struct {
    lg_explorer *explorer;
    lg_pool pool;
    int32_t *features; /* the leaders', then a block of others */
    int64_t leading;
    int32_t *column_of;       /* by place in the shortlist: its column of products */
    int32_t *others;          /* for this round */
    lg_matrix tile, products; /* others × leading */
    double *scratch;
    recruits *best; /* by size */
    lg_buffer feature_room, tile_room, product_room, scratch_room, best_room;
} screening;

static void consider(recruits *best, double excess, int32_t feature) {
    for (int at = RECRUITS - 1; at >= 0 && excess < best->excess[at]; at--) {
        if (at + 1 < RECRUITS) {
            best->excess[at + 1] = best->excess[at];
            best->features[at + 1] = best->features[at];
        }
        best->excess[at] = excess;
        best->features[at] = feature;
    }
}

/* `room` has BLOCK × (2 × members + 2) values. */
static lg_outsiders view_block(const screening *s, lg_range rows, double *room) {
    const lg_stepwise *fit = &s->explorer->fit;
    const int64_t size = fit->size;
    const lg_outsiders view = {{room + 2 * BLOCK, rows.count, size, BLOCK}, room, room + BLOCK};
    const lg_matrix products = {lg_column(view.slopes, size), rows.count, size, BLOCK};
    for (int64_t i = 0; i < size; i++) {
        memcpy(lg_column(products, i),
               lg_column(s->products, s->column_of[fit->members[i]]) + rows.first,
               (size_t)rows.count * sizeof(double));
    }
    lg_host_multiply(view.slopes, products, LG_NEITHER, lg_part(fit->inverse, 0, 0, size, size));
    for (int64_t j = 0; j < rows.count; j++) {
        view.spare[j] = 1;
        view.gradient[j] = s->explorer->search->problem->linear[s->others[rows.first + j]];
    }
    for (int64_t i = 0; i < size; i++) {
        const double *product = lg_column(products, i), *slope = lg_column(view.slopes, i);
        for (int64_t j = 0; j < rows.count; j++) {
            view.spare[j] -= product[j] * slope[j];
            view.gradient[j] -= product[j] * fit->w[i];
        }
    }
    return view;
}

static void rate_others(screening *s, int64_t size) {
    lg_explorer *e = s->explorer;
    const lg_leader *leader = &e->leaders[size];
    /* With no larger leader yet, any addition will do; with no larger size, none will. */
    const double ahead =
        size < e->search->max_size ? leader->rss - lg_min(leader[1].rss, leader->rss) : INFINITY;
    lg_set_members(&e->fit, leader->places, size);
    for (int64_t first = 0; first < s->products.rows; first += BLOCK) {
        const lg_range rows = {first, lg_imin(BLOCK, s->products.rows - first)};
        const lg_outsiders view = view_block(s, rows, s->scratch);
        double swapped[BLOCK], added[BLOCK];
        lg_rate_swaps(&e->fit, view, swapped);
        lg_rate_additions(view, added);
        for (int64_t j = 0; j < rows.count; j++) {
            consider(&s->best[size], lg_min(swapped[j], added[j] + ahead), s->others[first + j]);
        }
    }
}

static bool multiply_others(screening *s) {
    const lg_search *search = s->explorer->search;
    lg_design *design = search->problem->design;
    for (int64_t first = 0; first < s->products.rows && s->leading > 0; first += BLOCK) {
        const int64_t count = lg_imin(BLOCK, s->products.rows - first), all = s->leading + count;
        memcpy(s->features + s->leading, s->others + first, (size_t)count * sizeof(int32_t));
        design->ops->extend_gram(design, s->features, s->leading, lg_part(s->tile, 0, 0, all, all));
        if (!lg_poll(search->pool.backend)) {
            return false;
        }
        for (int64_t i = 0; i < s->leading; i++) {
            memcpy(lg_column(s->products, i) + first, lg_column(s->tile, i) + s->leading,
                   (size_t)count * sizeof(double));
        }
    }
    return true;
}

static bool prepare(screening *s, int64_t at_once) {
    const lg_explorer *e = s->explorer;
    const int64_t sizes = e->search->max_size + 1;
    s->features =
        lg_host_room(&s->pool, &s->feature_room, 2 * e->listed + BLOCK + at_once, sizeof(int32_t));
    s->scratch = lg_host_room(&s->pool, &s->scratch_room, sizes * 2 * BLOCK, sizeof(double));
    s->best = lg_host_room(&s->pool, &s->best_room, sizes, sizeof *s->best);
    if (!s->features || !s->scratch || !s->best) {
        return false;
    }
    s->column_of = s->features + e->listed + BLOCK;
    s->others = s->column_of + e->listed;
    s->leading = lg_leading_features(e, false, s->features);
    for (int32_t i = 0; i < s->leading; i++) {
        s->column_of[e->place[s->features[i]]] = i;
    }
    for (int64_t at = 0; at < sizes * RECRUITS; at++) {
        s->best[at / RECRUITS].excess[at % RECRUITS] = INFINITY;
    }
    s->tile = lg_device_room(&s->pool, &s->tile_room, s->leading + BLOCK, s->leading + BLOCK);
    s->products = lg_device_room(&s->pool, &s->product_room, at_once, s->leading);
    return s->tile.data && s->products.data;
}

/* Each leader's first choice goes before any second choice, in case the list fills up. */
static void enlist(const screening *s) {
    lg_explorer *e = s->explorer;
    for (int choice = 0; choice < RECRUITS; choice++) {
        for (int64_t size = 0; size <= e->search->max_size; size++) {
            e->leaders[size].screened = true;
            if (s->best[size].excess[choice] < INFINITY) {
                lg_shortlist(e, s->best[size].features[choice]);
            }
        }
    }
}

bool lg_screen_leaders(lg_explorer *e) {
    const lg_search *search = e->search;
    /* Enough that moving the fit from leader to leader is small beside rating them. */
    const int64_t at_once = lg_imin(search->n_usable, 32 * BLOCK);
    screening s = {.explorer = e, .pool = {e->pool.backend, NULL}};
    bool going = prepare(&s, at_once);
    for (int64_t next = 0; going && next < search->n_usable;) {
        for (s.products.rows = 0; s.products.rows < at_once && next < search->n_usable; next++) {
            s.others[s.products.rows] = search->usable[next];
            s.products.rows += e->place[search->usable[next]] < 0;
        }
        going = multiply_others(&s);
        for (int64_t size = 0; going && size <= search->max_size; size++) {
            if (!e->leaders[size].screened && isfinite(e->leaders[size].rss)) {
                rate_others(&s, size);
                going = lg_poll(search->pool.backend);
            }
        }
    }
    if (going) {
        enlist(&s);
    }
    lg_release_pool(&s.pool);
    return going;
}
