/* The ways out of a C function that can upset a return probe. With -DCOROUTINES it also switches stacks. */
#include <setjmp.h>
#include <stdio.h>
#include <ucontext.h>

#define CALLED __attribute__((noipa))

static jmp_buf escape;
static volatile int sink;

CALLED int deep(int levels)
{
    int below = levels ? deep(levels - 1) + 1 : 0;
    sink = below;
    return below;
}

CALLED int last(int value)
{
    return value + 1;
}

CALLED int tail(int value)
{
    return last(value * 2);
}

CALLED int descends(int levels)
{
    return last(levels ? descends(levels - 1) : 0);
}

CALLED void *whence(void)
{
    return __builtin_return_address(0);
}

CALLED void empty(void)
{
}

CALLED int jumps(int value)
{
    if (value % 2)
        longjmp(escape, 1);
    return value;
}

CALLED int chooses(int value)
{
    switch (value) {
    case 0:
        return sink + 1;
    case 1:
        return sink = 7;
    case 2:
        return sink * sink;
    case 3:
        return sink = 9;
    case 4:
        return sink / 3;
    default:
        return 0;
    }
}

/* Never called. With a breakpoint on its first instruction, Linux 6.12 would skip that, or refuse it without a word. */
__asm__(".text; .type vector, @function; vector: vpcmpeqb %xmm0, %xmm0, %xmm0; ret; .size vector, . - vector");

__asm__(".text; .type exchange, @function; exchange: xchg %r8, %rax; ret; .size exchange, . - exchange");
__asm__(".text; .type padded, @function; padded: .byte 0x66, 0x66, 0x48; call last; ret; .size padded, . - padded");
__asm__(".text; .type undecodable, @function; undecodable: nop; .byte 6; .size undecodable, . - undecodable");

#ifdef COROUTINES
static ucontext_t contexts[2];

CALLED int yields(int from)
{
    return swapcontext(&contexts[from], &contexts[!from]);
}

static void coroutine(void)
{
    for (;;)
        sink = yields(1);
}

static void switch_stacks(void)
{
    static char stack[65536];
    getcontext(&contexts[1]);
    contexts[1].uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    makecontext(&contexts[1], coroutine, 0);
    for (int i = 0; i < 5; i++)
        sink = yields(0);
}
#endif

int main(int count, char **arguments __attribute__((unused)))
{
    if (count > 1)
        return descends(100) != 101;
    deep(99);
    sink = tail(10);
    empty();
    for (volatile int i = 0; i < 6; i++)
        if (!setjmp(escape))
            sink = jumps(i);
    for (int i = 0; i < 6; i++)
        sink = chooses(i);
#ifdef COROUTINES
    switch_stacks();
#endif
    puts((unsigned long)whence() - (unsigned long)main < 4096 ? "survived" : "saw a trampoline");
    return 0;
}
