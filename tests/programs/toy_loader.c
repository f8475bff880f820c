/* Reaches the stand-in libraries at run time. It is not linked with them. */
#include <dlfcn.h>

#include "common.h"
#include "toy_library.h"

__attribute__((weak)) int toyMissing(void), toyAlsoMissing(void);

static void *open_library(const char *name, int scope)
{
    void *library = dlopen(name, RTLD_NOW | scope);
    REQUIRE(library);
    return library;
}

#define FIND(library, name) ((__typeof__(&(name)))dlsym(library, #name))

/* The plug-ins' functions. */
void sum(void);
int linked_release(void);
void *find_in_own_scope(const char *name);
double add_with_namesake(void);
int weakly_missing(void);

static void by_dlsym(void)
{
    void *library = open_library("libtoy.so.1", RTLD_LOCAL);
    toy_handle toy;
    uint32_t first;
    CHECK(FIND(library, toyCreate)(&toy));
    use_device(0);
    CUdeviceptr buffer = device_buffer(), total = device_buffer();
    CHECK(FIND(library, toySetStream)(toy, new_stream(CU_STREAM_DEFAULT)));
    CHECK(FIND(library, toyFill)(toy, buffer, COUNT, 3));
    CHECK(FIND(library, toyFill)(toy, total, COUNT / 2, 4));
    CHECK(FIND(library, toyAdd)(toy, buffer, total, COUNT / 2));
    CHECK(cuMemcpyDtoH(&first, total, sizeof first));
    REQUIRE(first == 7);
    REQUIRE(FIND(library, toyMix)(1, 2, 3, 4, 5, 6, 7, 8, 0.5F, 0.25) == 102.25);
}

static void local(void)
{
    FIND(open_library("toy_plugin1.so", RTLD_LOCAL), sum)();
}

static void two_releases(void)
{
    use_device(0);
    void *first = open_library("toy_plugin1.so", RTLD_GLOBAL), *second = open_library("toy_plugin2.so", RTLD_LOCAL);
    for (int i = 0; i < 2; i++) {
        EXPECT(FIND(first, linked_release)(), 1);
        EXPECT(FIND(second, linked_release)(), 2);
    }
    EXPECT(FIND(first, toyRelease)(), 1);
    EXPECT(FIND(second, toyRelease)(), 2);
}

static void reloading(void)
{
    use_device(0);
    for (int release = 1; release <= 2; release++) {
        void *plugin = open_library(release == 1 ? "toy_plugin1.so" : "toy_plugin2.so", RTLD_LOCAL);
        EXPECT(FIND(plugin, linked_release)(), release);
        EXPECT(FIND(plugin, toyRelease)(), release);
        CHECK(dlclose(plugin));
    }
}

static void namesake(void)
{
    use_device(0);
    void *library = open_library("libnamesake.so", RTLD_LOCAL);
    REQUIRE(FIND(library, add_with_namesake)() == 55);
    REQUIRE(((double (*)(int, ...))dlsym(library, "toyFill"))(2, 0.5, 0.25) == 0.75);
}

static void probing(void)
{
    REQUIRE(!dlsym(RTLD_DEFAULT, "toyFill") && dlerror());
    REQUIRE(!dlsym(RTLD_NEXT, "toyFill") && dlerror());
    REQUIRE(!dlsym(open_library(NULL, RTLD_LOCAL), "toyFill") && dlerror());

    void *plugin = open_library("toy_plugin1.so", RTLD_LOCAL);
    REQUIRE(!dlsym(RTLD_DEFAULT, "toyFill") && dlerror());
    REQUIRE(!dlsym(plugin, "toyMissing") && dlerror());
    __typeof__(&find_in_own_scope) find = FIND(plugin, find_in_own_scope);
    REQUIRE(find("toyFill") && !dlerror());
    REQUIRE(find("toynet_send") && !dlerror());
    REQUIRE(!find("toyMissing") && dlerror());

    find = FIND(open_library("libnamesake.so", RTLD_LOCAL), find_in_own_scope);
    REQUIRE(!find("toynet_send") && dlerror());

    open_library("libtoy.so.1", RTLD_GLOBAL);
    REQUIRE(dlsym(RTLD_DEFAULT, "toyFill") && !dlerror());
}

/* The loader binds a weak reference to the shim's export, which can only refuse a call. */
static void weak_reference(void)
{
    int in_plugin = FIND(open_library("libnamesake.so", RTLD_LOCAL), weakly_missing)();
    printf("%d %d %d\n", toyMissing ? toyMissing() : -1, in_plugin, toyAlsoMissing());
}

MAIN(SCENARIO(by_dlsym), SCENARIO(local), SCENARIO(two_releases), SCENARIO(reloading), SCENARIO(namesake),
     SCENARIO(probing), SCENARIO(weak_reference))
