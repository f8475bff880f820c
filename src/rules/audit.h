/* audit.h - runs the rules over traces, and holds what they found. It outlives the traces' stores. */
#pragma once

#include "model/model.h"

enum severity {
    SEVERITY_NOTE,
    SEVERITY_WARNING,
    SEVERITY_ERROR
};
extern const struct words severity_words;

/* How sure a conflict is. Only --exact can clear a suspect, or find it unprovable. */
enum verdict {
    VERDICT_NONE,
    VERDICT_CLEARED,
    VERDICT_SUSPECTED,
    VERDICT_UNPROVABLE,
    VERDICT_PROVEN
};
extern const struct words verdict_words;

struct site_frame {
    const char *function, *file, *source, *module; /* Each may be NULL. */
    int64_t line, offset;
    enum origin origin;
};

/* One operation of one trace. */
struct moment {
    int64_t trace, call_id; /* Traces count from 1. */
    const char *kernel;     /* Tells the nodes of a graph apart; may be NULL. */
    int64_t origin_id;      /* The call that captured or added such a node, or 0. */
};

/* The order that a finding is about. */
struct finding_edge {
    enum {
        EDGE_NONE,
        EDGE_MISSING,
        EDGE_NEEDLESS
    } kind;
    struct moment from, to;
};

/* A call or its GPU work, in the replay of a fix. */
struct preview_item {
    int64_t call_id, start_ns, end_ns;
    bool is_on_gpu;
    int32_t new_stream; /* From 1 if the fix moves it. */
};

struct path_piece {
    int64_t trace, process_id, call_id, start_ns, end_ns;
    enum path_kind {
        PATH_GPU,
        PATH_CALL,
        PATH_HOST_CODE,
        PATH_LATENCY
    } kind;
};

struct site {
    struct moment moment;
    const char *role;                  /* One word, for scripts. */
    const char *label;                 /* What happened here, for people. */
    const char *call, *kernel, *range; /* Each may be NULL. */
    struct site_frame at;
    struct site_frame *stack; /* An stb_ds array, innermost first. */
};

/* What a fingerprint is made from. */
struct stable_key {
    uint64_t value;
    const struct stable_key *next;
};

struct finding {
    const struct rule *rule;
    enum severity severity;
    int64_t count;
    const char *message, *fix;
    const char **details;   /* An stb_ds array. */
    struct site *sites;     /* An stb_ds array; the first is the one to blame. */
    int64_t bytes, host_ns; /* 0 unless the rule measures them. */
    const char *variant;    /* Tells the rule's findings at one site apart, in words that survive a rebuild. */
    char fingerprint[17];
    const struct stable_key *stable_keys; /* Its own, then those of its other occurrences and sides. */
    uint64_t place_key;                   /* Equal for the hidden and the shown occurrences of one cause. */
    size_t serial;
    const char **tests; /* stb_ds arrays; sorted by audit_finish(). */
    int64_t *ranks;
    int64_t hidden_by; /* What the audit's filter said of its occurrences. */
    bool is_known;     /* A baseline has it. */
    enum verdict verdict;
    uint64_t pair; /* Under --exact: equal for the findings on one pair of places. */

    /* For lost time. */
    bool has_saving, is_conditional, is_unverified;
    int64_t saving_ns;      /* Of this fix alone. */
    int64_t last_saving_ns; /* If the other fixes come first. */
    struct {
        uint64_t place;       /* See site_facts. */
        int64_t processes;    /* Those that it is for. */
        const char *names;    /* Theirs. */
        unsigned caveats;     /* Of any of them; see telling.c. */
        const char **repairs; /* An stb_ds array of sentences. */
    } advice;

    /* For the timeline. */
    struct finding_edge edge;
    struct preview_item *preview; /* An stb_ds array. */
    int64_t preview_trace;
};

/* Copies that the probe has a curve for. */
struct copy_class {
    const char *name;
    int64_t count, bytes, gpu_ns;
    int64_t best_ns; /* Of the same sizes, pinned or direct. */
    double peak_bytes_per_ns;
};

/* Memory that is pinned, or released again. */
struct pinning {
    int64_t host, wall_ns, bytes, host_memory_bytes;
};

/* One time that a rule was broken. A conflict has two sides; otherwise the second is NULL. */
struct occurrence {
    const struct rule *rule;
    const char *test; /* May be NULL, as may the kernels. */
    const struct stack *stacks[2];
    const char *kernels[2];
};

struct audit_filter {
    /* Not 0 for an occurrence that is to be kept apart from the others. May be NULL. */
    int64_t (*hides)(const void *data, const struct occurrence *occurrence);
    const void *data;
    const struct rule **policy_rules; /* An stb_ds array of those that are on, although they are off by default. */
};

/* A thread that was in a call when the trace was read, or when its process ended. */
struct blocked_thread {
    int64_t pid, tid, rank;
    const char *name;
    bool is_running;
    int64_t elapsed_ns; /* At least. */
    struct site call;
    struct site *awaited; /* An stb_ds array, newest first. */
    int64_t more_awaited;
};

struct audit {
    struct audit_filter filter;     /* Set beforehand. */
    struct finding **findings;      /* An stb_ds array; after audit_finish(), the worst first. */
    struct finding **cleared;       /* An stb_ds array of the suspects that --exact has cleared. */
    struct blocked_thread *blocked; /* An stb_ds array. */
    const char **suspect_globs;     /* An stb_ds array that matches the kernels which --exact could judge. */
    bool suspects_host;             /* One of those may race with the CPU. */
    const char *command;            /* The audited one, as a shell would take it; NULL if it is not known. */
    const char **blind_spots;       /* An stb_ds array. */
    ptrdiff_t loss_count;           /* The first so many of those are of missing calls. */
    const char *incomplete;         /* Why calls are missing, or NULL. */
    const char *empty_trace;        /* The name of one that holds no call, or NULL. */
    int64_t operations, processes, traces;
    bool has_saving;              /* Some process could be replayed. */
    int64_t saving_ns, traced_ns; /* Of those: with all the fixes together, and their time as it was. */
    int64_t busy_ns;
    struct copy_class *copy_classes;              /* An stb_ds array. */
    struct pinning *pinnings;                     /* Likewise. */
    int64_t peak_pinned_bytes, host_memory_bytes; /* Of the host that had most pinned at once; 0 if not known. */

    bool wants_pictures;     /* Set beforehand, for the path and the findings' previews. */
    struct path_piece *path; /* An stb_ds array: each process's critical path, in order. */
    int64_t previewed_steps;

    struct arena arena;
    struct number_entry *finding_of_key, *hiding_of_occurrence, *noted;
    struct number_entry *processes_at_place; /* How many run each line, for advice on lost time. */
    uint64_t visited_origin;                 /* Of the call at hand: its process and its test. */
    struct model *model;                     /* Of the trace that is being judged. */
};

/* Start from a zeroed audit. */
void audit_trace(struct audit *audit, struct store *store, const struct model_options *options);
void audit_mark_incomplete(struct audit *audit, const char *reason);
void audit_finish(struct audit *audit);
/* New before known, then the worst first. */
void audit_rank(struct audit *audit);
int64_t audit_count(const struct audit *audit, enum severity severity);
/* The command that would prove or clear the suspects; NULL if there are none. */
const char *audit_exact_command(const struct audit *audit, struct arena *arena);
struct site_frame site_frame_copy(struct arena *arena, const struct frame *frame);
uint64_t fingerprint_of(uint64_t stable_key, int64_t twin);
/* Frees its sites and details. */
void finding_clear(struct finding *finding);
void finding_free(struct finding *finding);
void audit_free(struct audit *audit);
