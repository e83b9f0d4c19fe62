#include "design/local.h"

#include "base/quota.h"
#include "design/whole.h"

#include <string.h>

/* The share of a card that X may take; the sweep needs the rest. */
static const double CARD_SHARE = 0.8;
/* Reads keep this fraction of `memory` mapped, and a copy this much of its source. */
enum { HELD_FRACTION = 16, COPIED_AT_ONCE = 4 * LG_GRANULE };
/* Lines this long waste little of what is mapped at their ends. */
enum { LONG_LINE = 32 * LG_GRANULE };

/* An X that takes up to half of the limit stays in memory. */
static lg_addresses pages_to_drop(const lassogrid_matrix *x, int64_t memory) {
    if (memory == 0 || x->rows == 0 || x->cols == 0) {
        return (lg_addresses){0};
    }
    const lg_addresses all = lg_addresses_of(x);
    return all.high - all.low > (uintptr_t)memory / 2 ? lg_shared_pages(all) : (lg_addresses){0};
}

static bool exceeds_card(const lassogrid_matrix *x, lg_backend *backend) {
    const double bytes =
        lg_is_plain(x) ? 8 * (double)x->rows * (double)x->cols : lg_matrix_bytes(x);
    return backend->rates.has_own_memory &&
           bytes > CARD_SHARE * (double)backend->ops->available(backend);
}

bool lg_must_stream(const lassogrid_matrix *x, int64_t memory, lg_backend *backend) {
    return x->data && lg_source_of(x) == &lg_dense_source &&
           (pages_to_drop(x, memory).high > 0 || exceeds_card(x, backend));
}

/* ---- Reading ---- */

static bool *mark_of(const lg_local *local, uintptr_t address) {
    return &local->is_held[address / LG_GRANULE - local->mapped.shared.low / LG_GRANULE];
}

static void drop_held(lg_local *local) {
    if (local->held > 0) {
        bool *first = mark_of(local, local->held_span.low);
        memset(first, 0, (size_t)(mark_of(local, local->held_span.high - 1) - first + 1));
        lg_drop_pages(local->mapped.shared, local->held_span);
    }
    local->held = 0;
}

static void hold(lg_local *local, uintptr_t address) {
    if (local->held > local->mapped.memory / HELD_FRACTION / LG_GRANULE) {
        drop_held(local);
    }
    lg_addresses *span = &local->held_span;
    span->low = local->held > 0 && span->low < address ? span->low : address;
    span->high = local->held > 0 && span->high > address ? span->high : address + 1;
    *mark_of(local, address) = true;
    local->held++;
}

/* How many of a line's picks, from `first` on, lie in the same granule as that one; which is then
 * held. Covariates are in none. */
static int64_t hold_run(lg_local *local, bool by_rows, int64_t line, lg_picks along,
                        int64_t first) {
    const lassogrid_matrix *x = &local->mapped.x;
    uintptr_t held = 0;
    for (int64_t i = first; i < along.count; i++) {
        const int64_t place = lg_pick(along, i), col = by_rows ? place : line;
        if (col >= lg_array_columns(x)) {
            continue;
        }
        const uintptr_t address = (uintptr_t)lg_address_of(x, by_rows ? line : place, col);
        if (held && address / LG_GRANULE != held / LG_GRANULE) {
            return i - first;
        }
        if (!held && !*mark_of(local, address)) {
            hold(local, address);
        }
        held = address;
    }
    return along.count - first;
}

/* Goes in the order in which X lies, so that no page is needed again after it is dropped. */
static void read_local(lg_store *store, lg_reading reading) {
    lg_local *local = (lg_local *)store;
    const lassogrid_matrix *x = &local->mapped.x;
    if (local->mapped.memory == 0) {
        lg_dense_source.read(x, &reading);
        return;
    }
    const bool by_rows = lg_lies_by_rows(x);
    const lg_picks lines = by_rows ? reading.rows : reading.cols;
    const lg_picks along = by_rows ? reading.cols : reading.rows;
    const int64_t line_step = by_rows ? reading.row_step : reading.col_step;
    const int64_t step = by_rows ? reading.col_step : reading.row_step;
    pthread_mutex_lock(&local->lock);
    for (int64_t k = 0; k < lines.count; k++) {
        const lg_picks line = {lines.list, lines.first + k, 1};
        for (int64_t first = 0, count; first < along.count; first += count) {
            count = hold_run(local, by_rows, lg_pick(lines, k), along, first);
            const lg_picks run = {along.list, along.first + first, count};
            lg_dense_source.read(x, &(lg_reading){by_rows ? line : run, by_rows ? run : line,
                                                  reading.out + k * line_step + first * step,
                                                  reading.row_step, reading.col_step});
        }
    }
    pthread_mutex_unlock(&local->lock);
}

/* ---- The store ---- */

lg_design *lg_open_local_part(lg_store *store, lg_backend *backend, const lg_weighting *weighting) {
    const lg_local *local = (lg_local *)store;
    return local->mapped.memory > 0 || exceeds_card(&local->mapped.x, backend)
               ? lg_open_blocks(store, &local->mapped, backend, weighting)
               : backend->ops->open_dense(backend, &local->mapped.x, weighting);
}

static lg_design *open_design(lg_store *store, lg_backend *backend, const lg_weighting *weighting) {
    return lg_open_whole(store, lg_open_local_part, true, backend, weighting);
}

bool lg_open_local(lg_local *local, const lassogrid_matrix *x, int64_t memory,
                   lassogrid_error *error) {
    *local = (lg_local){.store = {x->rows, x->cols, read_local, open_design},
                        .mapped = {*x, 0, pages_to_drop(x, memory)},
                        .lock = PTHREAD_MUTEX_INITIALIZER};
    if (local->mapped.shared.high == 0) {
        return true;
    }
    const int64_t granules =
        (int64_t)((local->mapped.shared.high - local->mapped.shared.low) / LG_GRANULE) + 2;
    local->is_held = lg_allocate(error, granules, sizeof(bool));
    if (local->is_held) {
        memset(local->is_held, 0, (size_t)granules);
        local->mapped.memory = memory;
        lg_drop_pages(local->mapped.shared, local->mapped.shared);
    }
    return local->is_held != NULL;
}

void lg_close_local(lg_local *local) {
    drop_held(local);
    free(local->is_held);
}

void *lg_copy_if_interleaved(lassogrid_matrix *share, const lg_backend_config *config) {
    lassogrid_matrix storage = lg_storage_of(share), *x = &storage;
    const bool by_rows = lg_lies_by_rows(x);
    const int64_t lines = by_rows ? x->rows : x->cols, length = by_rows ? x->cols : x->rows;
    const int64_t pitch = llabs(by_rows ? x->row_stride : x->col_stride);
    const int64_t bytes = length * lg_value_bytes(x);
    const double room = (double)lg_memory_within(config->memory) / 2;
    if (lines < 2 || length == 0 || (by_rows ? x->col_stride : x->row_stride) != 1 ||
        pitch <= length + length / 8 || bytes >= LONG_LINE || lg_matrix_bytes(x) > room) {
        return NULL;
    }
    const lg_addresses shared = lg_shared_pages(lg_addresses_of(x));
    char *copy = shared.high > 0 ? lg_allocate(config->error, lines, (size_t)bytes) : NULL;
    if (!copy) {
        return NULL;
    }
    const int64_t at_once = 1 + COPIED_AT_ONCE / (pitch * lg_value_bytes(x));
    for (int64_t first = 0; first < lines && config->error->status == LASSOGRID_OK;
         first += at_once) {
        const lg_range some = {first, lg_imin(at_once, lines - first)};
        for (int64_t line = first; line < first + some.count; line++) {
            memcpy(copy + line * bytes, lg_lines_of(x, (lg_range){line, 1}).data, (size_t)bytes);
        }
        const lassogrid_matrix copied = lg_lines_of(x, some);
        lg_drop_pages(shared, lg_addresses_of(&copied));
        lg_goes_on(config);
    }
    x->data = copy;
    *(by_rows ? &x->row_stride : &x->col_stride) = length;
    lg_move_storage(share, x);
    return copy;
}
