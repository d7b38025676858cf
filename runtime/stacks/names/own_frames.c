/* They are known by name, since their number depends on the kernel, the hook and who else is tracing. */
#include "runtime/stacks/names/own_frames.h"

#include "runtime/stacks/names/places.h"

#define STACK_TAKER "_kernel_kernel_stack"

static bool is_plumbing(const char *function)
{
    static const char *const prefixes[] = {"bpf_get_stack", "__bpf_get_stack", "bpf_trace_run",
                                           "__bpf_trace_",  "__traceiter_",    "bpf_loop"};
    for (size_t i = 0; i < G_N_ELEMENTS(prefixes); i++)
        if (g_str_has_prefix(function, prefixes[i]))
            return true;
    return false;
}

void drop_own_frames(struct stack *stack)
{
    uint32_t count = 0;
    bool has_program = false, is_ours = false, has_name = false;
    for (; count + 1 < stack->frame_count; count++) {
        const struct code_place *place =
            &place_with_detail((struct place *)stack->frames[count].place, DETAIL_SYMBOL)->known;
        /* A program has no name once it is unloaded, or if the kernel is set to hide it. */
        const char *function = place->name_count ? place->names->function : NULL;
        bool is_program = !function || !strcmp(place->module, "bpf");
        if (!is_program && !is_plumbing(function))
            break;
        if (is_program && !has_program)
            is_ours = !function || g_str_has_suffix(function, STACK_TAKER);
        has_program |= is_program;
        has_name |= function != NULL;
    }
    if (is_ours && has_name) {
        stack->frames += count;
        stack->frame_count -= count;
    }
}
