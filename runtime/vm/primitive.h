/*
 * The user-space side of primitives. Each row of lang/primitives/ that is not KERNEL needs one function:
 *
 *     union value user_NAME(struct vm *vm, const union value *arguments)
 *
 * Arguments are borrowed, and the caller owns a string result. Without KEEPS_TOKENS, a string argument is plain
 * text: it holds no NUL, so `bytes` is a C string.
 */
#pragma once

#include "runtime/vm/vm.h"

#define DECLARE_USER(name) union value user_##name(struct vm *vm, const union value *arguments);
#define DECLARE_BOTH DECLARE_USER
#define DECLARE_EMITTED DECLARE_USER
#define DECLARE_KERNEL(name)
#define PRIMITIVE(name, places, ...) DECLARE_##places(name)
#include "lang/primitives/all.def"
#undef PRIMITIVE

/* The head of a definition, whose body may leave `vm` or `arguments` unused: USER_PRIMITIVE(pid) { ... } */
#define USER_PRIMITIVE(name) \
    union value user_##name(struct vm *vm G_GNUC_UNUSED, const union value *arguments G_GNUC_UNUSED)

#define NO_VALUE ((union value){0})

static inline union value number_value(int64_t number)
{
    return (union value){.number = number};
}

/* A copy of a C string; NULL gives "". */
union value text_value(const char *text);

/* Throws a catchable error, whatever the primitive's result type: `return vm_fail(vm, "...")`. */
union value vm_fail(struct vm *vm, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* The stacks and the target. */
const struct vm_options *vm_options(const struct vm *vm);

/* If a stack token starts at `offset` in the string, gives its final id. It takes STACK_TOKEN_SIZE bytes. */
bool string_stack_at(const struct string *string, size_t offset, uint64_t *id);
/* The string of one token. */
struct string *string_from_stack(uint64_t id);
