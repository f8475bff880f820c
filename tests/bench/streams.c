/* usage: streams OPERATIONS
 * Makes a large trace: 64 streams that each fill and copy buffers of their own, and hand a result to the next. */
#include "../programs/common.h"

enum {
    STREAMS = 64,
    CALLS_IN_TURN = 5,
    ROUNDS_PER_WAIT = 16
};

int main(int argc, char **argv)
{
    REQUIRE(argc == 2);
    use_device(0);
    CUfunction fill = load_function("fill");
    CUstream streams[STREAMS];
    CUevent events[STREAMS];
    CUdeviceptr results[STREAMS], inputs[STREAMS];
    for (int i = 0; i < STREAMS; i++) {
        streams[i] = new_stream(CU_STREAM_NON_BLOCKING);
        events[i] = new_event();
        results[i] = device_buffer();
        inputs[i] = device_buffer();
    }
    for (long round = 0, rounds = strtol(argv[1], NULL, 10) / STREAMS / CALLS_IN_TURN; round < rounds; round++) {
        for (int i = 0; i < STREAMS; i++) {
            int before = (i + STREAMS - 1) % STREAMS;
            CHECK(cuStreamWaitEvent(streams[i], events[before], 0));
            CHECK(cuMemcpyDtoDAsync(inputs[i], results[before], BYTES, streams[i]));
            CHECK(FILL(fill, streams[i], results[i]));
            CHECK(cuEventRecord(events[i], streams[i]));
            CHECK(FILL(fill, streams[i], inputs[i]));
        }
        if (round % ROUNDS_PER_WAIT == 0)
            CHECK(cuCtxSynchronize());
    }
    return cuDevicePrimaryCtxReset(0);
}
