#include "report/viewer_pictures.h"

#include "report/text_out.h"

struct preview_page {
    struct timeline *timeline;
    json_t *lanes, *spans;
    struct number_entry *lane_of;
};

static int64_t preview_lane(struct preview_page *page, const struct span *real, int32_t new_stream)
{
    const struct timeline_lane *lane = &page->timeline->lanes[real->lane];
    int64_t key = new_stream ? -new_stream : real->lane - lane->row;
    if (!hmget(page->lane_of, key)) {
        const char *name =
            new_stream ? arena_format(&page->timeline->arena, "new stream %d", new_stream) : lane->name;
        json_array_append_new(page->lanes, json_pack("{s:o, s:s}", "name", json_text(name), "kind",
                                                     word_name(&lane_kind_words, lane->kind)));
        hmput(page->lane_of, key, (int64_t)json_array_size(page->lanes));
    }
    return hmget(page->lane_of, key) - 1;
}

static void add_preview_span(struct preview_page *page, const struct preview_item *item, span_id id, int64_t start,
                             int64_t duration)
{
    json_array_append_new(page->spans,
                          json_pack("{s:I, s:I, s:I, s:i}", "lane",
                                    (json_int_t)preview_lane(page, &page->timeline->spans[id], item->new_stream),
                                    "start", (json_int_t)start, "duration",
                                    (json_int_t)(duration > 0 ? duration : 0), "span", id));
}

/* The replay moves a graph, or a copy in pieces, as one. */
static void add_preview_item(struct preview_page *page, const struct preview_item *item,
                             const struct call_spans *call)
{
    const struct span *spans = page->timeline->spans;
    int64_t start = add_saturated(item->start_ns, call->shift_ns), first = INT64_MAX;
    if (!item->is_on_gpu || arrlen(call->in_streams) == 1) {
        add_preview_span(page, item, item->is_on_gpu ? call->in_streams[0] : call->host, start,
                         item->end_ns - item->start_ns);
        return;
    }
    arr_each(id, call->in_streams)
        first = spans[*id].start < first ? spans[*id].start : first;
    arr_each(id, call->in_streams)
        add_preview_span(page, item, *id, add_saturated(start, spans[*id].start - first), spans[*id].duration);
}

static json_t *preview_json(struct timeline *timeline, const struct finding *finding)
{
    if (!finding->preview || timeline->is_in_order)
        return json_null();
    struct preview_page page = {timeline, json_array(), json_array()};
    for (int on_gpu = 0; on_gpu <= 1; on_gpu++)
        arr_each(item, finding->preview) {
            const struct call_spans *call = timeline_call(timeline, finding->preview_trace, item->call_id);
            if (call && item->is_on_gpu == on_gpu)
                add_preview_item(&page, item, call);
        }
    hmfree(page.lane_of);
    return json_pack("{s:o, s:o}", "lanes", page.lanes, "spans", page.spans);
}

static span_id span_of(struct timeline *timeline, struct operation_ref operation, bool by_origin)
{
    return timeline_span_of(timeline, by_origin && operation.origin_id
                                          ? (struct operation_ref){operation.trace, operation.origin_id}
                                          : operation);
}

static bool is_marked(const struct finding *finding, int64_t trace, int64_t call_id)
{
    bool is_marked = !call_id || (finding->edge.to.trace == trace &&
                                  (finding->edge.from.call_id == call_id || finding->edge.to.call_id == call_id));
    arr_each(site, finding->sites)
        is_marked |= site->operation.trace == trace && site->operation.call_id == call_id;
    return is_marked;
}

/* Those that the sites do not show. The viewer matches their spans to the sites. */
static json_t *occurrences_json(struct timeline *timeline, const struct finding *finding)
{
    json_t *list = json_array();
    arr_each(each, finding->sites ? finding->occurrences.items : NULL) {
        const struct operation_ref sides[] = {{each->trace, each->call_id, .part = finding->sites->operation.part},
                                              {each->trace, each->other_id},
                                              {each->trace, each->call_id}};
        /* A call may race with several others, but it loses time only once. */
        bool is_shown = is_marked(finding, each->trace, each->call_id) &&
                        (finding->advice.processes || is_marked(finding, each->trace, each->other_id));
        if (is_shown || timeline_span_of(timeline, sides[0]) == NO_SPAN)
            continue;
        json_t *spans = json_array();
        /* The call's work is the first side already, unless the site shows another part. */
        size_t count = sides[0].part == OPERATION_WORK ? 2 : 3;
        for (size_t i = 0; i < count; i++) {
            span_id span = timeline_span_of(timeline, sides[i]);
            if (span != NO_SPAN)
                json_array_append_new(spans, json_integer(span));
        }
        json_array_append_new(list, spans);
    }
    return list;
}

/* Two nodes of one graph that the timeline cannot tell apart are shown by the calls that made them. */
json_t *viewer_picture(struct timeline *timeline, const struct finding *finding)
{
    bool by_origin = timeline_span_of(timeline, finding->edge.from) == timeline_span_of(timeline, finding->edge.to);
    json_t *spans = json_array();
    arr_each(site, finding->sites)
        json_array_append_new(spans, json_index(span_of(timeline, site->operation, by_origin)));
    span_id from = span_of(timeline, finding->edge.from, by_origin),
            to = span_of(timeline, finding->edge.to, by_origin);
    json_t *edge =
        from == NO_SPAN || to == NO_SPAN || from == to
            ? json_null()
            : json_pack("{s:s, s:i, s:i}", "kind", finding->edge.kind == EDGE_MISSING ? "missing" : "needless",
                        "from", from, "to", to);
    return json_pack("{s:o, s:o, s:o, s:o}", "spans", spans, "edge", edge, "replay",
                     preview_json(timeline, finding), "occurrences", occurrences_json(timeline, finding));
}
