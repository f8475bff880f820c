#include "shim/core/redirect.h"

#include <pthread.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

static bool is_read_only(const struct image *image, uintptr_t page, uintptr_t page_bytes)
{
    for (const ElfW(Phdr) *header = image->headers; header < image->headers + image->header_count; header++) {
        uintptr_t start = image->base + header->p_vaddr;
        if (header->p_type == PT_GNU_RELRO)
            return page >= (start & -page_bytes) && page < ((start + header->p_memsz) & -page_bytes);
    }
    return false;
}

/* A relocation of text lies on a page that cannot be written. */
static bool is_data(const struct image *image, void **word)
{
    for (const ElfW(Phdr) *header = image->headers; header < image->headers + image->header_count; header++)
        if (header->p_type == PT_LOAD && header->p_flags & PF_W &&
            (uintptr_t)word - (image->base + header->p_vaddr) < header->p_memsz)
            return true;
    return false;
}

void image_set_word(const struct image *image, void **word, void *value)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    if (!is_data(image, word) || pthread_mutex_trylock(&lock))
        return;
    uintptr_t page_bytes = sysconf(_SC_PAGESIZE), page = (uintptr_t)word & -page_bytes;
    if (!is_read_only(image, page, page_bytes)) {
        *(void *_Atomic *)word = value;
    } else if (!syscall(SYS_mprotect, page, page_bytes, PROT_READ | PROT_WRITE)) {
        *(void *_Atomic *)word = value;
        syscall(SYS_mprotect, page, page_bytes, PROT_READ);
    }
    pthread_mutex_unlock(&lock);
}

void image_redirect_calls(const struct image *image, const char *name, const void *real, void *replacement)
{
    void *_Atomic *slot = (void *_Atomic *)image_call_slot(image, name);
    /* Until its first call, a slot leads back into its image. Only the executable is sure to get `real` then. */
    if (slot && (*slot == real || (!image->order && image_holds(image, *slot))))
        image_set_word(image, (void **)slot, replacement);
}
