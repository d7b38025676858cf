/* One array as weighted stacks with printable names: what every format is written from. */
#pragma once

#include "runtime/export/columns.h"
#include "runtime/export/ledger.h"
#include "runtime/export/run.h"

/* The flame graph page knows these numbers. */
enum function_kind {
    FUNCTION_USER,
    FUNCTION_KERNEL,
    FUNCTION_JIT,
    FUNCTION_INLINED,
    FUNCTION_UNNAMED,
    FUNCTION_LABEL, /* another key, or a note such as "[truncated]" */
};

/* All text in a profile is valid UTF-8 without control characters. What is not known is "". */
struct profile_function {
    const char *name, *module, *file;
    enum function_kind kind;
    uint32_t index;
};

struct profile_location {
    const struct code_place *place; /* NULL for a frame that is only text */
    uint64_t address;
    uint32_t index, function_count;
    const struct profile_function *functions[]; /* as the place's names, innermost first; at least one */
};

struct profile_label {
    const char *name, *text;
};

struct profile_sample {
    uint64_t count, weight;
    const struct profile_location **locations; /* outermost first, beginning with one for each label */
    const struct profile_label *labels;
    uint32_t location_count, label_count;
};

struct profile {
    struct arena *arena;
    const struct run *run;
    const char *array;
    const char *unit; /* "samples", "nanoseconds", "bytes", ... or "units" */
    bool has_counts;  /* apart from the weights */
    GPtrArray *functions, *locations;
    GArray *samples;
    uint64_t total;
    size_t negative; /* elements left out for a negative weight */
};

#define NEGATIVE_WEIGHTS "elements of '%s' left out for their negative weight: %zu"

struct profile_source {
    const struct ledger *ledger;
    const struct columns *columns;
    bool weigh_by_count;
    struct stacks *stacks;
    const struct run *run;
};

/* The stacks and the run must outlive it. */
struct profile *profile_create(const struct profile_source *source, GError **error);
void profile_destroy(struct profile *profile);

/* "cpu.stp: ./app" */
char *profile_title(const struct profile *profile);
/* The run's losses, and what the profile leaves out: printable lines. */
GStrv profile_losses(const struct profile *profile);
