#include "cli/solve/room.h"

#include "cli/common/command.h"
#include "io/common/folder.h"

#include <math.h>
#include <sys/statvfs.h>

enum {
    PART_FILES = 3,   /* summary.json, path.csv and coef.npz; cv has one more */
    MODEL_BYTES = 64, /* in path.csv, at least; a row of full-length numbers has about 140 */
    ENTRY_BYTES = 12  /* a coefficient and its index */
};
/* Of min(rows, features), what the lasso selects on average along an automatic grid: 0.3 to 0.6 on
 * the generated workloads. */
static const double SELECTED_SHARE = 0.3;

/* Of `out`, or of the folder that will hold it. */
static bool measure_disk(const char *out, struct statvfs *disk) {
    lg_folder folder;
    if (!lg_folder_locate(&folder, out, &(lassogrid_error){0})) {
        return false;
    }
    if (!folder.exists) {
        strrchr(folder.place.text, '/')[1] = '\0';
    }
    return statvfs(folder.place.text, disk) == 0;
}

static double part_bytes(const lg_outcome *outcome, double block, double models, double selected) {
    const double features = (double)outcome->data->features.count;
    return fmax(PART_FILES * block, 8 * features + models * (MODEL_BYTES + ENTRY_BYTES * selected));
}

/* A file system that has no fixed size, or no fixed number of files, gives 0 for it. */
bool lg_check_room(const char *out, const lg_outcome *outcome, const char *advice,
                   lassogrid_error *error) {
    const lassogrid_options *options = outcome->options;
    const lassogrid_matrix *x = &outcome->data->x.view;
    const long long parts = lg_count_parts(outcome);
    struct statvfs disk;
    if (parts == 1 || !measure_disk(out, &disk)) {
        return true;
    }
    const bool has_folds = outcome->resampling && !outcome->resampling->validation_x;
    const long long files = parts * (1 + PART_FILES + has_folds);
    if (disk.f_files > 0 && (fsfilcnt_t)files > disk.f_favail) {
        return lg_refuse(
            error,
            "%.200s needs %lld files and folders for its %lld paths, but its file system "
            "has inodes for %lld more%s",
            out, files, parts, (long long)disk.f_favail, advice);
    }
    const double block = (double)disk.f_frsize, models = (double)options->n_lambdas;
    const double room = disk.f_blocks > 0 ? block * (double)disk.f_bavail : INFINITY;
    const bool is_ridge = options->l1_ratio == 0 && lg_count_mixes(outcome) == 1;
    const bool is_cut = options->max_nonzeros < x->cols;
    const bool is_dense =
        is_ridge && !options->penalty_factor && !options->lower && !options->upper;
    const double selected =
        is_ridge ? (double)x->cols : SELECTED_SHARE * (double)lg_imin(x->rows, x->cols);
    const double least = (double)parts * part_bytes(outcome, block, is_cut ? 1 : models,
                                                    is_dense && !is_cut ? selected : 0);
    const double likely = (double)parts * part_bytes(outcome, block, models, selected);
    if (least <= room && likely > room && !is_cut) {
        lg_warn("%s may need %.3g GB for its %lld paths, and its disk has %.3g GB free%s", out,
                likely / 1e9, parts, room / 1e9, advice);
    }
    return least <= room ||
           lg_refuse(
               error,
               "%.200s needs at least %.3g GB for its %lld paths, but its disk has %.3g GB free%s",
               out, least / 1e9, parts, room / 1e9, advice);
}
