/* Transfers between the GPU and pageable host memory, summed by site. */
#include "advice/cause_finder.h"
#include "advice/step_patterns.h"
#include "base/statistics.h"
#include "base/units.h"
#include "findings/context.h"
#include "findings/finding.h"
#include "findings/finding_set.h"
#include "findings/rule.h"
#include "findings/time_loss.h"
#include "findings/wording/library_options.h"
#include "findings/wording/names.h"

static const char FROM[] = "from", TO[] = "to";

static bool on_gpu(enum memory_class class)
{
    return class == MEMORY_DEVICE || class == MEMORY_ARRAY;
}

enum {
    FEWEST_ROUNDS = 3,
    LEAST_BYTES = 1 << 20
};

/* A round is the copies between two launches. A model's upload has only one. */
struct rounds {
    int64_t count, launches_before;
};

struct state {
    int64_t launches;
    MAP_OF(struct rounds) rounds_of_finding;
};

static void mark_if_routine(struct state *state, struct finding *finding, const struct stack *stack)
{
    struct rounds rounds = hmget(state->rounds_of_finding, finding->serial);
    rounds = (struct rounds){rounds.count + (!rounds.count || rounds.launches_before != state->launches),
                             state->launches};
    hmput(state->rounds_of_finding, finding->serial, rounds);
    if (finding->count == 1)
        finding->routine = "small or one-time copies";
    if (finding->routine && rounds.count >= FEWEST_ROUNDS && finding->bytes >= LEAST_BYTES && !stack_sets_up(stack))
        finding->routine = NULL;
}

static void count_direction(struct rule_context *ctx, struct state *state, const struct call *call,
                            const char *direction, int64_t bytes, int64_t host_ns)
{
    if (!bytes)
        return;
    struct finding *finding = finding_at(ctx, SEVERITY_NOTE, call, direction, 1);
    finding->bytes = add_saturated(finding->bytes, bytes);
    finding->host_ns = add_saturated(finding->host_ns, host_ns);
    finding->is_conditional |= call->api->asynchronous;
    mark_if_routine(state, finding, model_stack(ctx->model, call->row.stack_id));
    if (finding->sites)
        return;
    enum framework framework = language_of(ctx, call);
    if (framework)
        finding->fix = fix_text(direction == FROM ? FIX_PIN_UPLOAD : FIX_PIN_DOWNLOAD, framework);
    finding_add_site(ctx, finding, "copy", call,
                     format_text(ctx, "%s %s", name_of_call(ctx, call),
                                 call->api->asynchronous && !framework ? "may block here, in spite of its name"
                                                                       : "blocks here"));
    finding_mark_part(finding, OPERATION_WAIT);
    explain_library_line(ctx, finding, call->row.id);
}

static void on_call(struct rule_context *ctx, const struct call *call, void *data)
{
    struct state *state = data;
    state->launches += call->api->action == ACTION_LAUNCH || call->api->action == ACTION_GRAPH_LAUNCH;
    if (call->api->action != ACTION_COPY || !call_took_effect(call))
        return;
    size_t count;
    const struct copy_row *copies = store_list(ctx->store, copy, call->row.work_id, &count);
    int64_t up = 0, down = 0;
    for (const struct copy_row *copy = copies; copy < copies + count; copy++) {
        if (copy->source_class == MEMORY_PAGEABLE && on_gpu(copy->target_class))
            up = add_saturated(up, copy_bytes(copy));
        else if (copy->target_class == MEMORY_PAGEABLE && on_gpu(copy->source_class))
            down = add_saturated(down, copy_bytes(copy));
    }
    count_direction(ctx, state, call, FROM, up, call->row.duration_ns);
    count_direction(ctx, state, call, TO, down, up ? 0 : call->row.duration_ns);
}

static void on_end(struct rule_context *ctx, void *state)
{
    (void)ctx;
    hmfree(((struct state *)state)->rounds_of_finding);
}

/* A buffer can be used again once a kernel has run, so the most that has to be pinned is a site's largest burst. */
struct burst {
    int64_t kernels_before, price_ns;
    const struct reach *last;
};

static void add_to_burst(const struct program *program, struct cause *cause, struct burst *burst,
                         const struct step *copy, int64_t kernels)
{
    if (burst->kernels_before != kernels)
        *burst = (struct burst){kernels};
    if (burst->last != copy->reach)
        burst->price_ns = add_saturated(burst->price_ns, pinning_ns(program, copy));
    burst->last = copy->reach;
    cause->price_ns = greater(cause->price_ns, burst->price_ns);
}

/* The host still has to wait for a download that it asked to wait for. */
static void find_causes(struct cause_finder *finder)
{
    const struct program *program = finder->program;
    struct burst *bursts = xcalloc(arrlenu(program->sites), sizeof *bursts);
    int64_t kernels = 0;
    steps_each(step, program) {
        kernels += step->kind == STEP_KERNEL || step->kind == STEP_GRAPH;
        if (!step->is_pageable || !is_own_code(program, step) || is_readback(program, step) || !finder->timing)
            continue;
        bool uploads = step->route == ROUTE_UPLOAD;
        struct cause *cause = cause_at(finder, step, uploads ? FROM : TO);
        cause_edit(finder, cause, step, CHANGE_FAST | (uploads || !step->is_blocking ? CHANGE_NO_WAIT : 0));
        cause_edit(finder, cause, uploads ? builtin_wait(program, step) : NULL, CHANGE_NO_WAIT);
        cause_count(finder, cause, step, 0, blocked_ns(program, step));
        add_to_burst(program, cause, &bursts[step->site], step, kernels);
    }
    free(bursts);
}

static void describe(const struct time_loss *loss)
{
    struct finding *finding = loss->finding;
    bool uploads = loss->cause->variant == FROM;
    enum fix upload_fix = loss->step->is_blocking ? FIX_PIN_BLOCKING_UPLOAD : FIX_PIN_UPLOAD;
    finding->fix = fix_text(uploads ? upload_fix : FIX_PIN_DOWNLOAD, loss->language);
    finding->is_conditional |= uploads;
    time_loss_add_copy_speed(loss, "pinned");
    if (loss->cause->price_ns >= NS_PER_MS)
        arrput(finding->details, format_text(loss->ctx, "pinning takes about %s, once, which the saving leaves out",
                                             format_duration(loss->cause->price_ns).text));
}

static void on_finish(struct arena *arena, struct finding *finding)
{
    finding->message = arena_format(arena, "%s %s pageable memory moved %s and held the host for %s",
                                    format_count(finding->count, "copy", "copies").text, finding->variant,
                                    format_bytes(finding->bytes).text, format_duration(finding->host_ns).text);
    if (finding->is_conditional)
        arrput(finding->details,
               !strcmp(finding->variant, FROM)
                   ? "conditional: once the source is pinned, the host must not change it until the copy is done"
                   : "conditional: once the target is pinned, the host must not use it until the copy is done");
}

const struct rule rule_pageable_copy = {
    .id = "pageable-copy",
    .what = "Data moved between the GPU and host memory that is not pinned.",
    .why = "The driver stages it through a buffer of its own. That is slower than a pinned copy, and the call may "
           "block even in its Async form.",
    .fix = "If this copy matters, pin the host buffer with cudaMallocHost or cudaHostRegister.",
    .limits = "The host time includes the wait for earlier work in the stream; the saving is what pinning would "
              "gain. There is none if pinning would cost more. Copies inside graphs are not counted.",
    .find_causes = find_causes,
    .describe = describe,
    .state_bytes = sizeof(struct state),
    .on_call = on_call,
    .on_end = on_end,
    .on_finish = on_finish,
};
