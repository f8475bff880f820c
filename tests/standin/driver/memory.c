/* memory.c - device, managed, pinned and shared allocations, and the attributes of pointers. */
#include "driver.h"

#include <unistd.h>

#define ALLOCATING (NEEDS_CONTEXT | UNSAFE_IN_CAPTURE)
#define FREEING (NEEDS_HEALTH | UNSAFE_IN_CAPTURE)

enum {
    PITCH_ALIGNMENT = 512
};

static CUresult allocate(enum region_kind kind, CUdeviceptr *out, size_t size)
{
    REQUIRE_ARGUMENT(out);
    struct context *context = this_call->context->root;
    struct region *region;
    TRY(region_allocate(kind, context->device, context, size, &region));
    return GIVE(out, region->base);
}

static CUresult allocate_pinned(void **out, size_t size)
{
    REQUIRE_ARGUMENT(out);
    CUdeviceptr address = 0;
    if (size)
        TRY(allocate(REGION_PINNED, &address, size));
    return GIVE(out, (void *)address);
}

ENTRY(cuMemAlloc_v2, ALLOCATING, (CUdeviceptr * out, size_t size), allocate(REGION_DEVICE, out, size));
ENTRY(cuMemAllocHost_v2, ALLOCATING, (void **out, size_t size), allocate_pinned(out, size));
ENTRY(cuMemHostAlloc, ALLOCATING, (void **out, size_t size, unsigned flags UNUSED), allocate_pinned(out, size));

CUresult cuMemAllocManaged(CUdeviceptr *out, size_t size, unsigned flags)
{
    ENTER(ALLOCATING);
    REQUIRE_ARGUMENT(flags == CU_MEM_ATTACH_GLOBAL || flags == CU_MEM_ATTACH_HOST);
    return allocate(REGION_MANAGED, out, size);
}

CUresult cuMemAllocPitch_v2(CUdeviceptr *out, size_t *pitch, size_t width, size_t height, unsigned element_size)
{
    ENTER(ALLOCATING);
    REQUIRE_ARGUMENT(width <= INT32_MAX && height <= INT32_MAX);
    REQUIRE_ARGUMENT(element_size == 4 || element_size == 8 || element_size == 16);
    TRY(GIVE(pitch, round_up(width, PITCH_ALIGNMENT)));
    return allocate(REGION_DEVICE, out, *pitch * height);
}

CUresult cuMemHostRegister_v2(void *start, size_t size, unsigned flags UNUSED)
{
    ENTER(ALLOCATING);
    REQUIRE_ARGUMENT(start && size > 0 && size <= DEVICE_MEMORY_BYTES);
    struct region *region = region_adopt(REGION_REGISTERED, call.context->device, (CUdeviceptr)start, size);
    REQUIRE(region, HOST_MEMORY_ALREADY_REGISTERED, "The range overlaps memory that the driver knows already");
    region->context = call.context->root;
    return CUDA_SUCCESS;
}

static struct region *starting_at(CUdeviceptr address, enum region_kind kind)
{
    struct region *region = region_at(address);
    return region && region->base == address && region->kind == kind ? region : NULL;
}

/* Waits for every stream of the owner, unless the memory is a pool's. */
static CUresult release(struct region *region, CUdeviceptr address)
{
    REQUIRE(region, INVALID_VALUE, "No live allocation of this kind starts at %#llx", address);
    if (region->context)
        TRY(host_wait(region->context->done));
    region_free(region);
    return CUDA_SUCCESS;
}

CUresult cuMemFree_v2(CUdeviceptr address)
{
    ENTER(FREEING);
    struct region *region = starting_at(address, REGION_DEVICE) ?: starting_at(address, REGION_MANAGED);
    return address ? release(region ?: starting_at(address, REGION_POOL), address) : CUDA_SUCCESS;
}

CUresult cuMemFreeHost(void *start)
{
    ENTER(FREEING);
    return start ? release(starting_at((CUdeviceptr)start, REGION_PINNED), (CUdeviceptr)start) : CUDA_SUCCESS;
}

CUresult cuMemHostUnregister(void *start)
{
    ENTER(FREEING);
    struct region *region = starting_at((CUdeviceptr)start, REGION_REGISTERED);
    REQUIRE(region, HOST_MEMORY_NOT_REGISTERED, "No registered range starts at %p", start);
    return release(region, region->base);
}

CUresult cuMemHostGetDevicePointer_v2(CUdeviceptr *out, void *host, unsigned flags)
{
    ENTER(NEEDS_CONTEXT);
    REQUIRE_ARGUMENT(flags == 0);
    const struct region *region = region_at((CUdeviceptr)host);
    REQUIRE(region && region_is_host(region), INVALID_VALUE, "%p is not pinned", host);
    return GIVE(out, (CUdeviceptr)host);
}

CUresult cuMemGetInfo_v2(size_t *available, size_t *total)
{
    ENTER(NEEDS_CONTEXT);
    GIVE_IF_ASKED(available, device_free_bytes(call.context->device));
    GIVE_IF_ASKED(total, DEVICE_MEMORY_BYTES);
    return CUDA_SUCCESS;
}

CUresult cuMemGetAddressRange_v2(CUdeviceptr *base, size_t *size, CUdeviceptr address)
{
    ENTER(NEEDS_CONTEXT);
    const struct region *region = region_at(address);
    REQUIRE(region, NOT_FOUND, "No allocation holds %#llx", address);
    GIVE_IF_ASKED(base, region->base);
    GIVE_IF_ASKED(size, region->size);
    return CUDA_SUCCESS;
}

/* An unknown address has zero for every attribute. */
static CUresult get_attribute(void *out, CUpointer_attribute attribute, CUdeviceptr address)
{
    static const struct region unknown;
    const struct region *region = region_at(address) ?: &unknown;
    switch (attribute) {
    case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
        return GIVE((unsigned *)out, !region->live            ? 0
                                     : region_is_host(region) ? CU_MEMORYTYPE_HOST
                                                              : CU_MEMORYTYPE_DEVICE);
    case CU_POINTER_ATTRIBUTE_IS_MANAGED:
        return GIVE((unsigned *)out, region->kind == REGION_MANAGED);
    case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL:
        return GIVE((int *)out, region->device);
    case CU_POINTER_ATTRIBUTE_CONTEXT:
        return GIVE((CUcontext *)out, (CUcontext)region->context);
    case CU_POINTER_ATTRIBUTE_SYNC_MEMOPS:
        return GIVE((unsigned *)out, region->sync_memops);
    case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR:
        return GIVE((CUdeviceptr *)out, region->base);
    case CU_POINTER_ATTRIBUTE_RANGE_SIZE:
        return GIVE((size_t *)out, region->size);
    case CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE:
        return GIVE((const void **)out, region->pool);
    case CU_POINTER_ATTRIBUTE_DEVICE_POINTER:
        return GIVE((CUdeviceptr *)out, region->live ? address : 0);
    case CU_POINTER_ATTRIBUTE_HOST_POINTER:
        return GIVE((void **)out,
                    region_is_host(region) || region->kind == REGION_MANAGED ? (void *)address : NULL);
    default:
        return REFUSE(INVALID_VALUE, "The stand-in lacks pointer attribute %d", attribute);
    }
}

CUresult cuPointerGetAttribute(void *out, CUpointer_attribute attribute, CUdeviceptr address)
{
    ENTER(NEEDS_HEALTH);
    REQUIRE(region_at(address), INVALID_VALUE, "No allocation holds %#llx", address);
    return get_attribute(out, attribute, address);
}

/* NOLINTNEXTLINE(readability-non-const-parameter): the signature is the header's. */
CUresult cuPointerGetAttributes(unsigned count, CUpointer_attribute *attributes, void **outs, CUdeviceptr address)
{
    ENTER(NEEDS_HEALTH);
    REQUIRE_ARGUMENT(count > 0 && attributes && outs);
    for (unsigned i = 0; i < count; i++)
        TRY(get_attribute(outs[i], attributes[i], address));
    return CUDA_SUCCESS;
}

CUresult cuPointerSetAttribute(const void *value, CUpointer_attribute attribute, CUdeviceptr address)
{
    ENTER(NEEDS_HEALTH);
    struct region *region = region_at(address);
    REQUIRE_ARGUMENT(region && value && attribute == CU_POINTER_ATTRIBUTE_SYNC_MEMOPS);
    region->sync_memops = *(const unsigned *)value;
    return CUDA_SUCCESS;
}

static CUresult prefetch(CUdeviceptr address, size_t size, CUdevice target, CUstream handle)
{
    struct stream *stream;
    TRY(stream_use(handle, &stream));
    const struct region *region = region_spanning(address, size);
    REQUIRE(region && region->kind == REGION_MANAGED, INVALID_VALUE, "The range is not all managed memory");
    if (target != CU_DEVICE_CPU)
        TRY(device_check(target));
    work_submit(&(struct work){.type = CU_GRAPH_NODE_TYPE_EMPTY}, stream);
    return CUDA_SUCCESS;
}

WITH_PTSZ(cuMemPrefetchAsync, (CUdeviceptr address, size_t size, CUdevice target, CUstream stream),
          prefetch(address, size, target, stream));
WITH_PTSZ(cuMemPrefetchAsync_v2,
          (CUdeviceptr address, size_t size, CUmemLocation target, unsigned flags UNUSED, CUstream stream),
          prefetch(address, size, target.type == CU_MEM_LOCATION_TYPE_DEVICE ? target.id : CU_DEVICE_CPU, stream));

union shared_memory {
    CUipcMemHandle handle;
    struct {
        pid_t process;
        CUdeviceptr base;
        size_t size;
    };
};

CUresult cuIpcGetMemHandle(CUipcMemHandle *out, CUdeviceptr address)
{
    ENTER(NEEDS_CONTEXT);
    const struct region *region = region_at(address);
    REQUIRE(region && region->kind == REGION_DEVICE, INVALID_VALUE, "Only plain device memory can be shared");
    union shared_memory shared = {0};
    shared.process = getpid();
    shared.base = region->base;
    shared.size = region->size;
    return GIVE(out, shared.handle);
}

/* The importer gets fresh memory of the same size: processes share no state. */
CUresult cuIpcOpenMemHandle_v2(CUdeviceptr *out, CUipcMemHandle handle, unsigned flags UNUSED)
{
    ENTER(ALLOCATING);
    union shared_memory shared = {handle};
    REQUIRE(shared.size, INVALID_HANDLE, "No process exported this memory");
    REQUIRE(shared.process != getpid(), INVALID_CONTEXT, "The exporter cannot open its own memory");
    return allocate(REGION_IMPORTED, out, shared.size);
}

ENTRY(cuIpcCloseMemHandle, FREEING, (CUdeviceptr address), release(starting_at(address, REGION_IMPORTED), address));
