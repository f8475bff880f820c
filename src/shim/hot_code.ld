/* The functions that run for each of a framework's launches, queries and tensors, side by side. The framework pushes
 * them out of every cache between two calls, so each page that they lie on costs a miss of the TLB.
 *
 * The list comes from `perf record` on the benchmark's resnet18 and encoder. A name that is gone does no harm. */
SECTIONS
{
    .text.each_call : {
        /* Forwarding */
        *(.text.forward .text.forward_stub .text.forward_short_stub .text.binding_*target .text.find_caller)
        *(.text.found_cuCtxGetDevice* .text.found_cuCtxGetCurrent .text.found_cuDevicePrimaryCtxGetState)
        *(.text.found_cuKernelGetAttribute .text.found_cuStreamIsCapturing .text.session_is_recording)
        /* Stacks */
        *(.text.stack_offer .text.lend_if_in_backward* .text.autograd_caller .text.autograd_lend)
        *(.text.autograd_borrow .text.autograd_is_worker .text.starts_engine .text.text_of* .text.code_name)
        *(.text.interpreter_get .text.interpreter_current_frame .text.interpreter_thread_state)
        *(.text.take_step* .text.python_stack_key .text.python_stack_from .text.code_identity .text.add_python*)
        *(.text.stack_capture .text.stack_capture_lines .text.stack_memo_recall .text.sent_lately*)
        *(.text.modules_generation .text._ZN3c10*)
        /* Launches */
        *(.text.found_cuLaunchKernel .text.traced_cuLaunchKernel .text.found_cuLaunchKernelEx)
        *(.text.traced_cuLaunchKernelEx .text.launching .text.launched .text.launched_with_config .text.emit_launch)
        *(.text.call_begin* .text.call_enter .text.call_return .text.call_end* .text.call_uses_stream .text.publish)
        *(.text.label_work .text.correlation_label .text.on_call .text.timing_is_resting .text.on_fact .text.kernel_describe)
        *(.text.driver_current_context .text.capture_note_operation)
        *(.text.emit_at .text.emit_reserve .text.emit_commit .text.spool_reserve .text.spool_commit)
        /* Library calls */
        *(.text.library_route .text.library_take_callee .text.library_call_* .text.log_entry .text.operand_state*)
        *(.text.notes_lock .text.notes_unlock .text.note_find .text.note_obtain .text.find_entry* .text.handle_set*)
        *(.text.wrap_cublasSetStream_v2 .text.wrap_cublasSetWorkspace_v2 .text.wrap_cublasLtMatmul)
        *(.text.lt_state_matmul .text.read_matrix* .text.factor_at* .text.wrap_cudnnSetStream)
    }
}
INSERT BEFORE .text;
