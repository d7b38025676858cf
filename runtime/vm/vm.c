/* The interpreter's life cycle, and its errors. */
#include "lang/diagnostics.h"
#include "runtime/vm/machine.h"
#include "runtime/vm/routine.h"
#include "runtime/vm/terminal.h"

#include <inttypes.h>
#include <unistd.h>

struct vm *vm_create(const struct ir_program *program, const struct vm_options *options)
{
    struct vm *vm = g_new(struct vm, 1);
    *vm = (struct vm){
        .program = program,
        .options = *options,
        .caught = string_retain(empty_string),
        .arena = arena_create(),
        .routines = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)routine_destroy),
        .literals = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)string_release),
        .registers = g_array_new(FALSE, FALSE, sizeof(union value)),
        .calls = g_array_new(FALSE, FALSE, sizeof(struct call)),
        .output = g_string_new(NULL),
        .formatted = g_string_new(NULL),
        .scratch = g_string_new(NULL),
        .warnings = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .commands = g_array_new(FALSE, FALSE, sizeof(pid_t)),
    };
    if (!options->memory_limit)
        vm->options.memory_limit = DEFAULT_MEMORY_LIMIT;
    variables_create(vm);
    return vm;
}

void vm_destroy(struct vm *vm)
{
    if (!vm)
        return;
    vm_flush(vm);
    commands_finish(vm);
    variables_destroy(vm);
    string_release(vm->failure.message);
    string_release(vm->caught);
    string_release(vm->last_stacks);
    string_release(vm->last_stacks_text);
    g_hash_table_unref(vm->routines);
    arena_destroy(vm->arena);
    g_hash_table_unref(vm->literals);
    g_hash_table_unref(vm->warnings);
    g_array_unref(vm->registers);
    g_array_unref(vm->calls);
    g_array_unref(vm->commands);
    g_string_free(vm->output, TRUE);
    g_string_free(vm->formatted, TRUE);
    g_string_free(vm->scratch, TRUE);
    g_free(vm->terminal);
    g_free(vm->last_report);
    g_free(vm);
}

struct vm_status *vm_status(struct vm *vm)
{
    return &vm->status;
}

const struct vm_options *vm_options(const struct vm *vm)
{
    return &vm->options;
}

void vm_observe(struct vm *vm, struct vm_observer *observer)
{
    vm->observer = observer;
}

void vm_interrupt(struct vm *vm)
{
    vm->must_stop = true;
}

void vm_resume(struct vm *vm)
{
    vm->must_stop = false;
}

union value text_value(const char *text)
{
    return (union value){.string = string_create(text, text ? strlen(text) : 0)};
}

bool vm_throw(struct vm *vm, const char *message)
{
    string_release(vm->failure.message);
    vm->failure = (struct failure){.message = text_value(message).string};
    return false;
}

union value vm_fail(struct vm *vm, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    vm_throw(vm, message);
    return NO_VALUE;
}

bool vm_stop(struct vm *vm)
{
    vm_throw(vm, "interrupted");
    vm->failure.is_fatal = true;
    vm->failure.is_silent = vm->status.output_errno;
    return false;
}

/* The limits' errors are fatal because they come from instructions that the compiler takes to be safe. */
bool vm_out_of_memory(struct vm *vm)
{
    size_t limit = vm->options.memory_limit;
    bool is_whole = limit % (1 << 20) == 0;
    vm_fail(vm, "the script's arrays and strings need more than %zu %s; raise the limit with -D MAXMEMORY=KILOBYTES",
            limit >> (is_whole ? 20 : 10), is_whole ? "MB" : "KB");
    vm->failure.is_fatal = true;
    return false;
}

bool vm_string_too_long(struct vm *vm)
{
    vm_fail(vm, "a string is longer than the limit of %d MB", LONGEST_STRING >> 20);
    vm->failure.is_fatal = true;
    return false;
}

void vm_report_error(struct vm *vm, struct location where, const char *message, const uint64_t *fault_address)
{
    vm->status.errors++;
    if (vm->options.suppress_errors)
        return;
    vm->status.exit_requested = true;

    g_autoptr(GString) report = g_string_new(NULL);
    struct diagnostics diagnostics = {.text = report};
    if (fault_address)
        report_error(&diagnostics, where, "%s at address 0x%" PRIx64, message, *fault_address);
    else
        report_error(&diagnostics, where, "%s", message);
    if (strcmp(message, ERROR_ACTIONS) == 0 || strcmp(message, ERROR_NESTING) == 0)
        report_help(&diagnostics, "raise the limit with -D %.*s=N", (int)strcspn(message, " "), message);
    /* Hits on other CPUs may fail in the same way before the probes stop. */
    if (g_strcmp0(report->str, vm->last_report) == 0)
        return;
    g_free(vm->last_report);
    vm->last_report = g_strdup(report->str);
    show_message(vm, report);
}
