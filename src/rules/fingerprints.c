/* A name for each finding that a later run gives it too. */
#include <ctype.h>
#include <stdio.h>

#include "base/hash.h"
#include "rules/rule.h"

/* Nothing here changes when lines move, or the program is built again or elsewhere. */
static uint64_t stable_key(const struct finding *finding, const char *variant, const struct site *site)
{
    uint64_t key = hash_text(hash_text(0, finding->rule->id), variant);
    if (!site)
        return key;
    key = hash_text(key, path_base(or_empty(site->at.file ? site->at.file : site->at.module)));
    key = hash_without(hash_text(key, site->at.function), site->at.source, isspace);
    return site->at.line ? key : hash_without(hash_text(key, site->kernel), site->range, isdigit);
}

static void add_key(struct audit *audit, struct finding *finding, uint64_t value)
{
    struct stable_key key = {value, finding->stable_keys};
    finding->stable_keys = arena_copy(&audit->arena, &key, sizeof key);
}

/* One line can be in several functions, as a template's is, and tests run in any order. */
void finding_add_alias(struct audit *audit, struct finding *finding, const char *variant, const struct call *call)
{
    const struct frame *frame = stack_site(model_stack(audit->model, call->row.stack_id));
    struct site site = {.kernel = kernel_of_work(audit, call->row.work_id), .range = range_of(audit, call)};
    if (frame)
        site.at = (struct site_frame){frame->at.function, frame->at.file, frame->at.source, frame->module->path,
                                      frame->at.line};
    uint64_t key = stable_key(finding, variant, &site);
    for (const struct stable_key *known = finding->stable_keys; known; known = known->next)
        if (known->value == key)
            return;
    add_key(audit, finding, key);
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
        keyed[i] =
            (struct keyed){stable_key(finding, finding->variant, finding->sites), at.line, at.offset, finding};
        add_key(audit, finding, keyed[i].key);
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
