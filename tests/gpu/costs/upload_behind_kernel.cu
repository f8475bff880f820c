// Each chunk's upload is queued behind the kernel of the chunk before, which fills the GPU.
// expect: false-dependency

#include "timed.h"

static void run(bool bug)
{
    constexpr size_t CHUNKS = 12, CHUNK = 8 * N;
    float *host = pinned(CHUNK * sizeof *host), *in = on_device(CHUNKS * CHUNK * sizeof *in), *out = on_device();
    cudaStream_t compute = new_stream(), transfer = bug ? compute : new_stream();
    cudaEvent_t uploaded = new_event();
    start();
    for (float *chunk = in; chunk < in + CHUNKS * CHUNK; chunk += CHUNK) {
        CHECK(cudaMemcpyAsync(chunk, host, CHUNK * sizeof *in, cudaMemcpyHostToDevice, transfer)); // culprit
        if (!bug) {
            CHECK(cudaEventRecord(uploaded, transfer));
            CHECK(cudaStreamWaitEvent(compute, uploaded));
        }
        churn<<<MANY_BLOCKS, THREADS, 0, compute>>>(chunk, out, 3);
    }
}
