#include "job/job_reader.h"

#include "base/hash.h"
#include "base/statistics.h"
#include "job/pastimes.h"
#include "trace/queries/host_time.h"
#include "trace/queries/messages.h"

static int64_t wall_ns_of(const struct process_row *process, int64_t time_ns)
{
    return add_saturated(process->wall_ns, (int64_t)((uint64_t)time_ns - (uint64_t)process->start_ns));
}

static int64_t last_seen_ns(struct model *model, const struct process_row *process)
{
    int64_t alive_ns = strtoll(or_empty(model_inventory(model, process->id, "last_alive_ns")), NULL, 10);
    return greater(alive_ns, model_pending_ns(&(struct call){.process = process}));
}

static uint64_t member_key(int64_t process_id, int64_t communicator, int64_t rank)
{
    return hash_number(hash_number(process_id, communicator), rank);
}

static struct ranked_process *add_process(struct job_reader *reader, int64_t id)
{
    struct rule_context *ctx = reader->places.ctx;
    struct job *job = reader->places.job;
    struct ranked_process *process = map_state(&reader->arena, reader->processes, id);
    if (process->row)
        return process;
    const struct process_row *row = store_get(ctx->store, process, id);
    *process = (struct ranked_process){row, (int32_t)arrlen(job->processes)};
    arrput(job->processes, ((struct job_process){
                               ctx->trace, row->rank, row->wall_ns, wall_ns_of(row, last_seen_ns(ctx->model, row)),
                               row->ending, row->ending == ENDING_EXIT && !row->exit_status,
                               .is_whole = !model_has_windows(ctx->model, id), .id = id, hash_text(0, row->host)}));
    return process;
}

struct job_reader job_reader_start(struct job *job, struct rule_context *ctx)
{
    struct job_reader reader = {{job, ctx}};
    struct communicator_row last = {0};
    cursor_each(struct communicator_row, row, all_communicators(ctx->store)) {
        if (row.size < 2 || row.size > INT32_MAX || row.rank < 0 || row.rank >= row.size)
            continue;
        int32_t index = add_process(&reader, row.process_id)->index;
        job->processes[index].has_many_ranks |= row.process_id == last.process_id && row.id == last.id;
        arrput(job->members,
               ((struct member){row.id, row.rank, row.size, row.first_sequence, index, row.transport}));
        hmput(reader.index_of_member, member_key(row.process_id, row.id, row.rank), arrlen(job->members));
        last = row;
    }
    return reader;
}

void job_reader_add(struct job_reader *reader, const struct call *call)
{
    struct ranked_process *process = reader->processes ? hmget(reader->processes, call->process->id) : NULL;
    if (!process)
        return;
    if (call->api->layer == LAYER_LIBRARY && !strcmp(call->api->name, "ncclCommAbort"))
        reader->places.job->processes[process->index].has_aborted = true;
    struct call_row *kept = call_returned(call) ? &process->last_call : &process->open_call;
    /* Of the calls that a thread is inside, the outermost is the one that the user wrote. */
    bool is_inner = kept->thread_id == call->row.thread_id && kept->id < call->row.id && !call_returned(call);
    if (!kept->id || (!is_inner && stack_has_own_site(model_stack(reader->places.ctx->model, call->row.stack_id))))
        *kept = call->row;
}

/* Messages */

static struct shape shape_of(struct job_reader *reader, const struct call *call, const struct sent_message *message)
{
    enum message_kind kind =
        (enum message_kind)greater(0, word_value(&message_kind_words, or_empty(message->kind)));
    return (struct shape){greater(-1, message->count),
                          greater(-1, message->bytes),
                          place_of_call(&reader->places, call),
                          message_is_collective(kind) ? (int32_t)greater(-1, message->peer) : -1,
                          kind,
                          (enum data_type)greater(0, word_value(&data_type_words, or_empty(message->data_type))),
                          (enum reduction)greater(0, word_value(&reduction_words, or_empty(message->reduction))),
                          call_is_mpi(call) && !starts_with(call->api->name, "MPI_I")};
}

/* A collective whose ranks may have parts of any size need not involve them all. */
static bool holds_until_all_have_come(const struct shape *shape)
{
    return shape->kind == MESSAGE_BARRIER ||
           (shape->kind >= MESSAGE_ALL_REDUCE && shape->kind <= MESSAGE_ALL_TO_ALL && shape->bytes > 0);
}

static struct track *track_for(struct member *member, const struct shape *shape, const struct sent_message *message)
{
    int32_t peer = message_is_collective(shape->kind) ? ALL_PEERS : (int32_t)(message->peer & INT32_MAX);
    bool is_send = shape->kind == MESSAGE_SEND;
    if (!member_track(member, peer, is_send))
        arrput(member->tracks, ((struct track){peer, is_send}));
    return member_track(member, peer, is_send);
}

static void add_time(struct ranked_process *process, struct track *track, struct turn_time time)
{
    arrput(process->times, time);
    if (track->marks)
        track->marks[time.turn].end_ns = wall_ns_of(process->row, time.end_ns);
}

/* The first message of an NCCL group, until its kernel is launched. */
struct unlaunched {
    int64_t batch;
    struct turn_time time;
    ptrdiff_t track;
    bool is_waiting, holds_all;
};

typedef MAP_OF(struct unlaunched) by_stream;

static void add_message(struct job_reader *reader, by_stream *unlaunched, const struct sent_message *message)
{
    struct job *job = reader->places.job;
    struct rule_context *ctx = reader->places.ctx;
    struct call call =
        model_describe(ctx->model, &(struct call_row){message->call_id, message->thread_id, message->api_id,
                                                      .start_ns = message->start_ns, .stack_id = message->stack_id,
                                                      message->range_id});
    int64_t index =
        hmget(reader->index_of_member, member_key(call.process->id, message->communicator_id, message->rank)) - 1;
    if (index < 0 || hmget(reader->is_cut, index))
        return;
    /* Nothing says whether the other ranks count a call that failed. */
    if ((message->status && (call_is_mpi(&call) || message->status != NCCL_IN_PROGRESS)) ||
        message->sequence > UINT32_MAX) {
        hmput(reader->is_cut, index, true);
        return;
    }
    struct ranked_process *process = hmget(reader->processes, call.process->id);
    struct shape shape = shape_of(reader, &call, message);
    struct track *track = track_for(&job->members[index], &shape, message);
    if (track->turns && arrlast(track->turns).sequence >= message->sequence)
        return;
    int64_t wall_ns = wall_ns_of(call.process, message->start_ns);
    if (track->turns && !call_is_mpi(&call) && model_is_between_spells(ctx->model, &call))
        track->untimed_ns = add_saturated(track->untimed_ns, add_saturated(wall_ns, -greater(0, track->last_ns)));
    track->last_ns = wall_ns;
    track->first_ns = track->turns ? track->first_ns : track->last_ns;
    track->is_counted = model_window_of(ctx->model, &call) &&
                        model_window_of(ctx->model, &call) ==
                            model_window_of(ctx->model, &(struct call){{.start_ns = call.process->end_ns},
                                                                       .process = call.process});
    arrput(track->turns, ((struct turn){(uint32_t)message->sequence, job_add_shape(job, shape), -1}));
    if (ctx->wants_timeline)
        arrput(track->marks, (struct turn_mark){call.row.id});
    hmput(process->exchange_lines, job->places[shape.place].line_key, true);

    struct turn_time time = {message->start_ns, add_saturated(message->start_ns, message->duration_ns), NO_DEVICE,
                             (int32_t)index, (int32_t)arrlen(track->turns) - 1};
    if (shape.is_blocking && holds_until_all_have_come(&shape) && message->duration_ns >= 0)
        add_time(process, track, time);
    else if (!call_is_mpi(&call) && hmget(*unlaunched, message->stream_id).batch != message->batch)
        hmput(*unlaunched, message->stream_id,
              ((struct unlaunched){message->batch, time, track - job->members[index].tracks, true,
                                   holds_until_all_have_come(&shape)}));
}

static void add_launch(struct job_reader *reader, by_stream *unlaunched, const struct gpu_span *span)
{
    struct unlaunched first = hmget(*unlaunched, span->stream_id);
    const char *name = store_get(reader->places.ctx->store, kernel, span->kernel_id)->name;
    struct ranked_process *process = hmget(reader->processes, span->process_id);
    if (!first.is_waiting || !process || !kernel_is_nccls(or_empty(name)))
        return;
    first.is_waiting = false;
    hmput(*unlaunched, span->stream_id, first);
    struct track *track = &reader->places.job->members[first.time.member].tracks[first.track];
    if (track->marks)
        track->marks[first.time.turn].call_id = span->call_id;
    if (span->start_ns && first.holds_all)
        add_time(process, track,
                 (struct turn_time){span->start_ns, add_saturated(span->start_ns, span->duration_ns), span->device,
                                    first.time.member, first.time.turn});
}

/* A message comes before its kernel, whichever call or thread launches that. */
static void read_messages(struct job_reader *reader)
{
    struct store *store = reader->places.ctx->store;
    by_stream unlaunched = NULL;
    struct cursor *launches = launches_named_like_nccls(store);
    struct gpu_span span;
    bool has_span = cursor_next(launches, &span);
    cursor_each(struct sent_message, message, sequenced_messages(store)) {
        for (; has_span && span.call_id < message.call_id; has_span = cursor_next(launches, &span))
            add_launch(reader, &unlaunched, &span);
        add_message(reader, &unlaunched, &message);
    }
    for (; has_span; has_span = cursor_next(launches, &span))
        add_launch(reader, &unlaunched, &span);
    hmfree(unlaunched);
}

/* Processes */

static void find_whereabouts(struct job_reader *reader, const struct ranked_process *process)
{
    struct rule_context *ctx = reader->places.ctx;
    bool is_in_call = process->open_call.id && process->row->ending != ENDING_EXIT;
    struct call call = model_describe(ctx->model, is_in_call ? &process->open_call : &process->last_call);
    int64_t sampled_id = 0;
    cursor_each(struct host_sample_row, sample,
                host_samples_between(ctx->store, process->row->id, call_end_ns(&call), INT64_MAX))
        sampled_id = stack_has_own_site(model_stack(ctx->model, sample.stack_id)) ? sample.stack_id : sampled_id;
    int32_t place =
        sampled_id ? place_of_stack(&reader->places, sampled_id) : place_of_call(&reader->places, &call);
    struct job_process *kept = &reader->places.job->processes[process->index];
    kept->whereabouts = place;
    kept->is_in_call = is_in_call || sampled_id;
}

/* What such a process did last is not known. */
static void doubt_counts(struct job_reader *reader)
{
    struct job *job = reader->places.job;
    cursor_each(int64_t, id, processes_with_lost_calls(reader->places.ctx->store))
        if (hmget(reader->processes, id))
            job->processes[hmget(reader->processes, id)->index].ending = ENDING_LOST;
    for (ptrdiff_t i = 0; i < hmlen(reader->is_cut); i++)
        job->processes[job->members[reader->is_cut[i].key].process].ending = ENDING_LOST;
}

void job_reader_finish(struct job_reader *reader)
{
    if (reader->processes) {
        read_messages(reader);
        pastimes_read(reader);
        doubt_counts(reader);
    }
    map_each(process, reader->processes) {
        find_whereabouts(reader, process);
        arrfree(process->times);
        hmfree(process->exchange_lines);
    }
    job_places_free(&reader->places);
    hmfree(reader->processes);
    hmfree(reader->index_of_member);
    hmfree(reader->is_cut);
    arena_free(&reader->arena);
}
