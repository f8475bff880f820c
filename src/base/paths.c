#include "base/paths.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/hash.h"

static const char *const rank_variables[] = {
    "OMPI_COMM_WORLD_RANK", "MV2_COMM_WORLD_RANK", "MVP_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK", "RANK",
    "SLURM_PROCID"};

bool path_format(char out[PATH_MAX], const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(out, PATH_MAX, format, arguments);
    va_end(arguments);
    return length >= 0 && length < PATH_MAX;
}

static bool follow_links(char out[PATH_MAX], const char *path)
{
    enum {
        MOST_LINKS = 40
    };
    char target[PATH_MAX];
    ssize_t length;
    bool fits = path_format(out, "%s", path);
    for (int links = 0; fits && links < MOST_LINKS && (length = readlink(out, target, sizeof target)) > 0;
         links++) {
        ptrdiff_t kept = *target == '/' ? 0 : path_base(out) - out;
        fits = kept + length < PATH_MAX;
        if (fits)
            *(char *)mempcpy(out + kept, target, length) = '\0';
    }
    return fits;
}

bool path_beside(char out[PATH_MAX], const char *path, const char *suffix)
{
    char file[PATH_MAX];
    return follow_links(file, path) && path_format(out, "%s%s", file, suffix);
}

const char *output_pattern_given(void)
{
    const char *given = getenv("CUAUDIT_OUTPUT");
    return given && *given ? given : "trace.db";
}

bool output_pattern_quote(char out[PATH_MAX], const char *path)
{
    size_t length = 0;
    for (; *path && length + 2 < PATH_MAX; path++) {
        if (*path == '%')
            out[length++] = '%';
        out[length++] = *path;
    }
    out[length] = '\0';
    return !*path;
}

bool output_pattern_anchor(char out[PATH_MAX], const char *pattern)
{
    char folder[PATH_MAX], quoted[PATH_MAX];
    if (pattern[0] == '/')
        return path_format(out, "%s", pattern);
    return getcwd(folder, sizeof folder) && output_pattern_quote(quoted, folder) &&
           path_format(out, "%s/%s", quoted, pattern);
}

bool output_pattern_expand(char out[PATH_MAX], const char *pattern)
{
    size_t length = 0;
    for (; *pattern; pattern++) {
        char piece[HOST_NAME_MAX + 1] = {*pattern};
        if (pattern[0] == '%' && pattern[1] && strchr("hpr%", pattern[1])) {
            pattern++;
            if (*pattern == 'h')
                gethostname(piece, sizeof piece - 1);
            else if (*pattern == 'p')
                snprintf(piece, sizeof piece, "%d", (int)getpid());
            else if (*pattern == 'r')
                snprintf(piece, sizeof piece, "%d", launcher_rank() < 0 ? 0 : launcher_rank());
        }
        size_t size = strlen(piece);
        if (length + size >= PATH_MAX)
            return false;
        memcpy(out + length, piece, size + 1);
        length += size;
    }
    return length > 0;
}

static int rank_in(const char *variable)
{
    const char *text = or_empty(getenv(variable));
    char *end;
    long rank = strtol(text, &end, 10);
    return *text && !*end && rank >= 0 && rank <= INT_MAX ? (int)rank : -1;
}

int launcher_rank(void)
{
    /* The workers of torchrun or DeepSpeed all inherit the rank that srun or mpirun gave to that launcher. */
    int rank = getenv("TORCHELASTIC_RUN_ID") || getenv("LOCAL_RANK") ? rank_in("RANK") : -1;
    for (size_t i = 0; i < COUNT_OF(rank_variables) && rank < 0; i++)
        rank = rank_in(rank_variables[i]);
    return rank;
}

bool is_rank_variable(const char *entry)
{
    for (size_t i = 0; i < COUNT_OF(rank_variables); i++)
        if (starts_with(entry, rank_variables[i]) && entry[strlen(rank_variables[i])] == '=')
            return true;
    return false;
}

/* Beside the shim, `cuaudit` is usually the folder of its own libraries. */
static bool resolve_file(char out[PATH_MAX], const char *path)
{
    struct stat status;
    return realpath(path, out) && !stat(out, &status) && S_ISREG(status.st_mode);
}

bool find_companion(char out[PATH_MAX], const char *self, const char *folder, const char *name)
{
    char real[PATH_MAX], candidate[PATH_MAX];
    if (!realpath(self, real))
        return false;
    int length = (int)(path_base(real) - real);
    return (path_format(candidate, "%.*s../%s/%s", length, real, folder, name) && resolve_file(out, candidate)) ||
           (path_format(candidate, "%.*s%s", length, real, name) && resolve_file(out, candidate));
}

bool find_on_path(char out[PATH_MAX], const char *name)
{
    if (strchr(name, '/'))
        return path_format(out, "%s", name) && !access(out, X_OK);
    for (const char *folder = or_empty(getenv("PATH")); *folder;) {
        int length = (int)strcspn(folder, ":");
        if (length && path_format(out, "%.*s/%s", length, folder, name) && !access(out, X_OK))
            return true;
        folder += length + (folder[length] == ':');
    }
    return false;
}

bool is_on_network(const char *path)
{
    /* NFS, three kinds of SMB, Lustre, GPFS, BeeGFS, Ceph, PanFS, Weka, AFS, 9p, and FUSE for the rest. */
    static const uint32_t types[] = {0x6969,     0x517b,     0xff534d42, 0xfe534d42, 0x0bd00bd0,
                                     0x47504653, 0x19830326, 0x00c36400, 0xaad7aaea, 0x18031977,
                                     0x5346414f, 0x01021997, 0x65735546};
    char folder[PATH_MAX];
    struct statfs system;
    if (statfs(path, &system) &&
        (!path_format(folder, "%.*s.", (int)(path_base(path) - path), path) || statfs(folder, &system)))
        return false;
    for (size_t i = 0; i < COUNT_OF(types); i++)
        if ((uint32_t)system.f_type == types[i])
            return true;
    return false;
}

bool variable_is_set(const char *variable)
{
    const char *value = getenv(variable);
    return value && *value && strcmp(value, "0") != 0;
}

char *path_plain(char *plain, const char *file)
{
    char *end = plain;
    for (size_t length; *file; file += length + (file[length] == '/')) {
        length = strcspn(file, "/");
        if (length == 2 && starts_with(file, "..")) {
            end = end > plain ? memrchr(plain, '/', end - plain) : end;
        } else if (length && (length != 1 || *file != '.')) {
            *end++ = '/';
            end = mempcpy(end, file, length);
        }
    }
    *end = '\0';
    return plain;
}

uint64_t file_stamp(int fd)
{
    struct stat status;
    if (fstat(fd, &status) || !S_ISREG(status.st_mode))
        return 0;
    int64_t parts[] = {(int64_t)status.st_ino, status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec};
    return hash_bytes(0, parts, sizeof parts);
}
