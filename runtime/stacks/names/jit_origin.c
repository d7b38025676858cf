/* Names for one process's code in anonymous memory: from its jitdump, which knows times, or else its perf map. */
#include "lib/clock.h"
#include "lib/procfs.h"
#include "runtime/stacks/names/jitdump.h"
#include "runtime/stacks/names/origin.h"
#include "runtime/stacks/names/perf_map.h"

#include <sys/uio.h>

struct jit_origin {
    struct origin origin;
    const struct address_space *space;
    struct jitdump *dump;
    struct perf_map *map;
    GHashTable *confirmed; /* by jit_code: the last time at which it was seen in the process */
    bool has_exited;
    uint64_t round;
};

static void close_origin(void *object)
{
    struct jit_origin *self = object;
    g_hash_table_destroy(self->confirmed);
    jitdump_destroy(self->dump);
    perf_map_destroy(self->map);
}

/* Whether it has exited is asked first, since a process may write its map as it exits. */
static void look_again(struct jit_origin *self)
{
    if (self->has_exited || self->round == self->origin.naming->round)
        return;
    self->round = self->origin.naming->round;
    self->has_exited = address_space_ended(self->space) != UINT64_MAX || !process_has_threads(self->space->pid);
    if (!self->map)
        self->map = perf_map_open(self->space);
    if (self->map)
        perf_map_read(self->map);
}

/* A collector moves objects, and patches their addresses where `movabs` loads them. */
static bool is_same_code(const uint8_t *dumped, const uint8_t *present, size_t size)
{
    for (size_t i = 0; i < size; i++) {
        if (dumped[i] != present[i])
            return false;
        if (i && (dumped[i - 1] & 0xfe) == 0x48 && (dumped[i] & 0xf8) == 0xb8)
            i += sizeof(uint64_t);
    }
    return true;
}

/* Code that is in the process now was there at any time since it was loaded. */
static bool was_still_there(struct jit_origin *self, const struct jit_code *code, uint64_t time)
{
    if (GPOINTER_TO_SIZE(g_hash_table_lookup(self->confirmed, code)) >= time)
        return true;
    if (self->has_exited)
        return false;
    uint64_t now = monotonic_ns();
    struct reader dumped = jitdump_bytes(self->dump, code);
    size_t size = reader_left(&dumped);
    g_autofree uint8_t *present = g_malloc(size + 1);
    struct iovec ours = {present, size}, theirs = {GSIZE_TO_POINTER(code->address), size};
    if (!size || process_vm_readv(self->space->pid, &ours, 1, &theirs, 1, 0) != (ssize_t)size ||
        !is_same_code(dumped.at, present, size))
        return false;
    g_hash_table_insert(self->confirmed, (void *)code, GSIZE_TO_POINTER(now));
    return true;
}

static const struct jit_code *find_dumped(struct jit_origin *self, const struct raw_stack *stack, uint64_t address,
                                          bool *is_settled)
{
    const struct jit_code *code = jitdump_find(self->dump, address, stack->from, stack->until);
    if (jitdump_reaches(self->dump, stack->until))
        return code;
    if (code && jitdump_may_lack_records(self->dump, self->has_exited) && !was_still_there(self, code, stack->until))
        code = NULL;
    *is_settled &= code || self->has_exited;
    return code;
}

void jit_origin_identify(struct place_key *key, const struct raw_stack *stack, bool *is_settled)
{
    struct jit_origin *self = (struct jit_origin *)key->origin;
    uint64_t address = key->position - key->is_return;
    int descriptor = self->dump ? -1 : address_space_jitdump(self->space);
    if (descriptor >= 0)
        self->dump = jitdump_create(descriptor);
    if (self->dump || stack->era)
        look_again(self);
    if (self->dump)
        key->code = find_dumped(self, stack, address, is_settled);
    else if (self->map)
        key->since = perf_map_oldest_entry(self->map, address, stack->era);
}

static void describe_dumped(struct jit_origin *self, struct place *place, enum detail detail)
{
    const struct jit_code *code = place->key.code;
    struct texts *texts = self->origin.texts;
    uint64_t address = place_lookup_position(place);
    struct frame_name name = {.function = texts_keep(texts, jitdump_name(self->dump, code))};
    if (detail == DETAIL_LINES) {
        name.line = jitdump_line(self->dump, code, address - code->address, &name.file);
        name.file = name.line ? texts_keep(texts, name.file) : NULL;
    }
    if (name.function && *name.function)
        place_set_function(place, name, &(struct found_symbol){.address = code->address, .size = code->size}, address);
    place->detail = detail;
}

static void describe(struct origin *origin, struct place *place, enum detail detail)
{
    struct jit_origin *self = (struct jit_origin *)origin;
    place->known.kind = FRAME_JIT;
    place->gap = GAP_NOT_IN_JIT_MAP;
    if (place->key.code) {
        describe_dumped(self, place, detail);
        return;
    }
    look_again(self);
    uint64_t address = place_lookup_position(place);
    struct found_symbol symbol;
    /* Where the dump has code at some other time, the map's entry may be for that code. */
    if (self->map && !(self->dump && jitdump_mentions(self->dump, address)) &&
        perf_map_find(self->map, address, place->key.since, &symbol)) {
        if (place->entry != symbol.name)
            place_set_function(place, (struct frame_name){.function = texts_keep(origin->texts, symbol.name)}, &symbol,
                               address);
        place->entry = symbol.name;
        place->gap = GAP_NONE;
    } else {
        /* A later entry can take a name away. */
        place->known = (struct code_place){.kind = FRAME_JIT};
        place->entry = NULL;
        place->gap = self->map || self->dump ? GAP_NOT_IN_JIT_MAP : GAP_NO_JIT_MAP;
    }
    if (self->has_exited)
        place->detail = DETAIL_LINES;
}

static bool read_code(struct origin *origin, const struct place_key *start, uint64_t size, struct function_code *code)
{
    if (!start->code)
        return false;
    struct jit_origin *self = (struct jit_origin *)origin;
    struct reader bytes = jitdump_bytes(self->dump, start->code);
    *code = (struct function_code){
        .bytes = reader_bytes(&bytes, size), .address = start->position, .user = self->space->user};
    return !bytes.failed;
}

struct origin *jit_origin_create(struct naming *naming, const struct address_space *space)
{
    struct jit_origin *self = origin_create(naming, sizeof *self, close_origin);
    self->origin.label = arena_printf(self->origin.arena, "process %d", space->pid);
    self->origin.describe = describe;
    self->origin.read_code = read_code;
    self->space = space;
    self->confirmed = g_hash_table_new(NULL, NULL);
    return &self->origin;
}
