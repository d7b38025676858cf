/* many_calls COUNT: calls getppid that many times, from a function of its own, then says "done" on stderr. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

__attribute__((noinline)) int call_once(void)
{
    return getppid() >= 0;
}

int main(int argc, char **argv)
{
    for (long left = argc > 1 ? strtol(argv[1], NULL, 10) : 1; left > 0;)
        left -= call_once();
    fputs("done\n", stderr);
    return 0;
}
