// A runtime program as nvcc builds it. The tests build it with and without optimization, symbols and a static
// runtime.
#include <cuda_runtime.h>
#include <pthread.h>

#include "common.h"

__global__ void plain(int *out)
{
    *out = 1;
}

__global__ void idle()
{
}

namespace app
{
template <typename T> __global__ void templated(T *out)
{
    *out = 2;
}
} // namespace app

static int *buffer()
{
    int *memory;
    CHECK(cudaMalloc(&memory, sizeof(int))); /* at: allocated */
    return memory;
}

static void checked()
{
    int *out = buffer(), host;
    plain<<<1, 2048>>>(out); /* at: first launch */
    FAILS(cudaGetLastError());
    plain<<<1, 4096>>>(out); /* at: second launch */
    FAILS(cudaPeekAtLastError());
    FAILS(cudaGetLastError());
    app::templated<<<1, 2048>>>(out); /* at: template launch */
    FAILS(cudaGetLastError());
    plain<<<1, 1>>>(out);
    CHECK(cudaMemcpy(&host, out, sizeof host, cudaMemcpyDeviceToHost)); /* at: download */
}

static void unchecked()
{
    int *out = buffer();
    plain<<<1, 2048>>>(out); /* at: unchecked launch */
    CHECK(cudaDeviceSynchronize());
    CHECK(cudaFree(out));
}

static void direct_launch()
{
    int *out = buffer();
    void *arguments[] = {&out};
    FAILS(cudaLaunchKernel((const void *)plain, 1, 2048, arguments, 0, nullptr));
    CHECK(cudaFree(out));
}

static void refused_by_runtime()
{
    int *out = buffer(), host;
    FAILS(cudaSetDevice(99));                                      /* at: bad device */
    FAILS(cudaMemcpy(&host, out, sizeof host, (cudaMemcpyKind)7)); /* at: bad kind */
    CHECK(cudaFree(out));
}

static void foreign_stream()
{
    cudaStream_t stream;
    CUcontext own = use_device(0), other = create_context(0);
    int *out = buffer();
    CHECK(cudaStreamCreate(&stream));
    CHECK(cuCtxSetCurrent(own));
    plain<<<1, 1, 0, stream>>>(out); /* at: foreign launch */
    CHECK(cudaGetLastError());
    CHECK(cuCtxDestroy(other));
}

static void *launch_once(void *out)
{
    plain<<<1, 1>>>((int *)out);
    CHECK(cudaDeviceSynchronize());
    return nullptr;
}

// The runtime's first try fails in the driver on a new thread, and after a reset. The program never sees that.
static void lazy_contexts()
{
    pthread_t thread;
    CHECK(pthread_create(&thread, nullptr, launch_once, buffer()));
    CHECK(pthread_join(thread, nullptr));
    CHECK(cudaDeviceReset());
    idle<<<1, 1>>>();
    CHECK(cudaDeviceSynchronize());
}

// These take and return structures by value, which the shim forwards without knowing them.
static void by_value()
{
    void *memory;
    unsigned char host[64];
    CHECK(cudaMalloc(&memory, sizeof host));
    CHECK(cudaMemset(memory, 0, sizeof host));
    CHECK(cudaMemset3D(make_cudaPitchedPtr(memory, 16, 16, 2), 9, make_cudaExtent(3, 2, 2)));
    CHECK(cudaMemcpy(host, memory, sizeof host, cudaMemcpyDeviceToHost));
    REQUIRE(host[50] == 9 && host[51] == 0);
    cudaChannelFormatDesc format = cudaCreateChannelDesc(8, 16, 32, 0, cudaChannelFormatKindFloat);
    REQUIRE(format.x == 8 && format.z == 32 && format.f == cudaChannelFormatKindFloat);
    CHECK(cudaDeviceReset());
    CHECK(cudaFree(buffer()));
}

MAIN(SCENARIO(checked), SCENARIO(unchecked), SCENARIO(direct_launch), SCENARIO(refused_by_runtime),
     SCENARIO(foreign_stream), SCENARIO(lazy_contexts), SCENARIO(by_value))
