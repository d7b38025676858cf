/* Types as DWARF describes them. */
#include "probes/types/binary.h"
#include "probes/types/model.h"

static const struct c_type *type_of(struct binary *binary, Dwarf_Die *holder, unsigned depth);

static enum c_kind kind_of(int tag)
{
    switch (tag) {
    case DW_TAG_base_type:
    case DW_TAG_ptr_to_member_type:
        return C_INTEGER;
    case DW_TAG_enumeration_type:
        return C_ENUM;
    case DW_TAG_pointer_type:
    case DW_TAG_reference_type:
    case DW_TAG_rvalue_reference_type:
        return C_POINTER;
    case DW_TAG_array_type:
        return C_ARRAY;
    case DW_TAG_structure_type:
    case DW_TAG_class_type:
        return C_STRUCT;
    case DW_TAG_union_type:
        return C_UNION;
    case DW_TAG_subroutine_type:
        return C_FUNCTION;
    case DW_TAG_typedef:
        return C_TYPEDEF;
    case DW_TAG_const_type:
    case DW_TAG_volatile_type:
    case DW_TAG_restrict_type:
    case DW_TAG_atomic_type:
        return C_QUALIFIER;
    default:
        return C_VOID;
    }
}

/* `context` points to the kind that is wanted; C_VOID is any. */
static bool is_of_kind(Dwarf_Die *entry, const void *context)
{
    enum c_kind wanted = *(const enum c_kind *)context, kind = kind_of(dwarf_tag(entry));
    return wanted == C_VOID ? kind != C_VOID : kind == wanted;
}

/* False for a static member, and for a virtual base class, whose place is known only at run time. */
static bool locate_member(Dwarf_Die *entry, struct c_member *member)
{
    if (entry_flag(entry, DW_AT_declaration) || entry_flag(entry, DW_AT_external))
        return false;
    Dwarf_Attribute location;
    if (dwarf_attr(entry, DW_AT_data_member_location, &location)) {
        Dwarf_Op *operations;
        size_t count;
        if (dwarf_getlocation(&location, &operations, &count) != 0 || count != 1 ||
            operations->atom != DW_OP_plus_uconst)
            return false;
        member->bit_offset = 8 * operations->number;
    }
    member->bit_size = entry_number(entry, DW_AT_bit_size, 0);
    member->bit_offset += entry_number(entry, DW_AT_data_bit_offset, 0);
    if (dwarf_hasattr(entry, DW_AT_bit_offset)) /* counted from the top of the storage unit */
        member->bit_offset += 8 * entry_number(entry, DW_AT_byte_size, c_type_resolve(member->type)->size) -
                              entry_number(entry, DW_AT_bit_offset, 0) - member->bit_size;
    return true;
}

static bool read_members(struct c_type *type, GPtrArray *members)
{
    struct binary *binary = (struct binary *)type->origin;
    Dwarf_Die entry = *(const Dwarf_Die *)type->entry;
    if (entry_flag(&entry, DW_AT_declaration) &&
        !(type->name && binary_find_entry(binary, type->name, is_of_kind, &type->kind, &entry)))
        return false;
    type->size = entry_number(&entry, DW_AT_byte_size, 0);
    FOR_EACH_CHILD (child, &entry) {
        if (dwarf_tag(&child) != DW_TAG_member && dwarf_tag(&child) != DW_TAG_inheritance)
            continue;
        struct c_member member = {.name = dwarf_diename(&child), .type = binary_type_of(binary, &child)};
        if (locate_member(&child, &member))
            g_ptr_array_add(members, arena_copy(binary->arena, &member, sizeof member));
    }
    return true;
}

/* One entry describes all the dimensions: `int m[2][3]` is two of int[3]. */
static void read_dimensions(struct types *types, Dwarf_Die *entry, struct c_type *array)
{
    enum {
        MAX_DIMENSIONS = 16
    };
    Dwarf_Die dimensions[MAX_DIMENSIONS];
    unsigned count = 0;
    FOR_EACH_CHILD (child, entry)
        if (count < MAX_DIMENSIONS && dwarf_tag(&child) == DW_TAG_subrange_type)
            dimensions[count++] = child;
    while (count--) {
        Dwarf_Die *dimension = &dimensions[count];
        array->count = entry_number(dimension, DW_AT_count, entry_number(dimension, DW_AT_upper_bound, UINT64_MAX) + 1);
        if (count) {
            struct c_type row = *array;
            row.id = (uintptr_t)dimension->addr;
            array->target = c_type_remember(types, &row);
        }
    }
}

static void read_encoding(Dwarf_Die *entry, struct c_type *type)
{
    uint64_t encoding = entry_number(entry, DW_AT_encoding, 0);
    if (encoding == DW_ATE_float || encoding == DW_ATE_complex_float)
        type->kind = C_FLOAT;
    type->is_signed = encoding == DW_ATE_signed || encoding == DW_ATE_signed_char ||
                      (!encoding && type->kind == C_ENUM && c_type_resolve(type->target)->is_signed);
}

static const struct c_type *type_from(struct binary *binary, Dwarf_Die entry, unsigned depth)
{
    entry_follow(&entry, DW_AT_signature, &entry);
    const struct c_type *known = c_type_known(binary->types, binary, (uintptr_t)entry.addr, binary->memory);
    if (known)
        return known;

    int tag = dwarf_tag(&entry);
    struct c_type type = {
        .origin = binary,
        .id = (uintptr_t)entry.addr,
        .memory = binary->memory,
        .kind = kind_of(tag),
        .name = dwarf_diename(&entry),
        .size = entry_number(&entry, DW_AT_byte_size, 0),
    };
    if (c_type_has_members(&type)) {
        type.read_members = read_members;
        type.entry = arena_copy(binary->arena, &entry, sizeof entry);
    } else if (type.kind != C_FUNCTION) {
        type.target = type_of(binary, &entry, depth + 1);
        if (type.target->depth >= MAX_TYPE_DEPTH) /* it was known already, and so did not count towards `depth` */
            type.target = c_type_void(binary->types);
        type.depth = type.target->depth + 1;
    }
    if (type.kind == C_POINTER)
        type.size = 8;
    else if (type.kind == C_QUALIFIER)
        type.name = tag == DW_TAG_const_type ? "const" : tag == DW_TAG_volatile_type ? "volatile" : NULL;
    else if (type.kind == C_ARRAY)
        read_dimensions(binary->types, &entry, &type);
    else if (type.kind == C_INTEGER || type.kind == C_ENUM)
        read_encoding(&entry, &type);
    return c_type_remember(binary->types, &type);
}

static const struct c_type *type_of(struct binary *binary, Dwarf_Die *holder, unsigned depth)
{
    Dwarf_Die entry;
    if (depth > MAX_TYPE_DEPTH || !entry_follow(holder, DW_AT_type, &entry))
        return c_type_void(binary->types);
    return type_from(binary, entry, depth);
}

const struct c_type *binary_type_of(struct binary *binary, Dwarf_Die *entry)
{
    return type_of(binary, entry, 0);
}

const struct c_type *c_type_find_in_dwarf(struct binary *binary, enum c_kind tag, const char *name)
{
    Dwarf_Die entry;
    return binary_find_entry(binary, name, is_of_kind, &tag, &entry) ? type_from(binary, entry, 0) : NULL;
}
