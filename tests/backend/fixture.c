#include "fixture.h"

#include <dlfcn.h>
#include <libgen.h>
#include <limits.h>
#include <stdlib.h>

enum { MOST_BLOCKS = 4096, TEST_THREADS = 3 };

lg_backend *backend;
lassogrid_error failure;

const extent EXTENTS[] = {{0, 0},  {0, 3},   {5, 0},    {1, 1},     {31, 7}, {33, 2},
                          {3, 70}, {129, 5}, {300, 90}, {2500, 19}, {-1, -1}};

static void *host_blocks[MOST_BLOCKS];
static double *device_blocks[MOST_BLOCKS];
static int host_count, device_count;

const char *device_name(void) {
    const char *name = getenv("LASSOGRID_TEST_DEVICE");
    return name ? name : "cpu";
}

void *module_symbol(const char *name) {
    char program[PATH_MAX];
    char path[PATH_MAX];
    void *symbol = NULL;
    if (realpath("/proc/self/exe", program)) {
        (void)snprintf(path, sizeof path, "%s/%s", dirname(program), LG_CUDA_MODULE);
        void *module = dlopen(path, RTLD_NOW);
        symbol = module ? dlsym(module, name) : NULL;
    }
    if (!symbol) {
        (void)fprintf(stderr, "cannot find %s: %s\n", name, dlerror());
        abort();
    }
    return symbol;
}

lg_backend *try_to_open(const char *name) {
    lg_device device;
    failure = (lassogrid_error){LASSOGRID_OK, ""};
    if (!lg_parse_device(name, &device, &failure)) {
        return NULL;
    }
    const lg_backend_config config = {
        .device = device.index, .threads = TEST_THREADS, .error = &failure, .run = lg_run};
    return device.kind == LG_DEVICE_CUDA
               ? ((lg_module_entry *)module_symbol("lassogrid_cuda_open"))(LG_BACKEND_ABI, &config)
               : lg_cpu_open(&config);
}

void open_device(void) {
    backend = try_to_open(device_name());
    cr_assert_not_null(backend, "%s", failure.message);
}

void close_device(void) {
    while (device_count > 0) {
        RUN(release, device_blocks[--device_count]);
    }
    while (host_count > 0) {
        free(host_blocks[--host_count]);
    }
    if (backend) {
        backend->ops->close(backend);
        backend = NULL;
    }
}

void *room(int64_t count, size_t size) {
    void *block = calloc((size_t)lg_imax(count, 1), size);
    if (!block || host_count == MOST_BLOCKS) {
        abort();
    }
    return host_blocks[host_count++] = block;
}

double noise(void) {
    static unsigned short state[3] = {1, 2, 3};
    return 2 * erand48(state) - 1;
}

int32_t random_below(int64_t limit) { return (int32_t)((noise() + 1) / 2 * (double)limit); }

int32_t *random_subset(int64_t count, int64_t limit) {
    int32_t *list = room(lg_imax(count, limit), sizeof *list);
    for (int32_t i = 0; i < limit; i++) {
        const int32_t other = random_below(i + 1);
        list[i] = list[other];
        list[other] = i;
    }
    return list;
}

lg_matrix zeros(int64_t rows, int64_t cols) {
    return lg_dense(room(lg_imax(rows, 1) * cols, sizeof(double)), rows, cols);
}

static lg_matrix filled(int64_t rows, int64_t cols, double value) {
    const lg_matrix m = zeros(rows, cols);
    FOR_EACH_ELEMENT(i, j, m) { AT(m, i, j) = value; }
    return m;
}

pair filled_pair(int64_t rows, int64_t cols, double value) {
    const lg_matrix border = filled(rows + 3, cols + 2, NAN);
    double *data = RUN(allocate, border.rows * border.cols);
    cr_assert(data && device_count < MOST_BLOCKS, "%s", failure.message);
    device_blocks[device_count++] = data;
    const lg_matrix frame = lg_dense(data, border.rows, border.cols);
    const pair p = {filled(rows, cols, value), lg_part(frame, 1, 1, rows, cols), frame};
    RUN(upload, frame, border.data);
    push(p);
    return p;
}

pair random_pair(int64_t rows, int64_t cols) {
    const pair p = filled_pair(rows, cols, 0);
    FOR_EACH_ELEMENT(i, j, p.host) { AT(p.host, i, j) = noise(); }
    push(p);
    return p;
}

pair gram_pair(int64_t size) {
    const lg_matrix x = zeros(size + 5, size);
    FOR_EACH_ELEMENT(i, j, x) { AT(x, i, j) = noise(); }
    const pair p = filled_pair(size, size, 0);
    add_product(p.host, 3 / (double)x.rows, x, true, x);
    for (int64_t j = 0; j < size; j++) {
        AT(p.host, j, j) += 0.05;
    }
    push(p);
    return p;
}

void push(pair p) { RUN(upload, p.device, p.host.data); }

lg_matrix pull(pair p) {
    const lg_matrix all = zeros(p.frame.rows, p.frame.cols);
    cr_assert(RUN(download, all.data, p.frame), "%s", failure.message);
    FOR_EACH_ELEMENT(i, j, all) {
        const bool inside = i >= 1 && i <= p.host.rows && j >= 1 && j <= p.host.cols;
        if (!inside && !isnan(AT(all, i, j))) {
            cr_assert_fail("(%ld, %ld) is outside the matrix but was written", i - 1, j - 1);
        }
    }
    return lg_part(all, 1, 1, p.host.rows, p.host.cols);
}

static bool is_close(double actual, double expected, double tolerance) {
    return actual == expected || fabs(actual - expected) <= tolerance * (1 + fabs(expected));
}

void assert_close(double actual, double expected, double tolerance, const char *what) {
    if (!is_close(actual, expected, tolerance)) {
        cr_assert_fail("%s is %.17g, not %.17g", what, actual, expected);
    }
}

void assert_matrices_close(lg_matrix actual, lg_matrix expected, double tolerance) {
    FOR_EACH_ELEMENT(i, j, expected) {
        if (!is_close(AT(actual, i, j), AT(expected, i, j), tolerance)) {
            cr_assert_fail("(%ld, %ld) of %ld × %ld is %.17g, not %.17g", i, j, expected.rows,
                           expected.cols, AT(actual, i, j), AT(expected, i, j));
        }
    }
}

void assert_pair_agrees(pair p, double tolerance) {
    assert_matrices_close(pull(p), p.host, tolerance);
}

void add_product(lg_matrix c, double scale, lg_matrix a, bool transposed, lg_matrix b) {
    FOR_EACH_ELEMENT(i, j, c) {
        double sum = 0;
        for (int64_t k = 0; k < b.rows; k++) {
            sum += (transposed ? AT(a, k, i) : AT(a, i, k)) * AT(b, k, j);
        }
        AT(c, i, j) += scale * sum;
    }
}

lg_matrix columns_of(lg_matrix m, const int32_t *cols, int64_t count) {
    const lg_matrix chosen = zeros(m.rows, count);
    FOR_EACH_ELEMENT(i, j, chosen) { AT(chosen, i, j) = AT(m, i, listed(cols, j)); }
    return chosen;
}

double blended(lg_matrix m, int64_t i, lg_blend blend) {
    return (1 - blend.t) * AT(m, i, blend.from) + blend.t * AT(m, i, blend.to);
}
