/* Globals, functions and handlers. */
#include "lang/ir/lower/builder.h"

static void lower_global(struct ir_program *program, struct variable *variable)
{
    struct global *global = variable->global;
    const struct global_declaration *declaration = global->declaration;
    struct ir_global *lowered = global->lowered = ir_add_global(program, global->unique_name, declaration->location);
    lowered->type = global->aggregate_use.source ? TYPE_AGGREGATE : inferred_type(&variable->type);
    lowered->key_count = global->key_count;
    for (unsigned i = 0; i < global->key_count; i++)
        lowered->key_types[i] = inferred_type(&global->key_types[i]);
    lowered->capacity = declaration->size ? declaration->size->number : 0;
    lowered->wraps = declaration->wraps;
    lowered->initial = global->initial;
    lowered->histogram = global->histogram;
    lowered->is_shown_at_end = global->is_shown_at_end;
    if (declaration->file->origin == FILE_LIBRARY && !global->key_count && g_str_has_prefix(variable->name, "__hit_"))
        lowered->class = CLASS_HIT;
}

static void start_function(struct builder *builder, struct ir_function *function)
{
    builder->function = function;
    builder->location = function->location;
    builder->block = build_block(builder);
}

/* Whatever block is left open is the end of the function. */
static void finish_function(struct builder *builder)
{
    build_return(builder, (struct ir_value){0}, NULL);
}

static void add_locals(struct builder *builder, const struct body *body)
{
    FOR_EACH (struct variable *, local, body->locals)
        local->reg = ir_add_register(builder->function, inferred_type(&local->type), local->name);
}

struct ir_function *lowered_function(struct builder *builder, struct callee *callee)
{
    if (!callee->lowered) {
        const struct function_definition *first = callee->definitions->pdata[0];
        callee->lowered = ir_new_function(builder->program, first->name, first->location);
        callee->lowered->result = inferred_type(&callee->result);
        callee->lowered->parameter_count = first->parameters->count;
        g_ptr_array_add(builder->program->functions, callee->lowered);
        g_ptr_array_add(builder->callees, callee);
    }
    return callee->lowered;
}

/* Each of several definitions works on its own copies of the arguments. */
static void lower_function(struct builder *builder, struct callee *callee)
{
    struct ir_function *function = callee->lowered;
    start_function(builder, function);
    bool is_overloaded = callee->definitions->len > 1;
    for (unsigned i = 0; is_overloaded && i < function->parameter_count; i++)
        ir_add_register(function, inferred_type(&callee->parameters[i]), NULL);
    for (guint which = 0; which < callee->definitions->len; which++) {
        const struct body *body = &callee->bodies[which];
        add_locals(builder, body);
        for (int i = 0; is_overloaded && i < (int)function->parameter_count; i++)
            build_move(builder, ((const struct variable *)body->locals->pdata[i])->reg, ir_reg(i));
        builder->on_next = build_block(builder);
        lower_term(builder, body->term);
        finish_function(builder);
        builder->block = builder->on_next;
    }
    build_end(builder, (struct ir_instruction){IR_THROW, IR_OPERANDS(ir_text("all functions exhausted"))}, NULL);
}

static void start_handler(struct builder *builder, const struct checked_handler *checked)
{
    const struct site *first = checked->sites->pdata[0];
    struct ir_handler *handler = ir_add_handler(builder->program, first->hook, checked->location);
    g_ptr_array_extend(handler->sites, checked->sites, NULL, NULL);
    g_ptr_array_extend(handler->names, checked->names, NULL, NULL);
    start_function(builder, handler->function);
    add_locals(builder, &checked->body);
    lower_term(builder, checked->selection);
}

static void lower_handler(struct builder *builder, const struct checked_handler *checked)
{
    struct entry_store store = {0};
    if (checked->entry) {
        store = entry_store_create(builder->program, checked);
        start_handler(builder, checked->entry);
        lower_saving(builder, checked, &store);
        finish_function(builder);
    }
    start_handler(builder, checked);
    if (checked->entry && checked->saved->len)
        lower_restoring(builder, checked, &store);
    lower_term(builder, checked->body.term);
    finish_function(builder);
}

void lower_script(struct ir_program *program, const struct checked_script *script)
{
    g_autoptr(GPtrArray) callees = g_ptr_array_new();
    struct builder builder = {.program = program, .callees = callees};
    FOR_EACH (struct variable *, variable, script->globals)
        lower_global(program, variable);
    FOR_EACH (const struct checked_handler *, handler, script->handlers)
        lower_handler(&builder, handler);
    FOR_EACH (struct callee *, callee, callees)
        lower_function(&builder, callee);
}
