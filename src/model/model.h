/* model.h - a trace's calls, objects and stacks, as they can be looked up at any time. src/analysis walks them. */
#pragma once

#include "base/memory.h"
#include "model/call.h"
#include "model/curves.h"
#include "trace/queries/trimming.h"
#include "trace/stack.h"
#include "trace/time_window.h"

struct model_options {
    const char **own_code; /* An stb_ds array of globs: files and modules that count as the user's own. */
    /* May improve a stack as it is read, such as from debug files that the recording did not have. */
    void (*refine_stack)(void *data, struct stack *stack);
    void *refine_data;
    void (*on_progress)(int percent); /* Of a long walk; 100 at its end. May be NULL. */
    /* For the audit before a trim: what is about to be deleted, and the last call to walk. */
    const struct trim_plan *trim;
    int64_t last_call_id;
    struct time_window window; /* Whoever opens a store for the model narrows it to this. */
};

struct model;
struct stored_code;

struct model *model_create(struct store *store, const struct model_options *options);
void model_free(struct model *model);
struct store *model_store(const struct model *model);
/* For model/kernels.h. */
struct stored_code *model_stored_code(struct model *model);
/* Passes a long walk's progress on to the options' callback. */
void model_report_progress(const struct model *model, int percent);

/* Calls */

struct call model_describe(struct model *model, const struct call_row *row);
struct call model_call(struct model *model, int64_t call_id);
/* Of the library calls around a call, given its parent, the outermost that names operands; else a row of NULLs. */
const struct call_row *model_library_call(struct model *model, int64_t parent_id);
const struct stack *model_stack(struct model *model, int64_t stack_id) __attribute__((returns_nonnull));
/* Equal for calls from one place in the program. */
uint64_t model_site_key(struct model *model, const struct call *call);
/* The same, except that the copies and waits under one line differ by the library's line that asks for them. */
uint64_t model_acting_key(struct model *model, const struct call *call);
/* That line, or NULL. See stack_acting_library. */
const struct frame *model_acting_library(struct model *model, const struct call *call);
/* The runtime call that `call` was made for, or NULL if none shows. */
const char *model_runtime_name(struct model *model, const struct call *call);
/* The name that the program's source has for the call. */
const char *model_call_name(struct model *model, const struct call *call);
/* From GoogleTest's frames, pytest's current test or the process's label; NULL if none names one. */
const char *model_test_of(struct model *model, const struct call *call);
/* Whether an installed library called CUDA there, and not the user's own code. */
bool model_stack_is_librarys(struct model *model, int64_t stack_id);
bool model_made_by_library(struct model *model, const struct call *call);
/* Whether the user's line asks for this very call: itself, or through a framework's wrapper of it. */
bool model_asked_by_user(struct model *model, const struct call *call);
/* For how long a call that has not returned is known to have lasted. */
int64_t model_pending_ns(const struct call *call);
/* Equal for the calls of one stretch that was recorded in full; 0 for a call outside those. */
int64_t model_window_of(struct model *model, const struct call *call);
/* Whether MPI made the call, in a process whose MPI calls are recorded. Those then speak for it. */
bool model_is_inside_mpi(struct model *model, const struct call *call);
/* Whether a trim is about to delete the call. */
bool model_will_trim(const struct model *model, int64_t call_id);
/* Of struct call_row: those to walk, in order. */
struct cursor *model_calls(struct model *model);

/* Objects */

const struct object_row *model_object(struct model *model, int64_t object_id) __attribute__((returns_nonnull));
/* See the headers of these names. */
struct tensors *model_tensors(struct model *model);
struct holdings *model_holdings(struct model *model);
/* The context that `call` submits to: its stream's, or else the current one. */
const struct object_row *model_running_context(struct model *model, const struct call *call);
/* A green context's primary context, and any other context itself. */
int64_t model_primary_context(struct model *model, int64_t context_id);
/* Whether two contexts are known to differ. A green context counts as its primary context. */
bool model_contexts_differ(struct model *model, int64_t context_id, int64_t other_id);
/* Whether the call that destroyed the object had returned before `call` began. */
bool model_destroyed_before(struct model *model, const struct object_row *object, const struct call *call);

/* Processes */

/* Whether it is one of several ranks of a communicator. */
bool model_is_rank(struct model *model, int64_t process_id);
bool model_is_exact(struct model *model, int64_t process_id);
/* Whether some of its work and waits were left out, by a window or a trim. */
bool model_has_windows(struct model *model, int64_t process_id);
/* Whether --light left some of its work without GPU times, and whether it did that for the call. */
bool model_has_spells(struct model *model, int64_t process_id);
bool model_is_between_spells(struct model *model, const struct call *call);
/* Whether any of its work may be ordered by a call that the trace lacks, or that was not decoded. */
bool model_may_lack_order(struct model *model, int64_t process_id);
/* -1 if the trace does not have it. */
int64_t model_device_attribute(struct model *model, int64_t process_id, int64_t device, const char *name);
/* These two return NULL if the trace does not have it. */
const char *model_inventory(struct model *model, int64_t process_id, const char *name);
const char *model_variable(struct model *model, int64_t process_id, const char *name);
/* See curves.h. */
int64_t model_probed_ns(struct model *model, struct curve_key key, int64_t bytes);
