/*
 * Gets hold of the files that the kernel numbers, and gives it their unwind tables. A file is accepted only if the
 * kernel, shown a mapping of it, finds the identity that it announced. Hold the store's lock.
 */
#pragma once

#include "runtime/stacks/capture/inspector.h"
#include "runtime/stacks/capture/process.h"
#include "runtime/stacks/unwind/table.h"

/* Descriptors, all borrowed. */
struct file_maps {
    struct inspector inspector;
    int numbers, tables;
};

struct files *files_create(struct raw_stacks *raw, struct file_maps maps, const struct debug_search *search);
void files_destroy(struct files *files);

/* These return the file's number, or 0. */
uint32_t files_hold_mapped(struct files *files, const struct code_mapping *mapping);
uint32_t files_hold_path(struct files *files, const char *path);
uint32_t files_hold_program(struct files *files, pid_t thread);
uint32_t files_hold_vdso(struct files *files);

/* False if the file is not held yet. */
bool files_match(struct files *files, const struct file_record *record);
/* Gives the number a file in any case: one with no bytes, if it has gone. */
void files_catch(struct files *files, const struct file_record *record);

/* Builds it if need be, and gives it to the kernel. NULL for an unknown number. */
const struct unwind_table *files_table(struct files *files, uint32_t number);

/* The files held so far never leave. */
void files_keep_all(struct files *files);
/*
 * After a marking has begun: takes the numbers of surplus idle files from the kernel, which will announce any that it
 * meets again. If true, its caches must be flushed too.
 */
bool files_dismiss(struct files *files);
void files_let_go(struct files *files);
