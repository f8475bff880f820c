#include "cuda/vocabulary.h"

#include "base/util.h"

#define WORD_NAME(id, name) name,
#define DEFINE_VOCABULARY(type, LIST) \
    static const char *const type##_names[] = {LIST(WORD_NAME)}; \
    const struct words type##_words = {type##_names, sizeof type##_names / sizeof *type##_names};
VOCABULARIES(DEFINE_VOCABULARY)

const char *word_name(const struct words *words, unsigned value)
{
    return words->names[value < words->count ? value : 0];
}

int word_value(const struct words *words, const char *name)
{
    for (unsigned i = 0; i < words->count; i++)
        if ((words->names[i][0] | 32) == (name[0] | 32) && !strcasecmp(words->names[i], name))
            return (int)i;
    return -1;
}

bool action_is_timed(enum action action)
{
    return action == ACTION_LAUNCH || action == ACTION_COPY || action == ACTION_MEMSET ||
           action == ACTION_GRAPH_LAUNCH;
}

bool action_releases(enum action action)
{
    return action == ACTION_DESTROY || action == ACTION_FREE || action == ACTION_FREE_ASYNC;
}

bool action_changes_objects(enum action action)
{
    return (action >= ACTION_INIT && action <= ACTION_SHARE) ||
           (action >= ACTION_SUBALLOCATE && action <= ACTION_IGNORE) ||
           (action >= ACTION_PEER_ENABLE && action <= ACTION_GRAPH_ENABLE);
}

bool action_enqueues(enum action action)
{
    switch (action) {
    case ACTION_ALLOCATE_ASYNC:
    case ACTION_FREE_ASYNC:
    case ACTION_HOST_FUNCTION:
    case ACTION_MEMORY_OP:
    case ACTION_STREAM_OP:
    case ACTION_INTEROP:
    case ACTION_EVENT_RECORD:
    case ACTION_STREAM_WAIT:
    case ACTION_GRAPH_UPLOAD:
        return true;
    default:
        return action_is_timed(action);
    }
}

bool kernel_is_nccls(const char *name)
{
    const char *own = starts_with(name, "_Z") ? name + 2 + strspn(name + 2, "0123456789") : name;
    return starts_with(own, "ncclDevKernel") || starts_with(own, "ncclKernel_") ||
           starts_with(own, "ncclSymDevKernel") || starts_with(own, "ncclSymkDevKernel");
}

bool status_is_sticky(int64_t code)
{
    static const int64_t sticky[] = {226, 700, 702, 710, 714, 715, 716, 717, 718, 719, 721, 810, 911};
    for (size_t i = 0; i < COUNT_OF(sticky); i++)
        if (code == sticky[i])
            return true;
    return false;
}

bool api_loads_code(const char *name)
{
    return starts_with(name, "cuModuleLoad") || strstr(name, "LibraryLoad");
}
