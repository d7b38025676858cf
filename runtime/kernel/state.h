/* What the files of runtime/kernel share. */
#pragma once

#include "lang/bpf/layout.h"
#include "lib/spill.h"
#include "runtime/bpf/settings.h"
#include "runtime/kernel/kernel.h"
#include "runtime/kernel/needs.h"
#include "runtime/kernel/object.h"

enum {
    FOLLOWERS = 2, /* the programs that keep up the set of the target's descendants */
};

/* A map, as this process sees it. */
struct mapping {
    char *start;
    size_t size;
};

struct kernel {
    struct vm_kernel globals; /* first: the interpreter's calls come back with it */
    const struct ir_program *program;
    struct vm *vm;
    struct kernel_options options;
    struct layout *layout;
    struct runtime_object *object;
    struct capture *capture;

    struct needs needs;
    struct settings settings;
    volatile struct control *control;
    int memory_map, ring_map;
    struct mapping memory, tables, targets;
    struct ring ring;
    struct spill *spill;             /* if handlers add to globals */
    int *arrays;                     /* by array_number: a map, or -1 */
    int *adders;                     /* likewise, its program from emit_adder, once it has been needed */
    int *programs;                   /* for each handler, or -1 */
    int *followers, *follower_links; /* FOLLOWERS of each */
    int wake_descriptor;

    GByteArray *early_additions;   /* from the ring, for an epoch that has not ended yet */
    GByteArray *key, *payload;     /* for the interpreter's use of kernel arrays */
    GArray *values;                /* of the record being read */
    uint32_t seen_generations;     /* by the interpreter: the epoch's, but for those set aside for a timer */
    struct timer_view *timer_view; /* while a timer runs */
    uint64_t lost_to_size;
    struct probe_losses missed;
    bool holds_globals, is_started;
    int niceness; /* from before the run */
};

/* load.c */
/* Emits the handlers, creates the maps, and passes each handler through the verifier. */
bool load_handlers(struct kernel *kernel, GError **error);

/* maps.c */
bool create_maps(struct kernel *kernel, GError **error);
void destroy_maps(struct kernel *kernel);
bool map_into_memory(struct mapping *mapping, int map, size_t size, GError **error);
struct slot *slot_at(const struct kernel *kernel, unsigned index);

/* arrays.c */
bool create_arrays(struct kernel *kernel, GError **error);

/* targets.c */
/* May run on any thread. */
bool load_followers(struct kernel *kernel, GError **error);
/* Learns stacktap's pid namespace, and starts to follow the target's descendants. */
bool start_following(struct kernel *kernel, GError **error);
bool is_in_target_set(struct vm_kernel *globals, int64_t pid);

/* records.c */
void read_ring(struct kernel *kernel);
/* Reads the next value of a packet. A string is the caller's to release. */
union value unpack_value(struct kernel *kernel, const uint64_t **words, enum type type);
void release_keys(const struct ir_global *global, const union value *keys);

/* epoch.c */
/* Starts a new epoch, with the other generation of the globals in `renewed`, and takes in all that the old one did. */
void turn_epoch(struct kernel *kernel, uint32_t renewed);
/* Gives the next generation of each global that the timer resets its first value. Returns their renewal bits. */
uint32_t prepare_generations(struct kernel *kernel, const struct ir_handler *timer);

/* additions.c */
/* Of an epoch whose hits are over. */
void merge_additions(struct kernel *kernel, uint64_t epoch);
/* Takes a RECORD_ADDITION that came in a batch of `epoch`, and steps past it. */
void take_addition(struct kernel *kernel, const uint64_t **words, uint16_t epoch);

/* globals.c */
extern const struct vm_kernel KERNEL_GLOBALS;

/* losses.c */
/* Notes the hits that the kernel says it missed, before the probes are detached. */
void collect_missed(struct kernel *kernel);
void count_user_loss(struct kernel *kernel, enum loss kind);
