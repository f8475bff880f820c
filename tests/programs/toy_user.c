/* Calls the stand-in libraries by name. It is built as a program, and as a plug-in for each release of libtoy. */
#include <cudaProfiler.h>
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <setjmp.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common.h"
#include "toy_library.h"

enum {
    THREADS = 8,
    CALLS_PER_THREAD = 200
};

static CUcontext context;
static __thread toy_handle toy;
static __thread CUdeviceptr buffer;

static void set_up(void)
{
    CHECK(toyCreate(&toy));
    context = use_device(0);
    buffer = device_buffer();
}

static void fill(void)
{
    CHECK(toyFill(toy, buffer, COUNT, 3)); /* at: fill */
}

void sum(void)
{
    set_up();
    CUdeviceptr total = device_buffer();
    uint32_t first;
    CHECK(toySetStream(toy, new_stream(CU_STREAM_DEFAULT)));
    fill();
    CHECK(toyFill(toy, total, COUNT / 2, 4));
    CHECK(toyAdd(toy, buffer, total, COUNT / 2));
    CHECK(cuMemcpyDtoH(&first, total, sizeof first));
    REQUIRE(first == 7);
    REQUIRE(toyMix(1, 2, 3, 4, 5, 6, 7, 8, 0.5F, 0.25) == 102.25);
}

int linked_release(void)
{
    volatile int release = toyRelease(); /* No tail call, which would hide who the caller is. */
    return release;
}

void *find_in_own_scope(const char *name)
{
    void *volatile found = dlsym(RTLD_DEFAULT, name);
    return found;
}

static void nested(void)
{
    set_up();
    fill();
    CHECK(toyFillAndSend(toy, buffer, device_buffer()));
    toyNest(2, fill);
    CHECK(cuCtxSynchronize());
}

/* Only the call's operands say that the kernel gets this far. */
static void race_in_the_middle(void)
{
    set_up();
    CHECK(toySetStream(toy, new_stream(CU_STREAM_NON_BLOCKING)));
    fill();
    CHECK(cuMemsetD8Async(buffer + BYTES / 2, 0, 16, new_stream(CU_STREAM_NON_BLOCKING))); /* at: middle */
    CHECK(cuCtxSynchronize());
}

static void race_in_a_graph(void)
{
    set_up();
    fill(); /* It loads a module, which a capture may not. */
    CHECK(cuCtxSynchronize());
    CUstream stream = new_stream(CU_STREAM_NON_BLOCKING);
    CUgraph graph;
    CUgraphExec first, second;
    CHECK(toySetStream(toy, stream));
    CHECK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    fill();
    CHECK(cuStreamEndCapture(stream, &graph));
    CHECK(cuGraphInstantiate(&first, graph, 0));
    CHECK(cuGraphInstantiate(&second, graph, 0));
    CHECK(cuGraphLaunch(first, stream));
    CHECK(cuGraphLaunch(second, new_stream(CU_STREAM_NON_BLOCKING)));
    CHECK(cuCtxSynchronize());
}

static void shared_input(void)
{
    set_up();
    CUdeviceptr totals = device_buffer();
    fill();
    CHECK(cuMemsetD8(totals, 0, BYTES));
    CHECK(cuCtxSynchronize());
    for (int half = 0; half < 2; half++) {
        CHECK(toySetStream(toy, new_stream(CU_STREAM_NON_BLOCKING)));
        CHECK(toyAdd(toy, buffer, totals + half * BYTES / 2, COUNT / 2));
    }
    CHECK(cuMemsetD8Async(buffer + BYTES / 2, 0, 16, new_stream(CU_STREAM_NON_BLOCKING)));
    CHECK(cuCtxSynchronize());
}

static void set_on_two_streams(void)
{
    for (int value = 0; value < 2; value++)
        CHECK(cuMemsetD8Async(buffer, value, BYTES, new_stream(CU_STREAM_NON_BLOCKING)));
}

static void streams_inside_a_call(void)
{
    set_up();
    toyNest(1, set_on_two_streams);
    CHECK(cuCtxSynchronize());
}

static void fill_each_group(void)
{
    for (int group = 0; group < 300; group++)
        fill();
}

static void loop_inside_a_call(void)
{
    set_up();
    for (int steps = getenv("ONCE") ? 1 : 5; steps; steps--)
        toyNest(1, fill_each_group);
    CHECK(cuCtxSynchronize());
}

static pthread_barrier_t turn;

static void fill_in_turns(void)
{
    for (int group = 0; group < 300; group++) {
        fill();
        pthread_barrier_wait(&turn);
    }
}

static void *call_once(void *unused)
{
    set_up();
    toyNest(1, fill_in_turns);
    CHECK(cuCtxSynchronize());
    return unused;
}

static void loops_inside_two_calls(void)
{
    pthread_t other;
    REQUIRE(!pthread_barrier_init(&turn, NULL, 2));
    REQUIRE(!pthread_create(&other, NULL, call_once, NULL));
    call_once(NULL);
    REQUIRE(!pthread_join(other, NULL));
}

static volatile int layer;

static void run_layer(void)
{
    CHECK(cuMemsetD8Async(buffer, 0, BYTES, NULL));
    if (layer == 0)
        fill();
}

/* Only the second launch of a call shows where a step begins. */
static void layers_that_begin_alike(void)
{
    set_up();
    CUdeviceptr weights[] = {buffer, device_buffer(), device_buffer(), device_buffer()};
    for (int step = 0; step < 5; step++)
        for (layer = 0; layer < 4; layer++) {
            buffer = weights[layer];
            toyNest(1, run_layer);
        }
    CHECK(cuCtxSynchronize());
}

static void too_deep(void)
{
    set_up();
    toyNest(20, fill);
    CHECK(cuCtxSynchronize());
}

static void *fill_own_buffer(void *unused)
{
    CHECK(cuCtxSetCurrent(context));
    CHECK(toyCreate(&toy));
    CHECK(toySetStream(toy, new_stream(CU_STREAM_NON_BLOCKING)));
    buffer = device_buffer();
    for (int i = 0; i < CALLS_PER_THREAD; i++)
        toyNest(1, fill);
    return unused;
}

static void run_threads(void)
{
    pthread_t list[THREADS];
    for (int i = 0; i < THREADS; i++)
        CHECK(pthread_create(&list[i], NULL, fill_own_buffer, NULL));
    for (int i = 0; i < THREADS; i++)
        CHECK(pthread_join(list[i], NULL));
}

static void threads(void)
{
    set_up();
    toyNest(1, run_threads);
}

static void failing(void)
{
    set_up();
    EXPECT(toyFill(toy, buffer, 0, 3), TOY_BAD_COUNT);
    CUstream gone = new_stream(CU_STREAM_DEFAULT);
    CHECK(toySetStream(toy, gone));
    CHECK(cuStreamDestroy(gone));
    EXPECT(toyFill(toy, buffer, 0, 3), TOY_BAD_COUNT);
    errno = ERANGE;
    CHECK(toySetStream(toy, NULL));
    EXPECT(toynet_send(buffer, BYTES), ERANGE);
    EXPECT(errno, EDOM);
    fill();
    CHECK(cuCtxSynchronize());
}

static void wait_for_line(void)
{
    puts("ready");
    fflush(stdout);
    while (getchar() > '\n')
        ;
}

static void fill_and_wait(void)
{
    fill();
    wait_for_line();
}

static void hanging(void)
{
    set_up();
    toyNest(2, fill_and_wait);
}

static jmp_buf way_out;

static void jump_out(void)
{
    longjmp(way_out, 1);
}

static void jumping(void)
{
    set_up();
    if (!setjmp(way_out))
        toyNest(2, jump_out);
    toyNest(1, fill);
    CHECK(cuCtxSynchronize());
}

static void loop_after_a_jump(void)
{
    set_up();
    if (!setjmp(way_out))
        toyNest(1, jump_out);
    for (int step = 0; step < 5; step++)
        CHECK(cuMemsetD8Async(buffer, 0, BYTES, NULL));
    CHECK(cuCtxSynchronize());
}

static pid_t child;

static void split(void)
{
    child = fork();
}

static void forking(void)
{
    int status;
    set_up();
    toyNest(1, split);
    if (!child)
        _exit(toyRelease());
    REQUIRE(waitpid(child, &status, 0) == child && WIFEXITED(status) && WEXITSTATUS(status) == 1);
}

static void without_cuda(void)
{
    CHECK(toyCreate(&toy));
    errno = 0;
    CHECK(toynet_send(1, 1));
}

static void open_window_and_fill(void)
{
    CHECK(cuProfilerStart());
    fill();
}

static void window(void)
{
    set_up();
    fill(); /* It loads a module, which the window keeps. */
    toyNest(3, fill);
    toyNest(1, open_window_and_fill);
    fill();
    CHECK(cuProfilerStop());
    toyNest(3, fill);
}

/* Enough for the collector to reuse its chunks, and to trim. */
static void fill_often(void)
{
    for (int i = 0; i < 30000; i++)
        fill();
}

static void fill_around_a_wait(void)
{
    fill_often();
    wait_for_line();
    fill_often();
}

static void long_call(void)
{
    set_up();
    toyNest(1, fill_around_a_wait);
}

MAIN(SCENARIO(sum), SCENARIO(nested), SCENARIO(too_deep), SCENARIO(threads), SCENARIO(failing), SCENARIO(hanging),
     SCENARIO(jumping), SCENARIO(forking), SCENARIO(without_cuda), SCENARIO(window), SCENARIO(race_in_the_middle),
     SCENARIO(race_in_a_graph), SCENARIO(shared_input), SCENARIO(streams_inside_a_call), SCENARIO(long_call),
     SCENARIO(loop_inside_a_call), SCENARIO(loop_after_a_jump), SCENARIO(loops_inside_two_calls),
     SCENARIO(layers_that_begin_alike))
