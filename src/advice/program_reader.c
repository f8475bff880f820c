#include "advice/program_reader.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>

#include "advice/capacity.h"
#include "advice/markers.h"
#include "advice/pace/pacing.h"
#include "advice/program_finish.h"
#include "base/hash.h"
#include "cuda/memory_use.h"
#include "effects/evidence.h"
#include "order/classify.h"
#include "trace/frameworks.h"

enum {
    MOST_STEPS_IN_ALL = 8 * STRETCH_STEPS,
    FILLING_BYTES = 4 << 20 /* A local copy or memset of this size takes the GPU's whole bandwidth. */
};

struct shares {
    uint64_t key;
    float room, load;
};

/* What one stack says of all its calls. */
struct stack_traits {
    int64_t key;
    bool is_known, sets_up, is_around_model, is_python, is_explicit;
    bool has_line, is_borrowed, has_own_site; /* Of its site. */
};

/* One process. Each map gives an index, from 1. Sites keep theirs from one stretch to the next. */
struct reading {
    struct program program; /* The stretch at hand. It comes first, so that it leads to the rest. */
    struct number_entry *site_of, *site_of_stack, *stream_of, *context_of, *thread_of, *event_of;
    struct markers markers;
    struct latencies latencies;
};

struct program_reader {
    struct analysis *analysis;
    struct model *model;
    struct pace *pace;
    struct typical typical;
    struct finisher finisher;
    MAP_OF(struct reading *) readings;
    int64_t step_count;
    struct stack_traits *traits;
    struct shares *shares;
    struct arena arena;
};

static const struct reach unknown_reach = {.is_unknown = true};

struct program_reader *program_reader_create(struct analysis *analysis, struct pace *pace, program_visitor *visit,
                                             void *data)
{
    struct program_reader *reader = xcalloc(1, sizeof *reader);
    *reader = (struct program_reader){analysis, analysis_model(analysis), pace, {visit, data}, {analysis}};
    pace_begin_trace(pace);
    return reader;
}

static struct reading *reading_of(struct program *program)
{
    return (struct reading *)program;
}

static void begin_stretch(struct program_reader *reader, struct program *program, const struct process_row *process,
                          int64_t window)
{
    *program = (struct program){
        reader->model,           process,
        .sites = program->sites, .weight = 1,
        .window = window,        .has_edges = program->has_edges || model_has_windows(reader->model, process->id)};
    program->latencies = &reading_of(program)->latencies;
    arrput(program->steps, (struct step){0});
    if (!program->sites)
        arrput(program->sites, (struct site_facts){0});
    arrput(program->streams, (struct stream_facts){0});
    arrput(program->context_ids, 0);
    arrput(program->thread_ids, 0);
    arrput(program->context_devices, NO_DEVICE);
}

/* Returns the stretch, with a copy of the sites. */
static struct program take_stretch(struct program_reader *reader, struct reading *reading, bool is_last)
{
    reading->program.has_edges |= !is_last;
    struct program stretch = reading->program;
    reading->program = (struct program){.sites = stretch.sites, .has_edges = stretch.has_edges};
    stretch.sites = NULL;
    arr_each(site, reading->program.sites)
        arrput(stretch.sites, *site);
    hmfree(reading->stream_of);
    hmfree(reading->context_of);
    hmfree(reading->thread_of);
    hmfree(reading->event_of);
    reader->step_count -= arrlen(stretch.steps) - 1;
    return stretch;
}

/* Ends the stretch of one process, or of all if `only` is NULL. */
static void end_stretches(struct program_reader *reader, struct reading *only, bool is_last)
{
    struct program *stretches = NULL;
    if (only)
        arrput(stretches, take_stretch(reader, only, is_last));
    for (ptrdiff_t i = 0; !only && i < hmlen(reader->readings); i++)
        if (reader->readings[i].value->program.steps)
            arrput(stretches, take_stretch(reader, reader->readings[i].value, is_last));
    programs_finish(&reader->finisher, stretches);
    arr_each(stretch, stretches) {
        pace_add_stretch(reader->pace, stretch);
        typical_add(&reader->typical, stretch);
    }
    arrfree(stretches);
}

/* A stretch ends before a launch if it can, so that a copy stays with its wait. */
static struct program *stretch_for(struct program_reader *reader, const struct call *call, int64_t window)
{
    struct reading *reading = map_state(&reader->arena, reader->readings, call->process->id);
    struct program *program = &reading->program;
    int64_t slack = action_is_timed(call->api->action) ? 0 : STRETCH_STEPS / 8;
    bool is_resting = model_is_between_spells(reader->model, call);
    bool is_past_edge = window != program->window || is_resting != program->is_between_spells;
    if (reader->step_count >= MOST_STEPS_IN_ALL + slack)
        end_stretches(reader, NULL, false);
    else if (program->steps && (is_past_edge || arrlen(program->steps) >= STRETCH_STEPS + slack))
        end_stretches(reader, reading, false);
    if (!program->steps)
        begin_stretch(reader, program, call->process, window);
    program->is_between_spells = is_resting;
    return program;
}

static int32_t index_in(struct number_entry **map, uint64_t key, int32_t *count)
{
    if (!hmget(*map, key))
        hmput(*map, key, ++*count);
    return (int32_t)hmget(*map, key);
}

static int32_t context_of(struct program_reader *reader, struct program *program, int64_t id)
{
    const struct object_row *context = model_object(reader->model, id);
    uint64_t key = id;
    if (id && !hmget(reading_of(program)->context_of, key)) {
        hmput(reading_of(program)->context_of, key, arrlen(program->context_devices));
        arrput(program->context_ids, id);
        arrput(program->context_devices, context->device);
        program->order_incomplete |= context->variant == VARIANT_GREEN;
    }
    return (int32_t)hmget(reading_of(program)->context_of, key);
}

static int32_t stream_of(struct program_reader *reader, struct program *program, int64_t id)
{
    const struct object_row *row = model_object(reader->model, id);
    enum stream_kind kind = stream_kind_of(row->variant, row->flags);
    uint64_t key = kind == STREAM_LEGACY_DEFAULT ? row->context_id : id;
    if (!hmget(reading_of(program)->stream_of, key)) {
        struct stream_facts stream = {context_of(reader, program, row->context_id), kind};
        hmput(reading_of(program)->stream_of, key, arrlen(program->streams));
        arrput(program->streams, stream);
        program->order_incomplete |= kind == STREAM_UNSEEN;
    }
    return (int32_t)hmget(reading_of(program)->stream_of, key);
}

static bool names_a_wait(const char *text)
{
    return text && (strstr(text, "synchronize") || strstr(text, "wait_"));
}

static struct stack_traits traits_of(struct program_reader *reader, const struct call *call)
{
    struct stack_traits traits = hmgets(reader->traits, call->row.stack_id);
    if (traits.is_known)
        return traits;
    const struct stack *stack = model_stack(reader->model, call->row.stack_id);
    const struct frame *site = stack_site(stack);
    traits = (struct stack_traits){call->row.stack_id,
                                   .is_known = true,
                                   .sets_up = stack_sets_up(stack),
                                   .is_around_model = stack_is_around_model(stack),
                                   .is_python = site && frame_is_python(site),
                                   .has_line = site && site->at.line,
                                   .is_borrowed = stack_borrowed(stack, site),
                                   .has_own_site = stack_has_own_site(stack)};
    /* A framework makes waits of its own, which the user cannot take out. */
    traits.is_explicit =
        !model_made_by_library(reader->model, call) || (traits.is_python && names_a_wait(site->at.source));
    hmputs(reader->traits, traits);
    return traits;
}

static int32_t site_of(struct program_reader *reader, struct program *program, const struct call *call,
                       const struct step *step, struct stack_traits traits)
{
    uint64_t seed = hash_number(program->process->id, step->kind),
             quick_key = hash_number(seed, call->row.stack_id);
    int32_t index = (int32_t)hmget(reading_of(program)->site_of_stack, quick_key);
    int64_t kernel_id = step->kind == STEP_KERNEL ? step->object_id : 0;
    if (!index) {
        /* A line that has a function compiled also runs it. */
        uint64_t place =
            hash_number(model_acting_key(reader->model, call), traits.sets_up << CHAR_BIT | step->kind);
        uint64_t key = hash_number(seed, (int64_t)place);
        if (!hmget(reading_of(program)->site_of, key)) {
            hmput(reading_of(program)->site_of, key, arrlen(program->sites));
            arrput(program->sites,
                   ((struct site_facts){call->row.stack_id, kernel_id, place, .is_set_up = traits.sets_up,
                                        .is_own = traits.has_own_site && !traits.sets_up,
                                        .is_python = traits.is_python}));
        }
        index = (int32_t)hmget(reading_of(program)->site_of, key);
        if (traits.has_line)
            hmput(reading_of(program)->site_of_stack, quick_key, index);
    }
    struct site_facts *site = &program->sites[index];
    site->is_mixed |= site->kernel_id != kernel_id || traits.is_borrowed ||
                      (site->stack_id != call->row.stack_id && step->kind == STEP_KERNEL && !step->is_explicit);
    site->computes |= step->kind == STEP_KERNEL && !step_is_collective(step);
    site->most_load = step->load > site->most_load ? step->load : site->most_load;
    return index;
}

static void add_shares(struct program_reader *reader, const struct call *call, int64_t work_id, struct step *step)
{
    struct shares shares = hmgets(reader->shares, work_id);
    if (!shares.key) {
        struct step alone = {0};
        measure_launch(reader->model, call, work_id, &alone);
        shares = (struct shares){work_id, alone.room, alone.load};
        if (hmlen(reader->shares) > store_cache_limit(model_store(reader->model)))
            hmfree(reader->shares);
        hmputs(reader->shares, shares);
    }
    step->room = shares.room > step->room ? shares.room : step->room;
    step->load = shares.load > step->load ? shares.load : step->load;
}

static void describe_kernel(struct program_reader *reader, struct program *program, const struct call *call,
                            struct step *step)
{
    const struct launch_row *launch = store_get(model_store(reader->model), launch, call->row.work_id);
    step->object_id = launch->kernel_id;
    add_shares(reader, call, call->row.work_id, step);
    program->order_incomplete |= launch->programmatic_event_id || launch->completion_event_id;
}

static void describe_graph(struct program_reader *reader, struct program *program, const struct call *call,
                           struct step *step)
{
    const struct node_row *nodes = analysis_exec_nodes(reader->analysis, call->row.object_id);
    step->reach = reach_of_graph(analysis_evidence(reader->analysis), nodes);
    arr_each(node, nodes) {
        if (node->type == NODE_KERNEL)
            add_shares(reader, call, node->work_id, step);
        program->order_incomplete |= node->type == NODE_EVENT_RECORD || node->type == NODE_EVENT_WAIT;
    }
    step->room = 0; /* Other work gets in between its nodes. */
}

static bool reaches(struct analysis *analysis, int64_t from_id, int64_t to_id, int64_t address)
{
    struct model *model = analysis_model(analysis);
    const struct object_row *from = model_object(model, from_id);
    struct object_row context = *model_object(model, from->context_id);
    context.device = from->device;
    return analysis_can_reach(analysis, &context, model_object(model, to_id), address);
}

static void describe_peer_copy(struct analysis *analysis, struct program *program, const struct copy_row *copy,
                               struct step *step)
{
    struct model *model = program->model;
    size_t count;
    const struct peer_row *peers = store_list(model_store(model), peer, program->process->id, &count);
    for (const struct peer_row *peer = peers; peer < peers + count; peer++)
        step->is_staged |=
            peer->device == copy->source_device && peer->peer == copy->target_device && peer->can_access;
    step->is_staged &= !reaches(analysis, copy->source_object_id, copy->target_object_id, copy->target_address) &&
                       !reaches(analysis, copy->target_object_id, copy->source_object_id, copy->source_address);
    char name[48];
    snprintf(name, sizeof name, "native_atomics_%" PRId64, copy->target_device);
    step->has_fast_link = model_device_attribute(model, program->process->id, copy->source_device, name) > 0;
    step->route = ROUTE_PEER;
}

static bool on_gpu(enum memory_class class)
{
    return class == MEMORY_DEVICE || class == MEMORY_ARRAY;
}

static void describe_transfer(struct analysis *analysis, struct program *program, const struct call *call,
                              struct step *step)
{
    struct store *store = model_store(program->model);
    size_t count = 0;
    const struct copy_row *copy =
        step->kind == STEP_COPY ? store_list(store, copy, call->row.work_id, &count) : NULL;
    const struct memset_row *set = store_get(store, memset, count ? 0 : call->row.work_id);
    step->bytes = multiply_saturated(set->width, set->height);
    for (size_t i = 0; i < count; i++)
        step->bytes = add_saturated(step->bytes, copy_bytes(&copy[i]));
    if (count && memory_is_on_host(copy->source_class) && on_gpu(copy->target_class))
        step->route = ROUTE_UPLOAD;
    else if (count && on_gpu(copy->source_class) && memory_is_on_host(copy->target_class))
        step->route = ROUTE_DOWNLOAD;
    else if (count && copy->source_device >= 0 && copy->target_device >= 0 &&
             copy->source_device != copy->target_device)
        describe_peer_copy(analysis, program, copy, step);
    if (count) {
        step->device = (int16_t)(step->route == ROUTE_UPLOAD ? copy->target_device : copy->source_device);
        step->peer = (int16_t)copy->target_device;
    }
    step->is_pageable =
        count && step->route && (copy->source_class == MEMORY_PAGEABLE || copy->target_class == MEMORY_PAGEABLE);
    if (step->route)
        step->room = step->load = step->bytes > SMALL_COPY_BYTES; /* Smaller ones need no copy engine. */
    else
        step->load = step->bytes < FILLING_BYTES ? (float)step->bytes / FILLING_BYTES : 1;
}

static enum step_kind kind_of(enum action action)
{
    switch (action) {
    case ACTION_LAUNCH:
        return STEP_KERNEL;
    case ACTION_COPY:
        return STEP_COPY;
    case ACTION_MEMSET:
        return STEP_MEMSET;
    case ACTION_GRAPH_LAUNCH:
        return STEP_GRAPH;
    case ACTION_EVENT_RECORD:
        return STEP_RECORD;
    case ACTION_STREAM_WAIT:
        return STEP_EVENT_WAIT;
    case ACTION_STREAM_SYNC:
    case ACTION_EVENT_SYNC:
    case ACTION_CONTEXT_SYNC:
        return STEP_SYNC;
    case ACTION_STREAM_QUERY:
    case ACTION_EVENT_QUERY:
        return STEP_POLL;
    case ACTION_EVENT_ELAPSED:
        return STEP_TIMER;
    case ACTION_ALLOCATE:
        return STEP_ALLOCATE;
    case ACTION_FREE:
        return STEP_FREE;
    default:
        return action_enqueues(action) ? STEP_STREAM_OP : STEP_OTHER;
    }
}

static void describe_work(struct program_reader *reader, struct program *program, const struct call *call,
                          struct step *step)
{
    enum action action = call->api->action;
    struct evidence *evidence = analysis_evidence(reader->analysis);
    const struct object_row *object = model_object(reader->model, call->row.object_id);
    if (action == ACTION_ALLOCATE || action == ACTION_ALLOCATE_ASYNC)
        step->object_id = call->row.created_id;
    if (step->kind <= STEP_MEMSET)
        step->reach = reach_of_call(evidence, call);
    else if (step->object_id &&
             (action == ACTION_FREE || action == ACTION_FREE_ASYNC || action == ACTION_ALLOCATE_ASYNC))
        step->reach = reach_of_allocation(evidence, step->object_id);
    else if (step->kind == STEP_STREAM_OP ||
             (step->kind <= STEP_SYNC && object->kind == OBJECT_EVENT && event_is_interprocess(object->flags)))
        step->reach = &unknown_reach;

    step->loads_code = action == ACTION_CREATE && api_loads_code(call->api->name);
    if (step->kind == STEP_KERNEL)
        describe_kernel(reader, program, call, step);
    else if (step->kind == STEP_GRAPH)
        describe_graph(reader, program, call, step);
    else if (step_runs_on_gpu(step))
        describe_transfer(reader->analysis, program, call, step);
    else if (object->kind == OBJECT_EVENT)
        step->event = index_in(&reading_of(program)->event_of, object->id, &program->event_count);
}

static bool is_in_other_contexts(struct model *model, const struct open_call *open, const struct step *step)
{
    int64_t ids[2], own_id = model_running_context(model, &open->call)->id;
    if (!open->class.spans_contexts)
        return false;
    contexts_spanned_by(model, &open->call, ids);
    return step->route == ROUTE_PEER || (ids[0] && ids[0] != own_id) || (ids[1] && ids[1] != own_id);
}

/* A timer and the start of a host function only show that work has finished: neither holds the host until it has.
 */
static void describe_order(struct program_reader *reader, struct program *program, struct step *step)
{
    const struct open_call *open = analysis_open_call(reader->analysis);
    struct call_class class = open->class;
    step->grade = class.grade;
    step->awaits = step->kind == STEP_TIMER || class.awaits == AWAITS_HOST_FUNCTION ? AWAITS_NOTHING : class.awaits;
    if (step->awaits == AWAITS_CONTEXT)
        step->context = context_of(reader, program, open->context_id);
    else if (step->awaits && !step_is_in_stream(step))
        step->context = context_of(reader, program, open->call.row.context_id);
    /* A step is in one stream, and orders no other. */
    program->order_incomplete |= is_in_other_contexts(reader->model, open, step) ||
                                 class.submits == SUBMITS_CONTEXT_RECORD || class.submits == SUBMITS_CONTEXT_WAIT;
}

void program_reader_add(struct program_reader *reader, const struct call *call)
{
    bool is_mpi = call_is_mpi(call);
    if ((call->api->layer != LAYER_DRIVER && !is_mpi) || !call_returned(call) ||
        call->row.result == STATUS_NOT_READY || call->api->action == ACTION_QUERY ||
        model_is_inside_mpi(reader->model, call))
        return;
    int64_t window = model_window_of(reader->model, call);
    if (!window)
        return;
    struct program *program = stretch_for(reader, call, window);
    struct step step = {
        call->row.id, call->row.start_ns, call_end_ns(call),  NO_TIME,
        NO_TIME,      .queue = -1,        .kind = STEP_OTHER, .is_blocking = !call->api->asynchronous};
    step.stack_id = call->row.stack_id;
    int32_t thread_count = (int32_t)arrlen(program->thread_ids) - 1;
    step.thread = index_in(&reading_of(program)->thread_of, call->row.thread_id, &thread_count);
    if (step.thread == arrlen(program->thread_ids))
        arrput(program->thread_ids, call->row.thread_id);
    struct stack_traits traits = traits_of(reader, call);
    if (call_took_effect(call)) {
        step.kind = kind_of(call->api->action);
        step.object_id = call->row.object_id;
        step.other_id = call->row.other_id;
        step.is_explicit = traits.is_explicit && !starts_with(call->api->name, "cuaudit");
        if (step_is_in_stream(&step) || (call->row.stream_id && step.kind <= STEP_POLL))
            step.stream = stream_of(reader, program, call->row.stream_id);
        describe_work(reader, program, call, &step);
        describe_order(reader, program, &step);
    }
    step.is_around_model = traits.is_around_model;
    step.is_mpi = is_mpi;
    step.is_callback = call->api->action == ACTION_CALLBACK;
    if (is_mpi && call->row.work_id)
        step.reach = &effects_of_work(analysis_evidence(reader->analysis), work_of_mpi_call(call))->reach;
    step.reach = step.reach ? program_keep_reach(program, step.reach) : NULL;
    step.site = site_of(reader, program, call, &step, traits);
    /* An autotuner's trials, and the uploads of weights or of a library's tables, are no loop of the program's. */
    const struct site_facts *site = &program->sites[step.site];
    if (site->is_own || (!site->is_set_up && step.kind != STEP_COPY && step.kind != STEP_MEMSET))
        markers_mark(&reading_of(program)->markers, reader->model, call, &step);
    arrput(program->steps, step);
    reader->step_count++;
}

void program_reader_finish(struct program_reader *reader)
{
    end_stretches(reader, NULL, true);
    typical_finish(&reader->typical);
    map_each(reading, reader->readings) {
        program_free(&reading->program);
        hmfree(reading->site_of);
        hmfree(reading->site_of_stack);
    }
    hmfree(reader->readings);
    hmfree(reader->traits);
    hmfree(reader->shares);
    finisher_free(&reader->finisher);
    arena_free(&reader->arena);
    free(reader);
}

static void visit_call(const struct call *call, void *reader)
{
    program_reader_add(reader, call);
}

void programs_read(struct analysis *analysis, struct pace *pace, program_visitor *visit, void *data)
{
    struct program_reader *reader = program_reader_create(analysis, pace, visit, data);
    analysis_run(analysis, &(struct analysis_visitor){visit_call, .data = reader});
    program_reader_finish(reader);
}
