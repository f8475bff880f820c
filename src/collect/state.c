/* What the collector knows of a process, as bytes. One walk both saves and loads, so that the two cannot differ.
 * What the trace holds anyway is saved as an id. */
#include "base/hash.h"
#include "base/statistics.h"
#include "base/tree.h"
#include "collect/ingest.h"

enum {
    STATE_VERSION = 1,
    MOST_TICKETS = 1 << 12 /* Entries. GPU records that come later than so many lose their calls. */
};

struct tape {
    struct process *process;
    char *bytes; /* An stb_ds array. */
    size_t read;
    bool is_loading, is_short;
};

static void pass_bytes(struct tape *tape, void *value, size_t size)
{
    if (!size)
        return;
    if (!tape->is_loading) {
        memcpy(arraddnptr(tape->bytes, size), value, size);
    } else if (size <= arrlenu(tape->bytes) - tape->read) {
        memcpy(value, tape->bytes + tape->read, size);
        tape->read += size;
    } else {
        memset(value, 0, size);
        tape->is_short = true;
    }
}

#define PASS(tape, value) pass_bytes(tape, &(value), sizeof(value))

/* Each item takes a byte at least. */
static size_t pass_count(struct tape *tape, size_t count)
{
    PASS(tape, count);
    tape->is_short |= tape->is_loading && count > arrlenu(tape->bytes);
    return tape->is_short ? 0 : count;
}

#define PASS_ARRAY(tape, array) \
    do { \
        size_t count_ = pass_count(tape, arrlenu(array)); \
        if ((tape)->is_loading && count_) \
            arrsetlen(array, count_); \
        pass_bytes(tape, array, count_ * sizeof *(array)); \
    } while (0)

/* The newest `most` entries of an stb_ds map. */
#define PASS_MAP(tape, map, most) \
    for (size_t count_ = pass_count(tape, lesser(hmlen(map), most)), i_ = 0; i_ < count_; i_++) { \
        __typeof__(*(map)) entry_ = {0}; \
        if (!(tape)->is_loading && (map)) \
            entry_ = (map)[hmlenu(map) - count_ + i_]; \
        PASS(tape, entry_); \
        if ((tape)->is_loading) \
            hmputs(map, entry_); \
    }

static void pass_threads(struct tape *tape)
{
    struct process *process = tape->process;
    for (size_t count = pass_count(tape, hmlenu(process->threads)), i = 0; i < count; i++) {
        uint64_t index = tape->is_loading ? 0 : process->threads[i].key;
        struct thread *thread =
            tape->is_loading ? arena_alloc(&process->arena, sizeof *thread) : process->threads[i].value;
        PASS(tape, index);
        PASS(tape, *thread);
        if (tape->is_loading) {
            thread->facts = NULL;
            thread->inner_failures = NULL;
            thread->ranges = NULL;
            thread->call_is_stored = false;
            hmput(process->threads, index, thread);
        }
        PASS_ARRAY(tape, thread->facts);
        PASS_ARRAY(tape, thread->inner_failures);
        PASS_ARRAY(tape, thread->ranges);
    }
}

static void list_allocation(const void *node, VISIT visit, void *list)
{
    if (visit == postorder || visit == leaf)
        arrput(*(struct known **)list, **(struct known *const *)node);
}

static void pass_allocations(struct tape *tape)
{
    struct known *list = NULL;
    twalk_r(tape->process->allocations, list_allocation, &list);
    PASS_ARRAY(tape, list);
    arr_each(allocation, tape->is_loading ? list : NULL)
        allocation_remember(tape->process, allocation);
    arrfree(list);
}

static void pass_modules(struct tape *tape)
{
    struct process *process = tape->process;
    PASS_ARRAY(tape, process->modules);
    arr_each(loaded, process->modules) {
        int64_t id = tape->is_loading ? 0 : loaded->module->id;
        PASS(tape, id);
        if (!tape->is_loading)
            continue;
        struct module_row row = *store_get(process->store, module, id);
        row.id = 0;
        loaded->module = intern_module(process->catalog, row);
    }
}

static void pass_python_call(struct tape *tape, struct python_call *call)
{
    static const struct module_row no_module;
    struct frame frame = tape->is_loading ? (struct frame){0} : *call->frame;
    PASS(tape, frame.at.id);
    PASS(tape, frame.origin);
    PASS(tape, call->is_entry);
    if (!tape->is_loading)
        return;
    frame = (struct frame){*store_get(tape->process->store, frame, frame.at.id), &no_module, frame.origin};
    call->frame = arena_copy(&tape->process->catalog->arena, &frame, sizeof frame);
}

static void pass_python_stacks(struct tape *tape)
{
    struct process *process = tape->process;
    for (size_t count = pass_count(tape, hmlenu(process->python_stacks)), i = 0; i < count; i++) {
        struct python_stack_entry entry =
            tape->is_loading ? (struct python_stack_entry){0} : process->python_stacks[i];
        PASS(tape, entry.key);
        size_t depth = pass_count(tape, arrlenu(entry.value));
        if (tape->is_loading && depth)
            arrsetlen(entry.value, depth);
        arr_each(call, entry.value)
            pass_python_call(tape, call);
        if (tape->is_loading)
            python_stack_keep(process, entry.key, entry.value);
    }
}

static void pass_rows(struct tape *tape)
{
    struct process *process = tape->process;
    size_t device_count = pass_count(tape, arrlenu(process->devices)), stored;
    PASS(tape, process->test.id);
    if (!tape->is_loading)
        return;
    process->row = *store_get(process->store, process, process->row.id);
    process->row.ending = ENDING_RUNNING;
    process->test = *store_get(process->store, range, process->test.id);
    const struct device_row *devices = store_list(process->store, device, process->row.id, &stored);
    for (size_t i = 0; i < device_count && i < stored; i++)
        arrput(process->devices, devices[i]);
}

static void pass_position(struct tape *tape)
{
    struct spool_position position = {0};
    if (!tape->is_loading)
        spool_tell(tape->process->reader, &position);
    PASS_ARRAY(tape, position.places);
    PASS(tape, position.counts);
    if (tape->is_loading)
        spool_seek(tape->process->reader, &position);
    arrfree(position.places);
}

static void pass_process(struct tape *tape, int64_t *last_ids, size_t id_count)
{
    struct process *process = tape->process;
    struct number_entry **maps[] = {&process->thread_of_tid,   &process->thread_of_pthread, &process->stacks,
                                    &process->context_aliases, &process->kernels,           &process->node_origins,
                                    &process->free_ranges};
    pass_bytes(tape, last_ids, id_count * sizeof *last_ids);
    for (size_t i = 0; i < COUNT_OF(maps); i++)
        PASS_MAP(tape, *maps[i], INT64_MAX)
    PASS_MAP(tape, process->handles, INT64_MAX)
    PASS_MAP(tape, process->call_of_ticket.newer, MOST_TICKETS)
    PASS_MAP(tape, process->ticket_of_correlation.newer, MOST_TICKETS)
    PASS_ARRAY(tape, process->waiting);
    PASS(tape, process->activity_count);
    PASS(tape, process->window);
    PASS(tape, process->most_bytes);
    pass_threads(tape);
    pass_allocations(tape);
    pass_modules(tape);
    pass_python_stacks(tape);
    pass_rows(tape);
    pass_position(tape);
}

/* It ends the bytes, and also tells another build's from ours. */
static uint64_t checksum(const char *bytes, size_t size, size_t id_count)
{
    const size_t layout[] = {STATE_VERSION, id_count, sizeof(struct process), sizeof(struct thread),
                             RECORD_TYPE_COUNT};
    return hash_bytes(hash_text(hash_bytes(0, layout, sizeof layout), CUAUDIT_VERSION), bytes, size);
}

char *state_save(struct process *process, const int64_t *last_ids, size_t id_count)
{
    struct tape tape = {process};
    pass_process(&tape, (int64_t *)last_ids, id_count);
    uint64_t sum = checksum(tape.bytes, arrlenu(tape.bytes), id_count);
    PASS(&tape, sum);
    return tape.bytes;
}

bool state_load(struct process *process, char *bytes, int64_t *last_ids, size_t id_count)
{
    if (arrlenu(bytes) < sizeof(uint64_t))
        return false;
    size_t size = arrlenu(bytes) - sizeof(uint64_t);
    uint64_t sum = checksum(bytes, size, id_count);
    if (memcmp(bytes + size, &sum, sizeof sum) != 0)
        return false;
    struct tape tape = {process, bytes, .is_loading = true};
    pass_process(&tape, last_ids, id_count);
    return !tape.is_short && tape.read == size;
}
