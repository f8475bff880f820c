/* Bytes that go up again unchanged, or come down only to go back. The shim has compared them. */
#include "advice/cause_finder.h"
#include "advice/step_patterns.h"
#include "base/hash.h"
#include "base/statistics.h"
#include "base/units.h"
#include "findings/rule.h"
#include "findings/time_loss.h"
#include "findings/wording/names.h"

enum {
    FEWEST_REPEATS = 3,
    LEAST_REPEATED_PERCENT = 80,
    FARTHEST_STAGING = 16, /* In calls, before its upload. */
    FARTHEST_DOWNLOAD = 64 /* In calls, before the upload that returns it. */
};

static const char AGAIN[] = "again", ROUND_TRIP[] = "round trip";

/* The uploads of one size from one site to one device. */
struct series {
    int64_t count, repeats;
    bool is_confirmed;
    int64_t targets; /* The distinct buffers that they fill and that are not freed meanwhile. */
    step_id latest, last;
};

struct search {
    struct cause_finder *finder;
    struct arena arena;
    MAP_OF(struct series *) series;
    /* By allocation. */
    struct number_entry *allocated_by, *freed_by, *is_filled_in_stream;
    struct number_entry *upload_to; /* By address: the latest, if it is to go. */
    struct number_entry *is_returned;
    bool has_unknown_work;
};

static struct reach_span end_of(const struct step *copy, enum direction direction)
{
    arr_each(span, copy->reach ? copy->reach->spans : NULL)
        if (span->direction == direction)
            return *span;
    return (struct reach_span){0};
}

static struct series *series_of(struct search *search, const struct step *upload)
{
    return map_state(&search->arena, search->series,
                     hash_number(hash_number(upload->site, upload->device), upload->bytes));
}

static bool is_upload(const struct step *step)
{
    return step->kind == STEP_COPY && step->route == ROUTE_UPLOAD;
}

static bool is_repeat(const struct step *step)
{
    return is_upload(step) && (step->content == CONTENT_REPEATED || step->content == CONTENT_RETURNED);
}

static void survey(struct search *search, const struct step *step)
{
    step_id id = id_of(search->finder->program, step);
    if (step->kind == STEP_ALLOCATE)
        hmput(search->allocated_by, step->object_id, id);
    else if (step->kind == STEP_FREE)
        hmput(search->freed_by, step->object_id, id);
    search->has_unknown_work |= step->is_unknown;
    bool is_awaited_copy = step->kind == STEP_COPY && (step->awaits || step->companion);
    arr_each(span, step->reach && step->reach->gives_result && !is_awaited_copy ? step->reach->spans : NULL)
        if (span->direction != DIRECTION_READ)
            hmput(search->is_filled_in_stream, span->space, true);
    if (!is_upload(step))
        return;
    struct series *series = series_of(search, step);
    series->count++;
    series->last = id;
    series->repeats += is_repeat(step);
    series->is_confirmed |= is_repeat(step) && step->is_content_confirmed;
}

/* Filling many buffers once each from one source is no repeat. */
static void count_targets(struct search *search)
{
    struct number_entry *is_counted = NULL;
    steps_each(step, search->finder->program) {
        if (!is_upload(step))
            continue;
        struct series *series = series_of(search, step);
        struct reach_span target = end_of(step, DIRECTION_WRITE);
        int64_t free_id = hmget(search->freed_by, target.space);
        uint64_t key = hash_both((uintptr_t)series, target.start);
        series->targets += !hmget(is_counted, key) && (!free_id || free_id > series->last);
        hmput(is_counted, key, true);
    }
    hmfree(is_counted);
}

static bool mostly_repeats(const struct series *series)
{
    return series->is_confirmed && series->repeats >= FEWEST_REPEATS && series->targets <= series->count / 2 &&
           100 * series->repeats >= LEAST_REPEATED_PERCENT * (series->count - 1);
}

/* The shim saw pinned memory at the call. Queued work may have changed it before the copy ran. */
static bool was_seen_as_copied(struct search *search, const struct step *upload)
{
    const struct step_timing *own = &search->finder->timing->steps[id_of(search->finder->program, upload)];
    return upload->is_pageable || (step_has_times(upload) && !own->was_queued) ||
           (!search->has_unknown_work && !hmget(search->is_filled_in_stream, end_of(upload, DIRECTION_READ).space));
}

/* With a kernel in between, the program may have wanted the room on the GPU. */
static const struct step *download_before(struct search *search, const struct step *upload)
{
    const struct program *program = search->finder->program;
    for (const struct step *step = upload - 1; step > program->steps && upload - step <= FARTHEST_DOWNLOAD;
         step--) {
        if (step->kind == STEP_KERNEL || step->kind == STEP_GRAPH)
            break;
        if (step->kind == STEP_COPY && step->route == ROUTE_DOWNLOAD && step->bytes == upload->bytes &&
            step->device == upload->device && !hmget(search->is_returned, id_of(program, step))) {
            hmput(search->is_returned, id_of(program, step), true);
            return step;
        }
    }
    return NULL;
}

/* Returns the time that it took. */
static int64_t take_out(struct cause_finder *finder, struct cause *cause, const struct step *copy)
{
    cause_edit(finder, cause, copy, CHANGE_SKIP | (copy->awaits ? CHANGE_NO_WAIT : 0));
    cause_edit(finder, cause, builtin_wait(finder->program, copy), CHANGE_NO_WAIT);
    return greater(blocked_ns(finder->program, copy), step_has_times(copy) ? copy->done_ns - copy->start_ns : 0);
}

/* A buffer that was allocated for this one upload goes with it. */
static int64_t take_out_buffer(struct search *search, struct cause *cause, const struct step *upload,
                               step_id earlier)
{
    const struct program *program = search->finder->program;
    int64_t id = end_of(upload, DIRECTION_WRITE).space, time_ns = 0;
    const step_id calls[] = {(step_id)hmget(search->allocated_by, id), (step_id)hmget(search->freed_by, id)};
    if (calls[0] <= earlier || !calls[1] || model_object(program->model, id)->bytes / 2 > upload->bytes)
        return 0;
    for (size_t i = 0; i < COUNT_OF(calls); i++) {
        cause_edit(search->finder, cause, &program->steps[calls[i]], CHANGE_POSTPONE);
        time_ns += program->steps[calls[i]].return_ns - program->steps[calls[i]].begin_ns;
    }
    return time_ns;
}

/* A library's thread first copies the user's array to pinned memory. That is the pause in which it runs. */
static int64_t take_out_staging(struct cause_finder *finder, struct cause *cause, const struct step *upload)
{
    const struct program *program = finder->program;
    const struct step *step = upload;
    for (int calls = 0; upload->asker && step > program->steps && calls < FARTHEST_STAGING; calls++) {
        int64_t gap_ns = finder->timing->steps[id_of(program, step)].gap_ns;
        if (gap_ns > LONGEST_DISPATCH_NS && program->sites[step->site].stall.state == THREAD_RUNNING) {
            cause_edit(finder, cause, step, CHANGE_NO_STALL);
            return stalled_ns(program, step, gap_ns);
        }
        step = &program->steps[step->previous];
        if (step_runs_on_gpu(step))
            break;
    }
    return 0;
}

static void propose_upload(struct search *search, const struct step *upload)
{
    struct cause_finder *finder = search->finder;
    struct series *series = series_of(search, upload);
    step_id earlier = series->latest;
    uint64_t target = end_of(upload, DIRECTION_WRITE).start;
    series->latest = id_of(finder->program, upload);
    (void)hmdel(search->upload_to, target);
    const struct step *line = upload->asker ? &finder->program->steps[upload->asker] : upload;
    if (!is_repeat(upload) || !mostly_repeats(series) || !is_own_code(finder->program, line) ||
        !was_seen_as_copied(search, upload))
        return;
    const struct step *download = upload->content == CONTENT_RETURNED ? download_before(search, upload) : NULL;
    if (upload->content == CONTENT_RETURNED && (!download || upload->asker))
        return;
    struct cause *cause = cause_at(finder, line, download ? ROUND_TRIP : AGAIN);
    int64_t bound_ns =
        add_saturated(take_out(finder, cause, upload), take_out_buffer(search, cause, upload, earlier));
    if (upload->asker) {
        cause_count(finder, cause, line, id_of(finder->program, upload),
                    add_saturated(bound_ns, take_out_staging(finder, cause, upload)));
        return;
    }
    if (download)
        bound_ns = add_saturated(bound_ns, take_out(finder, cause, download));
    else
        hmput(search->upload_to, target, id_of(finder->program, upload));
    cause_count(finder, cause, upload, download ? id_of(finder->program, download) : 0, bound_ns);
}

/* Numba copies a host array back after each kernel. A download from another line may be one that the program reads.
 */
static void propose_copy_back(struct search *search, const struct step *download)
{
    struct cause_finder *finder = search->finder;
    const struct step *upload =
        &finder->program->steps[hmget(search->upload_to, end_of(download, DIRECTION_READ).start)];
    if (upload->site != download->site || upload->bytes != download->bytes)
        return;
    struct cause *cause = cause_at(finder, upload, AGAIN);
    cause_add_to_bound(finder, cause, download, take_out(finder, cause, download));
}

static void find_causes(struct cause_finder *finder)
{
    if (!finder->timing || !finder->program->has_repeated_copies)
        return;
    struct search search = {finder};
    steps_each(step, finder->program)
        survey(&search, step);
    count_targets(&search);
    steps_each(step, finder->program) {
        if (is_upload(step))
            propose_upload(&search, step);
        else if (step->content == CONTENT_UNCHANGED)
            propose_copy_back(&search, step);
    }
    hmfree(search.series);
    hmfree(search.allocated_by);
    hmfree(search.freed_by);
    hmfree(search.is_filled_in_stream);
    hmfree(search.upload_to);
    hmfree(search.is_returned);
    arena_free(&search.arena);
}

static bool takes_out(const struct time_loss *loss, enum step_kind kind, enum route route)
{
    arr_each(edit, loss->cause->edits) {
        const struct step *step = &loss->replay->program->steps[edit->step];
        if (step->kind == kind && step->route == route)
            return true;
    }
    return false;
}

static void describe(const struct time_loss *loss)
{
    struct rule_context *ctx = loss->ctx;
    struct finding *finding = loss->finding;
    bool is_round_trip = loss->cause->variant == ROUND_TRIP;
    const struct step *upload = is_upload(loss->step) ? loss->step : loss->other;
    finding->message = format_text(ctx,
                                   is_round_trip ? "%s come down from the GPU only to go back unchanged"
                                                 : "the same %s go up to the GPU again and again",
                                   format_bytes(upload->bytes).text);
    finding->fix = fix_text(is_round_trip ? FIX_KEEP_ON_GPU : FIX_UPLOAD_ONCE, loss->language);
    time_loss_add_site(loss, loss->step, "copy",
                       upload->asker ? "a thread of the framework's uploads them for this line"
                                     : format_text(ctx, "%s uploads them", loss->name));
    if (is_round_trip)
        time_loss_add_site(loss, loss->other, "download", format_text(ctx, "%s downloads them", loss->other_name));
    if (!is_round_trip && takes_out(loss, STEP_COPY, ROUTE_DOWNLOAD))
        arrput(finding->details, "this line also copies them back each time, which the saving includes");
    if (takes_out(loss, STEP_ALLOCATE, ROUTE_NONE))
        arrput(finding->details, "each upload allocates a buffer that is freed again, which the saving includes");
    finding->is_conditional = true;
    arrput(finding->details,
           is_round_trip ? "conditional: if the host reads the data, the download has to stay"
                         : "conditional: if GPU work changes the data, restore it from a second copy on the GPU");
}

const struct rule rule_repeated_copy = {
    .id = "repeated-copy",
    .what = "A line uploads the same bytes again and again, or data comes down from the GPU only to go back.",
    .why = "The link to the GPU is far slower than its own memory, and a framework may also allocate, stage and "
           "copy back for each upload.",
    .fix = "Keep the data on the GPU, and upload it only when it changes.",
    .limits = "It takes plain copies of 64 KiB or more, of which four in five repeat, from a line that uploads up "
              "to four buffers in turn. A few pieces of each copy are compared, and every byte of some copies, so "
              "a rare small change can be missed. Batches and graphs are not compared.",
    .find_causes = find_causes,
    .describe = describe,
};
