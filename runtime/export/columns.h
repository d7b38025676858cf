/* Which arrays are keyed by stacks, worked out from the program before it runs. */
#pragma once

#include "lang/ir/ir.h"

/* Where a value may have come from. Recordings hold these numbers. */
enum origin {
    FROM_STACK = 1 << 0,
    FROM_FRAME = 1 << 1, /* uaddr(), usymname() and the like */
    FROM_EXECNAME = 1 << 2,
    FROM_PID = 1 << 3,
    FROM_TID = 1 << 4,
    FROM_CPU = 1 << 5,
    FROM_AMOUNT = 1 << 6, /* of a global's values only: they do not just count by ones */
    FROM_ANYWHERE = (1 << 7) - 1,
};

struct columns {
    unsigned origins[MAX_KEYS + 1]; /* each key's, then the value's */
    bool count_is_read, sum_is_read;
};

/* Adds what the program shows to `columns`, which has an entry for each global. */
void columns_infer(const struct ir_program *program, struct columns *columns);

/* FROM_STACK or FROM_FRAME if a key is one and the values are numbers; else 0. */
unsigned columns_stack_key(const struct ir_global *global, const struct columns *columns);
/* "execname", "pid", ... if that is the only origin; else NULL. */
const char *origin_name(unsigned origins);
