/* Globals that live in the kernel: scalars in the run's memory or in the frame, and arrays in hash maps. */
#include "lang/bpf/aggregate.h"
#include "lang/bpf/emitter.h"

#define KEY_WORDS(offset) ((offset) + (int)offsetof(struct packet, words))

struct access {
    struct emitter *emitter;
    struct assembler *assembler;
    const struct ir_instruction *instruction;
    const struct ir_global *global;
    const struct global_layout *shape;
    int payload; /* where the value is, from what `find` gives */
    unsigned generation;
};

/* Each key has a column of its own, padded with zeros, so that a wildcard is a mask. */
static void build_key(const struct access *access)
{
    struct emitter *emitter = access->emitter;
    for (unsigned i = 0; i < access->global->key_count; i++) {
        struct ir_value key = access->instruction->operands[i];
        int column = KEY_WORDS(emitter->frame->key) + (int)access->shape->columns[i];
        if (key.kind == VALUE_NONE)
            continue;
        if (access->global->key_types[i] == TYPE_LONG) {
            store_value(emitter, SLOT, column, key);
            continue;
        }
        emit_address(emitter, R1, in_frame(column));
        load_value(emitter, R2, key);
        emit_number(access->assembler, R3, access->shape->columns[i + 1] - access->shape->columns[i]);
        emit_call_runtime(access->assembler, "copy_text_padded");
    }
}

static void call_with_key(const struct access *access, int key, enum bpf_func_id helper)
{
    emit_array_map(access->assembler, R1, array_number(access->global, access->generation));
    emit_address(access->emitter, R2, in_frame(KEY_WORDS(key)));
    emit_call_helper(access->assembler, helper);
}

/* Points R0 at the scalar, or at the element with the key that has been built. */
static void find(const struct access *access, label absent)
{
    const struct frame *frame = access->emitter->frame;
    if (access->global->class == CLASS_HIT) {
        emit_address(access->emitter, R0, in_frame(frame->hit_globals[access->global->index]));
    } else if (!access->global->key_count) {
        emit_memory_address(access->assembler, R0, access->shape->offsets[access->generation]);
    } else {
        call_with_key(access, frame->key, BPF_FUNC_map_lookup_elem);
        emit_branch_number(access->assembler, BPF_JEQ, R0, 0, absent);
    }
}

static void clear_payload(const struct access *access, enum machine_register base, int offset)
{
    if (access->global->type != TYPE_AGGREGATE) {
        emit_store_number(access->assembler, BPF_DW, base, offset, 0);
        return;
    }
    uint32_t size = access->shape->payload_size;
    emit_move(access->assembler, R1, base);
    emit_alu_number(access->assembler, BPF_ADD, R1, offset);
    emit_memory_address(access->assembler, R3, layout_add_constant(access->emitter->layout, NULL, size));
    copy_bytes(access->emitter, size);
}

/* Runs a runtime callback (struct scan) on each element. Its answer starts as `answer`. */
static void scan(const struct access *access, const char *callback, int32_t answer)
{
    struct emitter *emitter = access->emitter;
    const uint32_t *columns = access->shape->columns;
    uint64_t size = columns[access->global->key_count];
    g_autofree char *mask = g_malloc0(size);
    for (unsigned i = 0; i < access->global->key_count; i++)
        if (access->instruction->operands[i].kind != VALUE_NONE)
            memset(mask + columns[i], 0xff, columns[i + 1] - columns[i]);
    uint32_t mask_packet = layout_add_counted(emitter->layout, mask, size);

    struct address parts[] = {in_frame(emitter->frame->key), in_memory(mask_packet),
                              in_frame(emitter->frame->found_key)};
    for (unsigned i = 0; i < G_N_ELEMENTS(parts); i++) {
        emit_address(emitter, R1, parts[i]);
        emit_store(access->assembler, BPF_DW, STACK, SCAN_AT + (int)(i * sizeof(void *)), R1);
    }
    emit_store_number(access->assembler, BPF_DW, SLOT, emitter->frame->found_key, answer);
    emit_array_map(access->assembler, R1, array_number(access->global, access->generation));
    emit_runtime_address(access->assembler, R2, callback);
    emit_move(access->assembler, R3, STACK);
    emit_alu_number(access->assembler, BPF_ADD, R3, SCAN_AT);
    emit_number(access->assembler, R4, 0);
    emit_call_helper(access->assembler, BPF_FUNC_for_each_map_elem);
}

/* Writes the frame's element, and leaves in R0 whether the array was full. */
static void update(const struct access *access, int flags)
{
    emit_address(access->emitter, R3, in_frame(access->emitter->frame->element));
    emit_number(access->assembler, R4, flags);
    call_with_key(access, access->emitter->frame->key, BPF_FUNC_map_update_elem);
    emit_move(access->assembler, R1, R0);
    emit_call_runtime(access->assembler, "array_was_full");
}

static void insert(const struct access *access, int flags)
{
    struct assembler *assembler = access->assembler;
    const struct frame *frame = access->emitter->frame;
    if (access->shape->is_ordered) {
        emit_call_runtime(assembler, "next_element_order");
        emit_store(assembler, BPF_DW, SLOT, frame->element, R0);
    }
    update(access, flags);
    if (!access->global->wraps) {
        emit_throw_unless(access->emitter, BPF_JEQ, R0, 0, ERROR_ARRAY_FULL);
        return;
    }
    label inserted = new_label(assembler);
    emit_branch_number(assembler, BPF_JEQ, R0, 0, inserted);
    scan(access, "scan_for_oldest", -1);
    call_with_key(access, frame->found_key, BPF_FUNC_map_delete_elem);
    update(access, flags);
    emit_branch_number(assembler, BPF_JEQ, R0, 0, inserted);
    emit_call_runtime(assembler, "count_lost_update");
    place_label(assembler, inserted);
}

/* Like `find`, but makes the element. It can still be gone at once, if another CPU deletes it. */
static void obtain(const struct access *access, label gone)
{
    label absent = new_label(access->assembler), found = new_label(access->assembler);
    find(access, absent);
    if (!access->global->key_count)
        return;
    emit_jump(access->assembler, found);
    place_label(access->assembler, absent);
    clear_payload(access, SLOT, access->emitter->frame->element + access->payload);
    insert(access, BPF_NOEXIST);
    find(access, gone);
    place_label(access->assembler, found);
}

static void emit_default_result(const struct access *access)
{
    int result = access->instruction->result;
    if (result == NO_REGISTER)
        return;
    if (ir_register_type(access->emitter->plan->function, result) == TYPE_STRING) {
        store_value(access->emitter, SLOT, text_address(access->emitter, ir_reg(result)).offset, ir_text(""));
    } else {
        emit_number(access->assembler, R0, 0);
        set_long(access->emitter, result, R0);
    }
}

/* An element has no spare bytes behind it, so the runtime's string functions cannot be given one. */
static void emit_fetch(const struct access *access, label absent)
{
    struct emitter *emitter = access->emitter;
    find(access, absent);
    if (!access->global->key_count || access->global->type != TYPE_STRING) {
        fetch_value(emitter, access->instruction->result, R0, access->payload);
        return;
    }
    emit_move(access->assembler, R3, R0);
    emit_alu_number(access->assembler, BPF_ADD, R3, access->payload);
    load_value(emitter, R1, ir_reg(access->instruction->result));
    copy_bytes(emitter, text_size(access->global->value_text.longest));
}

/* A string element is replaced whole, so that no reader sees half of it. */
static void emit_assignment(const struct access *access, label done)
{
    struct emitter *emitter = access->emitter;
    struct ir_value value = access->instruction->operands[access->global->key_count];
    label absent = new_label(access->assembler);
    int element = emitter->frame->element;
    find(access, absent);
    if (access->global->key_count && access->global->type == TYPE_STRING) {
        emit_load(access->assembler, BPF_DW, R1, R0, 0);
        emit_store(access->assembler, BPF_DW, SLOT, element, R1);
        store_value(emitter, SLOT, element + access->payload, value);
        update(access, BPF_EXIST);
    } else {
        store_value(emitter, R0, access->payload, value);
    }
    emit_jump(access->assembler, done);
    place_label(access->assembler, absent);
    store_value(emitter, SLOT, element + access->payload, value);
    insert(access, BPF_ANY);
}

static void emit_sample(const struct access *access, label gone)
{
    struct assembler *assembler = access->assembler;
    const struct histogram *histogram = &access->global->histogram;
    struct ir_value sample = access->instruction->operands[access->global->key_count];
    if (histogram->kind != HISTOGRAM_NONE) {
        emit_bucket(access->emitter, histogram, sample);
        emit_store(assembler, BPF_DW, SLOT, IN_SLOT(spare), R0);
    }
    obtain(access, gone);
    emit_alu_number(assembler, BPF_ADD, R0, access->payload);
    if (histogram->kind != HISTOGRAM_NONE) {
        emit_load(assembler, BPF_DW, R1, SLOT, IN_SLOT(spare));
        emit_branch_number(assembler, BPF_JGE, R1, (int32_t)histogram->buckets, gone);
        emit_alu_number(assembler, BPF_MUL, R1, sizeof(uint64_t));
        emit_alu(assembler, BPF_ADD, R1, R0);
        emit_number(assembler, R2, 1);
        emit_fetch_and_add(assembler, R1, offsetof(struct aggregate, buckets), R2);
    }
    emit_move(assembler, R1, R0);
    load_value(access->emitter, R2, sample);
    emit_call_runtime(assembler, "add_sample");
}

static void emit_extraction(const struct access *access, label empty)
{
    static const int FIELDS[] = {[EXTRACT_COUNT] = offsetof(struct aggregate, count),
                                 [EXTRACT_SUM] = offsetof(struct aggregate, sum),
                                 [EXTRACT_MIN] = offsetof(struct aggregate, min),
                                 [EXTRACT_MAX] = offsetof(struct aggregate, max),
                                 [EXTRACT_AVG] = offsetof(struct aggregate, sum)};
    struct assembler *assembler = access->assembler;
    enum extractor extractor = access->instruction->extractor;
    find(access, empty);
    emit_load(assembler, BPF_DW, R2, R0, access->payload + FIELDS[EXTRACT_COUNT]);
    emit_branch_number(assembler, BPF_JEQ, R2, 0, empty);
    emit_load(assembler, BPF_DW, R1, R0, access->payload + FIELDS[extractor]);
    if (extractor == EXTRACT_AVG)
        emit_call_runtime(assembler, "quotient");
    set_long(access->emitter, access->instruction->result, extractor == EXTRACT_AVG ? R0 : R1);
}

static void emit_membership(const struct access *access, label absent)
{
    if (ir_has_wildcard(access->instruction)) {
        scan(access, "scan_for_match", 0);
        fetch_value(access->emitter, access->instruction->result, SLOT, access->emitter->frame->found_key);
    } else {
        find(access, absent);
        emit_number(access->assembler, R0, 1);
        set_long(access->emitter, access->instruction->result, R0);
    }
}

static void emit_deletion(const struct access *access, label absent)
{
    if (!access->global->key_count) {
        find(access, absent);
        clear_payload(access, R0, 0);
    } else if (ir_has_wildcard(access->instruction)) {
        scan(access, "scan_and_delete", 0);
    } else {
        call_with_key(access, access->emitter->frame->key, BPF_FUNC_map_delete_elem);
    }
}

static void emit_access(const struct access *access)
{
    struct emitter *emitter = access->emitter;
    struct assembler *assembler = access->assembler;
    const struct ir_instruction *instruction = access->instruction;
    label absent = new_label(assembler), done = new_label(assembler);
    switch (instruction->opcode) {
    case IR_LOAD:
        emit_fetch(access, absent);
        if (access->global->class == CLASS_KERNEL && access->global->value_text.deferred) {
            load_value(emitter, R1, ir_reg(instruction->result));
            emit_call_runtime(assembler, "report_stacks_in");
        }
        break;
    case IR_STORE:
        emit_assignment(access, done);
        break;
    case IR_ADD:
        obtain(access, absent);
        load_value(emitter, R1, instruction->operands[access->global->key_count]);
        emit_fetch_and_add(assembler, R0, (int16_t)access->payload, R1);
        set_long(emitter, instruction->result, R1);
        break;
    case IR_SAMPLE:
        emit_sample(access, absent);
        break;
    case IR_EXTRACT:
        emit_extraction(access, absent);
        break;
    case IR_CONTAINS:
        emit_membership(access, absent);
        break;
    default:
        emit_deletion(access, absent);
    }
    emit_jump(assembler, done);
    place_label(assembler, absent);
    if (instruction->opcode == IR_EXTRACT && ir_may_throw(instruction))
        emit_throw(emitter, ir_text(ERROR_EMPTY_AGGREGATE), false);
    emit_default_result(access);
    place_label(assembler, done);
}

void emit_global_access(struct emitter *emitter)
{
    const struct ir_global *global = emitter->instruction->global;
    struct assembler *assembler = &emitter->assembler;
    struct access access = {.emitter = emitter,
                            .assembler = assembler,
                            .instruction = emitter->instruction,
                            .global = global,
                            .shape = &emitter->layout->globals[global->index],
                            .payload = global->key_count ? sizeof(element_order) : 0};
    build_key(&access);
    if (!global->renewal_bit) {
        emit_access(&access);
        return;
    }
    /* Once for each generation, since the verifier wants some calls to have only one map. */
    label second = new_label(assembler), done = new_label(assembler);
    emit_load(assembler, BPF_DW, R1, SLOT, IN_SLOT(epoch));
    emit_alu_number(assembler, BPF_RSH, R1, GENERATIONS_SHIFT);
    emit_branch_number(assembler, BPF_JSET, R1, (int32_t)global->renewal_bit, second);
    emit_access(&access);
    emit_jump(assembler, done);
    place_label(assembler, second);
    access.generation = 1;
    emit_access(&access);
    place_label(assembler, done);
}
