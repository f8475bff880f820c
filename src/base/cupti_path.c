#include "base/cupti_path.h"

#include <dlfcn.h>
#include <stdlib.h>

/* Where CUPTI lies as seen from a folder of CUDA libraries: in toolkits, Python wheels and conda. */
static const char *const places[] = {"", "../extras/CUPTI/lib64/", "../../../extras/CUPTI/lib64/",
                                     "../../cuda_cupti/lib/"};

void *cupti_open_near(const char *folder, int length, int major)
{
    char path[PATH_MAX];
    void *library = NULL;
    for (size_t i = 0; i < COUNT_OF(places) && !library; i++)
        if (path_format(path, "%.*s/%slibcupti.so.%d", length, folder, places[i], major))
            library = dlopen(path, RTLD_LAZY | RTLD_LOCAL);
    return library;
}

void *cupti_open_installed(int major)
{
    const char *roots[] = {getenv("CUDA_HOME"), getenv("CUDA_PATH"), getenv("CONDA_PREFIX"), "/usr/local/cuda"};
    char path[PATH_MAX];
    path_format(path, "libcupti.so.%d", major);
    void *library = dlopen(path, RTLD_LAZY | RTLD_LOCAL);
    for (size_t i = 0; i < 2 * COUNT_OF(roots) && !library; i++)
        if (roots[i / 2] && path_format(path, "%s/%s", roots[i / 2], i % 2 ? "lib" : "lib64"))
            library = cupti_open_near(path, (int)strlen(path), major);
    return library;
}
