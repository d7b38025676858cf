/*
 * What a run leaves behind besides its output: --export, --every, --annotate, --record, and --diff.
 *
 * An export holds what is in its array after the end probes, plus all that the interpreter deleted from it.
 */
#pragma once

#include "lib/output_file.h"
#include "runtime/export/run.h"
#include "runtime/vm/vm.h"

struct export_options {
    const char *const *paths;     /* --export; each of these lists ends with NULL, or is NULL */
    const char *const *functions; /* --annotate */
    const char *const *labels;    /* --label NAME=VALUE */
    const char *array;            /* --export-array NAME, NAME:count or NAME:sum; or NULL */
    const char *record;           /* --record, or NULL */
    unsigned every_seconds;       /* --every, or 0 */
    FILE *output;                 /* for annotations and the table of --diff */
    struct file_owner owner;      /* of the files written */
};

struct export_source {
    const struct ir_program *program;
    struct vm *vm;
    struct stacks *stacks;
    const struct invocation *invocation; /* of a live run */
    struct recording *replayed;          /* or else this, which is loaded into the vm and the stacks */
};

/*
 * Before any probe runs: checks the paths and chooses the array. With no option set and nothing to replay, it and
 * the calls below do nothing. Both arguments are copied; what they point to must outlive the exporter.
 */
struct exporter *export_create(const struct export_options *options, const struct export_source *source,
                               GError **error);
/* Before vm_destroy. */
void export_destroy(struct exporter *exporter);

/* `losses` is the run's report of them so far, one to a line, or "". A replay passes recording_losses(). */

/* Every `every_seconds`, after kernel_snapshot. */
bool export_interval(struct exporter *exporter, const char *losses, GError **error);
/* Marks the stacks of deleted elements that are still to be exported or recorded. */
void export_mark_stacks(struct exporter *exporter);
/* After kernel_stop. */
void export_before_end(struct exporter *exporter, const char *losses);
/* After the end or error probes and vm_flush. */
bool export_after_end(struct exporter *exporter, GError **error);

/* --diff: prints the table for two recordings, and writes each of `paths` as a differential flame graph. */
bool export_diff(const char *before, const char *after, const struct export_options *options, GError **error);
