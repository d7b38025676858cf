/* numbered_calls PROCESSES CALLS: each process calls lseek(-1, n, its number) for n from 0 up to CALLS. */
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    long processes = strtol(argv[1], NULL, 10), calls = strtol(argv[2], NULL, 10);
    for (long process = 0; process < processes; process++) {
        if (fork() != 0)
            continue;
        for (long call = 0; call < calls; call++)
            syscall(SYS_lseek, -1L, call, process);
        _exit(0);
    }
    while (wait(NULL) > 0)
        continue;
    return 0;
}
