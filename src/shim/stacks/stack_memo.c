#include "shim/stacks/stack_memo.h"

#include <dlfcn.h>
#include <stddef.h>
#include <string.h>
#include <sys/mman.h>
#include <unwind.h>

#include "arch/cpu.h"
#include "shim/core/image.h"
#include "shim/stacks/own_stack.h"

enum {
    SETS = 1024,
    WAYS = 8,
    ARENA_WORDS = 1 << 18,
    MISSES_BEFORE_RESTART = 1 << 20, /* Once the arena is full. Enough to pay for filling it again. */
    DISTANCE_BITS = 16
};

struct memo {
    struct stack_notes notes;
    const uintptr_t *frame;
    size_t count; /* 0 for a stack that cannot be recognized. */
    /* Each is a word's value, over its signed distance in words from the one before. */
    uint64_t checks[];
};

/* The sets hold places in the arena, newest first. 0 is none. */
struct stack_memos {
    uint32_t generation, used, misses;
    uint64_t previous_key;
    uint32_t by_previous[SETS][WAYS], by_key[SETS][WAYS];
    struct own_stack stack;
    uint64_t arena[ARENA_WORDS];
};

/* libunwind's quick way gives no frame's place, so memos are made with the compiler's unwinder.
 * Several threads may load it at once: one that waited for another could be holding the loader's lock. */
static struct {
    __typeof__(&_Unwind_Backtrace) _Atomic walk;
    __typeof__(&_Unwind_GetIPInfo) _Atomic address;
    __typeof__(&_Unwind_GetCFA) _Atomic stack_pointer;
    __typeof__(&_Unwind_GetGR) _Atomic general_register;
} libgcc;

void stack_memo_load(void)
{
    void *library = CALLS_PUSH_RETURN_ADDRESS && !libgcc.walk ? dlopen("libgcc_s.so.1", RTLD_LAZY) : NULL;
    if (library) {
        libgcc.address = libc_dlsym(library, "_Unwind_GetIPInfo");
        libgcc.stack_pointer = libc_dlsym(library, "_Unwind_GetCFA");
        libgcc.general_register = libc_dlsym(library, "_Unwind_GetGR");
        if (libgcc.address && libgcc.stack_pointer && libgcc.general_register)
            libgcc.walk = libc_dlsym(library, "_Unwind_Backtrace");
    }
    dlerror();
}

static size_t set_of(uint64_t key, const uintptr_t *frame)
{
    return ((key ^ (uintptr_t)frame) * UINT64_C(0x9e3779b97f4a7c15) >> 40) % SETS;
}

static struct memo *memo_at(struct stack_memos *memos, uint32_t place)
{
    return (struct memo *)(memos->arena + place);
}

static bool still_holds(const struct memo *memo)
{
    const uintptr_t *word = memo->frame;
    for (const uint64_t *check = memo->checks; check < memo->checks + memo->count; check++) {
        word += (int16_t)*check;
        if (*word != *check >> DISTANCE_BITS)
            return false;
    }
    return true;
}

const struct stack_notes *stack_memo_recall(struct stack_place place)
{
    struct stack_memos *memos = *place.memos;
    if (!memos || memos->generation != place.generation)
        return NULL;
    const uint32_t *set = memos->by_previous[set_of(memos->previous_key, place.frame)];
    for (int way = 0; way < WAYS && set[way]; way++) {
        const struct memo *memo = memo_at(memos, set[way]);
        if (memo->frame == place.frame && still_holds(memo)) {
            memos->previous_key = memo->notes.key;
            return &memo->notes;
        }
    }
    return NULL;
}

/* Making a memo. */

struct survey {
    struct memo *memo;
    void *const *next, *const *end; /* The return addresses that are yet to be met. */
    const uintptr_t *last_checked;
    struct own_stack stack;
    const uintptr_t *stack_pointer, *frame_pointer; /* Of the frame before. */
    const uintptr_t *saver_top;                     /* Of the frame that saved that frame pointer. */
};

static bool add_check(struct survey *survey, const uintptr_t *word)
{
    ptrdiff_t distance = word - survey->last_checked;
    survey->last_checked = word;
    survey->memo->checks[survey->memo->count++] = (uint64_t)*word << DISTANCE_BITS | (uint16_t)distance;
    return distance == (int16_t)distance && !(*word >> (64 - DISTANCE_BITS));
}

/* An address fixes the size of its frame, unless that has a frame pointer. Then the pointer is checked too. */
__attribute__((no_sanitize("address"))) static bool check_size(struct survey *survey, const uintptr_t *top)
{
    const uintptr_t *pointer = survey->frame_pointer;
    if (pointer != top - 2) {
        /* GCC realigns some frames beneath a copy of the return address, and keeps their size elsewhere. */
        bool points_into_frame = pointer >= survey->stack_pointer && pointer < top - 2;
        return !points_into_frame || (uintptr_t)pointer % sizeof *pointer || pointer[1] != top[-1];
    }
    for (int i = 0; i < SAVED_REGISTERS; i++)
        if (survey->saver_top[-2 - i] == (uintptr_t)pointer)
            return add_check(survey, &survey->saver_top[-2 - i]);
    return false;
}

/* A signal's frame, or one that switches stacks, finds its caller in ways that the checks do not cover. */
static bool is_plain_call(const struct survey *survey, const uintptr_t *top, bool interrupted)
{
    bool follows = survey->stack_pointer ? top > survey->stack_pointer && top - survey->stack_pointer < INT16_MAX
                                         : top == survey->memo->frame + 2;
    return follows && !interrupted && own_stack_holds(survey->stack, (uintptr_t)(top - 1));
}

/* Goes on only as far as both unwinders agree. */
static _Unwind_Reason_Code survey_frame(struct _Unwind_Context *context, void *data)
{
    struct survey *survey = data;
    const uintptr_t *top = (const uintptr_t *)libgcc.stack_pointer(context);
    if (!survey->stack_pointer && top <= survey->memo->frame)
        return _URC_NO_REASON;
    int interrupted;
    uintptr_t address = libgcc.address(context, &interrupted);
    if (address != (uintptr_t)*survey->next || !is_plain_call(survey, top, interrupted) || top[-1] != address ||
        (survey->stack_pointer && !check_size(survey, top)) || !add_check(survey, top - 1) ||
        ++survey->next == survey->end)
        return _URC_END_OF_STACK;
    const uintptr_t *frame_pointer = (const uintptr_t *)libgcc.general_register(context, FRAME_POINTER_REGISTER);
    if (frame_pointer != survey->frame_pointer)
        survey->saver_top = top;
    survey->frame_pointer = frame_pointer;
    survey->stack_pointer = top;
    return _URC_NO_REASON;
}

struct census {
    const struct survey *survey;
    ptrdiff_t in_images;
};

static bool count_addresses(const struct image *image, void *data)
{
    struct census *census = data;
    for (void *const *address = census->survey->next; address < census->survey->end; address++)
        census->in_images += image_holds(image, *address);
    return false;
}

static void fill(struct memo *memo, struct own_stack stack, void *const *addresses, int count)
{
    struct survey survey = {memo, addresses, addresses + count, memo->frame, stack, .frame_pointer = memo->frame};
    while (survey.next < survey.end && (uintptr_t)*survey.next != memo->frame[1])
        survey.next++;
    /* Generated code may change unnoticed, and libgcc reads the code at an address that it does not know. */
    struct census census = {&survey};
    image_each(count_addresses, &census);
    if (census.in_images && census.in_images == survey.end - survey.next)
        libgcc.walk(survey_frame, &survey);
    if (survey.next < survey.end)
        memo->count = 0;
}

static void put_first(uint32_t set[WAYS], uint32_t place)
{
    for (uint32_t carried = place, way = 0; way < WAYS && (!way || carried != place); way++) {
        uint32_t displaced = set[way];
        set[way] = carried;
        carried = displaced;
    }
}

static uint32_t find_memo(struct stack_memos *memos, uint64_t key, const uintptr_t *frame)
{
    const uint32_t *set = memos->by_key[set_of(key, frame)];
    for (int way = 0; way < WAYS && set[way]; way++)
        if (memo_at(memos, set[way])->notes.key == key && memo_at(memos, set[way])->frame == frame)
            return set[way];
    return 0;
}

static uint32_t make_memo(struct stack_memos *memos, uint64_t key, const uintptr_t *frame, void *const *addresses,
                          int count)
{
    const size_t head_words = sizeof(struct memo) / sizeof *memos->arena;
    uint32_t place = memos->used + 1;
    if (place + head_words + 2 * (size_t)count > ARENA_WORDS) {
        memos->misses++;
        return 0;
    }
    struct memo *memo = memo_at(memos, place);
    *memo = (struct memo){.frame = frame};
    fill(memo, memos->stack, addresses, count);
    memos->used += head_words + memo->count;
    put_first(memos->by_key[set_of(key, frame)], place);
    return place;
}

/* Not from the heap: freeing a block of this size would change how malloc treats the program's own. */
static struct stack_memos *map_memos(void)
{
    struct stack_memos *memos =
        mmap(NULL, sizeof *memos, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memos == MAP_FAILED)
        return NULL;
    madvise(memos, sizeof *memos, MADV_NOHUGEPAGE);
    memos->stack = own_stack_find();
    return memos;
}

void stack_memo_free(struct stack_memos *memos)
{
    if (memos)
        munmap(memos, sizeof *memos);
}

void stack_memo_keep(struct stack_place place, void *const *addresses, int count, struct stack_notes notes,
                     bool has_recurred)
{
    if (!*place.memos && has_recurred && libgcc.walk)
        *place.memos = map_memos();
    struct stack_memos *memos = *place.memos;
    if (!memos)
        return;
    if (memos->generation != place.generation || memos->misses > MISSES_BEFORE_RESTART) {
        memset(memos, 0, offsetof(struct stack_memos, stack));
        memos->generation = place.generation;
    }
    uint32_t found = find_memo(memos, notes.key, place.frame);
    if (!found && has_recurred)
        found = make_memo(memos, notes.key, place.frame, addresses, count);
    if (found) {
        memo_at(memos, found)->notes = notes;
        if (memo_at(memos, found)->count)
            put_first(memos->by_previous[set_of(memos->previous_key, place.frame)], found);
    }
    memos->previous_key = notes.key;
}
