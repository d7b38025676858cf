#include "runtime/kernel/link.h"

#include "lib/kernel_memory.h"
#include "runtime/kernel/object_private.h"

#include <errno.h>

enum {
    LOG_SIZE = 16 << 20,
    LOAD_IMMEDIATE = BPF_LD | BPF_IMM | BPF_DW,
};

struct linker {
    struct runtime_object *object;
    GArray *instructions; /* of struct bpf_insn */
    GArray *functions;    /* of struct bpf_func_info */
    unsigned *placed;     /* for each runtime function, where its copy starts, or 0 */
    uint32_t flags;
    GQueue unlinked; /* copies whose own references are still to be resolved */
};

static struct runtime_function *function_at(const struct linker *linker, unsigned index)
{
    return &g_array_index(linker->object->functions, struct runtime_function, index);
}

static struct bpf_insn *instruction_at(const struct linker *linker, unsigned at)
{
    return &g_array_index(linker->instructions, struct bpf_insn, at);
}

static unsigned function_named(const struct linker *linker, const char *name)
{
    for (unsigned i = 0; i < linker->object->functions->len; i++)
        if (g_str_equal(function_at(linker, i)->name, name))
            return i;
    g_error("the BPF runtime has no function %s", name);
}

static unsigned function_starting_at(const struct linker *linker, uint64_t start)
{
    for (unsigned i = 0; i < linker->object->functions->len; i++)
        if (function_at(linker, i)->start == start)
            return i;
    g_error("the BPF runtime calls into the middle of a function");
}

static void describe_function(struct linker *linker, unsigned start, const struct runtime_function *like)
{
    struct bpf_func_info info = {.insn_off = start, .type_id = like->type};
    g_array_append_val(linker->functions, info);
}

static void place(struct linker *linker, unsigned index)
{
    const struct runtime_function *function = function_at(linker, index);
    linker->placed[index] = linker->instructions->len;
    describe_function(linker, linker->placed[index], function);
    g_array_append_vals(linker->instructions, linker->object->instructions + function->start,
                        function->end - function->start);
    g_queue_push_tail(&linker->unlinked, GUINT_TO_POINTER(index));
}

/* The instruction is a call, or loads the address of a callback. */
static void refer_to_function(struct linker *linker, unsigned at, unsigned index)
{
    if (!linker->placed[index])
        place(linker, index);
    struct bpf_insn *instruction = instruction_at(linker, at);
    instruction->src_reg = instruction->code == LOAD_IMMEDIATE ? BPF_PSEUDO_FUNC : BPF_PSEUDO_CALL;
    instruction->imm = (int)linker->placed[index] - (int)at - 1;
}

/* A map that was not created becomes NULL: the settings keep the program, and so the verifier, away from its uses. */
static void refer_to_map(struct bpf_insn *instruction, int map)
{
    instruction->src_reg = map < 0 ? 0 : BPF_PSEUDO_MAP_FD;
    instruction->imm = MAX(map, 0);
}

static void refer_to_data(struct bpf_insn *instruction, int map, uint64_t offset)
{
    instruction[0].src_reg = BPF_PSEUDO_MAP_VALUE;
    instruction[0].imm = map;
    instruction[1].imm = (int)offset;
}

static int map_named(const struct linker *linker, const char *name)
{
    /* From libbpf 1.4 on, a map that was not created has a descriptor all the same. */
    const struct bpf_map *map = bpf_object__find_map_by_name(linker->object->loader, name);
    return bpf_map__autocreate(map) ? bpf_map__fd(map) : -1;
}

/* `original` is the instruction's place in the object, and `at` that of its copy. */
static void relocate(struct linker *linker, unsigned original, unsigned at)
{
    const struct runtime_object *object = linker->object;
    struct bpf_insn *instruction = instruction_at(linker, at);
    int64_t addend = instruction->imm;
    GElf_Sym symbol = {.st_value = original * sizeof *instruction};
    if (object->relocations[original])
        gelf_getsym(object->symbols, (int)object->relocations[original], &symbol);

    if (instruction->code == (BPF_JMP | BPF_CALL) && instruction->src_reg == BPF_PSEUDO_CALL) {
        refer_to_function(linker, at, function_starting_at(linker, symbol.st_value / sizeof *instruction + addend + 1));
    } else if (object->relocations[original]) {
        const char *section = object_section_name(object, symbol.st_shndx);
        if (g_str_equal(section, ".text"))
            refer_to_function(linker, at,
                              function_starting_at(linker, (symbol.st_value + addend) / sizeof *instruction));
        else if (g_str_equal(section, ".maps"))
            refer_to_map(instruction, map_named(linker, elf_strptr(object->elf, object->symbol_names, symbol.st_name)));
        else
            refer_to_data(instruction, map_named(linker, section), symbol.st_value + addend);
    }
}

static struct linker linker_start(struct runtime_object *object)
{
    return (struct linker){.object = object,
                           .instructions = g_array_new(FALSE, FALSE, sizeof(struct bpf_insn)),
                           .functions = g_array_new(FALSE, FALSE, sizeof(struct bpf_func_info)),
                           .placed = g_new0(unsigned, object->functions->len)};
}

static int load(const struct linker *linker, const struct program_kind *kind, char *log)
{
    LIBBPF_OPTS(bpf_prog_load_opts, options, .prog_flags = linker->flags, .expected_attach_type = kind->attach_type,
                .attach_btf_id = kind->attach_btf_id, .attach_btf_obj_fd = kind->attach_btf_descriptor,
                .prog_btf_fd = bpf_object__btf_fd(linker->object->loader), .func_info = linker->functions->data,
                .func_info_cnt = linker->functions->len, .func_info_rec_size = sizeof(struct bpf_func_info),
                .log_buf = log, .log_size = log ? LOG_SIZE : 0, .log_level = log ? 1 : 0);
    int program =
        bpf_prog_load(kind->type, "stacktap", "GPL", instruction_at(linker, 0), linker->instructions->len, &options);
    return MAX(program, -1);
}

static int linker_finish(struct linker *linker, const struct program_kind *kind, GString *log)
{
    while (!g_queue_is_empty(&linker->unlinked)) {
        unsigned index = GPOINTER_TO_UINT(g_queue_pop_head(&linker->unlinked));
        const struct runtime_function *function = function_at(linker, index);
        for (unsigned i = function->start; i < function->end; i++)
            relocate(linker, i, linker->placed[index] + i - function->start);
    }
    int program = load(linker, kind, NULL);
    int cause = errno;
    if (program < 0 && log) {
        g_autofree char *text = g_malloc0(LOG_SIZE);
        program = load(linker, kind, text);
        g_string_append(log, text);
    }
    g_array_unref(linker->instructions);
    g_array_unref(linker->functions);
    g_free(linker->placed);
    errno = cause;
    return program;
}

int link_and_load(struct runtime_object *object, const struct code *code, const struct link_maps *maps,
                  const struct program_kind *kind, GString *log)
{
    struct linker linker = linker_start(object);
    linker.flags = code->sleeps ? BPF_F_SLEEPABLE : 0;
    g_array_append_vals(linker.instructions, code->instructions->data, code->instructions->len);
    const struct runtime_function *stand_in = function_at(&linker, function_named(&linker, "handler"));
    for (unsigned i = 0; i < code->functions->len; i++)
        describe_function(&linker, g_array_index(code->functions, unsigned, i), stand_in);
    for (unsigned i = 0; i < code->references->len; i++) {
        const struct code_reference *reference = &g_array_index(code->references, struct code_reference, i);
        struct bpf_insn *instruction = instruction_at(&linker, reference->at);
        if (reference->kind == REFERS_TO_FUNCTION)
            refer_to_function(&linker, reference->at, function_named(&linker, reference->name));
        else if (reference->kind == REFERS_TO_MEMORY)
            refer_to_data(instruction, maps->memory, instruction->imm);
        else
            refer_to_map(instruction, maps->arrays[reference->index]);
    }
    return linker_finish(&linker, kind, log);
}

int runtime_object_program(struct runtime_object *object, const char *function, enum bpf_prog_type type, GError **error)
{
    struct linker linker = linker_start(object);
    place(&linker, function_named(&linker, function));
    g_autoptr(GString) log = g_string_new(NULL);
    int program = linker_finish(&linker, &(struct program_kind){.type = type}, log);
    if (program < 0) {
        const char *cause = g_strerror(errno);
        fail(error, "the kernel refused stacktap's own program '%s': %s", function, kernel_memory_obstacle() ?: cause);
        g_debug("%s", log->str);
    }
    return program;
}
