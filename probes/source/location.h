/* Turns a variable's DWARF location, at one instruction, into script expressions. */
#pragma once

#include "probes/source/points.h"

#define OPTIMISED_OUT "is optimised out here"

/* Where a handler runs. */
struct source_context {
    struct binary *binary;
    const struct source_point *point; /* NULL if the registers are not those of this binary's code */
    const char *bias;                 /* an expression for what loading adds to the binary's addresses */
};

struct c_place source_locate(const struct source_context *context, Dwarf_Die *variable);
/* The caller's stack pointer before it made the call, or NULL. */
const char *source_frame_address(const struct source_point *point);
/* What is at an address as linked. */
struct c_place source_static_place(const struct source_context *context, uint64_t address);
