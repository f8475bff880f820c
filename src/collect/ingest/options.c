#include "collect/ingest/options.h"

#include "base/units.h"
#include "collect/ingest/gaps.h"

struct size_limit {
    int64_t bytes;
};

extern struct handler options_handler;

static struct size_limit *limit_of(const struct catalog *catalog)
{
    return STATE(catalog, options_handler);
}

const struct recording_options *recording_options(const struct process *process)
{
    return STATE(process, options_handler);
}

int64_t trace_size_limit(const struct catalog *catalog)
{
    return limit_of(catalog)->bytes;
}

static int64_t amount_of(struct process *process, const char *name, const char *value,
                         int64_t (*parse)(const char *text))
{
    if (parse(value) >= 0)
        return parse(value);
    process_add_gap(
        process, GAP_UNDECODED, process->row.start_ns, 0,
        arena_format(&process->arena, "the option %s was ignored, since '%s' is no such amount", name, value));
    return 0;
}

static void on_option(struct process *process, struct thread *thread, const struct record *record)
{
    (void)thread;
    struct recording_options *options = STATE(process, options_handler);
    const char *name = record_text(record, 0), *value = record_text(record, 1);
    store_put(process->store, option, &(struct option_row){process->row.id, name, value});
    if (!strcmp(name, "delay"))
        options->delay_ns = amount_of(process, name, value, parse_duration);
    else if (!strcmp(name, "duration"))
        options->duration_ns = amount_of(process, name, value, parse_duration);
    else if (!strcmp(name, "spell")) /* Only the shim uses it, but cannot complain. */
        amount_of(process, name, value, parse_duration);
    else if (!strcmp(name, "profiler_range"))
        options->follows_profiler = true;
    else if (!strcmp(name, "exact"))
        options->is_exact = true;
    else if (!strcmp(name, "max_size"))
        limit_of(process->catalog)->bytes = options->most_bytes = amount_of(process, name, value, parse_bytes);
}

static void snapshot_process(struct process *process, struct snapshot *snapshot)
{
    struct recording_options *options = STATE(process, options_handler);
    SNAPSHOT_VALUE(snapshot, *options);
    if (snapshot->is_loading && options->most_bytes)
        limit_of(process->catalog)->bytes = options->most_bytes;
}

struct handler options_handler = {
    .catalog_bytes = sizeof(struct size_limit),
    .process_bytes = sizeof(struct recording_options),
    .on_record = {[RECORD_OPTION] = on_option},
    .snapshot_process = snapshot_process,
};
