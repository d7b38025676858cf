#include "runtime/stacks/unwind/go_switches.h"

enum {
    LONGEST_FUNCTION = 256,
    MOST_TURNS = 6,
};

/* An instruction after which another rule holds. */
struct turn {
    const char *code;
    enum rule_kind kind;
    uint8_t base;
    int32_t offset;
};

static const struct turn system_stack[] = {
    {"\x48\x89\xdc", RULE_GO_SYSTEM, REGISTER_SP, 0}, /* mov %rbx, %rsp */
    {"\x48\x8b\x60\x38", RULE_PLAIN, REGISTER_SP, 8}, /* mov 56(%rax), %rsp */
    {0},
};

static const struct turn foreign_call[MOST_TURNS + 1] = {
    {"\x48\x8b\x66\x38", RULE_PLAIN, REGISTER_DX, 8},           /* mov 56(%rsi), %rsp */
    {"\x48\x89\x7c\x24\x28", RULE_GO_FOREIGN, REGISTER_SP, 48}, /* mov %rdi, 40(%rsp) */
    {"\x48\x89\xf4", RULE_PLAIN, REGISTER_SP, 8},               /* mov %rsi, %rsp */
    /* The same for a caller that is on the thread's stack already. */
    {"\x48\x83\xec\x40", RULE_PLAIN, REGISTER_DX, 8},            /* sub $64, %rsp */
    {"\x48\x89\x54\x24\x28", RULE_INDIRECT_SP, REGISTER_SP, 40}, /* mov %rdx, 40(%rsp) */
    {"\x48\x89\xf4", RULE_PLAIN, REGISTER_SP, 8},
};

/* What follows the first such bytes; a failed reader if there are none. */
static struct reader after(struct reader code, const char *bytes)
{
    const uint8_t *found = code.failed ? NULL : memmem(code.at, reader_left(&code), bytes, strlen(bytes));
    reader_bytes(&code, found ? (size_t)(found - code.at) + strlen(bytes) : SIZE_MAX);
    return code;
}

/* From the function's first instructions. In a shared library, only the loader knows the first of these numbers. */
static bool read_system_offset(struct reader code, int32_t *offset)
{
    struct reader direct = after(code, "\x64\x48\x8b\x04\x25");                /* mov %fs:N, %rax */
    struct reader data = direct.failed ? after(code, "\x48\xc7\xc1") : direct; /* mov $N, %rcx */
    struct reader record = after(data, "\x48\x3b\x83");                        /* cmp N(%rbx), %rax */
    int64_t in_data = reader_signed(&data, 4);
    uint64_t in_record = reader_unsigned(&record, 4);
    if (record.failed || in_data >= 0 || in_data < INT32_MIN / 256 || in_record / 8 > 255)
        return false;
    *offset = go_system_offset((int32_t)in_data, (uint32_t)in_record);
    return true;
}

static bool add_turns(struct reader code, uint64_t entry, const struct turn *turns, GArray *rows)
{
    struct row found[MOST_TURNS];
    size_t count = 0;
    for (struct reader rest = code; turns[count].code; count++) {
        const struct turn *turn = &turns[count];
        union rule rule = rule_from_sp(turn->kind, turn->offset);
        rule.base = turn->base;
        rest = after(rest, turn->code);
        if (rest.failed || (turn->kind == RULE_GO_SYSTEM && !read_system_offset(code, &rule.offset)))
            return false;
        found[count] = (struct row){entry + (uint64_t)(rest.at - code.at), rule};
    }
    rows_add(rows, entry, rule_from_sp(RULE_PLAIN, 8));
    for (size_t i = 0; i < count; i++)
        rows_add(rows, found[i].address, found[i].rule);
    rows_add(rows, entry + reader_left(&code), rule_of_kind(RULE_NONE));
    return true;
}

bool go_add_switch_rows(const struct elf_file *file, const struct go_function *function, GArray *rows)
{
    bool is_system = g_str_equal(function->name, "runtime.systemstack");
    struct go_steps sizes = function->frame_sizes;
    if ((!is_system && !g_str_equal(function->name, "runtime.asmcgocall")) || !go_steps_next(&sizes) || sizes.value ||
        sizes.end > LONGEST_FUNCTION)
        return false;
    struct reader rest = elf_file_read_at(file, function->entry), code = reader_part(&rest, sizes.end);
    return !go_steps_next(&sizes) && add_turns(code, function->entry, is_system ? system_stack : foreign_call, rows);
}
