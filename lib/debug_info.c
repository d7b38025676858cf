/*
 * libdw is given a stand-in ELF file whose sections point at the bytes of lib/elf.h. So it decompresses nothing that
 * is not needed, survives a truncation, and never sees a link that it would follow by itself. It would open a .dwo or
 * .dwp file unchecked only if dwarf_get_units or dwarf_cu_info were asked for a unit's sub-entry: never do that.
 */
#include "lib/debug_file.h"

enum need {
    NEEDED_ALWAYS,
    NEEDED_BY_UNIT,
    NEEDED_FOR_VARIABLES,
};

static const struct {
    const char *name;
    enum need need;
} dwarf_sections[] = {
    {".debug_abbrev", NEEDED_ALWAYS},       {".debug_addr", NEEDED_ALWAYS},
    {".debug_aranges", NEEDED_ALWAYS},      {".debug_line_str", NEEDED_ALWAYS},
    {".debug_ranges", NEEDED_ALWAYS},       {".debug_rnglists", NEEDED_ALWAYS},
    {".debug_str", NEEDED_ALWAYS},          {".debug_str_offsets", NEEDED_ALWAYS},
    {".debug_info", NEEDED_BY_UNIT},        {".debug_line", NEEDED_BY_UNIT},
    {".debug_frame", NEEDED_FOR_VARIABLES}, {".debug_loc", NEEDED_FOR_VARIABLES},
    {".debug_types", NEEDED_FOR_VARIABLES}, {".debug_loclists", NEEDED_FOR_VARIABLES},
};

enum {
    DWARF_SECTIONS = G_N_ELEMENTS(dwarf_sections),
    FIRST_DWARF_SECTION = 2, /* after the null section and the names */
    NAME_ROOM = 32,
};

struct stand_in {
    struct debug_info info;
    struct image {
        Elf64_Ehdr header;
        Elf64_Shdr sections[FIRST_DWARF_SECTION + DWARF_SECTIONS];
        char names[1 + DWARF_SECTIONS][NAME_ROOM];
    } image;
};

static void describe_sections(struct image *image, const struct elf_file *file)
{
    image->header = (Elf64_Ehdr){
        .e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
        .e_type = file->header.e_type,
        .e_machine = file->header.e_machine,
        .e_version = EV_CURRENT,
        .e_shoff = offsetof(struct image, sections),
        .e_ehsize = sizeof(Elf64_Ehdr),
        .e_shentsize = sizeof(Elf64_Shdr),
        .e_shnum = G_N_ELEMENTS(image->sections),
        .e_shstrndx = 1,
    };
    image->sections[1] =
        (Elf64_Shdr){.sh_type = SHT_STRTAB, .sh_offset = offsetof(struct image, names), .sh_size = sizeof image->names};
    for (size_t i = 0; i < DWARF_SECTIONS; i++) {
        g_strlcpy(image->names[1 + i], dwarf_sections[i].name, NAME_ROOM);
        image->sections[FIRST_DWARF_SECTION + i] =
            (Elf64_Shdr){.sh_name = (1 + i) * NAME_ROOM, .sh_type = SHT_PROGBITS};
    }
}

static struct debug_info *open_alone(struct elf_file *file, bool lazily)
{
    struct stand_in *stand_in = g_new0(struct stand_in, 1);
    struct debug_info *info = &stand_in->info;
    describe_sections(&stand_in->image, file);
    info->file = elf_file_retain(file);
    elf_version(EV_CURRENT);
    info->sections = elf_memory((char *)&stand_in->image, sizeof stand_in->image);
    for (size_t i = 0; i < DWARF_SECTIONS; i++) {
        enum need need = lazily ? dwarf_sections[i].need : NEEDED_ALWAYS;
        Elf_Scn *section = elf_getscn(info->sections, FIRST_DWARF_SECTION + i);
        /* libdw reads the first of these, and in older releases the second. */
        Elf_Data *raw = elf_rawdata(section, NULL), *data = elf_getdata(section, NULL);
        if (!raw || !data || need == NEEDED_FOR_VARIABLES)
            continue;
        struct reader bytes = elf_file_read_section_start(file, elf_file_section(file, dwarf_sections[i].name),
                                                          need == NEEDED_ALWAYS ? UINT64_MAX : 0);
        raw->d_buf = data->d_buf = (void *)bytes.at;
        raw->d_size = data->d_size = reader_left(&bytes);
    }
    info->dwarf = dwarf_begin_elf(info->sections, DWARF_C_READ, NULL);
    if (!info->dwarf)
        g_clear_pointer(&info, debug_info_close);
    return info;
}

static struct debug_info *open_with_shared(struct elf_file *file, const struct debug_search *search, bool lazily)
{
    if (!elf_file_section(file, ".debug_info"))
        return NULL;
    struct debug_info *info = open_alone(file, lazily);
    if (!info || !elf_file_section(file, ".gnu_debugaltlink"))
        return info;
    g_autoptr(elf_file_t) shared = debug_file_find_shared(file, search);
    info->shared = shared ? open_alone(shared, false) : NULL;
    if (info->shared)
        dwarf_setalt(info->dwarf, info->shared->dwarf);
    else
        g_clear_pointer(&info, debug_info_close);
    return info;
}

struct debug_info *debug_info_open(struct elf_file *file, const struct debug_search *search)
{
    return open_with_shared(file, search, false);
}

struct debug_info *debug_info_open_lazily(struct elf_file *file, const struct debug_search *search)
{
    return open_with_shared(file, search, true);
}

void debug_info_read_unit(struct debug_info *info, const char *section, uint64_t offset)
{
    const struct elf_section *found = elf_file_section(info->file, section);
    offset = MIN(offset, INT64_MAX);
    struct reader bytes = elf_file_read_section_start(info->file, found, offset + 4);
    reader_bytes(&bytes, offset);
    /* The length of a 64-bit unit reads as 4 GB here, which is all that there can be. */
    elf_file_read_section_start(info->file, found, offset + 4 + reader_unsigned(&bytes, 4));
}

void debug_info_close(struct debug_info *info)
{
    if (!info)
        return;
    dwarf_end(info->dwarf);
    elf_end(info->sections);
    debug_info_close(info->shared);
    elf_file_release(info->file);
    g_free(info);
}
