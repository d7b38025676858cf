/* Calls small functions, so that most of its time goes to the probes that a test puts on them. */
#include "mark.h"

static FRAME void leaf(void)
{
    __asm__ volatile("");
}

/* Starts with a push of one byte. */
static FRAME void pusher(void)
{
    __asm__ volatile("" : : : "rbx");
    leaf();
}

/* Starts with an instruction that the kernel runs from a copy. */
static FRAME void stepped(void)
{
    pusher();
}

/* Its return needs the kernel's trampoline. */
static FRAME __attribute__((optimize("optimize-sibling-calls"))) void relay(void)
{
    stepped();
}

int main(int count, char **arguments)
{
    for (long left = count > 1 ? strtol(arguments[1], NULL, 10) : 0; left > 0; left--)
        relay();
    return 0;
}
