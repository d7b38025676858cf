/* The operands of a USDT marker, which are in the assembler's own syntax: "-4@%edi 8@16(%rbp,%rax,8) 4@$5". */
#pragma once

#include "probes/types/types.h"

struct operand {
    unsigned size;
    bool is_signed, is_float;
    struct c_place place; /* PLACE_NOWHERE if it cannot be read */
};

/* An expression for a symbol's address, or NULL. */
typedef const char *operand_symbol_finder(const char *name, void *context);

/* A list of struct operand, in the arena. */
GPtrArray *operands_parse(struct arena *arena, const char *text, operand_symbol_finder *find_symbol, void *context);
