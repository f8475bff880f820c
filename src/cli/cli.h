/* cli.h - the subcommands, and what they share. */
#pragma once

#include <getopt.h>
#include <stdio.h>

#include "report/report.h"

enum exit_status {
    EXIT_CLEAN,
    EXIT_FINDINGS,
    EXIT_TROUBLE
};

struct command {
    const char *name, *summary, *help; /* A command without a summary is not listed. */
    int (*run)(int argc, char **argv);
};

extern const struct command command_run, command_report, command_stats, command_diff, command_export, command_probe,
    command_doctor, command_explain, command_collect;

/* usage.c */

/* Prints one line to stderr and returns EXIT_TROUBLE. */
int complain(const char *format, ...) PRINTF_LIKE(1, 2);
/* getopt_long, which also answers --help and ends the process on a mistake. */
int next_option(const struct command *command, int argc, char **argv, const char *letters,
                const struct option *options);
/* The index of `name` in `formats`, a phrase like "text or json". Ends the process if it is not there. */
int format_among(const char *name, const char *formats);
/* Ends the process unless `name` is text or json. */
bool format_is_json(const char *name);
/* stdout for NULL or "-". Returns NULL after complaining. */
FILE *open_output(const char *path);
/* Returns `status`, or EXIT_TROUBLE after complaining. */
int close_output(FILE *out, const char *path, int status);

/* policy.c. The options that say how to judge. */

struct policy {
    struct gate gate;
    const char **own_code, **debug_folders; /* stb_ds arrays. */
    const char *source_root;
};

enum {
    OPTION_FAIL_ON = 256,
    OPTION_BASELINE,
    OPTION_SUPPRESS,
    OPTION_SEVERITY,
    OPTION_OWN_CODE,
    OPTION_DEBUG_DIR,
    OPTION_SOURCE_ROOT,
    FIRST_COMMAND_OPTION
};
// clang-format off
#define POLICY_OPTIONS \
    {"fail-on", required_argument, NULL, OPTION_FAIL_ON}, \
    {"suppress", required_argument, NULL, OPTION_SUPPRESS}, \
    {"severity", required_argument, NULL, OPTION_SEVERITY}, \
    {"own-code", required_argument, NULL, OPTION_OWN_CODE}, \
    {"debug-dir", required_argument, NULL, OPTION_DEBUG_DIR}, \
    {"source-root", required_argument, NULL, OPTION_SOURCE_ROOT}
#define BASELINE_OPTION {"baseline", required_argument, NULL, OPTION_BASELINE}
// clang-format on
#define BASELINE_HELP "      --baseline FILE   fail only on findings that this JSON report lacks\n"
#define POLICY_HELP \
    "      --suppress FILE   hide the findings that this file describes\n" \
    "      --severity RULE=LEVEL\n" \
    "                        make a rule's findings error, warning, note or off\n" \
    "      --own-code GLOB   count matching source files and libraries as your own code\n" \
    "      --debug-dir DIR   look here for the debug files of stripped programs\n" \
    "      --source-root DIR give paths from here; by default, from the top of the git checkout\n"

/* Ends the process on a bad value. */
void policy_set(struct policy *policy, int option, const char *value);
void policy_free(struct policy *policy);

/* judge.c */

struct judgement {
    struct audit audit;
    struct report report;
    struct places places;
    struct model_options model_options;
    struct debug_index *debug_index;
    struct symbols *symbols;
};

/* Start from a zeroed judgement, with the audit's options set. Returns false after complaining. */
bool judge_traces(struct judgement *judgement, struct policy *policy, char *const *paths, int count);
void judgement_free(struct judgement *judgement);

/* outputs.c. The reports that a command writes. */

struct output {
    void (*write)(FILE *out, struct report *report);
    const char *path; /* NULL for stdout. */
};

#define FORMAT_NAMES "text, json, html, sarif, junit, markdown, github or gitlab"
#define WRITE_HELP \
    "      --write FORMAT=FILE\n" \
    "                        also write this report, to stdout for -; may be repeated\n"

/* Both end the process on a bad value. The second takes FORMAT=FILE. */
struct output output_in_format(const char *format);
struct output output_parse(const char *text);
/* These take stb_ds arrays. The last returns `status`, or EXIT_TROUBLE after complaining. */
bool outputs_want_pictures(const struct output *outputs);
int outputs_write(const struct output *outputs, struct report *report, int status);

/* traces.c */

/* Collects any leftover spool, then opens the trace. *unfinished tells whether a spool still waits.
 * Returns NULL after complaining. */
struct store *open_trace(const char *path, bool *unfinished);
/* Closes the store. Returns false after complaining, if reading it failed. */
bool close_trace(struct store *store, const char *path);
/* Drops each path that names the same file as an earlier one. Returns how many are left. */
int drop_repeated_traces(char **paths, int count);
bool trace_has_calls(struct store *store);
bool trace_lacks_calls(struct store *store);
int complain_of_empty_trace(const char *path);
int complain_of_incomplete_trace(void);

/* collect.c */

/* Becomes the collector of `trace`. It writes one line to stderr, which is empty once it is ready, and a second one
 * if it fails later. It stays at least until `hold_fd` is closed at its other end; -1 for no hold. */
int serve_as_collector(const char *trace, bool replace, int hold_fd);

/* job.c. `pattern` is an anchored name of a trace, as in CUAUDIT_OUTPUT. */

/* Waits for the job's turn to probe. Returns -1 if the job has only one trace, or there is no lock to be had. */
int job_lock(const char *pattern);
void job_unlock(int lock);
/* Makes the trace count as at work before its first process is. */
void job_announce(int lock, const char *trace);
bool job_find_other_at_work(char other[PATH_MAX], const char *pattern, const char *own_trace);

/* probe.c */

/* Adds a quick probe of the devices that the trace used. It complains of its own failures. */
void probe_after_run(const char *pattern, const char *trace, bool waits_for_job);

/* program.c */

/* Runs `body` in a process of its own, passing signals on. Returns its wait status, or -1 with errno set. */
int run_in_child(int (*body)(const void *data), const void *data);
/* The same for a program. Returns -1 after complaining. */
int run_program(char **argv);
/* Ends as a process with this wait status did. */
int end_like(int wait_status);
/* Why LD_PRELOAD cannot reach the executable, or NULL. */
const char *why_unreachable(const char *path);
