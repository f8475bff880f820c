/* As each image is loaded, corrects the references that the loader has bound to the shim, or past it, to the
 * program's harm. */
#include <errno.h>
#include <string.h>

#include "shim/core/api.h"
#include "shim/core/libraries.h"
#include "shim/core/redirect.h"

static bool has_started;

struct definitions {
    const char *name;
    int count;
    bool precede_shim;
};

static bool count_definition(const struct image *image, void *data)
{
    struct definitions *found = data;
    if (image->start != image_of_shim()->start && image_function(image, found->name, NULL)) {
        found->count++;
        found->precede_shim |= image->order < image_of_shim()->order;
    }
    return false;
}

static struct definitions other_definitions(const char *name)
{
    struct definitions found = {name};
    image_each(count_definition, &found);
    return found;
}

/* A program may test a weak reference to learn whether a library is there, and then call functions of it that the
 * shim does not export. Or it tests for a function that its release of the library lacks, as mpi4py's wheels do. */
static bool is_weak_and_only_the_shims(const char *name, bool is_weak)
{
    return is_weak && library_function_find(name) >= 0 && !other_definitions(name).count;
}

static void make_null(const struct image *image, struct reference reference)
{
    if (!reference.is_call_slot && image_holds(image_of_shim(), *reference.word))
        image_set_word(image, reference.word, NULL);
}

static bool clear_weak_references(const struct image *image, void *data)
{
    (void)data;
    image_each_reference(image, is_weak_and_only_the_shims, make_null);
    return false;
}

/* A profiler that is opened with RTLD_DEEPBIND would reach CUPTI unseen, and find its one subscription taken. With
 * one definition, the shim is sure to pass the call on to the function that the loader would have chosen. */
static bool starts_profiler(const char *name, bool is_weak)
{
    (void)is_weak;
    int api = strncmp(name, "cupti", strlen("cupti")) ? -1 : api_find(name);
    struct definitions others = api >= 0 ? other_definitions(name) : (struct definitions){0};
    return others.count == 1 && !others.precede_shim;
}

static void bind_to_shim(const struct image *image, struct reference reference)
{
    if (!image_holds(image_of_shim(), *reference.word))
        image_set_word(image, reference.word, image_function(image_of_shim(), reference.name, NULL));
}

__attribute__((constructor)) static void correct_first_images(void)
{
    image_each(clear_weak_references, NULL);
    has_started = true;
}

static __attribute__((noinline)) void correct_image_at(const void *address)
{
    int saved_errno = errno;
    struct image image;
    if (image_at(address, &image)) {
        clear_weak_references(&image, NULL);
        image_each_reference(&image, starts_profiler, bind_to_shim);
    }
    errno = saved_errno;
}

/* The C library's start-up code in each image calls this before the image's constructors. Wrapping dlopen would
 * come too late for those, and would change whose search path it uses. The first calls precede any sanitizer's
 * start. */
EXPORTED void image_starts(void) __asm__("__gmon_start__");
__attribute__((no_sanitize("address", "thread", "undefined"))) void image_starts(void)
{
    if (has_started)
        correct_image_at(__builtin_return_address(0));
}
