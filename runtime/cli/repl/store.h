/* The globals' values between inputs, by name, with the stacks that they hold. */
#pragma once

#include "runtime/vm/vm.h"

struct stored_global {
    struct ir_global shape; /* its name, types and histogram */
    GArray *cells;          /* of union value: each element's keys, then its value */
};

struct store *store_create(void);
void store_destroy(struct store *store);

struct stacks *store_stacks(struct store *store);
/* Of struct stored_global, and so of struct ir_global. */
const GPtrArray *store_globals(const struct store *store);
/* NULL if nothing has been put in it yet. */
const struct stored_global *store_find(const struct store *store, const char *name);
void store_forget(struct store *store, const char *name);
/* Whether any element has a stack as this key; the value is the column after the keys. */
bool stored_column_has_stacks(const struct stored_global *global, unsigned column);
bool store_has_stacks(const struct store *store, const char *name);

/*
 * Before vm_create: gives aggregates a log histogram, so that one can be asked for afterwards; in the kernel, where
 * that is dear, only scalars. Fails if the program wants a histogram that the stored samples were not put into.
 */
bool store_prepare(const struct store *store, struct ir_program *program, GError **error);

/*
 * Each copies one global, and the stacks in it, between the store and an interpreter that uses `stacks`. Stored
 * stacks cannot join those that a kernel is capturing.
 */
void store_load(struct store *store, const struct ir_global *global, struct vm *vm, struct stacks *stacks);
void store_save(struct store *store, const struct ir_global *global, struct vm *vm, struct stacks *stacks);

/* Whether the program has an instruction that changes the global. */
bool program_writes(const struct ir_program *program, const struct ir_global *global);
