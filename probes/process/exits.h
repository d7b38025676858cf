/* Reads a function's machine code, to find where it can be probed safely. */
#pragma once

#include "lib/disassembler.h"
#include "probes/types/binary.h"

struct exits {
    /* Of uint64_t, in the binary's arena. */
    GArray *addresses;            /* of its return instructions and tail calls */
    GArray *callees, *successors; /* where its calls and its tail calls lead, if they say */
    bool has_calls, has_tail_calls;
    bool has_indirect_calls;  /* of either kind */
    bool may_leave_by_import; /* by a tail call through a fixed pointer, as code does that has no PLT */
    bool switches_stacks;     /* it loads the stack pointer, and has no frame pointer to restore it by */
    bool reads_return_address;
    bool is_complete; /* every instruction was understood, so there is no other way out */
};

struct exits exits_find(struct disassembler *disassembler, struct binary *binary, uint64_t entry);

/* The first address from this one on at which an instruction starts; 0 if its function cannot be decoded that far. */
uint64_t code_boundary_from(struct disassembler *disassembler, struct binary *binary, uint64_t address);
