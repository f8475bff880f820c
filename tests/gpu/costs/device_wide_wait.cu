// Each request waits for the whole device, and so for an unrelated background kernel.
// expect: over-sync

#include "timed.h"

static void run(bool bug)
{
    float *unrelated = on_device(), *data = on_device(), *reply = pinned();
    cudaStream_t background = new_stream(), serving = new_stream();
    start();
    linger<<<FEW_BLOCKS, THREADS, 0, background>>>(unrelated, 30000);
    for (int request = 0; request < 8; request++) {
        linger<<<FEW_BLOCKS, THREADS, 0, serving>>>(data, 3000);
        CHECK(cudaMemcpyAsync(reply, data, 1 << 16, cudaMemcpyDeviceToHost, serving));
        CHECK(bug ? cudaDeviceSynchronize() : cudaStreamSynchronize(serving)); // culprit
    }
}
