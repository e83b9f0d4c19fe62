/* Cox's deviance, AUC and concordance need all of a model's η at once. So a few models are
 * predicted at a time, and the threads share them out. */
#include "families/cox.h"
#include "selection/measures/measures.h"
#include "selection/measures/pairs.h"

#include <string.h>

/* Models at once: as many as have this many η, which a cache holds; but enough to be worth reading
 * X for, as long as they take at most a quarter of its room. */
enum { CACHED_VALUES = 1 << 19, WORTH_A_READING = 128, COLUMNS_PER_MODEL = 4 };
static const double FLOPS_PER_ROW = 200;

/* The sample's weights, or those without one part. They add up to 1. */
typedef struct {
    double *weights; /* by place */
    lg_risk_sets sets;
} weighting;

typedef struct {
    lg_ranking ranking;
    double *room; /* for the risks, and their scratch */
} workspace;

typedef struct {
    const lg_assessment *request;
    lg_matrix values;
    int64_t targets;
    lg_pairs *pairs;       /* one for each target */
    weighting *weightings; /* one for each column of the values */
    workspace *workspaces;
    int team;
    lg_range models; /* whose η are there */
    lg_matrix eta;   /* a model's targets are side by side */
} assessor;

static bool open_weighting(weighting *w, const lg_assessment *a, const int32_t *part,
                           int64_t omitted) {
    const lg_sample *sample = &a->fits.sample;
    lassogrid_error *error = a->fits.config->error;
    w->weights = lg_allocate(error, sample->count, sizeof *w->weights);
    if (!w->weights) {
        return false;
    }
    for (int64_t place = 0; place < sample->count; place++) {
        const int64_t row = lg_sample_row(sample, place);
        w->weights[place] = part && part[row] == omitted ? 0 : lg_weight_of(a->outcomes, row);
    }
    const double mass = lg_sample_mass(&(lg_sample){.count = sample->count}, w->weights);
    for (int64_t place = 0; mass > 0 && place < sample->count; place++) {
        w->weights[place] /= mass;
    }
    lassogrid_options options = a->outcomes->options;
    options.weights = w->weights;
    return lg_counts_pairs(a->measure) ||
           lg_find_risk_sets(&w->sets, &options, a->outcomes->y, sample->count, 1, error);
}

static bool open_assessor(assessor *r, const int32_t *part, lg_range omitted) {
    const lg_assessment *a = r->request;
    lassogrid_error *error = a->fits.config->error;
    int64_t room = 0;
    for (int64_t j = 0; j < r->values.cols; j++) {
        weighting *v = &r->weightings[j];
        open_weighting(v, a, j > 0 ? part : NULL, omitted.first + j - 1);
        room = lg_imax(room, lg_risks_room(&v->sets) + lg_risks_scratch(&v->sets));
    }
    for (workspace *w = r->workspaces; w < r->workspaces + r->team; w++) {
        if (lg_counts_pairs(a->measure)) {
            lg_open_ranking(&w->ranking, r->eta.rows, error);
        } else {
            w->room = lg_allocate(error, room, sizeof(double));
        }
    }
    r->eta.data = lg_allocate(error, r->eta.ld * r->eta.cols, sizeof(double));
    for (int64_t t = 0; lg_counts_pairs(a->measure) && t < r->targets; t++) {
        const lg_outcomes own = lg_one_target_of(a->outcomes, t);
        lg_open_pairs(&r->pairs[t], &own, &a->fits.sample, error);
    }
    return error->status == LASSOGRID_OK;
}

static void close_assessor(const assessor *r) {
    for (int64_t j = 0; j < r->values.cols; j++) {
        free(r->weightings[j].weights);
        lg_free_risk_sets(&r->weightings[j].sets);
    }
    for (int i = 0; i < r->team; i++) {
        lg_close_ranking(&r->workspaces[i].ranking);
        free(r->workspaces[i].room);
    }
    for (int64_t t = 0; t < r->targets; t++) {
        lg_close_pairs(&r->pairs[t]);
    }
    free(r->eta.data);
}

/* Takes one more target into the model's mean. */
static void assess_target(const assessor *r, const workspace *w, int64_t model, int64_t target) {
    const lg_assessment *a = r->request;
    double *eta = lg_column(r->eta, (model - r->models.first) * r->targets + target);
    const double *offset = a->outcomes->options.offset;
    for (int64_t place = 0; offset && place < r->eta.rows; place++) {
        eta[place] += offset[lg_sample_row(&a->fits.sample, place)];
    }
    if (lg_counts_pairs(a->measure)) {
        lg_rank(&w->ranking, eta, r->eta.rows,
                a->fits.solutions->intercept[(a->fits.models.first + model) * r->targets + target]);
    }
    for (int64_t j = 0; j < r->values.cols; j++) {
        const weighting *v = &r->weightings[j];
        lg_risks risks;
        const double value = lg_counts_pairs(a->measure)
                                 ? lg_share_in_order(&r->pairs[target], &w->ranking, v->weights)
                                 : 2 * lg_max(0, lg_find_risks(&risks, &v->sets, eta, w->room,
                                                               w->room + lg_risks_room(&v->sets)));
        double *mean = lg_column(r->values, j) + model;
        *mean = target > 0 ? *mean + (value - *mean) / (double)(target + 1) : value;
    }
}

static bool is_repeat(const assessor *r, int64_t model) {
    const lg_prediction *p = &r->request->fits;
    return model > 0 && lg_repeats_the_last(p->solutions, p->models.first + model);
}

/* Target by target, so that each ranking is much like the last. */
static void assess_part(void *job, int part, int parts) {
    const assessor *r = job;
    const lg_range mine = lg_share(r->models.count, 1, part, parts);
    const int64_t first = r->models.first + mine.first;
    for (int64_t target = 0; target < r->targets; target++) {
        for (int64_t model = first; model < first + mine.count; model++) {
            if (!is_repeat(r, model)) {
                assess_target(r, &r->workspaces[part], model, target);
            }
        }
    }
}

static bool assess_models(assessor *r) {
    lg_prediction p = r->request->fits;
    const lg_range all = p.models;
    p.predictions = NULL;
    p.by_place = r->eta;
    for (int64_t first = 0; first < all.count; first += r->models.count) {
        r->models = (lg_range){first, lg_imin(r->eta.cols / r->targets, all.count - first)};
        p.models = (lg_range){all.first + first, r->models.count};
        if (!lg_predict(&p)) {
            return false;
        }
        lg_run(r->team, assess_part, r);
    }
    for (int64_t model = 0; model < all.count; model++) {
        for (int64_t j = 0; j < r->values.cols && is_repeat(r, model); j++) {
            lg_column(r->values, j)[model] = lg_column(r->values, j)[model - 1];
        }
    }
    return true;
}

bool lg_assess_jointly(const lg_assessment *a, const int32_t *part, lg_range omitted,
                       lg_matrix values) {
    const lg_backend_config *config = a->fits.config;
    const int64_t rows = a->fits.sample.count, targets = a->outcomes->targets;
    const double columns = lg_traits_of(a->fits.sample.x).entries / (double)rows;
    const int64_t worth = (int64_t)lg_min(WORTH_A_READING, columns / COLUMNS_PER_MODEL);
    const int64_t at_once = lg_imin(
        values.rows, lg_imax(lg_imax(CACHED_VALUES / rows, worth) / targets, config->threads));
    const double flops = FLOPS_PER_ROW * (double)(rows * at_once * targets * values.cols);
    assessor r = {a, values, targets,
                  .team = (int)lg_imin(lg_team(config->threads, flops), at_once),
                  .eta = {NULL, rows, at_once * targets, lg_round_up(rows, 8) | 8}};
    const size_t bytes = (size_t)values.cols * sizeof(weighting) +
                         (size_t)r.team * sizeof(workspace) + (size_t)targets * sizeof(lg_pairs);
    r.weightings = lg_allocate(config->error, 1, bytes);
    if (!r.weightings) {
        return false;
    }
    memset(r.weightings, 0, bytes);
    r.workspaces = (workspace *)(r.weightings + values.cols);
    r.pairs = (lg_pairs *)(r.workspaces + r.team);
    const bool done = open_assessor(&r, part, omitted) && assess_models(&r);
    close_assessor(&r);
    free(r.weightings);
    return done;
}
