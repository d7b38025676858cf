#include "lang/ir/liveness.h"

#include "lang/ir/query.h"

/* A place in a block. Lists of them are chained through one array, in which index 0 ends a list. */
struct point {
    unsigned block, position, next;
};

struct liveness {
    unsigned block_count;
    GArray **at_start; /* NULL where nothing is live */
    GArray *nothing;
    unsigned *live; /* a register is live at the cursor if this holds `walk` */
    unsigned walk;
    size_t size; /* of all the lists at_start */
};

struct survey {
    GArray *points;
    unsigned *exposed_uses, *first_definitions; /* for each register, at most one point in each block */
    unsigned *entries;                          /* for each block, the points that lead to it */
};

static struct point *point_at(const struct survey *survey, unsigned index)
{
    return &g_array_index(survey->points, struct point, index);
}

static void add_point(struct survey *survey, unsigned *list, unsigned block, unsigned position)
{
    struct point point = {block, position, *list};
    *list = survey->points->len;
    g_array_append_val(survey->points, point);
}

static bool starts_in(const struct survey *survey, unsigned list, unsigned block)
{
    return list && point_at(survey, list)->block == block;
}

static void survey_instruction(struct survey *survey, const struct ir_instruction *instruction, unsigned block,
                               unsigned position)
{
    for (unsigned i = 0; i < instruction->operand_count; i++) {
        int reg = instruction->operands[i].reg;
        if (instruction->operands[i].kind == VALUE_REGISTER &&
            !starts_in(survey, survey->first_definitions[reg], block) &&
            !starts_in(survey, survey->exposed_uses[reg], block))
            add_point(survey, &survey->exposed_uses[reg], block, position);
    }
    if (instruction->result != NO_REGISTER && !starts_in(survey, survey->first_definitions[instruction->result], block))
        add_point(survey, &survey->first_definitions[instruction->result], block, position);
    FOR_EACH_EXIT (exit, instruction)
        if (!starts_in(survey, survey->entries[exit->index], block))
            add_point(survey, &survey->entries[exit->index], block, position);
}

/* Scratch for each block, valid while its stamp is the register plus one. */
struct visit {
    int live_stamp, defined_stamp;
    unsigned defined_at;
};

static void mark_live(struct liveness *liveness, struct visit *visits, GArray *pending, unsigned block, int reg)
{
    if (visits[block].live_stamp == reg + 1)
        return;
    visits[block].live_stamp = reg + 1;
    if (!liveness->at_start[block])
        liveness->at_start[block] = g_array_new(FALSE, FALSE, sizeof(int));
    g_array_append_val(liveness->at_start[block], reg);
    g_array_append_val(pending, block);
    liveness->size++;
}

/* Walks back from each use until a definition. An instruction that throws has not defined its result. */
static void spread(struct liveness *liveness, const struct survey *survey, struct visit *visits, GArray *pending,
                   int reg)
{
    for (unsigned i = survey->first_definitions[reg]; i; i = point_at(survey, i)->next) {
        visits[point_at(survey, i)->block].defined_stamp = reg + 1;
        visits[point_at(survey, i)->block].defined_at = point_at(survey, i)->position;
    }
    for (unsigned i = survey->exposed_uses[reg]; i; i = point_at(survey, i)->next)
        mark_live(liveness, visits, pending, point_at(survey, i)->block, reg);
    for (unsigned done = 0; done < pending->len; done++) {
        for (unsigned i = survey->entries[g_array_index(pending, unsigned, done)]; i; i = point_at(survey, i)->next) {
            const struct point *edge = point_at(survey, i);
            if (visits[edge->block].defined_stamp != reg + 1 || visits[edge->block].defined_at >= edge->position)
                mark_live(liveness, visits, pending, edge->block, reg);
        }
    }
    g_array_set_size(pending, 0);
}

/* Gives up once it is larger than `most`. */
static struct liveness *create_at_most(const struct ir_function *function, size_t most)
{
    unsigned registers = function->registers->len, blocks = function->blocks->len;
    struct liveness *liveness = g_new(struct liveness, 1);
    *liveness = (struct liveness){.block_count = blocks,
                                  .at_start = g_new0(GArray *, blocks),
                                  .nothing = g_array_new(FALSE, FALSE, sizeof(int)),
                                  .live = g_new0(unsigned, registers)};

    g_autoptr(GArray) points = g_array_set_size(g_array_new(FALSE, FALSE, sizeof(struct point)), 1);
    g_autofree unsigned *lists = g_new0(unsigned, 2 * (size_t)registers + blocks);
    struct survey survey = {points, lists, lists + registers, lists + 2 * (size_t)registers};
    FOR_EACH_INSTRUCTION (instruction, function)
        survey_instruction(&survey, instruction, instruction_block->index, instruction_index);

    g_autofree struct visit *visits = g_new0(struct visit, blocks);
    g_autoptr(GArray) pending = g_array_new(FALSE, FALSE, sizeof(unsigned));
    for (unsigned reg = 0; reg < registers && liveness->size <= most; reg++)
        if (survey.exposed_uses[reg])
            spread(liveness, &survey, visits, pending, (int)reg);
    return liveness;
}

struct liveness *liveness_create(const struct ir_function *function)
{
    return create_at_most(function, SIZE_MAX);
}

size_t liveness_size(const struct ir_function *function, size_t most)
{
    struct liveness *liveness = create_at_most(function, most);
    size_t size = liveness->size;
    liveness_destroy(liveness);
    return size;
}

void liveness_destroy(struct liveness *liveness)
{
    for (unsigned i = 0; i < liveness->block_count; i++)
        if (liveness->at_start[i])
            g_array_unref(liveness->at_start[i]);
    g_array_unref(liveness->nothing);
    g_free(liveness->at_start);
    g_free(liveness->live);
    g_free(liveness);
}

const GArray *liveness_at_start(const struct liveness *liveness, const struct ir_block *block)
{
    return liveness->at_start[block->index] ? liveness->at_start[block->index] : liveness->nothing;
}

static void join(struct liveness *liveness, const struct ir_block *block)
{
    const GArray *registers = block ? liveness_at_start(liveness, block) : liveness->nothing;
    for (unsigned i = 0; i < registers->len; i++)
        liveness->live[g_array_index(registers, int, i)] = liveness->walk;
}

void liveness_start(struct liveness *liveness, const struct ir_block *block)
{
    liveness->walk++;
    join(liveness, ir_terminator(block)->targets[0]);
    join(liveness, ir_terminator(block)->targets[1]);
}

void liveness_step_back(struct liveness *liveness, const struct ir_instruction *instruction)
{
    if (instruction->result != NO_REGISTER)
        liveness->live[instruction->result] = 0;
    for (unsigned i = 0; i < instruction->operand_count; i++)
        if (instruction->operands[i].kind == VALUE_REGISTER)
            liveness->live[instruction->operands[i].reg] = liveness->walk;
    join(liveness, instruction->on_error);
}

bool liveness_has(const struct liveness *liveness, int reg)
{
    return liveness->live[reg] == liveness->walk;
}
