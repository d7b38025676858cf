#include "lang/bpf/layout.h"

#include "lang/bpf/aggregate.h"
#include "lang/bpf/frame.h"
#include "lang/diagnostics.h"
#include "lang/ir/query.h"
#include "lang/ir/texts.h"

enum {
    CACHE_LINE = 64,
    ELEMENT_OVERHEAD = 64, /* the kernel's header and bucket */
    LEAST_OUTPUT_ROOM = 4096,
    LEAST_SELDOM_NS = 1000000,
    MAX_SLOT_MEMORY = 384 << 20, /* the kernel reaches into a map's value by at most 512 MB */
};

bool is_seldom_hit(const struct ir_handler *handler)
{
    FOR_EACH (const struct site *, site, handler->sites)
        if (site->interval_ns < LEAST_SELDOM_NS)
            return false;
    return true;
}

static uint64_t whole_lines(uint64_t size)
{
    return (size + CACHE_LINE - 1) / CACHE_LINE * CACHE_LINE;
}

/* Zeroed. */
static uint32_t reserve(struct layout *layout, size_t size)
{
    uint32_t start = layout->data->len;
    g_byte_array_set_size(layout->data, start + MAX((size + 7) / 8 * 8, 8));
    memset(layout->data->data + start, 0, layout->data->len - start);
    return layout_data_offset(layout) + start;
}

uint32_t layout_add_constant(struct layout *layout, const void *data, size_t size)
{
    g_autoptr(GBytes) bytes = data ? g_bytes_new(data, size) : g_bytes_new_take(g_malloc0(size), size);
    uint32_t offset = GPOINTER_TO_UINT(g_hash_table_lookup(layout->constants, bytes));
    if (offset)
        return offset;
    offset = reserve(layout, size);
    if (data)
        memcpy(layout->data->data + offset - layout_data_offset(layout), data, size);
    g_hash_table_insert(layout->constants, g_bytes_ref(bytes), GUINT_TO_POINTER(offset));
    return offset;
}

uint32_t layout_add_counted(struct layout *layout, const void *data, uint64_t size)
{
    g_autofree char *counted = g_malloc(sizeof size + size);
    memcpy(mempcpy(counted, &size, sizeof size), data, size);
    return layout_add_constant(layout, counted, sizeof size + size);
}

uint32_t layout_add_text(struct layout *layout, const char *text, size_t length)
{
    return layout_add_counted(layout, text, MIN(length, TEXT_CAPACITY - 1));
}

size_t layout_memory_size(const struct layout *layout)
{
    /* The verifier wants a whole structure behind any pointer that is passed to the runtime. */
    return layout_data_offset(layout) + layout->data->len + sizeof(struct slot);
}

uint64_t layout_array_memory(const struct layout *layout, const struct ir_global *global)
{
    if (global->class != CLASS_KERNEL || !global->key_count)
        return 0;
    const struct global_layout *shape = &layout->globals[global->index];
    uint64_t element = shape->columns[global->key_count] + sizeof(element_order) + shape->payload_size;
    return (ELEMENT_OVERHEAD + element) * shape->capacity * generation_count(global);
}

uint32_t packed_size(const struct ir_function *function, const struct ir_instruction *instruction, unsigned count,
                     bool with_constants)
{
    uint32_t size = 0;
    for (unsigned i = 0; i < count; i++)
        if (with_constants || instruction->operands[i].kind == VALUE_REGISTER)
            size += text_size(text_facts_of(function, instruction->operands[i]).longest);
    return size;
}

static void shape_global(struct layout *layout, const struct ir_global *global)
{
    struct global_layout *shape = &layout->globals[global->index];
    shape->payload_size = sizeof(int64_t);
    if (global->type == TYPE_STRING)
        shape->payload_size = text_room(global->value_text.longest);
    if (global->type == TYPE_AGGREGATE)
        shape->payload_size = sizeof(struct aggregate) + global->histogram.buckets * sizeof(uint64_t);
    for (unsigned i = 0; i < global->key_count; i++)
        shape->columns[i + 1] = shape->columns[i] + text_size(global->key_texts[i].longest);
    shape->capacity = MIN(global->capacity ? global->capacity : layout->program->limits.map_entries, UINT32_MAX);
    shape->is_ordered = global->wraps;
    shape->keeps_squares = layout->program->keep_statistics;
}

static void note_user_needs(struct layout *layout)
{
    g_autoptr(GPtrArray) functions = ir_user_functions(layout->program);
    FOR_EACH (struct ir_function *, function, functions) {
        FOR_EACH_INSTRUCTION (instruction, function) {
            if (instruction->opcode == IR_ITERATE) {
                layout->globals[instruction->global->index].is_ordered = true;
                layout->globals[instruction->global->index].keeps_squares |=
                    instruction->order.extractor == EXTRACT_VARIANCE;
            } else if (instruction->opcode == IR_EXTRACT) {
                layout->globals[instruction->global->index].keeps_squares |= instruction->extractor == EXTRACT_VARIANCE;
            }
        }
    }
}

static bool size_records(struct layout *layout, GError **error)
{
    uint32_t longest = text_size(layout->program->error_text.longest) + sizeof(uint64_t);
    g_autoptr(GPtrArray) functions = ir_kernel_functions(layout->program);
    FOR_EACH (struct ir_function *, function, functions) {
        FOR_EACH_INSTRUCTION (instruction, function) {
            bool adds = ir_is_addition(instruction) && instruction->global->class == CLASS_ADDED;
            if (!adds && instruction->opcode != IR_PRINT && instruction->opcode != IR_HAND_OFF)
                continue;
            layout->prints |= !adds;
            uint32_t size = packed_size(function, instruction, instruction->operand_count, adds);
            if (size > PACKET_CAPACITY - LEAST_OUTPUT_ROOM - CACHE_LINE)
                return fail_at(error, instruction->location,
                               "this sends too many long strings at once; split it, or lower MAXSTRINGLEN");
            longest = MAX(longest, size);
            layout->longest_key = MAX(layout->longest_key, adds ? size : 0);
        }
    }
    layout->output_room = LEAST_OUTPUT_ROOM + longest;
    return true;
}

static bool size_slots(struct layout *layout, unsigned cpus, GError **error)
{
    uint64_t frame_size = 0;
    struct location largest = {0};
    FOR_EACH (struct ir_handler *, handler, layout->program->handlers) {
        if (hook_is_kernel(handler->hook)) {
            layout->frames[handler->index] = frame_create(layout, handler);
            if (layout->frames[handler->index]->size > frame_size)
                largest = handler->location;
            frame_size = MAX(frame_size, whole_lines(layout->frames[handler->index]->size));
        }
    }
    uint64_t slot_size =
        frame_size + whole_lines(offsetof(struct slot, output.words) + layout->output_room + TEXT_SLACK);
    layout->slot_count = cpus * SLOTS_PER_CPU;
    if (slot_size * layout->slot_count > MAX_SLOT_MEMORY)
        return fail_at(error, largest,
                       "this handler needs more than %d MB for its variables; lower MAXNESTING or MAXSTRINGLEN",
                       MAX_SLOT_MEMORY >> 20);
    layout->frame_size = frame_size;
    layout->slot_size = slot_size;
    return true;
}

struct layout *layout_create(const struct ir_program *program, unsigned cpus, GError **error)
{
    struct arena *arena = arena_create();
    struct layout *layout = ARENA_NEW(arena, struct layout, 1);
    *layout = (struct layout){
        .program = program,
        .arena = arena,
        .globals = ARENA_NEW(arena, struct global_layout, program->globals->len),
        .frames = ARENA_NEW(arena, struct frame *, program->handlers->len),
        .data = g_byte_array_new(),
        .constants = g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL),
        .origins = g_array_new(FALSE, FALSE, sizeof(struct origin))};
    FOR_EACH (struct ir_global *, global, program->globals)
        shape_global(layout, global);
    note_user_needs(layout);
    if (!size_records(layout, error) || !size_slots(layout, cpus, error)) {
        layout_destroy(layout);
        return NULL;
    }
    /* A line each, so that a counter does not slow the reads of its neighbours. */
    FOR_EACH (struct ir_global *, global, program->globals) {
        struct global_layout *shape = &layout->globals[global->index];
        if (global->class != CLASS_KERNEL)
            continue;
        for (unsigned i = 0; !global->key_count && i < generation_count(global); i++)
            shape->offsets[i] = reserve(layout, whole_lines(shape->payload_size));
        if (global->key_count && global->type == TYPE_LONG)
            shape->request = reserve(layout, whole_lines(sizeof(int64_t) + shape->columns[global->key_count]));
    }
    layout->times = reserve(layout, program->handlers->len * sizeof(struct handler_time));
    return layout;
}

void layout_destroy(struct layout *layout)
{
    if (!layout)
        return;
    g_byte_array_unref(layout->data);
    g_hash_table_unref(layout->constants);
    g_array_unref(layout->origins);
    arena_destroy(layout->arena);
}
