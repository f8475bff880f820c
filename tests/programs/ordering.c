/* A scenario for each of CUDA's rules on order. Most write one buffer with FIRST, do something, and write it again
 * with SECOND; the test says whether that something orders the two. */
#include <pthread.h>
#include <semaphore.h>

#include "common.h"
#include "cuaudit.h"

static CUcontext context;
static CUstream a, b, c; /* Non-blocking. */
static CUevent event;
static CUdeviceptr data, spare;
static char *pinned, pageable[128 * 1024];

#define FIRST(stream) CHECK(cuMemsetD8Async(data, 1, BYTES, stream))
#define SECOND(stream) CHECK(cuMemsetD8Async(data, 2, BYTES, stream))
#define LEGACY CU_STREAM_LEGACY

static void set_up(void)
{
    context = use_device(0);
    a = new_stream(CU_STREAM_NON_BLOCKING);
    b = new_stream(CU_STREAM_NON_BLOCKING);
    c = new_stream(CU_STREAM_NON_BLOCKING);
    event = new_event();
    CHECK(cuMemAlloc(&data, BYTES)); /* at: data */
    CHECK(cuMemAlloc(&spare, sizeof pageable));
    CHECK(cuMemAllocHost((void **)&pinned, BYTES));
}

static void order(CUstream before, CUstream after)
{
    CHECK(cuEventRecord(event, before));
    CHECK(cuStreamWaitEvent(after, event, 0)); /* at: order */
}

static void in_thread(void *(*function)(void *))
{
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, function, NULL));
    CHECK(pthread_join(thread, NULL));
}

static void *first_per_thread(void *unused)
{
    CHECK(cuCtxSetCurrent(context));
    FIRST(CU_STREAM_PER_THREAD);
    return unused;
}

static void *first_in_legacy(void *unused)
{
    CHECK(cuCtxSetCurrent(context));
    FIRST(NULL);
    return unused;
}

static void begin(CUstream stream)
{
    CHECK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
}

static CUgraph end(CUstream stream)
{
    CUgraph graph;
    CHECK(cuStreamEndCapture(stream, &graph));
    return graph;
}

static CUgraphExec instantiate(CUgraph graph)
{
    CUgraphExec exec;
    CHECK(cuGraphInstantiate(&exec, graph, 0));
    return exec;
}

static CUgraph graph_that_sets(CUdeviceptr target)
{
    begin(c);
    CHECK(cuMemsetD8Async(target, 1, BYTES, c)); /* at: node */
    return end(c);
}

static void launch(CUgraph graph, CUstream stream)
{
    CHECK(cuGraphLaunch(instantiate(graph), stream));
}

static void post(void *semaphore)
{
    sem_post(semaphore);
}

static void post_with_status(CUstream stream, CUresult status, void *semaphore)
{
    REQUIRE(stream == a && !status);
    sem_post(semaphore);
}

static void order_by_value(uint32_t written, uint32_t awaited, unsigned test)
{
    FIRST(a);
    CHECK(cuStreamWriteValue32(a, spare, written, 0));
    CHECK(cuStreamWaitValue32(b, spare, awaited, test));
    SECOND(b);
}

static void do_nothing(void *unused)
{
    (void)unused;
}

static void set_columns(int start, int value, CUstream stream)
{
    CHECK(cuMemsetD2D8Async(data + start, 64, value, 32, 16, stream));
}

static void copy_batch(CUdeviceptr second_source, CUmemcpySrcAccessOrder access)
{
    CUdeviceptr targets[] = {spare, spare + BYTES}, sources[] = {data, second_source};
    CUmemcpyAttributes attributes = {.srcAccessOrder = access};
    size_t sizes[] = {BYTES, BYTES}, first = 0;
#if CUDA_VERSION >= 13000
    CHECK(cuMemcpyBatchAsync(targets, sources, sizes, 2, &attributes, &first, 1, a));
#else
    CHECK(cuMemcpyBatchAsync(targets, sources, sizes, 2, &attributes, &first, 1, &(size_t){0}, a));
#endif
}

static void fill_with(CUlaunchAttribute attribute, CUstream stream)
{
    CUlaunchConfig config = {1, 1, 1, COUNT, 1, 1, 0, stream, &attribute, 1};
    CHECK(cuLaunchKernelEx(&config, load_function("fill"), (void *[]){&data, &(uint32_t){7}, &(uint32_t){COUNT}},
                           NULL));
}

static CUgreenCtx green;

static CUstream green_stream(void)
{
    CUdevResource all;
    CUdevResourceDesc description;
    CUstream stream;
    CHECK(cuDeviceGetDevResource(0, &all, CU_DEV_RESOURCE_TYPE_SM));
    CHECK(cuDevResourceGenerateDesc(&description, &all, 1));
    CHECK(cuGreenCtxCreate(&green, description, 0, CU_GREEN_CTX_DEFAULT_STREAM));
    CHECK(cuGreenCtxStreamCreate(&stream, green, CU_STREAM_NON_BLOCKING, 0));
    return stream;
}

static CUmemGenericAllocationHandle physical;
static size_t granule;

static void map(void)
{
    CUmemAllocationProp properties = {.type = CU_MEM_ALLOCATION_TYPE_PINNED,
                                      .location = {CU_MEM_LOCATION_TYPE_DEVICE, 0}};
    if (!granule) {
        CHECK(cuMemGetAllocationGranularity(&granule, &properties, CU_MEM_ALLOC_GRANULARITY_MINIMUM));
        CHECK(cuMemAddressReserve(&data, granule, 0, 0, 0));
        CHECK(cuMemCreate(&physical, granule, &properties, 0));
    }
    CHECK(cuMemMap(data, granule, 0, physical, 0));
    CHECK(cuMemSetAccess(data, granule, &(CUmemAccessDesc){properties.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE},
                         1));
}

static const char *wanted;
static int found;

#define CASE(name) if (!strcmp(wanted, #name) && ++found)

static void streams_and_events(void)
{
    CUstream blocking = new_stream(CU_STREAM_DEFAULT), urgent;
    CUevent other = new_event();
    CASE(one_stream) {
        FIRST(a);
        SECOND(a);
    }
    CASE(two_streams) {
        FIRST(a);
        SECOND(b);
    }
    CASE(priority) {
        CHECK(cuStreamCreateWithPriority(&urgent, CU_STREAM_NON_BLOCKING, -1));
        FIRST(urgent);
        SECOND(b);
    }
    CASE(legacy_then_blocking) {
        FIRST(LEGACY);
        SECOND(blocking);
    }
    CASE(blocking_then_legacy) {
        FIRST(blocking);
        SECOND(NULL);
    }
    CASE(legacy_wait_is_a_barrier) {
        FIRST(blocking);
        order(c, LEGACY);
        SECOND(CU_STREAM_PER_THREAD);
    }
    CASE(legacy_then_non_blocking) {
        FIRST(LEGACY);
        SECOND(b);
    }
    CASE(legacy_of_two_threads) {
        in_thread(first_in_legacy);
        SECOND(NULL);
    }
    CASE(legacy_of_two_contexts) {
        FIRST(NULL);
        create_context(0);
        SECOND(NULL);
    }
    CASE(per_thread_then_legacy) {
        FIRST(CU_STREAM_PER_THREAD);
        SECOND(LEGACY);
    }
    CASE(per_thread_then_blocking) {
        FIRST(CU_STREAM_PER_THREAD);
        SECOND(blocking);
    }
    CASE(per_thread_of_two_threads) {
        in_thread(first_per_thread);
        SECOND(CU_STREAM_PER_THREAD);
    }
    CASE(stream_sync) {
        FIRST(a);
        CHECK(cuStreamSynchronize(a));
        SECOND(b);
    }
    CASE(stream_query) {
        FIRST(a);
        while (cuStreamQuery(a)) {
        }
        SECOND(b);
    }
    CASE(legacy_sync_covers_blocking) {
        FIRST(blocking);
        CHECK(cuStreamSynchronize(LEGACY));
        SECOND(b);
    }
    CASE(context_sync) {
        in_thread(first_per_thread);
        CHECK(cuCtxSynchronize());
        SECOND(b);
    }
    CASE(other_contexts_sync) {
        FIRST(a);
        create_context(0);
        CHECK(cuCtxSynchronize());
        CHECK(cuCtxSetCurrent(context));
        SECOND(b);
    }
    CASE(stream_destroyed) {
        FIRST(a);
        CHECK(cuStreamDestroy(a));
        SECOND(b);
    }
    CASE(record_and_wait) {
        FIRST(a);
        order(a, b);
        SECOND(b);
    }
    CASE(work_after_the_record) {
        order(a, b);
        FIRST(a);
        SECOND(b);
    }
    CASE(recorded_again_before_the_wait) {
        FIRST(a);
        CHECK(cuEventRecord(event, a));
        order(c, b);
        SECOND(b);
    }
    CASE(recorded_again_after_the_wait) {
        FIRST(a);
        order(a, b);
        CHECK(cuEventRecord(event, c));
        SECOND(b);
    }
    CASE(never_recorded) {
        FIRST(a);
        CHECK(cuEventSynchronize(event));
        SECOND(b);
    }
    CASE(wait_before_the_record) {
        CHECK(cuStreamWaitEvent(b, event, 0));
        FIRST(a);
        CHECK(cuEventRecord(event, a));
        SECOND(b);
    }
    CASE(double_buffer) {
        for (volatile int i = 0; i < 3; i++) {
            CHECK(cuStreamWaitEvent(a, other, 0));
            FIRST(a);
            order(a, b);
            SECOND(b);
            CHECK(cuEventRecord(other, b));
        }
    }
    CASE(event_query) {
        FIRST(a);
        CHECK(cuEventRecord(event, a));
        while (cuEventQuery(event)) {
        }
        SECOND(b);
    }
    CASE(not_ready) {
        CUfunction spin = load_function("spin");
        FIRST(a);
        CHECK(LAUNCH(spin, 1, a, &(uint64_t){900000000}));
        CHECK(cuEventRecord(event, a));
        EXPECT(cuEventQuery(event), CUDA_ERROR_NOT_READY);
        SECOND(b);
    }
    CASE(elapsed_time) {
        FIRST(a);
        CHECK(cuEventRecord(event, a));
        while (cuEventElapsedTime(&(float){0}, event, event)) {
        }
        SECOND(b);
    }
    CASE(event_destroyed) {
        FIRST(a);
        CHECK(cuEventRecord(event, a));
        CHECK(cuEventDestroy(event));
        SECOND(b);
    }
    CASE(interprocess_event) {
        CHECK(cuEventCreate(&other, CU_EVENT_INTERPROCESS | CU_EVENT_DISABLE_TIMING));
        FIRST(a);
        CHECK(cuStreamWaitEvent(b, other, 0));
        SECOND(b);
    }
    CASE(context_record) {
        FIRST(a);
        CHECK(cuCtxRecordEvent(context, event));
        CHECK(cuStreamWaitEvent(b, event, 0));
        SECOND(b);
    }
    CASE(context_wait) {
        FIRST(a);
        CHECK(cuEventRecord(event, a));
        CHECK(cuCtxWaitEvent(context, event));
        SECOND(b);
    }
    CASE(context_record_does_not_block) {
        FIRST(a);
        CHECK(cuCtxRecordEvent(context, event));
        SECOND(b);
    }
    CASE(green_record_covers_its_own) {
        FIRST(green_stream());
        CHECK(cuGreenCtxRecordEvent(green, event));
        CHECK(cuStreamWaitEvent(b, event, 0));
        SECOND(b);
    }
    CASE(green_record_covers_no_other) {
        green_stream();
        FIRST(a);
        CHECK(cuGreenCtxRecordEvent(green, event));
        CHECK(cuStreamWaitEvent(b, event, 0));
        SECOND(b);
    }
    CASE(primary_sync_covers_green) {
        FIRST(green_stream());
        CHECK(cuCtxSynchronize());
        SECOND(b);
    }
}

static void copies(void)
{
    CASE(large_pageable_upload) {
        FIRST(NULL);
        CHECK(cuMemcpyHtoD(spare, pageable, sizeof pageable));
        SECOND(b);
    }
    CASE(small_pageable_upload) {
        FIRST(NULL);
        CHECK(cuMemcpyHtoD(spare, pageable, BYTES));
        SECOND(b);
    }
    CASE(tail_of_pageable_upload) {
        CHECK(cuMemcpyHtoD(data, pageable, BYTES));
        SECOND(b);
    }
    CASE(pinned_upload) {
        CHECK(cuMemcpyHtoD(data, pinned, BYTES));
        SECOND(b);
    }
    CASE(download) {
        CHECK(cuMemcpyDtoH(pageable, data, BYTES));
        SECOND(b);
    }
    CASE(device_copy) {
        CHECK(cuMemcpyDtoD(spare, data, BYTES));
        SECOND(b);
    }
    CASE(host_copy) {
        FIRST(a);
        CHECK(cuMemcpyAsync((uintptr_t)pageable, (uintptr_t)pinned, BYTES, a));
        SECOND(b);
    }
    CASE(async_pageable_download) {
        CHECK(cuMemcpyDtoHAsync(pageable, data, BYTES, a));
        SECOND(b);
    }
    CASE(async_pageable_upload) {
        FIRST(a);
        CHECK(cuMemcpyHtoDAsync(spare, pageable, BYTES, a));
        SECOND(b);
    }
    CASE(batch_reads_during_the_call) {
        copy_batch(data, CU_MEMCPY_SRC_ACCESS_ORDER_DURING_API_CALL);
        SECOND(b);
    }
    CASE(async_pinned_download) {
        CHECK(cuMemcpyDtoHAsync(pinned, data, BYTES, a));
        SECOND(b);
    }
    CASE(pinned_buffer_in_use) {
        CHECK(cuMemcpyHtoDAsync(data, pinned, BYTES, a));
        CHECK(cuMemcpyDtoHAsync(pinned, spare, BYTES, b));
    }
    CASE(two_reads) {
        CHECK(cuMemcpyDtoHAsync(pinned, data, BYTES, a));
        CHECK(cuMemcpyDtoDAsync(spare, data, BYTES, b));
    }
    CASE(device_memset) {
        CHECK(cuMemsetD8(data, 1, BYTES));
        SECOND(b);
    }
    CASE(pinned_memset) {
        data = (uintptr_t)pinned;
        CHECK(cuMemsetD8(data, 1, BYTES));
        SECOND(b);
    }
    CASE(async_pinned_memset) {
        data = (uintptr_t)pinned;
        FIRST(a);
        SECOND(b);
    }
    CASE(equal_memsets) {
        FIRST(a);
        FIRST(b);
    }
    CASE(sync_memops) {
        CHECK(cuPointerSetAttribute(&(int){1}, CU_POINTER_ATTRIBUTE_SYNC_MEMOPS, data));
        CHECK(cuMemcpyDtoD(data, spare, BYTES));
        SECOND(b);
    }
    CASE(interleaved_columns) {
        set_columns(0, 1, a);
        set_columns(32, 2, b);
    }
    CASE(overlapping_columns) {
        set_columns(0, 1, a);
        set_columns(31, 2, b);
    }
    CASE(batch_in_stream_order) {
        FIRST(a);
        copy_batch(data, CU_MEMCPY_SRC_ACCESS_ORDER_STREAM);
        SECOND(a);
    }
    CASE(batch_of_dependent_copies) {
        copy_batch(spare, CU_MEMCPY_SRC_ACCESS_ORDER_STREAM);
    }
    CASE(batch_reads_at_any_time) {
        FIRST(a);
        copy_batch(data, CU_MEMCPY_SRC_ACCESS_ORDER_ANY);
    }
    CASE(free_of_other_memory) {
        FIRST(a);
        CHECK(cuMemFree(spare));
        SECOND(b);
    }
    CASE(free_of_pinned_memory) {
        FIRST(a);
        CHECK(cuMemFreeHost(pinned));
        SECOND(b);
    }
    CASE(module_load) {
        FIRST(a);
        load_module();
        SECOND(b);
    }
    CASE(allocation) {
        FIRST(a);
        device_buffer();
        SECOND(b);
    }
}

static void lifetimes(void)
{
    CASE(free_in_use) {
        FIRST(a);
        CHECK(cuMemFree(data));
    }
    CASE(free_of_pool_memory_in_use) {
        CHECK(cuMemAllocAsync(&data, BYTES, a));
        FIRST(a);
        CHECK(cuMemFree(data));
    }
    CASE(pool_in_order) {
        CHECK(cuMemAllocAsync(&data, BYTES, a));
        order(a, b);
        FIRST(b);
        order(b, c);
        CHECK(cuMemFreeAsync(data, c));
    }
    CASE(use_before_allocation) {
        CHECK(cuMemAllocAsync(&data, BYTES, a));
        FIRST(b);
    }
    CASE(free_before_allocation) {
        CHECK(cuMemAllocAsync(&data, BYTES, a));
        CHECK(cuMemFreeAsync(data, b));
    }
    CASE(free_before_use) {
        CHECK(cuMemAllocAsync(&data, BYTES, a));
        FIRST(a);
        CHECK(cuMemFreeAsync(data, b));
    }
    CASE(async_free_of_plain_memory) {
        FIRST(a);
        CHECK(cuMemFreeAsync(data, b));
    }
    CASE(kernel_after_free) {
        CUfunction fill = load_function("fill");
        CHECK(cuMemAllocAsync(&data, BYTES, a));
        CHECK(cuMemFreeAsync(data, a));
        CHECK(LAUNCH(fill, 1, a, &data, &(uint32_t){7}, &(uint32_t){0}));
    }
    CASE(address_given_out_again) {
        for (int i = 0; i < 2; i++) {
            CUstream own = i ? b : a;
            CHECK(cuMemAllocAsync(&data, BYTES, own));
            CHECK(cuMemsetD8Async(data, i, BYTES, own));
            CHECK(cuMemFreeAsync(data, own));
        }
    }
    CASE(unmap_in_use) {
        map();
        FIRST(a);
        CHECK(cuMemUnmap(data, granule));
    }
    CASE(replay_over_freed_memory) {
        CUgraphExec exec = instantiate(graph_that_sets(data));
        CHECK(cuMemFree(data));
        cuGraphLaunch(exec, a);
    }
    CASE(replay_after_mapping_again) {
        map();
        CUgraphExec exec = instantiate(graph_that_sets(data));
        CHECK(cuMemUnmap(data, granule));
        map();
        CHECK(cuGraphLaunch(exec, a));
    }
}

static void signals(void)
{
    sem_t finished;
    sem_init(&finished, 0, 0);
    CHECK(cuMemsetD8(spare, 0, BYTES));
    CHECK(cuCtxSynchronize());
    CASE(host_function_signals) {
        FIRST(a);
        CHECK(cuLaunchHostFunc(a, post, &finished));
        sem_wait(&finished);
        SECOND(b);
    }
    CASE(host_function_of_another_stream) {
        FIRST(a);
        CHECK(cuLaunchHostFunc(c, do_nothing, NULL));
        SECOND(b);
    }
    CASE(value_written_first) {
        FIRST(a);
        CHECK(cuStreamWriteValue32(a, spare, 1, 0));
        CHECK(cuStreamWaitValue32(b, spare, 1, 0));
        SECOND(b);
    }
    CASE(value_equal) {
        order_by_value(5, 5, CU_STREAM_WAIT_VALUE_EQ);
    }
    CASE(value_and) {
        order_by_value(6, 2, CU_STREAM_WAIT_VALUE_AND);
    }
    CASE(value_wraps_around) {
        order_by_value(1, 0x80000002, CU_STREAM_WAIT_VALUE_GEQ);
    }
    CASE(callback_signals) {
        FIRST(a);
        CHECK(cuStreamAddCallback(a, post_with_status, &finished, 0));
        sem_wait(&finished);
        SECOND(b);
    }
    CASE(value_awaited_first) {
        CHECK(cuStreamWaitValue32(b, spare, 1, 0));
        SECOND(b);
        FIRST(a);
        CHECK(cuStreamWriteValue32(a, spare, 1, 0));
    }
    CASE(value_reset_between_rounds) {
        for (int round = 0; round < 2; round++) {
            CHECK(cuMemsetD8(spare, 0, BYTES));
            CHECK(cuCtxSynchronize());
            FIRST(a);
            CHECK(cuStreamWriteValue32(a, spare, 1, 0));
            CHECK(cuStreamWaitValue32(b, spare, 1, 0));
            SECOND(b);
            CHECK(cuCtxSynchronize());
        }
    }
    CASE(flag_copied_to_the_host) {
        FIRST(a);
        CHECK(cuMemcpyDtoHAsync(pinned, spare, sizeof(uint32_t), a));
        SECOND(b);
    }
    CASE(status_copied_to_the_host) {
        FIRST(a);
        CHECK(cuMemcpyDtoHAsync(pinned, spare, 64, a));
        SECOND(b);
    }
    CASE(flag_in_a_kernels_structure) {
        CUfunction scale = load_function("scale");
        FIRST(a);
        CHECK(LAUNCH(scale, 1, a, &(struct scale_arguments){1, 1, (uint32_t *)spare, (uint32_t *)pinned}));
        SECOND(b);
    }
    CASE(kernel_may_wait_for_the_host) {
        CHECK(FILL(load_function("fill"), a, pinned));
        FIRST(a);
        SECOND(b);
    }
    CASE(kernel_has_waited_for_the_host) {
        CHECK(FILL(load_function("fill"), a, pinned));
        CHECK(cuStreamSynchronize(a));
        FIRST(a);
        SECOND(b);
    }
    CASE(value_written_too_early) {
        CHECK(cuStreamWriteValue32(a, spare, 1, 0));
        FIRST(a);
        CHECK(cuStreamWaitValue32(b, spare, 1, 0));
        SECOND(b);
    }
    CASE(value_without_barrier) {
        FIRST(a);
        CHECK(cuStreamWriteValue32(a, spare, 1, CU_STREAM_WRITE_VALUE_NO_MEMORY_BARRIER));
        CHECK(cuStreamWaitValue32(b, spare, 1, 0));
        SECOND(b);
    }
    CASE(value_from_elsewhere) {
        FIRST(a);
        CHECK(cuStreamWaitValue32(b, spare, 0, 0));
        SECOND(b);
    }
    CASE(completion_event) {
        CHECK(cuEventCreate(&event, CU_EVENT_DISABLE_TIMING));
        fill_with((CUlaunchAttribute){CU_LAUNCH_ATTRIBUTE_LAUNCH_COMPLETION_EVENT,
                                      .value.launchCompletionEvent = {event}},
                  a);
        CHECK(cuStreamWaitEvent(b, event, 0));
        SECOND(b);
    }
    CASE(programmatic_event) {
        CHECK(cuEventCreate(&event, CU_EVENT_DISABLE_TIMING));
        fill_with((CUlaunchAttribute){CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_EVENT, .value.programmaticEvent = {event}},
                  a);
        CHECK(cuStreamWaitEvent(b, event, 0));
        SECOND(b);
    }
    CASE(programmatic_launch) {
        FIRST(a);
        fill_with((CUlaunchAttribute){CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION,
                                      .value.programmaticStreamSerializationAllowed = 1},
                  a);
    }
}

static void kernels(void)
{
    CUfunction fill = load_function("fill"), add = load_function("_Z3addPKjS0_Pjj");
    CUdeviceptr half = data + BYTES / 2, out = device_buffer();
    CASE(kernel_and_memset) {
        FIRST(a);
        CHECK(FILL(fill, b, data));
    }
    CASE(untyped_kernels_on_fresh_memory) {
        CHECK(FILL(fill, a, data));
        CHECK(FILL(fill, b, data));
    }
    CASE(untyped_kernels_on_filled_memory) {
        FIRST(a);
        order(a, b);
        CHECK(FILL(fill, a, data));
        CHECK(FILL(fill, b, data));
    }
    CASE(kernels_may_share_a_flag) {
        FIRST(a);
        CHECK(FILL(fill, a, spare));
        CHECK(FILL(fill, b, spare));
        SECOND(b);
    }
    CASE(kernels_share_nothing) {
        FIRST(a);
        CHECK(FILL(fill, a, spare));
        CHECK(FILL(fill, b, out));
        SECOND(b);
    }
    CASE(shared_weights) {
        CHECK(LAUNCH(add, 1, a, &data, &data, &spare, &(uint32_t){1}));
        CHECK(LAUNCH(add, 1, b, &data, &data, &out, &(uint32_t){1}));
    }
    CASE(kernel_reads_a_kernels_output) {
        CHECK(LAUNCH(add, 1, a, &spare, &spare, &data, &(uint32_t){1}));
        CHECK(LAUNCH(add, 1, b, &data, &data, &out, &(uint32_t){1}));
    }
    CASE(tensors_of_one_block) {
        CHECK(LAUNCH(add, 1, a, &spare, &spare, &data, &(uint32_t){1}));
        CHECK(LAUNCH(add, 1, b, &spare, &spare, &half, &(uint32_t){1}));
    }
}

static void graphs(void)
{
    CUgraph graph;
    CUgraphExec exec;
    CUgraphNode first, second;
    CUDA_MEMSET_NODE_PARAMS set = {.dst = data, .value = 2, .elementSize = 1, .width = BYTES, .height = 1};
    CHECK(cuGraphCreate(&graph, 0));
    CASE(captured_work_does_not_run) {
        graph_that_sets(data);
        SECOND(b);
    }
    CASE(graph_and_stream) {
        launch(graph_that_sets(data), a);
        SECOND(b);
    }
    CASE(graph_in_its_stream) {
        SECOND(a);
        launch(graph_that_sets(data), a);
        SECOND(a);
    }
    CASE(captured_branches) {
        begin(a);
        order(a, b);
        FIRST(a);
        SECOND(b);
        order(b, a);
        launch(end(a), c);
    }
    CASE(captured_edge) {
        begin(a);
        FIRST(a);
        order(a, b);
        SECOND(b);
        order(b, a);
        launch(end(a), c);
    }
    CASE(one_exec_twice) {
        begin(a);
        FIRST(a);
        SECOND(a);
        exec = instantiate(end(a));
        CHECK(cuGraphLaunch(exec, a));
        CHECK(cuGraphLaunch(exec, b));
    }
    CASE(two_execs) {
        begin(a);
        FIRST(a);
        SECOND(a);
        graph = end(a);
        launch(graph, a);
        launch(graph, b);
    }
    CASE(upload_follows_launch) {
        exec = instantiate(graph_that_sets(data));
        CHECK(cuGraphLaunch(exec, a));
        CHECK(cuGraphUpload(exec, b));
        SECOND(b);
    }
    CASE(record_node) {
        begin(a);
        FIRST(a);
        CHECK(cuEventRecordWithFlags(event, a, CU_EVENT_RECORD_EXTERNAL));
        launch(end(a), a);
        CHECK(cuStreamWaitEvent(b, event, 0));
        SECOND(b);
    }
    CASE(sync_after_record_node) {
        begin(a);
        CHECK(cuEventRecordWithFlags(event, a, CU_EVENT_RECORD_EXTERNAL));
        FIRST(a);
        launch(end(a), a);
        CHECK(cuEventSynchronize(event));
        CHECK(cuCtxSynchronize());
        SECOND(b);
    }
    CASE(work_after_record_node) {
        begin(a);
        CHECK(cuEventRecordWithFlags(event, a, CU_EVENT_RECORD_EXTERNAL));
        FIRST(a);
        launch(end(a), a);
        CHECK(cuEventSynchronize(event));
        SECOND(b);
    }
    CASE(wait_node) {
        FIRST(a);
        CHECK(cuEventRecord(event, a));
        begin(b);
        CHECK(cuStreamWaitEvent(b, event, CU_EVENT_WAIT_EXTERNAL));
        SECOND(b);
        launch(end(b), b);
    }
    CASE(child_with_edge) {
        CHECK(cuGraphAddChildGraphNode(&first, graph, NULL, 0, graph_that_sets(data)));
        CHECK(cuGraphAddMemsetNode(&second, graph, &first, 1, &set, context));
        launch(graph, a);
    }
    CASE(child_without_edge) {
        CHECK(cuGraphAddChildGraphNode(&first, graph, NULL, 0, graph_that_sets(data)));
        CHECK(cuGraphAddMemsetNode(&second, graph, NULL, 0, &set, context));
        launch(graph, a);
    }
    CASE(node_added_after_instantiation) {
        graph = graph_that_sets(data);
        exec = instantiate(graph);
        CHECK(cuGraphAddMemsetNode(&second, graph, NULL, 0, &set, context));
        CHECK(cuGraphLaunch(exec, a));
    }
    CASE(disabled_node) {
        CHECK(cuGraphAddMemsetNode(&first, graph, NULL, 0, &set, context));
        exec = instantiate(graph);
        CHECK(cuGraphNodeSetEnabled(exec, first, 0));
        CHECK(cuGraphLaunch(exec, a));
        FIRST(b);
    }
    CASE(updated_away) {
        exec = instantiate(graph_that_sets(data));
        CHECK(cuGraphExecUpdate(exec, graph_that_sets(spare), &(CUgraphExecUpdateResultInfo){0}));
        CHECK(cuGraphLaunch(exec, a));
        SECOND(b);
    }
    CASE(updated_too_late) {
        exec = instantiate(graph_that_sets(data));
        CHECK(cuGraphLaunch(exec, a));
        CHECK(cuGraphExecUpdate(exec, graph_that_sets(spare), &(CUgraphExecUpdateResultInfo){0}));
        SECOND(b);
    }
    CASE(memory_nodes) {
        begin(a);
        CHECK(cuMemAllocAsync(&data, BYTES, a));
        FIRST(a);
        CHECK(cuMemFreeAsync(data, a));
        exec = instantiate(end(a));
        CHECK(cuGraphLaunch(exec, a));
        CHECK(cuGraphLaunch(exec, b));
    }
    CASE(free_node_too_early) {
        begin(a);
        CHECK(cuMemAllocAsync(&data, BYTES, a));
        order(a, b);
        FIRST(b);
        CHECK(cuMemFreeAsync(data, a));
        order(b, a);
        launch(end(a), a);
    }
    CASE(work_escapes_capture) {
        begin(a);
        FIRST(a);
        SECOND(b);
        end(a);
    }
    CASE(sync_in_capture) {
        begin(a);
        FAILS(cuStreamSynchronize(a)); /* at: sync_in_capture */
        FAILS(cuMemsetD8Async(data, 0, BYTES, a));
        FAILS(cuStreamEndCapture(a, &graph));
    }
    CASE(allocation_in_capture) {
        begin(a);
        FAILS(cuMemAlloc(&spare, BYTES)); /* at: allocation_in_capture */
        FAILS(cuStreamEndCapture(a, &graph));
    }
    CASE(unjoined_capture) {
        begin(a);
        order(a, b);
        FIRST(b); /* at: unjoined_capture */
        FAILS(cuStreamEndCapture(a, &graph));
    }
}

static void devices(void)
{
    if (strncmp(wanted, "peer_", 5) != 0)
        return;
    CUcontext peer = use_device(1);
    CUstream remote = new_stream(CU_STREAM_NON_BLOCKING);
    CUdeviceptr far = device_buffer();
    CHECK(cuCtxSetCurrent(context));
    CASE(peer_default_streams) {
        FIRST(NULL);
        use_device(1);
        CHECK(cuMemcpyPeerAsync(far, peer, data, context, BYTES, NULL));
    }
    CASE(peer_event) {
        FIRST(a);
        order(a, remote);
        CHECK(cuMemcpyPeerAsync(far, peer, data, context, BYTES, remote));
    }
    CASE(peer_copy_follows_source) {
        FIRST(NULL);
        use_device(1);
        CHECK(cuMemcpyPeer(far, peer, data, context, BYTES));
    }
    CASE(peer_copy_precedes_source) {
        use_device(1);
        CHECK(cuMemcpyPeer(far, peer, data, context, BYTES));
        use_device(0);
        SECOND(NULL);
    }
    CASE(peer_copy_and_non_blocking) {
        CHECK(cuMemcpyPeer(far, peer, data, context, BYTES));
        SECOND(b);
    }
}

static void annotations(void)
{
    const void *bytes = (void *)data;
    CASE(declared_order) {
        FIRST(a);
        cuaudit_signal(&a, a);
        cuaudit_wait(&a, b);
        SECOND(b);
    }
    CASE(declared_host_wait) {
        FIRST(a);
        cuaudit_signal(&a, a);
        cuaudit_host_wait(&a);
        SECOND(b);
    }
    CASE(declared_too_early) {
        cuaudit_signal(&a, a);
        FIRST(a);
        cuaudit_wait(&a, b);
        SECOND(b);
    }
    CASE(declared_in_capture) {
        begin(a);
        FIRST(a);
        cuaudit_signal(&a, a);
        SECOND(a);
        launch(end(a), a);
    }
    CASE(ignored) {
        cuaudit_ignore(bytes, BYTES);
        FIRST(a);
        SECOND(b);
    }
    CASE(ignored_in_part) {
        cuaudit_ignore(bytes, BYTES / 2);
        FIRST(a);
        SECOND(b);
    }
    CASE(suballocation_freed) {
        cuaudit_suballocate(bytes, BYTES);
        cuaudit_subfree(bytes); /* at: subfree */
        FIRST(a);
    }
    CASE(suballocation_kept_for_a_graph) {
        cuaudit_suballocate(bytes, BYTES);
        CUgraph graph = graph_that_sets(data);
        cuaudit_subfree(bytes);
        launch(graph, a);
    }
    CASE(suballocation_reused_early) {
        cuaudit_suballocate(bytes, BYTES);
        FIRST(a);
        cuaudit_subfree(bytes);
        cuaudit_suballocate(bytes, BYTES);
        SECOND(b);
    }
    CASE(suballocation_reused_in_order) {
        cuaudit_suballocate(bytes, BYTES);
        FIRST(a);
        cuaudit_subfree(bytes);
        cuaudit_suballocate(bytes, BYTES);
        SECOND(a);
    }
}

static void report(void)
{
    CASE(report) {
        FIRST(a);
        order(a, b);
        FIRST(a);                                          /* at: write */
        CHECK(cuMemcpyDtoHAsync(pinned, data + 8, 16, b)); /* at: read */
    }
}

int main(int argc, char **argv)
{
    void (*const groups[])(void) = {streams_and_events, copies, lifetimes, signals, kernels, graphs, devices,
                                    annotations,        report};
    wanted = argc > 1 ? argv[1] : "";
    set_up();
    for (size_t i = 0; !found && i < sizeof groups / sizeof *groups; i++)
        groups[i]();
    REQUIRE(found);
    cuCtxSynchronize(); /* It fails after a replay over freed memory. */
    return puts("ok") < 0;
}
