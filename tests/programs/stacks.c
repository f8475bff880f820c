/* Stacks that recur, and stacks that are easily taken for one another. Before each cuCtxSynchronize it prints the
 * lines of the calls that led there, innermost first. */
#include <alloca.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/mman.h>
#include <ucontext.h>

#include "common.h"

#define OWN_FRAME __attribute__((noinline))
#define KEEP(buffer) __asm__ volatile("" : : "r"(buffer) : "memory")

enum {
    ROUNDS = 40,
    MAX_DEPTH = 64
};

static __thread volatile int lines[MAX_DEPTH], depth;
static __thread unsigned seed = 1;

#define TRACED(call) (lines[depth++] = __LINE__, (call), depth--)

static void print_lines(void)
{
    for (int i = depth; i-- > 0;)
        printf("%d%c", lines[i], i ? ' ' : '\n');
}

static OWN_FRAME void leaf(void)
{
    TRACED((cuCtxSynchronize(), print_lines()));
}

static OWN_FRAME void wander(int left);

static OWN_FRAME void with_array(int left)
{
    char array[16 + rand_r(&seed) % 3 * 16];
    KEEP(array);
    TRACED(wander(left));
}

static OWN_FRAME void aligned(int left)
{
    _Alignas(64) char array[64];
    KEEP(array);
    TRACED(wander(left));
}

static OWN_FRAME void aligned_with_array(int left)
{
    _Alignas(64) char array[64];
    KEEP(array);
    KEEP(alloca(16 + rand_r(&seed) % 2 * 64));
    TRACED(wander(left));
}

static OWN_FRAME void huge(int left)
{
    char array[300 << 10];
    KEEP(array);
    TRACED(wander(left));
}

static OWN_FRAME void twin_calls(int left)
{
    if (rand_r(&seed) % 2)
        TRACED(wander(left));
    else
        TRACED((wander(left), rand_r(&seed)));
}

static OWN_FRAME void wander(int left)
{
    static void (*const steps[])(int) = {with_array, aligned, aligned_with_array, huge, twin_calls, twin_calls};
    if (left)
        TRACED(steps[rand_r(&seed) % (sizeof steps / sizeof *steps)](left - 1));
    else
        TRACED(leaf());
}

static void random_paths(void)
{
    use_device(0);
    for (int i = 0; i < 100 * ROUNDS; i++)
        TRACED(wander(i % 4));
}

/* The two arrays add up to the same, so the leaf's frame stays in place. The word that held the inner function's
 * return address ends up in the outer array, where nothing overwrites it. */
static OWN_FRAME void inner(int bytes)
{
    char array[bytes];
    KEEP(array);
    TRACED(leaf());
}

static OWN_FRAME void aligned_inner(int bytes)
{
    _Alignas(64) char first[64];
    char array[bytes];
    KEEP(first);
    KEEP(array);
    TRACED(leaf());
}

static OWN_FRAME void outer(void (*callee)(int), int bytes, int total)
{
    char array[bytes];
    KEEP(array);
    if (bytes < total / 2)
        TRACED(callee(total - bytes));
    else
        TRACED((callee(total - bytes), rand_r(&seed)));
}

static void shifting_frames(void)
{
    use_device(0);
    for (int i = 0; i < 2 * ROUNDS; i++)
        TRACED(outer(i < ROUNDS ? inner : aligned_inner, i % 8 < 7 ? 64 : 1024 - 64, 1024));
}

static void loop(void)
{
    for (int i = 0; i < ROUNDS; i++)
        TRACED(twin_calls(0));
}

static char *map_stack(size_t bytes)
{
    return mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

static void run_coroutine(void (*function)(void), void *stack, size_t bytes)
{
    ucontext_t caller, coroutine;
    getcontext(&coroutine);
    coroutine.uc_stack = (stack_t){.ss_sp = stack, .ss_size = bytes};
    coroutine.uc_link = &caller;
    makecontext(&coroutine, function, 0);
    swapcontext(&caller, &coroutine);
}

/* Each stack ends lower than the one before, with nothing mapped above it. */
static void coroutines(void)
{
    enum {
        STACK_BYTES = 1 << 20
    };
    use_device(0);
    char *stack = map_stack(STACK_BYTES);
    for (size_t bytes = STACK_BYTES; bytes > STACK_BYTES - 5 * 65536; bytes -= 65536) {
        run_coroutine(loop, stack, bytes);
        mprotect(stack + bytes - 65536, 65536, PROT_NONE);
    }
}

static void on_signal(int number)
{
    (void)number;
    TRACED(twin_calls(0));
}

static void signal_handler(void)
{
    use_device(0);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_signal}, NULL);
    for (int i = 0; i < ROUNDS; i++) {
        TRACED(raise(SIGUSR1));
        TRACED(raise(SIGUSR1));
    }
}

static sigjmp_buf recovery;

static void on_fault(int number)
{
    (void)number;
    TRACED(leaf());
    siglongjmp(recovery, 1);
}

static OWN_FRAME volatile int *same(volatile int *pointer)
{
    __asm__ volatile("" : "+r"(pointer));
    return pointer;
}

/* The first store follows a call at once, whose return address stays beneath the frame for both. */
static OWN_FRAME void store_twice(volatile int *first, volatile int *second)
{
    TRACED(*same(first) = 1);
    TRACED(*second = 1); // NOLINT(clang-analyzer-core.NullDereference): the fault is meant.
}

static void faults(void)
{
    use_device(0);
    sigaction(SIGSEGV, &(struct sigaction){.sa_handler = on_fault}, NULL);
    static int sound;
    for (volatile int i = 0; i < ROUNDS; i++, depth = 0)
        if (!sigsetjmp(recovery, 1))
            TRACED(store_twice(i % 8 < 7 ? NULL : &sound, NULL));
}

#ifdef __x86_64__
/* Calls `function` on the stack that ends at `top`. Its unwind table leads back to the caller's stack. */
void call_on(void (*function)(void), void *top);
__asm__(".text; .type call_on, @function; call_on: .cfi_startproc\n"
        "push %rbx; .cfi_def_cfa_offset 16; .cfi_offset rbx, -16\n"
        "mov %rsp, %rbx; .cfi_def_cfa_register rbx\n"
        "mov %rsi, %rsp; call *%rdi\n"
        "mov %rbx, %rsp; .cfi_def_cfa_register rsp\n"
        "pop %rbx; .cfi_def_cfa_offset 8\n"
        "ret; .cfi_endproc");
#else
#define call_on(function, top) function() /* No other processor has memos. */
#endif

enum {
    SMALL_STACK_BYTES = 96 << 10
};
static char *small_stacks;

static void borrow_lowest_stack(void)
{
    for (int i = 0; i < ROUNDS; i++)
        TRACED(call_on(leaf, small_stacks + SMALL_STACK_BYTES));
}

/* One stack is entered from its neighbour, and again from another once the neighbour is gone. */
static void linked_stacks(void)
{
    use_device(0);
    small_stacks = map_stack(3 * SMALL_STACK_BYTES);
    for (char *parent = small_stacks + SMALL_STACK_BYTES; parent < small_stacks + 3 * SMALL_STACK_BYTES;
         parent += SMALL_STACK_BYTES) {
        run_coroutine(borrow_lowest_stack, parent, SMALL_STACK_BYTES);
        mprotect(parent, SMALL_STACK_BYTES, PROT_NONE);
    }
}

static void *run_thread(void *context)
{
    CHECK(cuCtxSetCurrent(context));
    TRACED(loop());
    return NULL;
}

/* Each gets the stack of the one before. */
static void threads(void)
{
    CUcontext context = use_device(0);
    for (int i = 0; i < 4; i++) {
        pthread_t thread;
        pthread_create(&thread, NULL, run_thread, context);
        pthread_join(thread, NULL);
    }
}

MAIN(SCENARIO(random_paths), SCENARIO(shifting_frames), SCENARIO(coroutines), SCENARIO(signal_handler),
     SCENARIO(faults), SCENARIO(linked_stacks), SCENARIO(threads))
