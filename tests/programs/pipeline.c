/* A user's program, which the tests of the gate copy into a checkout, edit and build. Each argument names a stage.
 */
#include <nvtx3/nvToolsExt.h>

#include "common.h"

static CUstream producer, consumer;
static CUevent ready;
static CUdeviceptr frame, thumbnail;
static CUfunction fill;

static void convert(void)
{
    CHECK(cuMemsetD8Async(frame, 1, BYTES, producer)); /* at: produce */
    CHECK(cuEventRecord(ready, producer));
    CHECK(cuStreamWaitEvent(consumer, ready, 0));                /* at: wait */
    CHECK(cuMemcpyDtoDAsync(thumbnail, frame, BYTES, consumer)); /* at: consume */
}

static void clear(CUstream stream)
{
    CHECK(cuMemsetD8Async(thumbnail, 0, BYTES, stream)); /* at: clear */
}

static void mark(CUstream stream)
{
    CHECK(cuMemsetD8Async(thumbnail, 9, BYTES, stream)); /* at: mark */
}

static void race(void)
{
    clear(producer);
    mark(consumer);
}

static void race_reversed(void)
{
    mark(consumer);
    clear(producer);
}

static void race_with_kernel(void)
{
    CHECK(cuMemsetD8Async(frame, 0, BYTES, producer));
    CHECK(FILL(fill, consumer, frame)); /* at: fill */
}

static void overrun(void)
{
    FAILS(cuMemsetD8Async(frame, 0, 1 << 30, producer)); /* at: overrun */
}

static void overrun_on_purpose(void)
{
    overrun();
}

static void on_default_streams(void)
{
    CHECK(FILL(fill, CU_STREAM_LEGACY, frame));                        /* at: legacy */
    CHECK(cuMemsetD8Async(thumbnail, 0, BYTES, CU_STREAM_PER_THREAD)); /* at: per thread */
}

static void launch(void)
{
    CHECK(FILL(fill, producer, frame));
}

static void upload(void)
{
    static char pageable[BYTES];
    CHECK(cuMemcpyHtoD(frame, pageable, BYTES));
}

static void run_stage(const char *name)
{
    const struct scenario stages[] = {SCENARIO(convert),
                                      SCENARIO(race),
                                      SCENARIO(race_reversed),
                                      SCENARIO(race_with_kernel),
                                      SCENARIO(overrun),
                                      SCENARIO(overrun_on_purpose),
                                      SCENARIO(on_default_streams),
                                      SCENARIO(launch),
                                      SCENARIO(upload)};
    if (!strncmp(name, "label=", strlen("label=")))
        setenv("CUAUDIT_LABEL", name + strlen("label="), 1);
    for (size_t i = 0; i < sizeof stages / sizeof *stages; i++) {
        if (strcmp(name, stages[i].name) != 0)
            continue;
        nvtxRangePushA(name);
        stages[i].run();
        CHECK(cuCtxSynchronize());
        nvtxRangePop();
    }
}

int main(int argc, char **argv)
{
    use_device(0);
    producer = new_stream(CU_STREAM_NON_BLOCKING);
    consumer = new_stream(CU_STREAM_NON_BLOCKING);
    ready = new_event();
    frame = device_buffer();
    thumbnail = device_buffer();
    fill = load_function("fill");
    for (int i = 1; i < argc; i++)
        run_stage(argv[i]);
    return cuDevicePrimaryCtxReset(0);
}
