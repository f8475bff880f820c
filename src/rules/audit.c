#include "base/hash.h"
#include "rules/savings.h"
#include "rules/verdicts.h"

const struct words severity_words = {(const char *const[]){"note", "warning", "error"}, 3};

#define RULE_ADDRESS(name) &rule_##name,
const struct rule *const rules[] = {RULES(RULE_ADDRESS) NULL};

enum {
    RULE_COUNT = COUNT_OF(rules) - 1
};

struct pass {
    struct audit *audit;
    struct transcript *transcript;
    void *states[RULE_COUNT];
    bool is_on[RULE_COUNT];
};

const struct rule *rule_find(const char *id)
{
    const struct rule *const *rule = rules;
    while (*rule && strcmp((*rule)->id, id) != 0)
        rule++;
    return *rule;
}

static void visit_call(const struct call *call, void *data)
{
    struct pass *pass = data;
    pass->audit->operations++;
    if (!call_returned(call))
        note_blocked(pass->audit, call);
    pass->audit->visited_origin = hash_number(call->process->id, (intptr_t)model_test_of(pass->audit->model, call));
    if (!model_is_exact(pass->audit->model, call->process->id))
        transcript_add(pass->transcript, call);
    for (size_t i = 0; i < RULE_COUNT; i++)
        if (rules[i]->on_call && pass->is_on[i])
            rules[i]->on_call(pass->audit, call, pass->states[i]);
}

static void visit_conflict(const struct conflict *conflict, void *data)
{
    struct pass *pass = data;
    /* Only the rules that name suspects hear of those that --exact has cleared. */
    bool is_real = !conflict_is_superseded(conflict);
    for (size_t i = 0; i < RULE_COUNT; i++)
        if (rules[i]->on_conflict && (is_real || rules[i] == &rule_stream_race ||
                                      rules[i] == &rule_use_after_free || rules[i] == &rule_host_race))
            rules[i]->on_conflict(pass->audit, conflict, pass->states[i]);
}

static void explain_failure(struct audit *audit, const struct failure *failure)
{
    for (size_t i = 0; i < RULE_COUNT; i++)
        if (rules[i]->on_failure && rules[i]->on_failure(audit, failure))
            return;
}

void audit_trace(struct audit *audit, struct store *store, const struct model_options *options)
{
    struct pass pass = {audit};
    for (size_t i = 0; i < RULE_COUNT; i++) {
        pass.states[i] = arena_alloc(&audit->arena, rules[i]->state_bytes);
        pass.is_on[i] = !rules[i]->is_policy;
        arr_each(rule, audit->filter.policy_rules)
            pass.is_on[i] |= *rule == rules[i];
    }
    audit->model = model_create(store, options);
    audit->traces++;
    pass.transcript = transcript_create(audit->model);
    model_walk(audit->model, &(struct model_visitor){visit_call, visit_conflict, &pass});

    const struct failure *failures = model_failures(audit->model);
    arr_each(failure, failures)
        explain_failure(audit, failure);
    for (size_t i = 0; i < RULE_COUNT; i++)
        if (rules[i]->on_end)
            rules[i]->on_end(audit, pass.states[i]);
    struct program *programs = transcript_finish(pass.transcript);
    savings_find(audit, programs);
    programs_free(programs);
    find_machine_use(audit);
    find_blind_spots(audit);
    model_free(audit->model);
    audit->model = NULL;
}

void audit_mark_incomplete(struct audit *audit, const char *reason)
{
    if (!audit->incomplete)
        audit->incomplete = arena_text(&audit->arena, reason);
}

static int worst_first(const void *left, const void *right)
{
    const struct finding *a = *(struct finding *const *)left, *b = *(struct finding *const *)right;
    if (a->is_known != b->is_known)
        return a->is_known ? 1 : -1;
    if (a->severity != b->severity)
        return a->severity > b->severity ? -1 : 1;
    if (a->saving_ns != b->saving_ns)
        return a->saving_ns > b->saving_ns ? -1 : 1;
    if (a->host_ns != b->host_ns)
        return a->host_ns > b->host_ns ? -1 : 1;
    return (a->serial > b->serial) - (a->serial < b->serial);
}

void audit_rank(struct audit *audit)
{
    if (audit->findings)
        qsort(audit->findings, arrlenu(audit->findings), sizeof *audit->findings, worst_first);
}

void audit_finish(struct audit *audit)
{
    verdicts_settle(audit);
    arr_each(finding, audit->findings) {
        if ((*finding)->rule->on_finish)
            (*finding)->rule->on_finish(audit, *finding);
        finding_sort_origins(*finding);
    }
    savings_finish(audit);
    find_peak_pinned(audit);
    findings_fingerprint(audit);
    audit_rank(audit);
}

int64_t audit_count(const struct audit *audit, enum severity severity)
{
    int64_t count = 0;
    arr_each(finding, audit->findings)
        count += (*finding)->severity == severity;
    return count;
}

void finding_clear(struct finding *finding)
{
    arr_each(site, finding->sites)
        arrfree(site->stack);
    arrfree(finding->sites);
    arrfree(finding->details);
}

void finding_free(struct finding *finding)
{
    finding_clear(finding);
    arrfree(finding->advice.repairs);
    arrfree(finding->preview);
    arrfree(finding->tests);
    arrfree(finding->ranks);
}

void audit_free(struct audit *audit)
{
    arr_each(finding, audit->findings)
        finding_free(*finding);
    arr_each(finding, audit->cleared)
        finding_free(*finding);
    arrfree(audit->cleared);
    blocked_free(audit->blocked);
    arrfree(audit->copy_classes);
    arrfree(audit->pinnings);
    arrfree(audit->path);
    arrfree(audit->suspect_globs);
    arrfree(audit->findings);
    arrfree(audit->blind_spots);
    hmfree(audit->finding_of_key);
    hmfree(audit->hiding_of_occurrence);
    hmfree(audit->noted);
    hmfree(audit->processes_at_place);
    arena_free(&audit->arena);
}
