#include "trace/format.h"

#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/paths.h"
#include "base/util.h"

#define INCLUDE(path) ".incbin \"src/trace/" path "\"\n"
#define EMBED(name, files) \
    extern const char(name)[]; \
    __asm__(".pushsection .rodata\n.globl " #name "\n" #name ":\n" files ".byte 0\n.popsection")
EMBED(format1_sql, INCLUDE("tables.sql") INCLUDE("views.sql"));
EMBED(format2_sql, INCLUDE("format2.sql"));
EMBED(format3_sql, INCLUDE("format3.sql"));
EMBED(format4_sql, INCLUDE("format4.sql"));

const char *trace_upgrade_sql(int format)
{
    static const char *const steps[TRACE_FORMAT] = {format1_sql, format2_sql, format3_sql, format4_sql};
    return steps[format];
}

/* Offsets in SQLite's file header. */
enum {
    PAGE_SIZE_AT = 16,
    JOURNAL_KIND_AT = 18,
    PAGE_COUNT_AT = 28,
    USER_VERSION_AT = 60,
    APPLICATION_ID_AT = 68
};
enum {
    HEADER_BYTES = 100,
    JOURNAL_WAL = 2
};

static uint32_t word_at(const uint8_t *header, int offset)
{
    uint32_t word;
    memcpy(&word, header + offset, sizeof word);
    return be32toh(word);
}

static enum file_state judge_header(const uint8_t *header, ssize_t length, off_t file_bytes)
{
    if (!file_bytes)
        return FILE_EMPTY;
    if (length < APPLICATION_ID_AT + 4 || memcmp(header, "SQLite format 3", sizeof "SQLite format 3") != 0 ||
        word_at(header, APPLICATION_ID_AT) != TRACE_APPLICATION_ID || !word_at(header, USER_VERSION_AT))
        return FILE_FOREIGN;
    if (word_at(header, USER_VERSION_AT) > TRACE_FORMAT)
        return FILE_NEWER;
    off_t page_bytes = word_at(header, PAGE_SIZE_AT) >> 16;
    /* A live trace keeps its newest pages in the write-ahead log. */
    bool short_of_pages = header[JOURNAL_KIND_AT] != JOURNAL_WAL &&
                          file_bytes < (page_bytes == 1 ? 65536 : page_bytes) * word_at(header, PAGE_COUNT_AT);
    return short_of_pages ? FILE_TRUNCATED : FILE_TRACE;
}

bool trace_has_file_beside(const char *path, const char *suffix)
{
    char beside[PATH_MAX];
    return path_beside(beside, path, suffix) && !access(beside, F_OK);
}

enum file_state trace_file_state(const char *path, const char **problem)
{
    static const char *const problems[] = {
        [FILE_EMPTY] = "the file is empty",
        [FILE_TRUNCATED] = "the trace is truncated",
        [FILE_NEWER] = "the trace has a newer format than this cuaudit reads; upgrade cuaudit",
        [FILE_FOREIGN] = "not a cuaudit trace",
    };
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0) {
        *problem = strerror(errno);
        return errno == ENOENT ? FILE_MISSING : FILE_UNREADABLE;
    }
    struct stat status;
    uint8_t header[HEADER_BYTES] = {0};
    enum file_state state = FILE_FOREIGN;
    if (!fstat(fd, &status) && S_ISREG(status.st_mode))
        state = judge_header(header, read(fd, header, sizeof header), status.st_size);
    close(fd);
    if (state == FILE_TRUNCATED && trace_has_file_beside(path, "-journal"))
        state = FILE_TRACE; /* Its writer was killed in the middle of a change, which the next one undoes. */
    *problem = problems[state];
    return state;
}
