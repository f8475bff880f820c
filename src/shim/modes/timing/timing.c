#include "shim/modes/timing/timing.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/paths.h"
#include "shim/core/image.h"
#include "shim/core/session.h"
#include "shim/driver/capture.h"
#include "shim/driver/window.h"
#include "shim/modes/exact/exact.h"
#include "shim/modes/timing/activities.h"
#include "shim/modes/timing/correlation.h"
#include "shim/modes/timing/spells.h"

enum state {
    TIMING_NEW,
    TIMING_STARTING,
    TIMING_ON,
    TIMING_OVER
};

static const CUpti_ActivityKind gpu_kinds[] = {CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, CUPTI_ACTIVITY_KIND_MEMCPY,
                                               CUPTI_ACTIVITY_KIND_MEMCPY2, CUPTI_ACTIVITY_KIND_MEMSET};

static _Atomic enum state state;
static atomic_bool program_profiles;
/* A graph that has been timed whole faults at its next launch once CUPTI is gone. */
static atomic_bool cupti_must_stay;
static bool is_wanted, is_light, times_whole_graphs;
/* While CUPTI is attached, it may rest outside a window or a spell. The lock is held to change that. */
static atomic_bool is_resting;
static pthread_mutex_t rest_lock = PTHREAD_MUTEX_INITIALIZER;
/* Keeps the program's other threads out of CUPTI until one has taken it over. */
static pthread_mutex_t handover_lock = PTHREAD_MUTEX_INITIALIZER;

static CUptiResult switch_records(bool enable)
{
    CUptiResult result = CUPTI_SUCCESS;
    for (size_t i = 0; i < COUNT_OF(gpu_kinds) && (!enable || result == CUPTI_SUCCESS); i++)
        result = (enable ? cupti.cuptiActivityEnable : cupti.cuptiActivityDisable)(gpu_kinds[i]);
    if (!enable || result == CUPTI_SUCCESS)
        correlation_switch(enable);
    return result;
}

/* CUPTI clears the buffers itself unless it is told that they come zeroed, which a later client's may not. */
static void promise_zeroed_buffers(uint8_t are_zeroed)
{
    cupti.cuptiActivitySetAttribute(CUPTI_ACTIVITY_ATTR_ZEROED_OUT_ACTIVITY_BUFFER, &(size_t){sizeof are_zeroed},
                                    &are_zeroed);
}

static void detach(void)
{
    pthread_mutex_lock(&rest_lock);
    switch_records(false);
    pthread_mutex_unlock(&rest_lock);
    if (times_whole_graphs)
        cupti.cuptiActivityDisable(CUPTI_ACTIVITY_KIND_GRAPH_TRACE);
    if (logs_all_calls)
        cupti.cuptiActivityDisable(CUPTI_ACTIVITY_KIND_RUNTIME);
    cupti.cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
    promise_zeroed_buffers(false);
    correlation_unsubscribe();
}

/* Returns why it could not, or NULL. */
static const char *attach(int driver_version)
{
    static const char HAS_OWN_PROFILER[] = "the program runs a profiler of its own, and CUPTI serves only one";
    static char refusal[96];
    if (part_is_on(&exact_mode))
        return "--exact cannot run beside CUPTI, so the timing rules are off";
    if (!is_wanted)
        return "timing was switched off";
    if (program_profiles || getenv("CUDA_INJECTION64_PATH"))
        return HAS_OWN_PROFILER;
    const char *problem = cupti_load(driver_version);
    if (problem)
        return problem;

    CUptiResult result = correlation_subscribe();
    if (result == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED)
        return HAS_OWN_PROFILER;
    if (result == CUPTI_SUCCESS)
        result = cupti.cuptiActivityRegisterCallbacks(activities_lend_buffer, activities_take_buffer);
    promise_zeroed_buffers(true);
    if (result == CUPTI_SUCCESS)
        result = switch_records(true);
    /* It has to be on before a graph is instantiated. Switching it on later crashes the process. */
    if (result == CUPTI_SUCCESS && times_whole_graphs) {
        result = cupti.cuptiActivityEnable(CUPTI_ACTIVITY_KIND_GRAPH_TRACE);
        cupti_must_stay = result == CUPTI_SUCCESS;
    }
    if (result == CUPTI_SUCCESS && logs_all_calls)
        result = cupti.cuptiActivityEnable(CUPTI_ACTIVITY_KIND_RUNTIME);
    if (result != CUPTI_SUCCESS) {
        snprintf(refusal, sizeof refusal, "CUPTI refused to trace, with error %d", (int)result);
        detach();
        return refusal;
    }
    spells_begin();
    return NULL;
}

/* CUPTI stays attached while it rests. Attaching and detaching each wait for all the GPU's work, and detaching
 * crashes a process whose other threads use CUDA. */
static void rest_if_due(void)
{
    static atomic_bool was_shut;
    bool is_shut = !window_is_open();
    if (is_shut != was_shut && atomic_exchange(&was_shut, is_shut) && !is_shut)
        spells_restart();
    bool is_due = is_shut || (is_light && !spell_is_on());
    if (is_due == is_resting || captures_may_be_open())
        return;
    pthread_mutex_lock(&rest_lock);
    if (is_due != is_resting && state == TIMING_ON) {
        switch_records(!is_due);
        static bool is_between_spells;
        if (is_between_spells != (is_due && !is_shut)) {
            is_between_spells = !is_between_spells;
            emit_gap(is_between_spells ? GAP_UNTIMED : GAP_TIMED, 0, "");
        }
        is_resting = is_due;
    }
    pthread_mutex_unlock(&rest_lock);
}

bool timing_is_resting(void)
{
    return atomic_load_explicit(&is_resting, memory_order_relaxed);
}

static bool label_work(uint64_t ticket)
{
    if (atomic_load_explicit(&state, memory_order_acquire) != TIMING_ON)
        ticket = 0;
    if (ticket && (is_light || window_is_set))
        rest_if_due();
    if (timing_is_resting())
        ticket = 0;
    correlation_label(ticket);
    return ticket;
}

static void start(int driver_version)
{
    if (!atomic_compare_exchange_strong(&state, &(enum state){TIMING_NEW}, TIMING_STARTING))
        return;
    const char *problem = attach(driver_version);
    if (problem)
        emit_gap(GAP_NO_TIMING, 0, problem);
    state = problem ? TIMING_OVER : TIMING_ON;
}

/* Fetches the records that CUPTI still holds. It does not wait for the GPU. */
static void finish(void)
{
    if (atomic_compare_exchange_strong(&state, &(enum state){TIMING_ON}, TIMING_OVER))
        cupti.cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
}

static bool is_in_our_cupti(const void *entry_point)
{
    struct image ours;
    return image_at(cupti.cuptiFinalize, &ours) && image_holds(&ours, entry_point);
}

static void hand_over(const void *entry_point, bool is_recorded)
{
    detach();
    /* A second copy of CUPTI cannot attach while the first still holds the driver. */
    if (!cupti_must_stay && !is_in_our_cupti(entry_point))
        cupti.cuptiFinalize();
    if (is_recorded)
        emit_gap(GAP_NO_TIMING, 0, "the program started a profiler of its own, so GPU times end there");
}

static void step_aside(const void *entry_point)
{
    program_profiles = true;
    for (int waited_ms = 0; state == TIMING_STARTING && waited_ms < 5000; waited_ms++)
        sleep_ms(1);
    if (!correlation_is_subscribed())
        return;
    int saved_errno = errno;
    bool is_recorded = thread_ready();
    this_thread.busy = true;
    pthread_mutex_lock(&handover_lock);
    if (atomic_compare_exchange_strong(&state, &(enum state){TIMING_ON}, TIMING_OVER))
        hand_over(entry_point, is_recorded);
    else if (state == TIMING_OVER && is_in_our_cupti(entry_point)) /* At exit, or in a forked child. */
        correlation_unsubscribe();
    pthread_mutex_unlock(&handover_lock);
    this_thread.busy = false;
    errno = saved_errno;
}

/* The profilers of JAX and PyTorch may end by detaching CUPTI. */
static bool would_detach_cupti(const void *entry_point)
{
    return cupti_must_stay && entry_point == (const void *)cupti.cuptiFinalize;
}

static void forked(void)
{
    pthread_mutex_init(&handover_lock, NULL);
    if (state != TIMING_NEW)
        state = TIMING_OVER;
}

static uint64_t node_id(void *node)
{
    uint64_t id;
    return state == TIMING_ON && cupti.cuptiGetGraphNodeId(node, &id) == CUPTI_SUCCESS ? id : 0;
}

static void describe_process(struct process_record *process)
{
    process->timing = is_wanted = !variable_is_set("CUAUDIT_NO_TIMING");
    is_light = variable_is_set("CUAUDIT_LIGHT") && !logs_all_calls;
    /* A graph whose nodes have been timed once stays as slow while CUPTI rests. */
    times_whole_graphs = is_light || variable_is_set("CUAUDIT_WHOLE_GRAPHS");
}

/* It is attached even when switched off, to tell the trace why that has no GPU times. */
const struct part timing_mode = {
    .process.profiler_starts = step_aside,
    .process.withholds_profiler_call = would_detach_cupti,
    .process.forked = forked,
    .recording.describe_process = describe_process,
    .recording.driver_ready = start,
    .recording.exiting = finish,
    .recording.label_work = label_work,
    .recording.node_id = node_id,
};
