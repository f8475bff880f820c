#include <errno.h>
#include <sys/wait.h>

#include "base/paths.h"
#include "base/sanitizer_path.h"
#include "base/shell.h"
#include "cli/audited_traces.h"
#include "cli/auto_probe.h"
#include "cli/child_process.h"
#include "cli/collector_process.h"
#include "cli/commands/commands.h"
#include "cli/complain.h"
#include "cli/environment.h"
#include "cli/executable.h"
#include "cli/report_outputs.h"
#include "cli/sibling_traces.h"

static void complain_of_silence(const struct audit *audit, const char *program, const char *executable)
{
    const char *reason = why_unreachable(executable);
    if (reason)
        complain("nothing was recorded: LD_PRELOAD cannot reach %s, because %s", program, reason);
    else if (audit->incidents)
        complain("nothing was recorded; %s", audit->incidents->text);
    else
        complain("nothing was recorded: %s never used CUDA, found no driver (see cuaudit doctor), or ran its CUDA "
                 "work without LD_PRELOAD",
                 program);
}

static enum exit_status report_run(char *trace, struct audit_options *options, const struct output *outputs,
                                   char **argv, const char *executable)
{
    struct audited_traces audited = {.audit.overlays.is_wanted = outputs_want_timeline(outputs)};
    struct audit *audit = &audited.audit;
    audit->command = shell_join(&audit->arena, argv);
    enum exit_status status = EXIT_TROUBLE;
    bool was_read = audited_traces_read(&audited, options, &trace, 1);
    if (was_read && audit->empty_trace) {
        complain_of_silence(audit, argv[0], executable);
    } else if (was_read) {
        report_text(stderr, &audited.report);
        /* Without --fail-on, the status is the program's even if the trace is incomplete. */
        status = outputs_write(outputs, &audited.report,
                               options->gate.fails ? audited_traces_status(&audited) : EXIT_CLEAN);
    }
    audited_traces_free(&audited);
    return status;
}

static int audit_program(char **argv, const char *output, struct audit_options *options,
                         const struct output *outputs)
{
    char executable[PATH_MAX], pattern[PATH_MAX], trace[PATH_MAX], sanitizer[PATH_MAX];
    /* Everything that can be checked is, before an earlier trace is replaced. */
    if (!find_on_path(executable, argv[0]))
        return complain("cannot run %s: %s", argv[0], strchr(argv[0], '/') ? strerror(errno) : "not found on PATH");
    if (!*output || !output_pattern_anchor(pattern, output) || !output_pattern_expand(trace, pattern))
        return complain("the trace's name is empty or too long");
    if (variable_is_set(cli_options[OPTION_EXACT].variable) && !find_sanitizer(sanitizer)) {
        const char *chosen = getenv("CUAUDIT_SANITIZER");
        return chosen && *chosen
                   ? complain("cannot read %s, which CUAUDIT_SANITIZER names; %s", chosen, SANITIZER_MISSING)
                   : complain("%s", SANITIZER_MISSING);
    }
    if (variable_is_set(cli_options[OPTION_LIGHT].variable) &&
        variable_is_set(cli_options[OPTION_ALL_CALLS].variable))
        complain("--light has no effect, since --all-calls needs CUPTI's records of the whole run");
    check_option_variables(COMMAND_RUN);
    if (!resolve_spool_folder())
        return EXIT_TROUBLE;
    bool probes = variable_is_set(cli_options[OPTION_PROBE].variable);
    unsetenv(cli_options[OPTION_PROBE].variable);
    struct collector_process collector = {0};
    if (!preload_shim(trace) || !start_collector(&collector, trace))
        return EXIT_TROUBLE;
    int lock = probes ? siblings_lock(pattern) : -1;
    siblings_announce(lock, trace);
    siblings_unlock(lock);

    pid_t pid;
    int wait_status = run_program(argv, &pid);
    if (wait_status >= 0 && WIFSIGNALED(wait_status))
        tell_collector_of_signal(&collector, executable, pid, WTERMSIG(wait_status));
    bool collected = await_collector(&collector, trace);
    if (wait_status < 0)
        return EXIT_TROUBLE;
    /* A launcher has to learn of a failure at once. */
    if (collected && probes)
        probe_after_run(pattern, trace, !wait_status);
    enum exit_status status = collected ? report_run(trace, options, outputs, argv, executable) : EXIT_TROUBLE;
    /* The program's own failure says more than our trouble with it. */
    return status == EXIT_FINDINGS || !wait_status ? (int)status : end_like(wait_status);
}

static void ask_for_exact_kernels(const char *glob)
{
    if (!*glob)
        exit(complain("--exact-kernels needs a kernel's name or a glob"));
    set_option_variable(OPTION_EXACT_KERNELS, glob);
    set_option_variable(OPTION_EXACT, NULL);
}

/* The program may have an option of the same name, so this is only a hint. */
static void hint_at_misplaced_options(const struct command_line *line)
{
    if (!strcmp(line->operands[-1], "--"))
        return;
    for (int i = 1; i < line->operand_count; i++) {
        const char *word = line->operands[i];
        options_each(option, COMMAND_RUN)
            if (starts_with(word, "--") && starts_with(word + 2, option->name) &&
                strchr("=", word[2 + strlen(option->name)]))
                complain(
                    "--%s went to %s, not to cuaudit; put it before the program, or put -- there if you meant that",
                    option->name, line->operands[0]);
    }
}

static void take_option(const struct given_option *given, const char **trace, struct audit_options *options)
{
    if (given->id == OPTION_TRACE)
        *trace = given->text;
    else if (given->id == OPTION_EXACT_KERNELS)
        ask_for_exact_kernels(given->text);
    else if (cli_options[given->id].variable)
        set_option_variable(given->id, given->text);
    else
        audit_options_take(options, given);
}

int command_run(struct command_line *line)
{
    struct audit_options options = {0};
    struct given_option *all = all_options(line);
    struct output *outputs = outputs_given(all);
    outputs_mark_unfinished(outputs, all);
    const char *trace = output_pattern_given();
    arr_each(given, all)
        take_option(given, &trace, &options);
    if (line->operand_count)
        hint_at_misplaced_options(line);
    int status = line->operand_count ? audit_program(line->operands, trace, &options, outputs)
                                     : complain("no program given; try cuaudit run --help");
    arrfree(all);
    arrfree(outputs);
    audit_options_free(&options);
    return status;
}
