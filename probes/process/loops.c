#include "probes/process/loops.h"

#include "probes/process/exits.h"
#include "probes/x86_64.h"

#include <inttypes.h>

enum {
    ALWAYS = 16, /* after the 16 condition codes */
    PAGE_MASK = 0xfff,
    MAX_JUMPS = 16,
};

/* If the bytes can be read as a jump that goes `distance` back from their start, its condition; else -1. */
static int jump_back(struct reader code, int64_t distance)
{
    const uint8_t *start = code.at;
    uint64_t opcode = reader_unsigned(&code, 1);
    bool is_long_conditional = opcode == 0x0f && ((opcode = reader_unsigned(&code, 1)) & 0xf0) == 0x80;
    bool is_short_conditional = code.at == start + 1 && (opcode & 0xf0) == 0x70;
    bool is_plain = code.at == start + 1 && (opcode == 0xe9 || opcode == 0xeb);
    if (!is_long_conditional && !is_short_conditional && !is_plain)
        return -1;
    int64_t offset = reader_signed(&code, is_long_conditional || opcode == 0xe9 ? 4 : 1);
    if (code.failed || code.at - start + offset != -distance)
        return -1;
    return is_plain ? ALWAYS : (int)(opcode & 0x0f);
}

bool loops_guard_entry(struct probes *probes, struct user_site *site, GError **error)
{
    uint64_t addresses[1 + MAX_JUMPS] = {site->addresses[0]}, entry = addresses[0];
    size_t count = 1;
    const struct elf_symbol *symbol = binary_symbol_at(site->binary, entry);
    struct reader code = elf_file_read_at(site->binary->file, entry);
    code = reader_part(&code, symbol ? MIN(symbol->size, PAGE_MASK) : 0);

    /* Loading moves code by whole pages, so the low bits say which of the addresses was hit. */
    g_autofree char *distance = g_strdup_printf("(%s - %#" PRIx64 " & %d)", INSTRUCTION_POINTER, entry, PAGE_MASK);
    g_autoptr(GString) condition = g_string_new(NULL);
    g_autoptr(disassembler_t) disassembler = NULL;
    for (int64_t at = 1; reader_bytes(&code, 1) && count <= MAX_JUMPS; at++) {
        int jump = jump_back(code, at);
        if (jump < 0)
            continue;
        if (!disassembler && !(disassembler = disassembler_create(false, error)))
            return false;
        if (code_boundary_from(disassembler, site->binary, entry + at) == entry + at) {
            addresses[count++] = entry + at;
            g_string_append_printf(condition, "%s == %" PRId64 " ? %d : ", distance, at, jump);
        }
    }
    if (count == 1)
        return true;

    static const char key;
    unsigned *guarded = probes_state(probes, &key, sizeof *guarded);
    site->addresses = arena_copy(probes->arena, addresses, count * sizeof *addresses);
    site->address_count = count;
    site->site.guard =
        arena_printf(probes->arena, "%s && __is_new_call(%u, %s-1, %s)", site->site.guard ? site->site.guard : "1",
                     ++*guarded, condition->str, FLAGS_REGISTER);
    user_site_regroup(probes, site);
    return true;
}
