/* Where each thread of a hung or running program is, and what it waits for. */
#include <limits.h>
#include <unistd.h>

#include "base/statistics.h"
#include "rules/rule.h"

enum {
    MOST_AWAITED = 5
};

/* A running process's clock is ours if it is on this host. */
static int64_t latest_ns(const struct process_row *process)
{
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, sizeof host - 1);
    return process->ending == ENDING_RUNNING && !strcmp(host, process->host) ? greater(now_ns(), process->end_ns)
                                                                             : process->end_ns;
}

static bool has_finished(struct audit *audit, int64_t call_id)
{
    return store_get(model_store(audit->model), activity, call_id)->start_ns &&
           model_call(audit->model, call_id).api->action != ACTION_GRAPH_LAUNCH;
}

static void add_awaited(struct audit *audit, struct blocked_thread *thread, int64_t call_id)
{
    struct call work = model_call(audit->model, call_id);
    const char *name = work.api->action == ACTION_LAUNCH ? name_of_kernel(audit, work.row.work_id)
                                                         : model_call_name(audit->model, &work);
    arrput(thread->awaited, site_of_call(audit, "awaited", &work,
                                         say(audit, "%s on %s", name, name_of_stream(audit, work.row.stream_id))));
}

void note_blocked(struct audit *audit, const struct call *call)
{
    if (call->process->ending == ENDING_EXIT)
        return;
    const struct thread_row *row = store_get(model_store(audit->model), thread, call->row.thread_id);
    struct blocked_thread thread = {
        call->process->pid,
        row->tid,
        call->process->rank,
        arena_text(&audit->arena, row->name),
        call->process->ending == ENDING_RUNNING,
        greater(0, add_saturated(latest_ns(call->process), -greater(0, call->row.start_ns))),
        site_of_call(audit, "wait", call, "the thread is in this call")};
    int64_t *ids = model_awaited(audit->model);
    arr_each(id, ids) {
        if (has_finished(audit, *id))
            continue;
        if (arrlen(thread.awaited) < MOST_AWAITED)
            add_awaited(audit, &thread, *id);
        else
            thread.more_awaited++;
    }
    arrfree(ids);
    arrput(audit->blocked, thread);
}

void blocked_free(struct blocked_thread *threads)
{
    arr_each(thread, threads) {
        arrfree(thread->call.stack);
        arr_each(site, thread->awaited)
            arrfree(site->stack);
        arrfree(thread->awaited);
    }
    arrfree(threads);
}
