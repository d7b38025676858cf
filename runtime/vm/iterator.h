/* A foreach loop's elements: chosen, sorted and copied when it starts, so that nothing can change them under it. */
#pragma once

#include "runtime/vm/machine.h"

struct iterator {
    const struct ir_global *global;
    size_t count, taken;
    union value items[]; /* for each element its keys, then its value; an aggregate is not kept alive */
};

/* Takes the elements that have these keys, apart from the wildcards. Ties stay in the order of insertion. */
struct iterator *iterator_create(struct vm *vm, struct variable *variable, const union value *keys, unsigned wildcards,
                                 struct ir_order order, int64_t limit);
void iterator_destroy(struct iterator *iterator);

/* Takes the next element. At the end, frees the iterator and leaves NULL. */
static inline bool iterator_step(struct iterator **iterator)
{
    if (*iterator && (*iterator)->taken++ < (*iterator)->count)
        return true;
    g_clear_pointer(iterator, iterator_destroy);
    return false;
}

/* A column of the element that was taken last; borrowed. */
static inline union value iterator_item(const struct iterator *iterator, unsigned column)
{
    return iterator->items[(iterator->taken - 1) * (iterator->global->key_count + 1) + column];
}
