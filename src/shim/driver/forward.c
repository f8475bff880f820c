#include "shim/driver/forward.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "shim/core/arch.h"
#include "shim/core/binding.h"
#include "shim/core/hooks.h"
#include "shim/core/libraries.h"
#include "shim/core/session.h"
#include "shim/driver/call.h"
#include "shim/driver/capture.h"

struct thunk {
    void *_Atomic target; /* Published last. */
    unsigned api;         /* An index in `apis` or in the spool's table alone, or LIBRARY_FLAG and a function. */
    char *name;           /* Of an unknown entry point. */
};

static struct thunk thunk_slots[THUNK_COUNT];
static atomic_uint thunk_count;

static void *claim_thunk(unsigned api, const char *name, void *target)
{
    for (unsigned i = 0; i < thunk_count && i < THUNK_COUNT; i++)
        if (thunk_slots[i].target == target && (name ? !!thunk_slots[i].name : thunk_slots[i].api == api))
            return (void *)thunks[i];
    if (name)
        api = api_claim_index();
    unsigned index = !name || api < SPOOL_MAX_APIS ? thunk_count++ : THUNK_COUNT;
    if (index >= THUNK_COUNT || (name && !(thunk_slots[index].name = strdup(name))))
        return target;
    thunk_slots[index].api = api;
    thunk_slots[index].target = target;
    return (void *)thunks[index];
}

void *forward_thunk(unsigned api, void *target)
{
    return claim_thunk(api, NULL, target);
}

void *forward_library_thunk(unsigned function, void *target)
{
    return claim_thunk(LIBRARY_FLAG | function, NULL, target);
}

void *forward_unknown_thunk(const char *name, void *target)
{
    return claim_thunk(0, name ? name : "", target);
}

static void count_unknown_call(const struct thunk *thunk)
{
    if (!thread_ready())
        return;
    if (!spool.header->apis[thunk->api].defined)
        spool_define_api(&spool, thunk->api, thunk->name, LAYER_DRIVER, ACTION_UNKNOWN, false);
    spool_count(&this_thread.cursor, thunk->api);
    capture_note_unknown_call(thunk->name);
}

/* Without the shim's export, the loader would have ended the program or left a weak reference null. */
static __attribute__((cold)) int answer_undefined_call(unsigned api)
{
    static atomic_bool is_noted[API_COUNT];
    if (session_is_recording() && thread_ready() && !atomic_exchange(&is_noted[api], true)) {
        char reason[256];
        snprintf(reason, sizeof reason, "no loaded library defines %s, so its calls did nothing and returned %d",
                 apis[api].name, STATUS_NOT_FOUND);
        emit_gap(GAP_UNDECODED, 1, reason);
    }
    return STATUS_NOT_FOUND;
}

static uint64_t forward_driver_call(unsigned api, void *target, const uint64_t *registers, const uint64_t *stack)
{
    struct call call;
    if (!call_begin(&call, api))
        return arch_call(target, registers, stack, apis[api].stack_words);
    call_enter(&call);
    call_return(&call, (int)arch_call(target, registers, stack, apis[api].stack_words));
    return call_end(&call);
}

struct runtime_call {
    unsigned api, outer_api;
    uint32_t failures;
    int64_t start_ns;
};

/* The driver calls that it makes carry its name. It gets a row of its own only if it or one of them failed. */
static inline struct runtime_call runtime_call_begin(unsigned api)
{
    struct runtime_call call = {api, this_thread.runtime_api, this_thread.failures, logs_all_calls ? now_ns() : 0};
    if (call.outer_api == NO_API)
        this_thread.runtime_start_ns = call.start_ns;
    this_thread.runtime_api = api;
    return call;
}

static inline void runtime_call_end(struct runtime_call call, int result)
{
    this_thread.runtime_api = call.outer_api;
    if ((result && result != STATUS_NOT_READY) || this_thread.failures != call.failures || call.start_ns)
        call_log_runtime(call.api, call.start_ns ? call.start_ns : this_thread.runtime_start_ns, result);
    else
        spool_count(&this_thread.cursor, call.api);
}

static uint64_t forward_runtime_call(unsigned api, void *target, const uint64_t *registers, const uint64_t *stack)
{
    struct runtime_call call = runtime_call_begin(api);
    uint64_t value = arch_call(target, registers, stack, apis[api].stack_words);
    runtime_call_end(call, apis[api].flags & API_RETURNS_STATUS ? (int)value : 0);
    return value;
}

uint64_t forward_short_stub(uint64_t a, uint64_t b, uint64_t c, uint64_t d, uint64_t e, uint32_t id)
{
    unsigned api = id & ((1 << VERSION_SHIFT) - 1);
    uint64_t (*target)(uint64_t, uint64_t, uint64_t, uint64_t, uint64_t) =
        binding_target(api, id >> VERSION_SHIFT, __builtin_return_address(0));
    if (!target)
        return answer_undefined_call(api);
    if (!thread_ready())
        return target(a, b, c, d, e);
    struct runtime_call call = runtime_call_begin(api);
    uint64_t value = target(a, b, c, d, e);
    runtime_call_end(call, (int)value);
    return value;
}

static struct outcome route_profiler_call(void *target)
{
    if (!this_thread.busy)
        run_process_hooks(profiler_starts, target);
    for (const struct part *const *part = all_parts; *part; part++)
        if ((*part)->process.withholds_profiler_call && (*part)->process.withholds_profiler_call(target))
            return (struct outcome){0};
    return (struct outcome){.jump = target};
}

struct outcome forward_stub(uint32_t id, const uint64_t registers[ARGUMENT_REGISTERS], const uint64_t *stack,
                            const void *caller)
{
    const struct thunk *thunk = id & THUNK_FLAG ? &thunk_slots[id & ~THUNK_FLAG] : NULL;
    if (thunk && thunk->name) {
        count_unknown_call(thunk);
        return (struct outcome){.jump = thunk->target};
    }
    if ((thunk ? thunk->api : id) & LIBRARY_FLAG)
        return thunk ? library_route_to(thunk->api & ~LIBRARY_FLAG, thunk->target)
                     : library_route(id & ~LIBRARY_FLAG, caller);
    unsigned api = thunk ? thunk->api : id & ((1 << VERSION_SHIFT) - 1);
    void *target = thunk ? thunk->target : binding_target(api, id >> VERSION_SHIFT, caller);
    if (!target)
        return (struct outcome){.value = answer_undefined_call(api)};
    struct outcome jump = {.jump = target};
    if (apis[api].layer == LAYER_CUPTI)
        return route_profiler_call(target);
    if (((apis[api].flags & API_REGISTRATION) && !session_is_recording()) || !thread_ready())
        return jump;
    if (apis[api].route == ROUTE_JUMP || (apis[api].flags & API_REGISTRATION)) {
        spool_count(&this_thread.cursor, api);
        return jump;
    }
    return (struct outcome){.value = apis[api].layer == LAYER_DRIVER
                                         ? forward_driver_call(api, target, registers, stack)
                                         : forward_runtime_call(api, target, registers, stack)};
}
