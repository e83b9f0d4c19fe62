/* Lets Python write result folders with the command line's own code. _save.py mirrors the struct.
 */
#include "io/result/write.h"

typedef struct {
    const lassogrid_matrix *x, *y; /* of X only the shape and layout; y may be NULL */
    lg_strings targets, features;
    const char *encodings; /* and feature_groups, as JSON in an object like summary.json */
    int64_t file_rows;
    bool *dropped;
    int64_t *labels;
    lg_strings label_names;
    const lassogrid_options *options;
    const lassogrid_resampling *resampling;
    const lassogrid_solutions *paths;
    const lassogrid_report *reports;
    lg_criteria *criteria;
    lg_target_result *results;
    const lassogrid_models *kept;
    lassogrid_choice keep;
} saved;

LASSOGRID_API lassogrid_status lassogrid_save(saved *s, const char *path, bool force,
                                              lassogrid_error *error) {
    static const volatile sig_atomic_t never = 0;
    lg_dataset data = {.x.view = *s->x,
                       .y.view = s->y ? *s->y : (lassogrid_matrix){0},
                       .features = s->features,
                       .target = s->targets,
                       .labels = s->labels,
                       .label_names = s->label_names,
                       .file_rows = s->file_rows,
                       .dropped = s->dropped};
    const lg_outcome outcome = {.request = &(lg_data_request){0},
                                .data = &data,
                                .options = s->options,
                                .resampling = s->resampling,
                                .results = s->results,
                                .kept = s->kept,
                                .keep = s->keep,
                                .paths = s->paths,
                                .reports = s->reports,
                                .criteria = s->criteria};
    const bool ok =
        lg_parse_encodings(path, s->encodings, s->features.count, &data.encodings, error) &&
        lg_result_write(&outcome, path, force, &never, error);
    lg_encodings_free(&data.encodings);
    return ok ? LASSOGRID_OK : error->status;
}
