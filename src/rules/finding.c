/* Keeps each finding once, and copies its sites out of the trace. */
#include <ctype.h>
#include <stdio.h>

#include "base/hash.h"
#include "rules/rule.h"

static const char *range_of(struct audit *audit, const struct call *call)
{
    const struct range_row *range = store_get(model_store(audit->model), range, call->row.range_id);
    return range->id ? range->name : NULL;
}

struct finding *finding_at(struct audit *audit, const struct rule *rule, enum severity severity,
                           const struct call *call, const char *variant, int64_t count)
{
    uint64_t key =
        hash_number(hash_text(hash_text(model_site_key(audit->model, call), rule->id), variant), severity);
    if (!hmget(audit->finding_of_key, key)) {
        struct finding new = {.rule = rule,
                              .severity = severity,
                              .fix = rule->fix,
                              .variant = arena_text(&audit->arena, variant),
                              .serial = arrlenu(audit->findings)};
        arrput(audit->findings, arena_copy(&audit->arena, &new, sizeof new));
        hmput(audit->finding_of_key, key, arrlen(audit->findings));
    }
    struct finding *finding = audit->findings[hmget(audit->finding_of_key, key) - 1];
    finding->count += count;
    return finding;
}

static struct site_frame copy_frame(struct arena *arena, const struct frame *frame)
{
    return (struct site_frame){arena_text(arena, frame->at.function),
                               arena_text(arena, frame->at.file),
                               arena_text(arena, frame->at.source),
                               arena_text(arena, frame->module->path),
                               frame->at.line,
                               frame->at.module_offset,
                               frame->origin};
}

void finding_add_site(struct audit *audit, struct finding *finding, const char *role, const struct call *call,
                      const char *label)
{
    if (!call->row.id)
        return;
    const struct stack *stack = model_stack(audit->model, call->row.stack_id);
    const struct frame *blamed = stack_site(stack);
    struct site site = {
        .role = role,
        .label = stack_borrowed(stack, blamed) ? say(audit, "%s (autograd's thread, working for this line)", label)
                                               : arena_text(&audit->arena, label),
        .call = arena_text(&audit->arena, model_call_name(audit->model, call)),
        .kernel = arena_text(&audit->arena, kernel_of_work(audit, call->row.work_id)),
        .range = arena_text(&audit->arena, range_of(audit, call)),
    };
    arr_each(frame, stack->frames) {
        struct site_frame copy = copy_frame(&audit->arena, frame);
        arrput(site.stack, copy);
        if (frame == blamed)
            site.at = copy;
    }
    arrput(finding->sites, site);
}

void finding_add_creation(struct audit *audit, struct finding *finding, const struct object_row *object)
{
    struct call creation = model_call(audit->model, object->created_call_id);
    const char *place = "";
    if (object->context_id)
        place = say(audit, ", in %s", name_of_context(audit, object->context_id));
    else if (object->device != NO_DEVICE)
        place = say(audit, ", on device %" PRId64, object->device);
    finding_add_site(audit, finding, "created", &creation,
                     say(audit, "%s was %s here%s", name_of_object(audit, object),
                         object->kind == OBJECT_ALLOCATION ? "made" : "created", place));
}

void finding_add_result(struct audit *audit, struct finding *finding, const struct failure *failure)
{
    arrput(finding->details, say(audit, "result: %s%s%s", name_of_error(audit, failure->error, failure->code),
                                 failure->description ? ", " : "", or_empty(failure->description)));
    for (const char *line = failure->log; line && *line;) {
        int length = (int)strcspn(line, "\n");
        arrput(finding->details, say(audit, "driver: %.*s", length, line));
        line += length + (line[length] == '\n');
    }
    if (failure->by_library && finding->severity != SEVERITY_ERROR)
        arrput(finding->details, "an installed library made the call and may have expected this; if it is yours, "
                                 "say so with --own-code");
}

/* Nothing here changes when lines move, or the program is built again or elsewhere. */
static uint64_t stable_key(const struct finding *finding)
{
    uint64_t key = hash_text(hash_text(0, finding->rule->id), finding->variant);
    if (!arrlen(finding->sites))
        return key;
    const struct site *site = finding->sites;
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

/* Findings that would share a fingerprint, as equal lines in one function do, are numbered in source order. */
void findings_fingerprint(struct audit *audit)
{
    size_t count = arrlenu(audit->findings);
    struct keyed *keyed = xcalloc(count, sizeof *keyed);
    for (size_t i = 0; i < count; i++) {
        struct finding *finding = audit->findings[i];
        struct site_frame at = arrlen(finding->sites) ? finding->sites->at : (struct site_frame){0};
        keyed[i] = (struct keyed){stable_key(finding), at.line, at.offset, finding};
    }
    qsort(keyed, count, sizeof *keyed, by_key_and_place);
    for (size_t i = 0, twin = 0; i < count; i++) {
        twin = i && keyed[i].key == keyed[i - 1].key ? twin + 1 : 0;
        snprintf(keyed[i].finding->fingerprint, sizeof keyed[i].finding->fingerprint, "%016" PRIx64,
                 hash_number(keyed[i].key, (int64_t)twin));
    }
    free(keyed);
}
