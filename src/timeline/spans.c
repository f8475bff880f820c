/* Makes lanes on their first use, and adds spans to them. */
#include "timeline/reader.h"

#define LATEST_TIME (INT64_C(1) << 51) /* JavaScript has to hold a start plus a duration exactly. */

static int32_t process_for(struct reader *reader, int64_t process_id)
{
    struct timeline *timeline = reader->timeline;
    if (!hmget(reader->process_of, process_id)) {
        const struct process_row *process = store_get(reader->store, process, process_id);
        const char *rank =
            process->rank < 0 ? "" : arena_format(&timeline->arena, ", rank %" PRId64, process->rank);
        arrput(timeline->processes,
               arena_format(&timeline->arena, "%s (pid %" PRId64 "%s)%s%s", path_base(process->executable),
                            process->pid, rank, process->label ? ": " : "", or_empty(process->label)));
        hmput(reader->process_of, process_id, arrlen(timeline->processes));
    }
    return (int32_t)hmget(reader->process_of, process_id) - 1;
}

static const char *stream_name(struct arena *arena, const struct object_row *stream)
{
    if (stream->name)
        return arena_text(arena, stream->name);
    if (stream->variant == VARIANT_LEGACY)
        return "default stream";
    return arena_format(arena, "%sstream #%" PRId64, stream->variant == VARIANT_PER_THREAD ? "per-thread " : "",
                        stream->id);
}

static const char *thread_name(struct arena *arena, const struct thread_row *thread)
{
    return *thread->name ? arena_format(arena, "%s (%" PRId64 ")", thread->name, thread->tid)
                         : arena_format(arena, "thread %" PRId64, thread->tid);
}

/* A stream's `owner` below 0 stands for a device's work that no recorded call submitted. */
static void name_lane(struct reader *reader, struct timeline_lane *lane)
{
    struct arena *arena = &reader->timeline->arena;
    if (lane->kind == LANE_PATH) {
        lane->name = "critical path";
    } else if (lane->kind == LANE_RANGES) {
        lane->name = lane->owner ? arena_format(arena, "NVTX of thread %" PRId64,
                                                store_get(reader->store, thread, lane->owner)->tid)
                                 : "tests";
    } else if (lane->kind == LANE_THREAD) {
        lane->name = thread_name(arena, store_get(reader->store, thread, lane->owner));
    } else if (lane->owner < 0) {
        lane->name = "work of no recorded call";
        lane->device = ~lane->owner;
        lane->owner = INT64_MAX;
    } else {
        lane->name = stream_name(arena, model_object(reader->model, lane->owner));
        lane->device = model_object(reader->model, lane->owner)->device;
    }
}

int32_t lane_for(struct reader *reader, int64_t process_id, enum lane_kind kind, int64_t owner)
{
    const int64_t identity[] = {process_id, kind, owner};
    uint64_t key = hash_bytes(0, identity, sizeof identity);
    if (!hmget(reader->lane_of, key)) {
        struct timeline_lane lane = {process_for(reader, process_id), 0, kind, .device = NO_DEVICE, .owner = owner};
        name_lane(reader, &lane);
        arrput(reader->timeline->lanes, lane);
        arrput(reader->tracks, (struct track){.summary = NO_SPAN});
        hmput(reader->lane_of, key, arrlen(reader->tracks));
    }
    return (int32_t)hmget(reader->lane_of, key) - 1;
}

int64_t time_of(struct reader *reader, int64_t process_id, int64_t time_ns)
{
    return greater(0, lesser(LATEST_TIME, add_saturated(time_ns, hmget(reader->shift_of_process, process_id))));
}

span_id span_add(struct reader *reader, struct span span)
{
    span.duration = greater(0, lesser(LATEST_TIME, span.duration));
    arrput(reader->timeline->spans, span);
    reader->tracks[span.lane].summary = NO_SPAN;
    return (span_id)arrlen(reader->timeline->spans) - 1;
}

/* A summary looks like its longest operation. */
void span_summarize(struct reader *reader, struct span span)
{
    struct track *track = &reader->tracks[span.lane];
    struct span *summary = track->summary == NO_SPAN ? NULL : &reader->timeline->spans[track->summary];
    int64_t end = add_saturated(span.start, span.duration);
    if (!summary || span.start < summary->start || end - summary->start > reader->summary_ns) {
        span.call = span.record = NO_SPAN;
        span_id added = span_add(reader, span);
        track->summary = added;
        track->longest = span.duration;
        return;
    }
    summary->duration = greater(summary->duration, end - summary->start);
    summary->more++;
    summary->is_critical |= span.is_critical;
    if (span.duration > track->longest) {
        summary->label = span.label;
        track->longest = span.duration;
    }
}
