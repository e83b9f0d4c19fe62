/* What `lassogrid bench` plans and finds: filled in by measure.c, and read by the writers. */
#ifndef LG_CLI_BENCH_RECORD_H
#define LG_CLI_BENCH_RECORD_H

#include "io/dataset/dataset.h"

enum { LG_MOST_GRIDS = 32, LG_MOST_BLOCKS = 8, LG_MOST_REPEATS = 99 };
enum { LG_BENCH_CPU, LG_BENCH_GPU, LG_BENCH_DEVICES };
enum { LG_BENCH_PLAIN, LG_BENCH_FISTA, LG_BENCH_DEFAULT, LG_BENCH_SOLVERS };
extern const char *const lg_bench_solver_names[LG_BENCH_SOLVERS];

typedef enum { LG_JOB_FIT, LG_JOB_CV, LG_JOB_STABILITY } lg_bench_job;
extern const char *const lg_bench_job_names[]; /* ends in NULL */

typedef enum {
    LG_RUN_SKIPPED = 0,
    LG_RUN_FAILED,
    LG_RUN_CAPPED, /* stopped at its time limit, so `seconds` is only a lower bound */
    LG_RUN_UNCONVERGED,
    LG_RUN_DONE
} lg_run_status;

/* One solver on one device and grid: the repeat with the median time. */
typedef struct {
    lg_run_status status;
    int64_t solved; /* λ finished; of a run that ended, those in its result */
    double seconds, slowest_seconds;
    double largest_gap;      /* this and the report only for a run that ended by itself */
    lassogrid_report report; /* with NaN for figures that the job's call does not report */
} lg_bench_run;

typedef struct {
    bool used;
    lassogrid_device_info info;
    double first_open_seconds; /* on a GPU: loading its libraries and creating the context */
    lassogrid_rates blocks[LG_MOST_BLOCKS];
    double gemm_flops; /* the best among the blocks */
    lg_bench_run runs[LG_BENCH_SOLVERS][LG_MOST_GRIDS];
} lg_bench_device;

typedef struct {
    /* The plan. */
    char title[256]; /* names the data and the job; printable UTF-8 */
    const lg_data_request *request;
    const lg_dataset *data;
    lassogrid_options options;
    lg_bench_job job;
    lassogrid_resampling resampling;
    const lassogrid_choice *keep;                                 /* or NULL */
    int64_t grids[LG_MOST_GRIDS], block_features[LG_MOST_BLOCKS]; /* both rising */
    int n_grids, n_blocks;
    int64_t block_columns, repeats;
    double limits[LG_BENCH_SOLVERS]; /* seconds for one run; 0 leaves the solver out */
    bool quiet;

    /* The findings. */
    lg_bench_device devices[LG_BENCH_DEVICES];
    lg_bench_run automatic[LG_BENCH_SOLVERS][LG_MOST_GRIDS]; /* only if both devices are used */
    bool starts_gpu[LG_MOST_GRIDS]; /* whether auto would, in a new process, for whole paths */
    lassogrid_error no_gpu;         /* why none was found */
    lassogrid_error no_plain;       /* why the baseline was left out */
    lassogrid_error first_failure;  /* of a run */
} lg_bench;

/* Whether the job is lassogrid_path's. Only that has the baseline. */
static inline bool lg_bench_is_path(const lg_bench *bench) {
    return bench->job == LG_JOB_FIT && !bench->keep;
}

/* Makes the job's library call once, and sets all but the run's `slowest_seconds`. After a failure
 * only its time means anything. */
bool lg_bench_call(const lg_bench *bench, const lassogrid_options *options, bool plain,
                   lg_bench_run *run, lassogrid_error *error);

/* Carries out the plan. A run that fails is recorded as such, and the others go on. */
bool lg_bench_measure(lg_bench *bench, lassogrid_error *error);

/* ---- Figures derived from the findings. NaN means that the runs do not tell. ---- */

static inline bool lg_run_ended(const lg_bench_run *run) {
    return run->status >= LG_RUN_UNCONVERGED;
}

const char *lg_run_status_name(lg_run_status status);

/* A place among the runs. Start it zeroed, and call lg_bench_next before each use. */
typedef struct {
    int device, solver, grid;
    int visited;
    const lg_bench_run *run;
} lg_bench_cursor;

/* Moves to the next run that was not skipped, by device, then solver, then grid. */
bool lg_bench_next(const lg_bench *bench, lg_bench_cursor *at);

typedef struct {
    double value;
    bool at_least; /* the other run was capped or did not converge */
} lg_speed_up;

typedef struct {
    double gflops, gemm_share; /* over the whole call */
    lg_speed_up over_plain;    /* on the same device */
    lg_speed_up over_cpu;      /* with the same solver, for a run on the GPU */
} lg_run_figures;

lg_run_figures lg_bench_figures(const lg_bench *bench, const lg_bench_cursor *at);

/* Below, `cold` adds each device's first opening to its time, as a single command would pay. */

/* The smallest grid where the GPU is faster, and the CPU is at no larger one; or 0. */
int64_t lg_break_even(const lg_bench *bench, int solver, bool cold);

/* The time of the device that `auto` picked, over that of the faster one. */
double lg_auto_slowdown(const lg_bench *bench, int solver, int grid, bool cold);

/* ---- Writers ---- */

void lg_bench_write_table(FILE *stream, const lg_bench *bench);
void lg_bench_write_runs(FILE *stream, const lg_bench *bench);
void lg_bench_write_devices(FILE *stream, const lg_bench *bench);
void lg_bench_write_chart(FILE *stream, const lg_bench *bench);

/* Whether lg_bench_save would accept this place. `force` replaces only an earlier benchmark. */
bool lg_bench_check_place(const char *path, bool force, lassogrid_error *error);

/* Writes all four to a folder, which is whole or absent. */
bool lg_bench_save(const lg_bench *bench, const char *path, bool force, lassogrid_error *error);

#endif
