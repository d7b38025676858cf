/* Two levels of inlining, and calls through the PLT. Tests find lines by the words in their comments. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#ifndef OUTER
#define OUTER outer
#endif

static inline __attribute__((always_inline)) void inner(void)
{
    __asm__ volatile(".globl spot\nspot: nop"); /* at inner */
}

static inline __attribute__((always_inline)) void middle(void)
{
    inner(); /* at middle */
    __asm__ volatile("nop");
}

static __attribute__((noinline)) void OUTER(void)
{
    __asm__ volatile("nop");
    middle(); /* at outer */
    __asm__ volatile("nop");
}

__attribute__((noinline)) int calls_out(const char *text)
{
    return puts(text) + getppid() + (getenv(text) != NULL);
}

int main(int argc, char **argv)
{
    OUTER();
    return argc > 1 && calls_out(argv[1]);
}
