#include "io/result/inventory.h"
#include "io/common/json.h"
#include "io/result/read.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { FIRST_LINE_SIZE = 256 }; /* a plot's is under 200 bytes */

/* What each command writes beside a part's summary, and what plot adds. Lists end in NULL. */
static const struct {
    bool is_kept;
    const char *command, *files[4], *plots[3];
} WRITTEN[] = {
    {false, "fit", {LG_PATH_FILE, LG_COEF_FILE}, {LG_PATHS_PLOT, LG_CV_PLOT}},
    {false, "cv", {LG_PATH_FILE, LG_COEF_FILE, LG_FOLDS_FILE}, {LG_PATHS_PLOT, LG_CV_PLOT}},
    {false, "stability", {LG_PATH_FILE, LG_STABILITY_FILE, LG_FREQUENCY_FILE}, {LG_STABILITY_PLOT}},
    {false, "subset", {LG_PATH_FILE, LG_COEF_FILE}, {LG_SUBSETS_PLOT}},
    {true, "fit", {LG_TARGETS_FILE, LG_COEF_FILE}, {NULL}},
    {true, "cv", {LG_TARGETS_FILE, LG_COEF_FILE, LG_FOLDS_FILE}, {NULL}},
};

typedef struct {
    const char *root;
    lg_inventory *inventory;
    lassogrid_error *error;
} survey;

bool lg_is_own_plot(const char *path) {
    char line[FIRST_LINE_SIZE] = "";
    const int descriptor = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (descriptor < 0) {
        return false;
    }
    const bool has_text = read(descriptor, line, sizeof line - 1) > 0;
    close(descriptor);
    return has_text && strncmp(line, "<svg ", 5) == 0 && strstr(line, LG_PLOT_STYLE);
}

/* `prefix` is a subfolder's path with a slash, or "". */
static bool add_files(const survey *s, const char *prefix, const char *const *names, bool plots) {
    bool ok = true;
    for (; ok && *names; names++) {
        lg_pathname path;
        struct stat status;
        ok = lg_make_pathname(&path, s->error, "%s/%s%s", s->root, prefix, *names);
        if (plots ? lg_is_own_plot(path.text)
                  : lstat(path.text, &status) == 0 && !S_ISDIR(status.st_mode)) {
            ok = ok && lg_strings_add(&s->inventory->own, s->error, "%s%s", prefix, *names);
        } else if (!plots) {
            s->inventory->lost = *names;
        }
    }
    return ok;
}

static bool add_part(const survey *s, const char *prefix, const json_t *summary) {
    s->inventory->lacks_criteria |=
        !json_object_get(json_object_get(summary, "criteria"), "noise_variance");
    for (size_t k = 0; k < sizeof WRITTEN / sizeof *WRITTEN; k++) {
        if (strcmp(WRITTEN[k].command, lg_json_text(json_object_get(summary, "command"))) == 0 &&
            WRITTEN[k].is_kept == json_is_string(json_object_get(summary, "keep"))) {
            return add_files(s, prefix, WRITTEN[k].files, false) &&
                   add_files(s, prefix, WRITTEN[k].plots, true);
        }
    }
    return true;
}

static bool add_folder(const survey *s, const char *prefix, const json_t *summary);

/* One that is gone, damaged, or holds another job's result by now is left to the user. */
static bool add_subfolder(const survey *s, const char *prefix, const char *name) {
    /* Files are removed from subfolders, so none may lead out of the folder. */
    if (!name || !*name || *name == '.' || strchr(name, '/')) {
        return lg_refuse(s->error,
                         "%s/%s" LG_SUMMARY_FILE " is damaged: it names a folder that cannot be",
                         s->root, prefix);
    }
    lg_inventory *inventory = s->inventory;
    lg_pathname path, inner;
    if (!lg_make_pathname(&path, s->error, "%s/%s%s", s->root, prefix, name) ||
        !lg_make_pathname(&inner, s->error, "%s%s/", prefix, name)) {
        return false;
    }
    json_t *summary = NULL;
    lassogrid_error cause = {0};
    const bool is_there = lg_is_folder(path.text);
    const bool is_own =
        is_there && lg_load_summary(path.text, &summary, &cause) &&
        strcmp(lg_json_text(json_object_get(summary, "fingerprint")), inventory->fingerprint) == 0;
    inventory->lost = is_own ? inventory->lost : "a subfolder";
    const bool ok = (cause.status != LASSOGRID_NO_MEMORY || lg_out_of_memory(s->error)) &&
                    (!is_there || json_object_get(summary, "folders") ||
                     lg_strings_add(&inventory->parts, s->error, "%s%s", prefix, name)) &&
                    (!is_own || (add_folder(s, inner.text, summary) &&
                                 lg_strings_add(&inventory->own, s->error, "%s%s", prefix, name)));
    json_decref(summary);
    return ok;
}

static bool add_folder(const survey *s, const char *prefix, const json_t *summary) {
    const json_t *folders = json_object_get(summary, "folders");
    bool ok = lg_strings_add(&s->inventory->own, s->error, "%s" LG_SUMMARY_FILE, prefix) &&
              (folders || add_part(s, prefix, summary));
    /* A target's subfolder can hold those of its l1_ratios, and they can hold none. */
    const bool is_deepest = strchr(prefix, '/') != strrchr(prefix, '/');
    for (size_t k = 0; ok && !is_deepest && k < json_array_size(folders); k++) {
        ok = add_subfolder(s, prefix, json_string_value(json_array_get(folders, k)));
    }
    return ok;
}

bool lg_take_inventory(const char *path, lg_inventory *inventory, lassogrid_error *error) {
    *inventory = (lg_inventory){0};
    json_t *summary = NULL;
    bool ok = lg_load_summary(path, &summary, error);
    if (ok) {
        (void)snprintf(inventory->fingerprint, sizeof inventory->fingerprint, "%s",
                       lg_json_text(json_object_get(summary, "fingerprint")));
        ok = add_folder(&(survey){path, inventory, error}, "", summary);
    }
    json_decref(summary);
    return ok;
}

void lg_inventory_free(lg_inventory *inventory) {
    lg_strings_free(&inventory->own);
    lg_strings_free(&inventory->parts);
}

bool lg_locate_result(const char *path, bool force, lg_folder *folder, lg_inventory *earlier,
                      lassogrid_error *error) {
    *earlier = (lg_inventory){0};
    if (!lg_folder_locate(folder, path, error)) {
        return false;
    }
    lassogrid_error cause = {0};
    if (folder->occupied && !lg_take_inventory(path, earlier, &cause)) {
        return cause.status == LASSOGRID_NO_MEMORY
                   ? lg_out_of_memory(error)
                   : lg_refuse(
                         error,
                         "%s exists and is not a result folder of this version, so it is never "
                         "replaced; choose another --out",
                         path);
    }
    return !folder->occupied || force ||
           lg_refuse(error, "%s already holds a result; --force replaces it", path);
}
