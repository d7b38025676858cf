#include "probes/process/exits.h"

enum {
    FRAME_POINTER_NUMBER = 6,
    STACK_POINTER_NUMBER = 7,
    MAX_PARTS = 64,
    DECODING_PASSES = 4,
    SPARE_DECODING = 16 << 20,
    LOCK_PREFIX = 0xf0,
    NOTRACK_PREFIX = 0x3e,
};

struct range {
    uint64_t start, end;
};

struct walk {
    struct disassembler *disassembler;
    struct binary *binary;
    struct range parts[MAX_PARTS]; /* the compiler moves unlikely code away from the rest */
    size_t part_count;
    GHashTable *boundaries, *targets;
    struct exits exits;
};

/* From the search table of .eh_frame, which a stripped file has too. */
static struct range unwind_range_at(const struct binary *binary, uint64_t address)
{
    enum {
        USUAL_ENCODINGS = 0x3b031b01,
        ROW_SIZE = 8,
        BEFORE_LENGTH = 12
    };
    const GElf_Phdr *segment = elf_file_segment(binary->file, PT_GNU_EH_FRAME);
    struct range range = {0};
    struct reader table = segment ? elf_file_read_at(binary->file, segment->p_vaddr) : reader_over(NULL, 0);
    if (!segment || reader_unsigned(&table, 4) != USUAL_ENCODINGS)
        return range;
    reader_bytes(&table, 4);
    for (uint64_t low = 0, high = reader_unsigned(&table, 4); low < high;) {
        uint64_t middle = (low + high) / 2;
        struct reader row = table;
        reader_bytes(&row, middle * ROW_SIZE);
        uint64_t start = segment->p_vaddr + reader_signed(&row, 4);
        if (start > address) {
            high = middle;
            continue;
        }
        struct reader length =
            elf_file_read_at(binary->file, segment->p_vaddr + reader_signed(&row, 4) + BEFORE_LENGTH);
        range = (struct range){start, start + reader_unsigned(&length, 4)};
        low = middle + 1;
    }
    return address < range.end ? range : (struct range){0};
}

static struct range range_at(struct binary *binary, uint64_t address)
{
    const struct elf_symbol *symbol = binary_symbol_at(binary, address);
    if (symbol && symbol->size)
        return (struct range){symbol->address, symbol->address + symbol->size};
    return unwind_range_at(binary, address);
}

/* `needed` is how much of it will be decoded. Past the limit there is none, as if it could not be understood. */
static struct reader code_of(struct binary *binary, struct range range, uint64_t needed)
{
    struct reader code = elf_file_read_at(binary->file, range.start);
    binary->bytes_decoded += MIN(needed, reader_left(&code));
    bool is_too_much = binary->bytes_decoded > SPARE_DECODING + DECODING_PASSES * (uint64_t)binary->file->size;
    return is_too_much ? reader_over(NULL, 0) : reader_part(&code, range.end - range.start);
}

/* Whether the stack pointer is at the return address. Only then can a jump be a tail call. */
static bool is_frame_gone(struct binary *binary, uint64_t address)
{
    unsigned base;
    int64_t offset;
    return !binary_frame_rule(binary, address, &base, &offset) || (base == STACK_POINTER_NUMBER && offset == 8);
}

/* It lies just under the frame's address, which the unwind rule gives from one of two registers. */
static bool reads_return_address(struct binary *binary, const cs_insn *instruction)
{
    char *operand;
    int64_t distance = g_ascii_strtoll(instruction->op_str, &operand, 0), offset = 8;
    bool is_on_stack = g_str_has_prefix(operand, "(%rsp)");
    if (distance < 0 || instruction->id == X86_INS_LEA || (!is_on_stack && !g_str_has_prefix(operand, "(%rbp)")))
        return false;
    unsigned base = STACK_POINTER_NUMBER;
    binary_frame_rule(binary, instruction->address, &base, &offset);
    return base == (is_on_stack ? STACK_POINTER_NUMBER : FRAME_POINTER_NUMBER) && distance == offset - 8;
}

static bool switches_stacks(struct binary *binary, const cs_insn *instruction)
{
    bool is_load = instruction->id == X86_INS_MOV || instruction->id == X86_INS_XCHG || instruction->id == X86_INS_POP;
    if (!is_load || !g_str_has_suffix(instruction->op_str, "%rsp") || g_str_equal(instruction->op_str, "%rbp, %rsp"))
        return false;
    unsigned base;
    int64_t offset;
    return !binary_frame_rule(binary, instruction->address, &base, &offset) || base != FRAME_POINTER_NUMBER;
}

static void note_destination(struct walk *walk, const cs_insn *instruction, GArray *destinations)
{
    if (g_ascii_isdigit(instruction->op_str[0]))
        g_array_append_vals(destinations, &(uint64_t){g_ascii_strtoull(instruction->op_str, NULL, 0)}, 1);
    else
        walk->exits.has_indirect_calls = true;
}

static void add_exit(struct walk *walk, const cs_insn *instruction)
{
    g_array_append_val(walk->exits.addresses, instruction->address);
    if (instruction->id != X86_INS_RET) {
        walk->exits.has_tail_calls = true;
        walk->exits.may_leave_by_import |= g_str_has_suffix(instruction->op_str, "(%rip)");
        note_destination(walk, instruction, walk->exits.successors);
    }
}

static void follow_jump(struct walk *walk, const cs_insn *jump, uint64_t target)
{
    bool is_known = false;
    for (size_t i = 0; i < walk->part_count; i++)
        is_known |= walk->parts[i].start <= target && target < walk->parts[i].end;
    if (!is_known) {
        const struct elf_symbol *symbol = binary_symbol_at(walk->binary, target);
        bool is_cold = symbol && strstr(symbol->name, ".cold");
        if (!is_cold && is_frame_gone(walk->binary, jump->address)) {
            add_exit(walk, jump);
            walk->exits.is_complete &= jump->id == X86_INS_JMP; /* a conditional one is not always taken */
            return;
        }
        walk->exits.is_complete &= is_cold || !symbol; /* hand-written functions may share an ending */
        if (walk->part_count < MAX_PARTS)
            walk->parts[walk->part_count++] = range_at(walk->binary, target);
    }
    g_hash_table_add(walk->targets, GSIZE_TO_POINTER(target));
}

/* Keeps in `sum` the name of the register that holds the last sum of two registers, if one still does. */
static void track_sum(const cs_insn *instruction, GString *sum)
{
    const char *operands = instruction->op_str, *written = strrchr(operands, '%');
    if ((instruction->id == X86_INS_ADD && operands[0] == '%') ||
        (instruction->id == X86_INS_LEA && operands[0] == '('))
        g_string_assign(sum, written ? written : "");
    else if (g_strcmp0(written, sum->str) == 0)
        g_string_truncate(sum, 0);
}

/* A switch adds a table's entry to the table's address, or jumps through a table at a fixed one. */
static bool is_switch(const cs_insn *jump, const GString *sum)
{
    return jump->bytes[0] == NOTRACK_PREFIX || g_str_equal(jump->op_str + 1, sum->str) || strstr(jump->op_str, "(, %");
}

static bool can_end_code(unsigned id)
{
    return id == X86_INS_RET || id == X86_INS_JMP || id == X86_INS_CALL || id == X86_INS_UD2 || id == X86_INS_HLT ||
           id == X86_INS_INT3 || id == X86_INS_NOP;
}

static void walk_part(struct walk *walk, struct range part)
{
    struct reader code = code_of(walk->binary, part, part.end - part.start);
    unsigned previous = X86_INS_INVALID;
    g_autoptr(GString) sum = g_string_new(NULL);
    for (const cs_insn *each; (each = disassembler_next(walk->disassembler, &code, &part.start)); previous = each->id) {
        g_hash_table_add(walk->boundaries, GSIZE_TO_POINTER(each->address));
        if (each->bytes[0] == LOCK_PREFIX) /* glibc jumps over it when there is one thread */
            g_hash_table_add(walk->boundaries, GSIZE_TO_POINTER(each->address + 1));
        bool is_jump = each->id == X86_INS_JMP || each->mnemonic[0] == 'j' || strstr(each->mnemonic, " j");
        if (is_jump && g_ascii_isdigit(each->op_str[0]))
            follow_jump(walk, each, g_ascii_strtoull(each->op_str, NULL, 0));
        else if (each->id == X86_INS_RET ||
                 (is_jump && !is_switch(each, sum) && is_frame_gone(walk->binary, each->address)))
            add_exit(walk, each);
        else if (each->id == X86_INS_CALL)
            note_destination(walk, each, walk->exits.callees);
        walk->exits.has_calls |= each->id == X86_INS_CALL;
        walk->exits.switches_stacks |= switches_stacks(walk->binary, each);
        walk->exits.reads_return_address |= reads_return_address(walk->binary, each);
        track_sum(each, sum);
    }
    walk->exits.is_complete &= !reader_left(&code) && can_end_code(previous);
}

static GArray *new_addresses(struct arena *arena)
{
    return arena_own(arena, g_array_new(FALSE, FALSE, sizeof(uint64_t)), (GDestroyNotify)g_array_unref);
}

struct exits exits_find(struct disassembler *disassembler, struct binary *binary, uint64_t entry)
{
    g_autoptr(GHashTable) boundaries = g_hash_table_new(NULL, NULL), targets = g_hash_table_new(NULL, NULL);
    struct walk walk = {disassembler, binary, {range_at(binary, entry)}, 1, boundaries, targets, {0}};
    walk.exits.addresses = new_addresses(binary->arena);
    walk.exits.callees = new_addresses(binary->arena);
    walk.exits.successors = new_addresses(binary->arena);
    walk.exits.is_complete = walk.parts[0].start == entry;
    for (size_t i = 0; i < walk.part_count && walk.exits.is_complete; i++)
        walk_part(&walk, walk.parts[i]);

    /* A jump into the middle of an instruction shows that data was taken for code. */
    GHashTableIter each;
    g_hash_table_iter_init(&each, targets);
    for (void *target; g_hash_table_iter_next(&each, &target, NULL);)
        walk.exits.is_complete &= g_hash_table_contains(boundaries, target);
    return walk.exits;
}

uint64_t code_boundary_from(struct disassembler *disassembler, struct binary *binary, uint64_t address)
{
    struct range range = range_at(binary, address);
    struct reader code = code_of(binary, range, range.start ? address - range.start : 0);
    while (range.start < address && disassembler_next(disassembler, &code, &range.start))
        continue;
    return range.start >= address ? range.start : 0;
}
