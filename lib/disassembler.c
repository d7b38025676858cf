#include "lib/disassembler.h"

#include "lib/dynamic.h"

static struct {
    typeof(cs_open) *cs_open;
    typeof(cs_close) *cs_close;
    typeof(cs_option) *cs_option;
    typeof(cs_malloc) *cs_malloc;
    typeof(cs_free) *cs_free;
    typeof(cs_disasm_iter) *cs_disasm_iter;
} capstone;

struct disassembler {
    csh handle;
    cs_insn *instruction;
};

struct disassembler *disassembler_create(bool is_32_bit, GError **error)
{
    const struct dynamic_symbol symbols[] = {
        DYNAMIC_SYMBOL(capstone, cs_open),   DYNAMIC_SYMBOL(capstone, cs_close),
        DYNAMIC_SYMBOL(capstone, cs_option), DYNAMIC_SYMBOL(capstone, cs_malloc),
        DYNAMIC_SYMBOL(capstone, cs_free),   DYNAMIC_SYMBOL(capstone, cs_disasm_iter),
    };
    if (!dynamic_load("libcapstone.so." G_STRINGIFY(CS_API_MAJOR), "libcapstone" G_STRINGIFY(CS_API_MAJOR), symbols,
                      G_N_ELEMENTS(symbols), error))
        return NULL;
    csh handle;
    if (capstone.cs_open(CS_ARCH_X86, is_32_bit ? CS_MODE_32 : CS_MODE_64, &handle) != CS_ERR_OK) {
        fail(error, "this capstone library cannot decode x86");
        return NULL;
    }
    capstone.cs_option(handle, CS_OPT_SYNTAX, CS_OPT_SYNTAX_ATT);
    return g_memdup2(&(struct disassembler){handle, capstone.cs_malloc(handle)}, sizeof(struct disassembler));
}

void disassembler_destroy(struct disassembler *disassembler)
{
    capstone.cs_free(disassembler->instruction, 1);
    capstone.cs_close(&disassembler->handle);
    g_free(disassembler);
}

const cs_insn *disassembler_next(struct disassembler *disassembler, struct reader *code, uint64_t *address)
{
    size_t left = reader_left(code);
    return left && capstone.cs_disasm_iter(disassembler->handle, &code->at, &left, address, disassembler->instruction)
               ? disassembler->instruction
               : NULL;
}
