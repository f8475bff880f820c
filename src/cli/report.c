#include "report/report.h"

#include "cli/cli.h"

static int write_report(const struct audit *audit, const struct policy *policy, const char *path, bool json)
{
    FILE *out = open_output(path);
    if (!out)
        return EXIT_TROUBLE;
    (json ? report_json : report_text)(out, audit);
    int status = close_output(out, path, policy_is_broken(policy, audit) ? EXIT_FINDINGS : EXIT_CLEAN);
    return audit->incomplete ? complain("the trace is incomplete: %s", audit->incomplete) : status;
}

static int run(int argc, char **argv)
{
    static const struct option options[] = {
        {"format", required_argument, NULL, 'f'}, {"output", required_argument, NULL, 'o'}, POLICY_OPTIONS, {0}};
    struct policy policy = {.fails = true, .fail_on = SEVERITY_ERROR};
    const char *output = NULL;
    bool json = false;
    for (int option; (option = next_option(&command_report, argc, argv, ":o:", options)) != -1;) {
        if (option == 'f')
            json = format_is_json(optarg);
        else if (option == 'o')
            output = optarg;
        else
            policy_set(&policy, option, optarg);
    }
    struct audit audit = {0};
    int status = EXIT_TROUBLE;
    if (optind == argc)
        complain("no trace given; try cuaudit report --help");
    else if (judge_traces(&audit, &policy, argv + optind, argc - optind))
        status = audit.empty_trace ? complain_of_empty_trace(audit.empty_trace)
                                   : write_report(&audit, &policy, output, json);
    audit_free(&audit);
    policy_free(&policy);
    return status;
}

const struct command command_report = {
    .name = "report",
    .summary = "report the findings in traces",
    .help = "usage: cuaudit report TRACE... [OPTION...]\n\n"
            "Reports the findings in one or more traces, each finding once.\n\n"
            "      --format FORMAT   text (the default) or json\n"
            "  -o, --output FILE     write here, not to stdout\n"
            "      --fail-on LEVEL   exit 1 on a finding at this level: error (the default), warning or "
            "never\n" POLICY_HELP
            "\nexit status: 0 clean, 1 findings, 2 bad usage, or a trace that is unreadable, empty or incomplete\n",
    .run = run,
};
