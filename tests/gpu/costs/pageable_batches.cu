// Batches come from pageable memory, so each upload is slow and holds the host.
// expect: pageable-copy

#include "timed.h"

static void run(bool bug)
{
    constexpr size_t SIZE = 4 * BYTES;
    float *host = bug ? (float *)memset(malloc(SIZE), 1, SIZE) : pinned(SIZE), *data = on_device(SIZE);
    cudaStream_t stream = new_stream();
    start();
    for (int step = 0; step < 20; step++) {
        work_on_host(1);
        CHECK(cudaMemcpyAsync(data, host, SIZE, cudaMemcpyHostToDevice, stream)); // culprit
        churn<<<MANY_BLOCKS, THREADS, 0, stream>>>(data, data, 2);
    }
}
