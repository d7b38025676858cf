#include "runtime/export/annotate.h"

#include "lib/disassembler.h"
#include "lib/safe_open.h"
#include "runtime/export/text.h"

#include <inttypes.h>
#include <unistd.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

enum {
    MAX_SOURCE_BYTES = 16 << 20,
    SOURCE_COLUMNS = 100,
};

/* The weight of the samples whose innermost frame is at one place, or on one line. */
struct spot {
    const struct code_place *place;
    uint64_t weight;
};

/* One function's machine code. */
struct body {
    GArray *spots; /* by offset */
    uint64_t weight;
    bool is_wanted;
};

struct listing {
    FILE *out;
    struct stacks *stacks;
    const struct body *body;
    struct function_code code; /* no bytes if they are not to be had */
    GHashTable *sources;       /* each file's lines */
    int width;                 /* of a weight */
};

bool annotate_prepare(GError **error)
{
    g_autoptr(disassembler_t) disassembler = disassembler_create(false, error);
    return disassembler;
}

static const char *holder_name(const struct code_place *place)
{
    return place->names[place->name_count - 1].function;
}

/* "parse" also finds the C++ function "parse(char const*)". */
static bool is_called(const char *function, const char *name)
{
    return function && (g_pattern_match_simple(name, function) ||
                        (g_str_has_prefix(function, name) && function[strlen(name)] == '('));
}

static void destroy_body(void *pointer)
{
    struct body *body = pointer;
    g_array_unref(body->spots);
    g_free(body);
}

/* A JIT compiles one function many times, so its versions are told apart by their bytes. */
static uint64_t version_of(struct stacks *stacks, const struct code_place *place, const char *name)
{
    struct function_code code;
    if (place->kind == FRAME_JIT && is_called(holder_name(place), name) && stacks_function_code(stacks, place, &code))
        return XXH64(code.bytes, place->symbol_size, 0);
    return place->module ? place->module_offset - place->symbol_offset : 0;
}

static void add_spot(GPtrArray *bodies, GHashTable *by_start, struct stacks *stacks, struct spot spot, const char *name)
{
    const struct code_place *place = spot.place;
    g_autofree char *key =
        g_strdup_printf("%" PRIx64 " %" PRIx64 " %s %s %s", version_of(stacks, place, name), place->symbol_size,
                        place->build_id ? place->build_id : "", place->module ? place->module : "", holder_name(place));
    struct body *body = g_hash_table_lookup(by_start, key);
    if (!body) {
        body = g_new0(struct body, 1);
        body->spots = g_array_new(false, false, sizeof spot);
        g_ptr_array_add(bodies, body);
        g_hash_table_insert(by_start, g_steal_pointer(&key), body);
    }
    g_array_append_val(body->spots, spot);
    body->weight += spot.weight;
    for (uint32_t i = 0; i < place->name_count; i++)
        body->is_wanted |= is_called(place->names[i].function, name);
}

/* Time in the kernel counts there, and also at the user instruction that entered it. */
static void weigh_locations(const struct profile *profile, uint64_t *weights)
{
    for (guint i = 0; i < profile->samples->len; i++) {
        const struct profile_sample *sample = &g_array_index(profile->samples, struct profile_sample, i);
        uint32_t depth = sample->location_count - 1;
        weights[sample->locations[depth]->index] += sample->weight;
        while (depth && sample->locations[depth]->place && sample->locations[depth]->place->kind == FRAME_KERNEL)
            depth--;
        const struct profile_location *entry = sample->locations[depth];
        if (depth + 1 < sample->location_count && entry->place && entry->place->kind != FRAME_KERNEL)
            weights[entry->index] += sample->weight;
    }
}

static GPtrArray *find_bodies(const struct profile *profile, struct stacks *stacks, const char *name)
{
    g_autofree uint64_t *weights = g_new0(uint64_t, profile->locations->len);
    weigh_locations(profile, weights);
    GPtrArray *bodies = g_ptr_array_new_with_free_func(destroy_body);
    g_autoptr(GHashTable) by_start = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    FOR_EACH (const struct profile_location *, location, profile->locations) {
        const struct code_place *place = location->place;
        if (weights[location->index] && place && place->name_count && holder_name(place))
            add_spot(bodies, by_start, stacks, (struct spot){place, weights[location->index]}, name);
    }
    return bodies;
}

static int compare_numbers(uint64_t a, uint64_t b)
{
    return (a > b) - (a < b);
}

static int heaviest_body_first(const void *left, const void *right)
{
    return compare_numbers((*(struct body *const *)right)->weight, (*(struct body *const *)left)->weight);
}

static int by_offset(const void *left, const void *right)
{
    return compare_numbers(((const struct spot *)left)->place->symbol_offset,
                           ((const struct spot *)right)->place->symbol_offset);
}

static int compare_lines(const struct frame_name *a, const struct frame_name *b)
{
    int order = g_strcmp0(a->file, b->file);
    return order ? order : compare_numbers(a->line, b->line);
}

static int by_line(const void *left, const void *right)
{
    return compare_lines(((const struct spot *)left)->place->names, ((const struct spot *)right)->place->names);
}

/* The traced program chose the path, so the file is read with that program's rights. */
static GPtrArray *read_source(const struct listing *listing, const char *path)
{
    GPtrArray *lines = g_ptr_array_new_with_free_func(g_free);
    struct file_view view = view_as_user(-1, listing->code.user);
    int descriptor = listing->code.bytes ? safe_open(&view, path, 0, NULL) : -1;
    if (descriptor < 0)
        return lines;
    g_autofree char *text = g_malloc0(MAX_SOURCE_BYTES + 1);
    if (read(descriptor, text, MAX_SOURCE_BYTES) > 0)
        for (char *rest = g_str_has_prefix(text, "\xef\xbb\xbf") ? text + 3 : text; rest;)
            g_ptr_array_add(lines, g_strstrip(g_strdelimit(g_strdup(strsep(&rest, "\n")), "\t", ' ')));
    close(descriptor);
    return lines;
}

static char *source_line(const struct listing *listing, const struct frame_name *name)
{
    GPtrArray *lines = g_hash_table_lookup(listing->sources, name->file);
    if (!lines) {
        lines = read_source(listing, name->file);
        g_hash_table_insert(listing->sources, (void *)name->file, lines);
    }
    g_autofree char *line = printable(name->line <= lines->len ? lines->pdata[name->line - 1] : NULL);
    return g_utf8_substring(line, 0, MIN(g_utf8_strlen(line, -1), SOURCE_COLUMNS));
}

static bool has_line(const struct code_place *place)
{
    return place && place->name_count && place->names->file && place->names->line;
}

/* "app.c:7", or "app.c:7 (inner)" in inlined code. */
static char *describe_line(const struct code_place *place)
{
    g_autofree char *file = g_path_get_basename(place->names->file);
    if (place->name_count > 1 && place->names->function)
        return g_strdup_printf("%s:%u (%s)", file, place->names->line, place->names->function);
    return g_strdup_printf("%s:%u", file, place->names->line);
}

static void print_weight(const struct listing *listing, uint64_t weight)
{
    if (weight)
        fprintf(listing->out, "%*" PRIu64 " %5.1f%%  ", listing->width, weight, percent(weight, listing->body->weight));
    else
        fprintf(listing->out, "%*s", listing->width + 9, "");
}

static void print_lines(const struct listing *listing)
{
    g_autoptr(GArray) spots = g_array_copy(listing->body->spots);
    g_array_sort(spots, by_line);
    const struct spot *all = (const struct spot *)spots->data;
    if (!has_line(all[spots->len - 1].place))
        return;
    fputs("\nBy line:\n", listing->out);
    uint64_t weight = 0;
    for (guint i = 0; i < spots->len; i++) {
        weight += all[i].weight;
        if (i + 1 < spots->len && by_line(&all[i], &all[i + 1]) == 0)
            continue;
        print_weight(listing, weight);
        weight = 0;
        g_autofree char *where = has_line(all[i].place) ? describe_line(all[i].place) : g_strdup("(no line)");
        g_autofree char *text = has_line(all[i].place) ? source_line(listing, all[i].place->names) : g_strdup("");
        fprintf(listing->out, "%-*s%s\n", *text ? MAX(24, (int)strlen(where) + 2) : 0, where, text);
    }
}

/* Takes the spots that lie before `end`. */
static uint64_t weight_until(const struct body *body, guint *next, uint64_t end)
{
    uint64_t weight = 0;
    const struct spot *spots = (const struct spot *)body->spots->data;
    for (; *next < body->spots->len && spots[*next].place->symbol_offset < end; ++*next)
        weight += spots[*next].weight;
    return weight;
}

static void print_offsets(const struct listing *listing, guint next)
{
    while (next < listing->body->spots->len) {
        const struct spot *spot = &g_array_index(listing->body->spots, struct spot, next++);
        uint64_t offset = spot->place->symbol_offset;
        print_weight(listing, spot->weight + weight_until(listing->body, &next, offset + 1));
        fprintf(listing->out, "+0x%" PRIx64 "\n", offset);
    }
}

static void print_instructions(const struct listing *listing, const struct code_place *start,
                               struct disassembler *disassembler)
{
    struct reader code = reader_over(listing->code.bytes, start->symbol_size);
    uint64_t address = listing->code.address;
    const struct frame_name *last_line = &(struct frame_name){0};
    guint next = 0;
    /* It stops at an instruction that it does not know: whatever it made of the bytes after that could be wrong. */
    for (const cs_insn *instruction; (instruction = disassembler_next(disassembler, &code, &address));) {
        uint64_t offset = instruction->address - listing->code.address;
        const struct code_place *place = stacks_place_in_function(listing->stacks, start, offset);
        print_weight(listing, weight_until(listing->body, &next, offset + instruction->size));
        g_autofree char *text = g_strdup_printf("%-7s %s", instruction->mnemonic, instruction->op_str);
        fprintf(listing->out, "%8" PRIx64 ":  ", instruction->address);
        if (has_line(place) && compare_lines(place->names, last_line) != 0) {
            g_autofree char *where = describe_line(place);
            fprintf(listing->out, "%-44s # %s\n", text, where);
            last_line = place->names;
        } else {
            fprintf(listing->out, "%s\n", g_strchomp(text));
        }
    }
    if (reader_left(&code))
        fprintf(listing->out, "%*s(%zu more bytes could not be decoded)\n", listing->width + 9, "", reader_left(&code));
    print_offsets(listing, next);
}

static void print_body(FILE *out, const struct profile *profile, struct stacks *stacks, struct body *body)
{
    g_array_sort(body->spots, by_offset);
    const struct code_place *place = g_array_index(body->spots, struct spot, 0).place;
    g_autoptr(GHashTable) sources =
        g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)g_ptr_array_unref);
    struct listing listing = {out, stacks, body, {0}, sources, MAX(8, snprintf(NULL, 0, "%" PRIu64, body->weight))};
    if (!stacks_function_code(stacks, place, &listing.code))
        listing.code.bytes = NULL;

    fprintf(out, "\n%s [%s]: %" PRIu64 " of %" PRIu64 " %s (%.1f%%)\n", holder_name(place),
            place->module ? place->module : "JIT", body->weight, profile->total, profile->unit,
            percent(body->weight, profile->total));
    print_lines(&listing);
    g_autoptr(disassembler_t) disassembler =
        listing.code.bytes ? disassembler_create(listing.code.is_32_bit, NULL) : NULL;
    if (disassembler) {
        fputs("\nBy instruction:\n", out);
        print_instructions(&listing, place, disassembler);
    } else {
        fputs("\nBy offset (the code is not at hand):\n", out);
        print_offsets(&listing, 0);
    }
}

static void report_absence(const GPtrArray *bodies, const char *name)
{
    g_autoptr(GString) busiest = g_string_new(NULL);
    for (guint i = 0; i < MIN(bodies->len, 5); i++) {
        const struct body *body = bodies->pdata[i];
        g_string_append(busiest, i ? ", " : "; the busiest functions are ");
        g_string_append(busiest, holder_name(g_array_index(body->spots, struct spot, 0).place));
    }
    notice("--annotate: no stack has '%s' as its innermost function%s", name, busiest->str);
}

void annotate(FILE *out, const struct profile *profile, struct stacks *stacks, const char *name)
{
    g_autoptr(GPtrArray) bodies = find_bodies(profile, stacks, name);
    g_ptr_array_sort(bodies, heaviest_body_first);
    bool is_found = false;
    FOR_EACH (struct body *, body, bodies) {
        if (body->is_wanted)
            print_body(out, profile, stacks, body);
        is_found |= body->is_wanted;
    }
    if (!is_found)
        report_absence(bodies, name);
}
