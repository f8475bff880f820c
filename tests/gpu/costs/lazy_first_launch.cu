// A kernel is loaded by its first launch, which has to wait for another stream's kernel.
// expect: implicit-sync

#include "timed.h"

__global__ void latecomer(float *data)
{
    data[threadIdx.x] = 0;
}

static void run(bool bug)
{
    float *unrelated = on_device(), *data = on_device();
    cudaStream_t background = new_stream(), side = new_stream();
    cudaFuncAttributes attributes;
    if (!bug)
        CHECK(cudaFuncGetAttributes(&attributes, latecomer));
    start();
    linger<<<FEW_BLOCKS, THREADS, 0, background>>>(unrelated, 20000);
    latecomer<<<1, THREADS, 0, side>>>(data); // culprit
    linger<<<FEW_BLOCKS, THREADS, 0, side>>>(data, 15000);
}
