/* stack.h - a call stack with its modules and source lines joined in, innermost frame first. */
#pragma once

#include "trace/store.h"

struct frame {
    struct frame_row at;
    const struct module_row *module; /* Its path is NULL for Python, and for generated machine code. */
    enum origin origin;
};

/* The function of a frame that stands for no code. The frames after it are of the thread that the work was for. */
#define HANDOVER_FUNCTION "<autograd thread>"

static inline bool frame_is_python(const struct frame *frame)
{
    return frame->at.file && !frame->module->path;
}

struct stack {
    struct frame *frames; /* An stb_ds array. */
    const char *runtime_api;
};

/* The caller frees stack.frames. */
struct stack stack_read(struct store *store, int64_t stack_id);
/* The frame to blame: the innermost of the user's own code, unless it has no line and a Python line of theirs led
 * to it; else the innermost in Python; else the caller. NULL if the stack is empty. */
const struct frame *stack_site(const struct stack *stack);
/* Whether that frame is of the user's own code. */
bool stack_has_own_site(const struct stack *stack);
/* The frame that called CUDA, or NULL. Python calls it itself only through ctypes or cffi. */
const struct frame *stack_caller(const struct stack *stack);
/* Whether Python called CUDA from a line that was not seen, which may be the user's or a library's. */
bool stack_hides_caller(const struct stack *stack);
/* Whether the user's own code called CUDA, or their native code led to the call. */
bool stack_has_own_cuda_code(const struct stack *stack);
/* Whether `frame`, one of the stack's, is of another thread than the one that made the call. */
bool stack_borrowed(const struct stack *stack, const struct frame *frame);
/* Whether some frame is at the same file and line as `sought`, which may be of another stack. */
bool stack_has_line(const struct stack *stack, const struct frame *sought);
