#include "solvers/newton/factored.h"

#include "problem/kinks.h"
#include "problem/route_cost.h"

/* The squared loss's lasts as long as the set does. */
static bool is_formed(const lg_factored *f, const lg_variables *set) {
    return lg_is_quadratic(set->loss) && f->members == set->count && f->thinnings == set->thinnings;
}

/* Forming the matrix; and then a few factors for each solve or, with groups, some splitting. Until
 * one has been formed, it may well be in vain. */
double lg_factored_nanoseconds(const lg_factored *f, const lg_variables *set, double entries,
                               int64_t anchors, int64_t answers) {
    const double least = 1e4, unknown = anchors + answers > 1 ? 3 : 1.5, width = (double)set->width,
                 own = entries / width;
    const double gram = is_formed(f, set) ? 0 : lg_sparse_gram_nanoseconds(set, own);
    const double each = !set->has_groups ? 80 + 2 * f->work
                        : anchors > 1    ? 100 + 5 * sqrt(f->work)
                                         : width * (250 + 50 * sqrt(f->work));
    const int64_t team = lg_imin(set->pool.backend->config.threads, LG_MOST_STEPPERS);
    const int64_t sharers = set->has_groups ? 1 : lg_imin(team, (anchors + answers + 1) / 2);
    const double solves = (double)(2 * anchors + answers) * width / (0.3 + 0.7 * (double)sharers);
    return (f->work > 0 ? 1 : unknown) *
           (least + gram + (double)lg_count_units(set) * (f->work + solves * each));
}

/* Rising features keep a band's order. */
static bool form_gram(lg_factored *f, lg_pool *pool, const lg_variables *set) {
    int32_t *features = lg_host_room(pool, &f->feature_room, set->count, sizeof *features);
    int64_t count = 0;
    for (int32_t j = 0; features && count < lg_count_units(set) - set->intercepts; j++) {
        features[count] = j;
        count += set->slot[j] >= 0;
    }
    const lg_loss_rows *rows = &set->loss->host_rows;
    const lg_gram_weights weights = {lg_row_curvatures(rows, 0),
                                     set->intercepts ? lg_roots_of(rows).data : NULL};
    return features && lg_form_sparse_gram(&f->gram, pool, set->problem, features, count,
                                           lg_is_quadratic(set->loss) ? NULL : &weights,
                                           lg_most_factor_work(set->problem));
}

void lg_prepare_factored(lg_factored *f, lg_pool *pool, const lg_variables *set,
                         const lg_penalty *penalties, int64_t lambdas) {
    if (is_formed(f, set)) {
        return;
    }
    f->members = set->count;
    f->thinnings = set->thinnings;
    f->work = INFINITY;
    if (!form_gram(f, pool, set) ||
        !lg_open_steppers(&f->team, pool, &f->gram, set->has_groups ? 1 : lambdas,
                          lg_most_factor_work(set->problem))) {
        return;
    }
    const int64_t size = f->gram.size;
    const lg_sparse *z = &set->problem->copy;
    f->threads = (int)lg_imin(pool->backend->config.threads, LG_MOST_STEPPERS);
    const int64_t columns = set->has_groups ? 2 * LG_LANES * f->threads : f->team.count;
    f->offsets = lg_host_room(pool, &f->place_room, (2 + columns) * size, sizeof(double));
    if (!f->offsets) {
        return;
    }
    f->units = (int32_t *)(f->offsets + size);
    f->scratch = f->offsets + 2 * size;
    for (int64_t k = 0; k < size; k++) {
        const int32_t j = f->gram.features[k];
        f->units[k] = j < 0 ? (int32_t)set->intercepts - 1 : set->slot[j];
        f->offsets[k] = j < 0 ? 0 : lg_centring_of(z, j);
        lg_put_penalty(f->team.terms, k, j < 0 ? lg_plain_penalty(0) : penalties[f->units[k]]);
    }
    f->work = f->team.each->factor.whole_work / (double)size;
}

/* The Gram matrix's columns are not centred, so its intercept makes up for that. Spare lanes repeat
 * the last column. */
LG_INLINE void place_sides(const lg_factored *f, lg_matrix by_unit, int lanes, double *lines) {
    const int64_t last = f->gram.size - 1;
    const double *columns[LG_LANES];
    double pulls[LG_LANES];
    for (int l = 0; l < lanes; l++) {
        columns[l] = lg_column(by_unit, lg_imin(l, by_unit.cols - 1));
        pulls[l] = lines[last * lanes + l] = f->units[last] >= 0 ? columns[l][0] : 0;
    }
    for (int64_t k = 0; k < last; k++) {
        const int32_t unit = f->units[k];
        const double offset = f->offsets[k];
        for (int l = 0; l < lanes; l++) {
            lines[k * lanes + l] = columns[l][unit] + offset * pulls[l];
        }
    }
}

LG_INLINE void place_weights(const lg_factored *f, lg_matrix by_unit, int lanes, double *lines) {
    const int64_t last = f->gram.size - 1;
    const double *columns[LG_LANES];
    double intercepts[LG_LANES];
    for (int l = 0; l < lanes; l++) {
        columns[l] = lg_column(by_unit, lg_imin(l, by_unit.cols - 1));
        intercepts[l] = f->units[last] >= 0 ? columns[l][0] : 0;
    }
    for (int64_t k = 0; k < last; k++) {
        for (int l = 0; l < lanes; l++) {
            lines[k * lanes + l] = columns[l][f->units[k]];
            intercepts[l] -= f->offsets[k] * lines[k * lanes + l];
        }
    }
    memcpy(lines + last * lanes, intercepts, (size_t)lanes * sizeof *lines);
}

LG_INLINE void take_weights(const lg_factored *f, const double *lines, int lanes,
                            lg_matrix by_unit) {
    const int64_t last = f->gram.size - 1;
    for (int64_t l = 0; l < by_unit.cols; l++) {
        double *column = lg_column(by_unit, l), intercept = lines[last * lanes + l];
        for (int64_t k = 0; k < last; k++) {
            column[f->units[k]] = lines[k * lanes + l];
            intercept += f->offsets[k] * lines[k * lanes + l];
        }
        column[0] = f->units[last] >= 0 ? intercept : column[0];
    }
}

typedef struct {
    lg_factored *f;
    double slack;
    const double *lambdas;
    lg_matrix linear, w;
    bool is_solved[LG_MOST_STEPPERS];
} job;

static void solve_part(void *context, int part, int parts) {
    (void)parts;
    job *j = context;
    const lg_factored *f = j->f;
    lg_stepper *s = &j->f->team.each[part];
    double *linear = f->scratch + part * f->gram.size;
    place_weights(f, lg_columns(j->w, part, 1), 1, s->w);
    place_sides(f, lg_columns(j->linear, part, 1), 1, linear);
    j->is_solved[part] = lg_solve_by_steps(s, linear, j->lambdas[part], j->slack);
    take_weights(f, s->w, 1, lg_columns(j->w, part, 1));
}

bool lg_solve_factored(lg_factored *f, const lg_backend *backend, double slack,
                       const double *lambdas, lg_matrix linear, lg_matrix w) {
    bool going = true;
    for (int64_t first = 0; going && first < w.cols; first += f->team.count) {
        const int count = (int)lg_imin(f->team.count, w.cols - first);
        job j = {f, slack, lambdas + first, lg_columns(linear, first, count),
                 .w = lg_columns(w, first, count)};
        lg_run(count, solve_part, &j);
        for (int i = 0; i < count; i++) {
            going = going && j.is_solved[i];
        }
        going = going && lg_poll(backend);
    }
    return going;
}

bool lg_make_sparse_factor(lg_factored *f, const double *inverses) {
    for (int64_t k = 0; k < f->gram.size; k++) {
        f->scratch[k] = f->gram.features[k] < 0 ? 0 : 1 / inverses[f->units[k]];
    }
    lg_factor_sparse(&f->team.each->factor, f->scratch, 0);
    return f->team.each->factor.weak == 0;
}

/* A thread's room for two bundles of columns, side by side. */
static lg_lanes *lanes_of(const lg_factored *f, int part) {
    return (lg_lanes *)f->scratch + 2 * f->gram.size * part;
}

static int threads_for(const lg_factored *f, int64_t columns) {
    return (int)lg_imin(f->threads, (columns + LG_LANES - 1) / LG_LANES);
}

static void apply_part(void *context, int part, int parts) {
    const job *j = context;
    const lg_factored *f = j->f;
    const lg_range some = lg_share(j->w.cols, LG_LANES, part, parts);
    double *lines = (double *)lanes_of(f, part);
    for (int64_t done = 0; done < some.count; done += LG_LANES) {
        const lg_matrix sides =
            lg_columns(j->w, some.first + done, lg_imin(LG_LANES, some.count - done));
        place_sides(f, sides, LG_LANES, lines);
        lg_solve_sparse_lanes(&f->team.each->factor, (lg_lanes *)lines);
        take_weights(f, lines, LG_LANES, sides);
    }
}

void lg_apply_sparse_factor(lg_factored *f, lg_matrix sides) {
    lg_run(threads_for(f, sides.cols), apply_part, &(job){f, .w = sides});
}

LG_VECTORISED static void bend_part(void *context, int part, int parts) {
    const job *j = context;
    const lg_factored *f = j->f;
    const int64_t last = f->gram.size - 1;
    const lg_range some = lg_share(j->w.cols, LG_LANES, part, parts);
    lg_lanes *x = lanes_of(f, part), *bent = x + f->gram.size;
    for (int64_t first = some.first; first < some.first + some.count; first += LG_LANES) {
        const int64_t count = lg_imin(LG_LANES, some.first + some.count - first);
        place_weights(f, lg_columns(j->w, first, count), LG_LANES, (double *)x);
        lg_multiply_gram_lanes(&f->gram, x, bent);
        for (int64_t l = 0; l < count; l++) {
            double *out = lg_column(j->linear, first + l);
            out[0] = -bent[last][l]; /* which a feature's replaces, if there is no intercept */
            for (int64_t k = 0; k < last; k++) {
                out[f->units[k]] = f->offsets[k] * bent[last][l] - bent[k][l];
            }
        }
    }
}

void lg_bend_by_sparse_gram(lg_factored *f, lg_matrix w, lg_matrix out) {
    lg_run(threads_for(f, w.cols), bend_part, &(job){f, .linear = out, .w = w});
}
