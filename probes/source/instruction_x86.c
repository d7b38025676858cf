#include "probes/source/instruction_x86.h"

enum {
    LONGEST_INSTRUCTION = 15,
    SHORT_VEX = 0xc5,
    LONG_VEX = 0xc4,
    EVEX = 0x62,
};

#define IS_AMONG(byte, bytes) (memchr(bytes, (int)(byte), sizeof(bytes) - 1) != NULL)

/* Sizes, repeats, FS and GS, and REX. */
static bool is_plain_prefix(uint64_t byte)
{
    return IS_AMONG(byte, "\x66\x67\xf2\xf3\x64\x65") || (byte & 0xf0) == 0x40;
}

/* The other segments, and LOCK. */
static bool is_refused_prefix(uint64_t byte)
{
    return IS_AMONG(byte, "\x26\x2e\x36\x3e\xf0");
}

static bool is_refused_opcode(uint64_t opcode)
{
    static const char ports[] = "\x6c\x6d\x6e\x6f\xe4\xe5\xe6\xe7\xec\xed\xee\xef";
    static const char interrupts[] = "\xcc\xcd\xce\xcf\xf1\xf4\xfa\xfb";
    static const char only_32_bit[] =
        "\x06\x07\x0e\x16\x17\x1e\x1f\x27\x2f\x37\x3f\x60\x61\x62\x82\x9a\xd4\xd5\xd6\xea";
    return IS_AMONG(opcode, ports) || IS_AMONG(opcode, interrupts) || IS_AMONG(opcode, only_32_bit);
}

/* The kernel emulates these: jumps, calls and NOP. */
static bool is_emulated_opcode(uint64_t opcode)
{
    return (opcode & 0xf0) == 0x70 || IS_AMONG(opcode, "\x90\xe8\xe9\xeb");
}

bool instruction_can_be_probed(const struct binary *binary, uint64_t address)
{
    struct reader code = elf_file_read_at(binary->file, address);
    uint64_t byte = reader_unsigned(&code, 1);
    bool has_size_prefix = false, has_high_register = false;
    for (int length = 1; length < LONGEST_INSTRUCTION && is_plain_prefix(byte); length++) {
        has_size_prefix |= byte == 0x66;
        has_high_register = (byte & 0xf1) == 0x41;
        byte = reader_unsigned(&code, 1);
    }
    /* The kernel takes an exchange with %r8 for a NOP. It refuses the padded call that finds a thread's variables. */
    if (byte == 0x90 ? has_high_register : has_size_prefix && is_emulated_opcode(byte))
        return false;
    if (byte != SHORT_VEX && byte != LONG_VEX && byte != EVEX)
        return !code.failed && !is_refused_prefix(byte) && !is_refused_opcode(byte);

    /* The kernel judges a vector instruction by the plain one that has the same opcode. */
    reader_bytes(&code, byte == SHORT_VEX ? 1 : byte == LONG_VEX ? 2 : 3);
    uint64_t opcode = reader_unsigned(&code, 1);
    return !code.failed && !is_refused_opcode(opcode) && !is_emulated_opcode(opcode);
}

bool instruction_is_nop(const struct binary *binary, uint64_t address)
{
    enum {
        NOP = 0x90,
        LONG_NOP = 0x1f0f
    };
    struct reader code = elf_file_read_at(binary->file, address);
    uint64_t opcode = reader_unsigned(&code, 2);
    return (opcode & 0xff) == NOP || opcode == LONG_NOP;
}

/* How far from `address` the bytes are, if they lie within `reach` of it; else -1. */
static ptrdiff_t find_bytes(const struct binary *binary, uint64_t address, size_t reach, const char *bytes)
{
    struct reader code = elf_file_read_at(binary->file, address);
    const uint8_t *found = code.failed ? NULL : memmem(code.at, MIN(reader_left(&code), reach), bytes, strlen(bytes));
    return found ? found - code.at : -1;
}

bool instructions_set_frame_pointer(const struct binary *binary, uint64_t entry)
{
    static const char prologue[] = "\x55\x48\x89\xe5"; /* push %rbp; mov %rsp,%rbp */
    enum {
        WITH_ENDBR = 8
    };
    return find_bytes(binary, entry, WITH_ENDBR, prologue) >= 0;
}

uint64_t instruction_after_go_stack_check(const struct binary *binary, uint64_t entry)
{
    static const char comparison[] = "\x3b\x66\x10"; /* with the limit, at 0x10(%r14) */
    enum {
        LONGEST_CHECK = 24,
        SHORT_JBE = 0x76,
        LONG_JBE = 0x860f
    };
    ptrdiff_t distance = find_bytes(binary, entry, LONGEST_CHECK, comparison);
    if (distance < 0)
        return entry;
    uint64_t jump = entry + distance + strlen(comparison);
    struct reader code = elf_file_read_at(binary->file, jump);
    uint64_t opcode = reader_unsigned(&code, 2);
    return (opcode & 0xff) == SHORT_JBE ? jump + 2 : opcode == LONG_JBE ? jump + 6 : entry;
}
