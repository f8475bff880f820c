/* cli.h - the subcommands, and what they share. */
#pragma once

#include <getopt.h>
#include <stdio.h>

#include "rules/audit.h"

enum exit_status {
    EXIT_CLEAN,
    EXIT_FINDINGS,
    EXIT_TROUBLE
};

struct command {
    const char *name, *summary, *help; /* A command without a summary is not listed. */
    int (*run)(int argc, char **argv);
};

extern const struct command command_run, command_report, command_stats, command_probe, command_doctor,
    command_explain, command_collect;

/* usage.c */

/* Prints one line to stderr and returns EXIT_TROUBLE. */
int complain(const char *format, ...) PRINTF_LIKE(1, 2);
/* getopt_long, which also answers --help and ends the process on a mistake. */
int next_option(const struct command *command, int argc, char **argv, const char *letters,
                const struct option *options);
/* Ends the process unless `name` is text or json. */
bool format_is_json(const char *name);
/* stdout for NULL or "-". Returns NULL after complaining. */
FILE *open_output(const char *path);
/* Returns `status`, or EXIT_TROUBLE after complaining. */
int close_output(FILE *out, const char *path, int status);

/* judge.c */

struct policy {
    bool fails;
    enum severity fail_on;
    const char **own_code, **debug_folders; /* stb_ds arrays. */
};

enum {
    OPTION_FAIL_ON = 256,
    OPTION_OWN_CODE,
    OPTION_DEBUG_DIR,
    FIRST_COMMAND_OPTION
};
#define POLICY_OPTIONS \
    {"fail-on", required_argument, NULL, OPTION_FAIL_ON}, {"own-code", required_argument, NULL, OPTION_OWN_CODE}, \
    { \
        "debug-dir", required_argument, NULL, OPTION_DEBUG_DIR \
    }
#define POLICY_HELP \
    "      --own-code GLOB   count matching source files and libraries as your own code\n" \
    "      --debug-dir DIR   look here for the debug files of stripped programs\n"

/* Ends the process on a bad value. */
void policy_set(struct policy *policy, int option, const char *value);
void policy_free(struct policy *policy);
bool policy_is_broken(const struct policy *policy, const struct audit *audit);
/* Fills `audit` from the traces. Returns false after complaining. */
bool judge_traces(struct audit *audit, const struct policy *policy, char *const *paths, int count);

/* traces.c */

/* Collects any leftover spool, then opens the trace. *unfinished tells whether a spool still waits.
 * Returns NULL after complaining. */
struct store *open_trace(const char *path, bool *unfinished);
/* Closes the store. Returns false after complaining, if reading it failed. */
bool close_trace(struct store *store, const char *path);
int complain_of_empty_trace(const char *path);

/* collect.c */

/* Becomes the collector of `trace`. It writes one line to stderr, which is empty once it is ready, and a second one
 * if it fails later. It stays at least until `hold_fd` is closed at its other end; -1 for no hold. */
int serve_as_collector(const char *trace, bool replace, int hold_fd);

/* probe.c */

/* Adds a quick probe of the devices that the trace used. It complains of its own failures. */
void probe_after_run(const char *trace);

/* program.c */

/* Runs the program to its end, passing signals on. Returns its wait status, or -1 after complaining. */
int run_program(char **argv);
/* Ends as a process with this wait status did. */
int end_like(int wait_status);
/* Why LD_PRELOAD cannot reach the executable, or NULL. */
const char *why_unreachable(const char *path);
