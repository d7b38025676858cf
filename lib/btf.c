#include "lib/btf.h"

#include "lib/reader.h"

enum {
    KIND_ENUMERATOR = BTF_KIND_UNKN, /* the index of enums by the names of their values */
    KIND_LIMIT = 32,
    NESTING_LIMIT = 32,
    VISIT_LIMIT = 1 << 16, /* members looked at in one search */
    SCANS_PER_INDEX = 10,  /* what making one costs, in searches of all records */
};

/* Open addressing, at most half full. A slot whose id is 0 is free. */
struct name_index {
    uint32_t mask;
    struct name_slot {
        uint32_t name, id;
    } slots[];
};

/* Most scripts ask for many structures, but few names of other kinds. Those get an index once it would have paid. */
struct lookup {
    uint64_t scanned; /* records */
    struct name_index *index;
};

struct btf_types {
    const struct btf_types *base;
    const uint8_t *records;
    const char *strings;
    uint32_t first_string, string_bytes;
    uint32_t first_id, count;
    uint32_t *starts;       /* of each record */
    uint8_t *kinds;         /* so that indexing one kind does not touch the others */
    struct lookup *lookups; /* by kind */
};

/* The bytes that follow a record's fixed part: so many, and so many more for each of its items. */
struct tail {
    uint8_t fixed, each, flags[2];
};

static const struct tail known_tails[] = {
    [BTF_KIND_INT] = {.fixed = sizeof(uint32_t)},
    [BTF_KIND_ARRAY] = {.fixed = sizeof(struct btf_array)},
    [BTF_KIND_STRUCT] = {.each = sizeof(struct btf_member)},
    [BTF_KIND_UNION] = {.each = sizeof(struct btf_member)},
    [BTF_KIND_ENUM] = {.each = sizeof(struct btf_enum)},
    [BTF_KIND_FUNC_PROTO] = {.each = sizeof(struct btf_param)},
    [BTF_KIND_VAR] = {.fixed = sizeof(struct btf_var)},
    [BTF_KIND_DATASEC] = {.each = sizeof(struct btf_var_secinfo)},
    [BTF_KIND_DECL_TAG] = {.fixed = sizeof(struct btf_decl_tag)},
    [BTF_KIND_ENUM64] = {.each = sizeof(struct btf_enum64)},
};

/* More than any file holds if the kind is unknown. The headers of older kernels have narrower kinds and counts. */
static uint64_t tail_size(const struct btf_type *type, struct reader layout)
{
    unsigned kind = type->info >> 24 & 0x7f, items = type->info & 0xffffff;
    const struct tail *tail = kind < G_N_ELEMENTS(known_tails) ? &known_tails[kind] : NULL;
    if (!tail) {
        reader_bytes(&layout, kind * sizeof *tail);
        tail = reader_bytes(&layout, sizeof *tail);
    }
    bool is_usable = tail && kind && kind < KIND_LIMIT && (tail->fixed | tail->each) % sizeof(uint32_t) == 0;
    return is_usable ? tail->fixed + (uint64_t)tail->each * items : UINT64_MAX;
}

static struct reader section(const void *data, size_t size, uint64_t offset, uint32_t length)
{
    struct reader file = reader_over(data, size);
    reader_bytes(&file, offset);
    return reader_part(&file, length);
}

/* Newer BTF has a struct tail for each kind, so that a reader can step over the kinds that it does not know. */
static struct reader layout_section(const struct btf_header *header, size_t size)
{
    struct reader fields = section(header, size, 0, header->hdr_len);
    reader_bytes(&fields, offsetof(struct btf_header, str_len) + sizeof header->str_len);
    uint64_t offset = reader_unsigned(&fields, sizeof(uint32_t));
    return section(header, size, header->hdr_len + offset, (uint32_t)reader_unsigned(&fields, sizeof(uint32_t)));
}

static bool scan_records(struct btf_types *types, struct reader records, struct reader layout)
{
    size_t most = reader_left(&records) / sizeof(struct btf_type);
    types->records = records.at;
    types->starts = g_new(uint32_t, most);
    types->kinds = g_new(uint8_t, most);
    while (reader_left(&records)) {
        const struct btf_type *type = reader_bytes(&records, sizeof *type);
        if (!type)
            break;
        types->starts[types->count] = (uint32_t)((const uint8_t *)type - types->records);
        types->kinds[types->count++] = btf_is_any_enum(type) ? BTF_KIND_ENUM : btf_kind(type);
        reader_bytes(&records, tail_size(type, layout));
    }
    return !records.failed;
}

struct btf_types *btf_types_create(const void *data, size_t size, const struct btf_types *base, GError **error)
{
    struct reader file = reader_over(data, size);
    const struct btf_header *header = reader_bytes(&file, sizeof *header);
    if (!header || header->magic != BTF_MAGIC || (header->hdr_len | header->type_off) % sizeof(uint32_t)) {
        fail(error, "it is not BTF");
        return NULL;
    }
    struct reader strings = section(data, size, (uint64_t)header->hdr_len + header->str_off, header->str_len);
    struct btf_types *types = g_new0(struct btf_types, 1);
    types->base = base;
    types->strings = (const char *)strings.at;
    types->string_bytes = (uint32_t)reader_left(&strings);
    types->first_string = base ? base->string_bytes : 0;
    types->first_id = base ? btf_end_id(base) : 1;
    types->lookups = g_new0(struct lookup, KIND_LIMIT);
    if (strings.failed || (types->string_bytes && types->strings[types->string_bytes - 1]) ||
        !scan_records(types, section(data, size, (uint64_t)header->hdr_len + header->type_off, header->type_len),
                      layout_section(header, size))) {
        fail(error, "it is damaged, or in a newer format");
        btf_types_destroy(types);
        return NULL;
    }
    return types;
}

void btf_types_destroy(struct btf_types *types)
{
    for (size_t kind = 0; kind < KIND_LIMIT; kind++)
        g_free(types->lookups[kind].index);
    g_free(types->lookups);
    g_free(types->starts);
    g_free(types->kinds);
    g_free(types);
}

uint32_t btf_first_id(const struct btf_types *types)
{
    return types->first_id;
}

uint32_t btf_end_id(const struct btf_types *types)
{
    return types->first_id + types->count;
}

const struct btf_type *btf_type_at(const struct btf_types *types, uint32_t id)
{
    static const struct btf_type nothing;
    if (id < types->first_id && types->base)
        types = types->base;
    uint32_t position = id - types->first_id;
    return position < types->count ? (const struct btf_type *)(types->records + types->starts[position]) : &nothing;
}

const char *btf_text(const struct btf_types *types, uint32_t offset)
{
    if (offset < types->first_string)
        types = types->base;
    offset -= types->first_string;
    return offset < types->string_bytes ? types->strings + offset : "";
}

const char *btf_name_of(const struct btf_types *types, uint32_t id)
{
    return btf_text(types, btf_type_at(types, id)->name_off);
}

static uint32_t enumerator_name(const struct btf_type *type, unsigned position)
{
    return btf_is_enum(type) ? btf_enum(type)[position].name_off : btf_enum64(type)[position].name_off;
}

static struct name_index *build_index(const struct btf_types *types, unsigned kind)
{
    g_autoptr(GArray) named = g_array_new(FALSE, FALSE, sizeof(struct name_slot));
    for (uint32_t position = 0; position < types->count; position++) {
        if (types->kinds[position] != (kind == KIND_ENUMERATOR ? BTF_KIND_ENUM : kind))
            continue;
        struct name_slot slot = {.id = types->first_id + position};
        const struct btf_type *type = btf_type_at(types, slot.id);
        for (unsigned i = 0; i < (kind == KIND_ENUMERATOR ? btf_vlen(type) : 1); i++) {
            slot.name = kind == KIND_ENUMERATOR ? enumerator_name(type, i) : type->name_off;
            if (slot.name)
                g_array_append_val(named, slot);
        }
    }
    size_t capacity = (size_t)2 << g_bit_storage(named->len);
    struct name_index *index = g_malloc0(sizeof *index + capacity * sizeof *index->slots);
    index->mask = (uint32_t)capacity - 1;
    for (guint i = 0; i < named->len; i++) {
        struct name_slot slot = g_array_index(named, struct name_slot, i);
        uint32_t at = g_str_hash(btf_text(types, slot.name));
        while (index->slots[at & index->mask].id)
            at++;
        index->slots[at & index->mask] = slot;
    }
    return index;
}

static uint32_t scan_for(const struct btf_types *types, unsigned kind, const char *name)
{
    uint32_t position = 0;
    while (position < types->count &&
           (types->kinds[position] != kind || strcmp(btf_name_of(types, types->first_id + position), name) != 0))
        position++;
    __atomic_fetch_add(&types->lookups[kind].scanned, position, __ATOMIC_RELAXED);
    return position < types->count && *name ? types->first_id + position : 0;
}

static uint32_t find_own(const struct btf_types *types, unsigned kind, const char *name)
{
    uint64_t scanned = __atomic_load_n(&types->lookups[kind].scanned, __ATOMIC_RELAXED);
    if (kind != BTF_KIND_STRUCT && kind != KIND_ENUMERATOR && scanned < (uint64_t)SCANS_PER_INDEX * types->count)
        return scan_for(types, kind, name);
    struct name_index **index = &types->lookups[kind].index;
    if (g_once_init_enter(index))
        g_once_init_leave(index, build_index(types, kind));
    for (uint32_t at = g_str_hash(name);; at++) {
        struct name_slot slot = (*index)->slots[at & (*index)->mask];
        if (!slot.id || strcmp(btf_text(types, slot.name), name) == 0)
            return slot.id;
    }
}

uint32_t btf_find(const struct btf_types *types, unsigned kind, const char *name)
{
    uint32_t id = find_own(types, kind, name);
    return id || !types->base ? id : find_own(types->base, kind, name);
}

uint32_t btf_strip(const struct btf_types *types, uint32_t id)
{
    for (int depth = 0; depth < NESTING_LIMIT; depth++) {
        const struct btf_type *type = btf_type_at(types, id);
        if (!btf_is_mod(type) && !btf_is_typedef(type))
            return id;
        id = type->type;
    }
    return 0;
}

uint32_t btf_size_of(const struct btf_types *types, uint32_t id)
{
    uint32_t elements = 1;
    for (int depth = 0; depth < NESTING_LIMIT; depth++) {
        const struct btf_type *type = btf_type_at(types, btf_strip(types, id));
        if (btf_is_ptr(type))
            return elements * (uint32_t)sizeof(void *);
        if (btf_is_int(type) || btf_is_any_enum(type) || btf_is_composite(type) || btf_is_float(type))
            return elements * type->size;
        if (!btf_is_array(type))
            break;
        elements *= btf_array(type)->nelems;
        id = btf_array(type)->type;
    }
    return 0;
}

struct member_search {
    const struct btf_types *types;
    const char *name;
    size_t length;
    unsigned visits;
};

/* Moves `field` from a structure to its member. */
static bool enter_member(struct member_search *search, struct btf_field *field, int depth)
{
    const struct btf_type *type = btf_type_at(search->types, btf_strip(search->types, field->type));
    if (!btf_is_composite(type) || depth == NESTING_LIMIT)
        return false;
    for (unsigned i = 0; i < btf_vlen(type) && search->visits++ < VISIT_LIMIT; i++) {
        const char *name = btf_text(search->types, btf_members(type)[i].name_off);
        struct btf_field member = {
            .type = btf_members(type)[i].type,
            .bit_offset = field->bit_offset + btf_member_bit_offset(type, i),
            .bit_size = btf_member_bitfield_size(type, i),
        };
        if (*name ? strncmp(name, search->name, search->length) == 0 && !name[search->length]
                  : enter_member(search, &member, depth + 1)) {
            *field = member;
            return true;
        }
    }
    return false;
}

struct btf_field btf_member(const struct btf_types *types, uint32_t structure, const char *path)
{
    struct btf_field field = {.type = structure};
    while (*path) {
        struct member_search search = {types, path, strcspn(path, "."), 0};
        if (!enter_member(&search, &field, 0))
            return (struct btf_field){0};
        path += search.length + (path[search.length] == '.');
    }
    field.found = field.type != 0;
    field.offset = field.bit_offset / 8;
    field.size = btf_size_of(types, field.type);
    return field;
}

struct btf_field btf_field(const struct btf_types *types, const char *path)
{
    size_t length = strcspn(path, ".");
    g_autofree char *name = g_strndup(path, length);
    uint32_t id = btf_find(types, BTF_KIND_STRUCT, name);
    return btf_member(types, id ? id : btf_find(types, BTF_KIND_UNION, name), path + length + (path[length] == '.'));
}

bool btf_enum_value(const struct btf_types *types, const char *enumeration, const char *name, int64_t *value)
{
    uint32_t id = enumeration ? btf_find(types, BTF_KIND_ENUM, enumeration) : btf_find(types, KIND_ENUMERATOR, name);
    const struct btf_type *type = btf_type_at(types, id);
    for (unsigned i = 0; i < btf_vlen(type); i++) {
        if (strcmp(btf_text(types, enumerator_name(type, i)), name) == 0) {
            *value = btf_is_enum(type) ? btf_enum(type)[i].val : (int64_t)btf_enum64_value(&btf_enum64(type)[i]);
            return true;
        }
    }
    return false;
}
