#include "probes/x86_64.h"

#include "lib/clock.h"

#include <glib.h>
#include <stdint.h>
#include <time.h>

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

struct reading {
    uint64_t cycles, nanoseconds;
};

/* The best of several, as a try can be interrupted. */
static struct reading read_both_clocks(void)
{
    struct reading best = {0};
    uint64_t shortest = UINT64_MAX;
    for (int try = 0; try < 16; try++) {
        uint64_t before = __builtin_ia32_rdtsc();
        uint64_t now = monotonic_ns();
        uint64_t taken = __builtin_ia32_rdtsc() - before;
        if (taken < shortest)
            best = (struct reading){before + taken / 2, now};
        shortest = MIN(shortest, taken);
    }
    return best;
}

unsigned cycle_counter_megahertz(void)
{
    static unsigned megahertz;
    if (!megahertz) {
        struct reading start = read_both_clocks();
        g_usleep(2000);
        struct reading end = read_both_clocks();
        uint64_t elapsed = end.nanoseconds - start.nanoseconds;
        megahertz = (unsigned)(((end.cycles - start.cycles) * 1000 + elapsed / 2) / elapsed);
    }
    return megahertz;
}
