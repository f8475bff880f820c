#include "audit/copy_speeds.h"

#include <math.h>

#include "model/curves.h"
#include "trace/queries/copies.h"
#include "trace/queries/probes.h"

static bool is_on_host(const char *class)
{
    return !strcmp(class, "pageable") || !strcmp(class, "pinned");
}

void copy_speeds_add(struct copy_class **classes, struct copy_class more)
{
    ptrdiff_t at = 0;
    while (at < arrlen(*classes) && strcmp((*classes)[at].name, more.name) < 0)
        at++;
    if (at == arrlen(*classes) || strcmp((*classes)[at].name, more.name) != 0)
        arrins(*classes, at, (struct copy_class){more.name});
    struct copy_class *class = &(*classes)[at];
    *class = (struct copy_class){class->name,
                                 add_saturated(class->count, more.count),
                                 add_saturated(class->bytes, more.bytes),
                                 add_saturated(class->gpu_ns, more.gpu_ns),
                                 add_saturated(class->best_ns, more.best_ns),
                                 fmax(class->peak_bytes_per_ns, more.peak_bytes_per_ns)};
}

static const char *class_name(enum probe_test test, bool is_pinned)
{
    if (test == TEST_UPLOAD)
        return is_pinned ? "pinned to device" : "pageable to device";
    if (test == TEST_DOWNLOAD)
        return is_pinned ? "device to pinned" : "device to pageable";
    return test == TEST_PEER ? "device to peer device" : "device to device";
}

static void add_copy(struct copy_class **classes, struct rule_context *ctx, const struct timed_copy *copy)
{
    const char *source = or_empty(copy->source_class), *target = or_empty(copy->target_class);
    bool from_gpu = !strcmp(source, "device"), to_gpu = !strcmp(target, "device");
    struct curve_key key = {copy->process_id, from_gpu ? copy->source_device : copy->target_device, NO_DEVICE,
                            TEST_LOCAL, IN_DEVICE};
    if (from_gpu && to_gpu && copy->source_device != copy->target_device) {
        key.test = TEST_PEER;
        key.peer = copy->target_device;
    } else if (from_gpu ? is_on_host(target) : to_gpu && is_on_host(source)) {
        key.test = to_gpu ? TEST_UPLOAD : TEST_DOWNLOAD;
        key.memory = IN_PINNED;
    } else if (!from_gpu || !to_gpu) {
        return;
    }
    int64_t best_ns = model_probed_ns(ctx->model, key, copy->bytes),
            largest_ns = model_probed_ns(ctx->model, key, INT32_MAX);
    if (!best_ns)
        return;
    const char *name = class_name(key.test, !strcmp(from_gpu ? target : source, "pinned"));
    copy_speeds_add(classes, (struct copy_class){name, 1, copy->bytes, copy->gpu_ns, best_ns,
                                                 (double)INT32_MAX / (double)largest_ns});
}

void copy_speeds_add_trace(struct copy_class **classes, struct rule_context *ctx)
{
    if (!has_probe(ctx->store))
        return;
    cursor_each(struct timed_copy, copy, timed_copies(ctx->store))
        add_copy(classes, ctx, &copy);
}
