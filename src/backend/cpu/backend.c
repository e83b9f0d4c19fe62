/* Opening the CPU back end, and its memory. */
#include "backend/cpu/cpu.h"

#include "base/quota.h"

#include <stdlib.h>
#include <string.h>
#ifdef __x86_64__
#include <cpuid.h>
#endif

lg_rates lg_cpu_rates(int threads) {
    /* Each thread is a core of a recent server; memory keeps up with a dozen of them. */
    return (lg_rates){
        .flops = 4e10 * threads, .bytes = 1e10 * lg_min(threads, 12), .latency = 1e-6};
}

static double *allocate(lg_backend *backend, int64_t count) {
    return lg_allocate(backend->config.error, count, sizeof(double));
}

static void release(lg_backend *backend, double *data) {
    (void)backend;
    free(data);
}

static int64_t available(lg_backend *backend) { return lg_memory_within(backend->config.memory); }

static void upload(lg_backend *backend, lg_matrix to, const double *from) {
    lg_cpu_gather(backend, to, lg_dense((double *)from, to.rows, to.cols), NULL, NULL);
}

static bool download(lg_backend *backend, double *to, lg_matrix from) {
    lg_cpu_gather(backend, lg_dense(to, from.rows, from.cols), from, NULL, NULL);
    return lg_healthy(backend);
}

double *lg_cpu_scratch(lg_cpu *cpu, int64_t count) {
    if (!cpu->scratch || count > cpu->scratch_size) {
        free(cpu->scratch);
        cpu->scratch_size = lg_imax(count, 2 * cpu->scratch_size);
        cpu->scratch = allocate(&cpu->base, cpu->scratch_size);
    }
    return lg_healthy(&cpu->base) ? cpu->scratch : NULL;
}

static void close_cpu(lg_backend *backend) {
    free(lg_cpu_of(backend)->scratch);
    free(backend);
}

static const lg_backend_ops OPS = {
    .close = close_cpu,
    .allocate = allocate,
    .release = release,
    .available = available,
    .upload = upload,
    .download = download,
    .load = lg_cpu_load,
    .pick = lg_cpu_pick,
    .gather = lg_cpu_gather,
    .scatter = lg_cpu_scatter,
    .interpolate = lg_cpu_interpolate,
    .add = lg_cpu_add,
    .scale = lg_cpu_scale,
    .shrink = lg_cpu_shrink,
    .centre = lg_cpu_centre,
    .sum_squares = lg_cpu_sum_squares,
    .multiply = lg_cpu_multiply,
    .subtract_product = lg_cpu_subtract_product,
    .subtract_inner = lg_cpu_subtract_inner,
    .subtract_gram = lg_cpu_subtract_gram,
    .cholesky = lg_cpu_cholesky,
    .cholesky_drop = lg_cpu_cholesky_drop,
    .solve = lg_cpu_solve,
    .eigen = lg_cpu_eigen,
    .fista_step = lg_cpu_fista_step,
    .fista_iterate = lg_cpu_fista_iterate,
    .mirror = lg_cpu_mirror,
    .catch_up = lg_cpu_catch_up,
    .weigh = lg_cpu_weigh,
    .bend = lg_cpu_bend,
    .measure = lg_cpu_measure,
    .screen = lg_cpu_screen,
    .pack = lg_cpu_pack,
    .open_dense = lg_cpu_open_dense,
    .open_sparse = lg_cpu_open_sparse,
};

void lg_cpu_kernel_choices(const lg_kernels *choices[4]) {
    int count = 0;
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512dq") &&
        __builtin_cpu_supports("avx512bw")) {
        choices[count++] = &lg_kernels_avx512;
    }
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
        choices[count++] = &lg_kernels_avx2;
    }
#endif
    choices[count++] = &lg_kernels_baseline;
    choices[count] = NULL;
}

#ifdef __aarch64__ /* which tells only part numbers */
static const char processor[] = "64-bit Arm";
#else
static char processor[49] = "unknown processor";
#endif

#ifdef __x86_64__
/* Read once, as the library loads: in a virtual machine the instruction takes tens of µs. */
__attribute__((constructor)) static void name_processor(void) {
    unsigned words[3][4];
    for (unsigned i = 0; i < 3; i++) {
        unsigned *word = words[i];
        __cpuid(0x80000002 + i, word[0], word[1], word[2], word[3]);
    }
    memcpy(processor, words, sizeof words);
    for (size_t end = strlen(processor); end > 0 && processor[end - 1] == ' '; end--) {
        processor[end - 1] = '\0';
    }
}
#endif

static void describe(const lg_cpu *cpu, lassogrid_device_info *info) {
    char blas[96];
    lg_describe_blas(blas, sizeof blas);
    *info = (lassogrid_device_info){
        .device = "cpu", .threads = cpu->base.config.threads, .memory = lg_host_memory()};
    (void)snprintf(info->name, sizeof info->name, "%s", processor + strspn(processor, " "));
    (void)snprintf(info->libraries, sizeof info->libraries, "%s, %s kernels", blas,
                   cpu->kernels->name);
}

lg_backend *lg_cpu_open(const lg_backend_config *config) {
    lg_cpu *cpu = lg_allocate(config->error, 1, sizeof *cpu);
    if (!cpu) {
        return NULL;
    }
    const lg_kernels *choices[4];
    lg_cpu_kernel_choices(choices);
    *cpu =
        (lg_cpu){.base = {.ops = &OPS, .config = *config, .rates = lg_cpu_rates(config->threads)},
                 .kernels = choices[0]};
    describe(cpu, &cpu->base.info);
    return &cpu->base;
}
