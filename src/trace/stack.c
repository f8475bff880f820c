#include "trace/stack.h"

#include "base/memory.h"

struct stack stack_read(struct store *store, int64_t stack_id)
{
    struct stack stack = {.runtime_api = store_get(store, stack, stack_id)->runtime_api};
    size_t count;
    const struct stack_frame_row *entries = store_list(store, stack_frame, stack_id, &count);
    arrsetcap(stack.frames, count);
    for (size_t i = 0; i < count; i++) {
        const struct frame_row *at = store_get(store, frame, entries[i].frame_id);
        arrput(stack.frames, ((struct frame){*at, store_get(store, module, at->module_id), entries[i].origin}));
    }
    return stack;
}

static const struct frame *innermost(const struct stack *stack, bool (*is_sought)(const struct frame *frame))
{
    arr_each(frame, stack->frames)
        if (is_sought(frame))
            return frame;
    return NULL;
}

static bool is_outside_cuda(const struct frame *frame)
{
    return frame->origin != ORIGIN_CUDA;
}

static bool is_own(const struct frame *frame)
{
    return frame->origin == ORIGIN_OWN;
}

static bool is_own_python(const struct frame *frame)
{
    return is_own(frame) && frame_is_python(frame);
}

static bool is_own_native(const struct frame *frame)
{
    return is_own(frame) && !frame_is_python(frame);
}

static bool is_handover(const struct frame *frame)
{
    return !frame->module->path && !strcmp(or_empty(frame->at.function), HANDOVER_FUNCTION);
}

bool stack_borrowed(const struct stack *stack, const struct frame *frame)
{
    const struct frame *handover = innermost(stack, is_handover);
    return handover && frame && frame > handover;
}

static bool is_foreign_call(const struct frame *frame)
{
    const char *module = path_base(or_empty(frame->module->path));
    return starts_with(module, "libffi") || starts_with(module, "_ctypes.") ||
           starts_with(module, "_cffi_backend.");
}

const struct frame *stack_caller(const struct stack *stack)
{
    const struct frame *caller = innermost(stack, is_outside_cuda);
    const struct frame *python = caller && is_foreign_call(caller) ? innermost(stack, frame_is_python) : NULL;
    return python && !stack_borrowed(stack, python) ? python : caller;
}

bool stack_hides_caller(const struct stack *stack)
{
    const struct frame *caller = stack_caller(stack);
    return caller && is_foreign_call(caller);
}

bool stack_has_own_cuda_code(const struct stack *stack)
{
    const struct frame *caller = stack_caller(stack);
    return (caller && is_own(caller)) || innermost(stack, is_own_native);
}

const struct frame *stack_site(const struct stack *stack)
{
    const struct frame *site = innermost(stack, is_own);
    if (site && !site->at.line && innermost(stack, is_own_python))
        return innermost(stack, is_own_python);
    site = site ? site : innermost(stack, frame_is_python);
    site = site ? site : stack_caller(stack);
    return site || !arrlen(stack->frames) ? site : stack->frames;
}

bool stack_has_line(const struct stack *stack, const struct frame *sought)
{
    arr_each(frame, stack->frames)
        if (frame->at.line == sought->at.line && !strcmp(or_empty(frame->at.file), or_empty(sought->at.file)))
            return true;
    return false;
}

bool stack_has_own_site(const struct stack *stack)
{
    const struct frame *site = stack_site(stack);
    return site && is_own(site);
}
