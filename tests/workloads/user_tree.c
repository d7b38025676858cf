/*
 * Calls work() once itself, in each of two threads, in a forked child, and in a child that runs it anew. A third child
 * is killed. With "serve", it calls work() for each line of input instead; after the line "fork", a child does.
 * With "dynasty", it starts three generations of three children, some through exec: 79 calls of work().
 * With "brood", it keeps starting children until a line comes; then each of them calls work(), and it prints how many.
 * With "threads", it starts two that wait, and then serves.
 */
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

long library_add(long amount);
extern long library_total; /* using it here moves it into this program */

long generation = 5;

__attribute__((noipa)) void *work(void *unused)
{
    library_add(2);
    return unused;
}

static void serve(void)
{
    for (char line[16]; fgets(line, sizeof line, stdin); fflush(stdout)) {
        if (strcmp(line, "fork\n") == 0 && fork()) {
            wait(NULL);
            return;
        }
        work(NULL);
        printf("%d\n", getpid());
    }
}

static void *idle(void *unused)
{
    pause();
    return unused;
}

static void have_children(const char *program, int generations)
{
    work(NULL);
    for (int i = 0; generations && i < 3; i++) {
        if (fork() == 0) {
            if (generations == 1 && i % 2)
                execl(program, program, "once", NULL);
            have_children(program, generations - 1);
            _exit(0);
        }
        wait(NULL);
        work(NULL);
    }
}

static void raise_brood(void)
{
    enum {
        MOST_CHILDREN = 200,
        BALLAST = 64 << 20, /* makes each fork slow, so that one is under way at almost any moment */
    };
    int gate[2], children = 0;
    void *ballast = mmap(NULL, BALLAST, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (ballast == MAP_FAILED || pipe(gate) != 0)
        return;
    madvise(ballast, BALLAST, MADV_NOHUGEPAGE);
    memset(ballast, 1, BALLAST);
    puts("ready");
    fflush(stdout);
    for (; !poll(&(struct pollfd){STDIN_FILENO, POLLIN, 0}, 1, children < MOST_CHILDREN ? 0 : -1); children++) {
        if (fork() == 0) {
            close(gate[1]);
            _exit(read(gate[0], &(char){0}, 1) || work(NULL));
        }
    }
    close(gate[1]);
    while (wait(NULL) > 0)
        continue;
    printf("%d\n", children);
}

int main(int count, char **arguments)
{
    if (count > 1 && strcmp(arguments[1], "serve") == 0) {
        serve();
        return 0;
    }
    if (count > 1 && strcmp(arguments[1], "threads") == 0) {
        for (int i = 0; i < 2; i++)
            pthread_create(&(pthread_t){0}, NULL, idle, NULL);
        dprintf(STDOUT_FILENO, "ready\n");
        serve();
        return 0;
    }
    if (count > 1 && strcmp(arguments[1], "brood") == 0) {
        raise_brood();
        return 0;
    }
    if (count > 1 && strcmp(arguments[1], "dynasty") == 0) {
        have_children(arguments[0], 3);
        return 0;
    }
    work(NULL);
    if (count > 1)
        return 0;
    for (int i = 0; i < 2; i++) {
        pthread_t thread;
        pthread_create(&thread, NULL, work, NULL);
        pthread_join(thread, NULL);
    }
    for (int i = 0; i < 3; i++) {
        if (fork())
            wait(NULL);
        else if (i == 0)
            _exit(work(NULL) != NULL);
        else if (i == 1)
            execl(arguments[0], arguments[0], "once", NULL);
        else
            raise(SIGTERM);
    }
    getppid();
    return library_total != 1006;
}
