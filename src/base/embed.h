/* embed.h - puts a file that the build has made into the program, as the array `name`, with a 0 after it. */
#pragma once

#define EMBED_FILE(name, file) \
    __asm__(".pushsection .rodata\n.balign 16\n.globl " #name "\n.hidden " #name "\n" #name ":\n.incbin \"" file \
            "\"\n.byte 0\n.popsection")
