#include "findings/wording/tensors.h"

struct tensor tensor_of_side(struct rule_context *ctx, const struct conflict *conflict, const struct side *side)
{
    struct call origin = model_call(ctx->model, side->origin_id);
    return tensor_at(model_tensors(ctx->model), origin.process->id, conflict->address, origin.row.start_ns);
}

struct tensor tensor_of_conflict(struct rule_context *ctx, const struct conflict *conflict)
{
    if (conflict->suballocation_id || model_object(ctx->model, conflict->allocation_id)->kind != OBJECT_ALLOCATION)
        return (struct tensor){0};
    struct tensor earlier = tensor_of_side(ctx, conflict, &conflict->earlier);
    return earlier.end ? earlier : tensor_of_side(ctx, conflict, &conflict->later);
}
