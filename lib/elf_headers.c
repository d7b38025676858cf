#include "lib/elf_headers.h"

enum {
    LONGEST_SECTION_NAME = 255,
};

static bool read_file_header(struct elf_file *file)
{
    struct reader bytes = reader_over(file->bytes, file->size);
    GElf_Ehdr *header = &file->header;
    for (size_t i = 0; i < EI_NIDENT; i++)
        header->e_ident[i] = (uint8_t)reader_unsigned(&bytes, 1);
    uint8_t class = header->e_ident[EI_CLASS];
    size_t word = file->word_size = class == ELFCLASS32 ? 4 : 8;
    header->e_type = (uint16_t)reader_unsigned(&bytes, 2);
    header->e_machine = (uint16_t)reader_unsigned(&bytes, 2);
    header->e_version = (uint32_t)reader_unsigned(&bytes, 4);
    header->e_entry = reader_unsigned(&bytes, word);
    header->e_phoff = reader_unsigned(&bytes, word);
    header->e_shoff = reader_unsigned(&bytes, word);
    header->e_flags = (uint32_t)reader_unsigned(&bytes, 4);
    uint16_t *rest[] = {&header->e_ehsize,    &header->e_phentsize, &header->e_phnum,
                        &header->e_shentsize, &header->e_shnum,     &header->e_shstrndx};
    for (size_t i = 0; i < G_N_ELEMENTS(rest); i++)
        *rest[i] = (uint16_t)reader_unsigned(&bytes, 2);
    return !bytes.failed && !memcmp(header->e_ident, ELFMAG, SELFMAG) && (class == ELFCLASS32 || class == ELFCLASS64) &&
           header->e_ident[EI_DATA] == ELFDATA2LSB;
}

static void read_segment(struct reader *table, size_t word, GElf_Phdr *segment)
{
    segment->p_type = (uint32_t)reader_unsigned(table, 4);
    if (word == 8)
        segment->p_flags = (uint32_t)reader_unsigned(table, 4);
    segment->p_offset = reader_unsigned(table, word);
    segment->p_vaddr = reader_unsigned(table, word);
    segment->p_paddr = reader_unsigned(table, word);
    segment->p_filesz = reader_unsigned(table, word);
    segment->p_memsz = reader_unsigned(table, word);
    if (word == 4)
        segment->p_flags = (uint32_t)reader_unsigned(table, 4);
    segment->p_align = reader_unsigned(table, word);
}

static void read_segments(struct elf_file *file)
{
    size_t size = file->word_size == 4 ? sizeof(Elf32_Phdr) : sizeof(Elf64_Phdr);
    struct reader table = elf_file_read(file, file->header.e_phoff, file->header.e_phnum * size);
    file->segment_count = reader_left(&table) / size;
    file->segments = g_new0(GElf_Phdr, file->segment_count);
    for (size_t i = 0; i < file->segment_count; i++)
        read_segment(&table, file->word_size, &file->segments[i]);
}

static void read_section(struct reader *table, size_t word, GElf_Shdr *section)
{
    section->sh_name = (uint32_t)reader_unsigned(table, 4);
    section->sh_type = (uint32_t)reader_unsigned(table, 4);
    section->sh_flags = reader_unsigned(table, word);
    section->sh_addr = reader_unsigned(table, word);
    section->sh_offset = reader_unsigned(table, word);
    section->sh_size = reader_unsigned(table, word);
    section->sh_link = (uint32_t)reader_unsigned(table, 4);
    section->sh_info = (uint32_t)reader_unsigned(table, 4);
    section->sh_addralign = reader_unsigned(table, word);
    section->sh_entsize = reader_unsigned(table, word);
}

static char *copy_name(const struct elf_file *file, const GElf_Shdr *table, uint32_t offset)
{
    struct reader names = elf_file_read(file, table->sh_offset, table->sh_size);
    reader_bytes(&names, offset);
    size_t longest = MIN(reader_left(&names), LONGEST_SECTION_NAME);
    return longest ? g_strndup((const char *)names.at, strnlen((const char *)names.at, longest)) : g_strdup("");
}

/* Only object files have more sections than the header can count. */
static void read_sections(struct elf_file *file)
{
    size_t size = file->word_size == 4 ? sizeof(Elf32_Shdr) : sizeof(Elf64_Shdr);
    struct reader table = elf_file_read(file, file->header.e_shoff, file->header.e_shnum * size);
    if (table.failed || !file->header.e_shoff || file->header.e_shstrndx >= file->header.e_shnum)
        return;
    file->section_count = file->header.e_shnum;
    file->sections = g_new0(struct elf_section, file->section_count);
    for (size_t i = 0; i < file->section_count; i++)
        read_section(&table, file->word_size, &file->sections[i].header);
    const GElf_Shdr *names = &file->sections[file->header.e_shstrndx].header;
    for (size_t i = 0; i < file->section_count; i++)
        file->sections[i].name = copy_name(file, names, file->sections[i].header.sh_name);
}

bool elf_headers_read(struct elf_file *file)
{
    if (!read_file_header(file))
        return false;
    read_segments(file);
    read_sections(file);
    return true;
}
