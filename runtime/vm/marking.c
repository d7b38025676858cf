/* Tells the stack store which stacks and addresses the script still holds. */
#include "lang/bpf/abi.h"
#include "lib/list.h"
#include "runtime/stacks/raw.h"
#include "runtime/vm/machine.h"

static void mark_value(struct raw_stacks *raw, enum type type, union value value)
{
    if (type == TYPE_LONG)
        raw_stacks_mark_address(raw, (uint64_t)value.number);
    if (type != TYPE_STRING)
        return;
    for (size_t offset = 0; offset < value.string->length;) {
        const char *text = value.string->bytes + offset;
        uint64_t id;
        if (string_stack_at(value.string, offset, &id)) {
            raw_stacks_get(raw, id);
            offset += STACK_TOKEN_SIZE;
            continue;
        }
        for (const char *hex = text; (hex = strstr(hex, "0x")); hex += 2)
            raw_stacks_mark_address(raw, g_ascii_strtoull(hex, NULL, 16));
        offset += MAX(strlen(text), 1);
    }
}

void vm_mark_keys(struct vm *vm, const struct ir_global *global, const union value *keys)
{
    for (unsigned i = 0; i < global->key_count; i++)
        mark_value(stacks_raw(vm->options.stacks), global->key_types[i], keys[i]);
}

struct marker {
    struct vm *vm;
    const struct ir_global *global;
};

static void mark_element(void *context, const union value *keys, union value value)
{
    const struct marker *marker = context;
    vm_mark_keys(marker->vm, marker->global, keys);
    mark_value(stacks_raw(marker->vm->options.stacks), marker->global->type, value);
}

/* Reading a global in the kernel asks the store for the ids that it has there, and so marks those too. */
void vm_mark_globals(struct vm *vm)
{
    FOR_EACH (const struct ir_global *, global, vm->program->globals)
        if (global->class != CLASS_HIT && global->type >= TYPE_LONG)
            vm_each(vm, global, mark_element, &(struct marker){vm, global});
}
