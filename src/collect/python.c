/* Python's frames: stores each line once, and puts them among the native frames in the order of the calls. */
#include "base/hash.h"
#include "base/paths.h"
#include "collect/ingest.h"
#include "collect/origins.h"

static const struct module_row no_module;

static const struct frame *store_frame(struct catalog *catalog, uint64_t key, struct frame frame)
{
    frame.at.id = store_new_id(catalog->store, TABLE_frame);
    store_put(catalog->store, frame, &frame.at);
    struct frame *frames = NULL;
    arrput(frames, frame);
    hmput(catalog->locations, key, frames);
    return frames;
}

/* A path that is plain already stays as the program spelled it. */
static const char *locate(const char *file, const char *folder, char resolved[PATH_MAX])
{
    char joined[PATH_MAX];
    if (file[0] == '/')
        return (strstr(file, "/./") || strstr(file, "/../")) && realpath(file, resolved) ? resolved : file;
    return *folder && path_format(joined, "%s/%s", folder, file) && realpath(joined, resolved) ? resolved : file;
}

static const struct frame *line_frame(struct catalog *catalog, const char *folder, struct frame_row at)
{
    uint64_t key = hash_text(hash_text(hash_text(at.line, at.file), at.function), at.file[0] == '/' ? "" : folder);
    const struct frame *known = hmget(catalog->locations, key);
    if (known)
        return known;
    char resolved[PATH_MAX];
    at.function = arena_text(&catalog->arena, at.function);
    at.file = arena_text(&catalog->arena, locate(at.file, folder, resolved));
    if (at.file[0] == '/' && at.line > 0)
        at.source = read_source_line(&catalog->arena, at.file, (int)at.line);
    struct frame frame = {at, &no_module};
    frame.origin = origin_by_place(&frame);
    return store_frame(catalog, key, frame);
}

static const struct frame *handover_frame(struct catalog *catalog)
{
    uint64_t key = hash_text(0, HANDOVER_FUNCTION);
    const struct frame *known = hmget(catalog->locations, key);
    return known ? known
                 : store_frame(catalog, key,
                               (struct frame){{.function = HANDOVER_FUNCTION}, &no_module, ORIGIN_LIBRARY});
}

/* Returns NULL, then and ever after, if the record ends first. */
static const char *take_text(const char **next, const char *end)
{
    const char *text = *next, *last = text ? memchr(text, '\0', end - text) : NULL;
    *next = last ? last + 1 : NULL;
    return last ? text : NULL;
}

/* Code that is compiled again and again comes under a new key each time. */
void python_stack_keep(struct process *process, uint64_t key, struct python_call *calls)
{
    struct catalog *catalog = process->catalog;
    uint64_t identity = 0;
    arr_each(call, calls)
        identity = hash_number(identity, 2 * call->frame->at.id + call->is_entry);
    if (hmget(catalog->python_stacks, identity))
        arrfree(calls);
    else
        hmput(catalog->python_stacks, identity, calls);
    calls = hmget(catalog->python_stacks, identity);
    hmput(process->python_stacks, key, calls);
}

void python_stack_described(struct process *process, const struct record *record)
{
    const struct python_stack_record *body = BODY(python_stack, record);
    if (hmget(process->python_stacks, body->key))
        return;
    struct catalog *catalog = process->catalog;
    size_t size;
    const char *next = record_tail(record, &size), *end = next + size, *folder = take_text(&next, end);
    struct python_call *calls = NULL;
    struct python_frame_head head;
    while (next && arrlenu(calls) < body->count && (size_t)(end - next) > sizeof head) {
        memcpy(&head, next, sizeof head);
        next += sizeof head;
        const char *function = take_text(&next, end), *file = take_text(&next, end);
        if (!file)
            break;
        struct frame_row at = {.function = function, .file = *file ? file : "<unknown>", .line = head.line};
        arrput(calls, ((struct python_call){line_frame(catalog, folder, at), head.is_entry}));
    }
    python_stack_keep(process, body->key, calls);
}

static bool runs_bytecode(const struct frame *frame)
{
    return !frame->at.inlined && starts_with(or_empty(frame->at.function), "_PyEval_EvalFrameDefault");
}

/* Whether each run of the interpreter's loop shows. Not so if a stack is cut, or a stripped loop has a cold part.
 */
static bool runs_match(const struct frame *native, const struct python_call *calls)
{
    ptrdiff_t unmatched = 0;
    arr_each(frame, native)
        unmatched += runs_bytecode(frame);
    arr_each(call, calls)
        unmatched -= call->is_entry;
    return !unmatched;
}

/* Whether the native frame at `frame`, or the one that it is inlined in, runs bytecode. */
static bool starts_run(const struct frame *native, const struct frame *frame)
{
    if (frame > native && frame[-1].at.inlined)
        return false;
    while (frame->at.inlined && frame < &arrlast(native))
        frame++;
    return runs_bytecode(frame);
}

static void merge_calls(struct stack *stack, const struct python_call *calls, const struct module_row *interpreter)
{
    struct frame *native = stack->frames, *merged = NULL;
    bool matched = runs_match(native, calls);
    ptrdiff_t placed = 0;
    arr_each(frame, native) {
        /* Whatever its file is called. An executable may hold the user's code too, which then has lines. */
        bool has_api_name =
            starts_with(or_empty(frame->at.function), "Py") || starts_with(or_empty(frame->at.function), "_Py");
        if (frame->module == interpreter && (placed < arrlen(calls) || has_api_name || !frame->at.line))
            frame->origin = ORIGIN_LIBRARY;
        for (bool due = matched ? starts_run(native, frame) : frame->module == interpreter;
             due && placed < arrlen(calls); placed++) {
            arrput(merged, *calls[placed].frame);
            due = !matched || !calls[placed].is_entry;
        }
        arrput(merged, *frame);
    }
    for (; placed < arrlen(calls); placed++)
        arrput(merged, *calls[placed].frame);
    arrfree(native);
    stack->frames = merged;
}

void python_frames_add(struct process *process, struct stack *stack, const struct mixed_stack_record *parts)
{
    const struct python_call *own = hmget(process->python_stacks, parts->python_key);
    const struct python_call *borrowed = hmget(process->python_stacks, parts->borrowed_key);
    const struct loaded_module *interpreter = module_at(process, parts->interpreter);
    if (own)
        merge_calls(stack, own, interpreter ? interpreter->module : NULL);
    if (borrowed)
        arrput(stack->frames, *handover_frame(process->catalog));
    arr_each(call, borrowed)
        arrput(stack->frames, *call->frame);
}
