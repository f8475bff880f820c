#include "probe/cuda_api.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>

#include "base/machine.h"

struct cuda cuda;

const char *cuda_error_name(struct arena *arena, CUresult result)
{
    const char *name = NULL;
    return cuda.error_name && !cuda.error_name(result, &name) && name ? name
                                                                      : arena_format(arena, "error %d", result);
}

static const char *remedy_for(CUresult result)
{
    switch (result) {
    case CUDA_ERROR_NO_DEVICE:
        return getenv("CUDA_VISIBLE_DEVICES")
                   ? "CUDA_VISIBLE_DEVICES is set: make it name a GPU that exists, or unset it."
                   : "Check that nvidia-smi lists a GPU. A container needs --gpus all.";
    case CUDA_ERROR_STUB_LIBRARY:
        return "The toolkit's stubs folder is for linking only: take it off LD_LIBRARY_PATH.";
    case CUDA_ERROR_SYSTEM_DRIVER_MISMATCH:
        return "The library and the kernel module are of different releases: reboot, or install matching ones.";
    case CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE:
        return "This GPU has no forward compatibility: take cuda-compat off the loader's path, or upgrade the "
               "driver.";
    case CUDA_ERROR_SYSTEM_NOT_READY:
        return "Start the fabric manager: systemctl start nvidia-fabricmanager.";
    default:
        return "Check that nvidia-smi works, and that you may open /dev/nvidia* and /dev/nvidia-uvm.";
    }
}

struct driver_state cuda_start(struct arena *arena)
{
    struct driver_state state = {0};
    void *library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
    const char *refusal = library ? NULL : or_empty(dlerror());
    /* The loader names the file that it could not open, which may be one that the driver needs. */
    if (refusal && !starts_with(refusal, "libcuda.so.1: cannot open")) {
        state.problem = arena_format(arena, "the driver does not load: %s", refusal);
        state.remedy = "Reinstall the driver, or take that file's folder off LD_LIBRARY_PATH.";
        return state;
    }
    if (!library) {
        state.problem = "there is no NVIDIA driver: libcuda.so.1 was not found";
        state.remedy = "Install the driver. A container needs the NVIDIA Container Toolkit and --gpus all.";
        return state;
    }
    struct link_map *map;
    state.path = dlinfo(library, RTLD_DI_LINKMAP, &map) ? "libcuda.so.1" : map->l_name;
    state.is_simulated = dlsym(library, "standin_now");
    const char *missing = NULL;
#define FIND_CALL(field, name, ...) missing = (cuda.field = dlsym(library, #name)) ? missing : #name;
    CUDA_CALLS(FIND_CALL)
    if (cuda.version)
        cuda.version(&state.version);
    CUresult result = missing ? CUDA_SUCCESS : cuda.init(0);
    if (!missing && !result)
        result = cuda.device_count(&state.device_count);
    if (!missing && !result && !state.device_count)
        result = CUDA_ERROR_NO_DEVICE;
    if (missing) {
        state.problem = arena_format(arena, "the driver is too old: it lacks %s", missing);
        state.remedy = "Upgrade it to one for CUDA 12.4 or later.";
    } else if (result) {
        state.problem = arena_format(arena, "the driver does not start: %s", cuda_error_name(arena, result));
        state.remedy = remedy_for(result);
        /* The file behind the link has the release in its name. */
        char file[PATH_MAX];
        if (result == CUDA_ERROR_SYSTEM_DRIVER_MISMATCH && realpath(state.path, file))
            state.problem = arena_format(arena, "%s; the library is %s", state.problem, file);
    }
    return state;
}

struct identity cuda_identify(struct arena *arena, int ordinal)
{
    char name[FACT_CHARS] = "", uuid_text[UUID_CHARS] = "", pci[32] = "";
    CUuuid uuid;
    cuda.device_name(name, sizeof name - 1, ordinal);
    cuda.device_pci(pci, sizeof pci - 1, ordinal);
    if (!cuda.device_uuid(&uuid, ordinal))
        format_uuid(uuid_text, uuid.bytes);
    return (struct identity){arena_text(arena, name), arena_text(arena, uuid_text), arena_text(arena, pci)};
}

int cuda_attribute(int ordinal, CUdevice_attribute attribute)
{
    int value;
    return cuda.device_attribute(&value, attribute, ordinal) ? -1 : value;
}
