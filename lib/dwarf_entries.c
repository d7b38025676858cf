#include "lib/dwarf_entries.h"

#include <string.h>

bool entry_follow(Dwarf_Die *entry, unsigned attribute, Dwarf_Die *result)
{
    Dwarf_Attribute value;
    return dwarf_formref_die(dwarf_attr_integrate(entry, attribute, &value), result) != NULL;
}

uint64_t entry_number(Dwarf_Die *entry, unsigned attribute, uint64_t otherwise)
{
    Dwarf_Attribute value;
    Dwarf_Word number;
    return dwarf_formudata(dwarf_attr_integrate(entry, attribute, &value), &number) == 0 ? number : otherwise;
}

bool entry_flag(Dwarf_Die *entry, unsigned attribute)
{
    Dwarf_Attribute value;
    bool flag;
    return dwarf_formflag(dwarf_attr(entry, attribute, &value), &flag) == 0 && flag;
}

const char *entry_linkage_name(Dwarf_Die *entry)
{
    Dwarf_Attribute value;
    const char *name = dwarf_formstring(dwarf_attr_integrate(entry, DW_AT_linkage_name, &value));
    return name ? name : dwarf_formstring(dwarf_attr_integrate(entry, DW_AT_MIPS_linkage_name, &value));
}

/* dwarf_decl_file takes file 0 for "none", but from DWARF 5 on it is the unit's own. */
const char *entry_file(Dwarf_Die *entry)
{
    Dwarf_Attribute value;
    Dwarf_Word index;
    Dwarf_Die unit;
    Dwarf_Half version;
    Dwarf_Files *files;
    if (dwarf_formudata(dwarf_attr_integrate(entry, DW_AT_decl_file, &value), &index) != 0 ||
        !dwarf_cu_die(value.cu, &unit, &version, NULL, NULL, NULL, NULL, NULL) || (index == 0 && version < 5) ||
        dwarf_getsrcfiles(&unit, &files, NULL) != 0)
        return NULL;
    return dwarf_filesrc(files, index, NULL, NULL);
}

int entry_language(Dwarf_Die *entry)
{
    Dwarf_Die unit;
    return dwarf_diecu(entry, &unit, NULL, NULL) ? dwarf_srclang(&unit) : -1;
}

bool entry_is_c(Dwarf_Die *entry)
{
    int language = entry_language(entry);
    return language == DW_LANG_C89 || language == DW_LANG_C || language == DW_LANG_C99 || language == DW_LANG_C11;
}

struct search {
    entry_test *test;
    const void *context;
    Dwarf_Die *found;
};

static bool find_under(Dwarf_Die *parent, const char *name, unsigned depth, const struct search *search)
{
    if (depth > MAX_ENTRY_DEPTH)
        return false;
    FOR_EACH_CHILD (child, parent) {
        int tag = dwarf_tag(&child);
        if (tag == DW_TAG_subprogram)
            continue;
        const char *own = dwarf_diename(&child);
        size_t length = own ? strlen(own) : 0;
        const char *rest = own && strncmp(name, own, length) == 0 ? name + length : "?";
        if (!*rest && !entry_flag(&child, DW_AT_declaration) && search->test(&child, search->context)) {
            *search->found = child;
            return true;
        }
        if (strncmp(rest, "::", 2) == 0 && find_under(&child, rest + 2, depth + 1, search))
            return true;
        if (tag == DW_TAG_namespace && find_under(&child, name, depth + 1, search))
            return true;
    }
    return false;
}

bool entry_find_in_unit(Dwarf_Die *unit, const char *name, entry_test *test, const void *context, Dwarf_Die *found)
{
    return find_under(unit, name, 0, &(struct search){test, context, found});
}

bool entry_find(Dwarf *dwarf, const char *name, entry_test *test, const void *context, Dwarf_Die *found)
{
    Dwarf_Die unit;
    for (Dwarf_CU *each = NULL; dwarf_get_units(dwarf, each, &each, NULL, NULL, &unit, NULL) == 0;)
        if (entry_find_in_unit(&unit, name, test, context, found))
            return true;
    return false;
}
