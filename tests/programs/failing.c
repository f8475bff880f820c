/* Preloaded, this makes calls fail. FAIL is "WHO WHAT FIRST LAST ERRNO":
 *   WHO    `shim` for the calls that libcuaudit.so makes itself, or `collector` for all of a collector's
 *   WHAT   `memory`, `files`, or only `renames`
 * Each process counts such calls from 1, and those from FIRST to LAST fail. A failure makes the file `failed`. */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum kind {
    MEMORY = 1,
    FILES = 2,
    RENAMES = 4
};

void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *old, size_t size);

static enum kind failing_kind;
static long first, last, error;
static _Atomic long count;
static uintptr_t callers_start, callers_end;
static bool awaits_own_session;

static int find_shim(struct dl_phdr_info *image, size_t size, void *unused)
{
    (void)size, (void)unused;
    for (int i = 0; strstr(image->dlpi_name, "libcuaudit.so") && i < image->dlpi_phnum; i++) {
        if (image->dlpi_phdr[i].p_type == PT_LOAD && image->dlpi_phdr[i].p_flags & PF_X) {
            callers_start = image->dlpi_addr + image->dlpi_phdr[i].p_vaddr;
            callers_end = callers_start + image->dlpi_phdr[i].p_memsz;
        }
    }
    return 0;
}

__attribute__((constructor)) static void read_plan(void)
{
    char *plan = getenv("FAIL"), *numbers;
    if (!plan)
        return;
    failing_kind = strstr(plan, "files") ? FILES : strstr(plan, "renames") ? RENAMES : MEMORY;
    first = strtol(strpbrk(plan, "0123456789"), &numbers, 10);
    last = strtol(numbers, &numbers, 10);
    error = strtol(numbers, NULL, 10);
    if (strstr(plan, "shim"))
        dl_iterate_phdr(find_shim, NULL);
    else
        awaits_own_session = !strcmp(program_invocation_short_name, "cuaudit");
}

/* `run` forks its collector, which begins with this call. */
pid_t setsid(void)
{
    if (awaits_own_session)
        callers_end = UINTPTR_MAX;
    return (pid_t)syscall(SYS_setsid);
}

static bool is_due(unsigned kinds, const void *caller)
{
    if (!(kinds & failing_kind) || (uintptr_t)caller < callers_start || (uintptr_t)caller >= callers_end)
        return false;
    long number = ++count;
    if (number < first || number > last)
        return false;
    close((int)syscall(SYS_openat, AT_FDCWD, "failed", O_WRONLY | O_CREAT, 0600));
    errno = (int)error;
    return true;
}

#define FAILS(kinds) is_due(kinds, __builtin_return_address(0))

void *malloc(size_t size)
{
    return FAILS(MEMORY) ? NULL : __libc_malloc(size);
}

void *calloc(size_t items, size_t size)
{
    return FAILS(MEMORY) ? NULL : __libc_calloc(items, size);
}

void *realloc(void *old, size_t size)
{
    return FAILS(MEMORY) ? NULL : __libc_realloc(old, size);
}

void *reallocarray(void *old, size_t items, size_t size)
{
    return FAILS(MEMORY) ? NULL : __libc_realloc(old, items * size);
}

void *mmap(void *address, size_t size, int protection, int flags, int fd, off_t offset)
{
    return FAILS(MEMORY) ? MAP_FAILED : (void *)syscall(SYS_mmap, address, size, protection, flags, fd, offset);
}

int open(const char *path, int flags, ...)
{
    va_list rest;
    va_start(rest, flags);
    mode_t mode = flags & O_CREAT ? va_arg(rest, mode_t) : 0;
    va_end(rest);
    /* The shim opens hundreds of paths only to occupy descriptors. */
    return !(flags & O_PATH) && FAILS(FILES) ? -1 : (int)syscall(SYS_openat, AT_FDCWD, path, flags, mode);
}

ssize_t write(int fd, const void *bytes, size_t size)
{
    return FAILS(FILES) ? -1 : syscall(SYS_write, fd, bytes, size);
}

ssize_t pwrite(int fd, const void *bytes, size_t size, off_t offset)
{
    return FAILS(FILES) ? -1 : syscall(SYS_pwrite64, fd, bytes, size, offset);
}

int posix_fallocate(int fd, off_t offset, off_t size)
{
    return FAILS(FILES) || syscall(SYS_fallocate, fd, 0, offset, size) ? errno : 0;
}

int rename(const char *from, const char *to)
{
    return FAILS(FILES | RENAMES) ? -1 : renameat(AT_FDCWD, from, AT_FDCWD, to);
}

/* SQLite and libdw use these names. */
__typeof__(mmap64) mmap64 __attribute__((alias("mmap")));
__typeof__(open64) open64 __attribute__((alias("open")));
__typeof__(pwrite64) pwrite64 __attribute__((alias("pwrite")));
