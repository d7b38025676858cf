/*
 * @entry. The handler on the way in stores each value in a hidden array, and the handler on the way out takes it from
 * there. The keys are the thread, its task (threads outside our pid namespace, and the idle ones, all have id 0) and,
 * because functions recurse, the depth of the call. Where a site can name the call's frame, the keys are the process
 * and that, which stays right when calls are left by longjmp or an exception, or move between threads.
 */
#include "lang/ir/lower/builder.h"

enum {
    THREAD_KEYS = 2,
};

static struct ir_global *add_array(struct ir_program *program, enum type type, unsigned key_count,
                                   struct location where)
{
    struct ir_global *array = ir_add_global(program, "@entry", where);
    array->type = type;
    array->has_private_elements = true;
    array->key_count = key_count;
    for (unsigned i = 0; i < key_count; i++)
        array->key_types[i] = TYPE_LONG;
    return array;
}

struct entry_store entry_store_create(struct ir_program *program, const struct checked_handler *handler)
{
    const struct site *site = handler->sites->pdata[0];
    struct entry_store store = {.values = ARENA_NEW(program->arena, struct ir_global *, handler->saved->len)};
    if (site->hook != HOOK_SYSCALL && !handler->frame)
        store.depth = add_array(program, TYPE_LONG, THREAD_KEYS, handler->location);
    FOR_EACH (const struct saved_value *, saved, handler->saved)
        store.values[saved_index] = add_array(program, inferred_type(saved->value->type),
                                              THREAD_KEYS + (store.depth != NULL), saved->local->first_use);
    return store;
}

static struct place this_caller(struct builder *builder, struct ir_global *array, const struct term *frame)
{
    struct place place = {.global = array};
    place.keys[0] = build_primitive(builder, frame ? PRIMITIVE_pid : PRIMITIVE_tid, NULL, 0);
    place.keys[1] = frame ? lower_term(builder, frame) : build_primitive(builder, PRIMITIVE_task, NULL, 0);
    return place;
}

static void build_delete(struct builder *builder, const struct place *place)
{
    build_access(builder, TYPE_VOID, (struct ir_instruction){.opcode = IR_DELETE}, place, NULL);
}

void lower_saving(struct builder *builder, const struct checked_handler *handler, const struct entry_store *store)
{
    struct place place = this_caller(builder, store->depth, handler->entry->frame);
    if (store->depth) {
        place.keys[THREAD_KEYS] = build_arithmetic(builder, OP_ADD, build_load(builder, &place), ir_number(1));
        build_store(builder, &place, place.keys[THREAD_KEYS]);
    }
    /* The depth comes first and the first value last, so a call whose values could not be had is skipped alone. */
    lower_term(builder, handler->entry->body.term);
    struct ir_value *values = ARENA_NEW(builder->program->arena, struct ir_value, handler->saved->len);
    FOR_EACH (const struct saved_value *, saved, handler->saved)
        values[saved_index] = lower_term(builder, saved->value);
    for (guint i = handler->saved->len; i-- > 0;) {
        place.global = store->values[i];
        build_store(builder, &place, values[i]);
    }
}

/* Gives the depth of the call that is returning, and counts it off. */
static struct ir_value leave_call(struct builder *builder, const struct place *depth)
{
    struct ir_value current = build_load(builder, depth);
    struct ir_block *nested = build_block(builder), *outermost = build_block(builder), *after = build_block(builder);
    build_branch(builder, OP_GREATER, current, ir_number(1), nested, outermost);
    build_store(builder, depth, build_arithmetic(builder, OP_SUBTRACT, current, ir_number(1)));
    build_jump(builder, after, outermost);
    build_delete(builder, depth);
    build_jump(builder, after, after);
    return current;
}

void lower_restoring(struct builder *builder, const struct checked_handler *handler, const struct entry_store *store)
{
    struct place place = this_caller(builder, store->depth, handler->frame);
    if (store->depth)
        place.keys[THREAD_KEYS] = leave_call(builder, &place);
    place.global = store->values[0];
    struct ir_value is_there =
        build_access(builder, TYPE_LONG, (struct ir_instruction){.opcode = IR_CONTAINS}, &place, NULL);
    struct ir_block *unseen = build_block(builder), *seen = build_block(builder);
    build_branch(builder, OP_EQUAL, is_there, ir_number(0), unseen, seen);
    build_end(builder, (struct ir_instruction){.opcode = IR_RETURN}, seen);
    FOR_EACH (const struct saved_value *, saved, handler->saved) {
        place.global = store->values[saved_index];
        build_move(builder, saved->local->reg, build_load(builder, &place));
        build_delete(builder, &place);
    }
}
