/*
 * timed FILE COMMAND...: runs the command, and writes to FILE its wall and CPU time in ns and its peak memory in KB.
 * The driver cannot do this itself: a child's peak memory starts at its parent's.
 */
#include <err.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    struct timespec start, end;
    struct rusage usage;
    pid_t child;
    int status;
    /* A tracer may exit without waiting for its target, whose time would then be missed. */
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    clock_gettime(CLOCK_MONOTONIC, &start);
    if (argc < 3 || posix_spawnp(&child, argv[2], NULL, NULL, argv + 2, environ) != 0)
        errx(127, "cannot run the command");
    waitpid(child, &status, 0);
    clock_gettime(CLOCK_MONOTONIC, &end);
    while (wait(NULL) > 0)
        ;
    getrusage(RUSAGE_CHILDREN, &usage);

    FILE *out = fopen(argv[1], "w");
    if (!out)
        err(127, "%s", argv[1]);
    fprintf(out, "%ld %ld %ld\n", (end.tv_sec - start.tv_sec) * 1000000000 + end.tv_nsec - start.tv_nsec,
            (usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * 1000000000 +
                (usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) * 1000,
            usage.ru_maxrss);
    fclose(out);
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}
