/* What a kernel's machine code may do through each of a launch's pointers, and to its module's variables. */
#include "base/statistics.h"
#include "cuda/signature.h"
#include "effects/extents.h"
#include "effects/sources.h"
#include "effects/tensor_maps.h"
#include "model/kernels.h"

struct state {
    struct boundaries boundaries;
    struct tensor_maps tensor_maps;
};

/* A launch that is being described. */
struct description {
    struct model *model;
    struct state *state;
    const struct launch_row *launch;
    const struct kernel_directions *directions;
    struct effects *effects;
    struct base_set addresses; /* The bases that hold an address. */
};

static unsigned limit_of(enum code_status status)
{
    switch (status) {
    case CODE_NOT_RECORDED:
        return 0;
    case CODE_STORED:
        return LIMIT_UNDECODED_CODE;
    case CODE_CLOSED:
        return LIMIT_CLOSED_CODE;
    case CODE_PTX_ONLY:
        return LIMIT_PTX_ONLY;
    default:
        return LIMIT_MISSING_CODE;
    }
}

static struct touch touch_through(struct description *description, const struct kernel_pointer *pointer,
                                  uint64_t address, const struct object_row *allocation)
{
    struct effects *effects = description->effects;
    for (size_t n = 0; n < COUNT_OF(pointer->bases.bits); n++)
        description->addresses.bits[n] |= pointer->bases.bits[n];
    effects->awaits_others |= pointer->is_polled && pointer->directions == direction_bit(DIRECTION_READ);
    /* A kernel that polls may have its own way to follow the one before it. */
    return (struct touch){FROM_PREDICTION,
                          pointer->is_indexed ? MAY_BE_STALE : MAY_TOUCH,
                          strongest_direction(pointer->directions),
                          .box = box_make(address, 1, 1, 1, 0, 0),
                          .pointer = pointer,
                          .may_be_early = pointer->early_directions && !effects->may_poll,
                          .allocation_id = allocation->id,
                          .may_poll = pointer->is_polled};
}

static void note_host_memory(struct effects *effects, const struct touch *touch)
{
    effects->may_signal_host |= touch->direction != DIRECTION_READ;
    effects->may_await_host |= touch->may_poll;
}

static void add_word(struct description *description, const struct pointer_row *word)
{
    struct model *model = description->model;
    struct effects *effects = description->effects;
    const struct kernel_pointer *pointer = directions_of_word(description->directions, word->argument_offset);
    const struct object_row *allocation = model_object(model, word->allocation_id);
    if (!pointer || !pointer->directions)
        return;
    struct touch touch = touch_through(description, pointer, word->address, allocation);
    if (!allocation->id) { /* The system's own memory, where the GPU can reach that. */
        note_host_memory(effects, &touch);
        effects->reach.is_unknown = true;
        return;
    }
    char type[TYPE_CHARS] = "";
    const struct kernel_row *kernel = store_get(model_store(model), kernel, description->launch->kernel_id);
    if (!word->embedded)
        signature_parameter(type, or_empty(kernel->signature), word->parameter);
    struct argument argument = {description->launch, word, type};
    struct boundaries *boundaries = &description->state->boundaries;
    touch.likely_end =
        lesser_unsigned(extent_likely_end(model, boundaries, &argument),
                        greater_unsigned((uint64_t)allocation->handle + allocation->bytes, touch.box.end));
    if (allocation_is_shared_with_cpu(allocation)) {
        note_host_memory(effects, &touch);
        touch.likely_bytes = extent_likely_host_bytes(model, &argument);
    }
    arrput(effects->touches, touch);
    reach_add_pointer(&effects->reach, allocation, touch.box.start,
                      extent_furthest_end(model, boundaries, &argument), touch.direction, pointer->is_indexed);
}

static void add_variable(struct description *description, const struct kernel_pointer *pointer)
{
    struct effects *effects = description->effects;
    const struct code_symbol *symbol = pointer->variable;
    struct kernel_variable variable =
        model_kernel_variable(description->model, description->launch->work_id, symbol->name);
    struct touch touch = touch_through(description, pointer, variable.address, variable.object);
    struct box whole = box_make(variable.address, symbol->size, 1, 1, 0, 0);
    if (!variable.address || whole.start == whole.end) {
        effects->reach.is_unknown |= touch.direction != DIRECTION_READ;
        return;
    }
    touch.likely_end = whole.end;
    touch.bounds_start = whole.start;
    touch.name = symbol->name;
    touch.likely_bytes = symbol->size;
    if (symbol->kind == SYMBOL_MANAGED)
        note_host_memory(effects, &touch);
    if (variable.object->kind == OBJECT_MODULE) {
        touch.array_id = variable.object->id;
        arrput(effects->reach.spans,
               ((struct reach_span){touch.array_id, whole.start, whole.end, touch.direction}));
        effects->reach.is_unknown |= symbol->kind == SYMBOL_MANAGED;
    } else {
        reach_add(&effects->reach, variable.object, whole.start, whole.end, touch.direction);
    }
    arrput(effects->touches, touch);
}

static bool follows_loaded_pointers(const struct description *description)
{
    arr_each(bases, description->directions->offset_bases)
        if (!base_sets_meet(bases, &description->addresses))
            return true;
    return description->directions->loaded_directions;
}

static bool describe(struct model *model, void *state, struct work work, struct effects *effects)
{
    const struct launch_row *launch = store_get(model_store(model), launch, work.id);
    if (!launch->work_id || launch->flags & LAUNCH_ARGUMENTS_UNREAD)
        return false;
    const struct kernel_directions *directions = model_kernel_directions(model, launch->kernel_id);
    if (!directions || directions->obstacle) {
        effects->limits |= limit_of(model_code_status(model, launch->kernel_id));
        return false;
    }
    struct description description = {model, state, launch, directions, effects};
    effects->reach.has_kernel = true;
    effects->may_poll = directions->may_poll;
    effects->awaits_others = directions->polls_loaded_address;
    effects->signals_unseen = directions->signals_loaded_address;
    size_t count;
    const struct pointer_row *words = store_list(model_store(model), pointer, work.id, &count);
    arrsetcap(effects->touches, count);
    for (size_t i = 0; i < count; i++)
        add_word(&description, &words[i]);
    arr_each(pointer, directions->pointers)
        if (pointer->variable)
            add_variable(&description, pointer);
    /* No advice may put the flag's writer behind it. */
    effects->reach.is_unknown |= effects->awaits_others;
    if (follows_loaded_pointers(&description)) {
        effects->reach.is_unknown = true;
        effects->limits |= LIMIT_LOADED_POINTERS;
    }
    return true;
}

/* The latest tensor map that was made for an address bounds what a kernel moves by it. */
static bool refine(struct model *model, void *data, const struct operation *op, const struct effects *known,
                   struct effects *better)
{
    (void)model;
    struct state *state = data;
    bool has_maps = false;
    arr_each(touch, state->tensor_maps.boxes ? known->touches : NULL)
        has_maps |= touch->pointer && touch->pointer->is_tensor_map;
    if (!has_maps)
        return false;
    effects_take_over(better, known);
    reach_copy(&better->reach, &known->reach);
    arr_each(touch, known->touches) {
        struct box tensor = tensor_map_at(&state->tensor_maps, op->call->process->id, touch->box.start);
        arrput(better->touches, *touch);
        if (tensor.end && touch->pointer && touch->pointer->is_tensor_map) {
            arrlast(better->touches).likely_end = tensor.end;
            arrlast(better->touches).bounds_start = tensor.start;
        }
    }
    return true;
}

static void on_call(struct model *model, void *data, const struct call *call)
{
    struct state *state = data;
    if (call->api->action == ACTION_TENSOR_MAP)
        tensor_maps_apply(&state->tensor_maps, model_store(model), call);
}

static void free_state(void *data)
{
    struct state *state = data;
    boundaries_free(&state->boundaries);
    tensor_maps_free(&state->tensor_maps);
}

const struct source source_machine_code = {sizeof(struct state), describe, refine, on_call, free_state};
