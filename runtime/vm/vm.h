/* The interpreter: runs user-space handlers and the rest of handed-off ones, and holds the globals. */
#pragma once

#include "lang/ir/ir.h"
#include "runtime/stacks/stacks.h"
#include "runtime/vm/value.h"

#include <stdio.h>
#include <sys/types.h>

struct vm;

/* Keys and value are borrowed. */
typedef void element_visitor(void *context, const union value *keys, union value value);

/* What the interpreter asks of the kernel side. A scalar is an element with no keys. Keys have no wildcards. */
struct vm_kernel {
    /* False if it is absent. The caller releases a string; an aggregate is valid until the next call. */
    bool (*load)(struct vm_kernel *kernel, const struct ir_global *global, const union value *keys, union value *value);
    /* Both are false if the array is full. */
    bool (*store)(struct vm_kernel *kernel, const struct ir_global *global, const union value *keys, union value value);
    bool (*add)(struct vm_kernel *kernel, const struct ir_global *global, const union value *keys, int64_t amount,
                int64_t *before);
    void (*remove)(struct vm_kernel *kernel, const struct ir_global *global, const union value *keys);
    /* Oldest first. */
    void (*each)(struct vm_kernel *kernel, const struct ir_global *global, element_visitor *visit, void *context);
    bool (*in_target_set)(struct vm_kernel *kernel, int64_t pid);
};

/* Each hook may be NULL. */
struct vm_observer {
    /* Before an element is deleted by the script, or dropped by a wrapping array. */
    void (*removing)(struct vm_observer *observer, const struct ir_global *global, const union value *keys,
                     union value value);
    /* After a primitive that has no parameters and is not PURE. To replace a string, release the old one. */
    void (*answered)(struct vm_observer *observer, const struct primitive *primitive, union value *result);
};

struct vm_options {
    FILE *output;
    bool output_is_terminal;
    bool (*switch_output)(void *context, GError **error); /* for switch_file(); or NULL */
    void *switch_context;
    struct stacks *stacks;
    pid_t target;
    bool suppress_errors; /* --suppress-handler-errors: count them, and go on */
    bool hide_warnings;
    size_t memory_limit; /* for arrays and strings, in bytes; 0 for the default */
};

struct vm_status {
    bool exit_requested; /* by exit() or by an error */
    uint64_t errors;     /* uncaught */
    int output_errno;    /* why the output could not be written, or 0 */
};

/* Globals start with their initial values. */
struct vm *vm_create(const struct ir_program *program, const struct vm_options *options);
void vm_destroy(struct vm *vm);
struct vm_status *vm_status(struct vm *vm);
/* Makes the running handler fail at its next loop round. Safe in a signal handler. */
void vm_interrupt(struct vm *vm);
/* Lets handlers run to their end again, after an interrupt or a write that failed. */
void vm_resume(struct vm *vm);
/* Writes out what has been printed. */
void vm_flush(struct vm *vm);

/* NULL for none. */
void vm_observe(struct vm *vm, struct vm_observer *observer);

/* Moves the CLASS_KERNEL globals into the kernel; with NULL, moves them back. `kernel` must outlive all handlers. */
void vm_use_kernel(struct vm *vm, struct vm_kernel *kernel);

/*
 * Runs handler->function, or the callee of one of its IR_HAND_OFFs with the arguments (borrowed) that came with it.
 * An uncaught error goes to vm_report_error.
 */
void vm_run(struct vm *vm, const struct ir_handler *handler, unsigned site, const struct ir_function *function,
            const union value *arguments);
/* Handlers take this thread for the current one, and can read its memory, until both ids are set to 0. */
void vm_visit(struct vm *vm, pid_t process, pid_t thread);
/* Counts an uncaught error and, unless they are suppressed, shows it and requests the exit. */
void vm_report_error(struct vm *vm, struct location where, const char *message, const uint64_t *fault_address);

/* A string from the kernel: stacks get their final ids, and other tokens become text. */
struct string *vm_import_string(struct vm *vm, const char *bytes, size_t length);
/* An IR_PRINT, with its operands' values (borrowed). */
void vm_print(struct vm *vm, const struct ir_instruction *print, const union value *operands);
/*
 * Around a hit that our own output caused. What it prints is left out, unless it ends the run. The second returns how
 * many prints were.
 */
void vm_begin_echo(struct vm *vm);
uint64_t vm_end_echo(struct vm *vm);

/*
 * An element of a global that is not in the kernel, made if need be (0, "" or an empty aggregate) and open to
 * change. NULL if the array is full.
 */
union value *vm_element(struct vm *vm, const struct ir_global *global, const union value *keys);
/* Oldest first. A scalar is one element, or none if it is an empty aggregate. */
void vm_each(struct vm *vm, const struct ir_global *global, element_visitor *visit, void *context);
void vm_clear(struct vm *vm, const struct ir_global *global);

/* Marks the stacks and addresses that these hold (runtime/stacks/raw.h). */
void vm_mark_globals(struct vm *vm);
void vm_mark_keys(struct vm *vm, const struct ir_global *global, const union value *keys);
