/* Names for the code of one ELF file: from its symbols or its debug file's, its Go table, its stubs and its DWARF. */
#include "lib/plt_x86.h"
#include "runtime/stacks/names/go_table.h"
#include "runtime/stacks/names/origin.h"
#include "runtime/stacks/names/source_map.h"

#include <stdio.h>
#include <unistd.h>

enum {
    SLOW_BYTES = 64 << 20,
    SHOWN_CHARACTERS = 40,
};

struct file_origin {
    struct origin origin;
    const struct held_file *held;
    struct file_view view;
    struct debug_search search;
    bool has_opened, has_opened_dwarf, is_go;
    struct elf_file *file;
    struct elf_file *debug; /* its separate debug file, or NULL */
    struct elf_file *named; /* whichever has the best symbol table */
    const char *build_id;
    struct symbols *symbols;
    struct go_table go;
    struct source_map *sources;
};

static void close_origin(void *object)
{
    struct file_origin *self = object;
    source_map_close(self->sources);
    symbols_destroy(self->symbols);
    elf_file_release(self->named);
    elf_file_release(self->debug);
    elf_file_release(self->file);
}

/* True if a line was shown, which end_progress then takes away. */
static bool show_progress(const struct file_origin *self)
{
    if ((self->origin.naming->bytes_opened < SLOW_BYTES && !self->search.debuginfod) || !isatty(STDERR_FILENO))
        return false;
    g_autofree char *name = g_path_get_basename(self->origin.label);
    g_autofree char *start = g_utf8_substring(name, 0, MIN(g_utf8_strlen(name, -1), SHOWN_CHARACTERS));
    fprintf(stderr, "stacktap: reading the symbols of %s...", start);
    return true;
}

static void end_progress(bool is_shown)
{
    if (is_shown)
        fputs("\r\033[K", stderr);
}

static bool has_full_symbols(struct elf_file *file)
{
    return file && elf_file_symbols(file, SHT_SYMTAB).count;
}

static void open_symbols(struct file_origin *self)
{
    struct naming *naming = self->origin.naming;
    self->has_opened = true;
    int descriptor = held_file_open(self->held, NULL);
    self->file = descriptor < 0 ? NULL : elf_file_open(descriptor, self->held->path, NULL);
    if (!self->file || !elf_file_freeze(self->file)) {
        g_clear_pointer(&self->file, elf_file_release);
        return;
    }
    naming->bytes_opened += self->file->size;
    bool is_shown = show_progress(self);
    self->build_id = texts_keep(self->origin.texts, self->file->build_id);
    if (!has_full_symbols(self->file) || !elf_file_section(self->file, ".debug_info"))
        self->debug = debug_file_find(self->file, &self->search);
    if (self->debug) {
        elf_file_freeze(self->debug);
        naming->bytes_opened += self->debug->size;
    }
    if (has_full_symbols(self->debug))
        self->named = elf_file_retain(self->debug);
    else if (has_full_symbols(self->file) || !(self->named = debug_file_embedded(self->file)))
        self->named = elf_file_retain(self->file);
    self->symbols = symbols_create(self->file, self->named);
    self->is_go = go_table_open(&self->go, self->file);
    end_progress(is_shown);
}

static struct source_map *sources_of(struct file_origin *self)
{
    if (!self->has_opened_dwarf) {
        struct elf_file *file = self->debug && !elf_file_section(self->file, ".debug_info") ? self->debug : self->file;
        bool is_shown = elf_file_section(file, ".debug_info") && show_progress(self);
        self->has_opened_dwarf = true;
        self->sources = source_map_open(file, &self->search, self->origin.texts);
        end_progress(is_shown);
    }
    return self->sources;
}

static const char *find_function(struct file_origin *self, uint64_t address, struct found_symbol *symbol)
{
    struct texts *texts = self->origin.texts;
    if (symbols_find(self->symbols, address, symbol))
        return texts_keep_symbol(texts, symbol->name);
    if (self->is_go && go_table_find(&self->go, address, symbol))
        return texts_keep(texts, symbol->name);
    if (self->named == self->debug || !sources_of(self) || !source_map_function(self->sources, address, symbol))
        return NULL;
    const char *name = texts_keep_symbol(texts, symbol->name);
    return source_map_is_spoilt(self->sources) ? NULL : name;
}

static const char *find_stub(struct file_origin *self, const struct plt_stub *stub, struct found_symbol *symbol)
{
    struct texts *texts = self->origin.texts;
    const char *target = stub->import ?: symbols_resolved_by(self->symbols, stub->resolver);
    g_autofree char *name = target ? g_strconcat(texts_keep_symbol(texts, target), "@plt", NULL) : NULL;
    *symbol = (struct found_symbol){.address = stub->address, .size = stub->size};
    return texts_keep(texts, name);
}

static void describe_symbol(struct file_origin *self, struct place *place, uint64_t address)
{
    struct found_symbol symbol;
    struct plt_stub stub;
    bool is_stub = plt_stub_at(self->file, address, &stub);
    const char *name = is_stub ? find_stub(self, &stub, &symbol) : find_function(self, address, &symbol);
    if (elf_file_changed(self->file) || (self->named != self->file && elf_file_changed(self->named)))
        place->gap = GAP_FILE_LOST;
    else if (name)
        place_set_function(place, (struct frame_name){.function = name}, &symbol, address);
    else if (!strcmp(self->held->path, "[vdso]") || is_stub)
        place->gap = GAP_NONE; /* there is nothing to install */
    else
        place->gap = has_full_symbols(self->named) ? GAP_NO_SYMBOL : GAP_STRIPPED;
}

static void describe_source(struct file_origin *self, struct place *place, uint64_t address, bool with_lines)
{
    g_autoptr(GArray) names = g_array_new(FALSE, FALSE, sizeof(struct frame_name));
    if (plt_stub_at(self->file, address, &(struct plt_stub){0}))
        return;
    if (sources_of(self)) {
        source_map_frames(self->sources, address, with_lines, names);
    } else if (self->is_go) {
        go_table_frames(&self->go, address, names);
        for (guint i = 0; i < names->len; i++) {
            struct frame_name *name = &g_array_index(names, struct frame_name, i);
            name->function = texts_keep(self->origin.texts, name->function);
            name->file = texts_keep(self->origin.texts, name->file);
        }
    }
    if (!names->len || (self->sources ? source_map_is_spoilt(self->sources) : elf_file_changed(self->file)))
        return;
    g_array_index(names, struct frame_name, names->len - 1).function =
        place->known.names[place->known.name_count - 1].function;
    place->known.names = arena_copy(self->origin.arena, names->data, names->len * sizeof(struct frame_name));
    place->known.name_count = names->len;
}

static void describe(struct origin *origin, struct place *place, enum detail detail)
{
    struct file_origin *self = (struct file_origin *)origin;
    if (!self->has_opened)
        open_symbols(self);
    uint64_t address;
    bool is_loaded = self->file && elf_file_offset_to_address(self->file, place_lookup_position(place), &address);
    if (place->detail == DETAIL_NONE) {
        place->known = (struct code_place){.kind = FRAME_USER, .build_id = self->build_id};
        place->known.module = *origin->label ? origin->label : "<unknown>";
        place->known.module_offset = place->key.position;
        place->gap = self->file ? GAP_NO_SYMBOL : GAP_FILE_LOST;
        if (is_loaded)
            describe_symbol(self, place, address);
    }
    if (is_loaded && detail > DETAIL_SYMBOL && place->known.name_count)
        describe_source(self, place, address, detail == DETAIL_LINES);
    place->detail = detail;
}

static bool read_code(struct origin *origin, const struct place_key *start, uint64_t size, struct function_code *code)
{
    struct elf_file *file = ((struct file_origin *)origin)->file;
    struct reader bytes = elf_file_read(file, start->position, size);
    if (bytes.failed || !elf_file_offset_to_address(file, start->position, &code->address))
        return false;
    code->bytes = arena_copy(origin->arena, bytes.at, size);
    code->is_32_bit = file->header.e_machine == EM_386;
    code->user = ((struct file_origin *)origin)->held->user;
    return !elf_file_changed(file);
}

struct origin *file_origin_create(struct naming *naming, const struct held_file *file)
{
    struct file_origin *self = origin_create(naming, sizeof *self, close_origin);
    self->origin.label = texts_keep(self->origin.texts, file->path);
    self->origin.describe = describe;
    self->origin.read_code = read_code;
    self->held = file;
    self->view = view_as_user(file->root, file->user);
    self->search = naming->search;
    self->search.view = &self->view;
    return &self->origin;
}
