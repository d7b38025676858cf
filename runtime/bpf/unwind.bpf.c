/*
 * Walks up a user stack. Most frames need only quick_frames: a cache gives a pc's place and rule at once, and the stack
 * is read a page at a time. The rest go through the mappings, the file's table and the general step. All state is
 * kept in the slot's `struct walk`, which the verifier does not follow, so it sees each function once.
 */
#include "runtime/bpf/stack.bpf.h"
#include "runtime/bpf/unwind_x86.h"

/* The register that a quick frame is found by. */
enum shortcut {
    SHORTCUT_NONE,
    SHORTCUT_BY_SP = REGISTER_SP,
    SHORTCUT_BY_BP = REGISTER_BP,
};

enum {
    QUICK_FRAMES = 12, /* older verifiers go through the loop once for each */
    ENTRY_OFFSETS = (CACHED_FRAMES - 1) * sizeof(struct cached_frame),
};

_Static_assert(sizeof(struct cached_frame) == 32, "ENTRY_OFFSETS is not a mask");

VERIFIED_ONCE long walk_follows_call(struct walk *walk, __u64 address)
{
    return step_follows_call(walk, address);
}

static __always_inline __u64 cache_key(const struct cursor *cursor)
{
    return 2 * cursor->pc + cursor->is_return;
}

static __always_inline struct cached_frame *cache_entry(struct walk *walk, __u64 offset)
{
    return (struct cached_frame *)opaque((__u64)walk->cache + masked(offset, ENTRY_OFFSETS));
}

/* Two entries side by side can hold a key. The offset of the first. */
static __always_inline __u64 pair_offset(__u64 key)
{
    return ((key ^ key >> 9) & (CACHED_FRAMES - 2)) * sizeof(struct cached_frame);
}

/*
 * The entry for a key, or NULL. It first tries the one that came next last time: the processor can then go on to
 * further frames while this one's return address is still being loaded.
 */
static __always_inline struct cached_frame *next_entry(struct walk *walk, __u64 key)
{
    struct cached_frame *callee = cache_entry(walk, walk->last_cached);
    __u64 tag = key ^ walk->generation, offset = callee->caller;
    if (cache_entry(walk, offset)->tag != tag) {
        offset = pair_offset(key);
        if (cache_entry(walk, offset)->tag != tag)
            offset += sizeof *callee;
        callee->caller = offset;
    }
    walk->last_cached = offset;
    struct cached_frame *entry = cache_entry(walk, offset);
    return entry->tag == tag ? entry : NULL;
}

/* What step_apply_rule does for the common rules, while the cache and the window have all that is needed. */
static __always_inline bool quick_frame(struct walk *walk, struct captured_frame *frame, __u64 *key, __u64 *sp)
{
    struct cursor *cursor = &walk->cursor;
    const struct cached_frame *entry = next_entry(walk, *key);
    if (!entry)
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
        (__u32)rule.offset - 8 <= 0xffff && (bp_below | bx_below) <= 255)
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
    if (cursor->pc % STACK_PAGE == 0 && probes_restore_return(walk))
        return WALK_GOES_ON;
    if (!place)
        return walk->obstacle ?: cursor_ending(cursor);
    if (!walk->stack.frame_count && probes_hide_frame(walk, place))
        return WALK_NO_TABLE;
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
    struct cached_frame *pair = &walk->cache[masked(pair_offset(key) / sizeof *pair, CACHED_FRAMES - 2)];
    struct cached_frame *entry = pair[1].tag == tag ? pair + 1 : pair;
    enum walk_end end = entry->tag == tag ? general_frame(walk, entry) : learn_frame(walk, pair);
    walk->stack.end = end;
    return end != WALK_GOES_ON;
}

/* Appends the frames from the cursor on, and sets the stack's end. */
VERIFIED_ONCE long unwind_frames(struct walk *walk)
{
    if (!walk)
        return 0;
    struct walk *context = walk;
    walk->stack.end = WALK_GOES_ON;
    /* A frame takes at most three rounds: one to undo a probe, one to learn it, and one to take it. */
    bpf_loop(3 * FRAME_CAPACITY + 3, take_frames, &context, 0);
    if (walk->stack.end == WALK_GOES_ON)
        walk->stack.end = WALK_TOO_DEEP;
    return 0;
}
