#include "solvers/newton/terms.h"

#include "solvers/newton/coordinates.h"

static bool is_cox(const lg_variables *set) { return set->loss->rows.family == LASSOGRID_COX; }

static bool has_classes(const lg_variables *set) {
    return set->loss->rows.family == LASSOGRID_MULTINOMIAL;
}

int64_t lg_count_term_variables(const lg_variables *set) {
    const lg_risk_sets *sets = &set->loss->sets;
    const bool has_form = !set->has_groups && !sets->has_starts && set->problem->copy.start;
    return has_form ? lg_count_units(set) + sets->terms : 0;
}

/* A row has a term for each output. Classes have one more, which makes diag(p) − p·pᵀ. */
LG_INLINE void give_row(lg_elimination *e, const lg_variables *set, int64_t variable,
                        int64_t output, int64_t row, double value) {
    const int64_t rows = set->problem->rows;
    lg_give_entry(e, variable, output * rows + row, value);
    if (has_classes(set)) {
        lg_give_entry(e, variable, set->loss->length + row,
                      value * e->weights[output * rows + row]);
    }
}

/* The hazards h of a slot's terms, and what its own events meet of them. */
typedef struct {
    double whole, own;
    double squares, own_squares, products; /* over the terms' shares */
} hazards;

static hazards sum_hazards(const lg_risks *risks, int64_t slot) {
    const lg_risk_sets *s = risks->sets;
    hazards sums = {0};
    for (int64_t t = s->first_term[slot]; t < s->first_term[slot + 1]; t++) {
        const double hazard = s->share[t] * risks->inverse[t], stays = 1 - s->fraction[t];
        sums.whole += hazard;
        sums.own += hazard * stays;
        sums.squares += hazard * risks->inverse[t];
        sums.products += hazard * risks->inverse[t] * stays;
        sums.own_squares += hazard * risks->inverse[t] * stays * stays;
    }
    return sums;
}

/* The Hessian's form in η is the least over α of Σ expected·(η² − 2η·V) + Σ share·α². Here α has an
 * element for each term of the likelihood, and a row's V is their mean, by the hazards that it
 * meets. The V are the variables, since α follows from two in a row. A slot's is numbered as its
 * first term, and that of its own events, under Efron's ties, as its second. Other numbers are
 * idle. */
static void link_slots(lg_elimination *e, const lg_variables *set) {
    const lg_risk_sets *s = &set->loss->sets;
    const int64_t first = lg_count_units(set), links = s->rows + s->terms;
    double before = 0; /* the sum of the hazards */
    for (int64_t slot = 0; slot < s->slots; slot++) {
        const int64_t t = s->first_term[slot], end = s->first_term[slot + 1];
        const hazards h = sum_hazards(&set->loss->frozen, slot);
        for (int64_t k = t; k < end; k++) {
            const double slope = h.products / h.squares;
            const double whole = k == t ? 1 : k == t + 1 ? -slope : 0, own = k == t + 1;
            e->weights[links + k] = k == t       ? 1 / h.squares
                                    : k == t + 1 ? 1 / (h.own_squares - slope * h.products)
                                                 : 1;
            if (k > t) {
                lg_give_entry(e, first + k, links + k, k == t + 1 ? before + h.own : 1);
            }
            if (whole != 0) {
                lg_give_entry(e, first + t, links + k, whole * (before + h.whole));
            }
            if (whole != 0 && before > 0) {
                lg_give_entry(e, first + s->first_term[slot - 1], links + k,
                              -(whole + own) * before);
            }
        }
        before = (before + h.whole) * set->loss->frozen.ratio[slot];
    }
}

static void give_risk_sets(lg_elimination *e, const lg_variables *set) {
    const lg_risk_sets *s = &set->loss->sets;
    const double *roots = lg_roots_of(&set->loss->host_rows).data;
    const int64_t first = lg_count_units(set);
    for (int64_t t = 0; t < s->terms; t++) {
        e->weights[s->rows + t] = 0;
        lg_give_entry(e, first + t, s->rows + t, 1);
    }
    for (int64_t i = 0; i < s->rows; i++) {
        const double expected = set->loss->frozen.expected[i];
        const int32_t *terms = s->first_term + s->bucket[i] / 2;
        const int64_t t = terms[0] + (s->bucket[i] % 2 && terms[1] > terms[0] + 1);
        e->weights[i] = expected > 0 ? expected / (roots[i] * roots[i]) : 0;
        if (expected > 0) {
            lg_give_entry(e, first + t, i, -roots[i]);
            e->weights[s->rows + t] -= expected;
        }
    }
    link_slots(e, set);
}

bool lg_find_terms(lg_elimination *e, lg_pool *pool, const lg_variables *set) {
    const lg_sparse *z = &set->problem->copy;
    const lg_loss_rows *loss = &set->loss->host_rows;
    const int64_t rows = loss->rows, units = lg_count_units(set), times = set->loss->sets.terms;
    const int64_t outputs = loss->outputs, copies = 1 + has_classes(set);
    const int64_t entries =
        rows * (set->intercepts + is_cox(set)) + 4 * times + (int64_t)lg_coordinate_entries(set);
    if (!lg_open_elimination(e, pool, lg_count_term_variables(set),
                             rows * (outputs + copies - 1) + 2 * times, copies * entries)) {
        return false;
    }
    for (int64_t k = 0; k < outputs + copies - 1; k++) {
        for (int64_t i = 0; i < rows; i++) {
            e->weights[k * rows + i] = k < outputs ? lg_row_curvatures(loss, k)[i] : -1;
        }
    }
    for (int64_t k = 0; k < set->intercepts; k++) {
        for (int64_t i = 0; i < rows; i++) {
            give_row(e, set, k, k, i, lg_roots_of(loss).data[i]);
        }
    }
    for (int64_t unit = set->intercepts; unit < units; unit++) {
        const int64_t j = set->feature[lg_column_of(set, unit)], output = lg_output_of(set, unit);
        for (int64_t at = z->start[j]; at < z->start[j + 1]; at++) {
            give_row(e, set, unit, output, z->row[at], z->value[at]);
        }
    }
    if (is_cox(set)) {
        give_risk_sets(e, set);
    }
    return true;
}

static double offset_of(const lg_variables *set, int64_t unit) {
    return lg_centring_of(&set->problem->copy, set->feature[lg_column_of(set, unit)]);
}

/* The last class has no intercept. Raising it is lowering all the others. */
LG_VECTORISED void lg_place_sides(const lg_elimination *e, const lg_variables *set, lg_matrix sides,
                                  lg_lanes *lines) {
    lg_lanes last = {0};
    for (int64_t v = 0; v < e->count; v++) {
        lg_lanes line = {0};
        for (int l = 0; v < sides.rows && l < LG_LANES; l++) {
            line[l] = lg_column(sides, lg_imin(l, sides.cols - 1))[v];
        }
        if (v < set->intercepts) {
            last -= line;
        } else if (v < sides.rows && set->intercepts > 0) {
            const int64_t k = lg_output_of(set, v);
            line += offset_of(set, v) * (k < set->intercepts ? lines[e->place[k]] : last);
        }
        lines[e->place[v]] = line;
    }
}

LG_VECTORISED void lg_take_solutions(const lg_elimination *e, const lg_variables *set,
                                     lg_lanes *lines, lg_matrix w) {
    lg_lanes last = {0};
    for (int64_t v = w.rows - 1; v >= 0; v--) {
        const lg_lanes line = lines[e->place[v]] - (double)(v < set->intercepts) * last;
        if (v >= set->intercepts && set->intercepts > 0) {
            const int64_t k = lg_output_of(set, v);
            *(k < set->intercepts ? &lines[e->place[k]] : &last) += offset_of(set, v) * line;
        }
        for (int64_t l = 0; l < w.cols; l++) {
            lg_column(w, l)[v] = line[l];
        }
    }
}
