#include "probes/perf_event.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

int perf_event_open(struct perf_event_attr attributes, pid_t process, int cpu)
{
    attributes.size = sizeof attributes;
    attributes.disabled = true;
    return (int)syscall(SYS_perf_event_open, &attributes, process, cpu, -1, PERF_FLAG_FD_CLOEXEC);
}

static void close_keeping_errno(int descriptor)
{
    int reason = errno;
    close(descriptor);
    errno = reason;
}

int perf_event_start(int event, int program, uint64_t cookie)
{
    LIBBPF_OPTS(bpf_link_create_opts, options, .perf_event.bpf_cookie = cookie);
    int link = bpf_link_create(program, event, BPF_PERF_EVENT, &options);
    if (link < 0)
        return -1;
    if (ioctl(event, PERF_EVENT_IOC_ENABLE, 0) == 0)
        return link;
    close_keeping_errno(link);
    return -1;
}

bool perf_event_attach(struct probes *probes, struct perf_event_attr attributes, pid_t process, int cpu, int program,
                       uint64_t cookie)
{
    int event = perf_event_open(attributes, process, cpu);
    if (event < 0)
        return false;
    int link = perf_event_start(event, program, cookie);
    close_keeping_errno(event);
    if (link >= 0)
        probes_hold(probes, link);
    return link >= 0;
}

bool perf_event_is_clock(const struct perf_event_attr *attributes)
{
    return attributes->type == PERF_TYPE_SOFTWARE && attributes->config <= PERF_COUNT_SW_TASK_CLOCK;
}

/* 0 if there is no such file. */
static int64_t number_in_file(const char *path)
{
    g_autofree char *text = NULL;
    return g_file_get_contents(path, &text, NULL, NULL) ? g_ascii_strtoll(text, NULL, 10) : 0;
}

int64_t perf_event_fastest_rate(void)
{
    return number_in_file("/proc/sys/kernel/perf_event_max_sample_rate");
}

bool perf_event_choose_probe(struct perf_event_attr *attributes, const char *source, bool is_return)
{
    g_autofree char *path = g_strdup_printf("/sys/bus/event_source/devices/%s/type", source);
    attributes->type = (uint32_t)number_in_file(path);
    attributes->config |= is_return;
    return attributes->type != 0;
}
