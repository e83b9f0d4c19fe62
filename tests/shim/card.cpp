/* Settings, counters, and the calls about devices, contexts and errors. */
#include "card.h"

#include <cuda.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>

namespace shim {

settings setting;
shim_counters counted;
thread_local int current_device = NO_DEVICE;
static std::mutex card_lock;

static int64_t number(const char *name, int64_t otherwise) {
    const char *text = getenv(name);
    return text != nullptr ? strtoll(text, nullptr, 10) : otherwise;
}

/* One job may open several back ends, so a countdown starts again only with a new number. */
static void arm(int64_t &countdown, int64_t &asked, const char *name) {
    const int64_t wanted = number(name, 0);
    countdown = wanted != asked ? wanted : countdown;
    asked = wanted;
}

static void read_settings() {
    const std::lock_guard<std::mutex> lock(card_lock);
    setting.reverse = number("LASSOGRID_SHIM_REVERSE", 0) != 0;
    setting.eager = number("LASSOGRID_SHIM_EAGER", 0) != 0;
    setting.devices = number("LASSOGRID_SHIM_DEVICES", 1);
    setting.driver = number("LASSOGRID_SHIM_DRIVER", CUDART_VERSION);
    setting.capability = number("LASSOGRID_SHIM_CAPABILITY", 90);
    setting.ratio = number("LASSOGRID_SHIM_RATIO", 2);
    setting.multiprocessors = number("LASSOGRID_SHIM_MULTIPROCESSORS", 8);
    setting.kernel_status = number("LASSOGRID_SHIM_KERNEL_STATUS", cudaSuccess);
    setting.memory = number("LASSOGRID_SHIM_MEMORY", int64_t{1} << 30);
    setting.claimed_memory = number("LASSOGRID_SHIM_CLAIMED_MEMORY", setting.memory);
    static int64_t allocation_asked, call_asked;
    arm(setting.fail_allocation, allocation_asked, "LASSOGRID_SHIM_FAIL_ALLOCATION");
    arm(setting.fail_call, call_asked, "LASSOGRID_SHIM_FAIL_CALL");
    const char *barrier = getenv("LASSOGRID_SHIM_SKIP_BARRIER");
    const char *colon = barrier != nullptr ? strrchr(barrier, ':') : nullptr;
    setting.skipped_file = colon != nullptr ? std::string(barrier, colon) : "";
    setting.skipped_line = colon != nullptr ? atoi(colon + 1) : 0;
    counted.peak_bytes = 0;
}

void broken(const char *rule) {
    (void)fprintf(stderr, "CUDA shim: broken rule: %s\n", rule);
    abort();
}

call::call() : lock(card_lock), doomed(--setting.fail_call == 0) { counted.calls++; }

bool acquire() {
    if (--setting.fail_allocation == 0) {
        return false;
    }
    counted.allocations++;
    counted.live++;
    return true;
}

} // namespace shim

using namespace shim;

shim_counters lassogrid_shim_counters(void) {
    const std::lock_guard<std::mutex> lock(card_lock);
    counted.current_device = current_device;
    return counted;
}

cudaError_t cudaGetDeviceCount(int *count) {
    read_settings();
    const call guard;
    if (setting.driver / 1000 < CUDART_VERSION / 1000) {
        return cudaErrorInsufficientDriver;
    }
    *count = (int)setting.devices;
    return *count > 0 ? guard.status() : cudaErrorNoDevice;
}

cudaError_t cudaDriverGetVersion(int *driverVersion) {
    const call guard;
    *driverVersion = (int)setting.driver;
    return guard.status();
}

cudaError_t cudaRuntimeGetVersion(int *runtimeVersion) {
    *runtimeVersion = CUDART_VERSION;
    return call().status();
}

/* The driver's calls are exported, since the shim also goes by the driver's name. A context is its
 * device's number, plus one. */

static CUcontext context_of(int device) { return reinterpret_cast<CUcontext>(device + 1L); }

LASSOGRID_API CUresult cuDeviceGet(CUdevice *device, int ordinal) {
    const call guard;
    require(ordinal >= 0 && ordinal < setting.devices, "the device must exist");
    *device = ordinal;
    return (CUresult)guard.status();
}

LASSOGRID_API CUresult cuDevicePrimaryCtxRetain(CUcontext *pctx, CUdevice dev) {
    const call guard;
    if (guard) {
        counted.contexts |= 1U << dev;
        *pctx = context_of(dev);
    }
    return (CUresult)guard.status();
}

LASSOGRID_API CUresult cuDevicePrimaryCtxGetState(CUdevice dev, unsigned *flags, int *active) {
    const call guard;
    *flags = 0;
    *active = (int)(counted.contexts >> dev & 1);
    return (CUresult)guard.status();
}

LASSOGRID_API CUresult cuCtxGetCurrent(CUcontext *pctx) {
    *pctx = context_of(current_device);
    return (CUresult)call().status();
}

LASSOGRID_API CUresult cuCtxSetCurrent(CUcontext ctx) {
    current_device = (int)reinterpret_cast<intptr_t>(ctx) - 1;
    return (CUresult)call().status();
}

LASSOGRID_API CUresult cuCtxSynchronize(void) {
    const call guard;
    return spoil_captures() ? CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED : (CUresult)guard.status();
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp *prop, int /*device*/) {
    const call guard;
    *prop = {};
    (void)snprintf(prop->name, sizeof prop->name, "Test shim (not a GPU)");
    prop->totalGlobalMem = (size_t)setting.claimed_memory;
    prop->major = (int)setting.capability / 10;
    prop->minor = (int)setting.capability % 10;
    prop->multiProcessorCount = (int)setting.multiprocessors;
    return guard.status();
}

cudaError_t cudaDeviceGetAttribute(int *value, cudaDeviceAttr attr, int /*device*/) {
    const call guard;
    require(attr == cudaDevAttrSingleToDoublePrecisionPerfRatio, "the shim knows one attribute");
    *value = (int)setting.ratio;
    return guard.status();
}

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes *attr, const void * /*func*/) {
    const call guard;
    *attr = {};
    require(current_device != NO_DEVICE, "with no context, the runtime would make one on GPU 0");
    if (setting.capability < 70) {
        return cudaErrorNoKernelImageForDevice;
    }
    return guard ? (cudaError_t)setting.kernel_status : guard.status();
}

cudaError_t cudaGetLastError(void) { return cudaSuccess; }

const char *cudaGetErrorString(cudaError_t error) {
    return error == cudaErrorMemoryAllocation ? "out of memory" : "unknown error";
}
