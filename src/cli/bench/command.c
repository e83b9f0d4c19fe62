/* `lassogrid bench`: from options to a plan, and from the findings to the user. */
#include "cli/common/command.h"
#include "cli/bench/record.h"
#include "cli/common/progress.h"
#include "cli/problem/keep.h"
#include "cli/problem/simulation.h"
#include "io/common/watch.h"
#include "io/result/format.h"

#include <math.h>
#include <string.h>

enum { EVERY_SOLVER = -1 };

typedef struct {
    lg_problem_settings problem;
    lg_simulation simulation;
    const char *workload_name, *out;
    lg_bench_job job;
    int64_t folds, resamples; /* 0 unless given */
    lg_numbers grids, block_features;
    int64_t block_columns, repeats;
    double plain_limit, time_limit;
    bool force, quiet;
} bench_settings;

#define FIELD(name) offsetof(bench_settings, name)

static const lg_option JOB_OPTIONS[] = {
    {"job", "fit|cv|stability", LG_OPTION_CHOICE, FIELD(job), .choices = lg_bench_job_names,
     .help = "the command whose work is timed (default fit)"},
    {"folds", "K", LG_OPTION_COUNT, FIELD(folds), .low = 2, .high = LASSOGRID_MAX_DIMENSION,
     .help = "for cv (default 10)"},
    {"resamples", "B", LG_OPTION_COUNT, FIELD(resamples), .low = 1, .high = LASSOGRID_MAX_RESAMPLES,
     .help = "for stability (default 100)"},
    {0},
};

static const lg_option BENCH_OPTIONS[] = {
    {"workload", "NAME", LG_OPTION_TEXT, FIELD(workload_name),
     .help = "without DATA: one of generate's (default small)"},
    {"grids", "N,N,...", LG_OPTION_NUMBERS, FIELD(grids), .low = 1, .high = LASSOGRID_MAX_LAMBDAS,
     .help = "rising grid sizes (default 1,16,128,1024,4096,16384;\nwith cv, stability or --keep, "
             "16,128,1024)"},
    {"repeats", "N", LG_OPTION_COUNT, FIELD(repeats), .low = 1, .high = LG_MOST_REPEATS,
     .help = "runs to take the median of (default 3)"},
    {"plain-limit", "SECONDS", LG_OPTION_REAL, FIELD(plain_limit), .high = INFINITY,
     .help = "cap on a run of plain FISTA (default 2); 0 skips it"},
    {"time-limit", "SECONDS", LG_OPTION_REAL, FIELD(time_limit), .high = INFINITY, .open = true,
     .help = "cap on a run of the other solvers (default: none)"},
    {"block-features", "N,N,...", LG_OPTION_NUMBERS, FIELD(block_features), .low = 1,
     .high = LASSOGRID_MAX_BLOCK,
     .help = "rising sizes of the blocks on which DGEMM and one\niteration are timed (default "
             "256,1024)"},
    {"block-columns", "N", LG_OPTION_COUNT, FIELD(block_columns), .low = 1,
     .high = LASSOGRID_MAX_BLOCK, .help = "lambdas in those blocks (default 4096)"},
    {"out", "DIR", LG_OPTION_TEXT, FIELD(out),
     .help = "also write the table, CSV and an SVG chart"},
    {"force", NULL, LG_OPTION_ON, FIELD(force), .help = "replace an earlier benchmark's folder"},
    {"quiet", NULL, LG_OPTION_ON, FIELD(quiet), .help = "print no progress"},
    {0},
};

static const lg_option_group GROUPS[] = {
    {"Benchmark", BENCH_OPTIONS, 0},
    {"Job", JOB_OPTIONS, 0},
    {"", lg_keep_options, FIELD(problem)},
    {"Changes to the workload", lg_simulation_options, FIELD(simulation)},
    LG_PROBLEM_GROUPS(FIELD(problem)),
    {0},
};

static bool take_sizes(const char *option, lg_numbers given, int most, int64_t *sizes, int *count,
                       lassogrid_error *error) {
    if (given.count > most) {
        return lg_refuse(error, "--%s takes at most %d sizes", option, most);
    }
    for (int k = 0; k < given.count; k++) {
        sizes[k] = (int64_t)given.values[k];
        if ((double)sizes[k] != given.values[k] || (k > 0 && sizes[k] <= sizes[k - 1])) {
            return lg_refuse(error, "--%s takes rising whole numbers", option);
        }
        *count = k + 1;
    }
    return true;
}

static bool plan_sizes(const bench_settings *s, lg_bench *bench, lassogrid_error *error) {
    if (s->problem.n_lambdas || s->problem.options.lambdas || s->problem.options.radii) {
        if (s->grids.count) {
            return lg_refuse(error, "--grids cannot go with --n-lambdas, --lambdas or --radii");
        }
        bench->grids[0] = s->problem.options.n_lambdas;
        bench->n_grids = 1;
    }
    return take_sizes("grids", s->grids, LG_MOST_GRIDS, bench->grids, &bench->n_grids, error) &&
           take_sizes("block-features", s->block_features, LG_MOST_BLOCKS, bench->block_features,
                      &bench->n_blocks, error);
}

static bool plan_job(const bench_settings *s, lg_bench *bench, lassogrid_error *error) {
    static const int64_t FEWER_GRIDS[] = {16, 128, 1024};
    bench->job = s->job;
    bench->keep = s->problem.keep_text ? &s->problem.keep : NULL;
    bench->resampling = lassogrid_default_resampling();
    bench->resampling.folds = s->folds ? s->folds : bench->resampling.folds;
    bench->resampling.resamples = s->resamples ? s->resamples : bench->resampling.resamples;
    if (!lg_bench_is_path(bench)) {
        bench->limits[LG_BENCH_PLAIN] = 0;
        bench->n_grids = sizeof FEWER_GRIDS / sizeof *FEWER_GRIDS;
        memcpy(bench->grids, FEWER_GRIDS, sizeof FEWER_GRIDS);
    }
    if (bench->keep && s->job != (*bench->keep < LASSOGRID_KEEP_MIN ? LG_JOB_FIT : LG_JOB_CV)) {
        return lg_refuse(error, "--keep %.60s cannot go with --job %s", s->problem.keep_text,
                         lg_bench_job_names[s->job]);
    }
    return (!s->folds || s->job == LG_JOB_CV || lg_refuse(error, "--folds needs --job cv")) &&
           (!s->resamples || s->job == LG_JOB_STABILITY ||
            lg_refuse(error, "--resamples needs --job stability"));
}

static bool plan(const bench_settings *s, lg_bench *bench, lassogrid_error *error) {
    const lassogrid_solver only = s->problem.options.solver;
    *bench = (lg_bench){.request = &s->problem.request,
                        .grids = {1, 16, 128, 1024, 4096, 16384},
                        .n_grids = 6,
                        .block_features = {256, 1024},
                        .n_blocks = 2,
                        .block_columns = s->block_columns,
                        .repeats = s->repeats,
                        .quiet = s->quiet};
    const lassogrid_family family = s->problem.options.family;
    const bool has_fista = family == LASSOGRID_GAUSSIAN && !lg_grouping_option(&s->problem) &&
                           !s->simulation.group_size;
    if (!has_fista && only == LASSOGRID_SOLVER_FISTA) {
        return lg_refuse(error, "--solver fista is for --family gaussian, not %s",
                         lg_family_names[family]);
    }
    bench->limits[LG_BENCH_PLAIN] = has_fista ? s->plain_limit : 0;
    bench->limits[LG_BENCH_FISTA] = only == LASSOGRID_SOLVER_AUTO || !has_fista ? 0 : s->time_limit;
    bench->limits[LG_BENCH_DEFAULT] = only == LASSOGRID_SOLVER_FISTA ? 0 : s->time_limit;
    return plan_job(s, bench, error) && plan_sizes(s, bench, error);
}

static bool choose_data(bench_settings *s, lassogrid_error *error) {
    const lg_data_request *request = &s->problem.request;
    const lg_simulation *w = &s->simulation;
    if (request->path) {
        return !(s->workload_name || w->rows || w->columns || w->nonzeros || w->targets ||
                 w->seed || w->group_size || w->correlation != LG_CORRELATION_UNSET) ||
               lg_refuse(error, "give DATA or a workload, not both");
    }
    if (request->target || request->y_path || request->weights || request->weights_path ||
        request->ignore.count || request->names.count || request->positive_class) {
        return lg_refuse(
            error, "--target, --y, --weights, --positive-class, --ignore and --names need DATA");
    }
    for (lg_side side = 0; side < LG_SIDES; side++) {
        if (s->problem.sides[side]) {
            return lg_refuse(error, "--%s needs DATA", lg_side_names[side]);
        }
    }
    if (w->group_size && s->problem.group_items.count) {
        return lg_refuse(error, "give --group-size or --feature-groups, not both");
    }
    s->simulation.family = request->family;
    s->simulation.joint = s->problem.options.joint;
    return lg_check_beside_groups(&s->problem, w->group_size ? "--group-size" : NULL, error) &&
           lg_complete_simulation(&s->simulation, s->workload_name, error);
}

__attribute__((format(printf, 2, 3))) static void add_to_title(lg_bench *bench, const char *format,
                                                               ...) {
    const size_t length = strlen(bench->title);
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(bench->title + length, sizeof bench->title - length, format, arguments);
    va_end(arguments);
}

static void name_job(lg_bench *bench) {
    const long long groups = bench->data->encodings.grouping.count;
    if (groups) {
        add_to_title(bench, " in %lld group%s", groups, lg_plural(groups));
    }
    if (bench->data->target.count > 1) {
        add_to_title(bench, ", %lld targets", (long long)bench->data->target.count);
    }
    if (bench->options.family != LASSOGRID_GAUSSIAN) {
        add_to_title(bench, "; %s", lg_family_names[bench->options.family]);
    }
    if (bench->options.joint) {
        add_to_title(bench, "; joint");
    }
    if (bench->options.l1_ratio < 1) {
        add_to_title(bench, "; l1-ratio %g", bench->options.l1_ratio);
    }
    if (bench->job == LG_JOB_CV) {
        add_to_title(bench, "; %lld-fold cv", (long long)bench->resampling.folds);
    } else if (bench->job == LG_JOB_STABILITY) {
        add_to_title(bench, "; stability on %lld halves", (long long)bench->resampling.resamples);
    }
    if (bench->keep) {
        add_to_title(bench, "; keep %s", lg_keep_names[*bench->keep]);
    }
}

/* A file's name can hold any bytes, and the chart has to be XML. */
static void set_title(lg_bench *bench, const bench_settings *s) {
    const char *path = s->problem.request.path, *slash = path ? strrchr(path, '/') : NULL;
    char name[96];
    (void)snprintf(name, sizeof name, "%s", !path ? "Generated data" : slash ? slash + 1 : path);
    const bool text = lg_is_utf8(name);
    for (unsigned char *c = (unsigned char *)name; *c; c++) {
        *c = *c < ' ' || (*c > '~' && !text) ? '?' : *c;
    }
    add_to_title(bench, "%s: %lld rows, %lld features", name, (long long)bench->data->x.view.rows,
                 (long long)bench->data->x.view.cols);
    name_job(bench);
}

static lg_exit deliver(const bench_settings *s, const lg_bench *bench, lassogrid_error *error) {
    lg_set_stop_mode(LG_STOP_TIDILY);
    const bool saved = !s->out || lg_bench_save(bench, s->out, s->force, error);
    lg_set_stop_mode(LG_STOP_AT_ONCE);
    lg_bench_write_table(stdout, bench);
    if (saved) {
        *error = bench->first_failure;
    }
    lg_exit status = LG_EXIT_DONE;
    for (lg_bench_cursor at = {0}; lg_bench_next(bench, &at);) {
        status = at.run->status == LG_RUN_UNCONVERGED ? LG_EXIT_UNCONVERGED : status;
    }
    return error->status == LASSOGRID_OK ? status : LG_EXIT_FAILED;
}

static lg_exit compare(bench_settings *s, lg_bench *bench, lassogrid_error *error) {
    const lg_data_request *request = &s->problem.request;
    if (s->out && !lg_bench_check_place(s->out, s->force, error)) {
        return LG_EXIT_FAILED;
    }
    lg_dataset data;
    const bool ready = request->path ? lg_read_data(request, &data, error) &&
                                           lg_dataset_check_finite(request, &data, error)
                                     : lg_simulate(&s->simulation, request->threads, &data, error);
    lg_exit status = LG_EXIT_FAILED;
    if (ready && lg_bind_data(&s->problem, &data, error)) {
        bench->options = s->problem.options;
        bench->options.solver = LASSOGRID_SOLVER_AUTO;
        bench->data = &data;
        set_title(bench, s);
        lg_set_stop_mode(LG_STOP_SOON);
        status = lg_bench_measure(bench, error) && lg_check_inputs(error) ? deliver(s, bench, error)
                                                                          : LG_EXIT_FAILED;
        bench->data = NULL;
    }
    lg_dataset_free(&data);
    return status;
}

static lg_exit run(const lg_command *command, char **arguments, lassogrid_error *error) {
    bench_settings s = {.problem = lg_default_problem_settings(),
                        .simulation = LG_UNSET_SIMULATION,
                        .block_columns = 4096,
                        .repeats = 3,
                        .plain_limit = 2,
                        .time_limit = INFINITY};
    s.problem.options.solver = (lassogrid_solver)EVERY_SOLVER;
    lg_bench bench;
    const bool understood =
        lg_parse_arguments(command->groups, arguments, &s, &s.problem.request.path, 1, error) &&
        lg_finish_problem_settings(&s.problem, error) &&
        lg_finish_keep(&s.problem, s.job == LG_JOB_CV, error) && choose_data(&s, error) &&
        plan(&s, &bench, error);
    const lg_exit status = understood ? compare(&s, &bench, error) : LG_EXIT_USAGE;
    lg_free_problem_settings(&s.problem);
    lg_free_options(command->groups, &s);
    return status;
}

const lg_command lg_bench_command = {
    .name = "bench",
    .summary = "time the solvers on the CPU and the GPU",
    .usage = " [DATA] [--repeats N] [--out DIR] [OPTIONS]",
    .description =
        "Times plain batched FISTA, --solver fista and the default solver on the CPU and\n"
        "the GPU, over grids of several sizes, on DATA or on generated data. Giving\n"
        "--device, --solver or a grid narrows the comparison to that one. --job times\n"
        "cross-validation or stability selection in place of the path.\n",
    .examples = "  lassogrid bench\n"
                "  lassogrid bench data.csv --target price --out comparison\n"
                "  lassogrid bench --workload tall --rows 50000 --grids 100,4096\n"
                "  lassogrid bench --targets 500 --job cv --keep min --n-lambdas 20\n",
    .groups = GROUPS,
    .run = run,
};
