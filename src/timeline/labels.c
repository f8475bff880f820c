#include "timeline/labels.h"

#include <inttypes.h>

#include "base/hash.h"
#include "base/units.h"
#include "trace/frameworks.h"
#include "trace/operators.h"

void labels_begin_trace(struct labels *labels, struct store *store, struct model *model)
{
    labels->store = store;
    labels->model = model;
    hmfree(labels->label_of);
    hmfree(labels->stack_of);
}

void labels_free(struct labels *labels)
{
    hmfree(labels->label_of);
    hmfree(labels->stack_of);
    hmfree(labels->label_of_content);
    hmfree(labels->frame_of_content);
}

static int32_t frame_for(struct labels *labels, const struct frame *frame)
{
    struct timeline *timeline = labels->timeline;
    const int64_t numbers[] = {frame->at.line, frame->at.module_offset, frame->origin};
    uint64_t key = hash_text(hash_text(hash_bytes(0, numbers, sizeof numbers), frame->at.file), frame->at.function);
    key = hash_text(key, frame->module->path);
    if (!hmget(labels->frame_of_content, key)) {
        arrput(timeline->frames, site_frame_copy(&timeline->arena, frame));
        hmput(labels->frame_of_content, key, arrlen(timeline->frames));
    }
    return (int32_t)hmget(labels->frame_of_content, key) - 1;
}

/* With a `depth`, the stack is one example of many, which agree only from that frame outwards. */
static int32_t stack_with_site(struct labels *labels, int64_t stack_id, int32_t depth)
{
    uint64_t key = hash_number(stack_id, depth);
    if (stack_id && !hmget(labels->stack_of, key)) {
        const struct stack *stack = model_stack(labels->model, stack_id);
        bool is_whole = depth == USUAL_SITE;
        const struct frame *site = is_whole ? stack_site(stack) : &stack->frames[depth];
        const struct frame *library = is_whole ? stack_acting_library(stack) : NULL;
        struct timeline_stack kept = {
            .site = site ? frame_for(labels, site) : NO_INDEX,
            .library_line = library && frame_is_python(library) ? frame_for(labels, library) : NO_INDEX,
            .operator_name = is_whole ? stack_operator(&labels->timeline->arena, stack) : NULL};
        arr_each(frame, stack->frames)
            if (is_whole || frame >= site)
                arrput(kept.frames, frame_for(labels, frame));
        arrput(labels->timeline->stacks, kept);
        hmput(labels->stack_of, key, arrlen(labels->timeline->stacks));
    }
    return (int32_t)hmget(labels->stack_of, key) - 1;
}

static int32_t stack_for(struct labels *labels, int64_t stack_id)
{
    return stack_with_site(labels, stack_id, USUAL_SITE);
}

static int32_t keep_label(struct labels *labels, struct label label)
{
    struct timeline *timeline = labels->timeline;
    const int64_t numbers[] = {label.category, label.stack, label.bytes, label.cause};
    uint64_t key = hash_text(hash_text(hash_bytes(0, numbers, sizeof numbers), label.name), label.detail);
    if (!hmget(labels->label_of_content, key)) {
        label.name = arena_text(&timeline->arena, label.name);
        label.detail = arena_text(&timeline->arena, label.detail);
        arrput(timeline->labels, label);
        hmput(labels->label_of_content, key, arrlen(timeline->labels));
    }
    return (int32_t)hmget(labels->label_of_content, key) - 1;
}

int32_t label_of_text(struct labels *labels, enum category category, const char *name, const char *detail)
{
    return keep_label(labels, (struct label){name, detail, category, NO_INDEX});
}

int32_t label_of_blame(struct labels *labels, struct label label, struct blame blame)
{
    label.stack = stack_with_site(labels, blame.stack_id, blame.frame);
    return keep_label(labels, label);
}

int32_t label_of_code(struct labels *labels, int32_t stack, ptrdiff_t depth)
{
    struct timeline *timeline = labels->timeline;
    const int32_t *frames = timeline->stacks[stack].frames;
    struct timeline_stack outer = {.site = frames[depth], .library_line = NO_INDEX};
    for (ptrdiff_t i = depth; i < arrlen(frames); i++)
        arrput(outer.frames, frames[i]);
    arrput(timeline->stacks, outer);
    const struct site_frame *frame = &timeline->frames[outer.site];
    const char *name = frame->source ? frame->source + strspn(frame->source, " \t") : or_empty(frame->function);
    return keep_label(labels, (struct label){name, NULL, CATEGORY_CODE, (int32_t)arrlen(timeline->stacks) - 1});
}

int32_t label_of_operator(struct labels *labels, int32_t stack)
{
    const struct timeline_stack *whole = &labels->timeline->stacks[stack];
    uint64_t key = hash_text(whole->site, whole->operator_name);
    arr_each(frame, whole->frames)
        key = labels->timeline->frames[*frame].module ? key : hash_number(key, *frame);
    if (!hmget(labels->label_of, key))
        hmput(labels->label_of, key,
              keep_label(labels, (struct label){whole->operator_name, NULL, CATEGORY_OPERATOR, stack}) + 1);
    return (int32_t)hmget(labels->label_of, key) - 1;
}

/* The kernel tells one refused launch from another. */
static void describe_failure(struct labels *labels, struct arena *arena, const struct call *call,
                             struct label *label)
{
    const char *error = store_get(labels->store, failure, call->row.id)->name;
    const char *kernel =
        store_get(labels->store, kernel, store_get(labels->store, launch, call->row.work_id)->kernel_id)->name;
    bool is_teardown = call->row.result == STATUS_SHUTTING_DOWN;
    label->category = is_teardown ? CATEGORY_CALL : CATEGORY_FAILED;
    label->detail = is_teardown ? "came after CUDA had shut down, which is harmless"
                    : kernel    ? arena_format(arena, "%s, for %s", or_empty(error), kernel)
                                : error;
}

static bool blocks_host(const struct api_row *api)
{
    return api->action == ACTION_STREAM_SYNC || api->action == ACTION_EVENT_SYNC ||
           api->action == ACTION_CONTEXT_SYNC || (api->action == ACTION_COPY && !api->asynchronous);
}

int32_t label_of_call(struct labels *labels, const struct call *call)
{
    const int64_t identity[] = {call->row.api_id, call->row.runtime_api_id, call->row.stack_id, call->row.result,
                                call_failed(call) ? call->row.work_id : 0};
    uint64_t key = hash_bytes(0, identity, sizeof identity);
    if (!hmget(labels->label_of, key)) {
        struct arena arena = {0};
        struct label label = {model_call_name(labels->model, call), NULL,
                              blocks_host(call->api) ? CATEGORY_WAIT : CATEGORY_CALL,
                              stack_for(labels, call->row.stack_id)};
        if (call_failed(call))
            describe_failure(labels, &arena, call, &label);
        else if (!call_returned(call))
            label.detail = "never returned";
        else if (!starts_with(call->api->name, label.name))
            label.detail = call->api->name;
        hmput(labels->label_of, key, keep_label(labels, label) + 1);
        arena_free(&arena);
    }
    return (int32_t)hmget(labels->label_of, key) - 1;
}

static void describe_copy(struct labels *labels, struct arena *arena, int64_t work_id, struct label *label)
{
    size_t count;
    const struct copy_row *copies = store_list(labels->store, copy, work_id, &count);
    int64_t bytes = 0;
    label->category = CATEGORY_COPY;
    for (const struct copy_row *copy = copies; copy < copies + count; copy++) {
        bytes = add_saturated(bytes, copy_bytes(copy));
        if (copy->source_class == MEMORY_PAGEABLE || copy->target_class == MEMORY_PAGEABLE)
            label->category = CATEGORY_PAGEABLE;
        else if (label->category == CATEGORY_COPY &&
                 (copy->source_class == MEMORY_PINNED || copy->target_class == MEMORY_PINNED))
            label->category = CATEGORY_PINNED;
    }
    if (!count)
        return;
    label->name = arena_format(arena, "%s to %s", word_name(&memory_class_words, copies->source_class),
                               word_name(&memory_class_words, copies->target_class));
    label->detail = arena_text(arena, format_bytes(bytes).text);
    label->bytes = bytes;
}

static void describe_launch(struct labels *labels, struct arena *arena, int64_t work_id, struct label *label)
{
    const struct launch_row *launch = store_get(labels->store, launch, work_id);
    const char *kernel = store_get(labels->store, kernel, launch->kernel_id)->name;
    label->category = CATEGORY_KERNEL;
    label->name = kernel ? kernel : "kernel";
    label->detail = arena_format(
        arena, "grid %" PRId64 " x %" PRId64 " x %" PRId64 ", block %" PRId64 " x %" PRId64 " x %" PRId64,
        launch->grid_x, launch->grid_y, launch->grid_z, launch->block_x, launch->block_y, launch->block_z);
}

static void describe_activity(struct labels *labels, const struct activity_row *activity, struct label *label)
{
    static const enum category categories[] = {[ACTIVITY_KERNEL] = CATEGORY_KERNEL,
                                               [ACTIVITY_COPY] = CATEGORY_COPY,
                                               [ACTIVITY_MEMSET] = CATEGORY_MEMSET,
                                               [ACTIVITY_GRAPH] = CATEGORY_KERNEL};
    const char *kernel = store_get(labels->store, kernel, activity->kernel_id)->name;
    label->category = categories[activity->kind];
    label->name = kernel ? kernel : word_name(&activity_kind_words, activity->kind);
    label->detail = activity->graph_node ? "a node of a graph" : NULL;
}

static void describe_work(struct labels *labels, struct arena *arena, const struct call *call, struct label *label)
{
    const struct memset_row *set = store_get(labels->store, memset, call->row.work_id);
    switch (call->api->action) {
    case ACTION_LAUNCH:
        describe_launch(labels, arena, call->row.work_id, label);
        break;
    case ACTION_COPY:
        describe_copy(labels, arena, call->row.work_id, label);
        break;
    case ACTION_MEMSET:
        *label = (struct label){"memset",
                                arena_text(arena, format_bytes(multiply_saturated(set->width, set->height)).text),
                                CATEGORY_MEMSET, label->stack};
        break;
    case ACTION_EVENT_RECORD:
        label->category = CATEGORY_RECORD;
        break;
    case ACTION_STREAM_WAIT:
        label->category = CATEGORY_EVENT_WAIT;
        break;
    default:
        break;
    }
}

int32_t label_of_work(struct labels *labels, const struct call *call, const struct activity_row *activity)
{
    bool is_part = activity && (!call->row.id || call->api->action == ACTION_GRAPH_LAUNCH ||
                                !action_is_timed(call->api->action));
    const int64_t identity[] = {
        call->row.api_id,  call->row.runtime_api_id,         call->row.stack_id,
        call->row.work_id, is_part ? activity->kind + 1 : 0, is_part ? activity->kernel_id : 0};
    uint64_t key = hash_bytes(0, identity, sizeof identity);
    if (!hmget(labels->label_of, key)) {
        struct arena arena = {0};
        struct label label = {model_call_name(labels->model, call), NULL, CATEGORY_OTHER,
                              stack_for(labels, call->row.stack_id)};
        if (is_part)
            describe_activity(labels, activity, &label);
        else
            describe_work(labels, &arena, call, &label);
        hmput(labels->label_of, key, keep_label(labels, label) + 1);
        arena_free(&arena);
    }
    return (int32_t)hmget(labels->label_of, key) - 1;
}
