/* The kernel side of a run: loads and attaches the kernel handlers, and brings what they do to the interpreter. */
#pragma once

#include "probes/probes.h"
#include "runtime/vm/vm.h"

struct kernel_options {
    struct probes *probes;
    struct stacks *stacks;
    pid_t target;        /* 0 if there is none */
    const char *program; /* what a -c child will run, or NULL */
    int output;          /* the descriptor that prints go to, or -1 */
    bool target_only;
    bool suppress_errors;
    bool time_handlers;     /* -t */
    bool show_verifier_log; /* if a program is refused */
    size_t ring_bytes;      /* -s; 0 for the default */
    size_t memory_limit;    /* MAXMEMORY, in bytes, or 0 */
};

struct kernel_counts {
    uint64_t hits, handed_off, lost;
};

struct handler_counts {
    uint64_t hits, nanoseconds;
};

/* Reads ahead, on a thread that the caller joins, what kernel_create will need. May return NULL. */
GThread *kernel_prepare(void);

/* False if the program runs in the interpreter alone, with no privilege. */
bool kernel_is_needed(const struct ir_program *program);

/* For --explain: the maps that a run would have, and each kernel handler's instructions. Needs no privilege. */
bool kernel_explain(const struct ir_program *program, size_t ring_bytes, GString *out, GError **error);

/* Creates the maps and passes each handler through the verifier; attaches nothing. Calls vm_use_kernel. */
struct kernel *kernel_create(const struct ir_program *program, struct vm *vm, const struct kernel_options *options,
                             GError **error);
void kernel_destroy(struct kernel *kernel);

/* After the begin probes: attaches the handlers, which do nothing until kernel_go_live. */
bool kernel_start(struct kernel *kernel, GError **error);
void kernel_go_live(struct kernel *kernel);
/* Readable when kernel_drain is urgent. Lines are not announced one by one, so drain every DRAIN_INTERVAL_MS too. */
int kernel_descriptor(const struct kernel *kernel);
enum {
    DRAIN_INTERVAL_MS = 20,
};
/* Prints, reports errors and runs hand-offs. A handler's exit() shows in vm_status. */
void kernel_drain(struct kernel *kernel);
/* Drains, and brings in all additions so far. */
void kernel_snapshot(struct kernel *kernel);
/* The same before a timer. True if it must now run even after an exit(), since globals have been set aside for it. */
bool kernel_begin_timer(struct kernel *kernel, const struct ir_handler *timer);
void kernel_end_timer(struct kernel *kernel);
/* Around the marking of stacks, after the store's has begun. If either is false, no sweep may follow. */
bool kernel_begin_marking(struct kernel *kernel);
bool kernel_end_marking(struct kernel *kernel);
/* Before the end probes: detaches, takes a last snapshot, and moves all globals to the interpreter. */
void kernel_stop(struct kernel *kernel);

struct kernel_counts kernel_counts(struct kernel *kernel);
struct handler_counts kernel_handler_counts(struct kernel *kernel, const struct ir_handler *handler);
/* Appends a line for each kind of loss, with the setting to raise. */
void kernel_describe_losses(struct kernel *kernel, GString *out);
