/* The interpreter's state, and what its files offer each other. */
#pragma once

#include "runtime/vm/backlog.h"
#include "runtime/vm/primitive.h"

#include <signal.h>

enum {
    LONGEST_STRING = 64 << 20,
    DEFAULT_MEMORY_LIMIT = 768 << 20,
};

#define ERROR_NO_EVENT "this needs a kernel event, which a begin, end or interval timer probe does not have"

struct variable {
    const struct ir_global *global;
    bool is_in_kernel;
    uint64_t capacity;
    union value scalar;
    struct table table; /* up to date only while the backlog is empty */
    struct backlog backlog;
};

struct failure {
    struct string *message; /* NULL if nothing has been thrown */
    bool is_fatal;          /* no `catch` takes it */
    bool is_silent;         /* it only ends the hit */
    bool has_address;
    uint64_t address;
};

/* The task that a handler takes for the current one; zeros for stacktap itself. */
struct visited {
    pid_t process, thread;
    uint64_t task;
};

struct vm {
    const struct ir_program *program;
    struct vm_options options;
    struct vm_status status;
    struct variable *variables; /* by the global's index */
    GPtrArray *hit_variables;
    struct vm_kernel *kernel; /* the last that was given, even once the globals have moved back */
    struct vm_observer *observer;

    /* The running handler. */
    const struct ir_handler *handler;
    unsigned site;
    struct visited visited;
    uint64_t actions;        /* left */
    uint32_t calls_in_round; /* of the script's functions, since a loop last went round */
    volatile sig_atomic_t must_stop;
    struct failure failure;
    struct string *caught;
    struct arena *arena;  /* for the routines' steps */
    GHashTable *routines; /* by their ir_function */
    GHashTable *literals; /* of struct string, by the address of their text in the IR */
    GArray *registers, *calls;

    GString *output, *formatted, *scratch;
    struct echo {
        GString *held; /* NULL outside one */
        uint64_t held_prints, dropped_prints;
    } echo;
    struct terminal *terminal; /* made when first needed */
    GHashTable *warnings;      /* that have been shown */
    char *last_report;
    struct string *last_stacks, *last_stacks_text;
    GArray *commands; /* the pids of system()'s shells */
};

/* vm.c. These return false. */
bool vm_throw(struct vm *vm, const char *message);
bool vm_out_of_memory(struct vm *vm);
bool vm_stop(struct vm *vm); /* answers must_stop */
bool vm_string_too_long(struct vm *vm);

/* Arrays stop growing at the limit. Strings and loops get a little more, so that full arrays can still be reported. */
static inline bool vm_check_memory(struct vm *vm)
{
    return value_memory - value_memory / 5 <= vm->options.memory_limit || vm_out_of_memory(vm);
}

/* Throws if a new string of this length would be past a limit. */
static inline bool vm_check_length(struct vm *vm, size_t length)
{
    return length <= LONGEST_STRING ? vm_check_memory(vm) : vm_string_too_long(vm);
}

/* globals.c. Keys and values are borrowed; `wildcards` has a bit for each key. Those that return false have thrown. */
void variables_create(struct vm *vm);
void variables_destroy(struct vm *vm);
/* The caller owns a string; an aggregate is valid until the next call. False, and nothing thrown, if it is absent. */
bool variable_load(struct vm *vm, struct variable *variable, const union value *keys, union value *value);
/* As element_change. */
bool variable_change(struct vm *vm, struct variable *variable, const union value *keys, enum ir_opcode opcode,
                     union value operand);
bool variable_add(struct vm *vm, struct variable *variable, const union value *keys, int64_t amount, int64_t *before);
bool variable_contains(struct vm *vm, struct variable *variable, const union value *keys, unsigned wildcards);
void variable_delete(struct vm *vm, struct variable *variable, const union value *keys, unsigned wildcards);
/* An element that is not in the kernel, or NULL. */
union value *variable_find(struct variable *variable, const union value *keys);
/* The array's elements. Those of one in the kernel are a copy, which lasts until variable_close. */
struct table *variable_open(struct vm *vm, struct variable *variable);
void variable_close(struct variable *variable);

/* tokens.c */
/* The text that a string stands for. The caller owns it. */
struct string *string_as_text(struct vm *vm, struct string *string);
/* Negative, 0 or positive. Stacks go by their text, but are equal only if their frames are. */
int string_compare(struct vm *vm, struct string *a, struct string *b);

/* print.c */
/* sprintf. NULL if it has thrown. */
struct string *format_string(struct vm *vm, const struct format *format, const union value *operands);
/* Writes the message to stderr, after what has been printed. */
void show_message(struct vm *vm, GString *message);

/* commands.c: gives the commands that system() started a moment to finish. */
void commands_finish(struct vm *vm);
