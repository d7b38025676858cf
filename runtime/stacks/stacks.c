/*
 * Turns raw stacks into named ones. Most are never copied: their frames are matched with places each time they are
 * shown. Only a stack that can merge with others, or that was asked for whole, has an entry here.
 */
#include "runtime/stacks/stacks.h"

#include "runtime/stacks/names/kernel_start.h"
#include "runtime/stacks/names/own_frames.h"
#include "runtime/stacks/names/places.h"
#include "runtime/stacks/names/render.h"
#include "runtime/stacks/names/shortfall.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

struct stacks {
    struct raw_stacks *raw;
    struct arena *arena;
    struct texts *texts; /* of a replay */
    struct naming naming;
    struct places *places;
    struct shortfall *shortfall;
    unsigned verbosity;
    GHashTable *final_ids; /* by raw id, for stacks of the kernel and of JIT code */
    GHashTable *by_places; /* the same final ids, by a hash of their places */
    GHashTable *kept;      /* struct stack, by id */
    struct arena *kept_arena;
    GHashTable *bare_places; /* by address, in a replay */
    bool is_replay;
    GArray *frames; /* of the stack in hand */
};

static GHashTable *new_table(struct arena *arena)
{
    return arena_own(arena, g_hash_table_new(NULL, NULL), (GDestroyNotify)g_hash_table_unref);
}

struct stacks *stacks_create(const struct stacks_options *options)
{
    struct arena *arena = arena_create();
    struct stacks *stacks = ARENA_NEW(arena, struct stacks, 1);
    *stacks = (struct stacks){
        .raw = raw_stacks_create(),
        .arena = arena,
        .texts = texts_create(),
        .shortfall = shortfall_create(),
        .verbosity = options->verbosity,
        .final_ids = new_table(arena),
        .by_places = new_table(arena),
        .kept = new_table(arena),
        .kept_arena = arena_create(),
        .bare_places = new_table(arena),
        .frames = g_array_new(FALSE, FALSE, sizeof(struct frame)),
    };
    stacks->naming.raw = stacks->raw;
    stacks->naming.search = (struct debug_search){
        .directories = options->debug_directories, .sysroot = options->sysroot, .debuginfod = options->debuginfod};
    stacks->places = places_create(&stacks->naming, arena, stacks->texts);
    return stacks;
}

void stacks_destroy(struct stacks *stacks)
{
    if (!stacks)
        return;
    g_array_unref(stacks->frames);
    shortfall_destroy(stacks->shortfall);
    places_destroy(stacks->places);
    texts_destroy(stacks->texts);
    raw_stacks_destroy(stacks->raw);
    arena_destroy(stacks->kept_arena);
    arena_destroy(stacks->arena);
}

struct raw_stacks *stacks_raw(struct stacks *stacks)
{
    return stacks->raw;
}

const struct debug_search *stacks_debug_search(struct stacks *stacks)
{
    return &stacks->naming.search;
}

static struct place *unknown_place(struct stacks *stacks)
{
    return places_get(stacks->places, &(struct place_key){0});
}

static struct place *replayed_place(struct stacks *stacks, uint64_t address)
{
    return g_hash_table_lookup(stacks->bare_places, GSIZE_TO_POINTER(address)) ?: unknown_place(stacks);
}

/* The result's frames are valid until the next call. */
static struct stack match_places(struct stacks *stacks, const struct raw_stack *raw, bool *is_settled)
{
    stacks->naming.round++;
    struct frame *frames = (struct frame *)g_array_set_size(stacks->frames, raw->frame_count)->data;
    for (uint32_t i = 0; i < raw->frame_count; i++) {
        const struct raw_frame *frame = &raw->frames[i];
        struct place *place = stacks->is_replay ? replayed_place(stacks, frame->address)
                                                : places_of_frame(stacks->places, raw, frame, is_settled);
        frames[i] = (struct frame){frame->address, &place->known};
    }
    struct stack stack = {raw->id, frames, raw->frame_count, raw->truncated};
    if (raw->in_kernel)
        drop_own_frames(&stack, frames);
    if (raw->in_kernel && stack.truncated && reaches_kernel_start(&stack))
        stack.truncated = NULL;
    return stack;
}

static uint64_t hash_places(const struct stack *stack)
{
    uint64_t hash = (uintptr_t)stack->truncated;
    for (uint32_t i = 0; i < stack->frame_count; i++) {
        uintptr_t place = (uintptr_t)stack->frames[i].place;
        hash = XXH3_64bits_withSeed(&place, sizeof place, hash);
    }
    return hash;
}

/* Kernel stacks may differ only in our own frames or their era, and JIT stacks only in their time or era. */
uint64_t stacks_final_id(struct stacks *stacks, uint64_t id)
{
    const struct raw_stack *raw = stacks->is_replay ? NULL : raw_stacks_get(stacks->raw, id);
    if (!raw)
        return id;
    if (!raw->in_kernel && !raw->space)
        return raw->id;
    void *final = g_hash_table_lookup(stacks->final_ids, GSIZE_TO_POINTER(raw->id));
    if (final)
        return GPOINTER_TO_SIZE(final);
    bool is_settled = true;
    struct stack stack = match_places(stacks, raw, &is_settled);
    void *hash = GSIZE_TO_POINTER(hash_places(&stack));
    final = is_settled ? g_hash_table_lookup(stacks->by_places, hash) : NULL;
    if (!final) {
        final = GSIZE_TO_POINTER(raw->id);
        if (is_settled)
            g_hash_table_insert(stacks->by_places, hash, final);
    }
    g_hash_table_insert(stacks->final_ids, GSIZE_TO_POINTER(raw->id), final);
    return GPOINTER_TO_SIZE(final);
}

static struct stack look_up(struct stacks *stacks, uint64_t id)
{
    const struct stack *replayed = stacks->is_replay ? g_hash_table_lookup(stacks->kept, GSIZE_TO_POINTER(id)) : NULL;
    if (replayed)
        return *replayed;
    const struct raw_stack *raw = raw_stacks_get(stacks->raw, id);
    bool is_settled = true;
    return raw ? match_places(stacks, raw, &is_settled) : (struct stack){.id = id, .truncated = "its frames were lost"};
}

static void describe_frames(const struct stack *stack, enum detail detail)
{
    for (uint32_t i = 0; i < stack->frame_count; i++)
        place_with_detail((struct place *)stack->frames[i].place, detail);
}

static const struct stack *keep(struct stacks *stacks, struct stack stack)
{
    struct arena *arena = stacks->kept_arena;
    stack.frames = arena_copy(arena, stack.frames, stack.frame_count * sizeof *stack.frames);
    struct stack *kept = arena_copy(arena, &stack, sizeof stack);
    g_hash_table_insert(stacks->kept, GSIZE_TO_POINTER(stack.id), kept);
    return kept;
}

static bool have_same_frames(const struct stack *a, const struct stack *b)
{
    return a->frame_count == b->frame_count &&
           (!a->frame_count || !memcmp(a->frames, b->frames, a->frame_count * sizeof *a->frames));
}

const struct stack *stacks_get(struct stacks *stacks, uint64_t id)
{
    struct stack stack = look_up(stacks, id);
    describe_frames(&stack, DETAIL_LINES);
    shortfall_note(stacks->shortfall, &stack);
    const struct stack *kept = g_hash_table_lookup(stacks->kept, GSIZE_TO_POINTER(stack.id));
    return kept && have_same_frames(kept, &stack) ? kept : keep(stacks, stack);
}

/* `copies` has the places that were copied already, by their originals. */
static void add_copy(struct stacks *stacks, const struct stack *stack, GHashTable *copies)
{
    struct frame *frames = (struct frame *)g_array_set_size(stacks->frames, stack->frame_count)->data;
    for (uint32_t i = 0; i < stack->frame_count; i++) {
        const struct code_place *original = stack->frames[i].place;
        struct place *copy = g_hash_table_lookup(copies, original);
        if (!copy) {
            copy = places_copy(stacks->places, original);
            g_hash_table_insert(copies, (void *)original, copy);
        }
        frames[i] = (struct frame){stack->frames[i].address, &copy->known};
    }
    keep(stacks, (struct stack){stack->id, frames, stack->frame_count, texts_keep(stacks->texts, stack->truncated)});
    stacks->is_replay = true;
}

void stacks_add(struct stacks *stacks, const struct stack *stack)
{
    g_autoptr(GHashTable) copies = g_hash_table_new(NULL, NULL);
    add_copy(stacks, stack, copies);
}

void stacks_add_all(struct stacks *stacks, const GPtrArray *list)
{
    g_autoptr(GHashTable) copies = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < list->len; i++)
        add_copy(stacks, list->pdata[i], copies);
}

static struct place *bare_place(struct stacks *stacks, uint64_t address)
{
    stacks->naming.round++;
    if (stacks->is_replay)
        return replayed_place(stacks, address);
    const struct raw_stack *raw = (int64_t)address < 0
                                      ? raw_stacks_get(stacks->raw, raw_stacks_single(stacks->raw, address, true))
                                      : raw_stacks_sighting(stacks->raw, address);
    bool is_settled = true;
    return raw ? places_of_frame(stacks->places, raw, raw->frames, &is_settled) : unknown_place(stacks);
}

const struct code_place *stacks_place_at(struct stacks *stacks, uint64_t address)
{
    const struct code_place *place = &place_with_detail(bare_place(stacks, address), DETAIL_LINES)->known;
    return place->module || place->name_count ? place : NULL;
}

void stacks_add_place(struct stacks *stacks, uint64_t address, const struct code_place *place)
{
    g_hash_table_insert(stacks->bare_places, GSIZE_TO_POINTER(address), places_copy(stacks->places, place));
    stacks->is_replay = true;
}

static struct place_key key_in_function(const struct code_place *place, uint64_t offset)
{
    struct place_key key = ((const struct place *)place)->key;
    key.position += offset - place->symbol_offset;
    key.is_return = false;
    return key;
}

bool stacks_function_code(struct stacks *stacks G_GNUC_UNUSED, const struct code_place *place,
                          struct function_code *code)
{
    struct place_key start = key_in_function(place, 0);
    return place->symbol_size && start.origin && start.origin->read_code &&
           start.origin->read_code(start.origin, &start, place->symbol_size, code);
}

const struct code_place *stacks_place_in_function(struct stacks *stacks, const struct code_place *place,
                                                  uint64_t offset)
{
    struct place_key key = key_in_function(place, offset);
    return &place_with_detail(places_get(stacks->places, &key), DETAIL_LINES)->known;
}

static void show(struct stacks *stacks, struct stack stack, enum stack_style style, GString *out)
{
    if (render_is_of_one_frame(style))
        stack = (struct stack){.id = stack.id, .frames = stack.frames, .frame_count = MIN(stack.frame_count, 1)};
    describe_frames(&stack, render_detail(style));
    /* A script may ask about any number: only one that is surely in code can lack a name. */
    if (style != STYLE_ADDRESSES && style != STYLE_MODULE &&
        (!render_is_of_one_frame(style) || (stack.frame_count && stack.frames->place->kind != FRAME_KERNEL)))
        shortfall_note(stacks->shortfall, &stack);
    render_stack(&stack, style, out);
}

void stacks_render(struct stacks *stacks, uint64_t id, enum stack_style style, GString *out)
{
    show(stacks, look_up(stacks, id), style, out);
}

void stacks_render_addresses(struct stacks *stacks, const char *addresses, enum stack_style style, GString *out)
{
    g_array_set_size(stacks->frames, 0);
    for (char *end;; addresses = end) {
        struct frame frame = {.address = g_ascii_strtoull(addresses, &end, 16)};
        if (end == addresses)
            break;
        frame.place = &bare_place(stacks, frame.address)->known;
        g_array_append_val(stacks->frames, frame);
    }
    struct stack stack = {.frames = (struct frame *)stacks->frames->data, .frame_count = stacks->frames->len};
    stack.id = hash_places(&stack);
    if (stack.frame_count)
        show(stacks, stack, style, out);
}

void stacks_tend(struct stacks *stacks, bool may_wait)
{
    g_autoptr(GArray) ids = raw_stacks_tend(stacks->raw, may_wait);
    stacks->naming.round++;
    for (guint i = 0; ids && i < ids->len; i++) {
        const struct raw_stack *raw = raw_stacks_get(stacks->raw, g_array_index(ids, uint64_t, i));
        bool is_settled = true;
        for (uint32_t j = 0; raw && j < raw->frame_count; j++)
            if (!raw->frames[j].file)
                places_of_frame(stacks->places, raw, &raw->frames[j], &is_settled);
    }
}

static gboolean is_forgotten(void *key G_GNUC_UNUSED, void *final_id, void *ids)
{
    return g_hash_table_contains(ids, final_id);
}

void stacks_sweep(struct stacks *stacks)
{
    struct raw_garbage garbage = raw_stacks_sweep(stacks->raw);
    GHashTableIter ids;
    g_hash_table_iter_init(&ids, garbage.ids);
    for (void *id; g_hash_table_iter_next(&ids, &id, NULL);) {
        g_hash_table_remove(stacks->final_ids, id);
        shortfall_forget(stacks->shortfall, GPOINTER_TO_SIZE(id));
    }
    g_hash_table_foreach_remove(stacks->final_ids, is_forgotten, garbage.ids);
    g_hash_table_foreach_remove(stacks->by_places, is_forgotten, garbage.ids);
    /* Live stacks are copied again when they are asked for. */
    if (!stacks->is_replay) {
        g_hash_table_remove_all(stacks->kept);
        arena_destroy(stacks->kept_arena);
        stacks->kept_arena = arena_create();
    }
    places_forget(stacks->places, garbage.files);
    places_forget(stacks->places, garbage.spaces);
    raw_garbage_clear(&garbage);
}

void stacks_report(struct stacks *stacks)
{
    shortfall_print(stacks->shortfall, stacks->verbosity > 0);
}
