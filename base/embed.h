/* Puts a file into the program. */
#pragma once

/* Defines the array `name`, with a NUL after the file's bytes, and `name`_end at that NUL. */
/* NOLINTBEGIN(bugprone-macro-parentheses): the argument is a declarator */
#define NR_EMBED(name, path)                                                                       \
    __asm__(".pushsection .rodata\n.balign 16\n" #name ":\n.incbin \"" path "\"\n" #name "_end:\n" \
            ".byte 0\n.popsection");                                                               \
    extern const char name[] __attribute__((visibility("hidden"))),                                \
        name##_end[] __attribute__((visibility("hidden")))
/* NOLINTEND(bugprone-macro-parentheses) */
