/* NVTX ranges, marks and names, and the tests that a process runs. */
#include "collect/ingest.h"

static int64_t open_range(struct process *process, const struct thread *thread, const struct record *record,
                          enum range_kind kind)
{
    int64_t time_ns = BODY(range, record)->time_ns;
    if (!window_covers(process, time_ns))
        return 0;
    struct range_row row = {
        .id = store_new_id(process->store, TABLE_range),
        .thread_id = thread->id,
        .parent_id = arrlen(thread->ranges) ? arrlast(thread->ranges).id : 0,
        .kind = kind,
        .name = record_text(record, 0),
        .domain = record_text(record, 1),
        .start_ns = time_ns,
        .end_ns = kind == RANGE_INSTANT ? time_ns : 0,
    };
    store_put(process->store, range, &row);
    return row.id;
}

/* Each domain has a stack of its own, so the range to close need not be the newest. */
static int64_t pop_range(struct thread *thread, uint64_t domain)
{
    for (ptrdiff_t i = arrlen(thread->ranges); i-- > 0;) {
        int64_t id = thread->ranges[i].id;
        if (thread->ranges[i].domain == domain) {
            arrdel(thread->ranges, i);
            return id;
        }
    }
    return 0;
}

void range_stepped(struct process *process, struct thread *thread, const struct record *record)
{
    const struct range_record *body = BODY(range, record);
    int64_t id = 0;
    switch (body->step) {
    case RANGE_PUSH:
        id = open_range(process, thread, record, RANGE_NESTED);
        arrput(thread->ranges, ((struct open_range){id, body->key}));
        return;
    case RANGE_START:
        id = open_range(process, thread, record, RANGE_FREE);
        hmput(process->free_ranges, body->key, id);
        return;
    case RANGE_POP:
        id = pop_range(thread, body->key);
        break;
    case RANGE_END:
        id = hmget(process->free_ranges, body->key);
        (void)hmdel(process->free_ranges, body->key);
        break;
    default:
        open_range(process, thread, record, RANGE_INSTANT);
    }
    if (id)
        store_set_number(process->store, TABLE_range, "end_ns", id, body->time_ns);
}

/* pytest adds the stage: " (setup)", " (call)" or " (teardown)". */
static const char *test_name(struct arena *arena, const struct record *record)
{
    const char *current = record_text(record, 0), *stage = strrchr(current, ' ');
    if (!*current)
        return arena_text(arena, record_text(record, 1));
    return stage && stage[1] == '(' ? arena_format(arena, "%.*s", (int)(stage - current), current)
                                    : arena_text(arena, current);
}

void test_changed(struct process *process, const struct thread *thread, const struct record *record)
{
    const char *name = test_name(&process->arena, record);
    if (process->test.id && !strcmp(name, process->test.name))
        return;
    if (process->test.id)
        store_set_number(process->store, TABLE_range, "end_ns", process->test.id, record->time_ns);
    process->test = (struct range_row){0};
    if (!*name)
        return;
    process->test = (struct range_row){store_new_id(process->store, TABLE_range), thread->id, .kind = RANGE_TEST,
                                       .name = name, .start_ns = record->time_ns};
    store_put(process->store, range, &process->test);
}

void name_given(struct process *process, const struct thread *thread, const struct record *record)
{
    const struct name_record *body = BODY(name, record);
    const char *name = record_text(record, 0);
    if (body->target == NAME_THREAD) {
        int64_t id = hmget(process->thread_of_tid, body->handle);
        id = id ? id : hmget(process->thread_of_pthread, body->handle);
        store_set_text(process->store, TABLE_thread, "name", id, name);
    } else if (body->target == NAME_OBJECT) {
        struct known object = body->kind == OBJECT_STREAM
                                  ? stream_find(process, thread, body->handle ? body->handle : STREAM_LEGACY)
                                  : object_find(process, (struct handle){body->handle, body->kind});
        store_set_text(process->store, TABLE_object, "name", object.id, name);
    } else if (body->handle < arrlenu(process->devices)) {
        struct device_row device = process->devices[body->handle];
        device.label = name;
        store_put(process->store, device, &device);
    }
}
