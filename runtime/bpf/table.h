/*
 * A table of additions. Each CPU has two, of which the epoch picks one; user space empties the other. It is a log
 * with a cache in front: an addition joins an earlier entry if the cache finds one, and else starts a new one. So
 * equal keys may have several entries, and nothing needs a lock.
 */
#pragma once

#include "lang/bpf/aggregate.h"

enum {
    TABLE_WAYS = 4,
    TABLE_INDEX_SIZE = 8192,
    TABLE_MAX_SIZE = 1 << 19, /* an entry's place, in words, takes 16 bits */
};

struct table {
    __u64 used;                    /* bytes of entries */
    __u32 index[TABLE_INDEX_SIZE]; /* 16 bits of a key's hash, and its entry's place plus one; or 0 */
    __u64 entries[];
};

/* A struct aggregate with no buckets follows it, and then the key: a RECORD_ADDITION without its amount. */
struct table_entry {
    __u32 key_size;
    __u32 indexed_at;
};

enum {
    ENTRY_KEY_AT = sizeof(struct table_entry) + sizeof(struct aggregate),
};
