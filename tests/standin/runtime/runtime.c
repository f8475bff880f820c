/* runtime.c - a thin stand-in for the CUDA runtime, which finds the driver by dlopen, dlsym and cuGetProcAddress.
 * One file with no global names but the entry points, because it is also linked statically into programs. */
#include <cuda.h>
#include <cuda_runtime_api.h>
#include <cupti_runtime_cbid.h>

#include "../hook.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#ifndef RUNTIME_VERSION
#define RUNTIME_VERSION 13000
#endif

#if CUDA_VERSION < 13000
#define CUPTI_RUNTIME_TRACE_CBID___cudaLaunchKernel_v13000 505
#define CUPTI_RUNTIME_TRACE_CBID_cudaEventElapsedTime_v12080 CUPTI_RUNTIME_TRACE_CBID_cudaEventElapsedTime_v2_v12080
#define CUPTI_RUNTIME_TRACE_CBID_cudaLibraryLoadData_v12060 470
#define CUPTI_RUNTIME_TRACE_CBID_cudaLibraryGetKernel_v12060 473
#endif

/* Each entry point, with a version that selects the ABI that cuda.h declares. */
#define DRIVER_CALLS(X) \
    X(cuDriverGetVersion, 2020) \
    X(cuInit, 2000) \
    X(cuDeviceGetCount, 2000) \
    X(cuDevicePrimaryCtxRetain, 7000) \
    X(cuDevicePrimaryCtxRelease, 11000) \
    X(cuDevicePrimaryCtxReset, 11000) \
    X(cuCtxGetCurrent, 4000) \
    X(cuCtxSetCurrent, 4000) \
    X(cuCtxGetDevice, 2000) \
    X(cuCtxSynchronize, 2000) \
    X(cuCtxEnablePeerAccess, 4000) \
    X(cuMemAlloc, 3020) \
    X(cuMemHostAlloc, 2020) \
    X(cuMemFree, 3020) \
    X(cuMemFreeHost, 2000) \
    X(cuMemcpy, 4000) \
    X(cuMemcpyHtoD, 3020) \
    X(cuMemcpyDtoH, 3020) \
    X(cuMemcpyDtoD, 3020) \
    X(cuMemcpyAsync, 4000) \
    X(cuMemcpyHtoDAsync, 3020) \
    X(cuMemcpyDtoHAsync, 3020) \
    X(cuMemcpyDtoDAsync, 3020) \
    X(cuMemsetD8, 3020) \
    X(cuMemsetD8Async, 3020) \
    X(cuMemsetD2D8, 3020) \
    X(cuStreamCreate, 2000) \
    X(cuStreamSynchronize, 2000) \
    X(cuStreamWaitEvent, 3020) \
    X(cuStreamDestroy, 4000) \
    X(cuEventCreate, 2000) \
    X(cuEventRecord, 2000) \
    X(cuEventSynchronize, 2000) \
    X(cuEventElapsedTime, 12080) \
    X(cuEventDestroy, 4000) \
    X(cuLibraryLoadData, 12000) \
    X(cuLibraryGetKernel, 12000) \
    X(cuLaunchKernel, 4000)

static struct {
#define DECLARE(name, version) __typeof__(name) *(name);
    DRIVER_CALLS(DECLARE)
    __typeof__(cuGetProcAddress_v2) *look_up;
    CUresult (*synchronize_context)(CUcontext);
    __typeof__(standin_current_observer) *_Atomic observer;
} driver;

static int start_error, device_count;
static pthread_mutex_t primaries_lock = PTHREAD_MUTEX_INITIALIZER;
static struct {
    CUcontext context;
    bool retained;
} primaries[16];

static _Thread_local cudaError_t last_error;
static _Atomic cudaError_t sticky_error;

static void release_primaries(void)
{
    for (int device = 0; device < device_count; device++)
        if (primaries[device].retained)
            driver.cuDevicePrimaryCtxRelease(device);
}

static bool load(const char *name, int version, void *function)
{
    return driver.look_up(name, function, version, CU_GET_PROC_ADDRESS_DEFAULT, NULL) == CUDA_SUCCESS &&
           *(void **)function;
}

static int load_driver(void)
{
    void *library = dlopen("libcuda.so.1", RTLD_NOW);
    driver.look_up = library ? dlsym(library, "cuGetProcAddress_v2") : NULL;
    if (!driver.look_up)
        return cudaErrorInsufficientDriver;
    driver.observer = dlsym(library, "standin_current_observer");

    /* NVIDIA's runtime asks for the empty name, for the look-up itself, and for one name in two ABIs. */
    void *unused;
    load("", RUNTIME_VERSION, &unused);
    bool complete = load("cuGetProcAddress", 12000, &driver.look_up);
    if (RUNTIME_VERSION >= 13000)
        complete = complete && load("cuCtxSynchronize", 13000, &driver.synchronize_context);
#define LOAD(name, version) complete = load(#name, version, &driver.name) && complete;
    DRIVER_CALLS(LOAD)
    int version = 0;
    if (!driver.cuDriverGetVersion || driver.cuDriverGetVersion(&version) ||
        version / 1000 < RUNTIME_VERSION / 1000 || !complete)
        return cudaErrorInsufficientDriver;
    return driver.cuInit(0) ?: driver.cuDeviceGetCount(&device_count);
}

static void start_once(void)
{
    start_error = load_driver();
    if (device_count > (int)(sizeof(primaries) / sizeof(*primaries)))
        device_count = sizeof(primaries) / sizeof(*primaries);
    atexit(release_primaries);
}

static int start(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_once);
    return start_error;
}

static int retain(int device, CUcontext *out)
{
    if (device < 0 || device >= device_count)
        return cudaErrorInvalidDevice;
    pthread_mutex_lock(&primaries_lock);
    int result =
        primaries[device].retained ? 0 : driver.cuDevicePrimaryCtxRetain(&primaries[device].context, device);
    primaries[device].retained = !result;
    *out = primaries[device].context;
    pthread_mutex_unlock(&primaries_lock);
    return result;
}

static int set_device(int device)
{
    CUcontext context = NULL;
    return retain(device, &context) ?: (int)driver.cuCtxSetCurrent(context);
}

/* The device whose primary context this is, or -1. */
static int primary_device(CUcontext context)
{
    pthread_mutex_lock(&primaries_lock);
    int device = device_count - 1;
    while (device >= 0 && primaries[device].context != context)
        device--;
    pthread_mutex_unlock(&primaries_lock);
    return device;
}

static int get_device(int *out)
{
    CUcontext current;
    int result = out ? (int)driver.cuCtxGetCurrent(&current) : cudaErrorInvalidValue;
    if (result)
        return result;
    *out = current ? primary_device(current) : 0;
    return *out < 0 ? driver.cuCtxGetDevice(out) : 0;
}

/* Keeps whichever context is current, reviving a primary one after a reset; without any, takes device 0. */
static int use_context(void)
{
    CUcontext current;
    int result = driver.cuCtxGetCurrent(&current);
    if (result || !current)
        return result ?: set_device(0);
    int device = primary_device(current);
    return device < 0 ? 0 : retain(device, &current);
}

struct call {
    struct standin_call public;
    const struct standin_observer *observer;
};

static void enter(struct call *call)
{
    call->observer = driver.observer ? driver.observer() : NULL;
    if (call->observer)
        call->observer->enter(&call->public);
}

static cudaError_t leave(struct call *call, int result)
{
    call->public.result = result;
    if (call->observer)
        call->observer->leave(&call->public);
    return result;
}

/* The driver's codes that the stand-in uses have the same numbers in the runtime. */
static int remember(int result)
{
    if (result && result != cudaErrorNotReady)
        last_error = result;
    if (result == cudaErrorIllegalAddress)
        sticky_error = result;
    return result;
}

#define OBSERVED(id, result) \
    ({ \
        struct call call = {.public = {.name = __func__, .runtime_cbid = CUPTI_RUNTIME_TRACE_CBID_##id}}; \
        enter(&call); \
        leave(&call, result); \
    })

#define WITH_DRIVER(id, result) \
    ({ \
        int failure = start(); \
        OBSERVED(id, remember(failure ?: (int)(result))); \
    })

#define WITH_CONTEXT(id, result) WITH_DRIVER(id, use_context() ?: (int)(result))
#define GIVE(out, value) ((out) ? (*(out) = (value), cudaSuccess) : cudaErrorInvalidValue)

cudaError_t cudaRuntimeGetVersion(int *version)
{
    return OBSERVED(cudaRuntimeGetVersion_v3020, remember(GIVE(version, RUNTIME_VERSION)));
}

cudaError_t cudaPeekAtLastError(void)
{
    return OBSERVED(cudaPeekAtLastError_v3020, sticky_error ?: last_error);
}

cudaError_t cudaGetLastError(void)
{
    cudaError_t error = sticky_error ?: last_error;
    last_error = cudaSuccess;
    return OBSERVED(cudaGetLastError_v3020, error);
}

const char *cudaGetErrorName(cudaError_t error)
{
#define NAME(code) [code] = #code
    static const char *const names[cudaErrorUnknown + 1] = {
        NAME(cudaSuccess),
        NAME(cudaErrorInvalidValue),
        NAME(cudaErrorMemoryAllocation),
        NAME(cudaErrorInitializationError),
        NAME(cudaErrorInvalidMemcpyDirection),
        NAME(cudaErrorInsufficientDriver),
        NAME(cudaErrorNoDevice),
        NAME(cudaErrorInvalidDevice),
        NAME(cudaErrorInvalidKernelImage),
        NAME(cudaErrorInvalidPtx),
        NAME(cudaErrorInvalidResourceHandle),
        NAME(cudaErrorSymbolNotFound),
        NAME(cudaErrorNotReady),
        NAME(cudaErrorIllegalAddress),
        NAME(cudaErrorPeerAccessAlreadyEnabled),
        NAME(cudaErrorContextIsDestroyed),
        NAME(cudaErrorNotPermitted),
        NAME(cudaErrorStreamCaptureUnsupported),
        NAME(cudaErrorStreamCaptureInvalidated),
        NAME(cudaErrorStreamCaptureMerge),
        NAME(cudaErrorStreamCaptureIsolation),
        NAME(cudaErrorStreamCaptureImplicit),
        NAME(cudaErrorCapturedEvent),
    };
    OBSERVED(cudaGetErrorName_v6050, cudaSuccess);
    return error <= cudaErrorUnknown && names[error] ? names[error] : "an error that the stand-in cannot name";
}

struct cudaChannelFormatDesc cudaCreateChannelDesc(int x, int y, int z, int w, enum cudaChannelFormatKind kind)
{
    OBSERVED(cudaCreateChannelDesc_v3020, cudaSuccess);
    return (struct cudaChannelFormatDesc){x, y, z, w, kind};
}

cudaError_t cudaGetDriverEntryPoint(const char *name, void **function, unsigned long long flags,
                                    enum cudaDriverEntryPointQueryResult *status)
{
    return WITH_DRIVER(cudaGetDriverEntryPoint_v11030,
                       driver.look_up(name, function, RUNTIME_VERSION, flags, (void *)status));
}

cudaError_t cudaGetDriverEntryPointByVersion(const char *name, void **function, unsigned version,
                                             unsigned long long flags, enum cudaDriverEntryPointQueryResult *status)
{
    return WITH_DRIVER(cudaGetDriverEntryPointByVersion_v12050,
                       driver.look_up(name, function, version, flags, (void *)status));
}

cudaError_t cudaGetDeviceCount(int *count)
{
    return WITH_DRIVER(cudaGetDeviceCount_v3020, GIVE(count, device_count));
}

cudaError_t cudaSetDevice(int device)
{
    return WITH_DRIVER(cudaSetDevice_v3020, set_device(device));
}

cudaError_t cudaGetDevice(int *device)
{
    return WITH_DRIVER(cudaGetDevice_v3020, get_device(device));
}

cudaError_t cudaDeviceSynchronize(void)
{
    return WITH_CONTEXT(cudaDeviceSynchronize_v3020,
                        driver.synchronize_context ? driver.synchronize_context(NULL) : driver.cuCtxSynchronize());
}

static int reset(void)
{
    int device, result = get_device(&device);
    if (result)
        return result;
    pthread_mutex_lock(&primaries_lock);
    result = driver.cuDevicePrimaryCtxReset(device);
    if (primaries[device].retained)
        driver.cuDevicePrimaryCtxRelease(device);
    primaries[device].retained = false;
    pthread_mutex_unlock(&primaries_lock);
    return result;
}

cudaError_t cudaDeviceReset(void)
{
    return WITH_DRIVER(cudaDeviceReset_v3020, reset());
}

static int enable_peer(int device, unsigned flags)
{
    CUcontext peer = NULL;
    int result = retain(device, &peer) ?: (int)driver.cuCtxEnablePeerAccess(peer, flags);
    return result == CUDA_ERROR_PEER_ACCESS_UNSUPPORTED ? cudaErrorInvalidDevice : result;
}

cudaError_t cudaDeviceEnablePeerAccess(int device, unsigned flags)
{
    return WITH_CONTEXT(cudaDeviceEnablePeerAccess_v4000, enable_peer(device, flags));
}

cudaError_t cudaMalloc(void **out, size_t size)
{
    return WITH_CONTEXT(cudaMalloc_v3020,
                        size ? (int)driver.cuMemAlloc((CUdeviceptr *)out, size) : (int)GIVE(out, NULL));
}

cudaError_t cudaMallocHost(void **out, size_t size)
{
    return WITH_CONTEXT(cudaMallocHost_v3020, driver.cuMemHostAlloc(out, size, 0));
}

cudaError_t cudaFree(void *pointer)
{
    return WITH_CONTEXT(cudaFree_v3020, pointer ? driver.cuMemFree((CUdeviceptr)pointer) : CUDA_SUCCESS);
}

cudaError_t cudaFreeHost(void *pointer)
{
    return WITH_CONTEXT(cudaFreeHost_v3020, driver.cuMemFreeHost(pointer));
}

/* A null `stream` asks for the synchronous form. */
static int copy(void *to, const void *from, size_t size, enum cudaMemcpyKind kind, const cudaStream_t *stream)
{
#define COPY(name, to, from) (stream ? driver.name##Async(to, from, size, *stream) : driver.name(to, from, size))
    switch (kind) {
    case cudaMemcpyHostToDevice:
        return use_context() ?: (int)COPY(cuMemcpyHtoD, (CUdeviceptr)to, from);
    case cudaMemcpyDeviceToHost:
        return use_context() ?: (int)COPY(cuMemcpyDtoH, to, (CUdeviceptr)from);
    case cudaMemcpyDeviceToDevice:
        return use_context() ?: (int)COPY(cuMemcpyDtoD, (CUdeviceptr)to, (CUdeviceptr)from);
    case cudaMemcpyHostToHost:
    case cudaMemcpyDefault:
        return use_context() ?: (int)COPY(cuMemcpy, (CUdeviceptr)to, (CUdeviceptr)from);
    default:
        return cudaErrorInvalidMemcpyDirection;
    }
}

cudaError_t cudaMemcpy(void *to, const void *from, size_t size, enum cudaMemcpyKind kind)
{
    return WITH_DRIVER(cudaMemcpy_v3020, copy(to, from, size, kind, NULL));
}

cudaError_t cudaMemcpyAsync(void *to, const void *from, size_t size, enum cudaMemcpyKind kind, cudaStream_t stream)
{
    return WITH_DRIVER(cudaMemcpyAsync_v3020, copy(to, from, size, kind, &stream));
}

cudaError_t cudaMemset(void *to, int value, size_t size)
{
    return WITH_CONTEXT(cudaMemset_v3020, driver.cuMemsetD8((CUdeviceptr)to, value, size));
}

cudaError_t cudaMemsetAsync(void *to, int value, size_t size, cudaStream_t stream)
{
    return WITH_CONTEXT(cudaMemsetAsync_v3020, driver.cuMemsetD8Async((CUdeviceptr)to, value, size, stream));
}

static int set_layers(struct cudaPitchedPtr to, int value, struct cudaExtent extent)
{
    int result = 0;
    for (size_t z = 0; z < extent.depth && !result; z++)
        result = driver.cuMemsetD2D8((CUdeviceptr)to.ptr + z * to.pitch * to.ysize, to.pitch, value, extent.width,
                                     extent.height);
    return result;
}

cudaError_t cudaMemset3D(struct cudaPitchedPtr to, int value, struct cudaExtent extent)
{
    return WITH_CONTEXT(cudaMemset3D_v3020, set_layers(to, value, extent));
}

cudaError_t cudaStreamCreate(cudaStream_t *out)
{
    return WITH_CONTEXT(cudaStreamCreate_v3020, driver.cuStreamCreate(out, CU_STREAM_DEFAULT));
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t *out, unsigned flags)
{
    return WITH_CONTEXT(cudaStreamCreateWithFlags_v5000, driver.cuStreamCreate(out, flags));
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream)
{
    return WITH_CONTEXT(cudaStreamSynchronize_v3020, driver.cuStreamSynchronize(stream));
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned flags)
{
    return WITH_CONTEXT(cudaStreamWaitEvent_v3020, driver.cuStreamWaitEvent(stream, event, flags));
}

cudaError_t cudaStreamDestroy(cudaStream_t stream)
{
    return WITH_CONTEXT(cudaStreamDestroy_v5050, driver.cuStreamDestroy(stream));
}

cudaError_t cudaEventCreate(cudaEvent_t *out)
{
    return WITH_CONTEXT(cudaEventCreate_v3020, driver.cuEventCreate(out, CU_EVENT_DEFAULT));
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream)
{
    return WITH_CONTEXT(cudaEventRecord_v3020, driver.cuEventRecord(event, stream));
}

cudaError_t cudaEventSynchronize(cudaEvent_t event)
{
    return WITH_CONTEXT(cudaEventSynchronize_v3020, driver.cuEventSynchronize(event));
}

cudaError_t cudaEventElapsedTime(float *milliseconds, cudaEvent_t first, cudaEvent_t second)
{
    return WITH_CONTEXT(cudaEventElapsedTime_v12080, driver.cuEventElapsedTime(milliseconds, first, second));
}

cudaError_t cudaEventDestroy(cudaEvent_t event)
{
    return WITH_CONTEXT(cudaEventDestroy_v3020, driver.cuEventDestroy(event));
}

cudaError_t cudaLibraryLoadData(cudaLibrary_t *out, const void *image, enum cudaJitOption *jit_options,
                                void **jit_values, unsigned jit_count, enum cudaLibraryOption *options,
                                void **values, unsigned count)
{
    return WITH_DRIVER(cudaLibraryLoadData_v12060,
                       driver.cuLibraryLoadData(out, image, (void *)jit_options, jit_values, jit_count,
                                                (void *)options, values, count));
}

cudaError_t cudaLibraryGetKernel(cudaKernel_t *out, cudaLibrary_t library, const char *name)
{
    return WITH_DRIVER(cudaLibraryGetKernel_v12060, driver.cuLibraryGetKernel(out, library, name));
}

/* What nvcc's host code registers. If the stand-in driver cannot read a fatbin, each of its kernels becomes an
 * empty one of the same name. */
enum {
    MAX_KERNELS = 64,
    MAX_PTX_BYTES = 2048
};
static struct {
    const void *host_function;
    const char *name;
    void *image;
    CUlibrary library;
    CUkernel kernel;
} registered[MAX_KERNELS];
static int registered_count;

static _Thread_local struct {
    dim3 grid, block;
    size_t shared_bytes;
    cudaStream_t stream;
} configuration;

void **__cudaRegisterFatBinary(void *image)
{
    return image;
}

void __cudaRegisterFatBinaryEnd(void **image)
{
    (void)image;
}

void __cudaUnregisterFatBinary(void **image)
{
    (void)image;
}

char __cudaInitModule(void **image)
{
    return image != NULL;
}

/* NVIDIA's takes more parameters, which the caller cleans up. */
void __cudaRegisterFunction(void **image, const void *host_function, const char *name)
{
    if (registered_count < MAX_KERNELS)
        registered[registered_count++] = (__typeof__(*registered)){host_function, name, image};
}

cudaError_t __cudaGetKernel(cudaKernel_t *out, const void *host_function)
{
    return GIVE(out, (cudaKernel_t)host_function);
}

unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared_bytes, cudaStream_t stream)
{
    configuration = (__typeof__(configuration)){grid, block, shared_bytes, stream};
    return 0;
}

cudaError_t __cudaPopCallConfiguration(dim3 *grid, dim3 *block, size_t *shared_bytes, cudaStream_t *stream)
{
    *grid = configuration.grid;
    *block = configuration.block;
    *shared_bytes = configuration.shared_bytes;
    return GIVE(stream, configuration.stream);
}

/* NULL if the driver refuses the image. */
static CUlibrary library_of(int index)
{
    for (int i = 0; i < registered_count; i++)
        if (registered[i].image == registered[index].image && registered[i].library)
            return registered[i].library;
    driver.cuLibraryLoadData(&registered[index].library, registered[index].image, NULL, NULL, 0, NULL, NULL, 0);
    return registered[index].library;
}

static CUfunction kernel_of(const void *handle)
{
    for (int i = 0; i < registered_count; i++) {
        if (registered[i].host_function != handle)
            continue;
        if (registered[i].kernel)
            return (CUfunction)registered[i].kernel;
        char ptx[MAX_PTX_BYTES];
        CUlibrary library = library_of(i);
        snprintf(ptx, sizeof ptx, ".version 7.8\n.target sm_75\n.visible .entry %s()\n{\nret;\n}\n",
                 registered[i].name);
        if (library || !driver.cuLibraryLoadData(&library, ptx, NULL, NULL, 0, NULL, NULL, 0))
            driver.cuLibraryGetKernel(&registered[i].kernel, library, registered[i].name);
        return (CUfunction)registered[i].kernel;
    }
    return (CUfunction)handle;
}

/* Like NVIDIA's, it tries first, and sees to a context only if the driver misses one. */
static int launch(const void *kernel, dim3 grid, dim3 block, void **arguments, size_t shared_bytes,
                  cudaStream_t stream)
{
    for (bool retried = false;; retried = true) {
        int result = driver.cuLaunchKernel(kernel_of(kernel), grid.x, grid.y, grid.z, block.x, block.y, block.z,
                                           shared_bytes, stream, arguments, NULL);
        bool lacks_context = result == CUDA_ERROR_INVALID_CONTEXT || result == CUDA_ERROR_CONTEXT_IS_DESTROYED;
        if (retried || !lacks_context || (result = use_context()))
            return result;
    }
}

#define LAUNCH(id) WITH_DRIVER(id, launch(kernel, grid, block, arguments, shared_bytes, stream))

cudaError_t cudaLaunchKernel(const void *kernel, dim3 grid, dim3 block, void **arguments, size_t shared_bytes,
                             cudaStream_t stream)
{
    return LAUNCH(cudaLaunchKernel_v7000);
}

cudaError_t __cudaLaunchKernel(cudaKernel_t kernel, dim3 grid, dim3 block, void **arguments, size_t shared_bytes,
                               cudaStream_t stream)
{
    return LAUNCH(__cudaLaunchKernel_v13000);
}
