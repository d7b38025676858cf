/*
 * The traced code's C types, from BTF or DWARF, and the script text that reads a value of one. A family says where
 * a variable is and what type it has; everything that follows the variable's name in a script is done here.
 */
#pragma once

#include "probes/probes.h"

struct btf_types;
struct c_type; /* equal types of one file have equal addresses */
struct types;

/* Cheap: nothing is read until a type is asked for. It all lives as long as the arena. */
struct types *types_create(struct arena *arena, const struct probes_options *options);

/* Whose memory a type's pointers lead into. */
enum memory {
    MEMORY_KERNEL,
    MEMORY_USER,
};

/* `btf` must outlive `types`. */
const struct c_type *c_type_from_btf(struct types *types, const struct btf_types *btf, uint32_t id, enum memory memory);
/* For a value that nothing describes. */
const struct c_type *c_type_integer(struct types *types, unsigned size, bool is_signed);

/* For -L: "struct file*", "size_t", "char const*". */
const char *c_type_name(const struct c_type *type);
/* In bytes; 0 for void. */
uint64_t c_type_size(const struct c_type *type);
/* Appends the names that can follow `->`, as strings. */
void c_type_list_members(const struct c_type *type, GPtrArray *names);

struct c_place {
    enum {
        PLACE_NOWHERE, /* `text` says why: "is optimised out here" */
        PLACE_VALUE,   /* `text` is an expression for up to 8 bytes; bits past the type's size may hold anything */
        PLACE_MEMORY,  /* `text` is an expression for the address */
        PLACE_PIECES,
    } kind;
    const char *text;
    const struct c_piece *pieces; /* from the lowest byte up */
    size_t piece_count;
};

static inline struct c_place place_nowhere(const char *why)
{
    return (struct c_place){.kind = PLACE_NOWHERE, .text = why};
}

struct c_piece {
    uint64_t size;
    struct c_place place;
};

struct c_variable {
    const char *name; /* without '$' */
    const struct c_type *type;
    struct c_place place;
};

/* Applies the target's steps, '&' and trailing '$' to the variable, as the resolver's `expand` does. */
const char *types_expand(const struct c_variable *variable, const struct target_expression *target, GError **error);
/*
 * The same for TARGET_CAST and TARGET_POINTER. A cast's module is "kernel", a kernel module, a program's path or
 * "kernel<header>", or several with ':' between them. If it names none, `default_module` is used; NULL is the kernel.
 */
const char *types_expand_cast(struct types *types, const struct target_expression *target, const char *default_module,
                              GError **error);
/* `$$parms` and its like: a string expression for "a=0x1 b=0x2", or for the pretty forms. */
const char *types_expand_list(struct types *types, const struct c_variable *variables, size_t count,
                              unsigned pretty_depth);
