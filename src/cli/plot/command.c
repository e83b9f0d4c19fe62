#include "cli/common/command.h"
#include "cli/common/progress.h"
#include "cli/plot/axes.h"
#include "io/result/inventory.h"

typedef struct {
    bool quiet;
} plot_settings;

static const lg_option OPTIONS[] = {
    {"quiet", NULL, LG_OPTION_ON, offsetof(plot_settings, quiet), .help = "do not list the files"},
    {0},
};

static const lg_option_group GROUPS[] = {{"Options", OPTIONS, 0}, {0}};

typedef bool (*plotter)(FILE *stream, const lg_saved_result *result, lassogrid_error *error);

static bool save(const lg_saved_result *result, const char *name, plotter plot, bool quiet,
                 lassogrid_error *error) {
    lg_pathname path;
    lg_draft draft;
    lg_set_stop_mode(LG_STOP_TIDILY);
    const bool ok =
        lg_make_pathname(&path, error, "%s/%s", result->path.text, name) &&
        (!lg_exists(path.text) || lg_is_own_plot(path.text) ||
         lg_refuse(error, "%s is not a plot that lassogrid drew; move it", path.text)) &&
        lg_draft_begin(&draft, path.text, error) &&
        lg_draft_end(&draft,
                     plot(draft.stream, result, error) && lg_not_stopped(&lg_stop_signal, error),
                     error);
    lg_set_stop_mode(LG_STOP_AT_ONCE);
    if (ok && !quiet) {
        fprintf(stderr, "Wrote %s.\n", path.text);
    }
    return ok;
}

static bool save_plots(const lg_saved_result *result, bool quiet, lassogrid_error *error) {
    switch (result->kind) {
    case LG_SAVED_SUBSETS:
        return save(result, LG_SUBSETS_PLOT, lg_plot_subsets, quiet, error);
    case LG_SAVED_STABILITY:
        return save(result, LG_STABILITY_PLOT, lg_plot_stability, quiet, error);
    case LG_SAVED_KEPT:
        return lg_refuse(
            error,
            "%s keeps one model of each target, and no path to draw; solve a target without --keep",
            result->path.text);
    case LG_SAVED_FOLDERS:
        return lg_refuse(error, "%s has lost its targets' subfolders", result->path.text);
    default:
        return save(result, LG_PATHS_PLOT, lg_plot_paths, quiet, error) &&
               (!result->columns[LG_SAVED_CV_MEAN] ||
                save(result, LG_CV_PLOT, lg_plot_cv, quiet, error));
    }
}

static bool plot_folder(const char *path, bool quiet, lassogrid_error *error) {
    lg_saved_result result;
    const bool ok = lg_result_read(path, &result, error) && save_plots(&result, quiet, error);
    lg_saved_result_free(&result);
    return ok;
}

static bool plot_all(const char *path, bool quiet, lassogrid_error *error) {
    lg_inventory inventory;
    const lg_strings *parts = &inventory.parts;
    bool ok = lg_take_inventory(path, &inventory, error) &&
              (parts->count > 0 || plot_folder(path, quiet, error));
    for (int64_t k = 0; ok && k < parts->count; k++) {
        lg_pathname inner;
        ok = lg_make_pathname(&inner, error, "%s/%s", path, parts->items[k]) &&
             plot_folder(inner.text, quiet, error);
    }
    lg_inventory_free(&inventory);
    return ok;
}

static lg_exit run(const lg_command *command, char **arguments, lassogrid_error *error) {
    plot_settings settings = {0};
    const char *path = NULL;
    if (!lg_parse_arguments(command->groups, arguments, &settings, &path, 1, error) || !path) {
        return lg_wrong_usage(error, "plot needs a result folder");
    }
    return lg_exit_for(plot_all(path, settings.quiet, error));
}

const lg_command lg_plot_command = {
    .name = "plot",
    .summary = "draw a result as SVG",
    .usage = " DIR",
    .description =
        "Draws a result and saves the plots in its folder, and in each subfolder: paths.svg\n"
        "for the coefficients, cv.svg for the held-out error, stability.svg for selection\n"
        "frequencies, and subsets.svg for RSS by size. Earlier plots are replaced.\n",
    .examples = "  lassogrid cv data.csv --target y --out result\n"
                "  lassogrid plot result\n",
    .groups = GROUPS,
    .run = run,
};
