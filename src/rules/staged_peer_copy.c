/* A copy between devices that goes through the host, although they could reach each other. */
#include "rules/savings.h"

static const char STAGED[] = "staged";

static void propose(struct search *search)
{
    steps_each(step, search->program) {
        if (!step->is_staged || !is_own(search->program, step))
            continue;
        struct cause *cause = cause_at(search, step, STAGED);
        cause_edit(search, cause, step, CHANGE_FAST);
        cause_count(search, cause, step, 0, step_has_times(step) ? step->done_ns - step->start_ns : 1);
    }
}

static void describe(const struct telling *telling)
{
    struct audit *audit = telling->audit;
    const struct copy_row *copy =
        store_get(model_store(audit->model), copy, model_call(audit->model, telling->step->call_id).row.work_id);
    telling->finding->message = say(audit,
                                    "%s from device %" PRId64 " to device %" PRId64
                                    " goes through the host, although peer access is possible",
                                    telling->name, copy->source_device, copy->target_device);
    tell_site(telling, telling->step, "copy", "neither device can reach the other's buffer");
    tell_speed(telling, "direct");
}

const struct rule rule_staged_peer_copy = {
    .id = "staged-peer-copy",
    .what = "A copy between two devices goes through host memory, although they support peer access.",
    .why = "The data then crosses the host link twice, and NVLink not at all.",
    .fix = "Call cudaDeviceEnablePeerAccess on each device first. Pool memory needs cudaMemPoolSetAccess, and "
           "mapped memory cuMemSetAccess.",
    .limits = "Without a direct copy in the same run, the speed of one is assumed from the kind of link. It has "
              "been tested on the stand-in driver only.",
    .propose = propose,
    .describe = describe,
};
