/* Lets a collector go on where one that was killed left off. A chunk is reused only once the state after it is
 * saved. The next collector deletes the process's rows since that state, and reads their records again. */
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "base/paths.h"
#include "base/statistics.h"
#include "collect/ingest.h"

enum {
    FEWEST_CHUNKS = 8,
    MOST_CHUNKS = 128,     /* The program has them mapped. */
    RECORDS_PER_STATE = 4, /* In bytes, so that saving costs little. */
    READ_BYTES = 1 << 16
};

#define OWN_THREADS "thread_id IN (SELECT id FROM raw_threads WHERE process_id = %1$" PRId64 ")"
#define OWN "process_id = %1$" PRId64

/* The tables whose rows get new ids. A trim is no record's doing, and stands. Threads come last. */
static const struct {
    enum table table;
    const char *is_own;
} numbered[] = {
    {TABLE_call, OWN_THREADS},
    {TABLE_share, "call_id IN (SELECT id FROM raw_calls WHERE " OWN_THREADS ")"},
    {TABLE_range, OWN_THREADS},
    {TABLE_object, OWN},
    {TABLE_module_load, OWN},
    {TABLE_runtime_record, OWN},
    {TABLE_gap, OWN " AND kind NOT IN ('trimmed', 'waits_left_out')"},
    {TABLE_thread, OWN},
};

static bool write_state(const char *spool_path, const char *bytes)
{
    char path[PATH_MAX], draft[PATH_MAX];
    if (!path_format(path, "%s" SPOOL_STATE_SUFFIX, spool_path) || !path_format(draft, "%s.new", path))
        return false;
    int fd = open(draft, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    FILE *file = fd < 0 ? NULL : must_have(fdopen(fd, "w"));
    bool is_written = file && fwrite(bytes, 1, arrlenu(bytes), file) == arrlenu(bytes);
    is_written = file && !fclose(file) && is_written && !rename(draft, path);
    if (!is_written)
        unlink(draft);
    return is_written;
}

static char *read_state(const char *spool_path)
{
    char path[PATH_MAX], *bytes = NULL;
    FILE *file = path_format(path, "%s" SPOOL_STATE_SUFFIX, spool_path) ? fopen(path, "re") : NULL;
    for (size_t got = READ_BYTES; file && got == READ_BYTES; arrtruncate(bytes, arrlenu(bytes) - READ_BYTES + got))
        got = fread(arraddnptr(bytes, READ_BYTES), 1, READ_BYTES, file);
    if (file)
        fclose(file);
    return bytes;
}

void process_recycle(struct process *process, const char *spool_path)
{
    int64_t due = greater(FEWEST_CHUNKS, (int64_t)(process->state_bytes * RECORDS_PER_STATE / CHUNK_BYTES));
    if ((int64_t)spool_spent_chunks(process->reader) < lesser(due, MOST_CHUNKS))
        return;
    int64_t last_ids[COUNT_OF(numbered)];
    for (size_t i = 0; i < COUNT_OF(numbered); i++)
        last_ids[i] = store_last_id(process->store, numbered[i].table);
    char *bytes = state_save(process, last_ids, COUNT_OF(last_ids));
    process->state_bytes = arrlenu(bytes);
    /* On a full disk, the program needs the chunks more than a later collector may. */
    spool_header(process->reader)->claimed = write_state(spool_path, bytes) ? SPOOL_SAVED : SPOOL_BEYOND_RESUMING;
    arrfree(bytes);
    spool_recycle(process->reader);
}

static void delete_rows_since(struct process *process, const int64_t *last_ids)
{
    struct store *store = process->store;
    struct arena arena = {0};
    int64_t id = process->row.id;
    store_execute(store, "CREATE TEMP TABLE undone AS SELECT id FROM raw_calls WHERE id > %" PRId64 " AND %s",
                  last_ids[0], arena_format(&arena, OWN_THREADS, id));
    for (const struct call_part *part = call_parts; part->table; part++)
        store_execute(store, "DELETE FROM %s WHERE %s IN undone", part->table, part->column);
    store_execute(
        store,
        "UPDATE raw_objects SET destroyed_call_id = NULL WHERE destroyed_call_id IN undone; DROP TABLE undone");
    store_execute(store, "DELETE FROM raw_activities WHERE process_id = %" PRId64 " AND serial >= %" PRId64, id,
                  process->activity_count);
    for (size_t i = 0; i < COUNT_OF(numbered); i++) {
        store_raise_last_id(store, numbered[i].table, last_ids[i]);
        store_execute(store, "DELETE FROM %s WHERE id > %" PRId64 " AND %s", table_layout(numbered[i].table)->name,
                      last_ids[i], arena_format(&arena, numbered[i].is_own, id));
    }
    arena_free(&arena);
}

static struct process *resume(struct catalog *catalog, struct spool_reader *reader, const char *spool_path,
                              int64_t id)
{
    struct process *process = process_begin(catalog, reader, id);
    int64_t last_ids[COUNT_OF(numbered)] = {0};
    bool needs_state = spool_header(reader)->claimed == SPOOL_SAVED;
    char *bytes = needs_state ? read_state(spool_path) : NULL;
    bool can_go_on = !needs_state || state_load(process, bytes, last_ids, COUNT_OF(last_ids));
    arrfree(bytes);
    if (!can_go_on) {
        process_free(process);
        return NULL;
    }
    delete_rows_since(process, last_ids);
    catalog->most_bytes = process->most_bytes ? process->most_bytes : catalog->most_bytes;
    /* Also the open calls, whose rows must be known to exist in case a window drops them. */
    process_checkpoint(process);
    return process;
}

struct process *process_take_on(struct catalog *catalog, struct spool_reader *reader, const char *spool_path,
                                bool *is_lost)
{
    struct spool_header *header = spool_header(reader);
    char sql[128];
    snprintf(sql, sizeof sql, "SELECT id FROM raw_processes WHERE pid = %d AND start_ns = %" PRId64, header->pid,
             header->start_ns);
    const struct process_row *begun =
        store_get(catalog->store, process, header->claimed ? store_number(catalog->store, sql) : 0);
    struct process *process = NULL;
    if (!begun->id && (header->claimed == SPOOL_UNCLAIMED || header->claimed == SPOOL_WHOLE)) {
        header->claimed = SPOOL_WHOLE;
        process = process_begin(catalog, reader, 0);
    }
    bool has_ended = begun->ending == ENDING_EXIT || begun->ending == ENDING_ABRUPT;
    if (begun->id && !has_ended && (header->claimed == SPOOL_WHOLE || header->claimed == SPOOL_SAVED))
        process = resume(catalog, reader, spool_path, begun->id);
    *is_lost = !process && !has_ended;
    return process;
}
