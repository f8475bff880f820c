#include "report/stats.h"

#include "cli/cli.h"

enum {
    DEFAULT_TOP = 15
};

static size_t parse_top(const char *text)
{
    char *end;
    long top = strtol(text, &end, 10);
    if (!*text || *end || top < 0)
        exit(complain("--top takes a whole number, not '%s'", text));
    return (size_t)top;
}

/* Returns false after complaining. */
static bool add_traces(struct stats *stats, char *const *paths, int count, bool *incomplete)
{
    for (int i = 0; i < count; i++) {
        bool unfinished;
        struct store *store = open_trace(paths[i], &unfinished);
        if (!store)
            return false;
        stats_add_trace(stats, store);
        bool has_calls = trace_has_calls(store);
        *incomplete |= unfinished || trace_lacks_calls(store);
        if (!close_trace(store, paths[i]))
            return false;
        if (!has_calls)
            return !complain_of_empty_trace(paths[i]);
    }
    return true;
}

static int run(int argc, char **argv)
{
    static const struct option options[] = {{"format", required_argument, NULL, 'f'},
                                            {"output", required_argument, NULL, 'o'},
                                            {"top", required_argument, NULL, 't'},
                                            {0}};
    const char *output = NULL;
    size_t top = DEFAULT_TOP;
    bool json = false, incomplete = false;
    for (int option; (option = next_option(&command_stats, argc, argv, ":o:", options)) != -1;) {
        if (option == 'f')
            json = format_is_json(optarg);
        else if (option == 'o')
            output = optarg;
        else
            top = parse_top(optarg);
    }
    int count = drop_repeated_traces(argv + optind, argc - optind);
    if (!count)
        return complain("no trace given; try cuaudit stats --help");

    struct stats *stats = stats_create();
    FILE *out = add_traces(stats, argv + optind, count, &incomplete) ? open_output(output) : NULL;
    if (out && json)
        stats_write_json(out, stats);
    else if (out)
        stats_write_text(out, stats, top);
    stats_free(stats);
    int status = out ? close_output(out, output, EXIT_CLEAN) : EXIT_TROUBLE;
    return incomplete && status == EXIT_CLEAN ? complain_of_incomplete_trace() : status;
}

const struct command command_stats = {
    .name = "stats",
    .summary = "show where the time went, and why the GPU was idle",
    .help = "usage: cuaudit stats TRACE... [OPTION...]\n\n"
            "Shows time by kernel, call, copy class and NVTX range, the critical path, and why the GPU was idle.\n"
            "A dash stands for a figure that was not measured.\n\n"
            "      --format FORMAT   text (the default) or json\n"
            "  -o, --output FILE     write here, not to stdout\n"
            "      --top N           rows of each text table: 15 by default, 0 for all\n",
    .run = run,
};
