/*
 * Until the file "stop" exists, makes rounds of things never seen before: 100 stacks, a library, and a process that
 * runs code in anonymous memory. A child calls getpgid(1) to getpgid(6) from libraries before that, and getpgid(7)
 * after. Another calls getppid all the while.
 */
#include "mark.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/wait.h>

static FRAME void descend(long path, int depth)
{
    if (!depth) {
        mark();
    } else if (path & 1) {
        descend(path >> 1, depth - 1);
        __asm__ volatile("nop");
    } else {
        descend(path >> 1, depth - 1);
    }
}

static void new_library(void)
{
    static long count;
    char path[32];
    snprintf(path, sizeof path, "./%ld.so", count);
    int original = open("library.so", O_RDONLY), copy = open(path, O_WRONLY | O_CREAT | O_EXCL, 0755);
    require(sendfile(copy, original, NULL, 1 << 20) > 0, "copy");
    close(original);
    close(copy);
    void *library = dlopen(path, RTLD_NOW);
    require(library != NULL, "dlopen");
    dlclose(library);
    snprintf(path, sizeof path, "./%ld.so", count++ - 1000);
    unlink(path);
}

static void new_process(void)
{
    /* push %rbp; mov %rsp,%rbp; xor %edi,%edi; mov $SYS_getsid,%eax; syscall; pop %rbp; ret */
    static const char code[] = "\x55\x48\x89\xe5\x31\xff\xb8\x7c\0\0\0\x0f\x05\x5d\xc3";
    pid_t child = fork();
    if (!child) {
        void *page = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        ((void (*)(void))memcpy(page, code, sizeof code))();
        _exit(0);
    }
    waitpid(child, NULL, 0);
}

/* Its mappings never change, so the kernel's caches would go on giving what they learnt at first. */
static FRAME void sleeper(int wake)
{
    void (*calls[7])(long);
    for (int i = 1; i <= 6; i++) {
        char path[32];
        snprintf(path, sizeof path, "./early%d.so", i);
        calls[i] = dlsym(dlopen(path, RTLD_NOW), "numbered_call");
        require(calls[i] != NULL, path);
    }
    cpu_set_t here = {0};
    CPU_SET(sched_getcpu(), &here);
    sched_setaffinity(0, sizeof here, &here);
    for (int i = 1; i <= 5; i++)
        calls[i](i);
    /* They learn nothing until the file's table has been loaded. */
    for (int i = 0; i < 100; i++, usleep(1000))
        calls[6](6);
    require(read(wake, &(char){0}, 1) == 0, "read");
    calls[6](7);
}

int main(void)
{
    int wake[2];
    require(!pipe(wake), "pipe");
    if (!fork()) {
        close(wake[1]);
        sleeper(wake[0]);
        _exit(0);
    }
    if (!fork()) {
        close(wake[1]);
        while (access("stop", F_OK))
            getppid();
        _exit(0);
    }
    for (long path = 0; access("stop", F_OK); usleep(2000)) {
        for (int i = 0; i < 100; i++)
            descend(path++, 30);
        new_library();
        new_process();
    }
    close(wake[1]);
    while (wait(NULL) > 0)
        continue;
    return 0;
}
