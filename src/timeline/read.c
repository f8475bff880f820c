#include "timeline/read.h"

#include "base/statistics.h"
#include "findings/wording/streams.h"
#include "timeline/code.h"
#include "timeline/layout.h"
#include "timeline/memory.h"
#include "timeline/operations.h"
#include "timeline/overlays.h"
#include "timeline/ranks.h"
#include "timeline/samples.h"
#include "timeline/steps.h"
#include "trace/queries/history.h"
#include "trace/queries/narrowing.h"

enum {
    MOST_WINDOW_CALLS = 5000,
    EXPLAINING_SHARE = 10, /* Of the spans allowed, for each kind of lane that explains the others. */
    SUMMARY_SHARE = 8,     /* Of the spans allowed; a lane may need twice its share. */
    WINDOW_SHARE = 8       /* The same; a window has two sides, and a call two spans. */
};

struct survey {
    int64_t spans, origin_ns;
    double lane_ns; /* The lanes' lives, added up. */
};

static struct store *open_store(struct timeline *timeline, const struct timeline_options *options, int index)
{
    if (timeline->problem)
        return NULL;
    struct store *store = store_open_to_read(options->paths[index]);
    trace_narrow(store, options->model->window);
    return store;
}

static void close_store(struct timeline *timeline, struct store *store, const char *path)
{
    if (store_error(store))
        timeline->problem = arena_format(&timeline->arena, "%s: %s", path, store_error(store));
    store_close(store);
}

static void survey_trace(struct survey *survey, struct store *store)
{
    survey->origin_ns = lesser(survey->origin_ns, history_start_wall_ns(store));
    survey->spans += history_length(store);
    cursor_each(struct process_extent, process, process_extents(store))
        survey->lane_ns += (double)greater(0, process.duration_ns) * (double)process.threads_and_streams;
}

/* Returns the number of sites. */
static int64_t want_findings(struct timeline *timeline, const struct audit *audit)
{
    int64_t sites = 0;
    arr_each(item, audit->findings) {
        const struct finding *finding = *item;
        sites += arrlen(finding->sites);
        for (const struct operation_ref *end = &finding->edge.from; end;
             end = end == &finding->edge.to ? NULL : &finding->edge.to) {
            timeline_want_call(timeline, end->trace, end->call_id);
            timeline_want_call(timeline, end->trace, end->origin_id);
        }
        arr_each(site, finding->sites)
            timeline_want_call(timeline, site->operation.trace, site->operation.call_id);
        arr_each(occurrence, finding->occurrences.items) {
            timeline_want_call(timeline, occurrence->trace, occurrence->call_id);
            timeline_want_call(timeline, occurrence->trace, occurrence->other_id);
        }
        arr_each(step, finding->preview)
            timeline_want_call(timeline, finding->preview_trace, step->call_id);
    }
    return sites;
}

/* For each trace, from 1, an stb_ds array of the calls that findings show. */
static int64_t **site_calls_by_trace(const struct timeline_options *options)
{
    int64_t **calls = xcalloc(options->path_count + 1, sizeof *calls);
    arr_each(finding, options->audit ? options->audit->findings : NULL)
        arr_each(site, (*finding)->sites)
            if (site->operation.trace > 0 && site->operation.trace <= options->path_count)
                arrput(calls[site->operation.trace], site->operation.call_id);
    return calls;
}

static void choose_path(struct reader *reader, const struct audit *audit)
{
    if (!audit || !audit->overlays.path)
        return;
    reader->path = audit->overlays.path + overlays_path_start(&audit->overlays, reader->trace);
    reader->path_end = audit->overlays.path + overlays_path_start(&audit->overlays, reader->trace + 1);
}

static void name_streams_as_findings_do(struct reader *reader)
{
    struct timeline *timeline = reader->timeline;
    struct stream_places places = {0};
    struct rule_context ctx = {.model = reader->model, .stream_places = &places, .arena = &timeline->arena};
    for (struct timeline_lane *lane = timeline->lanes + reader->lanes.first;
         lane < timeline->lanes + arrlen(timeline->lanes); lane++)
        if (lane->kind == LANE_STREAM && lane->owner != INT64_MAX)
            lane->alias = name_of_stream(&ctx, lane->owner);
    stream_places_free(&places);
}

static void add_copies(struct timeline *timeline, const struct total *more)
{
    const char *name = or_empty(more->name);
    ptrdiff_t at = 0;
    while (at < arrlen(timeline->copies) && strcmp(timeline->copies[at].name, name) < 0)
        at++;
    if (at == arrlen(timeline->copies) || strcmp(timeline->copies[at].name, name) != 0)
        arrins(timeline->copies, at, (struct total){arena_text(&timeline->arena, name)});
    struct total *sum = &timeline->copies[at];
    sum->count += more->count;
    sum->bytes = add_saturated(sum->bytes, greater(0, more->bytes));
    sum->gpu_ns = add_saturated(sum->gpu_ns, greater(0, more->gpu_ns));
}

/* What the page shows beside the operations. */
static void explain_trace(struct reader *reader)
{
    read_path(reader);
    read_steps(reader);
    struct thread_spans *threads = thread_spans_of(reader);
    read_memory(reader, threads);
    if (reader->timeline->has_gpu_times)
        read_samples(reader, threads);
    thread_spans_free(threads);
    threads = thread_spans_of(reader);
    read_code(reader, threads);
    thread_spans_free(threads);
    name_streams_as_findings_do(reader);
    mark_ranks_alike(reader);
    cursor_each(struct total, total, totals_by_copy_class(reader->store))
        add_copies(reader->timeline, &total);
}

static void read_trace(struct reader *reader, const struct model_options *options, int64_t origin_ns)
{
    reader->model = model_create(reader->store, options);
    reader->clocks = clocks_align(reader->store, origin_ns, reader->host_offsets);
    reader->lanes = lanes_begin(reader->timeline, reader->store, reader->model);
    labels_begin_trace(reader->labels, reader->store, reader->model);
    reader->first_span = (span_id)arrlen(reader->timeline->spans);
    read_operations(reader);
    read_ranges(reader);
    if (reader->audit && reader->timeline->lanes)
        explain_trace(reader);
    model_free(reader->model);
    clocks_free(&reader->clocks);
    lanes_free(&reader->lanes);
    hmfree(reader->detailed_ranges);
}

struct timeline timeline_read(const struct timeline_options *options)
{
    struct timeline timeline = {0};
    struct labels labels = {&timeline};
    struct reader reader = {&timeline, .labels = &labels, .audit = options->audit,
                            .most_spans = options->most_spans / EXPLAINING_SHARE / greater(1, options->path_count)};
    timeline.overview.paced = options->audit ? pace_longest_process(&options->audit->savings.pace) : NULL;
    struct survey survey = {.origin_ns = INT64_MAX};
    for (int i = 0; i < options->path_count && (reader.store = open_store(&timeline, options, i)); i++) {
        survey_trace(&survey, reader.store);
        close_store(&timeline, reader.store, options->paths[i]);
    }
    int64_t sites = options->audit ? want_findings(&timeline, options->audit) : 0;
    if (options->audit) {
        want_collectives(&timeline, options->audit);
        reader.host_offsets = host_offsets_of(options->audit);
    }
    timeline.is_summarized = options->most_spans && survey.spans > options->most_spans;
    if (timeline.is_summarized) {
        double summary_ns = survey.lane_ns * SUMMARY_SHARE / (double)options->most_spans;
        reader.summary_ns = summary_ns < 1e18 ? 1 + (int64_t)summary_ns : INT64_MAX;
        reader.window_calls = lesser(MOST_WINDOW_CALLS, options->most_spans / WINDOW_SHARE / greater(1, sites));
    }
    int64_t **site_calls = site_calls_by_trace(options);
    for (int i = 0; i < options->path_count && (reader.store = open_store(&timeline, options, i)); i++) {
        reader.trace = i + 1;
        reader.site_calls = site_calls[reader.trace];
        choose_path(&reader, options->audit);
        read_trace(&reader, options->model, survey.origin_ns);
        close_store(&timeline, reader.store, options->paths[i]);
    }
    for (int trace = 1; trace <= options->path_count; trace++)
        arrfree(site_calls[trace]);
    free(site_calls);
    hmfree(reader.host_offsets);
    hmfree(reader.first_with_behaviour);
    labels_free(&labels);
    if (options->may_use_order && !timeline.has_gpu_times)
        timeline_use_order(&timeline);
    timeline_lay_out(&timeline);
    return timeline;
}
