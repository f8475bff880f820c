#include "unit.h"

#include <fcntl.h>

#include "base/memory.h"
#include "trace/sql.h"

static struct store *new_store(void)
{
    close(creat("trace.db", 0600));
    return store_open_to_write("trace.db");
}

static void fill_row(const struct table_layout *layout, void *row)
{
    for (int i = 0; i < layout->column_count; i++) {
        const struct column *column = &layout->columns[i];
        void *field = (char *)row + column->offset;
        if (column->type == COLUMN_WORD)
            *(unsigned *)field = column->words->count - 1;
        else if (column->type == COLUMN_TEXT || column->type == COLUMN_NAME)
            *(const char **)field = column->name;
        else
            *(int64_t *)field = INT64_MAX - i;
    }
}

TEST(every_table_matches_its_struct_and_keeps_a_row)
{
    struct arena arena = {0};
    struct store *store = new_store();
    for (enum table table = 0; table < TABLE_COUNT; table++) {
        const struct table_layout *layout = table_layout(table);
        void *row = arena_alloc(&arena, layout->row_bytes);
        fill_row(layout, row);
        store_put_row(store, table, row);
        assert_int_equal(hash_row(0, table, store_row(store, table, INT64_MAX)), hash_row(0, table, row));
        assert_int_equal(sql_number(store, "SELECT count(*) FROM pragma_table_info('%s')", layout->name),
                         layout->column_count);
    }
    assert_int_equal(sql_number(store, "SELECT count(*) FROM sqlite_master WHERE type = 'table'"), TABLE_COUNT);
    assert_null(store_error(store));
    store_close(store);
    arena_free(&arena);
}

TEST(absent_values_are_null_and_zero_is_a_value)
{
    struct store *store = new_store();
    store_put(store, call, &(struct call_row){.id = 1, .duration_ns = -1, .result = NO_VALUE});
    store_put(store, call, &(struct call_row){.id = 2});
    assert_int_equal(
        sql_number(store, "SELECT id FROM raw_calls WHERE coalesce(result, duration_ns, stream_id) IS NULL"), 1);
    assert_int_equal(sql_number(store, "SELECT id FROM raw_calls WHERE result = 0 AND duration_ns = 0"), 2);
    assert_int_equal(store_get(store, call, 3)->id, 0);
    assert_string_equal(store_get(store, api, 3)->name, "");
    store_close(store);
}

TEST(ids_go_on_after_reopening_and_errors_stick)
{
    struct store *store = new_store();
    store_put(store, work, &(struct work_row){store_new_id(store, TABLE_work)});
    store_close(store);
    store = store_open_to_write("trace.db");
    assert_int_equal(store_new_id(store, TABLE_work), 2);
    sql_number(store, "SELECT nonsense");
    assert_non_null(store_error(store));
    assert_int_equal(store_get(store, work, 1)->id, 0);
    store_close(store);
}

TEST(a_select_fills_a_struct_and_refuses_another_shape)
{
    struct result {
        int64_t number, optional;
        const char *text;
    } row = {0};
    struct store *store = new_store();
    assert_true(cursor_first(sql_select(store, struct result, "not", "SELECT %d, 0, 'a'", 7), &row));
    assert_true(row.number == 7 && row.optional == 0);
    assert_string_equal(row.text, "a");
    assert_true(cursor_first(sql_select(store, struct result, "not", "SELECT NULL, NULL, NULL"), &row));
    assert_true(row.number == 0 && row.optional == NO_VALUE && !row.text);
    assert_null(store_error(store));
    assert_false(cursor_first(sql_select(store, struct result, "not", "SELECT 1, 2"), &row));
    assert_non_null(store_error(store));
    store_close(store);
}

TEST(forgotten_rows_are_read_again_and_their_texts_stay)
{
    enum {
        COUNT = 8 * MOST_CACHED_KEYS
    };
    struct store *store = new_store();
    for (int64_t id = 1; id <= COUNT; id++)
        store_put(store, range, &(struct range_row){.id = id, .name = id % 2 ? "odd" : "even", .start_ns = id});
    const char *odd = store_get(store, range, 1)->name;
    store_set_number(store, TABLE_range, "start_ns", 1, -1);
    store_forget(store);
    assert_int_equal(store_get(store, range, 1)->start_ns, 1);
    for (int64_t id = 2; id <= COUNT; id++) {
        assert_int_equal(store_get(store, range, id)->start_ns, id);
        store_forget(store);
    }
    assert_int_equal(store_get(store, range, 1)->start_ns, -1);
    assert_ptr_equal(store_get(store, range, 3)->name, odd);
    assert_string_equal(odd, "odd");
    store_close(store);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_FOLDER(every_table_matches_its_struct_and_keeps_a_row),
        IN_FOLDER(absent_values_are_null_and_zero_is_a_value),
        IN_FOLDER(forgotten_rows_are_read_again_and_their_texts_stay),
        IN_FOLDER(ids_go_on_after_reopening_and_errors_stick),
        IN_FOLDER(a_select_fills_a_struct_and_refuses_another_shape),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
