/* What every C and C++ workload shares: burning CPU time at a known address
 * and writing that down in the ledger (see board/ledger.py). */
#ifndef TRUTH_H
#define TRUTH_H

#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

/* A function that keeps its own frame and its own name. */
#ifdef __clang__
#define FRAME __attribute__((noinline, used))
#else
#define FRAME __attribute__((noipa, used))
#endif

/* Make the compiler believe that the memory at p is in use. */
#define KEEP(p) __asm__ volatile("" : : "r"(p) : "memory")

#define REQUIRE(condition)                                                    \
    do {                                                                      \
        if (!(condition)) {                                                   \
            fprintf(stderr, "workload: %s does not hold (%m)\n", #condition); \
            _exit(70);                                                        \
        }                                                                     \
    } while (0)

/* One source gives several builds: with -DNAME=red, NAMED(leaf) is red_leaf. */
#define TRUTH_JOIN2(a, b) a##_##b
#define TRUTH_JOIN(a, b) TRUTH_JOIN2(a, b)
#define TRUTH_TEXT2(a) #a
#define TRUTH_TEXT(a) TRUTH_TEXT2(a)
#define NAMED(part) TRUTH_JOIN(NAME, part)
#define LABEL TRUTH_TEXT(NAME)

/* Builds with different SLOTs (0 to 3) have their functions at the same
 * addresses. They spend half their time at an address common to all, which
 * catches a tool that merges equal addresses, and half at one that only this
 * build ever spins at, which exposes a single misnamed sample. FRAME_BYTES
 * makes their unwind tables differ too. */
#ifndef SLOT
#define SLOT 0
#endif
#define FRAME_BYTES (256 + 96 * SLOT)

struct range {
    uintptr_t start, end;
};

static __attribute__((noinline, unused)) long long cpu_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000000000LL + now.tv_nsec;
}

static FRAME void ledger_add(const char *label, long long ns, const struct range *hot, int n)
{
    char line[256];
    int length = sprintf(line, "%s %d %lld", label, (int)getpid(), ns);
    for (int i = 0; i < n; i++)
        length += sprintf(line + length, " %lx %lx", (unsigned long)hot[i].start, (unsigned long)hot[i].end);
    line[length++] = '\n';
    int fd = open("ledger", O_WRONLY | O_APPEND | O_CREAT, 0644);
    REQUIRE(write(fd, line, length) == length);
    close(fd);
}

#ifdef __x86_64__
#define TRUTH_BOUNDS "lea 1f(%%rip), %0; lea 2f(%%rip), %1;"
#else /* 32-bit workloads are not position independent */
#define TRUTH_BOUNDS "mov $1f, %0; mov $2f, %1;"
#endif

#define TRUTH_SPIN(where, slot)                                                   \
    do {                                                                          \
        unsigned long turns_ = 200000;                                            \
        __asm__ volatile(TRUTH_BOUNDS ".p2align 4; .fill %c3, 1, 0x90;"           \
                                      "1: dec %2; jnz 1b; 2: .fill %c4, 1, 0x90"  \
                         : "=&r"((where).start), "=&r"((where).end), "+r"(turns_) \
                         : "i"(16 * (slot)), "i"(16 * (3 - (slot)))               \
                         : "cc");                                                 \
    } while (0)

/* Spend ms milliseconds of CPU time in the calling function itself. */
#define BURN(label, ms)                     \
    do {                                    \
        struct range hot_[2];               \
        long long from_ = cpu_ns(), spent_; \
        do {                                \
            TRUTH_SPIN(hot_[0], 0);         \
            TRUTH_SPIN(hot_[1], SLOT);      \
            spent_ = cpu_ns() - from_;      \
        } while (spent_ < (ms)*1000000LL);  \
        ledger_add(label, spent_, hot_, 2); \
    } while (0)

#endif
