/* Stacks of awkward shapes. */
#include "mark.h"

#include <alloca.h>
#include <pthread.h>
#include <signal.h>
#include <sys/syscall.h>
#include <time.h>
#include <ucontext.h>
#include <x86intrin.h>

enum {
    TRAP_FLAG = 0x100,
};

static char other_stack[1 << 17] __attribute__((aligned(16)));

static void handle(int number, void (*handler)(int), int flags)
{
    require(!sigaction(number, &(struct sigaction){.sa_handler = handler, .sa_flags = flags}, NULL), "sigaction");
}

static FRAME void plain(void)
{
    mark();
}

static FRAME void inner_handler(int number)
{
    (void)number;
    mark();
}

static FRAME void outer_handler(int number)
{
    (void)number;
    raise(SIGUSR2);
}

static FRAME void signals(void)
{
    require(!sigaltstack(&(stack_t){.ss_sp = other_stack, .ss_size = sizeof other_stack}, NULL), "sigaltstack");
    handle(SIGUSR1, outer_handler, SA_ONSTACK);
    handle(SIGUSR2, inner_handler, SA_ONSTACK | SA_SIGINFO);
    raise(SIGUSR1);
}

#ifdef __x86_64__
void bare_restorer(void);
__asm__(".text; .type bare_restorer, @function; bare_restorer: mov $15, %rax; syscall; .size bare_restorer, 9; nop");

/* As C libraries without unwind data have it. */
static FRAME void restorer(void)
{
    struct {
        void (*handler)(int);
        unsigned long flags;
        void (*restorer)(void);
        unsigned long mask;
    } action = {inner_handler, 0x04000000, bare_restorer, 0};
    require(!syscall(SYS_rt_sigaction, SIGUSR1, &action, NULL, sizeof action.mask), "rt_sigaction");
    raise(SIGUSR1);
}
#endif

static FRAME void realigned(int size)
{
    char wide[64] __attribute__((aligned(64)));
    KEEP(wide);
    KEEP(alloca(size));
    KEEP(getenv("HOME"));
}

static FRAME void stepped(void)
{
    struct timespec now;
    realigned(100);
    clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
}

/* Takes a stack at each instruction of prologues, epilogues, PLT entries, lazy binding and the vDSO. */
static FRAME void steps(void)
{
    char *frame = alloca((size_t)getpid() % 2 + 1); /* a frame pointer, since the flags are pushed behind GCC's back */
    KEEP(frame);
    handle(SIGTRAP, inner_handler, 0);
    mark();
    __writeeflags(__readeflags() | TRAP_FLAG);
    stepped();
    __writeeflags(__readeflags() & ~TRAP_FLAG);
}

static FRAME void coroutine_body(void)
{
    plain();
}

static FRAME void coroutine(void)
{
    ucontext_t here, there;
    getcontext(&there);
    there.uc_stack = (stack_t){.ss_sp = malloc(1 << 16), .ss_size = 1 << 16};
    there.uc_link = &here;
    makecontext(&there, coroutine_body, 0);
    swapcontext(&here, &there);
    free(there.uc_stack.ss_sp);
}

static FRAME void descend(int depth)
{
    if (depth > 1)
        descend(depth - 1);
    else
        mark();
}

static FRAME void deep(void)
{
    descend(2000);
}

static FRAME void too_deep(void)
{
    descend(3000);
}

static FRAME void huge_frame(void)
{
    char room[4 << 20];
    KEEP(room);
    mark();
}

static FRAME void *survivor(void *first)
{
    pthread_join(*(pthread_t *)first, NULL);
    mark();
    return NULL;
}

static FRAME void orphan(void)
{
    static pthread_t first, second;
    first = pthread_self();
    pthread_create(&second, NULL, survivor, &first);
    pthread_exit(NULL);
}

static FRAME void smashed(void)
{
    void *volatile *return_address = (void **)__builtin_frame_address(0) + 1;
    void *real = *return_address;
    *return_address = other_stack;
    mark();
    *return_address = real;
}

/* Marks each time that it reads a byte. */
static FRAME void on_request(void)
{
    char byte;
    require(write(STDOUT_FILENO, "\n", 1) == 1, "write");
    while (read(STDIN_FILENO, &byte, 1) == 1)
        plain();
}

int main(int count, char **arguments)
{
    static const struct scene scenes[] = {
#ifdef __x86_64__
        {"restorer", restorer},
#endif
        {"plain", plain},
        {"signals", signals},
        {"steps", steps},
        {"coroutine", coroutine},
        {"deep", deep},
        {"too_deep", too_deep},
        {"huge_frame", huge_frame},
        {"orphan", orphan},
        {"smashed", smashed},
        {"on_request", on_request},
        {0},
    };
    (void)count;
    play(scenes, arguments + 1);
    return 0;
}
