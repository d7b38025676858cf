/*
 * Takes user stacks. Most frames need only quick_frames: a cache gives a pc's place and rule at once, and the stack
 * is read a page at a time. The rest go through the mappings, the file's table and the general step. All state is
 * kept in the slot's `struct walk`, which the verifier does not follow, so it sees each function once.
 */
#include "runtime/bpf/stack.bpf.h"

long walk_read(struct walk *walk, __u64 address);
long walk_read_code(struct walk *walk, __u64 address);
long walk_follows_call(struct walk *walk, __u64 address);
long walk_table_rule(struct walk *walk, __u64 place);

#include "runtime/bpf/unwind_x86.h"

struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __uint(max_entries, 1 << 15);
    __uint(key_size, sizeof(struct table_key));
    __uint(value_size, sizeof(struct table_node));
} stack_tables SEC(".maps");

/* By the id of the address space. */
struct {
    __uint(type, BPF_MAP_TYPE_LRU_HASH);
    __uint(max_entries, 2048);
    __type(key, __u64);
    __type(value, struct space_state);
} stack_spaces SEC(".maps");

/* The register that a quick frame is found by. */
enum shortcut {
    SHORTCUT_NONE,
    SHORTCUT_BY_SP = REGISTER_SP,
    SHORTCUT_BY_BP = REGISTER_BP,
};

enum {
    QUICK_FRAMES = 12,
};

/* From a little below the address, where saved registers are, to the end of its page. */
VERIFIED_ONCE long walk_fill_window(struct walk *walk, __u64 address)
{
    if (!walk)
        return false;
    __u64 skipped = address & (STACK_PAGE - 1);
    __u64 page = address - skipped;
    skipped = masked(skipped > RED_ZONE ? (skipped - RED_ZONE) & ~7ULL : 0, STACK_PAGE - 1);
    __u64 size = STACK_PAGE - skipped;
    walk->window_start = page + skipped;
    walk->window_words = 0;
    if (bpf_probe_read_user(walk->window, size, (void *)walk->window_start))
        return false;
    walk->window_words = size - walk->cursor.word + 1;
    return true;
}

static __always_inline __u64 window_word(const struct walk *walk, __u64 index)
{
    return *(const __u64 *)opaque((__u64)walk->window + masked(index, STACK_PAGE - 1));
}

VERIFIED_ONCE long walk_read(struct walk *walk, __u64 address)
{
    if (!walk || address < STACK_PAGE)
        return UNKNOWN_WORD;
    if (address - walk->window_start >= walk->window_words)
        walk_fill_window(walk, address);
    __u64 index = address - walk->window_start;
    if (index >= walk->window_words)
        return UNKNOWN_WORD;
    __u64 word = window_word(walk, index);
    return walk->cursor.word == 4 ? (__u32)word : word;
}

VERIFIED_ONCE long walk_read_code(struct walk *walk, __u64 address)
{
    if (!walk || bpf_probe_read_user(&walk->scratch, sizeof walk->scratch, (void *)address))
        return UNKNOWN_WORD;
    return walk->scratch;
}

VERIFIED_ONCE long walk_follows_call(struct walk *walk, __u64 address)
{
    return step_follows_call(walk, address);
}

VERIFIED_ONCE long table_search_node(__u32 file, __u32 index, __u32 offset)
{
    struct table_key key = {file, index};
    const struct table_node *node = bpf_map_lookup_elem(&stack_tables, &key);
    return node ? table_node_rule(node, offset).bits : rule_of_kind(RULE_PENDING).bits;
}

VERIFIED_ONCE long walk_table_rule(struct walk *walk, __u64 place)
{
    if (!walk)
        return 0;
    __u64 offset = place_offset(place);
    union rule rule = rule_of_kind(offset < ~0U ? RULE_BRANCH : RULE_NONE);
    for (int level = 0; level < TABLE_LEVELS && rule.kind == RULE_BRANCH; level++)
        rule.bits = table_search_node(place_file(place), rule.offset, offset);
    return rule.bits;
}

static __always_inline __u64 cache_key(const struct cursor *cursor)
{
    return 2 * cursor->pc + cursor->is_return;
}

/* Two entries side by side can hold a key. */
static __always_inline struct cached_frame *cache_pair(struct walk *walk, __u64 key)
{
    return &walk->cache[masked(key ^ key >> 9, CACHED_FRAMES - 2)];
}

static __always_inline void add_frame(struct walk *walk, __u64 address, __u64 place)
{
    walk->frames[masked(walk->stack.frame_count++, FRAME_CAPACITY - 1)] = (struct captured_frame){address, place};
    walk->hash = stack_mix(walk->hash, place);
    walk->all_places |= place;
}

/* What step_apply_rule does for the common rules, while the cache and the window have all that is needed. */
static __always_inline bool quick_frame(struct walk *walk, struct captured_frame *frame, __u64 *key, __u64 *sp)
{
    struct cursor *cursor = &walk->cursor;
    const struct cached_frame *entry = cache_pair(walk, *key);
    __u64 tag = *key ^ walk->generation;
    if (entry->tag != tag && (++entry)->tag != tag)
        return false;
    __u64 at = *sp;
    if (entry->shortcut != SHORTCUT_BY_SP) {
        if (entry->shortcut != SHORTCUT_BY_BP || cursor->bp < at)
            return false;
        at = cursor->bp;
        walk->all_places |= entry->place;
    }
    at += entry->size;
    __u64 index = at - walk->window_start;
    if (index >= walk->window_words)
        return false;
    if (entry->bp_below) {
        if (index < entry->bp_below)
            return false;
        cursor->bp = window_word(walk, index - entry->bp_below);
    }
    if (entry->bx_below)
        cursor->bx_at = at - entry->bx_below;
    cursor->last_kind = entry->kind;
    *frame = (struct captured_frame){*key >> 1, entry->place};
    *key = 2 * window_word(walk, index) + 1;
    *sp = at + 8;
    walk->hash = stack_mix(walk->hash, frame->place);
    return true;
}

/* False if the next frame needs the general step. */
VERIFIED_ONCE long quick_frames(struct walk *walk)
{
    if (!walk || walk->stack.frame_count + QUICK_FRAMES > stack_settings.max_frames)
        return false;
    struct cursor *cursor = &walk->cursor;
    struct captured_frame *frames = &walk->frames[masked(walk->stack.frame_count, FRAME_CAPACITY - 1)];
    __u64 key = cache_key(cursor), sp = cursor->sp, count = 0;
#pragma nounroll
    while (count < QUICK_FRAMES && quick_frame(walk, &frames[count], &key, &sp))
        count++;
    if (!count)
        return false;
    walk->stack.frame_count += count;
    cursor->pc = key >> 1;
    cursor->sp = sp;
    cursor->is_return = true;
    cursor->has_registers = false;
    return count == QUICK_FRAMES;
}

/* How many bytes below the return address a register is saved; over 255 if that is of no use. */
static __always_inline __u32 distance_below(__s8 saved)
{
    return saved == SAVED_NOWHERE ? 0 : -4 * saved - 8;
}

VERIFIED_ONCE long choose_shortcut(struct walk *walk, struct cached_frame *entry)
{
    if (!walk || !entry)
        return 0;
    union rule rule = entry->rule;
    __u32 bp_below = distance_below(rule.bp), bx_below = distance_below(rule.bx);
    entry->size = rule.offset - 8;
    entry->bp_below = bp_below;
    entry->bx_below = bx_below;
    entry->kind = rule.kind;
    entry->shortcut = SHORTCUT_NONE;
    if (walk->cursor.word == 8 && (rule.kind == RULE_PLAIN || rule.kind == RULE_FRAME_POINTER) && !rule.saves_by_bp &&
        rule.offset >= 8 && (bp_below | bx_below) <= 255)
        entry->shortcut = rule.base;
    return 0;
}

VERIFIED_ONCE long guess_rule(struct walk *walk, long is_stub)
{
    return walk ? step_guess_rule(walk, is_stub).bits : 0;
}

VERIFIED_ONCE long register_value(struct walk *walk, __u32 number)
{
    return walk ? step_register(walk, number & 15) : UNKNOWN_WORD;
}

VERIFIED_ONCE long apply_rule(struct walk *walk, __u64 bits, __u64 base, __u64 link)
{
    return walk ? step_apply_rule(walk, (union rule){.bits = bits}, base, link) : WALK_UNREADABLE;
}

/* Takes the frame at the cursor, which `entry` describes. */
static __always_inline enum walk_end general_frame(struct walk *walk, struct cached_frame *entry)
{
    if (walk->stack.frame_count >= stack_settings.max_frames)
        return WALK_TOO_DEEP;
    union rule rule = entry->rule;
    __u64 place = entry->place;
    if (rule.kind <= RULE_FRAME_POINTER) {
        rule.bits = guess_rule(walk, rule.kind == RULE_STUB);
        place = place_by_guess(place, rule);
        /* At a call, that holds for good, even if a JIT puts other code there. */
        if (rule.kind == RULE_FRAME_POINTER && entry->rule.kind == RULE_NONE && !walk->cursor.has_registers) {
            entry->rule = rule;
            choose_shortcut(walk, entry);
        }
    }
    add_frame(walk, walk->cursor.pc, place);
    enum walk_end end = rule_ending(rule);
    if (end != WALK_GOES_ON)
        return end;
    __u64 base = register_value(walk, rule.base);
    return apply_rule(walk, rule.bits, base, rule.kind == RULE_LINKED ? register_value(walk, rule.link) : 0);
}

/* Brings the cursor's frame into its pair of entries, unless a probe had hidden the real pc. */
static __always_inline enum walk_end learn_frame(struct walk *walk, struct cached_frame *pair)
{
    struct cursor *cursor = &walk->cursor;
    __u64 place = mapping_place(walk, cursor->pc - cursor->is_return);
    /* The return trampoline starts its mapping, so the byte before it can be anywhere. */
    if ((place & PLACE_ANONYMOUS || cursor->pc % STACK_PAGE == 0) && unwind_real_pc(walk))
        return WALK_GOES_ON;
    if (!place)
        return cursor_ending(cursor);
    place = place_after(place, cursor->is_return);
    /* A rule outlives a change of the mappings. */
    struct cached_frame *entry = pair + 1;
    if (entry->place != place)
        entry = pair;
    if (entry->place != place) {
        union rule rule = place & PLACE_ANONYMOUS ? rule_of_kind(RULE_NONE) : step_find_rule(walk, &place);
        if (rule.kind == RULE_PENDING)
            return WALK_NO_TABLE;
        if (step_was_misled(walk, rule))
            return WALK_NO_RULE;
        pair[1] = pair[0];
        entry->place = place;
        entry->rule = rule;
        choose_shortcut(walk, entry);
    }
    entry->tag = cache_key(cursor) ^ walk->generation;
    return WALK_GOES_ON;
}

static long take_frames(__u64 round __attribute__((unused)), struct walk **context)
{
    struct walk *walk = *context;
    if (quick_frames(walk))
        return 0;
    __u64 key = cache_key(&walk->cursor), tag = key ^ walk->generation;
    struct cached_frame *pair = cache_pair(walk, key), *entry = pair[1].tag == tag ? pair + 1 : pair;
    enum walk_end end = entry->tag == tag ? general_frame(walk, entry) : learn_frame(walk, pair);
    walk->stack.end = end;
    return end != WALK_GOES_ON;
}

static __always_inline void clear_frames(struct walk *walk, enum record_kind kind)
{
    walk->hash = STACK_SEED;
    walk->all_places = 0;
    walk->stack.record.kind = kind;
    walk->stack.space = walk->stack.time = walk->stack.era = 0;
    walk->stack.frame_count = 0;
    walk->stack.end = WALK_WHOLE;
}

/* NULL if the task never runs in user mode, or has no memory any more. `is_leaving` takes the pending `ret` first. */
static __always_inline struct walk *start_walk(struct hit *hit, bool is_leaving)
{
    struct walk *walk = hit ? walk_of_slot(hit->slot) : NULL;
    if (!walk || !mapping_enter(walk))
        return NULL;
    void *registers = (void *)bpf_task_pt_regs(bpf_get_current_task_btf());
    bpf_probe_read_kernel(walk->cursor.registers, sizeof walk->cursor.registers, registers);
    cursor_start(&walk->cursor);
    walk->window_words = 0;
    if (is_leaving)
        cursor_return(&walk->cursor, walk_read(walk, walk->cursor.sp));
    return walk->cursor.pc ? walk : NULL;
}

/* Says whose anonymous memory the frames are in, and when. Returns the space's mode. */
VERIFIED_ONCE long date_stack(struct walk *walk)
{
    if (!walk)
        return SPACE_UNKNOWN;
    __u64 space = walk->space;
    const struct space_state *known = bpf_map_lookup_elem(&stack_spaces, &space);
    __u32 mode = known ? known->mode : SPACE_UNKNOWN;
    walk->stack.era = known ? known->map_size : 0;
    walk->stack.space = space;
    if (mode != SPACE_TIMELESS)
        walk->stack.time = time_bucket(bpf_ktime_get_ns());
    return mode;
}

static __always_inline long publish_unfinished(struct walk *walk, struct text *result)
{
    walk->stack.end = WALK_GOES_ON;
    walk->stack.id = ((__u64)walk->stack.record.slot << 40 | ++walk->provisional_count) * 2 * (STACK_SEED | 1);
    return stack_publish(walk, result);
}

/* False if there is no stack. */
static __always_inline bool walk_up(struct walk *walk)
{
    struct walk *context = walk;
    clear_frames(walk, RECORD_USER_STACK);
    /* For a moment, exec leaves the old program's registers with the new one's memory. */
    if (!walk_fill_window(walk, walk->cursor.sp) && cursor_in_exec(&walk->cursor))
        return false;
    /* A frame takes at most three rounds: one to undo a probe, one to learn it, and one to take it. */
    bpf_loop(3 * FRAME_CAPACITY + 3, take_frames, &context, 0);
    if (walk->stack.end == WALK_GOES_ON)
        walk->stack.end = WALK_TOO_DEEP;
    return true;
}

VERIFIED_ONCE long kernel_unwind_user(struct hit *hit, struct text *result, long is_leaving)
{
    if (!result)
        return 0;
    struct walk *walk = start_walk(hit, is_leaving);
    if (!walk || !walk_up(walk))
        return no_stack(result);
    struct stack_record *stack = &walk->stack;

    /* Frame pointers may have misled us in anonymous code that user space has rules for, so it starts over. */
    long mode = walk->all_places & PLACE_ANONYMOUS ? date_stack(walk) : SPACE_TIMELESS;
    bool starts_over = mode == SPACE_UNKNOWN || mode == SPACE_COPIED;
    if (starts_over) {
        cursor_start(&walk->cursor);
        unwind_real_pc(walk);
    }
    if ((starts_over || stack->end == WALK_NO_TABLE) && unwind_send_copy(walk)) {
        if (starts_over)
            stack->frame_count = 0;
        return publish_unfinished(walk, result);
    }
    stack->id = stack_id(walk->hash, stack);
    return stack_publish(walk, result);
}

/* Makes a stack of one frame at any address, of code or data. */
VERIFIED_ONCE long take_one_frame(struct walk *walk, __u64 address, __u32 kind)
{
    if (!walk)
        return 0;
    clear_frames(walk, kind);
    __u64 place = walk->facts.mm ? mapping_place(walk, address) : 0;
    if (!place && walk->facts.mm && mapping_find(walk, address) && mapping_describe(walk))
        place = walk->facts.found.region.origin + 2 * address;
    add_frame(walk, address, place);
    if (place & PLACE_ANONYMOUS && date_stack(walk) == SPACE_UNKNOWN)
        unwind_send_state(walk);
    if (!place || kind == RECORD_SIGHTING)
        walk->hash = stack_mix(walk->hash, address);
    walk->stack.id = stack_id(walk->hash, &walk->stack);
    return 0;
}

VERIFIED_ONCE long kernel_user_frame(struct hit *hit, struct text *result, __u64 address)
{
    struct walk *walk = hit ? walk_of_slot(hit->slot) : NULL;
    if (!walk)
        return 0;
    if (!mapping_enter(walk))
        walk->facts.mm = 0;
    take_one_frame(walk, address, RECORD_USER_STACK);
    return stack_publish(walk, result);
}

static __always_inline long sighted(struct walk *walk, __u64 address, long remembers)
{
    if (remembers) {
        take_one_frame(walk, address, RECORD_SIGHTING);
        stack_publish(walk, NULL);
    }
    return address;
}

VERIFIED_ONCE long kernel_user_pc(struct hit *hit, long remembers, long is_leaving)
{
    struct walk *walk = start_walk(hit, is_leaving);
    return walk ? sighted(walk, walk->cursor.pc, remembers) : 0;
}

VERIFIED_ONCE long kernel_user_pc_at(struct hit *hit, long remembers, long is_leaving, __u64 depth)
{
    struct walk *walk = start_walk(hit, is_leaving);
    if (!walk || !walk_up(walk))
        return 0;
    if (depth >= walk->stack.frame_count) {
        /* That makes user space load the table, for the next hit. */
        if (walk->stack.end == WALK_NO_TABLE && unwind_send_copy(walk))
            publish_unfinished(walk, NULL);
        return 0;
    }
    return sighted(walk, walk->frames[masked(depth, FRAME_CAPACITY - 1)].address, remembers);
}
