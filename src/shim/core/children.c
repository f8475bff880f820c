/* Tells `cuaudit run` of the programs that this process starts out of the shim's reach. */
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/paths.h"
#include "shim/core/hiding.h"
#include "shim/core/image.h"
#include "shim/core/session.h"
#include "spool/notice.h"

static const char *value_in(char *const *variables, const char *name_and_sign)
{
    for (; variables && *variables; variables++)
        if (starts_with(*variables, name_and_sign))
            return *variables + strlen(name_and_sign);
    return "";
}

static const char *why_out_of_reach(const char *program, char *const *variables)
{
    struct stat status;
    if (!strstr(value_in(variables, "LD_PRELOAD="), path_base(image_of_shim()->path)) &&
        !strstr(value_in(variables, "LD_PRELOAD="), path_base(shim_path())))
        return "its environment lacks cuaudit's LD_PRELOAD";
    if (!*value_in(variables, "CUAUDIT_OUTPUT=") && !*value_in(variables, RUNS_VARIABLE "="))
        return "its environment lacks CUAUDIT_OUTPUT";
    if (access(shim_path(), R_OK))
        return "it cannot read libcuaudit.so";
    if (strchr(program, '/') && !stat(program, &status) && status.st_mode & S_ISUID && status.st_uid != getuid())
        return "it is setuid";
    return NULL;
}

/* Apart, since a notice takes much stack. */
static __attribute__((noinline)) void tell_runs(const char *program, const char *reason)
{
    struct notice notice = {.kind = NOTICE_NO_PRELOAD};
    char found[PATH_MAX];
    if (!find_on_path(found, program) && (strchr(program, '/') || !path_format(found, "%s", program)))
        return;
    if (!realpath(found, notice.program))
        path_format(notice.program, "%s", found);
    snprintf(notice.text, sizeof notice.text, "%s", reason);
    notice_send(session_runs(), &notice);
}

/* Python's ctypes.util.find_library runs it with an empty environment. It starts nothing and loads nothing. */
static bool is_ldconfig(const char *program)
{
    return !strcmp(program, "/sbin/ldconfig");
}

static void check_child(const char *program, char *const *variables)
{
    int saved_errno = errno;
    const char *reason =
        *session_runs() && program && !is_ldconfig(program) ? why_out_of_reach(program, variables) : NULL;
    if (reason)
        tell_runs(program, reason);
    errno = saved_errno;
}

/* NOLINTBEGIN(bugprone-macro-parentheses): the lists bring their own. */
#define STARTS(name, type, parameters, arguments, program, variables) \
    HIDES(name, type, parameters); \
    type guarded_##name parameters \
    { \
        check_child(program, variables); \
        bool is_exec = starts_with(#name, "exec"); \
        if (is_exec) \
            session_set_leaving(true); \
        type result = next_##name() arguments; \
        if (is_exec) \
            session_set_leaving(false); \
        return result; \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

#define EXECS(name) STARTS(name, int, (const char *path, char *const *argv), (path, argv), path, environ)
#define EXECS_WITH_VARIABLES(name) \
    STARTS(name, int, (const char *path, char *const *argv, char *const *envp), (path, argv, envp), path, envp)
#define SPAWNS(name) \
    STARTS(name, int, \
           (pid_t * pid, const char *path, const void *actions, const void *attributes, char *const *argv, \
            char *const *envp), \
           (pid, path, actions, attributes, argv, envp), path, envp)

/* clang-format off */
EXECS(execv)
EXECS(execvp)
EXECS_WITH_VARIABLES(execve)
EXECS_WITH_VARIABLES(execvpe)
SPAWNS(posix_spawn)
SPAWNS(posix_spawnp)
STARTS(system, int, (const char *command), (command), command ? "/bin/sh" : NULL, environ)
STARTS(popen, FILE *, (const char *command, const char *mode), (command, mode), "/bin/sh", environ)
/* clang-format on */

static int exec_list(__typeof__(guarded_execve) *exec, const char *path, const char *first, va_list rest,
                     bool has_variables)
{
    va_list counted;
    va_copy(counted, rest);
    size_t count = 0;
    for (const char *word = first; word; word = va_arg(counted, const char *))
        count++;
    va_end(counted);
    char *argv[count + 1];
    argv[0] = (char *)first;
    for (size_t i = 1; i <= count; i++)
        argv[i] = va_arg(rest, char *);
    return exec(path, argv, has_variables ? va_arg(rest, char *const *) : environ);
}

#define EXECS_LIST(name, exec, has_variables) \
    EXPORTED int listed_##name(const char *path, const char *first, ...) __asm__(#name); \
    int listed_##name(const char *path, const char *first, ...) \
    { \
        va_list rest; \
        va_start(rest, first); \
        int result = exec_list(guarded_##exec, path, first, rest, has_variables); \
        va_end(rest); \
        return result; \
    }

/* clang-format off */
EXECS_LIST(execl, execve, false)
EXECS_LIST(execle, execve, true)
EXECS_LIST(execlp, execvpe, false)
/* clang-format on */
