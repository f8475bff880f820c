#include "analysis/growth.h"

#include "base/map.h"
#include "base/statistics.h"
#include "trace/queries/launches.h"

enum {
    FEWEST_KEPT = 16
};

/* The allocations from one stack. */
struct allocating_stack {
    int64_t count, last_ns, count_before_middle;
    struct holding *kept; /* An stb_ds array of those that were still held at the last one, oldest first. */
    ptrdiff_t first_use;  /* Where the older half of those begins among the search's uses. */
};

struct search {
    struct model *model;
    int64_t process_id;
    MAP_OF(struct allocating_stack *) origins;
    /* These are stb_ds arrays. After the suspects' own uses come those of older memory, such as weights. */
    struct allocating_stack **suspects;
    struct last_use *uses;
    ptrdiff_t first_older_use;
    int64_t shortest_ns; /* No holding with a shorter life lasts through a suspect's. */
    struct arena arena;
};

static void note_latest(const struct holding *holding, void *data)
{
    struct search *search = data;
    struct allocating_stack *origin = map_state(&search->arena, search->origins, holding->stack_id);
    origin->count++;
    origin->last_ns = greater(origin->last_ns, holding->allocated_ns);
}

static void note_kept(const struct holding *holding, void *data)
{
    struct allocating_stack *origin = hmget(((struct search *)data)->origins, holding->stack_id);
    if (origin->count >= FEWEST_KEPT && holding->freed_ns > origin->last_ns)
        arrput(origin->kept, *holding);
}

static int64_t time_of_quarter(const struct allocating_stack *origin, int quarter)
{
    return origin->kept[(arrlen(origin->kept) - 1) * quarter / 4].allocated_ns;
}

static void note_before_middle(const struct holding *holding, void *data)
{
    struct allocating_stack *origin = hmget(((struct search *)data)->origins, holding->stack_id);
    origin->count_before_middle += origin->kept && holding->allocated_ns < time_of_quarter(origin, 2);
}

static int oldest_first(const void *left, const void *right)
{
    return compare_numbers(&((const struct holding *)left)->allocated_ns,
                           &((const struct holding *)right)->allocated_ns);
}

/* A cache, a model's weights or a list that is joined at the end is used again. The older half tells. */
static bool is_abandoned(const struct search *search, const struct allocating_stack *origin)
{
    ptrdiff_t older = arrlen(origin->kept) / 2, unused = 0;
    for (ptrdiff_t i = 0; i < older; i++)
        unused += search->uses[origin->first_use + i].time_ns < time_of_quarter(origin, 3);
    return 2 * unused > older;
}

static bool lasts_through(const struct holding *holding, const struct allocating_stack *origin)
{
    return holding->allocated_ns < time_of_quarter(origin, 0) && holding->freed_ns >= time_of_quarter(origin, 3);
}

static void note_older(const struct holding *holding, void *data)
{
    struct search *search = data;
    if (holding->freed_ns < add_saturated(holding->allocated_ns, search->shortest_ns))
        return;
    arr_each(suspect, search->suspects) {
        if (lasts_through(holding, *suspect)) {
            arrput(search->uses, ((struct last_use){*holding}));
            return;
        }
    }
}

/* One pass over a model's layers also keeps something in each round. But it moves on through the weights, where a
 * step comes back to them. */
static bool is_one_pass(const struct search *search, const struct allocating_stack *origin)
{
    int64_t left_behind = 0;
    for (ptrdiff_t i = search->first_older_use; i < arrlen(search->uses); i++) {
        const struct last_use *use = &search->uses[i];
        left_behind += lasts_through(&use->holding, origin) && use->time_ns > time_of_quarter(origin, 1) &&
                       use->time_ns < time_of_quarter(origin, 3);
    }
    return left_behind >= FEWEST_KEPT / 4;
}

/* A queue keeps only the newest, and a cache that has filled only the oldest. */
static bool is_steady(const struct allocating_stack *origin)
{
    return 4 * origin->count_before_middle >= origin->count && 4 * origin->count_before_middle <= 3 * origin->count;
}

static void add_suspect(struct search *search, struct allocating_stack *origin)
{
    arrput(search->suspects, origin);
    origin->first_use = arrlen(search->uses);
    for (ptrdiff_t i = 0; i < arrlen(origin->kept) / 2; i++)
        arrput(search->uses, ((struct last_use){origin->kept[i]}));
    search->first_older_use = arrlen(search->uses);
    search->shortest_ns = lesser(search->shortest_ns, (int64_t)((uint64_t)time_of_quarter(origin, 3) -
                                                                (uint64_t)time_of_quarter(origin, 0)));
}

static bool grows(const struct search *search, const struct allocating_stack *origin)
{
    return is_abandoned(search, origin) && !is_one_pass(search, origin) &&
           count_launches_between(model_store(search->model), search->process_id, time_of_quarter(origin, 0),
                                  time_of_quarter(origin, 4), FEWEST_KEPT) >= FEWEST_KEPT - 1;
}

static struct growth growth_of(const struct holding *kept)
{
    struct growth growth = {kept->stack_id, arrlen(kept), 0, kept->kind, kept->freed_ns != INT64_MAX};
    arr_each(holding, kept)
        growth.bytes = add_saturated(growth.bytes, (int64_t)(holding->end - holding->start));
    return growth;
}

struct growth *growths_find(struct last_uses *uses, struct model *model, int64_t process_id)
{
    struct search search = {model, process_id, .shortest_ns = INT64_MAX};
    holdings_each(model_holdings(model), process_id, note_latest, &search);
    holdings_each(model_holdings(model), process_id, note_kept, &search);
    map_each(origin, search.origins) {
        if (arrlen(origin->kept) < FEWEST_KEPT)
            arrfree(origin->kept);
        else
            qsort(origin->kept, arrlenu(origin->kept), sizeof *origin->kept, oldest_first);
    }
    holdings_each(model_holdings(model), process_id, note_before_middle, &search);
    map_each(origin, search.origins)
        if (origin->kept && is_steady(origin))
            add_suspect(&search, origin);
    if (search.suspects)
        holdings_each(model_holdings(model), process_id, note_older, &search);
    last_uses_find(uses, model, process_id, search.uses);
    struct growth *growths = NULL;
    arr_each(suspect, search.suspects)
        if (grows(&search, *suspect))
            arrput(growths, growth_of((*suspect)->kept));
    map_each(origin, search.origins)
        arrfree(origin->kept);
    arrfree(search.suspects);
    hmfree(search.origins);
    arrfree(search.uses);
    arena_free(&search.arena);
    return growths;
}
