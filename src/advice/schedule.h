/* schedule.h - when each step would happen. */
#pragma once

#include "advice/timing.h"

/* Work is ready once nothing but its engine holds it. */
enum point {
    POINT_CALL,
    POINT_RETURN,
    POINT_READY,
    POINT_START,
    POINT_DONE,
    POINT_COUNT
};

struct instant {
    int64_t time_ns;
    int32_t cause; /* The instant that decided it. */
    int32_t waiting, first_edge;
};

struct schedule {
    struct instant *instants; /* POINT_COUNT for each step. The caller frees them. */
    int32_t last;             /* The end of the last GPU work. */
    int64_t cold_ns;          /* Added for slow starts after waits that grew. */
};

/* `links` are those of `plan`, which may be NULL. */
struct schedule schedule_run(const struct program *program, const struct timing *timing, const changes *plan,
                             const struct link *links, bool without_tracer);

static inline int32_t instant_of(step_id id, enum point point)
{
    return id * POINT_COUNT + (int32_t)point;
}
