/* A runtime, PTX or machine code that this driver or GPU cannot run, and runtimes of several major releases. */
#include "findings/context.h"
#include "findings/failures.h"
#include "findings/finding.h"
#include "findings/finding_set.h"
#include "findings/rule.h"
#include "trace/queries/objects.h"
#include "trace/queries/runtimes.h"

enum {
    PER_MAJOR = 1000,
    DRIVER_TOO_OLD = 35
};

struct runtime {
    int64_t process_id, call_id, version;
    bool is_too_new;
};

struct state {
    struct runtime *runtimes;
    struct number_entry *has_worked;
};

static const struct mismatch {
    int64_t code;
    const char *what, *fix;
} mismatches[] = {
    {DRIVER_TOO_OLD, "the driver is too old for this runtime, or there is none",
     "Upgrade the driver, or build with a toolkit of its major release."},
    {36, "this call needs a newer driver",
     "Upgrade the driver: a newer runtime runs on it, but not its newer features."},
    {209, "the program has no code for this GPU",
     "Build the kernel for this GPU, such as with nvcc -arch=native, or install a build that has it."},
    {221, "the driver's PTX compiler is missing",
     "Install libnvidia-ptxjitcompiler, or build machine code for this GPU."},
    {222, "the PTX is from a toolkit newer than the driver",
     "Build the kernel for this GPU, such as with nvcc -arch=native, or upgrade the driver."},
    {803, "the driver's library and its kernel module differ",
     "Reboot, or install a matching pair; cuaudit doctor shows both."},
    {804, "this GPU has no forward compatibility",
     "Take cuda-compat off the loader's path, or upgrade the driver."},
};

static int64_t driver_version_of(struct rule_context *ctx, const struct process_row *process)
{
    const char *told = model_inventory(ctx->model, process->id, "driver_version");
    return told ? strtol(told, NULL, 10) : process->driver_version;
}

static void add_versions(struct rule_context *ctx, struct finding *finding, const struct call *call)
{
    int64_t version = driver_version_of(ctx, call->process),
            device = model_running_context(ctx->model, call)->device;
    int64_t major = model_device_attribute(ctx->model, call->process->id, device < 0 ? 0 : device, "compute_major");
    int64_t minor = model_device_attribute(ctx->model, call->process->id, device < 0 ? 0 : device, "compute_minor");
    if (version > 0)
        arrput(finding->details, format_text(ctx, "the driver is for CUDA %" PRId64 ".%" PRId64,
                                             version / PER_MAJOR, version % PER_MAJOR / 10));
    if (major > 0)
        arrput(finding->details, format_text(ctx, "the GPU is sm_%" PRId64 "%" PRId64, major, minor));
}

static bool has_runtime_too_new(struct rule_context *ctx, const struct process_row *process)
{
    return has_runtime_newer_than(ctx->store, process->id, driver_version_of(ctx, process) / PER_MAJOR);
}

/* A program may try its images in turn, and work with the first that loads. */
static bool fell_back(struct rule_context *ctx, const struct failure *failure)
{
    return api_loads_code(failure->api_name) && failure->recovered && !failure->unlogged &&
           has_module_loaded_after(ctx->store, failure->call.process->id, failure->last_call_id);
}

/* NCCL asks for the attributes of all its kernels, to learn which of them this GPU has. */
static bool only_asks(const struct failure *failure)
{
    return failure->by_library && failure->recovered && strstr(failure->api_name, "GetAttribute");
}

static bool on_failure(struct rule_context *ctx, const struct failure *failure)
{
    const struct mismatch *mismatch = mismatches;
    while (mismatch < mismatches + COUNT_OF(mismatches) && mismatch->code != failure->code)
        mismatch++;
    if (mismatch == mismatches + COUNT_OF(mismatches))
        return false;
    /* Without a driver the runtime gives the same answer, and programs use it to fall back on the CPU. */
    if (failure->code == DRIVER_TOO_OLD)
        return driver_version_of(ctx, failure->call.process) > 0 && has_runtime_too_new(ctx, failure->call.process);
    if (only_asks(failure))
        return true;
    enum severity severity = fell_back(ctx, failure) ? SEVERITY_NOTE : severity_of_failure(failure);
    struct finding *finding =
        finding_at(ctx, severity, &failure->call, format_text(ctx, "%s %" PRId64, failure->api_name, failure->code),
                   failure->count);
    if (finding->message)
        return true;
    finding->message = format_text(ctx, "%s failed: %s", failure->api_name, mismatch->what);
    finding->fix = mismatch->fix;
    finding_add_site(ctx, finding, failure->unlogged ? "before" : "call", &failure->call,
                     failure->unlogged ? "it never reached the driver, and came after this call"
                                       : "this call failed");
    add_versions(ctx, finding, &failure->call);
    finding_add_result(ctx, finding, failure);
    return true;
}

static void on_call(struct rule_context *ctx, const struct call *call, void *data)
{
    struct state *state = data;
    if (action_is_timed(call->api->action) && call_took_effect(call))
        hmput(state->has_worked, call->process->id, true);
    if (call->api->action != ACTION_QUERY || call->row.value <= 0 ||
        strcmp(call->api->name, "cuDriverGetVersion") != 0)
        return;
    int64_t driver = driver_version_of(ctx, call->process);
    arrput(state->runtimes, ((struct runtime){call->process->id, call->row.id, call->row.value,
                                              driver > 0 && call->row.value / PER_MAJOR > driver / PER_MAJOR}));
}

static const char *name_of_runtime(struct rule_context *ctx, const struct runtime *runtime)
{
    const struct frame *frames =
        model_stack(ctx->model, model_call(ctx->model, runtime->call_id).row.stack_id)->frames;
    const char *path = arrlen(frames) ? frames->module->path : NULL;
    return format_text(ctx, "the CUDA %" PRId64 " runtime%s%s", runtime->version / PER_MAJOR, path ? " in " : "",
                       path ? path_base(path) : "");
}

/* Within a major release, a newer runtime runs on an older driver. */
static void report_too_new(struct rule_context *ctx, const struct runtime *runtime, bool has_worked)
{
    struct call call = model_call(ctx->model, runtime->call_id);
    enum severity severity = has_worked                      ? SEVERITY_NOTE
                             : call.process->exit_status > 0 ? SEVERITY_ERROR
                                                             : SEVERITY_WARNING;
    struct finding *finding = finding_at(ctx, severity, &call, "runtime", 1);
    if (finding->message)
        return;
    finding->message =
        format_text(ctx, "%s cannot run on this driver, so all its calls fail", name_of_runtime(ctx, runtime));
    finding->fix = mismatches->fix;
    finding_add_site(ctx, finding, "call", &call, "the runtime starts here");
    add_versions(ctx, finding, &call);
}

static void report_mixed(struct rule_context *ctx, const struct runtime *first, const struct runtime *second)
{
    struct call call = model_call(ctx->model, second->call_id);
    struct finding *finding = finding_at(ctx, SEVERITY_NOTE, &call, "mixed", 1);
    if (finding->message)
        return;
    finding->message =
        format_text(ctx, "the process holds %s and %s", name_of_runtime(ctx, first), name_of_runtime(ctx, second));
    finding->fix = "None is needed unless the two share structures, or one is to see the other's last error.";
    finding_add_site(ctx, finding, "call", &call, "the second starts here");
}

static void on_end(struct rule_context *ctx, void *data)
{
    struct state *state = data;
    struct number_entry *first_of_process = NULL;
    arr_each(runtime, state->runtimes) {
        if (!hmget(first_of_process, runtime->process_id))
            hmput(first_of_process, runtime->process_id, runtime - state->runtimes + 1);
        const struct runtime *first = &state->runtimes[hmget(first_of_process, runtime->process_id) - 1];
        if (runtime->is_too_new)
            report_too_new(ctx, runtime, hmget(state->has_worked, runtime->process_id));
        else if (first->version / PER_MAJOR != runtime->version / PER_MAJOR)
            report_mixed(ctx, first, runtime);
    }
    hmfree(first_of_process);
    hmfree(state->has_worked);
    arrfree(state->runtimes);
}

const struct rule rule_version_mismatch = {
    .id = "version-mismatch",
    .what = "The driver or the GPU cannot run a runtime, PTX or machine code that the program holds.",
    .why = "A driver runs runtimes up to its own major release, newer minor ones too, but PTX only up to its own "
           "release. Machine code runs only on its own generation of GPU.",
    .fix = "Upgrade the driver, or build for this GPU with a toolkit that the driver supports.",
    .limits = "A runtime that is too new is an error if the process then did no GPU work and exited with a "
              "failure, and a warning if it ended by a signal or _exit. A driver for CUDA 11 or earlier is not "
              "recognized; cuaudit doctor names it. A refused call has the severity that api-error would give it, "
              "but a refused image is a note if the process loaded another and went on. A library may ask about a "
              "kernel that this GPU lacks. Runtimes of several major releases in one process are a note.",
    .state_bytes = sizeof(struct state),
    .on_call = on_call,
    .on_failure = on_failure,
    .on_end = on_end,
};
