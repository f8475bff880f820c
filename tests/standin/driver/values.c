/* values.c - stream memory operations. Since work takes effect in issue order, a wait cannot hold anything back for
 * a write that comes later; it only ends no sooner than the last write to the same allocation. */
#include "driver.h"

static bool is_write(const CUstreamBatchMemOpParams *operation)
{
    return operation->operation == CU_STREAM_MEM_OP_WRITE_VALUE_32 ||
           operation->operation == CU_STREAM_MEM_OP_WRITE_VALUE_64;
}

/* Zero for the operations that have no address. */
static size_t word_size(const CUstreamBatchMemOpParams *operation)
{
    switch (operation->operation) {
    case CU_STREAM_MEM_OP_WAIT_VALUE_32:
    case CU_STREAM_MEM_OP_WRITE_VALUE_32:
        return 4;
    case CU_STREAM_MEM_OP_WAIT_VALUE_64:
    case CU_STREAM_MEM_OP_WRITE_VALUE_64:
        return 8;
    default:
        return 0;
    }
}

static CUdeviceptr word_address(const CUstreamBatchMemOpParams *operation)
{
    return is_write(operation) ? operation->writeValue.address : operation->waitValue.address;
}

uint64_t values_run(const CUDA_BATCH_MEM_OP_NODE_PARAMS *values, uint64_t start)
{
    uint64_t end = start;
    for (unsigned i = 0; i < values->count; i++) {
        const CUstreamBatchMemOpParams *operation = &values->paramArray[i];
        if (!word_size(operation))
            continue;
        struct region *region = region_spanning(word_address(operation), word_size(operation));
        if (!region) {
            fault_raise();
        } else if (is_write(operation)) {
            bus_copy(word_address(operation), (CUdeviceptr)&operation->writeValue.value64, word_size(operation));
            region->value_written_at = end;
        } else {
            end = later(end, region->value_written_at);
        }
    }
    return end;
}

static CUresult submit(CUstream handle, unsigned count, const CUstreamBatchMemOpParams *operations, unsigned flags)
{
    struct stream *stream;
    TRY(stream_use(handle, &stream));
    REQUIRE_ARGUMENT(operations && count > 0 && count <= 256 && flags == 0);
    for (unsigned i = 0; i < count; i++) {
        size_t size = word_size(&operations[i]);
        CUdeviceptr address = word_address(&operations[i]);
        const struct region *region = size ? region_spanning(address, size) : NULL;
        REQUIRE(!size || (region && region->kind != REGION_MANAGED && address % size == 0), INVALID_VALUE,
                "%#llx is not an aligned word of device or pinned memory", address);
    }
    struct work work = {.type = CU_GRAPH_NODE_TYPE_BATCH_MEM_OP,
                        .values = {.ctx = (CUcontext)stream->context, .count = count}};
    size_t size = count * sizeof(*operations);
    work.values.paramArray = memcpy(work_attach(&work, size), operations, size);
    work_submit(&work, stream);
    return CUDA_SUCCESS;
}

WITH_PTSZ(cuStreamBatchMemOp_v2,
          (CUstream stream, unsigned count, CUstreamBatchMemOpParams *operations, unsigned flags),
          submit(stream, count, operations, flags));

#define SINGLE(name, bits, member, type) \
    WITH_PTSZ( \
        name##bits##_v2, (CUstream stream, CUdeviceptr address, cuuint##bits##_t value, unsigned flags), \
        submit(stream, 1, \
               &(CUstreamBatchMemOpParams){.member = {type##_##bits, address, .value64 = value, .flags = flags}}, \
               0))

SINGLE(cuStreamWaitValue, 32, waitValue, CU_STREAM_MEM_OP_WAIT_VALUE);
SINGLE(cuStreamWaitValue, 64, waitValue, CU_STREAM_MEM_OP_WAIT_VALUE);
SINGLE(cuStreamWriteValue, 32, writeValue, CU_STREAM_MEM_OP_WRITE_VALUE);
SINGLE(cuStreamWriteValue, 64, writeValue, CU_STREAM_MEM_OP_WRITE_VALUE);
