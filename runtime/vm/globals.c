/* Global scalars and arrays, whether the interpreter holds them or the kernel does. */
#include "runtime/vm/machine.h"

void variables_create(struct vm *vm)
{
    const struct ir_program *program = vm->program;
    vm->variables = g_new0(struct variable, program->globals->len);
    vm->hit_variables = g_ptr_array_new();
    FOR_EACH (const struct ir_global *, global, program->globals) {
        struct variable *variable = &vm->variables[global->index];
        variable->global = global;
        variable->capacity = global->capacity ? global->capacity
                             : global->wraps  ? program->limits.map_entries
                                              : UINT64_MAX;
        table_init(&variable->table, global);
        if (global->initial.kind == VALUE_TEXT)
            variable->scalar = text_value(global->initial.text);
        else if (global->initial.kind == VALUE_NUMBER)
            variable->scalar.number = global->initial.number;
        else
            variable->scalar = element_create(global);
        if (global->class == CLASS_HIT)
            g_ptr_array_add(vm->hit_variables, variable);
    }
}

static struct table *settled_table(struct variable *variable)
{
    if (variable->backlog.count)
        backlog_settle(&variable->backlog, &variable->table);
    return &variable->table;
}

static struct row *find_row(struct variable *variable, const union value *keys)
{
    const struct table *table = settled_table(variable);
    return table_find(table, keys, table_hash(table, keys));
}

void variables_destroy(struct vm *vm)
{
    FOR_EACH (const struct ir_global *, global, vm->program->globals) {
        struct variable *variable = &vm->variables[global->index];
        element_destroy(global, variable->scalar);
        table_clear(settled_table(variable));
        g_free(variable->backlog.changes);
    }
    g_free(vm->variables);
    g_ptr_array_unref(vm->hit_variables);
}

static void announce_removal(struct vm *vm, const struct variable *variable, const union value *keys, union value value)
{
    if (vm->observer && vm->observer->removing)
        vm->observer->removing(vm->observer, variable->global, keys, value);
}

static void remove_row(struct vm *vm, struct variable *variable, struct row *row)
{
    announce_removal(vm, variable, row->keys, row->value);
    if (variable->is_in_kernel)
        vm->kernel->remove(vm->kernel, variable->global, row->keys);
    table_remove(&variable->table, row);
}

union value *variable_find(struct variable *variable, const union value *keys)
{
    if (!variable->global->key_count)
        return &variable->scalar;
    struct row *row = find_row(variable, keys);
    return row ? &row->value : NULL;
}

union value *vm_element(struct vm *vm, const struct ir_global *global, const union value *keys)
{
    struct variable *variable = &vm->variables[global->index];
    if (!global->key_count)
        return &variable->scalar;
    struct table *table = settled_table(variable);
    uint32_t hash = table_hash(table, keys);
    if (table->count >= variable->capacity && !table_find(table, keys, hash)) {
        if (!global->wraps || !table->count)
            return NULL;
        remove_row(vm, variable, table_next(table, NULL));
    }
    struct row *row = table_obtain(table, keys, hash, vm->options.memory_limit);
    return row ? &row->value : NULL;
}

static union value *element_or_throw(struct vm *vm, const struct variable *variable, const union value *keys)
{
    union value *element = vm_element(vm, variable->global, keys);
    if (!element && variable->table.count >= variable->capacity)
        vm_throw(vm, ERROR_ARRAY_FULL);
    else if (!element)
        vm_out_of_memory(vm);
    return element;
}

bool variable_load(struct vm *vm, struct variable *variable, const union value *keys, union value *value)
{
    if (variable->is_in_kernel)
        return vm->kernel->load(vm->kernel, variable->global, keys, value);
    const union value *element = variable_find(variable, keys);
    if (!element)
        return false;
    *value = *element;
    if (variable->global->type == TYPE_STRING)
        string_retain(value->string);
    return true;
}

bool variable_add(struct vm *vm, struct variable *variable, const union value *keys, int64_t amount, int64_t *before)
{
    if (variable->is_in_kernel)
        return vm->kernel->add(vm->kernel, variable->global, keys, amount, before) || vm_throw(vm, ERROR_ARRAY_FULL);
    union value *element = element_or_throw(vm, variable, keys);
    if (!element)
        return false;
    *before = element->number;
    element->number = ir_evaluate(OP_ADD, element->number, amount);
    return true;
}

static bool change_in_kernel(struct vm *vm, struct variable *variable, const union value *keys, enum ir_opcode opcode,
                             union value operand)
{
    const struct ir_global *global = variable->global;
    if (opcode == IR_STORE)
        return vm->kernel->store(vm->kernel, global, keys, operand) || vm_throw(vm, ERROR_ARRAY_FULL);
    if (opcode == IR_ADD)
        return variable_add(vm, variable, keys, operand.number, &(int64_t){0});
    union value copy = element_create(global), loaded;
    if (variable_load(vm, variable, keys, &loaded))
        element_assign(global, &copy, loaded);
    element_change(global, &copy, opcode, operand);
    bool is_stored = change_in_kernel(vm, variable, keys, IR_STORE, copy);
    element_destroy(global, copy);
    return is_stored;
}

bool variable_change(struct vm *vm, struct variable *variable, const union value *keys, enum ir_opcode opcode,
                     union value operand)
{
    if (variable->is_in_kernel)
        return change_in_kernel(vm, variable, keys, opcode, operand);
    if (backlog_suits(&variable->table, variable->capacity) && value_memory <= vm->options.memory_limit) {
        backlog_add(&variable->backlog, &variable->table, opcode, keys, operand);
        return true;
    }
    union value *element = element_or_throw(vm, variable, keys);
    if (element)
        element_change(variable->global, element, opcode, operand);
    return element;
}

/* The kernel's own limits hold for what comes from it. A walk of its map may give a key twice. */
static void copy_element(void *context, const union value *keys, union value value)
{
    struct table *table = &((struct variable *)context)->table;
    element_assign(table->global, &table_obtain(table, keys, table_hash(table, keys), SIZE_MAX)->value, value);
}

struct table *variable_open(struct vm *vm, struct variable *variable)
{
    if (variable->is_in_kernel)
        vm->kernel->each(vm->kernel, variable->global, copy_element, variable);
    return settled_table(variable);
}

void variable_close(struct variable *variable)
{
    if (variable->is_in_kernel)
        table_clear(&variable->table);
}

/* Visits one element, if it is there. */
static bool visit_element(struct vm *vm, struct variable *variable, const union value *keys, element_visitor *visit,
                          void *context)
{
    union value value;
    if (!variable_load(vm, variable, keys, &value))
        return false;
    if (visit && (variable->global->type != TYPE_AGGREGATE || value.aggregate->count))
        visit(context, keys, value);
    if (variable->global->type == TYPE_STRING)
        string_release(value.string);
    return true;
}

bool variable_contains(struct vm *vm, struct variable *variable, const union value *keys, unsigned wildcards)
{
    if (!wildcards)
        return visit_element(vm, variable, keys, NULL, NULL);
    const struct table *table = variable_open(vm, variable);
    const struct row *row = table_next(table, NULL);
    while (row && !table_row_matches(table, row, keys, wildcards))
        row = table_next(table, row);
    variable_close(variable);
    return row;
}

static void clear_variable(struct variable *variable)
{
    element_destroy(variable->global, variable->scalar);
    variable->scalar = element_create(variable->global);
    table_clear(settled_table(variable));
}

struct visit {
    struct vm *vm;
    struct variable *variable;
};

static void announce_visited(void *context, const union value *keys, union value value)
{
    const struct visit *visit = context;
    announce_removal(visit->vm, visit->variable, keys, value);
}

static void delete_element(struct vm *vm, struct variable *variable, const union value *keys)
{
    if (variable->global->key_count && !variable->is_in_kernel) {
        struct row *row = find_row(variable, keys);
        if (row)
            remove_row(vm, variable, row);
        return;
    }
    if (vm->observer)
        visit_element(vm, variable, keys, announce_visited, &(struct visit){vm, variable});
    if (variable->is_in_kernel)
        vm->kernel->remove(vm->kernel, variable->global, keys);
    else
        clear_variable(variable);
}

void variable_delete(struct vm *vm, struct variable *variable, const union value *keys, unsigned wildcards)
{
    if (!wildcards) {
        delete_element(vm, variable, keys);
        return;
    }
    struct table *table = variable_open(vm, variable);
    bool is_whole = wildcards + 1 == 1U << variable->global->key_count && !variable->is_in_kernel;
    for (struct row *row = NULL; (row = table_next(table, row));)
        if (is_whole)
            announce_removal(vm, variable, row->keys, row->value);
        else if (table_row_matches(table, row, keys, wildcards))
            remove_row(vm, variable, row);
    if (is_whole || !table->count)
        table_clear(table);
    variable_close(variable);
}

void vm_each(struct vm *vm, const struct ir_global *global, element_visitor *visit, void *context)
{
    struct variable *variable = &vm->variables[global->index];
    if (!global->key_count) {
        visit_element(vm, variable, NULL, visit, context);
        return;
    }
    const struct table *table = variable_open(vm, variable);
    for (const struct row *row = NULL; (row = table_next(table, row));)
        visit(context, row->keys, row->value);
    variable_close(variable);
}

void vm_clear(struct vm *vm, const struct ir_global *global)
{
    clear_variable(&vm->variables[global->index]);
}

static void store_visited(void *context, const union value *keys, union value value)
{
    const struct visit *visit = context;
    const struct ir_global *global = visit->variable->global;
    if (!visit->vm->kernel->store(visit->vm->kernel, global, keys, value))
        vm_report_error(visit->vm, global->location, ERROR_ARRAY_FULL, NULL);
}

static void assign_visited(void *context, const union value *keys G_GNUC_UNUSED, union value value)
{
    struct variable *variable = context;
    element_assign(variable->global, &variable->scalar, value);
}

void vm_use_kernel(struct vm *vm, struct vm_kernel *kernel)
{
    if (kernel)
        vm->kernel = kernel;
    FOR_EACH (const struct ir_global *, global, vm->program->globals) {
        struct variable *variable = &vm->variables[global->index];
        if (global->class != CLASS_KERNEL || variable->is_in_kernel == (kernel != NULL))
            continue;
        if (kernel) {
            vm_each(vm, global, store_visited, &(struct visit){vm, variable});
            clear_variable(variable);
        } else if (global->key_count) {
            variable_open(vm, variable);
        } else {
            visit_element(vm, variable, NULL, assign_visited, variable);
        }
        variable->is_in_kernel = kernel != NULL;
    }
}
