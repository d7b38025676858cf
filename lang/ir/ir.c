#include "lang/ir/ir.h"

struct ir_program *ir_program_create(struct limits limits)
{
    struct arena *arena = arena_create();
    struct ir_program *program = ARENA_NEW(arena, struct ir_program, 1);
    *program = (struct ir_program){.arena = arena,
                                   .limits = limits,
                                   .globals = arena_list(arena),
                                   .functions = arena_list(arena),
                                   .handlers = arena_list(arena)};
    return program;
}

void ir_program_destroy(struct ir_program *program)
{
    if (program)
        arena_destroy(program->arena);
}

struct ir_global *ir_add_global(struct ir_program *program, const char *name, struct location location)
{
    struct ir_global *global = ARENA_NEW(program->arena, struct ir_global, 1);
    *global = (struct ir_global){.index = program->globals->len, .name = name, .location = location};
    g_ptr_array_add(program->globals, global);
    return global;
}

struct ir_handler *ir_add_handler(struct ir_program *program, enum hook hook, struct location location)
{
    struct ir_handler *handler = ARENA_NEW(program->arena, struct ir_handler, 1);
    *handler = (struct ir_handler){.index = program->handlers->len,
                                   .location = location,
                                   .hook = hook,
                                   .sites = arena_list(program->arena),
                                   .names = arena_list(program->arena),
                                   .resets = arena_list(program->arena),
                                   .function = ir_new_function(program, "handler", location)};
    g_ptr_array_add(program->handlers, handler);
    return handler;
}

struct ir_function *ir_new_function(struct ir_program *program, const char *name, struct location location)
{
    struct ir_function *function = ARENA_NEW(program->arena, struct ir_function, 1);
    GArray *registers = g_array_new(FALSE, FALSE, sizeof(struct ir_register));
    *function = (struct ir_function){.name = name,
                                     .location = location,
                                     .result = TYPE_VOID,
                                     .registers = arena_own(program->arena, registers, (GDestroyNotify)g_array_unref),
                                     .blocks = arena_list(program->arena)};
    return function;
}

struct ir_block *ir_add_block(struct ir_program *program, struct ir_function *function)
{
    struct ir_block *block = ARENA_NEW(program->arena, struct ir_block, 1);
    *block = (struct ir_block){.index = function->blocks->len, .instructions = arena_list(program->arena)};
    g_ptr_array_add(function->blocks, block);
    return block;
}

int ir_add_register(struct ir_function *function, enum type type, const char *name)
{
    struct ir_register added = {.type = type, .name = name};
    g_array_append_val(function->registers, added);
    return (int)function->registers->len - 1;
}

struct ir_instruction *ir_append(struct ir_program *program, struct ir_block *block, struct ir_instruction instruction)
{
    instruction.operands =
        arena_copy(program->arena, instruction.operands, instruction.operand_count * sizeof(struct ir_value));
    struct ir_instruction *copy = arena_copy(program->arena, &instruction, sizeof instruction);
    g_ptr_array_add(block->instructions, copy);
    return copy;
}

const char *ir_site_text(const struct ir_handler *handler, unsigned site, enum site_text which)
{
    const struct site *hit = handler->sites->pdata[site];
    const char *text = which == SITE_NAME ? handler->names->pdata[site] : which < SITE_TEXTS ? hit->texts[which] : NULL;
    return text ? text : "";
}
