#include "collect/ingest.h"

enum {
    HALF_ENTRIES = 1 << 19
};

int64_t recent_get(struct recent *map, uint64_t key)
{
    int64_t value = hmget(map->newer, key);
    return value ? value : hmget(map->older, key);
}

void recent_put(struct recent *map, uint64_t key, int64_t value)
{
    if (hmlen(map->newer) >= HALF_ENTRIES) {
        hmfree(map->older);
        *map = (struct recent){.older = map->newer};
    }
    hmput(map->newer, key, value);
}

void recent_free(struct recent *map)
{
    hmfree(map->newer);
    hmfree(map->older);
}

static int64_t run_get(struct run_entry **entries, uint64_t key)
{
    const struct run_entry *entry = hmgetp_null(*entries, key / NEIGHBOURS);
    return entry ? entry->values[key % NEIGHBOURS] : 0;
}

int64_t recent_run_get(struct recent_run *map, uint64_t key)
{
    int64_t value = run_get(&map->newer, key);
    return value ? value : run_get(&map->older, key);
}

void recent_run_put(struct recent_run *map, uint64_t key, int64_t value)
{
    if (map->puts++ >= HALF_ENTRIES) {
        hmfree(map->older);
        *map = (struct recent_run){.older = map->newer};
    }
    if (hmgeti(map->newer, key / NEIGHBOURS) < 0)
        hmputs(map->newer, (struct run_entry){key / NEIGHBOURS});
    hmgetp(map->newer, key / NEIGHBOURS)->values[key % NEIGHBOURS] = value;
}

void recent_run_free(struct recent_run *map)
{
    hmfree(map->newer);
    hmfree(map->older);
}
