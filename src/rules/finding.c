/* Keeps each finding once, and copies its sites out of the trace. */
#include "base/hash.h"
#include "base/statistics.h"
#include "rules/rule.h"

const char *range_of(struct audit *audit, const struct call *call)
{
    const struct range_row *range = store_get(model_store(audit->model), range, call->row.range_id);
    return range->id ? range->name : NULL;
}

static int64_t hiding_of(struct audit *audit, const struct rule *rule, const char *test, const struct call *sides,
                         int side_count)
{
    if (!audit->filter.hides)
        return 0;
    struct occurrence occurrence = {rule, test};
    uint64_t key = hash_text(hash_text(audit->traces, rule->id), test);
    for (int i = 0; i < side_count; i++) {
        occurrence.stacks[i] = model_stack(audit->model, sides[i].row.stack_id);
        occurrence.kernels[i] = kernel_of_work(audit, sides[i].row.work_id);
        key = hash_text(hash_number(key, sides[i].row.stack_id), occurrence.kernels[i]);
    }
    if (hmgeti(audit->hiding_of_occurrence, key) < 0)
        hmput(audit->hiding_of_occurrence, key, audit->filter.hides(audit->filter.data, &occurrence));
    return hmget(audit->hiding_of_occurrence, key);
}

static bool is_first_note(struct audit *audit, uint64_t key)
{
    bool is_first = !hmget(audit->noted, key);
    hmput(audit->noted, key, true);
    return is_first;
}

/* A fixture that frees what the test's kernel still uses has no test on its own stack. */
static const char *test_of(struct audit *audit, const struct call *sides, int side_count)
{
    const char *test = model_test_of(audit->model, sides);
    if (side_count == 1)
        return test;
    struct call later = sides[0];
    later.row.stack_id = 0;
    if (test != model_test_of(audit->model, &later))
        return test;
    later.row.stack_id = sides[1].row.stack_id;
    return model_test_of(audit->model, &later);
}

static struct finding *count_occurrence(struct audit *audit, struct finding new, const struct call *call,
                                        const struct call *sides, int side_count)
{
    const char *test = test_of(audit, sides, side_count);
    new.place_key = hash_number(hash_text(hash_text(model_site_key(audit->model, call), new.rule->id), new.variant),
                                new.severity);
    new.hidden_by = hiding_of(audit, new.rule, test, sides, side_count);
    uint64_t key = hash_number(new.place_key, new.hidden_by);
    if (hmget(audit->finding_of_key, key)) {
        audit->findings[hmget(audit->finding_of_key, key) - 1]->count += new.count;
    } else {
        new.fix = new.rule->fix;
        new.variant = arena_text(&audit->arena, new.variant);
        new.serial = arrlenu(audit->findings);
        arrput(audit->findings, arena_copy(&audit->arena, &new, sizeof new));
        hmput(audit->finding_of_key, key, arrlen(audit->findings));
    }
    struct finding *finding = audit->findings[hmget(audit->finding_of_key, key) - 1];
    if (test && is_first_note(audit, hash_text(key, test)))
        arrput(finding->tests, arena_text(&audit->arena, test));
    if (sides->process->id && sides->process->rank >= 0 &&
        is_first_note(audit, hash_number(~key, sides->process->rank)))
        arrput(finding->ranks, sides->process->rank);
    return finding;
}

struct finding *finding_at(struct audit *audit, const struct rule *rule, enum severity severity,
                           const struct call *call, const char *variant, int64_t count)
{
    struct finding *finding =
        count_occurrence(audit, (struct finding){rule, severity, count, .variant = variant}, call, call, 1);
    if (is_first_note(audit, hash_number(hash_number((uintptr_t)finding, audit->traces), call->row.stack_id)))
        finding_add_alias(audit, finding, variant, call);
    return finding;
}

struct finding *finding_between(struct audit *audit, const struct rule *rule, enum severity severity,
                                const struct call *call, const char *variant, const struct call sides[2])
{
    return count_occurrence(audit, (struct finding){rule, severity, 1, .variant = variant}, call, sides, 2);
}

static int by_text(const void *left, const void *right)
{
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

void finding_sort_origins(struct finding *finding)
{
    if (finding->tests)
        qsort(finding->tests, arrlenu(finding->tests), sizeof *finding->tests, by_text);
    if (finding->ranks)
        qsort(finding->ranks, arrlenu(finding->ranks), sizeof *finding->ranks, compare_numbers);
}

struct site_frame site_frame_copy(struct arena *arena, const struct frame *frame)
{
    return (struct site_frame){arena_text(arena, frame->at.function),
                               arena_text(arena, frame->at.file),
                               arena_text(arena, frame->at.source),
                               arena_text(arena, frame->module->path),
                               frame->at.line,
                               frame->at.module_offset,
                               frame->origin};
}

struct site site_of_call(struct audit *audit, const char *role, const struct call *call, const char *label)
{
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
    site.moment = (struct moment){audit->traces, call->row.id, site.kernel};
    arr_each(frame, stack->frames) {
        struct site_frame copy = site_frame_copy(&audit->arena, frame);
        arrput(site.stack, copy);
        if (frame == blamed)
            site.at = copy;
    }
    return site;
}

void finding_add_site(struct audit *audit, struct finding *finding, const char *role, const struct call *call,
                      const char *label)
{
    if (call->row.id)
        arrput(finding->sites, site_of_call(audit, role, call, label));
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
