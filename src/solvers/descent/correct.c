/* From the batch to a correction for each block of its λ, and back. Threads take whole blocks. */
#include "solvers/descent/batch.h"

#include "problem/route_cost.h"

/* Ridge terms keep twins active together, and long steps set those swinging. */
static const float FIRST_RELAXATION = 1.15F, MOST_RELAXATION = 1.8F, MOST_WITH_RIDGE = 1.2F;

/* Lanes past the block's end repeat its last λ. */
LG_INLINE void state_terms(const lg_descent *d, const lg_correction *c, lg_range own, int width) {
    const bool general = lg_is_general(d->problem);
    int64_t offsets[LG_LANES];
    double lambdas[LG_LANES];
    for (int k = 0; k < width; k++) {
        offsets[k] = (own.first + lg_imin(k, own.count - 1)) * d->w.ld;
        lambdas[k] = d->lambdas[own.first + lg_imin(k, own.count - 1)];
    }
    for (int64_t j = 0; j < d->working; j++) {
        const int32_t slot = d->z.slot[j];
        const lg_penalty p = lg_penalty_of(d->problem, d->features[slot], general);
        const double *weights = d->w.data + slot, *gradients = d->gradients.data + slot;
        float *restrict terms = c->terms + j * c->lines * width;
        LG_EACH_LANE(k, width) {
            const double w = weights[offsets[k]],
                         net = gradients[offsets[k]] - lambdas[k] * p.l2 * w;
            terms[LG_IF_POSITIVE * width + k] = (float)(net - lambdas[k] * p.l1);
            terms[LG_IF_NEGATIVE * width + k] = (float)(net + lambdas[k] * p.l1);
            terms[LG_TO_ZERO * width + k] = (float)-w;
        }
        for (int k = 0; k < width && c->lines > LG_TO_LOWER; k++) {
            terms[LG_TO_LOWER * width + k] = (float)(p.lower - weights[offsets[k]]);
            terms[LG_TO_UPPER * width + k] = (float)(p.upper - weights[offsets[k]]);
        }
    }
}

/* A weight that was taken to a kink goes there exactly. */
LG_INLINE void apply(const lg_descent *d, const lg_correction *c, lg_range own, int width) {
    for (int64_t j = 0; j < d->working; j++) {
        const int32_t slot = d->z.slot[j];
        const float *terms = c->terms + j * c->lines * width, *delta = c->delta + j * width;
        double *w = lg_column(d->w, own.first) + slot;
        for (int64_t k = 0; k < own.count; k++) {
            const double moves = delta[k] != terms[LG_TO_ZERO * width + k];
            w[k * d->w.ld] = moves * (w[k * d->w.ld] + delta[k]);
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
}

LG_VECTORISED static void correct_block(void *context, int part, int parts) {
    lg_descent *d = context;
    lg_correction *c = &d->blocks[part];
    const lg_range own = lg_share(d->count, 1, part, parts);
    c->width == 1 ? state_terms(d, c, own, 1) : state_terms(d, c, own, LG_LANES);
    (d->by_dual ? lg_correct_by_dual : lg_correct_by_coordinates)(c);
    apply(d, c, own, c->width);
}

static float *list_ridges(lg_descent *d) {
    float *ridge = lg_host_room(&d->pool, &d->ridge_room, d->working + 1, sizeof *ridge);
    for (int64_t j = 0; ridge && j < d->working; j++) {
        ridge[j] = d->problem->ridge ? (float)d->problem->ridge[d->features[d->z.slot[j]]] : 0;
    }
    return ridge;
}

static float *lane_room(lg_descent *d, lg_buffer *room, int64_t count) {
    return (float *)lg_device_room(&d->pool, room, count / 2 + 1, 1).data;
}

bool lg_correct_batch(lg_descent *d, const double *gains, int most_passes, bool is_first) {
    const lassogrid_options *options = d->problem->options;
    const int width = d->count == 1 ? 1 : LG_LANES, blocks = (int)((d->count + width - 1) / width);
    const int lines = options->lower || options->upper ? LG_BOUNDED_LINES : LG_TO_LOWER;
    const int64_t line = d->working * width, by_column = (lines + 1 + LG_SPARE_BY_COLUMN) * line;
    const int64_t by_row = LG_SPARE_BY_ROW * lg_lane_rows(d->problem->rows) * width;
    d->is_packed =
        d->is_packed || lg_pack_columns(&d->z, &d->pool, d->problem, d->features, d->working);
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
    for (int b = 0; b < blocks; b++) {
        passes = (int)lg_imax(passes, d->blocks[b].passes);
        const lg_range share = lg_share(d->count, 1, b, blocks);
        for (int64_t k = share.first; k < share.first + share.count; k++) {
            d->points[k].iterations += d->blocks[b].passes;
        }
    }
    d->progress = d->blocks[0].gained > 0 ? -log((double)d->blocks[0].gained) / passes : INFINITY;
    d->seconds += passes * lg_descent_pass_seconds(d->problem, d->z.entries, d->working, width);
    return true;
}
