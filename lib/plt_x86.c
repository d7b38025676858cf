/* A stub is named by the relocation of the slot that it jumps through: the order of stubs differs between linkers. */
#include "lib/plt_x86.h"

enum {
    STUB_SIZE = 16,
    SHORT_STUB_SIZE = 8,
    ENDBR = 0xf3,
    BND = 0xf2,
    MOVE_TO_R11 = 0x41,
    MOVE_TO_ECX = 0xb9,
    INDIRECT = 0xff,
    JUMP_THROUGH_ADDRESS = 0x25, /* relative to the next instruction in 64-bit code */
    JUMP_THROUGH_EBX = 0xa3,
};

bool plt_is_section(const struct elf_section *section)
{
    return g_str_has_prefix(section->name, ".plt") || !strcmp(section->name, ".iplt");
}

static const struct elf_section *stubs_at(const struct elf_file *file, uint64_t address)
{
    for (size_t i = 0; i < file->section_count; i++) {
        const struct elf_section *section = &file->sections[i];
        if (address - section->header.sh_addr < section->header.sh_size && plt_is_section(section))
            return section;
    }
    return NULL;
}

/* 0 if the code is no stub. */
static uint64_t jump_slot(const struct elf_file *file, uint64_t stub)
{
    struct reader code = elf_file_read_at(file, stub);
    const uint8_t *start = code.at;
    uint64_t opcode = reader_unsigned(&code, 1);
    if (opcode == ENDBR && reader_bytes(&code, 3))
        opcode = reader_unsigned(&code, 1);
    if ((opcode == MOVE_TO_R11 || opcode == MOVE_TO_ECX) && reader_bytes(&code, opcode == MOVE_TO_R11 ? 5 : 4))
        opcode = reader_unsigned(&code, 1);
    if (opcode == BND)
        opcode = reader_unsigned(&code, 1);
    uint64_t form = reader_unsigned(&code, 1), operand = (uint64_t)reader_signed(&code, 4);
    if (code.failed || opcode != INDIRECT)
        return 0;
    if (form == JUMP_THROUGH_ADDRESS)
        return file->word_size == 8 ? stub + (uint64_t)(code.at - start) + operand : (uint32_t)operand;
    const struct elf_section *table = elf_file_section(file, ".got.plt") ?: elf_file_section(file, ".got");
    return form == JUMP_THROUGH_EBX && table ? table->header.sh_addr + operand : 0;
}

static bool find_target(struct elf_file *file, const char *section, uint64_t slot, struct plt_stub *stub)
{
    bool is_64_bit = file->word_size == 8;
    struct reader entries = elf_file_read_section(file, elf_file_section(file, section));
    while (reader_left(&entries)) {
        uint64_t where = reader_unsigned(&entries, file->word_size), info = reader_unsigned(&entries, file->word_size);
        uint64_t addend = is_64_bit ? reader_unsigned(&entries, 8) : 0;
        if (where != slot)
            continue;
        struct elf_symbols imports = elf_file_symbols(file, SHT_DYNSYM);
        struct elf_symbol import;
        if (elf_symbols_get(&imports, is_64_bit ? ELF64_R_SYM(info) : ELF32_R_SYM(info), &import))
            stub->import = import.name;
        else if (is_64_bit && ELF64_R_TYPE(info) == R_X86_64_IRELATIVE)
            stub->resolver = addend;
        return true;
    }
    return false;
}

bool plt_stub_at(struct elf_file *file, uint64_t address, struct plt_stub *stub)
{
    const struct elf_section *stubs = stubs_at(file, address);
    if (!stubs)
        return false;
    uint64_t first = stubs->header.sh_addr;
    bool are_short = jump_slot(file, first) && jump_slot(file, first + SHORT_STUB_SIZE);
    uint64_t size = are_short || stubs->header.sh_size == SHORT_STUB_SIZE ? SHORT_STUB_SIZE : STUB_SIZE;
    *stub = (struct plt_stub){.address = address - (address - first) % size, .size = size};
    uint64_t slot = jump_slot(file, stub->address);
    if (slot && !find_target(file, file->word_size == 8 ? ".rela.plt" : ".rel.plt", slot, stub))
        find_target(file, file->word_size == 8 ? ".rela.dyn" : ".rel.dyn", slot, stub);
    return true;
}
