#include "solvers/path/paths.h"

#include "solvers/grid/grid.h"
#include "solvers/path/target.h"
#include "tasks/workers.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    int64_t count, most;
} plan;

static bool serialise_plan(void *context, lg_packet *packet) {
    plan *p = context;
    return lg_serialise_count(packet, &p->count, p->most) && lg_check_packet(packet, p->count > 0);
}

int64_t lg_count_stretches(lg_call *call) {
    lg_job *job = &call->job;
    const lassogrid_options *options = &call->options;
    const bool can_cut = options->ledger && !options->radii && options->l1_ratio > 0 &&
                         options->max_nonzeros >= call->size.cols;
    if (!can_cut) {
        return 1;
    }
    const int64_t wanted = options->ledger->stretches > 0
                               ? options->ledger->stretches
                               : lg_stretches_that_pay(&call->size, options, lg_processes(job));
    plan p = {lg_imin(wanted, options->n_lambdas), options->n_lambdas};
    return lg_agree(job, LG_PLAN_STRETCHES, serialise_plan, &p) ? p.count : 0;
}

/* Tasks are claimed in order, so a ledger that has any of theirs has one of the first. */
static bool has_saved_targets(lg_call *call) {
    enum { FIRST = 1 << 16 };
    const lassogrid_ledger *ledger = call->job.ledger;
    bool found = false;
    for (int64_t target = 0; !found && target < lg_imin(call->y->cols, FIRST); target++) {
        lassogrid_piece piece = {.key = lg_piece_key(LG_PIECE_STRETCH, target, 0)};
        if (!ledger->load(ledger->context, &piece, false)) {
            return lg_fail(&call->job.error, LASSOGRID_CANCELLED, "cancelled");
        }
        found = piece.finished || piece.size > 0;
        free(piece.bytes);
    }
    return found;
}

static bool serialise_apart(void *context, lg_packet *packet) {
    return lg_serialise_count(packet, context, 1);
}

bool lg_solves_targets_apart(lg_call *call) {
    enum { FEWEST_IN_BATCHES = 16 };
    lg_job *job = &call->job;
    if (call->plain || lg_is_curved(&call->options) || call->y->cols < FEWEST_IN_BATCHES) {
        return true;
    }
    int64_t apart =
        job->ledger && lg_leads(job) && isfinite(job->ledger->interval) && has_saved_targets(call);
    lg_agree(job, LG_PLAN_APART, serialise_apart, &apart);
    return apart;
}

typedef struct {
    lg_call *call;
    lassogrid_result **results;
    lg_problem problem;
    int64_t targets, stretches; /* joint targets count as one; the stretches are of each */
    lassogrid_result **parts;   /* by target, then stretch */
} paths;

/* Small λ cost the most, so the last stretches are handed out first. */
static int64_t target_of(const paths *r, int64_t task) { return task % r->targets; }
static int64_t stretch_of(const paths *r, int64_t task) {
    return r->stretches - 1 - task / r->targets;
}

static lassogrid_result **part_of(const paths *r, int64_t task) {
    return &r->parts[target_of(r, task) * r->stretches + stretch_of(r, task)];
}

static lg_range rows_of(const paths *r, int64_t task) {
    const int64_t rows = r->stretches > 1 ? r->call->options.n_lambdas : 0;
    return lg_share(rows, 1, stretch_of(r, task), r->stretches);
}

static int64_t key_of(void *context, int64_t task) {
    return lg_piece_key(LG_PIECE_STRETCH, target_of(context, task), stretch_of(context, task));
}

static bool serialise_part(void *context, int64_t task, lg_packet *packet) {
    const paths *r = context;
    lassogrid_result **part = part_of(r, task);
    return lg_serialise_result(packet, part, r->call->x.cols) &&
           lg_check_packet(packet, r->stretches == 1 || (*part)->count == rows_of(r, task).count);
}

static void solve_part(paths *r, lg_worker *worker, int64_t task, lg_problem *problem,
                       lg_ridge **ridge) {
    const int64_t target = target_of(r, task);
    const bool again = r->stretches > 1 && problem->target == target;
    if (!(again ? lg_restage_options(problem) : lg_stage_target(problem, target))) {
        return;
    }
    lassogrid_result **part = part_of(r, task);
    lg_request request = lg_request_of(problem);
    request.plain = r->call->plain;
    request.stretch = rows_of(r, task);
    *part = lg_solve_target(worker->job, request, ridge);
    lg_finish_task(worker->round, worker->job, task, NULL);
    if (!lg_leads(worker->job)) {
        lassogrid_result_free(*part);
        *part = NULL;
    }
}

static void solve_in_worker(lg_worker *worker, void *context) {
    paths *r = context;
    lg_problem fork, *problem = worker->alone ? &r->problem : &fork;
    lg_ridge *ridge = NULL;
    if (worker->alone || lg_fork_problem(&fork, &r->problem, worker->backend)) {
        for (int64_t task = 0; lg_next_task(worker, &task);) {
            solve_part(r, worker, task, problem, &ridge);
        }
    }
    lg_free_ridge(ridge);
    if (!worker->alone) {
        lg_close_problem(&fork);
    }
}

/* One result from a target's stretches, which run from the largest λ down. NULL on failure. */
static lassogrid_result *join_stretches(const paths *r, lassogrid_result *const *parts) {
    lassogrid_error *error = &r->call->job.error;
    const lassogrid_options *options = &r->call->options;
    lassogrid_result *result = lg_new_result_like(parts[0], options->n_lambdas, error);
    int64_t entries = 0;
    for (int64_t i = 0; i < r->stretches; i++) {
        entries += parts[i]->coef_start[parts[i]->count];
    }
    bool going = result && lg_reserve_coefficients(result, entries, error) &&
                 lg_append_rows(result, parts[0], error);
    for (int64_t i = 1; going && i < r->stretches; i++) {
        lg_add_costs(&result->report, &parts[i]->report);
        going = lg_append_rows(result, parts[i], error);
    }
    int64_t *order = NULL;
    going = going &&
            (!options->lambdas || lg_sort_grid(options->lambdas, options->n_lambdas, false,
                                               result->lambdas, &order, error)) &&
            lg_seal_result(result, order, error);
    free(order);
    if (!going) {
        lassogrid_result_free(result);
        return NULL;
    }
    return result;
}

static bool solve_targets(paths *r) {
    lg_call *call = r->call;
    lg_job *job = &call->job;
    const int64_t count = r->targets * r->stretches;
    r->parts = lg_allocate(&job->error, count, sizeof(lassogrid_result *));
    if (!r->parts) {
        return false;
    }
    memset(r->parts, 0, (size_t)count * sizeof(lassogrid_result *));
    /* Ridge's targets share one decomposition, which is most of their work. */
    const bool in_turn = call->options.l1_ratio == 0 || call->plain;
    lg_round round = {count, r, key_of, serialise_part, in_turn, .is_last = true};
    bool gathers = lg_run_round(call, &round, solve_in_worker) && lg_leads(job);
    for (int64_t target = 0; target < r->targets; target++) {
        lassogrid_result **parts = r->parts + target * r->stretches;
        if (gathers) {
            lassogrid_result_free(r->results[target]);
            r->results[target] = r->stretches > 1 ? join_stretches(r, parts) : parts[0];
            parts[0] = r->stretches > 1 ? parts[0] : NULL;
            gathers = r->results[target] != NULL;
        }
        for (int64_t i = 0; i < r->stretches; i++) {
            lassogrid_result_free(parts[i]);
        }
    }
    free(r->parts);
    if (gathers) { /* what the workers shared is charged to the first target */
        lassogrid_report shared;
        lg_describe_run(&shared, job, call->backend);
        lg_add_costs(&r->results[0]->report, &shared);
    }
    return job->error.status == LASSOGRID_OK;
}

bool lg_solve_paths(lg_call *call, int64_t stretches, lassogrid_result **results) {
    paths r = {.call = call,
               .results = results,
               .targets = lg_count_models(&call->options, call->y),
               .stretches = stretches};
    lg_enter_phase(&call->job, LASSOGRID_PHASE_STAGE);
    lg_job_size uses = call->size; /* radii take several sweeps, and a refit is much like one */
    uses.targets *= call->options.radii || call->options.relax ? 3 : 1;
    const bool form_gram = call->plain ? call->x.cols <= call->x.rows
                                       : call->options.family == LASSOGRID_GAUSSIAN &&
                                             lg_gram_up_front(&call->backend->rates, &uses);
    const bool done =
        lg_stage_problem(&r.problem, call->backend, &call->x, call->y, &call->options, form_gram) &&
        (!call->plain || !lg_is_general(&r.problem) ||
         lg_fail(&call->job.error, LASSOGRID_INVALID,
                 "plain FISTA solves only the lasso, with no bounds or unpenalised features")) &&
        call->admits(call, &r.problem) && solve_targets(&r);
    lg_close_problem(&r.problem);
    return done;
}
