/* From the batch to a correction for each block of its λ, and back. Threads take whole blocks. */
#include "solvers/descent/batch.h"

#include "problem/route_cost.h"

/* Long steps set near twins swinging, and ridge terms keep more of those active together. */
static const float FIRST_RELAXATION = 1.15F, MOST_RELAXATION = 1.35F, MOST_WITH_RIDGE = 1.2F;

/* Lanes past the block's end repeat its last λ. */
LG_INLINE void state_terms(const lg_descent *d, const lg_correction *c, lg_range own, int width) {
    const bool general = lg_is_general(d->problem);
    int64_t offsets[LG_FLOAT_LANES];
    double lambdas[LG_FLOAT_LANES];
    for (int k = 0; k < width; k++) {
        offsets[k] = (own.first + lg_imin(k, own.count - 1)) * d->w.ld;
        lambdas[k] = d->lambdas[own.first + lg_imin(k, own.count - 1)];
    }
    for (int64_t j = 0; j < d->z.count; j++) {
        const int32_t slot = d->z.slot[j];
        const lg_penalty p = lg_penalty_of(d->problem, d->features[slot], general);
        const double *weights = d->w.data + slot, *gradients = d->gradients.data + slot;
        const double copies = d->copies[slot];
        float *restrict terms = c->terms + j * c->lines * width;
        LG_EACH_LANE(k, width) {
            const double w = weights[offsets[k]],
                         net = gradients[offsets[k]] - lambdas[k] * p.l2 * w;
            terms[LG_IF_POSITIVE * width + k] = (float)(net - lambdas[k] * p.l1);
            terms[LG_IF_NEGATIVE * width + k] = (float)(net + lambdas[k] * p.l1);
            terms[LG_TO_ZERO * width + k] = (float)(-copies * w);
        }
        for (int k = 0; k < width && c->lines > LG_TO_LOWER; k++) {
            terms[LG_TO_LOWER * width + k] = (float)(copies * (p.lower - weights[offsets[k]]));
            terms[LG_TO_UPPER * width + k] = (float)(copies * (p.upper - weights[offsets[k]]));
        }
    }
}

/* Another method may have moved a leader alone. It takes its copies' mean weight, which keeps the
 * fit. Their own are spoilt until `apply`. */
static void share_out(const lg_descent *d, double *w) {
    for (int64_t slot = 0; slot < d->working; slot++) {
        const int32_t leader = d->leader[slot];
        if (leader != slot) {
            w[slot] = leader < 0 ? -w[slot] - w[~leader] : w[slot] - w[leader];
        }
    }
    for (int64_t slot = 0; slot < d->working; slot++) {
        const int32_t leader = d->leader[slot] < 0 ? ~d->leader[slot] : d->leader[slot];
        if (leader != slot) {
            w[leader] += w[slot] / d->copies[leader];
        }
    }
}

/* A weight that was taken to a kink goes there exactly. */
LG_INLINE void apply(const lg_descent *d, const lg_correction *c, lg_range own, int width) {
    for (int64_t j = 0; j < d->z.count; j++) {
        const int32_t slot = d->z.slot[j];
        const float *terms = c->terms + j * c->lines * width, *delta = c->delta + j * width;
        const double share = 1.0 / d->copies[slot];
        double *w = lg_column(d->w, own.first) + slot;
        for (int64_t k = 0; k < own.count; k++) {
            const double moves = delta[k] != terms[LG_TO_ZERO * width + k];
            w[k * d->w.ld] = moves * (w[k * d->w.ld] + share * delta[k]);
        }
        for (int64_t k = 0; k < own.count && c->lines > LG_TO_LOWER; k++) {
            const lg_penalty p =
                lg_penalty_of(d->problem, d->features[slot], lg_is_general(d->problem));
            w[k * d->w.ld] = delta[k] <= terms[LG_TO_LOWER * width + k] ? p.lower
                             : delta[k] >= terms[LG_TO_UPPER * width + k]
                                 ? p.upper
                                 : lg_min(p.upper, lg_max(p.lower, w[k * d->w.ld]));
        }
    }
    for (int64_t k = own.first; k < own.first + own.count && d->z.count < d->working; k++) {
        double *w = lg_column(d->w, k);
        for (int64_t slot = 0; slot < d->working; slot++) {
            w[slot] = d->leader[slot] < 0 ? -w[~d->leader[slot]] : w[d->leader[slot]];
        }
    }
}

LG_VECTORISED static void correct_block(void *context, int part, int parts) {
    lg_descent *d = context;
    lg_correction *c = &d->blocks[part];
    const lg_range own = lg_share(d->count, 1, part, parts);
    for (int64_t k = 0; k < own.count && d->z.count < d->working; k++) {
        share_out(d, lg_column(d->w, own.first + k));
    }
    c->width == 1 ? state_terms(d, c, own, 1) : state_terms(d, c, own, LG_FLOAT_LANES);
    (d->by_dual ? lg_correct_by_dual : lg_correct_by_coordinates)(c);
    apply(d, c, own, c->width);
}

/* Packs the columns that lead others or only themselves. */
static bool pack_leaders(lg_descent *d) {
    const lg_problem *problem = d->problem;
    if (!d->first_equal && problem->copy.start && lg_has_ridge(problem)) {
        d->first_equal = lg_host_room(&d->pool, &d->equal_room, problem->cols, sizeof(int32_t));
        if (!d->first_equal || !lg_find_equals(problem, d->first_equal)) {
            return false;
        }
    }
    d->leader = lg_host_room(&d->pool, &d->leader_room, 4 * d->working + 1, sizeof *d->leader);
    if (!d->leader) {
        return false;
    }
    d->copies = d->leader + d->working;
    int32_t *slots = d->copies + d->working, *features = slots + d->working;
    int64_t count = 0;
    for (int32_t slot = 0; slot < d->working; slot++) {
        const int32_t j = d->features[slot], given = d->first_equal ? d->first_equal[j] : j;
        const int32_t first = given < 0 ? ~given : given;
        const int32_t found = first == j ? slot : (int32_t)lg_count_below(d->features, slot, first);
        const bool follows = found < slot && d->features[found] == first;
        d->leader[slot] = !follows ? slot : given < 0 ? ~found : found;
        d->copies[slot] = 0;
        d->copies[follows ? found : slot]++;
        slots[count] = slot;
        features[count] = j;
        count += !follows;
    }
    if (!lg_pack_columns(&d->z, &d->pool, problem, features, count)) {
        return false;
    }
    for (int64_t j = 0; j < count; j++) {
        d->z.slot[j] = slots[d->z.slot[j]];
    }
    return true;
}

static float *list_ridges(lg_descent *d) {
    float *ridge = lg_host_room(&d->pool, &d->ridge_room, d->working + 1, sizeof *ridge);
    for (int64_t j = 0; ridge && j < d->z.count; j++) {
        ridge[j] =
            d->problem->ridge
                ? (float)(d->problem->ridge[d->features[d->z.slot[j]]] / d->copies[d->z.slot[j]])
                : 0;
    }
    return ridge;
}

static float *lane_room(lg_descent *d, lg_buffer *room, int64_t count) {
    return (float *)lg_device_room(&d->pool, room, count / 2 + 1, 1).data;
}

bool lg_correct_batch(lg_descent *d, const double *gains, int most_passes, bool is_first) {
    const lassogrid_options *options = d->problem->options;
    const int width = d->count == 1 ? 1 : LG_FLOAT_LANES,
              blocks = (int)((d->count + width - 1) / width);
    const int lines = options->lower || options->upper ? LG_BOUNDED_LINES : LG_TO_LOWER;
    const int64_t line = d->working * width, by_column = (lines + 1 + LG_SPARE_BY_COLUMN) * line;
    const int64_t by_row = LG_SPARE_BY_ROW * lg_lane_rows(d->problem->rows) * width;
    d->is_packed = d->is_packed || pack_leaders(d);
    const float *ridge = d->is_packed ? list_ridges(d) : NULL;
    float *columns = lane_room(d, &d->by_column_room, blocks * by_column);
    float *rows = lane_room(d, &d->by_row_room, blocks * by_row);
    if (!ridge || !columns || !rows) {
        return false;
    }
    for (int b = 0; b < blocks; b++) {
        float *own = columns + b * by_column;
        d->blocks[b] = (lg_correction){
            &d->z,
            width,
            lines,
            own,
            ridge,
            .most_passes = most_passes,
            .goes_on = !is_first,
            .most_relaxation = lg_has_ridge(d->problem) ? MOST_WITH_RIDGE : MOST_RELAXATION,
            .relaxation = d->blocks[b].z ? d->blocks[b].relaxation
                          : width == 1   ? 1
                                         : FIRST_RELAXATION,
            .delta = own + lines * line,
            .by_column = own + (lines + 1) * line,
            .by_row = rows + b * by_row};
        const lg_range share = lg_share(d->count, 1, b, blocks);
        for (int k = 0; k < width; k++) {
            d->blocks[b].lambda[k] = (float)d->lambdas[share.first + lg_imin(k, share.count - 1)];
            d->blocks[b].gain[k] = k < share.count ? (float)gains[share.first + k] : 1;
        }
    }
    lg_run(blocks, correct_block, d);
    int passes = 0;
    d->progress = INFINITY;
    for (int b = 0; b < blocks; b++) {
        passes = (int)lg_imax(passes, d->blocks[b].passes);
        d->progress = lg_min(d->progress, -log((double)d->blocks[b].gained) / d->blocks[b].passes);
        const lg_range share = lg_share(d->count, 1, b, blocks);
        for (int64_t k = share.first; k < share.first + share.count; k++) {
            d->points[k].iterations += d->blocks[b].passes;
            d->points[k].method = LASSOGRID_METHOD_DESCENT;
        }
    }
    d->seconds += passes * lg_descent_pass_seconds(d->problem, d->z.entries, d->z.count, width);
    return lg_find_movers(d, blocks);
}
