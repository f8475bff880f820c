/* Two devices. The kernels get a count of 0, so that they take the pointers and follow none. */
#include "common.h"

#define PASS(kernel, stream, buffer) LAUNCH(kernel, 1, stream, &(buffer), &(uint32_t){7}, &(uint32_t){0})

static const CUmemAccessDesc device_0_writes = {{.type = CU_MEM_LOCATION_TYPE_DEVICE, .id = 0},
                                                CU_MEM_ACCESS_FLAGS_PROT_READWRITE};

static void directions(void)
{
    CUcontext one = use_device(1), zero;
    CUdeviceptr remote;
    CHECK(cuMemAlloc(&remote, BYTES)); /* at: remote memory */
    zero = use_device(0);
    CUfunction fill = load_function("fill");
    CHECK(PASS(fill, NULL, remote)); /* at: no access */
    CHECK(cuCtxSetCurrent(one));
    CHECK(cuCtxEnablePeerAccess(zero, 0));
    CHECK(cuCtxSetCurrent(zero));
    CHECK(PASS(fill, NULL, remote)); /* at: wrong direction */
    CHECK(cuCtxEnablePeerAccess(one, 0));
    CHECK(PASS(fill, NULL, remote));
    CHECK(cuCtxDisablePeerAccess(one));
    CHECK(PASS(fill, NULL, remote)); /* at: disabled */
    CHECK(cuMemcpyPeer(device_buffer(), zero, remote, one, BYTES));
}

static void incapable(void)
{
    use_device(1);
    CUdeviceptr remote = device_buffer();
    use_device(0);
    CHECK(PASS(load_function("fill"), NULL, remote));
}

static void pools_and_mappings(void)
{
    CUcontext one = use_device(1);
    CUdeviceptr pooled, mapped;
    CUmemoryPool pool;
    CUmemGenericAllocationHandle physical;
    CUmemAllocationProp on_one = {.type = CU_MEM_ALLOCATION_TYPE_PINNED,
                                  .location = {.type = CU_MEM_LOCATION_TYPE_DEVICE, .id = 1}};
    CHECK(cuDeviceGetDefaultMemPool(&pool, 1));
    CHECK(cuMemAllocAsync(&pooled, BYTES, NULL));
    use_device(0);
    CHECK(cuMemAddressReserve(&mapped, 2 << 20, 0, 0, 0));
    CHECK(cuMemCreate(&physical, 2 << 20, &on_one, 0));
    CHECK(cuMemMap(mapped, 2 << 20, 0, physical, 0));
    CUfunction fill = load_function("fill");
    CHECK(cuCtxEnablePeerAccess(one, 0));
    CHECK(PASS(fill, NULL, pooled)); /* at: pool */
    CHECK(PASS(fill, NULL, mapped)); /* at: mapping */
    CHECK(cuMemPoolSetAccess(pool, &device_0_writes, 1));
    CHECK(cuMemSetAccess(mapped, 2 << 20, &device_0_writes, 1));
    CHECK(PASS(fill, NULL, pooled));
    CHECK(PASS(fill, NULL, mapped));
}

static void reachable_from_anywhere(void)
{
    use_device(1);
    CUdeviceptr managed, remote = device_buffer();
    CUstream stream = new_stream(0);
    void *pinned;
    CHECK(cuMemAllocManaged(&managed, BYTES, CU_MEM_ATTACH_GLOBAL));
    CHECK(cuMemHostAlloc(&pinned, BYTES, CU_MEMHOSTALLOC_PORTABLE));
    use_device(0);
    CUkernel fill = load_kernel("fill");
    CHECK(PASS(fill, NULL, managed));
    CHECK(PASS(fill, NULL, pinned));
    CHECK(PASS(fill, stream, remote)); /* It runs where its stream is. */
    CHECK(cuMemcpy(managed, (CUdeviceptr)pinned, BYTES));
}

static void in_structure_and_graph(void)
{
    use_device(1);
    CUdeviceptr remote = device_buffer();
    use_device(0);
    CUfunction scale = load_function("scale"), fill = load_function("fill");
    struct scale_arguments arguments = {.in = (const uint32_t *)remote};
    CUstream stream = new_stream(0);
    CUgraph graph;
    CUgraphExec exec;
    CHECK(LAUNCH(scale, 1, NULL, &arguments)); /* at: structure */
    CHECK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    CHECK(PASS(fill, stream, remote)); /* at: captured */
    CHECK(cuStreamEndCapture(stream, &graph));
    CHECK(cuGraphInstantiateWithFlags(&exec, graph, 0));
    CHECK(cuGraphLaunch(exec, stream)); /* at: replayed */
}

MAIN(SCENARIO(directions), SCENARIO(incapable), SCENARIO(pools_and_mappings), SCENARIO(reachable_from_anywhere),
     SCENARIO(in_structure_and_graph))
