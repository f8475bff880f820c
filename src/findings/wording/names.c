#include "findings/wording/names.h"

#include "advice/program.h"
#include "base/statistics.h"
#include "base/units.h"
#include "findings/wording/kernel_names.h"
#include "findings/wording/tensors.h"
#include "trace/operators.h"
#include "witness/launches.h"

const char *name_of_context(struct rule_context *ctx, int64_t context_id)
{
    const struct object_row *context = model_object(ctx->model, context_id);
    if (!context->id)
        return "no context";
    if (context->name)
        return format_text(ctx, "context \"%s\" of device %" PRId64, context->name, context->device);
    if (context->variant == VARIANT_PRIMARY)
        return format_text(ctx, "the primary context of device %" PRId64, context->device);
    return format_text(ctx, "%scontext #%" PRId64 " of device %" PRId64,
                       context->variant == VARIANT_GREEN ? "green " : "", context->id, context->device);
}

const char *noun_of_object(const struct object_row *object)
{
    switch (object->kind) {
    case OBJECT_EXEC:
        return "executable graph";
    case OBJECT_PHYSICAL:
        return "physical allocation";
    case OBJECT_RESERVATION:
        return "address reservation";
    default:
        return word_name(&object_kind_words, object->kind);
    }
}

const char *name_of_object(struct rule_context *ctx, const struct object_row *object)
{
    return object->name ? format_text(ctx, "%s \"%s\"", noun_of_object(object), object->name)
                        : format_text(ctx, "the %s", noun_of_object(object));
}

const char *kernel_of_work(struct rule_context *ctx, int64_t work_id)
{
    struct store *store = ctx->store;
    return store_get(store, kernel, store_get(store, launch, work_id)->kernel_id)->name;
}

const char *name_of_kernel(struct rule_context *ctx, int64_t work_id)
{
    const char *name = kernel_of_work(ctx, work_id);
    return name ? format_text(ctx, "kernel `%s`", kernel_name_within(ctx->arena, name, LONGEST_KERNEL_NAME))
                : "a kernel";
}

const char *name_of_error(struct rule_context *ctx, const char *error, int64_t code)
{
    return error ? format_text(ctx, "%s", error) : format_text(ctx, "error %" PRId64, code);
}

const char *nvtx_range_of(struct rule_context *ctx, const struct call *call)
{
    const struct range_row *range = store_get(ctx->store, range, call->row.range_id);
    return range->id ? range->name : NULL;
}

const char *name_of_call(struct rule_context *ctx, const struct call *call)
{
    const char *operator= stack_operator(ctx->arena, model_stack(ctx->model, call->row.stack_id));
    const struct call_row *library_row = model_library_call(ctx->model, call->row.parent_id);
    struct call library_call = model_describe(ctx->model, library_row);
    if (operator)
        return operator;
    if (library_row->id)
        return model_call_name(ctx->model, &library_call);
    if (store_get(ctx->store, launch, call->row.work_id)->work_id)
        return name_of_kernel(ctx, call->row.work_id);
    const char *method = stack_method(ctx->arena, model_stack(ctx->model, call->row.stack_id));
    return method ? method : model_call_name(ctx->model, call);
}

const char *name_and_place(struct rule_context *ctx, const char *name, int64_t stack_id)
{
    const struct frame *site = stack_site(model_stack(ctx->model, stack_id));
    return site && site->at.file
               ? format_text(ctx, "%s at %s:%" PRId64, name, path_base(site->at.file), site->at.line)
               : name;
}

const char *name_of_work(struct rule_context *ctx, const struct side *side)
{
    struct call origin = model_call(ctx->model, side->origin_id);
    origin.row.work_id = side->work_id;
    if (side->function || side->is_mpi)
        return side->function ? side->function : origin.api->name;
    return name_of_call(ctx, &origin);
}

static const char *name_of_place(struct rule_context *ctx, const uint32_t shape[3], const uint32_t place[3])
{
    if (shape[2] > 1)
        return format_text(ctx, "(%u, %u, %u)", place[0], place[1], place[2]);
    return shape[1] > 1 ? format_text(ctx, "(%u, %u)", place[0], place[1]) : format_text(ctx, "%u", place[0]);
}

const char *name_of_thread(struct rule_context *ctx, const struct side *side)
{
    struct emulated_launch launch = {0};
    uint32_t place[LAUNCH_AXES];
    if (!launch_shape(store_get(ctx->store, launch, side->work_id), launch.shape))
        return "a thread";
    launch_thread_place(&launch, side->thread, place);
    return format_text(ctx, "thread %s in block %s", name_of_place(ctx, launch.shape, place),
                       name_of_place(ctx, launch.shape + 3, place + 3));
}

const char *variable_of_conflict(const struct conflict *conflict)
{
    const struct side *side =
        conflict->later.name && !conflict->later.has_contract ? &conflict->later : &conflict->earlier;
    return side->has_contract ? NULL : side->name;
}

const char *verb_of(const struct side *side)
{
    if (side->direction == DIRECTION_UNKNOWN)
        return "uses";
    if (side->direction == DIRECTION_READ)
        return side->certainty == TOUCHES_SOME ? "may read" : "reads";
    if (side->direction == DIRECTION_ATOMIC)
        return side->certainty == TOUCHES_SOME ? "may update atomically" : "updates atomically";
    return side->certainty == MUST_TOUCH ? "writes" : "may write";
}

const char *name_of_bytes(struct rule_context *ctx, const struct conflict *conflict)
{
    const struct object_row *allocation = model_object(ctx->model, conflict->allocation_id);
    if (allocation->kind == OBJECT_ARRAY)
        return "part of an array";
    if (allocation->kind == OBJECT_MODULE)
        return format_text(ctx, "part of the global `%s`", or_empty(variable_of_conflict(conflict)));
    struct tensor tensor = tensor_of_conflict(ctx, conflict);
    /* What --exact saw may run on into the next tensor. */
    uint64_t count = lesser_unsigned(conflict->bytes, tensor.end ? tensor.end - conflict->address : UINT64_MAX);
    const char *bytes = count ? format_text(ctx, "%s", format_bytes((int64_t)count).text)
                        : conflict->search == SEARCH_PROVEN ? "the byte"
                                                            : "memory";
    if (tensor.end && (!count || count == tensor.end - tensor.start) && conflict->address == tensor.start)
        return format_text(ctx, "a tensor of %s", format_bytes((int64_t)(tensor.end - tensor.start)).text);
    if (tensor.end)
        return format_text(ctx, "%s at offset %" PRIu64 " of a tensor of %s", bytes,
                           conflict->address - tensor.start,
                           format_bytes((int64_t)(tensor.end - tensor.start)).text);
    uint64_t offset = conflict->address - (uint64_t)allocation->handle;
    bool is_named = allocation->variant == VARIANT_GLOBAL && allocation->name;
    if (!is_named && count && count == (uint64_t)allocation->bytes)
        return format_text(ctx, "an allocation of %s", bytes);
    return format_text(ctx, "%s at offset %" PRIu64 " of %s", bytes,
                       offset < (uint64_t)allocation->bytes ? offset : 0,
                       is_named ? format_text(ctx, "the global `%s`", allocation->name)
                                : format_text(ctx, "an allocation of %s", format_bytes(allocation->bytes).text));
}

const char *name_of_step(struct rule_context *ctx, const struct step *step)
{
    struct call call = model_call(ctx->model, step->call_id);
    return call.row.id ? name_of_call(ctx, &call) : "earlier work";
}

const char *name_of_step_stream(struct rule_context *ctx, const struct step *step)
{
    return name_of_stream(ctx, model_call(ctx->model, step->call_id).row.stream_id);
}
