/* Taking stacks, as the interpreter sees it. Its handlers belong to no event, so they have no stack of their own. */
#include "runtime/stacks/raw.h"
#include "runtime/vm/primitive.h"

static union value single_frame(struct vm *vm, int64_t address, bool in_kernel)
{
    struct stacks *stacks = vm_options(vm)->stacks;
    uint64_t id = raw_stacks_single(stacks_raw(stacks), (uint64_t)address, in_kernel);
    return (union value){.string = string_from_stack(stacks_final_id(stacks, id))};
}

USER_PRIMITIVE(unwind_user)
{
    return text_value("");
}

USER_PRIMITIVE(user_addresses)
{
    return text_value("");
}

USER_PRIMITIVE(kernel_stack)
{
    return text_value("");
}

USER_PRIMITIVE(kernel_stack_from)
{
    return text_value("");
}

USER_PRIMITIVE(user_pc)
{
    return number_value(0);
}

USER_PRIMITIVE(user_frame)
{
    return single_frame(vm, arguments[0].number, false);
}

USER_PRIMITIVE(kernel_frame)
{
    return single_frame(vm, arguments[0].number, true);
}

USER_PRIMITIVE(user_pc_at)
{
    return number_value(0);
}

USER_PRIMITIVE(frame_address)
{
    uint64_t id, index = (uint64_t)arguments[1].number;
    if (!arguments[0].string->length || !string_stack_at(arguments[0].string, 0, &id))
        return number_value(0);
    const struct stack *stack = stacks_get(vm_options(vm)->stacks, id);
    return number_value(index < stack->frame_count ? (int64_t)stack->frames[index].address : 0);
}
