// A download waits for a kernel that fills the GPU, and shares no memory with it.
// expect: false-dependency

#include "timed.h"

static void run(bool bug)
{
    constexpr size_t SIZE = 64 * BYTES;
    float *data = on_device(), *result = on_device(SIZE), *host = pinned(SIZE);
    cudaStream_t compute = new_stream(), transfer = new_stream();
    cudaEvent_t computed = new_event();
    start();
    churn<<<MANY_BLOCKS, THREADS, 0, compute>>>(data, data, 30);
    CHECK(cudaEventRecord(computed, compute));
    if (bug)
        CHECK(cudaStreamWaitEvent(transfer, computed)); // culprit
    CHECK(cudaMemcpyAsync(host, result, SIZE, cudaMemcpyDeviceToHost, transfer));
}
