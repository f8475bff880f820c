#include "report/export.h"

#include "cli/cli.h"

#define EXPORT_FORMATS "perfetto, csv or dot"
enum export_format {
    FORMAT_PERFETTO,
    FORMAT_CSV,
    FORMAT_DOT,
    FORMAT_MISSING
};

// NOLINTNEXTLINE(readability-non-const-parameter): the options take paths as argv has them.
static int write_perfetto(FILE *out, char *path)
{
    struct timeline timeline = timeline_read(&(struct timeline_options){&path, 1, &(struct model_options){0}});
    export_perfetto(out, &timeline);
    int status = timeline.problem ? complain("%s", timeline.problem) : EXIT_CLEAN;
    timeline_free(&timeline);
    return status;
}

static int write_export(struct store *store, char *path, enum export_format format, const char *output)
{
    FILE *out = open_output(output);
    if (!out)
        return EXIT_TROUBLE;
    int status = EXIT_CLEAN;
    if (format == FORMAT_PERFETTO)
        status = write_perfetto(out, path);
    else if (format == FORMAT_CSV)
        export_csv(out, store);
    else if (!export_dot(out, store))
        status = complain("the graph is cut short: it holds a process's first 500,000 calls, and 2 million in all");
    return close_output(out, output, status);
}

static int export_trace(char *path, enum export_format format, const char *output)
{
    bool unfinished;
    struct store *store = open_trace(path, &unfinished);
    if (!store)
        return EXIT_TROUBLE;
    bool has_calls = trace_has_calls(store), incomplete = unfinished || trace_lacks_calls(store);
    int status = has_calls ? write_export(store, path, format, output) : EXIT_TROUBLE;
    if (!close_trace(store, path))
        return EXIT_TROUBLE;
    if (!has_calls)
        return complain_of_empty_trace(path);
    return incomplete && status == EXIT_CLEAN ? complain_of_incomplete_trace() : status;
}

static int run(int argc, char **argv)
{
    static const struct option options[] = {
        {"format", required_argument, NULL, 'f'}, {"output", required_argument, NULL, 'o'}, {0}};
    enum export_format format = FORMAT_MISSING;
    const char *output = NULL;
    for (int option; (option = next_option(&command_export, argc, argv, ":o:", options)) != -1;) {
        if (option == 'f')
            format = format_among(optarg, EXPORT_FORMATS);
        else
            output = optarg;
    }
    if (argc - optind != 1)
        return complain("export takes one trace; try cuaudit export --help");
    if (format == FORMAT_MISSING)
        return complain("export needs --format, with " EXPORT_FORMATS);
    return export_trace(argv[optind], format, output);
}

const struct command command_export = {
    .name = "export",
    .summary = "write a trace for Perfetto, a spreadsheet or Graphviz",
    .help = "usage: cuaudit export TRACE --format FORMAT [-o FILE]\n\n"
            "Writes a trace for another tool.\n\n"
            "      --format FORMAT   perfetto: Chrome's trace events, with flows\n"
            "                        csv: a row for each call\n"
            "                        dot: the dependency graph\n"
            "  -o, --output FILE     write here, not to stdout\n",
    .run = run,
};
