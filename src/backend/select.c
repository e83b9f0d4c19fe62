#include "backend/select.h"

#include "base/support.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

bool lg_parse_device(const char *name, lg_device *device, lassogrid_error *error) {
    *device = (lg_device){LG_DEVICE_AUTO, 0, true};
    if (!name || strcasecmp(name, "auto") == 0) {
        return true;
    }
    if (strcasecmp(name, "cpu") == 0) {
        device->kind = LG_DEVICE_CPU;
        return true;
    }
    device->kind = LG_DEVICE_CUDA;
    if (strcasecmp(name, "cuda") == 0) {
        return true;
    }
    if (strncasecmp(name, "cuda:", 5) == 0) {
        const char *number = name + 5;
        const size_t digits = strspn(number, "0123456789");
        if (digits > 0 && digits <= 4 && number[digits] == '\0') {
            device->index = (int)strtol(number, NULL, 10);
            device->wraps = false;
            return true;
        }
    }
    return lg_fail(error, LASSOGRID_INVALID,
                   "device is \"%.64s\"; it must be auto, cpu, cuda or cuda:N", name);
}

typedef struct {
    char text[PATH_MAX];
} module_path;

/* The module is looked for beside this library and nowhere else. */
static module_path cuda_module(void) {
    static const char marker = 0;
    Dl_info self;
    const char *library = dladdr(&marker, &self) ? self.dli_fname : "";
    const char *slash = strrchr(library, '/');
    module_path path;
    (void)snprintf(path.text, sizeof path.text, "%.*s/%s", slash ? (int)(slash - library) : 0,
                   library, LG_CUDA_MODULE);
    return path;
}

/* The module stays loaded. */
static void *cuda_entry(const char *name, lassogrid_error *error) {
    const module_path path = cuda_module();
    void *module = dlopen(path.text, RTLD_NOW | RTLD_LOCAL);
    void *entry = module ? dlsym(module, name) : NULL;
    if (!entry) {
        lg_record_failure(error, LASSOGRID_DEVICE,
                          "cannot load the CUDA module, which needs %s: %s",
                          access(path.text, F_OK) != 0
                              ? "a build with the CUDA toolkit"
                              : "NVIDIA's libraries from the toolkit or, for a wheel, from "
                                "pip install 'lassogrid[cuda]'",
                          dlerror());
    }
    return entry;
}

double lg_gpu_flops(int index, lassogrid_error *error) {
    /* These cost far less than loading the module, which brings NVIDIA's libraries with it. */
    if (access(cuda_module().text, F_OK) != 0 || !dlopen(LG_CUDA_DRIVER, RTLD_LAZY | RTLD_LOCAL)) {
        return 0;
    }
    lg_module_survey *survey = cuda_entry("lassogrid_cuda_flops", error);
    const lg_backend_config config = {.device = index, .device_wraps = true, .error = error};
    return survey ? survey(LG_BACKEND_ABI, &config) : 0;
}

/* A forked child cannot use its parent's context. */
static _Atomic pid_t gpu_starter;

bool lg_has_started_gpu(void) { return gpu_starter != 0 && gpu_starter == getpid(); }

lg_backend *lg_open_backend(lg_device device, lg_backend_config config) {
    config.device = device.index;
    config.device_wraps = device.wraps;
    config.run = lg_run;
    if (device.kind != LG_DEVICE_CUDA) {
        return lg_cpu_open(&config);
    }
    lg_module_entry *open_cuda = cuda_entry("lassogrid_cuda_open", config.error);
    lg_backend *backend = open_cuda ? open_cuda(LG_BACKEND_ABI, &config) : NULL;
    if (backend) {
        gpu_starter = getpid();
    }
    return backend;
}

lg_backend *lg_open_another(const lg_backend *backend, lg_backend_config config) {
    lg_device device;
    config.restaged = backend->kept.data ? backend->config.restaged : NULL;
    lg_backend *another = lg_parse_device(backend->info.device, &device, config.error)
                              ? lg_open_backend(device, config)
                              : NULL;
    if (another) {
        another->kept = backend->kept;
    }
    return another;
}
