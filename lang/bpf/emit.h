/* Turns a kernel handler into BPF. */
#pragma once

#include "lang/bpf/code.h"
#include "lang/bpf/layout.h"

struct emit_options {
    /*
     * The verifier tracks what is in machine registers, so in rare handlers its paths multiply past its limit. Code
     * that avoids them is slower, and gives it nothing to track.
     */
    bool avoid_registers;
    /*
     * The BTF ids of the kernel's functions that turn interrupts off and on again, or 0. A handler that takes the lock
     * runs between them, so that no hit is skipped for interrupting or preempting the holder.
     */
    uint32_t save_interrupts, restore_interrupts;
    /* A handler that takes no lock, in a hook that allows it, pages in the user memory that it cannot read. */
    bool may_sleep;
};

struct code *emit_handler(struct layout *layout, const struct ir_handler *handler, struct emit_options options);

/*
 * A program with which user space adds to an element of a kernel array in one step. It replaces the amount in the
 * global's `request` with the element's old value, and returns whether the element exists.
 */
struct code *emit_adder(const struct layout *layout, const struct ir_global *global, unsigned generation);
