#include "collect/origins.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stdio.h>
#include <unistd.h>

#include "base/paths.h"
#include "collect/stripped.h"

enum {
    MAX_RUNTIME_DEPTH = 24,
    MAX_STUB_DEPTH = 4
};

static const char *const cuda_files[] = {"libcuda.so*", "libcudart*.so*", "libcupti*.so*"};
static const char *const library_files[] = {
    "libcublas*.so*",     "libcudnn*.so*",    "libcufft*.so*",
    "libcufile*.so*",     "libcurand.so*",    "libcusolver*.so*",
    "libcusparse*.so*",   "libcutensor*.so*", "libnccl.so*",
    "libnpp*.so*",        "libnvinfer*.so*",  "libnvjpeg*.so*",
    "libnvrtc*.so*",      "libnvshmem*.so*",  "libtorch.so",
    "libtorch_cpu.so",    "libtorch_cuda.so", "libtorch_cuda_linalg.so",
    "libtorch_python.so", "libc10.so",        "libc10_cuda.so",
    "libpython[0-9]*",    "libmpi.so*",       "libuc[mpst].so*",
    "libc.so*",           "libstdc++.so*",    "libgomp*.so*",
    "libpthread.so*",     "ld-linux*",        "libffi.so*",
    "lib[at]san.so*",
};
static const char *const interpreters[] = {"python", "python[0-9]*", "pypy*", "julia", "java", "R"};
static const char *const library_folders[] = {
    "/lib/*",           "/lib64/*",      "/usr/lib*",           "/usr/local/lib*",
    "/usr/local/cuda*", "/opt/nvidia/*", "*/site-packages/*",   "*/dist-packages/*",
    "*/lib-dynload/*",  "*/.triton/*",   "*/torchinductor_*/*",
};
static const char *const python_library_files[] = {
    "*/lib/python3.[0-9]*/*",
    "*/lib64/python3.[0-9]*/*",
    "*/python3[0-9]*.zip/*",
    "*/huggingface/modules/*",
    "/usr/bin/*",
    "/usr/local/bin/*",
    "*/.local/bin/*",
};
static const char *const python_prompts[] = {"<stdin>", "<stdin-*", "<python-input-*", "<ipython-input-*"};
static const char *const header_folders[] = {
    "/usr/include/*",
    "/usr/lib/*",
    "/usr/local/cuda*",
    "/opt/nvidia/*",
    "*/targets/*-linux/include/*",
    "*/site-packages/*",
    "*/dist-packages/*",
    "*/include/c++/*",
    "*/include/crt/*",
    "*/include/cccl/*",
    "*/include/thrust/*",
    "*/include/cub/*",
    "*/thrust/thrust/*",
    "*/cub/cub/*",
    "*/libcudacxx/include/*",
    "*/include/cuda_runtime.h",
    "*/include/nvtx3/*",
};

#define matches_any(patterns, text) matches(patterns, COUNT_OF(patterns), text)

static bool matches(const char *const *patterns, size_t count, const char *text)
{
    for (size_t i = 0; text && i < count; i++)
        if (!fnmatch(patterns[i], text, 0))
            return true;
    return false;
}

/* Whether `path` is PREFIX/folder/..., and PREFIX/landmark exists. */
static bool has_landmark(const char *path, const char *folder, const char *landmark)
{
    char candidate[PATH_MAX];
    for (const char *at = path; at && (at = strstr(at, folder)); at++)
        if (path_format(candidate, "%.*s/%s", (int)(at - path), path, landmark) && !access(candidate, F_OK))
            return true;
    return false;
}

bool is_installed_header(const char *file)
{
    return matches_any(header_folders, file) || has_landmark(file, "/include/", "include/cuda_runtime_api.h");
}

/* torch.compile names its files by a hash, in whichever folder its cache is. */
static bool is_generated_by_inductor(const char *name)
{
    enum {
        HASH_CHARS = 52
    };
    return name[0] == 'c' && strspn(name, "abcdefghijklmnopqrstuvwxyz234567") == HASH_CHARS &&
           !strcmp(name + HASH_CHARS, ".py");
}

static bool is_python_library(const char *file)
{
    /* Frozen modules, and code compiled from a string. */
    if (file[0] == '<')
        return !matches_any(python_prompts, file);
    /* The landmarks are of an environment's commands, and of a PyTorch that runs from its source tree. */
    return matches_any(library_folders, file) || matches_any(python_library_files, file) ||
           is_generated_by_inductor(path_base(file)) || has_landmark(file, "/bin/", "pyvenv.cfg") ||
           has_landmark(file, "/bin/", "conda-meta") || has_landmark(file, "/torch/", "torch/_tensor.py");
}

/* The script of `python -c` has the name that generated code has elsewhere. */
static void claim_command_line(struct stack *stack)
{
    struct frame *outermost = NULL;
    arr_each(frame, stack->frames)
        if (frame_is_python(frame))
            outermost = frame;
    if (outermost && !strcmp(outermost->at.file, "<string>") &&
        !strcmp(or_empty(outermost->at.function), "<module>"))
        outermost->origin = ORIGIN_OWN;
}

enum origin origin_by_place(const struct frame *frame)
{
    const char *path = frame->module->path;
    if (frame_is_python(frame))
        return is_python_library(frame->at.file) ? ORIGIN_LIBRARY : ORIGIN_OWN;
    if (!path)
        return ORIGIN_LIBRARY;
    if (starts_with(or_empty(frame->at.function), "libcudart_static_") ||
        !strcmp(path_base(or_empty(frame->at.file)), "cuaudit.h"))
        return ORIGIN_CUDA;
    if (frame->module->is_executable) {
        bool is_entry = !strcmp(or_empty(frame->at.function), "_start");
        if (is_entry || matches_any(interpreters, path_base(path)))
            return ORIGIN_LIBRARY;
    } else if (matches_any(cuda_files, path_base(path))) {
        return ORIGIN_CUDA;
    } else if (matches_any(library_files, path_base(path)) || matches_any(library_folders, path) ||
               has_landmark(path, "/lib/", "conda-meta")) {
        return ORIGIN_LIBRARY;
    }
    return is_installed_header(frame->at.file) ? ORIGIN_HEADER : ORIGIN_OWN;
}

/* The runtime has no lines; a helper of the user's with such a name has, or is a C++ function far from it. */
static bool is_runtime_entry(const struct frame *frame)
{
    return looks_like_runtime_call(or_empty(frame->at.function)) &&
           (!frame->at.file || frame->origin == ORIGIN_CUDA);
}

/* The runtime starts up inside pthread_once, whose frame may have no name. */
static bool is_once(const struct frame *frame)
{
    const char *module = path_base(or_empty(frame->module->path));
    return strstr(or_empty(frame->at.function), "pthread_once") ||
           (!frame->at.function && (starts_with(module, "libc.so") || starts_with(module, "libpthread.so")));
}

/* Returns how many of the innermost frames are the runtime's. */
static size_t find_runtime(struct symbols *symbols, struct stack *stack)
{
    const struct frame *frames = stack->frames;
    size_t count = arrlenu(frames);
    for (size_t i = 0; i < count && i < MAX_RUNTIME_DEPTH; i++) {
        const char *name = frames[i].at.function;
        if (i && is_once(&frames[i]))
            continue;
        if (frames[i].module != frames[0].module || (frames[i].at.file && frames[i].origin != ORIGIN_CUDA))
            break;
        if (!name && frames[i].origin == ORIGIN_OWN && symbols_has_static_runtime(symbols, frames[i].module))
            name = symbols_keep(
                symbols, runtime_name_in(symbols_binary(symbols, frames[i].module), frames[i].at.module_offset));
        else if (!is_runtime_entry(&frames[i]))
            name = NULL;
        if (name) {
            stack->runtime_api = name;
            return i + 1;
        }
    }
    return 0;
}

static bool is_named_stub(const struct frame *frame)
{
    const char *name = or_empty(frame->at.function);
    return strstr(name, "__device_stub_") || starts_with(name, "__cudaLaunchKernel") ||
           ends_with(or_empty(frame->at.file), ".stub.c");
}

/* The kernel's host function carries the kernel's name, and its debug line is the kernel's definition. */
static bool is_host_function_of(const struct frame *frame, const struct frame *stub)
{
    const char *name = or_empty(frame->at.function), *stub_name = or_empty(stub->at.function);
    const char *end = name + strcspn(name, "<["), *start = end;
    while (start > name && start[-1] != ':' && start[-1] != ' ')
        start--;
    char mangled[256], plain[256];
    int mangled_length = snprintf(mangled, sizeof mangled, "%d%.*s", (int)(end - start), (int)(end - start), start);
    /* A name that another one follows is a namespace. */
    const char *own = mangled_length < (int)sizeof mangled ? strstr(stub_name, mangled) : NULL;
    while (own && strstr(stub_name, "_ZN") && isdigit((unsigned char)own[mangled_length]))
        own = strstr(own + 1, mangled);
    int length = snprintf(plain, sizeof plain, "__device_stub_%.*s", (int)(end - start), start);
    const char *templated = length < (int)sizeof plain ? strstr(stub_name, plain) : NULL;
    return end > start && (own || (templated && strchr("<", templated[length])));
}

/* Returns the first frame from `first` on that is no part of a launch's stubs. */
static size_t skip_stubs(struct symbols *symbols, const struct stack *stack, size_t first)
{
    const struct frame *frames = stack->frames;
    size_t count = arrlenu(frames), past = first;
    /* cuda_runtime.h has a cudaLaunchKernel of its own between the stub and the runtime. */
    for (size_t i = first; i < count && i <= past + 1; i++)
        if (is_named_stub(&frames[i]))
            past = i + 1;
    if (past > first && past < count && is_host_function_of(&frames[past], &frames[past - 1]))
        return past + 1;
    if (first == count || frames[first].at.file || !strstr(or_empty(stack->runtime_api), "LaunchKernel"))
        return past;

    const struct binary *binary = symbols_binary(symbols, frames[first].module);
    for (size_t host = first; host < count && host <= first + MAX_STUB_DEPTH; host++) {
        if (frames[host].module != frames[first].module)
            break;
        for (size_t stub = first; stub <= host; stub++)
            if (names_as_kernel(binary, frames[stub].at.module_offset, frames[host].at.module_offset))
                return host + 1 > past ? host + 1 : past;
    }
    return past;
}

void classify_stack(struct symbols *symbols, struct stack *stack)
{
    if (!stack->frames)
        return;
    /* What the recording machine knew to be installed stays so on another. */
    arr_each(frame, stack->frames)
        if (frame->origin == ORIGIN_OWN)
            frame->origin = origin_by_place(frame);
    claim_command_line(stack);
    size_t inside = find_runtime(symbols, stack);
    while (inside < arrlenu(stack->frames) && stack->frames[inside].origin == ORIGIN_CUDA)
        inside++;
    inside = skip_stubs(symbols, stack, inside);
    for (size_t i = 0; i < inside; i++)
        stack->frames[i].origin = ORIGIN_CUDA;
}

void resolve_stack_again(struct symbols *symbols, struct stack *stack)
{
    struct frame *frames = NULL;
    bool improved = false;
    arr_each(frame, stack->frames) {
        bool unresolved = !frame->at.line && !frame->at.inlined && frame->module->path;
        const struct binary *binary = unresolved ? symbols_binary(symbols, frame->module) : NULL;
        if (binary && (binary->debug || (!frame->at.function && binary_symbol(binary, frame->at.module_offset)))) {
            ptrdiff_t first = arrlen(frames);
            symbols_resolve(symbols, frame->module, frame->at.module_offset, &frames);
            for (ptrdiff_t i = first; i < arrlen(frames) && frame->origin == ORIGIN_LIBRARY; i++)
                frames[i].origin = ORIGIN_LIBRARY;
            improved = true;
        } else {
            arrput(frames, *frame);
        }
    }
    arrfree(stack->frames);
    stack->frames = frames;
    if (improved)
        classify_stack(symbols, stack);
}
