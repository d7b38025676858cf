#include "lib/cpu_arrivals.h"

#include "lib/btf.h"
#include "lib/ring.h"

#include <bpf/bpf.h>
#include <unistd.h>

enum {
    RING_BYTES = 64 << 10,
};

struct cpu_arrivals {
    int map, link;
    struct ring ring;
};

struct arrival {
    int64_t cpu, since_ns;
};

/*
 * For cpuhp_exit(cpu, state, step, result). A CPU on its way up is in the state of the step that it has just taken,
 * and one on its way down in a lower one.
 */
static int load_program(int map, int last_step)
{
    const struct bpf_insn code[] = {
        /* if (state != last_step || step != last_step) return */
        {BPF_LDX | BPF_MEM | BPF_DW, BPF_REG_0, BPF_REG_1, 8, 0},
        {BPF_JMP32 | BPF_JNE, BPF_REG_0, 0, 13, last_step},
        {BPF_LDX | BPF_MEM | BPF_DW, BPF_REG_0, BPF_REG_1, 16, 0},
        {BPF_JMP32 | BPF_JNE, BPF_REG_0, 0, 11, last_step},
        /* struct arrival arrival = {cpu, bpf_ktime_get_ns()} */
        {BPF_LDX | BPF_MEM | BPF_DW, BPF_REG_0, BPF_REG_1, 0, 0},
        {BPF_STX | BPF_MEM | BPF_DW, BPF_REG_10, BPF_REG_0, -16, 0},
        {BPF_JMP | BPF_CALL, 0, 0, 0, BPF_FUNC_ktime_get_ns},
        {BPF_STX | BPF_MEM | BPF_DW, BPF_REG_10, BPF_REG_0, -8, 0},
        /* bpf_ringbuf_output(map, &arrival, sizeof arrival, 0) */
        {BPF_LD | BPF_DW, BPF_REG_1, BPF_PSEUDO_MAP_FD, 0, map},
        {0},
        {BPF_ALU64 | BPF_MOV | BPF_X, BPF_REG_2, BPF_REG_10, 0, 0},
        {BPF_ALU64 | BPF_ADD, BPF_REG_2, 0, 0, -16},
        {BPF_ALU64 | BPF_MOV, BPF_REG_3, 0, 0, sizeof(struct arrival)},
        {BPF_ALU64 | BPF_MOV, BPF_REG_4, 0, 0, 0},
        {BPF_JMP | BPF_CALL, 0, 0, 0, BPF_FUNC_ringbuf_output},
        {BPF_JMP | BPF_EXIT, 0, 0, 0, 0},
    };
    return bpf_prog_load(BPF_PROG_TYPE_RAW_TRACEPOINT, "stacktap_cpus", "GPL", code, G_N_ELEMENTS(code), NULL);
}

static bool start_listening(struct cpu_arrivals *arrivals, GError **error)
{
    const struct btf_types *btf = btf_kernel(error);
    int64_t last_step;
    if (!btf)
        return false;
    if (!btf_enum_value(btf, "cpuhp_state", "CPUHP_AP_ACTIVE", &last_step))
        return fail(error, "this kernel is not supported: it lacks CPUHP_AP_ACTIVE");
    arrivals->map = bpf_map_create(BPF_MAP_TYPE_RINGBUF, "cpu_arrivals", 0, 0, RING_BYTES, NULL);
    int program = arrivals->map < 0 ? -1 : load_program(arrivals->map, (int)last_step);
    arrivals->link = program < 0 ? -1 : bpf_raw_tracepoint_open("cpuhp_exit", program);
    if (arrivals->link < 0)
        fail_errno(error, "cannot watch for CPUs that come online");
    if (program >= 0)
        close(program);
    return arrivals->link >= 0 && ring_init(&arrivals->ring, arrivals->map, RING_BYTES, error);
}

struct cpu_arrivals *cpu_arrivals_create(GError **error)
{
    struct cpu_arrivals *arrivals = g_new(struct cpu_arrivals, 1);
    *arrivals = (struct cpu_arrivals){.map = -1, .link = -1};
    if (!start_listening(arrivals, error))
        g_clear_pointer(&arrivals, cpu_arrivals_destroy);
    return arrivals;
}

void cpu_arrivals_destroy(struct cpu_arrivals *arrivals)
{
    if (arrivals->link >= 0)
        close(arrivals->link);
    ring_deinit(&arrivals->ring);
    if (arrivals->map >= 0)
        close(arrivals->map);
    g_free(arrivals);
}

int cpu_arrivals_descriptor(const struct cpu_arrivals *arrivals)
{
    return arrivals->map;
}

struct delivery {
    cpu_arrival_handler *handle;
    void *context;
};

static void deliver(void *context, const void *record, size_t size G_GNUC_UNUSED)
{
    const struct delivery *delivery = context;
    const struct arrival *arrival = record;
    delivery->handle(delivery->context, (int)arrival->cpu, arrival->since_ns);
}

void cpu_arrivals_read(struct cpu_arrivals *arrivals, cpu_arrival_handler *handle, void *context)
{
    ring_read(&arrivals->ring, deliver, &(struct delivery){handle, context});
}
