/* kernels.h - the kernels of the test programs, as PTX that a real GPU runs and the stand-in driver emulates by
 * name.
 *
 *   fill(u32 *out, u32 value, u32 count)                          out[i] = value
 *   _Z3addPKjS0_Pjj(const u32 *a, const u32 *b, u32 *out, u32 count)   out[i] = a[i] + b[i]
 *   scale(struct scale_arguments)                                 out[i] = in[i] * factor
 *   spin(u64 nanoseconds)                                         stays busy that long, one second at most
 *   narrow(u32 *out)                                              out[0] = 1, in blocks of up to 128 threads
 *   nothing()
 *   u32 table[64]
 *
 * i is the thread's index along x; threads at or past count do nothing. */
#pragma once
#include <stdint.h>

struct scale_arguments {
    uint32_t factor;
    uint32_t count;
    const uint32_t *in;
    uint32_t *out;
};

/* Declares the registers, leaves if the thread has no element, and puts the element's byte offset in %offset. */
#define PTX_SELECT_ELEMENT(count) \
    "    .reg .pred %idle;\n" \
    "    .reg .u32 %block, %width, %thread, %count, %value, %operand;\n" \
    "    .reg .u64 %index, %limit, %offset, %address;\n" \
    "    mov.u32 %block, %ctaid.x;\n" \
    "    mov.u32 %width, %ntid.x;\n" \
    "    mov.u32 %thread, %tid.x;\n" \
    "    cvt.u64.u32 %index, %thread;\n" \
    "    mad.wide.u32 %index, %block, %width, %index;\n" \
    "    ld.param.u32 %count, [" count "];\n" \
    "    cvt.u64.u32 %limit, %count;\n" \
    "    setp.ge.u64 %idle, %index, %limit;\n" \
    "    @%idle ret;\n" \
    "    shl.b64 %offset, %index, 2;\n"

#define PTX_ADDRESS(pointer) \
    "    ld.param.u64 %address, [" pointer "];\n" \
    "    cvta.to.global.u64 %address, %address;\n" \
    "    add.u64 %address, %address, %offset;\n"

#define PTX_LOAD(target, pointer) PTX_ADDRESS(pointer) "    ld.global.u32 " target ", [%address];\n"
#define PTX_STORE(pointer, source) PTX_ADDRESS(pointer) "    st.global.u32 [%address], " source ";\n"

/* clang-format off */
static const char kernels_ptx[] =
    ".version 7.0\n"
    ".target sm_75\n"
    ".address_size 64\n"

    ".visible .global .align 4 .u32 table[64];\n"

    ".visible .entry fill(.param .u64 out, .param .u32 value, .param .u32 count)\n"
    "{\n"
    PTX_SELECT_ELEMENT("count")
    "    ld.param.u32 %value, [value];\n"
    PTX_STORE("out", "%value")
    "    ret;\n"
    "}\n"

    ".visible .entry _Z3addPKjS0_Pjj(.param .u64 a, .param .u64 b, .param .u64 out, .param .u32 count)\n"
    "{\n"
    PTX_SELECT_ELEMENT("count")
    PTX_LOAD("%value", "a")
    PTX_LOAD("%operand", "b")
    "    add.u32 %value, %value, %operand;\n"
    PTX_STORE("out", "%value")
    "    ret;\n"
    "}\n"

    ".visible .entry scale(.param .align 8 .b8 arguments[24])\n"
    "{\n"
    PTX_SELECT_ELEMENT("arguments+4")
    PTX_LOAD("%value", "arguments+8")
    "    ld.param.u32 %operand, [arguments];\n"
    "    mul.lo.u32 %value, %value, %operand;\n"
    PTX_STORE("arguments+16", "%value")
    "    ret;\n"
    "}\n"

    ".visible .entry spin(.param .u64 nanoseconds)\n"
    "{\n"
    "    .reg .pred %early;\n"
    "    .reg .u64 %now, %deadline;\n"
    "    ld.param.u64 %deadline, [nanoseconds];\n"
    "    min.u64 %deadline, %deadline, 1000000000;\n"
    "    mov.u64 %now, %globaltimer;\n"
    "    add.u64 %deadline, %deadline, %now;\n"
    "again:\n"
    "    mov.u64 %now, %globaltimer;\n"
    "    setp.lt.u64 %early, %now, %deadline;\n"
    "    @%early bra again;\n"
    "    ret;\n"
    "}\n"

    ".visible .entry narrow(.param .u64 out)\n"
    ".maxntid 128, 1, 1\n"
    "{\n"
    "    .reg .u64 %offset, %address;\n"
    "    mov.u64 %offset, 0;\n"
    PTX_STORE("out", "1")
    "    ret;\n"
    "}\n"

    ".visible .entry nothing()\n"
    "{\n"
    "    ret;\n"
    "}\n";
/* clang-format on */
