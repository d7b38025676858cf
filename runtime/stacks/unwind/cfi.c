/* Finds the entries of a section. */
#include "runtime/stacks/unwind/cfi_program.h"

#include <dwarf.h>

enum {
    ENCODING_FORMAT = 0x0f,
    ENCODING_BASE = 0x70,
    LONGEST_COMMON = 256, /* it is run for each function; compilers make about 20 bytes */
    BYTES_PER_ROW = 4,    /* at least, in the sections that compilers make */
};

struct entry {
    struct reader body;
    bool is_common;
    uint64_t common_offset;
};

static uint64_t offset_of(const struct cfi_section *section, const struct reader *reader)
{
    return (uint64_t)(reader->at - section->bytes.at);
}

static uint64_t read_encoded(const struct cfi_section *section, struct reader *reader, unsigned encoding)
{
    uint64_t base = 0, value;
    if ((encoding & ENCODING_BASE) == DW_EH_PE_pcrel)
        base = section->address + offset_of(section, reader);
    else if (encoding & ENCODING_BASE)
        reader->failed = true;
    unsigned size_code = encoding & (ENCODING_FORMAT & ~DW_EH_PE_signed);
    bool is_signed = encoding & DW_EH_PE_signed;
    if (size_code == DW_EH_PE_uleb128) {
        value = reader_leb128(reader, is_signed);
    } else if (size_code <= DW_EH_PE_udata8) {
        size_t size = size_code == DW_EH_PE_udata2 ? 2 : 8;
        if (size_code == DW_EH_PE_udata4 || (size_code == DW_EH_PE_absptr && section->word == 4))
            size = 4;
        value = is_signed ? (uint64_t)reader_signed(reader, size) : reader_unsigned(reader, size);
    } else {
        reader->failed = true;
        return 0;
    }
    return section->word == 4 ? (uint32_t)(base + value) : base + value;
}

static bool read_entry(const struct cfi_section *section, struct reader *reader, struct entry *entry)
{
    size_t id_size = 4;
    uint64_t length = reader_unsigned(reader, 4);
    if (length == UINT32_MAX) {
        length = reader_unsigned(reader, 8);
        id_size = section->is_debug_frame ? 8 : 4;
    }
    uint64_t id_offset = offset_of(section, reader);
    entry->body = reader_part(reader, length);
    uint64_t id = reader_unsigned(&entry->body, id_size);
    entry->is_common = id == (section->is_debug_frame ? UINT64_MAX >> (64 - 8 * id_size) : 0);
    entry->common_offset = section->is_debug_frame ? id : id_offset - id;
    return !entry->body.failed;
}

static bool read_augmentation(const struct cfi_section *section, const char *letters, struct reader data,
                              struct cfi_common *common)
{
    for (; *letters; letters++) {
        if (*letters == 'R')
            common->pointer_encoding = (uint8_t)reader_unsigned(&data, 1);
        else if (*letters == 'P')
            read_encoded(section, &data, reader_unsigned(&data, 1) & ENCODING_FORMAT);
        else if (*letters == 'L')
            reader_unsigned(&data, 1);
        else if (*letters == 'S')
            common->is_signal_frame = true;
        else
            return false;
    }
    return !data.failed;
}

static bool read_common(const struct cfi_section *section, uint64_t offset, struct cfi_common *common)
{
    struct reader reader = section->bytes;
    struct entry entry;
    reader_bytes(&reader, offset);
    if (!read_entry(section, &reader, &entry) || !entry.is_common || reader_left(&entry.body) > LONGEST_COMMON)
        return false;
    struct reader *body = &entry.body;
    uint64_t version = reader_unsigned(body, 1);
    const char *augmentation = reader_string(body);
    if (version >= 4)
        reader_bytes(body, 2); /* the sizes of an address and of a segment */
    common->code_factor = reader_leb128(body, false);
    common->data_factor = (int64_t)reader_leb128(body, true);
    common->return_register = version == 1 ? reader_unsigned(body, 1) : reader_leb128(body, false);
    if (body->failed)
        return false;
    common->has_augmentation = *augmentation == 'z';
    struct reader data = reader_part(body, common->has_augmentation ? reader_leb128(body, false) : 0);
    common->instructions = *body;
    return !body->failed && read_augmentation(section, augmentation + common->has_augmentation, data, common);
}

/* NULL if it is damaged. */
static const struct cfi_common *find_common(const struct cfi_section *section, GHashTable *commons, uint64_t offset)
{
    struct cfi_common *common = g_hash_table_lookup(commons, GSIZE_TO_POINTER(offset));
    if (common)
        return common;
    struct cfi_common parsed = {0};
    if (!read_common(section, offset, &parsed))
        return NULL;
    common = g_memdup2(&parsed, sizeof parsed);
    g_hash_table_insert(commons, GSIZE_TO_POINTER(offset), common);
    return common;
}

static bool read_function(const struct cfi_section *section, struct reader body, struct cfi_function *function)
{
    const struct cfi_common *common = function->common;
    function->start = read_encoded(section, &body, common->pointer_encoding);
    function->end = function->start + read_encoded(section, &body, common->pointer_encoding & ENCODING_FORMAT);
    if (common->has_augmentation)
        reader_bytes(&body, reader_leb128(&body, false));
    function->instructions = body;
    /* Linkers leave the entries of discarded functions at address 0. */
    return !body.failed && function->start && function->end > function->start;
}

static int compare_starts(const void *first, const void *second)
{
    uint64_t a = ((const struct cfi_function *)first)->start, b = ((const struct cfi_function *)second)->start;
    return (a > b) - (a < b);
}

GArray *cfi_rows(const struct cfi_section *section)
{
    g_autoptr(GHashTable) commons = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_autoptr(GArray) functions = g_array_new(FALSE, FALSE, sizeof(struct cfi_function));
    struct reader reader = section->bytes;
    struct entry entry;
    while (reader_left(&reader) && functions->len < MOST_ROWS && read_entry(section, &reader, &entry)) {
        struct cfi_function function = {0};
        if (!entry.is_common)
            function.common = find_common(section, commons, entry.common_offset);
        if (function.common && read_function(section, entry.body, &function))
            g_array_append_val(functions, function);
    }
    g_array_sort(functions, compare_starts);

    GArray *rows = rows_create(reader_left(&section->bytes) / BYTES_PER_ROW);
    uint64_t covered = 0;
    for (size_t i = 0; i < functions->len; i++) {
        const struct cfi_function *function = &g_array_index(functions, struct cfi_function, i);
        if (function->start < covered)
            continue;
        cfi_run(function, section->word, rows);
        rows_add(rows, function->end, rule_of_kind(RULE_NONE));
        covered = function->end;
    }
    return rows;
}

uint64_t cfi_find_eh_frame(const struct cfi_section *header)
{
    struct reader reader = header->bytes;
    uint64_t version = reader_unsigned(&reader, 1), encoding = reader_unsigned(&reader, 1);
    reader_bytes(&reader, 2); /* how its search table is encoded */
    uint64_t address = read_encoded(header, &reader, (unsigned)encoding);
    return version == 1 && !reader.failed ? address : 0;
}
