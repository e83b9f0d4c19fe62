#include "design/gpu.h"

#include "backend/select.h"
#include "design/dense.h"

/* Values in a block that the host reads, and in one that stays on the card. */
enum { READ_VALUES = 1 << 17, CHECKED_VALUES = 1 << 23 };

static bool open_reader(lg_reader *reader, const lassogrid_matrix *x) {
    *reader = (lg_reader){.lock = PTHREAD_MUTEX_INITIALIZER};
    const lg_backend_config config = {.threads = 1, .error = &reader->error, .only_moves = true};
    lg_device device;
    if (lg_parse_device(x->device, &device, &reader->error)) {
        reader->pool.backend = lg_open_backend(device, config);
    }
    return reader->pool.backend != NULL;
}

bool lg_attach_reader(lg_reader *reader, lassogrid_matrix *x, lassogrid_error *error) {
    if (x->device && !reader->pool.backend && !open_reader(reader, x)) {
        lg_close_reader(reader, error);
        return false;
    }
    x->store = x->device ? &reader->store : x->store;
    return true;
}

void lg_close_reader(lg_reader *reader, lassogrid_error *error) {
    if (reader->pool.backend) {
        lg_release_pool(&reader->pool);
        reader->pool.backend->ops->close(reader->pool.backend);
        reader->pool.backend = NULL;
    }
    if (reader->error.status != LASSOGRID_OK) {
        *error = reader->error;
    }
}

static bool check(const lassogrid_matrix *x, const char *name, lassogrid_error *error) {
    lassogrid_error unused = {0};
    lg_device device;
    if (!lg_parse_device(x->device, &device, &unused) || device.wraps) {
        return lg_fail(error, LASSOGRID_INVALID,
                       "the device of %s is \"%.64s\"; it must be cuda:N, or NULL for the host",
                       name, x->device);
    }
    if (x->layout != LASSOGRID_DENSE) {
        return lg_fail(error, LASSOGRID_INVALID, "%s is sparse; on a GPU it must be dense", name);
    }
    if (!lg_dense_source.check(x, name, error)) {
        return false;
    }
    if ((uintptr_t)x->data % (uintptr_t)lg_value_bytes(x) != 0) {
        return lg_fail(error, LASSOGRID_INVALID, "the data of %s is not aligned for its type",
                       name);
    }
    lg_reader reader;
    if (open_reader(&reader, x)) {
        reader.pool.backend->ops->admit(reader.pool.backend, x, name);
    }
    lg_close_reader(&reader, error);
    return reader.error.status == LASSOGRID_OK;
}

static lg_traits traits(const lassogrid_matrix *x) {
    lg_traits t = lg_dense_source.traits(x);
    t.given_bytes = 0;
    return t;
}

static lg_picks some_of(lg_picks picks, int64_t first, int64_t most) {
    return (lg_picks){picks.list, picks.first + first, lg_imin(most, picks.count - first)};
}

/* Without data on failure. */
static lg_matrix pick(lg_reader *reader, const lassogrid_matrix *x, lg_picks rows, lg_picks cols) {
    lg_backend *backend = reader->pool.backend;
    if (!backend) {
        return (lg_matrix){0};
    }
    const lg_matrix block =
        lg_dense(lg_device_room(&reader->pool, &reader->on_device, rows.count * cols.count, 1).data,
                 rows.count, cols.count);
    lg_pick_block(backend, x, rows, cols, NULL, block);
    return block;
}

static void read_block(lg_reader *reader, const lassogrid_matrix *x, lg_reading reading) {
    static const double unknown = NAN;
    lg_backend *backend = reader->pool.backend;
    const lg_matrix block = pick(reader, x, reading.rows, reading.cols);
    double *values = block.data
                         ? lg_host_room(&reader->pool, &reader->on_host, block.rows * block.cols, 8)
                         : NULL;
    const lassogrid_matrix fetched = values && backend->ops->download(backend, values, block)
                                         ? lg_view_of(lg_dense(values, block.rows, block.cols))
                                         : (lassogrid_matrix){.data = &unknown};
    reading.rows = (lg_picks){NULL, 0, reading.rows.count};
    reading.cols = (lg_picks){NULL, 0, reading.cols.count};
    lg_read(&fetched, reading);
}

static void read_blocks(lg_reader *reader, const lassogrid_matrix *x, const lg_reading *reading) {
    const int64_t height = lg_imin(reading->rows.count, READ_VALUES);
    for (int64_t top = 0; top < reading->rows.count; top += height) {
        for (int64_t left = 0; left < reading->cols.count; left += READ_VALUES / height) {
            read_block(
                reader, x,
                (lg_reading){some_of(reading->rows, top, height),
                             some_of(reading->cols, left, READ_VALUES / height),
                             reading->out + top * reading->row_step + left * reading->col_step,
                             reading->row_step, reading->col_step});
        }
    }
}

static void read_gpu(const lassogrid_matrix *x, const lg_reading *reading) {
    lg_reader *attached = (lg_reader *)x->store;
    if (attached && attached->pool.backend) {
        pthread_mutex_lock(&attached->lock);
        read_blocks(attached, x, reading);
        pthread_mutex_unlock(&attached->lock);
        return;
    }
    lg_reader own;
    open_reader(&own, x);
    read_blocks(&own, x, reading);
    lg_close_reader(&own, &(lassogrid_error){0});
}

static lg_design *open_gpu(lg_backend *backend, const lassogrid_matrix *x,
                           const lg_weighting *weighting) {
    return lg_dense_source.open(backend, x, weighting);
}

const lg_source lg_gpu_source = {"on a GPU", check, traits, read_gpu, open_gpu};

static bool has_finite_squares(lg_reader *reader, lg_matrix block) {
    lg_backend *backend = reader->pool.backend;
    double *squares = lg_host_room(&reader->pool, &reader->on_host, block.cols, sizeof *squares);
    bool is_finite = squares && backend->ops->sum_squares(backend, block, (lg_matrix){0}, squares);
    for (int64_t j = 0; is_finite && j < block.cols; j++) {
        is_finite = isfinite(squares[j]);
    }
    return is_finite;
}

bool lg_gpu_finds_finite(const lassogrid_matrix *x, lassogrid_error *error) {
    const lg_picks rows = {NULL, 0, x->rows}, cols = {NULL, 0, x->cols};
    const int64_t height = lg_imin(x->rows, READ_VALUES), width = CHECKED_VALUES / height;
    lg_reader reader;
    bool is_finite = open_reader(&reader, x);
    for (int64_t top = 0; is_finite && top < x->rows; top += height) {
        for (int64_t left = 0; is_finite && left < x->cols; left += width) {
            is_finite = has_finite_squares(
                &reader, pick(&reader, x, some_of(rows, top, height), some_of(cols, left, width)));
        }
    }
    lg_close_reader(&reader, error);
    return is_finite && error->status == LASSOGRID_OK;
}

void *lg_fetch_targets(lassogrid_matrix *y, lassogrid_error *error) {
    double *values = y->device ? lg_allocate(error, y->rows * y->cols, sizeof *values) : NULL;
    if (values) {
        const lg_matrix copy = lg_dense(values, y->rows, y->cols);
        lg_read_block(y, (lg_picks){NULL, 0, copy.rows}, (lg_picks){NULL, 0, copy.cols}, copy);
        *y = lg_view_of(copy);
    }
    return values;
}
