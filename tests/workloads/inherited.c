/* Prints what a process starts with: its pid, user, blocked and ignored signals, and open descriptors. */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

int main(void)
{
    sigset_t blocked;
    sigprocmask(SIG_BLOCK, NULL, &blocked);
    printf("pid %d\nuser %u\nsignals", getpid(), getuid());
    for (int number = 1; number < 32; number++) {
        struct sigaction action = {0};
        sigaction(number, NULL, &action);
        if (sigismember(&blocked, number) || action.sa_handler == SIG_IGN)
            printf(" %d", number);
    }
    printf("\ndescriptors");
    for (int descriptor = 0; descriptor < 1024; descriptor++)
        if (fcntl(descriptor, F_GETFD) >= 0)
            printf(" %d", descriptor);
    printf("\n");
    return 0;
}
