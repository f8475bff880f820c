/* The way from traces to a report. */
#include <unistd.h>

#include "cli/cli.h"
#include "collect/origins.h"

static void refine_stack(void *symbols, struct stack *stack)
{
    resolve_stack_again(symbols, stack);
}

static void show_progress(int percent)
{
    static const char line[] = "cuaudit: reading the trace: 00%";
    if (percent < 100)
        fprintf(stderr, "\r%.*s%2d%%", (int)(sizeof line - sizeof "00%"), line, percent);
    else
        fprintf(stderr, "\r%*s\r", (int)strlen(line), "");
}

static bool judge_trace(struct audit *audit, const struct model_options *options, const char *path)
{
    bool unfinished;
    struct store *store = open_trace(path, &unfinished);
    if (!store)
        return false;
    int64_t operations = audit->operations;
    audit_trace(audit, store, options);
    if (unfinished)
        audit_mark_incomplete(audit, "a process had not ended when the trace was read");
    if (audit->operations == operations && !audit->incomplete)
        audit->empty_trace = path;
    return close_trace(store, path);
}

bool judge_traces(struct judgement *judgement, struct policy *policy, char *const *paths, int count)
{
    struct audit *audit = &judgement->audit;
    judgement->debug_index = debug_index_create(policy->debug_folders, arrlenu(policy->debug_folders));
    judgement->symbols = symbols_create(judgement->debug_index);
    judgement->model_options =
        (struct model_options){policy->own_code, policy->debug_folders ? refine_stack : NULL, judgement->symbols,
                               isatty(STDERR_FILENO) ? show_progress : NULL};
    places_open(&judgement->places, policy->source_root);
    judgement->report =
        (struct report){audit, &policy->gate, &judgement->places, paths, count, &judgement->model_options};
    gate_prepare(&policy->gate, audit);
    bool read = true;
    for (int i = 0; i < count && read; i++)
        read = judge_trace(audit, &judgement->model_options, paths[i]);
    audit_finish(audit);
    gate_apply(&policy->gate, audit);
    return read;
}

void judgement_free(struct judgement *judgement)
{
    if (judgement->symbols) {
        symbols_free(judgement->symbols);
        debug_index_free(judgement->debug_index);
    }
    places_close(&judgement->places);
    arena_free(&judgement->report.arena);
    audit_free(&judgement->audit);
}
