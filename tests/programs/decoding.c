/* Correct uses of everything that the shim decodes. */
#include <nvtx3/nvToolsExt.h>
#include <nvtx3/nvToolsExtCuda.h>

#include "common.h"

enum {
    GRANULE = 2 << 20
};

static const CUmemLocation device_0 = {.type = CU_MEM_LOCATION_TYPE_DEVICE, .id = 0};

static void contexts_and_streams(void)
{
    CUcontext primary = use_device(0);
    CUstream stream;
    CUevent event;
    CHECK(cuStreamCreateWithPriority(&stream, CU_STREAM_NON_BLOCKING, -1));
    CHECK(cuStreamDestroy(stream));
    stream = new_stream(0);
    CHECK(cuEventCreate(&event, CU_EVENT_DISABLE_TIMING));
    CHECK(cuEventRecord(event, CU_STREAM_PER_THREAD));
    CHECK(cuStreamWaitEvent(stream, event, 0));

    CUdevResource resource;
    CUdevResourceDesc description;
    CUgreenCtx green;
    CUcontext green_context;
    CHECK(cuDeviceGetDevResource(0, &resource, CU_DEV_RESOURCE_TYPE_SM));
    CHECK(cuDevResourceGenerateDesc(&description, &resource, 1));
    CHECK(cuGreenCtxCreate(&green, description, 0, CU_GREEN_CTX_DEFAULT_STREAM));
    CHECK(cuGreenCtxStreamCreate(&stream, green, CU_STREAM_NON_BLOCKING, 0));
    CHECK(cuCtxFromGreenCtx(&green_context, green));
    CHECK(cuCtxSetCurrent(green_context));
    CHECK(cuStreamSynchronize(stream));
    CHECK(cuCtxSetCurrent(primary));
    CHECK(cuStreamDestroy(stream));
    CHECK(cuGreenCtxDestroy(green));

    CHECK(cuCtxDestroy(create_context(0)));
    CHECK(cuDevicePrimaryCtxReset(0));
    use_device(0);
    CHECK(cuMemFree(device_buffer()));
}

static void allocations(void)
{
    use_device(0);
    static char registered[8192] __attribute__((aligned(4096)));
    CUdeviceptr pitched, pooled, own_pooled, global, mapped, first = device_buffer();
    size_t pitch, bytes;
    void *pinned;
    CUmemoryPool pool;
    CUmemGenericAllocationHandle physical;
    CUipcMemHandle memory_token;
    CUipcEventHandle event_token;
    CUevent event;
    CHECK(cuIpcGetMemHandle(&memory_token, first));
    CHECK(cuEventCreate(&event, CU_EVENT_INTERPROCESS | CU_EVENT_DISABLE_TIMING));
    CHECK(cuIpcGetEventHandle(&event_token, event));
    CHECK(cuMemFree(first));
    CHECK(cuMemFree(device_buffer()));
    CHECK(cuMemAllocPitch(&pitched, &pitch, 100, 10, 4));
    CHECK(cuMemHostAlloc(&pinned, 3000, CU_MEMHOSTALLOC_WRITECOMBINED));
    CHECK(cuMemHostRegister(registered, sizeof registered, 0));
    CHECK(cuMemAllocAsync(&pooled, 5000, NULL));
    CHECK(cuMemPoolCreate(&pool,
                          &(CUmemPoolProps){.allocType = CU_MEM_ALLOCATION_TYPE_PINNED, .location = device_0}));
    CHECK(cuMemAllocFromPoolAsync(&own_pooled, 6000, pool, NULL));
    CUmodule module = load_module();
    for (int i = 0; i < 2; i++)
        CHECK(cuModuleGetGlobal(&global, &bytes, module, "table"));
    CHECK(cuMemAddressReserve(&mapped, 2 * GRANULE, 0, 0, 0));
    CHECK(cuMemCreate(&physical, GRANULE,
                      &(CUmemAllocationProp){CU_MEM_ALLOCATION_TYPE_PINNED, .location = device_0}, 0));
    CHECK(cuMemMap(mapped, GRANULE, 0, physical, 0));
    CHECK(cuMemMap(mapped + GRANULE, GRANULE, 0, physical, 0));

    CHECK(cuMemUnmap(mapped, 2 * GRANULE));
    CHECK(cuMemRelease(physical));
    CHECK(cuMemAddressFree(mapped, 2 * GRANULE));
    CHECK(cuModuleUnload(module));
    CHECK(cuMemFreeAsync(own_pooled, NULL));
    CHECK(cuMemFreeAsync(pooled, NULL));
    CHECK(cuMemHostUnregister(registered));
    CHECK(cuMemFreeHost(pinned));
    CHECK(cuMemFree(pitched));
    CHECK(cuEventDestroy(event));
}

static void copy_batch(CUdeviceptr to, CUdeviceptr from, CUdeviceptr pinned, CUstream stream)
{
    CUdeviceptr targets[] = {to, to + 512}, sources[] = {from, pinned};
    size_t sizes[] = {11, 12}, first = 0;
    CUmemcpyAttributes attributes = {.srcAccessOrder = CU_MEMCPY_SRC_ACCESS_ORDER_STREAM};
#if CUDA_VERSION >= 13000
    CHECK(cuMemcpyBatchAsync(targets, sources, sizes, 2, &attributes, &first, 1, stream));
#else
    CHECK(cuMemcpyBatchAsync(targets, sources, sizes, 2, &attributes, &first, 1, &(size_t){0}, stream));
#endif
}

/* Each copy has a size of its own, which is how the test tells them apart. */
static void copies(void)
{
    CUcontext context = use_device(0);
    static char pageable[BYTES], registered[4096] __attribute__((aligned(4096)));
    CUdeviceptr from = device_buffer(), to = device_buffer();
    CUstream stream = new_stream(0);
    CUarray array;
    void *pinned;
    CHECK(cuMemAllocHost(&pinned, BYTES));
    CHECK(cuMemHostRegister(registered, sizeof registered, 0));
    CHECK(cuArrayCreate(&array, &(CUDA_ARRAY_DESCRIPTOR){64, 0, CU_AD_FORMAT_UNSIGNED_INT8, 1}));
    CHECK(cuMemcpyHtoD(to, pageable, 1));
    CHECK(cuMemcpyDtoHAsync(pinned, from, 2, stream));
    CHECK(cuMemcpyDtoD(to, from, 3));
    CHECK(cuMemcpy(to, (CUdeviceptr)registered, 4));
    CHECK(cuMemcpyAsync((CUdeviceptr)pageable, from, 5, stream));
    CHECK(cuMemcpyPeer(to, context, from, context, 6));
    CHECK(cuMemcpyHtoA(array, 0, pinned, 7));
    CHECK(cuMemcpyAtoH(pageable, array, 0, 8));
    CHECK(cuMemcpy((CUdeviceptr)pinned, (CUdeviceptr)pageable, 9));
    copy_batch(to, from, (CUdeviceptr)pinned, stream);
    CHECK(cuMemcpy2D(&(CUDA_MEMCPY2D){.srcMemoryType = CU_MEMORYTYPE_HOST,
                                      .srcHost = pinned,
                                      .srcPitch = 32,
                                      .dstMemoryType = CU_MEMORYTYPE_DEVICE,
                                      .dstDevice = to,
                                      .dstPitch = 64,
                                      .dstXInBytes = 8,
                                      .dstY = 2,
                                      .WidthInBytes = 16,
                                      .Height = 3}));
    CHECK(cuMemcpy3DAsync(&(CUDA_MEMCPY3D){.srcMemoryType = CU_MEMORYTYPE_DEVICE,
                                           .srcDevice = from,
                                           .srcPitch = 32,
                                           .srcHeight = 4,
                                           .srcZ = 1,
                                           .dstMemoryType = CU_MEMORYTYPE_HOST,
                                           .dstHost = pageable,
                                           .dstPitch = 8,
                                           .dstHeight = 4,
                                           .WidthInBytes = 8,
                                           .Height = 4,
                                           .Depth = 2},
                          stream));
    CHECK(cuMemsetD8(to, 1, 10));
    CHECK(cuMemsetD32Async(to, 2, 10, stream));
    CHECK(cuMemsetD2D16(to, 64, 3, 4, 2));
    CHECK(cuMemsetD8((CUdeviceptr)pinned, 4, 20));
    CHECK(cuCtxSynchronize());
}

static void on_host(void *data)
{
    *(int *)data = 1;
}

static void launches(void)
{
    use_device(0);
    CUdeviceptr a = device_buffer(), b = device_buffer(), out = device_buffer(), inner = b + 64;
    CUstream stream = new_stream(0);
    CUfunction fill = load_function("fill");
    uint32_t count = 16, result;
    int called = 0;
    CHECK(FILL(fill, stream, a));
    CHECK(FILL(load_kernel("fill"), stream, b));
    CHECK(LAUNCH(load_function("_Z3addPKjS0_Pjj"), 16, stream, &a, &inner, &out, &count));

    struct scale_arguments packed = {3, count, (const uint32_t *)out, (uint32_t *)a};
    void *extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, &packed, CU_LAUNCH_PARAM_BUFFER_SIZE, &(size_t){sizeof packed},
                     CU_LAUNCH_PARAM_END};
    CHECK(cuLaunchKernel(load_function("scale"), 1, 1, 1, 16, 1, 1, 0, stream, NULL, extra));
    CUlaunchConfig config = {2, 3, 4, 5, 6, 7, 128, stream, NULL, 0};
    CHECK(cuLaunchKernelEx(&config, load_function("nothing"), NULL, NULL));
    CHECK(cuLaunchCooperativeKernel(load_function("narrow"), 1, 1, 1, 1, 1, 1, 0, stream, (void *[]){&b}));
    CHECK(LAUNCH(load_function("spin"), 1, stream, &(uint64_t){5000000}));
    CHECK(cuLaunchHostFunc(stream, on_host, &called));
    CHECK(cuStreamWriteValue32(stream, out, 9, 0));
    CHECK(cuStreamWaitValue32(stream, out, 9, CU_STREAM_WAIT_VALUE_EQ));
    CHECK(cuMemcpyDtoH(&result, a, sizeof result));
    REQUIRE(result == 42 && called);

    CUtensorMap map __attribute__((aligned(128)));
    CHECK(cuTensorMapEncodeTiled(&map, CU_TENSOR_MAP_DATA_TYPE_UINT32, 2, (void *)a, (cuuint64_t[]){16, 8},
                                 (cuuint64_t[]){64}, (cuuint32_t[]){8, 4}, (cuuint32_t[]){1, 1}, 0, 0, 0, 0));
}

static void captured_graph(void)
{
    use_device(0);
    CUdeviceptr a = device_buffer(), b = device_buffer(), scratch;
    CUstream origin = new_stream(0), side = new_stream(0);
    CUevent event = new_event();
    CUfunction fill = load_function("fill");
    CUgraph graph;
    CUgraphExec exec;
    uint32_t result;
    CHECK(cuStreamBeginCapture(origin, CU_STREAM_CAPTURE_MODE_GLOBAL));
    CHECK(cuMemAllocAsync(&scratch, BYTES, origin)); /* at: allocate node */
    CHECK(cuEventRecord(event, origin));
    CHECK(cuStreamWaitEvent(side, event, 0));
    CHECK(FILL(fill, origin, scratch));         /* at: kernel node */
    CHECK(cuMemsetD32Async(b, 1, COUNT, side)); /* at: memset node */
    CHECK(cuEventRecord(event, side));
    CHECK(cuStreamWaitEvent(origin, event, 0));
    CHECK(cuMemcpyAsync(a, scratch, BYTES, origin)); /* at: copy node */
    CHECK(cuMemFreeAsync(scratch, origin));          /* at: free node */
    CHECK(cuStreamEndCapture(origin, &graph));
    CHECK(cuGraphInstantiateWithFlags(&exec, graph, 0));
    for (int i = 0; i < 3; i++)
        CHECK(cuGraphLaunch(exec, origin));
    CHECK(cuMemcpyDtoH(&result, a, sizeof result));
    REQUIRE(result == 7);
}

static void built_graph(void)
{
    use_device(0);
    CUdeviceptr a = device_buffer(), b = device_buffer();
    uint32_t value = 5, count = COUNT, result;
    CUDA_KERNEL_NODE_PARAMS fill = {load_function("fill"), 1, 1, 1, COUNT, 1, 1, 0, (void *[]){&a, &value, &count}};
    CUgraph child, graph, clone;
    CUgraphNode inner, nested, last, twin;
    CUgraphExec exec;
    CHECK(cuGraphCreate(&child, 0));
    CHECK(cuGraphAddKernelNode(&inner, child, NULL, 0, &fill)); /* at: inner node */
    CHECK(cuGraphCreate(&graph, 0));
    CHECK(cuGraphAddChildGraphNode(&nested, graph, NULL, 0, child)); /* at: child node */
    CHECK(cuGraphAddKernelNode(&last, graph, &nested, 1, &fill));    /* at: last node */
    CHECK(cuGraphClone(&clone, graph));
    CHECK(cuGraphNodeFindInClone(&twin, last, clone));
    CHECK(cuGraphInstantiateWithFlags(&exec, clone, 0));
    fill.kernelParams[0] = &b;
    CHECK(cuGraphExecKernelNodeSetParams(exec, twin, &fill));
    CHECK(cuGraphLaunch(exec, NULL));
    CHECK(cuGraphNodeSetEnabled(exec, twin, 0));
    CHECK(cuGraphExecUpdate(exec, graph, &(CUgraphExecUpdateResultInfo){0}));
    CHECK(cuMemcpyDtoH(&result, b, sizeof result));
    REQUIRE(result == 5);
}

static void ranges(void)
{
    nvtxRangePushA("closed before CUDA");
    nvtxRangePop();
    REQUIRE(nvtxRangePushA("outer") < 0); /* As without a tool. */
    use_device(0);
    CUstream stream = new_stream(0);
    CUfunction spin = load_function("spin");
    nvtxDomainHandle_t domain = nvtxDomainCreateA("library");
    nvtxEventAttributes_t event = {NVTX_VERSION, NVTX_EVENT_ATTRIB_STRUCT_SIZE,
                                   .messageType = NVTX_MESSAGE_TYPE_REGISTERED};
    event.message.registered = nvtxDomainRegisterStringA(domain, "registered");
    nvtxNameCuStreamA(stream, "upload");
    nvtxRangeId_t free_range = nvtxRangeStartA("free");
    nvtxRangePushW(L"inn\u00e9r");
    CHECK(LAUNCH(spin, 1, stream, &(uint64_t){2000000}));
    nvtxDomainRangePushEx(domain, &event);
    nvtxRangePop();
    nvtxMarkA("mark");
    CHECK(cuStreamSynchronize(stream));
    nvtxDomainRangePop(domain);
    nvtxRangeEnd(free_range);
    nvtxRangePushA("</script>\"\033[31m\xff");
    FAILS(LAUNCH(spin, 0, stream, &(uint64_t){0}));
    nvtxRangePop();
    nvtxRangePop();
}

MAIN(SCENARIO(contexts_and_streams), SCENARIO(allocations), SCENARIO(copies), SCENARIO(launches),
     SCENARIO(captured_graph), SCENARIO(built_graph), SCENARIO(ranges))
