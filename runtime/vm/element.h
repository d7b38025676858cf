/* The keys and the values that a global holds. A value is 0, "" or an empty aggregate to start with. */
#pragma once

#include "lang/ir/ir.h"
#include "runtime/vm/statistics.h"
#include "runtime/vm/value.h"

#include <string.h>

static inline size_t aggregate_size(const struct ir_global *global)
{
    return sizeof(struct aggregate) + global->histogram.buckets * sizeof(uint64_t);
}

static inline union value element_create(const struct ir_global *global)
{
    if (global->type == TYPE_STRING)
        return (union value){.string = string_retain(empty_string)};
    if (global->type != TYPE_AGGREGATE)
        return (union value){0};
    size_t size = aggregate_size(global);
    return (union value){.aggregate = memset(value_reallocate(NULL, 0, size), 0, size)};
}

static inline void element_assign(const struct ir_global *global, union value *element, union value borrowed)
{
    if (global->type == TYPE_STRING)
        string_assign(&element->string, string_retain(borrowed.string));
    else if (global->type == TYPE_AGGREGATE)
        memcpy(element->aggregate, borrowed.aggregate, aggregate_size(global));
    else
        *element = borrowed;
}

/* Does an IR_STORE, an IR_ADD or an IR_SAMPLE. */
static inline void element_change(const struct ir_global *global, union value *element, enum ir_opcode opcode,
                                  union value operand)
{
    if (opcode == IR_STORE)
        element_assign(global, element, operand);
    else if (opcode == IR_ADD)
        element->number = ir_evaluate(OP_ADD, element->number, operand.number);
    else
        aggregate_sample(element->aggregate, &global->histogram, operand.number);
}

static inline void element_destroy(const struct ir_global *global, union value element)
{
    if (global->type == TYPE_STRING)
        string_release(element.string);
    else if (global->type == TYPE_AGGREGATE)
        value_free(element.aggregate, aggregate_size(global));
}

static inline void keys_copy(const struct ir_global *global, union value *keys, const union value *borrowed)
{
    for (unsigned i = 0; i < global->key_count; i++) {
        keys[i] = borrowed[i];
        if (global->key_types[i] == TYPE_STRING)
            string_retain(keys[i].string);
    }
}

static inline void keys_release(const struct ir_global *global, const union value *keys)
{
    for (unsigned i = 0; i < global->key_count; i++)
        if (global->key_types[i] == TYPE_STRING)
            string_release(keys[i].string);
}
