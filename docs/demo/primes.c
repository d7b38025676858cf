/* A program to practise on. In each of five rounds it counts primes, saves the count, and rests. */
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

/* Keeps a function in one piece, under its own name, so that the lessons can point at it. */
#define WHOLE __attribute__((noinline))

WHOLE int is_prime(long number)
{
    for (long divisor = 2; divisor < number; divisor++)
        if (number % divisor == 0)
            return 0;
    return 1;
}

WHOLE int count_primes(long limit)
{
    int count = 0;
    for (long number = 2; number < limit; number++)
        count += is_prime(number);
    return count;
}

WHOLE int save(int count)
{
    int file = open("/dev/null", O_WRONLY);
    dprintf(file, "%d\n", count);
    return close(file);
}

WHOLE int rest(void)
{
    return usleep(20000) != 0;
}

int main(void)
{
    for (long round = 1; round <= 5; round++)
        if (save(count_primes(round * 4000)) || rest())
            return 1;
    return 0;
}
