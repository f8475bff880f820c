#include "effects/reach.h"

#include "base/hash.h"
#include "cuda/memory_use.h"

enum {
    SPACE_PAGEABLE = -1,
    SPACE_MAPPED = -2, /* Virtual mappings lie end to end, and a tensor may span them. */
    SPACE_GLOBALS = -3,
    SPACE_RANKS = -4
};

int64_t reach_space_of(const struct object_row *allocation)
{
    return allocation->variant == VARIANT_MAPPED ? SPACE_MAPPED : allocation->id;
}

void reach_add_undecoded_kernel(struct reach *reach)
{
    reach->has_kernel = reach->rests_on_arguments = true;
    arrput(reach->spans, ((struct reach_span){SPACE_GLOBALS, 0, 1, DIRECTION_READ}));
}

void reach_add_collective(struct reach *reach)
{
    reach->is_collective = reach->gives_result = true;
    arrput(reach->spans, ((struct reach_span){SPACE_RANKS, 0, 1, DIRECTION_WRITE}));
}

void reach_add(struct reach *reach, const struct object_row *allocation, uint64_t start, uint64_t end,
               enum direction direction)
{
    arrput(reach->spans, ((struct reach_span){reach_space_of(allocation), start, end, direction}));
    if (allocation_is_shared_with_cpu(allocation))
        *(direction == DIRECTION_READ ? &reach->reads_host : &reach->gives_result) = true;
}

void reach_add_pointer(struct reach *reach, const struct object_row *allocation, uint64_t start, uint64_t end,
                       enum direction direction, bool may_be_stale)
{
    bool is_whole = start == (uint64_t)allocation->handle && end - start >= (uint64_t)allocation->bytes;
    reach_add(reach, allocation, start, end, direction);
    arrlast(reach->spans).is_guess = !is_whole;
    arrlast(reach->spans).may_be_stale = may_be_stale;
}

void reach_add_transfer(struct reach *reach, enum memory_class class, const struct object_row *object,
                        uint64_t start, uint64_t end, enum direction direction)
{
    int64_t space = class == MEMORY_PAGEABLE ? SPACE_PAGEABLE : reach_space_of(object);
    bool is_array = class == MEMORY_ARRAY, is_shared = memory_is_shared_with_cpu(class);
    arrput(reach->spans,
           ((struct reach_span){space, is_array ? 0 : start, is_array ? UINT64_MAX : end, direction}));
    if (object->variant == VARIANT_GLOBAL)
        arrput(reach->spans, ((struct reach_span){SPACE_GLOBALS, 0, 1, DIRECTION_WRITE}));
    reach->is_unknown |= !space && start < end;
    reach->gives_result |= direction == DIRECTION_WRITE && (is_shared || class == MEMORY_PAGEABLE);
    reach->reads_host |= direction == DIRECTION_READ && is_shared;
}

void reach_copy(struct reach *to, const struct reach *from)
{
    struct reach_span *spans = to->spans;
    arr_each(span, from->spans)
        arrput(spans, *span);
    *to = *from;
    to->spans = spans;
}

uint64_t reach_hash(const struct reach *reach)
{
    const bool flags[] = {reach->is_unknown,         reach->has_kernel,   reach->is_collective,
                          reach->rests_on_arguments, reach->gives_result, reach->reads_host};
    uint64_t hash = hash_bytes(0, flags, sizeof flags);
    arr_each(span, reach->spans) {
        const uint64_t fields[] = {span->space, span->start, span->end,
                                   span->direction << 2 | span->is_guess << 1 | span->may_be_stale};
        hash = hash_bytes(hash, fields, sizeof fields);
    }
    return hash;
}

void reach_merge(struct reach *whole, const struct reach *part)
{
    whole->is_unknown |= part->is_unknown;
    whole->has_kernel |= part->has_kernel;
    whole->rests_on_arguments |= part->rests_on_arguments;
    whole->gives_result |= part->gives_result;
    whole->reads_host |= part->reads_host;
    arr_each(span, part->spans) {
        struct reach_span *same = NULL;
        arr_each(kept, whole->spans)
            same = kept->space == span->space && kept->direction == span->direction ? kept : same;
        if (!same) {
            arrput(whole->spans, *span);
            continue;
        }
        same->is_guess |= span->is_guess;
        same->start = span->start < same->start ? span->start : same->start;
        same->end = span->end > same->end ? span->end : same->end;
    }
}
