/* A correct server, whose requests lean on all kinds of order. Its arguments are commands, some as NAME=NUMBER. */
#include <cudaProfiler.h>
#include <fcntl.h>
#include <nvtx3/nvToolsExt.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

#include "common.h"

enum {
    STEPS_IN_REQUEST = 13
};

static CUcontext context;
static CUstream front, back;
static CUevent handed, done;
static CUdeviceptr data, reply, scratch;
static CUfunction fill;
static CUgraphExec exec;
static pthread_t aside;
static uint64_t own_count, *volatile steps_taken = &own_count;

/* One driver call each, so that a window or a kill can fall between any two. */
static void take_step(void)
{
    uint64_t step = *steps_taken % STEPS_IN_REQUEST;
    if (step == 0)
        nvtxRangePushA("request");
    CHECK(step == 0    ? cuMemAllocAsync(&scratch, BYTES, front)
          : step == 1  ? cuMemsetD8Async(data, 1, BYTES, front)
          : step == 2  ? cuEventCreate(&handed, CU_EVENT_DISABLE_TIMING)
          : step == 3  ? cuEventRecord(handed, front)
          : step == 4  ? cuStreamWaitEvent(back, handed, 0)
          : step == 5  ? FILL(fill, back, scratch)
          : step == 6  ? cuMemcpyDtoDAsync(reply, data, BYTES, back)
          : step == 7  ? cuGraphLaunch(exec, back)
          : step == 8  ? cuEventRecord(done, back)
          : step == 9  ? cuStreamWaitEvent(front, done, 0)
          : step == 10 ? cuMemFreeAsync(scratch, front)
          : step == 11 ? cuEventDestroy(handed)
                       : cuStreamSynchronize(front));
    if (step == STEPS_IN_REQUEST - 1)
        nvtxRangePop();
    ++*steps_taken;
}

static void set_up(void)
{
    CUgraph graph;
    context = use_device(0);
    front = new_stream(CU_STREAM_NON_BLOCKING);
    back = new_stream(CU_STREAM_NON_BLOCKING);
    done = new_event();
    CHECK(cuMemAlloc(&data, BYTES)); /* at: data */
    reply = device_buffer();
    fill = load_function("fill");
    CHECK(cuStreamBeginCapture(back, CU_STREAM_CAPTURE_MODE_GLOBAL));
    CHECK(cuMemsetD8Async(data, 2, BYTES, back)); /* at: node */
    CHECK(cuStreamEndCapture(back, &graph));
    CHECK(cuGraphInstantiate(&exec, graph, 0));
    CHECK(cuGraphDestroy(graph));
}

static void *take_steps(void *count)
{
    CHECK(cuCtxSetCurrent(context));
    for (long i = 0; i < *(long *)count; i++)
        take_step();
    return NULL;
}

static void steps(long count)
{
    take_steps(&count);
}

static void steps_in_thread(long count)
{
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, take_steps, &count));
    CHECK(pthread_join(thread, NULL));
}

static void finish_request(void *unused)
{
    (void)unused;
    steps(STEPS_IN_REQUEST - 1);
}

/* The key is younger than the shim's, so its destructor runs after the shim's. */
static void *leave_request_to_destructor(void *unused)
{
    pthread_key_t key;
    CHECK(pthread_key_create(&key, finish_request));
    CHECK(pthread_setspecific(key, &context));
    steps(1);
    return unused;
}

static void capture_and_discard(void)
{
    CUgraph graph;
    CHECK(cuStreamBeginCapture(back, CU_STREAM_CAPTURE_MODE_GLOBAL));
    CHECK(cuMemsetD8Async(data, 2, BYTES, back));
    CHECK(cuStreamEndCapture(back, &graph));
    CHECK(cuGraphDestroy(graph));
}

static void request_in_open_range(void)
{
    nvtxRangePushA("open");
    steps(STEPS_IN_REQUEST);
}

static void race(void)
{
    CHECK(cuGraphLaunch(exec, back));
    CHECK(cuMemsetD8Async(data, 3, BYTES, front)); /* at: race */
    CHECK(cuCtxSynchronize());
}

/* The wait makes `back` follow the first memset, which is issued later. */
static void wait_for_flag(void)
{
    CHECK(cuMemsetD32(reply, 0, 1));
    CHECK(cuCtxSynchronize());
    CHECK(cuStreamWaitValue32(back, reply, 1, 0));
}

static void raise_flag(void)
{
    CHECK(cuMemsetD8Async(data, 4, BYTES, front));
    CHECK(cuStreamWriteValue32(front, reply, 1, 0));
    CHECK(cuMemsetD8Async(data, 5, BYTES, back));
    CHECK(cuCtxSynchronize());
}

static void hang(long seconds)
{
    CUfunction spin = load_function("spin");
    CHECK(FILL(fill, front, reply));
    for (long i = 0; i < seconds; i++)
        CHECK(LAUNCH(spin, 1, back, &(uint64_t){1000000000})); /* at: spin */
    CHECK(cuStreamSynchronize(back));                          /* at: hang */
}

/* A copy to pageable memory waits for its stream, whatever its name says. */
static void hang_in_copy(long seconds)
{
    static char pageable[BYTES];
    CUfunction spin = load_function("spin");
    while (seconds--)
        CHECK(LAUNCH(spin, 1, back, &(uint64_t){1000000000}));
    CHECK(cuMemcpyDtoHAsync(pageable, reply, BYTES, back)); /* at: pageable reply */
}

static void *hang_in_thread(void *seconds)
{
    CHECK(cuCtxSetCurrent(context));
    hang((long)seconds);
    return NULL;
}

/* The count outlives any end of this process. */
static void count_in_file(void)
{
    int fd = open("steps", O_RDWR);
    steps_taken = mmap(NULL, sizeof *steps_taken, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    REQUIRE(steps_taken != MAP_FAILED);
    close(fd);
}

static void encode_tensor_map(void)
{
    CUtensorMap map __attribute__((aligned(128)));
    CHECK(cuTensorMapEncodeTiled(&map, CU_TENSOR_MAP_DATA_TYPE_UINT32, 1, (void *)data, &(cuuint64_t){COUNT},
                                 &(cuuint64_t){0}, &(cuuint32_t){8}, &(cuuint32_t){1}, 0, 0, 0, 0));
}

/* Its capture's calls are never deleted, and each replay has a time for each node. */
static void replay_wide_graph(long replays)
{
    CUgraph graph;
    CUgraphExec wide;
    CHECK(cuStreamBeginCapture(front, CU_STREAM_CAPTURE_MODE_GLOBAL));
    for (int node = 0; node < 500; node++)
        CHECK(FILL(fill, front, data));
    CHECK(cuStreamEndCapture(front, &graph));
    CHECK(cuGraphInstantiate(&wide, graph, 0));
    while (replays--)
        CHECK(cuGraphLaunch(wide, front) || cuStreamSynchronize(front));
}

/* With no wait since it, such a kernel may be what orders the race. */
static void race_behind_kernel(const char *name)
{
    char ptx[200];
    snprintf(ptx, sizeof ptx, ".version 7.0\n.target sm_75\n.address_size 64\n.visible .entry %s()\n{\nret;\n}\n",
             name);
    CUmodule module;
    CUfunction kernel;
    CHECK(cuModuleLoadData(&module, ptx));
    CHECK(cuModuleGetFunction(&kernel, module, name));
    CHECK(LAUNCH(kernel, 1, front, NULL));
    race();
}

static void spoil_a_capture(CUstream stream)
{
    CUgraph graph;
    CHECK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    REQUIRE(cuStreamSynchronize(stream) && cuStreamEndCapture(stream, &graph));
}

static void retry_past_the_window(void)
{
    for (int try = 0; LAUNCH(fill, try < 2 ? 2000 : 256, front, &data, &(int){0}, &(int){0}); try++)
        CHECK(cuProfilerStop());
}

static _Atomic long round_begun, round_ended;

static void *start_profiler_aside(void *rounds)
{
    CHECK(cuCtxSetCurrent(context));
    for (long round = 1; round <= (long)rounds; round++) {
        while (round_begun != round)
            sched_yield();
        CHECK(cuProfilerStart());
        round_ended = round;
    }
    return NULL;
}

/* Either call may count as the later one. Only the event orders the download. */
static void start_beside_stop(long rounds)
{
    char result[BYTES];
    CHECK(pthread_create(&aside, NULL, start_profiler_aside, (void *)rounds));
    for (long round = 1; round <= rounds; round++) {
        CHECK(cuProfilerStart());
        round_begun = round;
        CHECK(cuProfilerStop());
        while (round_ended != round)
            sched_yield();
        CHECK(cuMemsetD8Async(data, 1, BYTES, front) || cuEventRecord(done, front));
        CHECK(cuStreamWaitEvent(NULL, done, 0) || cuMemcpyDtoH(result, data, BYTES) || cuCtxSynchronize());
    }
    CHECK(pthread_join(aside, NULL));
}

static void obey(const char *command)
{
    size_t length = strcspn(command, "=");
    long number = command[length] ? strtol(command + length + 1, NULL, 10) : 0;
#define ON(name, action) \
    if (length == strlen(name) && !strncmp(command, name, length)) { \
        action; /* NOLINT(bugprone-macro-parentheses): it is a statement. */ \
        return; \
    }
    ON("steps", steps(number))
    ON("thread", steps_in_thread(number))
    ON("threads", while (number--) steps_in_thread(STEPS_IN_REQUEST))
    ON("destructor", CHECK(pthread_create(&aside, NULL, leave_request_to_destructor, NULL)))
    ON("captures", while (number--) capture_and_discard())
    ON("open_ranges", while (number--) request_in_open_range())
    ON("launches", while (number--) CHECK(FILL(fill, front, data)))
    ON("start", CHECK(cuProfilerStart()))
    ON("stop", CHECK(cuProfilerStop()))
    ON("sleep", usleep(number * 1000))
    ON("race", race())
    ON("refuse", REQUIRE(LAUNCH(fill, 2000, front, &data, &(int){0}, &(int){0})))
    ON("retry", retry_past_the_window())
    ON("spoil", spoil_a_capture(back))
    ON("spoil_default", spoil_a_capture(CU_STREAM_PER_THREAD))
    ON("start_beside_stop", start_beside_stop(number))
    ON("wide_graph", replay_wide_graph(number))
    ON("named", race_behind_kernel(getenv("KERNEL")))
    ON("wait_for_flag", wait_for_flag())
    ON("raise_flag", raise_flag())
    ON("map", encode_tensor_map())
    ON("hang", hang(number))
    ON("hang_in_copy", hang_in_copy(number))
    ON("hang_aside", CHECK(pthread_create(&aside, NULL, hang_in_thread, (void *)number)))
    ON("join", CHECK(pthread_join(aside, NULL)))
    ON("count", count_in_file())
    ON("ready", puts("ready"); fflush(stdout))
    ON("read", getchar())
    ON("signal", raise((int)number))
    ON("_exit", _exit(0))
    ON("exec", execlp("true", "true", NULL))
    exit(98);
}

int main(int argc, char **argv)
{
    set_up();
    for (int i = 1; i < argc; i++)
        obey(argv[i]);
    return 0;
}
