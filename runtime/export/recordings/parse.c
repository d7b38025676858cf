/* Rows to a struct recording. The file may be anyone's, so every reference and size in it is checked here. */
#include "runtime/export/recordings/contents.h"

#include "lang/bpf/abi.h"
#include "lib/harmless.h"
#include "lib/reader.h"
#include "runtime/vm/primitive.h"

enum {
    MAX_BUCKETS = 1 << 16,
    MAX_INLINE_DEPTH = 1024,
};

struct parser {
    struct recording *recording;
    struct arena *arena;
    GPtrArray *settings[SETTING_COUNT];
    GPtrArray *modules, *places, *frames, *strings;
    GHashTable *globals_by_id, *global_names;
    GArray *numbers;
};

#define FIND_WORD(words, cell) find_word(words, G_N_ELEMENTS(words), (cell).bytes)

static int find_word(const char *const *words, size_t count, const char *word)
{
    for (size_t i = 0; i < count; i++)
        if (g_strcmp0(words[i], word) == 0)
            return (int)i;
    return -1;
}

static const char *keep_text(struct parser *parser, struct cell cell)
{
    return cell.type == CELL_NULL ? NULL : arena_strdup(parser->arena, cell.bytes);
}

/* Names reach the terminal as they are, so they get the cleaning that live ones had. */
static const char *keep_harmless(struct parser *parser, const char *name)
{
    return arena_own(parser->arena, harmless_copy(name), g_free);
}

static const char *keep_name(struct parser *parser, struct cell cell)
{
    return cell.type == CELL_NULL ? NULL : keep_harmless(parser, cell.bytes);
}

/* Rows are numbered from 1, without gaps. */
static void *row_of(const GPtrArray *rows, int64_t id)
{
    return id >= 1 && id <= rows->len ? rows->pdata[id - 1] : NULL;
}

static bool add_row(GPtrArray *rows, struct cell id, void *row)
{
    g_ptr_array_add(rows, row);
    return id.number == rows->len;
}

/* "[1,2,3]", into parser->numbers. */
static bool parse_list(struct parser *parser, struct cell cell)
{
    g_array_set_size(parser->numbers, cell.length / 2);
    guint count = 0;
    const char *at = cell.bytes;
    if (*at++ != '[')
        return false;
    while (g_ascii_isdigit(*at)) {
        uint32_t number = 0;
        for (int digits = 0; digits < 9 && g_ascii_isdigit(*at); digits++)
            number = number * 10 + (*at++ - '0');
        g_array_index(parser->numbers, uint32_t, count++) = number;
        if (*at != ',')
            break;
        at++;
    }
    g_array_set_size(parser->numbers, count);
    return strcmp(at, "]") == 0;
}

static bool read_run(void *context, const struct cell *row)
{
    struct parser *parser = context;
    struct run *run = &parser->recording->run;
    if (run->invocation.script || !row[2].bytes || row[8].number < 0 || row[9].number < row[8].number)
        return false;
    char *text = memcpy(arena_alloc(parser->arena, row[2].length + 1), row[2].bytes, row[2].length);
    struct source script = {keep_harmless(parser, row[1].bytes), text, .length = row[2].length};
    *run = (struct run){
        .invocation = {.script = arena_copy(parser->arena, &script, sizeof script),
                       .command = keep_text(parser, row[3]),
                       .target = (pid_t)row[4].number},
        .host = keep_text(parser, row[5]),
        .kernel = keep_text(parser, row[6]),
        .start_ns = row[8].number,
        .end_ns = row[9].number,
        .end_monotonic_ns = row[10].number,
    };
    g_auto(GStrv) losses = g_strsplit(row[7].bytes, "\n", -1);
    for (char **line = losses; *line; line++) {
        g_autofree char *foreign = *line;
        *line = harmless_copy(foreign);
    }
    run->losses = arena_own(parser->arena, g_strjoinv("\n", losses), g_free);
    return true;
}

static bool read_setting(void *context, const struct cell *row)
{
    struct parser *parser = context;
    int setting = FIND_WORD(setting_words, row[0]);
    if (setting >= 0)
        g_ptr_array_add(parser->settings[setting], (void *)keep_text(parser, row[1]));
    return setting >= 0;
}

static bool read_module(void *context, const struct cell *row)
{
    struct parser *parser = context;
    int kind = FIND_WORD(frame_words, row[1]);
    struct code_place module = {
        .kind = kind, .module = keep_name(parser, row[2]), .build_id = keep_name(parser, row[3])};
    return kind >= 0 && add_row(parser->modules, row[0], arena_copy(parser->arena, &module, sizeof module));
}

static bool read_place(void *context, const struct cell *row)
{
    struct parser *parser = context;
    const struct code_place *module = row_of(parser->modules, row[1].number);
    if (!module)
        return false;
    struct code_place *place = arena_copy(parser->arena, module, sizeof *module);
    place->module_offset = row[2].number;
    place->symbol_offset = row[3].number;
    place->symbol_size = row[4].number;
    return add_row(parser->places, row[0], place);
}

static bool read_name(void *context, const struct cell *row)
{
    struct parser *parser = context;
    struct code_place *place = row_of(parser->places, row[0].number);
    if (!place || row[1].number != place->name_count || place->name_count == MAX_INLINE_DEPTH)
        return false;
    /* The list doubles whenever its length is a power of two. */
    uint32_t count = place->name_count++;
    if ((count & (count - 1)) == 0) {
        struct frame_name *names = ARENA_NEW(parser->arena, struct frame_name, MAX(2 * count, 1));
        place->names = count ? memcpy(names, place->names, count * sizeof *names) : names;
    }
    ((struct frame_name *)place->names)[count] =
        (struct frame_name){keep_name(parser, row[2]), keep_name(parser, row[3]), (uint32_t)row[4].number};
    return true;
}

static struct frame *new_frame(struct parser *parser, struct cell place, struct cell address)
{
    struct frame frame = {address.number, row_of(parser->places, place.number)};
    return frame.place ? arena_copy(parser->arena, &frame, sizeof frame) : NULL;
}

static bool read_frame(void *context, const struct cell *row)
{
    struct parser *parser = context;
    struct frame *frame = new_frame(parser, row[1], row[2]);
    return frame && add_row(parser->frames, row[0], frame);
}

static bool read_address(void *context, const struct cell *row)
{
    struct parser *parser = context;
    struct frame *frame = new_frame(parser, row[1], row[0]);
    g_ptr_array_add(parser->recording->addresses, frame);
    return frame;
}

static bool read_stack(void *context, const struct cell *row)
{
    struct parser *parser = context;
    if (!parse_list(parser, row[1]))
        return false;
    struct frame *frames = ARENA_NEW(parser->arena, struct frame, parser->numbers->len);
    for (guint i = 0; i < parser->numbers->len; i++) {
        const struct frame *frame = row_of(parser->frames, g_array_index(parser->numbers, uint32_t, i));
        if (!frame)
            return false;
        frames[i] = *frame;
    }
    struct stack stack = {row[0].number, frames, parser->numbers->len, keep_name(parser, row[2])};
    g_ptr_array_add(parser->recording->stacks, arena_copy(parser->arena, &stack, sizeof stack));
    return true;
}

static bool parse_histogram(const struct cell *cells, struct histogram *histogram)
{
    int kind = FIND_WORD(histogram_words, cells[0]);
    *histogram = (struct histogram){kind, cells[1].number, cells[2].number, cells[3].number, 0};
    if (kind == HISTOGRAM_LOG)
        histogram->buckets = LOG_BUCKETS;
    if (kind != HISTOGRAM_LINEAR)
        return kind >= 0;
    if (histogram->step <= 0 || histogram->high < histogram->low)
        return false;
    uint64_t steps = ((uint64_t)histogram->high - (uint64_t)histogram->low) / histogram->step;
    histogram->buckets = (unsigned)steps + 3;
    return steps < MAX_BUCKETS;
}

static bool read_global(void *context, const struct cell *row)
{
    struct parser *parser = context;
    struct recorded_global *recorded = ARENA_NEW(parser->arena, struct recorded_global, 1);
    struct ir_global *global = &recorded->global;
    int type = FIND_WORD(type_words, row[2]);
    *global = (struct ir_global){
        .index = parser->recording->globals->len,
        .name = keep_harmless(parser, row[1].bytes),
        .type = type,
        .key_count = (unsigned)row[3].length,
        .is_shown_at_end = row[8].number,
    };
    if (type < 0 || row[3].length > MAX_KEYS || strspn(row[3].bytes, "ls") != row[3].length ||
        !parse_histogram(&row[4], &global->histogram) || (global->histogram.kind && type != TYPE_AGGREGATE) ||
        !parse_list(parser, row[11]) || parser->numbers->len != global->key_count + 1 ||
        (ir_outlasts_run(global) && !g_hash_table_add(parser->global_names, (void *)global->name)))
        return false;

    for (unsigned i = 0; i < global->key_count; i++)
        global->key_types[i] = row[3].bytes[i] == 's' ? TYPE_STRING : TYPE_LONG;
    for (unsigned i = 0; i <= global->key_count; i++)
        recorded->columns.origins[i] = g_array_index(parser->numbers, uint32_t, i) & FROM_ANYWHERE;
    recorded->columns.count_is_read = row[9].number;
    recorded->columns.sum_is_read = row[10].number;
    recorded->elements = arena_list(parser->arena);
    for (enum stage stage = 0; stage < STAGE_COUNT; stage++)
        recorded->weights[stage] = arena_own(parser->arena, ledger_create(global), (GDestroyNotify)ledger_destroy);
    g_ptr_array_add(parser->recording->globals, recorded);
    g_hash_table_insert(parser->globals_by_id, GSIZE_TO_POINTER(row[0].number), recorded);
    return true;
}

/* The interpreter trusts that every NUL in a string starts a whole stack token. */
static bool has_only_stack_tokens(struct cell cell)
{
    const struct token stack = {0, TOKEN_STACK, sizeof(uint64_t)};
    struct reader reader = reader_over(cell.bytes, cell.length);
    for (const uint8_t *mark; (mark = memchr(reader.at, 0, reader_left(&reader)));) {
        reader_bytes(&reader, mark - reader.at);
        if (!reader_bytes(&reader, STACK_TOKEN_SIZE) || memcmp(mark, &stack, sizeof stack) != 0)
            return false;
    }
    return true;
}

static bool parse_value(struct parser *parser, enum type type, struct cell cell, union value *value)
{
    if (type != TYPE_STRING) {
        value->number = cell.number;
        return cell.type == CELL_NUMBER;
    }
    if (cell.type == CELL_NULL || (cell.type == CELL_BLOB && !has_only_stack_tokens(cell)))
        return false;
    value->string = cell.type == CELL_NUMBER ? string_from_stack(cell.number) : string_create(cell.bytes, cell.length);
    g_ptr_array_add(parser->strings, value->string);
    return true;
}

static struct recorded_global *parse_keys(struct parser *parser, const struct cell *row, union value *keys)
{
    struct recorded_global *recorded = g_hash_table_lookup(parser->globals_by_id, GSIZE_TO_POINTER(row[0].number));
    for (unsigned i = 0; recorded && i < recorded->global.key_count; i++)
        if (!parse_value(parser, recorded->global.key_types[i], row[1 + i], &keys[i]))
            return NULL;
    return recorded;
}

static bool parse_aggregate(struct parser *parser, unsigned buckets, const struct cell *cells, union value *value)
{
    if (cells[0].type != CELL_NUMBER || cells[1].number < 0 || cells[4].length != (3 + buckets) * sizeof(__u64))
        return false;
    struct aggregate *aggregate = arena_alloc(parser->arena, sizeof *aggregate + buckets * sizeof(__u64));
    struct reader moments = reader_over(cells[4].bytes, cells[4].length);
    aggregate->sum.low = cells[0].number;
    aggregate->count = cells[1].number;
    aggregate->min = cells[2].number;
    aggregate->max = cells[3].number;
    aggregate->sum.high = reader_unsigned(&moments, 8);
    aggregate->squares.low = reader_unsigned(&moments, 8);
    aggregate->squares.high = reader_unsigned(&moments, 8);
    for (unsigned i = 0; i < buckets; i++)
        aggregate->buckets[i] = reader_unsigned(&moments, 8);
    value->aggregate = aggregate;
    return true;
}

static bool read_element(void *context, const struct cell *row)
{
    struct parser *parser = context;
    union value values[MAX_KEYS + 1];
    struct recorded_global *recorded = parse_keys(parser, row, values);
    if (!recorded)
        return false;
    const struct ir_global *global = &recorded->global;
    const struct cell *rest = &row[1 + MAX_KEYS];
    union value *value = &values[global->key_count];
    if (global->type == TYPE_AGGREGATE ? !parse_aggregate(parser, global->histogram.buckets, rest, value)
                                       : !parse_value(parser, global->type, rest[0], value))
        return false;
    g_ptr_array_add(recorded->elements, arena_copy(parser->arena, values, (global->key_count + 1) * sizeof *values));
    return true;
}

static bool read_weight(void *context, const struct cell *row)
{
    union value keys[MAX_KEYS];
    struct recorded_global *recorded = parse_keys(context, row, keys);
    const struct cell *rest = &row[1 + MAX_KEYS];
    int stage = FIND_WORD(stage_words, rest[0]);
    if (!recorded || stage < 0)
        return false;
    ledger_add(recorded->weights[stage], keys, rest[1].number, rest[2].number);
    return true;
}

static bool read_answer(void *context, const struct cell *row)
{
    struct parser *parser = context;
    const struct primitive *primitive = primitive_find(row[0].bytes);
    union value value;
    if (!primitive)
        return true; /* of another release, whose library asked it */
    if (!parse_value(parser, primitive_result(primitive) == 's' ? TYPE_STRING : TYPE_LONG, row[1], &value))
        return false;
    GArray **values = &parser->recording->answers[primitive->id].values;
    if (!*values)
        *values = arena_own(parser->arena, g_array_new(false, false, sizeof value), (GDestroyNotify)g_array_unref);
    g_array_append_val(*values, value);
    return true;
}

static const char *const *end_list(GPtrArray *list)
{
    g_ptr_array_add(list, NULL);
    return (const char *const *)list->pdata;
}

struct recording *recording_parse(row_source *read_rows, const void *bytes, size_t size, GError **error)
{
    static row_reader *const readers[TABLE_COUNT] = {
        [TABLE_RUN] = read_run,          [TABLE_SETTINGS] = read_setting,  [TABLE_MODULES] = read_module,
        [TABLE_PLACES] = read_place,     [TABLE_NAMES] = read_name,        [TABLE_FRAMES] = read_frame,
        [TABLE_STACKS] = read_stack,     [TABLE_ADDRESSES] = read_address, [TABLE_GLOBALS] = read_global,
        [TABLE_ELEMENTS] = read_element, [TABLE_WEIGHTS] = read_weight,    [TABLE_ANSWERS] = read_answer,
    };
    g_autoptr(arena_t) arena = arena_create();
    struct recording *recording = ARENA_NEW(arena, struct recording, 1);
    recording->globals = arena_list(arena);
    recording->stacks = arena_list(arena);
    recording->addresses = arena_list(arena);

    g_autoptr(GHashTable) globals_by_id = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) global_names = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GArray) numbers = g_array_new(false, false, sizeof(uint32_t));
    struct parser parser = {
        .recording = recording,
        .arena = arena,
        .settings = {arena_list(arena), arena_list(arena), arena_list(arena)},
        .modules = arena_list(arena),
        .places = arena_list(arena),
        .frames = arena_list(arena),
        .strings = arena_list(arena),
        .globals_by_id = globals_by_id,
        .global_names = global_names,
        .numbers = numbers,
    };
    g_ptr_array_set_free_func(parser.strings, (GDestroyNotify)string_release);
    if (!read_rows(bytes, size, readers, &parser, error))
        return NULL;
    if (!recording->run.invocation.script) {
        fail(error, "the recording is damaged: its table 'run' is empty");
        return NULL;
    }
    recording->run.invocation.arguments = end_list(parser.settings[SETTING_ARGUMENT]);
    recording->run.invocation.assignments = end_list(parser.settings[SETTING_ASSIGNMENT]);
    recording->run.labels = end_list(parser.settings[SETTING_LABEL]);
    recording->arena = g_steal_pointer(&arena);
    return recording;
}
