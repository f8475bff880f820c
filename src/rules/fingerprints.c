/* A name for each finding that a later run gives it too. */
#include <ctype.h>
#include <stdio.h>

#include "base/hash.h"
#include "rules/rule.h"

/* Nothing here changes when lines move, or the program is built again or elsewhere. */
static uint64_t stable_key(const struct finding *finding, const char *variant, ptrdiff_t site_index)
{
    uint64_t key = hash_text(hash_text(0, finding->rule->id), variant);
    if (site_index >= arrlen(finding->sites))
        return key;
    const struct site *site = &finding->sites[site_index];
    key = hash_text(key, path_base(or_empty(site->at.file ? site->at.file : site->at.module)));
    key = hash_without(hash_text(key, site->at.function), site->at.source, isspace);
    return site->at.line ? key : hash_without(hash_text(key, site->kernel), site->range, isdigit);
}

struct keyed {
    uint64_t key;
    int64_t line, offset;
    struct finding *finding;
};

static int by_key_and_place(const void *left, const void *right)
{
    const struct keyed *a = left, *b = right;
    if (a->key != b->key)
        return a->key < b->key ? -1 : 1;
    if (a->line != b->line)
        return a->line < b->line ? -1 : 1;
    if (a->offset != b->offset)
        return a->offset < b->offset ? -1 : 1;
    return (a->finding->serial > b->finding->serial) - (a->finding->serial < b->finding->serial);
}

uint64_t fingerprint_of(uint64_t stable_key, int64_t twin)
{
    return hash_number(stable_key, twin);
}

/* Findings that would share a fingerprint, as equal lines in one function do, are numbered in source order. */
void findings_fingerprint(struct audit *audit)
{
    size_t count = arrlenu(audit->findings);
    struct keyed *keyed = xcalloc(count, sizeof *keyed);
    for (size_t i = 0; i < count; i++) {
        struct finding *finding = audit->findings[i];
        struct site_frame at = arrlen(finding->sites) ? finding->sites->at : (struct site_frame){0};
        finding->stable_keys[0] = stable_key(finding, finding->variant, 0);
        finding->stable_keys[1] = finding->mirrored_variant ? stable_key(finding, finding->mirrored_variant, 1) : 0;
        keyed[i] = (struct keyed){finding->stable_keys[0], at.line, at.offset, finding};
    }
    qsort(keyed, count, sizeof *keyed, by_key_and_place);
    struct number_entry *twin_of_place = NULL;
    for (size_t i = 0, twins = 0; i < count; i++) {
        struct finding *finding = keyed[i].finding;
        uint64_t place = hash_number(keyed[i].key, (int64_t)finding->place_key);
        twins = i && keyed[i].key == keyed[i - 1].key ? twins : 0;
        if (!hmget(twin_of_place, place))
            hmput(twin_of_place, place, (int64_t)++twins);
        snprintf(finding->fingerprint, sizeof finding->fingerprint, "%016" PRIx64,
                 fingerprint_of(keyed[i].key, hmget(twin_of_place, place) - 1));
    }
    hmfree(twin_of_place);
    free(keyed);
}
