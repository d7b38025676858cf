/* Making a recording. It is kept in memory until it is saved. */
#pragma once

#include "lib/output_file.h"
#include "runtime/export/columns.h"
#include "runtime/export/ledger.h"
#include "runtime/export/recordings/words.h"
#include "runtime/export/run.h"

struct recorder *recorder_create(struct stacks *stacks, GError **error);
void recorder_destroy(struct recorder *recorder);

void recorder_add_run(struct recorder *recorder, const struct run *run);
/* With its elements as they are now. */
void recorder_add_global(struct recorder *recorder, struct vm *vm, const struct ir_global *global,
                         const struct columns *columns);
void recorder_add_weights(struct recorder *recorder, const struct ledger *ledger, enum stage stage);
/* What a clock or the like told an end probe, so that a replay can tell it the same. */
void recorder_add_answer(struct recorder *recorder, const struct primitive *primitive, union value result);

bool recorder_save(struct recorder *recorder, const char *path, struct file_owner owner, GError **error);
