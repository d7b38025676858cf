#include "probes/kernel/missed.h"

#include "lib/btf.h"
#include "lib/kernel_memory.h"

#include <bpf/bpf.h>

/* struct bpf_link_info as Linux 6.7 has it. An older kernel leaves the counts at zero. */
struct link_info {
    uint32_t type, id, program, padding;
    union {
        struct {
            uint64_t addresses;
            uint32_t count, flags;
            uint64_t missed;
        } kprobe_multi;
        struct {
            uint32_t type, padding;
            uint64_t name;
            uint32_t name_length, offset;
            uint64_t address, missed;
        } perf_event;
    };
};

/* A way through the kernel's structures. Once a step fails, `at` stays 0. */
struct walk {
    const struct btf_types *btf;
    uint64_t at;
};

static void move(struct walk *walk, const char *member, int direction)
{
    struct btf_field field = btf_field(walk->btf, member);
    walk->at = walk->at && field.found ? walk->at + (uint64_t)(direction * (int64_t)field.offset) : 0;
}

static uint64_t member_value(struct walk walk, const char *member)
{
    uint64_t value = 0;
    move(&walk, member, 1);
    kernel_memory_number(walk.at, btf_field(walk.btf, member).size, &value);
    return value;
}

static void follow(struct walk *walk, const char *member)
{
    walk->at = member_value(*walk, member);
}

/* For a kernel that keeps the counts but does not tell them: from our descriptor to its struct bpf_link. */
static struct walk find_link(const struct btf_types *btf, int link)
{
    struct walk walk = {btf, kernel_memory_own_task()};
    follow(&walk, "task_struct.files");
    follow(&walk, "files_struct.fdt");
    follow(&walk, "fdtable.fd");
    if (!kernel_memory_number(walk.at + sizeof(uint64_t) * (size_t)link, sizeof walk.at, &walk.at))
        walk.at = 0;
    follow(&walk, "file.private_data");
    return walk;
}

static uint64_t missed_by_multi(struct walk walk)
{
    move(&walk, "bpf_kprobe_multi_link.link", -1);
    return member_value(walk, "bpf_kprobe_multi_link.fp.nmissed");
}

static uint64_t missed_by_kprobe(struct walk walk)
{
    move(&walk, "bpf_perf_link.link", -1);
    follow(&walk, "bpf_perf_link.perf_file");
    follow(&walk, "file.private_data");
    follow(&walk, "perf_event.tp_event");
    move(&walk, "trace_probe_event.call", -1);
    follow(&walk, "trace_probe_event.probes.next");
    move(&walk, "trace_kprobe.tp.list", -1);
    return member_value(walk, "trace_kprobe.rp.nmissed") + member_value(walk, "trace_kprobe.rp.kp.nmissed");
}

uint64_t kprobe_link_missed(int link)
{
    struct link_info info = {0};
    uint32_t size = sizeof info;
    const struct btf_types *btf = btf_kernel(NULL);
    if (!btf || bpf_obj_get_info_by_fd(link, &info, &size) != 0)
        return 0;
    if (info.type != BPF_LINK_TYPE_PERF_EVENT && info.type != BPF_LINK_TYPE_KPROBE_MULTI)
        return 0;
    bool is_multi = info.type == BPF_LINK_TYPE_KPROBE_MULTI;
    if (btf_field(btf, "bpf_link_info.perf_event.kprobe.missed").found)
        return is_multi ? info.kprobe_multi.missed : info.perf_event.missed;
    return is_multi ? missed_by_multi(find_link(btf, link)) : missed_by_kprobe(find_link(btf, link));
}
