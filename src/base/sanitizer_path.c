#include "base/sanitizer_path.h"

#include <stdlib.h>
#include <unistd.h>

static bool find_under(char out[PATH_MAX], const char *folder, int length)
{
    static const char *const places[] = {"", "compute-sanitizer/", "../compute-sanitizer/", "lib/"};
    for (size_t i = 0; i < COUNT_OF(places) && length; i++)
        if (path_format(out, "%.*s/%slibsanitizer-public.so", length, folder, places[i]) && !access(out, R_OK))
            return true;
    return false;
}

static bool find_in_list(char out[PATH_MAX], const char *folders)
{
    for (int length; folders && *folders; folders += length + (folders[length] == ':'))
        if (find_under(out, folders, length = (int)strcspn(folders, ":")))
            return true;
    return false;
}

bool find_sanitizer(char out[PATH_MAX])
{
    static const char *const variables[] = {"CUDA_HOME", "CUDA_PATH", "CONDA_PREFIX", "LD_LIBRARY_PATH", "PATH"};
    const char *chosen = getenv("CUAUDIT_SANITIZER");
    if (chosen && *chosen)
        return realpath(chosen, out) && !access(out, R_OK);
    for (size_t i = 0; i < COUNT_OF(variables); i++)
        if (find_in_list(out, getenv(variables[i])))
            return true;
    return find_in_list(out, "/usr/local/cuda:/opt/cuda:/usr/lib/nvidia-cuda-toolkit");
}
