/* cuaudit.h - tells cuaudit what it cannot see. Header-only, for C and C++. Without libcuaudit.so preloaded, each
 * function does nothing. Before glibc 2.34, link with -ldl.
 *
 * A stream is a cudaStream_t or a CUstream; 0 is the legacy stream, and cudaStreamPerThread the per-thread one. */
#ifndef CUAUDIT_H
#define CUAUDIT_H

#include <dlfcn.h>
#include <stddef.h>
#include <string.h>

/* The numbers are fixed, so that a program works with every later cuaudit. */
enum cuaudit_annotation {
    CUAUDIT_SUBALLOCATE = 1,
    CUAUDIT_SUBFREE = 2,
    CUAUDIT_SIGNAL = 3,
    CUAUDIT_WAIT = 4,
    CUAUDIT_HOST_WAIT = 5,
    CUAUDIT_IGNORE = 6
};

static __inline__ void cuaudit_send(enum cuaudit_annotation what, const void *address, size_t bytes,
                                    const void *stream)
{
    static char absent;
    static void *receiver;
    void (*receive)(int, const void *, size_t, const void *);
    void *found = __atomic_load_n(&receiver, __ATOMIC_RELAXED);
    if (!found) {
        found = dlsym(NULL, "cuaudit_receive"); /* NULL is RTLD_DEFAULT. */
        if (!found) {
            dlerror();
            found = &absent;
        }
        __atomic_store_n(&receiver, found, __ATOMIC_RELAXED);
    }
    if (found == &absent)
        return;
    memcpy(&receive, &found, sizeof receive);
    receive(what, address, bytes, stream);
}

/* Your pool has handed out these bytes of a CUDA allocation. Their uses must follow those of their last holder. */
static __inline__ void cuaudit_suballocate(const void *address, size_t bytes)
{
    cuaudit_send(CUAUDIT_SUBALLOCATE, address, bytes, NULL);
}

/* Your pool has taken them back. Work that is issued from now on must not use them. */
static __inline__ void cuaudit_subfree(const void *address)
{
    cuaudit_send(CUAUDIT_SUBFREE, address, 0, NULL);
}

/* An order that the program makes by its own means, such as a flag in device memory. These three act as an event's
 * record, wait and synchronize do. `token` is any address that names the order. The first two do nothing on a
 * stream that is being captured.
 */
static __inline__ void cuaudit_signal(const void *token, const void *stream)
{
    cuaudit_send(CUAUDIT_SIGNAL, token, 0, stream);
}

static __inline__ void cuaudit_wait(const void *token, const void *stream)
{
    cuaudit_send(CUAUDIT_WAIT, token, 0, stream);
}

static __inline__ void cuaudit_host_wait(const void *token)
{
    cuaudit_send(CUAUDIT_HOST_WAIT, token, 0, NULL);
}

/* Uses that lie within these bytes are not checked, until their allocation is freed. */
static __inline__ void cuaudit_ignore(const void *address, size_t bytes)
{
    cuaudit_send(CUAUDIT_IGNORE, address, bytes, NULL);
}

#endif
