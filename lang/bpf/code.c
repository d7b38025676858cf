#include "lang/bpf/code.h"

struct code *code_create(void)
{
    struct code *code = g_new0(struct code, 1);
    code->instructions = g_array_new(FALSE, FALSE, sizeof(struct bpf_insn));
    code->locations = g_array_new(FALSE, FALSE, sizeof(struct location));
    code->references = g_array_new(FALSE, FALSE, sizeof(struct code_reference));
    code->functions = g_array_new(FALSE, FALSE, sizeof(unsigned));
    return code;
}

void code_destroy(struct code *code)
{
    g_array_unref(code->instructions);
    g_array_unref(code->locations);
    g_array_unref(code->references);
    g_array_unref(code->functions);
    g_free(code);
}
