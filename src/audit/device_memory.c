#include "audit/device_memory.h"

#include "base/statistics.h"
#include "model/holdings.h"
#include "trace/queries/processes.h"

struct levels {
    struct number_entry *of_device;
    int64_t peak;
};

static void apply_change(const struct memory_change *change, void *data)
{
    struct levels *levels = data;
    int64_t level = add_saturated(hmget(levels->of_device, change->device), change->bytes);
    hmput(levels->of_device, change->device, level);
    levels->peak = greater(levels->peak, level);
}

/* On any one device. */
static int64_t peak_of(struct model *model, int64_t process_id, enum holding_kind kind)
{
    struct levels levels = {0};
    holdings_each_change(model_holdings(model), process_id, kind, apply_change, &levels);
    hmfree(levels.of_device);
    return levels.peak;
}

void device_memory_add_trace(struct device_memory *memory, struct model *model)
{
    cursor_each(struct process_row, process, all_processes(model_store(model))) {
        int64_t peak_bytes = peak_of(model, process.id, HOLDS_DEVICE);
        if (peak_bytes > memory->peak_bytes)
            *memory = (struct device_memory){peak_bytes, peak_of(model, process.id, HOLDS_TENSOR)};
    }
}
