// Each step downloads one number at once, and the GPU idles while the host prepares the next.
// expect: blocking-readback

#include "timed.h"

static void run(bool bug)
{
    constexpr int STEPS = 30;
    float *data = on_device(), *losses = pinned(), loss;
    start();
    for (int step = 0; step < STEPS; step++) {
        work_on_host(1);
        churn<<<MANY_BLOCKS, THREADS>>>(data, data, 2);
        if (bug)
            CHECK(cudaMemcpy(&loss, data, sizeof loss, cudaMemcpyDeviceToHost)); // culprit
        else
            CHECK(cudaMemcpyAsync(losses + step, data, sizeof loss, cudaMemcpyDeviceToHost));
    }
}
