// Independent kernels share one stream, but each fills the GPU, so streams of their own gain nothing.
// expect: clean

#include "timed.h"

static void run(bool bug)
{
    constexpr int JOBS = 4;
    float *data[JOBS];
    cudaStream_t streams[JOBS];
    for (int job = 0; job < JOBS; job++) {
        data[job] = on_device();
        streams[job] = new_stream();
    }
    start();
    for (int job = 0; job < JOBS; job++)
        churn<<<MANY_BLOCKS, THREADS, 0, streams[bug ? 0 : job]>>>(data[job], data[job], 8);
}
