#include "runtime/stacks/names/places.h"

#include "lib/list.h"

enum {
    RECENT_BITS = 12,
};

/* Most frames of a profile are a few hundred places in files. */
struct recent {
    const struct held_file *file;
    struct place *place;
};

struct places {
    struct naming *naming;
    struct arena *arena;
    struct texts *texts;
    GHashTable *by_key;
    GHashTable *copies;      /* by their contents */
    GHashTable *last_copies; /* by the address of the original, which may since have been used for another */
    GHashTable *origins;     /* by held file or address space; the kernel's by NULL */
    struct recent recent[1 << RECENT_BITS];
};

static uint64_t mix(uint64_t hash, uint64_t value)
{
    return (hash ^ value) * UINT64_C(0x9e3779b97f4a7c15);
}

static guint hash_key(const void *object)
{
    const struct place_key *key = object;
    return mix(mix((uintptr_t)key->origin, (uintptr_t)key->code + key->since), key->position) >> 32;
}

static gboolean are_same_key(const void *left, const void *right)
{
    const struct place_key *a = left, *b = right;
    return a->origin == b->origin && a->code == b->code && a->since == b->since && a->position == b->position &&
           a->is_return == b->is_return;
}

/* Equal texts have one address. */
static guint hash_contents(const void *object)
{
    const struct code_place *place = object;
    uint64_t function = place->name_count ? (uintptr_t)place->names->function : 0;
    return mix(mix(mix((uintptr_t)place->module, place->module_offset), function), place->symbol_offset) >> 32;
}

static bool is_same_text(const char *a, const char *b)
{
    return a == b || !g_strcmp0(a, b);
}

static gboolean have_same_contents(const void *left, const void *right)
{
    const struct code_place *a = left, *b = right;
    bool same = a->kind == b->kind && is_same_text(a->module, b->module) && is_same_text(a->build_id, b->build_id) &&
                a->module_offset == b->module_offset && a->symbol_offset == b->symbol_offset &&
                a->symbol_size == b->symbol_size && a->name_count == b->name_count;
    for (uint32_t i = 0; same && i < a->name_count; i++)
        same = is_same_text(a->names[i].function, b->names[i].function) &&
               is_same_text(a->names[i].file, b->names[i].file) && a->names[i].line == b->names[i].line;
    return same;
}

static void free_text(void *place)
{
    g_free(((struct place *)place)->text);
}

static void destroy_origin(void *origin)
{
    arena_destroy(((struct origin *)origin)->arena);
}

struct places *places_create(struct naming *naming, struct arena *arena, struct texts *texts)
{
    struct places *places = g_new0(struct places, 1);
    places->naming = naming;
    places->arena = arena;
    places->texts = texts;
    places->by_key = g_hash_table_new_full(hash_key, are_same_key, NULL, free_text);
    places->copies = g_hash_table_new_full(hash_contents, have_same_contents, free_text, NULL);
    places->last_copies = g_hash_table_new(NULL, NULL);
    places->origins = g_hash_table_new_full(NULL, NULL, NULL, destroy_origin);
    return places;
}

void places_destroy(struct places *places)
{
    g_hash_table_destroy(places->by_key);
    g_hash_table_destroy(places->copies);
    g_hash_table_destroy(places->last_copies);
    g_hash_table_destroy(places->origins);
    g_free(places);
}

struct place *places_get(struct places *places, const struct place_key *key)
{
    struct place *place = g_hash_table_lookup(places->by_key, key);
    if (!place) {
        place = ARENA_NEW(key->origin ? key->origin->arena : places->arena, struct place, 1);
        place->key = *key;
        g_hash_table_insert(places->by_key, &place->key, place);
    }
    return place;
}

static struct origin *origin_of(struct places *places, const struct held_file *file, const struct address_space *space)
{
    const void *owner = file ? (const void *)file : space;
    struct origin *origin = g_hash_table_lookup(places->origins, owner);
    if (!origin) {
        origin = file    ? file_origin_create(places->naming, file)
                 : space ? jit_origin_create(places->naming, space)
                         : kernel_origin_create(places->naming);
        g_hash_table_insert(places->origins, (void *)owner, origin);
    }
    return origin;
}

static gboolean is_of_any(void *key, void *place G_GNUC_UNUSED, void *origins)
{
    return g_hash_table_contains(origins, ((const struct place_key *)key)->origin);
}

void places_forget(struct places *places, const GPtrArray *owners)
{
    g_autoptr(GHashTable) origins = g_hash_table_new_full(NULL, NULL, destroy_origin, NULL);
    FOR_EACH (const void *, owner, owners) {
        void *origin;
        if (g_hash_table_steal_extended(places->origins, owner, NULL, &origin))
            g_hash_table_add(origins, origin);
    }
    if (!g_hash_table_size(origins))
        return;
    g_hash_table_foreach_remove(places->by_key, is_of_any, origins);
    memset(places->recent, 0, sizeof places->recent);
}

static struct place *place_in_file(struct places *places, const struct raw_frame *frame)
{
    struct recent *recent = &places->recent[mix((uintptr_t)frame->file, frame->offset) >> (64 - RECENT_BITS)];
    if (recent->file != frame->file || recent->place->key.position != frame->offset ||
        recent->place->key.is_return != frame->is_return) {
        struct place_key key = {origin_of(places, frame->file, NULL), .position = frame->offset,
                                .is_return = frame->is_return};
        *recent = (struct recent){frame->file, places_get(places, &key)};
    }
    return recent->place;
}

struct place *places_of_frame(struct places *places, const struct raw_stack *stack, const struct raw_frame *frame,
                              bool *is_settled)
{
    if (frame->file)
        return place_in_file(places, frame);
    if (!stack->in_kernel && !stack->space)
        return places_get(places, &(struct place_key){0});
    struct place_key key = {.position = frame->address, .is_return = frame->is_return};
    key.origin = origin_of(places, NULL, stack->in_kernel ? NULL : stack->space);
    if (stack->in_kernel)
        kernel_origin_identify(&key, stack);
    else
        jit_origin_identify(&key, stack, is_settled);
    return places_get(places, &key);
}

static struct place *copy_contents(struct places *places, const struct code_place *known)
{
    g_autofree struct frame_name *names = g_new(struct frame_name, known->name_count + 1);
    for (uint32_t i = 0; i < known->name_count; i++)
        names[i] = (struct frame_name){texts_keep(places->texts, known->names[i].function),
                                       texts_keep(places->texts, known->names[i].file), known->names[i].line};
    struct place wanted = {.known = *known};
    wanted.known.module = texts_keep(places->texts, known->module);
    wanted.known.build_id = texts_keep(places->texts, known->build_id);
    wanted.known.names = names;
    struct place *place = g_hash_table_lookup(places->copies, &wanted);
    if (!place) {
        wanted.known.names = arena_copy(places->arena, names, known->name_count * sizeof *names);
        place = arena_copy(places->arena, &wanted, sizeof wanted);
        g_hash_table_add(places->copies, place);
    }
    return place;
}

struct place *places_copy(struct places *places, const struct code_place *known)
{
    struct place *place = g_hash_table_lookup(places->last_copies, known);
    if (!place || !have_same_contents(&place->known, known)) {
        place = copy_contents(places, known);
        g_hash_table_insert(places->last_copies, (void *)known, place);
    }
    return place;
}
