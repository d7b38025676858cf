#include "probes/sampling/cpu_event.h"

#include "lib/clock.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

enum {
    SECOND_NS = 1000000000,
    SHORTEST_PERIOD_NS = 10000, /* the kernel makes a shorter one this long */
    PAGE = 4096,
    RING_BYTES = 2 * PAGE,
};

/* The time between two samples, or 0 if that depends on what is counted. */
static int64_t interval_ns(const struct perf_event_attr *attributes)
{
    if (attributes->freq)
        return SECOND_NS / (int64_t)attributes->sample_freq;
    return perf_event_is_clock(attributes) ? (int64_t)MAX(attributes->sample_period, SHORTEST_PERIOD_NS) : 0;
}

bool cpu_event_open(struct cpu_event *event)
{
    struct perf_event_attr attributes = event->attributes;
    attributes.use_clockid = attributes.watermark = true;
    attributes.clockid = CLOCK_MONOTONIC;
    attributes.wakeup_watermark = 1;
    attributes.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
    event->descriptor = perf_event_open(attributes, -1, event->cpu);
    if (event->descriptor < 0)
        return false;
    void *ring = mmap(NULL, PAGE + RING_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, event->descriptor, 0);
    event->ring = ring == MAP_FAILED ? NULL : ring;
    event->link = event->ring ? perf_event_start(event->descriptor, event->program, 0) : -1;
    if (event->link >= 0)
        return true;
    int reason = errno;
    cpu_event_close(event);
    errno = reason;
    return false;
}

int cpu_event_close(struct cpu_event *event)
{
    int link = event->link;
    if (event->ring)
        munmap(event->ring, PAGE + RING_BYTES);
    if (event->descriptor >= 0)
        close(event->descriptor);
    event->ring = NULL;
    event->descriptor = event->link = -1;
    return link;
}

static void begin_silence(struct cpu_event *event, enum silence_cause cause, int64_t time_ns)
{
    event->silent_since_ns = time_ns;
    event->cause = cause;
    event->is_restarted = false;
}

static void end_silence(struct cpu_event *event, int64_t time_ns)
{
    int64_t length = event->silent_since_ns ? MAX(0, time_ns - event->silent_since_ns) : 0;
    int64_t interval = interval_ns(&event->attributes);
    if (event->is_restarted && interval) /* a prompt restart only shifts the next sample */
        length -= length % interval;
    event->silent_ns[event->cause] += length;
    event->silent_since_ns = 0;
}

static void count_time_without_counter(struct cpu_event *event)
{
    struct {
        uint64_t count, enabled_ns, running_ns;
    } totals;
    bool needs_counter = event->attributes.type != PERF_TYPE_SOFTWARE && event->attributes.type != PERF_TYPE_BREAKPOINT;
    if (needs_counter && read(event->descriptor, &totals, sizeof totals) == sizeof totals)
        event->silent_ns[SILENCE_TAKING_TURNS] += (int64_t)(totals.enabled_ns - totals.running_ns);
}

bool cpu_event_reopen(struct cpu_event *event, int64_t since_ns)
{
    cpu_event_read(event);
    count_time_without_counter(event);
    int link = cpu_event_close(event);
    if (link >= 0)
        close(link);
    bool is_open = cpu_event_open(event), is_offline = !is_open && errno == ENODEV;
    /* After a failure to open it, the silence has already begun. */
    if (!is_offline && (!event->silent_since_ns || event->cause != SILENCE_NEW_CPU))
        begin_silence(event, SILENCE_NEW_CPU, since_ns);
    if (is_open)
        end_silence(event, (int64_t)monotonic_ns());
    else if (is_offline)
        event->silent_since_ns = 0;
    return is_open;
}

/* The kernel's limit is so many samples between two ticks. An idle CPU has no ticks, so there any clock reaches it. */
static bool is_throttled_for_idleness(const struct cpu_event *event)
{
    int64_t interval = interval_ns(&event->attributes);
    return perf_event_is_clock(&event->attributes) && interval && SECOND_NS / interval <= perf_event_fastest_rate() / 2;
}

static void take_records(struct cpu_event *event)
{
    const char *records = (const char *)event->ring + PAGE;
    uint64_t end = __atomic_load_n(&event->ring->data_head, __ATOMIC_ACQUIRE);
    for (uint64_t at = event->ring->data_tail; at < end;) {
        const struct perf_event_header *header = (const void *)(records + at % RING_BYTES);
        int64_t time_ns = *(const int64_t *)(records + (at + sizeof *header) % RING_BYTES);
        if (header->type == PERF_RECORD_THROTTLE)
            begin_silence(event, SILENCE_THROTTLED, time_ns);
        else if (header->type == PERF_RECORD_UNTHROTTLE)
            end_silence(event, time_ns);
        else if (header->type == PERF_RECORD_LOST) /* perhaps the end of this silence */
            event->silent_since_ns = 0;
        at += header->size;
    }
    __atomic_store_n(&event->ring->data_tail, end, __ATOMIC_RELEASE);
}

void cpu_event_read(struct cpu_event *event)
{
    if (!event->ring)
        return;
    take_records(event);
    if (event->silent_since_ns && is_throttled_for_idleness(event)) {
        event->is_restarted = true;
        ioctl(event->descriptor, PERF_EVENT_IOC_DISABLE, 0);
        ioctl(event->descriptor, PERF_EVENT_IOC_ENABLE, 0);
        take_records(event);
    }
}

void cpu_event_add_losses(const struct cpu_event *event, struct probe_losses *losses)
{
    struct cpu_event until_now = *event;
    end_silence(&until_now, (int64_t)monotonic_ns());
    count_time_without_counter(&until_now);
    int64_t interval = interval_ns(&event->attributes);
    for (enum silence_cause cause = 0; cause < SILENCE_CAUSES; cause++) {
        if (interval)
            losses->samples[cause] += (uint64_t)(until_now.silent_ns[cause] / interval);
        else
            losses->silent_ns[cause] += (uint64_t)until_now.silent_ns[cause];
    }
}
