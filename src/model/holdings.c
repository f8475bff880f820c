#include "model/holdings.h"

#include "base/statistics.h"
#include "trace/queries/objects.h"

struct visit {
    holding_visitor *visit;
    void *data;
    struct store *store;
};

static struct holding holding_of(struct store *store, const struct tensor *tensor)
{
    return (struct holding){tensor->start,
                            tensor->end,
                            tensor->allocated_ns,
                            tensor->freed_ns,
                            tensor->stack_id,
                            HOLDS_TENSOR,
                            (int32_t)store_get(store, object, tensor->allocation_id)->device};
}

static void visit_tensor(const struct tensor *tensor, void *data)
{
    const struct visit *visit = data;
    struct holding holding = holding_of(visit->store, tensor);
    visit->visit(&holding, visit->data);
}

const struct holding *holdings_of_allocations(struct holdings *holdings, int64_t process_id)
{
    if (holdings->are_read)
        return hmget(holdings->allocations_of_process, process_id);
    holdings->are_read = true;
    cursor_each(struct held_allocation, held, held_allocations(holdings->tensors->store)) {
        struct holding *all = hmget(holdings->allocations_of_process, held.process_id);
        arrput(all, ((struct holding){held.address, (uint64_t)held.address + held.bytes, held.allocated_ns,
                                      held.freed_ns, held.stack_id, held.is_pinned ? HOLDS_PINNED : HOLDS_DEVICE,
                                      (int32_t)held.device, held.is_pinned || held.is_managed,
                                      tensors_lie_in(holdings->tensors, held.id)}));
        hmput(holdings->allocations_of_process, held.process_id, all);
    }
    return hmget(holdings->allocations_of_process, process_id);
}

void holdings_each(struct holdings *holdings, int64_t process_id, holding_visitor *visit, void *data)
{
    const struct holding *allocations = holdings_of_allocations(holdings, process_id);
    tensors_each(holdings->tensors, process_id, visit_tensor,
                 &(struct visit){visit, data, holdings->tensors->store});
    arr_each(allocation, allocations)
        if (!allocation->has_tensors)
            visit(allocation, data);
}

struct change_visit {
    change_visitor *visit;
    void *data;
    struct store *store;
    struct memory_change *pending; /* An stb_ds array. */
};

static void add_change(struct change_visit *visit, const struct holding *holding, bool is_free)
{
    int64_t bytes = (int64_t)lesser_unsigned(holding->end - holding->start, INT64_MAX);
    arrput(visit->pending,
           ((struct memory_change){holding->device, is_free ? holding->freed_ns : holding->allocated_ns,
                                   is_free ? -bytes : bytes, holding->stack_id}));
}

/* Of changes at one instant, the frees come first. */
static int by_time(const void *left, const void *right)
{
    const struct memory_change *a = left, *b = right;
    return a->time_ns != b->time_ns ? compare_numbers(&a->time_ns, &b->time_ns)
                                    : compare_numbers(&a->bytes, &b->bytes);
}

static void visit_pending(struct change_visit *visit)
{
    if (visit->pending)
        qsort(visit->pending, arrlenu(visit->pending), sizeof *visit->pending, by_time);
    arr_each(change, visit->pending)
        visit->visit(change, visit->data);
    arrclear(visit->pending);
}

static void visit_changes_in(const struct tensor_page *page, void *data)
{
    struct change_visit *visit = data;
    arr_each(tensor, page->tensors) {
        struct holding holding = holding_of(visit->store, tensor);
        if (tensor_page_covers(page, tensor->allocated_ns))
            add_change(visit, &holding, false);
        if (tensor_page_covers(page, tensor->freed_ns))
            add_change(visit, &holding, true);
    }
    visit_pending(visit);
}

void holdings_each_change(struct holdings *holdings, int64_t process_id, enum holding_kind kind,
                          change_visitor *visitor, void *data)
{
    struct change_visit visit = {visitor, data, holdings->tensors->store};
    const struct holding *allocations = holdings_of_allocations(holdings, process_id);
    arr_each(allocation, allocations) {
        if (allocation->kind == kind) {
            add_change(&visit, allocation, false);
            add_change(&visit, allocation, true);
        }
    }
    visit_pending(&visit);
    if (kind == HOLDS_TENSOR)
        tensors_each_page(holdings->tensors, process_id, visit_changes_in, &visit);
    arrfree(visit.pending);
}

void holdings_free(struct holdings *holdings)
{
    for (ptrdiff_t i = 0; i < hmlen(holdings->allocations_of_process); i++)
        arrfree(holdings->allocations_of_process[i].value);
    hmfree(holdings->allocations_of_process);
}
