#include "model/clock.h"

static ptrdiff_t place_of(const struct clock_entry *entries, int64_t lane)
{
    ptrdiff_t low = 0, high = arrlen(entries);
    while (low < high) {
        ptrdiff_t middle = (low + high) / 2;
        if (entries[middle].lane < lane)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void raise_to(struct clock_entry **entries, struct clock_entry entry)
{
    ptrdiff_t at = place_of(*entries, entry.lane);
    if (!*entries || at == arrlen(*entries) || (*entries)[at].lane != entry.lane)
        arrins(*entries, at, entry);
    else if ((*entries)[at].tick < entry.tick)
        (*entries)[at] = entry;
}

void clock_advance(struct clock *clock, struct stamp stamp)
{
    for (enum grade grade = 0; grade < GRADE_COUNT; grade++)
        raise_to(&clock->entries[grade], (struct clock_entry){stamp.lane, stamp.tick, 0});
}

static struct stamp *slot_of(struct horizon *horizon, enum grade grade, int64_t lane)
{
    return &horizon->recent[grade][(uint64_t)lane % RECENT_LANES];
}

static inline int64_t finished_tick(struct horizon *horizon, enum grade grade, int64_t lane)
{
    struct stamp *slot = slot_of(horizon, grade, lane);
    if (slot->lane != lane)
        *slot = (struct stamp){lane, hmget(horizon->finished[grade], lane).tick};
    return slot->tick;
}

int64_t horizon_tick(struct horizon *horizon, enum grade grade, int64_t lane)
{
    return finished_tick(horizon, grade, lane);
}

/* Both are sorted, and mostly have the same lanes. */
void clock_gather(struct clock *clock, const struct clock *other, struct horizon *horizon, int64_t via)
{
    if (other->unseen > clock->unseen)
        clock->unseen = other->unseen;
    for (enum grade grade = 0; grade < GRADE_COUNT && clock != other; grade++) {
        struct clock_entry *entries = clock->entries[grade];
        const struct clock_entry *theirs = other->entries[grade];
        for (ptrdiff_t i = 0, at = 0, count = arrlen(theirs); i < count; i++) {
            struct clock_entry entry = {theirs[i].lane, theirs[i].tick, via ? via : theirs[i].via};
            if (at < arrlen(entries) && entries[at].lane < entry.lane)
                at = place_of(entries, entry.lane);
            bool is_there = at < arrlen(entries) && entries[at].lane == entry.lane;
            if (is_there && entries[at].tick >= entry.tick) {
                at++;
            } else if (entry.tick > finished_tick(horizon, grade, entry.lane)) {
                if (is_there)
                    entries[at] = entry;
                else if (at == arrlen(entries))
                    arrput(entries, entry);
                else
                    arrins(entries, at, entry);
                at++;
            }
        }
        clock->entries[grade] = entries;
    }
}

void clock_join(struct clock *clock, const struct clock *other, struct horizon *horizon, int64_t via)
{
    for (enum grade grade = 0; grade < GRADE_COUNT && clock != other; grade++) {
        if (!arrlen(other->entries[grade]) || clock->pruned_at[grade] == horizon->lessons)
            continue;
        clock->pruned_at[grade] = horizon->lessons;
        ptrdiff_t kept = 0;
        arr_each(entry, clock->entries[grade])
            if (entry->tick > finished_tick(horizon, grade, entry->lane))
                clock->entries[grade][kept++] = *entry;
        arrtruncate(clock->entries[grade], kept);
    }
    clock_gather(clock, other, horizon, via);
}

bool clock_has_finished(const struct clock *clock, struct horizon *horizon, enum grade grade)
{
    arr_each(entry, clock->entries[grade])
        if (entry->tick > finished_tick(horizon, grade, entry->lane))
            return false;
    return clock->unseen <= horizon->unseen;
}

void clock_clear(struct clock *clock)
{
    for (enum grade grade = 0; grade < GRADE_COUNT; grade++)
        arrclear(clock->entries[grade]);
    clock->unseen = 0;
}

void clock_free(struct clock *clock)
{
    for (enum grade grade = 0; grade < GRADE_COUNT; grade++)
        arrfree(clock->entries[grade]);
    clock->unseen = 0;
}

struct clock_entry clock_known(const struct clock *clock, struct horizon *horizon, enum grade grade, int64_t lane)
{
    const struct clock_entry *entries = clock->entries[grade];
    ptrdiff_t at = place_of(entries, lane);
    if (at < arrlen(entries) && entries[at].lane == lane && entries[at].tick > finished_tick(horizon, grade, lane))
        return entries[at];
    return hmget(horizon->finished[grade], lane);
}

bool clock_follows(const struct clock *clock, struct horizon *horizon, struct stamp stamp)
{
    return clock_known(clock, horizon, GUARANTEED, stamp.lane).tick >= stamp.tick;
}

void horizon_learn(struct horizon *horizon, const struct clock *clock, enum grade grade, int64_t via)
{
    if (clock->unseen > horizon->unseen)
        horizon->unseen = clock->unseen;
    for (; grade < GRADE_COUNT; grade++)
        arr_each(entry, clock->entries[grade]) {
            if (entry->tick <= finished_tick(horizon, grade, entry->lane))
                continue;
            hmput(horizon->finished[grade], entry->lane, ((struct clock_entry){entry->lane, entry->tick, via}));
            slot_of(horizon, grade, entry->lane)->tick = entry->tick;
            horizon->lessons++;
        }
}

void horizon_free(struct horizon *horizon)
{
    for (enum grade grade = 0; grade < GRADE_COUNT; grade++)
        hmfree(horizon->finished[grade]);
}
