/* Loads for the soak tests. $COUNT says how many events each makes, and $WORKERS how many tasks share them. */
#include "stacks/mark.h"

#include <dlfcn.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/wait.h>

static long count, workers;

static void in_processes(void (*work)(long worker))
{
    for (long worker = 0; worker < workers; worker++) {
        pid_t child = fork();
        require(child >= 0, "fork");
        if (!child) {
            work(worker);
            _exit(0);
        }
    }
    for (int status; wait(&status) > 0;)
        require(!status, "a worker");
}

static void in_threads(void *(*work)(void *))
{
    pthread_t *threads = calloc(workers, sizeof *threads);
    for (long i = 0; i < workers; i++)
        require(!pthread_create(&threads[i], NULL, work, &threads[i]), "pthread_create");
    for (long i = 0; i < workers; i++)
        pthread_join(threads[i], NULL);
    free(threads);
}

static FRAME void repeat(long worker)
{
    (void)worker;
    for (long i = 0; i < count / workers; i++)
        mark();
}

static void busy(void)
{
    in_processes(repeat);
}

static pthread_barrier_t all_started;

static FRAME void *repeat_together(void *unused)
{
    pthread_barrier_wait(&all_started);
    repeat(0);
    return unused;
}

static void threads(void)
{
    pthread_barrier_init(&all_started, NULL, workers);
    in_threads(repeat_together);
}

/* Each worker loads its share of ./0.so, ./1.so and so on. */
static FRAME void load(long worker)
{
    for (long i = worker; i < count; i += workers) {
        char path[32];
        snprintf(path, sizeof path, "./%ld.so", i % strtol(getenv("FILES") ?: "1", NULL, 10));
        void *library = dlopen(path, RTLD_NOW);
        require(library != NULL, path);
        dlclose(library);
    }
}

static void libraries(void)
{
    in_processes(load);
}

static FRAME void *remap(void *unused)
{
    enum {
        PAGE = 4096,
        PAGES = 3,
    };
    for (long i = 0; i < count / workers; i++) {
        char *pages = mmap(NULL, (size_t)PAGES * PAGE, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        require(pages != MAP_FAILED && !mprotect(pages + PAGE, PAGE, PROT_READ | PROT_EXEC), "mmap");
        mark();
        munmap(pages, (size_t)PAGES * PAGE);
    }
    return unused;
}

static void mappings(void)
{
    in_threads(remap);
}

int main(int argument_count, char **arguments)
{
    static const struct scene scenes[] = {
        {"busy", busy}, {"threads", threads}, {"libraries", libraries}, {"mappings", mappings}, {0},
    };
    (void)argument_count;
    count = strtol(getenv("COUNT") ?: "1", NULL, 10);
    workers = strtol(getenv("WORKERS") ?: "1", NULL, 10);
    play(scenes, arguments + 1);
    return 0;
}
