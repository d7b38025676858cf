/*
 * Register allocation by linear scan. Every IR register gets room in the frame, shared with others of its size that
 * are never live with it. Longs that live within one turn also compete for the three machine registers that calls keep.
 */
#include "lang/bpf/frame.h"
#include "lang/ir/liveness.h"
#include "lang/ir/query.h"

struct interval {
    unsigned start, end; /* positions, both included; an instruction's result never shares with its operands */
    int reg;
};

static void cover(struct interval *interval, unsigned position)
{
    interval->start = interval->start ? MIN(interval->start, position) : position;
    interval->end = MAX(interval->end, position);
}

static void cover_live(struct interval *intervals, const GArray *live, unsigned position)
{
    for (unsigned i = 0; i < live->len; i++)
        cover(&intervals[g_array_index(live, int, i)], position);
}

static struct interval *find_intervals(const struct function_plan *plan)
{
    const struct ir_function *function = plan->function;
    struct interval *intervals = g_new0(struct interval, function->registers->len + 1);
    for (unsigned reg = 0; reg < function->registers->len; reg++)
        intervals[reg].reg = (int)reg;
    for (unsigned reg = 0; reg < function->parameter_count; reg++)
        cover(&intervals[reg], plan->blocks[0].position);

    struct liveness *liveness = liveness_create(function);
    g_autoptr(GPtrArray) successors = g_ptr_array_new();
    FOR_EACH (struct ir_block *, block, function->blocks) {
        unsigned first = plan->blocks[block->index].position;
        cover_live(intervals, liveness_at_start(liveness, block), first);
        g_ptr_array_set_size(successors, 0);
        ir_successors(block, successors);
        FOR_EACH (struct ir_block *, successor, successors)
            cover_live(intervals, liveness_at_start(liveness, successor), first + block->instructions->len - 1);
        FOR_EACH (struct ir_instruction *, instruction, block->instructions) {
            if (instruction->result != NO_REGISTER)
                cover(&intervals[instruction->result], first + instruction_index);
            for (unsigned i = 0; i < instruction->operand_count; i++)
                if (instruction->operands[i].kind == VALUE_REGISTER)
                    cover(&intervals[instruction->operands[i].reg], first + instruction_index);
        }
    }
    liveness_destroy(liveness);
    return intervals;
}

static int by_start(const void *a, const void *b)
{
    const struct interval *x = a, *y = b;
    return x->start != y->start ? (x->start > y->start) - (x->start < y->start) : x->reg - y->reg;
}

struct room {
    uint32_t size;
    int offset;
    unsigned taken_until;
};

static int find_room(struct frame *frame, GArray *rooms, uint32_t size, const struct interval *interval)
{
    for (unsigned i = rooms->len; i-- > 0;) {
        struct room *room = &g_array_index(rooms, struct room, i);
        if (room->taken_until < interval->start && room->size >= size && room->size <= 2 * size) {
            room->taken_until = interval->end;
            return room->offset;
        }
    }
    struct room room = {size, frame_take(frame, size), interval->end};
    g_array_append_val(rooms, room);
    return room.offset;
}

/* If none is free, the interval that ends last goes without. */
static void find_machine_register(struct home *homes, const struct interval **holders, const struct interval *interval)
{
    enum machine_register last = R7;
    for (enum machine_register reg = R7; reg <= R9; reg++) {
        if (!holders[reg] || holders[reg]->end < interval->start) {
            holders[reg] = interval;
            homes[interval->reg].reg = reg;
            return;
        }
        if (holders[reg]->end > holders[last]->end)
            last = reg;
    }
    if (holders[last]->end > interval->end) {
        homes[holders[last]->reg].reg = R0;
        holders[last] = interval;
        homes[interval->reg].reg = last;
    }
}

void allocate_registers(struct frame *frame, struct function_plan *plan, const unsigned *barriers)
{
    const struct ir_function *function = plan->function;
    g_autofree struct interval *intervals = find_intervals(plan);
    qsort(intervals, function->registers->len, sizeof *intervals, by_start);
    const struct interval *holders[R9 + 1] = {0};
    /* Longs first, so that they are near enough for one instruction to reach. */
    for (enum type type = TYPE_LONG; type <= TYPE_STRING; type++) {
        g_autoptr(GArray) rooms = g_array_new(FALSE, FALSE, sizeof(struct room));
        for (const struct interval *interval = intervals; interval < intervals + function->registers->len; interval++) {
            if (!interval->start || ir_register_type(function, interval->reg) != type)
                continue;
            plan->homes[interval->reg].offset =
                find_room(frame, rooms, register_room(function, interval->reg), interval);
            if (type == TYPE_LONG && barriers[interval->end] == barriers[interval->start - 1])
                find_machine_register(plan->homes, holders, interval);
        }
    }
}
