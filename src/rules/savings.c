/* Replays each process, and turns the advice that stands into findings. */
#include "rules/savings.h"

#include "base/paths.h"
#include "base/statistics.h"

enum {
    WARNING_NS = 1000 * 1000,
    WARNING_PERCENT = 1 /* Of the time that the GPU had work. */
};

static struct call call_of(struct audit *audit, const struct step *step)
{
    return model_call(audit->model, step->call_id);
}

static const char *name_of_step(struct audit *audit, const struct step *step)
{
    struct call call = call_of(audit, step);
    if (!call.row.id)
        return "earlier work";
    return step->kind == STEP_KERNEL ? name_of_kernel(audit, call.row.work_id)
                                     : model_call_name(audit->model, &call);
}

static const char *name_and_place(struct audit *audit, const struct step *step)
{
    const struct frame *site = stack_site(model_stack(audit->model, call_of(audit, step).row.stack_id));
    const char *name = name_of_step(audit, step);
    return site && site->at.file ? say(audit, "%s at %s:%" PRId64, name, path_base(site->at.file), site->at.line)
                                 : name;
}

void tell_site(const struct telling *telling, const struct step *step, const char *role, const char *label)
{
    struct call call = call_of(telling->audit, step);
    finding_add_site(telling->audit, telling->finding, role, &call, label);
}

const char *tell_stream(const struct telling *telling, const struct step *step)
{
    return name_of_stream(telling->audit, call_of(telling->audit, step).row.stream_id);
}

void tell_speed(const struct telling *telling, const char *kind_of_copy)
{
    if (!telling->replay->is_faithful)
        return;
    static const char *const sources[] = {[SPEED_PROBED] = "as the probe measured",
                                          [SPEED_SEEN] = "as one in this run did",
                                          [SPEED_ASSUMED] = "as is usual for this GPU's link; --probe measures it"};
    struct fast_copy fast = fast_copy_of(telling->replay->program, &telling->replay->timing, telling->step);
    arrput(telling->finding->details, say(telling->audit, "the saving takes a %s copy to move %.0f GB/s, %s",
                                          kind_of_copy, fast.bytes_per_ns, sources[fast.source]));
}

/* One event stands for one stream only. */
static bool is_in_several_streams(const struct program *program, const changes *plan, const struct step *work)
{
    steps_each(step, program)
        if (step->site == work->site &&
            (step->stream != work->stream || plan[id_of(program, step)] & CHANGE_SPREAD))
            return true;
    return false;
}

static void tell_repair(const struct telling *telling, const changes *plan, const struct link *repair)
{
    struct audit *audit = telling->audit;
    const struct step *from = &telling->replay->program->steps[repair->from],
                      *to = &telling->replay->program->steps[repair->to];
    const char *first = name_and_place(audit, from), *second = name_and_place(audit, to), *repair_text;
    bool is_several = is_in_several_streams(telling->replay->program, plan, from);
    first = is_several ? say(audit, "%s in each of its streams", first) : first;
    if (to->kind == STEP_FREE)
        repair_text = say(audit, "Synchronize the device before %s.", second);
    else if (repair->holds_host)
        repair_text = say(audit, "At %s, also wait for %s, whose memory the host may use.", second, first);
    else
        repair_text = say(audit, "Record an event after %s, and have %s wait for %s.", first, second,
                          is_several ? "them all" : "it");
    telling->finding->fix = say(audit, "%s %s", telling->finding->fix, repair_text);
    if (from->site != telling->step->site && from->site != telling->other->site)
        tell_site(telling, from, "needed", say(audit, "%s still has to follow this", name_of_step(audit, to)));
}

static void tell_conditions(const struct telling *telling)
{
    const struct cause *cause = telling->cause;
    struct finding *finding = telling->finding;
    bool may_hand_over = cause->changes_order && !cause->is_implied && telling->replay->program->shares_memory;
    bool has_condition = finding->is_conditional;
    finding->is_conditional |= cause->leaves_host_uses || cause->leaves_timer || may_hand_over;
    finding->is_unverified = cause->is_unverified;
    if (cause->leaves_host_uses && !has_condition)
        arrput(finding->details,
               "conditional: the host may use memory or a timer that this wait covers, and has to wait "
               "before it does");
    if (cause->leaves_timer)
        arrput(finding->details,
               "conditional: if events time this work, the one that stops the timer has to wait for all of it");
    if (may_hand_over)
        arrput(finding->details,
               "conditional: the process uses MPI or shares memory, and has to wait before it hands a buffer over");
    if (finding->is_unverified)
        arrput(finding->details,
               "unverified: that the kernels are independent rests on their arguments alone; run the "
               "changed program with --exact");
}

static void tell(struct audit *audit, const struct replay *replay, const changes *plan, const struct cause *cause)
{
    const struct rule *rule = cause->owner;
    const struct step *step = &replay->program->steps[cause->blamed],
                      *other = &replay->program->steps[cause->other];
    struct call call = call_of(audit, step);
    const struct frame *site = stack_site(model_stack(audit->model, call.row.stack_id));
    /* A rule that also sees the calls has counted them. */
    struct finding *finding =
        finding_at(audit, rule, SEVERITY_NOTE, &call, cause->variant, rule->on_call ? 0 : cause->count);
    finding->has_saving |= replay->is_faithful;
    finding->saving_ns = add_saturated(finding->saving_ns, greater(0, cause->saving_ns));
    finding->last_saving_ns = add_saturated(finding->last_saving_ns, greater(0, cause->last_saving_ns));
    if (finding->is_advice)
        return;
    finding->is_advice = true;
    struct telling telling = {audit,
                              replay,
                              cause,
                              step,
                              other,
                              finding,
                              name_of_step(audit, step),
                              name_of_step(audit, other),
                              site && frame_is_python(site)};
    if (finding->sites) /* Of the first occurrence; the timeline shows the costliest. */
        finding->sites->moment = (struct moment){audit->traces, step->call_id};
    rule->describe(&telling);
    arr_each(repair, cause->repairs)
        tell_repair(&telling, plan, repair);
    tell_conditions(&telling);
    if (cause->other && (cause->changes_order || rule == &rule_queue_aliasing)) {
        bool is_behind = cause->other < cause->blamed;
        finding->edge = (struct finding_edge){EDGE_NEEDLESS,
                                              {audit->traces, (is_behind ? other : step)->call_id},
                                              {audit->traces, (is_behind ? step : other)->call_id}};
    }
    picture_fix(audit, replay, cause, finding);
}

static void note_limits(struct audit *audit, const struct replay *replay, const struct advice *advice)
{
    const struct program *program = replay->program;
    if (program->is_timed && !replay->is_faithful && replay->traced_ns >= WARNING_NS)
        audit_add_blind_spot(audit,
                             say(audit,
                                 "the replay of a process is more than %d%% off its traced time, so its savings "
                                 "have no figures; cuaudit stats shows both times",
                                 FAITHFUL_PERCENT));
    if (program->is_cut)
        audit_add_blind_spot(audit,
                             "advice on lost time covers, and was checked against, only a process's first calls");
    if (program->is_obscure && program->last_work)
        audit_add_blind_spot(
            audit, "no advice changes the order of a process that lacks calls, or has green contexts, blocking "
                   "copies between devices, streams of unknown origin, events of a context, launch or graph, or "
                   "too many dependencies to check");
    if (advice->unweighed)
        audit_add_blind_spot(audit, "only the likeliest causes of lost time were weighed");
}

void savings_find(struct audit *audit, struct program *programs)
{
    arr_each(program, programs) {
        program_find_needs(program);
        struct replay replay = replay_create(program);
        struct cause *causes = causes_of(&replay);
        struct advice advice = advise(&replay, causes);
        arr_each(cause, causes)
            if (cause->is_advised)
                tell(audit, &replay, advice.plan, cause);
        audit->has_saving |= replay.is_faithful;
        audit->saving_ns = add_saturated(audit->saving_ns, advice.saving_ns);
        audit->busy_ns = add_saturated(audit->busy_ns, replay.timing.busy_ns);
        audit->traced_ns = add_saturated(audit->traced_ns, replay.is_faithful ? replay.traced_ns : 0);
        note_limits(audit, &replay, &advice);
        picture_path(audit, &replay);
        advice_free(&advice);
        causes_free(causes);
        replay_free(&replay);
    }
}

void savings_finish(struct audit *audit)
{
    int64_t least_ns = greater(WARNING_NS, audit->busy_ns / 100 * WARNING_PERCENT);
    arr_each(item, audit->findings) {
        struct finding *finding = *item;
        if (!finding->has_saving)
            continue;
        if (greater(finding->saving_ns, finding->last_saving_ns) >= least_ns)
            finding->severity = SEVERITY_WARNING;
        if (finding->last_saving_ns > finding->saving_ns + greater(LEAST_SAVING_NS, finding->saving_ns / 4))
            arrput(finding->details, say(audit, "once the other fixes are made, this one saves %s",
                                         format_duration(finding->last_saving_ns).text));
    }
}
