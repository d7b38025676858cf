/* Our tables against libdw's reading of the same call frame information, at every byte of real libraries' code. */
#include "runtime/stacks/unwind/table.h"

#include <dwarf.h>
#include <fcntl.h>
#include <unistd.h>

static int64_t expected_save(Dwarf_Frame *frame, int number)
{
    Dwarf_Op room[3], *operations;
    size_t count;
    g_assert_cmpint(dwarf_frame_register(frame, number, room, &operations, &count), ==, 0);
    if (!count)
        return SAVED_NOWHERE;
    if (count > 2 || operations[0].atom != DW_OP_call_frame_cfa ||
        (count == 2 && operations[1].atom != DW_OP_plus_uconst))
        return SAVED_LOST;
    int64_t words = count == 2 ? (int64_t)operations[1].number / 4 : 0;
    return words > SAVED_LOST && words < SAVED_NOWHERE ? words : SAVED_LOST;
}

/* True if it was an ordinary rule, and so was compared in full. */
static bool compare(Dwarf_Frame *frame, union rule rule, size_t word)
{
    Dwarf_Op *cfa;
    size_t count;
    bool is_signal;
    int return_register = dwarf_frame_info(frame, NULL, NULL, &is_signal);
    g_assert_cmpint(rule.kind, >, RULE_FRAME_POINTER);
    g_assert_true(!is_signal || rule.kind == RULE_SIGNAL);
    g_assert_cmpint(dwarf_frame_cfa(frame, &cfa, &count), ==, 0);
    if (count != 1 || cfa->atom != DW_OP_bregx || expected_save(frame, return_register) != -(int64_t)word / 4)
        return false;
    g_assert_cmpint(rule.kind, ==, RULE_PLAIN);
    g_assert_cmpuint(rule.base, ==, word == 4 ? register_of_i386(cfa->number) : cfa->number);
    g_assert_cmpint(rule.offset, ==, (int64_t)cfa->number2);
    if (!rule.saves_by_bp) {
        g_assert_cmpint(rule.bp, ==, expected_save(frame, word == 4 ? 5 : REGISTER_BP));
        g_assert_cmpint(rule.bx, ==, expected_save(frame, REGISTER_BX));
    }
    return true;
}

static void test_library(const void *path)
{
    g_autoptr(elf_file_t) file = elf_file_open(open(path, O_RDONLY), path, NULL);
    g_assert_nonnull(file);
    struct unwind_table table = unwind_table_create(file, NULL);
    Elf *elf = elf_begin(file->descriptor, ELF_C_READ_MMAP, NULL);
    Dwarf_CFI *oracle = dwarf_getcfi_elf(elf);
    const GElf_Shdr *text = &elf_file_section(file, ".text")->header;
    size_t compared = 0;
    for (uint64_t at = 0; at < text->sh_size;) {
        Dwarf_Frame *frame;
        Dwarf_Addr end;
        union rule rule = unwind_table_rule(&table, text->sh_offset + at);
        if (dwarf_cfi_addrframe(oracle, text->sh_addr + at, &frame)) {
            g_assert_cmpint(rule.kind, <=, RULE_STUB);
            at++;
            continue;
        }
        bool is_ordinary = compare(frame, rule, file->word_size);
        dwarf_frame_info(frame, NULL, &end, NULL);
        for (at++, compared += is_ordinary; is_ordinary && text->sh_addr + at < end; at++, compared++)
            g_assert_cmphex(unwind_table_rule(&table, text->sh_offset + at).bits, ==, rule.bits);
        free(frame);
    }
    g_assert_cmpuint(compared, >, text->sh_size * 9 / 10);
    dwarf_cfi_end(oracle);
    elf_end(elf);
    unwind_table_clear(&table);
}

int main(int count, char **arguments)
{
    static const char *const libraries[] = {
        "/lib/x86_64-linux-gnu/libc.so.6",
        "/lib/x86_64-linux-gnu/ld-linux-x86-64.so.2",
        "/lib/x86_64-linux-gnu/libstdc++.so.6",
        "/lib32/libc.so.6",
    };
    g_test_init(&count, &arguments, NULL);
    elf_version(EV_CURRENT);
    for (size_t i = 0; i < G_N_ELEMENTS(libraries); i++)
        g_test_add_data_func(libraries[i], libraries[i], test_library);
    return g_test_run();
}
