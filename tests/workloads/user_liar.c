/* USDT notes that point at the wrong places, beside one that is right. It prints what they would have changed. */
#include <stdio.h>

#define NOTE(name, place, semaphore)                                           \
    ".pushsection .note.stapsdt, \"\", @note; .balign 4; .long 8, 2f - 1f, 3;" \
    ".asciz \"stapsdt\"; 1: .quad " place ", 0, " semaphore ";"                \
    ".asciz \"liar\", \"" name "\", \"\"; 2: .balign 4; .popsection;"

volatile short balance = 100;

int main(void)
{
    unsigned constant;
    __asm__ volatile("3: mov $0x90909090, %0; 4: nop; 5: nop; 6: nop;" NOTE("inside", "3b + 2", "0")
                         NOTE("data", "4b", "balance") NOTE("nowhere", "5b", "0x7fff0000") NOTE("honest", "6b", "0")
                     : "=a"(constant));
    printf("%x %d\n", constant, balance);
    return 0;
}
