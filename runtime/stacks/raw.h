/*
 * Stacks as they were taken, before any name is looked up: what capture.h produces and stacks.c names.
 * The capture thread adds to the store, and the store does the locking. Whatever these functions return stays as it
 * is until the next sweep, also after capture_destroy.
 */
#pragma once

#include "lib/error.h"

#include <stdint.h>
#include <sys/types.h>

/* The contents of a file that was mapped as code: one for each version of the file, shared by all processes. */
struct held_file {
    const char *path; /* as its process saw it, with no " (deleted)"; "[vdso]"; "" if even that is unknown */
    int root;         /* an O_PATH descriptor of that process's root, or -1 if it is ours */
    uid_t user;       /* who that process ran as */
};

/*
 * A new read-only descriptor with the very bytes that were mapped, or -1 if the file was never caught or has been
 * rewritten since. It may be a copy in memory, so use `path` to look beside the file. Large files are not copied and
 * can be truncated later: read them, do not map them.
 */
int held_file_open(const struct held_file *held, GError **error);

/* One process from an exec or fork to the next exec or its exit, if it ran code in anonymous memory. */
struct address_space {
    pid_t pid;       /* in our pid namespace */
    pid_t inner_pid; /* in its own: the number in its perf map's name */
    uid_t user;
    uint64_t started;  /* CLOCK_MONOTONIC, in ns: when the process was forked */
    int tmp_directory; /* an O_PATH descriptor of its /tmp, or -1 if that is ours */
};

/* The jitdump file that it has mapped so far (a borrowed descriptor: use pread), or -1. */
int address_space_jitdump(const struct address_space *space);

/* A CLOCK_MONOTONIC time by which it is known to have ended, so that its pid may be another's; or UINT64_MAX. */
uint64_t address_space_ended(const struct address_space *space);

struct raw_frame {
    uint64_t address;             /* at run time, in the stack's first sample */
    const struct held_file *file; /* NULL in the kernel and in anonymous memory */
    uint64_t offset : 63;         /* of `address` in the file: a file offset, not an ELF address */
    bool is_return : 1;           /* a return address: look up the byte before it */
};

struct raw_stack {
    uint64_t id; /* the same for all ids with these frames, this space and this time */
    bool in_kernel;
    uint32_t mark;         /* private */
    const char *truncated; /* why it is not whole, or NULL */
    /* Only with frames in anonymous memory: whose they are, and when (CLOCK_MONOTONIC) all its samples were taken. */
    const struct address_space *space;
    uint64_t from, until; /* 0 and UINT64_MAX if the process has no jitdump. For a kernel stack, its first */
    uint32_t era;         /* the size that its perf map had reached before any of them */
    uint32_t frame_count;
    struct raw_frame frames[]; /* innermost first. A kernel stack still has the tracer's own frames on top */
};

struct raw_stacks;

/* Cheap. */
struct raw_stacks *raw_stacks_create(void);
void raw_stacks_destroy(struct raw_stacks *raw);

/* First takes in what the kernel has sent, if need be. NULL if the frames were lost. */
const struct raw_stack *raw_stacks_get(struct raw_stacks *raw, uint64_t id);
/*
 * A stack of the one frame at this user address, if every sighting of the address (in any stack, or by uaddr()) was of
 * one place. Else NULL.
 */
const struct raw_stack *raw_stacks_sighting(struct raw_stacks *raw, uint64_t address);

/* The id of a stack of one frame, made in user space: a kernel address, or a user address by its sightings. */
uint64_t raw_stacks_single(struct raw_stacks *raw, uint64_t address, bool in_kernel);

/*
 * Call it often: it keeps up with the processes that run JIT code. Returns the ids (uint64_t) of the kernel's stacks
 * and of those with jitdumps that have come since the last call, or NULL.
 */
GArray *raw_stacks_tend(struct raw_stacks *raw, bool may_wait);

/*
 * Reclaiming is by mark and sweep. From the start of a marking, a stack is marked when it is asked for or the kernel
 * sends it. The sweep takes out the rest, and then the files and address spaces that are leaving and that nothing uses.
 */

/* Whether it has grown enough since the last sweep for another to pay. */
bool raw_stacks_are_crowded(struct raw_stacks *raw);
void raw_stacks_begin_marking(struct raw_stacks *raw);
/* For a number that the script holds: keeps what is known of it as a user address. */
void raw_stacks_mark_address(struct raw_stacks *raw, uint64_t address);

/* What a sweep has taken out. The files and spaces last until it is cleared. */
struct raw_garbage {
    GHashTable *ids; /* a set */
    GPtrArray *files, *spaces;
};

struct raw_garbage raw_stacks_sweep(struct raw_stacks *raw);
void raw_garbage_clear(struct raw_garbage *garbage);

/* A number that changes whenever code has been loaded into the kernel. */
uint64_t raw_stacks_code_loads(struct raw_stacks *raw);
/*
 * When a module was loaded; or, if `module` is NULL, the code that the kernel made at `start`. 0 if that was before the
 * run. Where news was lost, the latest time that it can have been.
 */
uint64_t raw_stacks_load_time(struct raw_stacks *raw, const char *module, uint64_t start);

/* The store that `stacks` owns; defined in stacks.c. */
struct stacks;
struct raw_stacks *stacks_raw(struct stacks *stacks);
