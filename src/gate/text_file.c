#include "gate/text_file.h"

#include <errno.h>
#include <iconv.h>
#include <stdio.h>

enum {
    CHUNK_BYTES = 1 << 16
};

/* Returns an errno value, or 0. */
static int read_bytes(const char *path, size_t most, char **bytes)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return errno;
    size_t length = 0;
    for (size_t got = CHUNK_BYTES; got == CHUNK_BYTES && length <= most; length += got) {
        arrsetlen(*bytes, length + CHUNK_BYTES);
        got = fread(*bytes + length, 1, CHUNK_BYTES, file);
    }
    arrtruncate(*bytes, length);
    int error = ferror(file) ? errno : length > most ? EFBIG : 0;
    fclose(file);
    return error;
}

/* PowerShell's `>` writes UTF-16. Returns the length, or -1. */
static ptrdiff_t to_utf8(char *text, char *bytes, size_t length)
{
    if (length < 2 || (memcmp(bytes, "\xff\xfe", 2) != 0 && memcmp(bytes, "\xfe\xff", 2) != 0))
        return length ? (char *)mempcpy(text, bytes, length) - text : 0;
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    if ((intptr_t)converter == -1)
        return -1;
    char *end = text;
    size_t room = 2 * length, converted = iconv(converter, &bytes, &length, &end, &room);
    iconv_close(converter);
    return converted == (size_t)-1 ? -1 : end - text;
}

static void unify_line_ends(char *text)
{
    char *end = text;
    for (; *text; text++)
        if (*text != '\r' || text[1] != '\n')
            *end++ = *text == '\r' ? '\n' : *text;
    *end = '\0';
}

char *text_file_read(struct arena *arena, const char *path, int most_mib, const char **problem)
{
    static const char BYTE_ORDER_MARK[] = "\xef\xbb\xbf";
    char *bytes = NULL;
    int error = read_bytes(path, (size_t)most_mib << 20, &bytes);
    char *text = arena_alloc(arena, error ? 1 : 2 * arrlenu(bytes) + 1);
    ptrdiff_t length = error ? -1 : to_utf8(text, bytes, arrlenu(bytes));
    arrfree(bytes);
    if (length == (ptrdiff_t)strlen(text)) {
        unify_line_ends(text);
        return starts_with(text, BYTE_ORDER_MARK) ? text + strlen(BYTE_ORDER_MARK) : text;
    }
    *problem = error == EFBIG ? arena_format(arena, "%s is larger than the limit of %d MiB", path, most_mib)
               : error        ? arena_format(arena, "cannot read %s: %s", path, strerror(error))
                              : arena_format(arena, "%s is not a text file", path);
    return NULL;
}
