/* A thread that hears at once of each task that starts or ends on the machine. */
#pragma once

#include <linux/perf_event.h>
#include <stdint.h>

/* PERF_RECORD_FORK or PERF_RECORD_EXIT; or PERF_RECORD_LOST, which has only the header. */
struct task_record {
    struct perf_event_header header;
    int32_t process, parent, thread, parent_thread;
    uint64_t time; /* CLOCK_MONOTONIC, in nanoseconds */
};

typedef void task_listener(void *context, const struct task_record *record);

struct task_watch;

/* Calls the listener from that thread, in the order of time. NULL, with errno, on failure. */
struct task_watch *task_watch_create(task_listener *listen, void *context);
void task_watch_destroy(struct task_watch *watch);
/* Returns once the listener has heard of all that has happened so far, perhaps on this thread. */
void task_watch_catch_up(struct task_watch *watch);
