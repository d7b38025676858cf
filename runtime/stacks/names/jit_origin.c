/* Names for one process's code in anonymous memory: from its jitdump, which knows times, or else its perf map. */
#include "lib/procfs.h"
#include "runtime/stacks/names/jitdump.h"
#include "runtime/stacks/names/origin.h"
#include "runtime/stacks/names/perf_map.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

enum {
    FILE_CLOCK_LAG_US = 20000, /* files are stamped by a clock that moves once a tick */
    BYTES_PER_PATCH = 8,       /* a JIT patches calls and pointers in its code, but no more than this share */
};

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

/* A map that was last written before the process began is that of an earlier one with its pid. */
static bool is_own_map(const struct address_space *space, int descriptor)
{
    struct stat status;
    int64_t started = (int64_t)(space->started / 1000) + g_get_real_time() - g_get_monotonic_time();
    return fstat(descriptor, &status) == 0 && status.st_uid == space->user &&
           (double)status.st_mtim.tv_sec * 1e6 + (double)status.st_mtim.tv_nsec / 1e3 >=
               (double)(started - FILE_CLOCK_LAG_US);
}

static void open_map(struct jit_origin *self)
{
    const struct address_space *space = self->space;
    struct file_view view = view_as_user(space->tmp_directory, space->user);
    g_autofree char *path = g_strdup_printf("%s/perf-%d.map", view.root < 0 ? "/tmp" : "", space->inner_pid);
    int descriptor = safe_open(&view, path, O_NOFOLLOW, NULL);
    if (descriptor >= 0 && is_own_map(space, descriptor))
        self->map = perf_map_create(descriptor);
    else if (descriptor >= 0)
        close(descriptor);
}

/* Whether it has exited is asked first, since a process may write its map as it exits. */
static void look_again(struct jit_origin *self)
{
    if (self->has_exited || self->round == self->origin.naming->round)
        return;
    self->round = self->origin.naming->round;
    self->has_exited = !process_has_threads(self->space->pid);
    if (!self->map)
        open_map(self);
    if (self->map)
        perf_map_read(self->map);
}

/* Code that is in the process now was there at any time since it was loaded. */
static bool was_still_there(struct jit_origin *self, const struct jit_code *code, uint64_t time)
{
    if (GPOINTER_TO_SIZE(g_hash_table_lookup(self->confirmed, code)) >= time)
        return true;
    uint64_t now = (uint64_t)g_get_monotonic_time() * 1000;
    struct reader dumped = jitdump_bytes(self->dump, code);
    size_t size = reader_left(&dumped), differences = 0;
    g_autofree uint8_t *present = g_malloc(size + 1);
    struct iovec ours = {present, size}, theirs = {GSIZE_TO_POINTER(code->address), size};
    if (!size || process_vm_readv(self->space->pid, &ours, 1, &theirs, 1, 0) != (ssize_t)size)
        return false;
    for (size_t i = 0; i < size; i++)
        differences += present[i] != dumped.at[i];
    if (differences > size / BYTES_PER_PATCH)
        return false;
    g_hash_table_insert(self->confirmed, (void *)code, GSIZE_TO_POINTER(now));
    return true;
}

const struct jit_code *jit_origin_code(struct origin *origin, const struct raw_stack *stack,
                                       const struct raw_frame *frame, bool *is_settled)
{
    struct jit_origin *self = (struct jit_origin *)origin;
    int descriptor = self->dump ? -1 : address_space_jitdump(self->space);
    if (descriptor >= 0)
        self->dump = jitdump_create(descriptor);
    if (!self->dump)
        return NULL;
    look_again(self);
    const struct jit_code *code =
        jitdump_find(self->dump, frame->address - frame->is_return, stack->from, stack->until);
    if (self->has_exited || jitdump_reaches(self->dump, stack->until))
        return code;
    if (code && jitdump_is_unfinished(self->dump) && !was_still_there(self, code, stack->until))
        code = NULL;
    *is_settled &= code != NULL;
    return code;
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
    /* Where the dump has code at some other time, the map's last entry may be for that code. */
    if (self->map && !(self->dump && jitdump_mentions(self->dump, address)) &&
        perf_map_find(self->map, address, &symbol)) {
        if (place->entry != symbol.name)
            place_set_function(place, (struct frame_name){.function = texts_keep(origin->texts, symbol.name)}, &symbol,
                               address);
        place->entry = symbol.name;
        place->gap = GAP_NONE;
    } else if (!self->map && !self->dump) {
        place->gap = GAP_NO_JIT_MAP;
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
