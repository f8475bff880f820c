/* Memory that piles up from step to step. */
#include "analysis/growth.h"
#include "base/units.h"
#include "findings/context.h"
#include "findings/finding_set.h"
#include "findings/rule.h"
#include "findings/wording/fixes.h"
#include "trace/queries/processes.h"

enum {
    LEAST_BYTES = 1 << 20
};

static const char *const nouns[] = {
    [HOLDS_TENSOR] = "tensors", [HOLDS_DEVICE] = "device allocations", [HOLDS_PINNED] = "pinned allocations"};

static void on_call(struct rule_context *ctx, const struct call *call, void *uses)
{
    last_uses_note_call(uses, ctx->model, call);
}

static void report(struct rule_context *ctx, const struct process_row *process, const struct growth *growth)
{
    struct call origin = model_call(ctx->model, 0);
    origin.row.stack_id = growth->stack_id;
    origin.process = process;
    bool is_own = stack_has_own_site(model_stack(ctx->model, growth->stack_id));
    /* A program that frees each one has kept track of them, and a table of pointers may lead a kernel to them. */
    bool may_be_meant =
        growth->kind != HOLDS_TENSOR &&
        (growth->is_freed_later || analysis_limits(ctx->analysis, process->id) & LIMIT_LOADED_POINTERS);
    enum severity severity = is_own && !may_be_meant ? SEVERITY_WARNING : SEVERITY_NOTE;
    struct finding *finding = finding_at(ctx, severity, &origin, nouns[growth->kind], growth->count);
    finding->bytes = add_saturated(finding->bytes, growth->bytes);
    if (finding->sites)
        return;
    arrput(finding->sites, site_of_stack(ctx, "created", growth->stack_id, "they are allocated here"));
    finding->fix = fix_text(FIX_LET_GO, language_of(ctx, &origin));
}

static void on_end(struct rule_context *ctx, void *uses)
{
    cursor_each(struct process_row, row, all_processes(ctx->store)) {
        const struct process_row *process = store_get(ctx->store, process, row.id);
        /* The uses that a window leaves out would pass for none. */
        struct growth *growths =
            model_has_windows(ctx->model, process->id) ? NULL : growths_find(uses, ctx->model, process->id);
        arr_each(growth, growths)
            if (growth->bytes >= LEAST_BYTES)
                report(ctx, process, growth);
        arrfree(growths);
    }
    last_uses_free(uses);
}

static void on_finish(struct arena *arena, struct finding *finding)
{
    finding->message = arena_format(arena,
                                    "memory grows with every step: %" PRId64
                                    " %s, %s in all, are kept, and the GPU does not use them again",
                                    finding->count, finding->variant, format_bytes(finding->bytes).text);
}

const struct rule rule_memory_growth = {
    .id = "memory-growth",
    .what = "A line allocates device or pinned memory in step after step, and the program keeps it.",
    .why = "A longer run, or a smaller GPU, runs out of memory.",
    .fix = "Free the memory at the end of each step, or allocate it once.",
    .limits = "It takes 16 allocations or tensors from one stack, and 1 MiB, that the GPU does not use again. So a "
              "cache, or results that are joined at the end, are not reported. Neither is a process that was "
              "recorded with a window, or whose trace was trimmed. It is a note for allocations that are freed in "
              "the end, or that a kernel may reach through pointers which it loads.",
    .state_bytes = sizeof(struct last_uses),
    .on_call = on_call,
    .on_end = on_end,
    .on_finish = on_finish,
};
