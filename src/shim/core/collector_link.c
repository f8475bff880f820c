#include "shim/core/collector_link.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/paths.h"
#include "shim/core/image.h"
#include "spool/presence.h"

enum {
    STACK_BYTES = 128 * 1024,
    ANSWER_TIMEOUT_MS = 30000,
    POLL_MS = 2,
    CLAIM_MS = 50,
    STUCK_MS = 60000,
    GONE_MS = 2000
};

struct spawn {
    const char *const *arguments, *const *variables;
    int answer_fd;
    bool is_awaited;
    char *stacks;
};

/* ThreadSanitizer takes clone() for a fork and resets its state, in memory that the program shares. It does not
 * intercept this name. */
extern __typeof__(clone) __clone;

/* These two share the program's memory while the calling thread is suspended, so they only make system calls.
 * The first never returns, so AddressSanitizer would leave its marks on a stack that is then unmapped. */
__attribute__((no_sanitize("address", "thread"))) static int become_tool(void *data)
{
    const struct spawn *spawn = data;
    syscall(SYS_setsid);
    if (spawn->answer_fd == STDERR_FILENO)
        syscall(SYS_fcntl, STDERR_FILENO, F_SETFD, 0);
    else
        syscall(SYS_dup3, spawn->answer_fd, STDERR_FILENO, 0);
    syscall(SYS_execve, spawn->arguments[0], spawn->arguments, spawn->variables);
    return 1;
}

static int go_between_for(void *data)
{
    const struct spawn *spawn = data;
    pid_t tool = __clone(become_tool, spawn->stacks + STACK_BYTES, CLONE_VM | CLONE_VFORK | SIGCHLD, data);
    if (tool > 0 && spawn->is_awaited)
        syscall(SYS_wait4, tool, NULL, 0, NULL);
    return tool < 0;
}

/* The go-between has no exit signal, so the program gets no SIGCHLD and its own wait() never sees a stranger. */
static void spawn_detached(struct spawn *spawn)
{
    spawn->stacks = mmap(NULL, 2 * STACK_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (spawn->stacks == MAP_FAILED)
        return;
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pid_t go_between = __clone(go_between_for, spawn->stacks + 2 * STACK_BYTES, CLONE_VM | CLONE_VFORK, spawn);
    if (go_between > 0)
        waitpid(go_between, NULL, __WALL);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    munmap(spawn->stacks, 2 * STACK_BYTES);
}

/* The collector answers with one line, which is empty if it is ready. Returns false if none came. */
static bool read_answer(int fd, char *line, size_t size)
{
    for (size_t length = 0; length + 1 < size;) {
        int ready = poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, ANSWER_TIMEOUT_MS);
        if (ready < 0 && errno == EINTR)
            continue;
        if (ready <= 0 || read(fd, line + length, 1) != 1)
            return false;
        bool complete = line[length] == '\n';
        line[complete ? length : ++length] = '\0';
        if (complete)
            break;
    }
    return true;
}

static bool find_tool(char tool[PATH_MAX])
{
    return find_companion(tool, shim_path(), "bin", "cuaudit") || find_on_path(tool, "cuaudit");
}

/* It needs the program's variables, to find the same driver and devices. */
void probe_before_work(const char *trace)
{
    char tool[PATH_MAX];
    size_t count = 0, kept = 0;
    while (environ && environ[count])
        count++;
    const char **variables =
        collector_is_running(trace) || !find_tool(tool) ? NULL : calloc(count + 1, sizeof *variables);
    if (!variables)
        return;
    for (size_t i = 0; i < count; i++)
        if (!starts_with(environ[i], "LD_PRELOAD=") && !starts_with(environ[i], "CUDA_INJECTION64_PATH="))
            variables[kept++] = environ[i];
    spawn_detached(&(struct spawn){(const char *[]){tool, "probe", "--once", "-o", trace, NULL}, variables,
                                   STDERR_FILENO, true});
    free(variables);
}

bool collector_ensure(const char *trace, char *problem, size_t size)
{
    if (collector_is_running(trace))
        return true;
    char tool[PATH_MAX];
    if (!find_tool(tool)) {
        snprintf(problem, size, "found no cuaudit executable in ../bin from libcuaudit.so, beside it or on PATH");
        return false;
    }
    int answer[2];
    bool answered = false;
    if (!pipe2(answer, O_CLOEXEC)) {
        spawn_detached(
            &(struct spawn){(const char *[]){tool, "collect", trace, NULL}, (const char *[]){NULL}, answer[1]});
        close(answer[1]);
        answered = read_answer(answer[0], problem, size);
        close(answer[0]);
    }
    if (!answered)
        snprintf(problem, size, "could not start %s", tool);
    return answered && !*problem;
}

void collector_await_claim(const char *trace, const struct spool_header *header)
{
    for (int ms = collector_is_running(trace) ? CLAIM_MS : 0; ms > 0 && !header->claimed; ms--)
        sleep_ms(1);
}

static pthread_t exiting_thread;

static void park_thread(int number)
{
    if (pthread_equal(pthread_self(), exiting_thread)) {
        signal(number, SIG_DFL);
        raise(number);
        return;
    }
    for (;;)
        pause();
}

/* Without our wait, the process would be gone before a background thread could trip over what exit has destroyed.
 */
static void park_threads_that_crash(void)
{
    static const int crashes[] = {SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV};
    exiting_thread = pthread_self();
    for (size_t i = 0; i < COUNT_OF(crashes); i++)
        sigaction(crashes[i], &(struct sigaction){.sa_handler = park_thread}, NULL);
}

/* A collector moves a spool that it cannot open out of the way, and then has no means to release its writer. */
static bool was_set_aside(const struct spool_writer *spool)
{
    return access(spool->path, F_OK) && errno == ENOENT && !spool->header->claimed;
}

void collector_await(const char *trace, const struct spool_writer *spool)
{
    const struct spool_header *header = spool->header;
    if (header->awaited_by_run)
        return;
    park_threads_that_crash();
    int64_t moved_ns = now_ns(), seen_ns = moved_ns;
    for (uint64_t progress = header->progress; !header->released && !header->awaited_by_run; sleep_ms(POLL_MS)) {
        int64_t now = now_ns();
        if (progress != header->progress) {
            progress = header->progress;
            moved_ns = now;
        }
        if (collector_is_running(trace))
            seen_ns = now;
        if (now - moved_ns > STUCK_MS * NS_PER_MS || now - seen_ns > GONE_MS * NS_PER_MS || was_set_aside(spool))
            return;
    }
}
