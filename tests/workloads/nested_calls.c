/* Recursion for @entry: descend(n) calls descend(n - 1), and returns 10 * n. Then one close() that fails. */
#include <unistd.h>

long descend(long n);

long descend(long n)
{
    return n ? descend(n - 1) + 10 : 0;
}

int main(void)
{
    return descend(3) != 30 || close(1234) != -1;
}
