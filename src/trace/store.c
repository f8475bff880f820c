#include "trace/store.h"

#include "trace/columns.h"

enum {
    BATCH_ROWS = 48,
    RECENT_KEYS = 256,
    MAP_ENTRY_BYTES = 64,
    BYTES_PER_KEY = 512 /* What one table may take, for each key of the limit. */
};

struct cached_rows {
    int64_t key;
    const void *rows;
    size_t count;
};

struct update {
    enum table table;
    const char *column;
    sqlite3_stmt *statement;
};

struct store {
    struct database database;
    struct update *updates;
    struct {
        char *key;
    } * texts; /* An stb_ds set of those in the rows that may be forgotten. */
    bool has_full_cache;
    int64_t reserved_works;
    struct {
        sqlite3_stmt *insert, *insert_batch, *lookup;
        char *batch;         /* An stb_ds array: rows that wait for a statement that takes many. */
        int64_t last_id;     /* 0 until asked for. */
        const void *no_rows; /* What each key without rows gets. */
        bool is_empty;       /* Only a reader knows. */
        struct cached_rows *cache;
        struct cached_rows recent[RECENT_KEYS]; /* In front of that map. */
        struct arena rows;                      /* If they may be forgotten. */
        size_t bytes;                           /* That the cache takes. */
    } tables[TABLE_COUNT];
};

struct store *store_open_to_read(const char *path)
{
    struct store *store = xcalloc(1, sizeof *store);
    database_open_to_read(&store->database, path);
    return store;
}

struct store *store_open_to_write(const char *path)
{
    struct store *store = xcalloc(1, sizeof *store);
    database_open_to_write(&store->database, path);
    return store;
}

const char *store_error(const struct store *store)
{
    return store->database.error;
}

/* `row_count` is 1 or BATCH_ROWS. */
static void insert_rows(struct store *store, enum table table, const char *rows, int row_count)
{
    const struct table_layout *layout = table_layout(table);
    sqlite3_stmt **insert = row_count == 1 ? &store->tables[table].insert : &store->tables[table].insert_batch;
    if (!*insert)
        *insert = prepare_insert(&store->database, layout, row_count);
    if (store->database.error)
        return;
    bind_rows(*insert, layout, rows, row_count);
    database_step(&store->database, *insert);
    sqlite3_reset(*insert);
}

/* Nearly all rows are of these, which have no text that the caller could take away. */
static const enum table batched_tables[] = {TABLE_call, TABLE_activity, TABLE_tensor};

static void flush_batch(struct store *store, enum table table)
{
    char *batch = store->tables[table].batch;
    for (size_t at = 0; at < arrlenu(batch); at += table_layout(table)->row_bytes)
        insert_rows(store, table, batch + at, 1);
    arrclear(batch);
}

struct database *store_database(struct store *store)
{
    for (size_t i = 0; i < COUNT_OF(batched_tables); i++)
        flush_batch(store, batched_tables[i]);
    return &store->database;
}

void store_put_row(struct store *store, enum table table, const void *row)
{
    if (table != batched_tables[0] && table != batched_tables[1] && table != batched_tables[2]) {
        insert_rows(store, table, row, 1);
        return;
    }
    size_t row_bytes = table_layout(table)->row_bytes;
    char **batch = &store->tables[table].batch;
    memcpy(arraddnptr(*batch, row_bytes), row, row_bytes);
    if (arrlenu(*batch) == BATCH_ROWS * row_bytes) {
        insert_rows(store, table, *batch, BATCH_ROWS);
        arrclear(*batch);
    }
}

static void set_field(struct store *store, enum table table, const struct column *column, int64_t key,
                      const void *field)
{
    flush_batch(store, table);
    sqlite3_stmt *statement = NULL;
    arr_each(update, store->updates)
        if (update->table == table && !strcmp(update->column, column->name))
            statement = update->statement;
    if (!statement) {
        const struct table_layout *layout = table_layout(table);
        statement = database_prepare(&store->database,
                                     sqlite3_mprintf("UPDATE %s SET [%s] = ? WHERE [%s] = ?", layout->name,
                                                     column->name, layout->columns[0].name));
        if (!statement)
            return;
        arrput(store->updates, ((struct update){table, column->name, statement}));
    }
    bind_field(statement, 1, column, field);
    sqlite3_bind_int64(statement, 2, key);
    database_step(&store->database, statement);
    sqlite3_reset(statement);
}

void store_set_number(struct store *store, enum table table, const char *column, int64_t key, int64_t value)
{
    set_field(store, table, &(struct column){.name = column, .type = COLUMN_INT}, key, &value);
}

void store_set_text(struct store *store, enum table table, const char *column, int64_t key, const char *value)
{
    set_field(store, table, &(struct column){.name = column, .type = COLUMN_TEXT}, key, &value);
}

int64_t store_last_id(struct store *store, enum table table)
{
    if (!store->tables[table].last_id) {
        char *sql = must_have(sqlite3_mprintf("SELECT max(id) FROM %s", table_layout(table)->name));
        store->tables[table].last_id = database_number(store_database(store), sql);
        sqlite3_free(sql);
    }
    return store->tables[table].last_id;
}

void store_raise_last_id(struct store *store, enum table table, int64_t id)
{
    if (store_last_id(store, table) < id)
        store->tables[table].last_id = id;
}

int64_t store_new_id(struct store *store, enum table table)
{
    return store->tables[table].last_id = store_last_id(store, table) + 1;
}

/* Step through it, then reset it. */
static sqlite3_stmt *look_up(struct store *store, enum table table, int64_t key)
{
    const struct table_layout *layout = table_layout(table);
    flush_batch(store, table);
    sqlite3_stmt **lookup = &store->tables[table].lookup;
    if (!*lookup && !store->database.error)
        *lookup = prepare_select(&store->database, layout,
                                 arena_format(&store->database.arena, "WHERE [%s] = ?", layout->columns[0].name));
    if (*lookup)
        sqlite3_bind_int64(*lookup, 1, key);
    return *lookup;
}

bool store_has(struct store *store, enum table table, int64_t key)
{
    sqlite3_stmt *lookup = look_up(store, table, key);
    bool has_row = database_step(&store->database, lookup);
    sqlite3_reset(lookup);
    return has_row;
}

static void begin_cache(struct store *store, enum table table)
{
    struct database *database = &store->database;
    const struct table_layout *layout = table_layout(table);
    void *nulls = arena_alloc(&database->arena, layout->row_bytes);
    read_row(NULL, layout, nulls, NULL);
    store->tables[table].no_rows = nulls;
    store->tables[table].is_empty =
        !database->writable &&
        !database_number(database, arena_format(&database->arena, "SELECT 1 FROM %s LIMIT 1", layout->name));
}

/* None may have a blob, which would not be copied. */
static const enum table forgettable_tables[] = {TABLE_call,    TABLE_range,   TABLE_launch,
                                                TABLE_pointer, TABLE_operand, TABLE_copy,
                                                TABLE_memset,  TABLE_node,    TABLE_edge};

static bool is_forgettable(enum table table)
{
    for (size_t i = 0; i < COUNT_OF(forgettable_tables); i++)
        if (forgettable_tables[i] == table)
            return true;
    return false;
}

void store_reserve_cache(struct store *store, int64_t works)
{
    store->reserved_works += works;
}

/* A work comes with its own call, and often with a library's. */
int64_t store_cache_limit(const struct store *store)
{
    return MOST_CACHED_KEYS + 2 * store->reserved_works;
}

static bool is_full(const struct store *store, enum table table)
{
    return store->tables[table].bytes > (size_t)store_cache_limit(store) * BYTES_PER_KEY;
}

/* A row may be read many times over, so each of its texts is stored once. */
static void read_with_shared_texts(struct store *store, sqlite3_stmt *lookup, const struct table_layout *layout,
                                   char *row)
{
    read_row(lookup, layout, row, NULL);
    for (const struct column *column = layout->columns; column < layout->columns + layout->column_count; column++) {
        char **text = (char **)(row + column->offset);
        if ((column->type != COLUMN_TEXT && column->type != COLUMN_NAME) || !*text)
            continue;
        if (shgeti(store->texts, *text) < 0)
            shputs(store->texts, (__typeof__(*store->texts)){(char *)arena_text(&store->database.arena, *text)});
        *text = shgetp(store->texts, *text)->key;
    }
}

void store_read_row(struct store *store, enum table table, int64_t key, void *row)
{
    sqlite3_stmt *lookup = look_up(store, table, key);
    read_row(database_step(&store->database, lookup) ? lookup : NULL, table_layout(table), row,
             &store->database.arena);
    sqlite3_reset(lookup);
}

/* A row of NULLs follows the last one, so that there always is a first. */
static struct cached_rows fetch_rows(struct store *store, enum table table, int64_t key)
{
    const struct table_layout *layout = table_layout(table);
    sqlite3_stmt *lookup = look_up(store, table, key);
    char *rows = NULL;
    size_t count = 0;
    bool may_forget = is_forgettable(table);
    struct arena *arena = may_forget ? &store->tables[table].rows : &store->database.arena;
    for (; database_step(&store->database, lookup); count++) {
        if (may_forget)
            read_with_shared_texts(store, lookup, layout, arraddnptr(rows, layout->row_bytes));
        else
            read_row(lookup, layout, arraddnptr(rows, layout->row_bytes), arena);
    }
    sqlite3_reset(lookup);
    store->tables[table].bytes += MAP_ENTRY_BYTES + (count ? count + 1 : 0) * layout->row_bytes;
    store->has_full_cache |= may_forget && is_full(store, table);
    if (!count)
        return (struct cached_rows){key, store->tables[table].no_rows};
    memcpy(arraddnptr(rows, layout->row_bytes), store->tables[table].no_rows, layout->row_bytes);
    struct cached_rows fetched = {key, arena_copy(arena, rows, arrlenu(rows)), count};
    arrfree(rows);
    return fetched;
}

const void *store_rows(struct store *store, enum table table, int64_t key, size_t *count)
{
    if (!store->tables[table].no_rows)
        begin_cache(store, table);
    if (store->tables[table].is_empty) {
        *count = 0;
        return store->tables[table].no_rows;
    }
    struct cached_rows *found = &store->tables[table].recent[(uint64_t)key % RECENT_KEYS];
    if (found->key != key || !found->rows)
        *found = hmgets(store->tables[table].cache, key);
    if (!found->rows) {
        *found = fetch_rows(store, table, key);
        hmputs(store->tables[table].cache, *found);
    }
    *count = found->count;
    return found->rows;
}

const void *store_row(struct store *store, enum table table, int64_t key)
{
    size_t count;
    return store_rows(store, table, key, &count);
}

static void drop_cache(struct store *store, enum table table)
{
    hmfree(store->tables[table].cache);
    arena_free(&store->tables[table].rows);
    store->tables[table].bytes = 0;
    memset(store->tables[table].recent, 0, sizeof store->tables[table].recent);
}

void store_forget(struct store *store)
{
    for (size_t i = 0; store->has_full_cache && i < COUNT_OF(forgettable_tables); i++)
        if (is_full(store, forgettable_tables[i]))
            drop_cache(store, forgettable_tables[i]);
    store->has_full_cache = false;
}

void store_commit(struct store *store)
{
    database_execute(store_database(store), "COMMIT; BEGIN");
}

void store_close(struct store *store)
{
    struct database *database = store_database(store);
    for (int table = 0; table < TABLE_COUNT; table++) {
        sqlite3_finalize(store->tables[table].insert);
        sqlite3_finalize(store->tables[table].insert_batch);
        arrfree(store->tables[table].batch);
        sqlite3_finalize(store->tables[table].lookup);
        hmfree(store->tables[table].cache);
        arena_free(&store->tables[table].rows);
    }
    arr_each(update, store->updates)
        sqlite3_finalize(update->statement);
    database_close(database);
    arrfree(store->updates);
    shfree(store->texts);
    free(store);
}
