/* What the unwinder reads: the stack, a page at a time; code; and the files' tables of rules. */
#include "runtime/bpf/registers_x86.h"
#include "runtime/bpf/stack.bpf.h"

struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __uint(max_entries, 1 << 15);
    __uint(key_size, sizeof(struct table_key));
    __uint(value_size, sizeof(struct table_node));
} stack_tables SEC(".maps");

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

VERIFIED_ONCE long walk_thread_pointer(struct walk *walk)
{
    if (!walk)
        return UNKNOWN_WORD;
    read_task_facts(walk, PEEK_TASK);
    return walk->facts.thread_pointer;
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
