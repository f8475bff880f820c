/* The native half of a small framework that Python loads. Where the tests copy it, and under which name, decides
 * whether it is PyTorch's, another library or the user's own extension. */
#include <cuda.h>
#include <pthread.h>

enum {
    BYTES = 1024
};

struct job {
    CUcontext context;
    CUdeviceptr buffer;
    void (*hook)(void);
};

CUdeviceptr allocate(void)
{
    CUdeviceptr buffer = 0;
    cuMemAlloc(&buffer, BYTES);
    return buffer;
}

int fill(CUdeviceptr buffer, CUstream stream)
{
    return cuMemsetD8Async(buffer, stream != NULL, BYTES, stream); /* at: fill */
}

int copy(CUdeviceptr target, CUdeviceptr source, CUstream stream)
{
    return cuMemcpyDtoDAsync(target, source, BYTES, stream);
}

void fill_on_both(CUdeviceptr buffer, CUstream stream)
{
    fill(buffer, NULL);
    fill(buffer, stream);
}

void call_back(void (*hook)(void))
{
    hook(); /* at: call_back */
}

void *
autograd_thread(void *data) __asm__("_ZN5torch8autograd6Engine11thread_initEiRKSt10shared_ptrINS0_10ReadyQueueEEb");

void *autograd_thread(void *data)
{
    const struct job *job = data;
    cuCtxSetCurrent(job->context);
    fill(job->buffer, NULL);
    if (job->hook)
        job->hook();
    return NULL;
}

static void *watchdog_thread(void *data)
{
    const struct job *job = data;
    cuCtxSetCurrent(job->context);
    cuStreamSynchronize(NULL);
    return NULL;
}

/* Like PyTorch's engine, it makes no logged call on the thread that waits. */
void run_backward(CUdeviceptr buffer, void (*hook)(void))
{
    struct job job = {.buffer = buffer, .hook = hook};
    unsigned flags;
    int active;
    cuCtxGetCurrent(&job.context);
    cuDevicePrimaryCtxGetState(0, &flags, &active);
    void *(*const bodies[])(void *) = {autograd_thread, watchdog_thread};
    pthread_t thread;
    for (int i = 0; i < 2; i++)
        if (!pthread_create(&thread, NULL, bodies[i], &job))
            pthread_join(thread, NULL);
}
