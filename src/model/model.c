#include "model/model.h"

#include <ctype.h>
#include <fnmatch.h>
#include <limits.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/statistics.h"
#include "model/holdings.h"
#include "model/stored_code.h"
#include "model/tensors.h"
#include "model/test_names.h"
#include "model/windows.h"
#include "trace/frameworks.h"
#include "trace/queries/calls.h"
#include "trace/queries/messages.h"
#include "trace/queries/processes.h"

struct model {
    struct store *store;
    struct model_options options;
    struct arena arena;
    MAP_OF(struct stack *) stacks;
    MAP_OF(const struct frame *) acting_libraries; /* By stack. */
    struct test_names test_names;
    struct windows windows;
    struct curves curves;
    struct tensors tensors;
    struct holdings holdings;
    struct stored_code code;
    struct number_entry *has_unknown_order, *has_mpi, *is_rank; /* By process. */
    struct number_entry *mpi_nesting;                           /* By stack. */
};

struct model *model_create(struct store *store, const struct model_options *options)
{
    struct model *model = xcalloc(1, sizeof *model);
    *model = (struct model){store, *options, .test_names = test_names_read(store), windows_read(store), {store}};
    model->tensors.store = store;
    model->holdings.tensors = &model->tensors;
    model->code.store = store;
    int64_t process_id;
    for (struct cursor *cursor = processes_with_unknown_ordering_calls(store); cursor_next(cursor, &process_id);)
        hmput(model->has_unknown_order, process_id, true);
    cursor_each(struct communicator_row, communicator, all_communicators(store)) {
        if (communicator.transport == TRANSPORT_MPI)
            hmput(model->has_mpi, communicator.process_id, true);
        if (communicator.size > 1)
            hmput(model->is_rank, communicator.process_id, true);
    }
    return model;
}

void model_free(struct model *model)
{
    map_each(stack, model->stacks)
        arrfree(stack->frames);
    hmfree(model->stacks);
    hmfree(model->acting_libraries);
    hmfree(model->has_unknown_order);
    hmfree(model->has_mpi);
    hmfree(model->is_rank);
    hmfree(model->mpi_nesting);
    test_names_free(&model->test_names);
    windows_free(&model->windows);
    curves_free(&model->curves);
    tensors_free(&model->tensors);
    holdings_free(&model->holdings);
    stored_code_free(&model->code);
    arena_free(&model->arena);
    free(model);
}

struct store *model_store(const struct model *model)
{
    return model->store;
}

struct stored_code *model_stored_code(struct model *model)
{
    return &model->code;
}

void model_report_progress(const struct model *model, int percent)
{
    if (model->options.on_progress)
        model->options.on_progress(percent);
}

struct call model_describe(struct model *model, const struct call_row *row)
{
    int64_t process_id = store_get(model->store, thread, row->thread_id)->process_id;
    return (struct call){*row, store_get(model->store, api, row->api_id),
                         store_get(model->store, process, process_id)};
}

struct call model_call(struct model *model, int64_t call_id)
{
    return model_describe(model, store_get(model->store, call, call_id));
}

const struct call_row *model_library_call(struct model *model, int64_t parent_id)
{
    const struct call_row *outermost = store_get(model->store, call, 0);
    while (parent_id > 0) {
        const struct call_row *parent = store_get(model->store, call, parent_id);
        outermost = store_get(model->store, operand, parent->work_id)->work_id ? parent : outermost;
        parent_id = parent->parent_id < parent_id ? parent->parent_id : 0;
    }
    return outermost;
}

const struct object_row *model_object(struct model *model, int64_t object_id)
{
    return store_get(model->store, object, object_id);
}

struct tensors *model_tensors(struct model *model)
{
    return &model->tensors;
}

struct holdings *model_holdings(struct model *model)
{
    return &model->holdings;
}

static bool matches(const char *glob, const char *path)
{
    return path && (!fnmatch(glob, path, 0) || !fnmatch(glob, path_base(path), 0));
}

static void claim_own_code(const struct model *model, struct stack *stack)
{
    arr_each(frame, stack->frames)
        arr_each(glob, model->options.own_code)
            if (frame->origin != ORIGIN_CUDA &&
                (matches(*glob, frame->at.file) || matches(*glob, frame->module->path)))
                frame->origin = ORIGIN_OWN;
}

const struct stack *model_stack(struct model *model, int64_t stack_id)
{
    struct stack *stack = hmget(model->stacks, stack_id);
    if (!stack) {
        stack = arena_alloc(&model->arena, sizeof *stack);
        *stack = stack_read(model->store, stack_id);
        if (model->options.refine_stack)
            model->options.refine_stack(model->options.refine_data, stack);
        claim_own_code(model, stack);
        hmput(model->stacks, stack_id, stack);
    }
    return stack;
}

/* A line is a site. Without one, everything else that can tell two places apart has to. */
uint64_t model_site_key(struct model *model, const struct call *call)
{
    const struct stack *stack = model_stack(model, call->row.stack_id);
    const struct frame *site = stack_site(stack);
    if (site && site->at.line)
        return hash_text(site->at.line, site->at.file);
    const struct kernel_row *kernel =
        store_get(model->store, kernel, store_get(model->store, launch, call->row.work_id)->kernel_id);
    const struct range_row *range = store_get(model->store, range, call->row.range_id);
    /* "step 1" and "step 2" are one place. */
    uint64_t key = hash_without(hash_text(0, kernel->name), range->name, isdigit);
    arr_each(frame, stack->frames) {
        bool nameless_caller = site && frame > site && !site->at.function && frame->origin == ORIGIN_OWN;
        if (frame == site || nameless_caller)
            key = hash_text(hash_number(key, frame->at.module_offset), path_base(or_empty(frame->module->path)));
    }
    return key;
}

const struct frame *model_acting_library(struct model *model, const struct call *call)
{
    const struct stack *stack = model_stack(model, call->row.stack_id);
    if (call->api->action == ACTION_LAUNCH)
        return NULL;
    if (hmgeti(model->acting_libraries, call->row.stack_id) < 0)
        hmput(model->acting_libraries, call->row.stack_id, stack_acting_library(stack));
    return hmget(model->acting_libraries, call->row.stack_id);
}

uint64_t model_acting_key(struct model *model, const struct call *call)
{
    const struct frame *line = model_acting_library(model, call);
    uint64_t key = model_site_key(model, call);
    return line ? hash_text(hash_number(key, line->at.line), line->at.file ? line->at.file : line->module->path)
                : key;
}

const char *model_runtime_name(struct model *model, const struct call *call)
{
    if (call->api->layer == LAYER_RUNTIME)
        return call->api->name;
    if (call->row.runtime_api_id)
        return store_get(model->store, api, call->row.runtime_api_id)->name;
    return model_stack(model, call->row.stack_id)->runtime_api;
}

const char *model_call_name(struct model *model, const struct call *call)
{
    if (call->api->layer == LAYER_LIBRARY) /* MPI_Send has no suffix to drop. */
        return call->api->name;
    const char *name = model_runtime_name(model, call);
    name = name ? name : or_empty(call->api->name);
    /* Drop what only the ABI has: leading underscores, versions and per-thread suffixes. */
    name += strspn(name, "_");
    size_t length = strcspn(name, "_");
    return name[length] ? arena_format(&model->arena, "%.*s", (int)length, name) : name;
}

const char *model_test_of(struct model *model, const struct call *call)
{
    return test_names_find(&model->test_names, call, model_stack(model, call->row.stack_id));
}

int64_t model_window_of(struct model *model, const struct call *call)
{
    return windows_find(&model->windows, call->process->id, call->row.start_ns);
}

bool model_is_inside_mpi(struct model *model, const struct call *call)
{
    if (!model->has_mpi || call->api->layer != LAYER_DRIVER || !hmget(model->has_mpi, call->process->id))
        return false;
    /* What the CPU touches in a call that was not recorded, such as MPI_Put, has no other witness. */
    if (!call->row.parent_id && (call->api->action == ACTION_HOST_READ || call->api->action == ACTION_HOST_WRITE))
        return false;
    if (hmgeti(model->mpi_nesting, call->row.stack_id) < 0)
        hmput(model->mpi_nesting, call->row.stack_id, stack_mpi_nesting(model_stack(model, call->row.stack_id)));
    enum mpi_nesting nesting = (enum mpi_nesting)hmget(model->mpi_nesting, call->row.stack_id);
    /* A callback's waits are the program's own. Its work is on MPI's behalf, as that of a reduction is. */
    return nesting == INSIDE_MPI || (nesting == IN_MPI_CALLBACK && call->row.work_id);
}

bool model_will_trim(const struct model *model, int64_t call_id)
{
    return model->options.trim && trim_plan_deletes(model->options.trim, call_id);
}

struct cursor *model_calls(struct model *model)
{
    return model->options.trim ? calls_up_to(model->store, model->options.last_call_id)
                               : calls_in_order(model->store);
}

bool model_stack_is_librarys(struct model *model, int64_t stack_id)
{
    const struct frame *caller = stack_caller(model_stack(model, stack_id));
    return !caller || caller->origin == ORIGIN_LIBRARY;
}

bool model_made_by_library(struct model *model, const struct call *call)
{
    return model_stack_is_librarys(model, call->row.stack_id);
}

bool model_asked_by_user(struct model *model, const struct call *call)
{
    return !model_made_by_library(model, call) || stack_wraps_users_call(model_stack(model, call->row.stack_id));
}

/* If the process still runs on this host, it is in the call now. */
int64_t model_pending_ns(const struct call *call)
{
    const struct process_row *process = call->process;
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, sizeof host - 1);
    bool is_live = process->ending == ENDING_RUNNING && !strcmp(host, process->host);
    int64_t latest_ns = is_live ? greater(now_ns(), process->end_ns) : process->end_ns;
    return greater(0, add_saturated(latest_ns, -greater(0, call->row.start_ns)));
}

const struct object_row *model_running_context(struct model *model, const struct call *call)
{
    return model_object(model, call->row.stream_id ? model_object(model, call->row.stream_id)->context_id
                                                   : call->row.context_id);
}

int64_t model_primary_context(struct model *model, int64_t context_id)
{
    const struct object_row *context = model_object(model, context_id);
    return context->variant == VARIANT_GREEN && context->parent_id ? context->parent_id : context_id;
}

bool model_contexts_differ(struct model *model, int64_t context_id, int64_t other_id)
{
    const struct object_row *one = model_object(model, context_id), *other = model_object(model, other_id);
    if (!one->id || !other->id || one->device == NO_DEVICE || other->device == NO_DEVICE)
        return false;
    if (one->device != other->device)
        return true;
    /* A device has one primary context, which its green ones share; an unseen context may be either. */
    return context_id != other_id && one->variant != VARIANT_UNSEEN && other->variant != VARIANT_UNSEEN &&
           (one->variant == VARIANT_CREATED || other->variant == VARIANT_CREATED);
}

bool model_destroyed_before(struct model *model, const struct object_row *object, const struct call *call)
{
    if (!object->destroyed_call_id || object->destroyed_call_id >= call->row.id)
        return false;
    struct call destroyer = model_call(model, object->destroyed_call_id);
    return call_end_ns(&destroyer) <= call->row.start_ns;
}

bool model_is_rank(struct model *model, int64_t process_id)
{
    return hmget(model->is_rank, process_id);
}

bool model_is_exact(struct model *model, int64_t process_id)
{
    size_t count;
    const struct option_row *options = store_list(model->store, option, process_id, &count);
    for (size_t i = 0; i < count; i++)
        if (!strcmp(options[i].name, "exact"))
            return true;
    return false;
}

bool model_has_windows(struct model *model, int64_t process_id)
{
    return windows_exist(&model->windows, process_id);
}

bool model_has_spells(struct model *model, int64_t process_id)
{
    return windows_have_spells(&model->windows, process_id);
}

bool model_is_between_spells(struct model *model, const struct call *call)
{
    return windows_rest_at(&model->windows, call->process->id, call->row.start_ns);
}

bool model_may_lack_order(struct model *model, int64_t process_id)
{
    return windows_lack_value_waits(&model->windows, process_id) || hmget(model->has_unknown_order, process_id);
}

int64_t model_device_attribute(struct model *model, int64_t process_id, int64_t device, const char *name)
{
    size_t count;
    const struct attribute_row *attributes = store_list(model->store, attribute, process_id, &count);
    for (size_t i = 0; i < count; i++)
        if (attributes[i].device == device && !strcmp(attributes[i].name, name))
            return attributes[i].value;
    return -1;
}

const char *model_inventory(struct model *model, int64_t process_id, const char *name)
{
    size_t count;
    const struct inventory_row *items = store_list(model->store, inventory, process_id, &count);
    for (size_t i = 0; i < count; i++)
        if (!strcmp(items[i].name, name))
            return items[i].value;
    return NULL;
}

const char *model_variable(struct model *model, int64_t process_id, const char *name)
{
    size_t count;
    const struct variable_row *variables = store_list(model->store, variable, process_id, &count);
    for (size_t i = 0; i < count; i++)
        if (!strcmp(variables[i].name, name))
            return variables[i].value;
    return NULL;
}

int64_t model_probed_ns(struct model *model, struct curve_key key, int64_t bytes)
{
    return curves_interpolate(&model->curves, key, bytes);
}
