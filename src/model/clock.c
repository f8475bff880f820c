#include "model/clock.h"

void clock_advance(struct clock *clock, int64_t stream_id, int64_t tick)
{
    ptrdiff_t low = 0, high = arrlen(clock->entries);
    while (low < high) {
        ptrdiff_t middle = (low + high) / 2;
        if (clock->entries[middle].stream_id < stream_id)
            low = middle + 1;
        else
            high = middle;
    }
    if (low == arrlen(clock->entries) || clock->entries[low].stream_id != stream_id)
        arrins(clock->entries, low, ((struct clock_entry){stream_id, tick}));
    else if (clock->entries[low].tick < tick)
        clock->entries[low].tick = tick;
}

void clock_join(struct clock *clock, const struct clock *other, struct number_entry **finished)
{
    if (clock == other || !arrlen(other->entries))
        return;
    ptrdiff_t kept = 0;
    arr_each(entry, clock->entries)
        if (entry->tick > hmget(*finished, entry->stream_id))
            clock->entries[kept++] = *entry;
    arrtruncate(clock->entries, kept);
    arr_each(entry, other->entries)
        if (entry->tick > hmget(*finished, entry->stream_id))
            clock_advance(clock, entry->stream_id, entry->tick);
}

void clock_free(struct clock *clock)
{
    arrfree(clock->entries);
}
