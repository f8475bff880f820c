/* curves.h - what the trace's latest probe of a device says that an operation takes there. */
#pragma once

#include "model/model.h"

struct curve_key {
    int64_t process_id, device, peer; /* The process's own ordinals. `peer` is NO_DEVICE unless the test has one. */
    enum probe_test test;
    enum probe_memory memory;
};

/* Between two measured sizes it is interpolated, and outside them scaled. 0 if the probe lacks the curve, or ran on
 * the stand-in driver. Copies are by copy engine, with peer access on. */
int64_t model_probed_ns(struct model *model, struct curve_key key, int64_t bytes);
