/* Streams, events and graphs. Work runs as late as CUDA allows, which is when the host or another
 * stream waits for it, so that a missing wait gives a wrong answer. In eager mode a launch runs its
 * stream at once instead, which exposes a kernel that does not wait for another stream's copy. */
#include "card.h"

#include <atomic>
#include <deque>
#include <memory>
#include <set>
#include <utility>
#include <vector>

using namespace shim;

namespace {

/* Events and waits may outlive the stream that they refer to. */
struct timeline {
    std::deque<work> pending;
    int64_t queued = 0, done = 0;

    void run_until(int64_t position) {
        while (done < position) {
            const work task = std::move(pending.front());
            pending.pop_front();
            task();
            done++;
        }
    }
};

thread_local int open_captures;
std::set<cudaStream_t> captured_streams;
std::atomic<void (*)()> next_interlude;

} // namespace

struct CUgraph_st {
    std::vector<work> nodes;
    double flops = 0;
};

struct CUgraphExec_st {
    CUgraph_st graph;
};

struct CUstream_st {
    std::shared_ptr<timeline> line = std::make_shared<timeline>();
    std::unique_ptr<CUgraph_st> capture;
    bool is_spoiled = false;
    int device = current_device;
};

struct CUevent_st {
    std::shared_ptr<timeline> line;
    int64_t position = 0;
};

static void run_to(const CUevent_st &point) {
    if (point.line != nullptr && point.line->done < point.position) {
        const device_access access;
        point.line->run_until(point.position);
    }
}

static cudaError_t wait_for(const CUevent_st &point) {
    const call guard;
    counted.waits++;
    run_to(point);
    return guard.status();
}

static CUevent_st end_of(cudaStream_t stream) {
    require(!capturing(stream), "a capturing stream cannot be waited for");
    return {stream->line, stream->line->queued};
}

bool shim::capturing(cudaStream_t stream) {
    require(stream != nullptr, "the default stream would wait for every other");
    return stream->capture != nullptr;
}

bool shim::this_thread_is_capturing() { return open_captures > 0; }

bool shim::spoil_captures() {
    bool met = false;
    for (cudaStream_t stream : captured_streams) {
        if (stream->device == current_device) {
            met = stream->is_spoiled = true;
        }
    }
    return met;
}

void lassogrid_shim_interrupt_capture(void (*interlude)(void)) { next_interlude = interlude; }

void shim::queue(cudaStream_t stream, const work &task) {
    require(!capturing(stream), "the shim captures only launches");
    require(stream->device == current_device, "a stream's device must be current");
    stream->line->pending.push_back(task);
    stream->line->queued++;
}

void shim::queue_launch(cudaStream_t stream, const work &task, double flops) {
    if (capturing(stream)) {
        stream->capture->nodes.push_back(task);
        stream->capture->flops += flops;
    } else {
        queue(stream, task);
        counted.launches++;
        counted.flops += flops;
        if (setting.eager) {
            run_to(end_of(stream));
        }
    }
}

cudaError_t shim::launch(const cudaLaunchConfig_t &config, const work &thread) {
    const call guard;
    const dim3 grid = config.gridDim;
    const dim3 block = config.blockDim;
    require(grid.x >= 1 && grid.x <= INT32_MAX && grid.y >= 1 && grid.y <= 65535 && block.x >= 1 &&
                block.x <= 1024,
            "a launch stays within the limits of a grid");
    require(grid.z == 1 && block.y == 1 && block.z == 1 && block.x % WARP_SIZE == 0,
            "the shim runs flat grids of whole warps");
    if (config.stream->is_spoiled) {
        return cudaErrorStreamCaptureInvalidated;
    }
    if (guard) {
        queue_launch(config.stream, [=] { run_grid(grid, block, thread); });
    }
    return guard.status();
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t *pStream, unsigned int /*flags*/) {
    return create(pStream, cudaErrorUnknown, cudaErrorMemoryAllocation);
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
    require(stream->line->pending.empty(), "the shim wants a stream drained before it goes");
    return destroy(stream, cudaErrorUnknown);
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) { return wait_for(end_of(stream)); }

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned int /*flags*/) {
    const call guard;
    if (guard && event->line != nullptr) {
        queue(stream, [point = *event] { point.line->run_until(point.position); });
    }
    return guard.status();
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t *event, unsigned int /*flags*/) {
    return create(event, cudaErrorUnknown, cudaErrorMemoryAllocation);
}

cudaError_t cudaEventDestroy(cudaEvent_t event) { return destroy(event, cudaErrorUnknown); }

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
    const call guard;
    *event = stream != cudaStreamLegacy ? end_of(stream) : CUevent_st(); /* that has no work here */
    return guard.status();
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) { return wait_for(*event); }

static cudaError_t begin_capture(cudaStream_t stream) {
    const call guard;
    require(!capturing(stream), "a stream captures one graph at a time");
    if (guard) {
        stream->capture = std::make_unique<CUgraph_st>();
        captured_streams.insert(stream);
        open_captures++;
    }
    return guard.status();
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode /*mode*/) {
    const cudaError_t status = begin_capture(stream);
    if (const auto interlude = next_interlude.exchange(nullptr)) {
        interlude();
    }
    return status;
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t *pGraph) {
    const call guard;
    require(capturing(stream), "only a capture can end");
    std::unique_ptr<CUgraph_st> captured = std::move(stream->capture);
    captured_streams.erase(stream);
    open_captures--;
    *pGraph = nullptr;
    if (std::exchange(stream->is_spoiled, false)) {
        return cudaErrorStreamCaptureInvalidated;
    }
    if (!guard || !acquire()) {
        return guard ? cudaErrorMemoryAllocation : guard.status();
    }
    *pGraph = captured.release();
    return cudaSuccess;
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) { return destroy(graph, cudaErrorUnknown); }

cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t *pGraphExec, cudaGraph_t graph,
                                          unsigned long long /*flags*/) {
    const call guard;
    if (!guard || !acquire()) {
        return guard ? cudaErrorMemoryAllocation : guard.status();
    }
    *pGraphExec = new CUgraphExec_st{*graph};
    counted.graph_builds++;
    return cudaSuccess;
}

cudaError_t cudaGraphExecUpdate(cudaGraphExec_t hGraphExec, cudaGraph_t hGraph,
                                cudaGraphExecUpdateResultInfo *resultInfo) {
    const call guard;
    *resultInfo = {};
    if (guard && hGraphExec->graph.nodes.size() != hGraph->nodes.size()) {
        resultInfo->result = cudaGraphExecUpdateErrorTopologyChanged;
        return cudaErrorGraphExecUpdateFailure;
    }
    hGraphExec->graph = *hGraph;
    counted.graph_updates++;
    return guard.status();
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t graphExec) {
    return destroy(graphExec, cudaErrorUnknown);
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t graphExec, cudaStream_t stream) {
    const call guard;
    for (const work &node : graphExec->graph.nodes) {
        queue_launch(stream, node);
    }
    counted.flops += graphExec->graph.flops;
    counted.graph_launches++;
    return guard.status();
}
