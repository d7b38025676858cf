#include "runtime/stacks/unwind/go.h"

#include "runtime/stacks/unwind/go_switches.h"

enum {
    GO_OUTERMOST = 1,
    GO_SWITCHES_STACK = 2,
};

/* These start afresh on a thread's own stack, or did not have the flag yet. */
static bool is_outermost(const struct go_function *function)
{
    static const char *const names[] = {"runtime.goexit", "runtime.mcall", "runtime.morestack", NULL};
    return function->flags & GO_OUTERMOST || (function->name && g_strv_contains(names, function->name));
}

static union rule rule_for(const struct go_function *function, int32_t frame_size, int word)
{
    if (frame_size < 0 || frame_size > INT32_MAX - word)
        return rule_of_kind(RULE_UNSUPPORTED);
    /* On x86-64, each function that has a frame links it in. */
    bool has_frame_pointer = frame_size && word == 8;
    union rule linked = rule_by_frame_pointer(RULE_PLAIN, word), rule = rule_from_sp(RULE_PLAIN, frame_size + word);
    if (function->flags & GO_SWITCHES_STACK)
        return has_frame_pointer ? linked : rule_of_kind(RULE_UNSUPPORTED);
    if (has_frame_pointer)
        rule.bp = linked.bp;
    return rule;
}

GArray *go_rows(struct elf_file *file)
{
    GArray *rows = rows_create(0);
    struct go_table table;
    struct go_function function;
    if (!go_table_open(&table, file))
        return rows;
    /* Functions may share their steps, so a small file could hold any number. */
    size_t steps_left = MOST_ROWS;
    for (uint64_t i = 0; i < table.function_count && go_table_function(&table, i, &function); i++) {
        if (go_add_switch_rows(file, &function, rows))
            continue;
        struct go_steps *sizes = &function.frame_sizes;
        bool ends_stack = is_outermost(&function);
        uint64_t offset = 0;
        for (; steps_left && go_steps_next(sizes); offset = sizes->end, steps_left--)
            rows_add(rows, function.entry + offset,
                     ends_stack ? rule_of_kind(RULE_OUTERMOST)
                                : rule_for(&function, sizes->value, (int)table.word_size));
        rows_add(rows, function.entry + offset, rule_of_kind(RULE_NONE));
    }
    return rows;
}
