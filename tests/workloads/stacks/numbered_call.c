/* A library for turnover.c. It makes the system call itself, so that uaddr() is in it. */
#include <sys/syscall.h>

void numbered_call(long number)
{
    long result = SYS_getpgid;
    __asm__ volatile("syscall" : "+a"(result) : "D"(number) : "rcx", "r11", "memory");
}
