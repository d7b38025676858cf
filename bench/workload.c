/* workload MODE COUNT: makes COUNT events of one kind, and reports on stderr how much CPU time that took. */
#include <dirent.h>
#include <err.h>
#include <fcntl.h>
#include <pthread.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sdt.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline, noclone))

enum {
    PATH_BITS = 24, /* with the frames around them, a stack of about 30 */
    DEEP_FRAMES = 30,
};

static volatile long sink;
static void *volatile block;

/* Not through the C library, which has no frame pointers for the peers to follow. */
static inline __attribute__((always_inline)) void event(long argument)
{
    long result;
    __asm__ volatile("syscall" : "=a"(result) : "a"(SYS_getppid), "D"(argument) : "rcx", "r11", "memory");
}

NOINLINE static void calls(long count)
{
    for (long i = 0; i < count; i++)
        event(i);
}

NOINLINE static void descend(void (*work)(long), long count, int frames)
{
    if (frames)
        descend(work, count, frames - 1);
    else
        work(count);
    sink++;
}

static void deep_calls(long count)
{
    descend(calls, count, DEEP_FRAMES);
}

static void left(long path, int bits);
static void right(long path, int bits);

#define BRANCH(name)                                       \
    NOINLINE static void name(long path, int bits)         \
    {                                                      \
        if (bits)                                          \
            (path & 1 ? left : right)(path / 2, bits - 1); \
        else                                               \
            event(0);                                      \
        sink += sizeof(#name);                             \
    }

BRANCH(left)
BRANCH(right)

static void stacks(long count)
{
    for (long path = 0; path < count; path++)
        left(path, PATH_BITS);
}

NOINLINE void probed(long number)
{
    sink += number;
}

static void functions(long count)
{
    for (long i = 0; i < count; i++)
        probed(i);
}

static void marks(long count)
{
    for (long i = 0; i < count; i++)
        DTRACE_PROBE1(bench, mark, i);
}

/* Walks through more memory than the caches hold, so that a sampler finds them cold. */
static void thrash(long count)
{
    static volatile char memory[64 << 20];
    for (long i = 0; i < count; i++)
        for (size_t at = 0; at < sizeof memory; at += 64)
            memory[at]++;
}

static void spawn(long count)
{
    for (long i = 0; i < count; i++) {
        pid_t child;
        if (posix_spawn(&child, "/bin/true", NULL, NULL, (char *[]){"true", NULL}, environ) != 0)
            errx(1, "cannot run /bin/true");
        waitpid(child, NULL, 0);
    }
}

static void *contend(void *count)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    for (long i = 0; i < *(long *)count / 20; i++) {
        pthread_mutex_lock(&lock);
        usleep(20);
        pthread_mutex_unlock(&lock);
    }
    return NULL;
}

/* Something for every recipe to see. */
static void mixed(long count)
{
    pthread_t other;
    pthread_create(&other, NULL, contend, &count);
    contend(&count);
    pthread_join(other, NULL);
    for (long i = 0; i < count; i++) {
        block = malloc(64 + i % 4096);
        if (i % 16)
            free(block);
        char *page = mmap(NULL, 1, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        *page = 1;
        munmap(page, 1);
        close(open("/dev/null", O_RDONLY));
        probed(i);
    }
    spawn(count / 1000);
    int file = open(".", O_TMPFILE | O_WRONLY, 0600);
    if (write(file, &count, sizeof count) < 0 || fsync(file) != 0)
        err(1, "cannot write a file");
}

/* Not a workload: adds up the kernel memory of the BPF maps and programs that our parent, the tracer, holds. */
static void report_maps(long count __attribute__((unused)))
{
    char line[256];
    long bytes = 0;
    snprintf(line, sizeof line, "/proc/%d/fdinfo", getppid());
    DIR *directory = opendir(line);
    for (struct dirent *entry; directory && (entry = readdir(directory));) {
        FILE *info = fdopen(openat(dirfd(directory), entry->d_name, O_RDONLY), "r");
        while (info && fgets(line, sizeof line, info))
            bytes += strncmp(line, "memlock:", 8) == 0 ? strtol(line + 8, NULL, 10) : 0;
        if (info)
            fclose(info);
    }
    fprintf(stderr, "map bytes: %ld\n", bytes);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(long count);
    } modes[] = {{"calls", calls},         {"deep", deep_calls}, {"stacks", stacks},
                 {"functions", functions}, {"marks", marks},     {"thrash", thrash},
                 {"spawn", spawn},         {"mixed", mixed},     {"maps", report_maps}};
    for (size_t i = 0; argc == 3 && i < sizeof modes / sizeof *modes; i++) {
        if (strcmp(argv[1], modes[i].name) != 0)
            continue;
        struct timespec start, end;
        clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &start);
        modes[i].run(strtol(argv[2], NULL, 10));
        clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &end);
        fprintf(stderr, "workload ns: %ld\n", (end.tv_sec - start.tv_sec) * 1000000000 + end.tv_nsec - start.tv_nsec);
        return 0;
    }
    errx(2, "usage: workload MODE COUNT");
}
