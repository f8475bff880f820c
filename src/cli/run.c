#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/sanitizer_path.h"
#include "base/shell.h"
#include "cli/cli.h"
#include "collect/collector.h"

enum {
    OPTION_ALL_CALLS = FIRST_COMMAND_OPTION,
    OPTION_NO_TIMING,
    OPTION_HOST_RACES,
    OPTION_EXACT,
    OPTION_EXACT_KERNELS,
    OPTION_PROBE,
    OPTION_DELAY,
    OPTION_DURATION,
    OPTION_PROFILER_RANGE,
    OPTION_MAX_SIZE,
    OPTION_SPOOL_DIR,
};
enum {
    POLL_MS = 100,
    GRACE_MS = 5000,
    LEAST_MAX_BYTES = 4 << 20
};

/* The collector is a process of its own, so that it can stay behind for a server that the program leaves running.
 */
struct link {
    pid_t pid;
    int hold_fd, answer_fd;
};

/* Returns false at the end of the input. */
static bool read_line(int fd, char *line, size_t size)
{
    size_t length = 0;
    char c = '\0';
    while (read(fd, &c, 1) == 1 && c != '\n')
        if (length + 1 < size)
            line[length++] = c;
    line[length] = '\0';
    return c == '\n';
}

static bool start_collector(struct link *link, const char *trace)
{
    int hold[2], answer[2];
    if (pipe2(hold, O_CLOEXEC) || pipe2(answer, O_CLOEXEC) || (link->pid = fork()) < 0)
        return !complain("cannot start the collector: %s", strerror(errno));
    if (!link->pid) {
        setsid();
        int hold_fd = fcntl(hold[0], F_DUPFD, STDERR_FILENO + 1);
        dup2(answer[1], STDERR_FILENO);
        exit(serve_as_collector(trace, true, hold_fd));
    }
    close(hold[0]);
    close(answer[1]);
    link->hold_fd = hold[1];
    link->answer_fd = answer[0];
    char line[PATH_MAX + 256];
    bool ready = read_line(link->answer_fd, line, sizeof line) && !*line;
    if (!ready)
        complain("%s", *line ? line : "the collector died");
    return ready;
}

/* Returns false after complaining, if the collector failed. */
static bool await_collector(const struct link *link, const char *trace)
{
    close(link->hold_fd);
    for (int waited_ms = 0; poll(&(struct pollfd){.fd = link->answer_fd, .events = POLLIN}, 1, POLL_MS) <= 0;) {
        waited_ms += POLL_MS;
        if (waited_ms >= GRACE_MS && spool_census(trace).alive)
            return true;
    }
    char line[PATH_MAX + 256];
    bool failed = read_line(link->answer_fd, line, sizeof line);
    waitpid(link->pid, NULL, 0);
    if (failed)
        complain("%s", line);
    return !failed;
}

static void append_to_variable(const char *name, const char *separator, const char *item)
{
    struct arena arena = {0};
    const char *old = or_empty(getenv(name));
    setenv(name, arena_format(&arena, "%s%s%s", old, *old ? separator : "", item), true);
    arena_free(&arena);
}

/* Returns false after complaining. */
static bool preload_shim(const char *trace)
{
    char shim[PATH_MAX], pattern[PATH_MAX];
    if (!find_companion(shim, "/proc/self/exe", "lib", "libcuaudit.so"))
        return !complain("found no libcuaudit.so in ../lib from this executable, or beside it");
    if (strchr(shim, ':'))
        return !complain("the loader cannot preload from a path with a colon: %s", shim);
    if (!output_pattern_quote(pattern, trace))
        return !complain("the trace's name is too long");
    setenv("CUAUDIT_OUTPUT", pattern, true);
    append_to_variable("ASAN_OPTIONS", ":",
                       "verify_asan_link_order=0"); /* It objects to any preload ahead of it. */
    /* LD_PRELOAD splits at spaces, and LD_LIBRARY_PATH does not. */
    bool has_space = strchr(shim, ' ');
    append_to_variable("LD_PRELOAD", ":", has_space ? path_base(shim) : shim);
    if (has_space && path_format(pattern, "%.*s", (int)(path_base(shim) - shim - 1), shim))
        append_to_variable("LD_LIBRARY_PATH", ":", pattern);
    return true;
}

static void complain_of_silence(const char *program, const char *executable)
{
    const char *reason = why_unreachable(executable);
    if (reason)
        complain("nothing was recorded: LD_PRELOAD cannot reach %s, because %s", program, reason);
    else
        complain("nothing was recorded: %s never used CUDA, found no driver (see cuaudit doctor), or ran its CUDA "
                 "work without LD_PRELOAD",
                 program);
}

static enum exit_status report_run(char *trace, struct policy *policy, const struct output *outputs, char **argv,
                                   const char *executable)
{
    struct judgement judgement = {.audit.wants_pictures = outputs_want_pictures(outputs)};
    struct audit *audit = &judgement.audit;
    for (char **word = argv; *word; word++)
        audit->command = arena_format(&audit->arena, "%s%s%s", or_empty(audit->command), word > argv ? " " : "",
                                      shell_quote(&audit->arena, *word));
    enum exit_status status = EXIT_TROUBLE;
    bool judged = judge_traces(&judgement, policy, &trace, 1);
    if (judged && audit->empty_trace) {
        complain_of_silence(argv[0], executable);
    } else if (judged) {
        report_text(stderr, &judgement.report);
        /* Without --fail-on, the status is the program's even if the trace is incomplete. */
        status = gate_count_stopping(&policy->gate, audit) ? EXIT_FINDINGS : EXIT_CLEAN;
        status = outputs_write(outputs, &judgement.report,
                               policy->gate.fails && audit->incomplete ? EXIT_TROUBLE : status);
    }
    judgement_free(&judgement);
    return status;
}

/* Returns false after complaining. The values may come from options or from variables. */
static bool check_limits(void)
{
    const char *delay = getenv("CUAUDIT_DELAY"), *duration = getenv("CUAUDIT_DURATION");
    const char *size = getenv("CUAUDIT_MAX_SIZE"), *folder = getenv("CUAUDIT_SPOOL_DIR");
    char real[PATH_MAX];
    if (*or_empty(delay) && parse_duration(delay) < 0)
        return !complain("--delay takes a time like 30, 500ms or 5m, not '%s'", delay);
    if (*or_empty(duration) && parse_duration(duration) <= 0)
        return !complain("--duration takes a time like 30, 500ms or 5m, not '%s'", duration);
    if (*or_empty(size) && parse_bytes(size) < LEAST_MAX_BYTES)
        return !complain("--max-size takes a size like 500M or 2G, of at least 4M, not '%s'", size);
    if (!*or_empty(folder))
        return true;
    if (!realpath(folder, real) || access(real, W_OK | X_OK))
        return !complain("cannot keep the spool in %s: %s", folder, strerror(errno));
    return !setenv("CUAUDIT_SPOOL_DIR", real, true);
}

static int audit_program(char **argv, const char *output, struct policy *policy, const struct output *outputs)
{
    char executable[PATH_MAX], pattern[PATH_MAX], trace[PATH_MAX], sanitizer[PATH_MAX];
    /* Everything that can be checked is, before an earlier trace is replaced. */
    if (!find_on_path(executable, argv[0]))
        return complain("cannot run %s: %s", argv[0], strchr(argv[0], '/') ? strerror(errno) : "not found on PATH");
    if (!*output || !output_pattern_anchor(pattern, output) || !output_pattern_expand(trace, pattern))
        return complain("the trace's name is empty or too long");
    if (variable_is_set("CUAUDIT_EXACT") && !find_sanitizer(sanitizer)) {
        const char *chosen = getenv("CUAUDIT_SANITIZER");
        return chosen && *chosen
                   ? complain("cannot read %s, which CUAUDIT_SANITIZER names; %s", chosen, SANITIZER_MISSING)
                   : complain("%s", SANITIZER_MISSING);
    }
    if (!check_limits())
        return EXIT_TROUBLE;
    bool probes = variable_is_set("CUAUDIT_PROBE");
    unsetenv("CUAUDIT_PROBE");
    struct link link = {0};
    if (!preload_shim(trace) || !start_collector(&link, trace))
        return EXIT_TROUBLE;
    int lock = probes ? job_lock(pattern) : -1;
    job_announce(lock, trace);
    job_unlock(lock);

    int wait_status = run_program(argv);
    bool collected = await_collector(&link, trace);
    if (wait_status < 0)
        return EXIT_TROUBLE;
    /* A launcher has to learn of a failure at once. */
    if (collected && probes)
        probe_after_run(pattern, trace, !wait_status);
    enum exit_status status = collected ? report_run(trace, policy, outputs, argv, executable) : EXIT_TROUBLE;
    /* The program's own failure says more than our trouble with it. */
    return status == EXIT_FINDINGS || !wait_status ? (int)status : end_like(wait_status);
}

static void ask_for_exact(const char *glob)
{
    if (glob && !*glob)
        exit(complain("--exact-kernels needs a kernel's name or a glob"));
    if (glob)
        append_to_variable("CUAUDIT_EXACT_KERNELS", ";", glob);
    setenv("CUAUDIT_EXACT", "1", true);
}

#define VARIABLE(option) [OPTION_##option - FIRST_COMMAND_OPTION] = "CUAUDIT_" #option
static const char *const variables[] = {VARIABLE(ALL_CALLS), VARIABLE(NO_TIMING),      VARIABLE(HOST_RACES),
                                        VARIABLE(PROBE),     VARIABLE(DELAY),          VARIABLE(DURATION),
                                        VARIABLE(MAX_SIZE),  VARIABLE(PROFILER_RANGE), VARIABLE(SPOOL_DIR)};

static int run(int argc, char **argv)
{
    static const struct option options[] = {{"output", required_argument, NULL, 'o'},
                                            {"all-calls", no_argument, NULL, OPTION_ALL_CALLS},
                                            {"no-timing", no_argument, NULL, OPTION_NO_TIMING},
                                            {"host-races", no_argument, NULL, OPTION_HOST_RACES},
                                            {"exact", no_argument, NULL, OPTION_EXACT},
                                            {"exact-kernels", required_argument, NULL, OPTION_EXACT_KERNELS},
                                            {"probe", no_argument, NULL, OPTION_PROBE},
                                            {"delay", required_argument, NULL, OPTION_DELAY},
                                            {"duration", required_argument, NULL, OPTION_DURATION},
                                            {"profiler-range", no_argument, NULL, OPTION_PROFILER_RANGE},
                                            {"max-size", required_argument, NULL, OPTION_MAX_SIZE},
                                            {"spool-dir", required_argument, NULL, OPTION_SPOOL_DIR},
                                            {"write", required_argument, NULL, 'w'},
                                            BASELINE_OPTION,
                                            POLICY_OPTIONS,
                                            {0}};
    struct policy policy = {0};
    struct output *outputs = NULL;
    const char *output = output_pattern_given();
    for (int option; (option = next_option(&command_run, argc, argv, "+:o:", options)) != -1;) {
        if (option == 'o')
            output = or_empty(optarg);
        else if (option == 'w')
            arrput(outputs, output_parse(optarg));
        else if (option >= FIRST_COMMAND_OPTION && variables[option - FIRST_COMMAND_OPTION])
            setenv(variables[option - FIRST_COMMAND_OPTION], optarg ? optarg : "1", true);
        else if (option == OPTION_EXACT || option == OPTION_EXACT_KERNELS)
            ask_for_exact(option == OPTION_EXACT ? NULL : optarg);
        else
            policy_set(&policy, option, optarg);
    }
    int status = optind < argc ? audit_program(argv + optind, output, &policy, outputs)
                               : complain("no program given; try cuaudit run --help");
    arrfree(outputs);
    policy_free(&policy);
    return status;
}

const struct command command_run = {
    .name = "run",
    .summary = "run a program, record it and report the findings",
    .help =
        "usage: cuaudit run [OPTION...] -- PROGRAM [ARGUMENT...]\n\n"
        "Runs the program, records it and its child processes, and prints the findings to stderr.\n\n"
        "  -o, --output TRACE    where to record: trace.db by default; %h, %p and %r are host, process and rank\n"
        "      --exact           watch the bytes that kernels touch, to prove or clear their races; slower\n"
        "      --exact-kernels GLOB\n"
        "                        the same, for matching kernels only; may be repeated\n"
        "      --host-races      catch the CPU touching pinned or managed memory that queued work still owns\n"
        "      --all-calls       also log harmless queries, and the calls of a static runtime\n"
        "      --no-timing       do not load CUPTI: faster, and without GPU times\n"
        "      --probe           measure the machine afterwards, and judge copies against it\n"
        "      --delay TIME      leave out the work before this time from the first CUDA call, such as 30 or "
        "500ms\n"
        "      --duration TIME   leave out the work once this much has been recorded\n"
        "      --profiler-range  leave out the work outside cudaProfilerStart and cudaProfilerStop\n"
        "      --max-size SIZE   keep the trace near this size, such as 500M, by deleting the oldest work\n"
        "      --spool-dir DIR   keep the recording's working files in this local folder\n"
        "      --fail-on LEVEL   exit 1 on a finding at this level: error, warning or never (the "
        "default)\n" WRITE_HELP BASELINE_HELP POLICY_HELP
        "\nexit status: the program's; 1 if --fail-on is met; 2 if it succeeded and nothing could be recorded,\n"
        "             or if --fail-on is given and the trace is incomplete\n",
    .run = run,
};
