/*
 * Names for kernel addresses. The kernel is asked for each, through a BPF program that prints it with "%pS": that
 * takes microseconds where /proc/kallsyms takes tens of milliseconds, has exact sizes, and knows the modules and BPF
 * programs that were loaded a moment ago. Those can leave and others take their addresses, so the answers are kept with
 * their times, and a frame is named only by code that was there when its stack was first seen.
 */
#include "lib/clock.h"
#include "lib/kallsyms.h"
#include "runtime/stacks/names/origin.h"
#include "runtime/stacks/names/source_map.h"

#include <bpf/bpf.h>
#include <unistd.h>

enum {
    ANSWER_SIZE = 1024,
};

#define NEVER UINT64_MAX

/* What the kernel said was at an address. */
struct occupant {
    struct found_symbol symbol; /* its name is NULL if there was nothing */
    const char *module, *build_id;
    uint64_t loaded;                /* when: 0 for before the run, or NEVER */
    uint64_t held_until;            /* no other code had run there by then */
    uint64_t code_loads;            /* their number at that time */
    const struct occupant *earlier; /* at the same address */
};

struct kernel_origin {
    struct origin origin;
    bool has_loaded, has_opened_dwarf;
    int program, format, answer;
    const char *build_id;
    GHashTable *occupants; /* the latest, by address */
    uint64_t round, round_began, code_loads;
    uint64_t own_address; /* of `program` */
    struct source_map *sources;
    uint64_t slide; /* from an address as linked to the same at run time */
};

static void close_origin(void *object)
{
    struct kernel_origin *self = object;
    const int descriptors[] = {self->program, self->format, self->answer};
    for (size_t i = 0; self->has_loaded && i < G_N_ELEMENTS(descriptors); i++)
        if (descriptors[i] >= 0)
            close(descriptors[i]);
    g_hash_table_unref(self->occupants);
    source_map_close(self->sources);
}

/* Without the privilege, every step fails, and nothing has a name. */
static void load_program(struct kernel_origin *self)
{
    static const char format[8] = "%pS";
    LIBBPF_OPTS(bpf_map_create_opts, constant, .map_flags = BPF_F_RDONLY_PROG);
    self->has_loaded = true;
    self->answer = bpf_map_create(BPF_MAP_TYPE_ARRAY, "symbol", sizeof(uint32_t), ANSWER_SIZE, 1, NULL);
    self->format = bpf_map_create(BPF_MAP_TYPE_ARRAY, "symbol_format", sizeof(uint32_t), sizeof format, 1, &constant);
    bpf_map_update_elem(self->format, &(uint32_t){0}, format, BPF_ANY);
    bpf_map_freeze(self->format);
    /* bpf_snprintf(answer, ANSWER_SIZE, format, &address, 8), where the address is the context's first word */
    const struct bpf_insn code[] = {
        {BPF_LDX | BPF_MEM | BPF_DW, BPF_REG_0, BPF_REG_1, 0, 0},
        {BPF_STX | BPF_MEM | BPF_DW, BPF_REG_10, BPF_REG_0, -8, 0},
        {BPF_LD | BPF_DW, BPF_REG_1, BPF_PSEUDO_MAP_VALUE, 0, self->answer},
        {0},
        {BPF_ALU64 | BPF_MOV, BPF_REG_2, 0, 0, ANSWER_SIZE},
        {BPF_LD | BPF_DW, BPF_REG_3, BPF_PSEUDO_MAP_VALUE, 0, self->format},
        {0},
        {BPF_ALU64 | BPF_MOV | BPF_X, BPF_REG_4, BPF_REG_10, 0, 0},
        {BPF_ALU64 | BPF_ADD, BPF_REG_4, 0, 0, -8},
        {BPF_ALU64 | BPF_MOV, BPF_REG_5, 0, 0, 8},
        {BPF_JMP | BPF_CALL, 0, 0, 0, BPF_FUNC_snprintf},
        {BPF_JMP | BPF_EXIT, 0, 0, 0, 0},
    };
    self->program =
        bpf_prog_load(BPF_PROG_TYPE_RAW_TRACEPOINT, "stacktap_symbol", "GPL", code, G_N_ELEMENTS(code), NULL);
    g_autofree char *build_id = kernel_build_id();
    self->build_id = texts_keep(self->origin.texts, build_id);
}

/* "NAME+0xOFFSET/0xSIZE", then perhaps " [MODULE]"; or only the address. */
static bool ask_kernel(struct kernel_origin *self, uint64_t address, char answer[ANSWER_SIZE])
{
    if (!self->has_loaded)
        load_program(self);
    LIBBPF_OPTS(bpf_test_run_opts, run, .ctx_in = &address, .ctx_size_in = sizeof address);
    return bpf_prog_test_run_opts(self->program, &run) == 0 && (int32_t)run.retval > 0 &&
           bpf_map_lookup_elem(self->answer, &(uint32_t){0}, answer) == 0;
}

static const char *module_build_id(struct texts *texts, const char *module)
{
    g_autofree char *path = g_strdup_printf("/sys/module/%s/notes/.note.gnu.build-id", module), *notes = NULL;
    size_t size = 0;
    g_file_get_contents(path, &notes, &size, NULL);
    g_autofree char *id = elf_notes_build_id(reader_over(notes, size));
    return texts_keep(texts, id);
}

/* "bpf_prog_TAG_NAME" or "bpf_trampoline_NUMBER", unlike the kernel's own bpf_prog_load. */
static bool is_bpf_code(const char *name)
{
    static const char program[] = "bpf_prog_", trampoline[] = "bpf_trampoline_";
    return (g_str_has_prefix(name, program) &&
            strspn(name + strlen(program), "0123456789abcdef") == 2 * (size_t)BPF_TAG_SIZE) ||
           (g_str_has_prefix(name, trampoline) && g_ascii_isdigit(name[strlen(trampoline)]));
}

static bool is_in_kernel_itself(const struct occupant *occupant)
{
    return !g_strcmp0(occupant->module, "kernel");
}

/* The kernel makes code for BPF, ftrace and kprobes, and gives each a module's name. */
static uint64_t load_time(const struct kernel_origin *self, const struct occupant *occupant)
{
    struct raw_stacks *raw = self->origin.naming->raw;
    if (is_in_kernel_itself(occupant))
        return 0;
    if (!strcmp(occupant->module, "bpf") || g_str_has_prefix(occupant->module, "__builtin__"))
        return raw_stacks_load_time(raw, NULL, occupant->symbol.address);
    /* A module has symbols a moment before its load is announced, and is in sysfs only just before. */
    return kernel_module_instance(occupant->module) ? raw_stacks_load_time(raw, occupant->module, 0) : NEVER;
}

static struct occupant find_occupant(struct kernel_origin *self, uint64_t address)
{
    struct occupant occupant = {.loaded = NEVER};
    char answer[ANSWER_SIZE], *rest = answer;
    const char *name = ask_kernel(self, address, answer) ? strsep(&rest, "+") : NULL;
    if (!name || !rest)
        return occupant;
    occupant.symbol.name = texts_keep_symbol(self->origin.texts, name);
    occupant.symbol.address = address - g_ascii_strtoull(rest, &rest, 16);
    occupant.symbol.size = *rest == '/' ? g_ascii_strtoull(rest + 1, &rest, 16) : 0;
    if (g_str_has_prefix(rest, " [")) {
        rest += 2;
        occupant.module = texts_keep(self->origin.texts, strsep(&rest, " ]"));
    } else {
        occupant.module = is_bpf_code(name) ? "bpf" : "kernel";
    }
    occupant.build_id =
        is_in_kernel_itself(&occupant) ? self->build_id : module_build_id(self->origin.texts, occupant.module);
    occupant.loaded = load_time(self, &occupant);
    return occupant;
}

static struct occupant *known_occupant(const struct kernel_origin *self, uint64_t address)
{
    return g_hash_table_lookup(self->occupants, GSIZE_TO_POINTER(address));
}

static struct occupant *ask_again(struct kernel_origin *self, uint64_t address, struct occupant *latest)
{
    struct occupant found = find_occupant(self, address);
    if (latest && latest->loaded == found.loaded && latest->symbol.name == found.symbol.name)
        return latest;
    found.earlier = latest;
    latest = arena_copy(self->origin.arena, &found, sizeof found);
    g_hash_table_insert(self->occupants, GSIZE_TO_POINTER(address), latest);
    return latest;
}

/* An answer holds until more code is loaded, even if its own has left. */
static const struct occupant *occupant_at(struct kernel_origin *self, uint64_t address)
{
    const struct naming *naming = self->origin.naming;
    struct occupant *occupant = known_occupant(self, address);
    if (occupant && is_in_kernel_itself(occupant))
        return occupant;
    if (self->round != naming->round) {
        self->round = naming->round;
        self->round_began = monotonic_ns();
        self->code_loads = raw_stacks_code_loads(naming->raw);
    }
    if (!occupant || occupant->code_loads != self->code_loads)
        occupant = ask_again(self, address, occupant);
    occupant->code_loads = self->code_loads;
    occupant->held_until = self->round_began;
    return occupant;
}

void kernel_origin_identify(struct place_key *key, const struct raw_stack *stack)
{
    const struct occupant *occupant = occupant_at((struct kernel_origin *)key->origin, key->position - key->is_return);
    while (occupant->earlier && stack->until <= occupant->earlier->held_until)
        occupant = occupant->earlier;
    key->since = occupant->loaded < stack->from ? occupant->loaded : NEVER;
}

/* Ours shows what it does for all. */
bool kernel_origin_hides_programs(struct origin *origin)
{
    struct kernel_origin *self = (struct kernel_origin *)origin;
    struct bpf_prog_info info = {.nr_jited_ksyms = 1, .jited_ksyms = (uintptr_t)&self->own_address};
    if (!self->own_address)
        bpf_obj_get_info_by_fd(self->program, &info, &(uint32_t){sizeof info});
    return !occupant_at(self, self->own_address)->symbol.name;
}

static void describe_symbol(struct kernel_origin *self, struct place *place)
{
    uint64_t address = place_lookup_position(place);
    const struct occupant *occupant = known_occupant(self, address);
    while (occupant && occupant->loaded != place->key.since)
        occupant = occupant->earlier;
    place->known.kind = FRAME_KERNEL;
    place->gap = GAP_KERNEL;
    if (place->key.since == NEVER || !occupant)
        return;
    place_set_function(place, (struct frame_name){.function = occupant->symbol.name}, &occupant->symbol, address);
    place->known.module_offset = place->key.position;
    place->known.module = occupant->module;
    place->known.build_id = occupant->build_id;
}

static void open_dwarf(struct kernel_origin *self)
{
    struct naming *naming = self->origin.naming;
    self->has_opened_dwarf = true;
    g_autoptr(elf_file_t) file = debug_file_find_kernel(&naming->search);
    const struct elf_section *text = NULL;
    for (size_t i = 0; file && i < file->section_count && !text; i++)
        if (!strcmp(file->sections[i].name, ".text"))
            text = &file->sections[i];
    const struct kernel_symbol *start = text ? kallsyms_find("_stext") : NULL;
    if (!start)
        return;
    self->slide = start->address - text->header.sh_addr;
    self->sources = source_map_open(file, &naming->search, self->origin.texts);
}

/* Only the innermost line: a kernel stack has the same frames whether or not debuginfo is installed. */
static void describe_line(struct kernel_origin *self, struct place *place)
{
    if (!self->has_opened_dwarf)
        open_dwarf(self);
    if (!self->sources)
        return;
    g_autoptr(GArray) names = g_array_new(FALSE, FALSE, sizeof(struct frame_name));
    source_map_frames(self->sources, place_lookup_position(place) - self->slide, true, names);
    struct frame_name *name = &g_array_index(names, struct frame_name, 0);
    name->function = place->known.names->function;
    if (!source_map_is_spoilt(self->sources))
        place->known.names = arena_copy(self->origin.arena, name, sizeof *name);
}

static void describe(struct origin *origin, struct place *place, enum detail detail)
{
    struct kernel_origin *self = (struct kernel_origin *)origin;
    if (place->detail == DETAIL_NONE)
        describe_symbol(self, place);
    if (detail == DETAIL_LINES && !g_strcmp0(place->known.module, "kernel"))
        describe_line(self, place);
    place->detail = detail;
}

struct origin *kernel_origin_create(struct naming *naming)
{
    struct kernel_origin *self = origin_create(naming, sizeof *self, close_origin);
    self->occupants = g_hash_table_new(NULL, NULL);
    self->origin.label = "the kernel";
    self->origin.describe = describe;
    return &self->origin;
}
