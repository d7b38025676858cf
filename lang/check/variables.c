/* Locals, globals and elements of arrays. Each use tells something of a global: its keys, and what it holds. */
#include "lang/check/checker.h"

void scope_init(struct checker *checker, struct scope *scope, struct body *body)
{
    body->locals = arena_list(checker->arena);
    *scope =
        (struct scope){.body = body, .names = name_table_create(checker->arena), .retyped = arena_list(checker->arena)};
}

void enter_branch(struct scope *scope)
{
    scope->branches++;
    g_ptr_array_add(scope->retyped, NULL);
}

/* After the branch, such a variable may point to either type, so it needs a cast. */
void leave_branch(struct scope *scope)
{
    scope->branches--;
    for (struct variable *variable; (variable = g_ptr_array_remove_index(scope->retyped, scope->retyped->len - 1));)
        variable->pointee = (struct pointee){0};
}

struct variable *add_local(struct checker *checker, const char *name, struct location where)
{
    struct variable *local = ARENA_NEW(checker->arena, struct variable, 1);
    *local = (struct variable){.name = name, .first_use = where, .file = checker->expansions};
    g_ptr_array_add(checker->scope->body->locals, local);
    if (name)
        g_hash_table_insert(checker->scope->names, (char *)name, local);
    return local;
}

struct variable *global_variable(struct checker *checker, struct global_declaration *declaration)
{
    if (declaration->variable)
        return declaration->variable;
    struct variable *variable = declaration->variable = ARENA_NEW(checker->arena, struct variable, 1);
    struct global *global = ARENA_NEW(checker->arena, struct global, 1);
    *variable = (struct variable){.name = declaration->name, .file = declaration->file, .global = global};
    *global = (struct global){.declaration = declaration,
                              .unique_name = index_unique_name(checker->index, declaration),
                              .writers = arena_list(checker->arena)};
    const struct node *initial = declaration->initial;
    if (initial) {
        bool is_text = initial->kind == NODE_STRING;
        global->initial = is_text ? ir_text(initial->text) : ir_number(initial->number);
        global->shape_use = global->value_use = initial->location;
        variable->type = (struct inferred){.type = is_text ? TYPE_STRING : TYPE_LONG, .reason = initial->location};
    }
    g_ptr_array_add(checker->script->globals, variable);
    index_use(checker->index, declaration->file);
    return variable;
}

static const char *shape_name(struct checker *checker, unsigned key_count)
{
    return key_count ? arena_printf(checker->arena, "an array with %u key%s", key_count, key_count > 1 ? "s" : "")
                     : "a scalar";
}

bool set_shape(struct checker *checker, struct variable *array, unsigned key_count, struct location where)
{
    struct global *global = array->global;
    if (key_count > MAX_KEYS) {
        check_error(checker, where, "an array can have at most %d keys", MAX_KEYS);
        return false;
    }
    if (key_count == 0 && (global->declaration->size || global->declaration->wraps)) {
        check_error(checker, where, "'%s' is an array, so it needs keys", array->name);
        report_note(checker->diagnostics, global->declaration->extent, "it is declared as one here");
        return false;
    }
    if (!global->shape_use.source) {
        global->shape_use = where;
        global->key_count = key_count;
    } else if (global->key_count != key_count) {
        check_error(checker, where, "'%s' is used here as %s", array->name, shape_name(checker, key_count));
        report_note(checker->diagnostics, global->shape_use, "but here as %s", shape_name(checker, global->key_count));
    }
    return global->key_count == key_count;
}

void note_contents(struct checker *checker, struct variable *variable, bool is_aggregate, struct location where)
{
    struct global *global = variable->global;
    struct location *same = is_aggregate ? &global->aggregate_use : &global->value_use;
    const struct location *other = is_aggregate ? &global->value_use : &global->aggregate_use;
    if (other->source) {
        check_error(checker, where, "'%s' is used here as %s", variable->name,
                    is_aggregate ? "an aggregate" : "a plain value");
        report_note(checker->diagnostics, *other, "but here as %s", is_aggregate ? "a plain value" : "an aggregate");
        report_help(checker->diagnostics, "an aggregate takes values by <<<, and is read by @count, @sum, @avg, @min, "
                                          "@max, @variance, @hist_log or @hist_linear");
    } else if (!same->source) {
        *same = where;
    }
}

static void note_write(struct checker *checker, struct variable *variable, struct location where)
{
    if (checker->scope->in_condition)
        check_error(checker, where, "a probe's condition cannot change a variable");
    GPtrArray *writers = variable->global->writers;
    struct callee *callee = checker->scope->callee;
    if (callee && (writers->len == 0 || writers->pdata[writers->len - 1] != callee))
        g_ptr_array_add(writers, callee);
    const struct iteration *iteration = variable->global->iteration;
    if (iteration && iteration->scope == checker->scope) {
        check_error(checker, where, "'%s' cannot change inside a foreach over it", variable->name);
        report_note(checker->diagnostics, iteration->location, "the foreach is here");
    }
}

static void note_use(struct variable *variable, unsigned use, struct location where)
{
    variable->is_read |= (use & USE_READ) != 0;
    variable->is_written |= (use & USE_WRITE) != 0;
    if (!variable->first_use.source)
        variable->first_use = where;
}

static struct term *check_global(struct checker *checker, struct global_declaration *declaration,
                                 const struct node *keys, unsigned use, struct location where)
{
    struct variable *variable = global_variable(checker, declaration);
    struct term *term = term_local(checker, variable, where);
    term->kind = TERM_GLOBAL;
    note_use(variable, use, where);
    if ((keys || !(use & USE_SLICE)) && !set_shape(checker, variable, keys ? keys->count : 0, where))
        return wrong_term(checker, where);
    if (!(use & USE_ANY))
        note_contents(checker, variable, use & USE_AGGREGATE, where);
    if (use & (USE_WRITE | USE_DELETE))
        note_write(checker, variable, where);
    for (unsigned i = 0; keys && i < keys->count; i++) {
        const struct node *key = keys->children[i];
        if (key->kind == NODE_WILDCARD && (use & USE_SLICE))
            term_append(checker, term, term_create(checker, TERM_WILDCARD, TYPE_VOID, key->location));
        else
            term_append(checker, term,
                        unify(checker, check_value(checker, key), &variable->global->key_types[i], "that key of",
                              variable->name));
    }
    return term;
}

static struct term *refuse_local(struct checker *checker, const struct node *name, const char *what)
{
    if (index_global(checker->index, name->text, name->file))
        return wrong(checker, name->location, "the parameter '%s' hides the global, and cannot be %s", name->text,
                     what);
    check_error(checker, name->location, ERROR_NOT_GLOBAL, name->text, what);
    struct guess guess = {.written = name->text};
    if (!checker->diagnostics->is_muted)
        guess_offer_all(&guess, checker->index->parsed[NAME_GLOBAL]);
    if (!guess_report(&guess, checker->diagnostics))
        report_help(checker->diagnostics, "write 'global %s' outside the probes and functions", name->text);
    return wrong_term(checker, name->location);
}

/* A parameter hides a global of the same name. */
static struct global_declaration *find_global(struct checker *checker, const struct node *name)
{
    if (checker->scope->callee && g_hash_table_contains(checker->scope->names, name->text))
        return NULL;
    return index_global(checker->index, name->text, name->file);
}

struct term *check_element(struct checker *checker, const struct node *array, const struct node *keys, unsigned use)
{
    struct global_declaration *declaration = find_global(checker, array);
    if (declaration)
        return check_global(checker, declaration, keys, use, array->location);
    struct term *refusal = refuse_local(checker, array, "an array");
    for (unsigned i = 0; keys && i < keys->count; i++)
        if (keys->children[i]->kind != NODE_WILDCARD)
            check_value(checker, keys->children[i]);
    return refusal;
}

static struct term *check_local(struct checker *checker, const struct node *name, unsigned use)
{
    struct scope *scope = checker->scope;
    if (use & USE_AGGREGATE)
        return refuse_local(checker, name, "an aggregate");
    if (scope->in_condition && name->file != checker->expansions)
        return refuse_local(checker, name, "a variable in a probe's condition");
    struct variable *local = g_hash_table_lookup(scope->names, name->text);
    if (!local) {
        local = add_local(checker, name->text, name->location);
        local->file = name->file;
        if (scope->site && !((use & USE_REPLACE) && scope->branches == 0))
            define_local(checker, local, name->location);
    }
    note_use(local, use, name->location);
    return term_local(checker, local, name->location);
}

static bool is_target(const struct node *node)
{
    while (node->kind == NODE_INDEX)
        node = node->children[0];
    return node->kind == NODE_TARGET || node->kind == NODE_MEMBER ||
           (node->kind == NODE_OPERATOR && (strcmp(node->text, "@cast") == 0 || strcmp(node->text, "@var") == 0));
}

struct term *check_place(struct checker *checker, const struct node *node, unsigned use)
{
    if (node->kind == NODE_INDEX && node->children[0]->kind == NODE_NAME) {
        struct term *element = check_element(checker, node->children[0], node->children[1], use);
        element->location = node->location;
        return element;
    }
    if (node->kind == NODE_NAME) {
        struct global_declaration *declaration = find_global(checker, node);
        return declaration ? check_global(checker, declaration, NULL, use, node->location)
                           : check_local(checker, node, use);
    }
    if ((use & USE_WRITE) && is_target(node))
        return wrong(checker, node->location,
                     "a script cannot change the traced program or the kernel: there is no guru mode");
    return wrong(checker, node->location, "this must be a variable or an element of an array");
}
