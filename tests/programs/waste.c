/* Programs that lose time, and ones that only look so. With FIXED set, each takes the advice that it should get.
 */
#include <pthread.h>
#include <stdbool.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "common.h"
#include "host_work.h"

enum {
    LARGE = 64 << 20
};

static bool fixed;
static CUmodule module;
static CUfunction spin, fill, add;
static CUstream a, b;
static CUdeviceptr one, two, three;
static void *pinned;

#define SPIN(stream, ms) CHECK(LAUNCH(spin, 1, stream, &(uint64_t){(uint64_t)(ms)*MS}))
#define ADD(stream, in, out) CHECK(LAUNCH(add, COUNT, stream, &(in), &(in), &(out), &(uint32_t){COUNT}))

static void set_up(void)
{
    fixed = getenv("FIXED");
    use_device(0);
    module = load_module();
    CHECK(cuModuleGetFunction(&spin, module, "spin"));
    CHECK(cuModuleGetFunction(&fill, module, "fill"));
    CHECK(cuModuleGetFunction(&add, module, "_Z3addPKjS0_Pjj"));
    a = new_stream(CU_STREAM_NON_BLOCKING);
    b = new_stream(CU_STREAM_NON_BLOCKING);
    one = device_buffer();
    two = device_buffer();
    three = device_buffer();
    CHECK(cuMemAllocHost(&pinned, BYTES));
}

static void finish(void)
{
    CHECK(cuCtxSynchronize());
}

/* Stream b waits for all of stream a, and then works on `source`. */
static void wait_for_stream(CUdeviceptr source, void (*between)(void))
{
    CUevent early = new_event(), late = new_event();
    CHECK(FILL(fill, a, one)); /* at: early */
    CHECK(cuEventRecord(early, a));
    SPIN(a, 40);
    CHECK(FILL(fill, a, two));
    if (between)
        between();
    CHECK(cuEventRecord(late, a));
    CHECK(cuStreamWaitEvent(b, fixed ? early : late, 0)); /* at: wait */
    CUdeviceptr out = device_buffer();
    ADD(b, source, out); /* at: consumer */
    SPIN(b, 40);
    finish();
}

static void needless_wait(void)
{
    set_up();
    wait_for_stream(three, NULL);
}

static void wait_too_late(void)
{
    set_up();
    wait_for_stream(one, NULL);
}

static void needed_wait(void)
{
    set_up();
    wait_for_stream(two, NULL);
}

/* The last kernel was given the start of the buffer, and may have written all of it. */
static void needed_wait_for_an_inner_piece(void)
{
    set_up();
    CHECK(cuMemAlloc(&two, (size_t)4 * BYTES));
    wait_for_stream(two + (size_t)2 * BYTES, NULL);
}

static void do_nothing(void *data)
{
    (void)data;
}

static void queue_host_function(void)
{
    CHECK(cuLaunchHostFunc(a, do_nothing, NULL));
}

static void wait_behind_a_host_function(void)
{
    set_up();
    wait_for_stream(three, queue_host_function);
}

static void queue_collective(void)
{
    CUmodule collectives;
    static CUfunction reduce;
    if (reduce) {
        CHECK(LAUNCH(reduce, 1, a, NULL));
        return;
    }
    CHECK(cuModuleLoadData(
        &collectives, ".version 7.0\n.target sm_75\n.address_size 64\n.visible .entry ncclDevKernel() { ret; }"));
    CHECK(cuModuleGetFunction(&reduce, collectives, "ncclDevKernel"));
}

static void wait_behind_a_collective(void)
{
    set_up();
    queue_collective();
    wait_for_stream(three, queue_collective);
}

static void upload_global(void)
{
    CUdeviceptr table;
    CHECK(cuModuleGetGlobal(&table, NULL, module, "table"));
    CHECK(cuMemcpyHtoDAsync(table, pinned, sizeof(uint32_t), a));
}

/* Any kernel may read a global. */
static void wait_behind_a_global(void)
{
    set_up();
    wait_for_stream(three, upload_global);
}

static void kernels_in_line(unsigned blocks)
{
    set_up();
    void *arguments[] = {&(uint64_t){(uint64_t)30 * MS}};
    CHECK(cuLaunchKernel(spin, blocks, 1, 1, COUNT, 1, 1, 0, a, arguments, NULL));
    CHECK(cuLaunchKernel(spin, blocks, 1, 1, COUNT, 1, 1, 0, fixed ? b : a, arguments, NULL)); /* at: second */
    finish();
}

static void small_kernels_in_line(void)
{
    kernels_in_line(1);
}

static void full_kernels_in_line(void)
{
    kernels_in_line(4096);
}

static void default_stream(void)
{
    set_up();
    for (int job = 0; job < 3; job++) {
        CUstream stream = new_stream(CU_STREAM_DEFAULT);
        CUdeviceptr data = device_buffer();
        CHECK(cuMemsetD8Async(data, 0, BYTES, fixed ? stream : NULL)); /* at: barrier */
        CHECK(FILL(fill, stream, data));
        SPIN(stream, 20);
    }
    finish();
}

static void shared_queues(void)
{
    enum {
        STREAMS = 16
    };
    CUstream streams[STREAMS];
    set_up();
    for (int i = 0; i < STREAMS; i++)
        streams[i] = new_stream(CU_STREAM_NON_BLOCKING);
    for (int i = 0; i < 3 * STREAMS; i++)
        SPIN(streams[fixed ? i % STREAMS : i / 3], 20); /* at: queued */
    finish();
}

enum stall {
    BY_FREE,
    BY_DEVICE_WAIT,
    BY_COPY
};

static void requests(enum stall stall)
{
    set_up();
    SPIN(stall == BY_COPY ? new_stream(CU_STREAM_DEFAULT) : a, 60);
    for (int request = 0; request < 2; request++) {
        CUdeviceptr scratch = device_buffer();
        if (stall == BY_COPY && !fixed)
            CHECK(cuMemcpyHtoD(scratch, pinned, BYTES)); /* at: blocking */
        SPIN(b, 20);
        CHECK(FILL(fill, b, scratch));
        CHECK(cuMemcpyDtoHAsync(pinned, scratch, BYTES, b));
        CHECK(stall == BY_DEVICE_WAIT && !fixed ? cuCtxSynchronize() : cuStreamSynchronize(b)); /* at: device */
        if (stall == BY_FREE && !fixed)
            CHECK(cuMemFree(scratch)); /* at: free */
    }
    finish();
}

static void stalling_free(void)
{
    requests(BY_FREE);
}

static void device_wide_wait(void)
{
    requests(BY_DEVICE_WAIT);
}

static void blocking_copy(void)
{
    requests(BY_COPY);
}

static void steps(void (*after_step)(void))
{
    set_up();
    for (int step = 0; step < 6; step++) {
        work_on_host(8);
        CHECK(
            cuLaunchKernel(spin, 4096, 1, 1, COUNT, 1, 1, 0, a, (void *[]){&(uint64_t){(uint64_t)10 * MS}}, NULL));
        CHECK(FILL(fill, a, one)); /* at: step */
        after_step();
    }
    finish();
}

static void synchronize(void)
{
    if (!fixed)
        CHECK(cuStreamSynchronize(a)); /* at: sync */
}

static void sync_every_step(void)
{
    steps(synchronize);
}

static void hand_over(void)
{
    synchronize();
    ADD(b, one, two); /* at: other */
}

static void sync_for_another_stream(void)
{
    steps(hand_over);
}

static void time_step(void)
{
    CUevent begun = new_event(), ended = new_event();
    CHECK(cuEventRecord(begun, a));
    CHECK(cuEventRecord(ended, a));
    synchronize();
    CHECK(cuEventElapsedTime(&(float){0}, begun, ended));
}

static void sync_for_a_timer(void)
{
    steps(time_step);
}

static void write_pinned(void)
{
    CHECK(FILL(fill, a, pinned));
    synchronize();
}

static void sync_for_mapped_memory(void)
{
    steps(write_pinned);
}

static void export_once(void)
{
    CHECK(cuIpcGetMemHandle(&(CUipcMemHandle){0}, one));
    synchronize();
}

static void sync_for_another_process(void)
{
    steps(export_once);
}

static void read_back(void)
{
    CHECK(cuMemcpyDtoHAsync(pinned, one, sizeof(float), a)); /* at: readback */
    synchronize();
}

static void readback_every_step(void)
{
    steps(read_back);
}

static void second_sync(void)
{
    set_up();
    SPIN(a, 1);
    CHECK(cuCtxSynchronize());
    CHECK(cuStreamSynchronize(a)); /* at: implied */
    SPIN(a, 1);
    finish();
}

static void sync_twice(void)
{
    synchronize();
    CHECK(FILL(fill, a, two));
    CHECK(cuCtxSynchronize()); /* at: hidden */
}

static void one_sync_hides_another(void)
{
    steps(sync_twice);
}

static void sync_work_and_sync(void)
{
    synchronize();
    SPIN(a, 3);
    work_on_host(2);
    CHECK(cuCtxSynchronize());
}

static void busy_between_syncs(void)
{
    steps(sync_work_and_sync);
}

static void query_and_hand_over(void)
{
    synchronize();
    (void)cuStreamQuery(a);
    CHECK(FILL(fill, a, three));
    work_on_host(1);
    (void)cuStreamQuery(a);
    ADD(b, one, two); /* at: queried */
}

static void sync_before_a_query(void)
{
    steps(query_and_hand_over);
}

static void sync_after_a_lucky_query(void)
{
    set_up();
    CHECK(FILL(fill, a, pinned));
    work_on_host(5);
    CHECK(cuStreamQuery(a));
    synchronize();
}

static void *wait_elsewhere(void *unused)
{
    use_device(0);
    finish();
    return unused;
}

static void write_pinned_for_two(void)
{
    pthread_t thread;
    CHECK(FILL(fill, a, pinned));
    CHECK(pthread_create(&thread, NULL, wait_elsewhere, NULL));
    work_on_host(4);
    synchronize();
    CHECK(pthread_join(thread, NULL));
}

static void sync_in_two_threads(void)
{
    steps(write_pinned_for_two);
}

static void kernels_for_another_process(void)
{
    set_up();
    CHECK(cuIpcGetMemHandle(&(CUipcMemHandle){0}, one));
    for (int job = 0; job < 4; job++)
        SPIN(a, 10);
    synchronize();
}

static void timed_rounds(int rounds, void (*work)(void))
{
    set_up();
    CUevent begun = new_event(), ended = new_event();
    for (int round = 0; round < rounds; round++) {
        work_on_host(20);
        CHECK(cuEventRecord(begun, a));
        work();
        CHECK(cuEventRecord(ended, a));
        CHECK(cuEventSynchronize(ended));
        CHECK(cuEventElapsedTime(&(float){0}, begun, ended));
    }
}

static void spin_in_line(void)
{
    for (int job = 0; job < 4; job++)
        SPIN(a, 10);
}

static void timed_kernels(void)
{
    timed_rounds(1, spin_in_line);
}

static void spin_and_join(void)
{
    CUevent done = new_event();
    SPIN(b, 30);
    CHECK(cuEventRecord(done, b));
    CHECK(cuStreamWaitEvent(a, done, 0));
}

static void timed_join(void)
{
    timed_rounds(2, spin_and_join);
}

static void syncs_before_a_gather(void)
{
    set_up();
    CUdeviceptr whole;
    CHECK(cuMemAlloc(&whole, (size_t)4 * BYTES));
    for (size_t job = 0; job < 4; job++) {
        CUdeviceptr piece = whole + job * BYTES;
        a = new_stream(CU_STREAM_NON_BLOCKING);
        SPIN(a, 20);
        CHECK(FILL(fill, a, piece)); /* at: piece */
        synchronize();
    }
    ADD(b, whole, two); /* at: gather */
    finish();
}

static void read_after_sync(void)
{
    synchronize();
    CHECK(cuMemcpyDtoH(pinned, one, sizeof(float))); /* at: late */
}

static void readback_after_a_sync(void)
{
    steps(read_after_sync);
}

static void read_back_twice(void)
{
    read_back();
    CHECK(cuMemcpyDtoHAsync((float *)pinned + 1, two, sizeof(float), a)); /* at: again */
    CHECK(cuStreamSynchronize(a));
}

static void two_readbacks(void)
{
    steps(read_back_twice);
}

static void host_functions_in_many_streams(void)
{
    CUstream streams[2000];
    set_up();
    for (int round = 0; round < 8; round++) {
        for (size_t i = 0; i < sizeof streams / sizeof *streams; i++) {
            streams[i] = round ? streams[i] : new_stream(CU_STREAM_NON_BLOCKING);
            CHECK(LAUNCH(spin, 1, streams[i], &(uint64_t){0}));
            CHECK(cuLaunchHostFunc(streams[i], do_nothing, NULL));
        }
        finish();
    }
}

static void use_texture(void)
{
    CUtexObject texture;
    CUDA_RESOURCE_DESC memory = {CU_RESOURCE_TYPE_LINEAR, .res.linear = {two, CU_AD_FORMAT_FLOAT, 1, BYTES}};
    CHECK(cuTexObjectCreate(&texture, &memory, &(CUDA_TEXTURE_DESC){0}, NULL));
    SPIN(a, 1);
    synchronize();
    CHECK(cuTexObjectDestroy(texture));
}

static void sync_for_a_texture(void)
{
    steps(use_texture);
}

static void frees_after_one_kernel(void)
{
    set_up();
    SPIN(a, 1);
    for (int request = 0; request < 5; request++)
        CHECK(cuMemFree(device_buffer()));
    SPIN(a, 1);
    finish();
}

static void pageable_batches(void)
{
    set_up();
    char *host = calloc(LARGE, 1);
    CHECK(cuMemAlloc(&one, LARGE));
    CHECK(fixed ? cuMemHostRegister(host, LARGE, 0) : 0);
    for (int step = 0; step < 12; step++) {
        *host = (char)step;
        CHECK(cuMemcpyHtoDAsync(one, host, LARGE, a)); /* at: pageable */
        CHECK(FILL(fill, a, one));
    }
    finish();
}

static void word_by_word(void)
{
    set_up();
    size_t piece = fixed ? BYTES : 1;
    for (size_t at = 0; at < BYTES; at += piece)
        CHECK(cuMemcpyHtoDAsync(one + at, (char *)pinned + at, piece, a)); /* at: small */
    finish();
}

static void staged_copies(void)
{
    CUcontext other = use_device(1);
    CUdeviceptr from, to;
    CHECK(cuMemAlloc(&to, LARGE));
    set_up();
    CHECK(cuMemAlloc(&from, LARGE));
    CHECK(fixed ? cuCtxEnablePeerAccess(other, 0) : 0);
    SPIN(a, 900); /* The stand-in moves the bytes inside the call, so the host needs a lead. */
    for (int step = 0; step < 16; step++)
        CHECK(cuMemcpyDtoDAsync(to, from, LARGE, a)); /* at: staged */
    finish();
}

static char pageable[4 * BYTES];

/* It is too large to be a readback. */
static void download_to_pageable(void)
{
    static CUdeviceptr result;
    CHECK(result ? 0 : cuMemAlloc(&result, sizeof pageable));
    CHECK(cuMemcpyDtoHAsync(pageable, result, sizeof pageable, a));
    synchronize();
}

static void sync_for_a_pageable_download(void)
{
    steps(download_to_pageable);
}

static void upload_from_pageable(void)
{
    CHECK(cuMemcpyHtoDAsync(one, pageable, BYTES, a));
    synchronize();
}

static void sync_for_a_pageable_upload(void)
{
    steps(upload_from_pageable);
}

static void free_and_synchronize(void)
{
    CHECK(FILL(fill, a, pinned));
    CHECK(cuMemFree(device_buffer()));
    synchronize();
}

static void sync_after_a_free(void)
{
    steps(free_and_synchronize);
}

static void wait_for_another_process(void)
{
    CUevent event;
    set_up();
    CHECK(cuEventCreate(&event, CU_EVENT_INTERPROCESS | CU_EVENT_DISABLE_TIMING));
    CHECK(FILL(fill, a, one));
    CHECK(cuEventSynchronize(event));
    CHECK(FILL(fill, a, two));
    finish();
}

static void in_a_process(void (*scenario)(void))
{
    int status;
    if (!fork()) {
        scenario();
        exit(0);
    }
    REQUIRE(wait(&status) > 0 && !status);
}

static void wait_that_one_process_needs(void)
{
    in_a_process(needless_wait);
    in_a_process(needed_wait);
}

static void wait_that_no_process_needs(void)
{
    in_a_process(needless_wait);
    in_a_process(needless_wait);
}

static void sync_that_one_process_needs(void)
{
    in_a_process(sync_every_step);
    in_a_process(sync_for_mapped_memory);
}

static void first_launch_behind(void (*produce)(void))
{
    set_up();
    produce();
    ADD(b, one, two);
    SPIN(b, 40);
    finish();
}

static void hand_over_by_value(void)
{
    CHECK(FILL(fill, a, one));
    SPIN(a, 40);
    CHECK(cuStreamWriteValue32(a, three, 1, 0));
    CHECK(cuStreamWaitValue32(b, three, 1, 0));
}

static void first_launch_behind_a_value(void)
{
    first_launch_behind(hand_over_by_value);
}

static void hand_over_in_a_graph(void)
{
    CUevent made = new_event();
    CUgraph graph;
    CUgraphExec exec;
    CHECK(cuStreamBeginCapture(a, CU_STREAM_CAPTURE_MODE_GLOBAL));
    CHECK(FILL(fill, a, one));
    SPIN(a, 40);
    CHECK(cuEventRecordWithFlags(made, a, CU_EVENT_RECORD_EXTERNAL));
    CHECK(cuStreamEndCapture(a, &graph));
    CHECK(cuGraphInstantiate(&exec, graph, 0));
    CHECK(cuGraphLaunch(exec, a));
    CHECK(cuStreamWaitEvent(b, made, 0));
}

static void first_launch_behind_a_graph(void)
{
    first_launch_behind(hand_over_in_a_graph);
}

/* Given an address, `spin` takes a second, and seems to use that memory. */
static void two_buffers_in_turn(void)
{
    set_up();
    CUevent made = new_event(), used[] = {new_event(), new_event()};
    for (int round = 0; round < 10; round++) {
        CUdeviceptr buffer = round % 2 ? one : two;
        CHECK(fixed && round > 1 ? cuStreamWaitEvent(b, used[round % 2], 0) : 0);
        CHECK(LAUNCH(spin, 1, fixed ? b : a, &buffer)); /* at: produce */
        CHECK(fixed ? cuEventRecord(made, b) || cuStreamWaitEvent(a, made, 0) : 0);
        CHECK(LAUNCH(spin, 1, a, &buffer)); /* at: consume */
        CHECK(fixed ? cuEventRecord(used[round % 2], a) : 0);
    }
    finish();
}

static void two_buffers_in_short_epochs(void)
{
    set_up();
    for (int round = 0; round < 10; round++) {
        CUdeviceptr buffer = round % 5 % 2 ? one : two;
        CHECK(LAUNCH(spin, 1, a, &buffer));
        CHECK(LAUNCH(spin, 1, a, &buffer));
    }
    finish();
}

static void one_line_in_two_streams(void)
{
    set_up();
    for (int job = 0; job < 2; job++) {
        SPIN(job ? a : b, 15);
        SPIN(job ? a : b, 15);
    }
    finish();
}

static void rows_used_one_by_one(void)
{
    set_up();
    CHECK(cuMemAlloc(&one, sizeof pageable));
    CHECK(cuMemAllocHost(&pinned, sizeof pageable));
    for (int round = 0; round < 3; round++) {
        SPIN(NULL, 20);
        for (int row = 0; row < 8; row++) {
            CHECK(cuMemcpyDtoH(pinned, one, sizeof pageable));
            work_on_host(2);
        }
    }
    SPIN(NULL, 1);
    finish();
}

static void tiny_pageable_upload(void)
{
    static char table[448];
    set_up();
    SPIN(a, 1);
    finish();
    CHECK(cuMemcpyHtoD(one, table, sizeof table)); /* at: tiny */
    SPIN(NULL, 1);
    finish();
}

enum {
    STEPS = 50,
    LAYERS = 20
};

static void run_layers(uint64_t kernel_ns)
{
    for (int layer = 0; layer < LAYERS; layer++) {
        work_on_host(0.02);
        CHECK(LAUNCH(spin, 1, a, &kernel_ns)); /* at: layer */
    }
}

static void short_launches(void)
{
    set_up();
    for (int step = 0; step < STEPS; step++) {
        CHECK(FILL(fill, a, one));
        run_layers(1000);
        if (getenv("READ"))
            CHECK(cuMemcpyDtoH(pinned, two, 4)); /* at: obstacle */
    }
    finish();
}

static void long_launches(void)
{
    set_up();
    for (int step = 0; step < STEPS; step++) {
        CHECK(FILL(fill, a, one));
        run_layers(100 * 1000);
    }
    finish();
}

/* Each layer has weights of its own. The first step is slow, and every tenth logs. */
static void training(void)
{
    set_up();
    CUdeviceptr weights[LAYERS];
    for (int layer = 0; layer < LAYERS; layer++)
        weights[layer] = device_buffer();
    double start_ms = 0;
    int steps = getenv("LONG") ? 20 * STEPS : STEPS;
    for (int step = 0; step <= steps; step++) {
        start_ms = step == 1 ? now_ms() : start_ms;
        SPIN(a, 1); /* at: training */
        for (int layer = 0; layer < LAYERS; layer++) {
            CHECK(FILL(fill, a, weights[layer]));
            ADD(a, weights[layer], one);
        }
        if (step % 10 == 9)
            CHECK(FILL(fill, a, two));
        CHECK(cuStreamSynchronize(a));
        work_on_host(step ? fixed ? 1 : 3 : 50);
    }
    printf("step_ms=%f\n", (now_ms() - start_ms) / steps);
}

/* Several stretches without a wait, and then several of readbacks. */
static void late_readbacks(void)
{
    set_up();
    int scale = getenv("SHORT") ? 10 : 1000;
    for (int i = 0; i < 300 * scale; i++)
        CHECK(LAUNCH(spin, 1, a, &(uint64_t){20000}));
    finish();
    for (int i = 0; i < 200 * scale; i++) {
        work_on_host(0.01);
        CHECK(LAUNCH(spin, 1, NULL, &(uint64_t){20000}));
        CHECK(cuMemcpyDtoH(pinned, one, 4)); /* at: last phase */
    }
    finish();
}

static void buffer_for_each_step(void)
{
    set_up();
    for (int step = 0; step < STEPS; step++) {
        CHECK(cuMemAlloc(&one, LARGE)); /* at: churned */
        CHECK(FILL(fill, a, one));
        CHECK(cuStreamSynchronize(a));
        CHECK(cuMemFree(one)); /* at: churn */
    }
}

static void uneven_pieces(void)
{
    set_up();
    CHECK(cuMemAlloc(&one, LARGE));
    CHECK(cuMemAllocHost(&pinned, LARGE));
    for (size_t i = 0; i < 400; i++)
        CHECK(cuMemcpyHtoD(one + i * BYTES, pinned, i ? BYTES : 64 * BYTES));
    SPIN(NULL, 1);
    finish();
}

/* The fix gains half a percent. */
static void short_waits_for_long_kernels(void)
{
    set_up();
    for (int step = 0; step < 10; step++) {
        SPIN(a, 20);
        CHECK(cuStreamSynchronize(a));
        work_on_host(0.1);
    }
}

static void readback_behind_a_long_queue(void)
{
    set_up();
    for (int step = 0; step < 6; step++) {
        for (int layer = 0; layer < 500; layer++)
            CHECK(LAUNCH(spin, 1, NULL, &(uint64_t){MS / 10}));
        CHECK(cuMemcpyDtoH(pinned, one, 4));
        work_on_host(5);
    }
}

MAIN(SCENARIO(short_waits_for_long_kernels), SCENARIO(readback_behind_a_long_queue), SCENARIO(short_launches),
     SCENARIO(long_launches), SCENARIO(training), SCENARIO(late_readbacks), SCENARIO(buffer_for_each_step),
     SCENARIO(tiny_pageable_upload), SCENARIO(uneven_pieces), SCENARIO(sync_for_a_pageable_download),
     SCENARIO(sync_for_a_pageable_upload), SCENARIO(sync_after_a_free), SCENARIO(wait_for_another_process),
     SCENARIO(wait_that_one_process_needs), SCENARIO(wait_that_no_process_needs),
     SCENARIO(sync_that_one_process_needs), SCENARIO(first_launch_behind_a_value),
     SCENARIO(first_launch_behind_a_graph), SCENARIO(two_buffers_in_turn), SCENARIO(rows_used_one_by_one),
     SCENARIO(two_buffers_in_short_epochs), SCENARIO(one_line_in_two_streams), SCENARIO(needless_wait),
     SCENARIO(wait_too_late), SCENARIO(needed_wait), SCENARIO(needed_wait_for_an_inner_piece),
     SCENARIO(wait_behind_a_host_function), SCENARIO(wait_behind_a_collective), SCENARIO(wait_behind_a_global),
     SCENARIO(small_kernels_in_line), SCENARIO(full_kernels_in_line), SCENARIO(default_stream),
     SCENARIO(shared_queues), SCENARIO(stalling_free), SCENARIO(device_wide_wait), SCENARIO(blocking_copy),
     SCENARIO(sync_every_step), SCENARIO(sync_for_another_stream), SCENARIO(sync_for_a_timer),
     SCENARIO(sync_for_mapped_memory), SCENARIO(sync_for_another_process), SCENARIO(readback_every_step),
     SCENARIO(second_sync), SCENARIO(one_sync_hides_another), SCENARIO(pageable_batches), SCENARIO(word_by_word),
     SCENARIO(staged_copies), SCENARIO(frees_after_one_kernel), SCENARIO(sync_for_a_texture),
     SCENARIO(host_functions_in_many_streams), SCENARIO(readback_after_a_sync), SCENARIO(two_readbacks),
     SCENARIO(syncs_before_a_gather), SCENARIO(kernels_for_another_process), SCENARIO(timed_kernels),
     SCENARIO(timed_join), SCENARIO(sync_after_a_lucky_query), SCENARIO(sync_in_two_threads),
     SCENARIO(sync_before_a_query), SCENARIO(busy_between_syncs))
