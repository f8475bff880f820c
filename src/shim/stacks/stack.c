#include "shim/stacks/stack.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/paths.h"
#include "shim/core/image.h"
#include "shim/core/thread.h"
#include "shim/core/thread_sanitizer.h"
#include "shim/stacks/modules.h"
#include "shim/stacks/python/autograd.h"
#include "shim/stacks/python/interpreter.h"
#include "shim/stacks/stack_memo.h"

enum {
    MAX_FRAMES = 128,
    RECENT_KEYS = 1024,
    CACHE_SETS = 8192,
    CACHE_WAYS = 4
};

struct stack_cache {
    uint64_t recent[RECENT_KEYS]; /* Few enough to stay in the processor's cache. */
    uint64_t keys[CACHE_SETS][CACHE_WAYS];
};

struct capture {
    void *const *addresses;
    int count;
    struct stack_notes native;
    struct python_stack python;
    struct mixed_stack_record parts;
};

/* The thread's latest capture found it in Python, and not among autograd's workers. */
static THREAD_LOCAL bool may_lend;

/* Each is one block from the heap, made on first use. */
static THREAD_LOCAL struct stack_cache *sent_stacks;
static THREAD_LOCAL struct stack_memos *memos;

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

static void load_unwinder(void)
{
    /* glibc's unwinder loads libgcc at its first use, which is better done now than under a driver call. */
    void *first[1];
    libc_backtrace(first, 1);
    stack_memo_load();
    /* libunwind takes a lock in a thread's very last destructor, when ThreadSanitizer would crash on it. */
    if (has_thread_sanitizer())
        return;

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
    if (!sent_stacks)
        return false;
    uint64_t *recent = &sent_stacks->recent[key % RECENT_KEYS];
    for (int way = 0; *recent != key && way < CACHE_WAYS; way++)
        if (sent_stacks->keys[key % CACHE_SETS][way] == key)
            *recent = key;
    return *recent == key;
}

static void note_sent(uint64_t key)
{
    if (!sent_stacks && !(sent_stacks = calloc(1, sizeof *sent_stacks)))
        return;
    uint64_t *set = sent_stacks->keys[key % CACHE_SETS];
    memmove(set + 1, set, (CACHE_WAYS - 1) * sizeof *set);
    set[0] = key;
}

static void send_python_stack(struct python_stack stack, uint64_t key)
{
    if (!key || sent_lately(key))
        return;
    python_stack_send(stack, key);
    note_sent(key);
}

static void send_stack(const struct capture *capture)
{
    const struct mixed_stack_record *parts = &capture->parts;
    send_python_stack(capture->python, parts->python_key);
    bool is_mixed = parts->python_key || parts->borrowed_key;
    size_t body_bytes = is_mixed ? sizeof *parts : sizeof(struct stack_record);
    void *record = emit_reserve(body_bytes, capture->count * sizeof(uint64_t));
    if (!record)
        return;
    uint64_t *kept =
        mempcpy(record, is_mixed ? (const void *)parts : &(struct stack_record){parts->key}, body_bytes);
    size_t kept_count = 0;
    for (int i = 0; i < capture->count; i++)
        if (!image_holds(image_of_shim(), capture->addresses[i]))
            kept[kept_count++] = (uintptr_t)capture->addresses[i];
    emit_commit(is_mixed ? RECORD_MIXED_STACK : RECORD_STACK, body_bytes, kept_count * sizeof *kept);
    note_sent(parts->key);
}

static void lend_if_in_backward(struct python_stack stack)
{
    struct python_stack caller = autograd_caller(stack);
    uint64_t key = caller.frame ? python_stack_key(caller) : 0;
    if (key) {
        int saved_errno = errno;
        send_python_stack(caller, key);
        errno = saved_errno;
    }
    autograd_lend(key);
}

static struct python_stack own_python_stack(const struct interpreter *python)
{
    return (struct python_stack){python->layout, interpreter_current_frame(python)};
}

static void look_for_python(struct capture *capture, const struct interpreter *python)
{
    capture->native.python = python;
    if (!python)
        return;
    autograd_look_for_worker(capture->addresses, capture->count);
    capture->native.may_run_python = interpreter_may_be_running(python, capture->addresses, capture->count);
}

/* Returns the key of the whole stack. */
static uint64_t add_python(struct capture *capture)
{
    const struct interpreter *python = capture->native.python;
    struct mixed_stack_record *parts = &capture->parts;
    *parts = (struct mixed_stack_record){.key = capture->native.key};
    if (!python)
        return parts->key;
    if (capture->native.may_run_python)
        capture->python = own_python_stack(python);
    parts->python_key = python_stack_key(capture->python);
    if (autograd_is_worker())
        parts->borrowed_key = autograd_borrow();
    else
        lend_if_in_backward(capture->python);
    may_lend = !autograd_is_worker() && capture->python.frame;
    parts->interpreter = python->image.start;
    if (parts->python_key || parts->borrowed_key)
        parts->key = hash_pair(hash_pair(parts->key, parts->python_key), parts->borrowed_key + parts->interpreter);
    return parts->key;
}

static __attribute__((noinline)) uint64_t unwind_and_send(struct stack_place place)
{
    /* libunwind remembers frame layouts by address and cannot be told to forget. Once code that it has walked is
     * unloaded, other code may take the address, and only glibc's slower unwinder is safe. */
    int (*unwind)(void **, int) = fast_unwind && !place.generation ? fast_unwind : libc_backtrace;
    void *addresses[MAX_FRAMES];
    struct capture capture = {addresses, unwind(addresses, MAX_FRAMES)};
    if (capture.count <= 0)
        return 0;
    capture.native.key = hash_bytes(place.generation, addresses, capture.count * sizeof *addresses);
    look_for_python(&capture, interpreter_get());
    bool has_recurred = sent_lately(add_python(&capture));
    if (!has_recurred) {
        modules_note_stack(addresses, capture.count);
        /* The first call through an interpreter has a new stack, so no other needs to look for one. */
        if (!capture.native.python) {
            look_for_python(&capture, interpreter_find(addresses, capture.count));
            add_python(&capture);
        }
        send_stack(&capture);
    }
    if (!(needs_on & NEEDS_NO_STACK_MEMOS))
        stack_memo_keep(place, addresses, capture.count, capture.native, has_recurred);
    return capture.parts.key;
}

__attribute__((noinline)) uint64_t stack_capture(void)
{
    struct stack_place place = {&memos, __builtin_frame_address(0), modules_generation()};
    const struct stack_notes *known = stack_memo_recall(place);
    uint64_t key =
        known && known->python == interpreter_get() ? add_python(&(struct capture){.native = *known}) : 0;
    if (!key || !sent_lately(key))
        key = unwind_and_send(place);
    __asm__ volatile(""); /* A tail call would give up the frame that `place` names. */
    return key;
}

uint64_t stack_capture_lines(void)
{
    struct capture capture = {.native = {.python = interpreter_get(), .may_run_python = true}};
    uint64_t key = may_lend || autograd_is_worker() ? add_python(&capture) : 0;
    if (key && !sent_lately(key))
        send_stack(&capture);
    return key ? key : stack_capture();
}

uint64_t stack_capture_outside_python(void)
{
    return interpreter_get() ? 0 : stack_capture();
}

void stack_offer(void)
{
    const struct interpreter *python = interpreter_get();
    if (python && may_lend) {
        lend_if_in_backward(own_python_stack(python));
    } else if (python && !sent_stacks) {
        int saved_errno = errno;
        stack_capture();
        errno = saved_errno;
    }
}

static void thread_ends(void)
{
    free(sent_stacks);
    stack_memo_free(memos);
    sent_stacks = NULL;
    memos = NULL;
}

const struct part stacks_part = {
    .process.preparing = load_unwinder,
    .process.image_unloaded = modules_unloaded,
    .process.thread_ends = thread_ends,
    .process.forked = modules_forget_after_fork,
    .recording.exiting = modules_refresh,
};
