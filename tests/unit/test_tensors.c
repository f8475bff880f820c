#include "unit.h"

#include <fcntl.h>

#include "base/statistics.h"
#include "model/holdings.h"

enum {
    PROCESS = 1,
    SLOTS = 3000,
    SLOT_BYTES = 512,
    FIRST_ADDRESS = 1 << 20
};

struct run {
    struct store *store;
    struct tensor_row *rows;
    struct tensors tensors;
};

static int64_t freed_ns_of(const struct tensor_row *row)
{
    return row->duration_ns < 0 ? INT64_MAX : row->start_ns + row->duration_ns;
}

/* Each slot has one tensor at a time. The threads that own some of the slots report theirs late. */
static struct tensor_row *make_rows(int64_t count, int64_t per_instant)
{
    struct tensor_row *rows = NULL;
    int64_t *free_from = xcalloc(SLOTS, sizeof *free_from);
    for (int64_t turn = 0; arrlen(rows) < count; turn++) {
        int64_t slot = (int64_t)below(SLOTS),
                now_ns = turn / per_instant - (slot % 50 ? 0 : slot * 40 / per_instant);
        if (now_ns < free_from[slot])
            continue;
        int64_t duration_ns = below(500) ? (int64_t)below(2000) / per_instant : (int64_t)below(200000) - 1;
        struct tensor_row row = {.id = arrlen(rows) + 1,
                                 .process_id = PROCESS,
                                 .address = FIRST_ADDRESS + slot * SLOT_BYTES,
                                 .bytes = 1 + (int64_t)below(SLOT_BYTES),
                                 .stack_id = arrlen(rows) + 1,
                                 .start_ns = now_ns,
                                 .duration_ns = below(2000) ? duration_ns : -1};
        free_from[slot] = add_saturated(freed_ns_of(&row), 1);
        arrput(rows, row);
    }
    free(free_from);
    return rows;
}

static struct run run_of(struct tensor_row *rows)
{
    close(creat("trace.db", 0600));
    struct store *store = store_open_to_write("trace.db");
    arr_each(row, rows)
        store_put(store, tensor, row);
    return (struct run){store, rows, {store}};
}

static void run_free(struct run *run)
{
    assert_null(store_error(run->store));
    tensors_free(&run->tensors);
    store_close(run->store);
    arrfree(run->rows);
}

static int64_t stack_at(struct run *run, int64_t address, int64_t time_ns)
{
    return tensor_at(&run->tensors, PROCESS, address, time_ns).stack_id;
}

TEST(a_tensor_is_found_throughout_its_life_and_only_then)
{
    struct run run = run_of(make_rows(6 * TENSORS_PER_PAGE, 1));
    arr_each(row, run.rows) {
        int64_t last_byte = row->address + row->bytes - 1;
        assert_int_equal(stack_at(&run, row->address, row->start_ns), row->stack_id);
        assert_int_equal(stack_at(&run, last_byte, freed_ns_of(row)), row->stack_id);
        assert_int_not_equal(stack_at(&run, last_byte + 1, row->start_ns), row->stack_id);
        assert_int_not_equal(stack_at(&run, row->address, row->start_ns - 1), row->stack_id);
        if (row->duration_ns >= 0)
            assert_int_not_equal(stack_at(&run, row->address, freed_ns_of(row) + 1), row->stack_id);
    }
    run_free(&run);
}

struct tally {
    int *changes; /* By stack. */
    int64_t latest_ns;
    const struct tensor_row *rows;
};

static void check_change(const struct memory_change *change, void *data)
{
    struct tally *tally = data;
    const struct tensor_row *row = &tally->rows[change->stack_id - 1];
    assert_true(change->time_ns >= tally->latest_ns);
    assert_int_equal(change->time_ns, change->bytes > 0 ? row->start_ns : freed_ns_of(row));
    assert_int_equal(llabs(change->bytes), row->bytes);
    tally->latest_ns = change->time_ns;
    tally->changes[change->stack_id] += change->bytes > 0 ? 1 : 10;
}

static void count_tensor(const struct tensor *tensor, void *changes)
{
    ((int *)changes)[tensor->stack_id] += 100;
}

static void check_each_comes_once(struct tensor_row *rows)
{
    struct run run = run_of(rows);
    struct holdings holdings = {&run.tensors};
    struct tally tally = {xcalloc(arrlenu(rows) + 1, sizeof(int)), INT64_MIN, rows};
    holdings_each_change(&holdings, PROCESS, HOLDS_TENSOR, check_change, &tally);
    tensors_each(&run.tensors, PROCESS, count_tensor, tally.changes);
    arr_each(row, rows)
        assert_int_equal(tally.changes[row->stack_id], 111);
    free(tally.changes);
    holdings_free(&holdings);
    run_free(&run);
}

TEST(each_allocation_and_free_comes_once_and_in_order)
{
    check_each_comes_once(make_rows(3 * TENSORS_PER_PAGE, 1));
    check_each_comes_once(make_rows(3 * TENSORS_PER_PAGE, 100));
}

TEST(so_do_those_of_a_clock_that_stands_still)
{
    struct tensor_row *rows = make_rows(3 * TENSORS_PER_PAGE, 1);
    arr_each(row, rows)
        row->start_ns = 7;
    check_each_comes_once(rows);
}

TEST(tensors_that_pile_up_are_not_repeated_in_ever_more_pages)
{
    enum {
        COUNT = 8 * TENSORS_PER_PAGE
    };
    struct tensor_pages pages = {0};
    for (int64_t i = 1; i <= COUNT; i++)
        tensor_pages_add(&pages, (struct tensor){i, i + 1, i, INT64_MAX});
    tensor_pages_finish(&pages);
    int64_t stored = 0;
    for (ptrdiff_t i = 0; i < tensor_pages_count(&pages); i++) {
        struct tensor_page page = tensor_pages_unpack(&pages, i);
        stored += arrlen(page.tensors);
        arrfree(page.tensors);
    }
    assert_in_range(stored, COUNT, 2 * COUNT);
    tensor_pages_free(&pages);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_FOLDER(a_tensor_is_found_throughout_its_life_and_only_then),
        IN_FOLDER(each_allocation_and_free_comes_once_and_in_order),
        IN_FOLDER(so_do_those_of_a_clock_that_stands_still),
        cmocka_unit_test(tensors_that_pile_up_are_not_repeated_in_ever_more_pages),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
