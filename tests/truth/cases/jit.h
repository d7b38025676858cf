/* The smallest JIT: a caller and a counting function, both with frame pointers
 * and without unwind tables, in anonymous memory. */
#include "truth.h"
#include <string.h>
#include <sys/mman.h>

enum {
    CALLER_AT = 0,
    COUNTER_AT = 64,
    COUNTER_SIZE = 66,
    LOOP_SIZE = 5
};

static const unsigned char caller_code[] = {
    0x55, 0x48,           0x89, 0xe5,    /* push %rbp; mov %rsp, %rbp */
    0xe8, COUNTER_AT - 9, 0,    0,    0, /* call the counter */
    0x5d, 0xc3,                          /* pop %rbp; ret */
};

static unsigned char *jit_start(void)
{
    unsigned char *code = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    REQUIRE(code != MAP_FAILED);
    memcpy(code + CALLER_AT, caller_code, sizeof caller_code);
    return code;
}

/* As with SLOT in truth.h, one loop is common to all counters and one lies in
 * a place of this counter's own (slot 0 or 1). */
static void jit_counter(unsigned char *code, int slot, struct range hot[2])
{
    unsigned char *counter = code + COUNTER_AT, *common = counter + 16, *own = counter + 32 + 16 * slot;
    memset(counter, 0x90, COUNTER_SIZE);
    memcpy(counter, "\x55\x48\x89\xe5", 4);            /* push %rbp; mov %rsp, %rbp */
    memcpy(common, "\x48\xff\xcf\x75\xfb", LOOP_SIZE); /* 1: dec %rdi; jnz 1b */
    memcpy(own, "\x48\xff\xce\x75\xfb", LOOP_SIZE);    /* 1: dec %rsi; jnz 1b */
    memcpy(counter + COUNTER_SIZE - 2, "\x5d\xc3", 2); /* pop %rbp; ret */
    /* Jump over the other slot: a sample there would be taken for the other counter's. */
    unsigned char *other = counter + 48 - 16 * slot;
    memcpy(other - 2, (unsigned char[]){0xeb, LOOP_SIZE}, 2);
    hot[0] = (struct range){(uintptr_t)common, (uintptr_t)common + LOOP_SIZE};
    hot[1] = (struct range){(uintptr_t)own, (uintptr_t)own + LOOP_SIZE};
}

FRAME void enter_jit(unsigned char *code, const struct range hot[2], const char *label, int ms)
{
    long long from = cpu_ns();
    while (cpu_ns() - from < ms * 1000000LL)
        ((void (*)(long, long))(code + CALLER_AT))(200000, 200000);
    ledger_add(label, cpu_ns() - from, hot, 2);
}
