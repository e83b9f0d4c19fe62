/* One model for each target. */
#include "selection/criteria/criteria.h"
#include "selection/cv/curve.h"
#include "selection/cv/cv.h"
#include "selection/targets/curves.h"
#include "selection/targets/passes.h"
#include "selection/targets/targets.h"
#include "solvers/batch/models.h"
#include "solvers/path/target.h"
#include "tasks/rounds.h"

#include <stdlib.h>
#include <string.h>

/* What is known of a target beside its model. Checkpoints hold these, in this order. */
enum { LAMBDA_MAX, L1_RATIO, LEAST_ERROR, MEAN, SE, LAMBDA_MIN, LAMBDA_1SE, TRY_MIN_RATIO, FACTS };
enum { FACTS_WITHOUT_FOLDS = LEAST_ERROR };

/* What one task found. */
typedef struct {
    lassogrid_result *models;
    double *facts; /* a column of each; or, to pool the errors, their sums */
    int64_t unconverged;
    bool has_moved_in; /* its coefficients are in the joined result's memory */
} part;

typedef struct {
    lg_passes passes;
    lassogrid_choice choice;
    int64_t facts; /* for each target */
    bool is_pooling;
    double pooled;
    part *parts;
    lassogrid_models *kept;
    lassogrid_result *joined; /* on its way into that */
} keeping;

static double *fact(const part *p, int which, int64_t count) { return p->facts + which * count; }

/* ---- A batch ---- */

static bool keep_only(const lg_setting *setting, lg_batch *batch, part *p, double *chosen) {
    const lassogrid_options *options = &setting->whole.options;
    const double *given = options->radii ? options->radii : options->lambdas;
    const double *own = setting->call->own_lambdas;
    for (int64_t k = 0; given && k < batch->count; k++) {
        chosen[k] = own ? own[lg_target_of(batch, k)] : given[0];
    }
    if (lg_lay_grids(batch, fact(p, LAMBDA_MAX, batch->count), given ? NULL : chosen)) {
        p->models = lg_solve_batch_models(batch, chosen);
    }
    return p->models != NULL;
}

typedef struct {
    lg_batch *batch;
    part *part;
    bool by_aic;
} judging;

/* All of a constant target's models are the same. */
static bool judge_path(void *context, int64_t k, lassogrid_result *path) {
    const judging *j = context;
    lg_batch *batch = j->batch;
    double variance = 0, *values = lg_allocate(&batch->job->error, 2 * path->count, sizeof *values);
    bool done = values && lg_stage_alone(batch, k);
    int64_t row = 0;
    if (done && batch->fork.y_norm > 0) {
        const lg_criteria_output out = {values, values + path->count, &variance};
        done = lg_judge_path(&batch->fork, &path->view, out) || lg_blame_target(batch, k);
        row = done ? lg_least_error(&path->view, j->by_aic ? out.aic : out.bic) : 0;
    }
    done = done && lg_copy_row(j->part->models, path, row, &batch->job->error);
    lg_add_costs(&j->part->models->report, &path->report);
    fact(j->part, LAMBDA_MAX, batch->count)[k] = path->report.lambda_max;
    lassogrid_result_free(path);
    free(values);
    return done;
}

static bool keep_by_criterion(lg_batch *batch, part *p, bool by_aic) {
    p->models = lg_new_models(batch->common, batch->count, &batch->job->error);
    return p->models &&
           lg_solve_batch_paths(batch, NULL, judge_path, &(judging){batch, p, by_aic}) &&
           lg_seal_result(p->models, NULL, &batch->job->error);
}

static void read_curves(const keeping *s, const lassogrid_curve *curves, int64_t count, part *p,
                        double *chosen) {
    for (int64_t k = 0; k < count; k++) {
        const lassogrid_curve *c = &curves[k];
        const double *grid = c->path->view.radii ? c->path->view.radii : c->path->view.lambdas;
        const int64_t row = s->choice == LASSOGRID_KEEP_1SE ? c->at_1se : c->at_min;
        const double facts[FACTS] = {c->path->report.lambda_max,
                                     c->l1_ratio,
                                     c->mean[c->at_min],
                                     c->mean[row],
                                     c->se[row],
                                     grid[c->at_min],
                                     grid[c->at_1se],
                                     c->try_min_ratio};
        for (int which = 0; which < FACTS; which++) {
            fact(p, which, count)[k] = facts[which];
        }
        chosen[k] = grid[row];
    }
}

static void pool_curves(const lassogrid_curve *curves, int64_t count, double *sums) {
    for (int64_t i = 0; i < curves->path->view.n_lambdas; i++) {
        sums[i] = 0;
        for (int64_t k = 0; k < count; k++) {
            sums[i] += curves[k].mean[i];
        }
    }
}

static bool keep_by_error(const keeping *s, lg_batch *batch, part *p, double *chosen) {
    const lg_setting *setting = &s->passes.setting;
    const int64_t count = batch->count;
    lassogrid_curve *curves = lg_allocate(&batch->job->error, count, sizeof *curves);
    if (!curves) {
        return false;
    }
    memset(curves, 0, (size_t)count * sizeof *curves);
    bool done = lg_validate_batch(setting, batch, false, curves);
    if (done && s->is_pooling) {
        pool_curves(curves, count, p->facts);
    } else if (done) {
        read_curves(s, curves, count, p, chosen);
        p->models =
            lg_stage_batch(batch, &setting->whole) ? lg_solve_batch_models(batch, chosen) : NULL;
        done = p->models != NULL;
    }
    for (int64_t k = 0; k < count; k++) {
        p->unconverged += curves[k].unconverged;
        lg_free_curve(&curves[k]);
    }
    free(curves);
    return done;
}

static int64_t count_facts(const keeping *s, int64_t targets) {
    return s->is_pooling ? s->passes.setting.whole.options.n_lambdas : s->facts * targets;
}

/* Puts its coefficients where they will stay unless some are 0, so that the next part can have
 * their memory. */
static void move_in(const keeping *s, part *p, int64_t first) {
    lassogrid_result *m = p->models;
    const size_t entries = (size_t)m->coef_start[m->count];
    const int64_t at = first * m->view.n_features;
    int32_t *features = m->coef_feature;
    double *values = m->coef_value;
    m->coef_feature = memcpy(s->joined->coef_feature + at, features, entries * sizeof *features);
    m->coef_value = memcpy(s->joined->coef_value + at, values, entries * sizeof *values);
    p->has_moved_in = true;
    free(features);
    free(values);
}

static bool solve_part(void *context, const lg_setting *setting, lg_batch *batch, int64_t task) {
    const keeping *s = context;
    part *p = &s->parts[task];
    const int64_t facts = count_facts(s, batch->count);
    p->facts = lg_allocate(&batch->job->error, facts + batch->count, sizeof *p->facts);
    if (!p->facts || !lg_stage_batch(batch, &setting->whole)) {
        return false;
    }
    for (int64_t k = 0; !setting->held && k < batch->count; k++) {
        fact(p, L1_RATIO, batch->count)[k] = setting->whole.options.l1_ratio;
    }
    const bool done = setting->held ? keep_by_error(s, batch, p, p->facts + facts)
                      : s->choice == LASSOGRID_KEEP_ONLY || s->choice == LASSOGRID_KEEP_EACH
                          ? keep_only(setting, batch, p, p->facts + facts)
                          : keep_by_criterion(batch, p, s->choice == LASSOGRID_KEEP_AIC);
    if (done && p->models) {
        const lassogrid_report alone = p->models->report;
        lg_describe_run(&p->models->report, batch->job, batch->pool.backend);
        lg_add_costs(&p->models->report, &alone);
        if (s->joined) {
            move_in(s, p, batch->loaded.first);
        }
    }
    return done;
}

static bool serialise_part(void *context, lg_packet *packet, int64_t task, lg_range targets) {
    const keeping *s = context;
    part *p = &s->parts[task];
    const int64_t facts = count_facts(s, targets.count);
    p->facts = packet->reading ? lg_allocate(packet->error, facts, sizeof *p->facts) : p->facts;
    return p->facts && lg_serialise(packet, p->facts, facts, sizeof *p->facts) &&
           lg_serialise_count(packet, &p->unconverged, INT64_MAX) &&
           (s->is_pooling ||
            (lg_serialise_result(packet, &p->models, s->passes.setting.call->x.cols) &&
             lg_check_packet(packet, p->models->count == targets.count)));
}

static void forget_part(void *context, int64_t task, lg_range targets) {
    part *p = &((const keeping *)context)->parts[task];
    (void)targets;
    if (p->has_moved_in) {
        p->models->coef_feature = NULL;
        p->models->coef_value = NULL;
    }
    lassogrid_result_free(p->models);
    free(p->facts);
    *p = (part){0};
}

/* ---- The whole ---- */

/* One block holds it, its facts and the folds. */
static lassogrid_models *new_models(const keeping *s) {
    lg_call *call = s->passes.setting.call;
    const lg_held_out *held = s->passes.setting.held;
    const int64_t count = call->y->cols;
    const size_t facts = (size_t)(s->facts * count) * sizeof(double);
    const size_t folds = held && held->fold ? (size_t)held->rows * sizeof(int32_t) : 0;
    lassogrid_models *m = lg_allocate(&call->job.error, 1, sizeof *m + facts + folds);
    if (!m) {
        return NULL;
    }
    const part all = {.facts = (double *)(m + 1)};
    *m = (lassogrid_models){.lambda_max = fact(&all, LAMBDA_MAX, count),
                            .l1_ratio = fact(&all, L1_RATIO, count)};
    if (held) {
        m->mean = fact(&all, MEAN, count);
        m->se = fact(&all, SE, count);
        m->lambda_min = fact(&all, LAMBDA_MIN, count);
        m->lambda_1se = fact(&all, LAMBDA_1SE, count);
        m->try_min_ratio = fact(&all, TRY_MIN_RATIO, count);
        m->n_rows = held->rows;
        m->n_folds = held->folds;
        m->fold = folds ? memcpy((char *)(m + 1) + facts, held->fold, folds) : NULL;
    }
    return m;
}

/* Whether the part's target k is better off than at an earlier l1_ratio. */
static bool wins(const keeping *s, const part *p, lg_range targets, int64_t k) {
    const part all = {.facts = (double *)(s->kept + 1)};
    return !s->kept->models ||
           fact(p, LEAST_ERROR, targets.count)[k] <
               fact(&all, LEAST_ERROR, s->passes.setting.call->y->cols)[targets.first + k];
}

static void lay_out_rows(const keeping *s) {
    int64_t *start = s->joined->coef_start;
    for (int64_t task = 0; task < s->passes.tasks; task++) {
        const lg_range targets = lg_targets_of_task(&s->passes, task);
        const part *p = &s->parts[task];
        for (int64_t k = 0, t = targets.first; k < targets.count; k++, t++) {
            start[t + 1] = start[t] + (wins(s, p, targets, k) ? lg_nonzeros_at(p->models, k)
                                                              : lg_nonzeros_at(s->kept->models, t));
        }
        lg_add_costs(&s->joined->report, &p->models->report);
        s->kept->unconverged += p->unconverged;
    }
}

static void join_some(void *job, int share, int shares) {
    const keeping *s = job;
    const part all = {.facts = (double *)(s->kept + 1)};
    const int64_t count = s->passes.setting.call->y->cols;
    const lg_range tasks = lg_share(s->passes.tasks, 1, share, shares);
    for (int64_t task = tasks.first; task < tasks.first + tasks.count; task++) {
        const lg_range targets = lg_targets_of_task(&s->passes, task);
        const part *p = &s->parts[task];
        for (int64_t k = 0, t = targets.first; k < targets.count; k++, t++) {
            const bool is_new = wins(s, p, targets, k);
            lg_place_row(s->joined, t, is_new ? p->models : s->kept->models, is_new ? k : t);
            for (int which = 0; is_new && which < s->facts; which++) {
                fact(&all, which, count)[t] = fact(p, which, targets.count)[k];
            }
        }
        forget_part(job, task, targets);
    }
}

static bool join_parts(keeping *s) {
    lg_call *call = s->passes.setting.call;
    lassogrid_error *error = &call->job.error;
    const int64_t count = call->y->cols;
    s->kept = s->kept ? s->kept : new_models(s);
    const bool is_in_place = s->joined != NULL; /* rows can then only move down, in turn */
    lassogrid_result *joined = s->joined =
        is_in_place ? s->joined : lg_new_models(&s->passes.setting.whole, count, error);
    if (!joined || !s->kept) {
        return false;
    }
    lg_describe_run(&joined->report, &call->job, call->backend);
    lay_out_rows(s);
    if (lg_reserve_coefficients(joined, joined->coef_start[count], error)) {
        lg_run(is_in_place ? 1 : lg_team(call->threads, 50 * (double)joined->coef_start[count]),
               join_some, s);
        joined->count = count;
    }
    if (s->kept->models) {
        lg_add_costs(&joined->report, &s->kept->models->report);
    }
    lassogrid_result_free((lassogrid_result *)s->kept->models);
    s->kept->models = joined;
    s->joined = NULL;
    for (int64_t t = 0; t < joined->count; t++) {
        joined->report.lambda_max = lg_max(joined->report.lambda_max, s->kept->lambda_max[t]);
    }
    return error->status == LASSOGRID_OK && lg_seal_result(joined, NULL, error);
}

/* Ridge's models are dense, so their room is known. Parts that are saved or compared keep theirs.
 */
static bool make_room(keeping *s) {
    const lg_setting *setting = &s->passes.setting;
    const lg_ridge *ridge = setting->whole.ridge;
    lg_call *call = setting->call;
    if (!ridge || ridge->all.count < call->x.cols || call->size.held_back || call->job.ledger ||
        lg_count_mixes_of(setting->held) > 1) {
        return true;
    }
    s->joined = lg_new_models(&setting->whole, call->y->cols, &call->job.error);
    return s->joined &&
           lg_reserve_coefficients(s->joined, call->y->cols * call->x.cols, &call->job.error);
}

static bool run_pass(keeping *s) {
    if (!s->parts) {
        s->parts =
            lg_allocate(&s->passes.setting.call->job.error, s->passes.tasks, sizeof *s->parts);
        for (int64_t task = 0; s->parts && task < s->passes.tasks; task++) {
            s->parts[task] = (part){0};
        }
    }
    return s->parts &&
           lg_run_pass(&s->passes, &(lg_pass_steps){solve_part, serialise_part, forget_part, s});
}

static bool serialise_pooled(void *context, lg_packet *packet) {
    double *lambda = context;
    return lg_serialise_one(packet, lambda) &&
           lg_check_packet(packet, *lambda >= 0 && isfinite(*lambda));
}

/* Leaves a grid of the one λ, whose errors the next pass measures again for each target. */
static bool pool(keeping *s) {
    lg_job *job = &s->passes.setting.call->job;
    lassogrid_options *options = &s->passes.setting.whole.options;
    s->is_pooling = true;
    if (!run_pass(s)) {
        return false;
    }
    double least = INFINITY;
    for (int64_t i = 0; lg_leads(job) && i < options->n_lambdas; i++) {
        double sum = 0;
        for (int64_t task = 0; task < s->passes.tasks; task++) {
            sum += s->parts[task].facts[i];
        }
        s->pooled = i == 0 || sum < least ? options->lambdas[i] : s->pooled;
        least = lg_min(sum, least);
    }
    for (int64_t task = 0; task < s->passes.tasks; task++) {
        forget_part(s, task, (lg_range){0});
    }
    s->is_pooling = false;
    options->lambdas = &s->pooled;
    options->n_lambdas = 1;
    return lg_agree(job, LG_PLAN_POOLED, serialise_pooled, &s->pooled);
}

lassogrid_models *lg_keep_models(lg_call *call, const lg_held_out *held, lassogrid_choice choice) {
    keeping s = {.passes.setting = {.call = call, .held = held},
                 .choice = choice,
                 .facts = held ? FACTS : FACTS_WITHOUT_FOLDS};
    bool going = true;
    for (int64_t mix = 0; going && mix < lg_count_mixes_of(held); mix++) {
        going = lg_set_up_passes(&s.passes, mix) && (choice != LASSOGRID_KEEP_POOLED || pool(&s)) &&
                make_room(&s) && run_pass(&s) && (!lg_leads(&call->job) || join_parts(&s));
    }
    for (int64_t task = 0; s.parts && task < s.passes.tasks; task++) {
        forget_part(&s, task, (lg_range){0});
    }
    free(s.parts);
    lassogrid_result_free(s.joined);
    lg_close_setting(&s.passes.setting);
    if (!going) {
        lassogrid_models_free(s.kept);
    }
    return going ? s.kept : NULL;
}

void lassogrid_models_free(lassogrid_models *models) {
    if (models) {
        lassogrid_result_free((lassogrid_result *)models->models);
        free(models);
    }
}
