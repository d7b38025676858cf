/* Calls of functions and primitives. A function is checked when it is first called. */
#include "lang/check/checker.h"

enum {
    DEEPEST_NESTED_CHECK = 200, /* below this, a function waits, so that a long chain of calls needs no deep stack */
};

static void annotate(struct checker *checker, struct inferred *type, const struct node *annotation, const char *what,
                     const char *name)
{
    if (annotation)
        unify(checker, term_create(checker, TERM_NUMBER, type_of_letter(annotation->text[0]), annotation->location),
              type, what, name);
}

static void check_body(struct checker *checker, struct callee *callee, unsigned which)
{
    const struct function_definition *definition = callee->definitions->pdata[which];
    struct scope scope, *outer = checker->scope;
    scope_init(checker, &scope, &callee->bodies[which]);
    scope.callee = callee;
    scope.cause = callee->cause;
    checker->scope = &scope;
    for (unsigned i = 0; i < definition->parameters->count; i++) {
        const struct node *parameter = definition->parameters->children[i];
        if (g_hash_table_contains(scope.names, parameter->text))
            check_error(checker, parameter->location, "there is already a parameter named '%s'", parameter->text);
        struct variable *local = add_local(checker, parameter->text, parameter->location);
        local->type.parent = &callee->parameters[i];
        local->is_read = local->is_written = true;
    }
    scope.body->term = check_statement(checker, definition->body);
    warn_of_locals(checker, &scope);
    checker->scope = outer;
    if (!scope.has_next && which + 1 < callee->definitions->len) {
        const struct function_definition *following = callee->definitions->pdata[which + 1];
        report_warning(checker->diagnostics, following->location, "this '%s' is never reached", following->name);
        report_note(checker->diagnostics, definition->location, "this one comes first, and has no 'next'");
    }
}

void check_bodies(struct checker *checker, struct callee *callee)
{
    for (unsigned i = 0; i < callee->definitions->len; i++)
        check_body(checker, callee, i);
}

static struct callee *reach(struct checker *checker, GPtrArray *definitions, struct location call)
{
    struct function_definition *first = definitions->pdata[0];
    if (first->callee)
        return first->callee;
    struct callee *callee = ARENA_NEW(checker->arena, struct callee, 1);
    *callee = (struct callee){
        .definitions = arena_own(checker->arena, g_ptr_array_ref(definitions), (GDestroyNotify)g_ptr_array_unref),
        .cause = cause_at(checker, call),
        .bodies = ARENA_NEW(checker->arena, struct body, definitions->len),
        .parameters = ARENA_NEW(checker->arena, struct inferred, first->parameters->count),
        .callers = arena_list(checker->arena)};
    bool returns_value = false;
    FOR_EACH (struct function_definition *, definition, definitions) {
        definition->callee = callee;
        index_use(checker->index, definition->file);
        returns_value |= definition->returns_value;
        annotate(checker, &callee->result, definition->result, "the result of", definition->name);
        for (unsigned i = 0; i < definition->parameters->count; i++) {
            const struct node *parameter = definition->parameters->children[i];
            annotate(checker, &callee->parameters[i], parameter->children[0], "the parameter", parameter->text);
        }
    }
    if (!returns_value)
        callee->result.type = TYPE_VOID;
    if (checker->depth < DEEPEST_NESTED_CHECK)
        check_bodies(checker, callee);
    else
        g_ptr_array_add(checker->waiting, callee);
    return callee;
}

void suggest_function(struct checker *checker, const char *name)
{
    if (checker->diagnostics->is_muted)
        return;
    if (g_hash_table_contains(checker->index->parsed[NAME_FUNCTION], name)) {
        report_help(checker->diagnostics, "another file has a private function of that name");
        return;
    }
    struct guess guess = {.written = name};
    guess_offer_all(&guess, checker->index->unparsed[NAME_FUNCTION]);
    guess_offer_all(&guess, checker->index->parsed[NAME_FUNCTION]);
    offer_print_functions(&guess);
    guess_report(&guess, checker->diagnostics);
}

/* `call` has its arguments, and is made a call of the function that `from` means by the name. */
static struct term *bind_function(struct checker *checker, struct term *call, const char *name, const struct file *from)
{
    g_autoptr(GPtrArray) definitions = index_functions(checker->index, name, from);
    if (!definitions) {
        check_error(checker, call->location, ERROR_UNKNOWN_FUNCTION, name);
        suggest_function(checker, name);
        return wrong_term(checker, call->location);
    }
    const struct function_definition *example = definitions->pdata[0];
    count_work(checker, definitions->len - 1, call->location);
    index_choose_overloads(definitions, call->count);
    if (definitions->len == 0) {
        check_error(checker, call->location, ERROR_ARGUMENT_COUNT, name, call->count, call->count == 1 ? "" : "s");
        report_note(checker->diagnostics, example->location, "it is defined here, with %u", example->parameters->count);
        return wrong_term(checker, call->location);
    }
    struct callee *callee = call->callee = reach(checker, definitions, call->location);
    example = definitions->pdata[0];
    for (unsigned i = 0; i < call->count; i++)
        unify(checker, call->children[i], &callee->parameters[i], "the parameter",
              example->parameters->children[i]->text);
    call->type = &callee->result;
    call->pointee = callee->pointee.type && !callee->has_mixed_pointees ? &callee->pointee : NULL;

    if (checker->scope->callee)
        g_ptr_array_add(callee->callers, checker->scope->callee);
    for (const struct iteration *iteration = checker->scope->iteration; iteration; iteration = iteration->outer) {
        count_work(checker, 1, call->location);
        struct looping_call looping = {*iteration, call};
        g_ptr_array_add(checker->looping_calls, arena_copy(checker->arena, &looping, sizeof looping));
    }
    return call;
}

/* `signature` is as a primitive's. */
static struct term *bind_signature(struct checker *checker, struct term *call, const char *name, const char *signature)
{
    const char *parameters = signature + 2;
    if (strlen(parameters) != call->count)
        return wrong(checker, call->location, "'%s' takes %zu arguments", name, strlen(parameters));
    for (unsigned i = 0; i < call->count; i++)
        expect(checker, call->children[i], type_of_letter(parameters[i]));
    call->type->type = type_of_letter(signature[0]);
    return call;
}

static struct term *bind_primitive(struct checker *checker, struct term *call, const struct primitive *primitive)
{
    call->kind = TERM_PRIMITIVE;
    call->primitive = primitive;
    return bind_signature(checker, call, primitive->name, primitive->signature);
}

bool is_built_in(const char *name)
{
    return is_print_function(name) || primitive_find(name) || strcmp(name, "__warn") == 0 ||
           strcmp(name, "__throw") == 0;
}

struct term *check_call(struct checker *checker, const struct node *node)
{
    if (checker->scope->in_condition && node->file->origin != FILE_LIBRARY)
        return wrong(checker, node->location, "a probe's condition cannot call a function; test this in its body");
    if (is_print_function(node->text))
        return check_print(checker, node);
    struct term *call = term_create(checker, TERM_CALL, TYPE_UNKNOWN, node->location);
    for (unsigned i = 0; i < node->count; i++)
        term_append(checker, call, check_value(checker, node->children[i]));
    if (!g_str_has_prefix(node->text, "__"))
        return bind_function(checker, call, node->text, node->file);

    static const struct printing warning = {.delimiter = "", .channel = CHANNEL_WARNING};
    if (strcmp(node->text, "__warn") == 0) {
        call->kind = TERM_PRINT;
        call->printing = &warning;
        return bind_signature(checker, call, node->text, "v:s");
    }
    if (strcmp(node->text, "__throw") == 0) {
        call->kind = TERM_THROW;
        return bind_signature(checker, call, node->text, call->count == 2 ? "v:sl" : "v:s");
    }
    /* A script may have a function of its own that happens to be named like a primitive. */
    g_autoptr(GPtrArray) definitions = index_functions(checker->index, node->text, node->file);
    const struct primitive *primitive = definitions ? NULL : primitive_find(node->text);
    return primitive ? bind_primitive(checker, call, primitive) : bind_function(checker, call, node->text, node->file);
}

struct term *call_primitive(struct checker *checker, enum primitive_id id, struct term *first, struct term *second,
                            struct location where)
{
    struct term *call = term_append(checker, term_create(checker, TERM_CALL, TYPE_UNKNOWN, where), first);
    return bind_primitive(checker, second ? term_append(checker, call, second) : call, &primitives[id]);
}

struct term *call_library(struct checker *checker, const char *name, struct term *first, struct term *second,
                          struct location where)
{
    return bind_function(checker, term_pair(checker, TERM_CALL, TYPE_UNKNOWN, where, first, second), name,
                         checker->expansions);
}
