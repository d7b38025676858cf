#include "probes/process/code.h"

#include "lib/list.h"
#include "lib/plt_x86.h"
#include "probes/process/exits.h"
#include "probes/process/loops.h"
#include "probes/process/returns.h"
#include "probes/source/instruction_x86.h"
#include "probes/source/variables.h"

#include <dlfcn.h>
#include <inttypes.h>
#include <link.h>

enum {
    SHORTEST_STUB = 8,
};

/*
 * strlen and its like have a version for each kind of CPU, and their symbol is the code that chooses. If we use the
 * same library, the choice has been made for us.
 */
static bool resolve_indirect(struct source_point *point, GError **error)
{
    void *library = dlopen(point->binary->path, RTLD_LAZY | RTLD_NOLOAD);
    void *chosen = library ? dlsym(library, point->name) : NULL;
    struct link_map *loaded;
    Dl_info owner;
    bool is_found = chosen && dladdr1(chosen, &owner, (void **)&loaded, RTLD_DL_LINKMAP) &&
                    binary_open(point->binary->types, owner.dli_fname, NULL) == point->binary;
    if (is_found)
        point->address = (uintptr_t)chosen - loaded->l_addr;
    if (library)
        dlclose(library);
    return is_found || fail(error,
                            "'%s' is an indirect function, whose code is chosen when the program starts; probe "
                            "its versions, or the caller's .plt(\"%s\")",
                            point->name, point->name);
}

static bool find_address(struct binary *binary, uint64_t address, bool is_function, GPtrArray *points, GError **error)
{
    struct source_point *point = binary_has_code_at(binary, address) ? source_point_at(binary, address) : NULL;
    if (point && is_function && !point->is_entry) {
        const struct elf_symbol *symbol = binary_symbol_at(binary, address);
        point = symbol ? source_point_at(binary, symbol->address) : NULL;
    }
    if (!point)
        return fail(error, "'%s' has no function at %#" PRIx64, binary->path, address);
    g_autoptr(disassembler_t) disassembler = disassembler_create(false, error);
    if (!disassembler)
        return false;
    if (code_boundary_from(disassembler, binary, point->address) != point->address)
        return fail(error, "%#" PRIx64 " is not the start of an instruction", address);
    g_ptr_array_add(points, point);
    return true;
}

static void find_stubs(struct binary *binary, const char *pattern, GPtrArray *points)
{
    for (size_t i = 0; i < binary->file->section_count; i++) {
        const struct elf_section *section = &binary->file->sections[i];
        uint64_t address = section->header.sh_addr, end = address + section->header.sh_size;
        while (plt_is_section(section) && address < end && binary_has_code_at(binary, address)) {
            struct plt_stub stub;
            if (plt_stub_at(binary->file, address, &stub) && stub.address == address && stub.import &&
                pattern_matches(pattern, stub.import)) {
                struct source_point point = {
                    .binary = binary, .name = stub.import, .address = address, .is_entry = true};
                g_ptr_array_add(points, arena_copy(binary->arena, &point, sizeof point));
            }
            address += SHORTEST_STUB;
        }
    }
}

static bool find_points(struct binary *binary, enum code_form form, const struct point_part *name,
                        const struct point_part *label, GPtrArray *points, GError **error)
{
    if (name && name->argument == PART_NUMBER)
        return find_address(binary, name->number, form != CODE_STATEMENT, points, error);
    const char *pattern = name ? name->text : "*";
    switch (form) {
    case CODE_PLT:
    case CODE_PLT_RETURN:
        find_stubs(binary, pattern, points);
        return true;
    case CODE_LABEL:
        return source_find_labels(binary, pattern, label->text, points, error);
    case CODE_STATEMENT:
    case CODE_NEAREST:
        return source_find_statements(binary, pattern, form == CODE_NEAREST, points, error);
    case CODE_EXPORTED:
    case CODE_EXPORTED_RETURN:
        return source_find_functions(binary, pattern, SELECT_EXPORTED, points, error);
    default:
        return source_find_functions(binary, pattern,
                                     form == CODE_FUNCTION ? SELECT_BOTH
                                     : form == CODE_INLINE ? SELECT_INLINED
                                                           : SELECT_CALLED,
                                     points, error);
    }
}

static const char *spell(struct arena *arena, enum code_form form, const struct source_point *point)
{
    const char *place = source_point_spell(point);
    switch (form) {
    case CODE_PLT:
    case CODE_PLT_RETURN:
        return arena_printf(arena, ".plt(\"%s\")", place);
    case CODE_LABEL:
        return arena_printf(arena, ".function(\"%s\").label(\"%s\")", place, point->label);
    case CODE_STATEMENT:
    case CODE_NEAREST:
        if (!point->file)
            return arena_printf(arena, ".statement(%#" PRIx64 ")", point->address);
        return arena_printf(arena, ".statement(\"%s\")", place);
    case CODE_EXPORTED:
    case CODE_EXPORTED_RETURN:
        return arena_printf(arena, ".function(\"%s\").exported", place);
    default:
        return arena_printf(arena, ".function(\"%s\")%s", place,
                            form == CODE_CALL     ? ".call"
                            : form == CODE_INLINE ? ".inline"
                                                  : "");
    }
}

static struct user_site *new_site(const struct subject *subject, enum code_form form, const struct source_point *point,
                                  GError **error)
{
    const char *rest = spell(subject->probes->arena, form, point);
    if (point->is_entry && is_go(subject->binary)) {
        struct source_point *later = arena_copy(subject->probes->arena, point, sizeof *point);
        later->address = instruction_after_go_stack_check(subject->binary, point->address);
        point = later;
    } else {
        point = source_entry_for_parameters(point);
    }
    struct user_site *site = user_site_create(subject, rest, point->name, point->address);
    site->site.texts[SITE_OWN_TEXT] = point->label ? point->label : point->name;
    site->point = point;
    bool counts_calls = point->is_entry && form <= CODE_RETURN && !is_go(subject->binary);
    return !counts_calls || loops_guard_entry(subject->probes, site, error) ? site : NULL;
}

bool code_match(const struct subject *subject, enum code_form form, const struct point_part *name,
                const struct point_part *label, GPtrArray *sites, GError **error)
{
    g_autoptr(GPtrArray) points = g_ptr_array_new();
    if (!find_points(subject->binary, form, name, label, points, error))
        return false;
    bool is_return = form == CODE_RETURN || form == CODE_EXPORTED_RETURN || form == CODE_PLT_RETURN;
    struct trampolines trampolines = {0};
    if (is_return && points->len && !trampolines_init(&trampolines, subject, error))
        return false;

    /* A wildcard passes over what cannot be probed. */
    bool is_wild = !name || (name->argument == PART_TEXT && pattern_is_wild(name->text) && points->len > 1);
    bool succeeded = true;
    unsigned unsafe = 0;
    FOR_EACH (struct source_point *, point, points) {
        struct user_site *site = NULL;
        if (!point->is_indirect || (!is_wild && resolve_indirect(point, error)))
            site = new_site(subject, form, point, is_wild ? NULL : error);
        if (site)
            site->is_optional = is_wild;
        if (site && is_return && !(site = returns_site(&trampolines, site, point, is_wild ? NULL : error)))
            unsafe++;
        if (site)
            g_ptr_array_add(sites, site);
        if (!(succeeded = site || is_wild))
            break;
    }
    if (unsafe && is_wild)
        notice("left out the returns of %u function%s in %s: not all the ways out can be found, and changing a return "
               "address could crash the program",
               unsafe, unsafe == 1 ? "" : "s", subject->binary->path);
    trampolines_deinit(&trampolines);
    return succeeded;
}
