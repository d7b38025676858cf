#include "probes/x86_64.h"

#include <glib.h>

#define WORD(number) "__context_word(" #number ")"

const char *register_by_dwarf_number(unsigned number)
{
    static const char *const registers[] = {
        WORD(10), WORD(12), WORD(11), WORD(5), WORD(13), WORD(14), WORD(4), WORD(19), /* ax dx cx bx si di bp sp */
        WORD(9),  WORD(8),  WORD(7),  WORD(6), WORD(3),  WORD(2),  WORD(1), WORD(0),  /* r8 to r15 */
        WORD(16),                                                                     /* ip */
    };
    return number < G_N_ELEMENTS(registers) ? registers[number] : NULL;
}

const char *register_of_argument(unsigned index)
{
    static const unsigned dwarf_numbers[ARGUMENT_REGISTERS] = {5, 4, 1, 2, 8, 9};
    return index < ARGUMENT_REGISTERS ? register_by_dwarf_number(dwarf_numbers[index]) : NULL;
}
