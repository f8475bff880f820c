/* test_standin.c - holds the stand-ins to the behaviour of the real libraries that other tests rely on. */
#include <cuda.h>
#include <cuda_runtime_api.h>
#include <cupti.h>

#include "../programs/kernels.h"

#include <dlfcn.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmocka.h>

#define OK(call) assert_int_equal(call, 0)
#define FAILS(code, call) assert_int_equal(call, CUDA_ERROR_##code)
#define TEST(name) static void name(void **state __attribute__((unused)))

enum {
    COUNT = 64,
    BYTES = COUNT * sizeof(uint32_t),
    SECOND = 1000000000, /* Long enough that a slow host never outlasts a spin. */
};

static CUcontext context, other_context;
static CUmodule module;
static CUstream blocking, detached;
static CUevent event;
static CUdeviceptr buffer;
static uint32_t host[COUNT];

static int set_up(void **state __attribute__((unused)))
{
    return cuInit(0) || cuDevicePrimaryCtxRetain(&context, 0) || cuDevicePrimaryCtxRetain(&other_context, 1) ||
           cuCtxSetCurrent(context) || cuModuleLoadData(&module, kernels_ptx) || cuStreamCreate(&blocking, 0) ||
           cuStreamCreate(&detached, CU_STREAM_NON_BLOCKING) || cuEventCreate(&event, 0) ||
           cuMemAlloc(&buffer, BYTES);
}

static int tear_down(void **state __attribute__((unused)))
{
    return cuDevicePrimaryCtxReset(0) || cuDevicePrimaryCtxReset(1);
}

static CUfunction function(const char *name)
{
    CUfunction result;
    OK(cuModuleGetFunction(&result, module, name));
    return result;
}

static CUresult launch(CUfunction kernel, CUstream stream, void **arguments)
{
    return cuLaunchKernel(kernel, 1, 1, 1, COUNT, 1, 1, 0, stream, arguments, NULL);
}

static CUresult fill(CUdeviceptr out, uint32_t value, CUstream stream)
{
    return launch(function("fill"), stream, (void *[]){&out, &value, &(uint32_t){COUNT}});
}

static void spin(CUstream stream)
{
    OK(launch(function("spin"), stream, (void *[]){&(uint64_t){SECOND}}));
}

static uint32_t last_element(CUdeviceptr address)
{
    OK(cuMemcpyDtoH(host, address, BYTES));
    return host[COUNT - 1];
}

static bool is_busy(CUstream stream)
{
    return cuStreamQuery(stream) == CUDA_ERROR_NOT_READY;
}

TEST(nothing_works_before_init)
{
    int number;
    FAILS(NOT_INITIALIZED, cuDeviceGetCount(&number));
    OK(cuDriverGetVersion(&number) || cuInit(0));
    FAILS(INVALID_CONTEXT, cuMemAlloc(&buffer, BYTES));
}

TEST(kernels_compute)
{
    CUdeviceptr table;
    size_t size, offset;
    OK(cuModuleGetGlobal(&table, &size, module, "table"));
    assert_int_equal(size, BYTES);
    OK(fill(buffer, 3, NULL));
    OK(launch(function("_Z3addPKjS0_Pjj"), NULL, (void *[]){&buffer, &buffer, &table, &(uint32_t){COUNT}}));
    struct scale_arguments scale = {7, COUNT, (uint32_t *)table, (uint32_t *)buffer};
    void *extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, &scale, CU_LAUNCH_PARAM_BUFFER_SIZE, &(size_t){sizeof(scale)},
                     NULL};
    OK(cuLaunchKernel(function("scale"), 1, 1, 1, COUNT, 1, 1, 0, NULL, NULL, extra));
    assert_int_equal(last_element(buffer), 42);

    OK(cuFuncGetParamInfo(function("fill"), 2, &offset, &size));
    assert_true(offset == 12 && size == 4);
    FAILS(INVALID_VALUE, cuFuncGetParamInfo(function("fill"), 3, &offset, &size));
    FAILS(INVALID_HANDLE, cuKernelGetParamInfo((CUkernel)function("fill"), 0, &offset, &size));
    FAILS(INVALID_PTX, cuModuleLoadData(&module, ".version 7.0 .entry cut(.param .u32"));
}

TEST(a_refused_launch_is_logged)
{
    CUlogIterator since;
    char log[512], ending[128];
    OK(cuLogsCurrent(&since, 0));
    FAILS(INVALID_VALUE,
          cuLaunchKernel(function("narrow"), 1, 1, 1, 256, 1, 1, 0, NULL, (void *[]){&buffer}, NULL));
    OK(cuLogsDumpToMemory(&since, log, &(size_t){sizeof(log)}, 0));
    snprintf(ending, sizeof(ending), "][%lu][CUDA][E] Returning 1 (CUDA_ERROR_INVALID_VALUE) from cuLaunchKernel\n",
             (unsigned long)pthread_self());
    assert_non_null(strstr(log, "more than the 128"));
    assert_non_null(strstr(log, ending));
}

TEST(the_legacy_stream_orders_only_blocking_streams)
{
    spin(NULL);
    OK(fill(buffer, 1, detached));
    OK(cuStreamSynchronize(detached));
    assert_true(is_busy(NULL));
    OK(fill(buffer, 1, CU_STREAM_PER_THREAD));
    OK(cuStreamSynchronize(CU_STREAM_PER_THREAD));
    assert_false(is_busy(NULL));
    spin(blocking);
    assert_true(is_busy(NULL));
}

TEST(events_order_and_time)
{
    CUevent end;
    float milliseconds;
    OK(cuEventCreate(&end, 0));
    OK(cuEventQuery(end) || cuEventSynchronize(end) || cuStreamWaitEvent(blocking, end, 0));
    FAILS(INVALID_HANDLE, cuEventElapsedTime(&milliseconds, event, end));
    spin(detached);
    OK(cuEventRecord(event, detached) || cuStreamWaitEvent(blocking, event, 0));
    spin(blocking);
    OK(cuEventRecord(end, blocking));
    FAILS(NOT_READY, cuEventElapsedTime(&milliseconds, event, end));
    OK(cuEventSynchronize(end) || cuEventElapsedTime(&milliseconds, event, end));
    assert_int_equal((int)milliseconds, 1000);
}

TEST(calls_wait_as_measured)
{
    CUdeviceptr spare, pooled;
    spin(detached);
    spin(blocking);
    OK(cuMemAlloc(&spare, BYTES) || cuMemsetD8(spare, 0, BYTES) || cuMemcpyDtoD(spare, buffer, BYTES));
    OK(cuMemAllocAsync(&pooled, BYTES, blocking) || cuMemFree(pooled));
    OK(cuMemcpyHtoDAsync(spare, host, BYTES, blocking));
    assert_true(is_busy(blocking));
    spin(detached);
    OK(cuMemcpyHtoD(spare, host, BYTES));
    assert_true(!is_busy(blocking) && is_busy(detached));
    OK(cuMemcpyDtoHAsync(host, spare, BYTES, detached));
    assert_false(is_busy(detached));
    spin(detached);
    OK(cuMemFree(spare));
    assert_false(is_busy(detached));
}

TEST(a_ninth_stream_shares_a_queue)
{
    CUstream streams[9];
    for (int i = 0; i < 9; i++) {
        OK(cuStreamCreate(&streams[i], CU_STREAM_NON_BLOCKING));
        for (int step = 0; step < 3; step++)
            spin(streams[i]);
    }
    OK(cuStreamSynchronize(streams[7]));
    assert_true(!is_busy(streams[0]) && is_busy(streams[8]));
}

TEST(handles_and_addresses_are_reused)
{
    CUstream stream;
    CUdeviceptr address;
    OK(cuStreamDestroy(detached) || cuStreamDestroy(blocking) || cuMemFree(buffer));
    FAILS(INVALID_HANDLE, cuStreamQuery(blocking));
    FAILS(INVALID_HANDLE, cuEventQuery((CUevent)0x1234));
    FAILS(INVALID_VALUE, cuMemFree(buffer));
    OK(cuStreamCreate(&stream, 0));
    OK(cuMemAlloc(&address, BYTES));
    assert_true(stream == blocking && address == buffer);

    CUcontext again;
    OK(cuDevicePrimaryCtxReset(0));
    FAILS(CONTEXT_IS_DESTROYED, cuCtxSynchronize());
    OK(cuDevicePrimaryCtxRetain(&again, 0));
    assert_ptr_equal(again, context);
    FAILS(INVALID_HANDLE, cuStreamQuery(stream));
}

TEST(memory_has_bounds_and_attributes)
{
    CUdeviceptr huge, start = 1;
    FAILS(OUT_OF_MEMORY, cuMemAlloc(&huge, (size_t)1 << 40));
    FAILS(INVALID_VALUE, cuMemcpyHtoD(buffer + 4, host, BYTES));
    FAILS(INVALID_VALUE, cuMemsetD32(buffer, 0, COUNT + 1));
    CUpointer_attribute attribute = CU_POINTER_ATTRIBUTE_RANGE_START_ADDR;
    FAILS(INVALID_VALUE, cuPointerGetAttribute(&start, attribute, (CUdeviceptr)host));
    OK(cuPointerGetAttributes(1, &attribute, (void *[]){&start}, (CUdeviceptr)host));
    assert_int_equal(start, 0);
    OK(cuPointerGetAttribute(&start, attribute, buffer + 8));
    assert_int_equal(start, buffer);
}

TEST(strided_copies_skip_the_padding)
{
    CUarray array;
    OK(cuArrayCreate(&array, &(CUDA_ARRAY_DESCRIPTOR){2, 2, CU_AD_FORMAT_UNSIGNED_INT32, 1}));
    OK(fill(buffer, 1, NULL) || cuMemsetD2D32(buffer, 16, 9, 1, 2));
    OK(cuMemcpy2D(&(CUDA_MEMCPY2D){.srcMemoryType = CU_MEMORYTYPE_DEVICE,
                                   .srcDevice = buffer,
                                   .srcPitch = 16,
                                   .dstMemoryType = CU_MEMORYTYPE_ARRAY,
                                   .dstArray = array,
                                   .WidthInBytes = 8,
                                   .Height = 2}));
    OK(cuMemcpy2D(&(CUDA_MEMCPY2D){.srcMemoryType = CU_MEMORYTYPE_ARRAY,
                                   .srcArray = array,
                                   .dstPitch = 8,
                                   .dstMemoryType = CU_MEMORYTYPE_HOST,
                                   .dstHost = host,
                                   .WidthInBytes = 8,
                                   .Height = 2}));
    assert_memory_equal(host, ((uint32_t[]){9, 1, 9, 1}), 16);
}

TEST(copies_ignore_the_protection_of_pinned_pages)
{
    void *pinned;
    OK(cuMemAllocHost(&pinned, BYTES) || fill(buffer, 5, NULL) || mprotect(pinned, BYTES, PROT_NONE));
    OK(cuMemcpyDtoH(pinned, buffer, BYTES) || mprotect(pinned, BYTES, PROT_READ | PROT_WRITE));
    assert_int_equal(((uint32_t *)pinned)[COUNT - 1], 5);
}

TEST(two_mappings_alias)
{
    const size_t size = 2 << 20;
    CUmemAllocationProp properties = {.type = CU_MEM_ALLOCATION_TYPE_PINNED,
                                      .location = {CU_MEM_LOCATION_TYPE_DEVICE, 0}};
    CUmemGenericAllocationHandle physical;
    CUdeviceptr base;
    OK(cuMemAddressReserve(&base, 2 * size, 0, 0, 0));
    OK(cuMemCreate(&physical, size, &properties, 0));
    OK(cuMemMap(base, size, 0, physical, 0) || cuMemMap(base + size, size, 0, physical, 0) ||
       cuMemRelease(physical));
    OK(cuMemSetAccess(base, 2 * size, &(CUmemAccessDesc){properties.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE},
                      1));
    OK(fill(base, 8, NULL));
    assert_int_equal(last_element(base + size), 8);
    FAILS(INVALID_VALUE, cuMemAddressFree(base, 2 * size));
    OK(cuMemUnmap(base, 2 * size) || cuMemAddressFree(base, 2 * size));
}

TEST(only_a_kernel_handle_runs_on_a_foreign_stream)
{
    CUstream foreign = NULL;
    CUlibrary library;
    CUkernel kernel;
    OK(cuCtxPushCurrent(other_context) || cuStreamCreate(&foreign, 0) || cuCtxPopCurrent(NULL));
    OK(cuLibraryLoadData(&library, kernels_ptx, NULL, NULL, 0, NULL, NULL, 0));
    OK(cuLibraryGetKernel(&kernel, library, "nothing"));
    FAILS(INVALID_HANDLE, launch(function("nothing"), foreign, NULL));
    FAILS(INVALID_HANDLE, cuEventRecord(event, foreign));
    OK(launch((CUfunction)kernel, foreign, NULL) || cuStreamWaitEvent(foreign, event, 0) ||
       cuLibraryUnload(library));
    OK(cuCtxEnablePeerAccess(other_context, 0));
    FAILS(PEER_ACCESS_ALREADY_ENABLED, cuCtxEnablePeerAccess(other_context, 0));
}

TEST(a_primary_context_covers_its_green_ones)
{
    CUdevResource resource;
    CUdevResourceDesc descriptor;
    CUgreenCtx green;
    CUstream stream;
    OK(cuDeviceGetDevResource(0, &resource, CU_DEV_RESOURCE_TYPE_SM));
    OK(cuDevResourceGenerateDesc(&descriptor, &resource, 1));
    OK(cuGreenCtxCreate(&green, descriptor, 0, CU_GREEN_CTX_DEFAULT_STREAM));
    OK(cuGreenCtxStreamCreate(&stream, green, CU_STREAM_NON_BLOCKING, 0));
    spin(stream);
    OK(cuGreenCtxRecordEvent(green, event));
    FAILS(NOT_READY, cuEventQuery(event));
    OK(cuCtxSynchronize() || cuStreamQuery(stream) || cuGreenCtxDestroy(green));
    FAILS(CONTEXT_IS_DESTROYED, cuStreamQuery(stream));
}

static void call_the_driver(void *result)
{
    *(CUresult *)result = cuStreamQuery(NULL);
}

TEST(host_functions_and_forked_children_are_refused)
{
    CUresult result = CUDA_SUCCESS;
    OK(cuLaunchHostFunc(blocking, call_the_driver, &result));
    FAILS(NOT_PERMITTED, result);
    if (fork() == 0)
        _exit(cuCtxSynchronize());
    int status;
    wait(&status);
    FAILS(NOT_INITIALIZED, WEXITSTATUS(status));
}

static void begin_fork(void)
{
    OK(cuStreamBeginCapture(blocking, CU_STREAM_CAPTURE_MODE_GLOBAL) || fill(buffer, 1, blocking));
    OK(cuEventRecord(event, blocking) || cuStreamWaitEvent(detached, event, 0) || fill(buffer, 2, detached));
}

static CUgraph capture_fork_and_join(void)
{
    CUgraph graph = NULL;
    begin_fork();
    OK(cuEventRecord(event, detached) || cuStreamWaitEvent(blocking, event, 0) ||
       cuStreamEndCapture(blocking, &graph));
    return graph;
}

TEST(a_captured_graph_runs_and_updates)
{
    CUgraphExec exec;
    CUgraphNode nodes[2];
    CUDA_KERNEL_NODE_PARAMS parameters;
    CUgraphExecUpdateResultInfo info;
    OK(fill(buffer, 0, NULL));
    CUgraph graph = capture_fork_and_join();
    assert_int_equal(last_element(buffer), 0);
    OK(cuGraphInstantiate(&exec, graph, 0) || cuGraphLaunch(exec, NULL));
    assert_int_equal(last_element(buffer), 2);

    OK(cuGraphGetNodes(graph, nodes, &(size_t){2}));
    OK(cuGraphKernelNodeGetParams(nodes[1], &parameters));
    assert_int_equal(*(uint32_t *)parameters.kernelParams[1], 2);
    parameters.kernelParams = (void *[]){&buffer, &(uint32_t){3}, &(uint32_t){COUNT}};
    OK(cuGraphKernelNodeSetParams(nodes[1], &parameters) || cuGraphLaunch(exec, NULL));
    assert_int_equal(last_element(buffer), 2);
    OK(cuGraphExecUpdate(exec, graph, &info) || cuGraphLaunch(exec, NULL));
    assert_int_equal(last_element(buffer), 3);
    OK(cuGraphNodeSetEnabled(exec, nodes[1], 0) || cuGraphLaunch(exec, NULL));
    assert_int_equal(last_element(buffer), 1);

    OK(cuGraphAddChildGraphNode(nodes, graph, &nodes[1], 1, graph));
    FAILS(GRAPH_EXEC_UPDATE_FAILURE, cuGraphExecUpdate(exec, graph, &info));
    OK(cuGraphExecDestroy(exec) || cuGraphInstantiate(&exec, graph, 0) || cuGraphDestroy(graph));
    OK(cuGraphLaunch(exec, NULL) || cuGraphExecDestroy(exec));
    assert_int_equal(last_element(buffer), 3);
}

TEST(graph_memory_must_be_freed_before_a_relaunch)
{
    CUdeviceptr address = 0;
    CUgraph graph = NULL;
    CUgraphExec exec;
    OK(cuStreamBeginCapture(detached, CU_STREAM_CAPTURE_MODE_GLOBAL) || cuMemAllocAsync(&address, BYTES, detached));
    OK(fill(address, 4, detached) || cuStreamEndCapture(detached, &graph));
    OK(cuGraphInstantiate(&exec, graph, 0) || cuGraphLaunch(exec, NULL));
    assert_int_equal(last_element(address), 4);
    FAILS(INVALID_VALUE, cuGraphLaunch(exec, NULL));
    OK(cuMemFreeAsync(address, NULL) || cuGraphLaunch(exec, NULL));
}

#define SPOILS_CAPTURE(code, call) \
    do { \
        begin_fork(); \
        FAILS(code, call); \
        FAILS(STREAM_CAPTURE_INVALIDATED, cuStreamEndCapture(blocking, &graph)); \
    } while (0)

TEST(captures_forbid_calls)
{
    CUgraph graph;
    CUdeviceptr address;
    CUevent real;
    OK(cuEventCreate(&real, 0) || cuEventRecord(real, NULL));
    SPOILS_CAPTURE(STREAM_CAPTURE_UNSUPPORTED, cuStreamSynchronize(detached));
    SPOILS_CAPTURE(STREAM_CAPTURE_UNSUPPORTED, cuCtxSynchronize());
    SPOILS_CAPTURE(STREAM_CAPTURE_UNSUPPORTED, cuMemAlloc(&address, BYTES));
    SPOILS_CAPTURE(STREAM_CAPTURE_UNMATCHED, cuStreamEndCapture(detached, &graph));
    SPOILS_CAPTURE(STREAM_CAPTURE_ISOLATION, cuStreamWaitEvent(blocking, real, 0));
    SPOILS_CAPTURE(STREAM_CAPTURE_IMPLICIT, fill(buffer, 0, NULL));
    SPOILS_CAPTURE(CAPTURED_EVENT, cuEventQuery(event));
    begin_fork();
    FAILS(STREAM_CAPTURE_UNJOINED, cuStreamEndCapture(blocking, &graph));
    assert_null(graph);
}

static const char *exported_name(const char *base, int version, cuuint64_t flags)
{
    void *address;
    Dl_info info;
    OK(cuGetProcAddress(base, &address, version, flags, NULL));
    return address && dladdr(address, &info) ? info.dli_sname : "none";
}

TEST(the_version_and_flags_select_an_export)
{
    const cuuint64_t per_thread = CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM;
    assert_string_equal(exported_name("cuCtxSynchronize", 12090, 0), "cuCtxSynchronize");
    assert_string_equal(exported_name("cuCtxSynchronize", 13000, per_thread), "cuCtxSynchronize_v2");
    assert_string_equal(exported_name("cuMemcpyHtoD", 13000, per_thread), "cuMemcpyHtoD_v2_ptds");
    assert_string_equal(exported_name("cuStreamGetCaptureInfo", 12000, per_thread),
                        "cuStreamGetCaptureInfo_v2_ptsz");
    assert_string_equal(exported_name("cuStandinFutureCall", 13000, 0), "cuStandinFutureCall");
    assert_string_equal(exported_name("cuMemAlloc_v2", 13000, 0), "none");
    assert_string_equal(exported_name("", 13000, 0), "none");
}

TEST(the_runtime_keeps_the_last_error)
{
    void *memory;
    assert_int_equal(cudaSetDevice(2), cudaErrorInvalidDevice);
    OK(cudaSetDevice(1) || cudaDeviceReset());
    OK(cudaMalloc(&memory, BYTES));
    OK(cudaMemset(memory, 1, BYTES) || cudaMemcpy(host, memory, BYTES, cudaMemcpyDefault) ||
       cudaDeviceSynchronize());
    assert_int_equal(host[0], 0x01010101);
    assert_int_equal(cudaPeekAtLastError(), cudaErrorInvalidDevice);
    assert_int_equal(cudaGetLastError(), cudaErrorInvalidDevice);
    OK(cudaGetLastError() || cudaDeviceReset());

    int (*get_version)(int *) =
        dlvsym(dlopen("libcudart.so.12", RTLD_NOW), "cudaRuntimeGetVersion", "libcudart.so.12");
    int version = 0;
    assert_true(get_version && get_version(&version) == 0 && version == 12090);
}

static union {
    CUpti_ActivityKind kind;
    CUpti_ActivityKernel9 kernel;
    CUpti_ActivityMemcpy5 copy;
    CUpti_ActivityAPI call;
} records[16];
static size_t record_count;

static void lend_buffer(uint8_t **out, size_t *size, size_t *max_records)
{
    static _Alignas(8) uint8_t storage[4096];
    *out = storage;
    *size = sizeof(storage);
    *max_records = 4;
}

static void read_buffer(CUcontext owner __attribute__((unused)), uint32_t stream __attribute__((unused)),
                        uint8_t *storage, size_t size __attribute__((unused)), size_t used)
{
    for (CUpti_Activity *record = NULL; !cuptiActivityGetNextRecord(storage, used, &record) && record_count < 16;)
        memcpy(&records[record_count++], record, sizeof(*records));
}

static void trace(CUpti_ActivityKind kind)
{
    record_count = 0;
    OK(cuptiActivityRegisterCallbacks(lend_buffer, read_buffer) || cuptiActivityEnable(kind));
}

static uint32_t noted_correlation;

static void CUPTIAPI note_correlation(void *data, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                                      const void *call)
{
    (void)data, (void)domain, (void)id;
    noted_correlation = ((const CUpti_CallbackData *)call)->correlationId;
}

TEST(cupti_joins_kernels_to_calls)
{
    CUgraphExec exec;
    OK(cuGraphInstantiate(&exec, capture_fork_and_join(), 0));
    trace(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
    CUpti_SubscriberHandle subscriber;
    OK(cuptiSubscribe(&subscriber, note_correlation, NULL));
    OK(cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API, CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel));
    spin(blocking);
    OK(cuGraphLaunch(exec, NULL));
    assert_int_equal(record_count, 0);
    OK(cuptiActivityFlushAll(0) || cuptiFinalize());
    assert_int_equal(record_count, 3);

    const CUpti_ActivityKernel9 *direct = &records[0].kernel, *first = &records[1].kernel,
                                *second = &records[2].kernel;
    assert_int_equal(noted_correlation, direct->correlationId);
    assert_string_equal(direct->name, "spin");
    assert_true(direct->end - direct->start == SECOND && direct->end <= first->start &&
                first->end <= second->start);
    assert_true(direct->correlationId < first->correlationId && first->correlationId == second->correlationId);
    assert_true(!direct->graphNodeId && first->graphNodeId && first->graphNodeId + 1 == second->graphNodeId);
}

TEST(cupti_sees_a_static_runtime)
{
    const char *name;
    trace(CUPTI_ACTIVITY_KIND_RUNTIME);
    trace(CUPTI_ACTIVITY_KIND_MEMCPY);
    assert_int_equal(cudaMemcpy(host, (void *)buffer, BYTES, 9), cudaErrorInvalidMemcpyDirection);
    OK(cudaMemcpy(host, (void *)buffer, BYTES, cudaMemcpyDeviceToHost) || cuptiFinalize());
    assert_int_equal(record_count, 3);
    OK(cuptiGetCallbackName(CUPTI_CB_DOMAIN_RUNTIME_API, records[0].call.cbid, &name));
    assert_string_equal(name, "cudaMemcpy_v3020");
    assert_true(records[0].call.returnValue == 21 && records[0].call.threadId == (uint32_t)pthread_self());
    assert_int_equal(records[1].copy.copyKind, CUPTI_ACTIVITY_MEMCPY_KIND_DTOH);
    assert_int_equal(records[1].copy.correlationId, records[2].call.correlationId);

    CUpti_SubscriberHandle first, second;
    OK(cuptiSubscribe(&first, note_correlation, NULL));
    assert_int_equal(cuptiSubscribe(&second, note_correlation, NULL), 39);
    OK(cuptiUnsubscribe(first));
}

/* Last, since nothing in the process works after it. */
TEST(a_fault_surfaces_late_and_sticks)
{
    CUdeviceptr remote = 0;
    OK(cuCtxPushCurrent(other_context) || cuMemAlloc(&remote, BYTES));
    OK(cuCtxEnablePeerAccess(context, 0) || cuCtxPopCurrent(NULL));
    trace(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
    OK(fill(buffer, 1, NULL) || cuCtxSynchronize());
    OK(fill(remote, 1, NULL) || fill(buffer, 1, NULL));
    FAILS(ILLEGAL_ADDRESS, cuStreamQuery(NULL));
    OK(cuDevicePrimaryCtxReset(0) || cuCtxSetCurrent(other_context));
    FAILS(ILLEGAL_ADDRESS, cuMemAlloc(&remote, BYTES));
    OK(cuptiFinalize());
    assert_true(record_count == 3 && records[0].kernel.end == 0);
}

#define CASE(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const char *settings[] = {"STANDIN_DEVICES", "STANDIN_PEERS", "STANDIN_SLEEP", "CUDA_DEVICE_MAX_CONNECTIONS"};
    for (size_t i = 0; i < sizeof(settings) / sizeof(*settings); i++)
        unsetenv(settings[i]);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(nothing_works_before_init),
        CASE(kernels_compute),
        CASE(a_refused_launch_is_logged),
        CASE(the_legacy_stream_orders_only_blocking_streams),
        CASE(events_order_and_time),
        CASE(calls_wait_as_measured),
        CASE(a_ninth_stream_shares_a_queue),
        CASE(handles_and_addresses_are_reused),
        CASE(memory_has_bounds_and_attributes),
        CASE(strided_copies_skip_the_padding),
        CASE(copies_ignore_the_protection_of_pinned_pages),
        CASE(two_mappings_alias),
        CASE(only_a_kernel_handle_runs_on_a_foreign_stream),
        CASE(a_primary_context_covers_its_green_ones),
        CASE(host_functions_and_forked_children_are_refused),
        CASE(a_captured_graph_runs_and_updates),
        CASE(graph_memory_must_be_freed_before_a_relaunch),
        CASE(captures_forbid_calls),
        CASE(the_version_and_flags_select_an_export),
        CASE(the_runtime_keeps_the_last_error),
        CASE(cupti_joins_kernels_to_calls),
        CASE(cupti_sees_a_static_runtime),
        CASE(a_fault_surfaces_late_and_sticks),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
