/* The user-space half of taking stacks: serves the kernel's unwinder, and feeds `struct stacks`. */
#pragma once

#include "runtime/kernel/object.h"
#include "runtime/stacks/stacks.h"

#include <sys/types.h>

struct capture_options {
    bool user_stacks;    /* false if the script takes only kernel stacks */
    bool kernel_names;   /* whether it may name the kernel's code */
    pid_t target;        /* 0 if there is none; a -c child has not called exec yet */
    const char *program; /* what a -c child will run, or NULL */
    bool target_only;
    uint32_t ring_size, max_frames;
};

/* Before the object loads: sizes and enables the unwinder's maps, and fills in its constants. */
struct capture *capture_create(struct stacks *stacks, struct runtime_object *object,
                               const struct capture_options *options, GError **error);
/* After it has loaded. A thread gets ready while the caller loads the handlers; the options' strings must last. */
bool capture_start(struct capture *capture, GError **error);
/* Before any handler is attached. */
bool capture_wait_ready(struct capture *capture, GError **error);
/*
 * Around a marking (raw.h). The kernel forgets which stacks it has sent, and the files and spaces that are leaving, and
 * reports the stacks that hits read from globals. If either is false, no sweep may follow.
 */
bool capture_begin_marking(struct capture *capture);
bool capture_end_marking(struct capture *capture);
/* After the last hit: takes in what is left, and ends the thread. The stacks stay usable after capture_destroy. */
void capture_stop(struct capture *capture);
/* Samples whose stack was lost altogether. */
uint64_t capture_losses(const struct capture *capture);
void capture_destroy(struct capture *capture);
