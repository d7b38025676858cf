/* Decodes x86 instructions, with capstone, which is loaded on first use. */
#pragma once

#include "lib/error.h"
#include "lib/reader.h"

/* Capstone 5 has a type of this name, and so has the kernel. */
#define bpf_insn capstone_bpf_insn
#include <capstone.h>
#undef bpf_insn

typedef struct disassembler disassembler_t; /* for g_autoptr */

struct disassembler *disassembler_create(bool is_32_bit, GError **error);
void disassembler_destroy(struct disassembler *disassembler);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(disassembler_t, disassembler_destroy)

/*
 * Takes one instruction off `code`, which is at `*address`, and advances that. NULL at the end, or at bytes that it
 * does not know. The result, in AT&T syntax, lasts until the next call.
 */
const cs_insn *disassembler_next(struct disassembler *disassembler, struct reader *code, uint64_t *address);
