/* Terms that give values, and those that change variables. Operands are evaluated from left to right. */
#include "lang/ir/lower/builder.h"

static struct ir_value copy_of(struct builder *builder, struct ir_value value)
{
    if (value.kind != VALUE_REGISTER)
        return value;
    return build(builder, ir_value_type(builder->function, value),
                 (struct ir_instruction){IR_MOVE, IR_OPERANDS(value)});
}

/* A local's register stands for its value only until the local changes, as it does in `f(i, i++)`. */
static void lower_into(struct builder *builder, const struct term *term, struct ir_value *values, bool changes_later)
{
    unsigned last_change = changes_later ? term->count : 0;
    for (unsigned i = last_change; i < term->count; i++)
        if (term->children[i]->changes_locals)
            last_change = i;
    for (unsigned i = 0; i < term->count; i++) {
        values[i] = lower_term(builder, term->children[i]);
        if (i < last_change)
            values[i] = copy_of(builder, values[i]);
    }
}

static struct ir_value *lower_operands(struct builder *builder, const struct term *term)
{
    struct ir_value *values = ARENA_NEW(builder->program->arena, struct ir_value, term->count);
    lower_into(builder, term, values, false);
    return values;
}

const struct place *lower_place(struct builder *builder, const struct term *term, const struct term *later)
{
    struct place *place = ARENA_NEW(builder->program->arena, struct place, 1);
    place->reg = term->variable->reg;
    place->global = term->variable->global ? term->variable->global->lowered : NULL;
    lower_into(builder, term, place->keys, later && later->changes_locals);
    return place;
}

static struct ir_value lower_number(struct builder *builder G_GNUC_UNUSED, const struct term *term)
{
    return ir_number(term->number);
}

static struct ir_value lower_text(struct builder *builder G_GNUC_UNUSED, const struct term *term)
{
    return ir_text(term->text);
}

static struct ir_value lower_wildcard(struct builder *builder G_GNUC_UNUSED, const struct term *term G_GNUC_UNUSED)
{
    return (struct ir_value){0};
}

static struct ir_value lower_local(struct builder *builder G_GNUC_UNUSED, const struct term *term)
{
    return ir_reg(term->variable->reg);
}

static struct ir_value lower_global(struct builder *builder, const struct term *term)
{
    return build_load(builder, lower_place(builder, term, NULL));
}

/* Strings are compared by their order's sign. */
static void lower_two_longs(struct builder *builder, const struct term *term, struct ir_value values[2])
{
    lower_into(builder, term, values, false);
    if (ir_value_type(builder->function, values[0]) == TYPE_STRING) {
        values[0] = build_primitive(builder, PRIMITIVE_compare, values, 2);
        values[1] = ir_number(0);
    }
}

/* >>> is >> with the copies of the sign bit masked off. */
static struct ir_value build_operation(struct builder *builder, const struct term *term, struct ir_value left,
                                       struct ir_value right)
{
    struct ir_value result = build_arithmetic(builder, term->operation, left, right);
    if (!term->is_unsigned)
        return result;
    struct ir_value mask = build_arithmetic(builder, OP_SHIFT_RIGHT, ir_number(INT64_MAX), right);
    mask = build_arithmetic(builder, OP_OR, build_arithmetic(builder, OP_SHIFT_LEFT, mask, ir_number(1)), ir_number(1));
    return build_arithmetic(builder, OP_AND, result, mask);
}

static struct ir_value lower_arithmetic(struct builder *builder, const struct term *term)
{
    struct ir_value values[2] = {0};
    lower_two_longs(builder, term, values);
    return build_operation(builder, term, values[0], values[1]);
}

void lower_condition(struct builder *builder, const struct term *term, struct ir_block *yes, struct ir_block *no)
{
    if (term->kind == TERM_NUMBER) {
        build_jump(builder, term->number ? yes : no, yes);
    } else if (term->kind == TERM_AND || term->kind == TERM_OR) {
        struct ir_block *second = build_block(builder);
        lower_condition(builder, term->children[0], term->kind == TERM_AND ? second : yes,
                        term->kind == TERM_AND ? no : second);
        builder->block = second;
        lower_condition(builder, term->children[1], yes, no);
    } else if (term->kind == TERM_COMPARE && term->operation == OP_EQUAL && term->children[1]->kind == TERM_NUMBER &&
               term->children[1]->number == 0) {
        lower_condition(builder, term->children[0], no, yes);
    } else if (term->kind == TERM_COMPARE) {
        struct ir_value values[2] = {0};
        lower_two_longs(builder, term, values);
        build_branch(builder, term->operation, values[0], values[1], yes, no);
    } else {
        build_branch(builder, OP_NOT_EQUAL, lower_term(builder, term), ir_number(0), yes, no);
    }
    builder->block = yes;
}

static struct ir_value lower_logic(struct builder *builder, const struct term *term)
{
    int result = ir_add_register(builder->function, TYPE_LONG, NULL);
    struct ir_block *yes = build_block(builder), *no = build_block(builder), *after = build_block(builder);
    lower_condition(builder, term, yes, no);
    build_move(builder, result, ir_number(1));
    build_jump(builder, after, no);
    build_move(builder, result, ir_number(0));
    build_jump(builder, after, after);
    return ir_reg(result);
}

static struct ir_value lower_sequence(struct builder *builder, const struct term *term)
{
    struct ir_value value = {0};
    for (unsigned i = 0; i < term->count; i++)
        value = lower_term(builder, term->children[i]);
    return value;
}

static struct ir_value lower_assign(struct builder *builder, const struct term *term)
{
    const struct place *place = lower_place(builder, term->children[0], term->children[1]);
    struct ir_value value = lower_term(builder, term->children[1]);
    build_store(builder, place, value);
    return value;
}

static struct ir_value build_update(struct builder *builder, const struct term *term, const struct place *place,
                                    struct ir_value operand)
{
    bool is_text = inferred_type(term->type) == TYPE_STRING;
    if (place->global && !is_text && (term->operation == OP_ADD || term->operation == OP_SUBTRACT)) {
        if (term->operation == OP_SUBTRACT)
            operand = build_arithmetic(builder, OP_SUBTRACT, ir_number(0), operand);
        struct ir_value old =
            build_access(builder, TYPE_LONG, (struct ir_instruction){.opcode = IR_ADD}, place, &operand);
        return term->gives_old_value ? old : build_arithmetic(builder, OP_ADD, old, operand);
    }
    struct ir_value old = build_load(builder, place);
    if (term->gives_old_value)
        old = copy_of(builder, old);
    struct ir_value new = is_text ? build_primitive(builder, PRIMITIVE_concat, (struct ir_value[]){old, operand}, 2)
                                  : build_operation(builder, term, old, operand);
    build_store(builder, place, new);
    return term->gives_old_value ? old : new;
}

static struct ir_value lower_update(struct builder *builder, const struct term *term)
{
    const struct place *place = lower_place(builder, term->children[0], term->children[1]);
    return build_update(builder, term, place, lower_term(builder, term->children[1]));
}

/* A place, and perhaps one more operand. */
static struct ir_value lower_access(struct builder *builder, const struct term *term)
{
    static const struct {
        enum ir_opcode opcode;
        enum type result;
    } accesses[TERM_KINDS] = {
        [TERM_SAMPLE] = {IR_SAMPLE, TYPE_VOID},         [TERM_EXTRACT] = {IR_EXTRACT, TYPE_LONG},
        [TERM_HISTOGRAM] = {IR_HISTOGRAM, TYPE_STRING}, [TERM_BUCKET] = {IR_BUCKET, TYPE_LONG},
        [TERM_CONTAINS] = {IR_CONTAINS, TYPE_LONG},     [TERM_DELETE] = {IR_DELETE, TYPE_VOID},
    };
    const struct term *second = term->count == 2 ? term->children[1] : NULL;
    const struct place *place = lower_place(builder, term->children[0], second);
    struct ir_value extra = second ? lower_term(builder, second) : (struct ir_value){0};
    if (!place->global) {
        build_move(builder, place->reg, ir_default(ir_register_type(builder->function, place->reg)));
        return extra;
    }
    struct ir_instruction instruction = {accesses[term->kind].opcode, .extractor = term->extractor};
    struct ir_value result =
        build_access(builder, accesses[term->kind].result, instruction, place, second ? &extra : NULL);
    return term->kind == TERM_SAMPLE ? extra : result;
}

static struct ir_value lower_primitive(struct builder *builder, const struct term *term)
{
    return build_primitive(builder, term->primitive->id, lower_operands(builder, term), term->count);
}

static struct ir_value lower_call(struct builder *builder, const struct term *term)
{
    struct ir_value *arguments = lower_operands(builder, term);
    struct ir_function *callee = lowered_function(builder, term->callee);
    return build(
        builder, callee->result,
        (struct ir_instruction){IR_CALL, .operands = arguments, .operand_count = term->count, .callee = callee});
}

static const struct format *format_by_types(struct builder *builder, const struct term *term)
{
    g_autoptr(GString) delimiter = g_string_new(term->printing->delimiter);
    g_string_replace(delimiter, "%", "%%", 0);
    g_autoptr(GString) text = g_string_new(NULL);
    for (unsigned i = 0; i < term->count; i++) {
        g_string_append(text, i ? delimiter->str : "");
        g_string_append(text, inferred_type(term->children[i]->type) == TYPE_STRING ? "%s" : "%d");
    }
    if (term->printing->ends_line)
        g_string_append_c(text, '\n');
    struct arena *arena = builder->program->arena;
    return format_parse(arena, arena_strdup(arena, text->str), NULL);
}

static struct ir_value lower_print(struct builder *builder, const struct term *term)
{
    struct ir_value *arguments = lower_operands(builder, term);
    enum type result = inferred_type(term->type);
    const struct printing *printing = term->printing;
    return build(builder, result,
                 (struct ir_instruction){result == TYPE_STRING ? IR_FORMAT : IR_PRINT, .operands = arguments,
                                         .operand_count = term->count,
                                         .format = printing->format ? printing->format : format_by_types(builder, term),
                                         .channel = printing->channel});
}

static struct ir_value lower_throw(struct builder *builder, const struct term *term)
{
    struct ir_value *arguments = lower_operands(builder, term);
    build_end(builder, (struct ir_instruction){IR_THROW, .operands = arguments, .operand_count = term->count},
              build_block(builder));
    return (struct ir_value){0};
}

struct ir_value lower_term(struct builder *builder, const struct term *term)
{
    static struct ir_value (*const lowerings[TERM_KINDS])(struct builder *, const struct term *) = {
        [TERM_NUMBER] = lower_number,      [TERM_TEXT] = lower_text,
        [TERM_WILDCARD] = lower_wildcard,  [TERM_LOCAL] = lower_local,
        [TERM_GLOBAL] = lower_global,      [TERM_ARITHMETIC] = lower_arithmetic,
        [TERM_COMPARE] = lower_arithmetic, [TERM_AND] = lower_logic,
        [TERM_OR] = lower_logic,           [TERM_CHOICE] = lower_choice,
        [TERM_SEQUENCE] = lower_sequence,  [TERM_ASSIGN] = lower_assign,
        [TERM_UPDATE] = lower_update,      [TERM_SAMPLE] = lower_access,
        [TERM_EXTRACT] = lower_access,     [TERM_HISTOGRAM] = lower_access,
        [TERM_BUCKET] = lower_access,      [TERM_CONTAINS] = lower_access,
        [TERM_DELETE] = lower_access,      [TERM_PRIMITIVE] = lower_primitive,
        [TERM_CALL] = lower_call,          [TERM_PRINT] = lower_print,
        [TERM_THROW] = lower_throw,        [TERM_LOOP] = lower_loop,
        [TERM_FOREACH] = lower_foreach,    [TERM_TRY] = lower_try,
        [TERM_RETURN] = lower_jump,        [TERM_NEXT] = lower_jump,
        [TERM_BREAK] = lower_jump,         [TERM_CONTINUE] = lower_jump,
    };
    struct location outer = builder->location;
    builder->location = term->location;
    struct ir_value value = lowerings[term->kind](builder, term);
    builder->location = outer;
    return value;
}
