#include "lib/kernel_memory.h"

#include <bpf/bpf.h>
#include <errno.h>

enum {
    PIECE = 512,
};

struct answer {
    uint64_t task;
    char bytes[2 * PIECE];
};

struct reader_program {
    int program, answer; /* on failure, errno negated */
};

static void *load_reader(void *unused G_GNUC_UNUSED)
{
    static struct reader_program loaded;
    loaded.answer = bpf_map_create(BPF_MAP_TYPE_ARRAY, "memory", sizeof(uint32_t), sizeof(struct answer), 1, NULL);
    /* answer.task = current; return bpf_probe_read_kernel(answer.bytes, size, address), from the context's two words */
    const struct bpf_insn code[] = {
        {BPF_ALU64 | BPF_MOV | BPF_X, BPF_REG_6, BPF_REG_1, 0, 0},
        {BPF_JMP | BPF_CALL, 0, 0, 0, BPF_FUNC_get_current_task},
        {BPF_LD | BPF_DW, BPF_REG_1, BPF_PSEUDO_MAP_VALUE, 0, loaded.answer},
        {0},
        {BPF_STX | BPF_MEM | BPF_DW, BPF_REG_1, BPF_REG_0, 0, 0},
        {BPF_ALU64 | BPF_ADD, BPF_REG_1, 0, 0, offsetof(struct answer, bytes)},
        {BPF_LDX | BPF_MEM | BPF_DW, BPF_REG_2, BPF_REG_6, sizeof(uint64_t), 0},
        {BPF_ALU64 | BPF_AND, BPF_REG_2, 0, 0, 2 * PIECE - 1},
        {BPF_LDX | BPF_MEM | BPF_DW, BPF_REG_3, BPF_REG_6, 0, 0},
        {BPF_JMP | BPF_CALL, 0, 0, 0, BPF_FUNC_probe_read_kernel},
        {BPF_JMP | BPF_EXIT, 0, 0, 0, 0},
    };
    loaded.program = loaded.answer < 0 ? loaded.answer
                                       : bpf_prog_load(BPF_PROG_TYPE_RAW_TRACEPOINT, "stacktap_memory", "GPL", code,
                                                       G_N_ELEMENTS(code), NULL);
    return &loaded;
}

/* Loaded on first use, and kept. */
static const struct reader_program *reader_program(void)
{
    static GOnce once = G_ONCE_INIT;
    return g_once(&once, load_reader, NULL);
}

const char *kernel_memory_obstacle(void)
{
    const struct reader_program *reader = reader_program();
    if (reader->program >= 0)
        return NULL;
    if (reader->program == -EPERM || reader->program == -EACCES)
        return "reading the kernel's memory needs privilege: run as root (sudo), or with CAP_BPF and CAP_PERFMON";
    if (reader->program == -EINVAL && reader->answer >= 0) /* it withholds the helper that reads */
        return "the kernel is locked down against reads of its memory; boot it with lockdown=integrity instead";
    return g_strerror(-reader->program);
}

static bool ask(uint64_t address, size_t size, struct answer *answer)
{
    const struct reader_program *reader = reader_program();
    static GMutex answer_lock;
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&answer_lock);
    uint64_t context[] = {address, size};
    LIBBPF_OPTS(bpf_test_run_opts, run, .ctx_in = context, .ctx_size_in = sizeof context);
    return bpf_prog_test_run_opts(reader->program, &run) == 0 &&
           bpf_map_lookup_elem(reader->answer, &(uint32_t){0}, answer) == 0 && run.retval == 0;
}

/* The kernel's addresses are the negative ones, so most bad pointers cost no program. */
bool kernel_memory_read(uint64_t address, size_t size, void *bytes)
{
    struct answer answer;
    for (size_t done = 0; done < size; done += PIECE) {
        size_t part = MIN(size - done, PIECE);
        if ((int64_t)address >= 0 || !ask(address + done, part, &answer))
            return false;
        memcpy((char *)bytes + done, answer.bytes, part);
    }
    return true;
}

bool kernel_memory_number(uint64_t address, size_t size, uint64_t *value)
{
    *value = 0;
    return size <= sizeof *value && kernel_memory_read(address, size, value);
}

uint64_t kernel_memory_own_task(void)
{
    struct answer answer = {0};
    ask(0, 0, &answer);
    return answer.task;
}
