/* What nvcc gives a .cu file, for a host compiler. The build includes it ahead of each one. */
#ifndef SHIM_DEVICE_H
#define SHIM_DEVICE_H

/* NVIDIA's headers leave these alone if they are defined. Shared variables get a section of their
 * own, which is filled with NaN before each block; GCC ignores that inside a template. */
#define __global__
#define __device__
#define __launch_bounds__(...)
#define __shared__ static __attribute__((section("shim_shared")))

#include <cuda_runtime_api.h>

#include <algorithm>
#include <functional>
#include <tuple>

extern uint3 threadIdx, blockIdx;
extern dim3 blockDim, gridDim;

namespace shim {

using work = std::function<void()>;

/* Queues a kernel. `thread` is the body of one of its threads. */
cudaError_t launch(const cudaLaunchConfig_t &config, const work &thread);
/* Runs every thread of a grid, now. */
void run_grid(dim3 grid, dim3 block, const work &thread);

void barrier(const char *file, int line);
/* Waits for the whole warp, and returns the value that each of its lanes gave. */
const double *exchange(unsigned mask, double value);

constexpr unsigned WARP_SIZE = 32;

} // namespace shim

#define __syncthreads() shim::barrier(__FILE__, __LINE__)

inline double __shfl_down_sync(unsigned mask, double value, unsigned distance) {
    const unsigned source = threadIdx.x % shim::WARP_SIZE + distance;
    const double *lanes = shim::exchange(mask, value);
    return source < shim::WARP_SIZE ? lanes[source] : value;
}

inline double __shfl_sync(unsigned mask, double value, int source) {
    return shim::exchange(mask, value)[source];
}

inline unsigned __ballot_sync(unsigned mask, bool vote) {
    const double *lanes = shim::exchange(mask, vote ? 1 : 0);
    unsigned votes = 0;
    for (unsigned lane = 0; lane < shim::WARP_SIZE; lane++) {
        votes |= (lanes[lane] != 0 ? 1U : 0U) << lane;
    }
    return votes;
}

inline int __popc(unsigned bits) { return __builtin_popcount(bits); }

inline unsigned atomicMin(unsigned *address, unsigned value) {
    const unsigned old = *address;
    *address = std::min(old, value);
    return old;
}

template <typename... Parameters, typename... Arguments>
cudaError_t cudaLaunchKernelEx(const cudaLaunchConfig_t *config, void (*kernel)(Parameters...),
                               Arguments &&...arguments) {
    const std::tuple<Parameters...> frozen(arguments...);
    return shim::launch(*config, [kernel, frozen] { std::apply(kernel, frozen); });
}

#endif
