/* Turns return addresses into frames while the binaries are still at hand, and stores each stack once. */
#include "base/hash.h"
#include "collect/ingest.h"
#include "collect/origins.h"

const struct module_row *intern_module(struct catalog *catalog, struct module_row row)
{
    uint64_t key = hash_row(0, TABLE_module, &row);
    struct module_row *module = hmget(catalog->modules, key);
    if (!module) {
        row.id = store_new_id(catalog->store, TABLE_module);
        row.path = arena_text(&catalog->arena, row.path);
        row.build_id = arena_text(&catalog->arena, row.build_id);
        module = arena_copy(&catalog->arena, &row, sizeof row);
        store_put(catalog->store, module, module);
        hmput(catalog->modules, key, module);
    }
    return module;
}

void module_loaded(struct process *process, const struct record *record)
{
    const struct module_record *body = BODY(module, record);
    struct module_row row = {0, record_text(record, 0), record_text(record, 1), body->is_executable};
    struct loaded_module loaded = {intern_module(process->catalog, row),
                                   store_new_id(process->store, TABLE_module_load), body->base, body->start,
                                   body->end};
    arrput(process->modules, loaded);
    store_put(process->store, module_load,
              &(struct module_load_row){loaded.load_id, process->row.id, loaded.module->id, (int64_t)body->base,
                                        (int64_t)body->start, (int64_t)body->end, record->time_ns, 0});
}

void module_unloaded(struct process *process, const struct record *record)
{
    for (ptrdiff_t i = arrlen(process->modules); i-- > 0;) {
        if (process->modules[i].start == BODY(module, record)->start) {
            store_set_number(process->store, TABLE_module_load, "unloaded_ns", process->modules[i].load_id,
                             record->time_ns);
            arrdelswap(process->modules, i);
        }
    }
}

const struct loaded_module *module_at(const struct process *process, uint64_t address)
{
    arr_each(loaded, process->modules)
        if (address >= loaded->start && address < loaded->end)
            return loaded;
    return NULL;
}

/* One frame, or several where calls were inlined. */
static const struct frame *frames_at(struct process *process, uint64_t address)
{
    static const struct module_row no_module;
    struct catalog *catalog = process->catalog;
    const struct loaded_module *loaded = module_at(process, address);
    const struct module_row *module = loaded ? loaded->module : &no_module;
    uint64_t offset = loaded ? address - loaded->base : address;
    uint64_t key = hash_number(module->id, (int64_t)offset);
    struct frame *frames = hmget(catalog->locations, key);
    if (!frames) {
        symbols_resolve(catalog->symbols, module, offset, &frames);
        arr_each(frame, frames) {
            frame->origin = origin_by_place(frame);
            frame->at.id = store_new_id(catalog->store, TABLE_frame);
            store_put(catalog->store, frame, &frame->at);
        }
        hmput(catalog->locations, key, frames);
    }
    return frames;
}

int64_t frame_id_at(struct process *process, uint64_t address)
{
    const struct frame *frames = frames_at(process, address);
    return frames ? arrlast(frames).at.id : 0;
}

static int64_t store_stack(struct catalog *catalog, struct stack *stack)
{
    classify_stack(catalog->symbols, stack);
    const struct frame *site = stack_site(stack);
    struct stack_row row = {store_new_id(catalog->store, TABLE_stack), site ? site->at.id : 0, stack->runtime_api};
    store_put(catalog->store, stack, &row);
    arr_each(frame, stack->frames)
        store_put(catalog->store, stack_frame,
                  &(struct stack_frame_row){row.id, frame - stack->frames, frame->at.id, frame->origin});
    return row.id;
}

void stack_described(struct process *process, const struct record *record)
{
    bool is_mixed = record->type == RECORD_MIXED_STACK;
    uint64_t key = is_mixed ? BODY(mixed_stack, record)->key : BODY(stack, record)->key, identity = 0;
    if (hmget(process->stacks, key))
        return;
    size_t size;
    const uint64_t *addresses = record_tail(record, &size);
    struct stack stack = {0};
    for (size_t i = 0; i < size / sizeof *addresses; i++) {
        /* A return address may already belong to the next line. */
        const struct frame *frames = frames_at(process, addresses[i] - 1);
        arr_each(frame, frames)
            arrput(stack.frames, *frame);
    }
    if (is_mixed)
        python_frames_add(process, &stack, BODY(mixed_stack, record));
    arr_each(frame, stack.frames)
        identity = hash_number(identity, frame->at.id);
    int64_t id = hmget(process->catalog->stacks, identity);
    if (!id) {
        id = store_stack(process->catalog, &stack);
        hmput(process->catalog->stacks, identity, id);
    }
    hmput(process->stacks, key, id);
    arrfree(stack.frames);
}
