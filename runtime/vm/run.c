/* The interpreter's loop. Calls take frames from the heap, so the script's recursion never deepens the C stack. */
#include "lang/ir/query.h"
#include "runtime/vm/iterator.h"
#include "runtime/vm/routine.h"

enum {
    MOST_FRAME_VALUES = 16 << 20,   /* in all calls together, whatever MAXNESTING allows */
    MOST_CALLS_IN_ROUND = 10000000, /* functions that each call the next twice need no loop to run for ever */
};

static struct call *top_call(const struct vm *vm)
{
    return &g_array_index(vm->calls, struct call, vm->calls->len - 1);
}

static union value *frame_of(const struct vm *vm, const struct call *call)
{
    return &g_array_index(vm->registers, union value, call->base);
}

static union value *push_call(struct vm *vm, const struct routine *routine, const struct step *caller, uint32_t nesting)
{
    struct call call = {routine, caller, vm->registers->len, nesting};
    g_array_append_val(vm->calls, call);
    g_array_append_vals(vm->registers, routine->frame->data, routine->frame->len);
    empty_string->references += routine->strings->len;
    return frame_of(vm, &call);
}

static void set_register(const struct ir_function *function, union value *frame, int index, union value borrowed)
{
    if (ir_register_type(function, index) == TYPE_STRING)
        string_assign(&frame[index].string, string_retain(borrowed.string));
    else
        frame[index] = borrowed;
}

/* Returns the step that made the call. */
static const struct step *pop_call(struct vm *vm)
{
    struct call call = *top_call(vm);
    union value *frame = frame_of(vm, &call);
    for (guint i = 0; i < call.routine->strings->len; i++)
        string_release(frame[g_array_index(call.routine->strings, int, i)].string);
    for (guint i = 0; i < call.routine->iterators->len; i++)
        iterator_destroy(frame[g_array_index(call.routine->iterators, int, i)].iterator);
    vm->registers->len = call.base;
    vm->calls->len--;
    return call.caller;
}

static inline bool spend_action(struct vm *vm)
{
    if (G_UNLIKELY(vm->must_stop))
        return vm_stop(vm);
    if (G_UNLIKELY(!vm->actions))
        return vm_throw(vm, ERROR_ACTIONS);
    vm->actions--;
    vm->calls_in_round = 0;
    return true;
}

/* Throws if the call is past a limit. */
static bool admit_call(struct vm *vm, const struct ir_function *callee, uint32_t nesting)
{
    if (callee->is_recursive) {
        bool is_too_deep = nesting >= vm->program->limits.nesting || vm->registers->len > MOST_FRAME_VALUES;
        return is_too_deep ? vm_throw(vm, ERROR_NESTING) : spend_action(vm);
    }
    if (vm->must_stop)
        return vm_stop(vm);
    if (!is_in_script(callee->location) || ++vm->calls_in_round <= MOST_CALLS_IN_ROUND)
        return true;
    vm_fail(vm, "functions were called more than the limit of %d times without a loop", MOST_CALLS_IN_ROUND);
    vm->failure.is_fatal = true;
    return false;
}

/* Returns the callee's first step, or NULL if it has thrown. */
static const struct step *enter(struct vm *vm, const struct step *step)
{
    const struct ir_function *callee = step->source->callee;
    struct call caller = *top_call(vm);
    if (!admit_call(vm, callee, caller.nesting))
        return NULL;
    const struct routine *routine = routine_of(vm, callee);
    union value *frame = push_call(vm, routine, step, caller.nesting + callee->is_recursive);
    for (unsigned i = 0; i < step->source->operand_count; i++)
        set_register(callee, frame, (int)i, frame_of(vm, &caller)[step->operands[i]]);
    return routine->steps;
}

/* Returns the step after the call, or NULL at the end of the handler. */
static const struct step *leave(struct vm *vm, const struct step *step)
{
    const struct call *call = top_call(vm);
    const struct step *caller = call->caller;
    if (caller && caller->source->result != NO_REGISTER && step->source->operand_count)
        set_register(call[-1].routine->function, frame_of(vm, call - 1), caller->result, frame_of(vm, call)[step->a]);
    pop_call(vm);
    return caller ? caller + 1 : NULL;
}

static void report_failure(struct vm *vm, struct location where)
{
    struct string *message = string_as_text(vm, vm->failure.message);
    if (!vm->failure.is_silent)
        vm_report_error(vm, where, message->bytes, vm->failure.has_address ? &vm->failure.address : NULL);
    string_release(message);
}

/* Returns the start of the nearest `catch`. If there is none, reports the error and returns NULL. */
static const struct step *unwind(struct vm *vm, const struct step *step)
{
    struct location where = step->source->location;
    while (step && (!step->on_error || vm->failure.is_fatal)) {
        step = pop_call(vm);
        /* The script's own line says more than the library's. */
        if (step && (!where.source || where.source->is_library))
            where = step->source->location;
    }
    if (!step)
        report_failure(vm, where);
    string_assign(&vm->caught, vm->failure.message);
    vm->failure = (struct failure){0};
    return step ? step->on_error : NULL;
}

#define ARITHMETIC(operation)                                                                              \
    case STEP_ARITHMETIC + (operation):                                                                    \
        frame[step->result].number = ir_evaluate(operation, frame[step->a].number, frame[step->b].number); \
        break

#define COMPARISON(operation)                                                     \
    ARITHMETIC(operation);                                                        \
    case STEP_BRANCH + (operation):                                               \
        if (ir_evaluate(operation, frame[step->a].number, frame[step->b].number)) \
            next = step->targets[0];                                              \
        else                                                                      \
            next = step->targets[1];                                              \
        break

/* Runs within one frame. Returns the step that calls, returns or has thrown. */
static const struct step *run_steps(struct vm *vm, const struct step *next, union value *frame)
{
    for (;;) {
        const struct step *step = next++;
        switch ((int)step->code) {
            ARITHMETIC(OP_ADD);
            ARITHMETIC(OP_SUBTRACT);
            ARITHMETIC(OP_MULTIPLY);
            ARITHMETIC(OP_DIVIDE);
            ARITHMETIC(OP_MODULO);
            ARITHMETIC(OP_AND);
            ARITHMETIC(OP_OR);
            ARITHMETIC(OP_XOR);
            ARITHMETIC(OP_SHIFT_LEFT);
            ARITHMETIC(OP_SHIFT_RIGHT);
            COMPARISON(OP_EQUAL);
            COMPARISON(OP_NOT_EQUAL);
            COMPARISON(OP_LESS);
            COMPARISON(OP_LESS_EQUAL);
            COMPARISON(OP_GREATER);
            COMPARISON(OP_GREATER_EQUAL);
        case STEP_JUMP:
            next = step->targets[0];
            break;
        case STEP_MOVE_NUMBER:
            frame[step->result] = frame[step->a];
            break;
        case STEP_MOVE_STRING:
            string_assign(&frame[step->result].string, string_retain(frame[step->a].string));
            break;
        case STEP_RELEASE:
            string_assign(&frame[step->result].string, string_retain(empty_string));
            break;
        case STEP_LOAD_NUMBER:
            frame[step->result] = step->variable->scalar;
            break;
        case STEP_LOAD_STRING:
            string_assign(&frame[step->result].string, string_retain(step->variable->scalar.string));
            break;
        case STEP_STORE_STRING:
            string_assign(&step->variable->scalar.string, string_retain(frame[step->a].string));
            break;
        case STEP_STORE_NUMBER:
            step->variable->scalar = frame[step->a];
            break;
        case STEP_ADD_NUMBER: {
            union value before = step->variable->scalar;
            step->variable->scalar.number = ir_evaluate(OP_ADD, before.number, frame[step->a].number);
            frame[step->result] = before;
            break;
        }
        case STEP_TICK:
            if (!spend_action(vm))
                return step;
            break;
        case STEP_NEXT:
            if (vm->must_stop && !vm_stop(vm))
                return step;
            vm->calls_in_round = 0;
            next = step->targets[!iterator_step(&frame[step->a].iterator)];
            break;
        case STEP_OTHER:
            if (!step->run(vm, step, frame))
                return step;
            break;
        default:
            return step;
        }
    }
}

void vm_run(struct vm *vm, const struct ir_handler *handler, unsigned site, const struct ir_function *function,
            const union value *arguments)
{
    vm->handler = handler;
    vm->site = site;
    vm->actions = vm->program->limits.user_actions;
    vm->calls_in_round = 0;
    vm->must_stop = false;
    FOR_EACH (const struct variable *, variable, vm->hit_variables)
        vm_clear(vm, variable->global);

    const struct routine *routine = routine_of(vm, function);
    union value *frame = push_call(vm, routine, NULL, 0);
    for (unsigned i = 0; i < function->parameter_count; i++)
        set_register(function, frame, (int)i, arguments[i]);
    for (const struct step *next = routine->steps; next;) {
        const struct step *step = run_steps(vm, next, frame_of(vm, top_call(vm)));
        if (step->code == STEP_CALL)
            next = enter(vm, step);
        else if (step->code == STEP_RETURN)
            next = leave(vm, step);
        if (vm->failure.message)
            next = unwind(vm, step);
    }
}
