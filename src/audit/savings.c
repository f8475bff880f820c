#include "audit/savings.h"

#include "advice/cause_finder.h"
#include "advice/data_deps.h"
#include "advice/untimed.h"
#include "base/hash.h"
#include "findings/context.h"
#include "findings/coverage.h"
#include "findings/rank.h"
#include "findings/time_loss.h"
#include "findings/wording/library_options.h"

static void add_blind_spots(struct rule_context *ctx, const struct replay *replay, const struct advice *advice)
{
    const struct program *program = replay->program;
    if (program->is_timed && !replay->is_faithful && weighed(program, replay->traced_ns) >= WARNING_NS)
        coverage_add_blind_spot(ctx->coverage, format_text(ctx,
                                                           "the replay of a process, or of a part of it, is more "
                                                           "than %d%% off its traced time, so its savings "
                                                           "have no figures; cuaudit stats shows both times",
                                                           FAITHFUL_PERCENT));
    if (program->order_incomplete && program->last_work)
        coverage_add_blind_spot(
            ctx->coverage,
            "no advice changes the order of a process that lacks calls, or has green contexts, blocking "
            "copies between devices, streams of unknown origin, events of a context, launch or graph, memory "
            "that is mapped twice, or too many dependencies to check");
    if (untimed_has_unseen_loop(program))
        coverage_add_blind_spot(ctx->coverage,
                                "a loop had too few steps in the spells of --light, so its savings are "
                                "missing or too low; CUAUDIT_SPELL makes the spells longer");
    if (advice->unweighed)
        coverage_add_blind_spot(ctx->coverage, "only the likeliest causes of lost time were weighed");
}

static void count_places(struct savings *savings, int64_t trace, const struct program *program)
{
    arr_each(site, program->sites) {
        uint64_t key = hash_number(hash_number(site->place, trace), program->process->id);
        if (!site->count)
            continue;
        struct runners runners = hmget(savings->runners_at_place, site->place);
        runners.stretches++;
        runners.processes += !hmget(savings->has_counted, key);
        hmput(savings->runners_at_place, site->place, runners);
        hmput(savings->has_counted, key, true);
    }
}

struct cause *savings_find_causes(const struct rule *const *active_rules, const struct replay *replay)
{
    struct cause_finder finder = cause_finder_start(replay);
    for (const struct rule *const *rule = active_rules; *rule; rule++) {
        finder.owner = *rule;
        if ((*rule)->find_causes)
            (*rule)->find_causes(&finder);
    }
    return cause_finder_finish(&finder);
}

void savings_add_stretch(struct savings *savings, struct overlays *overlays, struct rule_context *ctx,
                         const struct rule *const *active_rules, struct program *program)
{
    program_find_deps(program);
    struct replay replay = replay_create(program);
    struct cause *causes = savings_find_causes(active_rules, &replay);
    arr_each(cause, causes)
        cause->is_out_of_reach |=
            is_out_of_users_reach(ctx->model, cause->owner, program->steps[cause->blamed].call_id);
    struct advice advice = advise(&replay, causes);
    arr_each(cause, causes) {
        ctx->rule = cause->owner;
        struct finding *worded = cause->is_advised ? time_loss_report(ctx, &replay, advice.plan, cause) : NULL;
        if (worded)
            overlays_add_preview(overlays, ctx->trace, &replay, cause, worded);
    }
    count_places(savings, ctx->trace, program);
    savings->is_known |= replay.is_faithful;
    job_time_add(&savings->saving, &savings->times_of_ranks, ctx, program->process->id,
                 extrapolated(program, advice.saving_ns, recurrence_of_all(program, causes)));
    job_time_add(&savings->busy, &savings->times_of_ranks, ctx, program->process->id,
                 extrapolated(program, replay.timing.busy_ns, recurrence_of_calls(program)));
    add_blind_spots(ctx, &replay, &advice);
    overlays_add_path(overlays, ctx->trace, &replay);
    advice_free(&advice);
    causes_free(causes);
    replay_free(&replay);
}

void savings_drop_refuted(struct finding ***findings)
{
    for (ptrdiff_t i = arrlen(*findings); i-- > 0;) {
        struct finding *finding = (*findings)[i];
        if (finding->advice.processes && !finding->count && !finding->rule->on_call) {
            finding_free(finding);
            arrdel(*findings, i);
        }
    }
}

/* A rule on the ranks knows its share of the run, and not the steps. */
static void divide_by_main_step(const struct pace *pace, struct finding *finding)
{
    const struct paced_process *longest = pace_longest_process(pace);
    const struct phase **phases = longest ? pace_main_phases(pace, longest) : NULL;
    finding->step_saving_ns = arrlen(phases) ? (int64_t)(finding->step_share * (double)phase_step_ns(*phases)) : 0;
    finding->steady_saving_ns = finding->saving_ns;
    arrfree(phases);
}

void savings_finish(struct savings *savings, struct arena *arena, struct finding **findings)
{
    struct job_time traced = {0};
    bool has_ranks = false;
    arr_each(process, savings->pace.processes) {
        job_time_merge(&traced, process->is_rank ? (struct job_time){0, process->span_ns}
                                                 : (struct job_time){process->span_ns});
        savings->summands += process->is_rank ? !has_ranks : process->span_ns > 0;
        has_ranks |= process->is_rank;
    }
    savings->traced_ns = job_time_ns(traced);
    arr_each(finding, findings) {
        if ((*finding)->advice.processes) {
            time_loss_finish(arena, *finding, &savings->pace,
                             hmget(savings->runners_at_place, (*finding)->advice.place));
        } else if ((*finding)->has_saving) {
            divide_by_main_step(&savings->pace, *finding);
            job_time_merge(&savings->saving, (struct job_time){0, (*finding)->saving_ns});
            savings->is_known = true;
        }
    }
    savings->saving_ns = job_time_ns(savings->saving);
    rank_savings(findings, job_time_ns(savings->busy));
}

void savings_free(struct savings *savings)
{
    hmfree(savings->runners_at_place);
    hmfree(savings->has_counted);
    hmfree(savings->times_of_ranks);
    pace_free(&savings->pace);
}
