#include "lib/ring.h"

#include "lib/thread.h"

#include <linux/bpf.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    PAGE = 4096,
    RELEASE_EVERY = 64 << 10,  /* bytes; each release moves a cache line to the writers */
    LONGEST_RECORD = 64 << 10, /* the kernel repeats the ring after its end, so a record never wraps */
};

bool ring_init(struct ring *ring, int map, size_t size, GError **error)
{
    void *reader = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED, map, 0);
    void *writer = mmap(NULL, PAGE + size + LONGEST_RECORD, PROT_READ, MAP_SHARED, map, PAGE);
    *ring = (struct ring){reader == MAP_FAILED ? NULL : reader, writer == MAP_FAILED ? NULL : writer, size};
    return (ring->read_position && ring->write_position) || fail_errno(error, "cannot map the kernel's buffer");
}

void ring_deinit(struct ring *ring)
{
    if (ring->read_position)
        munmap(ring->read_position, PAGE);
    if (ring->write_position)
        munmap((void *)ring->write_position, PAGE + ring->size + LONGEST_RECORD);
}

void ring_read(struct ring *ring, ring_handler *handle, void *context)
{
    const char *records = (const char *)ring->write_position + PAGE;
    uint64_t position = *ring->read_position, end = __atomic_load_n(ring->write_position, __ATOMIC_ACQUIRE);
    while (position < end) {
        const char *header = records + (position & (ring->size - 1));
        uint32_t size;
        for (unsigned tries = 0;
             (size = __atomic_load_n((const uint32_t *)header, __ATOMIC_ACQUIRE)) & BPF_RINGBUF_BUSY_BIT;)
            wait_for_handler(&tries);
        handle(context, header + BPF_RINGBUF_HDR_SZ, size);
        position += (BPF_RINGBUF_HDR_SZ + size + 7) & ~7U;
        if (position >= end || position - *ring->read_position >= RELEASE_EVERY)
            __atomic_store_n(ring->read_position, position, __ATOMIC_RELEASE);
    }
}

size_t ring_waiting(const struct ring *ring)
{
    uint64_t position = __atomic_load_n(ring->read_position, __ATOMIC_ACQUIRE);
    return __atomic_load_n(ring->write_position, __ATOMIC_ACQUIRE) - position;
}

/* The map itself is readable whenever it holds anything; its edges are the wake-ups. */
int ring_open_wake_ups(int map, GError **error)
{
    struct epoll_event edges = {.events = EPOLLIN | EPOLLET};
    int wake_ups = epoll_create1(EPOLL_CLOEXEC);
    if (wake_ups >= 0 && epoll_ctl(wake_ups, EPOLL_CTL_ADD, map, &edges) == 0)
        return wake_ups;
    fail_errno(error, "cannot wait for the kernel's output");
    if (wake_ups >= 0)
        close(wake_ups);
    return -1;
}

void ring_clear_wake_up(int wake_ups)
{
    epoll_wait(wake_ups, &(struct epoll_event){0}, 1, 0);
}
