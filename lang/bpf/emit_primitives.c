/* Calls of the runtime's primitives, and the few that are emitted in place. */
#include "lang/bpf/emitter.h"
#include "lang/ir/texts.h"

/* Points R0 at entry R1 of a table, or ends the hit if there is no such entry. */
static void point_into_table(struct emitter *emitter, const void *entries, unsigned count, unsigned size)
{
    struct assembler *assembler = &emitter->assembler;
    label is_within = new_label(assembler);
    emit_branch_number(assembler, BPF_JLT, R1, (int32_t)count, is_within);
    emit_ignore_hit(emitter);
    place_label(assembler, is_within);
    emit_alu_number(assembler, BPF_MUL, R1, (int32_t)size);
    emit_memory_address(assembler, R0, layout_add_constant(emitter->layout, entries, (size_t)count * size));
    emit_alu(assembler, BPF_ADD, R0, R1);
}

static void emit_select_site(struct emitter *emitter)
{
    struct assembler *assembler = &emitter->assembler;
    uint16_t sites[SITE_KEY_LIMIT] = {0}; /* each plus one */
    unsigned count = 0;
    FOR_EACH (const struct site *, site, emitter->handler->sites) {
        sites[site->key] = site_index + 1;
        count = MAX(count, site->key + 1);
    }
    label is_site = new_label(assembler);
    load_value(emitter, R1, emitter->instruction->operands[0]);
    point_into_table(emitter, sites, count, sizeof *sites);
    emit_load(assembler, BPF_H, R1, R0, 0);
    emit_branch_number(assembler, BPF_JNE, R1, 0, is_site);
    emit_ignore_hit(emitter);
    place_label(assembler, is_site);
    emit_alu_number(assembler, BPF_SUB, R1, 1);
    emit_store(assembler, BPF_W, SLOT, SITE_AT, R1);
}

/* The result is the entry for the site that was hit. */
static void fetch_from_table(struct emitter *emitter, const void *entries, unsigned size)
{
    emit_load(&emitter->assembler, BPF_W, R1, SLOT, SITE_AT);
    point_into_table(emitter, entries, emitter->handler->sites->len, size);
    fetch_value(emitter, emitter->instruction->result, R0, 0);
}

static void emit_site_text(struct emitter *emitter, enum site_text which)
{
    const struct ir_handler *handler = emitter->handler;
    size_t longest = 0;
    for (unsigned site = 0; site < handler->sites->len; site++)
        longest = MAX(longest, strnlen(ir_site_text(handler, site, which), longest_text(emitter->layout->program)));
    g_autofree char *entries = g_malloc0_n(handler->sites->len, text_size(longest));
    for (unsigned site = 0; site < handler->sites->len; site++) {
        char *entry = entries + (size_t)site * text_size(longest);
        uint64_t length = strnlen(ir_site_text(handler, site, which), longest);
        memcpy(mempcpy(entry, &length, sizeof length), ir_site_text(handler, site, which), length);
    }
    fetch_from_table(emitter, entries, text_size(longest));
}

static void emit_site_number(struct emitter *emitter, uint64_t which)
{
    g_autofree int64_t *entries = g_new(int64_t, emitter->handler->sites->len);
    FOR_EACH (const struct site *, site, emitter->handler->sites)
        entries[site_index] = which < SITE_NUMBERS ? site->numbers[which] : 0;
    fetch_from_table(emitter, entries, sizeof *entries);
}

static void emit_context_word(struct emitter *emitter, int64_t index)
{
    struct assembler *assembler = &emitter->assembler;
    emit_load(assembler, BPF_DW, R1, STACK, CONTEXT_AT);
    emit_load(assembler, BPF_DW, R1, R1, (int)(index * (int)sizeof(uint64_t)));
    /* A pointer that has been through a map is a plain number to the verifier. */
    emit_store(assembler, BPF_DW, SLOT, IN_SLOT(spare), R1);
    fetch_value(emitter, emitter->instruction->result, SLOT, IN_SLOT(spare));
}

static void emit_in_place(struct emitter *emitter)
{
    const struct ir_instruction *instruction = emitter->instruction;
    switch (instruction->primitive->id) {
    case PRIMITIVE_concat:
        emit_concat(emitter);
        break;
    case PRIMITIVE_length:
        load_value(emitter, R0, instruction->operands[0]);
        fetch_value(emitter, instruction->result, R0, offsetof(struct text, length));
        break;
    case PRIMITIVE_select_site:
        emit_select_site(emitter);
        break;
    case PRIMITIVE_site_text:
        emit_site_text(emitter, instruction->operands[0].number);
        break;
    case PRIMITIVE_site_number:
        emit_site_number(emitter, instruction->operands[0].number);
        break;
    case PRIMITIVE_context_word:
        emit_context_word(emitter, instruction->operands[0].number);
        break;
    default:
        g_error("%s should have been folded", instruction->primitive->name);
    }
}

static void check_outcome(struct emitter *emitter, unsigned flags)
{
    struct assembler *assembler = &emitter->assembler;
    label fine = new_label(assembler);
    if (flags & MAY_FAIL) {
        emit_load(assembler, BPF_W, R1, SLOT, IN_SLOT(hit.failed));
        emit_branch_number(assembler, BPF_JEQ, R1, 0, fine);
        emit_store_number(assembler, BPF_W, SLOT, IN_SLOT(hit.failed), 0);
        emit_throw(emitter, ir_text(ERROR_READ_FAULT), true);
    } else if (flags & MAY_END_HIT) {
        emit_branch_number(assembler, BPF_JEQ, R0, 0, fine);
        emit_ignore_hit(emitter);
    }
    place_label(assembler, fine);
}

static void emit_invocation(struct emitter *emitter, struct address target)
{
    const struct ir_instruction *instruction = emitter->instruction;
    const struct primitive *primitive = instruction->primitive;
    enum machine_register next = R1;
    if (primitive->flags & WITH_CONTEXT)
        emit_load(&emitter->assembler, BPF_DW, next++, STACK, CONTEXT_AT);
    if (primitive->flags & (WITH_HIT | MAY_FAIL))
        emit_move(&emitter->assembler, next++, SLOT);
    if (primitive_result(primitive) == 's')
        emit_address(emitter, next++, target);
    for (unsigned i = 0; i < instruction->operand_count; i++)
        load_value(emitter, next++, instruction->operands[i]);
    emit_call_runtime(&emitter->assembler, arena_printf(emitter->layout->arena, "kernel_%s", primitive->name + 2));
}

/* A program's string literals are often on a page that it has not touched yet. */
static void retry_after_paging_in(struct emitter *emitter, struct address target)
{
    struct assembler *assembler = &emitter->assembler;
    label done = new_label(assembler);
    emit_load(assembler, BPF_W, R1, SLOT, IN_SLOT(hit.failed));
    emit_branch_number(assembler, BPF_JEQ, R1, 0, done);
    emit_move(assembler, R1, SLOT);
    emit_call_runtime(assembler, "page_in");
    emit_invocation(emitter, target);
    place_label(assembler, done);
    assembler->code->sleeps = true;
}

void emit_primitive(struct emitter *emitter)
{
    const struct ir_instruction *instruction = emitter->instruction;
    const struct primitive *primitive = instruction->primitive;
    if (primitive->places == PLACES_EMITTED) {
        emit_in_place(emitter);
        return;
    }
    bool makes_text = primitive_result(primitive) == 's';
    struct address target = makes_text ? text_target(emitter) : (struct address){0};
    emit_invocation(emitter, target);
    if (emitter->options.may_sleep &&
        (primitive->id == PRIMITIVE_read_user || primitive->id == PRIMITIVE_read_user_text))
        retry_after_paging_in(emitter, target);
    check_outcome(emitter, primitive->flags);
    if (makes_text)
        finish_text(emitter, target);
    else
        set_long(emitter, instruction->result, R0);
}
