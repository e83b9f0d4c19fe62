/* From a device's name to an open back end. */
#ifndef LG_SELECT_H
#define LG_SELECT_H

#include "backend/backend.h"

typedef struct {
    enum { LG_DEVICE_AUTO, LG_DEVICE_CPU, LG_DEVICE_CUDA } kind;
    int index;
    bool wraps; /* the index counts modulo the GPUs visible */
} lg_device;

/* Reads "auto" (or NULL), "cpu", "cuda" or "cuda:N". */
bool lg_parse_device(const char *name, lg_device *device, lassogrid_error *error);

/* Opens the CPU or a GPU; config.device is set here. NULL on failure. */
lg_backend *lg_open_backend(lg_device device, lg_backend_config config);

/* Opens a second back end on the device of this one, whose copy of X it shares, and which it must
 * not outlive. NULL on failure. */
lg_backend *lg_open_another(const lg_backend *backend, lg_backend_config config);

/* The nominal FP64 rate of this GPU, modulo those visible. It is 0 if the machine or the build has
 * none, and if the GPU cannot be used, which alone is recorded as a failure. */
double lg_gpu_flops(int index, lassogrid_error *error);

/* Whether this process has opened a GPU, and so has paid for the libraries and a context. */
bool lg_has_started_gpu(void);

#endif
