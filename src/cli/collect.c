/* The collector's process. The shim starts it under a bare LD_PRELOAD, and `run` forks it. */
#include <dirent.h>
#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

#include "cli/cli.h"
#include "collect/collector.h"

static void close_by_number(int hold_fd)
{
    enum {
        MOST_FILES = 1 << 20 /* A container's limit can be a billion. */
    };
    for (int fd = STDERR_FILENO + 1, end = getdtablesize(); fd < end && fd < MOST_FILES; fd++)
        if (fd != hold_fd)
            close(fd);
}

/* A pipe that stayed open here would keep its reader waiting for as long as we run. */
static void drop_inherited_files(int hold_fd)
{
    DIR *open_files = opendir("/proc/self/fd");
    for (const struct dirent *entry; open_files && (entry = readdir(open_files));) {
        int fd = (int)strtol(entry->d_name, NULL, 10);
        if (fd > STDERR_FILENO && fd != hold_fd && fd != dirfd(open_files))
            close(fd);
    }
    if (open_files)
        closedir(open_files);
    else
        close_by_number(hold_fd);
    int null = open("/dev/null", O_RDWR);
    dup2(null, STDIN_FILENO);
    dup2(null, STDOUT_FILENO);
    if (null > STDERR_FILENO)
        close(null);
}

/* A signal to the whole job must not cost the trace; we leave by ourselves once the programs have. */
static void outlast_signals(void)
{
    static const int ignored[] = {SIGHUP, SIGINT, SIGPIPE, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGXFSZ};
    for (size_t i = 0; i < COUNT_OF(ignored); i++)
        signal(ignored[i], SIG_IGN);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
}

int serve_as_collector(const char *trace, bool replace, int hold_fd)
{
    outlast_signals();
    drop_inherited_files(hold_fd);
    struct collector *collector;
    enum claim claim = collector_open(trace, replace, &collector);
    if (claim == CLAIM_BUSY && replace)
        fprintf(stderr,
                "%s: another run is recording into it; put %%r in its name, or start the launcher under one run\n",
                trace);
    else if (claim != CLAIM_FAILED)
        fputc('\n', stderr);
    if (claim == CLAIM_TAKEN)
        collector_run(collector, hold_fd, false);
    bool failed = collector_error(collector);
    if (failed)
        fprintf(stderr, "%s\n", collector_error(collector));
    collector_free(collector);
    return failed ? EXIT_TROUBLE : EXIT_CLEAN;
}

static int run(int argc, char **argv)
{
    next_option(&command_collect, argc, argv, ":", (const struct option[]){{0}});
    return argc - optind == 1 ? serve_as_collector(argv[optind], false, -1) : complain("collect takes one trace");
}

const struct command command_collect = {
    .name = "collect",
    .help =
        "usage: cuaudit collect TRACE\n\nlibcuaudit.so starts this by itself. It is not meant to be run by hand.\n",
    .run = run,
};
