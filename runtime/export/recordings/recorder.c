#include "runtime/export/recordings/recorder.h"

#include "lang/bpf/abi.h"
#include "runtime/export/recordings/database.h"
#include "runtime/export/text.h"
#include "runtime/vm/primitive.h"

enum {
    LOWEST_ADDRESS = 0x10000, /* nothing is mapped below it */
    MAX_ANSWERS = 1000000,
    RECENT_FRAMES = 4093,
};

struct stack_row {
    int64_t id;
    const char *frames, *truncated;
};

struct recorder {
    struct database *database;
    struct stacks *stacks;
    /* What has its row already. Rows are numbered from 1. */
    GHashTable *modules, *places, *frames, *stack_ids, *addresses;
    /* Most frames of a stack are in many others. This is much faster than `frames`. */
    struct recent_frame {
        struct frame frame;
        size_t row;
    } recent[RECENT_FRAMES];
    GArray *stack_rows; /* held back, since SQLite is far faster with ids that come in order */
    GStringChunk *texts;
    const struct ir_global *global; /* whose elements are being added */
    GString *list;
    unsigned answers;
};

static guint hash_frame(const void *pointer)
{
    const struct frame *frame = pointer;
    return g_direct_hash(frame->place) * 31 + (guint)(frame->address ^ frame->address >> 32);
}

static gboolean frames_equal(const void *left, const void *right)
{
    const struct frame *a = left, *b = right;
    return a->place == b->place && a->address == b->address;
}

struct recorder *recorder_create(struct stacks *stacks, GError **error)
{
    struct database *database = database_create(error);
    if (!database)
        return NULL;
    struct recorder *recorder = g_new(struct recorder, 1);
    *recorder = (struct recorder){
        .database = database,
        .stacks = stacks,
        .modules = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .places = g_hash_table_new(NULL, NULL),
        .frames = g_hash_table_new_full(hash_frame, frames_equal, g_free, NULL),
        .stack_ids = g_hash_table_new(NULL, NULL),
        .addresses = g_hash_table_new(NULL, NULL),
        .stack_rows = g_array_new(false, false, sizeof(struct stack_row)),
        .texts = g_string_chunk_new(1 << 16),
        .list = g_string_new(NULL),
    };
    return recorder;
}

void recorder_destroy(struct recorder *recorder)
{
    if (!recorder)
        return;
    database_destroy(recorder->database);
    g_hash_table_unref(recorder->modules);
    g_hash_table_unref(recorder->places);
    g_hash_table_unref(recorder->frames);
    g_hash_table_unref(recorder->stack_ids);
    g_hash_table_unref(recorder->addresses);
    g_array_unref(recorder->stack_rows);
    g_string_chunk_free(recorder->texts);
    g_string_free(recorder->list, true);
    g_free(recorder);
}

#define INSERT(recorder, table, ...) database_insert((recorder)->database, table, (struct cell[]){__VA_ARGS__})

static size_t known_row(GHashTable *rows, const void *key)
{
    return GPOINTER_TO_SIZE(g_hash_table_lookup(rows, key));
}

static size_t new_row(GHashTable *rows, const void *key)
{
    size_t row = g_hash_table_size(rows) + 1;
    g_hash_table_insert(rows, (void *)key, GSIZE_TO_POINTER(row));
    return row;
}

static size_t module_row(struct recorder *recorder, const struct code_place *place)
{
    g_autofree char *key = g_strdup_printf("%d %s %s", place->kind, place->build_id ? place->build_id : "",
                                           place->module ? place->module : "");
    size_t row = known_row(recorder->modules, key);
    if (!row) {
        row = new_row(recorder->modules, g_steal_pointer(&key));
        INSERT(recorder, TABLE_MODULES, number_cell(row), text_cell(frame_words[place->kind]), text_cell(place->module),
               text_cell(place->build_id));
    }
    return row;
}

static size_t place_row(struct recorder *recorder, const struct code_place *place)
{
    size_t row = known_row(recorder->places, place);
    if (row)
        return row;
    row = new_row(recorder->places, place);
    INSERT(recorder, TABLE_PLACES, number_cell(row), number_cell(module_row(recorder, place)),
           number_cell(place->module_offset), number_cell(place->symbol_offset), number_cell(place->symbol_size));
    for (uint32_t i = 0; i < place->name_count; i++)
        INSERT(recorder, TABLE_NAMES, number_cell(row), number_cell(i), text_cell(place->names[i].function),
               text_cell(place->names[i].file), number_cell(place->names[i].line));
    return row;
}

/* Any number may be one that an end probe, perhaps an edited one, passes to usymname(). */
static void add_if_address(struct recorder *recorder, uint64_t address)
{
    if (address < LOWEST_ADDRESS || g_hash_table_contains(recorder->addresses, GSIZE_TO_POINTER(address)))
        return;
    const struct code_place *place = stacks_place_at(recorder->stacks, address);
    if (place) {
        g_hash_table_add(recorder->addresses, GSIZE_TO_POINTER(address));
        INSERT(recorder, TABLE_ADDRESSES, number_cell(address), number_cell(place_row(recorder, place)));
    }
}

static size_t frame_row(struct recorder *recorder, const struct frame *frame)
{
    struct recent_frame *recent = &recorder->recent[frame->address % RECENT_FRAMES];
    if (frames_equal(&recent->frame, frame))
        return recent->row;
    size_t row = known_row(recorder->frames, frame);
    if (!row) {
        row = new_row(recorder->frames, g_memdup2(frame, sizeof *frame));
        INSERT(recorder, TABLE_FRAMES, number_cell(row), number_cell(place_row(recorder, frame->place)),
               number_cell(frame->address));
        add_if_address(recorder, frame->address);
    }
    *recent = (struct recent_frame){*frame, row};
    return row;
}

static void append_item(GString *list, size_t number)
{
    char digits[DECIMAL_SIZE];
    if (list->len > 1)
        g_string_append_c(list, ',');
    for (const char *digit = decimal(digits, number); *digit; digit++)
        g_string_append_c(list, *digit);
}

static void add_stack(struct recorder *recorder, uint64_t id)
{
    if (!g_hash_table_add(recorder->stack_ids, GSIZE_TO_POINTER(id)))
        return;
    const struct stack *stack = stacks_get(recorder->stacks, id);
    g_string_assign(recorder->list, "[");
    for (uint32_t i = 0; i < stack->frame_count; i++)
        append_item(recorder->list, frame_row(recorder, &stack->frames[i]));
    g_string_append_c(recorder->list, ']');
    struct stack_row row = {(int64_t)id, g_string_chunk_insert(recorder->texts, recorder->list->str),
                            stack->truncated ? g_string_chunk_insert_const(recorder->texts, stack->truncated) : NULL};
    g_array_append_val(recorder->stack_rows, row);
}

/* Also adds the stacks and addresses that the value refers to. */
static struct cell value_cell(struct recorder *recorder, enum type type, union value value)
{
    if (type != TYPE_STRING) {
        add_if_address(recorder, value.number);
        return number_cell(value.number);
    }
    const struct string *string = value.string;
    if (!string->has_stacks) {
        for (const char *hex = string->bytes; (hex = strstr(hex, "0x")); hex += 2)
            add_if_address(recorder, g_ascii_strtoull(hex, NULL, 16));
        return text_cell(string->bytes);
    }
    for (size_t at = 0; at < string->length; at++) {
        uint64_t id;
        if (string_stack_at(string, at, &id)) {
            add_stack(recorder, id);
            if (string->length == STACK_TOKEN_SIZE)
                return number_cell(id);
            at += STACK_TOKEN_SIZE - 1;
        }
    }
    return blob_cell(string->bytes, string->length);
}

/* Gives the cell after the keys. */
static struct cell *start_row(struct recorder *recorder, struct cell *row, const struct ir_global *global,
                              const union value *keys)
{
    row[0] = number_cell(global->index);
    for (unsigned i = 0; i < global->key_count; i++)
        row[1 + i] = value_cell(recorder, global->key_types[i], keys[i]);
    return &row[1 + MAX_KEYS];
}

static void add_element(void *context, const union value *keys, union value value)
{
    struct recorder *recorder = context;
    const struct ir_global *global = recorder->global;
    struct cell row[MAX_CELLS] = {0}, *rest = start_row(recorder, row, global, keys);
    g_autoptr(GByteArray) moments = NULL;
    if (global->type == TYPE_AGGREGATE) {
        const struct aggregate *aggregate = value.aggregate;
        __u64 words[] = {aggregate->sum.high, aggregate->squares.low, aggregate->squares.high};
        moments = g_byte_array_append(g_byte_array_new(), (const guint8 *)words, sizeof words);
        g_byte_array_append(moments, (const guint8 *)aggregate->buckets, global->histogram.buckets * sizeof(__u64));
        rest[0] = number_cell(aggregate->sum.low);
        rest[1] = number_cell(aggregate->count);
        rest[2] = number_cell(aggregate->min);
        rest[3] = number_cell(aggregate->max);
        rest[4] = blob_cell(moments->data, moments->len);
    } else {
        rest[0] = value_cell(recorder, global->type, value);
    }
    database_insert(recorder->database, TABLE_ELEMENTS, row);
}

void recorder_add_global(struct recorder *recorder, struct vm *vm, const struct ir_global *global,
                         const struct columns *columns)
{
    if (!ir_outlasts_run(global) || global->type < TYPE_LONG)
        return;
    char key_types[MAX_KEYS + 1] = "";
    for (unsigned i = 0; i < global->key_count; i++)
        key_types[i] = global->key_types[i] == TYPE_STRING ? 's' : 'l';
    g_string_assign(recorder->list, "[");
    for (unsigned i = 0; i <= global->key_count; i++)
        append_item(recorder->list, columns->origins[i]);
    g_string_append_c(recorder->list, ']');

    const struct histogram *histogram = &global->histogram;
    INSERT(recorder, TABLE_GLOBALS, number_cell(global->index), text_cell(global->name),
           text_cell(type_words[global->type]), text_cell(key_types), text_cell(histogram_words[histogram->kind]),
           number_cell(histogram->low), number_cell(histogram->high), number_cell(histogram->step),
           number_cell(global->is_shown_at_end), number_cell(columns->count_is_read), number_cell(columns->sum_is_read),
           text_cell(recorder->list->str));
    recorder->global = global;
    vm_each(vm, global, add_element, recorder);
}

void recorder_add_weights(struct recorder *recorder, const struct ledger *ledger, enum stage stage)
{
    FOR_EACH (const struct ledger_entry *, entry, ledger->entries) {
        struct cell row[MAX_CELLS] = {0}, *rest = start_row(recorder, row, ledger->global, entry->keys);
        rest[0] = text_cell(stage_words[stage]);
        rest[1] = number_cell(entry->count);
        rest[2] = number_cell(entry->sum);
        database_insert(recorder->database, TABLE_WEIGHTS, row);
    }
}

void recorder_add_answer(struct recorder *recorder, const struct primitive *primitive, union value result)
{
    if (recorder->answers == MAX_ANSWERS)
        return;
    recorder->answers++;
    enum type type = primitive_result(primitive) == 's' ? TYPE_STRING : TYPE_LONG;
    INSERT(recorder, TABLE_ANSWERS, text_cell(primitive->name), value_cell(recorder, type, result));
}

void recorder_add_run(struct recorder *recorder, const struct run *run)
{
    const struct invocation *invocation = &run->invocation;
    struct cell script = blob_cell(invocation->script->text, invocation->script->length);
    if (!memchr(script.bytes, 0, script.length))
        script.type = CELL_TEXT;
    INSERT(recorder, TABLE_RUN, text_cell(VERSION), text_cell(invocation->script->name), script,
           text_cell(invocation->command), number_cell(invocation->target), text_cell(run->host),
           text_cell(run->kernel), text_cell(run->losses), number_cell(run->start_ns), number_cell(run->end_ns),
           number_cell(run->end_monotonic_ns));

    const char *const *lists[] = {[SETTING_ARGUMENT] = invocation->arguments,
                                  [SETTING_ASSIGNMENT] = invocation->assignments,
                                  [SETTING_LABEL] = run->labels};
    for (enum setting setting = 0; setting < SETTING_COUNT; setting++)
        for (const char *const *value = lists[setting]; value && *value; value++)
            INSERT(recorder, TABLE_SETTINGS, text_cell(setting_words[setting]), text_cell(*value));
}

static int compare_stack_rows(const void *left, const void *right)
{
    const struct stack_row *a = left, *b = right;
    return (a->id > b->id) - (a->id < b->id);
}

bool recorder_save(struct recorder *recorder, const char *path, struct file_owner owner, GError **error)
{
    g_array_sort(recorder->stack_rows, compare_stack_rows);
    for (guint i = 0; i < recorder->stack_rows->len; i++) {
        const struct stack_row *row = &g_array_index(recorder->stack_rows, struct stack_row, i);
        INSERT(recorder, TABLE_STACKS, number_cell(row->id), text_cell(row->frames), text_cell(row->truncated));
    }
    return database_save(recorder->database, path, owner, error);
}
