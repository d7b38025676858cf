/* The inside of `struct raw_stacks`, for those who fill it. Hold `lock` for all of it. */
#pragma once

#include "runtime/bpf/stack_records.h"
#include "runtime/stacks/capture/pile.h"
#include "runtime/stacks/raw.h"

/* How long a file or an address space stays. */
struct tenure {
    uint32_t mark;   /* of the last marking in which it was used */
    bool is_leaving; /* the kernel was made to forget it after this marking began */
};

struct numbered_file {
    struct held_file held;
    uint32_t number; /* the first that it was given; stacks are hashed with this one */
    /* Its bytes are kept by a descriptor, or by a mapping when descriptors run short. With neither, it was missed. */
    int descriptor;
    void *anchor;
    int64_t size;
    struct timespec modified;
    struct tenure tenure;
};

struct numbered_space {
    struct address_space space;
    uint64_t id;
    /* These two are read and written atomically. */
    int jitdump;
    uint64_t ended;
    struct tenure tenure;
};

/* An id that the kernel gave a stack whose final id is another. */
struct other_id {
    uint64_t final;
    uint32_t mark;
};

/* Whoever fills the store. */
struct feeder {
    /* Takes in all that the kernel has sent so far. */
    void (*catch_up)(void *context);
    /* Lets go of the files and spaces of which store_drops is true. */
    void (*let_go)(void *context);
    void (*watch_spaces)(void *context);
    void *context;
};

struct raw_stacks {
    GMutex lock;
    struct pile pile;                               /* of the stacks */
    GPtrArray *all_stacks, *all_files, *all_spaces; /* oldest first */
    GHashTable *stacks;                             /* by final id */
    GHashTable *other_ids;
    GHashTable *files;       /* by each of their numbers */
    GHashTable *directories; /* descriptors, by directory_key */
    GHashTable *sightings;   /* by address, for the first `sighted_count` stacks */
    size_t sighted_count;
    struct code_loads *code_loads; /* the feeder's, or NULL */
    GArray *timed_ids;             /* for raw_stacks_tend, or NULL */
    uint32_t mark;
    GHashTable *marked_addresses; /* a set */
    size_t weight, swept_weight;  /* roughly its bytes: now, and after the last sweep */
    struct feeder feeder;         /* all NULL when nothing is being captured */
};

/* What things weigh, with their entries in tables and their names. */
enum {
    STACK_WEIGHT = 64, /* and its own bytes */
    ID_WEIGHT = 64,
    FILE_WEIGHT = 8192,
    SPACE_WEIGHT = 4096,
};

static inline size_t stack_size(uint32_t frame_count)
{
    return sizeof(struct raw_stack) + frame_count * sizeof(struct raw_frame);
}

static inline void store_use(const struct raw_stacks *raw, struct tenure *tenure)
{
    tenure->mark = raw->mark;
}

/* Whether nothing had used it at the last sweep, nor has since. Ask after a marking has begun. */
static inline bool store_is_idle(const struct raw_stacks *raw, const struct tenure *tenure)
{
    return raw->mark - tenure->mark > 1;
}

static inline bool store_drops(const struct raw_stacks *raw, const struct tenure *tenure)
{
    return tenure->is_leaving && tenure->mark != raw->mark;
}

/* raw.c */
/* `frames` are captured frames, or bare addresses for a kernel stack. Returns the final id. */
uint64_t store_add(struct raw_stacks *raw, const struct stack_record *record, const void *frames,
                   const struct numbered_space *space);
/* Marks it. NULL if it is not there. */
struct raw_stack *store_get(struct raw_stacks *raw, uint64_t id);
/* A new stack, whose frames the caller fills in. */
struct raw_stack *store_insert(struct raw_stacks *raw, uint64_t id, uint32_t frame_count);
void store_catch_up(struct raw_stacks *raw);

static inline uint64_t place_in(const struct numbered_file *file, uint64_t offset, bool is_return)
{
    return (uint64_t)file->number << PLACE_FILE_SHIFT | offset << 1 | is_return;
}

/* holdings.c */
/* Zeroed memory that starts with a file or a space, which has no descriptors yet. */
void *store_create_file(struct raw_stacks *raw, size_t size, const char *path);
void *store_create_space(struct raw_stacks *raw, size_t size);
void store_destroy_file(void *object);
void store_destroy_space(void *object);
/* Closes a descriptor and returns -1 if they are running short. */
int descriptor_if_spare(int descriptor);
/* Takes the descriptor of a file's bytes. */
void store_keep_bytes(struct numbered_file *file, int descriptor);

/* sightings.c */
/* A stack of the frame that was seen at a user address, or NULL. */
const struct raw_stack *sighted_stack(struct raw_stacks *raw, uint64_t address);
/* Before unmarked stacks go. Keeps what is known of the marked addresses, and marks the files and spaces of those. */
void sightings_sweep(struct raw_stacks *raw);
