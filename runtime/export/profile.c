#include "runtime/export/profile.h"

#include "lang/bpf/abi.h"
#include "runtime/export/text.h"
#include "runtime/vm/primitive.h"

#include <inttypes.h>

/* One stack of a key: a run of the builder's `frames`, innermost first. It may be empty. */
struct part {
    guint start, length;
};

/* A key that is no stack. */
struct caption {
    const char *name;
    struct profile_location *location;
    guint next_part;
    bool is_placed; /* among the stacks, so not at the root */
};

struct builder {
    struct profile *profile;
    const struct profile_source *source;
    GHashTable *functions, *by_place, *by_function, *by_line;
    /* Of the element at hand. */
    GPtrArray *frames, *locations;
    GArray *parts, *captions;
};

static const char *keep_printable(struct builder *builder, const char *text)
{
    return arena_own(builder->profile->arena, printable(text), g_free);
}

static const struct profile_function *function_for(struct builder *builder, enum function_kind kind, const char *name,
                                                   const char *module, const char *file)
{
    g_autofree char *key =
        g_strdup_printf("%d %zu %s%s\n%s", kind, strlen(name), name, module ? module : "", file ? file : "");
    struct profile_function *function = g_hash_table_lookup(builder->functions, key);
    if (!function) {
        struct profile *profile = builder->profile;
        function = ARENA_NEW(profile->arena, struct profile_function, 1);
        *function = (struct profile_function){keep_printable(builder, *name ? name : "[empty]"),
                                              keep_printable(builder, module), keep_printable(builder, file), kind,
                                              profile->functions->len};
        g_ptr_array_add(profile->functions, function);
        g_hash_table_insert(builder->functions, g_steal_pointer(&key), function);
    }
    return function;
}

static struct profile_location *add_location(struct profile *profile, uint32_t function_count)
{
    struct profile_location *location = arena_alloc(profile->arena, sizeof *location + function_count * sizeof(void *));
    location->index = profile->locations->len;
    location->function_count = function_count;
    g_ptr_array_add(profile->locations, location);
    return location;
}

static struct profile_location *text_location(struct builder *builder, enum function_kind kind, const char *name,
                                              const char *module)
{
    const struct profile_function *function = function_for(builder, kind, name, module, NULL);
    struct profile_location *location = g_hash_table_lookup(builder->by_function, function);
    if (!location) {
        location = add_location(builder->profile, 1);
        location->functions[0] = function;
        g_hash_table_insert(builder->by_function, (void *)function, location);
    }
    return location;
}

static const struct profile_function *unnamed_function(struct builder *builder, const struct frame *frame)
{
    const struct code_place *place = frame->place;
    g_autofree char *file = place->module ? g_path_get_basename(place->module) : NULL;
    g_autofree char *name = file ? g_strdup_printf("[%s+0x%" PRIx64 "]", file, place->module_offset)
                                 : g_strdup_printf("0x%" PRIx64, frame->address);
    return function_for(builder, FUNCTION_UNNAMED, name, place->module, NULL);
}

static struct profile_location *code_location(struct builder *builder, const struct frame *frame)
{
    static const enum function_kind kinds[] = {
        [FRAME_USER] = FUNCTION_USER, [FRAME_KERNEL] = FUNCTION_KERNEL, [FRAME_JIT] = FUNCTION_JIT};
    const struct code_place *place = frame->place;
    struct profile_location *location = g_hash_table_lookup(builder->by_place, place);
    if (location)
        return location;

    location = add_location(builder->profile, MAX(place->name_count, 1));
    location->place = place;
    location->address = frame->address;
    for (uint32_t i = 0; i < location->function_count; i++) {
        const struct frame_name *name = place->name_count ? &place->names[i] : NULL;
        enum function_kind kind = i + 1 < place->name_count ? FUNCTION_INLINED : kinds[place->kind];
        location->functions[i] = name && name->function
                                     ? function_for(builder, kind, name->function, place->module, name->file)
                                     : unnamed_function(builder, frame);
    }
    g_hash_table_insert(builder->by_place, (void *)place, location);
    return location;
}

static void end_part(struct builder *builder, guint start)
{
    g_array_append_val(builder->parts, ((struct part){start, builder->frames->len - start}));
}

static void add_stack(struct builder *builder, uint64_t id)
{
    const struct stack *stack = stacks_get(builder->source->stacks, id);
    guint start = builder->frames->len;
    g_ptr_array_set_size(builder->frames, (int)(start + stack->frame_count));
    for (uint32_t i = 0; i < stack->frame_count; i++)
        builder->frames->pdata[start + i] = code_location(builder, &stack->frames[i]);
    if (stack->truncated)
        g_ptr_array_add(builder->frames, text_location(builder, FUNCTION_LABEL, "[truncated]", NULL));
    end_part(builder, start);
}

/* A frame that the script turned into text, in any of the styles: " 0x1136 : leaf+0x16/0x30 [/path/app]". */
static struct profile_location *parse_frame(struct builder *builder, const char *line)
{
    static GRegex *pattern;
    if (!pattern)
        pattern = g_regex_new("^ ?(?:0x[0-9a-f]+ : )?(.*?)(?:\\+0x[0-9a-f/x]+)?( \\(inlined\\))?(?: \\[([^]]*)\\])?$",
                              G_REGEX_RAW | G_REGEX_DOTALL, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    if (g_str_has_prefix(line + (*line == ' '), "(truncated"))
        return text_location(builder, FUNCTION_LABEL, "[truncated]", NULL);
    if (!g_regex_match(pattern, line, 0, &match))
        return text_location(builder, FUNCTION_USER, line, NULL);
    g_autofree char *name = g_match_info_fetch(match, 1), *inlined = g_match_info_fetch(match, 2);
    g_autofree char *module = g_match_info_fetch(match, 3);
    enum function_kind kind = inlined && *inlined                ? FUNCTION_INLINED
                              : g_strcmp0(module, "kernel") == 0 ? FUNCTION_KERNEL
                              : g_str_has_prefix(name, "0x")     ? FUNCTION_UNNAMED
                                                                 : FUNCTION_USER;
    return text_location(builder, kind, name, module);
}

static void add_rendered_stack(struct builder *builder, const char *text)
{
    guint start = builder->frames->len;
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    for (char **line = lines; *line; line++) {
        if (!**line)
            continue;
        struct profile_location *location = g_hash_table_lookup(builder->by_line, *line);
        if (!location) {
            location = parse_frame(builder, *line);
            g_hash_table_insert(builder->by_line, g_strdup(*line), location);
        }
        g_ptr_array_add(builder->frames, location);
    }
    end_part(builder, start);
}

static void add_label(struct builder *builder, unsigned key, const char *text)
{
    static const char *const numbered[MAX_KEYS] = {"key1", "key2", "key3", "key4", "key5",
                                                   "key6", "key7", "key8", "key9"};
    const char *name = origin_name(builder->source->columns->origins[key]);
    struct caption caption = {name ? name : numbered[key], text_location(builder, FUNCTION_LABEL, text, NULL),
                              builder->parts->len, false};
    g_array_append_val(builder->captions, caption);
}

/* Stacks joined with text, such as execname() . ":" . ubacktrace(). Mere separators are dropped. */
static void add_joined_stacks(struct builder *builder, unsigned key, const struct string *string)
{
    for (size_t at = 0; at < string->length;) {
        uint64_t id;
        if (string_stack_at(string, at, &id)) {
            add_stack(builder, id);
            at += STACK_TOKEN_SIZE;
            continue;
        }
        const char *text = string->bytes + at;
        if (text[strspn(text, " \t\n:;,|-")]) {
            g_autofree char *copy = g_strdup(text);
            add_label(builder, key, g_strstrip(copy));
        }
        at += MAX(strlen(text), 1);
    }
}

static void add_address(struct builder *builder, uint64_t address)
{
    struct frame frame = {address, stacks_place_at(builder->source->stacks, address)};
    char digits[24];
    snprintf(digits, sizeof digits, "0x%" PRIx64, address);
    g_ptr_array_add(builder->frames, frame.place ? code_location(builder, &frame)
                                                 : text_location(builder, FUNCTION_UNNAMED, digits, NULL));
    end_part(builder, builder->frames->len - 1);
}

static void add_key(struct builder *builder, unsigned key, union value value)
{
    bool is_number = builder->source->ledger->global->key_types[key] != TYPE_STRING;
    bool is_code = builder->source->columns->origins[key] & (FROM_STACK | FROM_FRAME);
    if (is_number && is_code) {
        add_address(builder, value.number);
    } else if (is_number) {
        char digits[24];
        snprintf(digits, sizeof digits, "%" PRId64, value.number);
        add_label(builder, key, digits);
    } else if (value.string->has_stacks) {
        add_joined_stacks(builder, key, value.string);
    } else if (is_code) {
        add_rendered_stack(builder, value.string->bytes);
    } else {
        add_label(builder, key, value.string->bytes);
    }
}

static bool is_kernel_part(const struct builder *builder, struct part part)
{
    const struct profile_location *innermost = part.length ? builder->frames->pdata[part.start] : NULL;
    return innermost && (innermost->place ? innermost->place->kind == FRAME_KERNEL
                                          : innermost->functions[0]->kind == FUNCTION_KERNEL);
}

static void append_part(struct builder *builder, struct part part)
{
    for (guint i = part.length; i--;)
        g_ptr_array_add(builder->locations, builder->frames->pdata[part.start + i]);
}

/* Keys that stand between two tasks' stacks tell of the second, as a waker's name does. */
static void start_next_task(struct builder *builder, guint part)
{
    g_ptr_array_add(builder->locations, text_location(builder, FUNCTION_LABEL, "--", NULL));
    for (guint i = 0; i < builder->captions->len; i++) {
        struct caption *caption = &g_array_index(builder->captions, struct caption, i);
        if (caption->next_part == part) {
            g_ptr_array_add(builder->locations, caption->location);
            caption->is_placed = true;
        }
    }
}

/* A user and a kernel stack side by side are one task's, and the kernel's goes on top. */
static void join_parts(struct builder *builder)
{
    const struct part *parts = (const struct part *)builder->parts->data;
    for (guint i = 0, first = 0; i < builder->parts->len; first = ++i) {
        struct part lower = parts[i], upper = {0};
        if (i + 1 < builder->parts->len) {
            struct part next = parts[i + 1];
            if (!lower.length || !next.length || is_kernel_part(builder, lower) != is_kernel_part(builder, next))
                upper = parts[++i];
        }
        if (lower.length + upper.length && builder->locations->len)
            start_next_task(builder, first);
        bool is_swapped = is_kernel_part(builder, lower);
        append_part(builder, is_swapped ? upper : lower);
        append_part(builder, is_swapped ? lower : upper);
    }
    if (!builder->locations->len && builder->parts->len)
        g_ptr_array_add(builder->locations, text_location(builder, FUNCTION_LABEL, "[no stack]", NULL));
}

static void add_sample(struct builder *builder, const struct ledger_entry *entry, uint64_t weight)
{
    g_ptr_array_set_size(builder->frames, 0);
    g_ptr_array_set_size(builder->locations, 0);
    g_array_set_size(builder->parts, 0);
    g_array_set_size(builder->captions, 0);
    for (unsigned key = 0; key < entry->global->key_count; key++)
        add_key(builder, key, entry->keys[key]);
    join_parts(builder);

    struct arena *arena = builder->profile->arena;
    struct profile_label *labels = ARENA_NEW(arena, struct profile_label, builder->captions->len);
    struct profile_sample sample = {.count = MAX(entry->count, 0), .weight = weight, .labels = labels};
    sample.locations =
        ARENA_NEW(arena, const struct profile_location *, builder->captions->len + builder->locations->len);
    for (guint i = 0; i < builder->captions->len; i++) {
        const struct caption *caption = &g_array_index(builder->captions, struct caption, i);
        if (!caption->is_placed) {
            labels[sample.label_count++] = (struct profile_label){caption->name, caption->location->functions[0]->name};
            sample.locations[sample.location_count++] = caption->location;
        }
    }
    FOR_EACH (const struct profile_location *, location, builder->locations)
        sample.locations[sample.location_count++] = location;
    g_array_append_val(builder->profile->samples, sample);
}

static bool add_samples(struct builder *builder, GError **error)
{
    struct profile *profile = builder->profile;
    FOR_EACH (const struct ledger_entry *, entry, builder->source->ledger->entries) {
        int64_t weight = builder->source->weigh_by_count ? entry->count : entry->sum;
        profile->negative += weight < 0;
        if (weight < 0 || (weight == 0 && entry->count <= 0))
            continue;
        profile->total += weight;
        if (profile->total > INT64_MAX)
            return fail(error, "cannot export '%s': its weights add up to more than 2^63", profile->array);
        add_sample(builder, entry, weight);
    }
    return true;
}

static const char *unit_of(const struct profile_source *source)
{
    static const char *const suffixes[][2] = {
        {"_ns", "nanoseconds"}, {"_us", "microseconds"}, {"_ms", "milliseconds"}, {"_bytes", "bytes"}};
    if (source->weigh_by_count)
        return "samples";
    g_autofree char *name = g_strconcat("_", source->ledger->global->name, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(suffixes); i++)
        if (g_str_has_suffix(name, suffixes[i][0]))
            return suffixes[i][1];
    return source->columns->origins[source->ledger->global->key_count] & FROM_AMOUNT ? "units" : "samples";
}

struct profile *profile_create(const struct profile_source *source, GError **error)
{
    struct arena *arena = arena_create();
    struct profile *profile = ARENA_NEW(arena, struct profile, 1);
    *profile = (struct profile){
        .arena = arena,
        .run = source->run,
        .array = source->ledger->global->name,
        .unit = unit_of(source),
        .functions = arena_list(arena),
        .locations = arena_list(arena),
        .samples = g_array_new(false, false, sizeof(struct profile_sample)),
    };
    profile->has_counts = source->ledger->global->type == TYPE_AGGREGATE && strcmp(profile->unit, "samples") != 0;

    g_autoptr(GHashTable) functions = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) by_line = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) by_place = g_hash_table_new(NULL, NULL), by_function = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) frames = g_ptr_array_new(), locations = g_ptr_array_new();
    g_autoptr(GArray) parts = g_array_new(false, false, sizeof(struct part));
    g_autoptr(GArray) captions = g_array_new(false, false, sizeof(struct caption));
    struct builder builder = {profile, source, functions, by_place, by_function,
                              by_line, frames, locations, parts,    captions};
    if (add_samples(&builder, error))
        return profile;
    profile_destroy(profile);
    return NULL;
}

void profile_destroy(struct profile *profile)
{
    if (!profile)
        return;
    g_array_unref(profile->samples);
    arena_destroy(profile->arena);
}

char *profile_title(const struct profile *profile)
{
    const struct invocation *invocation = &profile->run->invocation;
    g_autofree char *script = g_path_get_basename(invocation->script->name);
    g_autofree char *title = g_strjoin(": ", script[0] == '<' ? profile->array : script, invocation->command, NULL);
    return printable(title);
}

GStrv profile_losses(const struct profile *profile)
{
    GPtrArray *lines = g_ptr_array_new();
    g_auto(GStrv) reported = g_strsplit(profile->run->losses, "\n", -1);
    for (char **line = reported; *line; line++)
        if (**line)
            g_ptr_array_add(lines, printable(*line));
    if (profile->negative)
        g_ptr_array_add(lines, g_strdup_printf(NEGATIVE_WEIGHTS, profile->array, profile->negative));
    g_ptr_array_add(lines, NULL);
    return (GStrv)g_ptr_array_free(lines, false);
}
