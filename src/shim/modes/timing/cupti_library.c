#include "shim/modes/timing/cupti_library.h"

#include <dlfcn.h>
#include <stdlib.h>

#include "base/cupti_path.h"
#include "shim/core/image.h"

struct cupti cupti;

static void *open_beside_programs_cuda(int major)
{
    static const char *const neighbours[] = {"libcudart", "libcublas", "libnvrtc", "libnvJitLink"};
    void *library = NULL;
    struct image image;
    for (size_t i = 0; i < COUNT_OF(neighbours) && !library; i++)
        if (image_named(neighbours[i], &image))
            library = cupti_open_near(image.path, (int)(path_base(image.path) - image.path), major);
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
    void *library = NULL;
    for (int major = newest_cupti_major(driver_version); major >= OLDEST_CUPTI_MAJOR && !library; major--)
        library = open_beside_programs_cuda(major);
    return library ? library : cupti_open_installed(shim_path(), driver_version);
}

static bool is_supported(void *library)
{
    CUptiResult (*get_version)(uint32_t *) = libc_dlsym(library, "cuptiGetVersion");
    uint32_t version;
    return get_version && get_version(&version) == CUPTI_SUCCESS && cupti_version_is_supported(version);
}

const char *cupti_load(int driver_version)
{
    void *library = open_cupti(driver_version);
    bool complete = library && is_supported(library);
#define FIND_FUNCTION(name) complete = complete && (cupti.name = libc_dlsym(library, #name));
    CUPTI_FUNCTIONS(FIND_FUNCTION)
    dlerror();
    if (!library)
        return "CUPTI was not found; install it, or set CUAUDIT_CUPTI to the path of libcupti.so";
    return complete ? NULL : "the CUPTI that was found is not from CUDA 12 or 13";
}
