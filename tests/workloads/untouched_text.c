/* Passes strings that it has never read, so their pages are not mapped yet. */
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

static const char greeting[4096] __attribute__((aligned(4096))) = "/no/such/greeting";

__attribute__((noinline)) void greet(const char *text)
{
    __asm__ volatile("" : : "r"(text));
}

int main(void)
{
    madvise((void *)greeting, sizeof greeting, MADV_DONTNEED);
    greet(greeting);
    madvise((void *)greeting, sizeof greeting, MADV_DONTNEED);
    return access(greeting, F_OK) == 0;
}
