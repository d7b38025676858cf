/*
 * relay: each process forks the next and ends, and the first adopts them all. Once the file `stop` exists, the one that
 * is running calls getsid, and the first ends after it.
 */
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

int main(void)
{
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    if (fork() != 0) {
        while (wait(NULL) > 0)
            continue;
        return 0;
    }
    while (access("stop", F_OK) != 0)
        if (fork() > 0)
            _exit(0);
    return getsid(0) < 0;
}
