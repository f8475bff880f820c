/* markers.h - tells each piece of GPU work from the others of its iteration, for pace/loops.h. */
#pragma once

#include "advice/program.h"

/* For one process. Start from a zeroed one. */
struct markers {
    int64_t range_id, step_range_id; /* Of its latest work, and the latest NVTX range that was named like a step. */
    uint64_t recent_in_libraries[256]; /* Hashes of its work, each with the library call around it. */
};

void markers_mark(struct markers *markers, struct model *model, const struct call *call, struct step *step);
