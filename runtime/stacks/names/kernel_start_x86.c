#include "lib/text.h"
#include "runtime/stacks/names/kernel_start.h"
#include "runtime/stacks/names/places.h"

static const char *const prefixes[] = {
    /* System calls, exceptions and interrupts */
    "entry_SYS", "entry_INT80", "asm_exc_", "asm_sysvec_", "asm_common_interrupt", "asm_spurious_interrupt",
    "asm_int80_", "asm_fred_entrypoint_user", "irq_entries_start", "spurious_entries_start", "error_entry",
    /* Their ways back, where only an NMI can take a sample */
    "syscall_return_via_sysret", "swapgs_restore_regs_", "common_interrupt_return", "native_irq_return_",
    "error_return", "sysret32_from_system_call",
    /* Tasks and CPUs */
    "ret_from_fork", "rewind_stack_and_make_dead", "secondary_startup_64", "common_startup_64", "startup_xen",
    "asm_cpu_bringup_and_idle", NULL};

bool reaches_kernel_start(const struct stack *stack)
{
    if (!stack->frame_count)
        return false;
    struct place *last = (struct place *)stack->frames[stack->frame_count - 1].place;
    const struct code_place *place = &place_with_detail(last, DETAIL_SYMBOL)->known;
    return place->name_count && has_any_prefix(place->names->function, prefixes);
}
