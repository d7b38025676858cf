/* Types as the kernel's BTF describes them. */
#include "probes/types/model.h"

#include "lib/btf.h"

static const char *name_at(const struct btf_types *btf, uint32_t offset)
{
    const char *name = btf_text(btf, offset);
    return *name ? name : NULL;
}

static bool read_members(struct c_type *type, GPtrArray *members)
{
    const struct btf_types *btf = type->origin;
    const struct btf_type *entry = btf_type_at(btf, type->id);
    if (btf_is_fwd(entry)) {
        uint32_t id = btf_find(btf, type->kind == C_UNION ? BTF_KIND_UNION : BTF_KIND_STRUCT, type->name);
        if (!id)
            return false;
        entry = btf_type_at(btf, id);
    }
    type->size = entry->size;
    for (unsigned i = 0; i < btf_vlen(entry); i++) {
        struct c_member member = {
            .name = name_at(btf, btf_members(entry)[i].name_off),
            .type = c_type_from_btf(type->types, btf, btf_members(entry)[i].type, type->memory),
            .bit_offset = btf_member_bit_offset(entry, i),
            .bit_size = btf_member_bitfield_size(entry, i),
        };
        g_ptr_array_add(members, arena_copy(type->types->arena, &member, sizeof member));
    }
    return true;
}

static void describe(struct c_type *type, const struct btf_type *entry)
{
    switch (btf_kind(entry)) {
    case BTF_KIND_INT:
        type->kind = C_INTEGER;
        type->is_signed = btf_int_encoding(entry) & BTF_INT_SIGNED;
        break;
    case BTF_KIND_FLOAT:
        type->kind = C_FLOAT;
        break;
    case BTF_KIND_ENUM:
    case BTF_KIND_ENUM64:
        type->kind = C_ENUM;
        type->is_signed = btf_kflag(entry);
        /* Older BTF has no flag for the sign. */
        for (unsigned i = 0; btf_is_enum(entry) && i < btf_vlen(entry); i++)
            type->is_signed |= btf_enum(entry)[i].val < 0 && btf_enum(entry)[i].val > -4096;
        break;
    case BTF_KIND_STRUCT:
    case BTF_KIND_UNION:
    case BTF_KIND_FWD:
        type->kind = btf_is_union(entry) || (btf_is_fwd(entry) && btf_kflag(entry)) ? C_UNION : C_STRUCT;
        type->read_members = read_members;
        break;
    case BTF_KIND_PTR:
        type->kind = C_POINTER;
        break;
    case BTF_KIND_ARRAY:
        type->kind = C_ARRAY;
        type->count = btf_array(entry)->nelems;
        break;
    case BTF_KIND_TYPEDEF:
        type->kind = C_TYPEDEF;
        break;
    case BTF_KIND_CONST:
    case BTF_KIND_VOLATILE:
    case BTF_KIND_RESTRICT:
    case BTF_KIND_TYPE_TAG:
        type->kind = C_QUALIFIER;
        type->name = btf_is_const(entry) ? "const" : btf_is_volatile(entry) ? "volatile" : NULL;
        break;
    default:
        type->kind = C_FUNCTION;
    }
}

const struct c_type *c_type_from_btf(struct types *types, const struct btf_types *btf, uint32_t id, enum memory memory)
{
    const struct btf_type *entry = btf_type_at(btf, id);
    if (btf_kind(entry) == BTF_KIND_UNKN)
        return c_type_void(types);
    const struct c_type *known = c_type_known(types, btf, id, memory);
    if (known)
        return known;

    struct c_type type = {.origin = btf, .id = id, .memory = memory, .name = name_at(btf, entry->name_off)};
    describe(&type, entry);
    if (type.kind == C_ARRAY)
        type.target = c_type_from_btf(types, btf, btf_array(entry)->type, memory);
    else if (type.kind == C_POINTER || type.kind == C_TYPEDEF || type.kind == C_QUALIFIER)
        type.target = c_type_from_btf(types, btf, entry->type, memory);
    else if (type.kind != C_FUNCTION)
        type.size = entry->size;
    if (type.kind == C_POINTER)
        type.size = 8;
    return c_type_remember(types, &type);
}

const struct c_type *c_type_find_in_btf(struct types *types, const struct btf_types *btf, enum c_kind tag,
                                        const char *name, enum memory memory)
{
    static const struct {
        enum c_kind tag;
        unsigned kind;
    } kinds[] = {
        {C_STRUCT, BTF_KIND_STRUCT}, {C_UNION, BTF_KIND_UNION}, {C_TYPEDEF, BTF_KIND_TYPEDEF},
        {C_INTEGER, BTF_KIND_INT},   {C_ENUM, BTF_KIND_ENUM},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
        uint32_t id = tag == C_VOID || tag == kinds[i].tag ? btf_find(btf, kinds[i].kind, name) : 0;
        if (id)
            return c_type_from_btf(types, btf, id, memory);
    }
    return NULL;
}
