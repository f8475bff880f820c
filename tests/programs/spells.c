/* Runs that last for several spells of --light, at 100 ms each. OFFSET_MS is how long after a spell they begin. */
#include "common.h"
#include "host_work.h"

enum {
    PERIOD_MS = 400,
    LAYERS = 12
};

static CUfunction spin, fill;
static CUstream stream;
static CUdeviceptr data;

#define SPIN(us) CHECK(LAUNCH(spin, 1, stream, &(uint64_t){(uint64_t)(us)*1000}))

static void set_up(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    int64_t since_ns = (now.tv_sec * 1000 * MS + now.tv_nsec) % ((int64_t)PERIOD_MS * MS);
    work_on_host(PERIOD_MS - (double)since_ns / MS + strtod(getenv("OFFSET_MS") ?: "0", NULL));
    use_device(0);
    spin = load_function("spin");
    fill = load_function("fill");
    stream = new_stream(CU_STREAM_NON_BLOCKING);
    data = device_buffer();
}

static void stalling_step(void)
{
    SPIN(1000);
    CHECK(FILL(fill, stream, data));
    CHECK(cuStreamSynchronize(stream));
    work_on_host(3);
}

static void loss_in_set_up(void)
{
    set_up();
    enum {
        SIZE = 32 << 20
    };
    CUdeviceptr weights;
    char *pageable = calloc(SIZE, 1);
    CHECK(cuMemAlloc(&weights, SIZE));
    for (int part = 0; part < 8; part++) {
        memset(pageable, part, SIZE);
        CHECK(cuMemcpyHtoD(weights, pageable, SIZE));
    }
    free(pageable);
    for (int step = 0; step < 400; step++)
        stalling_step();
}

/* No spell sees the lines that log. */
static void rare_lines(void)
{
    set_up();
    for (int step = 0; step < 400; step++) {
        stalling_step();
        if (step == 60)
            CHECK(cuMemsetD8Async(data, 1, BYTES, stream));
        if (step == 160)
            CHECK(cuMemsetD8Async(data, 2, BYTES, stream));
        if (step == 260)
            CHECK(cuMemsetD8Async(data, 3, BYTES, stream));
    }
}

static void host_runs_ahead(void)
{
    set_up();
    for (int step = 0; step < 300; step++) {
        SPIN(5000);
        CHECK(FILL(fill, stream, data));
        work_on_host(1);
    }
    CHECK(cuStreamSynchronize(stream));
}

/* It works through its first spell, and then seldom. */
static void busy_then_idle(void)
{
    set_up();
    for (int request = 0; request < 24; request++) {
        SPIN(5000);
        CHECK(cuStreamSynchronize(stream));
        work_on_host(request < 20 ? 0 : 65);
    }
}

static void long_steps(void)
{
    set_up();
    CUdeviceptr weights[LAYERS];
    for (int layer = 0; layer < LAYERS; layer++)
        weights[layer] = device_buffer();
    for (int step = 0; step < 30; step++) {
        CHECK(FILL(fill, stream, data));
        for (int layer = 0; layer < LAYERS; layer++) {
            CHECK(FILL(fill, stream, weights[layer]));
            SPIN(5000);
        }
        CHECK(cuStreamSynchronize(stream));
    }
}

/* The first spell is over before the loop begins. */
static void late_loop(void)
{
    set_up();
    CHECK(cuMemsetD8Async(data, 0, BYTES, stream));
    work_on_host(110);
    for (int step = 0; step < 400; step++)
        stalling_step();
}

static void step_of(int gpu_us, double host_ms)
{
    SPIN(gpu_us);
    CHECK(cuStreamSynchronize(stream));
    work_on_host(host_ms);
}

/* Only the second spell has steps that stall. */
static void stalls_in_one_spell(void)
{
    set_up();
    for (int step = 0; step < 1500; step++)
        step_of(1000, step >= 410 && step < 420 ? 5 : 0);
}

static void slower_half(void)
{
    set_up();
    for (int step = 0; step < 1100; step++)
        step_of(1000, step < 850 ? 0 : 4);
}

static void loops_share_lines(void)
{
    set_up();
    for (int step = 0; step < 20; step++)
        step_of(1000, 3);
    for (int step = 0; step < 200; step++)
        step_of(4000, 0);
}

static void steps_of(int count, int ms)
{
    set_up();
    while (count--)
        step_of(ms * 1000 / 2, ms / 2.0);
}

static void few_steps_in_a_spell(void)
{
    steps_of(100, 24);
}

static void too_few_steps_in_a_spell(void)
{
    steps_of(40, 60);
}

static void kernels_get_shorter(void)
{
    set_up();
    CUevent done = new_event();
    for (int step = 0; step < 110; step++) {
        SPIN(step < 12 ? 8000 : 2000);
        CHECK(cuEventRecord(done, stream));
        CHECK(cuEventSynchronize(done));
        work_on_host(1);
    }
}

static void kernels_get_longer_in_a_backlog(void)
{
    set_up();
    for (int step = 0; step < 600; step++) {
        SPIN(step < 100 ? 1000 : 5000);
        work_on_host(0.95);
    }
    CHECK(cuStreamSynchronize(stream));
}

MAIN(SCENARIO(stalls_in_one_spell), SCENARIO(slower_half), SCENARIO(loops_share_lines),
     SCENARIO(few_steps_in_a_spell), SCENARIO(too_few_steps_in_a_spell), SCENARIO(kernels_get_shorter),
     SCENARIO(kernels_get_longer_in_a_backlog), SCENARIO(loss_in_set_up), SCENARIO(rare_lines),
     SCENARIO(host_runs_ahead), SCENARIO(busy_then_idle), SCENARIO(long_steps), SCENARIO(late_loop))
