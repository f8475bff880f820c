/* The audited program as a child process. */
#include <errno.h>
#include <fcntl.h>
#include <gelf.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/cli.h"

static const int passed_on[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};

static _Noreturn void become_program(char **argv, const sigset_t *mask, int error_fd)
{
    sigprocmask(SIG_SETMASK, mask, NULL);
    execvp(argv[0], argv);
    int error = errno;
    _exit(write(error_fd, &error, sizeof error) < 0 ? 126 : 127);
}

static int wait_passing_signals(pid_t child, const sigset_t *awaited)
{
    int status = 0;
    /* A container's first process inherits every orphan, and has to reap them. */
    for (pid_t ended; (ended = waitpid(-1, &status, WNOHANG)) != child && ended >= 0;) {
        if (ended)
            continue;
        siginfo_t info;
        int signal = sigwaitinfo(awaited, &info);
        /* A terminal signals the whole foreground group, so the child has those already. */
        if (signal > 0 && signal != SIGCHLD && info.si_code != SI_KERNEL && info.si_pid != child)
            kill(child, signal);
    }
    return status;
}

int run_program(char **argv)
{
    sigset_t awaited, before;
    sigemptyset(&awaited);
    sigaddset(&awaited, SIGCHLD);
    for (size_t i = 0; i < COUNT_OF(passed_on); i++)
        sigaddset(&awaited, passed_on[i]);
    int errors[2], error = 0, status = -1;
    if (pipe2(errors, O_CLOEXEC)) {
        complain("cannot run %s: %s", argv[0], strerror(errno));
        return -1;
    }
    sigprocmask(SIG_BLOCK, &awaited, &before);
    /* An inherited SIG_IGN would have the kernel drop the child's status. */
    sighandler_t on_child = signal(SIGCHLD, SIG_DFL);
    pid_t child = fork();
    if (!child) {
        signal(SIGCHLD, on_child);
        become_program(argv, &before, errors[1]);
    }
    error = child < 0 ? errno : 0;
    close(errors[1]);
    if (child > 0) {
        if (read(errors[0], &error, sizeof error) != sizeof error)
            error = 0;
        status = wait_passing_signals(child, &awaited);
    }
    close(errors[0]);
    /* The signal that ended the program may be pending here too, and must not cost the report. */
    while (sigtimedwait(&awaited, NULL, &(struct timespec){0}) > 0)
        ;
    sigprocmask(SIG_SETMASK, &before, NULL);
    if (error)
        complain("cannot run %s: %s", argv[0], strerror(error));
    return error ? -1 : status;
}

int end_like(int wait_status)
{
    if (!WIFSIGNALED(wait_status))
        return WEXITSTATUS(wait_status);
    int number = WTERMSIG(wait_status);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0}); /* Our core would overwrite the program's. */
    signal(number, SIG_DFL);
    raise(number);
    return 128 + number;
}

const char *why_unreachable(const char *path)
{
    struct stat status;
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return NULL;
    const char *reason = NULL;
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(fd, ELF_C_READ, NULL);
    if (elf && elf_kind(elf) == ELF_K_ELF) {
        bool has_loader = false;
        GElf_Phdr segment;
        for (int i = 0; gelf_getphdr(elf, i, &segment); i++)
            has_loader |= segment.p_type == PT_INTERP;
        if (!has_loader)
            reason = "it is linked statically";
        else if (gelf_getclass(elf) != ELFCLASS64)
            reason = "it is a 32-bit program";
        else if (!fstat(fd, &status) && (((status.st_mode & S_ISUID) && status.st_uid != getuid()) ||
                                         ((status.st_mode & S_ISGID) && status.st_gid != getgid())))
            reason = "it is setuid or setgid";
    }
    elf_end(elf);
    close(fd);
    return reason;
}
