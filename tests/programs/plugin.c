/* A library that uses a shared runtime. */
#include <cuda_runtime_api.h>
#include <pthread.h>
#include <stdlib.h>

int plugin_runtime_version(int *version)
{
    return cudaRuntimeGetVersion(version);
}

int plugin_work(void)
{
    void *buffer;
    return cudaMalloc(&buffer, 64) || cudaMemset(buffer, 0, 64) || cudaFree(buffer);
}

int plugin_bad_copy(void)
{
    static char host[8 << 20];
    void *buffer;
    int failed =
        cudaMalloc(&buffer, 64) || cudaMemcpy(buffer, host, sizeof host, cudaMemcpyHostToDevice); /* at: copy */
    return cudaFree(buffer) || failed;
}

static void ask_for_device(void)
{
    int device;
    cudaGetDevice(&device);
}

/* Preloaded after the shim, it is initialized before it, so its fork handlers run first in the child. */
__attribute__((constructor)) static void watch_forks(void)
{
    if (getenv("PLUGIN_WATCHES_FORKS"))
        pthread_atfork(ask_for_device, ask_for_device, ask_for_device);
}
