#include "io/result/write.h"
#include "io/array/npz.h"
#include "io/common/numbers.h"
#include "io/result/inventory.h"
#include "io/result/summary.h"
#include "io/result/tables.h"

#include <ctype.h>
#include <string.h>
#include <sys/stat.h>

enum { LONGEST_NAME = 100 }; /* bytes of a target's name that go into its folder's */

static const char *const OWN_FILES[] = {LG_SUMMARY_FILE, LG_PATH_FILE,      LG_COEF_FILE,
                                        LG_FOLDS_FILE,   LG_STABILITY_FILE, LG_FREQUENCY_FILE,
                                        LG_PATHS_PLOT,   LG_CV_PLOT,        LG_STABILITY_PLOT,
                                        LG_SUBSETS_PLOT, LG_TARGETS_FILE,   NULL};

typedef struct {
    const lg_outcome *outcome;
    const lg_folder *folder;
    const volatile sig_atomic_t *stop;
    lassogrid_error *error;
} writer;

static bool write_matrix(const writer *w, const char *directory, const lg_result_part *part) {
    const lassogrid_frequencies *f = part->frequencies;
    const lassogrid_solutions m = lg_part_models(part);
    const int64_t rows = m.n_lambdas * lg_outputs_of(&m);
    const int64_t shape[] = {rows, w->outcome->data->features.count};
    const lg_npz_entry entries[] = {
        {"format", {'S', 3, .rows = 1, .cols = 1, .data = "csr"}},
        {"shape", lg_vector('i', 8, 2, shape)},
        {"indptr", lg_vector('i', 8, rows + 1, m.coef_start)},
        {"indices", lg_vector('i', 4, m.coef_start[rows], m.coef_feature)},
        {"data", lg_vector('f', 8, m.coef_start[rows], m.coef_value)},
        {"feature_sd", lg_vector('f', 8, shape[1], m.feature_sd)}, /* not with frequencies */
        {"intercept", lg_vector('f', 8, rows, m.intercept)},       /* only with several outputs */
    };
    const int count = (int)(sizeof entries / sizeof *entries) - (f != NULL) - (rows == m.n_lambdas);
    lg_pathname path;
    return lg_make_pathname(&path, w->error, "%s/%s", directory,
                            f ? LG_FREQUENCY_FILE : LG_COEF_FILE) &&
           lg_npz_write(path.text, entries, count, w->stop, w->error);
}

/* Takes over `summary`. */
static bool write_summary(const writer *w, const char *directory, json_t *summary) {
    FILE *stream = lg_folder_create(w->folder, directory, LG_SUMMARY_FILE, w->error);
    /* Short of memory, json_pack leaves out an optional string. */
    const bool is_whole =
        summary && (!w->outcome->fingerprint || json_object_get(summary, "fingerprint"));
    /* A failed write is left for lg_finish_stream to explain. */
    const bool made =
        stream && is_whole && (json_dumpf(summary, stream, JSON_INDENT(2)) == 0 || ferror(stream));
    json_decref(summary);
    if (!stream) {
        return false;
    }
    fputc('\n', stream);
    return lg_finish_stream(stream, w->folder->place.text, w->error) &&
           (made || lg_fail(w->error, LASSOGRID_NO_MEMORY, "out of memory for " LG_SUMMARY_FILE));
}

static bool write_table(const writer *w, const char *directory, const char *name,
                        lg_table_writer *write, const lg_result_part *part) {
    FILE *stream = lg_folder_create(w->folder, directory, name, w->error);
    const bool made = stream && write(stream, part, w->error);
    return stream && lg_finish_stream(stream, w->folder->place.text, w->error) && made;
}

static bool write_part(const writer *w, const char *directory, int64_t index) {
    const lg_result_part part = lg_outcome_part(w->outcome, index);
    return write_summary(w, directory, lg_describe_part(&part)) &&
           write_table(w, directory, part.kept ? LG_TARGETS_FILE : LG_PATH_FILE,
                       lg_write_path_table, &part) &&
           (!part.held.fold ||
            write_table(w, directory, LG_FOLDS_FILE, lg_write_folds_table, &part)) &&
           (!part.frequencies ||
            write_table(w, directory, LG_STABILITY_FILE, lg_write_stability_table, &part)) &&
           write_matrix(w, directory, &part) && lg_not_stopped(w->stop, w->error);
}

static bool make_subfolder(const writer *w, const char *parent, const char *name,
                           lg_pathname *path) {
    return lg_make_pathname(path, w->error, "%s/%s", parent, name) &&
           (mkdir(path->text, 0777) == 0 ||
            lg_fail_errno(w->error, "write", w->folder->place.text));
}

static bool write_target(const writer *w, const char *directory, int64_t target) {
    const int64_t mixes = lg_count_mixes(w->outcome);
    if (mixes == 1) {
        return write_part(w, directory, target);
    }
    lg_strings folders = {0};
    bool ok = true;
    for (int64_t mix = 0; ok && mix < mixes; mix++) {
        lg_pathname subfolder;
        ok = lg_strings_add(&folders, w->error, "l1_ratio_%s",
                            lg_exact(w->outcome->resampling->l1_ratios[mix]).text) &&
             make_subfolder(w, directory, folders.items[mix], &subfolder) &&
             write_part(w, subfolder.text, target * mixes + mix);
    }
    ok = ok && write_summary(w, directory, lg_describe_mixes(w->outcome, target, &folders));
    lg_strings_free(&folders);
    return ok;
}

/* Keeps letters, digits and inner dots and dashes, so that a shell needs no quotes for the name
 * and it is neither hidden, an option, nor a path. */
static void make_safe(const char *name, char safe[LONGEST_NAME + 1]) {
    size_t length = strnlen(name, LONGEST_NAME);
    while (length > 0 && ((unsigned char)name[length] & 0xC0) == 0x80) {
        length--; /* to the start of a UTF-8 character */
    }
    safe[0] = '_';
    for (size_t k = 0; k < length; k++) {
        const unsigned char c = (unsigned char)name[k];
        const bool inner = k > 0 && k + 1 < length;
        safe[k] = isalnum(c) || c > 0x7F || (inner && strchr(".-", c)) ? name[k] : '_';
    }
    safe[length + !length] = '\0';
}

/* How often `name` has now been claimed, in any letter case, as some file systems see it. Returns
 * 0 when out of memory. */
static json_int_t claim(json_t *taken, const char *name) {
    char key[2 * LONGEST_NAME] = "";
    for (size_t k = 0; name[k]; k++) {
        key[k] = (char)tolower((unsigned char)name[k]);
    }
    const json_int_t claims = json_integer_value(json_object_get(taken, key)) + 1;
    return json_object_set_new(taken, key, json_integer(claims)) == 0 ? claims : 0;
}

/* A repeated name gets "+2", "+3" and so on, which no other safe name can end in. */
static bool name_folders(const lg_strings *targets, lg_strings *folders, lassogrid_error *error) {
    json_t *taken = json_object();
    bool ok = true;
    for (const char *const *name = OWN_FILES; ok && *name; name++) {
        ok = claim(taken, *name) > 0;
    }
    for (int64_t target = 0; ok && target < targets->count; target++) {
        char safe[LONGEST_NAME + 1];
        make_safe(targets->items[target], safe);
        const json_int_t claims = claim(taken, safe);
        ok = claims == 1
                 ? lg_strings_add(folders, error, "%s", safe)
                 : claims > 1 && lg_strings_add(folders, error, "%s+%lld", safe, (long long)claims);
    }
    json_decref(taken);
    return ok || lg_out_of_memory(error);
}

static bool write_targets(const lg_folder *folder, const void *context, lassogrid_error *error) {
    const writer *w = context;
    const lg_strings *targets = &w->outcome->data->target;
    const char *draft = folder->draft.text;
    if (lg_count_separate(w->outcome) == 1 || w->outcome->kept) {
        return write_target(w, draft, 0);
    }
    lg_strings folders = {0};
    bool ok = name_folders(targets, &folders, error) &&
              write_summary(w, draft, lg_describe_targets(w->outcome, &folders));
    for (int64_t target = 0; ok && target < folders.count; target++) {
        lg_pathname directory;
        ok = make_subfolder(w, draft, folders.items[target], &directory) &&
             write_target(w, directory.text, target);
    }
    lg_strings_free(&folders);
    return ok;
}

static bool has_checkpoint(const lg_folder *folder) {
    lg_pathname path;
    return lg_make_pathname(&path, &(lassogrid_error){0}, "%s" LG_CHECKPOINT_ENDING,
                            folder->place.text) &&
           lg_exists(path.text);
}

bool lg_result_write(const lg_outcome *outcome, const char *path, bool force,
                     const volatile sig_atomic_t *stop, lassogrid_error *error) {
    lg_folder folder;
    lg_inventory earlier;
    const bool ok =
        lg_locate_result(path, force, &folder, &earlier, error) &&
        lg_folder_write(&folder, write_targets, &(writer){outcome, &folder, stop, error},
                        &earlier.own, has_checkpoint(&folder), error);
    lg_inventory_free(&earlier);
    return ok;
}
