/* Programs that meet a machine's set-up: its devices, their modes and its driver's version. */
#include <pthread.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common.h"

static void work_on(int ordinal)
{
    use_device(ordinal);
    CHECK(cuMemsetD8(device_buffer(), 0, BYTES));
}

static void *pin_on_the_default_device(void *unused)
{
    CUcontext context;
    CHECK(cuDevicePrimaryCtxRetain(&context, 0)); /* at: stray */
    CHECK(cuCtxSetCurrent(context));
    CHECK(cuMemAllocHost(&(void *){NULL}, BYTES));
    return unused;
}

static void thread_on_device_zero(void)
{
    pthread_t loader;
    const char *rank = getenv("RANK");
    work_on(rank ? (int)strtol(rank, NULL, 10) : 1);
    CHECK(pthread_create(&loader, NULL, pin_on_the_default_device, NULL));
    CHECK(pthread_join(loader, NULL));
}

static void look_and_leave(void)
{
    use_device(0);
    CHECK(cuDevicePrimaryCtxRelease(0));
    work_on(1);
}

static void only_the_second_device(void)
{
    work_on(1);
}

static void both_devices(void)
{
    work_on(0);
    work_on(1);
}

static void only_holds_memory(void)
{
    use_device(0);
    CUdeviceptr remote = device_buffer();
    use_device(1);
    CHECK(cuMemcpyDtoDAsync(remote, device_buffer(), BYTES, NULL));
}

static void no_work(void)
{
    use_device(0);
    use_device(1);
}

static void graph_sets_memory_of_another(void)
{
    CUgraph graph;
    CUgraphExec exec;
    CUcontext remote = use_device(0);
    CUDA_MEMSET_NODE_PARAMS set = {.dst = device_buffer(), .elementSize = 1, .width = BYTES, .height = 1};
    use_device(1);
    CHECK(cuGraphCreate(&graph, 0));
    CHECK(cuGraphAddMemsetNode(&(CUgraphNode){NULL}, graph, NULL, 0, &set, remote));
    CHECK(cuGraphInstantiate(&exec, graph, 0));
    CHECK(cuGraphLaunch(exec, NULL));
}

/* The trace does not say in which context such a node runs. */
static void graph_with_added_kernel(void)
{
    CUgraph graph;
    CUgraphExec exec;
    use_device(0);
    void *arguments[] = {&(CUdeviceptr){0}, &(uint32_t){7}, &(uint32_t){0}};
    CUDA_KERNEL_NODE_PARAMS launch = {load_function("fill"), 1, 1, 1, 1, 1, 1, 0, arguments};
    use_device(1);
    CHECK(cuGraphCreate(&graph, 0));
    CHECK(cuGraphAddKernelNode(&(CUgraphNode){NULL}, graph, NULL, 0, &launch));
    CHECK(cuGraphInstantiate(&exec, graph, 0));
    CHECK(cuGraphLaunch(exec, NULL));
}

static void table_of_peer_pointers(void)
{
    CUcontext remote = use_device(0);
    CUdeviceptr table[] = {device_buffer()};
    use_device(1);
    CHECK(cuCtxEnablePeerAccess(remote, 0));
    CHECK(cuMemcpyHtoD(device_buffer(), table, sizeof table));
}

static void peer_without_memory(void)
{
    CUcontext remote = use_device(0);
    work_on(1);
    CHECK(cuCtxEnablePeerAccess(remote, 0));
}

static void only_writes_a_flag(void)
{
    use_device(0);
    CHECK(cuStreamWriteValue32(NULL, device_buffer(), 1, 0));
    work_on(1);
}

static void work_is_refused(void)
{
    use_device(0);
    FAILS(cuMemsetD8(device_buffer(), 0, 1 << 30));
    work_on(1);
}

static void prefetches_to_another(void)
{
    CUdeviceptr managed;
    use_device(0);
    work_on(1);
    CHECK(cuMemAllocManaged(&managed, BYTES, CU_MEM_ATTACH_GLOBAL));
    CHECK(cuMemPrefetchAsync_v2(managed, BYTES, (CUmemLocation){CU_MEM_LOCATION_TYPE_DEVICE, 0}, 0, NULL));
}

static void fails_before_its_turn(void)
{
    use_device(1);
    work_on(0);
    exit(1);
}

static void killed_before_its_turn(void)
{
    use_device(1);
    work_on(0);
    raise(SIGKILL);
}

static void first_device_or_fail(void)
{
    CHECK(cuInit(0));
    CHECK(cuDevicePrimaryCtxRetain(&(CUcontext){NULL}, 0)); /* at: refused */
}

static void first_device_that_works(void)
{
    CHECK(cuInit(0));
    work_on(cuDevicePrimaryCtxRetain(&(CUcontext){NULL}, 0) ? 1 : 0);
}

static void child_tries_the_first_device(void)
{
    int status;
    if (!fork())
        exit(cuInit(0) || cuDevicePrimaryCtxRetain(&(CUcontext){NULL}, 0));
    REQUIRE(wait(&status) > 0);
    work_on(status ? 1 : 0);
}

static void every_device_that_works(void)
{
    CHECK(cuInit(0));
    for (int ordinal = 0; ordinal < 2; ordinal++)
        if (!cuDevicePrimaryCtxRetain(&(CUcontext){NULL}, ordinal))
            work_on(ordinal);
}

static void largest_ordinal(void)
{
    CHECK(cuInit(0));
    FAILS(cuDevicePrimaryCtxRetain(&(CUcontext){NULL}, INT32_MAX));
}

static void newer_ptx(void)
{
    use_device(0);
    FAILS(cuModuleLoadData(&(CUmodule){NULL}, ".version 99.0\n.target sm_75\n.address_size 64\n")); /* at: ptx */
}

static void falls_back_on_older_ptx(void)
{
    newer_ptx();
    CUdeviceptr buffer = device_buffer();
    CHECK(FILL(load_function("fill"), NULL, buffer));
    CHECK(cuCtxSynchronize());
}

static void goes_on_without_its_ptx(void)
{
    newer_ptx();
    work_on(0);
}

static void pin_in_turns(void)
{
    void *first, *second, *registered = aligned_alloc(4096, 1 << 20);
    use_device(0);
    CHECK(cuMemAllocHost(&first, 4 << 20));
    CHECK(cuMemHostRegister(registered, 1 << 20, 0));
    CHECK(cuMemFreeHost(first));
    CHECK(cuMemAllocHost(&second, 3 << 20));
}

static void pin_until_told(void)
{
    use_device(0);
    CHECK(cuMemAllocHost(&(void *){NULL}, 4 << 20));
    puts("ready");
    fflush(stdout);
    getchar();
}

MAIN(SCENARIO(prefetches_to_another), SCENARIO(child_tries_the_first_device), SCENARIO(pin_until_told),
     SCENARIO(thread_on_device_zero), SCENARIO(look_and_leave), SCENARIO(only_the_second_device),
     SCENARIO(both_devices), SCENARIO(only_holds_memory), SCENARIO(no_work), SCENARIO(graph_sets_memory_of_another),
     SCENARIO(graph_with_added_kernel), SCENARIO(table_of_peer_pointers), SCENARIO(peer_without_memory),
     SCENARIO(only_writes_a_flag), SCENARIO(work_is_refused), SCENARIO(fails_before_its_turn),
     SCENARIO(killed_before_its_turn), SCENARIO(first_device_or_fail), SCENARIO(first_device_that_works),
     SCENARIO(every_device_that_works), SCENARIO(largest_ordinal), SCENARIO(newer_ptx),
     SCENARIO(falls_back_on_older_ptx), SCENARIO(goes_on_without_its_ptx), SCENARIO(pin_in_turns))
