/* They are known by name, since their number depends on the kernel, the hook and who else is tracing. */
#include "runtime/stacks/names/own_frames.h"

#include "lib/text.h"
#include "runtime/stacks/names/places.h"

#define STACK_TAKER "_kernel_kernel_stack"

void drop_own_frames(struct stack *stack)
{
    static const char *const helpers[] = {"bpf_get_stack", "__bpf_get_stack", "bpf_loop", NULL};
    static const char *const hooks[] = {"bpf_trace_run", "__bpf_trace_", "__traceiter_", "bpf_trampoline_", NULL};
    uint32_t count = 0;
    bool has_program = false, is_ours = false, has_name = false, is_past_hook = false;
    for (; count + 1 < stack->frame_count; count++) {
        struct place *place = place_with_detail((struct place *)stack->frames[count].place, DETAIL_SYMBOL);
        const char *function = place->known.name_count ? place->known.names->function : NULL;
        if (!function && !kernel_origin_hides_programs(place->key.origin))
            break;
        bool is_hook = function && has_any_prefix(function, hooks);
        bool is_program = !is_hook && (!function || !strcmp(place->known.module, "bpf"));
        if (!is_hook && (is_past_hook || !(is_program || has_any_prefix(function, helpers))))
            break;
        if (is_program && !has_program)
            is_ours = !function || strstr(function, STACK_TAKER);
        has_program |= is_program;
        has_name |= function != NULL;
        is_past_hook |= is_hook;
    }
    if (is_ours && has_name) {
        stack->frames += count;
        stack->frame_count -= count;
    }
}
