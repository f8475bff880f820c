/* Transfers between the GPU and pageable host memory, summed by site. */
#include "rules/rule.h"

static bool on_gpu(enum memory_class class)
{
    return class == MEMORY_DEVICE || class == MEMORY_ARRAY;
}

static void count_direction(struct audit *audit, const struct call *call, const char *direction, int64_t bytes,
                            int64_t host_ns)
{
    if (!bytes)
        return;
    struct finding *finding = finding_at(audit, &rule_pageable_copy, SEVERITY_NOTE, call, direction, 1);
    finding->bytes = add_saturated(finding->bytes, bytes);
    finding->host_ns = add_saturated(finding->host_ns, host_ns);
    if (!arrlen(finding->sites))
        finding_add_site(audit, finding, "copy", call,
                         say(audit, "%s %s", model_call_name(audit->model, call),
                             call->api->asynchronous ? "may block here, in spite of its name" : "blocks here"));
}

static void on_call(struct audit *audit, const struct call *call, void *state)
{
    (void)state;
    if (call->api->action != ACTION_COPY || !call_took_effect(call))
        return;
    size_t count;
    const struct copy_row *copies = store_list(model_store(audit->model), copy, call->row.work_id, &count);
    int64_t up = 0, down = 0;
    for (const struct copy_row *copy = copies; copy < copies + count; copy++) {
        if (copy->source_class == MEMORY_PAGEABLE && on_gpu(copy->target_class))
            up = add_saturated(up, copy_bytes(copy));
        else if (copy->target_class == MEMORY_PAGEABLE && on_gpu(copy->source_class))
            down = add_saturated(down, copy_bytes(copy));
    }
    count_direction(audit, call, "from", up, call->row.duration_ns);
    count_direction(audit, call, "to", down, up ? 0 : call->row.duration_ns);
}

static void on_finish(struct audit *audit, struct finding *finding)
{
    finding->message = say(audit, "%s %s pageable memory moved %s and held the host for %s",
                           format_count(finding->count, "copy", "copies").text, finding->variant,
                           format_bytes(finding->bytes).text, format_duration(finding->host_ns).text);
}

const struct rule rule_pageable_copy = {
    .id = "pageable-copy",
    .what = "Data moved between the GPU and host memory that is not pinned.",
    .why = "The driver stages it through a buffer of its own. That is slower than a pinned copy, and the call may "
           "block "
           "even in its Async form.",
    .fix =
        "If this copy matters, pin the host buffer: cudaMallocHost, cudaHostRegister, or pin_memory() in PyTorch.",
    .limits =
        "Always a note. The host time includes the wait for earlier work in the stream, so it is not what pinning "
        "would save. Copies inside graphs are not counted.",
    .on_call = on_call,
    .on_finish = on_finish,
};
