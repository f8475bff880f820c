#include "report/summary.h"

#include "base/units.h"
#include "findings/wording/ranks.h"
#include "report/text_out.h"

enum {
    MOST_NAMED_TESTS = 3
};

const char *headline_of(struct arena *arena, const struct finding *finding)
{
    return finding->count > 1 && !finding->rule->on_finish
               ? arena_format(arena, "%s (%" PRId64 " times)", finding->message, finding->count)
               : finding->message;
}

static const char *tests_remark(struct arena *arena, const char *const *tests)
{
    const char *remark = arrlen(tests) == 1 ? "test:" : "tests:";
    for (ptrdiff_t i = 0; i < arrlen(tests) && i < MOST_NAMED_TESTS; i++)
        remark = arena_format(arena, "%s%s %s", remark, i ? "," : "", tests[i]);
    return arrlen(tests) > MOST_NAMED_TESTS
               ? arena_format(arena, "%s and %td more", remark, arrlen(tests) - MOST_NAMED_TESTS)
               : remark;
}

static const char *ranks_remark(struct arena *arena, const int64_t *ranks)
{
    return arena_format(arena, "%s %s", arrlen(ranks) == 1 ? "rank:" : "ranks:", list_of_ranks(arena, ranks));
}

const char **remarks_of(struct arena *arena, const struct finding *finding)
{
    const char **remarks = NULL;
    if (finding->step_saving_ns && 100 * finding->step_share > 0.5) /* Less would read as 0%. */
        arrput(remarks, arena_format(arena, "saves: %s a step (%.0f%%), %s in all",
                                     format_duration(finding->step_saving_ns).text, 100 * finding->step_share,
                                     format_duration(finding->saving_ns).text));
    else if (finding->has_saving)
        arrput(remarks, arena_format(arena, "saves: %s%s", format_duration(finding->saving_ns).text,
                                     finding->step_saving_ns ? " in all" : ""));
    arr_each(detail, finding->details)
        arrput(remarks, *detail);
    if (finding->tests)
        arrput(remarks, tests_remark(arena, finding->tests));
    if (finding->ranks)
        arrput(remarks, ranks_remark(arena, finding->ranks));
    return remarks;
}

const char *explanation_of(struct arena *arena, const struct finding *finding)
{
    const char *text = safe_text(arena, headline_of(arena, finding)), **remarks = remarks_of(arena, finding);
    arr_each(remark, remarks)
        text = arena_format(arena, "%s\n%s", text, safe_text(arena, *remark));
    arrfree(remarks);
    return arena_format(arena, "%s\nfix: %s", text, safe_text(arena, finding->fix));
}

const char *tally_of(struct report *report)
{
    int64_t counts[SEVERITY_ERROR + 1] = {0};
    arr_each(finding, report->audit->findings)
        counts[(*finding)->severity] += !(*finding)->is_known;
    return arena_format(&report->arena, "%s, %s, %s%s",
                        format_count(counts[SEVERITY_ERROR], "error", "errors").text,
                        format_count(counts[SEVERITY_WARNING], "warning", "warnings").text,
                        format_count(counts[SEVERITY_NOTE], "note", "notes").text,
                        report->gate->baseline.is_given ? " that the baseline lacks" : "");
}

const char *baseline_warning(struct report *report)
{
    int64_t count = report->gate->known_loosely;
    return count ? arena_format(&report->arena,
                                "the baseline has %s only by module and function, and so may hide a different bug; "
                                "build with -g, keep the sources in place, and make it again",
                                format_count(count, "finding", "findings").text)
                 : NULL;
}

const char **policy_remarks(struct report *report)
{
    const struct gate *gate = report->gate;
    const char **remarks = NULL;
    if (gate->baseline.is_given)
        arrput(remarks, arena_format(&report->arena, "baseline: %s still here, %" PRId64 " gone",
                                     format_count(gate->known, "finding", "findings").text,
                                     baseline_count_lost(&gate->baseline)));
    if (baseline_warning(report))
        arrput(remarks, arena_format(&report->arena, "warning: %s", baseline_warning(report)));
    arr_each(entry, gate->suppressions) {
        const char *effect =
            entry->incidents   ? arena_format(&report->arena, "accepted: %s by",
                                              format_count(entry->incidents, "process", "processes").text)
            : !entry->findings ? "unused suppression:"
                               : arena_format(&report->arena, "suppressed: %s (%s) by",
                                              format_count(entry->findings, "finding", "findings").text,
                                              format_count(entry->count, "time", "times").text);
        arrput(remarks, arena_format(&report->arena, "%s %s:%" PRId64 ": %s", effect, entry->file, entry->line,
                                     entry->text));
    }
    return remarks;
}
