#include "timeline/memory.h"

#include <stdio.h>

#include "base/statistics.h"
#include "base/units.h"
#include "model/holdings.h"

enum {
    LEVEL_SHARE = 16 /* Each level has a label of its own, which is much larger than a span. */
};

struct life {
    int64_t process_id, start, end;
    int64_t most_levels;
};

/* What is held from `start` on, and the change that led to it. */
struct level {
    int64_t start, bytes;
    struct memory_change change;
};

/* One lane while it is drawn. */
struct curve {
    struct reader *reader;
    const struct life *life;
    enum lane_kind kind;
    int64_t change_count, summary_ns;
    struct level now, highest; /* The highest within `summary_ns` stands for all, so that no peak is lost. */
    bool is_at_highest;
};

static void add_level(const struct curve *curve, struct level level, int64_t start, int64_t end)
{
    struct reader *reader = curve->reader;
    if (level.bytes <= 0 || end <= start)
        return;
    char detail[96];
    snprintf(detail, sizeof detail,
             level.change.bytes < 0 ? "after the free of %s that this line had allocated"
                                    : "after this line allocated %s",
             format_bytes(llabs(level.change.bytes)).text);
    int32_t label = label_of_blame(
        reader->labels,
        (struct label){format_bytes(level.bytes).text, detail, CATEGORY_MEMORY, .bytes = level.bytes},
        (struct blame){NULL, level.change.stack_id, USUAL_SITE});
    int32_t lane = lane_for(&reader->lanes, curve->life->process_id, curve->kind, level.change.device);
    span_add(&reader->lanes, (struct span){start, end - start, lane, label, NO_SPAN, NO_SPAN});
}

static void draw_until(struct curve *curve, int64_t end)
{
    int64_t start = curve->highest.start;
    int64_t falls = curve->is_at_highest ? end : lesser(end, start + curve->summary_ns);
    add_level(curve, curve->highest, start, falls);
    add_level(curve, curve->now, falls, end);
    curve->highest = (struct level){end};
}

struct curves_of_kind {
    struct curve blank;
    MAP_OF(struct curve *) of_device;
    struct arena arena;
};

static void count_change(const struct memory_change *change, void *data)
{
    struct curves_of_kind *curves = data;
    if (change->device < 0)
        return;
    struct curve *curve = map_state(&curves->arena, curves->of_device, change->device);
    if (!curve->change_count)
        *curve = curves->blank;
    curve->change_count++;
}

static void draw_change(const struct memory_change *change, void *data)
{
    struct curves_of_kind *curves = data;
    struct curve *curve = hmget(curves->of_device, change->device);
    const struct life *life = curves->blank.life;
    int64_t time = greater(life->start, time_of(&curves->blank.reader->clocks, life->process_id, change->time_ns));
    if (!curve || time >= life->end)
        return;
    if (time > curve->highest.start + curve->summary_ns)
        draw_until(curve, time);
    curve->now = (struct level){curve->highest.start, add_saturated(curve->now.bytes, change->bytes), *change};
    curve->is_at_highest = curve->now.bytes > curve->highest.bytes || time == curve->highest.start;
    if (curve->is_at_highest)
        curve->highest = curve->now;
}

static void add_lanes(struct reader *reader, const struct life *life, enum lane_kind kind, enum holding_kind held)
{
    struct curves_of_kind curves = {{reader, life, kind, .highest = {life->start}}};
    struct holdings *holdings = model_holdings(reader->model);
    holdings_each_change(holdings, life->process_id, held, count_change, &curves);
    map_each(curve, curves.of_device)
        curve->summary_ns = summary_within(0, curve->change_count, life->end - life->start, life->most_levels);
    holdings_each_change(holdings, life->process_id, held, draw_change, &curves);
    map_each(curve, curves.of_device)
        draw_until(curve, life->end);
    hmfree(curves.of_device);
    arena_free(&curves.arena);
}

void read_memory(struct reader *reader, const struct thread_spans *threads)
{
    struct arena arena = {0};
    MAP_OF(struct life *) lives = NULL;
    arr_each(thread, threads) {
        const struct span *spans = reader->timeline->spans;
        struct life *life = map_state(&arena, lives, thread->process_id);
        int64_t start = spans[thread->ids[0]].start;
        *life = (struct life){thread->process_id, life->process_id ? lesser(life->start, start) : start,
                              greater(life->end, span_end(&spans[arrlast(thread->ids)]))};
    }
    map_each(life, lives) {
        life->most_levels = reader->most_spans / LEVEL_SHARE / hmlen(lives);
        add_lanes(reader, life, LANE_ALLOCATED, HOLDS_DEVICE);
        add_lanes(reader, life, LANE_TENSORS, HOLDS_TENSOR);
    }
    hmfree(lives);
    arena_free(&arena);
}
