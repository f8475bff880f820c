#include "spool/writer.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "arch/cpu.h"
#include "spool/folder.h"
#include "spool/presence.h"

enum {
    CREATE_ATTEMPTS = 20,
    RESIDENT_CHUNKS = RESIDENT_SEGMENTS * CHUNKS_PER_SEGMENT,
    CACHE_LINE_BYTES = 64,
    PREFETCH_BYTES = 512
};

/* Returns NULL with errno set. */
static void *reserve_and_map(int fd, off_t offset, size_t size)
{
    /* Growing past the limit would kill the program with SIGXFSZ. */
    struct rlimit limit;
    if (!getrlimit(RLIMIT_FSIZE, &limit) && limit.rlim_cur < offset + size) {
        errno = EFBIG;
        return NULL;
    }
    int error;
    do
        error = posix_fallocate(fd, offset, (off_t)size);
    while (error == EINTR);
    if (error) {
        errno = error;
        return NULL;
    }
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, offset);
    if (memory == MAP_FAILED)
        return NULL;
    madvise(memory, size, MADV_DONTFORK);
    return memory;
}

/* A finishing collector removes the folder when it finds it empty, so making it may take more than one try. */
static int create_in_folder(const char *trace, const char *path)
{
    int fd = -1;
    for (int attempt = 0; attempt < CREATE_ATTEMPTS; attempt++) {
        errno = spool_folder_make(trace);
        if (errno)
            break;
        fd = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
        if (fd >= 0 || errno != ENOENT)
            break;
    }
    return fd;
}

int spool_create(struct spool_writer *writer, const char *trace)
{
    char draft[PATH_MAX];
    int64_t start_ns = now_ns();
    if (!spool_path_of_process(writer->path, trace, start_ns, getpid()) ||
        !path_format(draft, "%s.new", writer->path))
        return -ENAMETOOLONG;
    int fd = create_in_folder(trace, draft);
    if (fd < 0)
        return -errno;

    /* The mapping keeps this lock until the process ends, which shows it alive even across PID namespaces. */
    flock(fd, LOCK_EX | LOCK_NB);
    struct spool_header *header = reserve_and_map(fd, 0, SPOOL_HEADER_BYTES);
    int error = header ? 0 : errno;
    close(fd);
    if (header) {
        header->magic = SPOOL_MAGIC;
        header->version = SPOOL_VERSION;
        header->pid = getpid();
        header->start_ticks = process_start_ticks(getpid());
        header->start_ns = start_ns;
        error = rename(draft, writer->path) ? errno : 0;
    }
    if (error) {
        /* An empty spool takes no room, and tells the collector that a process is missing. */
        if (truncate(draft, 0) || rename(draft, writer->path))
            unlink(draft);
        return -error;
    }
    writer->header = header;
    writer->threads = writer->segment_count = writer->next_chunk = 0;
    pthread_mutex_init(&writer->lock, NULL);
    return 0;
}

void spool_discard(struct spool_writer *writer, const char *trace)
{
    writer->header->released = true;
    unlink(writer->path);
    spool_folder_remove(trace, false);
}

void spool_define_api(struct spool_writer *writer, unsigned index, const char *name, enum layer layer,
                      enum action action, bool asynchronous)
{
    struct spool_api *api = &writer->header->apis[index];
    snprintf(api->name, sizeof api->name, "%s", name);
    api->layer = layer;
    api->action = action;
    api->asynchronous = asynchronous;
    api->defined = true;
}

/* The file is opened anew each time: the program may have closed any descriptor that we kept. */
static int add_segment(struct spool_writer *writer)
{
    if (writer->segment_count == MAX_SEGMENTS)
        return EFBIG;
    int fd = open(writer->path, O_RDWR | O_CLOEXEC);
    if (fd < 0)
        return errno;
    char *segment =
        reserve_and_map(fd, SPOOL_HEADER_BYTES + (off_t)writer->segment_count * SEGMENT_BYTES, SEGMENT_BYTES);
    int error = segment ? 0 : errno;
    close(fd);
    if (segment) {
        writer->segments[writer->segment_count++] = segment;
        writer->header->segments = writer->segment_count;
    }
    return error;
}

static struct chunk *chunk_at(const struct spool_writer *writer, uint32_t index)
{
    char *segment = writer->segments[index / CHUNKS_PER_SEGMENT];
    return (struct chunk *)(segment + (size_t)(index % CHUNKS_PER_SEGMENT) * CHUNK_BYTES);
}

/* Returns its index, or -1. */
static int64_t find_free_chunk(struct spool_writer *writer)
{
    uint32_t count = writer->segment_count * CHUNKS_PER_SEGMENT;
    /* The first ones are still mapped and in the cache. A fresh page costs the program a fault. */
    for (uint32_t index = 0; index < count && index < RESIDENT_CHUNKS; index++)
        if (chunk_at(writer, index)->state == CHUNK_FREE)
            return index;
    for (uint32_t tried = 0; tried < count; tried++) {
        uint32_t index = writer->next_chunk++ % count;
        if (chunk_at(writer, index)->state == CHUNK_FREE)
            return index;
    }
    int error = add_segment(writer);
    if (error) {
        writer->header->cut_off = error;
        return -1;
    }
    writer->next_chunk = count + 1;
    return count;
}

static void take_chunk(struct spool_writer *writer, struct spool_cursor *cursor)
{
    int cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    pthread_mutex_lock(&writer->lock);
    int64_t index = find_free_chunk(writer);
    cursor->chunk = index < 0 ? NULL : chunk_at(writer, (uint32_t)index);
    cursor->is_resident = index < RESIDENT_CHUNKS;
    if (cursor->chunk) {
        if (!cursor->thread)
            cursor->thread = ++writer->threads;
        cursor->used = 0;
        cursor->chunk->thread = cursor->thread;
        cursor->chunk->sequence = cursor->sequence++;
        cursor->chunk->state = CHUNK_ACTIVE;
    }
    pthread_mutex_unlock(&writer->lock);
    pthread_setcancelstate(cancel_state, NULL);
}

static size_t record_bytes(size_t size)
{
    return (sizeof(struct record) + size + 7) & ~(size_t)7;
}

void *spool_reserve(struct spool_writer *writer, struct spool_cursor *cursor, size_t size)
{
    /* After one loss every thread stops: a trace with holes would give false findings. */
    if (atomic_load_explicit(&writer->header->cut_off, memory_order_relaxed) ||
        atomic_load_explicit(&writer->header->released, memory_order_relaxed))
        return NULL;
    size_t bytes = record_bytes(size);
    if (bytes > MAX_RECORD_BYTES) {
        writer->header->cut_off = EMSGSIZE;
        return NULL;
    }
    if (!cursor->chunk || cursor->used + bytes > CHUNK_CAPACITY) {
        /* While the collector lags, what waits for it need not count as the program's memory. */
        if (cursor->chunk && !cursor->is_resident)
            madvise(cursor->chunk, CHUNK_BYTES, MADV_DONTNEED);
        spool_seal(cursor);
        take_chunk(writer, cursor);
    }
    return cursor->chunk ? cursor->chunk->records + cursor->used + sizeof(struct record) : NULL;
}

void spool_commit(struct spool_cursor *cursor, enum record_type type, size_t size, int64_t time_ns)
{
    char *start = cursor->chunk->records + cursor->used;
    size_t bytes = record_bytes(size), filled = sizeof(struct record) + size;
    *(struct record *)start = (struct record){type, (uint32_t)bytes, time_ns};
    if (filled < bytes)
        memset(start + filled, 0, bytes - filled);
    cursor->used += bytes;
    /* The collector has read these lines. A write that had to fetch one would stall the driver's next lock. */
    for (size_t ahead = 0; ahead < bytes && ahead < PREFETCH_BYTES; ahead += CACHE_LINE_BYTES)
        arch_prefetch_to_write(start + PREFETCH_BYTES + ahead);
    atomic_store_explicit(&cursor->chunk->used, cursor->used, memory_order_release);
}

void spool_seal(struct spool_cursor *cursor)
{
    if (cursor->chunk)
        cursor->chunk->state = CHUNK_SEALED;
    cursor->chunk = NULL;
}
