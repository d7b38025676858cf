/*
 * known_calls [N]: calls getppid N times from often(), 7 times from seldom() through an inlined function, and once
 * from each of some functions with hostile names. With no C library in between, the stacks are the same everywhere.
 */
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#define NOINLINE __attribute__((noinline, noclone))

static volatile long sink;

NOINLINE void ask(void)
{
    long result;
    __asm__ volatile("syscall" : "=a"(result) : "a"(SYS_getppid) : "rcx", "r11", "memory");
    sink = result; /* the line after the call */
}

NOINLINE void often(int times)
{
    for (int i = 0; i < times; i++)
        ask();
}

static inline __attribute__((always_inline)) void folded_in(void)
{
    ask();
    sink++;
}

NOINLINE void seldom(void)
{
    for (volatile int i = 0; i < 7; i++)
        folded_in();
}

/* The test renames these with objcopy. */
#define HOSTILE(name)          \
    NOINLINE void name(void)   \
    {                          \
        ask();                 \
        sink += sizeof(#name); \
    }

HOSTILE(closes_script)
HOSTILE(has_a_semicolon)
HOSTILE(is_not_text)

int main(int argc, char **argv)
{
    often(argc > 1 ? (int)strtol(argv[1], NULL, 10) : 30);
    seldom();
    prctl(PR_SET_NAME, "a;b\n\033[2J 12");
    closes_script();
    has_a_semicolon();
    is_not_text();
    return 0;
}
