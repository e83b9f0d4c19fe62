#include "selection/targets/setting.h"

#include "selection/cv/search.h"
#include "solvers/batch/routes.h"
#include "tasks/workers.h"

#include <stdlib.h>
#include <string.h>

static void open_in_worker(lg_worker *worker, void *context) {
    lg_setting *setting = context;
    lg_backend *backend = setting->call->backend;
    for (int64_t task = 0; lg_next_task(worker, &task);) {
        lg_fold *fold = &setting->folds[task];
        lg_open_fold(fold, setting, task, worker->job, worker->backend);
        lg_hand_over_common(&fold->own, backend);
        fold->pool.backend = backend;
    }
}

static bool open_folds(lg_setting *setting) {
    lg_call *call = setting->call;
    const int64_t count = lg_count_folds(setting);
    if (setting->held->folds > 0 &&
        !lg_keeps_folds(call->backend, &call->x, setting->fold_plan, count)) {
        return true;
    }
    setting->folds = lg_allocate(&call->job.error, count, sizeof *setting->folds);
    if (!setting->folds) {
        return false;
    }
    memset(setting->folds, 0, (size_t)count * sizeof *setting->folds);
    lg_round round = {count, setting, .in_turn = call->backend->rates.has_own_memory};
    return lg_run_round(call, &round, open_in_worker);
}

/* Only tall data can be fitted on all its features. */
static bool find_basis(lg_setting *setting) {
    const double least_pivot = 1e-14;
    lg_problem *problem = &setting->whole.problem;
    if (!lg_grid_may_grow(problem->options) || problem->options->l1_ratio == 0 ||
        !problem->has_gram || problem->cols >= problem->rows) {
        return true;
    }
    int32_t *order =
        lg_host_room(&problem->pool, &setting->order_room, problem->cols, sizeof *order);
    for (int32_t j = 0; order && j < problem->cols; j++) {
        order[j] = j;
    }
    setting->basis_order = order;
    return order && lg_find_basis(&setting->basis, &problem->pool, problem->gram.room, order,
                                  problem->cols, least_pivot);
}

bool lg_open_setting(lg_setting *setting, const lassogrid_options *options) {
    lg_call *call = setting->call;
    lassogrid_options uncut = *options;
    uncut.max_nonzeros = INT64_MAX;
    call->size.leaves_one_out = setting->held && lg_may_have_closed_form(setting->held, options);
    const lg_batch_plan plan = lg_plan_batch(call->backend, &call->size, options);
    setting->fold_plan = lg_plan_batch(call->backend, &call->size, &uncut);
    lg_enter_phase(&call->job, LASSOGRID_PHASE_STAGE);
    if (!lg_stage_common(&setting->whole, call->backend, &call->x, options, plan.needs_gram) ||
        !call->admits(call, &setting->whole.problem)) {
        return false;
    }
    if (call->own_lambdas) {
        setting->whole.wanted = lg_ends_of(call->own_lambdas, call->y->cols);
    }
    if (!lg_prepare_common(&setting->whole, &call->job, &call->size, plan.route)) {
        return false;
    }
    return !setting->held ||
           (find_basis(setting) && lg_open_closed_form(&setting->closed_form, setting) &&
            (setting->closed_form.trained || open_folds(setting)));
}

void lg_close_setting(lg_setting *setting) {
    for (int64_t i = 0; setting->folds && i < lg_count_folds(setting); i++) {
        lg_close_fold(&setting->folds[i]);
    }
    free(setting->folds);
    lg_close_fold(&setting->closed_form);
    lg_close_common(&setting->whole);
}
