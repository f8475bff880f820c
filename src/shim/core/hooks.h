/* hooks.h - how a part of the shim hears of what happens, without the caller naming it.
 *
 * A part is a struct of hooks, listed in shim/parts.c. A mode is a part that a variable switches on. Any hook may
 * be NULL, and parts are called in the order of the list. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "spool/records.h"

enum {
    MAX_PARTS = 15
};

/* What a part asks of the rest of the shim while it is on. */
enum need {
    NEEDS_QUERIES = 1,          /* Queries take the steps of any other call, and so reach its hooks. */
    NEEDS_EARLY_START = 2,      /* No thread's cuInit returns before `driver_ready` has run. */
    NEEDS_NO_STACK_MEMOS = 4,   /* It captures stacks in a signal handler. */
    NEEDS_CONST_PARAMETERS = 8, /* A launch says which of the kernel's parameters point to const. */
};

struct call;

/* Called whether or not the part is on, and whether or not the process is being recorded. */
struct process_hooks {
    void (*loaded)(void);
    /* The recording may be about to start. No lock is held, and several threads may come here. */
    void (*preparing)(void);
    void (*image_unloaded)(void);
    /* The program is about to call `entry_point` of some CUPTI. */
    void (*profiler_starts)(const void *entry_point);
    /* Whether that call must not reach CUPTI, and succeeds without it. It is also asked inside a CUDA call. */
    bool (*withholds_profiler_call)(const void *entry_point);
    /* Also for the one thread of a forked child. A later destructor may start the thread again. */
    void (*thread_ends)(void);
    /* In the child, whose recording starts afresh if it uses CUDA. */
    void (*forked)(void);
};

/* Called only in a recorded process, if the part is on. All but a host function's hooks may write records. */
struct recording_hooks {
    /* Before the first record, which the part may fill in but not precede. */
    void (*describe_process)(struct process_record *process);
    void (*recording_began)(void);
    void (*thread_began)(void);
    /* The program's first cuInit has succeeded. */
    void (*driver_ready)(int driver_version);
    /* The process is exiting, and the driver still works. */
    void (*exiting)(void);

    /* The GPU work of this thread's next calls belongs to `ticket`, or to none if that is 0. Returns whether the
     * part's later records will name it. */
    bool (*label_work)(uint64_t ticket);
    /* Just before the driver is called, except for a query. */
    void (*call_begins)(const struct call *call);
    /* Just after it has returned, and before the facts that the call gives. */
    void (*call_returned)(const struct call *call);
    /* After those facts. */
    void (*call_ends)(const struct call *call);
    /* A fact about the call in progress, even one that the spool had no room for. See driver/facts.h. */
    void (*fact)(unsigned type, const void *body);
    /* Returns what to call in place of the driver's function. Only rows of api.table that ask for it come here. */
    void *(*redirect)(const struct call *call, void *real);
    /* The id by which the part's later records name a graph node, or 0. */
    uint64_t (*node_id)(void *node);

    /* Returns a note for the other two, or NULL to skip them. */
    void *(*host_function_queued)(const struct call *call);
    void (*host_function_starts)(void *note);
    /* Also for one that will never run. */
    void (*host_function_ended)(void *note);
};

struct part {
    const char *variable;  /* The part is on if this is set. Without one, it is always on. */
    const char *unless[2]; /* It is off if one of these is set. */
    const char *option;    /* Its name among the trace's options, if it has one. */
    unsigned needs;
    struct process_hooks process;
    struct recording_hooks recording;
};

/* Each list ends with NULL. */
extern const struct part *const all_parts[];
extern const struct part *parts_on[MAX_PARTS + 1];

/* For each hook, those of the parts that are on stand at the front, so a hook that none has costs one test. */
extern struct recording_hooks hooks_on[MAX_PARTS + 1];
extern unsigned needs_on;

/* Decides which parts are on, as a recording starts. */
void parts_choose(void);
bool part_is_on(const struct part *part);

#define hooks_each(hooks, name) for (const struct recording_hooks *(hooks) = hooks_on; (hooks)->name; (hooks)++)

#define run_hooks(name, ...) \
    do { \
        hooks_each(hooks, name) \
            hooks->name(__VA_ARGS__); \
    } while (0)

#define run_process_hooks(name, ...) \
    do { \
        for (const struct part *const *part = all_parts; *part; part++) \
            if ((*part)->process.name) \
                (*part)->process.name(__VA_ARGS__); \
    } while (0)
