#include "runtime/stacks/names/source_map.h"

#include "lib/arena.h"
#include "runtime/stacks/names/ranges.h"

#include <dwarf.h>

enum {
    DEEPEST_NESTING = 512,
    LONGEST_REFERENCE_CHAIN = 8,
    MOST_RANGES = 1 << 24, /* in one file's lists, which any number of entries can share */
    START_SIZE = 48,
    LOWEST_CODE = 0x40, /* linkers move discarded code to 0 or 1, where the ELF header is */
};

/* A function, or one place where a function was inlined. */
struct scope {
    Dwarf_Die die;
    struct scope *outer;
    struct scopes *inlined; /* of a function, once they have been read */
    const char *name;
};

/* An inner scope comes after those around it, so that it has the greater number. */
struct scopes {
    GPtrArray *list;
    struct ranges by_address;
    uint64_t
        discarded_end; /* how far the functions that the linker discarded reach, from the start that it gave them */
};

struct unit {
    Dwarf_Die die;
    struct scopes *functions;
    bool has_nested_functions, has_lines; /* whether they have been read */
};

struct source_map {
    struct debug_info *info;
    struct texts *texts;
    struct arena *arena;
    struct ranges units_by_address; /* the value is the offset of the unit's header */
    GHashTable *units;
    bool has_scanned_units;
    size_t ranges_read;
};

enum walk {
    WALK_FUNCTIONS,
    WALK_NESTED_FUNCTIONS,
    WALK_INLINED,
};

static void add_code(struct ranges *ranges, uint64_t start, uint64_t size, uint64_t value)
{
    if (start >= LOWEST_CODE)
        ranges_add(ranges, start, size, value);
}

static bool add_code_of(struct source_map *map, struct ranges *ranges, Dwarf_Die *die, uint64_t value)
{
    size_t before = ranges->count;
    Dwarf_Addr base, start, end;
    for (ptrdiff_t next = 0;
         map->ranges_read < MOST_RANGES && (next = dwarf_ranges(die, next, &base, &start, &end)) > 0;
         map->ranges_read++)
        add_code(ranges, start, end - start, value);
    return ranges->count > before;
}

/* libdw's own reader of this index would visit every unit. */
static void read_address_index(struct source_map *map)
{
    struct elf_file *file = map->info->file;
    struct reader index = elf_file_read_section(file, elf_file_section(file, ".debug_aranges"));
    while (reader_left(&index)) {
        struct reader set = reader_part(&index, reader_unsigned(&index, 4));
        uint64_t version = reader_unsigned(&set, 2), unit = reader_unsigned(&set, 4), size = reader_unsigned(&set, 2);
        reader_bytes(&set, 4); /* padding */
        while (version == 2 && size == file->word_size && reader_left(&set)) {
            uint64_t start = reader_unsigned(&set, size);
            add_code(&map->units_by_address, start, reader_unsigned(&set, size), unit);
        }
    }
}

struct source_map *source_map_open(struct elf_file *file, const struct debug_search *search, struct texts *texts)
{
    struct debug_info *info = debug_info_open_lazily(file, search);
    if (!info)
        return NULL;
    struct arena *arena = arena_create();
    struct source_map *map = ARENA_NEW(arena, struct source_map, 1);
    *map = (struct source_map){.info = info, .texts = texts, .arena = arena, .units = g_hash_table_new(NULL, NULL)};
    read_address_index(map);
    return map;
}

void source_map_close(struct source_map *map)
{
    if (!map)
        return;
    g_hash_table_destroy(map->units);
    ranges_clear(&map->units_by_address);
    debug_info_close(map->info);
    arena_destroy(map->arena);
}

bool source_map_is_spoilt(const struct source_map *map)
{
    return map->ranges_read == MOST_RANGES || elf_file_changed(map->info->file) ||
           (map->info->shared && elf_file_changed(map->info->shared->file));
}

static bool read_unit(struct source_map *map, uint64_t offset, Dwarf_Die *die, Dwarf_Off *next)
{
    size_t header_size;
    debug_info_read_unit(map->info, ".debug_info", offset);
    return dwarf_nextcu(map->info->dwarf, offset, next, &header_size, NULL, NULL, NULL) == 0 && *next > offset &&
           dwarf_offdie(map->info->dwarf, offset + header_size, die);
}

/* Clang and Go write no address index, and a program may mix their code with GCC's. */
static void scan_units(struct source_map *map)
{
    Dwarf_Die die;
    map->has_scanned_units = true;
    for (Dwarf_Off offset = 0, next; read_unit(map, offset, &die, &next); offset = next)
        add_code_of(map, &map->units_by_address, &die, offset);
}

static struct unit *unit_at(struct source_map *map, uint64_t address)
{
    const struct range *range = ranges_find(&map->units_by_address, address);
    /* The C library's _start is in every stack, and is not worth a pass over all the units. */
    bool is_start = map->units_by_address.count && address - map->info->file->header.e_entry < START_SIZE;
    if (!range && !map->has_scanned_units && !is_start) {
        scan_units(map);
        range = ranges_find(&map->units_by_address, address);
    }
    if (!range)
        return NULL;
    struct unit *unit = g_hash_table_lookup(map->units, GSIZE_TO_POINTER(range->value));
    Dwarf_Die die;
    Dwarf_Off next;
    if (!unit && read_unit(map, range->value, &die, &next)) {
        unit = arena_copy(map->arena, &(struct unit){.die = die}, sizeof *unit);
        g_hash_table_insert(map->units, GSIZE_TO_POINTER(range->value), unit);
    }
    return unit;
}

static bool may_hold(int tag, enum walk walk)
{
    switch (tag) {
    case DW_TAG_namespace:
    case DW_TAG_module:
        return walk != WALK_INLINED;
    case DW_TAG_subprogram:
    case DW_TAG_class_type:
    case DW_TAG_structure_type:
    case DW_TAG_union_type:
    case DW_TAG_enumeration_type:
        return walk == WALK_NESTED_FUNCTIONS;
    case DW_TAG_inlined_subroutine:
    case DW_TAG_lexical_block:
    case DW_TAG_try_block:
    case DW_TAG_catch_block:
        return walk != WALK_FUNCTIONS;
    default:
        return false;
    }
}

struct walker {
    struct source_map *map;
    struct scopes *scopes;
    enum walk walk;
    const void *reached; /* only damaged DWARF leads back to an earlier entry */
};

static uint64_t discarded_end(Dwarf_Die *function)
{
    Dwarf_Addr start, end;
    return dwarf_lowpc(function, &start) == 0 && start < LOWEST_CODE && dwarf_highpc(function, &end) == 0 ? end : 0;
}

static void walk_children(struct walker *walker, Dwarf_Die *parent, struct scope *outer, unsigned depth)
{
    struct scopes *scopes = walker->scopes;
    int wanted = walker->walk == WALK_INLINED ? DW_TAG_inlined_subroutine : DW_TAG_subprogram;
    Dwarf_Die die;
    if (depth > DEEPEST_NESTING || dwarf_child(parent, &die) != 0)
        return;
    do {
        if (die.addr <= walker->reached)
            return;
        walker->reached = die.addr;
        int tag = dwarf_tag(&die);
        struct scope *scope = outer;
        if (tag == wanted && add_code_of(walker->map, &scopes->by_address, &die, scopes->list->len)) {
            scope = arena_copy(walker->map->arena, &(struct scope){.die = die, .outer = outer}, sizeof *scope);
            g_ptr_array_add(scopes->list, scope);
        } else if (tag == DW_TAG_subprogram) {
            scopes->discarded_end = MAX(scopes->discarded_end, discarded_end(&die));
        }
        if (may_hold(tag, walker->walk))
            walk_children(walker, &die, scope, depth + 1);
    } while (dwarf_siblingof(&die, &die) == 0);
}

static struct scopes *read_scopes(struct source_map *map, Dwarf_Die *parent, enum walk walk)
{
    struct scopes *scopes = ARENA_NEW(map->arena, struct scopes, 1);
    scopes->list = arena_list(map->arena);
    arena_own(map->arena, &scopes->by_address, (GDestroyNotify)ranges_clear);
    walk_children(&(struct walker){.map = map, .scopes = scopes, .walk = walk}, parent, NULL, 0);
    return scopes;
}

static const struct range *function_at(struct source_map *map, struct unit *unit, uint64_t address)
{
    if (!unit->functions)
        unit->functions = read_scopes(map, &unit->die, WALK_FUNCTIONS);
    const struct range *range = ranges_find(&unit->functions->by_address, address);
    if (range || unit->has_nested_functions)
        return range;
    /* Lambdas, say, are described inside other functions and classes, which are slow to search. */
    unit->has_nested_functions = true;
    unit->functions = read_scopes(map, &unit->die, WALK_NESTED_FUNCTIONS);
    return ranges_find(&unit->functions->by_address, address);
}

static const char *name_of(struct source_map *map, Dwarf_Die die)
{
    const char *name = NULL;
    Dwarf_Attribute attribute;
    for (unsigned i = 0; i < LONGEST_REFERENCE_CHAIN; i++) {
        if (dwarf_attr(&die, DW_AT_linkage_name, &attribute) || dwarf_attr(&die, DW_AT_MIPS_linkage_name, &attribute))
            return dwarf_formstring(&attribute);
        name = name ?: dwarf_formstring(dwarf_attr(&die, DW_AT_name, &attribute));
        if (!dwarf_attr(&die, DW_AT_abstract_origin, &attribute) && !dwarf_attr(&die, DW_AT_specification, &attribute))
            break;
        if (attribute.form == DW_FORM_ref_addr) /* into any other unit */
            debug_info_read_unit(map->info, ".debug_info", UINT64_MAX);
        if (!dwarf_formref_die(&attribute, &die))
            break;
    }
    return name;
}

bool source_map_function(struct source_map *map, uint64_t address, struct found_symbol *found)
{
    struct unit *unit = unit_at(map, address);
    const struct range *range = unit ? function_at(map, unit, address) : NULL;
    if (!range)
        return false;
    const struct scope *function = unit->functions->list->pdata[range->value];
    *found = (struct found_symbol){name_of(map, function->die), range->start, range->end - range->start};
    return found->name != NULL;
}

static struct scope *innermost_inlined(struct source_map *map, struct unit *unit, uint64_t address)
{
    const struct range *range = function_at(map, unit, address);
    if (!range)
        return NULL;
    struct scope *function = unit->functions->list->pdata[range->value];
    if (!function->inlined)
        function->inlined = read_scopes(map, &function->die, WALK_INLINED);
    range = ranges_find(&function->inlined->by_address, address);
    return range ? function->inlined->list->pdata[range->value] : NULL;
}

static uint64_t number_of(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word number;
    return dwarf_formudata(dwarf_attr(die, name, &attribute), &number) == 0 ? number : 0;
}

static struct frame_name position(struct source_map *map, struct unit *unit, const char *file, uint64_t line)
{
    if (!file || !line)
        return (struct frame_name){0};
    Dwarf_Attribute attribute;
    const char *directory = dwarf_formstring(dwarf_attr(&unit->die, DW_AT_comp_dir, &attribute));
    bool is_whole = *file == '/' || *file == '<' || !directory ||
                    (g_str_has_prefix(file, directory) && file[strlen(directory)] == '/');
    g_autofree char *whole = is_whole ? NULL : g_build_filename(directory, file, NULL);
    return (struct frame_name){.file = texts_keep(map->texts, whole ?: file), .line = (uint32_t)line};
}

static struct frame_name position_of_code(struct source_map *map, struct unit *unit, uint64_t address)
{
    /* libdw sorts the rows of discarded functions in among those of the code that has their addresses. */
    if (address < unit->functions->discarded_end)
        return (struct frame_name){0};
    if (!unit->has_lines)
        debug_info_read_unit(map->info, ".debug_line", number_of(&unit->die, DW_AT_stmt_list));
    unit->has_lines = true;
    Dwarf_Line *row = dwarf_getsrc_die(&unit->die, address);
    int line = 0;
    dwarf_lineno(row, &line);
    return position(map, unit, dwarf_linesrc(row, NULL, NULL), (uint64_t)line);
}

static struct frame_name position_of_call(struct source_map *map, struct unit *unit, struct scope *scope)
{
    Dwarf_Files *files = NULL;
    dwarf_getsrcfiles(&unit->die, &files, NULL);
    return position(map, unit, dwarf_filesrc(files, number_of(&scope->die, DW_AT_call_file), NULL, NULL),
                    number_of(&scope->die, DW_AT_call_line));
}

void source_map_frames(struct source_map *map, uint64_t address, bool with_lines, GArray *names)
{
    struct unit *unit = unit_at(map, address);
    struct scope *innermost = unit ? innermost_inlined(map, unit, address) : NULL;
    struct frame_name name = unit && with_lines ? position_of_code(map, unit, address) : (struct frame_name){0};
    for (struct scope *scope = innermost; scope; scope = scope->outer) {
        scope->name = scope->name ?: texts_keep_symbol(map->texts, name_of(map, scope->die));
        name.function = scope->name;
        if (name.function)
            g_array_append_val(names, name);
        name = with_lines ? position_of_call(map, unit, scope) : (struct frame_name){0};
    }
    g_array_append_val(names, name);
}
