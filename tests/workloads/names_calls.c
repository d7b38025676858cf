/* main calls middle, which calls leaf, which makes a system call with no help from the C library. */
#include <sys/syscall.h>

static inline __attribute__((always_inline)) void ask_kernel(void)
{
    long number = SYS_getppid;
    __asm__ volatile("syscall; nop" : "+a"(number) : : "rcx", "r11", "memory");
}

__attribute__((noinline)) void leaf(void)
{
    ask_kernel();
    __asm__ volatile("nop");
}

__attribute__((noinline)) void middle(void)
{
    leaf();
    __asm__ volatile("nop");
}

int main(void)
{
    middle();
    return 0;
}
