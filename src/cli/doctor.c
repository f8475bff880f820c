#include "cli/cli.h"
#include "report/machine.h"

static int run(int argc, char **argv)
{
    static const struct option options[] = {{"format", required_argument, NULL, 'f'}, {0}};
    bool json = false, is_fatal = false;
    while (next_option(&command_doctor, argc, argv, ":", options) != -1)
        json = format_is_json(optarg);
    if (optind < argc)
        return complain("doctor takes no argument; try cuaudit doctor --help");
    struct checkup checkup = {0};
    checkup_run(&checkup);
    (json ? checkup_write_json : checkup_write_text)(stdout, &checkup);
    arr_each(problem, checkup.problems)
        is_fatal |= problem->is_fatal;
    checkup_free(&checkup);
    return close_output(stdout, NULL, is_fatal ? EXIT_FINDINGS : EXIT_CLEAN);
}

const struct command command_doctor = {
    .name = "doctor",
    .summary = "show how this machine is set up for CUDA, and what to mend",
    .help = "usage: cuaudit doctor [OPTION...]\n\n"
            "Shows the driver, the devices and their links, CUDA's variables and the libraries that cuaudit uses, "
            "with a\n"
            "remedy for each problem.\n\n"
            "      --format FORMAT   text (the default) or json\n\n"
            "exit status: 1 if no CUDA program can run here; otherwise 0\n",
    .run = run,
};
