// Six independent kernels, none of which fills the GPU, share one stream.
// expect: false-dependency

#include "timed.h"

static void run(bool bug)
{
    constexpr int JOBS = 6;
    float *data[JOBS];
    cudaStream_t streams[JOBS];
    for (int job = 0; job < JOBS; job++) {
        data[job] = on_device();
        streams[job] = new_stream();
    }
    start();
    for (int job = 0; job < JOBS; job++)
        linger<<<FEW_BLOCKS, THREADS, 0, streams[bug ? 0 : job]>>>(data[job], 5000); // culprit
}
