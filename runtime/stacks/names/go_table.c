#include "runtime/stacks/names/go_table.h"

enum {
    /* Words of the runtime's record of a module, which starts with two pointers into the table. */
    MODULE_TEXT = 22,
    MODULE_DATA_18 = 38,
    MODULE_DATA_20 = 40,
    /* Of a function's other steps and data. */
    STEPS_INLINED = 2,
    DATA_INLINED = 3,
    DEEPEST_INLINING = 256,
};

static struct reader from(struct reader bytes, uint64_t offset)
{
    reader_bytes(&bytes, offset);
    return bytes;
}

static uint64_t number_at(struct reader bytes, uint64_t index, size_t size)
{
    reader_bytes(&bytes, index * size);
    return reader_unsigned(&bytes, size);
}

static const char *string_at(struct reader bytes, uint64_t offset)
{
    reader_bytes(&bytes, offset);
    return reader_string(&bytes);
}

static unsigned version_of(uint64_t magic)
{
    return magic == 0xfffffffb ? 2 : magic == 0xfffffffa ? 16 : magic == 0xfffffff0 ? 18 : magic == 0xfffffff1 ? 20 : 0;
}

bool go_table_parse(struct go_table *table, struct reader bytes)
{
    struct reader header = bytes;
    *table = (struct go_table){.version = version_of(reader_unsigned(&header, 6))};
    table->quantum = reader_unsigned(&header, 1);
    size_t word = table->word_size = reader_unsigned(&header, 1);
    if (!table->version || !table->quantum || (word != 4 && word != 8))
        return false;
    table->field_size = table->version >= 18 ? 4 : word;
    table->function_count = (uint32_t)reader_unsigned(&header, word);
    if (table->version == 2) {
        table->functions = table->names = table->files = table->steps = bytes;
        table->index = header;
        table->units = from(bytes, number_at(from(header, (2 * table->function_count + 1) * word), 0, 4));
    } else {
        reader_bytes(&header, word); /* the number of files */
        table->text_start = table->version >= 18 ? reader_unsigned(&header, word) : 0;
        struct reader *parts[] = {&table->names, &table->units, &table->files, &table->steps, &table->functions};
        for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
            *parts[i] = from(bytes, reader_unsigned(&header, word));
        table->index = table->functions;
    }
    return !header.failed && reader_left(&table->index) / table->field_size > 2 * table->function_count;
}

static struct reader find_module(const struct go_table *table, uint64_t address, const uint8_t *start)
{
    const struct elf_file *file = table->file;
    size_t word = table->word_size;
    uint64_t names = address + (uint64_t)(table->names.at - start);
    for (size_t i = 0; i < file->segment_count; i++) {
        const GElf_Phdr *segment = &file->segments[i];
        if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_W))
            continue;
        struct reader data = from(elf_file_read_at(file, segment->p_vaddr), -segment->p_vaddr % word);
        for (; !data.failed; reader_bytes(&data, word))
            if (number_at(data, 0, word) == address && number_at(data, 1, word) == names)
                return data;
    }
    return (struct reader){.failed = true};
}

static bool open_at(struct go_table *table, const struct elf_file *file, uint64_t address)
{
    struct reader bytes = elf_file_read_at(file, address);
    if (!go_table_parse(table, bytes))
        return false;
    table->file = file;
    if (table->version < 18)
        return true;
    struct reader module = find_module(table, address, bytes.at);
    table->data_start = number_at(module, table->version >= 20 ? MODULE_DATA_20 : MODULE_DATA_18, table->word_size);
    /* From Go 1.26 the table does not say where the code starts, and with C linked in, it is not where .text does. */
    table->text_start = table->text_start ?: number_at(module, MODULE_TEXT, table->word_size);
    return table->text_start != 0;
}

bool go_table_open(struct go_table *table, struct elf_file *file)
{
    const struct elf_section *section =
        elf_file_section(file, ".gopclntab") ?: elf_file_section(file, ".data.rel.ro.gopclntab");
    if (section)
        return open_at(table, file, section->header.sh_addr);
    /* A C linker merges it into the other relocated constants. */
    section = elf_file_section(file, ".go.buildinfo") ? elf_file_section(file, ".data.rel.ro") : NULL;
    struct reader constants = elf_file_read_section(file, section);
    for (uint64_t offset = 0; section && !constants.failed; offset += 8)
        if (version_of(reader_unsigned(&constants, 8) << 16 >> 16) &&
            open_at(table, file, section->header.sh_addr + offset))
            return true;
    return false;
}

static struct go_steps steps_at(const struct go_table *table, uint64_t offset)
{
    return (struct go_steps){from(table->steps, offset ?: UINT64_MAX), table->quantum, 0, -1};
}

bool go_table_function(const struct go_table *table, uint64_t index, struct go_function *function)
{
    struct reader record = from(table->functions, number_at(table->index, 2 * index + 1, table->field_size));
    function->entry = table->text_start + reader_unsigned(&record, table->field_size);
    function->name = string_at(table->names, reader_unsigned(&record, 4));
    reader_bytes(&record, 8);
    function->frame_sizes = steps_at(table, reader_unsigned(&record, 4));
    function->files = steps_at(table, reader_unsigned(&record, 4));
    function->lines = steps_at(table, reader_unsigned(&record, 4));
    function->rest = record;
    function->unit = table->version >= 16 ? number_at(record, 1, 4) : 0;
    function->flags = table->version >= 18 ? (uint8_t)number_at(record, table->version >= 20 ? 13 : 9, 1) : 0;
    return index < table->function_count && !record.failed && function->name;
}

bool go_steps_next(struct go_steps *steps)
{
    uint32_t change = (uint32_t)reader_leb128(&steps->bytes, false);
    if (steps->bytes.failed || (!change && steps->end))
        return false;
    steps->value = (int32_t)((uint32_t)steps->value + ((change >> 1) ^ -(change & 1)));
    steps->end += reader_leb128(&steps->bytes, false) * steps->quantum;
    return true;
}

static bool find_function(const struct go_table *table, uint64_t address, struct go_function *function)
{
    uint64_t low = 0, high = table->function_count;
    while (low < high) {
        uint64_t middle = (low + high) / 2;
        if (table->text_start + number_at(table->index, 2 * middle, table->field_size) <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low && go_table_function(table, low - 1, function) && function->entry <= address;
}

/* -1 past the end. */
static int32_t value_at(struct go_steps *steps, uint64_t offset)
{
    while (go_steps_next(steps))
        if (offset < steps->end)
            return steps->value;
    return -1;
}

bool go_table_find(const struct go_table *table, uint64_t address, struct found_symbol *found)
{
    struct go_function function;
    if (!find_function(table, address, &function))
        return false;
    value_at(&function.frame_sizes, UINT64_MAX); /* which end where the code does, before its padding */
    *found = (struct found_symbol){function.name, function.entry, function.frame_sizes.end};
    return address - found->address < found->size;
}

static struct frame_name position_at(const struct go_table *table, struct go_function function, uint64_t offset)
{
    int32_t number = value_at(&function.files, offset), line = value_at(&function.lines, offset);
    if (number < 0 || line <= 0)
        return (struct frame_name){0};
    const char *file = string_at(table->files, number_at(table->units, function.unit + (uint64_t)number, 4));
    return (struct frame_name){.file = file, .line = file ? (uint32_t)line : 0};
}

/* The list of a function's inlined calls, and the steps that index it. */
static struct reader inlined_calls(const struct go_table *table, struct reader rest, struct go_steps *index)
{
    uint64_t step_count = reader_unsigned(&rest, 4);
    reader_bytes(&rest, table->version >= 20 ? 11 : 7);
    uint64_t data_count = reader_unsigned(&rest, 1);
    *index = steps_at(table, number_at(rest, STEPS_INLINED, 4));
    reader_bytes(&rest, step_count * 4);
    if (table->version < 16 || !table->file || step_count <= STEPS_INLINED || data_count <= DATA_INLINED ||
        (table->version >= 18 && !table->data_start))
        return (struct reader){.failed = true};
    reader_bytes(&rest, (size_t)(table->functions.at - rest.at) % table->field_size);
    return elf_file_read_at(table->file, table->data_start + number_at(rest, DATA_INLINED, table->field_size));
}

void go_table_frames(const struct go_table *table, uint64_t address, GArray *names)
{
    struct go_function function;
    if (!find_function(table, address, &function))
        return;
    struct go_steps index;
    struct reader calls = inlined_calls(table, function.rest, &index);
    for (uint64_t offset = address - function.entry, depth = 0; depth < DEEPEST_INLINING; depth++) {
        struct frame_name name = position_at(table, function, offset);
        struct go_steps steps = index;
        int32_t number = calls.failed ? -1 : value_at(&steps, offset);
        name.function = function.name;
        if (number < 0) {
            g_array_append_val(names, name);
            return;
        }
        struct reader call = from(calls, table->version >= 20 ? 16 * (uint64_t)number + 4 : 20 * (uint64_t)number + 12);
        uint64_t text = reader_unsigned(&call, 4);
        offset = reader_unsigned(&call, 4);
        name.function = string_at(table->names, text);
        /* A later Go may move these lists, and what is read in their place will hardly point to the start of a name. */
        if (call.failed || !name.function || (text && number_at(table->names, text - 1, 1)))
            break;
        g_array_append_val(names, name);
    }
    g_array_set_size(names, 0);
}
