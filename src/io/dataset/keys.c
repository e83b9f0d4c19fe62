/* Which columns a request leaves free to name the rows. */
#include "io/dataset/reading.h"
#include "io/dataset/roles.h"

#include <stdlib.h>
#include <string.h>

static void mark_columns(lg_schema *columns, lg_strings names, bool value, bool *marks) {
    for (int64_t k = 0; k < names.count; k++) {
        int64_t j = -1;
        if (lg_schema_find_name(columns, names.items[k], &j, &(lassogrid_error){0}) && j < 0) {
            j = strtoll(names.items[k], NULL, 10) - 1; /* a wrong name is refused later */
        }
        if (j >= 0 && j < columns->names.count) {
            marks[j] = value;
        }
    }
}

static lg_strings list_of_one(const char *const *name) {
    return (lg_strings){(char **)name, .count = *name != NULL};
}

/* A model has no use for any column that it does not name. */
static void mark_spare(const lg_data_request *request, lg_schema *own, bool *spare) {
    if (request->features && !request->encodings->numbered_columns) {
        memset(spare, true, (size_t)own->names.count);
        mark_columns(own, *request->features, false, spare);
        for (int64_t k = 0; k < request->encodings->count; k++) {
            mark_columns(own, (lg_strings){&request->encodings->items[k].column, .count = 1}, false,
                         spare);
        }
    }
    mark_columns(own, request->ignore, true, spare);
}

bool lg_find_requested_key(reading *r, const lg_data_request *request, lg_frame *other,
                           lg_key *key) {
    lg_frame *own = &r->frames[0];
    const int64_t count = own->columns.names.count;
    bool *spare =
        lg_allocate_zeroed(1, count + other->columns.names.count, sizeof *spare, r->error);
    if (!spare) {
        return false;
    }
    bool *wanted = spare + count;
    if (own->table.file && other->table.file) {
        mark_spare(request, &own->columns, spare);
        for (int role = LG_COLUMN_TARGET; role < LG_COLUMN_ID; role++) {
            const lg_strings names =
                role == LG_COLUMN_TARGET ? request->targets : lg_columns_for(request, role);
            mark_columns(&own->columns, names, false, spare);
            mark_columns(&other->columns, names, true, wanted);
        }
        mark_columns(&other->columns, list_of_one(&request->target), true, wanted);
        mark_columns(&own->columns, list_of_one(&request->id), true, spare);
    }
    const bool ok =
        lg_find_key(own, other, (lg_key_hints){spare, wanted}, key, &r->data->notes, r->error);
    free(spare);
    return ok;
}
