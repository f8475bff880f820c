#include "audit/audit.h"

#include "advice/program_reader.h"
#include "audit/blind_spots.h"
#include "audit/kept_findings.h"
#include "audit/registry.h"
#include "findings/conflicts.h"
#include "findings/fingerprint.h"
#include "findings/rank.h"
#include "findings/rule.h"
#include "findings/verdicts.h"
#include "findings/wording/kernel_names.h"
#include "findings/wording/streams.h"
#include "job/job_findings.h"
#include "job/job_reader.h"
#include "trace/queries/processes.h"

/* The walk over one trace. */
struct pass {
    struct audit *audit;
    bool is_before_trim; /* Then it looks only for bugs, and for those of every rule. */
    struct rule_context ctx;
    struct conflict_cache conflict_cache;
    struct stream_places stream_places;
    struct program_reader *program_reader;
    struct job_reader job_reader;
    const struct rule **rules; /* An stb_ds array of those that are on. It ends with NULL. */
    void **states;             /* An stb_ds array, with one for each of them. */
};

static bool is_on(const struct pass *pass, const struct rule *rule)
{
    const struct audit *audit = pass->audit;
    if (pass->is_before_trim)
        return !rule->find_causes;
    arr_each(wanted, audit->policy_rules)
        if (*wanted == rule)
            return true;
    return !rule->is_policy;
}

static void start_rules(struct pass *pass)
{
    for (const struct rule *const *rule = rules; *rule; rule++) {
        if (!is_on(pass, *rule))
            continue;
        arrput(pass->rules, *rule);
        arrput(pass->states, arena_alloc(pass->ctx.arena, (*rule)->state_bytes));
    }
    arrput(pass->rules, NULL);
}

static void visit_call(const struct call *call, void *data)
{
    struct pass *pass = data;
    struct rule_context *ctx = &pass->ctx;
    pass->audit->operations++;
    if (!call_returned(call))
        blocked_threads_add(&pass->audit->blocked, ctx, call);
    job_reader_add(&pass->job_reader, call);
    pass->conflict_cache.call = *call;
    if (!pass->is_before_trim && !model_is_exact(ctx->model, call->process->id))
        program_reader_add(pass->program_reader, call);
    for (size_t i = 0; (ctx->rule = pass->rules[i]); i++)
        if (ctx->rule->on_call)
            ctx->rule->on_call(ctx, call, pass->states[i]);
}

static void visit_conflict(const struct conflict *conflict, void *data)
{
    struct pass *pass = data;
    struct rule_context *ctx = &pass->ctx;
    bool is_cleared = conflict_is_superseded(conflict);
    for (size_t i = 0; (ctx->rule = pass->rules[i]); i++)
        if (ctx->rule->on_conflict && (!is_cleared || ctx->rule->sees_cleared_conflicts))
            ctx->rule->on_conflict(ctx, conflict, pass->states[i]);
}

static void visit_stretch(struct program *program, void *data)
{
    struct pass *pass = data;
    savings_add_stretch(&pass->audit->savings, &pass->audit->overlays, &pass->ctx, pass->rules, program);
}

static void explain_failure(struct pass *pass, const struct failure *failure)
{
    struct rule_context *ctx = &pass->ctx;
    for (size_t i = 0; (ctx->rule = pass->rules[i]); i++)
        if (ctx->rule->on_failure && ctx->rule->on_failure(ctx, failure))
            return;
}

static void end_rules(struct pass *pass)
{
    struct rule_context *ctx = &pass->ctx;
    const struct failure *failures = analysis_failures(ctx->analysis);
    arr_each(failure, failures)
        explain_failure(pass, failure);
    for (size_t i = 0; (ctx->rule = pass->rules[i]); i++)
        if (ctx->rule->on_end)
            ctx->rule->on_end(ctx, pass->states[i]);

    program_reader_finish(pass->program_reader);
}

void audit_trace(struct audit *audit, struct store *store, const struct model_options *options)
{
    struct model *model = model_create(store, options);
    struct analysis *analysis = analysis_create(model);
    struct pass pass = {audit, options->trim};
    audit->savings.pace.course = audit->overlays.is_wanted ? &audit->overlays.course : NULL;
    pass.program_reader = program_reader_create(analysis, &audit->savings.pace, visit_stretch, &pass);
    pass.ctx = (struct rule_context){
        .trace = ++audit->traces,
        .wants_timeline = audit->overlays.is_wanted,
        .store = store,
        .model = model,
        .analysis = analysis,
        .conflict_cache = &pass.conflict_cache,
        .stream_places = &pass.stream_places,
        .arena = &audit->arena,
        .findings = &audit->collected,
        .suspects = &audit->suspects,
        .coverage = &audit->coverage,
    };
    start_rules(&pass);
    if (!pass.is_before_trim) {
        kept_findings_restore(&pass.ctx, pass.rules);
        pass.job_reader = job_reader_start(&audit->job, &pass.ctx);
    }
    analysis_run(analysis, &(struct analysis_visitor){visit_call, visit_conflict, .data = &pass});
    end_rules(&pass);

    if (!pass.is_before_trim) {
        job_reader_finish(&pass.job_reader);
        audit->processes += count_processes(store);
        pinned_memory_add_trace(&audit->pinned, store);
        device_memory_add_trace(&audit->device_memory, model);
        copy_speeds_add_trace(&audit->copy_classes, &pass.ctx);
        incidents_add_trace(&audit->incidents, &pass.ctx);
        find_blind_spots(&pass.ctx);
    }

    conflict_cache_free(&pass.conflict_cache);
    stream_places_free(&pass.stream_places);
    arrfree(pass.rules);
    arrfree(pass.states);
    analysis_free(analysis);
    model_free(model);
}

/* It reads on past the cut, for the other sides of races, and to see whether the program got over a failure. */
void audit_before_trim(const char *trace, struct store *store, const struct trim_plan *plan)
{
    enum {
        CALLS_PAST_CUT = 20000
    };
    struct occurrence_kinds kinds = {0};
    struct audit audit = {.collected.filter = occurrence_kinds_filter(&kinds)};
    struct store *reader = store_open_to_read(trace);
    audit_trace(&audit, reader,
                &(struct model_options){.trim = plan, .last_call_id = plan->cut_id + CALLS_PAST_CUT});
    kept_findings_store(&kinds, audit.collected.items, plan->cut_id, reader, store);
    if (store_error(reader))
        store_put(store, gap,
                  &(struct gap_row){store_new_id(store, TABLE_gap), .kind = GAP_CALLS_LOST,
                                    .reason = "they were trimmed, and could not be checked first"});
    store_close(reader);
    audit_free(&audit);
    occurrence_kinds_free(&kinds);
}

void audit_mark_incomplete(struct audit *audit, const char *reason)
{
    coverage_mark_incomplete(&audit->coverage, &audit->arena, reason);
}

static void compare_ranks(struct audit *audit)
{
    audit->meetings = job_meetings(&audit->job, &audit->coverage, &audit->arena);
    for (const struct rule *const *rule = rules; *rule; rule++)
        if ((*rule)->on_job)
            (*rule)->on_job(
                &(struct job_context){*rule, &audit->job, audit->meetings, &audit->arena, &audit->collected});
}

void audit_finish(struct audit *audit)
{
    compare_ranks(audit);
    audit->findings = finding_set_take(&audit->collected);
    savings_drop_refuted(&audit->findings);
    verdicts_settle(audit->findings, &audit->cleared);
    arr_each(finding, audit->findings) {
        if ((*finding)->rule->on_finish)
            (*finding)->rule->on_finish(&audit->arena, *finding);
        (*finding)->message = headline_with_short_names(&audit->arena, (*finding)->message);
        finding_sort_tests_and_ranks(*finding);
    }
    savings_finish(&audit->savings, &audit->arena, audit->findings);
    pinned_memory_find_peak(&audit->pinned);
    fingerprint_findings(&audit->arena, audit->findings);
    rank_findings(audit->findings);
}

int64_t audit_count(const struct audit *audit, enum severity severity)
{
    int64_t count = 0;
    arr_each(finding, audit->findings)
        count += (*finding)->severity == severity;
    return count;
}

const char *audit_exact_command(const struct audit *audit, struct arena *arena)
{
    return suspects_exact_command(&audit->suspects, arena, audit->command);
}

static void free_findings(struct finding **findings)
{
    arr_each(finding, findings)
        finding_free(*finding);
    arrfree(findings);
}

void audit_free(struct audit *audit)
{
    free_findings(audit->findings);
    free_findings(audit->cleared);
    finding_set_free(&audit->collected);
    suspects_free(&audit->suspects);
    coverage_free(&audit->coverage);
    savings_free(&audit->savings);
    meetings_free(audit->meetings);
    job_free(&audit->job);
    overlays_free(&audit->overlays);
    pinned_memory_free(&audit->pinned);
    arrfree(audit->copy_classes);
    arrfree(audit->incidents);
    blocked_threads_free(audit->blocked);
    arena_free(&audit->arena);
}
