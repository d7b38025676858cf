/* Names for system calls and for the constants in their arguments. Compiled for the kernel and for user space. */
#pragma once

#include <linux/types.h>
#include <stdbool.h>

enum {
    NAME_WORDS = 4,
    NAMES_LONGEST = 256, /* as lang/primitives/linux.def says */
};

union short_name {
    struct {
        char bytes[8 * NAME_WORDS - 1];
        __u8 length;
    };
    __u64 words[NAME_WORDS];
};

#define SHORT_NAME(text)           \
    {                              \
        {                          \
            text, sizeof(text) - 1 \
        }                          \
    }

static const union short_name syscall_names[] = {
#define SYSCALL(number, name, ...) [number] = SHORT_NAME(#name),
#include "probes/syscalls/x86_64.def"
#undef SYSCALL
};

#define VALUE(name, value) FIELD(name, value, -1)
#define FLAG(name, bits) FIELD(name, bits, bits)

static const struct constant {
    union short_name name;
    __u32 bits, mask;
} constants[] = {
#define SET(name)
#define FIELD(name, bits, mask) {SHORT_NAME(name), (__u32)(bits), (__u32)(mask)},
#include "probes/syscalls/constants.def"
#undef SET
#undef FIELD
};

/* Numbers the rows, so that FIRST_OF_x is where set x starts. */
#define PASTE(left, right) left##right
#define ROW(number) PASTE(CONSTANT_ROW_, number)
enum {
#define SET(name) FIRST_OF_##name, BEFORE_##name = FIRST_OF_##name - 1,
#define FIELD(...) ROW(__COUNTER__),
#include "probes/syscalls/constants.def"
#undef SET
#undef FIELD
    CONSTANT_COUNT,
};

static const __u16 set_starts[] = {
#define SET(name) FIRST_OF_##name,
#define FIELD(...)
#include "probes/syscalls/constants.def"
#undef SET
#undef FIELD
    CONSTANT_COUNT,
};

enum {
    SYSCALL_NAME_COUNT = sizeof syscall_names / sizeof *syscall_names,
    SET_COUNT = sizeof set_starts / sizeof *set_starts - 1,
};

/* Whether the constant is part of the value, in bits that are still `unnamed`; if so they no longer are. */
static inline bool constant_take(const struct constant *constant, __u32 value, __u32 *unnamed)
{
    if ((value & constant->mask) != constant->bits || (*unnamed & constant->mask) != constant->mask)
        return false;
    *unnamed &= ~constant->mask;
    return true;
}
