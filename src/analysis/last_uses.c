#include "analysis/last_uses.h"

#include "base/intervals.h"
#include "base/statistics.h"

enum {
    GROUP_WORKS = 64
};

static const int64_t ALWAYS = INT64_MAX;

/* Of works with consecutive ids. A run may have millions. */
struct work_times {
    int64_t time_ns[GROUP_WORKS]; /* 0 for one that did not run. */
};

struct process_works {
    MAP_OF(struct work_times *) groups;
};

static void note_work(struct last_uses *uses, const struct call *call, uint64_t work_id, int64_t time_ns)
{
    struct process_works *process = map_state(&uses->arena, uses->processes, call->process->id);
    struct work_times *group = map_state(&uses->arena, process->groups, (int64_t)(work_id / GROUP_WORKS));
    if (work_id && group->time_ns[work_id % GROUP_WORKS] != ALWAYS)
        group->time_ns[work_id % GROUP_WORKS] = time_ns;
}

void last_uses_note_call(struct last_uses *uses, struct model *model, const struct call *call)
{
    /* A graph may be launched at any time. */
    size_t count = 0;
    const struct node_row *nodes = call->api->action == ACTION_GRAPH_INSTANTIATE
                                       ? store_list(model_store(model), node, call->row.id, &count)
                                       : NULL;
    for (size_t i = 0; i < count; i++)
        note_work(uses, call, nodes[i].work_id, ALWAYS);
    if (call->row.work_id)
        note_work(uses, call, call->row.work_id, call->row.start_ns);
}

void last_uses_free(struct last_uses *uses)
{
    map_each(process, uses->processes)
        hmfree(process->groups);
    hmfree(uses->processes);
    arena_free(&uses->arena);
}

struct search {
    struct store *store;
    struct last_use *wanted;
    struct interval_tree *by_address; /* Their places. */
    int64_t *places;
};

/* The CPU may read at any time what the GPU has put in memory that both can reach. */
static void note_address(struct search *search, uint64_t address, int64_t time_ns, bool only_reads)
{
    arrclear(search->places);
    intervals_meeting(search->by_address, (struct interval){0, address, address + 1}, &search->places);
    arr_each(place, search->places) {
        struct last_use *use = &search->wanted[*place];
        if (time_ns == ALWAYS || (time_ns >= use->holding.allocated_ns && time_ns <= use->holding.freed_ns))
            use->time_ns = greater(use->time_ns, use->holding.is_shared_with_cpu && !only_reads ? ALWAYS : time_ns);
    }
}

static void note_addresses_of(struct search *search, int64_t work_id, int64_t time_ns)
{
    size_t count;
    const struct pointer_row *pointers = store_list(search->store, pointer, work_id, &count);
    for (size_t i = 0; i < count; i++)
        note_address(search, pointers[i].address, time_ns, false);
    if (count)
        return;
    const struct operand_row *operands = store_list(search->store, operand, work_id, &count);
    for (size_t i = 0; i < count; i++)
        note_address(search, operands[i].address, time_ns, false);
    const struct copy_row *copies = store_list(search->store, copy, count ? 0 : work_id, &count);
    for (size_t i = 0; i < count; i++) {
        note_address(search, copies[i].source_address, time_ns, true);
        note_address(search, copies[i].target_address, time_ns, false);
    }
}

void last_uses_find(struct last_uses *uses, struct model *model, int64_t process_id, struct last_use *wanted)
{
    const struct process_works *process = wanted ? hmget(uses->processes, process_id) : NULL;
    struct search search = {model_store(model), wanted};
    arr_each(use, wanted)
        intervals_add(&search.by_address, (struct interval){0, use->holding.start, use->holding.end, use - wanted});
    for (ptrdiff_t i = 0; process && i < hmlen(process->groups); i++) {
        const int64_t *times = process->groups[i].value->time_ns;
        for (uint64_t item = 0; item < GROUP_WORKS; item++)
            if (times[item])
                note_addresses_of(&search, (int64_t)((uint64_t)process->groups[i].key * GROUP_WORKS + item),
                                  times[item]);
        store_forget(search.store);
    }
    intervals_free(&search.by_address);
    arrfree(search.places);
}
