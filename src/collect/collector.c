#include "collect/collector.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "collect/exit_watch.h"
#include "collect/ingest/gaps.h"
#include "collect/ingest/ingest.h"
#include "collect/resume.h"
#include "spool/folder.h"
#include "spool/presence.h"
#include "trace/format.h"
#include "trace/queries/processes.h"

enum {
    RECORDS_PER_TURN = 100000,
    BUSIEST_NAP_MS = 2,
    IDLEST_NAP_MS = 20,
    REMOTE_NAP_MS = 50 /* Each commit there is several round trips. */
};

struct source {
    char *path;
    struct spool_reader *reader;
    struct process *process; /* NULL once all of it is stored. */
    size_t state_bytes;
    struct exit_watch watch;
    int64_t alive_ns;        /* When its process was last seen alive; 0 for never. */
    bool has_died_unwatched; /* An earlier collector had it, and both were gone when this one came. */
};

struct collector {
    const char *trace, *error;
    struct arena arena;
    int lock_fd;
    struct store *store;
    struct catalog *catalog;
    struct trimmer trimmer;
    struct listener listener;
    struct source *sources;
    char **skipped; /* Spools that are not ours to read. */
};

static enum claim fail(struct collector *collector, const char *problem)
{
    if (!collector->error)
        collector->error = arena_format(&collector->arena, "%s: %s", collector->trace, problem);
    return CLAIM_FAILED;
}

static void remove_beside(const char *trace, const char *suffix)
{
    char path[PATH_MAX];
    if (path_beside(path, trace, suffix))
        unlink(path);
}

static void drop_earlier_trace(struct collector *collector)
{
    char **paths = spool_list(collector->trace);
    arr_each(path, paths)
        unlink(*path);
    spool_list_free(paths);
    spool_tidy(collector->trace);
    spool_folder_remove(collector->trace, true);
    remove_beside(collector->trace, "-wal");
    remove_beside(collector->trace, "-shm");
    remove_beside(collector->trace, "-journal");
    if (ftruncate(collector->lock_fd, 0))
        fail(collector, strerror(errno));
}

/* The lock is on the trace itself, so that nothing is left behind and no second file can be removed under it. */
static enum claim claim(struct collector *collector, bool replace)
{
    const char *problem;
    enum file_state state = trace_file_state(collector->trace, &problem);
    if (state == FILE_FOREIGN)
        return fail(collector, "it is not a cuaudit trace, and is left as it is");
    if (state == FILE_UNREADABLE || (!replace && state == FILE_NEWER))
        return fail(collector, problem);
    collector->lock_fd = open(collector->trace, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (collector->lock_fd < 0)
        return fail(collector, arena_format(&collector->arena, "cannot write the trace: %s", strerror(errno)));
    int error = collector_lock(collector->lock_fd);
    if (error) {
        close(collector->lock_fd);
        collector->lock_fd = -1;
        return error == -EAGAIN ? CLAIM_BUSY : fail(collector, strerror(-error));
    }
    if (replace)
        drop_earlier_trace(collector);
    else if (state == FILE_TRUNCATED && trace_file_state(collector->trace, &problem) == FILE_TRUNCATED)
        return fail(collector, problem); /* Asked twice: another collector may have been writing the first time. */

    collector->store = store_open_to_write(collector->trace);
    collector->catalog = catalog_create(collector->store);
    /* Their collector has died. They stay lost unless their spools turn up. */
    mark_running_processes_lost(collector->store);
    store_commit(collector->store);
    if (store_error(collector->store))
        fail(collector, store_error(collector->store));
    return collector->error ? CLAIM_FAILED : CLAIM_TAKEN;
}

enum claim collector_open(const char *trace, bool replace, before_trim_hook *before_trim, struct collector **out)
{
    struct collector *collector = *out = xcalloc(1, sizeof *collector);
    collector->trace = arena_text(&collector->arena, trace);
    collector->lock_fd = collector->listener.fd = -1;
    collector->trimmer = (struct trimmer){collector->trace, before_trim};
    return claim(collector, replace);
}

void collector_listen(struct collector *collector, struct listener listener)
{
    collector->listener = listener;
}

struct store *collector_store(struct collector *collector)
{
    return collector->store;
}

static void give_up_claim(struct collector *collector)
{
    if (collector->catalog)
        catalog_free(collector->catalog);
    if (collector->store)
        store_close(collector->store);
    if (collector->lock_fd >= 0)
        close(collector->lock_fd);
    collector->catalog = NULL;
    collector->trimmer.bytes_after_trim = 0;
    collector->store = NULL;
    collector->lock_fd = -1;
}

static bool is_known(const struct collector *collector, const char *path)
{
    arr_each(source, collector->sources)
        if (!strcmp(source->path, path))
            return true;
    arr_each(skipped, collector->skipped)
        if (!strcmp(*skipped, path))
            return true;
    return false;
}

static void note_loss(struct collector *collector, const char *reason)
{
    store_put(collector->store, gap,
              &(struct gap_row){
                  .id = store_new_id(collector->store, TABLE_gap), .kind = GAP_CALLS_LOST, .reason = reason});
}

static void note_unreadable(struct collector *collector, const char *path, const char *problem)
{
    struct stat status;
    char aside[PATH_MAX];
    bool empty = !stat(path, &status) && !status.st_size;
    note_loss(collector, empty ? "a process had no room for its spool"
                               : arena_format(&collector->arena, "%s could not be read: %s", path, problem));
    if (empty ? unlink(path) : !path_format(aside, "%s.unreadable", path) || rename(path, aside))
        arrput(collector->skipped, xstrdup(path));
}

static void take_on(struct collector *collector, const char *path, bool leftovers_only)
{
    const char *problem;
    struct spool_reader *reader = spool_open(path, &problem);
    if (!reader) {
        if (!access(path, F_OK))
            note_unreadable(collector, path, problem);
        return;
    }
    struct source source = {xstrdup(path), reader, NULL};
    if (leftovers_only && spool_writer_is_alive(reader)) {
        arrput(collector->skipped, source.path);
        spool_close(reader);
        return;
    }
    const struct spool_header *header = spool_header(reader);
    source.watch = exit_watch_open(header->pid, header->start_ticks);
    source.has_died_unwatched =
        header->claimed && !header->is_leaving && !source.watch.pid && !spool_writer_is_alive(reader);
    bool is_lost;
    source.process = process_take_on(collector->catalog, reader, path, &is_lost);
    if (is_lost)
        note_loss(collector, "a collector stopped before it had stored a whole process");
    arrput(collector->sources, source);
}

/* Returns whether there were any. */
static bool find_new_spools(struct collector *collector, bool take, bool leftovers_only)
{
    bool found = false;
    char **paths = spool_list(collector->trace);
    arr_each(path, paths) {
        if (is_known(collector, *path))
            continue;
        found = true;
        if (take)
            take_on(collector, *path, leftovers_only);
    }
    spool_list_free(paths);
    return found;
}

static void end_source(struct source *source)
{
    const struct spool_header *header = spool_header(source->reader);
    struct process *process = source->process;
    if (header->cut_off == EINTR)
        process_add_gap(
            process, GAP_CALLS_LOST, process->row.end_ns, 0,
            "a signal handler called exit inside a CUDA call, so the exit handlers' calls were not seen");
    else if (header->cut_off == ECANCELED)
        process_add_gap(process, GAP_CALLS_LOST, process->row.end_ns, 0, "the trace could not be written");
    else if (header->cut_off == ENOMEM)
        process_add_gap(process, GAP_CALLS_LOST, process->row.end_ns, 0,
                        "the program had no memory left for recording");
    else if (header->cut_off)
        process_add_gap(process, GAP_CALLS_LOST, process->row.end_ns, 0,
                        arena_format(&process->arena, "the spool could not grow: %s", strerror(header->cut_off)));
    if (spool_is_damaged(source->reader))
        process_add_gap(process, GAP_CALLS_LOST, process->row.end_ns, 0, "the spool is damaged");
    if (!header->exited && (exit_watch_signal(&source->watch) || source->has_died_unwatched))
        incidents_add_signal(process->store, &process->row, exit_watch_signal(&source->watch));
    /* A thread that hangs writes nothing, so only this shows for how long it did. */
    if (!header->exited && source->alive_ns)
        store_put(process->store, inventory,
                  &(struct inventory_row){process->row.id, "last_alive_ns",
                                          arena_format(&process->arena, "%lld", (long long)source->alive_ns)});
    process_end(process, header->exited ? ENDING_EXIT : ENDING_ABRUPT);
    source->process = NULL;
}

/* Returns whether anything was stored. */
static bool drain(struct source *source)
{
    if (!source->process)
        return false;
    /* Asked first: what a process wrote before it ended is then all there. */
    bool ended = !spool_writer_is_alive(source->reader);
    source->alive_ns = ended ? source->alive_ns : now_ns();
    exit_watch_look(&source->watch);
    spool_begin_pass(source->reader, ended);
    size_t count = 0;
    uint32_t thread;
    for (const struct record *record; count < RECORDS_PER_TURN && (record = spool_next(source->reader, &thread));
         count++)
        process_ingest(source->process, record, thread);
    if (ended && count < RECORDS_PER_TURN)
        end_source(source);
    else if (count)
        process_checkpoint(source->process);
    return count || ended;
}

/* Lets the processes that are fully stored finish their exit. */
static void release_sources(struct collector *collector)
{
    for (ptrdiff_t i = arrlen(collector->sources); i-- > 0;) {
        struct source *source = &collector->sources[i];
        if (source->process)
            continue;
        spool_header(source->reader)->released = true;
        spool_close(source->reader);
        exit_watch_close(&source->watch);
        if (!collector->error) {
            remove_beside(source->path, SPOOL_STATE_SUFFIX);
            remove_beside(source->path, SPOOL_IMAGES_SUFFIX);
        }
        free(source->path);
        arrdel(collector->sources, i);
    }
}

/* Releasing a spool stops its writer, so a later collector must learn that calls may be missing. */
static void abandon(struct source *source)
{
    if (spool_writer_is_alive(source->reader) || spool_is_damaged(source->reader))
        atomic_compare_exchange_strong(&spool_header(source->reader)->cut_off, &(int32_t){0}, ECANCELED);
    if (source->process)
        process_free(source->process);
    source->process = NULL;
}

/* One turn for every process. Returns whether any is still being recorded. */
static bool collect_once(struct collector *collector, bool *stored)
{
    *stored = false;
    arr_each(source, collector->sources)
        *stored |= drain(source);
    if (*stored)
        trim_if_due(&collector->trimmer, collector->catalog);
    store_commit(collector->store);
    if (store_error(collector->store))
        fail(collector, store_error(collector->store));

    bool recording = false;
    arr_each(source, collector->sources) {
        if (collector->error)
            abandon(source);
        spool_header(source->reader)->progress++;
        /* After an error the spool stays, for a later collector. */
        if (source->process)
            process_recycle(source->process, source->path, &source->state_bytes);
        else if (!collector->error && unlink(source->path) && errno != ENOENT)
            arrput(collector->skipped, xstrdup(source->path));
        recording |= source->process != NULL;
    }
    return recording;
}

/* Sleeps, and returns whether the hold lasts. */
static bool nap(const struct collector *collector, int hold_fd, int ms)
{
    struct pollfd awaited[] = {{hold_fd, POLLIN}, {collector->listener.fd, POLLIN}};
    poll(awaited, COUNT_OF(awaited), ms);
    return hold_fd >= 0 && !awaited[0].revents;
}

static void collect_until_idle(struct collector *collector, int hold_fd, bool leftovers_only)
{
    bool is_remote = is_on_network(collector->trace);
    for (int nap_ms = 0;;) {
        /* Read before the folder is: a process that the holder waited for has left its spool by then. */
        bool held = nap(collector, hold_fd, nap_ms), stored;
        hold_fd = held ? hold_fd : -1;
        incidents_take_notices(collector->store, &collector->listener, collector->trace);
        find_new_spools(collector, true, leftovers_only);
        bool recording = collect_once(collector, &stored);
        if (collector->error || (!recording && !held))
            return;
        release_sources(collector);
        arr_each(source, collector->sources)
            spool_header(source->reader)->awaited_by_run = held;
        nap_ms = is_remote ? REMOTE_NAP_MS : stored ? BUSIEST_NAP_MS : nap_ms + (nap_ms < IDLEST_NAP_MS);
    }
}

void collector_run(struct collector *collector, int hold_fd, bool leftovers_only)
{
    /* A process that saw our lock has made its spool first, so one more look after unlocking misses none. */
    do {
        collect_until_idle(collector, hold_fd, leftovers_only);
        hold_fd = -1;
        if (collector->trimmer.bytes_after_trim)
            trim_file(collector->catalog);
        spool_tidy(collector->trace);
        give_up_claim(collector);
        /* Only now, so that the last process's exit finds the trace finished. */
        release_sources(collector);
    } while (!collector->error && find_new_spools(collector, false, false) &&
             claim(collector, false) == CLAIM_TAKEN);
}

const char *collector_error(const struct collector *collector)
{
    return collector->error;
}

void collector_free(struct collector *collector)
{
    give_up_claim(collector);
    arrfree(collector->sources);
    spool_list_free(collector->skipped);
    arena_free(&collector->arena);
    free(collector);
}

struct spool_census spool_census(const char *trace)
{
    struct spool_census census = {0};
    char **paths = spool_list(trace);
    arr_each(path, paths) {
        const char *problem;
        struct spool_reader *reader = spool_open(*path, &problem);
        if (reader && spool_writer_is_alive(reader))
            census.alive++;
        else
            census.ended++;
        if (reader)
            spool_close(reader);
    }
    spool_list_free(paths);
    return census;
}
