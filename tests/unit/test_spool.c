#include "unit.h"

#include <signal.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "base/memory.h"
#include "spool/folder.h"
#include "spool/reader.h"
#include "spool/writer.h"

static struct spool_writer writer;

static struct spool_reader *open_both_sides(void)
{
    const char *problem;
    assert_int_equal(spool_create(&writer, "trace.db"), 0);
    struct spool_reader *reader = spool_open(writer.path, &problem);
    assert_non_null(reader);
    return reader;
}

static void append(struct spool_cursor *cursor, int32_t number, int64_t time_ns)
{
    struct exit_record *body = spool_reserve(&writer, cursor, BODY_BYTES(sizeof *body));
    assert_non_null(body);
    body->result = number;
    spool_commit(cursor, RECORD_EXIT, BODY_BYTES(sizeof *body), time_ns);
}

/* -1 at the end of the pass. */
static int32_t next_number(struct spool_reader *reader)
{
    uint32_t thread;
    const struct record *record = spool_next(reader, &thread);
    return record ? ((const struct exit_record *)record_body(record))->result : -1;
}

TEST(threads_merge_by_time)
{
    struct spool_reader *reader = open_both_sides();
    struct spool_cursor cursors[5] = {0};
    for (int thread = 4; thread >= 0; thread--)
        for (int number = thread; number < 100; number += 5)
            append(&cursors[thread], number, 1000 + number);
    spool_begin_pass(reader, false);
    for (int number = 0; number < 100; number++)
        assert_int_equal(next_number(reader), number);
    assert_int_equal(next_number(reader), -1);
    spool_close(reader);
}

TEST(a_thread_that_has_not_published_stalls_nobody)
{
    struct spool_reader *reader = open_both_sides();
    struct spool_cursor stuck = {0}, busy = {0};
    assert_non_null(spool_reserve(&writer, &stuck, 8));
    append(&busy, 1, 10);
    append(&busy, 2, now_ns() + 3600 * NS_PER_SECOND);
    spool_begin_pass(reader, false);
    assert_int_equal(next_number(reader), 1);
    assert_int_equal(next_number(reader), -1);
    spool_begin_pass(reader, true);
    assert_int_equal(next_number(reader), 2);
    spool_close(reader);
}

TEST(recycled_chunks_keep_the_file_small_and_the_counts_whole)
{
    enum {
        ROUNDS = 100,
        PER_ROUND = 20000,
        API = 7
    };
    struct spool_reader *reader = open_both_sides();
    struct spool_cursor cursor = {0};
    for (int round = 0, written = 0, read = 0; round < ROUNDS; round++) {
        for (int i = 0; i < PER_ROUND; i++) {
            append(&cursor, written++, 1);
            spool_count(&cursor, API);
        }
        spool_begin_pass(reader, false);
        while (read < written)
            assert_int_equal(next_number(reader), read++);
        spool_recycle(reader);
    }
    uint64_t counts[SPOOL_MAX_APIS];
    spool_counts(reader, counts);
    assert_int_equal(counts[API], ROUNDS * PER_ROUND);
    assert_int_equal(writer.header->segments, 1);
    spool_close(reader);
}

TEST(a_thread_that_has_ended_leaves_no_place_behind)
{
    struct spool_reader *reader = open_both_sides();
    struct spool_cursor ending = {0}, staying = {0};
    append(&ending, 1, 1);
    append(&staying, 2, 2);
    assert_non_null(spool_reserve(&writer, &ending, sizeof(struct thread_record)));
    spool_commit(&ending, RECORD_THREAD_END, sizeof(struct thread_record), 3);
    spool_seal(&ending);
    spool_begin_pass(reader, false);
    for (int record = 0; record < 3; record++)
        assert_non_null(spool_next(reader, &(uint32_t){0}));
    for (int places = 2; places >= 1; places--) {
        struct spool_position position;
        spool_tell(reader, &position);
        assert_int_equal(arrlen(position.places), places);
        arrfree(position.places);
        spool_recycle(reader);
    }
    append(&staying, 3, 4);
    spool_begin_pass(reader, false);
    assert_int_equal(next_number(reader), 3);
    spool_close(reader);
}

TEST(a_malformed_record_ends_the_reading)
{
    static const struct record malformed[] = {
        {RECORD_TYPE_COUNT, 24}, {RECORD_EXIT, 0}, {RECORD_EXIT, 20}, {RECORD_EXIT, 4096}, {RECORD_ENTER, 24}};
    for (size_t i = 0; i < COUNT_OF(malformed); i++) {
        struct spool_reader *reader = open_both_sides();
        struct spool_cursor cursor = {0};
        append(&cursor, 1, 1);
        *(struct record *)cursor.chunk->records = malformed[i];
        spool_begin_pass(reader, true);
        assert_int_equal(next_number(reader), -1);
        assert_true(spool_is_damaged(reader));
        spool_close(reader);
    }
}

TEST(texts_never_run_past_their_record)
{
    struct {
        struct record header;
        struct text_record body;
        char tail[8];
    } record = {{RECORD_FAILURE, sizeof record}, {0}, {'a', 0, 0, 'b', 0, 'c', 'u', 't'}};
    const char *expected[] = {"a", "", "b", "", ""};
    for (unsigned i = 0; i < COUNT_OF(expected); i++)
        assert_string_equal(record_text(&record.header, i), expected[i]);
}

TEST(after_one_loss_nothing_more_is_written)
{
    struct spool_reader *reader = open_both_sides();
    struct spool_cursor one = {0}, other = {0};
    append(&other, 1, 1);
    assert_null(spool_reserve(&writer, &one, CHUNK_BYTES));
    assert_null(spool_reserve(&writer, &other, 8));
    assert_int_not_equal(spool_header(reader)->cut_off, 0);
    spool_close(reader);
}

TEST(a_local_folder_that_is_being_removed_is_not_made_again)
{
    assert_int_equal(mkdir("local", 0700), 0);
    setenv("CUAUDIT_SPOOL_DIR", "local", true);
    pid_t collector = fork();
    assert_true(collector >= 0);
    if (!collector)
        for (;;)
            spool_folder_remove("trace.db", false);
    int error = 0;
    for (int64_t end_ns = now_ns() + 300 * NS_PER_MS; !error && now_ns() < end_ns;)
        error = spool_folder_make("trace.db");
    kill(collector, SIGKILL);
    waitpid(collector, NULL, 0);
    unsetenv("CUAUDIT_SPOOL_DIR");
    spool_folder_remove("trace.db", false);
    assert_int_equal(error, 0);
    assert_int_equal(rmdir("local"), 0); /* It would still hold a folder that lost its link. */
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_FOLDER(threads_merge_by_time),
        IN_FOLDER(a_thread_that_has_not_published_stalls_nobody),
        IN_FOLDER(recycled_chunks_keep_the_file_small_and_the_counts_whole),
        IN_FOLDER(a_thread_that_has_ended_leaves_no_place_behind),
        IN_FOLDER(a_malformed_record_ends_the_reading),
        IN_FOLDER(texts_never_run_past_their_record),
        IN_FOLDER(after_one_loss_nothing_more_is_written),
        IN_FOLDER(a_local_folder_that_is_being_removed_is_not_made_again),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
