/* Many stacks, threads, processes, files and mappings. $COUNT says how many. */
#include "mark.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/wait.h>

static long count;

static void left(long path, int depth);
static void right(long path, int depth);

static inline __attribute__((always_inline)) void turn(long path, int depth)
{
    if (!depth)
        mark();
    else
        (path & 1 ? left : right)(path >> 1, depth - 1);
}

static FRAME void left(long path, int depth)
{
    turn(path, depth);
}

static FRAME void right(long path, int depth)
{
    turn(path, depth);
}

static FRAME void stacks(void)
{
    for (long path = 0; path < count; path++)
        turn(path, 24);
}

static pthread_barrier_t barrier;

static FRAME void *worker(void *unused)
{
    pthread_barrier_wait(&barrier);
    mark();
    return unused;
}

static FRAME void threads(void)
{
    pthread_t *all = calloc(count, sizeof *all);
    pthread_barrier_init(&barrier, NULL, count);
    for (long i = 0; i < count; i++)
        require(!pthread_create(&all[i], NULL, worker, NULL), "pthread_create");
    for (long i = 0; i < count; i++)
        pthread_join(all[i], NULL);
    free(all);
}

static FRAME void once(void)
{
    mark();
}

static FRAME void processes(void)
{
    for (long i = 0; i < count; i++) {
        if (!fork())
            _exit(execl("/proc/self/exe", "crowds", "once", NULL));
        wait(NULL);
    }
}

/* Loads ./0.so, ./1.so and so on in turn, most likely at one address. */
static FRAME void libraries(void)
{
    for (long i = 0; i < count; i++) {
        char path[32];
        snprintf(path, sizeof path, "./%ld.so", i);
        void *library = dlopen(path, RTLD_NOW);
        require(library != NULL, path);
        dlclose(library);
    }
}

static atomic_int is_done;

static void *remap(void *unused)
{
    void *pages[512] = {0};
    for (unsigned i = 0; !is_done; i = (i + 1) % 512) {
        if (pages[i])
            munmap(pages[i], 4096);
        pages[i] = mmap(NULL, 4096, i % 2 ? PROT_READ : PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    }
    return unused;
}

static inline __attribute__((always_inline)) void repeat_beside(void (*work)(void), void *(*disturb)(void *))
{
    pthread_t other;
    pthread_create(&other, NULL, disturb, NULL);
    for (long i = 0; i < count; i++)
        work();
    is_done = 1;
    pthread_join(other, NULL);
}

static FRAME void churn(void)
{
    repeat_beside(mark, remap);
}

/* Each is on a page of its own, so an offset that is wrong by a page names its neighbour. */
#define ON_OWN_PAGE(name, callee)                               \
    static FRAME __attribute__((aligned(4096))) void name(void) \
    {                                                           \
        callee();                                               \
    }

ON_OWN_PAGE(third, mark)
ON_OWN_PAGE(second, third)
ON_OWN_PAGE(first, second)

static void *split_and_merge(void *unused)
{
    void (*const pages[])(void) = {first, second, third};
    for (unsigned i = 0; !is_done; i++)
        madvise((void *)pages[i % 3], 4096, i % 2 ? MADV_DONTDUMP : MADV_DODUMP);
    return unused;
}

static FRAME void splits(void)
{
    repeat_beside(first, split_and_merge);
}

int main(int argument_count, char **arguments)
{
    static const struct scene scenes[] = {
        {"stacks", stacks},       {"threads", threads}, {"once", once},     {"processes", processes},
        {"libraries", libraries}, {"churn", churn},     {"splits", splits}, {0},
    };
    (void)argument_count;
    count = strtol(getenv("COUNT") ?: "1", NULL, 10);
    play(scenes, arguments + 1);
    return 0;
}
