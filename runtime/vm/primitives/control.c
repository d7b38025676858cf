/* The primitives about the running handler, in user space. */
#include "runtime/vm/machine.h"

USER_PRIMITIVE(exit)
{
    vm->status.exit_requested = true;
    return NO_VALUE;
}

static union value end_hit(struct vm *vm)
{
    vm_throw(vm, "");
    vm->failure.is_fatal = vm->failure.is_silent = true;
    return NO_VALUE;
}

USER_PRIMITIVE(abort)
{
    vm->status.exit_requested = true;
    return end_hit(vm);
}

USER_PRIMITIVE(hook)
{
    return number_value(vm->handler->hook);
}

USER_PRIMITIVE(site_text)
{
    return text_value(
        ir_site_text(vm->handler, vm->site, (enum site_text)MIN((uint64_t)arguments[0].number, SITE_TEXTS)));
}

USER_PRIMITIVE(site_number)
{
    const struct site *site = vm->handler->sites->pdata[vm->site];
    uint64_t index = arguments[0].number;
    return number_value(index < SITE_NUMBERS ? site->numbers[index] : 0);
}

USER_PRIMITIVE(select_site)
{
    FOR_EACH (const struct site *, site, vm->handler->sites)
        if (site->key == arguments[0].number) {
            vm->site = site_index;
            return NO_VALUE;
        }
    return end_hit(vm);
}

USER_PRIMITIVE(context_word)
{
    return vm_fail(vm, ERROR_NO_EVENT);
}
