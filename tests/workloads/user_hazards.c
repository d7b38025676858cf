/* What a changed return address would break. A macro chooses one; each prints "survived" if all is well. */
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define CALLED __attribute__((noipa))

static volatile int sink;

CALLED int last(int value)
{
    return value + 1;
}

#if defined CALLER
CALLED void *whence(void)
{
    return __builtin_return_address(0);
}

CALLED void *asks_whence(void)
{
    return whence();
}

CALLED void *finds_next(const char *name)
{
    return dlsym(RTLD_NEXT, name);
}

static int survives(void)
{
    return finds_next("puts") && (unsigned long)asks_whence() - (unsigned long)survives + 4096 < 8192;
}

#elif defined SWITCH
/* Saves the stack pointer in `from`, and goes on from `to`. */
void switch_stack(void **from, void *to);
__asm__(".text; .type switch_stack, @function; switch_stack: .cfi_startproc; push %rbx; .cfi_def_cfa_offset 16;"
        "mov %rsp, (%rdi); mov %rsi, %rsp; pop %rbx; .cfi_def_cfa_offset 8; ret; .cfi_endproc;"
        ".size switch_stack, . - switch_stack");

static void *stacks[2];

CALLED int yields(int from)
{
    switch_stack(&stacks[from], stacks[!from]);
    return last(from);
}

static void coroutine(void)
{
    for (;;)
        sink = yields(1);
}

static int survives(void)
{
    static __attribute__((aligned(16))) void *stack[8192];
    stack[8190] = coroutine;
    stacks[1] = &stack[8189];
    int sum = 0;
    for (int i = 0; i < 5; i++)
        sum += yields(0);
    return sum == 5;
}

#elif defined SIGNAL_STACK
static void on_signal(int number)
{
    sink = last(number);
}

static void *volatile block;

CALLED int raises(int number)
{
    block = malloc(1);
    raise(number);
    free(block);
    return last(number);
}

/* The handler's stack lies above the thread's. */
static void *take_signal(void *signal_stack)
{
    sigaltstack(signal_stack, NULL);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_signal, .sa_flags = SA_ONSTACK}, NULL);
    sink = raises(SIGUSR1);
    return NULL;
}

static int survives(void)
{
    char room[65536];
    pthread_t thread;
    return !pthread_create(&thread, NULL, take_signal, &(stack_t){.ss_sp = room, .ss_size = sizeof room}) &&
           !pthread_join(thread, NULL);
}

#elif defined LIBRARY
CALLED int relay(int (*callback)(int), int value)
{
    return last(callback(value));
}

#elif defined THROWN
int relay(int (*callback)(int), int value);
int catches(int (*through)(int (*)(int), int));

static int survives(void)
{
    return catches(relay);
}
#endif

#ifndef LIBRARY
int main(void)
{
    alarm(60); /* harm can take the form of an endless loop */
    puts(survives() ? "survived" : "harmed");
    return 0;
}
#endif
