/* spin_in_call MILLISECONDS: uses at least that much CPU time in main > call_spin > spin. */
#include <stdlib.h>
#include <time.h>

static volatile long sink;

__attribute__((noinline)) void spin(void)
{
    for (int i = 0; i < 100000; i++)
        sink += i;
}

__attribute__((noinline)) void call_spin(long milliseconds)
{
    /* An emulated machine's clock runs on while it waits for its host, so there is a least amount of work too. */
    for (long round = 0; round < milliseconds || clock() < milliseconds * (CLOCKS_PER_SEC / 1000); round++)
        spin();
}

int main(int argc, char **argv)
{
    call_spin(argc > 1 ? strtol(argv[1], NULL, 10) : 100);
    return 0;
}
