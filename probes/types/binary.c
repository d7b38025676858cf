#include "probes/types/binary.h"

#include "lib/list.h"
#include "probes/types/model.h"

#include <sys/stat.h>
#include <unistd.h>

static struct debug_search search_of(const struct types *types)
{
    return (struct debug_search){.directories = types->options.debug_directories, .sysroot = types->options.sysroot};
}

static struct elf_file *own_file(struct arena *arena, struct elf_file *file)
{
    return file ? arena_own(arena, file, (GDestroyNotify)elf_file_release) : NULL;
}

static struct binary *new_binary(struct types *types, struct elf_file *file, const char *path, enum memory memory)
{
    struct binary *binary = ARENA_NEW(types->arena, struct binary, 1);
    *binary = (struct binary){.types = types, .arena = types->arena, .path = path, .memory = memory};
    binary->file = own_file(types->arena, file);
    return binary;
}

static char *locate(const struct types *types, const char *name)
{
    if (!strchr(name, '/')) {
        char *found = g_find_program_in_path(name);
        return found ? found : g_strdup(name);
    }
    const char *sysroot = types->options.sysroot;
    g_autofree char *inside = sysroot && *name == '/' ? g_build_filename(sysroot, name, NULL) : NULL;
    return inside && access(inside, F_OK) == 0 ? g_steal_pointer(&inside) : g_strdup(name);
}

struct binary *binary_open(struct types *types, const char *name, GError **error)
{
    g_autofree char *located = locate(types, name);
    int descriptor = safe_open(NULL, located, 0, error);
    struct stat status;
    if (descriptor < 0 || fstat(descriptor, &status) != 0)
        return NULL;
    char *identity = arena_printf(types->arena, "%ju:%ju", (uintmax_t)status.st_dev, (uintmax_t)status.st_ino);
    struct binary *binary = g_hash_table_lookup(types->binaries, identity);
    if (binary) {
        close(descriptor);
        return binary;
    }

    const char *link = arena_printf(types->arena, "/proc/self/fd/%d", descriptor);
    g_autofree char *real = g_file_read_link(link, NULL);
    const char *path = arena_strdup(types->arena, real ? real : located);
    g_autoptr(elf_file_t) file = elf_file_open(descriptor, path, error);
    if (!file)
        return NULL;
    if (file->word_size != 8) {
        fail(error, "'%s' is a 32-bit program or library, and only 64-bit ones can be probed", path);
        return NULL;
    }
    if (file->header.e_machine != EM_X86_64 || file->header.e_type == ET_REL) {
        fail(error, "'%s' is not a 64-bit x86 program or library", path);
        return NULL;
    }
    binary = new_binary(types, g_steal_pointer(&file), path, MEMORY_USER);
    binary->reachable_path = link;
    g_hash_table_insert(types->binaries, identity, binary);
    return binary;
}

struct binary *binary_of_kernel(struct types *types, GError **error)
{
    if (!g_hash_table_contains(types->binaries, "kernel")) {
        struct debug_search search = search_of(types);
        struct elf_file *file = debug_file_find_kernel(&search);
        g_hash_table_insert(types->binaries, "kernel", file ? new_binary(types, file, "kernel", MEMORY_KERNEL) : NULL);
    }
    struct binary *binary = g_hash_table_lookup(types->binaries, "kernel");
    if (!binary)
        fail(error,
             "this needs the running kernel's debuginfo: install it (on Debian, linux-image-$(uname -r)-dbg), or "
             "name the folder of its vmlinux with --debug-dir");
    return binary;
}

GArray *binary_dynamic_values(const struct binary *binary, int64_t tag)
{
    GArray *values = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    const GElf_Phdr *segment = elf_file_segment(binary->file, PT_DYNAMIC);
    if (!segment)
        return values;
    struct reader entries = elf_file_read(binary->file, segment->p_offset, segment->p_filesz);
    for (int64_t each; (each = reader_signed(&entries, 8)) != DT_NULL;) {
        uint64_t value = reader_unsigned(&entries, 8);
        if (each == tag)
            g_array_append_val(values, value);
    }
    return values;
}

/* The loader tells debuggers where its list of libraries is through a program's DT_DEBUG. */
bool binary_is_program(const struct binary *binary)
{
    g_autoptr(GArray) debug = binary_dynamic_values(binary, DT_DEBUG);
    return binary->file->header.e_type == ET_EXEC || debug->len;
}

/* The file's owner chose its links, so they are followed with that user's rights. */
static struct debug_search search_for(const struct binary *binary, struct file_view *view)
{
    struct stat status;
    *view = view_as_user(-1, fstat(binary->file->descriptor, &status) ? geteuid() : status.st_uid);
    view->has_own_files = true;
    struct debug_search search = search_of(binary->types);
    search.view = view->uid ? view : NULL;
    return search;
}

static struct elf_file *separate_debug_file(struct binary *binary)
{
    if (!binary->has_looked_for_debug_file) {
        binary->has_looked_for_debug_file = true;
        struct file_view view;
        struct debug_search search = search_for(binary, &view);
        binary->debug_file = own_file(binary->arena, debug_file_find(binary->file, &search));
    }
    return binary->debug_file;
}

Dwarf *binary_dwarf(struct binary *binary)
{
    if (!binary->has_looked_for_dwarf) {
        binary->has_looked_for_dwarf = true;
        struct file_view view;
        struct debug_search search = search_for(binary, &view);
        struct debug_info *info = debug_info_open(binary->file, &search);
        if (!info && separate_debug_file(binary))
            info = debug_info_open(binary->debug_file, &search);
        if (info)
            binary->info = arena_own(binary->arena, info, (GDestroyNotify)debug_info_close);
    }
    return binary->info ? binary->info->dwarf : NULL;
}

const GPtrArray *binary_units(struct binary *binary)
{
    if (!binary->units)
        binary->units =
            binary_dwarf(binary) ? dwarf_units(binary->arena, binary->info->dwarf) : arena_list(binary->arena);
    return binary->units;
}

struct dwarf_function *binary_function_at(struct binary *binary, uint64_t address)
{
    FOR_EACH (struct dwarf_unit *, unit, binary_units(binary)) {
        struct dwarf_function *function = dwarf_unit_function_at(unit, address);
        if (function)
            return function;
    }
    return NULL;
}

bool binary_find_entry(struct binary *binary, const char *name, entry_test *test, const void *context, Dwarf_Die *found)
{
    Dwarf *dwarf = binary_dwarf(binary);
    if (!dwarf)
        return false;
    return entry_find(dwarf, name, test, context, found) ||
           (binary->info->shared && entry_find(binary->info->shared->dwarf, name, test, context, found));
}

static void add_symbols(struct binary *binary, struct elf_file *file, uint32_t table)
{
    if (!file)
        return;
    struct elf_symbols symbols = elf_file_symbols(file, table);
    for (size_t i = 0; i < symbols.count; i++) {
        struct elf_symbol symbol;
        if (!elf_symbols_get(&symbols, i, &symbol) || symbol.section == SHN_UNDEF ||
            (symbol.type != STT_FUNC && symbol.type != STT_GNU_IFUNC && symbol.type != STT_OBJECT))
            continue;
        const char *version = strchr(symbol.name, '@');
        if (version)
            symbol.name = arena_strndup(binary->arena, symbol.name, version - symbol.name);
        g_array_append_val(binary->symbols, symbol);
    }
}

/* Among aliases, the name that a programmer would write comes first. */
static int compare_symbols(gconstpointer left, gconstpointer right)
{
    const struct elf_symbol *a = left, *b = right;
    if (a->address != b->address)
        return a->address < b->address ? -1 : 1;
    return (int)strspn(a->name, "_") - (int)strspn(b->name, "_");
}

const GArray *binary_symbols(struct binary *binary)
{
    if (!binary->symbols) {
        binary->symbols = arena_own(binary->arena, g_array_new(FALSE, FALSE, sizeof(struct elf_symbol)),
                                    (GDestroyNotify)g_array_unref);
        add_symbols(binary, binary->file, SHT_DYNSYM);
        add_symbols(binary, binary->file, SHT_SYMTAB);
        if (!elf_file_section(binary->file, ".symtab"))
            add_symbols(binary,
                        separate_debug_file(binary) ?: own_file(binary->arena, debug_file_embedded(binary->file)),
                        SHT_SYMTAB);
        g_array_sort(binary->symbols, compare_symbols);
    }
    return binary->symbols;
}

const struct elf_symbol *binary_symbol_named(struct binary *binary, const char *name)
{
    const GArray *symbols = binary_symbols(binary);
    const struct elf_symbol *found = NULL;
    for (guint i = 0; i < symbols->len; i++) {
        const struct elf_symbol *symbol = &g_array_index(symbols, struct elf_symbol, i);
        if (!g_str_equal(symbol->name, name))
            continue;
        if (found && found->address != symbol->address)
            return NULL;
        found = symbol;
    }
    return found;
}

/* Among the symbols that start last, at or before the address. */
static const struct elf_symbol *symbol_at(struct binary *binary, uint64_t address, bool is_data)
{
    enum {
        MOST_ALIASES = 256
    };
    const GArray *all = binary_symbols(binary);
    const struct elf_symbol *symbols = (const struct elf_symbol *)all->data;
    guint after = 0;
    for (guint high = all->len; after < high;) {
        guint middle = after + (high - after) / 2;
        if (symbols[middle].address <= address)
            after = middle + 1;
        else
            high = middle;
    }
    const struct elf_symbol *found = NULL;
    for (guint i = after; i-- > 0 && after - i <= MOST_ALIASES && symbols[i].address == symbols[after - 1].address;)
        if ((symbols[i].type == STT_OBJECT) == is_data && address - symbols[i].address < MAX(symbols[i].size, 1))
            found = &symbols[i];
    return found;
}

const struct elf_symbol *binary_symbol_at(struct binary *binary, uint64_t address)
{
    return symbol_at(binary, address, false);
}

const struct elf_symbol *binary_data_symbol_at(struct binary *binary, uint64_t address)
{
    return symbol_at(binary, address, true);
}

bool binary_has_code_at(const struct binary *binary, uint64_t address)
{
    for (size_t i = 0; i < binary->file->segment_count; i++) {
        const GElf_Phdr *segment = &binary->file->segments[i];
        if (segment->p_type == PT_LOAD && segment->p_flags & PF_X && address - segment->p_vaddr < segment->p_filesz)
            return true;
    }
    return false;
}

static void end_elf(void *elf)
{
    elf_end(elf);
}

static void end_frames(void *frames)
{
    dwarf_cfi_end(frames);
}

static Dwarf_CFI *exception_frames(struct binary *binary)
{
    if (!binary->has_looked_for_frames) {
        binary->has_looked_for_frames = true;
        elf_version(EV_CURRENT);
        Elf *elf = elf_memory((char *)binary->file->bytes, binary->file->size);
        binary->frames = dwarf_getcfi_elf(arena_own(binary->arena, elf, end_elf));
        arena_own(binary->arena, binary->frames, end_frames);
    }
    return binary->frames;
}

bool binary_frame_rule(struct binary *binary, uint64_t address, unsigned *register_number, int64_t *offset)
{
    g_autofree Dwarf_Frame *frame = NULL;
    if (dwarf_cfi_addrframe(exception_frames(binary), address, &frame) != 0 &&
        dwarf_cfi_addrframe(dwarf_getcfi(binary_dwarf(binary)), address, &frame) != 0)
        return false;
    Dwarf_Op *rule;
    size_t count;
    if (dwarf_frame_cfa(frame, &rule, &count) != 0 || count != 1 || rule->atom != DW_OP_bregx)
        return false;
    *register_number = rule->number;
    *offset = (int64_t)rule->number2;
    return true;
}
