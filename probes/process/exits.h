/* Reads a function's machine code, to find where it can be probed safely. */
#pragma once

#include "lib/disassembler.h"
#include "probes/types/binary.h"

struct exits {
    GArray *addresses; /* of its return instructions and tail calls, as uint64_t; in the binary's arena */
    bool has_calls, has_tail_calls;
    bool reads_return_address; /* as far as can be told: before it has a frame */
    bool is_complete;          /* every instruction was understood, so there is no other way out */
};

struct exits exits_find(struct disassembler *disassembler, struct binary *binary, uint64_t entry);

/* Whether an instruction starts at the address. */
bool code_is_boundary(struct disassembler *disassembler, struct binary *binary, uint64_t address);
