/* The reports that a command writes. */
#include <errno.h>
#include <libgen.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/paths.h"
#include "cli/cli.h"

struct output output_in_format(const char *format)
{
    static const struct output in_order_of_names[] = {{report_text},   {report_json},  {report_html},
                                                      {report_sarif},  {report_junit}, {report_markdown},
                                                      {report_github}, {report_gitlab}};
    return in_order_of_names[format_among(format, FORMAT_NAMES)];
}

/* A mistake in the path has to show before a long run, and not after it. */
struct output output_parse(const char *text)
{
    char format[PATH_MAX], folder[PATH_MAX];
    const char *equals = strchr(text, '=');
    if (!equals || !equals[1] || !path_format(format, "%.*s", (int)(equals - text), text) ||
        !path_format(folder, "%s", equals + 1))
        exit(complain("--write takes FORMAT=FILE, not '%s'", text));
    struct output output = output_in_format(format);
    output.path = equals + 1;
    if (!strcmp(output.path, "-"))
        return output;
    struct stat status;
    if (ends_with(output.path, "/") || (!stat(output.path, &status) && S_ISDIR(status.st_mode)))
        exit(complain("cannot write %s: %s", output.path, strerror(EISDIR)));
    if (access(output.path, W_OK) && (errno != ENOENT || access(dirname(folder), W_OK)))
        exit(complain("cannot write %s: %s", output.path, strerror(errno)));
    return output;
}

bool outputs_want_pictures(const struct output *outputs)
{
    arr_each(output, outputs)
        if (output->write == report_html)
            return true;
    return false;
}

int outputs_write(const struct output *outputs, struct report *report, int status)
{
    arr_each(output, outputs) {
        FILE *out = open_output(output->path);
        report->problem = NULL;
        if (out)
            output->write(out, report);
        status = out ? close_output(out, output->path, status) : EXIT_TROUBLE;
        status = report->problem ? complain("%s", report->problem) : status;
    }
    return status;
}
