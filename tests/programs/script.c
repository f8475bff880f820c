/* Runs the programs that tests/random_programs.py writes: a step on each line, as "NAME THREAD NUMBER...". One
 * thread runs at a time, so the order of the lines is the order of the calls. */
#include <pthread.h>
#include <semaphore.h>

#include "common.h"

enum {
    THREADS = 3,
    DEVICES = 2,
    STREAMS = 6,
    BUFFERS = 2,
    EVENTS = 128,
    GRAPHS = 4,
    NODES = 8,
    PLACE_BITS = 8,
    /* Of offsets and sizes. It keeps each copy larger than a status that the host may poll. */
    UNIT_BYTES = 8
};

/* Streams, events and buffers are numbered so that their device is the number modulo DEVICES. */
static CUcontext contexts[DEVICES];
static CUstream streams[STREAMS * DEVICES], branches[NODES * DEVICES];
static CUevent events[EVENTS * DEVICES], joints[(NODES + 1) * DEVICES];
static CUdeviceptr buffers[BUFFERS * DEVICES + 1];
static CUfunction fills[DEVICES];
static CUgraphExec execs[GRAPHS];
static struct {
    CUgraph graph;
    CUgraphNode nodes[NODES];
    int count, device, captured;
} building;

static struct {
    char name[16];
    int thread, at[6];
    unsigned place;
} step;
static sem_t turns[THREADS], done;

static void use(int number)
{
    CHECK(cuCtxSetCurrent(contexts[number % DEVICES]));
}

static CUstream stream(int number)
{
    use(number);
    return streams[number];
}

static CUevent event(int number)
{
    if (!events[number]) {
        use(number);
        events[number] = new_event();
    }
    return events[number];
}

static CUstream branch(int node)
{
    return branches[node * DEVICES + building.device];
}

static CUevent joint(int node)
{
    return joints[node * DEVICES + building.device];
}

static void begin_graph(int device, int captured)
{
    CUstream origin = stream((STREAMS - 1) * DEVICES + device);
    building.count = 0;
    building.device = device;
    building.captured = captured;
    if (captured) {
        CHECK(cuStreamBeginCapture(origin, CU_STREAM_CAPTURE_MODE_RELAXED));
        CHECK(cuEventRecord(joint(NODES), origin));
    } else {
        CHECK(cuGraphCreate(&building.graph, 0));
    }
}

static void add_node(CUdeviceptr target, size_t bytes, int follows)
{
    int own = building.count++, count = 0;
    CUgraphNode before[NODES];
    use(building.device);
    if (building.captured)
        CHECK(cuStreamWaitEvent(branch(own), joint(NODES), 0));
    for (int node = 0; node < own; node++) {
        if (!(follows >> node & 1))
            continue;
        before[count++] = building.nodes[node];
        if (building.captured)
            CHECK(cuStreamWaitEvent(branch(own), joint(node), 0));
    }
    if (building.captured) {
        CHECK(cuMemsetD8Async(target, step.place, bytes, branch(own)));
        CHECK(cuEventRecord(joint(own), branch(own)));
    } else {
        CUDA_MEMSET_NODE_PARAMS set = {
            .dst = target, .value = step.place, .elementSize = 1, .width = bytes, .height = 1};
        CHECK(cuGraphAddMemsetNode(&building.nodes[own], building.graph, before, count, &set,
                                   contexts[building.device]));
    }
}

static void end_graph(CUgraphExec *exec)
{
    CUstream origin = stream((STREAMS - 1) * DEVICES + building.device);
    for (int node = 0; building.captured && node < building.count; node++)
        CHECK(cuStreamWaitEvent(origin, joint(node), 0));
    if (building.captured)
        CHECK(cuStreamEndCapture(origin, &building.graph));
    CHECK(cuGraphInstantiate(exec, building.graph, 0));
    CHECK(cuGraphDestroy(building.graph));
}

static void end_program(void)
{
    for (int device = 0; device < DEVICES; device++) {
        use(device);
        CHECK(cuCtxSynchronize());
    }
    for (int i = 0; i < GRAPHS; i++) {
        CHECK(execs[i] ? cuGraphExecDestroy(execs[i]) : 0);
        execs[i] = NULL;
    }
}

static int is(const char *name)
{
    return !strcmp(step.name, name);
}

static size_t bytes_of(int units)
{
    return (size_t)units * UNIT_BYTES;
}

static CUdeviceptr address(int buffer, int offset)
{
    return buffers[buffer] + bytes_of(offset);
}

static void run_step(void)
{
    const int *at = step.at;
    if (is("set")) {
        CHECK(cuMemsetD8Async(address(at[1], at[2]), step.place, bytes_of(at[3]), stream(at[0])));
    } else if (is("fill")) {
        CUdeviceptr target = address(at[1], at[2]);
        uint32_t words = bytes_of(at[3]) / sizeof words;
        CHECK(LAUNCH(fills[at[0] % DEVICES], words, stream(at[0]), &target, &step.place, &words));
    } else if (is("copy")) {
        CHECK(cuMemcpyAsync(address(at[1], at[2]), address(at[4], at[5]), bytes_of(at[3]), stream(at[0])));
    } else if (is("download")) {
        use(at[0]);
        CHECK(cuMemcpyDtoH((char *)address(at[1], at[2]), address(at[4], at[5]), bytes_of(at[3])));
    } else if (is("record")) {
        CUevent recorded = event(at[1]);
        CHECK(cuEventRecord(recorded, stream(at[0])));
    } else if (is("wait")) {
        CUevent awaited = event(at[1]);
        CHECK(cuStreamWaitEvent(stream(at[0]), awaited, 0));
    } else if (is("stream_sync")) {
        CHECK(cuStreamSynchronize(stream(at[0])));
    } else if (is("event_sync")) {
        CHECK(cuEventSynchronize(event(at[0])));
    } else if (is("device_sync")) {
        use(at[0]);
        CHECK(cuCtxSynchronize());
    } else if (is("graph")) {
        begin_graph(at[0], at[1]);
    } else if (is("node")) {
        add_node(address(at[1], at[2]), bytes_of(at[3]), at[0]);
    } else if (is("instantiate")) {
        end_graph(&execs[at[0]]);
    } else if (is("launch")) {
        CHECK(cuGraphLaunch(execs[at[1]], stream(at[0])));
    } else {
        REQUIRE(is("end"));
        end_program();
    }
}

/* Each step of a program gets a call stack of its own, as if it had its own line: its number, spelled in frames. */
static volatile int zeros, ones;

static __attribute__((noinline)) void descend(int bit) /* NOLINT(misc-no-recursion) */
{
    if (bit == PLACE_BITS) {
        run_step();
    } else if (step.place >> bit & 1) {
        descend(bit + 1);
        ones = 1;
    } else {
        descend(bit + 1);
        zeros = 0;
    }
}

static void *serve(void *turn)
{
    while (!sem_wait(turn) && *step.name) {
        descend(0);
        sem_post(&done);
    }
    return NULL;
}

static void set_up_device(int device)
{
    contexts[device] = use_device(device);
    fills[device] = load_function("fill");
    streams[device] = CU_STREAM_LEGACY;
    streams[DEVICES + device] = CU_STREAM_PER_THREAD;
    for (int i = 2; i < STREAMS; i++)
        streams[i * DEVICES + device] = new_stream(i < 3 ? CU_STREAM_DEFAULT : CU_STREAM_NON_BLOCKING);
    for (int i = 0; i < BUFFERS; i++)
        buffers[i * DEVICES + device] = device_buffer();
    for (int i = 0; i < NODES; i++)
        branches[i * DEVICES + device] = new_stream(CU_STREAM_NON_BLOCKING);
    for (int i = 0; i <= NODES; i++)
        joints[i * DEVICES + device] = new_event();
}

static void run(void)
{
    pthread_t threads[THREADS];
    for (int device = 0; device < DEVICES; device++)
        set_up_device(device);
    CHECK(cuMemHostAlloc((void **)&buffers[(size_t)BUFFERS * DEVICES], BYTES, CU_MEMHOSTALLOC_PORTABLE));
    sem_init(&done, 0, 0);
    for (int i = 0; i < THREADS; i++) {
        sem_init(&turns[i], 0, 0);
        CHECK(pthread_create(&threads[i], NULL, serve, &turns[i]));
    }
    FILE *script = fopen(getenv("SCRIPT") ? getenv("SCRIPT") : "script.txt", "r");
    REQUIRE(script);
    for (char line[128]; fgets(line, sizeof line, script); step.place = is("end") ? 0 : step.place + 1) {
        char *rest = strchr(line, ' ');
        REQUIRE(rest && step.place < 1 << PLACE_BITS);
        snprintf(step.name, sizeof step.name, "%.*s", (int)(rest - line), line);
        step.thread = (int)strtol(rest, &rest, 10);
        for (size_t i = 0; i < sizeof step.at / sizeof *step.at; i++)
            step.at[i] = (int)strtol(rest, &rest, 10);
        sem_post(&turns[step.thread]);
        CHECK(sem_wait(&done));
    }
    fclose(script);
    *step.name = 0;
    for (int i = 0; i < THREADS; i++) {
        sem_post(&turns[i]);
        pthread_join(threads[i], NULL);
    }
}

MAIN(SCENARIO(run))
