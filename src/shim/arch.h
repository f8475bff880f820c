/* arch.h - what the shim needs from a processor: entry stubs that keep their caller's registers intact, and
 * what a fault tells. */
#pragma once

#define THUNK_COUNT 2048
#define THUNK_BYTES 16

/* A stub's id: an entry point and its symbol version, or THUNK_FLAG and a thunk's number. */
#define VERSION_SHIFT 16
#define THUNK_FLAG 0x40000000

#ifndef __ASSEMBLER__
#include <stdint.h>
#include <ucontext.h>

#define OLDEST_GLIBC_VERSION "GLIBC_2.2.5"

enum {
    ARGUMENT_REGISTERS = 6
};

/* What a stub does next: jump to `jump` with the caller's registers and stack, or else return `value`. */
struct outcome {
    uint64_t value;
    void *jump;
};

extern const char thunks[THUNK_COUNT][THUNK_BYTES];

/* Calls `target` with the given integer registers and `words` stack words. */
uint64_t arch_call(void *target, const uint64_t registers[ARGUMENT_REGISTERS], const uint64_t *stack,
                   uint64_t words);

/* Calls `function` on the stack that ends at `context`. To an unwinder, the code at `context` is its caller. */
void arch_call_from_context(void (*function)(void *), void *argument, ucontext_t *context);

/* Every address in a stack is taken for a return address, which lies just past the instruction that is meant. */
static inline void arch_context_as_caller(ucontext_t *out, const ucontext_t *context)
{
    out->uc_mcontext = context->uc_mcontext;
    out->uc_mcontext.gregs[REG_RIP]++;
}

enum fault_kind {
    FAULT_UNKNOWN, /* gVisor does not pass the processor's error code on. */
    FAULT_READ,
    FAULT_WRITE
};

static inline enum fault_kind arch_fault_kind(const ucontext_t *context)
{
    enum {
        PAGE_FAULT_TRAP = 14,
        WRITE_BIT = 2
    };
    if (context->uc_mcontext.gregs[REG_TRAPNO] != PAGE_FAULT_TRAP)
        return FAULT_UNKNOWN;
    return context->uc_mcontext.gregs[REG_ERR] & WRITE_BIT ? FAULT_WRITE : FAULT_READ;
}

/* The stubs call these. */
struct outcome forward_stub(uint32_t id, const uint64_t registers[ARGUMENT_REGISTERS], const uint64_t *stack,
                            const void *caller);
struct outcome lookup_symbol(void *handle, const char *name, const void *caller);
#endif
