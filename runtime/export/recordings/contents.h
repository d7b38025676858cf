/* A recording in memory, checked: what the replay and --diff read. */
#pragma once

#include "runtime/export/columns.h"
#include "runtime/export/ledger.h"
#include "runtime/export/recording.h"
#include "runtime/export/recordings/database.h"
#include "runtime/export/recordings/words.h"

struct recorded_global {
    struct ir_global global; /* its index is in the recording's list */
    struct columns columns;
    GPtrArray *elements; /* each is an array of union value: the keys, then the value */
    struct ledger *weights[STAGE_COUNT];
};

struct recorded_answers {
    GArray *values; /* of union value; or NULL */
    guint next;
};

struct recording {
    struct arena *arena;
    const char *path;
    struct run run;
    GPtrArray *globals;   /* of struct recorded_global */
    GPtrArray *stacks;    /* of struct stack */
    GPtrArray *addresses; /* of struct frame: bare addresses, and what they stood for */
    struct recorded_answers answers[PRIMITIVE_COUNT];
};

/* The error does not name the file. */
struct recording *recording_parse(row_source *read_rows, const void *bytes, size_t size, GError **error);

/* The recording must outlive `stacks`. */
void recording_load_stacks(const struct recording *recording, struct stacks *stacks);
/* NULL if there is none. */
const struct recorded_global *recording_find_global(const struct recording *recording, const char *name);
bool recording_load_global(const struct recorded_global *recorded, struct vm *vm, const struct ir_global *global,
                           GError **error);
/* Replaces a primitive's result with what the recorded end probes were told. */
void recording_answer(struct recording *recording, const struct primitive *primitive, union value *result);
