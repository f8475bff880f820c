/* clock.h - a sparse vector clock over streams. Programs create streams freely, so a clock holds only the ticks
 * that the host does not yet know to have passed. */
#pragma once

#include "base/memory.h"

struct clock {
    struct clock_entry {
        int64_t stream_id, tick;
    } * entries; /* An stb_ds array, sorted by stream. A zeroed clock is empty. */
};

void clock_advance(struct clock *clock, int64_t stream_id, int64_t tick);
/* Adds what `other` has beyond `finished`, a map from streams to ticks, and drops what that has overtaken. */
void clock_join(struct clock *clock, const struct clock *other, struct number_entry **finished);
void clock_free(struct clock *clock);
