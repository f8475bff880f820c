#include "audit/blind_spots.h"

#include "findings/coverage.h"
#include "findings/finding_set.h"
#include "model/windows.h"
#include "trace/queries/apis.h"
#include "trace/queries/gaps.h"
#include "trace/queries/launches.h"
#include "trace/queries/messages.h"
#include "trace/queries/narrowing.h"
#include "trace/queries/probes.h"
#include "trace/queries/processes.h"
#include "trace/queries/runtimes.h"

static const struct {
    enum limit limit;
    const char *text;
} limits[] = {
    {LIMIT_CONCURRENT_KERNELS, "kernels are judged by their arguments: pointers that they load from memory, and "
                               "any order that they make with flags in device memory, are not seen"},
    {LIMIT_PTX_ONLY,
     "the driver compiled some kernels from PTX, so their machine code is not known; build them for "
     "this GPU"},
    {LIMIT_CLOSED_CODE, "some kernels of NVIDIA's closed libraries ran outside any call whose operands are known, "
                        "as they do if the library is linked statically"},
    {LIMIT_MISSING_CODE, "the machine code of some kernels is too large or could not be read; the view kernel_code "
                         "names them"},
    {LIMIT_UNDECODED_CODE, "the machine code of some kernels has an instruction, a call or an address that cuaudit "
                           "cannot follow"},
    {LIMIT_LOADED_POINTERS, "some kernels follow pointers that they load from memory, and what they touch through "
                            "those is not seen; --exact sees it"},
    {LIMIT_SEARCH, "some launches were compared only where their pointers point, since the trace lacks their "
                   "arguments or the search for witnesses had spent its budget"},
    {LIMIT_WINDOW, "work and waits outside the recording's window, by time or by size, are left out, so races "
                   "across its edges are not seen, and advice was checked only against what is inside"},
    {LIMIT_UNWATCHED, "--exact did not watch every launch; the others are judged by their arguments"},
    {LIMIT_PARTLY_WATCHED, "some kernels move data by tensor map, launch kernels or touch more than --exact can "
                           "hold; what it did not see of them is judged by their arguments"},
    {LIMIT_UNKNOWN_DIRECTIONS,
     "unordered kernels share pointers that neither is known to write; those are taken to be read-only"},
    {LIMIT_COLLECTIVES,
     "some of NCCL's kernels ran outside any recorded call, as they do if it is linked statically, so "
     "their buffers and their ranks are not checked"},
    {LIMIT_OTHER_PROCESSES, "memory or events are shared with another process; between two that are whole in one "
                            "trace, races that involve a copy or memset are seen, and no others"},
    {LIMIT_INTEROP, "the order that external semaphores and graphics interop make is not seen"},
    {LIMIT_TEXTURES, "what kernels use through texture and surface objects is not seen"},
    {LIMIT_GRAPH_BODIES, "the bodies of conditional graph nodes are not seen"},
    {LIMIT_GRAPH_UPDATES, "the nodes of an updated graph could not be paired with its first ones, so changes to "
                          "single nodes are not seen"},
    {LIMIT_ALIASES, "some physical memory is mapped twice; without --exact, kernels that use different mappings "
                    "are compared only where their pointers point"},
    {LIMIT_MPI_IN_STREAMS,
     "a host function may order an MPI call with a stream, so the buffers of the MPI calls that were made "
     "while one was queued are not checked"},
    {LIMIT_HOST_NODES, "a signal from a graph's host node to the host is not seen"},
    {LIMIT_HOST_FUNCTIONS,
     "a host function is taken to tell the host that its stream has come that far, which can hide a race"},
    {LIMIT_PROGRAMMATIC,
     "a programmatic launch is taken to wait for the kernel before it, which the trace cannot confirm"},
    {LIMIT_VALUE_WAITS, "a stream waits for a value that no stream writes, so what it follows is not seen"},
    {LIMIT_HISTORY, "an allocation had too many unfinished uses, and the oldest were not checked"},
};

static void check_process(struct rule_context *ctx, const struct process_row *process)
{
    unsigned met = analysis_limits(ctx->analysis, process->id);
    /* What a kernel touches matters only if other work can run beside it. */
    if (!(met & LIMIT_CONCURRENT_KERNELS) || model_is_exact(ctx->model, process->id))
        met &= ~(LIMIT_CONCURRENT_KERNELS | LIMIT_PTX_ONLY | LIMIT_CLOSED_CODE | LIMIT_MISSING_CODE |
                 LIMIT_UNDECODED_CODE | LIMIT_LOADED_POINTERS);
    if (!(met & LIMIT_ARGUMENTS_ONLY))
        met &= ~LIMIT_CONCURRENT_KERNELS;
    for (size_t i = 0; i < COUNT_OF(limits); i++)
        if (met & limits[i].limit)
            coverage_add_blind_spot(ctx->coverage, limits[i].text);
    if (met & LIMIT_WINDOW && window_never_opened(ctx->store, process->id))
        coverage_add_blind_spot(ctx->coverage,
                                "the window of a process never opened, so none of its work was checked");
    if (process->ending == ENDING_RUNNING)
        coverage_add_lost_calls(ctx->coverage, ctx->arena, "a process had not ended when the trace was read");
    else if (process->ending == ENDING_LOST)
        coverage_add_lost_calls(ctx->coverage, ctx->arena,
                                "a collector stopped before it had stored a whole process");
    else if (process->ending == ENDING_ABRUPT)
        coverage_add_blind_spot(ctx->coverage,
                                "a process ended by a signal, _exit or exec: its calls are all here, but not its "
                                "last GPU times, and it was not checked for leaks");

    if (analysis_has_static_runtime(ctx->analysis, process->id) && !has_runtime_records(ctx->store, process->id))
        coverage_add_blind_spot(ctx->coverage,
                                process->all_calls
                                    ? "the CUDA runtime is linked statically and CUPTI gave no records of it, so "
                                      "its error checks and the errors that never reach the driver are not seen"
                                    : "the CUDA runtime is linked statically, so its error checks and the errors "
                                      "that never reach the driver are not seen; --all-calls shows them");
}

static void check_gap(struct rule_context *ctx, const struct gap_row *gap)
{
    if (gap->kind == GAP_UNTIMED)
        coverage_add_blind_spot(ctx->coverage, "--light took GPU times only in short spells, so busy shares and "
                                               "savings are estimates for the rest of the run");
    if (gap->kind >= GAP_PAUSED)
        return;
    if (gap->kind == GAP_NOT_EXACT)
        coverage_mark_incomplete(ctx->coverage, ctx->arena, gap->reason);
    if (gap->kind == GAP_CALLS_LOST)
        coverage_add_lost_calls(ctx->coverage, ctx->arena, gap->reason);
    else if (gap->kind == GAP_UNDECODED || gap->kind == GAP_NOT_EXACT || gap->kind == GAP_PARTLY_WATCHED)
        coverage_add_blind_spot(ctx->coverage, format_text(ctx, "%s", gap->reason));
    else
        coverage_add_blind_spot(ctx->coverage, format_text(ctx, "GPU times are missing: %s", gap->reason));
}

static void check_chosen_window(struct rule_context *ctx)
{
    struct time_window window = trace_window(ctx->store);
    if (!time_window_is_set(window))
        return;
    coverage_add_blind_spot(ctx->coverage, window_sentence(ctx->arena, window));
    if (!window_work(ctx->store).inside)
        coverage_add_blind_spot(ctx->coverage, "one or more of the traces have no work in the window");
}

static void check_probes(struct rule_context *ctx)
{
    if (has_simulated_probe(ctx->store))
        coverage_add_blind_spot(
            ctx->coverage, "a probe ran on the stand-in driver and measured nothing, so its figures are not used");
    if (probe_found_corruption(ctx->store))
        coverage_add_blind_spot(
            ctx->coverage,
            "the probe found that this machine corrupts data, which no rule sees; run cuaudit probe");
}

static void check_sites(struct rule_context *ctx)
{
    arr_each(finding, ctx->findings->items) {
        arr_each(site, (*finding)->sites) {
            if (site->at.origin == ORIGIN_OWN && site->at.module && !site->at.line)
                coverage_add_blind_spot(
                    ctx->coverage,
                    format_text(ctx,
                                "%s lacks line information for some sites: build it with -g, or pass --debug-dir",
                                path_base(site->at.module)));
        }
    }
}

void find_blind_spots(struct rule_context *ctx)
{
    check_chosen_window(ctx);
    check_probes(ctx);
    cursor_each(struct process_row, process, all_processes(ctx->store))
        check_process(ctx, &process);
    cursor_each(struct gap_row, gap, all_gaps(ctx->store))
        check_gap(ctx, &gap);
    cursor_each(struct api_name, api, unknown_apis(ctx->store))
        coverage_add_blind_spot(
            ctx->coverage,
            format_text(ctx, "%s is newer than this build of cuaudit or unknown to it, and was not decoded",
                        or_empty(api.name)));
    if (has_launch_with_unread_arguments(ctx->store))
        coverage_add_blind_spot(
            ctx->coverage,
            "the arguments of some launches could not be read; that needs a driver for CUDA 12.4 or later");
    if (has_fortran_mpi(ctx->store))
        coverage_add_blind_spot(ctx->coverage, "calls to Open MPI from Fortran are not seen");
    check_sites(ctx);
}
