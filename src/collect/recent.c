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
