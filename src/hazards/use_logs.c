#include "hazards/use_logs.h"

#include "base/hash.h"

enum {
    MOST_USES = 1024,
    MOST_LOGS = 256
};

/* Drops what has finished, and what a later use from the same place repeats. If that is not enough, the oldest go.
 */
static void compact(struct use_log *log, int64_t finished_tick)
{
    struct number_entry *seen = NULL;
    ptrdiff_t count = arrlen(log->uses), first = count;
    for (ptrdiff_t i = count; i-- > 0 && log->uses[i].tick > finished_tick;) {
        const struct use *use = &log->uses[i];
        const int64_t kind[] = {use->side.stack_id,         use->side.direction,
                                use->side.is_superseded,    (intptr_t)use->pieces.boxes,
                                (intptr_t)use->early_waits, use->pointer ? use->side.work_id : 0};
        uint64_t key = hash_bytes(hash_bytes(0, kind, sizeof kind), &use->box, sizeof use->box);
        ptrdiff_t kinds = hmlen(seen);
        hmput(seen, key, true);
        if (hmlen(seen) == kinds)
            continue;
        if (count - first >= MOST_USES / 2) {
            log->forgotten_tick = use->tick;
            break;
        }
        log->uses[--first] = *use;
    }
    arrdeln(log->uses, 0, first);
    hmfree(seen);
}

void use_logs_add(struct use_log **logs, const struct operation *op, const struct use *use)
{
    struct use_log *own = NULL;
    arr_each(log, *logs)
        own = log->chain == op->stamp.chain ? log : own;
    if (!own) {
        if (arrlen(*logs) >= MOST_LOGS) {
            op->doubts->limits |= LIMIT_HISTORY;
            arrfree((*logs)->uses);
            arrdel(*logs, 0);
        }
        arrput(*logs, (struct use_log){.chain = op->stamp.chain});
        own = &arrlast(*logs);
    }
    if (arrlen(own->uses) >= MOST_USES)
        compact(own, horizon_tick(op->horizon, GUARANTEED, own->chain));
    arrput(own->uses, *use);
}

void use_logs_prune(struct use_log *logs, struct horizon *horizon)
{
    ptrdiff_t kept = 0;
    arr_each(log, logs) {
        if (arrlen(log->uses) && arrlast(log->uses).tick > horizon_tick(horizon, GUARANTEED, log->chain))
            logs[kept++] = *log;
        else
            arrfree(log->uses);
    }
    arrtruncate(logs, kept);
}

void use_logs_free(struct use_log **logs)
{
    arr_each(log, *logs)
        arrfree(log->uses);
    arrfree(*logs);
}

ptrdiff_t use_log_first_unordered(const struct use_log *log, const struct operation *op)
{
    int64_t known = clock_tick(op->clock, op->horizon, GUARANTEED, log->chain);
    op->doubts->limits |= log->forgotten_tick > known ? LIMIT_HISTORY : 0;
    ptrdiff_t first = arrlen(log->uses);
    while (first && log->uses[first - 1].tick > known)
        first--;
    return first;
}
