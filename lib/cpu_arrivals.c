#include "lib/cpu_arrivals.h"

#include "lib/clock.h"

#include <glib.h>
#include <linux/netlink.h>
#include <sys/socket.h>
#include <sys/timerfd.h>
#include <unistd.h>

#define ARRIVAL "online@/devices/system/cpu/"

enum {
    KERNEL_UEVENTS = 1, /* the netlink group */
};

/* Where the kernel refuses the socket, the timer alone serves. */
struct cpu_arrivals {
    int uevents, timer;
    uint64_t looked_ns;
};

struct cpu_arrivals *cpu_arrivals_create(int epoll, epoll_data_t data)
{
    struct cpu_arrivals *arrivals = g_new(struct cpu_arrivals, 1);
    *arrivals = (struct cpu_arrivals){
        .uevents = socket(AF_NETLINK, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, NETLINK_KOBJECT_UEVENT),
        .timer = timerfd_create(CLOCK_BOOTTIME, TFD_NONBLOCK | TFD_CLOEXEC), /* a long sleep makes it due */
        .looked_ns = monotonic_ns(),
    };
    struct sockaddr_nl address = {.nl_family = AF_NETLINK, .nl_groups = KERNEL_UEVENTS};
    if (arrivals->uevents >= 0 && bind(arrivals->uevents, (const struct sockaddr *)&address, sizeof address) == 0)
        epoll_ctl(epoll, EPOLL_CTL_ADD, arrivals->uevents, &(struct epoll_event){EPOLLIN, data});
    timerfd_settime(arrivals->timer, 0, &(struct itimerspec){{.tv_sec = 1}, {.tv_sec = 1}}, NULL);
    epoll_ctl(epoll, EPOLL_CTL_ADD, arrivals->timer, &(struct epoll_event){EPOLLIN, data});
    return arrivals;
}

void cpu_arrivals_destroy(struct cpu_arrivals *arrivals)
{
    if (arrivals->uevents >= 0)
        close(arrivals->uevents);
    if (arrivals->timer >= 0)
        close(arrivals->timer);
    g_free(arrivals);
}

uint64_t cpu_arrivals_take(struct cpu_arrivals *arrivals)
{
    uint64_t now = monotonic_ns(), since = 0, ticks;
    if (read(arrivals->timer, &ticks, sizeof ticks) > 0)
        since = arrivals->looked_ns;
    char start[sizeof ARRIVAL - 1];
    for (ssize_t size; (size = recv(arrivals->uevents, start, sizeof start, 0)) >= 0;)
        if (size == sizeof start && !memcmp(start, ARRIVAL, sizeof start))
            since = now;
    if (since)
        arrivals->looked_ns = now;
    return since;
}

static uint64_t time_enabled(int descriptor)
{
    uint64_t totals[3] = {0}; /* the count, that time, and perhaps the time running */
    return read(descriptor, totals, sizeof totals) > 0 ? totals[1] : 0;
}

bool cpu_event_is_alive(int descriptor)
{
    uint64_t before = time_enabled(descriptor);
    return time_enabled(descriptor) != before;
}
