/* The choice of how to solve the model. It changes only the speed. */
#include "solvers/newton/model.h"

/* What is expected of a bundle of λ, before any has been solved. */
static const double FIRST_ROUGH = 8, FIRST_FINAL = 16;
/* Cycles may cost so many times the next best route before they give up. */
static const double PATIENCE = 1.5;
enum { SMALL = 150 }; /* members, whose Hessian costs next to nothing and gives exact steps */
static const double CACHED = 2e6; /* entries of a dense X */
/* The share of a condensed window's cost that is left if cycles find its anchors. */
static const double LATE_SHARE = 0.5;

/* In products with one column, which go at the speed of memory, and take some microseconds however
 * small. */
static double cost_of_factor(const lg_variables *set) {
    const double size = (double)set->count, outputs = (double)set->loss->rows.outputs;
    const double by_memory = set->columns <= set->most_kept ? 8 : 24;
    const double least = 5e5, hessian = lg_member_entries(set) * size * outputs;
    return (hessian + size * size * size / 3) /
           (least + 4 * lg_member_entries(set) * (outputs + by_memory));
}

/* Of conjugate gradients, beside ridge's. With more weights than rows a factor gains less, and the
 * products are few where ridge terms are most of the penalty. */
static double slowdown_by_kinks(const lg_variables *set) {
    const double usual = 4, least = 0.3, per_ratio = 8, ratio = set->problem->options->l1_ratio;
    const bool is_wide = !set->has_groups && set->count > set->loss->length &&
                         !set->pool.backend->rates.has_own_memory;
    return ratio == 0 ? 1 : is_wide ? lg_max(least, lg_min(usual, per_ratio * ratio)) : usual;
}

/* A window takes a few factors, or else some hundreds of products with each of its anchors. One
 * step of ridge takes one, or about as many products as the last did. */
static bool is_worth_factoring(lg_model *model) {
    const double products = 5000, matrices = 4, fewest = 15;
    const lg_variables *set = model->set;
    lg_backend *backend = model->pool.backend;
    const bool is_ridge = set->problem->options->l1_ratio == 0;
    const double size = (double)model->q.count;
    const double flops = products * lg_member_entries(set) * (double)set->loss->rows.outputs *
                         slowdown_by_kinks(set);
    const double held = (double)(set->hessian_room.buffer.capacity + model->q.factor_room.capacity);
    const bool can = model->is_unpenalised ||
                     (size * size * size < flops &&
                      !(set->has_groups && set->width == 1 && lg_prefers_rows(set)) &&
                      (size < 1000 || 8 * matrices * size * size <
                                          held + (double)backend->ops->available(backend)));
    const bool may_wait =
        can && model->is_alone && is_ridge && !model->is_unpenalised && !set->has_groups;
    model->most_products = may_wait ? cost_of_factor(set) : INFINITY;
    return can && (!may_wait || model->most_products <= lg_max(fewest, model->products));
}

static double count_bundles(int64_t lambdas) { return ceil((double)lambdas / LG_LANES); }

/* Those that the cycles are now for. */
static double present_bundles(const lg_model *model) {
    return count_bundles(model->anchors > 0 ? model->anchors : model->answers);
}

static double *present_forecast(lg_model *model) {
    return model->anchors > 0 ? &model->rough_cycles : &model->final_cycles;
}

static bool is_dense(const lg_variables *set) {
    return lg_traits_of(set->problem->x).has_cheap_blocks;
}

/* A forecast rises at once, and falls by halves. */
static void learn_cycles(lg_model *model) {
    if (model->rough_cycles == 0) {
        model->rough_cycles = FIRST_ROUGH;
        model->final_cycles = FIRST_FINAL;
    }
    if (model->cycles > 0) {
        double *usual = present_forecast(model);
        *usual = lg_max(model->cycles / present_bundles(model), *usual / 2);
    }
    model->cycles = 0;
}

void lg_expect_solves(lg_model *model, int64_t anchors, int64_t answers) {
    learn_cycles(model);
    model->anchors = anchors;
    model->answers = answers;
    model->is_alone = anchors == 1;
}

void lg_expect_answers(lg_model *model) {
    learn_cycles(model);
    model->answers += model->is_alone;
    model->anchors = 0;
}

void lg_tire_of_route(lg_model *model) {
    if (model->is_factored) {
        model->factored.work = INFINITY;
        return;
    }
    double *usual = present_forecast(model);
    *usual = lg_max(2 * *usual, model->most_cycles);
    model->cycles = 0;
}

/* These two are in nanoseconds, as measured on one core. */
static double cost_of_cycle(const lg_model *model, double entries) {
    const lg_variables *set = model->set;
    const double entry = is_dense(set)     ? (entries > CACHED ? 0.7 : 0.35)
                         : model->is_alone ? 1.2
                                           : 1.6,
                 member = set->has_groups ? 40 : 20, least = 1500;
    const double row = (set->loss->rows.family == LASSOGRID_COX ? 8
                        : lg_is_coupled(set->loss)              ? 3
                                                                : 1) *
                       (model->is_alone ? 0.5 : 2.5);
    return least + entry * entries + row * (double)set->loss->length + member * (double)set->count;
}

/* The members' entries, and those of the roots in each class, meet the features' in their rows. */
static double cost_of_classes(const lg_variables *set, double entries) {
    const double size = (double)set->count, rows = (double)set->problem->rows;
    const double in_row = entries * (double)set->columns / (size * rows);
    return count_bundles(set->loss->rows.outputs) *
           ((entries + (double)set->loss->length) * (3 + 0.4 * in_row) + 2 * size * size);
}

/* Forming what is not known of it, a factor or two, and the solves with those. A sparse X has many
 * small weights, which come and go, and cost several factors more. */
static double cost_of_hessian(const lg_model *model, double entries) {
    const lg_variables *set = model->set;
    const double size = (double)lg_count_units(set), known = (double)set->hessian.cols;
    const double rows = (double)set->problem->rows, own = entries / (double)set->width;
    const bool by_classes = !is_dense(set) && set->loss->rows.family == LASSOGRID_MULTINOMIAL;
    const bool by_products =
        set->loss->rows.family == LASSOGRID_COX ||
        (!is_dense(set) && set->loss->rows.outputs > set->width && !by_classes);
    const double bend = by_products ? 4 * (double)set->loss->length : 0;
    const double gram = is_dense(set) ? 0.02 * rows * size * size
                        : by_products ? 0.2 * own * size
                        : by_classes  ? cost_of_classes(set, own)
                                      : lg_sparse_gram_nanoseconds(set, own) + 3 * size * size;
    const double factors = set->problem->options->l1_ratio > 0 && !is_dense(set) &&
                                   !set->has_groups && model->anchors > 0
                               ? 0.03
                               : 0.012;
    const double solves =
        (double)set->width * (set->has_groups
                                  ? 20 * (double)model->anchors + 1.5 * (double)model->answers
                                  : (double)(4 * model->anchors + model->answers));
    return (gram + bend * size) * (1 - known * known / (size * size)) +
           size * size * (factors * size + 4 + 0.15 * solves);
}

/* On a dense X, products with many λ are faster than their cycles. Cycles are slow to centre a
 * group's classes, which rows.c would then do at a cost to the objective's digits. */
static bool may_cycle(const lg_model *model) {
    const lg_variables *set = model->set;
    const bool is_centred_later = set->has_groups &&
                                  set->loss->rows.family == LASSOGRID_MULTINOMIAL &&
                                  (set->shared > 1 || set->loss->rows.outputs == 2);
    const bool is_tiny = !is_dense(set) && lg_imax(set->count, set->problem->rows) <= SMALL;
    return !is_centred_later && !is_tiny && !model->is_unpenalised &&
           model->damping + model->free_damping == 0 && !model->has_dependents &&
           (!is_dense(set) || (model->is_alone && !set->has_groups));
}

/* The kernel costs a product for every few dozen rows, and each λ would take dozens. */
static bool suits_kernel(const lg_model *model) {
    const lg_variables *set = model->set;
    const lg_problem *problem = set->problem;
    const int64_t most_rows = model->answers > 0 || model->kernel.matrix.data ? 5000 : 1000;
    bool suits = problem->options->l1_ratio == 0 && !set->has_groups && is_dense(set) &&
                 !model->pool.backend->rates.has_own_memory && !model->is_unpenalised &&
                 model->damping + model->free_damping == 0 && problem->rows <= most_rows &&
                 2 * problem->rows <= set->columns && set->count > SMALL;
    for (int64_t i = set->intercepts; suits && i < set->count; i++) {
        const lg_penalty p = model->q.penalties[i];
        suits = p.l2 > 0 && isinf(p.lower) && isinf(p.upper);
    }
    return suits;
}

/* A factor's work is shared among threads, at some loss, and most cycles' is not. */
static double shared_cost(const lg_model *model, double nanoseconds) {
    const double flops_each = 10, loss = 0.5;
    const int team = lg_blas_team(model->pool.backend, flops_each * nanoseconds);
    return nanoseconds / (1 + (1 - loss) * (team - 1));
}

/* Ridge on a wide X has a few strong directions, and many with only the penalty's curvature.
 * Conjugate gradients bear both better than cycles do. So it is with a slight l1 term, if X is
 * dense and far wider. */
static bool suits_products(const lg_model *model) {
    const double slight = 0.05;
    enum { FAR_WIDER = 4 };
    const lg_variables *set = model->set;
    const int64_t rows = set->problem->rows;
    const double ratio = set->problem->options->l1_ratio;
    if (!model->is_alone || set->has_groups) {
        return false;
    }
    if (ratio > 0) {
        return ratio <= slight && is_dense(set) && set->count > FAR_WIDER * set->loss->length;
    }
    return is_dense(set) ? set->count > rows : set->columns > lg_imax(2 * rows, SMALL);
}

static bool may_condense(const lg_model *model) {
    const lg_variables *set = model->set;
    return !model->is_unpenalised && !model->pool.backend->rates.has_own_memory &&
           lg_count_term_variables(set) > 0;
}

static void weigh_routes(lg_model *model, double entries) {
    const lg_variables *set = model->set;
    const bool may_factor = may_cycle(model) && !is_dense(set) &&
                            set->loss->rows.outputs == set->width && !lg_is_coupled(set->loss);
    const double dense = shared_cost(model, cost_of_hessian(model, entries));
    const double sparse = may_factor ? lg_factored_nanoseconds(&model->factored, set, entries,
                                                               model->anchors, model->answers)
                                     : INFINITY;
    /* A band's weights come and go too often for one homotopy. */
    const bool has_windows =
        isfinite(sparse) && model->factored.gram.band > 0 && set->problem->options->l1_ratio > 0;
    const double condensed =
        may_condense(model) && !has_windows
            ? shared_cost(model, lg_condensed_nanoseconds(&model->condensed, set, &model->q,
                                                          entries, model->anchors, model->answers,
                                                          !model->is_alone && model->bears_many))
            : INFINITY;
    const double direct = lg_min(dense, lg_min(sparse, condensed));
    const double affordable =
        model->splitting_creeps ? INFINITY : direct / cost_of_cycle(model, entries);
    const double rough = model->rough_cycles * count_bundles(model->anchors);
    const double final = model->final_cycles * count_bundles(model->answers);
    const bool condenses = condensed == direct && affordable < LG_MOST_CYCLES && sparse > direct;
    const bool may_hand_over = model->anchors > 0 && condenses;
    model->most_cycles = lg_min(LG_MOST_CYCLES, PATIENCE * affordable / present_bundles(model));
    model->is_cycling =
        may_cycle(model) && *present_forecast(model) < LG_MOST_CYCLES &&
        rough + lg_min(final, may_hand_over ? LATE_SHARE * affordable : final) < affordable;
    model->is_factored = !model->is_cycling && isfinite(sparse) && sparse == direct;
    model->is_condensed = !model->is_cycling && condenses;
    model->will_condense =
        model->is_condensed || (may_hand_over && final > LATE_SHARE * affordable);
}

bool lg_choose_route(lg_model *model) {
    model->uses_kernel = suits_kernel(model);
    model->is_cycling = model->is_factored = model->is_condensed = model->will_condense = false;
    const double entries =
        !model->uses_kernel && !suits_products(model) && (may_cycle(model) || may_condense(model))
            ? lg_coordinate_entries(model->set)
            : 0;
    /* Only forming a sparse route shows what it costs. */
    for (bool is_formed = false, is_planned = false; entries > 0;) {
        weigh_routes(model, entries);
        if (model->is_factored && !is_formed) {
            is_formed = true;
            lg_prepare_factored(&model->factored, &model->pool, model->set, model->q.penalties,
                                lg_imax(model->anchors, model->answers));
        } else if (model->is_condensed && !is_planned) {
            is_planned = true;
            lg_plan_condensed(&model->condensed, model->set, &model->q);
        } else {
            break;
        }
    }
    if (model->anchors > 0 || model->is_alone) {
        model->is_led_by_cycles = model->is_cycling;
    }
    lg_variables *set = model->set;
    set->is_sparing = lg_gives_fits(model) && model->is_alone && set->is_in_place;
    const bool wants_hessian = !lg_gives_fits(model) && !model->is_factored &&
                               !model->is_condensed && is_worth_factoring(model);
    /* The squared loss's comes from the design, and leaves a lone λ only a few products with X. */
    set->is_sparing |= wants_hessian && model->is_alone && set->is_in_place &&
                       lg_is_quadratic(set->loss) && set->width == 1;
    return wants_hessian;
}
