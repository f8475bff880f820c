/* How findings name things, and the judgements that several rules share. */
#include "rules/rule.h"

enum {
    LONGEST_KERNEL_NAME = 80
};

const char *name_of_context(struct audit *audit, int64_t context_id)
{
    const struct object_row *context = model_object(audit->model, context_id);
    if (!context->id)
        return "no context";
    if (context->name)
        return say(audit, "context \"%s\" of device %" PRId64, context->name, context->device);
    if (context->variant == VARIANT_PRIMARY)
        return say(audit, "the primary context of device %" PRId64, context->device);
    return say(audit, "%scontext #%" PRId64 " of device %" PRId64,
               context->variant == VARIANT_GREEN ? "green " : "", context->id, context->device);
}

const char *noun_of_object(const struct object_row *object)
{
    switch (object->kind) {
    case OBJECT_EXEC:
        return "executable graph";
    case OBJECT_PHYSICAL:
        return "physical allocation";
    case OBJECT_RESERVATION:
        return "address reservation";
    default:
        return word_name(&object_kind_words, object->kind);
    }
}

const char *name_of_object(struct audit *audit, const struct object_row *object)
{
    return object->name ? say(audit, "%s \"%s\"", noun_of_object(object), object->name)
                        : say(audit, "the %s", noun_of_object(object));
}

const char *kernel_of_work(struct audit *audit, int64_t work_id)
{
    struct store *store = model_store(audit->model);
    return store_get(store, kernel, store_get(store, launch, work_id)->kernel_id)->name;
}

const char *name_of_kernel(struct audit *audit, int64_t work_id)
{
    const char *name = kernel_of_work(audit, work_id);
    if (!name)
        return "a kernel";
    if (strlen(name) <= LONGEST_KERNEL_NAME || !strchr(name, '<'))
        return say(audit, "kernel `%s`", name);
    return say(audit, "kernel `%.*s<...>`", (int)strcspn(name, "<"), name);
}

const char *name_of_error(struct audit *audit, const char *error, int64_t code)
{
    return error ? say(audit, "%s", error) : say(audit, "error %" PRId64, code);
}

bool is_chevron_launch(struct audit *audit, const struct call *call)
{
    if (starts_with(or_empty(model_runtime_name(audit->model, call)), "__cudaLaunchKernel"))
        return true;
    const struct stack *stack = model_stack(audit->model, call->row.stack_id);
    arr_each(frame, stack->frames)
        if (frame->origin == ORIGIN_CUDA && strstr(or_empty(frame->at.function), "__device_stub_"))
            return true;
    return false;
}

enum severity severity_in_library(const struct failure *failure)
{
    bool gave_up = !failure->recovered && failure->call.process->exit_status > 0;
    return gave_up && !failure->at_shutdown && failure->action != ACTION_QUERY ? SEVERITY_WARNING : SEVERITY_NOTE;
}
