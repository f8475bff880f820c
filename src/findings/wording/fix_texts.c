/* Each fix in the words of each framework. One that has none of its own takes those of CUDA C++. */
#include "findings/wording/fix_texts.h"

#define CUDA FRAMEWORK_NONE
#define TORCH FRAMEWORK_PYTORCH
#define CUPY FRAMEWORK_CUPY
#define NUMBA FRAMEWORK_NUMBA
#define JAX FRAMEWORK_JAX

#define PIN_BUFFER "Allocate the host buffer once with cudaMallocHost, or pin it with cudaHostRegister"
#define PIN_UPLOAD \
    [TORCH] = "Pin the tensor beforehand, as DataLoader(pin_memory=True) does, and pass non_blocking=True.", \
    [CUPY] = "Keep the host array in cupyx.empty_pinned, and upload it with array.set(host, stream).", \
    [NUMBA] = "If the data does not change, upload it once with cuda.to_device. Otherwise keep it in " \
              "cuda.pinned_array, and pass a stream.", \
    [JAX] = \
        "If the data does not change, put it on the device once with jax.device_put. Otherwise do that a step " \
        "ahead."

// NOLINTBEGIN(bugprone-suspicious-missing-comma): each text has its index.
static const char *const texts[][FRAMEWORK_COUNT] = {
    /* These take the later work, the earlier work, and then their streams. */
    [FIX_WAIT_FOR_STREAM] =
        {[CUDA] = "After %2$s, cudaEventRecord an event on %4$s. Before %1$s, cudaStreamWaitEvent for it on %3$s.",
         [TORCH] = "Before %1$s, call a.wait_stream(b), so that it follows %2$s. Here a is %3$s, and b is %4$s.",
         [CUPY] =
             "Before %1$s, call a.wait_event(b.record()), so that it follows %2$s. Here a is %3$s, and b is %4$s.",
         [NUMBA] = "Before %1$s, call event.wait(a) on a cuda.event(). Call event.record(b) after %2$s. Here a is "
                   "%3$s, and b is %4$s.",
         [JAX] =
             "Before %1$s, call block_until_ready() on the result of %2$s, or hand it over with DLPack. The two "
             "are on %3$s and %4$s."},
    /* These take the work and its stream. */
    [FIX_WAIT_ON_HOST] =
        {[CUDA] =
             "After %s, cudaEventRecord an event on %s, and cudaEventSynchronize on it before the CPU uses the "
             "memory. Or synchronize the stream.",
         [TORCH] =
             "After %s, call event = s.record_event(), and event.synchronize() before the CPU uses the tensor. "
             "Here s is %s.",
         [CUPY] =
             "After %s, call event = s.record(), and event.synchronize() before the CPU uses the array. Here s "
             "is %s.",
         [NUMBA] = "After %s, call s.synchronize() before the CPU uses the array. Here s is %s."},
    /* These take the stream. */
    [FIX_TIME_ON_STREAM] = {[CUDA] = "Record both events on %s.",
                            [TORCH] = "Call record(s) on both events, where s is %s.",
                            [CUPY] = "Call record(s) on both events, where s is %s.",
                            [NUMBA] = "Call record(s) on both events, where s is %s."},

    [FIX_KEEP_FOR_GRAPH] =
        {[CUDA] = "Keep the memory for as long as the graph is launched, or update the graph with the new address.",
         [TORCH] = "Keep the tensor for as long as the graph is replayed, and change it only in place, as with "
                   "copy_(). To replace it, capture the graph again.",
         [CUPY] =
             "Keep the array for as long as the graph is launched, and change it only in place. To replace it, "
             "capture the graph again."},
    [FIX_OUT_OF_CAPTURE] =
        {[CUDA] = "Move it before the capture or after it. Allocate with cudaMallocAsync, and wait only after the "
                  "launch.",
         [TORCH] = "Move it before the capture or after it. Captured code cannot synchronize, or read a value as "
                   ".item(), .cpu() or an `if` on a tensor does.",
         [CUPY] =
             "Move it before the capture or after it. Captured code cannot synchronize, or read a value back."},
    [FIX_LASTING_HOST_BUFFER] = {[CUDA] =
                                     "Copy by way of a pinned buffer that lasts as long as the graph. Each launch "
                                     "uses the address again, not the values that were captured."},
    [FIX_LET_GO] = {[CUDA] = "Free the memory at the end of each step, or allocate it once.",
                    [TORCH] =
                        "Look for a list or a sum that keeps each step's result, and with it the whole autograd "
                        "graph. Keep its .item() or .detach() instead, or run under torch.no_grad().",
                    [CUPY] = "Look for a list that keeps each step's array. Keep a copy on the host instead.",
                    [NUMBA] = "Look for a list that keeps each step's array. Keep a copy on the host instead.",
                    [JAX] = "Look for a list that keeps each step's array. Keep a copy on the host instead."},
    [FIX_ASYNC_COPY] = {[CUDA] = "Use cudaMemcpyAsync.",
                        [TORCH] = "Pass non_blocking=True.",
                        [CUPY] = "Upload with array.set(host, stream).",
                        [NUMBA] = "Pass a stream to cuda.to_device or copy_to_device."},
    [FIX_COPY_ON_OWN_STREAM] =
        {[CUDA] = "Make it a cudaMemcpyAsync in a non-blocking stream of its own, and synchronize that stream.",
         [TORCH] = "Make the copy under torch.cuda.stream(s), with a torch.cuda.Stream() of its own.",
         [CUPY] = "Make the copy in a cupy.cuda.Stream(non_blocking=True) of its own, and synchronize that stream.",
         [NUMBA] = "Pass the copy a cuda.stream() of its own, and synchronize that stream."},
    [FIX_OWN_STREAM] = {[CUDA] = "Put this line's work in one non-blocking stream of its own.",
                        [TORCH] =
                            "Run this line under torch.cuda.stream(s), with a torch.cuda.Stream() of its own. "
                            "Keep its tensors alive with record_stream.",
                        [CUPY] = "Run this line in a cupy.cuda.Stream(non_blocking=True) of its own.",
                        [NUMBA] = "Give this work a cuda.stream() of its own."},
    [FIX_OVERLAP_COLLECTIVE] =
        {[CUDA] = "Give it a non-blocking stream of its own.",
         [TORCH] = "Pass async_op=True, and call wait() on the handle just before the result is used."},
    [FIX_USE_GRAPH] =
        {[CUDA] = "Capture these launches once with cudaStreamBeginCapture, and replay the graph. Or give each "
                  "kernel more work.",
         [TORCH] = "Replay the step as a CUDA graph, with torch.cuda.graph or "
                   "torch.compile(mode=\"reduce-overhead\"). Or use a larger batch.",
         [CUPY] = "Capture the step once with stream.begin_capture(), and launch the graph. Or join operations "
                  "with cupy.fuse.",
         [NUMBA] = "Do more of the work in each kernel, or capture the launches as a graph through cuda-python.",
         [JAX] = "Put the whole step under one jax.jit, or several steps with lax.scan."},
    [FIX_SPLIT_GRAPH] =
        {[CUDA] = "If a call that has to stay outside lies between the launches, make a graph of each part.",
         [TORCH] = "If a line that has to stay outside lies within the step, make a graph of each part: "
                   "torch.cuda.make_graphed_callables does that for a model's forward and backward.",
         [JAX] = "Values that the host needs have to be read outside it."},
    [FIX_LOAD_EARLY] = {[CUDA] = "Load the kernel before the GPU has work, with a first launch or "
                                 "cudaFuncGetAttributes, or set CUDA_MODULE_LOADING=EAGER.",
                        [TORCH] = "Run this line once as a warm-up, before the GPU has other work.",
                        [CUPY] = "Run this line once as a warm-up, before the GPU has other work.",
                        [NUMBA] = "Run this line once as a warm-up, before the GPU has other work.",
                        [JAX] = "Run this line once as a warm-up, before the GPU has other work."},
    [FIX_GATHER_COPIES] =
        {[CUDA] = "Gather each run into one buffer and one copy, or use cudaMemcpy2DAsync for rows at a pitch.",
         [TORCH] = "Stack the pieces into one tensor, and copy that.",
         [CUPY] = "Stack the pieces into one array, and copy that.",
         [NUMBA] = "Stack the pieces into one array, and copy that.",
         [JAX] = "Stack the pieces into one array, and copy that."},
    [FIX_COMPILE_ONCE] =
        {[CUDA] = "Compile and load each kernel once. Pass what changes from step to step as an argument.",
         [TORCH] = "Pad the shapes to a few fixed ones, or pass dynamic=True to torch.compile. In a Triton kernel, "
                   "a value that changes must not be a tl.constexpr.",
         [CUPY] = "Make the kernel once before the loop, and pass what changes as an argument, not in its source.",
         [NUMBA] = "Define the kernel once before the loop, and give it arguments of the same types each time.",
         [JAX] =
             "Call jax.jit once before the loop, pad the shapes to a few fixed ones, and keep values that change "
             "out of static_argnums."},
    [FIX_UPLOAD_ONCE] =
        {[CUDA] = "Upload it once before the loop, into a buffer that you keep, and again only when it changes.",
         [TORCH] = "Move the tensor to the GPU once before the loop, or register it as a buffer of the module.",
         [CUPY] = "Call cupy.asarray on it once before the loop, and pass the result.",
         [NUMBA] = "Call cuda.to_device on it once before the loop, and pass the kernel that device array.",
         [JAX] = "Call jax.device_put on it once before the loop, and pass the result."},
    [FIX_KEEP_ON_GPU] =
        {[CUDA] = "Keep the data on the GPU between the two, and download it only when the host needs it.",
         [TORCH] = "Keep the tensor on the GPU, and call .cpu() only when the host needs it.",
         [CUPY] = "Keep the CuPy array, and call .get() only when the host needs it.",
         [NUMBA] = "Pass the kernel a device array from cuda.to_device, and call copy_to_host() only when the host "
                   "needs it.",
         [JAX] = "Keep it as a JAX array, and convert it to NumPy only when the host needs it."},
    [FIX_PIN_UPLOAD] = {[CUDA] = PIN_BUFFER ".", PIN_UPLOAD},
    [FIX_PIN_BLOCKING_UPLOAD] = {[CUDA] = PIN_BUFFER ", and use cudaMemcpyAsync.", PIN_UPLOAD},
    [FIX_PIN_DOWNLOAD] = {[CUDA] = PIN_BUFFER ".",
                          [TORCH] = "Copy into a pinned tensor that you keep.",
                          [CUPY] =
                              "Copy with array.get(out=host), into an array from cupyx.empty_pinned that you keep.",
                          [NUMBA] = "Pass kernels device arrays, and copy only results, into a cuda.pinned_array "
                                    "that you keep.",
                          [JAX] = "Keep the array on the device, or call copy_to_host_async() on it early."},
    [FIX_READ_BACK_LATER] =
        {[CUDA] =
             "If the next step does not depend on the value, copy it with cudaMemcpyAsync to a pinned slot for "
             "each step, and wait only before reading.",
         [TORCH] = "If the next step does not depend on the value, keep it in a tensor and read it later, or every "
                   "so many steps.",
         [CUPY] =
             "If the next step does not depend on the value, keep it in an array and read it later, or every so "
             "many steps.",
         [NUMBA] = "If the next step does not depend on the value, keep it in a device array and read it later, or "
                   "every so many steps.",
         [JAX] =
             "If the next step does not depend on the value, keep it as an array and read it later, or every so "
             "many steps."},
};
// NOLINTEND(bugprone-suspicious-missing-comma)

const char *fix_text(enum fix fix, enum framework framework)
{
    return texts[fix][framework] ? texts[fix][framework] : texts[fix][CUDA];
}
