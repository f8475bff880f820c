/* An allocator's own frees and reuses never reach CUDA, so a reuse is known only if the trace has the tensors.
 * Otherwise it is only possible: the memory is a cache's, and the later operation fills it as it would a new
 * tensor. */
#include "findings/wording/allocator_reuse.h"

#include <fnmatch.h>

#include "findings/context.h"
#include "findings/wording/names.h"
#include "findings/wording/tensors.h"

#define RECORD_STREAM_FIX \
    "call tensor.record_stream(stream) on it with %s, or keep it until that stream has been waited for"

struct allocator {
    const char *module, *function; /* Globs; a frame of the allocation's stack matches either. */
    const char *name, *item;
};

static const struct allocator allocators[] = {
    {"*/libc10_cuda.so", "*CUDACachingAllocator::*", "PyTorch's caching allocator", "tensor"},
    {"*/cupy/cuda/memory.*so", "*4cupy_4cuda_6memory_*Pool*", "CuPy's memory pool", "array"},
};

static const struct allocator *allocator_of(struct rule_context *ctx, const struct object_row *allocation)
{
    /* PyTorch guards its pinned memory with events, and a CUDA pool's reuse is in the trace. */
    if (allocation->variant != VARIANT_DEVICE && allocation->variant != VARIANT_MAPPED &&
        allocation->variant != VARIANT_MANAGED)
        return NULL;
    struct call creation = model_call(ctx->model, allocation->created_call_id);
    const struct stack *stack = model_stack(ctx->model, creation.row.stack_id);
    arr_each(frame, stack->frames)
        for (const struct allocator *known = allocators; known < allocators + COUNT_OF(allocators); known++)
            if (!fnmatch(known->module, or_empty(frame->module->path), 0) ||
                !fnmatch(known->function, or_empty(frame->at.function), 0))
                return known;
    return NULL;
}

/* Whether the later operation may replace the contents without needing them. */
static bool overwrites(struct rule_context *ctx, const struct conflict *conflict)
{
    const struct side *later = &conflict->later;
    size_t count;
    const struct pointer_row *pointers = store_list(ctx->store, pointer, later->work_id, &count);
    const struct pointer_row *operand = NULL;
    for (const struct pointer_row *pointer = pointers; pointer < pointers + count; pointer++) {
        if ((uint64_t)pointer->address != conflict->address)
            continue;
        /* Both an output and an input in one list of operands: an update in place. */
        if (operand && operand->parameter == pointer->parameter && later->certainty != MAY_BE_STALE)
            return false;
        operand = pointer;
    }
    if (later->direction != DIRECTION_WRITE && later->direction != DIRECTION_UNKNOWN)
        return false;
    /* After a write, a kernel that merely may write is more likely to be reading the result. */
    bool surely_writes =
        later->direction == DIRECTION_WRITE && (later->certainty >= TOUCHES_SOME || (operand && operand->embedded));
    return surely_writes || conflict->earlier.direction != DIRECTION_WRITE;
}

/* The trace does not say which stream a block belongs to. If that is the earlier side's, record_stream does
 * nothing. */
static void explain_known_reuse(struct rule_context *ctx, struct finding *finding, const struct conflict *conflict)
{
    const struct side *earlier = &conflict->earlier, *later = &conflict->later;
    struct tensor dropped = tensor_of_side(ctx, conflict, earlier), next = tensor_of_side(ctx, conflict, later);
    if (!dropped.end || !next.end || dropped.allocated_ns == next.allocated_ns ||
        dropped.freed_ns > next.allocated_ns || earlier->stream_id == later->stream_id)
        return;
    const char *stream = name_of_stream(ctx, earlier->stream_id);
    arrput(finding->details,
           format_text(ctx,
                       "a reuse: the tensor was freed in between, and PyTorch's caching allocator handed its block "
                       "out again without waiting for %s",
                       stream));
    finding->fix = format_text(ctx, "If the tensor that %s %s was allocated on another stream, %s. Otherwise: %s",
                               name_of_work(ctx, earlier), verb_of(earlier),
                               format_text(ctx, RECORD_STREAM_FIX, stream), finding->fix);
}

static void mention_unseen_frees(struct rule_context *ctx, struct finding *finding, const struct conflict *conflict)
{
    const struct side *earlier = &conflict->earlier, *later = &conflict->later;
    const struct allocator *allocator = allocator_of(ctx, model_object(ctx->model, conflict->allocation_id));
    if (!allocator || conflict->suballocation_id || earlier->stream_id == later->stream_id ||
        !overwrites(ctx, conflict))
        return;
    arrput(
        finding->details,
        format_text(
            ctx,
            "the frees of %s are not seen; if the %s was dropped in between, keep it until %s has been waited for",
            allocator->name, allocator->item, name_of_stream(ctx, earlier->stream_id)));
}

void explain_allocator_reuse(struct rule_context *ctx, struct finding *finding, const struct conflict *conflict)
{
    if (tensor_of_conflict(ctx, conflict).end)
        explain_known_reuse(ctx, finding, conflict);
    else
        mention_unseen_frees(ctx, finding, conflict);
}
