#include "probes/perf_event.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

bool perf_event_attach(struct probes *probes, struct perf_event_attr attributes, pid_t process, int cpu, int program,
                       uint64_t cookie)
{
    attributes.size = sizeof attributes;
    attributes.disabled = true;
    int event = (int)syscall(SYS_perf_event_open, &attributes, process, cpu, -1, PERF_FLAG_FD_CLOEXEC);
    if (event < 0)
        return false;
    LIBBPF_OPTS(bpf_link_create_opts, options, .perf_event.bpf_cookie = cookie);
    int link = bpf_link_create(program, event, BPF_PERF_EVENT, &options);
    if (link >= 0)
        probes_hold(probes, link);
    bool attached = link >= 0 && ioctl(event, PERF_EVENT_IOC_ENABLE, 0) == 0;
    int reason = errno;
    close(event); /* the link keeps it open */
    errno = reason;
    return attached;
}

bool perf_event_attach_everywhere(struct probes *probes, struct perf_event_attr attributes, int program,
                                  uint64_t cookie)
{
    bool any = false;
    for (int cpu = 0; cpu < libbpf_num_possible_cpus(); cpu++) {
        if (perf_event_attach(probes, attributes, -1, cpu, program, cookie))
            any = true;
        else if (errno != ENODEV) /* the CPU is offline */
            return false;
    }
    return any;
}

bool perf_event_choose_probe(struct perf_event_attr *attributes, const char *source, bool is_return)
{
    g_autofree char *path = g_strdup_printf("/sys/bus/event_source/devices/%s/type", source);
    g_autofree char *type = NULL;
    if (!g_file_get_contents(path, &type, NULL, NULL))
        return false;
    attributes->type = (uint32_t)strtoul(type, NULL, 10);
    attributes->config |= is_return;
    return true;
}
