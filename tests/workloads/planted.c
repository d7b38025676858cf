/* A program with one planted problem for each recipe to find. The argument chooses which. */
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define CALLED __attribute__((noipa))
/* After a call, this also keeps the caller on the stack. */
#define KEEP(value) __asm__ volatile("" : : "g"(value) : "memory")

enum {
    PAGE = 4096,
    MILLISECOND = 1000000
};

static const char *argument;
static pthread_mutex_t ledger = PTHREAD_MUTEX_INITIALIZER;
static int channel[2];
static volatile pid_t partner;

static long cpu_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000 + now.tv_nsec / MILLISECOND;
}

CALLED void burn(long milliseconds)
{
    for (long end = cpu_ms() + milliseconds; cpu_ms() < end;)
        for (int i = 0; i < 200000; i++)
            KEEP(i);
}

CALLED void nap(long milliseconds)
{
    KEEP(nanosleep(&(struct timespec){0, milliseconds * MILLISECOND}, NULL));
}

static void burn_and_nap(void)
{
    burn(100);
    for (volatile int i = 0; i < 3; i++) /* not unrolled, so the naps have one stack */
        nap(20);
}

/* Runs `waiter` in a thread, and `release` once that has been in the system call for 20 ms. */
static void with_waiter(void *(*waiter)(void *), long call, void (*release)(void))
{
    pthread_t thread;
    pthread_create(&thread, NULL, waiter, NULL);
    for (char path[64], state[32] = "-1"; strtol(state, NULL, 10) != call || *state == 'r'; sched_yield()) {
        snprintf(path, sizeof path, "/proc/self/task/%d/syscall", partner);
        int file = open(path, O_RDONLY);
        KEEP(file >= 0 && read(file, state, sizeof state - 1) > 0 && close(file));
    }
    nap(20);
    release();
    pthread_join(thread, NULL);
}

CALLED void *post_entry(void *unused)
{
    partner = gettid();
    KEEP(pthread_mutex_lock(&ledger));
    return unused;
}

static void unlock(void)
{
    pthread_mutex_unlock(&ledger);
}

static void contend(void)
{
    pthread_mutex_lock(&ledger);
    with_waiter(post_entry, SYS_futex, unlock);
}

CALLED void *consume(void *unused)
{
    char byte;
    partner = gettid();
    KEEP(read(channel[0], &byte, 1));
    return unused;
}

CALLED void produce(void)
{
    KEEP(write(channel[1], "", 1));
}

static void wake(void)
{
    KEEP(pipe(channel));
    with_waiter(consume, SYS_read, produce);
}

CALLED void forget(void)
{
    void *volatile none = NULL;
    KEEP(realloc(none, 1000));
}

CALLED void tidy(void)
{
    void *block = calloc(10, 10), *aligned;
    KEEP(block);
    block = realloc(block, 200);
    KEEP(block);
    free(block);
    KEEP(posix_memalign(&aligned, 64, 50));
    free(aligned);
}

static void allocate(void)
{
    for (int i = 0; i < 40; i++) {
        forget();
        tidy();
    }
}

CALLED void touch(void)
{
    volatile char *pages = mmap(NULL, 300L * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (long i = 0; i < 300; i++)
        pages[i * PAGE] = 1;
}

CALLED void call_kernel(void)
{
    for (int i = 0; i < 25; i++) {
        KEEP(getppid());
        KEEP(open("/absent/planted", O_RDONLY));
        KEEP(pipe(channel));
    }
}

CALLED void launch(void)
{
    for (int i = 0; i < 3; i++) {
        if (!fork())
            _exit(execl("/bin/true", "true", "planted", NULL));
        wait(NULL);
    }
}

CALLED void read_disk(void)
{
    static char block[PAGE] __attribute__((aligned(PAGE)));
    int disk = open(argument, O_RDONLY | O_DIRECT);
    for (int i = 0; i < 12; i++)
        KEEP(pread(disk, block, PAGE, 0));
}

CALLED int fibonacci(int n)
{
    int result = n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
    KEEP(result);
    return result;
}

static void recurse(void)
{
    KEEP(fibonacci(3));
}

int main(int count, char **arguments)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } problems[] = {
        {"time", burn_and_nap}, {"lock", contend}, {"wake", wake},      {"heap", allocate},   {"pages", touch},
        {"calls", call_kernel}, {"exec", launch},  {"disk", read_disk}, {"recurse", recurse},
    };
    argument = arguments[count - 1];
    for (size_t i = 0; i < sizeof problems / sizeof *problems; i++)
        if (count > 1 && strcmp(arguments[1], problems[i].name) == 0)
            problems[i].run();
    return 0;
}
