/* Ties the Sanitizer API's callbacks to the calls that cause them: they come on the calling thread, inside the
 * call. */
#include "shim/modes/exact/exact.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/paths.h"
#include "shim/core/session.h"
#include "shim/driver/call.h"
#include "shim/driver/driver.h"
#include "shim/driver/facts.h"
#include "shim/driver/failure.h"
#include "shim/modes/exact/gap.h"
#include "shim/modes/exact/ledgers.h"
#include "shim/modes/exact/originals.h"
#include "shim/modes/exact/preload.h"
#include "shim/modes/exact/readback.h"

static atomic_bool is_on, is_watching;
static _Atomic unsigned frees;
static Sanitizer_SubscriberHandle subscriber;

static __thread struct {
    struct account *account;
    struct pending launch;
    enum flagging flagging; /* The most that a kernel of the launch has needed. */
    struct global_name *globals;
} borrowed;

/* Returns false if there is no room. */
static bool add_node(struct pending *launch, struct node_note node)
{
    uint32_t count = launch->node_count;
    if (count >> NODE_BITS)
        return false;
    if (!(count & (count - 1))) {
        struct node_note *grown = session_needs(reallocarray(launch->nodes, count ? 2 * count : 1, sizeof *grown));
        if (!grown)
            return false;
        launch->nodes = grown;
    }
    launch->nodes[launch->node_count++] = node;
    return true;
}

static void kernel_launching(const Sanitizer_LaunchData *launch, CUgraphNode node)
{
    struct watched_kernel *kernel =
        borrowed.account ? patching_find(launch->module, launch->functionName, &borrowed.globals) : NULL;
    if (!kernel && !node)
        return;
    /* A node may run with a later node's pass, or else with that of an earlier launch. */
    union pass pass = {.word = 0};
    if (borrowed.account && (kernel || borrowed.launch.is_watched))
        pass = ledger_pass(borrowed.account, launch, kernel);
    if (pass.word) {
        borrowed.flagging = pass.as.flagging > borrowed.flagging ? pass.as.flagging : borrowed.flagging;
        pass.as.flagging = borrowed.flagging;
        pass.as.epoch = frees;
    }
    bool given = (pass.word || node) &&
                 sanitizer.sanitizerSetLaunchCallbackData(launch->hLaunch, launch->function, launch->hStream,
                                                          (void *)pass.word) == SANITIZER_SUCCESS;
    struct node_note note = {(uintptr_t)node, launch->gridId % (1 << NODE_BITS), kernel && pass.word && given,
                             kernel && kernel->hides_accesses};
    if (borrowed.account && !add_node(&borrowed.launch, note))
        borrowed.launch.is_garbled = true;
    borrowed.launch.is_watched |= note.is_watched;
}

static void on_resource(Sanitizer_CallbackId id, const void *data)
{
    const Sanitizer_ResourceContextData *context = data;
    const Sanitizer_ResourceModuleData *module = data;
    if (id == SANITIZER_CBID_RESOURCE_CONTEXT_CREATION_FINISHED) {
        patching_prepare_context(context->context);
        ledgers_context_created(context->context);
    } else if (id == SANITIZER_CBID_RESOURCE_CONTEXT_DESTROY_STARTING) {
        (void)thread_ready(); /* This thread may have made no call of its own. */
        preload_cancel();
        readback_context_ending(context->context);
    } else if (id == SANITIZER_CBID_RESOURCE_MODULE_LOADED && !ledgers_loading()) {
        patching_module_loaded(module);
        preload_note_module(module);
    } else if (id == SANITIZER_CBID_RESOURCE_MODULE_UNLOAD_STARTING) {
        preload_cancel();
        patching_module_unloading(module->module);
    }
}

static void SANITIZERAPI on_callback(void *unused, Sanitizer_CallbackDomain domain, Sanitizer_CallbackId id,
                                     const void *data)
{
    (void)unused;
    const Sanitizer_GraphNodeLaunchData *node = data;
    if (!is_on)
        return;
    if (domain == SANITIZER_CB_DOMAIN_RESOURCE)
        on_resource(id, data);
    else if (domain == SANITIZER_CB_DOMAIN_LAUNCH)
        kernel_launching(data, NULL);
    else if (node->nodeType == CU_GRAPH_NODE_TYPE_KERNEL)
        kernel_launching(&node->launchData, node->node);
}

static SanitizerResult subscribe(void)
{
    static const struct {
        Sanitizer_CallbackDomain domain;
        Sanitizer_CallbackId id;
    } wanted[] = {
        {SANITIZER_CB_DOMAIN_RESOURCE, SANITIZER_CBID_RESOURCE_CONTEXT_CREATION_FINISHED},
        {SANITIZER_CB_DOMAIN_RESOURCE, SANITIZER_CBID_RESOURCE_CONTEXT_DESTROY_STARTING},
        {SANITIZER_CB_DOMAIN_RESOURCE, SANITIZER_CBID_RESOURCE_MODULE_LOADED},
        {SANITIZER_CB_DOMAIN_RESOURCE, SANITIZER_CBID_RESOURCE_MODULE_UNLOAD_STARTING},
        {SANITIZER_CB_DOMAIN_LAUNCH, SANITIZER_CBID_LAUNCH_BEGIN},
        {SANITIZER_CB_DOMAIN_GRAPHS, SANITIZER_CBID_GRAPHS_NODE_LAUNCH_BEGIN},
    };
    SanitizerResult result = sanitizer.sanitizerSubscribe(&subscriber, on_callback, NULL);
    for (size_t i = 0; i < COUNT_OF(wanted) && result == SANITIZER_SUCCESS; i++)
        result = sanitizer.sanitizerEnableCallback(true, subscriber, wanted[i].domain, wanted[i].id);
    return result;
}

static void start(int driver_version)
{
    (void)driver_version;
    const char *problem = sanitizer_load(), *globs = getenv("CUAUDIT_EXACT_KERNELS");
    if (globs && *globs)
        emit_texts(RECORD_OPTION, NO_BODY, "exact_kernels", globs);
    patching_choose(globs);
    SanitizerResult result = problem ? SANITIZER_SUCCESS : subscribe();
    if (problem || result != SANITIZER_SUCCESS)
        exact_note_failure(problem ? problem
                                   : "the Sanitizer API refused to start, as it does beside a profiler or debugger",
                           result);
    else
        is_on = is_watching = true;
}

/* Fetches what has not been read back, and stops watching. */
static void finish(void)
{
    if (atomic_exchange(&is_watching, false))
        readback_finish();
}

/* The driver refuses CUPTI for good once the Sanitizer API has started. */
static void note_profiler(const void *entry_point)
{
    (void)entry_point;
    static atomic_bool noted;
    if (is_on && !atomic_exchange(&noted, true)) {
        int saved_errno = errno;
        dprintf(STDERR_FILENO, "cuaudit: the program's own profiler gets no GPU events under --exact\n");
        errno = saved_errno;
    }
}

static void forked(void)
{
    is_on = is_watching = false;
}

static void call_begins(const struct call *call)
{
    enum action action = apis[call->enter.api].action;
    frees += action_releases(action) && call->enter.objects[0].kind == OBJECT_ALLOCATION;
    if (action == ACTION_DESTROY && call->enter.objects[0].kind == OBJECT_EXEC)
        originals_release((CUgraphExec)call->enter.objects[0].value);
    if (!is_watching || apis[call->enter.api].layer != LAYER_DRIVER ||
        (action != ACTION_LAUNCH && action != ACTION_GRAPH_LAUNCH))
        return;
    borrowed.account = ledger_borrow((CUstream)call->enter.stream);
    borrowed.launch = (struct pending){call->enter.ticket};
    borrowed.flagging = NONE_FLAGGED;
}

static bool waits_for_work(const struct api *api)
{
    return api->action == ACTION_STREAM_SYNC || api->action == ACTION_EVENT_SYNC ||
           api->action == ACTION_CONTEXT_SYNC || (api->action == ACTION_COPY && !(api->flags & API_ASYNCHRONOUS));
}

/* No call names a global that only kernels use. Its module has been loaded by now, so asking waits for nothing. */
static void describe_globals(void)
{
    for (struct global_name *global; (global = borrowed.globals); free(global)) {
        CUdeviceptr address;
        size_t bytes;
        if (ask(find_global, &address, &bytes, global->module, global->name))
            emit_texts(RECORD_GLOBAL, (&(struct global_record){address, bytes}), global->name);
        else
            failure_skip_log();
        borrowed.globals = global->next;
    }
}

static void call_returned(const struct call *call)
{
    struct account *account = borrowed.account;
    borrowed.account = NULL;
    if (action_enqueues(apis[call->enter.api].action) && !call->result)
        preload_cancel();
    if (account) {
        describe_globals();
        ledger_return(account, (CUstream)call->enter.stream, borrowed.launch);
        readback_expect();
    }
    if (!is_watching || apis[call->enter.api].layer != LAYER_DRIVER)
        return;
    ledgers_load_harvest();
    if (status_is_sticky(call->result) && atomic_exchange(&is_watching, false))
        readback_after_fault();
    else if (waits_for_work(&apis[call->enter.api])) /* A program that finds a wrong result may abort at once. */
        readback_now();
}

static void call_ends(const struct call *call)
{
    if (is_watching && apis[call->enter.api].layer == LAYER_DRIVER &&
        apis[call->enter.api].action != ACTION_CALLBACK)
        preload_noted_modules();
}

static bool label_work(uint64_t ticket)
{
    return ticket;
}

static void note_fact(unsigned type, const void *body)
{
    const struct alias_record *exec = body;
    const struct launching_fact *launch = body;
    if (type == FACT_INSTANTIATED)
        originals_keep((CUgraphExec)exec->handle, (CUgraph)exec->original);
    else if (type == FACT_LAUNCHING && is_watching)
        preload_before_launch(launch->kernel, (CUstream)launch->stream);
}

static void *redirect(const struct call *call, void *real)
{
    if (call->enter.api != API_cuGraphDestroy)
        return real;
    return originals_destroyer((CUgraph)call->enter.objects[0].value, real);
}

/* A harvest waits for its kernel at the head of a hardware queue, and would hold up the streams that share it. */
static void loaded(void)
{
    if (!variable_is_set(exact_mode.variable) || getenv("CUDA_DEVICE_MAX_CONNECTIONS"))
        return;
    set_variable_at_load("CUDA_DEVICE_MAX_CONNECTIONS", "32", false);
    /* Copies keep their usual number of queues, since each takes time to make. */
    set_variable_at_load("CUDA_DEVICE_MAX_COPY_CONNECTIONS", "8", false);
}

const struct part exact_mode = {
    .variable = "CUAUDIT_EXACT",
    .option = "exact",
    .needs = NEEDS_QUERIES | NEEDS_EARLY_START,
    .process.loaded = loaded,
    .process.profiler_starts = note_profiler,
    .process.forked = forked,
    .recording.driver_ready = start,
    .recording.exiting = finish,
    .recording.label_work = label_work,
    .recording.call_begins = call_begins,
    .recording.call_returned = call_returned,
    .recording.call_ends = call_ends,
    .recording.fact = note_fact,
    .recording.redirect = redirect,
};
