/* pools.c - the stream-ordered allocator. A freed address can be handed out again at once, in any stream. */
#include "driver.h"

struct pool {
    CUdevice device;
    uint32_t access;
};

static struct table pools = {.noun = "memory pool", .object_size = sizeof(struct pool)};
static struct pool *default_pools[MAX_DEVICES];

CUresult access_update(uint32_t *access, const CUmemAccessDesc *changes, size_t count)
{
    REQUIRE_ARGUMENT(changes || count == 0);
    for (size_t i = 0; i < count; i++) {
        REQUIRE_ARGUMENT(changes[i].location.type == CU_MEM_LOCATION_TYPE_DEVICE);
        TRY(device_check(changes[i].location.id));
        uint32_t bit = 1u << changes[i].location.id;
        *access = changes[i].flags == CU_MEM_ACCESS_FLAGS_PROT_NONE ? *access & ~bit : *access | bit;
    }
    return CUDA_SUCCESS;
}

static struct pool *pool_new(CUdevice device)
{
    struct pool *pool = table_new(&pools, NULL);
    *pool = (struct pool){device, 1u << device};
    return pool;
}

static CUmemoryPool default_pool(CUdevice device)
{
    if (!default_pools[device])
        default_pools[device] = pool_new(device);
    return (CUmemoryPool)default_pools[device];
}

ENTRY(cuDeviceGetDefaultMemPool, NEEDS_HEALTH, (CUmemoryPool * out, CUdevice device),
      device_check(device) ?: GIVE(out, default_pool(device)));
ENTRY(cuDeviceGetMemPool, NEEDS_HEALTH, (CUmemoryPool * out, CUdevice device),
      device_check(device) ?: GIVE(out, default_pool(device)));

CUresult cuMemPoolCreate(CUmemoryPool *out, const CUmemPoolProps *properties)
{
    ENTER(NEEDS_HEALTH);
    REQUIRE_ARGUMENT(properties && properties->location.type == CU_MEM_LOCATION_TYPE_DEVICE);
    TRY(device_check(properties->location.id));
    return GIVE(out, (CUmemoryPool)pool_new(properties->location.id));
}

CUresult cuMemPoolDestroy(CUmemoryPool handle)
{
    ENTER(NEEDS_HEALTH);
    FIND(pool, pool, pools, handle);
    REQUIRE(pool != default_pools[pool->device], INVALID_VALUE, "A default pool cannot be destroyed");
    for (struct region *region = NULL; (region = table_next(&regions, region));)
        if (region->pool == pool)
            region->pool = NULL;
    table_free(&pools, pool);
    return CUDA_SUCCESS;
}

CUresult cuMemPoolSetAccess(CUmemoryPool handle, const CUmemAccessDesc *changes, size_t count)
{
    ENTER(NEEDS_HEALTH);
    FIND(pool, pool, pools, handle);
    uint32_t access = pool->access;
    TRY(access_update(&access, changes, count));
    REQUIRE(access >> pool->device & 1, INVALID_DEVICE, "A pool's own device cannot lose access");
    REQUIRE(settings.peers != PEERS_NONE || access == 1u << pool->device, INVALID_DEVICE,
            "The devices cannot be peers");
    pool->access = access;
    for (struct region *region = NULL; (region = table_next(&regions, region));)
        if (region->pool == pool)
            region->access = access;
    return CUDA_SUCCESS;
}

/* The node gets its address now, but the memory is live only once the node has run. */
CUresult alloc_prepare(CUDA_MEM_ALLOC_NODE_PARAMS *alloc, struct work *out)
{
    REQUIRE_ARGUMENT(alloc && alloc->poolProps.location.type == CU_MEM_LOCATION_TYPE_DEVICE);
    CUdevice device = alloc->poolProps.location.id;
    TRY(device_check(device));
    uint32_t access = 1u << device;
    TRY(access_update(&access, alloc->accessDescs, alloc->accessDescCount));
    struct region *region;
    TRY(region_allocate(REGION_POOL, device, NULL, alloc->bytesize, &region));
    region->access = access;
    region->graph_owned = true;
    region_set_live(region, false);

    alloc->dptr = region->base;
    *out = (struct work){.type = CU_GRAPH_NODE_TYPE_MEM_ALLOC, .alloc = *alloc};
    size_t size = alloc->accessDescCount * sizeof(*alloc->accessDescs);
    out->alloc.accessDescs = size ? memcpy(work_attach(out, size), alloc->accessDescs, size) : NULL;
    return CUDA_SUCCESS;
}

static CUresult allocate(CUdeviceptr *out, size_t size, const CUmemoryPool *chosen, CUstream handle)
{
    struct stream *stream;
    TRY(stream_use(handle, &stream));
    FIND(pool, pool, pools, chosen ? *chosen : default_pool(stream->context->device));
    TRY(GIVE(out, 0));
    if (size == 0)
        return CUDA_SUCCESS;

    struct work work = {.type = CU_GRAPH_NODE_TYPE_EMPTY};
    struct region *region;
    if (stream->capture) {
        CUDA_MEM_ALLOC_NODE_PARAMS alloc = {
            .poolProps = {.allocType = CU_MEM_ALLOCATION_TYPE_PINNED,
                          .location = {CU_MEM_LOCATION_TYPE_DEVICE, pool->device}},
            .bytesize = size,
        };
        TRY(alloc_prepare(&alloc, &work));
        region = region_near(alloc.dptr);
    } else {
        TRY(region_allocate(REGION_POOL, pool->device, NULL, size, &region));
        region->pool = pool;
    }
    region->access = pool->access;
    work_submit(&work, stream);
    return GIVE(out, region->base);
}

WITH_PTSZ(cuMemAllocAsync, (CUdeviceptr * out, size_t size, CUstream stream), allocate(out, size, NULL, stream));
WITH_PTSZ(cuMemAllocFromPoolAsync, (CUdeviceptr * out, size_t size, CUmemoryPool pool, CUstream stream),
          allocate(out, size, &pool, stream));

static CUresult free_in_order(CUdeviceptr address, CUstream handle)
{
    struct stream *stream;
    TRY(stream_use(handle, &stream));
    if (!address)
        return CUDA_SUCCESS;
    const struct region *region = region_near(address);
    REQUIRE(region && region->base == address && (region->kind == REGION_POOL || region->kind == REGION_DEVICE),
            INVALID_VALUE, "No device allocation starts at %#llx", address);
    if (stream->capture)
        REQUIRE(region->graph_owned, INVALID_VALUE, "A graph can free only what a graph allocated");
    else
        REQUIRE(region->live, INVALID_VALUE, "%#llx is free already", address);
    work_submit(&(struct work){.type = CU_GRAPH_NODE_TYPE_MEM_FREE, .freed = address}, stream);
    return CUDA_SUCCESS;
}

WITH_PTSZ(cuMemFreeAsync, (CUdeviceptr address, CUstream stream), free_in_order(address, stream));
