#include "cli/cli.h"

static const struct command *const commands[] = {&command_run,    &command_report,  &command_stats,
                                                 &command_diff,   &command_export,  &command_probe,
                                                 &command_doctor, &command_explain, &command_collect};

static void print_help(void)
{
    puts("cuaudit records what a CUDA program does, without a rebuild, and reports its misuse.\n\n"
         "usage: cuaudit COMMAND [OPTION...]\n\ncommands:");
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        if (commands[i]->summary)
            printf("  %-8s %s\n", commands[i]->name, commands[i]->summary);
    puts("\noptions:\n"
         "  -h, --help     show this, or a command's own help\n"
         "      --version  show the version\n\n"
         "exit status: 0 clean, 1 findings, 2 cuaudit could not do its job");
}

int main(int argc, char **argv)
{
    if (argc < 2)
        return complain("no command given; try cuaudit --help");
    bool asks_help = !strcmp(argv[1], "--help") || !strcmp(argv[1], "-h") || !strcmp(argv[1], "help");
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        if (!strcmp(argv[1], commands[i]->name))
            return commands[i]->run(argc - 1, argv + 1);
        if (asks_help && argc > 2 && !strcmp(argv[2], commands[i]->name))
            return commands[i]->run(2, (char *[]){argv[2], "--help", NULL});
    }
    if (asks_help)
        print_help();
    else if (!strcmp(argv[1], "--version"))
        puts("cuaudit " CUAUDIT_VERSION);
    else
        return complain("unknown command '%s'; try cuaudit --help", argv[1]);
    return close_output(stdout, NULL, EXIT_CLEAN);
}
