#include "runtime/export/restore.h"

#include "runtime/vm/table.h"

bool globals_have_same_types(const struct ir_global *a, const struct ir_global *b)
{
    return a->type == b->type && a->key_count == b->key_count &&
           memcmp(a->key_types, b->key_types, a->key_count * sizeof a->key_types[0]) == 0;
}

bool histograms_are_equal(const struct histogram *a, const struct histogram *b)
{
    return a->kind == b->kind && a->buckets == b->buckets &&
           (a->kind != HISTOGRAM_LINEAR || (a->low == b->low && a->step == b->step));
}

bool restore_element(struct vm *vm, const struct ir_global *global, const union value *cells)
{
    union value *element = vm_element(vm, global, cells);
    if (element)
        element_assign(global, element, cells[global->key_count]);
    return element;
}
