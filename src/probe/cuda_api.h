/* cuda_api.h - the driver, loaded at run time, so that the tool also starts where there is none. */
#pragma once

#include <cuda.h>

#include "base/memory.h"

/* Field, exported name, parameters. Spelled out because cuda.h renames versions from release to release. */
#define CUDA_CALLS(X) \
    X(init, cuInit, unsigned) \
    X(version, cuDriverGetVersion, int *) \
    X(error_name, cuGetErrorName, CUresult, const char **) \
    X(device_count, cuDeviceGetCount, int *) \
    X(device_name, cuDeviceGetName, char *, int, CUdevice) \
    X(device_uuid, cuDeviceGetUuid_v2, CUuuid *, CUdevice) \
    X(device_pci, cuDeviceGetPCIBusId, char *, int, CUdevice) \
    X(device_bytes, cuDeviceTotalMem_v2, size_t *, CUdevice) \
    X(device_attribute, cuDeviceGetAttribute, int *, CUdevice_attribute, CUdevice) \
    X(can_access_peer, cuDeviceCanAccessPeer, int *, CUdevice, CUdevice) \
    X(peer_attribute, cuDeviceGetP2PAttribute, int *, CUdevice_P2PAttribute, CUdevice, CUdevice) \
    X(create_context, cuCtxCreate_v2, CUcontext *, unsigned, CUdevice) \
    X(destroy_context, cuCtxDestroy_v2, CUcontext) \
    X(set_context, cuCtxSetCurrent, CUcontext) \
    X(enable_peer, cuCtxEnablePeerAccess, CUcontext, unsigned) \
    X(disable_peer, cuCtxDisablePeerAccess, CUcontext) \
    X(load_module, cuModuleLoadData, CUmodule *, const void *) \
    X(find_function, cuModuleGetFunction, CUfunction *, CUmodule, const char *) \
    X(memory_info, cuMemGetInfo_v2, size_t *, size_t *) \
    X(allocate, cuMemAlloc_v2, CUdeviceptr *, size_t) \
    X(allocate_pinned, cuMemHostAlloc, void **, size_t, unsigned) \
    X(free_pinned, cuMemFreeHost, void *) \
    X(register_pages, cuMemHostRegister_v2, void *, size_t, unsigned) \
    X(unregister_pages, cuMemHostUnregister, void *) \
    X(create_stream, cuStreamCreate, CUstream *, unsigned) \
    X(await_stream, cuStreamSynchronize, CUstream) \
    X(stream_wait, cuStreamWaitEvent, CUstream, CUevent, unsigned) \
    X(create_event, cuEventCreate, CUevent *, unsigned) \
    X(record, cuEventRecord, CUevent, CUstream) \
    X(await_event, cuEventSynchronize, CUevent) \
    X(elapsed, cuEventElapsedTime, float *, CUevent, CUevent) \
    X(copy, cuMemcpyAsync, CUdeviceptr, CUdeviceptr, size_t, CUstream) \
    X(copy_to_peer, cuMemcpyPeerAsync, CUdeviceptr, CUcontext, CUdeviceptr, CUcontext, size_t, CUstream) \
    X(set_words, cuMemsetD32Async, CUdeviceptr, unsigned, size_t, CUstream) \
    X(launch, cuLaunchKernel, CUfunction, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, \
      CUstream, void **, void **)

#define CUDA_FIELD(field, name, ...) CUresult (*field)(__VA_ARGS__);
extern struct cuda {
    CUDA_CALLS(CUDA_FIELD)
} cuda;

struct driver_state {
    const char *path;             /* Of the library; NULL if there is none. */
    const char *problem, *remedy; /* NULL if the driver has started. */
    int version, device_count;
    bool is_simulated; /* It is the stand-in of cuaudit's tests. */
};

struct identity {
    const char *name, *uuid, *pci;
};

struct driver_state cuda_start(struct arena *arena);
const char *cuda_error_name(struct arena *arena, CUresult result);
struct identity cuda_identify(struct arena *arena, int ordinal);
/* -1 if the driver does not say. */
int cuda_attribute(int ordinal, CUdevice_attribute attribute);
