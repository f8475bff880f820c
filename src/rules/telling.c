/* Puts advice on lost time into words. Each process is weighed alone, but all that run a line share its finding,
 * which so has to carry what any of them needs. */
#include "base/paths.h"
#include "base/statistics.h"
#include "rules/savings.h"

enum {
    MOST_NAMED = 16, /* Processes. */
    ROUNDS_VARY = -1
};

enum caveat {
    CAVEAT_HOST_USES = 1 << 0,
    CAVEAT_TIMER = 1 << 1,
    CAVEAT_HAND_OVER = 1 << 2,
    CAVEAT_PARTS_KERNELS = 1 << 3,
    CAVEAT_LEAVES_KERNELS = 1 << 4,
    CAVEAT_REPAIRS = 1 << 5,
    CAVEAT_ORDER = 1 << 6 /* It changes the order, which another process may need. */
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

/* How many newer steps the site of `repair->from` has made when the other site needs one, as with two buffers used
 * in turn. It is 0 where only a wait for the latest is simple and safe. */
static int32_t rounds_behind(const struct program *program, const changes *plan, const struct link *repair)
{
    const struct step *from = &program->steps[repair->from], *to = &program->steps[repair->to];
    int32_t latest = 0, least = INT32_MAX, most = 0;
    bool is_spread = false;
    steps_each(step, program) {
        for (int32_t i = 0; step->site == to->site && i < step->need_count; i++) {
            const struct step *needed = &program->steps[program->needs[step->first_need + i].on];
            if (needed->site == from->site && needed != step) {
                least = (int32_t)lesser(least, latest - needed->ordinal);
                most = (int32_t)greater(most, latest - needed->ordinal);
            }
        }
        if (step->site != from->site)
            continue;
        if (step->stream != from->stream || step->thread != to->thread)
            return 0;
        latest = step->ordinal;
        is_spread |= plan[id_of(program, step)] & CHANGE_SPREAD;
    }
    return least == most ? least : least < most && !is_spread ? ROUNDS_VARY : 0;
}

static const char *repair_text(const struct telling *telling, const changes *plan, const struct link *repair)
{
    struct audit *audit = telling->audit;
    const struct program *program = telling->replay->program;
    const struct step *from = &program->steps[repair->from], *to = &program->steps[repair->to];
    const char *first = name_and_place(audit, from), *second = name_and_place(audit, to);
    if (to->kind == STEP_FREE)
        return say(audit, "Synchronize the device before %s.", second);
    int32_t behind = repair->holds_host ? 0 : rounds_behind(program, plan, repair);
    if (behind == ROUNDS_VARY)
        return say(
            audit,
            "Record an event for each buffer after %s, and have %s wait for those of the buffers that it uses.",
            first, second);
    if (behind)
        return say(audit, "Record %d events in turn after %s, and have %s wait for the oldest.", behind + 1, first,
                   second);
    bool is_several = is_in_several_streams(program, plan, from);
    first = is_several ? say(audit, "%s in each of its streams", first) : first;
    if (repair->holds_host)
        return say(audit, "At %s, also wait for %s, whose memory the host may use.", second, first);
    return say(audit, "Record an event after %s, and have %s wait for %s.", first, second,
               is_several ? "them all" : "it");
}

/* Returns false if the fix has it already. */
static bool add_to_fix(struct finding *finding, const char *sentence)
{
    arr_each(known, finding->advice.repairs)
        if (!strcmp(*known, sentence))
            return false;
    arrput(finding->advice.repairs, sentence);
    return true;
}

/* The replay gives each stream's share of a line new streams of its own. */
static bool moves_from_several_streams(const struct program *program, const struct cause *cause)
{
    arr_each(edit, cause->edits)
        if (edit->change & CHANGES_OF_STREAM &&
            program->steps[edit->step].stream != program->steps[cause->blamed].stream)
            return true;
    return false;
}

static void tell_repair(const struct telling *telling, const changes *plan, const struct link *repair)
{
    if (!add_to_fix(telling->finding, repair_text(telling, plan, repair)))
        return;
    const struct step *steps = telling->replay->program->steps, *from = &steps[repair->from];
    if (from->site != telling->step->site && from->site != telling->other->site)
        tell_site(
            telling, from, "needed",
            say(telling->audit, "%s still has to follow this", name_of_step(telling->audit, &steps[repair->to])));
}

static unsigned caveats_of(const struct program *program, const struct cause *cause)
{
    bool may_hand_over = cause->changes_order && !cause->is_implied && program->shares_memory;
    return (cause->leaves_host_uses ? CAVEAT_HOST_USES : 0) | (cause->leaves_timer ? CAVEAT_TIMER : 0) |
           (may_hand_over ? CAVEAT_HAND_OVER : 0) | (cause->is_unverified ? CAVEAT_PARTS_KERNELS : 0) |
           (cause->leaves_kernels ? CAVEAT_LEAVES_KERNELS : 0) | (cause->repairs ? CAVEAT_REPAIRS : 0) |
           (cause->changes_order ? CAVEAT_ORDER : 0);
}

static void describe(const struct telling *telling)
{
    struct audit *audit = telling->audit;
    struct finding *finding = telling->finding;
    const struct cause *cause = telling->cause;
    if (finding->sites) /* Of the first occurrence; the timeline shows the costliest. */
        finding->sites->moment = (struct moment){audit->traces, telling->step->call_id};
    finding->rule->describe(telling);
    if (cause->other && (cause->changes_order || finding->rule == &rule_queue_aliasing)) {
        bool is_behind = cause->other < cause->blamed;
        finding->edge =
            (struct finding_edge){EDGE_NEEDLESS,
                                  {audit->traces, (is_behind ? telling->other : telling->step)->call_id},
                                  {audit->traces, (is_behind ? telling->step : telling->other)->call_id}};
    }
    arrfree(finding->preview);
    picture_fix(audit, telling->replay, cause, finding);
}

static void add_process(struct audit *audit, struct finding *finding, const struct process_row *process)
{
    const char *name = process->rank >= 0 ? say(audit, "rank %" PRId64, process->rank)
                                          : say(audit, "process %" PRId64, process->pid);
    if (finding->advice.processes++ <= MOST_NAMED)
        finding->advice.names = !finding->advice.names ? name
                                                       : say(audit, "%s, %s", finding->advice.names,
                                                             finding->advice.processes > MOST_NAMED ? "..." : name);
}

void tell_advice(struct audit *audit, const struct replay *replay, const changes *plan, const struct cause *cause)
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
    struct telling telling = {audit,
                              replay,
                              cause,
                              step,
                              other,
                              finding,
                              name_of_step(audit, step),
                              name_of_step(audit, other),
                              site && frame_is_python(site)};
    unsigned caveats = caveats_of(replay->program, cause);
    /* "Nothing needs this wait" must not stand once a process has shown otherwise. */
    bool is_outdated = !rule->on_call && caveats & ~finding->advice.caveats & (CAVEAT_HOST_USES | CAVEAT_REPAIRS);
    if (is_outdated)
        finding_clear(finding);
    if (is_outdated || !finding->advice.processes)
        describe(&telling);
    finding->advice.place = replay->program->sites[step->site].place;
    add_process(audit, finding, replay->program->process);
    finding->advice.caveats |= caveats;
    if (moves_from_several_streams(replay->program, cause))
        add_to_fix(finding, "Do that separately for each stream that the line uses now.");
    arr_each(repair, cause->repairs)
        tell_repair(&telling, plan, repair);
}

static void add_condition(struct finding *finding, const char *text)
{
    finding->is_conditional = true;
    arrput(finding->details, text);
}

static void add_doubt(struct finding *finding, const char *text)
{
    finding->is_unverified = true;
    arrput(finding->details, text);
}

void finish_advice(struct audit *audit, struct finding *finding)
{
    unsigned caveats = finding->advice.caveats;
    arr_each(repair, finding->advice.repairs)
        finding->fix = say(audit, "%s %s", finding->fix, *repair);
    if (caveats & CAVEAT_HOST_USES && !finding->is_conditional)
        add_condition(finding, "conditional: the host may use memory or a timer that this wait covers, and has to "
                               "wait before it does");
    bool has_to_wait_anyway = finding->is_conditional;
    if (caveats & CAVEAT_TIMER)
        add_condition(
            finding,
            "conditional: if events time this work, the one that stops the timer has to wait for all of it");
    if (caveats & CAVEAT_HAND_OVER)
        add_condition(
            finding,
            "conditional: the process uses MPI or shares memory, and has to wait before it hands a buffer over");
    int64_t processes = hmget(audit->processes_at_place, finding->advice.place);
    if (caveats & CAVEAT_ORDER && processes > finding->advice.processes) {
        add_condition(finding, say(audit,
                                   "conditional: this holds in %" PRId64 " of the %" PRId64
                                   " processes that run the line, and the rest may need its order",
                                   finding->advice.processes, processes));
        finding->fix = say(audit, "%s Do so only for %s.", finding->fix, finding->advice.names);
    }
    if (caveats & CAVEAT_PARTS_KERNELS)
        add_doubt(finding, "unverified: that the kernels are independent rests on their arguments alone; run the "
                           "changed program with --exact");
    if (caveats & CAVEAT_LEAVES_KERNELS && !has_to_wait_anyway)
        add_doubt(
            finding,
            "unverified: that the kernels use no mapped, managed or system memory rests on their arguments alone");
}
