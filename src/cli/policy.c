/* The options that say how to judge. */
#include <sys/stat.h>

#include "cli/cli.h"

static const char *folder_given(const char *option, const char *path)
{
    struct stat status;
    if (stat(path, &status) || !S_ISDIR(status.st_mode))
        exit(complain("%s: %s is not a folder", option, path));
    return path;
}

static void set_fail_on(struct gate *gate, const char *value)
{
    int level = word_value(&severity_words, value);
    gate->fails = level == SEVERITY_ERROR || level == SEVERITY_WARNING;
    if (!gate->fails && strcmp(value, "never") != 0)
        exit(complain("unknown level '%s'; use error, warning or never", value));
    gate->fail_on = level == SEVERITY_WARNING ? SEVERITY_WARNING : SEVERITY_ERROR;
}

void policy_set(struct policy *policy, int option, const char *value)
{
    struct gate *gate = &policy->gate;
    const char *problem = NULL;
    if (option == OPTION_OWN_CODE)
        arrput(policy->own_code, value);
    else if (option == OPTION_DEBUG_DIR)
        arrput(policy->debug_folders, folder_given("--debug-dir", value));
    else if (option == OPTION_SOURCE_ROOT)
        policy->source_root = folder_given("--source-root", value);
    else if (option == OPTION_BASELINE)
        problem = baseline_read(&gate->baseline, &gate->arena, value);
    else if (option == OPTION_SUPPRESS)
        problem = suppressions_read(&gate->suppressions, &gate->arena, value);
    else if (option == OPTION_SEVERITY)
        problem = gate_set_levels(gate, value);
    else
        set_fail_on(gate, value);
    if (problem)
        exit(complain("%s", problem));
}

void policy_free(struct policy *policy)
{
    gate_free(&policy->gate);
    arrfree(policy->own_code);
    arrfree(policy->debug_folders);
}
