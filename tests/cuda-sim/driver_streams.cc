/* The Driver API: streams, events and graphs. */
#include "tests/cuda-sim/driver.h"

#include <chrono>
#include <memory>
#include <optional>
#include <utility>

using sim::call;
using moment = std::optional<std::chrono::steady_clock::time_point>;

struct CUevent_st {
    bool timed;
    sim::progress known = {};
    std::shared_ptr<moment> reached = {}; /* of its last recording */
};

struct CUgraph_st {
    std::vector<sim::operation> kernels;
};

struct CUgraphExec_st : CUgraph_st {
};

CUresult cuStreamCreate(CUstream *stream, unsigned flags)
{
    const call api(__func__);
    api.require(flags == CU_STREAM_NON_BLOCKING, "a tie to the default stream, which is not simulated");
    *stream = api.adopt(new CUstream_st);
    return CUDA_SUCCESS;
}

CUresult cuStreamDestroy(CUstream stream)
{
    return call(__func__).destroy(stream);
}

CUresult cuStreamSynchronize(CUstream stream)
{
    const call api(__func__);
    api.require(!api.use(stream).capture, "a stream that is being captured");
    sim::host_wait(stream->known);
    return api.status();
}

CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned flags)
{
    const call api(__func__);
    api.require(flags == 0 && api.use(event).reached, "flags, or an event that was never recorded");
    api.use(stream).known.include(event->known);
    return api.status();
}

CUresult cuEventCreate(CUevent *event, unsigned flags)
{
    const call api(__func__);
    api.require((flags & ~(CU_EVENT_BLOCKING_SYNC | CU_EVENT_DISABLE_TIMING)) == 0, "unknown flags");
    *event = api.adopt(new CUevent_st{!(flags & CU_EVENT_DISABLE_TIMING)});
    return CUDA_SUCCESS;
}

CUresult cuEventDestroy(CUevent event)
{
    return call(__func__).destroy(event);
}

CUresult cuEventRecord(CUevent event, CUstream stream)
{
    const call api(__func__);
    auto reached = api.use(event).reached = std::make_shared<moment>();
    api.submit(stream, [reached] { *reached = std::chrono::steady_clock::now(); });
    event->known = stream->known;
    return api.status();
}

CUresult cuEventSynchronize(CUevent event)
{
    const call api(__func__);
    api.require(api.use(event).reached != nullptr, "an event that was never recorded");
    sim::note("wait");
    sim::host_wait(event->known);
    return api.status();
}

CUresult cuEventElapsedTime(float *milliseconds, CUevent start, CUevent end)
{
    const call api(__func__);
    for (CUevent event : {start, end})
        api.require(api.use(event).timed && event->reached && *event->reached,
                    "an event that has no time yet");
    *milliseconds = std::chrono::duration<float, std::milli>(**end->reached - **start->reached).count();
    return api.status();
}

CUresult cuStreamBeginCapture(CUstream stream, CUstreamCaptureMode mode)
{
    const call api(__func__);
    api.require_no_capture();
    api.require(mode == CU_STREAM_CAPTURE_MODE_THREAD_LOCAL, "a mode that would disturb other threads");
    if (api.status())
        return api.status();
    api.use(stream).capture = new std::vector<sim::operation>;
    call::capturing = true;
    return CUDA_SUCCESS;
}

CUresult cuStreamEndCapture(CUstream stream, CUgraph *graph)
{
    const call api(__func__);
    api.require(call::capturing && api.use(stream).capture, "no capture that this thread began");
    *graph = api.adopt(new CUgraph_st{std::move(*stream->capture)});
    delete std::exchange(stream->capture, nullptr);
    call::capturing = false;
    return api.status();
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec *ready, CUgraph graph, unsigned long long flags)
{
    const call api(__func__);
    api.require(flags == 0, "flags");
    *ready = api.adopt(new CUgraphExec_st{api.use(graph)});
    sim::note("instantiate", graph->kernels.size());
    return CUDA_SUCCESS;
}

CUresult cuGraphLaunch(CUgraphExec graph, CUstream stream)
{
    static long launches;
    const call api(__func__);
    api.require(!api.use(stream).capture, "a stream that is being captured");
    sim::note("graph", api.use(graph).kernels.size());
    for (const sim::operation &kernel : graph->kernels)
        stream->submit(kernel);
    if (launches++ == sim::machine().frames_until_lost)
        api.submit(stream, [context = api.context] { context->lost = true; });
    return api.status();
}

CUresult cuGraphDestroy(CUgraph graph)
{
    return call(__func__).destroy(graph);
}

CUresult cuGraphExecDestroy(CUgraphExec graph)
{
    return call(__func__).destroy(graph);
}
