#include "shim/modes/sampling/sampling.h"

#include <linux/futex.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "shim/core/own_thread.h"
#include "shim/core/sandbox.h"
#include "shim/core/session.h"
#include "shim/core/thread_sanitizer.h"
#include "shim/driver/call.h"
#include "shim/modes/sampling/native.h"
#include "shim/modes/timing/timing.h"
#include "shim/stacks/python/sampled_frames.h"

enum {
    MOST_FEEDERS = 16,
    FEWEST_SUBMISSIONS = 8, /* Before a thread counts as feeding the GPU. */
    PERIOD_MS = 2,
    BACK_OFF = 8, /* In a long pause, samples lie this share of it apart. */
    DORMANT_PERIOD_MS = 20,
    DORMANT_NS = 1000 * 1000 * 1000
};

/* Its own thread writes it at each call, so it has a cache line to itself. */
static struct feeder {
    _Alignas(64) _Atomic pid_t tid; /* 0 if the slot is free. */
    _Atomic int64_t left_ns;        /* When its last call returned; 0 inside a call. */
    const void *_Atomic python_state;
} feeders[MOST_FEEDERS];

/* Guards the taking and freeing of slots, and these three. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static unsigned feeder_count;
static pthread_t sampler_thread;
static bool has_sampler;

static cpu_set_t first_processors; /* Of the thread that began the recording. */
static _Atomic pid_t feeding_pid;
static _Atomic uint32_t must_stop; /* A futex. */
static THREAD_LOCAL struct feeder *own_slot;
static THREAD_LOCAL unsigned submissions;

struct sampler {
    struct watch {
        struct native_watch native;
        int64_t covered_ns; /* Earlier samples stand for the time up to here. */
        int64_t sampled_ns;
    } watches[MOST_FEEDERS];
    struct python_sampler python;
    struct {
        struct sample_record record;
        char stack[SAMPLED_STACK_BYTES];
    } sample;
};

/* Returns false if the thread was waiting for a core, so that the next sample has to stand for this time too. */
static bool take_sample(struct sampler *sampler, const struct feeder *feeder, struct watch *watch, int64_t time_ns)
{
    int64_t left_ns = feeder->left_ns;
    const struct interpreter *python = interpreter_get();
    struct sample_record *record = &sampler->sample.record;
    *record = (struct sample_record){.duration_ns = time_ns - watch->covered_ns, .tid = watch->native.tid};
    record->state = native_state(&watch->native);
    if (python && feeder->python_state) {
        record->python_key = python_sample(&sampler->python, python->layout, feeder->python_state);
        record->interpreter = python->image.start;
    }
    /* Running Python has a new native stack at each look, and none tells more than its lines. */
    size_t bytes = record->python_key && record->state != THREAD_BLOCKED
                       ? 0
                       : native_stack(&watch->native, record, sampler->sample.stack);
    if (watch->native.ring && record->state == THREAD_RUNNING && !record->pc && !record->python_key)
        return false;
    if (left_ns && feeder->left_ns == left_ns)
        emit_at(RECORD_SAMPLE, record, sizeof *record + bytes, time_ns);
    return true;
}

/* Returns when a feeder last left a call, or 0 if all are in one. */
static int64_t look_at_feeders(struct sampler *sampler)
{
    int64_t latest_ns = 0;
    for (const struct feeder *feeder = feeders; feeder < feeders + MOST_FEEDERS; feeder++)
        if (feeder->tid && feeder->left_ns > latest_ns)
            latest_ns = feeder->left_ns;
    for (size_t i = 0; i < MOST_FEEDERS; i++) {
        struct watch *watch = &sampler->watches[i];
        int64_t left_ns = feeders[i].left_ns, time_ns = now_ns();
        bool is_new = native_follow(&watch->native, feeders[i].tid);
        if (!is_new && watch->native.tid && left_ns && time_ns - latest_ns >= LONGEST_DISPATCH_NS) {
            if (time_ns - watch->sampled_ns < (time_ns - left_ns) / BACK_OFF ||
                !take_sample(sampler, &feeders[i], watch, time_ns))
                continue;
            watch->sampled_ns = time_ns;
        }
        watch->covered_ns = time_ns;
    }
    return latest_ns;
}

static void note_processors(void)
{
    sched_getaffinity(0, sizeof first_processors, &first_processors);
}

/* A feeder that the program has bound to one core would have to share it with the sampler that it starts. */
static void leave_feeders_core(void)
{
    cpu_set_t inherited;
    if (!sched_getaffinity(0, sizeof inherited, &inherited) && CPU_COUNT(&inherited) < CPU_COUNT(&first_processors))
        sched_setaffinity(0, sizeof first_processors, &first_processors);
}

static void *keep_sampling(void *unused)
{
    leave_feeders_core();
    prctl(PR_SET_NAME, "cuaudit");
    native_prepare();
    struct sampler *sampler = thread_ready() ? calloc(1, sizeof *sampler) : NULL;
    this_thread.busy = true;
    while (sampler && !must_stop && !sandbox_is_programs_own()) {
        int64_t latest_ns = look_at_feeders(sampler);
        long wait_ms = latest_ns && now_ns() - latest_ns > DORMANT_NS ? DORMANT_PERIOD_MS : PERIOD_MS;
        syscall(SYS_futex, &must_stop, FUTEX_WAIT_PRIVATE, false, &(struct timespec){0, wait_ms * NS_PER_MS});
    }
    for (size_t i = 0; sampler && i < MOST_FEEDERS; i++)
        native_follow(&sampler->watches[i].native, 0);
    free(sampler);
    return unused;
}

static void become_feeder(void)
{
    /* ThreadSanitizer would take the sampler's descriptors for the program's. */
    if (has_thread_sanitizer() || sandbox_is_programs_own())
        return;
    pthread_mutex_lock(&lock);
    for (struct feeder *feeder = feeders; !own_slot && feeder < feeders + MOST_FEEDERS; feeder++)
        own_slot = feeder->tid ? NULL : feeder;
    if (own_slot) {
        own_slot->tid = (pid_t)syscall(SYS_gettid);
        feeding_pid = getpid();
        if (!feeder_count++) {
            must_stop = false;
            has_sampler = own_thread_start(&sampler_thread, keep_sampling);
        }
    }
    pthread_mutex_unlock(&lock);
}

static void call_begins(const struct call *call)
{
    (void)call;
    if (own_slot)
        atomic_store_explicit(&own_slot->left_ns, 0, memory_order_relaxed);
}

static void call_ends(const struct call *call)
{
    /* Without GPU times there is no ticket, and no telling whether the GPU waits. */
    if (!own_slot && call->enter.ticket && ++submissions == FEWEST_SUBMISSIONS)
        become_feeder();
    if (!own_slot || apis[call->enter.api].action == ACTION_QUERY || timing_is_resting())
        return;
    const struct interpreter *python = interpreter_get();
    atomic_store_explicit(&own_slot->python_state, python ? interpreter_thread_state(python) : NULL,
                          memory_order_relaxed);
    atomic_store_explicit(&own_slot->left_ns, call->end_ns ? call->end_ns : now_ns(), memory_order_relaxed);
}

static void free_slot(struct feeder *feeder)
{
    feeder->left_ns = 0;
    feeder->python_state = NULL;
    feeder->tid = 0;
}

static void stop_sampler(void)
{
    must_stop = true;
    syscall(SYS_futex, &must_stop, FUTEX_WAKE_PRIVATE, 1);
}

/* The sampler must not outlive the last feeder. As a process's last thread, it would run the exit handlers without
 * the program's descriptors. */
static void thread_ends(void)
{
    if (own_slot && feeding_pid == getpid()) {
        int cancel_state;
        pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
        pthread_mutex_lock(&lock);
        free_slot(own_slot);
        if (!--feeder_count && has_sampler) {
            stop_sampler();
            pthread_join(sampler_thread, NULL);
        }
        pthread_mutex_unlock(&lock);
        pthread_setcancelstate(cancel_state, NULL);
    }
    own_slot = NULL;
    submissions = 0;
}

static void forked(void)
{
    for (struct feeder *feeder = feeders; feeder < feeders + MOST_FEEDERS; feeder++)
        free_slot(feeder);
    pthread_mutex_init(&lock, NULL);
    feeder_count = 0;
}

const struct part sampling_mode = {
    .unless = {"CUAUDIT_NO_SAMPLES", "CUAUDIT_EXACT"},
    .process = {.thread_ends = thread_ends, .forked = forked},
    .recording = {.recording_began = note_processors,
                  .call_begins = call_begins,
                  .call_ends = call_ends,
                  .exiting = stop_sampler},
};
