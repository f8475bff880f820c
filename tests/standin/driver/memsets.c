/* memsets.c - every memset as a 2D one. */
#include "driver.h"

static const struct region *target(const CUDA_MEMSET_NODE_PARAMS *set)
{
    return region_spanning(set->dst, (set->height - 1) * set->pitch + set->width * set->elementSize);
}

CUresult memset_prepare(const CUDA_MEMSET_NODE_PARAMS *set, struct context *context, struct work *out)
{
    REQUIRE_ARGUMENT(set && (set->elementSize == 1 || set->elementSize == 2 || set->elementSize == 4));
    REQUIRE_ARGUMENT(set->width > 0 && set->width <= DEVICE_MEMORY_BYTES && set->dst % set->elementSize == 0);
    REQUIRE_ARGUMENT(set->height == 1 || (set->height > 1 && set->height <= INT32_MAX && set->pitch <= INT32_MAX &&
                                          set->pitch >= set->width * set->elementSize));
    REQUIRE(target(set), INVALID_VALUE, "The memset does not lie within one live allocation");
    *out = (struct work){.type = CU_GRAPH_NODE_TYPE_MEMSET, .context = context, .memset = *set};
    return CUDA_SUCCESS;
}

uint64_t memset_run(const CUDA_MEMSET_NODE_PARAMS *set, struct standin_work *report)
{
    report->kind = STANDIN_MEMSET;
    const struct region *region = target(set);
    if (!region) {
        fault_raise();
        return 0;
    }
    static char pattern[1 << 16];
    size_t row_bytes = set->width * set->elementSize;
    for (size_t i = 0; i < row_bytes && i < sizeof(pattern); i += set->elementSize)
        memcpy(pattern + i, &set->value, set->elementSize);
    for (size_t y = 0; y < set->height; y++)
        for (size_t x = 0; x < row_bytes; x += sizeof(pattern))
            bus_copy(set->dst + y * set->pitch + x, (CUdeviceptr)pattern,
                     row_bytes - x < sizeof(pattern) ? row_bytes - x : sizeof(pattern));
    report->to = region_location(region);
    report->value = set->value;
    report->bytes = row_bytes * set->height;
    return report->bytes / DEVICE_BYTES_PER_NS;
}

static CUresult submit(CUDA_MEMSET_NODE_PARAMS set, CUstream handle, bool synchronous)
{
    struct stream *stream;
    TRY(stream_use(handle, &stream));
    if (!set.width || !set.height)
        return CUDA_SUCCESS;
    struct work work;
    TRY(memset_prepare(&set, stream->context, &work));
    work.synchronous = synchronous;
    work_submit(&work, stream);

    const struct region *region = target(&set);
    bool waits = region_is_host(region) || region->sync_memops || stream->context->flags & CU_CTX_SYNC_MEMOPS;
    return synchronous && waits && !stream->capture ? host_wait(stream->done) : CUDA_SUCCESS;
}

#define SHAPE(pitch, width, height) ((CUDA_MEMSET_NODE_PARAMS){to, pitch, value, sizeof(value), width, height})

/* Defines a memset and its Async form, each with its per-thread twin. */
#define MEMSETS(name, shape, ...) \
    WITH_PTDS(name##_v2, (__VA_ARGS__), submit(shape, NULL, true)); \
    WITH_PTSZ(name##Async, (__VA_ARGS__, CUstream stream), submit(shape, stream, false))

#define MEMSETS_OF_WIDTH(bits) \
    MEMSETS(cuMemsetD##bits, SHAPE(0, count, 1), CUdeviceptr to, uint##bits##_t value, size_t count); \
    MEMSETS(cuMemsetD2D##bits, SHAPE(pitch, width, height), CUdeviceptr to, size_t pitch, uint##bits##_t value, \
            size_t width, size_t height)

MEMSETS_OF_WIDTH(8);
MEMSETS_OF_WIDTH(16);
MEMSETS_OF_WIDTH(32);
