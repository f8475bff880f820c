/* Every way to an entry point. It links no CUDA library, so that it can load them as it likes. */
#include <dlfcn.h>

#include "common.h"

#define FIND(library, name) ((__typeof__(&(name)))find(library, QUOTE(name)))
#define QUOTE(name) #name

typedef CUresult set_function(CUdeviceptr, unsigned char, size_t);

static void *open_library(const char *name)
{
    void *library = dlopen(name, RTLD_NOW | RTLD_LOCAL);
    REQUIRE(library);
    return library;
}

static void *find(void *library, const char *name)
{
    void *function = dlsym(library, name);
    REQUIRE(function && !dlerror());
    return function;
}

static CUdeviceptr start(void *driver)
{
    CUcontext context;
    CUdeviceptr buffer;
    CHECK(FIND(driver, cuInit)(0));
    CHECK(FIND(driver, cuDevicePrimaryCtxRetain)(&context, 0));
    CHECK(FIND(driver, cuCtxSetCurrent)(context));
    CHECK(FIND(driver, cuMemAlloc)(&buffer, BYTES));
    return buffer;
}

/* Each memset's size tells its route. */
static void look_ups(void)
{
    void *driver = open_library("libcuda.so.1");
    CUdeviceptr buffer = start(driver);
    CUresult (*old_look_up)(const char *, void **, int, cuuint64_t) = find(driver, "cuGetProcAddress");
    __typeof__(&cuGetProcAddress) look_up = FIND(driver, cuGetProcAddress);
    set_function *set;
    CHECK(FIND(driver, cuMemsetD8)(buffer, 0, 1));
    CHECK(((set_function *)find(driver, "cuMemsetD8_v2_ptds"))(buffer, 0, 2));
    CHECK(old_look_up("cuMemsetD8", (void **)&set, 11030, 0));
    CHECK(set(buffer, 0, 3));
    CHECK(look_up("cuGetProcAddress", (void **)&look_up, 12000, 0, NULL));
    CHECK(look_up("cuMemsetD8", (void **)&set, 12000, CU_GET_PROC_ADDRESS_LEGACY_STREAM, NULL));
    CHECK(set(buffer, 0, 4));
    CHECK(look_up("cuMemsetD8", (void **)&set, 12000, CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM, NULL));
    CHECK(set(buffer, 0, 5));

    int (*entry_point)(const char *, void **, unsigned, unsigned long long, void *) =
        find(open_library("libcudart.so.13"), "cudaGetDriverEntryPointByVersion");
    CHECK(entry_point("cuMemsetD8", (void **)&set, 12000, 0, NULL));
    CHECK(set(buffer, 0, 6));
    REQUIRE(dlopen("libcuda.so.1", RTLD_NOW | RTLD_GLOBAL));
    CHECK(FIND(RTLD_DEFAULT, cuMemsetD8)(buffer, 0, 7));
    CHECK(FIND(RTLD_NEXT, cuMemsetD8)(buffer, 0, 8));
    CHECK(FIND(dlopen(NULL, RTLD_NOW), cuMemsetD8)(buffer, 0, 9));
}

/* What is absent without the shim must stay absent with it. */
static void probing(void)
{
    static const char *const names[] = {"cuInit", "cudaMalloc", "cuptiSubscribe", "cuNoSuchCall"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        REQUIRE(!dlsym(RTLD_DEFAULT, names[i]) && dlerror());
        REQUIRE(!dlsym(RTLD_NEXT, names[i]) && dlerror());
        REQUIRE(!dlsym(dlopen(NULL, RTLD_NOW), names[i]) && dlerror());
    }
    void *driver = open_library("libcuda.so.1");
    REQUIRE(!dlsym(RTLD_DEFAULT, "cuInit") && dlerror());
    REQUIRE(!dlsym(driver, "cuNoSuchCall") && dlerror());
    REQUIRE(dlsym(RTLD_NEXT, "cuserid") == dlsym(open_library("libc.so.6"), "cuserid"));
    REQUIRE(dlsym(RTLD_NEXT, "puts") == (void *)puts);
    start(driver);
}

/* The first takes few arguments and the second many, which the shim forwards in different ways. */
int cudaDeviceReset(void) __attribute__((weak));
int cudaMemcpy2D(void *, size_t, const void *, size_t, size_t, size_t, int) __attribute__((weak));

static void undefined_calls(void)
{
    start(open_library("libcuda.so.1"));
    for (int i = 0; i < 2; i++) {
        EXPECT(cudaDeviceReset(), CUDA_ERROR_NOT_FOUND);
        EXPECT(cudaMemcpy2D(NULL, 0, NULL, 0, 0, 0, 0), CUDA_ERROR_NOT_FOUND);
    }
}

/* Both libraries have the driver's name and exports; only the first one works. */
static void second_driver(void)
{
    void *driver = open_library("libcuda.so.1"), *stub = open_library(getenv("STUB"));
    __typeof__(&cuInit) real = FIND(driver, cuInit);
    FAILS(FIND(stub, cuInit)(0));
    CHECK(dlclose(stub));
    CHECK(real(0));
}

static void newer_entry_point(void)
{
    void *driver = open_library("libcuda.so.1");
    CUresult (*future)(int, int, int, int, int, int, int, double, double *) = find(driver, "cuStandinFutureCall");
    double sum = 0;
    start(driver);
    CHECK(future(1, 2, 3, 4, 5, 6, 7, 0.5, &sum));
    REQUIRE(sum == 28.5);
    CHECK(FIND(driver, cuGetProcAddress)("cuStandinFutureCall", (void **)&future, 13000, 0, NULL));
    CHECK(future(1, 1, 1, 1, 1, 1, 1, 0.25, &sum));
    REQUIRE(sum == 7.25);
}

static int version_of(void *plugin)
{
    int version = 0;
    CHECK(((int (*)(int *))find(plugin, "plugin_runtime_version"))(&version));
    CHECK(((int (*)(void))find(plugin, "plugin_work"))());
    return version;
}

/* Each plugin brings its own runtime, out of reach of RTLD_NEXT, and calls it by a tail call. */
static void two_runtimes(void)
{
    void *twelve = open_library("plugin12.so"), *thirteen = open_library("plugin13.so");
    REQUIRE(version_of(twelve) / 1000 == 12 && version_of(thirteen) / 1000 == 13);
    REQUIRE(version_of(twelve) / 1000 == 12);
}

static void reloaded_plugins(void)
{
    for (int round = 0; round < 4; round++) {
        void *plugin = open_library(round % 2 ? "plugin13.so" : "plugin12.so");
        REQUIRE(version_of(plugin) / 1000 == 12 + round % 2);
        CHECK(dlclose(plugin));
    }
}

static void failure_in_library(void)
{
    void *plugin = open_library(getenv("PLUGIN"));
    FAILS(((int (*)(void))find(plugin, "plugin_bad_copy"))()); /* at: library called */
    if (getenv("GIVE_UP"))
        exit(3);
    version_of(plugin);
}

MAIN(SCENARIO(look_ups), SCENARIO(probing), SCENARIO(undefined_calls), SCENARIO(second_driver),
     SCENARIO(newer_entry_point), SCENARIO(two_runtimes), SCENARIO(reloaded_plugins), SCENARIO(failure_in_library))
