/* The state of a run that the BPF runtime and user space share. */
#pragma once

#include <linux/types.h>

/* Offsets in the kernel's structures. */
struct task_layout {
    __u32 pid, tgid, comm, status, group_leader, real_parent, thread_pid;
    __u32 pid_level, pid_numbers, upid_size, upid_number, upid_namespace;
};

enum {
    MOST_ECHOES = 16,
};

/* Frozen before any program loads, so the verifier folds these in. */
struct settings {
    __u32 longest_text; /* MAXSTRINGLEN - 1 */
    __u32 cpus, slot_size, output_room;
    __u32 ring_size, wake_mark;
    __u32 table_room; /* the last offset at which an entry may start */
    __u32 key_mask;   /* covers the number of words in any addition's key */
    __u32 own_pid;
    __u32 echoes[MOST_ECHOES]; /* the processes that our output keeps busy, up to a 0 */
    __u32 in_pid_namespace, follows_target, target_was_running, target_only, time_handlers, suppress_errors;
    __u64 target;
    struct task_layout task;
};

enum {
    PID_LIMIT = 1 << 22, /* the most that kernel.pid_max can be */
};

struct pid_set {
    __u64 words[PID_LIMIT / 64];
};

enum loss {
    LOST_OUTPUT,       /* prints: the ring was full */
    LOST_ADDITION,     /* the table and the ring were both full */
    LOST_HAND_OFF,     /* hits: the ring was full */
    LOST_SLOT,         /* hits: nested too deeply */
    LOST_LOCK,         /* hits */
    LOST_FOREIGN_CALL, /* hits that a 32-bit or x32 system call might have been */
    LOST_RETURN,       /* of user functions: the thread had no room for another trampoline */
    LOST_UPDATE,       /* an array's bucket was held by the hit that this one interrupted */
    LOST_TO_TIMER,     /* assignments between a timer's read and its write */
    LOST_FRAME,        /* calls of ustack: the kernel could not reach the frame yet */
    LOST_TEXT,         /* strings that were cut */
    LOST_ECHO,         /* prints that our own output caused */
    LOSS_KINDS,
};

struct control {
    /* Read by every hit, and seldom written. */
    __u64 epoch; /* its lowest bit picks the table of additions */
    __u32 live;
    __u32 exited, failed;
    __u32 pid_level; /* of stacktap's pid namespace */
    __u64 pid_namespace;
    __s64 realtime_offset; /* from CLOCK_TAI */

    __u32 awake __attribute__((aligned(64))); /* user space has been woken, and has not drained yet */
    __u32 table_is_filling;
    __u64 spilled; /* bytes that have left the ring, and wait in user space */
    __u64 suppressed_errors;
    __u64 lost[LOSS_KINDS];

    __u32 lock __attribute__((aligned(64))); /* the holder's CPU plus one */
    __u64 sequence;                          /* orders the elements of arrays */
};
