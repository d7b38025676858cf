/*
 * Loads a BPF program called "first", unloads it, and loads "second" over its middle. It shows that address, while each
 * is there, as the offset of lseek(-1, ...). It goes on showing it for the second.
 */
#include <linux/bpf.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    LENGTH = 1000,
};

struct program {
    int descriptor;
    uint64_t start, size;
};

static struct program load(const char *name)
{
    struct bpf_insn code[LENGTH] = {{.code = BPF_ALU64 | BPF_MOV}};
    for (int i = 1; i < LENGTH; i++)
        code[i] =
            (struct bpf_insn){.code = i + 1 < LENGTH ? BPF_ALU64 | BPF_ADD : BPF_JMP | BPF_EXIT, .imm = i + 1 < LENGTH};
    union bpf_attr request;
    memset(&request, 0, sizeof request);
    request.prog_type = BPF_PROG_TYPE_SOCKET_FILTER;
    request.insn_cnt = LENGTH;
    request.insns = (uintptr_t)code;
    request.license = (uintptr_t) "GPL";
    memcpy(request.prog_name, name, strlen(name));
    struct program program = {(int)syscall(SYS_bpf, BPF_PROG_LOAD, &request, sizeof request), 0, 0};

    struct bpf_prog_info info = {.nr_jited_ksyms = 1, .jited_ksyms = (uintptr_t)&program.start};
    memset(&request, 0, sizeof request);
    request.info.bpf_fd = program.descriptor;
    request.info.info_len = sizeof info;
    request.info.info = (uintptr_t)&info;
    if (syscall(SYS_bpf, BPF_OBJ_GET_INFO_BY_FD, &request, sizeof request) || !program.start)
        exit(70);
    program.size = info.jited_prog_len;
    return program;
}

int main(void)
{
    struct program program = load("first");
    uint64_t middle = program.start + program.size / 2;
    lseek(-1, (off_t)middle, SEEK_SET);
    close(program.descriptor);
    /* The kernel frees it a little later. Those that miss its place stay, and fill the gaps before it. */
    do {
        usleep(50000);
        program = load("second");
    } while (middle - program.start >= program.size);
    for (;; usleep(10000))
        lseek(-1, (off_t)middle, SEEK_SET);
}
