#include "probes/types/model.h"

#include "lib/list.h"

enum {
    MAX_MEMBERS_SEARCHED = 1 << 20,
};

static guint hash_type(gconstpointer key)
{
    const struct c_type *type = key;
    return g_direct_hash(type->origin) * 31 + g_int64_hash(&type->id);
}

static gboolean same_type(gconstpointer left, gconstpointer right)
{
    const struct c_type *a = left, *b = right;
    return a->origin == b->origin && a->id == b->id && a->memory == b->memory;
}

struct types *types_create(struct arena *arena, const struct probes_options *options)
{
    struct types *types = ARENA_NEW(arena, struct types, 1);
    types->arena = arena;
    types->options = *options;
    types->known = arena_own(arena, g_hash_table_new(hash_type, same_type), (GDestroyNotify)g_hash_table_unref);
    types->binaries = arena_own(arena, g_hash_table_new(g_str_hash, g_str_equal), (GDestroyNotify)g_hash_table_unref);
    return types;
}

const struct c_type *c_type_known(struct types *types, const void *origin, uint64_t id, enum memory memory)
{
    return g_hash_table_lookup(types->known, &(struct c_type){.origin = origin, .id = id, .memory = memory});
}

const struct c_type *c_type_remember(struct types *types, const struct c_type *type)
{
    struct c_type *kept = g_hash_table_lookup(types->known, type);
    if (!kept) {
        kept = arena_copy(types->arena, type, sizeof *type);
        kept->types = types;
        g_hash_table_add(types->known, kept);
    }
    return kept;
}

const struct c_type *c_type_void(struct types *types)
{
    return c_type_remember(types, &(struct c_type){.kind = C_VOID, .name = "void"});
}

const struct c_type *c_type_integer_in(struct types *types, uint64_t size, bool is_signed, enum memory memory)
{
    static const char *const names[][2] = {
        [1] = {"uint8_t", "int8_t"},
        [2] = {"unsigned short", "short"},
        [4] = {"unsigned int", "int"},
        [8] = {"unsigned long", "long"},
    };
    const char *name = size < G_N_ELEMENTS(names) ? names[size][is_signed] : NULL;
    struct c_type type = {.kind = C_INTEGER, .memory = memory, .name = name, .size = size, .is_signed = is_signed};
    type.origin = names;
    type.id = 2 * size + is_signed;
    return c_type_remember(types, &type);
}

const struct c_type *c_type_integer(struct types *types, unsigned size, bool is_signed)
{
    return c_type_integer_in(types, size, is_signed, MEMORY_KERNEL);
}

const struct c_type *c_type_float(struct types *types, uint64_t size, enum memory memory)
{
    const char *name = size == 4 ? "float" : "double";
    return c_type_remember(types,
                           &(struct c_type){.kind = C_FLOAT, .memory = memory, .name = name, .size = size, .id = size});
}

const struct c_type *c_type_pointer_to(const struct c_type *type)
{
    struct c_type pointer = {.kind = C_POINTER, .memory = type->memory, .size = 8, .target = type, .origin = type};
    return c_type_remember(type->types, &pointer);
}

const struct c_type *c_type_resolve(const struct c_type *type)
{
    while (type->kind == C_TYPEDEF || type->kind == C_QUALIFIER)
        type = type->target;
    return type;
}

const GPtrArray *c_type_members(const struct c_type *type)
{
    struct c_type *unread = (struct c_type *)type;
    if (unread->read_members) {
        GPtrArray *members = arena_list(type->types->arena);
        if (unread->read_members(unread, members))
            unread->members = members;
        unread->read_members = NULL;
    }
    return type->members;
}

uint64_t c_type_size(const struct c_type *type)
{
    type = c_type_resolve(type);
    if (type->kind == C_ARRAY)
        return type->count * c_type_size(type->target);
    if (!type->size)
        c_type_members(type);
    return type->size;
}

static const char *tagged_name(const struct c_type *type, const char *tag)
{
    return arena_printf(type->types->arena, "%s %s", tag, type->name ? type->name : "{...}");
}

const char *c_type_name(const struct c_type *type)
{
    struct arena *arena = type->types->arena;
    switch (type->kind) {
    case C_STRUCT:
        return tagged_name(type, "struct");
    case C_UNION:
        return tagged_name(type, "union");
    case C_ENUM:
        return tagged_name(type, "enum");
    case C_POINTER:
        return arena_printf(arena, "%s*", c_type_name(type->target));
    case C_ARRAY:
        return arena_printf(arena, "%s[]", c_type_name(type->target));
    case C_FUNCTION:
        return "function";
    case C_QUALIFIER:
        if (!type->name)
            return c_type_name(type->target);
        return arena_printf(arena, "%s %s", c_type_name(type->target), type->name);
    default:
        return type->name ? type->name : "?";
    }
}

struct member_search {
    const char *name; /* NULL to list them all */
    struct c_member found;
    GPtrArray *names;
    unsigned budget;
};

/* A type's own members hide those of its base classes, so they are looked at first. */
static bool search_members(const struct c_type *type, uint64_t bit_offset, unsigned depth, struct member_search *search)
{
    const GPtrArray *members = c_type_members(c_type_resolve(type));
    if (!members || depth > MAX_TYPE_DEPTH || search->budget < members->len)
        return false;
    search->budget -= members->len;
    FOR_EACH (const struct c_member *, member, members) {
        if (member->name && !search->name)
            g_ptr_array_add(search->names, (char *)member->name);
        else if (member->name && g_str_equal(member->name, search->name)) {
            search->found = *member;
            search->found.bit_offset += bit_offset;
            return true;
        }
    }
    FOR_EACH (const struct c_member *, member, members)
        if (!member->name && search_members(member->type, bit_offset + member->bit_offset, depth + 1, search))
            return true;
    return false;
}

bool c_type_find_member(const struct c_type *type, const char *name, struct c_member *found)
{
    struct member_search search = {.name = name, .budget = MAX_MEMBERS_SEARCHED};
    bool exists = search_members(type, 0, 0, &search);
    *found = search.found;
    return exists;
}

void c_type_list_members(const struct c_type *type, GPtrArray *names)
{
    type = c_type_resolve(type);
    if (type->kind == C_POINTER || type->kind == C_ARRAY)
        type = type->target;
    search_members(type, 0, 0, &(struct member_search){.names = names, .budget = MAX_MEMBERS_SEARCHED});
}
