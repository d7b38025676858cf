/* A JIT that writes a jitdump file and puts a second function where the first was. */
#include "jit.h"
#include <elf.h>

struct dump_header {
    uint32_t magic, version, size, machine, padding, pid;
    uint64_t time, flags;
};

struct code_load {
    uint32_t kind, size;
    uint64_t time;
    uint32_t pid, tid;
    uint64_t vma, address, code_size, index;
};

static FILE *dump;

static uint64_t monotonic_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000ULL + now.tv_nsec;
}

static void open_dump(void)
{
    struct dump_header header = {0x4a695444, 1, sizeof header, EM_X86_64, 0, getpid(), monotonic_ns(), 0};
    char path[64];
    sprintf(path, "jit-%d.dump", (int)getpid());
    REQUIRE(dump = fopen(path, "w+"));
    fwrite(&header, sizeof header, 1, dump);
    fflush(dump);
    /* The executable mapping is how the format announces the file to profilers. */
    REQUIRE(mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, fileno(dump), 0) != MAP_FAILED);
}

static void announce(const char *name, const unsigned char *code, size_t size)
{
    static uint64_t index;
    size_t name_size = strlen(name) + 1;
    struct code_load record = {
        .size = sizeof record + name_size + size,
        .time = monotonic_ns(),
        .pid = getpid(),
        .tid = getpid(),
        .vma = (uintptr_t)code,
        .address = (uintptr_t)code,
        .code_size = size,
        .index = ++index,
    };
    fwrite(&record, sizeof record, 1, dump);
    fwrite(name, name_size, 1, dump);
    fwrite(code, size, 1, dump);
    fflush(dump);
}

int main(void)
{
    unsigned char *code = jit_start();
    struct range hot[2];
    open_dump();
    announce("jit_dispatch", code + CALLER_AT, sizeof caller_code);

    jit_counter(code, 0, hot);
    announce("jit_first", code + COUNTER_AT, COUNTER_SIZE);
    enter_jit(code, hot, "first", 150);

    jit_counter(code, 1, hot);
    announce("jit_second", code + COUNTER_AT, COUNTER_SIZE);
    enter_jit(code, hot, "second", 300);
    return 0;
}
