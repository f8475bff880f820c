#include "spool/folder.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "spool/layout.h"

#define UNIQUE_END "XXXXXX"

enum {
    POLL_MS = 5,
    REMOVAL_MS = 2000
};

bool spool_folder_path(char out[PATH_MAX], const char *trace)
{
    return path_beside(out, trace, SPOOL_FOLDER_SUFFIX);
}

bool spool_path_of_process(char out[PATH_MAX], const char *trace, int64_t start_ns, int pid)
{
    char folder[PATH_MAX];
    return spool_folder_path(folder, trace) &&
           path_format(out, "%s/%020lld-%d" SPOOL_FILE_SUFFIX, folder, (long long)start_ns, pid);
}

/* "cuaudit-HOST.XXXXXX". */
static bool local_name(char name[PATH_MAX])
{
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, sizeof host - 1);
    return path_format(name, "cuaudit-%s." UNIQUE_END, host);
}

static bool read_link(char target[PATH_MAX], const char *folder)
{
    ssize_t length = readlink(folder, target, PATH_MAX - 1);
    target[length < 0 ? 0 : length] = '\0';
    return length > 0;
}

static bool is_this_hosts(const char *target)
{
    char name[PATH_MAX];
    return local_name(name) && strlen(path_base(target)) == strlen(name) &&
           !strncmp(path_base(target), name, strlen(name) - strlen(UNIQUE_END));
}

static int link_to_local(const char *folder, const char *parent)
{
    char real[PATH_MAX], name[PATH_MAX], target[PATH_MAX];
    if (!realpath(parent, real))
        return errno;
    if (!local_name(name) || !path_format(target, "%s/%s", real, name))
        return ENAMETOOLONG;
    if (!mkdtemp(target))
        return errno;
    int error = symlink(target, folder) ? errno : 0;
    if (error)
        rmdir(target);
    /* Some file systems have no links, and the spool is better there than nowhere. */
    if (error == EPERM || error == EOPNOTSUPP || error == ENOSYS)
        error = mkdir(folder, 0700) ? errno : 0;
    return error == EEXIST ? 0 : error;
}

int spool_folder_make(const char *trace)
{
    char folder[PATH_MAX], target[PATH_MAX];
    if (!spool_folder_path(folder, trace))
        return ENAMETOOLONG;
    for (int ms = 0; read_link(target, folder); ms += POLL_MS) {
        if (!is_this_hosts(target))
            return starts_with(path_base(target), "cuaudit-") ? EREMOTE : 0;
        /* A collector that finishes removes the target, and then the link. If the link stays, a restart has emptied
         * the local disk. */
        if (ms >= REMOVAL_MS && mkdir(target, 0700) && errno != EEXIST)
            return errno;
        /* Only a folder of our own will do in a shared place. */
        struct stat status;
        if (!lstat(target, &status))
            return S_ISDIR(status.st_mode) && status.st_uid == geteuid() ? 0 : EACCES;
        if (ms >= REMOVAL_MS)
            return errno;
        sleep_ms(POLL_MS);
    }
    const char *parent = or_empty(getenv("CUAUDIT_SPOOL_DIR")), *temporary = or_empty(getenv("TMPDIR"));
    if (!*parent && is_on_network(trace))
        parent = *temporary && !is_on_network(temporary) ? temporary : "/tmp";
    if (*parent)
        return link_to_local(folder, parent);
    return mkdir(folder, 0700) && errno != EEXIST ? errno : 0;
}

void spool_folder_remove(const char *trace, bool even_if_foreign)
{
    char folder[PATH_MAX], target[PATH_MAX];
    if (!spool_folder_path(folder, trace))
        return;
    if (!read_link(target, folder))
        rmdir(folder);
    else if (is_this_hosts(target) ? !rmdir(target) || errno == ENOENT
                                   : even_if_foreign && starts_with(path_base(target), "cuaudit-"))
        unlink(folder);
}
