/* Where the x86-64 calling convention puts a function's parameters and its result, given their types. */
#pragma once

#include "probes/types/types.h"

enum call_rules {
    RULES_C,
    RULES_OTHER,  /* in C++ and Rust, how a structure travels depends on more than its members */
    RULES_KERNEL, /* C without floating point, so only sizes matter */
    RULES_FENTRY, /* the same, after the kernel has copied each word into one list */
};

/* A walk over the parameters, as they are at the function's first instruction. */
struct call {
    struct arena *arena;
    enum call_rules rules;
    unsigned words, vectors, stack_bytes; /* taken so far */
    bool registers_are_unknown, stack_is_unknown;
};

struct call call_start(struct arena *arena, enum call_rules rules, const struct c_type *result);
struct c_place call_next_parameter(struct call *call, const struct c_type *type);
/* Just as the function returns. */
struct c_place call_result(struct arena *arena, enum call_rules rules, const struct c_type *type);
