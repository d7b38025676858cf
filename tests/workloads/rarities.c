/* rarities KIND: things that the workload `activity` does not do. Each kind tells a probe its answers through sysfs().
 */
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/ptrace.h>
#include <sys/sem.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>
#include <x86intrin.h>

enum {
    SLEEPERS = 400,
};

static void tell_path(long descriptor)
{
    char link[64], path[256] = "";
    (void)snprintf(link, sizeof link, "/proc/self/fd/%ld", descriptor);
    if (readlink(link, path, sizeof path - 1) > 0)
        syscall(SYS_sysfs, -1, descriptor, path);
}

/* 6 descriptors, with the paths that the kernel gives them. */
static void open_oddities(void)
{
    int ends[2];
    tell_path(pipe(ends) == 0 ? ends[0] : -1);
    tell_path(socket(AF_UNIX, SOCK_STREAM, 0));
    tell_path(eventfd(0, 0));
    tell_path(syscall(SYS_pidfd_open, getpid(), 0));
    tell_path(open("/proc/self/ns/uts", O_RDONLY));
    tell_path(open("/proc/self/stat", O_RDONLY));
}

static void *do_nothing(void *unused)
{
    return unused;
}

/* A thread has lost its ids by the time that it last leaves its CPU. */
static void end_threads(void)
{
    pthread_t thread;
    for (int i = 0; i < 20 && pthread_create(&thread, NULL, do_nothing, NULL) == 0; i++)
        pthread_join(thread, NULL);
}

static void move_to(int cpu)
{
    cpu_set_t cpus = {0};
    CPU_SET(cpu, &cpus);
    sched_setaffinity(0, sizeof cpus, &cpus);
}

/* Moves from CPU 0 to CPU 1, then wakes a child that it has stopped as a debugger does. */
static void schedule(void)
{
    move_to(0);
    syscall(SYS_sysfs, -1, 0, 0);
    move_to(1);
    pid_t child = fork();
    if (child == 0) {
        ptrace(PTRACE_TRACEME);
        _exit(raise(SIGSTOP));
    }
    waitpid(child, NULL, 0);
    syscall(SYS_sysfs, -1, child, 0);
    ptrace(PTRACE_CONT, child, 0, 0);
    waitpid(child, NULL, 0);
}

/* The first process of a new pid namespace signals itself, as number 1. */
static void signal_in_namespace(void)
{
    if (unshare(CLONE_NEWPID) == 0 && fork() == 0)
        _exit(kill(getpid(), 0));
    wait(NULL);
}

/* Two calls, each between two readings of the counter; prints the least and the most cycles from one to the other. */
static void count_cycles(void)
{
    unsigned long long start = __rdtsc();
    syscall(SYS_sysfs, -1, 0, 0);
    unsigned long long first = __rdtsc(), second = first;
    while (second - first < 100000000)
        second = __rdtsc();
    syscall(SYS_sysfs, -1, 0, 0);
    printf("%llu %llu\n", second - first, __rdtsc() - start);
}

static int semaphore;

static void *take_semaphore(void *unused)
{
    syscall(SYS_semop, semaphore, &(struct sembuf){.sem_op = -1}, 1);
    return unused;
}

/* Has all its threads inside semop() at once. */
static void crowd(void)
{
    pthread_t threads[SLEEPERS];
    semaphore = semget(IPC_PRIVATE, 1, 0600);
    for (int i = 0; i < SLEEPERS; i++)
        if (pthread_create(&threads[i], NULL, take_semaphore, NULL) != 0)
            exit(1);
    while (semctl(semaphore, 0, GETNCNT) < SLEEPERS)
        sched_yield();
    semctl(semaphore, 0, IPC_RMID);
    for (int i = 0; i < SLEEPERS; i++)
        pthread_join(threads[i], NULL);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } kinds[] = {
        {"descriptors", open_oddities},     {"threads", end_threads}, {"schedule", schedule},
        {"namespace", signal_in_namespace}, {"cycles", count_cycles}, {"crowd", crowd},
    };
    for (size_t i = 0; argc > 1 && i < sizeof kinds / sizeof *kinds; i++)
        if (strcmp(argv[1], kinds[i].name) == 0)
            kinds[i].run();
    return 0;
}
