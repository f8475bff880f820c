#include "report/viewer_overview.h"

#include "report/text_out.h"
#include "report/verdict.h"

static json_t *phases_json(struct overview *overview, const struct pace *pace)
{
    json_t *list = json_array();
    const struct phase **phases = pace_main_phases(pace, overview->paced);
    arr_each(phase, phases) {
        json_t *object = json_of_phase(overview->paced, *phase);
        json_object_set_new(object, "label", json_index(hmget(overview->label_of, *phase - pace->phases) - 1));
        json_array_append_new(list, object);
    }
    arrfree(phases);
    return list;
}

static json_t *busy_json(const struct timeline *timeline, const struct audit *audit)
{
    const struct busy_bins *all = audit->overlays.course.busy;
    ptrdiff_t index = timeline->overview.paced - audit->savings.pace.processes;
    if (index >= arrlen(all) || !all[index].has_times)
        return json_null();
    json_t *bins = json_array(), *unknown = json_array();
    for (size_t i = 0; i < BUSY_BINS; i++) {
        json_array_append_new(bins, json_integer(all[index].busy_ns[i]));
        json_array_append_new(unknown, json_integer(all[index].unknown_ns[i]));
    }
    return json_pack("{s:I, s:I, s:o, s:o}", "start", (json_int_t)timeline->overview.start, "bin",
                     (json_int_t)all[index].bin_ns, "busy_ns", bins, "unknown_ns", unknown);
}

json_t *viewer_overview(struct timeline *timeline, const struct audit *audit)
{
    if (!timeline->overview.paced)
        return json_null();
    const char **sentences = verdict_sentences(&timeline->arena, &audit->savings.pace);
    json_t *overview = json_pack(
        "{s:i, s:o, s:o, s:o}", "process", timeline->overview.process, "sentences", json_texts(sentences), "phases",
        phases_json(&timeline->overview, &audit->savings.pace), "busy", busy_json(timeline, audit));
    arrfree(sentences);
    return overview;
}
