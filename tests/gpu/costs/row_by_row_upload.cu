// A matrix goes up one row at a time.
// expect: small-copies

#include "timed.h"

static void run(bool bug)
{
    constexpr size_t ROWS = 8192, ROW = N / ROWS;
    float *host = pinned(), *data = on_device();
    cudaStream_t stream = new_stream();
    size_t piece = bug ? ROW : N, bytes = piece * sizeof *data;
    start();
    for (size_t at = 0; at < N; at += piece)
        CHECK(cudaMemcpyAsync(data + at, host + at, bytes, cudaMemcpyHostToDevice, stream)); // culprit
    churn<<<MANY_BLOCKS, THREADS, 0, stream>>>(data, data, 1);
}
