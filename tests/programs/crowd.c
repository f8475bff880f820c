/* 64 threads use CUDA at once, and correctly. Each hands over to a new thread halfway. */
#include <nvtx3/nvToolsExt.h>
#include <pthread.h>

#include "common.h"

enum {
    THREADS = 64,
    ROUNDS = 20 /* Of each half. */
};

static CUcontext context;
static CUfunction shared_fill;
static pthread_barrier_t start;

struct worker {
    CUstream front, back;
    CUdeviceptr data, copy;
    uint32_t *pinned;
};

static void CUDA_CB do_nothing(void *unused)
{
    (void)unused;
}

static void take_round(struct worker *worker, CUfunction fill, nvtxDomainHandle_t domain)
{
    nvtxRangePushA("round");
    nvtxDomainMarkEx(domain, &(nvtxEventAttributes_t){NVTX_VERSION, NVTX_EVENT_ATTRIB_STRUCT_SIZE});
    CUevent filled = new_event();
    CHECK(FILL(fill, worker->front, worker->data));
    CHECK(cuEventRecord(filled, worker->front));
    CHECK(cuStreamWaitEvent(worker->back, filled, 0));
    CHECK(cuMemcpyDtoDAsync(worker->copy, worker->data, BYTES, worker->back));
    CHECK(cuMemcpyDtoHAsync(worker->pinned, worker->copy, BYTES, worker->back));
    CHECK(cuStreamSynchronize(worker->back));
    CHECK(cuEventDestroy(filled));
    nvtxRangePop();
}

static void replay_graph(struct worker *worker)
{
    CUgraph graph;
    CUgraphExec exec;
    CHECK(cuStreamBeginCapture(worker->front, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL));
    CHECK(cuMemsetD8Async(worker->data, 0, BYTES, worker->front));
    CHECK(cuStreamEndCapture(worker->front, &graph));
    CHECK(cuGraphInstantiate(&exec, graph, 0));
    CHECK(cuGraphLaunch(exec, worker->front));
    CHECK(cuLaunchHostFunc(worker->front, do_nothing, NULL));
    CHECK(cuStreamSynchronize(worker->front));
    CHECK(cuGraphExecDestroy(exec));
    CHECK(cuGraphDestroy(graph));
}

static void *second_half(void *data)
{
    struct worker *worker = data;
    CHECK(cuCtxSetCurrent(context));
    for (int i = 0; i < ROUNDS; i++)
        take_round(worker, shared_fill, nvtxDomainCreateA("second"));
    CHECK(cuMemFreeHost(worker->pinned));
    CHECK(cuMemFree(worker->data));
    CHECK(cuMemFree(worker->copy));
    CHECK(cuStreamDestroy(worker->front));
    CHECK(cuStreamDestroy(worker->back));
    return NULL;
}

/* Even the process's first CUDA call is made by all threads at once. */
static void *first_half(void *data)
{
    struct worker *worker = data;
    pthread_barrier_wait(&start);
    nvtxRangeId_t half = nvtxRangeStartA("first half");
    CUcontext own = use_device(0);
    CUmodule module = load_module();
    CUfunction fill;
    CHECK(cuModuleGetFunction(&fill, module, "fill"));
    *worker = (struct worker){new_stream(CU_STREAM_NON_BLOCKING), new_stream(CU_STREAM_NON_BLOCKING),
                              device_buffer(), device_buffer()};
    CHECK(cuMemAllocHost((void **)&worker->pinned, BYTES));
    if (pthread_barrier_wait(&start)) {
        context = own;
        shared_fill = load_function("fill");
    }
    pthread_barrier_wait(&start);
    for (int i = 0; i < ROUNDS; i++)
        take_round(worker, fill, nvtxDomainCreateA("first"));
    replay_graph(worker);
    FAILS(cuMemAlloc(&(CUdeviceptr){0}, SIZE_MAX / 2));
    CHECK(cuModuleUnload(module));
    nvtxRangeEnd(half);
    return NULL;
}

static void at_once(void)
{
    struct worker workers[THREADS];
    pthread_t threads[THREADS];
    /* NVTX's own first call is not safe in several threads at once. */
    nvtxInitialize(NULL);
    CHECK(pthread_barrier_init(&start, NULL, THREADS));
    for (int i = 0; i < THREADS; i++)
        CHECK(pthread_create(&threads[i], NULL, first_half, &workers[i]));
    for (int i = 0; i < THREADS; i++) {
        CHECK(pthread_join(threads[i], NULL));
        CHECK(pthread_create(&threads[i], NULL, second_half, &workers[i]));
    }
    for (int i = 0; i < THREADS; i++)
        CHECK(pthread_join(threads[i], NULL));
}

MAIN(SCENARIO(at_once))
