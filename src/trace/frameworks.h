/* frameworks.h - what a stack says of the Python framework that made a call for the user's line. */
#pragma once

#include "trace/stack.h"

enum framework {
    FRAMEWORK_NONE, /* Also for bindings that keep CUDA's own names. */
    FRAMEWORK_PYTORCH,
    FRAMEWORK_CUPY,
    FRAMEWORK_NUMBA,
    FRAMEWORK_JAX,
    FRAMEWORK_COUNT
};

/* None if the site is native code. */
enum framework stack_framework(const struct stack *stack);
/* Whether the user's line names this very call through the framework's own wrapper of it, as with
 * torch.cuda.graph. */
bool stack_wraps_users_call(const struct stack *stack);
/* The innermost line of a library that is built on the framework, such as a trainer or an optimizer, and that lies
 * between the user's Python line and the call. Else the frame of one of NVIDIA's libraries that made it, or NULL.
 */
const struct frame *stack_acting_library(const struct stack *stack);
/* Whether the call moves a PyTorch model's parameters, as model.cuda() does, makes an optimizer's state, sets up a
 * communicator of NCCL's, or is a compiler's own, such as a trial of its autotuner. */
bool stack_sets_up(const struct stack *stack);
/* Whether it is PyTorch's own bookkeeping at the start of a capture: it clears the graph's random state. */
bool stack_prepares_capture(const struct stack *stack);
/* Whether torch.compile made the call. It manages the memory of its graphs itself. */
bool stack_is_compilers(const struct stack *stack);
/* Whether the thread is fetching a batch from PyTorch's DataLoader. */
bool stack_loads_data(const struct stack *stack);
/* Whether it takes that batch from the loader's workers. */
bool stack_receives_batch(const struct stack *stack);
/* Whether, in that, it is not yet fetching the tensors of a batch that has come, which may block too. */
bool stack_awaits_batch(const struct stack *stack);
/* Whether it fetches the value of an array of JAX's, as float() and np.asarray() do. */
bool stack_fetches_value(const struct stack *stack);
/* Whether Hugging Face's Trainer runs the loop. */
bool stack_is_in_trainer(const struct stack *stack);
/* Whether its generate() does. */
bool stack_is_in_generate(const struct stack *stack);
/* Whether one of those two makes the call outside the model's forward and backward pass, as for an optimizer. */
bool stack_is_around_model(const struct stack *stack);
/* Whether Transformers builds an attention mask. It looks at the tokens for that, unless it is being compiled. */
bool stack_builds_mask(const struct stack *stack);
bool stack_is_in_cudnn_attention(const struct stack *stack);

enum mpi_nesting {
    OUTSIDE_MPI,
    INSIDE_MPI,
    IN_MPI_CALLBACK /* Of the user's. */
};

enum mpi_nesting stack_mpi_nesting(const struct stack *stack);
/* Whether it goes through one of the collectives of torch.distributed. */
bool stack_is_distributed(const struct stack *stack);
