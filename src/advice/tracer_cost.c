#include "advice/tracer_cost.h"

#include "base/statistics.h"

enum {
    PROFILER_PERCENT = 28,  /* Of a typical launch call under CUPTI. */
    COPY_PERCENT = 37,      /* The same, of a call that only queues a copy. That is a quicker call. */
    TIMESTAMPS_NS = 600,    /* The least by which CUPTI holds up the GPU at a memset, an upload or a download. */
    SLOWDOWN_PERCENT = 22,  /* Of the host code between two calls. */
    QUERIES_PER_LAUNCH = 5, /* So many queries show a slowdown of up to a launch call's time. */
    MOST_QUERIES = 20       /* For each launch. More add no slowdown. */
};

/* What CUPTI added to a call that took `call_ns`. */
static int64_t profiler_ns_of(const struct timing *typical, const struct step *step, int64_t call_ns)
{
    if (step->kind == STEP_COPY && !step->awaits && !step->is_pageable)
        return greater(0, lesser(typical->launch_ns, call_ns)) * COPY_PERCENT / 100;
    int64_t most_ns = step->kind == STEP_KERNEL ? call_ns : call_ns / 100 * PROFILER_PERCENT;
    return step_runs_on_gpu(step) ? lesser(typical->launch_ns * PROFILER_PERCENT / 100, greater(0, most_ns)) : 0;
}

/* The tracer pushes the program out of the processor's caches, which takes about as long again to undo. It also
 * stands in a framework's queries and allocations, which have no times, and come all through its host code. */
static int64_t slowdown_ns(const struct program *program, const struct timing *typical, int64_t profiler_ns,
                           int64_t gap_ns)
{
    int64_t framework_ns = typical->launch_ns * lesser(program->queries, MOST_QUERIES) / QUERIES_PER_LAUNCH;
    return lesser(program->shim_ns + profiler_ns + framework_ns, gap_ns / 100 * SLOWDOWN_PERCENT);
}

void leave_out_tracer(const struct program *program, const struct timing *typical, const struct step *step,
                      struct step_timing *own)
{
    int64_t *in_call = waits_for_own_work(step, own) ? &own->submit_ns : &own->call_ns;
    int64_t profiler_ns = profiler_ns_of(typical, step, *in_call);
    *in_call -= profiler_ns;
    /* Only a quarter of that delays the kernel. The rest passes while it is on its way. */
    own->submit_ns += step->kind == STEP_KERNEL ? profiler_ns - profiler_ns / 4 : 0;
    if (step->kind == STEP_MEMSET || step->route == ROUTE_UPLOAD || step->route == ROUTE_DOWNLOAD)
        own->follow_ns -= lesser(TIMESTAMPS_NS, greater(0, own->follow_ns));

    own->gap_ns = greater(0, own->gap_ns - program->shim_ns - program->steps[own->hook].check_ns);
    own->gap_ns -= slowdown_ns(program, typical, profiler_ns, own->gap_ns);
}
