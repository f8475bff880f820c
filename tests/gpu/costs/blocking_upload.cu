// A blocking upload on the default stream waits for an unrelated kernel, and the next kernel waits for the upload.
// expect: implicit-sync

#include "timed.h"

static void run(bool bug)
{
    float *host = pinned(), *unrelated = on_device(), *data = on_device();
    cudaStream_t side = new_stream();
    start();
    linger<<<FEW_BLOCKS, THREADS>>>(unrelated, 20000);
    if (bug)
        CHECK(cudaMemcpy(data, host, BYTES, cudaMemcpyHostToDevice)); // culprit
    else
        CHECK(cudaMemcpyAsync(data, host, BYTES, cudaMemcpyHostToDevice, side));
    linger<<<FEW_BLOCKS, THREADS, 0, side>>>(data, 15000);
}
