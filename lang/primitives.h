/*
 * Primitives: the operations that the library cannot write in the script language. Each is a row in a file of
 * primitives/, and a script calls row NAME as `__NAME`:
 *
 *     PRIMITIVE(NAME, PLACES, "RESULT:PARAMETERS", FLAGS, LONGEST, "documentation")
 *
 * Types are l (long), s (string) and v (none). LONGEST bounds a string result in the kernel; 0 is MAXSTRINGLEN.
 * PLACES says which functions exist:
 *
 *     USER      user_NAME, in runtime/vm/. A kernel handler that reaches it hands off.
 *     KERNEL    kernel_NAME, in runtime/bpf/. In user space it is a run-time error.
 *     BOTH      both
 *     EMITTED   user_NAME; for the kernel, the compiler emits it itself
 *
 * kernel_NAME takes at most five parameters: the program's context (with WITH_CONTEXT), the `struct hit *` (with
 * WITH_HIT or MAY_FAIL), the `struct text *` for a string result, then the arguments. The result never
 * shares memory with an argument.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum primitive_places {
    PLACES_USER,
    PLACES_KERNEL,
    PLACES_BOTH,
    PLACES_EMITTED,
};

enum primitive_flags {
    PURE = 0,
    HAS_EFFECT = 1 << 0,   /* kept when its result is unused */
    OF_EVENT = 1 << 1,     /* tells of the current event, so a hand-off carries its value along if it can */
    READS_MEMORY = 1 << 2, /* likewise, and it is a compile error if it cannot */
    MAY_FAIL = 1 << 3,     /* with a catchable error; in the kernel through hit_fail() */
    MAKES_TOKEN = 1 << 4,  /* the result may be deferred text */
    KEEPS_TOKENS = 1 << 5, /* takes deferred text as it is; all others see the text that it stands for */
    WITH_HIT = 1 << 6,
    WITH_CONTEXT = 1 << 7,
    USES_STACKS = 1 << 8,  /* needs runtime/stacks started */
    USES_TARGETS = 1 << 9, /* needs the target's descendants followed */
    MAY_END_HIT = 1 << 10, /* kernel_NAME ends the hit by returning non-zero */
};

enum primitive_id {
#define PRIMITIVE(name, ...) PRIMITIVE_##name,
#include "lang/primitives/all.def"
#undef PRIMITIVE
    PRIMITIVE_COUNT,
};

struct primitive {
    enum primitive_id id;
    const char *name; /* with its two underscores */
    enum primitive_places places;
    const char *signature;
    unsigned flags;
    uint32_t longest;
    const char *documentation;
};

extern const struct primitive primitives[PRIMITIVE_COUNT];

/* NULL if there is none. */
const struct primitive *primitive_find(const char *name);

static inline char primitive_result(const struct primitive *primitive)
{
    return primitive->signature[0];
}

static inline const char *primitive_parameters(const struct primitive *primitive)
{
    return primitive->signature + 2;
}
