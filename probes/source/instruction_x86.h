/* What the bytes of x86-64 instructions tell without a disassembler. Addresses are as linked. */
#pragma once

#include "probes/types/binary.h"

/*
 * Whether a breakpoint there would work. The kernel refuses some instructions, but says so only if a process has the
 * file mapped at the time. Others it takes for jumps, and never runs.
 */
bool instruction_can_be_probed(const struct binary *binary, uint64_t address);
bool instruction_is_nop(const struct binary *binary, uint64_t address);
/* Whether a function starts by setting up a frame pointer, as all do that were built without optimisation. */
bool instructions_set_frame_pointer(const struct binary *binary, uint64_t entry);
/* A Go function starts again after its stack has grown. This gives the first instruction that runs only once. */
uint64_t instruction_after_go_stack_check(const struct binary *binary, uint64_t entry);
