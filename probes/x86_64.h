/* The processor: its registers, as expressions for a hook whose context is a `struct pt_regs`, and its counter. */
#pragma once

enum {
    ARGUMENT_REGISTERS = 6,
};

#define RETURN_REGISTER "__context_word(10)"
#define INSTRUCTION_POINTER "__context_word(16)"
#define FLAGS_REGISTER "__context_word(18)"
#define STACK_POINTER "__context_word(19)"

/* NULL if the context does not have it. */
const char *register_by_dwarf_number(unsigned number);
/* The register of a C function's integer argument, counted from 0. */
const char *register_of_argument(unsigned index);

/* The rate of the time-stamp counter. The first call measures it, which takes 2 ms. */
unsigned cycle_counter_megahertz(void);
