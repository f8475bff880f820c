/* usage: embedder LIBPYTHON CODE...
 * Uses CUDA before Python is loaded, and then before, inside and after an interpreter for each piece of code. */
#include <dlfcn.h>

#include "common.h"

int main(int argc, char **argv)
{
    use_device(0);
    REQUIRE(argc > 2);
    void *python = dlopen(argv[1], RTLD_NOW | RTLD_GLOBAL);
    REQUIRE(python);
    void (*initialize)(void) = dlsym(python, "Py_Initialize"), (*finalize)(void) = dlsym(python, "Py_Finalize");
    int (*run)(const char *) = dlsym(python, "PyRun_SimpleString");
    for (int i = 2; i < argc; i++) {
        CHECK(cuCtxSynchronize()); /* at: before */
        initialize();
        CHECK(run(argv[i]));
        finalize();
    }
    CHECK(dlclose(python));
    CHECK(cuCtxSynchronize()); /* at: after */
    return puts("ok") < 0;
}
