/* What spans say of themselves. Programs repeat their calls, so equal labels, stacks and frames are kept once. */
#include "base/units.h"
#include "timeline/reader.h"

static int32_t frame_for(struct reader *reader, const struct frame *frame)
{
    struct timeline *timeline = reader->timeline;
    const int64_t numbers[] = {frame->at.line, frame->at.module_offset, frame->origin};
    uint64_t key = hash_text(hash_text(hash_bytes(0, numbers, sizeof numbers), frame->at.file), frame->at.function);
    key = hash_text(key, frame->module->path);
    if (!hmget(reader->frame_of_content, key)) {
        arrput(timeline->frames, site_frame_copy(&timeline->arena, frame));
        hmput(reader->frame_of_content, key, arrlen(timeline->frames));
    }
    return (int32_t)hmget(reader->frame_of_content, key) - 1;
}

static int32_t stack_for(struct reader *reader, int64_t stack_id)
{
    if (stack_id && !hmget(reader->stack_of, stack_id)) {
        const struct stack *stack = model_stack(reader->model, stack_id);
        const struct frame *site = stack_site(stack);
        struct timeline_stack kept = {.site = site ? frame_for(reader, site) : NO_INDEX};
        arr_each(frame, stack->frames)
            arrput(kept.frames, frame_for(reader, frame));
        arrput(reader->timeline->stacks, kept);
        hmput(reader->stack_of, stack_id, arrlen(reader->timeline->stacks));
    }
    return (int32_t)hmget(reader->stack_of, stack_id) - 1;
}

static int32_t keep_label(struct reader *reader, struct label label)
{
    struct timeline *timeline = reader->timeline;
    uint64_t key = hash_text(hash_text(hash_number(label.category, label.stack), label.name), label.detail);
    if (!hmget(reader->label_of_content, key)) {
        label.name = arena_text(&timeline->arena, label.name);
        label.detail = arena_text(&timeline->arena, label.detail);
        arrput(timeline->labels, label);
        hmput(reader->label_of_content, key, arrlen(timeline->labels));
    }
    return (int32_t)hmget(reader->label_of_content, key) - 1;
}

int32_t label_of_text(struct reader *reader, enum category category, const char *name, const char *detail)
{
    return keep_label(reader, (struct label){name, detail, category, NO_INDEX});
}

static bool holds_host(const struct api_row *api)
{
    return api->action == ACTION_STREAM_SYNC || api->action == ACTION_EVENT_SYNC ||
           api->action == ACTION_CONTEXT_SYNC || (api->action == ACTION_COPY && !api->asynchronous);
}

int32_t label_of_call(struct reader *reader, const struct call *call)
{
    const int64_t identity[] = {call->row.api_id, call->row.runtime_api_id, call->row.stack_id, call->row.result};
    uint64_t key = hash_bytes(0, identity, sizeof identity);
    if (!hmget(reader->label_of, key)) {
        struct label label = {model_call_name(reader->model, call), NULL,
                              holds_host(call->api) ? CATEGORY_WAIT : CATEGORY_CALL,
                              stack_for(reader, call->row.stack_id)};
        if (call_failed(call)) {
            label.category = CATEGORY_FAILED;
            label.detail = store_get(reader->store, failure, call->row.id)->name;
        } else if (!call_returned(call)) {
            label.detail = "never returned";
        } else if (!starts_with(call->api->name, label.name)) {
            label.detail = call->api->name;
        }
        hmput(reader->label_of, key, keep_label(reader, label) + 1);
    }
    return (int32_t)hmget(reader->label_of, key) - 1;
}

static void describe_copy(struct reader *reader, struct arena *arena, int64_t work_id, struct label *label)
{
    size_t count;
    const struct copy_row *copies = store_list(reader->store, copy, work_id, &count);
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
}

static void describe_launch(struct reader *reader, struct arena *arena, int64_t work_id, struct label *label)
{
    const struct launch_row *launch = store_get(reader->store, launch, work_id);
    const char *kernel = store_get(reader->store, kernel, launch->kernel_id)->name;
    label->category = CATEGORY_KERNEL;
    label->name = kernel ? kernel : "kernel";
    label->detail = arena_format(
        arena, "grid %" PRId64 " x %" PRId64 " x %" PRId64 ", block %" PRId64 " x %" PRId64 " x %" PRId64,
        launch->grid_x, launch->grid_y, launch->grid_z, launch->block_x, launch->block_y, launch->block_z);
}

static void describe_activity(struct reader *reader, const struct activity_row *activity, struct label *label)
{
    static const enum category categories[] = {
        [ACTIVITY_KERNEL] = CATEGORY_KERNEL, [ACTIVITY_COPY] = CATEGORY_COPY, [ACTIVITY_MEMSET] = CATEGORY_MEMSET};
    const char *kernel = store_get(reader->store, kernel, activity->kernel_id)->name;
    label->category = categories[activity->kind];
    label->name = kernel ? kernel : word_name(&activity_kind_words, activity->kind);
    label->detail = activity->graph_node ? "a node of a graph" : NULL;
}

static void describe_work(struct reader *reader, struct arena *arena, const struct call *call, struct label *label)
{
    const struct memset_row *set = store_get(reader->store, memset, call->row.work_id);
    switch (call->api->action) {
    case ACTION_LAUNCH:
        describe_launch(reader, arena, call->row.work_id, label);
        break;
    case ACTION_COPY:
        describe_copy(reader, arena, call->row.work_id, label);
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

int32_t label_of_work(struct reader *reader, const struct call *call, const struct activity_row *activity)
{
    bool is_part = activity && (!call->row.id || call->api->action == ACTION_GRAPH_LAUNCH ||
                                !action_is_timed(call->api->action));
    const int64_t identity[] = {
        call->row.api_id,  call->row.runtime_api_id,         call->row.stack_id,
        call->row.work_id, is_part ? activity->kind + 1 : 0, is_part ? activity->kernel_id : 0};
    uint64_t key = hash_bytes(0, identity, sizeof identity);
    if (!hmget(reader->label_of, key)) {
        struct arena arena = {0};
        struct label label = {model_call_name(reader->model, call), NULL, CATEGORY_OTHER,
                              stack_for(reader, call->row.stack_id)};
        if (is_part)
            describe_activity(reader, activity, &label);
        else
            describe_work(reader, &arena, call, &label);
        hmput(reader->label_of, key, keep_label(reader, label) + 1);
        arena_free(&arena);
    }
    return (int32_t)hmget(reader->label_of, key) - 1;
}
