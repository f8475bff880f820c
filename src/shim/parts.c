/* Everything that attaches through core/hooks.h. A new mode is one more line here. */
#include "base/util.h"
#include "shim/core/hooks.h"
#include "shim/core/nvtx.h"
#include "shim/core/test_name.h"
#include "shim/driver/host_buffers.h"
#include "shim/driver/images.h"
#include "shim/driver/startup.h"
#include "shim/driver/window.h"
#include "shim/libs/communicators.h"
#include "shim/libs/library_call.h"
#include "shim/modes/contents.h"
#include "shim/modes/exact/exact.h"
#include "shim/modes/guard/guard.h"
#include "shim/modes/sampling/sampling.h"
#include "shim/modes/timing/timing.h"
#include "shim/stacks/stack.h"

// clang-format off
const struct part *const all_parts[] = {
    &stacks_part,
    &driver_part,
    &window_part,
    &images_part,
    &host_buffers_part,
    &no_code_mode,
    &libraries_part,
    &communicators_part,
    &nvtx_part,
    &test_name_part,
    &timing_mode,
    &exact_mode,
    &guard_mode,
    &contents_mode,
    &sampling_mode,
    NULL,
};
// clang-format on

_Static_assert(COUNT_OF(all_parts) <= MAX_PARTS + 1, "raise MAX_PARTS");
