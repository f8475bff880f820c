#include "findings/stale_replays.h"

#include "findings/conflicts.h"
#include "findings/finding_set.h"
#include "findings/wording/fixes.h"
#include "findings/wording/names.h"
#include "trace/queries/calls.h"
#include "trace/queries/objects.h"

static const char *const subjects[] = {
    [STALE_TENSOR] = "a tensor that was freed after the capture",
    [STALE_ALLOCATION] = "memory that was freed after the capture",
    [STALE_LOCAL] = "a local variable of a function that has returned",
    [STALE_HEAP] = "host memory that was freed after the capture",
};

/* The allocator does not say who frees a tensor, so the last call before that stands for the place. */
static void add_tensor_sites(struct rule_context *ctx, struct finding *finding, const struct call *replay,
                             const struct stale_use *use)
{
    int64_t process_id = replay->process->id;
    struct call before = model_call(ctx->model, last_call_before(ctx->store, process_id, use->ended_ns));
    struct tensor owner = tensor_at(model_tensors(ctx->model), process_id, use->address, replay->row.start_ns);
    arrput(finding->sites, site_of_stack(ctx, "created", use->tensor.stack_id, "the tensor was allocated here"));
    finding_add_site(ctx, finding, "free", &before, "it was freed at this line or soon after");
    if (owner.end)
        arrput(finding->sites, site_of_stack(ctx, "owner", owner.stack_id, "this tensor has its memory now"));
    else
        arrput(finding->details, "no tensor had that memory at this launch, but the next one may");
}

void report_stale_replay(struct rule_context *ctx, const struct call *replay, const struct stale_use *use)
{
    const struct object_row *allocation = model_object(ctx->model, use->allocation_id);
    bool is_unmapped = allocation->destroyed_call_id && allocation->destroyed_call_id < replay->row.id;
    struct call owner = model_call(
        ctx->model,
        is_unmapped ? call_that_allocated_again(ctx->store, allocation, (int64_t)use->address, replay->row.id) : 0);
    /* With no new owner, it is a plain use after a free, which the hazards report. */
    if (is_unmapped && !owner.row.id && allocation->variant != VARIANT_MAPPED)
        return;
    struct call origin = model_call(ctx->model, use->node.origin_id);
    origin.row.work_id = use->node.work_id;
    struct finding *finding =
        finding_between(ctx, SEVERITY_WARNING, replay, subjects[use->kind], (const struct call[]){*replay, origin});
    if (finding->message)
        return;
    finding->message = format_text(ctx, "%s, replayed in a graph, %s %s", name_of_work(ctx, &use->node),
                                   verb_of(&use->node), subjects[use->kind]);
    finding->fix = fix_text(use->kind >= STALE_LOCAL ? FIX_LASTING_HOST_BUFFER : FIX_KEEP_FOR_GRAPH,
                            language_of(ctx, &origin));
    finding_add_site(ctx, finding, "replay", replay, "the graph is launched here");
    finding_add_site(ctx, finding, "capture", &origin, "it has the address from this call");
    if (use->kind == STALE_TENSOR) {
        add_tensor_sites(ctx, finding, replay, use);
    } else if (use->kind == STALE_ALLOCATION) {
        struct call freed = model_call(ctx->model, allocation->destroyed_call_id);
        finding_add_site(ctx, finding, "free", &freed, "the memory was freed here");
        finding_add_site(ctx, finding, "owner", &owner, "this allocation has the address now");
    } else if (use->freeing_stack_id) {
        arrput(finding->sites, site_of_stack(ctx, "free", use->freeing_stack_id, "the memory was freed here"));
    }
}
