#include "runtime/stacks/capture/finish.h"

#include "runtime/stacks/names/jitdump.h"
#include "runtime/stacks/unwind/cfi.h"

#include <unistd.h>

struct piece {
    uint64_t address;
    size_t offset, size;
};

struct walk {
    struct cursor cursor;
    const struct sample *sample;
    const struct finisher *finisher;
};

static long walk_read(struct walk *walk, __u64 address);
static long walk_read_code(struct walk *walk, __u64 address);
static long walk_follows_call(struct walk *walk, __u64 address);
static long walk_thread_pointer(struct walk *walk);
static long walk_table_rule(struct walk *walk, __u64 place);

#include "runtime/bpf/unwind_x86.h"

struct sample *sample_create(void)
{
    struct sample *sample = g_new0(struct sample, 1);
    sample->regions = g_array_new(FALSE, FALSE, sizeof(struct region));
    sample->returns = g_array_new(FALSE, FALSE, sizeof(struct return_record));
    sample->pieces = g_array_new(FALSE, FALSE, sizeof(struct piece));
    sample->memory = g_byte_array_new();
    return sample;
}

void sample_destroy(struct sample *sample)
{
    g_array_unref(sample->regions);
    g_array_unref(sample->returns);
    g_array_unref(sample->pieces);
    g_byte_array_unref(sample->memory);
    g_free(sample);
}

void sample_add(struct sample *sample, const struct record *record, size_t size)
{
    if (record->kind == RECORD_STATE) {
        sample->state = *(const struct state_record *)record;
        if (sample->state.has_new_regions)
            g_array_set_size(sample->regions, 0);
        g_array_set_size(sample->returns, 0);
        g_array_set_size(sample->pieces, 0);
        g_byte_array_set_size(sample->memory, 0);
    } else if (record->kind == RECORD_REGION) {
        g_array_append_vals(sample->regions, &((const struct region_record *)record)->region, 1);
    } else if (record->kind == RECORD_RETURN) {
        g_array_append_vals(sample->returns, record, 1);
    } else {
        const struct memory_record *memory = (const struct memory_record *)record;
        struct piece piece = {memory->address, sample->memory->len, size - sizeof *memory};
        g_array_append_val(sample->pieces, piece);
        g_byte_array_append(sample->memory, (const uint8_t *)(memory + 1), piece.size);
    }
}

static long walk_read(struct walk *walk, __u64 address)
{
    const struct sample *sample = walk->sample;
    for (size_t i = 0; i < sample->pieces->len; i++) {
        const struct piece *piece = &g_array_index(sample->pieces, struct piece, i);
        struct reader reader = reader_over(sample->memory->data + piece->offset, piece->size);
        reader_bytes(&reader, address - piece->address);
        uint64_t word = reader_unsigned(&reader, walk->cursor.word);
        if (!reader.failed)
            return (long)word;
    }
    return UNKNOWN_WORD;
}

static const struct region *region_of(const struct sample *sample, uint64_t address)
{
    for (size_t i = 0; i < sample->regions->len; i++) {
        const struct region *region = &g_array_index(sample->regions, struct region, i);
        if (address >= region->start && address < region->end)
            return region;
    }
    return NULL;
}

static struct space *space_of(const struct walk *walk)
{
    return walk->finisher->find_space(walk->finisher->context, &walk->sample->state);
}

/* 0 outside all code. */
static uint64_t place_of(const struct walk *walk, uint64_t address)
{
    const struct region *region = region_of(walk->sample, address);
    if (!region)
        return 0;
    uint64_t origin = region->origin;
    if (origin == PLACE_ANONYMOUS)
        origin = text_copy_origin(&space_of(walk)->text_copy, walk->finisher->raw, walk->finisher->files,
                                  (pid_t)walk->sample->state.thread, region);
    return origin + 2 * address;
}

/* As the file has it, and so without breakpoints. */
static long file_code(const struct walk *walk, uint64_t address)
{
    uint64_t place = place_of(walk, address);
    if (!place)
        return 0; /* data, and so no call */
    const struct numbered_file *file =
        g_hash_table_lookup(walk->finisher->raw->files, GUINT_TO_POINTER(place_file(place)));
    int descriptor = file ? held_file_open(&file->held, NULL) : -1;
    if (descriptor < 0)
        return UNKNOWN_WORD;
    long code;
    if (pread(descriptor, &code, sizeof code, (off_t)place_offset(place)) != sizeof code)
        code = UNKNOWN_WORD;
    close(descriptor);
    return code;
}

static long walk_read_code(struct walk *walk, __u64 address)
{
    const struct state_record *state = &walk->sample->state;
    return address == state->cursor.pc && state->code ? (long)state->code : file_code(walk, address);
}

static long walk_follows_call(struct walk *walk, __u64 address)
{
    return step_follows_call(walk, address);
}

/* A copy has nothing of what it leads to. */
static long walk_thread_pointer(struct walk *walk G_GNUC_UNUSED)
{
    return UNKNOWN_WORD;
}

static long walk_table_rule(struct walk *walk, __u64 place)
{
    const struct unwind_table *table = files_table(walk->finisher->files, place_file(place));
    return (long)(table ? unwind_table_rule(table, place_offset(place)) : rule_of_kind(RULE_NO_FILE)).bits;
}

static union rule jit_rule(const struct walk *walk)
{
    const struct state_record *state = &walk->sample->state;
    struct space *space = space_of(walk);
    uint64_t address = walk->cursor.pc - walk->cursor.is_return;
    const struct jit_code *code = space->dump ? jitdump_find(space->dump, address, state->time, state->time) : NULL;
    if (!code)
        return rule_of_kind(RULE_NONE);
    struct cfi_section section = {.word = walk->cursor.word};
    section.bytes = jitdump_eh_frame(space->dump, code, &section.address);
    g_autoptr(GArray) rows = cfi_rows(&section);
    union rule rule = row_at(rows, rows_find(rows, address))->rule;
    space->has_unwind_data |= rule.kind != RULE_NONE;
    return rule;
}

/* The return address that a probe has taken from one of the `count` words from `at` on, or NULL. */
static const struct return_record *probed_return(const struct walk *walk, uint64_t at, uint64_t count)
{
    const GArray *returns = walk->sample->returns;
    for (size_t i = 0; i < returns->len; i++)
        if (g_array_index(returns, struct return_record, i).at - at < count * walk->cursor.word)
            return &g_array_index(returns, struct return_record, i);
    return NULL;
}

/* Puts back the real pc, if it is at the return trampoline or in the copy of a probed instruction. */
static void undo_probe(struct walk *walk)
{
    struct cursor *cursor = &walk->cursor;
    const struct probe_state *probes = &walk->sample->state.probes;
    if (probes->slot && cursor->pc - probes->slot < PROBE_SLOT_BYTES) {
        cursor->pc += probes->address - probes->slot;
    } else if (cursor->pc % STACK_PAGE == 0 && !place_file(place_of(walk, cursor->pc))) {
        const struct return_record *probed = probed_return(walk, cursor->sp - cursor->word, 1);
        if (probed)
            cursor->pc = probed->address;
    }
}

/* For a thread that was interrupted in one of the kernel's trampolines: goes on to where that returns. */
static void leave_trampoline(struct walk *walk)
{
    struct cursor *cursor = &walk->cursor;
    const struct region *region = region_of(walk->sample, cursor->pc);
    if (!region || region->origin != PLACE_ANONYMOUS || region->end - region->start != STACK_PAGE ||
        cursor->pc - region->start >= TRAMPOLINE_BYTES)
        return;
    __u64 code = walk->sample->state.code, at = cursor->sp;
    for (; pop_length(code); code >>= 8 * pop_length(code))
        at += cursor->word;
    bool is_leaving = (__u8)code == CODE_RET;
    const struct return_record *probed =
        is_leaving ? probed_return(walk, at, 1) : probed_return(walk, cursor->sp - cursor->word, TRAMPOLINE_PUSHES + 1);
    if (!probed && !is_leaving)
        return;
    cursor->pc = probed ? probed->address : (__u64)walk_read(walk, at);
    cursor->sp = (probed ? probed->at : at) + cursor->word;
    cursor->is_return = true;
    cursor->has_registers = false;
}

static enum walk_end take_frame(struct walk *walk, GArray *frames)
{
    struct cursor *cursor = &walk->cursor;
    undo_probe(walk);
    struct captured_frame frame = {cursor->pc, place_of(walk, cursor->pc - cursor->is_return)};
    if (!frame.place)
        return cursor_ending(cursor);
    if (frames->len >= walk->finisher->max_frames)
        return WALK_TOO_DEEP;
    frame.place = place_after(frame.place, cursor->is_return);
    union rule rule = frame.place & PLACE_ANONYMOUS ? jit_rule(walk) : step_find_rule(walk, &frame.place);
    if (step_was_misled(walk, rule))
        return WALK_NO_RULE;
    if (rule.kind <= RULE_FRAME_POINTER) {
        rule = step_guess_rule(walk, rule.kind == RULE_STUB);
        frame.place = place_by_guess(frame.place, rule);
    }
    g_array_append_val(frames, frame);
    enum walk_end end = rule_ending(rule);
    if (end != WALK_GOES_ON)
        return end;
    __u64 base = step_register(walk, rule.base);
    return step_apply_rule(walk, rule, base, rule.kind == RULE_LINKED ? step_register(walk, rule.link) : 0);
}

static enum walk_end take_frames(struct walk walk, GArray *frames)
{
    enum walk_end end = WALK_GOES_ON;
    while (end == WALK_GOES_ON)
        end = take_frame(&walk, frames);
    return end;
}

/*
 * A thread that is one byte past a probe has either just hit the breakpoint, or has run a probed instruction of one
 * byte, such as a push. Nothing says which, but only the true pc leads to callers.
 */
static bool take_frames_from_breakpoint(struct walk walk, GArray *frames)
{
    if (!follows_breakpoint(walk.sample->state.code_before) ||
        (__u8)file_code(&walk, --walk.cursor.pc) == CODE_BREAKPOINT)
        return false;
    enum walk_end end = take_frames(walk, frames);
    if (frames->len > 1 && end == WALK_WHOLE)
        return true;
    g_array_set_size(frames, 0);
    return false;
}

static enum walk_end take_rest(struct walk walk, GArray *frames)
{
    if (!frames->len && walk.sample->state.probes.record) {
        if (take_frames_from_breakpoint(walk, frames))
            return WALK_WHOLE;
        leave_trampoline(&walk);
    }
    return take_frames(walk, frames);
}

enum walk_end sample_finish(const struct sample *sample, const struct finisher *finisher, GArray *frames)
{
    enum walk_end end = take_rest((struct walk){sample->state.cursor, sample, finisher}, frames);
    uint64_t only = sample->state.only_frame;
    if (!only)
        return end;
    struct captured_frame frame = {0};
    if (only <= frames->len)
        frame = g_array_index(frames, struct captured_frame, only - 1);
    frame.place &= ~1ULL; /* it is named as a bare address */
    g_array_append_val(g_array_set_size(frames, 0), frame);
    return WALK_WHOLE;
}
