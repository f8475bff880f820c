/* A program may test a weak reference to learn whether a library is there, and then call functions of it that the
 * shim does not export. Or it tests for a function that its release of the library lacks, as mpi4py's wheels do. So
 * as each image is loaded, those references that only the shim satisfies are made null again. */
#include <errno.h>

#include "shim/core/api.h"
#include "shim/core/libraries.h"
#include "shim/core/redirect.h"

static bool has_started;

static bool defines(const struct image *image, void *name)
{
    return image->start != image_of_shim()->start && image_function(image, name, NULL);
}

static bool is_only_the_shims(const char *name)
{
    return library_function_find(name) >= 0 && !image_each(defines, (void *)name);
}

/* A relocation of text lies on a page that cannot be written. */
static void clear(const struct image *image, void **word)
{
    for (const ElfW(Phdr) *header = image->headers; header < image->headers + image->header_count; header++)
        if (header->p_type == PT_LOAD && header->p_flags & PF_W &&
            (uintptr_t)word - (image->base + header->p_vaddr) < header->p_memsz &&
            image_holds(image_of_shim(), *word))
            image_set_word(image, word, NULL);
}

static bool clear_those_of(const struct image *image, void *data)
{
    (void)data;
    image_each_weak_reference(image, is_only_the_shims, clear);
    return false;
}

__attribute__((constructor)) static void clear_weak_references(void)
{
    image_each(clear_those_of, NULL);
    has_started = true;
}

static __attribute__((noinline)) void clear_those_at(const void *address)
{
    int saved_errno = errno;
    struct image image;
    if (image_at(address, &image))
        clear_those_of(&image, NULL);
    errno = saved_errno;
}

/* The C library's start-up code in each image calls this before the image's constructors. Wrapping dlopen would
 * come too late for those, and would change whose search path it uses. The first calls precede any sanitizer's
 * start. */
EXPORTED void image_starts(void) __asm__("__gmon_start__");
__attribute__((no_sanitize("address", "thread", "undefined"))) void image_starts(void)
{
    if (has_started)
        clear_those_at(__builtin_return_address(0));
}
