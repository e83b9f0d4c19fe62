/* Lets Python read a .bed as the command line does. _genotypes.py mirrors the struct. */
#include "io/common/gather.h"
#include "io/frame/plink.h"

typedef struct {
    const char *path;
    int64_t memory;
    lg_lines_wanted rows; /* with no list, all */
    /* Of a model, unless there are no features. */
    lg_strings features;
    lg_alleles effects;
    const double *means;
    const bool *used;

    /* Written. The frame owns the rest, but for the notes. */
    lg_frame *frame;
    const lassogrid_matrix *calls;
    const double *phenotypes; /* these and the samples are the file's, whatever the rows */
    lg_strings families, samples, markers;
    lg_alleles alleles;
    lg_strings notes;
} opening;

LASSOGRID_API void lassogrid_close_bed(lg_frame *frame) {
    if (frame) {
        lg_frame_close(frame);
    }
    free(frame);
}

/* Close the frame even after a failure. */
LASSOGRID_API lassogrid_status lassogrid_open_bed(opening *o, lassogrid_error *error) {
    const lg_frame_settings settings = {
        .memory = o->memory,
        .markers = {o->features.count ? &o->features : NULL, &o->effects, o->means, o->used},
        .notes = &o->notes};
    lg_frame *frame = o->frame = lg_allocate_zeroed(1, 1, sizeof *frame, error);
    if (!frame || !lg_file_open(&frame->file, frame->columns.path = o->path, error) ||
        !(lg_file_starts_with(&frame->file, LG_BED_MAGIC) ||
          lg_refuse(error, "%s is not a PLINK .bed", o->path)) ||
        !lg_open_bed(frame, &settings, error)) {
        return error->status;
    }
    lg_held_matrix *calls = &frame->values[LG_COLUMN_FEATURE];
    lg_clear_minus_nines(&frame->own_y, 0, true);
    o->calls = &calls->view;
    o->phenotypes = frame->own_y.allocation;
    o->families = frame->families;
    o->samples = frame->row_names;
    o->markers = frame->columns.names;
    o->alleles = frame->alleles;
    const lg_lines_wanted all = {NULL, calls->view.cols};
    const bool fits = !o->rows.list || o->rows.list[o->rows.count - 1] < calls->view.rows ||
                      lg_refuse(error, "%s has changed since it was read", o->path);
    return fits && (!o->rows.list || lg_gather_matrix(calls, o->rows, all, error)) ? LASSOGRID_OK
                                                                                   : error->status;
}
