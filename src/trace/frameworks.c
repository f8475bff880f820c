#include "trace/frameworks.h"

#include <fnmatch.h>

#include "base/memory.h"

/* Without the environment's own folders, which may well be named after a framework. */
static const char *place_of(const struct frame *frame)
{
    const char *path = or_empty(frame_is_python(frame) ? frame->at.file : frame->module->path);
    const char *packages = strstr(path, "-packages/");
    return packages ? packages : path;
}

/* `globs` ends with NULL. */
static bool lies_in(const struct frame *frame, const char *const *globs)
{
    while (*globs && fnmatch(*globs, place_of(frame), 0))
        globs++;
    return *globs;
}

#define GLOBS(...) ((const char *const[]){__VA_ARGS__, NULL})

static enum framework framework_of(const struct frame *frame)
{
    if (lies_in(frame, GLOBS("*/torch/*", "*/libtorch*", "*/libc10*", "*/triton/*", "*/torchinductor_*")))
        return FRAMEWORK_PYTORCH;
    if (lies_in(frame, GLOBS("*/cupy/*", "*/cupy_backends/*", "*/cupyx/*")))
        return FRAMEWORK_CUPY;
    if (lies_in(frame, GLOBS("*/numba/*", "*/numba_cuda/*")))
        return FRAMEWORK_NUMBA;
    return lies_in(frame, GLOBS("*/jax/*", "*/jaxlib/*", "*/jax_plugins/*")) ? FRAMEWORK_JAX : FRAMEWORK_NONE;
}

/* The user's line, or NULL if it is not in Python. */
static const struct frame *python_site(const struct stack *stack)
{
    const struct frame *site = stack_site(stack);
    return site && frame_is_python(site) ? site : NULL;
}

/* The outermost counts, since that is the one whose names the user writes. */
enum framework stack_framework(const struct stack *stack)
{
    const struct frame *site = stack_site(stack);
    enum framework outermost = FRAMEWORK_NONE;
    for (const struct frame *frame = stack->frames; site && frame <= site; frame++)
        if (frame->origin != ORIGIN_OWN && framework_of(frame))
            outermost = framework_of(frame);
    return site && (frame_is_python(site) || site->origin != ORIGIN_OWN) ? outermost : FRAMEWORK_NONE;
}

bool stack_wraps_users_call(const struct stack *stack)
{
    const struct frame *site = python_site(stack), *caller = stack_caller(stack);
    if (!site || site->origin != ORIGIN_OWN ||
        (!framework_of(caller) && !lies_in(caller, GLOBS("*/cuda/bindings/*", "*/cuda/core/*"))))
        return false;
    for (const struct frame *frame = stack->frames; frame < site; frame++) {
        if (starts_with(or_empty(frame->at.function), "at::_ops::"))
            return false;
        if (frame_is_python(frame) && !lies_in(frame, GLOBS("*/torch/cuda/*", "*/cupy/cuda/*", "*/cuda/cudadrv/*",
                                                            "*/cuda/core/*", "*/contextlib.py")))
            return false;
    }
    return true;
}

/* These only pass on what their caller asks for. */
static bool is_frameworks_surface(const struct frame *frame)
{
    if (framework_of(frame) == FRAMEWORK_PYTORCH)
        return !lies_in(frame, GLOBS("*/torch/optim/*", "*/torch/amp/grad_scaler.py", "*/torch/nn/utils/*",
                                     "*/torch/distributions/*", "*/torch/_tensor_str.py", "*/torch/distributed/*",
                                     "*/torch/nn/parallel/*"));
    return framework_of(frame) || *frame->at.file == '<' ||
           (strstr(frame->at.file, "/lib/python3") && !strstr(frame->at.file, "-packages/")) ||
           lies_in(frame, GLOBS("*/numpy/*", "*/cuda/core/*"));
}

const struct frame *stack_acting_library(const struct stack *stack)
{
    const struct frame *site = python_site(stack);
    for (const struct frame *frame = stack->frames; site && site->origin == ORIGIN_OWN && frame < site; frame++)
        if (frame_is_python(frame) && !is_frameworks_surface(frame))
            return frame;
    const struct frame *caller = site && site->origin == ORIGIN_OWN ? stack_caller(stack) : NULL;
    return caller && lies_in(caller, GLOBS("*/libcublas*", "*/libcudnn*", "*/libcufft*", "*/libcurand*",
                                           "*/libcusolver*", "*/libcusparse*", "*/libnccl*"))
               ? caller
               : NULL;
}

/* UCX and libfabric do not count, since NCCL uses them too, and UCX hooks the program's own frees. */
static const struct frame *innermost_mpi_frame(const struct stack *stack)
{
    arr_each(frame, stack->frames)
        if (!frame_is_python(frame) && lies_in(frame, GLOBS("*/libmpi.so*", "*/libmpich.so*", "*/libmpi_*.so*")))
            return frame;
    return NULL;
}

/* A part of MPI that is installed in an odd place passes for the user's code too, but that does not call MPI. */
static bool is_also_a_caller(const struct stack *stack, const struct frame *inner, const struct frame *mpi)
{
    for (const struct frame *outer = mpi; outer < stack->frames + arrlen(stack->frames); outer++)
        if (inner->origin == ORIGIN_OWN && outer->at.module_id == inner->at.module_id)
            return true;
    return false;
}

enum mpi_nesting stack_mpi_nesting(const struct stack *stack)
{
    const struct frame *mpi = innermost_mpi_frame(stack);
    for (const struct frame *inner = stack->frames; mpi && inner < mpi; inner++)
        if (is_also_a_caller(stack, inner, mpi))
            return IN_MPI_CALLBACK;
    return mpi ? INSIDE_MPI : OUTSIDE_MPI;
}

bool stack_prepares_capture(const struct stack *stack)
{
    arr_each(frame, stack->frames)
        if (ends_with(or_empty(frame->at.function), "capture_begin") && framework_of(frame) == FRAMEWORK_PYTORCH)
            return true;
    return false;
}

static bool has_python_file(const struct stack *stack, const char *part)
{
    arr_each(frame, stack->frames)
        if (frame_is_python(frame) && strstr(frame->at.file, part))
            return true;
    return false;
}

/* `function` is the end of a name, since only from Python 3.11 on does a method's have its class. */
static bool has_python_function(const struct stack *stack, const char *file_glob, const char *function)
{
    arr_each(frame, stack->frames)
        if (frame_is_python(frame) && ends_with(or_empty(frame->at.function), function) &&
            lies_in(frame, GLOBS(file_glob)))
            return true;
    return false;
}

static bool has_native_function(const struct stack *stack, const char *prefix)
{
    arr_each(frame, stack->frames)
        if (starts_with(or_empty(frame->at.function), prefix))
            return true;
    return false;
}

bool stack_is_compilers(const struct stack *stack)
{
    return has_python_file(stack, "/torch/_inductor/cudagraph");
}

bool stack_is_distributed(const struct stack *stack)
{
    return has_python_file(stack, "/torch/distributed/distributed_c10d.py");
}

bool stack_loads_data(const struct stack *stack)
{
    return has_python_file(stack, "/torch/utils/data/dataloader.py");
}

bool stack_receives_batch(const struct stack *stack)
{
    return has_python_function(stack, "*", "_try_get_data") && stack_loads_data(stack);
}

bool stack_awaits_batch(const struct stack *stack)
{
    return stack_receives_batch(stack) && !has_python_file(stack, "/torch/multiprocessing/reductions.py");
}

bool stack_fetches_value(const struct stack *stack)
{
    return has_python_function(stack, "*/jax/_src/array.py", "_value");
}

static const char TRAINER_FILE[] = "/transformers/trainer.py",
                  GENERATE_FILE[] = "/transformers/generation/utils.py";

bool stack_is_in_trainer(const struct stack *stack)
{
    return has_python_file(stack, TRAINER_FILE);
}

bool stack_is_in_generate(const struct stack *stack)
{
    return has_python_file(stack, GENERATE_FILE);
}

/* The innermost frame decides, since a module may itself call generate(). */
bool stack_is_around_model(const struct stack *stack)
{
    arr_each(frame, stack->frames) {
        const char *file = frame_is_python(frame) ? frame->at.file : "";
        if (strstr(file, "/torch/nn/modules/module.py") || strstr(file, "/torch/autograd/__init__.py"))
            return false;
        if (strstr(file, TRAINER_FILE) || strstr(file, GENERATE_FILE))
            return true;
    }
    return false;
}

bool stack_builds_mask(const struct stack *stack)
{
    return has_python_file(stack, "/transformers/masking_utils.py");
}

bool stack_is_in_cudnn_attention(const struct stack *stack)
{
    return has_native_function(stack, "at::_ops::_scaled_dot_product_cudnn_attention");
}

bool stack_sets_up(const struct stack *stack)
{
    return has_python_function(stack, "*/torch/nn/modules/module.py", "_apply") ||
           has_python_function(stack, "*/torch/optim/*", "_init_group") ||
           has_python_function(stack, "*/torch/_dynamo/convert_frame.py", "_compile") ||
           has_python_function(stack, "*/torch/_inductor/compile_fx.py", "compile_fx_inner") ||
           has_python_function(stack, "*/torch/_inductor/runtime/triton_heuristics.py", "bench") ||
           has_python_function(stack, "*/triton/runtime/autotuner.py", "_bench") ||
           has_native_function(stack, "ncclCommInit") || has_native_function(stack, "xla::Autotuner::");
}
