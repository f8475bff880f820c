#include "findings/time_loss.h"

#include "advice/step_patterns.h"
#include "advice/untimed.h"
#include "base/hash.h"
#include "base/statistics.h"
#include "base/units.h"
#include "findings/context.h"
#include "findings/finding_set.h"
#include "findings/rank.h"
#include "findings/rule.h"
#include "findings/wording/caveats.h"
#include "findings/wording/library_options.h"
#include "findings/wording/names.h"
#include "findings/wording/repairs.h"

#define LEAST_TOLD_SHARE 0.01 /* Of a step, for a loss that the user cannot change. */

void time_loss_add_site(const struct time_loss *loss, const struct step *step, const char *role, const char *label)
{
    struct call call = call_of_step(loss->replay->program, step);
    finding_add_site(loss->ctx, loss->finding, role, &call, label);
}

void time_loss_add_copy_speed(const struct time_loss *loss, const char *kind_of_copy)
{
    if (!loss->replay->is_faithful)
        return;
    static const char *const sources[] = {[SPEED_PROBED] = "as the probe measured",
                                          [SPEED_SEEN] = "as one in this run did",
                                          [SPEED_ASSUMED] = "as is usual for this GPU's link; --probe measures it"};
    struct fast_copy fast = fast_copy_of(loss->replay->program, &loss->replay->timing, loss->step);
    arrput(loss->finding->details, format_text(loss->ctx, "the saving takes a %s copy to move %.0f GB/s, %s",
                                               kind_of_copy, fast.bytes_per_ns, sources[fast.source]));
}

void time_loss_mark_needless_order(const struct time_loss *loss)
{
    if (!loss->cause->other)
        return;
    struct operation_ref blamed = {loss->ctx->trace, loss->step->call_id},
                         other = {loss->ctx->trace, loss->other->call_id};
    blamed.part = loss->finding->sites ? loss->finding->sites->operation.part : OPERATION_WORK;
    bool is_behind = loss->cause->other < loss->cause->blamed;
    loss->finding->edge =
        (struct finding_edge){EDGE_NEEDLESS, is_behind ? other : blamed, is_behind ? blamed : other};
}

/* If a line uses several streams, the replay moves the work of each to separate new ones, so the fix must too. */
static bool moves_from_several_streams(const struct program *program, const struct cause *cause)
{
    arr_each(edit, cause->edits)
        if (edit->change & CHANGES_OF_STREAM &&
            program->steps[edit->step].stream != program->steps[cause->blamed].stream)
            return true;
    return false;
}

static void add_repair(const struct time_loss *loss, const changes *plan, const struct link *repair)
{
    if (!texts_add_once(&loss->finding->advice.repairs,
                        repair_text(loss->ctx, loss->replay->program, plan, repair)))
        return;
    const struct step *steps = loss->replay->program->steps, *from = &steps[repair->from];
    if (from->site != loss->step->site && from->site != loss->other->site)
        time_loss_add_site(
            loss, from, "needed",
            format_text(loss->ctx, "%s still has to follow this", name_of_step(loss->ctx, &steps[repair->to])));
}

static void describe(const struct time_loss *loss)
{
    struct finding *finding = loss->finding;
    /* An on_call hook has added a site for the first occurrence, but the timeline should show a typical one. */
    if (finding->sites)
        finding->sites->operation =
            (struct operation_ref){loss->ctx->trace, loss->step->call_id, .part = finding->sites->operation.part};
    finding->rule->describe(loss);
    explain_library_line(loss->ctx, finding, loss->step->call_id);
    if (loss->cause->changes_order)
        time_loss_mark_needless_order(loss);
    arrfree(finding->preview);
}

static void add_process(struct rule_context *ctx, struct finding *finding, const struct process_row *process)
{
    const char *name = process->rank >= 0 ? format_text(ctx, "rank %" PRId64, process->rank)
                                          : format_text(ctx, "process %" PRId64, process->pid);
    if (!finding_set_is_first(ctx->findings,
                              hash_number(hash_number(~(uintptr_t)finding, ctx->trace), process->id)))
        return;
    if (finding->advice.processes++ < MOST_PROCESSES_NAMED)
        arrput(finding->advice.names, name);
}

static int64_t count_in_all(const struct program *program, const struct cause *cause, struct recurrence again)
{
    const struct site_facts *site = &program->sites[program->steps[cause->blamed].site];
    if (untimed_is_handed_over(program, &program->steps[cause->blamed]))
        return 0;
    return cause->count + multiply_saturated(cause->count, site->count_elsewhere) / greater(1, site->count) +
           again.count;
}

static void add_savings(struct rule_context *ctx, struct finding *finding, const struct replay *replay,
                        const struct cause *cause, struct recurrence again)
{
    int64_t saving_ns = extrapolated(replay->program, greater(0, cause->saving_ns), again.of_saving);
    finding->has_saving |= replay->is_faithful;
    finding->saving_ns = add_saturated(finding->saving_ns, saving_ns);
    job_time_add(&finding->advice.saving, &ctx->findings->rank_savings, ctx, replay->program->process->id,
                 saving_ns);
    finding->last_saving_ns = add_saturated(
        finding->last_saving_ns, extrapolated(replay->program, greater(0, cause->last_saving_ns), again.of_saving));
    finding->advice.stretches++;
    if (!cause->phase)
        return;
    finding->steady_saving_ns = add_saturated(
        finding->steady_saving_ns, extrapolated(replay->program, cause->steady_saving_ns, again.of_steady_saving));
    arr_each(phase, finding->advice.phases)
        if (*phase == cause->phase)
            return;
    arrput(finding->advice.phases, cause->phase);
}

/* An earlier process may have led to "nothing needs this wait". If another does need it, it is worded again. */
bool time_loss_needs_words(const struct finding *finding, unsigned caveats)
{
    return !finding->advice.processes ||
           (!finding->rule->on_call && caveats & ~finding->advice.caveats & (CAVEAT_HOST_USES | CAVEAT_REPAIRS));
}

struct finding *time_loss_report(struct rule_context *ctx, const struct replay *replay, const changes *plan,
                                 const struct cause *cause)
{
    const struct rule *rule = ctx->rule;
    const struct step *step = &replay->program->steps[cause->blamed],
                      *other = &replay->program->steps[cause->other];
    struct call call = call_of_step(replay->program, &replay->program->steps[cause->costliest]);
    struct recurrence again = recurrence_of(replay->program, cause);
    /* A rule with an on_call hook has counted the occurrences there. */
    struct finding *finding = finding_at(ctx, SEVERITY_NOTE, &call, cause->variant,
                                         rule->on_call ? 0 : count_in_all(replay->program, cause, again));
    add_savings(ctx, finding, replay, cause, again);
    const struct step *steps = replay->program->steps;
    arr_each(occurrence, rule->on_call ? NULL : cause->occurrences)
        finding_add_occurrence(ctx, finding, steps[occurrence->step].call_id, steps[occurrence->other].call_id);
    struct time_loss loss = {
        .ctx = ctx,
        .replay = replay,
        .cause = cause,
        .step = step,
        .other = other,
        .finding = finding,
        .name = name_of_step(ctx, step),
        .other_name = name_of_step(ctx, other),
        .language = language_of(ctx, &call),
    };
    unsigned caveats = caveats_of(replay->program, cause);
    bool needs_words = time_loss_needs_words(finding, caveats);
    if (needs_words && finding->advice.processes)
        finding_clear(finding);
    if (needs_words)
        describe(&loss);
    finding->advice.place = replay->program->sites[step->site].place;
    add_process(ctx, finding, replay->program->process);
    finding->advice.caveats |= caveats;
    if (moves_from_several_streams(replay->program, cause))
        texts_add_once(&finding->advice.repairs, "Do that separately for each stream that the line uses now.");
    arr_each(repair, cause->repairs)
        add_repair(&loss, plan, repair);
    return needs_words ? finding : NULL;
}

static void divide_by_steps(struct finding *finding, const struct pace *pace)
{
    int64_t count = 0, time_ns = 0;
    arr_each(phase, finding->advice.phases) {
        count += pace->phases[*phase - 1].measured_count;
        time_ns = add_saturated(time_ns, pace->phases[*phase - 1].measured_ns);
    }
    /* Mostly, it is then a cost of warming up. */
    if (time_ns <= 0 || finding->steady_saving_ns < finding->saving_ns / 4)
        return;
    finding->step_saving_ns = lesser(finding->steady_saving_ns, time_ns) / count;
    finding->step_share = (double)lesser(finding->steady_saving_ns, time_ns) / (double)time_ns;
}

static void take_as_jobs(struct finding *finding)
{
    int64_t saving_ns = job_time_ns(finding->advice.saving);
    if (saving_ns >= finding->saving_ns)
        return;
    double share = (double)saving_ns / (double)finding->saving_ns;
    finding->saving_ns = saving_ns;
    finding->last_saving_ns = (int64_t)((double)finding->last_saving_ns * share);
    finding->steady_saving_ns = (int64_t)((double)finding->steady_saving_ns * share);
}

void time_loss_finish(struct arena *arena, struct finding *finding, const struct pace *pace, struct runners runners)
{
    divide_by_steps(finding, pace);
    take_as_jobs(finding);
    bool is_small =
        finding->step_share > 0 ? finding->step_share < LEAST_TOLD_SHARE : finding->saving_ns < WARNING_NS;
    if (finding->library_line && finding->is_out_of_reach && finding->has_saving && is_small && !finding->routine)
        finding->routine = "small losses in libraries";
    arr_each(repair, finding->library_line ? NULL : finding->advice.repairs)
        finding->fix = arena_format(arena, "%s %s", finding->fix, *repair);
    caveats_explain(arena, finding, runners);
    if (finding->has_saving &&
        finding->last_saving_ns > finding->saving_ns + greater(LEAST_SAVING_NS, finding->saving_ns / 4))
        arrins(finding->details, 0,
               arena_format(arena, "once the other fixes are made, this one saves %s in all",
                            format_duration(finding->last_saving_ns).text));
}
