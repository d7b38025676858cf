/* The inside of the type model: what BTF and DWARF are both turned into. */
#pragma once

#include "probes/types/types.h"

struct binary;

enum c_kind {
    C_VOID,
    C_INTEGER,
    C_FLOAT,
    C_ENUM,
    C_POINTER,
    C_ARRAY,
    C_STRUCT,
    C_UNION,
    C_FUNCTION,
    C_TYPEDEF,
    C_QUALIFIER, /* `name` is "const", "volatile", or NULL for one that is not shown */
};

enum {
    MAX_TYPE_DEPTH = 64, /* a file's types may form a loop */
};

struct c_member {
    const char *name; /* NULL for an anonymous member or a base class */
    const struct c_type *type;
    uint64_t bit_offset;
    uint32_t bit_size; /* 0 unless it is a bit field */
};

struct c_type {
    struct types *types;
    enum c_kind kind;
    enum memory memory;
    const char *name;
    uint64_t size;
    bool is_signed;
    const struct c_type *target; /* what it points to, holds or stands for */
    unsigned depth;              /* how many targets lie under a type from DWARF */
    uint64_t count;              /* of an array's elements; 0 if unknown */

    /* A structure is read only when a script looks into it. This gives its size too, if it was only declared. */
    bool (*read_members)(struct c_type *type, GPtrArray *members);
    GPtrArray *members;
    const void *origin;
    uint64_t id;
    const void *entry; /* a structure's Dwarf_Die */
};

struct types {
    struct arena *arena;
    struct probes_options options;
    GHashTable *known;    /* a set of struct c_type, by origin, id and memory */
    GHashTable *binaries; /* by device and inode */
};

/* Each type is made once: c_type_known gives NULL until c_type_remember has had one of that origin, id and memory. */
const struct c_type *c_type_known(struct types *types, const void *origin, uint64_t id, enum memory memory);
const struct c_type *c_type_remember(struct types *types, const struct c_type *type);

const struct c_type *c_type_void(struct types *types);
/* One whose variables lie in that memory. */
const struct c_type *c_type_integer_in(struct types *types, uint64_t size, bool is_signed, enum memory memory);
const struct c_type *c_type_float(struct types *types, uint64_t size, enum memory memory);
const struct c_type *c_type_pointer_to(const struct c_type *type);
/* Without its typedefs and qualifiers. */
const struct c_type *c_type_resolve(const struct c_type *type);
/* A structure's or union's struct c_member list; NULL if it is declared but defined nowhere. */
const GPtrArray *c_type_members(const struct c_type *type);
/* Looks inside anonymous members and base classes too. */
bool c_type_find_member(const struct c_type *type, const char *name, struct c_member *found);

static inline bool c_type_has_members(const struct c_type *resolved)
{
    return resolved->kind == C_STRUCT || resolved->kind == C_UNION;
}

/* `tag` is C_STRUCT, C_UNION, C_ENUM, or C_VOID for any kind. NULL if there is no such type. */
const struct c_type *c_type_find_in_btf(struct types *types, const struct btf_types *btf, enum c_kind tag,
                                        const char *name, enum memory memory);
const struct c_type *c_type_find_in_dwarf(struct binary *binary, enum c_kind tag, const char *name);
/* `name` and `module` are as a @cast has them. */
const struct c_type *c_type_find(struct types *types, const char *name, const char *module, GError **error);
