/* The policy options, and the way from traces to an audit. */
#include <sys/stat.h>

#include "cli/cli.h"
#include "collect/origins.h"

void policy_set(struct policy *policy, int option, const char *value)
{
    struct stat status;
    if (option == OPTION_OWN_CODE) {
        arrput(policy->own_code, value);
    } else if (option == OPTION_DEBUG_DIR) {
        if (stat(value, &status) || !S_ISDIR(status.st_mode))
            exit(complain("--debug-dir: %s is not a folder", value));
        arrput(policy->debug_folders, value);
    } else {
        int level = word_value(&severity_words, value);
        policy->fails = level == SEVERITY_ERROR || level == SEVERITY_WARNING;
        if (!policy->fails && strcmp(value, "never") != 0)
            exit(complain("unknown level '%s'; use error, warning or never", value));
        policy->fail_on = level == SEVERITY_WARNING ? SEVERITY_WARNING : SEVERITY_ERROR;
    }
}

void policy_free(struct policy *policy)
{
    arrfree(policy->own_code);
    arrfree(policy->debug_folders);
}

bool policy_is_broken(const struct policy *policy, const struct audit *audit)
{
    return policy->fails && (audit_count(audit, SEVERITY_ERROR) || audit_count(audit, policy->fail_on));
}

static void refine_stack(void *symbols, struct stack *stack)
{
    resolve_stack_again(symbols, stack);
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

bool judge_traces(struct audit *audit, const struct policy *policy, char *const *paths, int count)
{
    struct debug_index *index = debug_index_create(policy->debug_folders, arrlenu(policy->debug_folders));
    struct symbols *symbols = symbols_create(index);
    struct model_options options = {policy->own_code, policy->debug_folders ? refine_stack : NULL, symbols};
    bool read = true;
    for (int i = 0; i < count && read; i++)
        read = judge_trace(audit, &options, paths[i]);
    audit_finish(audit);
    symbols_free(symbols);
    debug_index_free(index);
    return read;
}
