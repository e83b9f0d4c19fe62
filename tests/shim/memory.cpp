/* Device and pinned memory, and copies between them.
 *
 * Device memory is one mapping that the host cannot touch. It starts as NaN, becomes NaN again when
 * it is freed, and has a guard after each allocation that is checked then.
 */
#include "card.h"

#include <sanitizer/asan_interface.h>
#include <sys/mman.h>

#include <cstdlib>
#include <cstring>
#include <map>

namespace shim {

constexpr size_t ARENA_BYTES = size_t{64} << 30;
constexpr size_t ALIGNMENT = 256; /* also the least size of a guard */
constexpr int NAN_BYTE = 0xff;

using allocations = std::map<const char *, size_t>;
static allocations device_blocks, pinned_blocks;
static std::map<const char *, int> block_devices;
static size_t used_bytes;
static size_t touched_bytes; /* of the arena, so far */

static char *arena() {
    static void *const start =
        mmap(nullptr, ARENA_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    require(start != MAP_FAILED, "the shim needs address space");
    return static_cast<char *>(start);
}

static void protect(int protection) {
    require(mprotect(arena(), touched_bytes, protection) == 0, "the shim needs memory");
}

device_access::device_access() { protect(PROT_READ | PROT_WRITE); }
device_access::~device_access() { protect(PROT_NONE); }

static bool within(const allocations &blocks, const void *data, size_t bytes) {
    const char *first = static_cast<const char *>(data);
    auto block = blocks.upper_bound(first);
    if (block == blocks.begin()) {
        return false;
    }
    --block;
    return first + bytes <= block->first + block->second;
}

bool on_device(const void *data, size_t bytes) { return within(device_blocks, data, bytes); }

static size_t with_guard(size_t bytes) { return (bytes / ALIGNMENT + 2) * ALIGNMENT; }

static char *first_gap(size_t bytes) {
    size_t offset = 0;
    for (const auto &[data, size] : device_blocks) {
        if (arena() + offset + bytes <= data) {
            break;
        }
        offset = (size_t)(data - arena()) + with_guard(size);
    }
    require(offset + bytes <= ARENA_BYTES, "the shim holds at most 64 GiB");
    touched_bytes = std::max(touched_bytes, offset + bytes);
    return arena() + offset;
}

static void fill_with_nan(char *data, size_t bytes) {
    ASAN_UNPOISON_MEMORY_REGION(data, with_guard(bytes));
    memset(data, NAN_BYTE, with_guard(bytes));
    ASAN_POISON_MEMORY_REGION(data, with_guard(bytes));
}

static bool guard_is_intact(char *data, size_t bytes) {
    ASAN_UNPOISON_MEMORY_REGION(data, with_guard(bytes));
    return std::all_of(data + bytes, data + with_guard(bytes),
                       [](char byte) { return byte == (char)NAN_BYTE; });
}

static void require_no_capture() {
    require(!this_thread_is_capturing(), "a capturing thread must not allocate or free");
}

static size_t forget(allocations &blocks, void *data) {
    const auto block = blocks.find(static_cast<char *>(data));
    require(block != blocks.end(), "only an allocation can be freed");
    require_no_capture();
    const size_t bytes = block->second;
    blocks.erase(block);
    counted.live--;
    return bytes;
}

} // namespace shim

using namespace shim;

cudaError_t cudaMalloc(void **devPtr, size_t size) {
    const call guard;
    require_no_capture();
    if (!guard || used_bytes + size > (size_t)setting.memory || !acquire()) {
        return guard ? cudaErrorMemoryAllocation : guard.status();
    }
    char *data = first_gap(with_guard(size));
    const device_access access;
    fill_with_nan(data, size);
    ASAN_UNPOISON_MEMORY_REGION(data, size);
    device_blocks[data] = size;
    block_devices[data] = current_device;
    used_bytes += size;
    counted.peak_bytes = std::max(counted.peak_bytes, (int64_t)used_bytes);
    *devPtr = data;
    return cudaSuccess;
}

cudaError_t cudaFree(void *devPtr) {
    const call guard;
    const size_t bytes = forget(device_blocks, devPtr);
    const device_access access;
    require(guard_is_intact(static_cast<char *>(devPtr), bytes), "no write past an allocation");
    fill_with_nan(static_cast<char *>(devPtr), bytes);
    used_bytes -= bytes;
    return guard.status();
}

cudaError_t cudaPointerGetAttributes(cudaPointerAttributes *attributes, const void *ptr) {
    const call guard;
    *attributes = {};
    if (on_device(ptr, 1)) {
        const auto block = --device_blocks.upper_bound(static_cast<const char *>(ptr));
        attributes->type = cudaMemoryTypeDevice;
        attributes->device = block_devices[block->first];
    }
    return guard.status();
}

cudaError_t cudaHostRegister(void *ptr, size_t size, unsigned flags) {
    const call guard;
    require_no_capture();
    require(flags == cudaHostRegisterDefault, "the shim pins memory in the default way only");
    if (!guard || !acquire()) {
        return guard ? cudaErrorMemoryAllocation : guard.status();
    }
    memset(ptr, NAN_BYTE, size);
    pinned_blocks[static_cast<char *>(ptr)] = size;
    return cudaSuccess;
}

cudaError_t cudaHostUnregister(void *ptr) {
    const call guard;
    forget(pinned_blocks, ptr);
    return guard.status();
}

cudaError_t cudaMemGetInfo(size_t *free, size_t *total) {
    const call guard;
    *total = (size_t)setting.memory;
    *free = *total - std::min(used_bytes, *total);
    return guard.status();
}

cudaError_t cudaMemcpyAsync(void *dst, const void *src, size_t count, cudaMemcpyKind kind,
                            cudaStream_t stream) {
    const call guard;
    const bool up = kind == cudaMemcpyHostToDevice;
    require(up || kind == cudaMemcpyDeviceToHost, "the shim only copies across the bus");
    if (guard) {
        (up ? counted.bytes_up : counted.bytes_down) += (int64_t)count;
        queue(stream, [=] {
            require(on_device(up ? dst : src, count), "a copy stays within its allocation");
            require(within(pinned_blocks, up ? src : dst, count), "copies use pinned memory");
            memcpy(dst, src, count);
        });
    }
    return guard.status();
}

cudaError_t cudaMemsetAsync(void *devPtr, int value, size_t count, cudaStream_t stream) {
    const call guard;
    if (guard) {
        queue(stream, [=] {
            require(on_device(devPtr, count), "a memset stays within its allocation");
            memset(devPtr, value, count);
        });
    }
    return guard.status();
}
