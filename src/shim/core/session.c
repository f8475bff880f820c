#include "shim/core/session.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/paths.h"
#include "shim/core/collector_link.h"
#include "shim/core/hiding.h"
#include "shim/core/hooks.h"
#include "shim/core/image.h"
#include "spool/notice.h"
#include "spool/presence.h"

enum state {
    STATE_NEW,
    STATE_RECORDING,
    STATE_OFF
};

bool logs_all_calls;

static _Atomic enum state state;
static pthread_mutex_t start_lock = PTHREAD_MUTEX_INITIALIZER;
static char trace_path[PATH_MAX], problem[PATH_MAX + 256];
static pid_t recorded_pid;
static atomic_bool exiting;
static pthread_key_t exit_key;
static bool have_exit_key;
static char runs[8 * (TOKEN_CHARS + 1)];

/* The options that are no part of their own. The collector acts on the first four. */
static const struct {
    const char *name, *variable;
} other_options[] = {{"delay", "CUAUDIT_DELAY"},
                     {"duration", "CUAUDIT_DURATION"},
                     {"profiler_range", "CUAUDIT_PROFILER_RANGE"},
                     {"max_size", "CUAUDIT_MAX_SIZE"},
                     {"all_calls", "CUAUDIT_ALL_CALLS"},
                     {"no_timing", "CUAUDIT_NO_TIMING"},
                     {"light", "CUAUDIT_LIGHT"},
                     {"whole_graphs", "CUAUDIT_WHOLE_GRAPHS"},
                     {"no_samples", "CUAUDIT_NO_SAMPLES"}};

static bool is_recorded_variable(const char *entry)
{
    return starts_with(entry, "CUDA_") || is_rank_variable(entry);
}

static void name_executable(char executable[PATH_MAX])
{
    if (readlink("/proc/self/exe", executable, PATH_MAX - 1) < 0)
        path_format(executable, "%s", program_invocation_name);
}

static void describe_process(void)
{
    char host[HOST_NAME_MAX + 1] = "", executable[PATH_MAX] = "";
    gethostname(host, sizeof host - 1);
    name_executable(executable);
    struct process_record process = {
        .wall_ns = clock_ns(CLOCK_REALTIME) - (now_ns() - spool.header->start_ns),
        .parent_pid = getppid(),
        .rank = launcher_rank(),
        .all_calls = logs_all_calls,
    };
    run_hooks(describe_process, &process);
    emit_texts(RECORD_PROCESS, &process, host, executable, getenv("CUAUDIT_LABEL"));
    for (const struct part *const *part = parts_on; *part; part++)
        if ((*part)->option)
            emit_texts(RECORD_OPTION, NO_BODY, (*part)->option, "1");
    for (size_t i = 0; i < COUNT_OF(other_options); i++)
        if (variable_is_set(other_options[i].variable))
            emit_texts(RECORD_OPTION, NO_BODY, other_options[i].name, getenv(other_options[i].variable));
    for (char **entry = environ; entry && *entry; entry++)
        if (is_recorded_variable(*entry))
            emit_texts(RECORD_VARIABLE, NO_BODY, *entry);
    run_hooks(recording_began);
}

/* A collector would become the child of such a process, and its wait for all children would never end. So there the
 * collector starts only at exit. */
static bool adopts_orphans(void)
{
    int is_subreaper = 0;
    prctl(PR_GET_CHILD_SUBREAPER, &is_subreaper);
    return getpid() == 1 || is_subreaper;
}

/* Returns why it could not, or NULL. */
static const char *begin_recording(void)
{
    char pattern[PATH_MAX];
    logs_all_calls = variable_is_set("CUAUDIT_ALL_CALLS");
    parts_choose();
    if (!output_pattern_anchor(pattern, output_pattern_given()) || !output_pattern_expand(trace_path, pattern))
        return "CUAUDIT_OUTPUT is too long, or the working folder is gone";
    if (variable_is_set("CUAUDIT_PROBE"))
        probe_before_work(trace_path);
    int error = spool_create(&spool, trace_path);
    if (error) {
        const char *folder = or_empty(getenv("CUAUDIT_SPOOL_DIR"));
        snprintf(problem, sizeof problem, "cannot make a spool for %s%s%s: %s", trace_path, *folder ? " in " : "",
                 folder,
                 error == -EREMOTE ? "another host is recording into it; put %h in its name" : strerror(-error));
        return problem;
    }
    for (unsigned i = 0; i < API_COUNT; i++)
        spool_define_api(&spool, i, apis[i].name, apis[i].layer, apis[i].action, apis[i].flags & API_ASYNCHRONOUS);
    if (!adopts_orphans() && !collector_ensure(trace_path, problem, sizeof problem)) {
        spool_discard(&spool, trace_path);
        return problem;
    }
    recorded_pid = getpid();
    describe_process();
    session_watch_exit();
    return NULL;
}

static void tell_runs(const char *refusal)
{
    struct notice notice = {.kind = refusal ? NOTICE_REFUSED : NOTICE_RECORDING, .pid = getpid()};
    notice.start_ns = refusal ? 0 : spool.header->start_ns;
    name_executable(notice.program);
    snprintf(notice.text, sizeof notice.text, "%.*s", (int)sizeof notice.text - 1, refusal ? refusal : trace_path);
    notice_send(runs, &notice);
}

static bool session_start(void)
{
    if (state != STATE_NEW || exiting)
        return state == STATE_RECORDING;
    /* Before our lock: a thread in a library's constructor holds the loader's lock and may want ours. */
    run_process_hooks(preparing);

    int cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    pthread_mutex_lock(&start_lock);
    if (state == STATE_NEW) {
        const char *refusal = begin_recording();
        if (refusal)
            dprintf(STDERR_FILENO, "cuaudit: not recording: %s\n", refusal);
        tell_runs(refusal);
        if (!refusal)
            collector_await_claim(trace_path, spool.header);
        state = refusal ? STATE_OFF : STATE_RECORDING;
    }
    pthread_mutex_unlock(&start_lock);
    pthread_setcancelstate(cancel_state, NULL);
    return state == STATE_RECORDING;
}

static struct thread_record describe_thread(void)
{
    return (struct thread_record){.pthread = (uint64_t)pthread_self(), .tid = (int32_t)syscall(SYS_gettid)};
}

static void reset_thread(void)
{
    run_process_hooks(thread_ends);
    this_thread = (struct thread){.exit_rounds = this_thread.exit_rounds};
}

/* Other destructors may still call CUDA, so this one waits for as many rounds as it can: the last round is the
 * sanitizers'. A call that comes later still counts as another thread's. */
static void thread_ends(void *thread)
{
    if (++this_thread.exit_rounds < PTHREAD_DESTRUCTOR_ITERATIONS - 1) {
        pthread_setspecific(exit_key, thread);
        return;
    }
    this_thread.busy = true;
    if (this_thread.cursor.chunk) { /* Not so in the child of a fork. */
        struct thread_record record = describe_thread();
        emit(RECORD_THREAD_END, &record);
    }
    spool_seal(&this_thread.cursor);
    reset_thread();
}

static void create_exit_key(void)
{
    have_exit_key = !pthread_key_create(&exit_key, thread_ends);
}

bool thread_start(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (this_thread.forking_pid)
        return this_thread.forking_pid == getpid() && this_thread.was_started;
    int saved_errno = errno;
    this_thread.busy = true;
    if (session_start()) {
        pthread_once(&once, create_exit_key);
        if (have_exit_key)
            pthread_setspecific(exit_key, &this_thread);
        this_thread.started = true;
        this_thread.runtime_api = NO_API;
        this_thread.counts_queries = !logs_all_calls && !(needs_on & NEEDS_QUERIES);

        char name[17] = "";
        prctl(PR_GET_NAME, name);
        struct thread_record record = describe_thread();
        emit_texts(RECORD_THREAD, &record, name);
        run_hooks(thread_began);
    }
    this_thread.busy = false;
    errno = saved_errno;
    return this_thread.started;
}

const char *session_runs(void)
{
    return runs;
}

bool session_is_recording(void)
{
    return state == STATE_RECORDING;
}

/* A child made by a raw clone ran no fork handler, and has none of the spool's mappings. */
static bool is_recorded_process(void)
{
    return state == STATE_RECORDING && getpid() == recorded_pid;
}

void *session_needs(void *memory)
{
    if (!memory && is_recorded_process())
        spool.header->cut_off = ENOMEM;
    return memory;
}

void session_set_leaving(bool is_leaving)
{
    if (is_recorded_process())
        spool.header->is_leaving = is_leaving;
}

#define LEAVES(name) \
    HIDES(name, void, (int status)); \
    void guarded_##name(int status) \
    { \
        session_set_leaving(true); \
        next_##name()(status); \
    }
/* clang-format off */
LEAVES(_exit)
LEAVES(_Exit)
LEAVES(quick_exit)
/* clang-format on */

static void exit_begins(void)
{
    if (atomic_exchange(&exiting, true) || !is_recorded_process())
        return;
    /* A signal handler has called exit inside a CUDA call. The calls of the exit handlers will pass for nested
     * ones. */
    if (this_thread.busy)
        spool.header->cut_off = EINTR;
    if (!thread_ready())
        return;
    this_thread.busy = true;
    emit(RECORD_EXITING, NO_BODY);
    run_hooks(exiting);
    this_thread.busy = false;
}

void session_watch_exit(void)
{
    atexit(exit_begins);
}

static void exit_ends(int status, void *unused)
{
    (void)unused;
    if (!is_recorded_process())
        return;
    /* Its collector may have been killed. Asked first, since that leaves by itself once we have exited. */
    bool is_alone = !spool.header->released && !collector_is_running(trace_path);
    spool.header->exit_status = status & 0xff;
    spool.header->exited = true;
    if (is_alone && !collector_ensure(trace_path, problem, sizeof problem))
        dprintf(STDERR_FILENO, "cuaudit: the recording was not collected: %s\n", problem);
    else
        collector_await(trace_path, &spool);
}

/* Other libraries' destructors run after this one and still call CUDA. A handler added now runs after them all. */
__attribute__((destructor)) static void unloading(void)
{
    exit_begins();
    if (is_recorded_process())
        on_exit(exit_ends, NULL);
}

/* AddressSanitizer refuses to run behind a preloaded library, for fear that it replaces malloc. This one does not.
 */
EXPORTED const char *__asan_default_options(void)
{
    return "verify_asan_link_order=0";
}

/* Other fork handlers run before ours in the child, and may call CUDA while the spool's mappings are gone. */
static void fork_begins(void)
{
    this_thread.forking_pid = getpid();
    this_thread.was_started = this_thread.started;
    this_thread.started = false;
}

static void fork_ended(void)
{
    this_thread.started = this_thread.was_started;
    this_thread.forking_pid = 0;
}

static void forked(void)
{
    if (state == STATE_RECORDING)
        state = STATE_NEW;
    pthread_mutex_init(&start_lock, NULL);
    this_thread.cursor = (struct spool_cursor){0};
    reset_thread();
    run_process_hooks(forked);
}

void set_variable_at_load(const char *name, const char *value, bool replaces)
{
    int (*set_variable)(const char *, const char *, int) = libc_function("setenv");
    if (set_variable)
        set_variable(name, value, replaces);
}

__attribute__((constructor)) static void loaded(void)
{
    int saved_errno = errno;
    snprintf(runs, sizeof runs, "%s", or_empty(getenv(RUNS_VARIABLE))); /* The program may clear it. */
    pthread_atfork(fork_begins, fork_ended, forked);
    char path[PATH_MAX];
    if (output_pattern_anchor(path, output_pattern_given()))
        set_variable_at_load("CUAUDIT_OUTPUT", path, true);
    set_variable_at_load("NVTX_INJECTION64_PATH", shim_path(), false);
    run_process_hooks(loaded);
    errno = saved_errno;
}
