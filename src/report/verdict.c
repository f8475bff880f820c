#include "report/verdict.h"

#include <inttypes.h>

#include "base/statistics.h"
#include "base/units.h"
#include "report/text_out.h"

enum {
    MOST_PHASES = 3,
    MOST_CAUSES = 3,
    LEAST_CAUSE_PERCENT = 2, /* Of a step. */
    GPU_BOUND_PERCENT = 90
};

static const char *largest_causes(struct arena *arena, const struct phase *phase)
{
    const char *text = "";
    bool is_told[IDLE_CAUSE_COUNT] = {0};
    for (int told = 0; told < MOST_CAUSES; told++) {
        enum idle_cause largest = IDLE_CAUSE_COUNT;
        for (enum idle_cause cause = 0; cause < IDLE_CAUSE_COUNT; cause++)
            if (!is_told[cause] &&
                (largest == IDLE_CAUSE_COUNT || phase_idle_ns(phase, cause) > phase_idle_ns(phase, largest)))
                largest = cause;
        if (told &&
            (double)phase_idle_ns(phase, largest) < (double)phase_step_ns(phase) / 100 * LEAST_CAUSE_PERCENT)
            break;
        is_told[largest] = true;
        bool has_place = largest == IDLE_HOST_CODE && phase->host_code_ns > phase->idle_ns[largest] / 2;
        const char *place = has_place ? phase->host_code_place : NULL;
        text = arena_format(arena, "%s%s%s %s%s%s", text, told ? ", " : "",
                            format_duration(phase_idle_ns(phase, largest)).text, idle_cause_names[largest].words,
                            place ? " " : "", or_empty(place));
    }
    return text;
}

static const char *what_keeps_busy(const struct phase *phase)
{
    if (greater(phase->copy_ns, phase->collective_ns) / 2 <= phase->other_work_ns)
        return "so the GPU's own work sets the pace";
    return phase->copy_ns > phase->collective_ns ? "but mostly with copies to and from the host"
                                                 : "but mostly in collectives, which also wait for other ranks";
}

static const char *sentence_of(struct arena *arena, const struct phase *phase, bool needs_place)
{
    const char *text = arena_format(arena, "%" PRId64 " steps of %s", phase->count - phase->warm_up_count,
                                    format_duration(phase_step_ns(phase)).text);
    if (needs_place && phase->place)
        text = arena_format(arena, "%s at %s", text, phase->place);
    if (phase->warm_up_count)
        text = arena_format(arena, "%s, after %" PRId64 " to warm up", text, phase->warm_up_count);
    if (!phase_is_timed(phase))
        return text;
    double percent = 100 * phase_busy_share(phase);
    if (percent >= GPU_BOUND_PERCENT)
        return arena_format(arena, "%s; GPU busy %.0f%%, %s", text, percent, what_keeps_busy(phase));
    return arena_format(arena, "%s; GPU busy %.0f%%; the rest is %s", text, percent, largest_causes(arena, phase));
}

static const char *whole_run_of(struct arena *arena, const struct paced_process *process)
{
    return arena_format(arena, "GPU busy %.0f%% of the %s from its first work to its last",
                        100 * (double)process->busy_ns / (double)process->span_ns,
                        format_duration(process->span_ns).text);
}

const char **verdict_sentences(struct arena *arena, const struct pace *pace)
{
    const struct paced_process *process = pace_longest_process(pace);
    if (!process)
        return NULL;
    const struct phase **phases = pace_main_phases(pace, process);
    const char **sentences = NULL;
    int64_t told_ns = 0;
    for (ptrdiff_t i = 0; i < lesser(arrlen(phases), MOST_PHASES); i++) {
        arrput(sentences, sentence_of(arena, phases[i], arrlen(phases) > 1));
        told_ns = add_saturated(told_ns, phases[i]->measured_ns);
    }
    /* The steps must not pass for the whole run. */
    if (process->busy_ns >= 0 && (!phases || told_ns < process->span_ns / 4 * 3 || !phase_is_timed(phases[0])))
        arrput(sentences, arena_format(arena, "%s%s", phases ? "in all, " : "", whole_run_of(arena, process)));
    ptrdiff_t workers = 0;
    arr_each(each, pace->processes)
        workers += each->span_ns > 0;
    if (sentences && workers > 1)
        sentences[0] = arena_format(arena, "%s (%s %" PRId64 ", the longest of %td)", sentences[0],
                                    process->rank >= 0 ? "rank" : "process",
                                    process->rank >= 0 ? process->rank : process->pid, workers);
    arrfree(phases);
    return sentences;
}

json_t *json_of_phase(const struct paced_process *process, const struct phase *phase)
{
    json_t *idle = phase_is_timed(phase) ? json_object() : json_null();
    for (enum idle_cause cause = 0; phase_is_timed(phase) && cause < IDLE_CAUSE_COUNT; cause++)
        json_object_set_new(idle, idle_cause_names[cause].key, json_integer(phase_idle_ns(phase, cause)));
    return json_pack("{s:I, s:o, s:o, s:I, s:I, s:I, s:I, s:o, s:o}", "pid", (json_int_t)process->pid, "rank",
                     process->rank >= 0 ? json_integer(process->rank) : json_null(), "name",
                     json_text(phase->place), "steps", (json_int_t)(phase->count - phase->warm_up_count), "step_ns",
                     (json_int_t)phase_step_ns(phase), "warm_up_steps", (json_int_t)phase->warm_up_count,
                     "warm_up_ns", (json_int_t)phase->warm_up_ns, "busy_share",
                     phase_is_timed(phase) ? json_real(phase_busy_share(phase)) : json_null(), "idle_ns", idle);
}

json_t *verdict_json(const struct pace *pace)
{
    json_t *list = json_array();
    arr_each(process, pace->processes) {
        const struct phase **phases = pace_main_phases(pace, process);
        arr_each(phase, phases)
            json_array_append_new(list, json_of_phase(process, *phase));
        arrfree(phases);
    }
    return list;
}
