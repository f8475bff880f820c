#include "store/stack.h"

#include "base/memory.h"

struct stack stack_read(struct store *store, int64_t stack_id)
{
    struct stack stack = {.runtime_api = store_get(store, stack, stack_id)->runtime_api};
    size_t count;
    const struct stack_frame_row *entries = store_list(store, stack_frame, stack_id, &count);
    for (size_t i = 0; i < count; i++) {
        const struct frame_row *at = store_get(store, frame, entries[i].frame_id);
        arrput(stack.frames, ((struct frame){*at, store_get(store, module, at->module_id), entries[i].origin}));
    }
    return stack;
}

const struct frame *stack_caller(const struct stack *stack)
{
    arr_each(frame, stack->frames)
        if (frame->origin != ORIGIN_CUDA)
            return frame;
    return NULL;
}

const struct frame *stack_site(const struct stack *stack)
{
    arr_each(frame, stack->frames)
        if (frame->origin == ORIGIN_OWN)
            return frame;
    const struct frame *caller = stack_caller(stack);
    return caller || !arrlen(stack->frames) ? caller : stack->frames;
}
