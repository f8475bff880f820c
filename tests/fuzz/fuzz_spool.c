/* Edits the records and the frame of a valid spool, and leaves it for a command to collect and then read. */
#include <assert.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "fuzz.h"
#include "spool/reader.h"

#define SPOOL_PATH "trace.db" SPOOL_FOLDER_SUFFIX "/1" SPOOL_FILE_SUFFIX

enum edit_kind {
    SET_WORD_TO_EDGE,
    SET_WORD_TO_ANY,
    SET_HALF_WORD,
    SET_BYTE,
    COPY_WORD,
    CHANGE_TYPE,
    CHANGE_THREAD,
    DELETE_RECORD,
    REPEAT_RECORD,
    CHANGE_API,
    DAMAGE_FRAME,
    EDIT_KIND_COUNT
};

enum {
    THREADS = 4,
    SMALL_NUMBERS = 24
};

struct entry {
    uint32_t thread, size; /* The record's own size may be edited. */
    struct record *record;
};

static struct arena sample_arena;
static struct sample {
    const char *path;
    const struct spool_header *header;
    struct entry *entries;
} * samples;

/* Unpacking the C library's debug file would take most of each run. */
static bool is_slow_to_symbolize(const struct record *record)
{
    const char *module = record->type == RECORD_MODULE_LOAD ? path_base(record_text(record, 0)) : "";
    return starts_with(module, "libc.") || starts_with(module, "ld-") || starts_with(module, "python");
}

int LLVMFuzzerInitialize(int *argc, char ***argv) // NOLINT(readability-non-const-parameter): libFuzzer's own.
{
    (void)argc, (void)argv;
    char **paths = list_samples("samples/*" SPOOL_FILE_SUFFIX);
    arr_each(path, paths) {
        const char *problem;
        struct spool_reader *reader = spool_open(*path, &problem);
        assert(reader);
        struct sample sample = {*path, arena_copy(&sample_arena, spool_header(reader), sizeof *sample.header)};
        spool_begin_pass(reader, true);
        uint32_t thread;
        for (const struct record *record; (record = spool_next(reader, &thread));)
            if (!is_slow_to_symbolize(record))
                arrput(sample.entries,
                       ((struct entry){thread, record->size, arena_copy(&sample_arena, record, record->size)}));
        spool_close(reader);
        arrput(samples, sample);
    }
    arrfree(paths);
    return 0;
}

/* By type first, or nearly all edits would go to the few types that are common. */
static struct entry *choose_entry(struct entry *entries, uint8_t type, unsigned item)
{
    size_t count = 0;
    arr_each(entry, entries)
        count += entry->record->type == type % RECORD_TYPE_COUNT;
    size_t skipped = count ? item % count : 0;
    arr_each(entry, entries)
        if (entry->record->type == type % RECORD_TYPE_COUNT && !skipped--)
            return entry;
    return &entries[item % arrlen(entries)];
}

static void change_api(struct spool_header *header, struct entry *entries, const struct edit *edit)
{
    const struct entry *entry = choose_entry(entries, RECORD_ENTER, edit->item);
    const struct enter_record *enter = record_body(entry->record);
    if (entry->size < sizeof(struct record) + sizeof *enter)
        return;
    struct spool_api *api = &header->apis[enter->api % SPOOL_MAX_APIS];
    explain("entry point %.40s", api->name);
    *(edit->field % 4 ? &api->action : &api->layer) = edit->pick % (edit->group % 2 ? action_words.count : 256);
}

static void edit_records(struct arena *arena, struct entry **entries, const struct edit *edit)
{
    struct entry *entry = choose_entry(*entries, edit->group, edit->item);
    struct entry other = *choose_entry(*entries, edit->group, edit->other_item);
    struct record *record = entry->record = arena_copy(arena, entry->record, entry->size);
    /* Its time, body and tail. */
    int64_t *words = (int64_t *)record + 1;
    size_t count = entry->size / sizeof *words - 1, at = entry - *entries;
    explain("edit of kind %d to record %zu of type %u, field %d, pick %d", edit->kind % EDIT_KIND_COUNT, at,
            record->type, edit->field, edit->pick);
    switch (edit->kind % EDIT_KIND_COUNT) {
    case SET_WORD_TO_EDGE:
        words[edit->field % count] = edge_number(edit->pick);
        break;
    case SET_WORD_TO_ANY:
        words[edit->field % count] = edit->number;
        break;
    case SET_HALF_WORD:
        ((int32_t *)words)[edit->field % (2 * count)] =
            edit->number % 2 ? (int32_t)edge_number(edit->pick) : edit->pick % SMALL_NUMBERS;
        break;
    case SET_BYTE:
        ((uint8_t *)record)[edit->other_item % entry->size] = edit->pick;
        break;
    case COPY_WORD:
        words[edit->field % count] = ((int64_t *)other.record)[(edit->field % count + 1) % (other.size / 8)];
        break;
    case CHANGE_TYPE:
        record->type = edit->pick % RECORD_TYPE_COUNT;
        break;
    case CHANGE_THREAD:
        entry->thread = edit->pick;
        break;
    case DELETE_RECORD:
        if (arrlen(*entries) > 1)
            arrdel(*entries, at);
        break;
    default:
        at = edit->item % arrlen(*entries);
        arrins(*entries, at, other);
    }
}

static void put(int fd, const void *bytes, size_t size, off_t offset)
{
    if (pwrite(fd, bytes, size, offset) != (ssize_t)size)
        abort();
}

static off_t chunk_offset(uint32_t index)
{
    return SPOOL_HEADER_BYTES + (off_t)index * CHUNK_BYTES;
}

static void write_chunk(int fd, uint32_t index, const struct entry *entries)
{
    char *records = NULL;
    arr_each(entry, entries)
        if (entry->thread % THREADS == index && arrlenu(records) + entry->size <= CHUNK_CAPACITY)
            memcpy(arraddnptr(records, entry->size), entry->record, entry->size);
    if (!records)
        return;
    put(fd, &(struct chunk){CHUNK_SEALED, arrlen(records), index + 1}, sizeof(struct chunk), chunk_offset(index));
    put(fd, records, arrlenu(records), chunk_offset(index) + (off_t)sizeof(struct chunk));
    arrfree(records);
}

/* The fields before the header's entry points, or a chunk's own and its first counts. */
static void damage_frame(int fd, const struct edit *edit)
{
    size_t field = edit->field % (offsetof(struct spool_header, apis) / sizeof(int32_t)) * sizeof(int32_t);
    off_t offset = (edit->group % 2 ? chunk_offset(edit->item % THREADS) : 0) + (off_t)field;
    explain("frame at %lld, pick %d", (long long)offset, edit->pick);
    put(fd, &(int32_t){(int32_t)edge_number(edit->pick)}, sizeof(int32_t), offset);
}

static void write_edited(const struct sample *sample, const struct edit *edits)
{
    struct arena arena = {0};
    struct spool_header *header = arena_copy(&arena, sample->header, sizeof *header);
    struct entry *entries = NULL;
    arr_each(entry, sample->entries)
        arrput(entries, *entry);
    assert(entries);
    arr_each(edit, edits) {
        if (edit->kind % EDIT_KIND_COUNT == CHANGE_API)
            change_api(header, entries, edit);
        else if (edit->kind % EDIT_KIND_COUNT != DAMAGE_FRAME)
            edit_records(&arena, &entries, edit);
    }
    mkdir("trace.db" SPOOL_FOLDER_SUFFIX, 0700);
    unlink(SPOOL_PATH);
    int fd = open(SPOOL_PATH, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    if (ftruncate(fd, chunk_offset(CHUNKS_PER_SEGMENT)))
        abort();
    put(fd, header, sizeof *header, 0);
    for (uint32_t index = 0; index < THREADS; index++)
        write_chunk(fd, index, entries);
    arr_each(edit, edits)
        if (edit->kind % EDIT_KIND_COUNT == DAMAGE_FRAME)
            damage_frame(fd, edit);
    close(fd);
    arrfree(entries);
    arena_free(&arena);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct choice choice;
    struct edit *edits;
    if (!read_input(data, size, &choice, &edits))
        return 0;
    const struct sample *sample = &PICK(samples, choice.sample);
    explain("%s", sample->path);
    unlink("trace.db");
    write_edited(sample, edits);
    arrfree(edits);
    read_trace(choice.command);
    return 0;
}
