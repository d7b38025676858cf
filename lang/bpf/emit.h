/* Turns a kernel handler into BPF. */
#pragma once

#include "lang/bpf/code.h"
#include "lang/bpf/layout.h"

/*
 * The verifier tracks what is in machine registers, so in rare handlers its paths multiply past its limit. Code
 * without `use_registers` is slower, and gives it nothing to track.
 */
struct code *emit_handler(struct layout *layout, const struct ir_handler *handler, bool use_registers);
