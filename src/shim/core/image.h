/* image.h - the ELF images loaded in this process, read from memory.
 *
 * Unlike dlopen and dlsym, nothing here takes the loader's main lock or touches dlerror, so it is safe inside the
 * program's constructors and destructors. */
#pragma once

#include <link.h>
#include <stdbool.h>
#include <stdint.h>

struct image {
    const char *path; /* Empty for the executable. */
    uintptr_t base, start, end;
    const ElfW(Phdr) * headers;
    int header_count;
    int order; /* Position in the loader's list; 0 is the executable. */
};

/* Calls `visit` for each image until it returns true, and returns whether it did. */
bool image_each(bool (*visit)(const struct image *image, void *data), void *data);
bool image_at(const void *address, struct image *out);
/* The first image whose file name starts with `prefix`. */
bool image_named(const char *prefix, struct image *out);
const struct image *image_of_shim(void);
/* The shim's file. The first call makes it absolute, and comes before the program can change folder. */
const char *shim_path(void);
/* Grows whenever an image is loaded, and whenever one is unloaded. */
uint64_t image_loads(void);
uint64_t image_unloads(void);

static inline bool image_holds(const struct image *image, const void *address)
{
    return (uintptr_t)address - image->start < image->end - image->start;
}

static inline bool image_holds_any(const struct image *image, void *const *addresses, int count)
{
    for (int i = 0; i < count; i++)
        if (image_holds(image, addresses[i]))
            return true;
    return false;
}

/* The function or variable that the image itself exports under `name`, or NULL. A NULL `version` takes the default
 * one. */
void *image_function(const struct image *image, const char *name, const char *version);
/* Whether the image exports `name`, and one of the addresses lies in that function. */
bool image_function_holds_any(const struct image *image, const char *name, void *const *addresses, int count);
/* The symbol version under which the image imports `name`, or NULL. */
const char *image_needed_version(const struct image *image, const char *name);
/* The slot of its procedure linkage table through which the image calls `name`, or NULL. */
void **image_call_slot(const struct image *image, const char *name);
/* Whether it imports a name that matches the glob. */
bool image_imports(const struct image *image, const char *pattern);

/* A word that the loader fills with the address of an import. */
struct reference {
    const char *name;
    void **word;
    bool is_call_slot;
};

void image_each_reference(const struct image *image, bool (*is_sought)(const char *name, bool is_weak),
                          void (*visit)(const struct image *image, struct reference reference));

/* Its file's name, if it has no soname. */
const char *image_soname(const struct image *image);
/* Whether the loader lets `user` see the names of `library`: one image is, or depends on, both. Slow. */
bool image_shares_scope(const struct image *user, const struct image *library);
/* Whether `image` names `library` among its direct dependencies. */
bool image_needs(const struct image *image, const struct image *library);

enum {
    BUILD_ID_CHARS = 2 * 64 + 1
};
void image_build_id(const struct image *image, char hex[BUILD_ID_CHARS]);

/* libc's own functions, which the shim or the program may have replaced. */
void *libc_dlsym(void *handle, const char *name);
void *libc_dlsym_address(void);
void *libc_function(const char *name);
/* The C library's own backtrace. A sanitizer's would add a frame, which would pass for the caller of CUDA. */
int libc_backtrace(void **frames, int most);
