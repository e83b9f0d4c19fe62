#include "cli/solve/room.h"

#include "base/quota.h"
#include "io/common/folder.h"

#include <math.h>
#include <sys/resource.h>
#include <sys/statvfs.h>

#define ADVICE "; --keep CHOICE keeps only one model of each target"

enum {
    PART_FILES = 3,   /* summary.json, path.csv and coef.npz; cv has one more */
    MODEL_BYTES = 64, /* in memory, and at least in path.csv, where most rows have twice that */
    ENTRY_BYTES = 12, /* a coefficient and its index */
    PREDICTION_BYTES = 16,         /* for each row that cv holds out */
    SAMPLED = 8,                   /* targets */
    FEWEST_TO_SAMPLE = 8 * SAMPLED /* so the sample is a small part of the job */
};

/* The rest is for the data, the solvers' work and the system. */
static const double MEMORY_SHARE = 0.8;

/* Infinite where there is no limit, or none is known. */
typedef struct {
    double memory, disk, inodes;
    double block; /* the least that a file takes */
} room;

/* A file system that has no fixed size, or no fixed number of files, gives 0 for it. */
static room measure_room(const char *out, int64_t memory) {
    room r = {MEMORY_SHARE * (double)lg_memory_within(0), INFINITY, INFINITY, 0};
    r.memory = memory > 0 ? fmin(r.memory, (double)memory) : r.memory;
    struct rlimit addresses;
    if (getrlimit(RLIMIT_AS, &addresses) == 0) {
        r.memory = fmin(r.memory, (double)addresses.rlim_cur);
    }
    lg_folder folder;
    if (!out || !lg_folder_locate(&folder, out, &(lassogrid_error){0})) {
        return r;
    }
    if (!folder.exists) {
        strrchr(folder.place.text, '/')[1] = '\0';
    }
    struct statvfs disk;
    if (statvfs(folder.place.text, &disk) == 0) {
        r.block = (double)disk.f_frsize;
        r.disk = disk.f_blocks > 0 ? r.block * (double)disk.f_bavail : INFINITY;
        r.inodes = disk.f_files > 0 ? (double)disk.f_favail : INFINITY;
    }
    return r;
}

static bool has_folds(const lg_outcome *outcome) {
    return outcome->resampling && !outcome->resampling->validation_x;
}

/* Of an average path. */
typedef struct {
    double models, entries;
} path_size;

static bool fits(const lg_outcome *outcome, path_size size, const room *r, lassogrid_error *error) {
    const lassogrid_matrix *x = &outcome->data->x.view;
    const double parts = (double)lg_count_parts(outcome);
    const double each = 8 * (double)x->cols + MODEL_BYTES * size.models +
                        ENTRY_BYTES * size.entries +
                        (has_folds(outcome) ? PREDICTION_BYTES * (double)x->rows : 0);
    const double files = parts * (1 + PART_FILES + has_folds(outcome));
    /* The checkpoint holds the paths too, until the result is written. */
    const double on_disk = parts * (each + fmax(each, PART_FILES * r->block));
    if (files > r->inodes) {
        return lg_refuse(
            error,
            "%.0f paths need %.0f files and folders, but the disk has inodes for %.0f more" ADVICE,
            parts, files, r->inodes);
    }
    if (on_disk > r->disk) {
        return lg_refuse(
            error,
            "%.0f paths need about %.3g GB or more on the disk, which has %.3g GB free" ADVICE,
            parts, on_disk / 1e9, r->disk / 1e9);
    }
    return parts * each <= r->memory || lg_refuse(error,
                                                  "%.0f paths need about %.3g GB or more of "
                                                  "memory, but there is room for %.3g GB" ADVICE,
                                                  parts, parts * each / 1e9, r->memory / 1e9);
}

/* From targets that are spread evenly over y. A failure is left for the job itself to report. */
static path_size sample_paths(const lg_outcome *outcome) {
    const int64_t mixes = lg_count_mixes(outcome);
    lassogrid_matrix y = outcome->data->y.view;
    y.col_stride *= y.cols / SAMPLED;
    y.cols = SAMPLED;
    lassogrid_options options = *outcome->options;
    path_size size = {0};
    for (int64_t mix = 0; mix < mixes; mix++) {
        lassogrid_result *results[SAMPLED];
        options.l1_ratio = mixes > 1 ? outcome->resampling->l1_ratios[mix] : options.l1_ratio;
        const bool solved =
            lassogrid_path(&outcome->data->x.view, &y, &options, results, NULL) == LASSOGRID_OK;
        for (int k = 0; solved && k < SAMPLED; k++) {
            const lassogrid_solutions *path = lassogrid_result_solutions(results[k]);
            size.models += (double)path->n_lambdas / (double)(SAMPLED * mixes);
            size.entries += (double)path->coef_start[path->n_lambdas] / (double)(SAMPLED * mixes);
            lassogrid_result_free(results[k]);
        }
    }
    return size;
}

bool lg_check_room(const char *out, const lg_outcome *outcome, lassogrid_error *error) {
    const lassogrid_options *options = outcome->options;
    const int64_t targets = lg_count_separate(outcome), features = outcome->data->features.count;
    if (targets == 1) {
        return true;
    }
    const room r = measure_room(out, options->memory);
    const double models = (double)options->n_lambdas;
    const path_size least = {options->max_nonzeros < features ? 1 : models, 0};
    const path_size most = {models, models * (double)lg_imin(features, options->max_nonzeros)};
    return fits(outcome, least, &r, error) &&
           (targets < FEWEST_TO_SAMPLE || fits(outcome, most, &r, &(lassogrid_error){0}) ||
            fits(outcome, sample_paths(outcome), &r, error));
}
