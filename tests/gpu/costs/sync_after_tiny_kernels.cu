// The same with kernels of a few microseconds, where the tracer's own cost is much of the loop.
// expect: redundant-sync

#include "timed.h"

static void run(bool bug)
{
    float *data = on_device();
    cudaStream_t stream = new_stream();
    start();
    for (int step = 0; step < 5000; step++) {
        linger<<<FEW_BLOCKS, THREADS, 0, stream>>>(data, 4);
        if (bug)
            CHECK(cudaStreamSynchronize(stream)); // culprit
    }
}
