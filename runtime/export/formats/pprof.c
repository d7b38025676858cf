/*
 * pprof: a gzipped protocol buffer. Messages that are joined end to end merge, so each sample, location and function
 * is packed and written as a profile of its own, and the whole is never in memory.
 */
#include "runtime/export/formats/formats.h"
#include "runtime/export/formats/pprof.pb-c.h"
#include "runtime/export/text.h"

#include <zlib.h>

struct pprof {
    struct arena *arena;
    const struct profile *profile;
    FILE *out;
    z_stream gzip;
    GByteArray *pending;
    GPtrArray *strings, *mappings;
    GHashTable *string_indexes, *mappings_by_module;
};

enum {
    CHUNK_BYTES = 1 << 16,
    GZIP_WINDOW_BITS = 15 + 16,
};

static void compress_pending(struct pprof *pprof, int flush)
{
    unsigned char chunk[CHUNK_BYTES];
    pprof->gzip.next_in = pprof->pending->data;
    pprof->gzip.avail_in = pprof->pending->len;
    do {
        pprof->gzip.next_out = chunk;
        pprof->gzip.avail_out = sizeof chunk;
        deflate(&pprof->gzip, flush);
        fwrite(chunk, 1, sizeof chunk - pprof->gzip.avail_out, pprof->out);
    } while (pprof->gzip.avail_out == 0);
    g_byte_array_set_size(pprof->pending, 0);
}

static void emit(struct pprof *pprof, const Pprof__Profile *part)
{
    guint used = pprof->pending->len;
    g_byte_array_set_size(pprof->pending, used + (guint)pprof__profile__get_packed_size(part));
    pprof__profile__pack(part, pprof->pending->data + used);
    if (pprof->pending->len >= CHUNK_BYTES)
        compress_pending(pprof, Z_NO_FLUSH);
}

static int64_t intern(struct pprof *pprof, const char *text)
{
    void *index;
    if (!g_hash_table_lookup_extended(pprof->string_indexes, text, NULL, &index)) {
        char *copy = arena_strdup(pprof->arena, text);
        index = GUINT_TO_POINTER(pprof->strings->len);
        g_hash_table_insert(pprof->string_indexes, copy, index);
        g_ptr_array_add(pprof->strings, copy);
    }
    return GPOINTER_TO_UINT(index);
}

static int64_t intern_foreign(struct pprof *pprof, const char *text)
{
    g_autofree char *clean = printable(text);
    return intern(pprof, clean);
}

static void add_label(struct pprof *pprof, GArray *labels, const char *name, const char *text)
{
    Pprof__Label label = PPROF__LABEL__INIT;
    label.name = intern_foreign(pprof, name);
    label.text = intern_foreign(pprof, text);
    g_array_append_val(labels, label);
}

static void add_run_labels(struct pprof *pprof, GArray *labels)
{
    bool has_host = false;
    for (const char *const *label = pprof->profile->run->labels; label && *label; label++) {
        g_auto(GStrv) parts = g_strsplit(*label, "=", 2);
        if (g_strv_length(parts) == 2) {
            add_label(pprof, labels, parts[0], parts[1]);
            has_host |= strcmp(parts[0], "host") == 0;
        }
    }
    if (!has_host)
        add_label(pprof, labels, "host", pprof->profile->run->host);
}

static void emit_samples(struct pprof *pprof)
{
    const struct profile *profile = pprof->profile;
    g_autoptr(GArray) labels = g_array_new(false, false, sizeof(Pprof__Label));
    g_autoptr(GPtrArray) label_list = g_ptr_array_new();
    g_autoptr(GArray) ids = g_array_new(false, false, sizeof(uint64_t));
    add_run_labels(pprof, labels);
    guint run_labels = labels->len;

    for (guint i = 0; i < profile->samples->len; i++) {
        const struct profile_sample *from = &g_array_index(profile->samples, struct profile_sample, i);
        g_array_set_size(labels, run_labels);
        for (uint32_t j = 0; j < from->label_count; j++)
            add_label(pprof, labels, from->labels[j].name, from->labels[j].text);
        g_ptr_array_set_size(label_list, 0);
        for (guint j = 0; j < labels->len; j++)
            g_ptr_array_add(label_list, &g_array_index(labels, Pprof__Label, j));

        /* Labels stand in as frames only where there are no others, since pprof hides a sample with none. */
        uint32_t depth = from->location_count - (from->location_count > from->label_count ? from->label_count : 0);
        g_array_set_size(ids, depth);
        for (uint32_t j = 0; j < depth; j++)
            g_array_index(ids, uint64_t, j) = from->locations[from->location_count - 1 - j]->index + 1;

        int64_t values[] = {(int64_t)from->count, (int64_t)from->weight};
        Pprof__Sample sample = PPROF__SAMPLE__INIT;
        sample.location_ids = (uint64_t *)ids->data;
        sample.n_location_ids = depth;
        sample.values = values + !profile->has_counts;
        sample.n_values = 1 + profile->has_counts;
        sample.labels = (Pprof__Label **)label_list->pdata;
        sample.n_labels = label_list->len;
        Pprof__Profile part = PPROF__PROFILE__INIT;
        part.samples = (Pprof__Sample *[]){&sample};
        part.n_samples = 1;
        emit(pprof, &part);
    }
}

/* Stacks of many processes are merged, so each file is mapped at 0 and an address is an offset in it. */
static uint64_t mapping_id(struct pprof *pprof, const struct code_place *place)
{
    g_autofree char *key = g_strconcat(place->build_id ? place->build_id : "", " ", place->module, NULL);
    Pprof__Mapping *mapping = g_hash_table_lookup(pprof->mappings_by_module, key);
    if (!mapping) {
        mapping = ARENA_NEW(pprof->arena, Pprof__Mapping, 1);
        pprof__mapping__init(mapping);
        mapping->path = intern_foreign(pprof, place->module);
        mapping->build_id = intern_foreign(pprof, place->build_id);
        /* All that is known is here. These stop pprof from naming frames after whatever file has that path now. */
        mapping->has_functions = mapping->has_files = mapping->has_lines = mapping->has_inlines = true;
        g_ptr_array_add(pprof->mappings, mapping);
        mapping->id = pprof->mappings->len;
        g_hash_table_insert(pprof->mappings_by_module, arena_strdup(pprof->arena, key), mapping);
    }
    mapping->end = MAX(mapping->end, place->module_offset + 1);
    return mapping->id;
}

static void emit_location(struct pprof *pprof, const struct profile_location *from)
{
    const struct code_place *place = from->place;
    g_autofree Pprof__Line *lines = g_new(Pprof__Line, from->function_count);
    g_autofree Pprof__Line **line_list = g_new(Pprof__Line *, from->function_count);
    for (uint32_t i = 0; i < from->function_count; i++) {
        line_list[i] = &lines[i];
        pprof__line__init(&lines[i]);
        lines[i].function_id = from->functions[i]->index + 1;
        lines[i].number = place && i < place->name_count ? place->names[i].line : 0;
    }
    Pprof__Location location = PPROF__LOCATION__INIT;
    location.id = from->index + 1;
    location.mapping_id = place && place->module ? mapping_id(pprof, place) : 0;
    location.address = place && place->module ? place->module_offset : from->address;
    location.lines = line_list;
    location.n_lines = from->function_count;
    Pprof__Profile part = PPROF__PROFILE__INIT;
    part.locations = (Pprof__Location *[]){&location};
    part.n_locations = 1;
    emit(pprof, &part);
}

static void emit_function(struct pprof *pprof, const struct profile_function *from)
{
    Pprof__Function function = PPROF__FUNCTION__INIT;
    function.id = from->index + 1;
    function.name = intern(pprof, from->name);
    function.file = intern(pprof, from->file);
    Pprof__Profile part = PPROF__PROFILE__INIT;
    part.functions = (Pprof__Function *[]){&function};
    part.n_functions = 1;
    emit(pprof, &part);
}

/* pprof takes the first mapping for the main program. */
static int program_first(const void *left, const void *right, void *context)
{
    const struct pprof *pprof = context;
    int rank[2];
    for (int i = 0; i < 2; i++) {
        const Pprof__Mapping *mapping = *(Pprof__Mapping *const *)(i ? right : left);
        const char *path = pprof->strings->pdata[mapping->path];
        rank[i] = path[0] != '/' || strstr(path, ".so");
    }
    return rank[0] - rank[1];
}

static void emit_tables(struct pprof *pprof)
{
    const struct profile *profile = pprof->profile;
    bool weighs_samples = strcmp(profile->unit, "samples") == 0;
    Pprof__ValueType count = PPROF__VALUE_TYPE__INIT, weight = PPROF__VALUE_TYPE__INIT;
    count.name = intern(pprof, "samples");
    count.unit = intern(pprof, "count");
    weight.name =
        weighs_samples ? count.name : intern(pprof, strcmp(profile->array, "samples") ? profile->array : "sum");
    weight.unit = weighs_samples || strcmp(profile->unit, "units") == 0 ? count.unit : intern(pprof, profile->unit);

    g_auto(GStrv) losses = profile_losses(profile);
    Pprof__Profile part = PPROF__PROFILE__INIT;
    part.n_comments = g_strv_length(losses);
    part.comments = ARENA_NEW(pprof->arena, int64_t, part.n_comments);
    for (size_t i = 0; i < part.n_comments; i++)
        part.comments[i] = intern(pprof, losses[i]);
    part.value_types = (Pprof__ValueType *[]){&count, &weight} + !profile->has_counts;
    part.n_value_types = 1 + profile->has_counts;
    g_ptr_array_sort_with_data(pprof->mappings, program_first, pprof);
    part.mappings = (Pprof__Mapping **)pprof->mappings->pdata;
    part.n_mappings = pprof->mappings->len;
    part.strings = (char **)pprof->strings->pdata;
    part.n_strings = pprof->strings->len;
    part.start_ns = profile->run->start_ns;
    part.duration_ns = profile->run->end_ns - profile->run->start_ns;
    emit(pprof, &part);
}

bool write_pprof(FILE *out, const void *content, GError **error)
{
    g_autoptr(arena_t) arena = arena_create();
    g_autoptr(GByteArray) pending = g_byte_array_new();
    g_autoptr(GHashTable) string_indexes = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) mappings_by_module = g_hash_table_new(g_str_hash, g_str_equal);
    struct pprof pprof = {
        .arena = arena,
        .profile = ((const struct paths *)content)->profiles[AFTER],
        .out = out,
        .pending = pending,
        .strings = arena_list(arena),
        .mappings = arena_list(arena),
        .string_indexes = string_indexes,
        .mappings_by_module = mappings_by_module,
    };
    if (deflateInit2(&pprof.gzip, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW_BITS, MAX_MEM_LEVEL, Z_DEFAULT_STRATEGY) !=
        Z_OK)
        return fail(error, "no memory to compress the profile");
    intern(&pprof, "");
    emit_samples(&pprof);
    FOR_EACH (const struct profile_location *, location, pprof.profile->locations)
        emit_location(&pprof, location);
    FOR_EACH (const struct profile_function *, function, pprof.profile->functions)
        emit_function(&pprof, function);
    emit_tables(&pprof);
    compress_pending(&pprof, Z_FINISH);
    deflateEnd(&pprof.gzip);
    return true;
}
