// A wait after each launch keeps the host from preparing the next while the GPU is full.
// expect: redundant-sync

#include "timed.h"

static void run(bool bug)
{
    float *data = on_device();
    start();
    for (int step = 0; step < 30; step++) {
        work_on_host(0.7);
        churn<<<MANY_BLOCKS, THREADS>>>(data, data, 1);
        if (bug)
            CHECK(cudaDeviceSynchronize()); // culprit
    }
}
