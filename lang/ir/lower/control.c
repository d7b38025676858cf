/* Choices, loops, try and jumps. */
#include "lang/ir/lower/builder.h"

struct ir_value lower_choice(struct builder *builder, const struct term *term)
{
    enum type type = inferred_type(term->type);
    int result = type == TYPE_VOID ? NO_REGISTER : ir_add_register(builder->function, type, NULL);
    struct ir_block *starts[] = {build_block(builder), build_block(builder)};
    struct ir_block *after = term->children[2] ? build_block(builder) : starts[1];
    lower_condition(builder, term->children[0], starts[0], starts[1]);
    for (unsigned i = 0; i < 2 && term->children[i + 1]; i++) {
        builder->block = starts[i];
        struct ir_value value = lower_term(builder, term->children[i + 1]);
        if (result != NO_REGISTER)
            build_move(builder, result, value);
        build_jump(builder, after, after);
    }
    return result == NO_REGISTER ? (struct ir_value){0} : ir_reg(result);
}

/* Goes on in `on_continue`. */
static void lower_loop_body(struct builder *builder, const struct term *body, struct ir_block *on_continue,
                            struct ir_block *on_break)
{
    struct ir_block *outer_continue = builder->on_continue, *outer_break = builder->on_break;
    builder->on_continue = on_continue;
    builder->on_break = on_break;
    lower_term(builder, body);
    builder->on_continue = outer_continue;
    builder->on_break = outer_break;
    build_jump(builder, on_continue, on_continue);
}

struct ir_value lower_loop(struct builder *builder, const struct term *term)
{
    struct ir_block *test = build_block(builder), *body = build_block(builder);
    struct ir_block *step = build_block(builder), *after = build_block(builder);
    build_jump(builder, test, test);
    lower_condition(builder, term->children[0], body, after);
    if (term->is_counted)
        build(builder, TYPE_VOID, (struct ir_instruction){.opcode = IR_TICK});
    lower_loop_body(builder, term->children[1], step, after);
    lower_term(builder, term->children[2]);
    build_jump(builder, test, after);
    return (struct ir_value){0};
}

enum {
    ITERATED,
    LIMIT,
    BODY,
    VALUE_PLACE,
    FIRST_KEY_PLACE,
};

static void bind(struct builder *builder, const struct term *place, struct ir_value value)
{
    build_store(builder, lower_place(builder, place, NULL), value);
}

static int counter_from(struct builder *builder, struct ir_value value)
{
    int reg = ir_add_register(builder->function, ir_value_type(builder->function, value), NULL);
    build_move(builder, reg, value);
    return reg;
}

static void lower_bucket_loop(struct builder *builder, const struct term *term)
{
    struct place place = *lower_place(builder, term->children[ITERATED]->children[0], term->children[LIMIT]);
    for (unsigned i = 0; i < place.global->key_count; i++)
        place.keys[i] = ir_reg(counter_from(builder, place.keys[i]));
    struct ir_value buckets = ir_number(place.global->histogram.buckets);
    struct ir_value limit =
        ir_reg(counter_from(builder, term->children[LIMIT] ? lower_term(builder, term->children[LIMIT]) : buckets));
    struct ir_value bucket = ir_reg(counter_from(builder, ir_number(0)));

    struct ir_block *test = build_block(builder), *second_test = build_block(builder), *body = build_block(builder);
    struct ir_block *step = build_block(builder), *after = build_block(builder);
    build_jump(builder, test, test);
    build_branch(builder, OP_LESS, bucket, buckets, second_test, after);
    build_branch(builder, OP_LESS, bucket, limit, body, after);
    bind(builder, term->children[FIRST_KEY_PLACE], bucket);
    if (term->children[VALUE_PLACE])
        bind(builder, term->children[VALUE_PLACE],
             build_access(builder, TYPE_LONG, (struct ir_instruction){.opcode = IR_BUCKET}, &place, &bucket));
    lower_loop_body(builder, term->children[BODY], step, after);
    build_move(builder, bucket.reg, build_arithmetic(builder, OP_ADD, bucket, ir_number(1)));
    build_jump(builder, test, after);
}

/* Leaves the builder at the start of the body, and gives the block that steps to the next element. */
static struct ir_block *start_iteration(struct builder *builder, const struct term *term, struct ir_block *after)
{
    const struct place *place = lower_place(builder, term->children[ITERATED], term->children[LIMIT]);
    struct ir_value limit = term->children[LIMIT] ? lower_term(builder, term->children[LIMIT]) : (struct ir_value){0};
    struct ir_value iterator =
        build_access(builder, TYPE_ITERATOR, (struct ir_instruction){IR_ITERATE, .order = term->order}, place, &limit);
    struct ir_block *step = build_block(builder), *body = build_block(builder);
    build_jump(builder, step, step);
    build_end(builder, (struct ir_instruction){IR_NEXT, IR_OPERANDS(iterator), .targets = {body, after}}, body);
    const struct ir_global *array = place->global;
    for (unsigned column = 0; column <= array->key_count; column++) {
        bool is_key = column < array->key_count;
        const struct term *bound = term->children[is_key ? FIRST_KEY_PLACE + column : VALUE_PLACE];
        if (bound)
            bind(builder, bound,
                 build(builder, column_type(array, column),
                       (struct ir_instruction){IR_ITEM, IR_OPERANDS(iterator), .column = column}));
    }
    return step;
}

struct ir_value lower_foreach(struct builder *builder, const struct term *term)
{
    if (term->children[ITERATED]->kind == TERM_HISTOGRAM) {
        lower_bucket_loop(builder, term);
    } else {
        struct ir_block *after = build_block(builder);
        lower_loop_body(builder, term->children[BODY], start_iteration(builder, term, after), after);
        builder->block = after;
    }
    return (struct ir_value){0};
}

struct ir_value lower_try(struct builder *builder, const struct term *term)
{
    struct ir_block *outer = builder->on_error, *handler = build_block(builder), *after = build_block(builder);
    builder->on_error = handler;
    lower_term(builder, term->children[0]);
    builder->on_error = outer;
    build_jump(builder, after, handler);
    if (term->children[1])
        bind(builder, term->children[1], build(builder, TYPE_STRING, (struct ir_instruction){.opcode = IR_CAUGHT}));
    lower_term(builder, term->children[2]);
    build_jump(builder, after, after);
    return (struct ir_value){0};
}

struct ir_value lower_jump(struct builder *builder, const struct term *term)
{
    struct ir_block *target = term->kind == TERM_BREAK      ? builder->on_break
                              : term->kind == TERM_CONTINUE ? builder->on_continue
                              : term->kind == TERM_NEXT     ? builder->on_next
                                                            : NULL;
    bool has_value = term->kind == TERM_RETURN && term->children[0];
    struct ir_value value = has_value ? lower_term(builder, term->children[0]) : (struct ir_value){0};
    struct ir_block *unreached = build_block(builder);
    if (target)
        build_jump(builder, target, unreached);
    else
        build_return(builder, value, unreached);
    return (struct ir_value){0};
}
