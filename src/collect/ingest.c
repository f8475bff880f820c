#include "collect/ingest.h"

#include "base/hash.h"

struct catalog *catalog_create(struct store *store)
{
    struct catalog *catalog = xcalloc(1, sizeof *catalog);
    catalog->store = store;
    catalog->symbols = symbols_create(NULL);
    struct api_row api;
    for (struct cursor *cursor = store_scan(store, TABLE_api, ""); cursor_next(cursor, &api);)
        hmput(catalog->apis, hash_text(api.action, api.name), api.id);
    return catalog;
}

void catalog_free(struct catalog *catalog)
{
    for (ptrdiff_t i = 0; i < hmlen(catalog->locations); i++)
        arrfree(catalog->locations[i].value);
    hmfree(catalog->locations);
    for (ptrdiff_t i = 0; i < hmlen(catalog->python_stacks); i++)
        arrfree(catalog->python_stacks[i].value);
    hmfree(catalog->python_stacks);
    hmfree(catalog->modules);
    hmfree(catalog->apis);
    hmfree(catalog->kernels);
    hmfree(catalog->stacks);
    recent_free(&catalog->works);
    recent_free(&catalog->footprints);
    symbols_free(catalog->symbols);
    arena_free(&catalog->arena);
    free(catalog);
}

const struct spool_api *spool_api_at(const struct process *process, unsigned index)
{
    static const struct spool_api unknown = {.name = "?", .action = ACTION_UNKNOWN};
    const struct spool_api *api = index < SPOOL_MAX_APIS ? &spool_header(process->reader)->apis[index] : &unknown;
    return api->defined && memchr(api->name, '\0', sizeof api->name) ? api : &unknown;
}

static int64_t intern_api(struct catalog *catalog, struct api_row api)
{
    uint64_t key = hash_text(api.action, api.name);
    api.id = hmget(catalog->apis, key);
    if (!api.id) {
        api.id = store_new_id(catalog->store, TABLE_api);
        store_put(catalog->store, api, &api);
        hmput(catalog->apis, key, api.id);
    }
    return api.id;
}

int64_t api_id_at(struct process *process, unsigned index)
{
    if (index >= SPOOL_MAX_APIS)
        return 0;
    if (!process->api_ids[index]) {
        const struct spool_api *api = spool_api_at(process, index);
        process->api_ids[index] = intern_api(
            process->catalog, (struct api_row){0, api->name, api->layer, api->action, api->asynchronous});
    }
    return process->api_ids[index];
}

int64_t api_id_named(struct process *process, const char *name)
{
    uint64_t key = hash_text(UINT64_MAX, name);
    int64_t id = hmget(process->catalog->apis, key);
    for (unsigned i = 0; i < SPOOL_MAX_APIS && !id; i++)
        if (!strcmp(spool_api_at(process, i)->name, name))
            id = api_id_at(process, i);
    if (!id)
        id = intern_api(process->catalog, (struct api_row){.name = name, .layer = LAYER_RUNTIME});
    hmput(process->catalog->apis, key, id);
    return id;
}

struct process *process_begin(struct catalog *catalog, struct spool_reader *reader, int64_t id)
{
    struct process *process = xcalloc(1, sizeof *process);
    process->catalog = catalog;
    process->store = catalog->store;
    process->reader = reader;
    process->row = (struct process_row){
        .id = id ? id : store_new_id(process->store, TABLE_process),
        .pid = spool_header(reader)->pid,
        .start_ns = spool_header(reader)->start_ns,
        .rank = -1,
        .exit_status = -1,
        .recorder = CUAUDIT_VERSION,
    };
    if (!id)
        store_put(process->store, process, &process->row);
    return process;
}

void process_add_gap(struct process *process, enum gap_kind kind, int64_t time_ns, int64_t count,
                     const char *reason)
{
    store_put(
        process->store, gap,
        &(struct gap_row){store_new_id(process->store, TABLE_gap), process->row.id, kind, time_ns, count, reason});
}

struct thread *thread_at(struct process *process, uint32_t index)
{
    struct thread *thread = hmget(process->threads, index);
    if (!thread) {
        thread = arena_alloc(&process->arena, sizeof *thread);
        thread->id = store_new_id(process->store, TABLE_thread);
        store_put(process->store, thread, &(struct thread_row){.id = thread->id, .process_id = process->row.id});
        hmput(process->threads, index, thread);
    }
    return thread;
}

static void thread_described(struct process *process, const struct thread *thread, const struct record *record)
{
    const struct thread_record *body = BODY(thread, record);
    if (hmget(process->thread_of_tid, body->tid) != thread->id) /* Else it starts again, and may have a name. */
        store_put(process->store, thread,
                  &(struct thread_row){thread->id, process->row.id, body->tid, record_text(record, 0)});
    hmput(process->thread_of_tid, body->tid, thread->id);
    hmput(process->thread_of_pthread, (uint32_t)body->pthread, thread->id);
}

static void process_described(struct process *process, const struct record *record)
{
    const struct process_record *body = BODY(process, record);
    struct process_row *row = &process->row;
    row->host = arena_text(&process->arena, record_text(record, 0));
    row->executable = arena_text(&process->arena, record_text(record, 1));
    row->label = arena_text(&process->arena, record_text(record, 2));
    row->wall_ns = body->wall_ns;
    row->parent_pid = body->parent_pid;
    row->rank = body->rank;
    row->all_calls = body->all_calls;
    row->timing = body->timing;
}

static void variable_described(struct process *process, const char *entry)
{
    int length = (int)strcspn(entry, "=");
    store_put(process->store, variable,
              &(struct variable_row){process->row.id, arena_format(&process->arena, "%.*s", length, entry),
                                     entry + length + (entry[length] == '=')});
}

static void device_described(struct process *process, const struct record *record)
{
    const struct device_record *body = BODY(device, record);
    struct device_row row = {
        .process_id = process->row.id,
        .ordinal = body->ordinal,
        .name = arena_text(&process->arena, record_text(record, 0)),
        .uuid = arena_text(&process->arena, record_text(record, 1)),
        .pci = arena_text(&process->arena, record_text(record, 2)),
        .bytes = (int64_t)body->bytes,
    };
    process->row.driver_version = body->driver_version;
    arrput(process->devices, row);
    store_put(process->store, device, &row);
}

void process_ingest(struct process *process, const struct record *record, uint32_t thread_index)
{
    struct thread *thread = thread_at(process, thread_index);
    if (record->time_ns > process->row.end_ns)
        process->row.end_ns = record->time_ns;
    switch (record->type) {
    case RECORD_PROCESS:
        process_described(process, record);
        break;
    case RECORD_VARIABLE:
        variable_described(process, record_text(record, 0));
        break;
    case RECORD_EXITING:
        process->row.exiting_ns = record->time_ns;
        break;
    case RECORD_THREAD:
        thread_described(process, thread, record);
        break;
    case RECORD_MODULE_LOAD:
        module_loaded(process, record);
        break;
    case RECORD_MODULE_UNLOAD:
        module_unloaded(process, record);
        break;
    case RECORD_STACK:
    case RECORD_MIXED_STACK:
        stack_described(process, record);
        break;
    case RECORD_PYTHON_STACK:
        python_stack_described(process, record);
        break;
    case RECORD_DEVICE:
        device_described(process, record);
        break;
    case RECORD_ATTRIBUTE:
        store_put(process->store, attribute,
                  &(struct attribute_row){process->row.id, BODY(attribute, record)->device, record_text(record, 0),
                                          BODY(attribute, record)->value});
        break;
    case RECORD_PEER:
        store_put(process->store, peer,
                  &(struct peer_row){process->row.id, BODY(peer, record)->device, BODY(peer, record)->peer,
                                     BODY(peer, record)->can_access});
        break;
    case RECORD_CONTEXT:
        context_described(process, BODY(context, record));
        break;
    case RECORD_GAP:
        process_add_gap(process, BODY(gap, record)->kind, record->time_ns, (int64_t)BODY(gap, record)->count,
                        record_text(record, 0));
        break;
    case RECORD_RANGE:
        range_stepped(process, thread, record);
        break;
    case RECORD_TEST:
        test_changed(process, thread, record);
        break;
    case RECORD_NAME:
        name_given(process, thread, record);
        break;
    case RECORD_ACTIVITY:
        activity_received(process, record);
        break;
    case RECORD_CORRELATION:
        recent_run_put(&process->ticket_of_correlation, BODY(correlation, record)->correlation,
                       (int64_t)BODY(correlation, record)->ticket);
        break;
    case RECORD_RUNTIME:
        runtime_record_received(process, record);
        break;
    case RECORD_OPTION:
        option_received(process, record_text(record, 0), record_text(record, 1));
        break;
    case RECORD_INVENTORY:
        store_put(process->store, inventory,
                  &(struct inventory_row){process->row.id, record_text(record, 0), record_text(record, 1)});
        break;
    case RECORD_GLOBAL:
        global_described(process, thread, record);
        break;
    case RECORD_OBSERVED:
        observation_received(process, record);
        break;
    case RECORD_ENTER:
        call_entered(process, thread, record);
        break;
    case RECORD_EXIT:
        call_exited(process, thread, record);
        break;
    default:
        memcpy(arraddnptr(thread->facts, record->size), record, record->size);
    }
}

void process_checkpoint(struct process *process)
{
    for (ptrdiff_t i = 0; i < hmlen(process->threads); i++)
        call_store_unfinished(process, process->threads[i].value);
    activities_settle(process, process->row.ending != ENDING_RUNNING);
    store_put(process->store, process, &process->row);
}

static void store_counts(struct process *process)
{
    uint64_t counts[SPOOL_MAX_APIS];
    spool_counts(process->reader, counts);
    for (unsigned api = 0; api < SPOOL_MAX_APIS; api++)
        if (counts[api])
            store_put(process->store, call_count,
                      &(struct call_count_row){process->row.id, api_id_at(process, api), (int64_t)counts[api]});
}

void process_end(struct process *process, enum ending ending)
{
    process->row.ending = ending;
    if (ending == ENDING_EXIT)
        process->row.exit_status = spool_header(process->reader)->exit_status;
    store_counts(process);
    process_checkpoint(process);
    process_free(process);
}

void process_free(struct process *process)
{
    for (ptrdiff_t i = 0; i < hmlen(process->threads); i++) {
        arrfree(process->threads[i].value->facts);
        arrfree(process->threads[i].value->inner_failures);
        arrfree(process->threads[i].value->ranges);
    }
    hmfree(process->threads);
    hmfree(process->thread_of_tid);
    hmfree(process->thread_of_pthread);
    arrfree(process->devices);
    arrfree(process->modules);
    hmfree(process->stacks);
    hmfree(process->python_stacks);
    objects_free(process);
    hmfree(process->kernels);
    hmfree(process->node_origins);
    hmfree(process->free_ranges);
    recent_run_free(&process->call_of_ticket);
    recent_run_free(&process->ticket_of_correlation);
    arrfree(process->waiting);
    arena_free(&process->arena);
    free(process);
}
