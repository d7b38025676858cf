#include "probes/process/marks.h"

#include "lib/list.h"
#include "probes/process/exits.h"
#include "probes/process/operand.h"
#include "probes/source/instruction_x86.h"
#include "probes/source/variables.h"
#include "probes/types/model.h"

enum {
    NOTE_MARKER = 3,
    SITE_PROVIDER = SITE_OWN_TEXT + 1,
};

/* A C name cannot hold the '-' that a provider's description has, so it is written "__". */
static bool fits(const char *pattern, const char *name)
{
    g_autoptr(GString) dashed = g_string_new(name);
    g_string_replace(dashed, "__", "-", 0);
    return pattern_matches(pattern, name) || pattern_matches(pattern, dashed->str);
}

/* The kernel adds 1 to whatever is there. Most are in a section of their own; the others have a symbol. */
static bool is_semaphore(struct binary *binary, uint64_t address)
{
    const struct elf_section *home = elf_file_section(binary->file, ".probes");
    uint64_t offset;
    if (address % sizeof(uint16_t) || !elf_file_address_to_offset(binary->file, address, &offset))
        return false;
    if (home && address - home->header.sh_addr < home->header.sh_size)
        return true;
    const struct elf_symbol *symbol = binary_data_symbol_at(binary, address);
    return symbol && strstr(symbol->name, "sema");
}

/* A note that is wrong would have the program's code or data changed. */
static const char *find_defect(const struct user_site *site, struct disassembler *disassembler)
{
    uint64_t address = site->addresses[0];
    if (!instruction_is_nop(site->binary, address) ||
        (disassembler && code_boundary_from(disassembler, site->binary, address) > address))
        return "its note does not point at a marker's instruction";
    if (site->semaphore && !is_semaphore(site->binary, site->semaphore))
        return "its note does not point at a semaphore that the kernel can raise";
    return NULL;
}

void marks_match(const struct subject *subject, const char *provider, const char *name, GPtrArray *sites)
{
    struct elf_file *file = subject->binary->file;
    struct arena *arena = subject->probes->arena;
    const struct elf_section *base = elf_file_section(file, ".stapsdt.base");
    struct reader notes = elf_file_read_section(file, elf_file_section(file, ".note.stapsdt"));
    g_autoptr(disassembler_t) disassembler = reader_left(&notes) ? disassembler_create(false, NULL) : NULL;
    for (struct elf_note note; elf_next_note(&notes, &note);) {
        struct reader *fields = &note.description;
        uint64_t address = reader_unsigned(fields, 8), noted_base = reader_unsigned(fields, 8);
        uint64_t semaphore = reader_unsigned(fields, 8);
        uint64_t moved = base ? base->header.sh_addr - noted_base : 0; /* by prelinking */
        struct mark mark;
        mark.provider = reader_string(fields);
        mark.name = reader_string(fields);
        mark.operands = reader_string(fields);
        if (note.type != NOTE_MARKER || fields->failed || !binary_has_code_at(subject->binary, address + moved) ||
            !fits(name, mark.name) || (provider && !fits(provider, mark.provider)))
            continue;

        const char *rest = provider ? arena_printf(arena, ".provider(\"%s\").mark(\"%s\")", mark.provider, mark.name)
                                    : arena_printf(arena, ".mark(\"%s\")", mark.name);
        struct user_site *site = user_site_create(subject, rest, NULL, address + moved);
        site->site.texts[SITE_OWN_TEXT] = mark.name;
        site->site.texts[SITE_PROVIDER] = mark.provider;
        site->semaphore = semaphore ? semaphore + moved : 0;
        site->mark = arena_copy(arena, &mark, sizeof mark);
        site->defect = find_defect(site, disassembler);
        site->is_optional = pattern_is_wild(name);
        g_ptr_array_add(sites, site);
    }
}

static const char *find_symbol(const char *name, void *context)
{
    const struct source_context *where = context;
    const struct elf_symbol *symbol = binary_symbol_named(where->binary, name);
    return symbol && symbol->address ? source_static_place(where, symbol->address).text : NULL;
}

static struct c_variable *arguments_of(struct probes *probes, const struct user_site *site, size_t *count)
{
    struct source_context context = user_site_context(probes, site);
    GPtrArray *operands = operands_parse(probes->arena, site->mark->operands, find_symbol, &context);
    struct c_variable *arguments = ARENA_NEW(probes->arena, struct c_variable, operands->len);
    FOR_EACH (const struct operand *, operand, operands) {
        const struct c_type *type =
            operand->is_float ? c_type_float(probes->types, operand->size, MEMORY_USER)
                              : c_type_integer_in(probes->types, operand->size, operand->is_signed, MEMORY_USER);
        arguments[operand_index] =
            (struct c_variable){arena_printf(probes->arena, "arg%u", operand_index + 1), type, operand->place};
    }
    *count = operands->len;
    return arguments;
}

const char *mark_expand(struct probes *probes, const struct user_site *site, const struct target_expression *target,
                        GError **error)
{
    if (g_str_equal(target->name, "$provider"))
        return arena_printf(probes->arena, "__site_text(%d)", SITE_PROVIDER);

    /* The variables of the function around it, if DWARF has them. */
    struct source_context context = user_site_context(probes, site);
    if (target->name[0] != '$' && !g_str_has_prefix(target->name, "arg") &&
        (context.point = source_point_at(site->binary, site->addresses[0])) && context.point->function)
        return source_expand(probes, &context, target, error);

    size_t count;
    const struct c_variable *arguments = arguments_of(probes, site, &count);
    return probes_expand_parameter(probes, arguments, count, target, error);
}

void mark_list_variables(struct probes *probes, const struct user_site *site, GPtrArray *variables)
{
    size_t count;
    const struct c_variable *arguments = arguments_of(probes, site, &count);
    probes_list_parameters(probes, arguments, count, variables);
}
