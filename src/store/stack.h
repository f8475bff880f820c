/* stack.h - a call stack with its modules and source lines joined in, innermost frame first. */
#pragma once

#include "store/store.h"

struct frame {
    struct frame_row at;
    const struct module_row *module; /* Its path is NULL for generated code. */
    enum origin origin;
};

struct stack {
    struct frame *frames; /* An stb_ds array. */
    const char *runtime_api;
};

/* The caller frees stack.frames. */
struct stack stack_read(struct store *store, int64_t stack_id);
/* The frame to blame: the innermost of the user's own code, else the innermost outside CUDA. NULL if it is empty.
 */
const struct frame *stack_site(const struct stack *stack);
/* The frame that called CUDA, or NULL. */
const struct frame *stack_caller(const struct stack *stack);
