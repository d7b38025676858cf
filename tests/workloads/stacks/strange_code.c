/* Code that is not where its file is: in a memfd, a copy of the program's text, a JIT's memory or a trampoline. */
#include "mark.h"

#include <elf.h>
#include <fcntl.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <time.h>

extern char first_code[] __asm__("_init"), etext[];

static FRAME void plain(void)
{
    mark();
}

/* It has no return instruction to probe, so the kernel must take its return address instead. */
void relay(void (*function)(void));
__asm__(".text; .type relay, @function; relay: .cfi_startproc; mov %rdi, %rax; jmp *%rax; .cfi_endproc;"
        ".size relay, . - relay");

static FRAME void relayed(void)
{
    relay(plain);
}

/* Stays until its input ends: nothing else keeps its file. */
static FRAME void linger(void)
{
    char byte;
    mark();
    while (read(STDIN_FILENO, &byte, 1) == 1) {
    }
}

static FRAME void from_memfd(void)
{
    int copy = memfd_create("unlisted", 0), self = open("/proc/self/exe", O_RDONLY);
    require(sendfile(copy, self, NULL, 1 << 30) > 0, "sendfile");
    fexecve(copy, (char *[]){"unlisted", "linger", NULL}, environ);
}

static void move_text(int is_altered)
{
    char *start = first_code - (uintptr_t)first_code % 4096;
    size_t size = (etext - start + 4095) / 4096 * 4096;
    char *copy = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(copy, start, size);
    if (is_altered)
        copy[first_code - start] ^= 1;
    require(!mprotect(copy, size, PROT_READ | PROT_EXEC), "mprotect");
    require(mremap(copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, start) == start, "mremap");
}

static FRAME void copied(void)
{
    move_text(0);
    linger();
}

static FRAME void altered(void)
{
    move_text(1);
    linger();
}

static void write_record(FILE *dump, uint32_t kind, const void *body, size_t size)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    uint64_t header[] = {kind | (16 + size) << 32, now.tv_sec * 1000000000ULL + now.tv_nsec};
    fwrite(header, sizeof header, 1, dump);
    fwrite(body, size, 1, dump);
    fflush(dump);
}

/* A JIT function with no frame pointer, which only its jitdump's unwind data can get past. */
static FRAME void jit(void)
{
    /* sub $40, %rsp; call *%rdi; add $40, %rsp; ret */
    static const char code[16] = "\x48\x83\xec\x28\xff\xd7\x48\x83\xc4\x28\xc3";
    struct {
        uint64_t size, header_size, mapped_size;
        char common[24], function[24], end[4], header[20];
    } unwinding = {
        72,
        20,
        0,
        "\x14\0\0\0\0\0\0\0\1zR\0\1\x78\x10\1\x1b\x0c\7\x08\x90\1\0",
        /* It is taken to follow the code, which therefore starts 48 bytes before this field. */
        "\x14\0\0\0\x1c\0\0\0\xd0\xff\xff\xff\x0b\0\0\0\0\x44\x0e\x30\x46\x0e\x08",
        "",
        "\1\x1b\3\x3b\xc8\xff\xff\xff\1\0\0\0\xbc\xff\xff\xff\xe4\xff\xff\xff",
    };
    char *memory = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    struct {
        uint32_t process, thread;
        uint64_t place, address, size, index;
        char name[16], code[16];
    } load = {getpid(), getpid(), (uintptr_t)memory, (uintptr_t)memory, sizeof code, 1, "jit_frameless__", ""};
    memcpy(load.code, code, sizeof code);
    memcpy(memory, code, sizeof code);

    char path[32];
    snprintf(path, sizeof path, "jit-%d.dump", getpid());
    FILE *dump = fopen(path, "w+");
    require(dump != NULL, path);
    fwrite((uint32_t[10]){0x4a695444, 1, 40, EM_X86_64, 0, getpid()}, 40, 1, dump);
    write_record(dump, 4, &unwinding, sizeof unwinding);
    write_record(dump, 0, &load, sizeof load);
    require(mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, fileno(dump), 0) != MAP_FAILED, "mmap");
    usleep(1000); /* out of the time bucket of the load */
    for (int i = 0; i < 3; i++)
        ((void (*)(void (*)(void)))memory)(plain);
    fclose(dump);
}

int main(int count, char **arguments)
{
    static const struct scene scenes[] = {
        {"linger", linger},
        {"relayed", relayed},
        {"from_memfd", from_memfd},
        {"copied", copied},
        {"altered", altered},
        {"jit", jit},
        {0},
    };
    (void)count;
    play(scenes, arguments + 1);
    return 0;
}
