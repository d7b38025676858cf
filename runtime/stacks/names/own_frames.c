/* They are known by name, since their number depends on the kernel, the hook and who else is tracing. */
#include "runtime/stacks/names/own_frames.h"

#include "lib/text.h"
#include "runtime/stacks/names/places.h"

#define STACK_TAKER "_kernel_kernel_stack"
#define TRAMPOLINE "bpf_trampoline_"

static struct place *place_of(const struct frame *frame)
{
    return place_with_detail((struct place *)frame->place, DETAIL_SYMBOL);
}

static const char *function_of(const struct frame *frame)
{
    const struct code_place *place = &place_of(frame)->known;
    return place->name_count ? place->names->function : NULL;
}

/* For a probe on its return, a function's first instruction calls a trampoline, which calls the rest of it. */
static bool is_detour(const struct frame *frame)
{
    const char *function = function_of(frame);
    return function && g_str_has_prefix(function, TRAMPOLINE) && function_of(frame - 1) &&
           function_of(frame - 1) == function_of(frame + 1);
}

static uint32_t without_detours(struct frame *frames, uint32_t count)
{
    uint32_t kept = 0;
    for (uint32_t i = 0; i < count; i++) {
        if (i && i + 1 < count && is_detour(&frames[i]))
            i++;
        else
            frames[kept++] = frames[i];
    }
    return kept;
}

void drop_own_frames(struct stack *stack, struct frame *frames)
{
    static const char *const helpers[] = {"bpf_get_stack", "__bpf_get_stack", "bpf_loop", NULL};
    static const char *const hooks[] = {"bpf_trace_run", "__bpf_trace_", "__traceiter_", TRAMPOLINE, NULL};
    uint32_t count = 0;
    bool has_program = false, is_ours = false, has_name = false, is_past_hook = false;
    for (; count + 1 < stack->frame_count; count++) {
        struct place *place = place_of(&frames[count]);
        const char *function = function_of(&frames[count]);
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
    if (!is_ours || !has_name)
        count = 0;
    stack->frames = frames + count;
    stack->frame_count = without_detours(frames + count, stack->frame_count - count);
}
