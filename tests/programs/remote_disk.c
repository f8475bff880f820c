/* Preloaded, this makes every folder with "remote" in its path pass for NFS. */
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <unistd.h>

int statfs(const char *path, struct statfs *system)
{
    char real[PATH_MAX];
    int result = (int)syscall(SYS_statfs, path, system);
    if (!result && realpath(path, real) && strstr(real, "/remote"))
        system->f_type = 0x6969;
    return result;
}
