/* A call's handles are read when it begins, and its effects applied when it returns: in between, another thread may
 * already have been given the handle that it destroys. */
#include <inttypes.h>

#include "collect/ingest.h"

static void link_objects(struct thread *thread)
{
    thread->call.context_id = thread->context.id;
    thread->call.stream_id = thread->stream.id;
    thread->call.object_id = thread->objects[0].id;
    thread->call.other_id = thread->objects[1].id;
}

void call_entered(struct process *process, struct thread *thread, const struct record *record)
{
    call_store_unfinished(process, thread);
    const struct enter_record *enter = BODY(enter, record);
    thread->enter = *enter;
    thread->input_bytes = arrlenu(thread->facts);
    thread->in_call = true;
    thread->call_is_stored = false;
    thread->call_is_in_window = window_enter(process, spool_api_at(process, enter->api), record->time_ns);
    thread->call = (struct call_row){
        .id = store_new_id(process->store, TABLE_call),
        .thread_id = thread->id,
        .api_id = api_id_at(process, enter->api),
        .runtime_api_id = api_id_at(process, enter->runtime_api),
        .start_ns = record->time_ns,
        .duration_ns = -1,
        .result = NO_VALUE,
        .stack_id = enter->stack ? hmget(process->stacks, enter->stack) : 0,
        .range_id = arrlen(thread->ranges) ? arrlast(thread->ranges).id : 0,
        .value = enter->value,
    };
    thread->context = object_find(process, (struct handle){enter->context, OBJECT_CONTEXT});
    thread->stream = stream_find(process, thread, enter->stream);
    for (size_t i = 0; i < COUNT_OF(enter->objects); i++)
        thread->objects[i] = object_find(process, enter->objects[i]);
    if (enter->ticket)
        recent_run_put(&process->call_of_ticket, enter->ticket, thread->call.id);
}

void call_store_unfinished(struct process *process, struct thread *thread)
{
    if (!thread->in_call || thread->call_is_stored)
        return;
    link_objects(thread);
    /* Its outputs may be only partly here, and need not be work of its own. */
    struct call_row so_far = thread->call;
    so_far.work_id =
        thread->input_bytes ? work_from_facts(process, thread->facts, thread->facts + thread->input_bytes) : 0;
    store_put(process->store, call, &so_far);
    thread->call_is_stored = true;
}

/* After a reset, a primary context comes back under its old handle, without a call that says so. */
static void revive_primary_context(struct process *process, struct thread *thread, enum action action)
{
    bool needs_context = action_enqueues(action) || action == ACTION_ALLOCATE || action == ACTION_CONTEXT_SYNC;
    facts_each(fact, thread->facts, facts_end(thread)) {
        enum object_kind kind = fact->type == RECORD_CREATED ? BODY(created, fact)->handle.kind : OBJECT_NONE;
        needs_context |= kind == OBJECT_STREAM || kind == OBJECT_EVENT;
    }
    if (!needs_context || thread->context.variant != VARIANT_PRIMARY || thread->context.references)
        return;
    struct created_record again = {
        .handle = {thread->context.start, OBJECT_CONTEXT},
        .variant = VARIANT_PRIMARY,
        .device = thread->context.device,
        .repeatable = true,
    };
    thread->context = object_create(process, thread, &again, NULL);
    thread->stream = stream_find(process, thread, thread->enter.stream);
}

static void adopt_strangers(struct process *process, struct thread *thread, bool accepted)
{
    if (!thread->stream.id && thread->enter.stream > STREAM_PER_THREAD)
        thread->stream =
            object_adopt(process, thread, (struct handle){thread->enter.stream, OBJECT_STREAM}, accepted);
    for (size_t i = 0; i < COUNT_OF(thread->objects); i++) {
        struct handle handle = thread->enter.objects[i];
        if (handle.kind == OBJECT_STREAM)
            thread->objects[i] = thread->stream;
        else if (!thread->objects[i].id && handle.value)
            thread->objects[i] = object_adopt(process, thread, handle, accepted);
    }
}

static void note_capture(struct process *process, struct thread *thread, const struct captured_record *captured,
                         enum action action)
{
    struct created_record capture = {
        .handle = {captured->id, OBJECT_CAPTURE},
        .parent = {thread->enter.stream, OBJECT_STREAM},
        .flags = action == ACTION_CAPTURE_BEGIN ? (uint32_t)thread->call.value : 0,
        .device = NO_DEVICE,
        .repeatable = true,
    };
    int64_t id = object_create(process, thread, &capture, NULL).id;
    *(action == ACTION_CAPTURE_BEGIN ? &thread->call.created_id : &thread->call.capture_id) = id;

    /* A record or a wait only moves the stream's tip, unless its External flag makes it a node. */
    bool moves_tip = (action == ACTION_EVENT_RECORD || action == ACTION_STREAM_WAIT) && !thread->call.value;
    bool is_own_tip = action == ACTION_CAPTURE_BEGIN || moves_tip;
    if (captured->node && !is_own_tip)
        hmput(process->node_origins, captured->node, thread->call.id);
}

/* The log holds a sentence on the cause, then a line that repeats the result. Each line starts with bracketed tags.
 */
static const char *log_sentences(struct arena *arena, const char *log)
{
    const char *sentences = NULL;
    bool ended = false;
    for (const char *line = log; *line;) {
        const char *end = strchrnul(line, '\n');
        for (const char *tag_end; *line == '[' && (tag_end = memchr(line, ']', end - line));)
            line = tag_end + 1;
        line += strspn(line, " ");
        /* What came before an earlier result belongs to an earlier call. */
        if (ended)
            sentences = NULL;
        ended = starts_with(line, "Returning ");
        if (!ended && line < end)
            sentences = arena_format(arena, "%s%s%.*s", or_empty(sentences), sentences ? "\n" : "",
                                     (int)(end - line), line);
        line = end + (*end == '\n');
    }
    return sentences;
}

static void store_failure(struct process *process, struct thread *thread, const struct record *fact,
                          bool in_runtime)
{
    struct arena arena = {0};
    struct failure_row failure = {
        .id = thread->call.id,
        .name = record_text(fact, 0),
        .description = record_text(fact, 1),
        .log = log_sentences(&arena, record_text(fact, 2)),
        .cause_call_id = in_runtime && arrlen(thread->inner_failures) ? arrlast(thread->inner_failures) : 0,
    };
    store_put(process->store, failure, &failure);
    if (!in_runtime && thread->call.runtime_api_id)
        arrput(thread->inner_failures, thread->call.id);
    arena_free(&arena);
}

static void apply_fact(struct process *process, struct thread *thread, const struct record *fact,
                       const struct spool_api *api, int64_t *grants)
{
    struct call_row *call = &thread->call;
    switch (fact->type) {
    case RECORD_FAILURE:
        store_failure(process, thread, fact, api->layer == LAYER_RUNTIME);
        break;
    case RECORD_CAPTURED:
        note_capture(process, thread, BODY(captured, fact), api->action);
        break;
    case RECORD_CREATED:
        call->created_id = object_create(process, thread, BODY(created, fact), record_text(fact, 0)).id;
        break;
    case RECORD_ALIAS:
        hmput(process->context_aliases, BODY(alias, fact)->handle, (int64_t)BODY(alias, fact)->original);
        break;
    case RECORD_PRIMARY_ENDED:
        primary_context_end(process, BODY(peer, fact)->device, call->id);
        break;
    case RECORD_SHARED:
        store_put(process->store, share,
                  &(struct share_row){store_new_id(process->store, TABLE_share), call->id,
                                      call->created_id ? call->created_id : call->object_id, record_text(fact, 0)});
        break;
    case RECORD_ACCESS: {
        const struct access_record *access = BODY(access, fact);
        store_put(process->store, grant,
                  &(struct grant_row){call->id, (*grants)++, access->address ? 0 : call->object_id,
                                      (int64_t)access->address, (int64_t)access->bytes, access->device,
                                      access->flags});
        break;
    }
    case RECORD_NODE_ORIGIN: {
        const struct alias_record *node = BODY(alias, fact);
        int64_t origin = node->original ? hmget(process->node_origins, node->original) : call->id;
        hmput(process->node_origins, node->handle, origin);
        break;
    }
    case RECORD_KERNEL:
        kernel_described(process, fact);
        break;
    default:
        break;
    }
}

static void apply_release(struct process *process, const struct thread *thread, enum action action)
{
    const struct known *object = &thread->objects[0];
    if (!action_releases(action) || thread->call.capture_id || !object->references)
        return;
    if (object->variant == VARIANT_MAPPED)
        mappings_release(process, thread->enter.objects[0].value, thread->call.value, thread->call.id);
    else
        object_release(process, object, thread->call.id);
}

static void leave_out(struct process *process, struct thread *thread)
{
    const struct spool_api *api = spool_api_at(process, thread->enter.api);
    facts_each(fact, thread->facts, facts_end(thread))
        if (fact->type == RECORD_KERNEL || fact->type == RECORD_ALIAS)
            apply_fact(process, thread, fact, api, &(int64_t){0});
    if (thread->call_is_stored)
        store_execute(process->store, "DELETE FROM raw_calls WHERE id = %" PRId64, thread->call.id);
    if (thread->enter.ticket)
        recent_run_put(&process->call_of_ticket, thread->enter.ticket, CALL_LEFT_OUT);
    if (api->layer == LAYER_RUNTIME)
        arrclear(thread->inner_failures);
    arrclear(thread->facts);
    thread->in_call = false;
}

void call_exited(struct process *process, struct thread *thread, const struct record *record)
{
    if (!thread->in_call)
        return;
    struct call_row *call = &thread->call;
    const struct spool_api *api = spool_api_at(process, thread->enter.api);
    call->result = BODY(exit, record)->result;
    call->duration_ns = (int64_t)((uint64_t)record->time_ns - (uint64_t)call->start_ns);
    if (window_drops(process, thread, api)) {
        leave_out(process, thread);
        return;
    }
    if (BODY(exit, record)->shim_ns)
        store_put(process->store, overhead, &(struct overhead_row){call->id, BODY(exit, record)->shim_ns});
    if (!call->result && api->layer == LAYER_DRIVER)
        revive_primary_context(process, thread, api->action);
    adopt_strangers(process, thread, !call->result || call->result == STATUS_NOT_READY);
    link_objects(thread);

    const void *first_node = NULL;
    int64_t grants = 0;
    facts_each(fact, thread->facts, facts_end(thread)) {
        apply_fact(process, thread, fact, api, &grants);
        if (fact->type == RECORD_NODE && !first_node)
            first_node = fact;
    }
    if (first_node)
        graph_store(process, call->id, first_node, facts_end(thread));
    else
        call->work_id = work_from_facts(process, thread->facts, facts_end(thread));
    if (!call->result && api->layer == LAYER_DRIVER)
        apply_release(process, thread, api->action);
    if (api->layer == LAYER_RUNTIME) {
        arr_each(inner, thread->inner_failures)
            store_set_number(process->store, TABLE_failure, "outer_call_id", *inner, call->id);
        arrclear(thread->inner_failures);
    }
    store_put(process->store, call, call);
    arrclear(thread->facts);
    thread->in_call = false;
}
