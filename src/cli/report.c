#include "cli/cli.h"

static int report_traces(struct policy *policy, const struct output *outputs, char *const *paths, int count)
{
    struct judgement judgement = {.audit.wants_pictures = outputs_want_pictures(outputs)};
    const struct audit *audit = &judgement.audit;
    int status = EXIT_TROUBLE;
    bool judged = judge_traces(&judgement, policy, paths, count);
    if (judged && audit->empty_trace) {
        complain_of_empty_trace(audit->empty_trace);
    } else if (judged) {
        status = outputs_write(outputs, &judgement.report,
                               gate_count_stopping(&policy->gate, audit) ? EXIT_FINDINGS : EXIT_CLEAN);
        status = audit->incomplete ? complain("the trace is incomplete: %s", audit->incomplete) : status;
    }
    judgement_free(&judgement);
    return status;
}

/* Text ahead of a document would spoil it. Workflow commands are meant to stand among other lines. */
static bool takes_stdout(const struct output *output)
{
    return output->path && !strcmp(output->path, "-") && output->write != report_github;
}

static void drop_text_if_displaced(struct output *outputs)
{
    bool is_displaced = false;
    arr_each(output, outputs)
        is_displaced |= takes_stdout(output);
    if (is_displaced && outputs->write == report_text && !outputs->path)
        arrdel(outputs, 0);
}

static int run(int argc, char **argv)
{
    static const struct option options[] = {{"format", required_argument, NULL, 'f'},
                                            {"output", required_argument, NULL, 'o'},
                                            {"write", required_argument, NULL, 'w'},
                                            BASELINE_OPTION,
                                            POLICY_OPTIONS,
                                            {0}};
    struct policy policy = {.gate = {.fails = true, .fail_on = SEVERITY_ERROR}};
    struct output *outputs = NULL;
    arrput(outputs, (struct output){report_text});
    for (int option; (option = next_option(&command_report, argc, argv, ":o:", options)) != -1;) {
        if (option == 'f')
            outputs->write = output_in_format(optarg).write;
        else if (option == 'o')
            outputs->path = optarg;
        else if (option == 'w')
            arrput(outputs, output_parse(optarg));
        else
            policy_set(&policy, option, optarg);
    }
    drop_text_if_displaced(outputs);
    int count = drop_repeated_traces(argv + optind, argc - optind);
    int status = count ? report_traces(&policy, outputs, argv + optind, count)
                       : complain("no trace given; try cuaudit report --help");
    arrfree(outputs);
    policy_free(&policy);
    return status;
}

const struct command command_report = {
    .name = "report",
    .summary = "report the findings in traces",
    .help = "usage: cuaudit report TRACE... [OPTION...]\n\n"
            "Reports the findings in one or more traces, each finding once.\n\n"
            "      --format FORMAT   " FORMAT_NAMES "; text is the default\n"
            "  -o, --output FILE     write here, not to stdout\n" WRITE_HELP
            "      --fail-on LEVEL   exit 1 on a finding at this level: error (the default), warning or "
            "never\n" BASELINE_HELP POLICY_HELP
            "\nexit status: 0 clean, 1 findings, 2 bad usage, or a trace that is unreadable, empty or incomplete\n",
    .run = run,
};
