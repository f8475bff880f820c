#include "shim/cupti_library.h"

#include <dlfcn.h>
#include <stdlib.h>

#include "base/paths.h"
#include "shim/image.h"

/* The releases whose activity records start as ours do. */
enum {
    OLDEST_MAJOR = 12,
    NEWEST_MAJOR = 13
};

struct cupti cupti;

/* Where CUPTI lies as seen from a folder of CUDA libraries: in toolkits, Python wheels and conda. */
static const char *const places[] = {"", "../extras/CUPTI/lib64/", "../../../extras/CUPTI/lib64/",
                                     "../../cuda_cupti/lib/"};

static void *open_near(const char *folder, int length, int major)
{
    char path[PATH_MAX];
    void *library = NULL;
    for (size_t i = 0; i < COUNT_OF(places) && !library; i++)
        if (path_format(path, "%.*s/%slibcupti.so.%d", length, folder, places[i], major))
            library = dlopen(path, RTLD_LAZY | RTLD_LOCAL);
    return library;
}

static void *open_beside_programs_cuda(int major)
{
    static const char *const neighbours[] = {"libcudart", "libcublas", "libnvrtc", "libnvJitLink"};
    void *library = NULL;
    struct image image;
    for (size_t i = 0; i < COUNT_OF(neighbours) && !library; i++)
        if (image_named(neighbours[i], &image))
            library = open_near(image.path, (int)(path_base(image.path) - image.path), major);
    return library;
}

static void *open_installed(int major)
{
    const char *roots[] = {getenv("CUDA_HOME"), getenv("CUDA_PATH"), getenv("CONDA_PREFIX"), "/usr/local/cuda"};
    char path[PATH_MAX];
    path_format(path, "libcupti.so.%d", major);
    void *library = dlopen(path, RTLD_LAZY | RTLD_LOCAL);
    for (size_t i = 0; i < 2 * COUNT_OF(roots) && !library; i++)
        if (roots[i / 2] && path_format(path, "%s/%s", roots[i / 2], i % 2 ? "lib" : "lib64"))
            library = open_near(path, (int)strlen(path), major);
    return library;
}

/* The program's own copy comes first: only one CUPTI can serve a process, and the program may want it later. */
static void *open_cupti(int driver_version)
{
    struct image image;
    const char *chosen = getenv("CUAUDIT_CUPTI");
    if (chosen && *chosen)
        return dlopen(chosen, RTLD_LAZY | RTLD_LOCAL);
    if (image_named("libcupti", &image))
        return dlopen(image.path, RTLD_LAZY | RTLD_NOLOAD);
    int newest = driver_version / 1000 < NEWEST_MAJOR ? driver_version / 1000 : NEWEST_MAJOR;
    void *library = NULL;
    for (int major = newest; major >= OLDEST_MAJOR && !library; major--)
        library = open_beside_programs_cuda(major);
    for (int major = newest; major >= OLDEST_MAJOR && !library; major--)
        library = open_installed(major);
    return library;
}

/* CUDA 12 numbered its CUPTI from 18 up; from CUDA 13 on, the number starts with the major release. */
static bool is_supported(void *library)
{
    enum {
        FIRST_OF_CUDA_12 = 18,
        PER_MAJOR = 10000
    };
    CUptiResult (*get_version)(uint32_t *) = libc_dlsym(library, "cuptiGetVersion");
    uint32_t version;
    return get_version && get_version(&version) == CUPTI_SUCCESS && version >= FIRST_OF_CUDA_12 &&
           version / PER_MAJOR <= NEWEST_MAJOR;
}

const char *cupti_load(int driver_version)
{
    void *library = open_cupti(driver_version);
    bool complete = library && is_supported(library);
#define FIND_FUNCTION(name) complete = complete && (cupti.name = libc_dlsym(library, #name));
    CUPTI_FUNCTIONS(FIND_FUNCTION)
    if (complete)
        cupti.enable_driver_call = libc_dlsym(library, "cuptiActivityEnableDriverApi");
    dlerror();
    if (!library)
        return "CUPTI was not found; install it, or set CUAUDIT_CUPTI to the path of libcupti.so";
    return complete ? NULL : "the CUPTI that was found is not from CUDA 12 or 13";
}
