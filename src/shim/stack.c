#include "shim/stack.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/paths.h"
#include "shim/image.h"
#include "shim/modules.h"
#include "shim/thread.h"

enum {
    MAX_FRAMES = 128,
    CACHE_SETS = 2048
};

struct stack_cache {
    uint64_t keys[CACHE_SETS][2];
};

static int (*_Atomic fast_unwind)(void **, int);

/* Local, because libunwind also exports _Unwind_*, which would take over the program's C++ exceptions. */
static void *open_local(const char *name)
{
    return dlopen(name, RTLD_LAZY | RTLD_LOCAL);
}

static void *open_bundled(const char *name)
{
    char path[PATH_MAX];
    return find_companion(path, shim_path(), "lib/cuaudit", name) ? open_local(path) : NULL;
}

/* At its first use libunwind opens a pipe, and reads and writes it ever after. On a low descriptor, a program that
 * closes and reuses those would find its own files in that role. */
static void start_on_high_descriptors(int (*unwind)(void **, int))
{
    enum {
        FIRST_HIGH = 200
    };
    int held[FIRST_HIGH], count = 0;
    while (count < FIRST_HIGH && (!count || held[count - 1] < FIRST_HIGH) &&
           (held[count] = open("/", O_PATH | O_CLOEXEC)) >= 0)
        count++;
    for (int spare = 0; spare < 2 && count; spare++) /* Room for the pipe, should the limit be that low. */
        close(held[--count]);
    void *first[1];
    unwind(first, 1);
    while (count)
        close(held[--count]);
    fast_unwind = unwind;
}

void stack_load_unwinder(void)
{
    /* glibc's unwinder loads libgcc at its first use, which is better done now than under a driver call. */
    void *first[1];
    backtrace(first, 1);

    /* Our copy of its dependency comes last: the program would get whichever is loaded under that name. */
    void *library = open_bundled("libunwind.so.8");
    if (!library && open_bundled("liblzma.so.5"))
        library = open_bundled("libunwind.so.8");
    void *unwind =
        library || (library = open_local("libunwind.so.8")) ? libc_dlsym(library, "unw_backtrace") : NULL;
    if (unwind && !fast_unwind)
        start_on_high_descriptors(unwind);
    dlerror();
}

static bool sent_lately(uint64_t key)
{
    if (!this_thread.stacks && !(this_thread.stacks = calloc(1, sizeof *this_thread.stacks)))
        return false;
    uint64_t *set = this_thread.stacks->keys[key % CACHE_SETS];
    if (set[0] == key || set[1] == key)
        return true;
    set[1] = set[0];
    set[0] = key;
    return false;
}

static void send_stack(uint64_t key, void *const *addresses, int count)
{
    modules_note_stack(addresses, count);
    struct stack_record *record = emit_reserve(sizeof *record, count * sizeof(uint64_t));
    if (!record)
        return;
    record->key = key;
    uint64_t *kept = (uint64_t *)(record + 1);
    size_t kept_count = 0;
    for (int i = 0; i < count; i++)
        if (!image_holds(image_of_shim(), addresses[i]))
            kept[kept_count++] = (uintptr_t)addresses[i];
    emit_commit(RECORD_STACK, sizeof *record, kept_count * sizeof *kept);
}

uint64_t stack_capture(void)
{
    /* libunwind remembers frame layouts by address and cannot be told to forget. Once code that it has walked is
     * unloaded, other code may take the address, and only glibc's slower unwinder is safe. */
    uint32_t generation = modules_generation();
    int (*unwind)(void **, int) = fast_unwind && !generation ? fast_unwind : backtrace;
    void *addresses[MAX_FRAMES];
    int count = unwind(addresses, MAX_FRAMES);
    if (count <= 0)
        return 0;
    uint64_t key = hash_bytes(generation, addresses, count * sizeof *addresses);
    if (!sent_lately(key))
        send_stack(key, addresses, count);
    return key;
}
