/*
 * An alias offers many locals, and a probe reads few of them. Assignments to the others are left out before they are
 * checked, so they cost nothing, and a $variable that this kernel lacks matters only to a script that needs it.
 */
#include "lang/check/checker.h"

enum {
    DEEPEST_SEARCH = 400, /* beyond this, an expression is taken to have effects */
};

struct search {
    struct checker *checker;
    const struct function_definition *function; /* being looked into, or NULL */
    unsigned depth;
};

static bool has_effects(struct search search, const struct node *node);

static bool is_local(struct checker *checker, const struct node *place)
{
    return place->kind == NODE_NAME && !index_global(checker->index, place->text, place->file);
}

static bool changes_place(const struct node *node)
{
    return node->kind == NODE_ASSIGN || node->kind == NODE_PRE_STEP || node->kind == NODE_POST_STEP ||
           node->kind == NODE_DELETE;
}

/* Raising an error is no effect: a value that nobody needs need not fail. */
static bool call_has_effects(struct search search, const struct node *call)
{
    if (is_print_function(call->text))
        return call->text[0] != 's';
    g_autoptr(GPtrArray) definitions = index_functions(search.checker->index, call->text, call->file);
    if (!definitions) {
        const struct primitive *primitive = primitive_find(call->text);
        return primitive ? primitive->flags & HAS_EFFECT : strcmp(call->text, "__throw") != 0;
    }
    index_choose_overloads(definitions, call->count);
    FOR_EACH (struct function_definition *, definition, definitions) {
        if (definition->effects == EFFECTS_UNKNOWN) {
            definition->effects = EFFECTS_SOME; /* for its own recursive calls */
            search.function = definition;
            definition->effects = has_effects(search, definition->body) ? EFFECTS_SOME : EFFECTS_NONE;
        }
        if (definition->effects == EFFECTS_SOME)
            return true;
    }
    return false;
}

static bool has_effects(struct search search, const struct node *node)
{
    if (!node)
        return false;
    if (++search.depth > DEEPEST_SEARCH)
        return true;
    if (changes_place(node) && !(search.function && is_local(search.checker, node->children[0])))
        return true;
    /* What the library's aliases call to compute a local is only for that local's sake. */
    bool is_trusted = !search.function && node->file->origin == FILE_LIBRARY;
    if (!is_trusted && node->kind == NODE_CALL && call_has_effects(search, node))
        return true;
    if (!is_trusted && node->kind == NODE_BINARY && node->text[1] == '~')
        return true;
    for (unsigned i = 0; i < node->count; i++)
        if (has_effects(search, node->children[i]))
            return true;
    return false;
}

bool is_needed(struct checker *checker, const struct node *statement, GHashTable *live)
{
    struct search search = {.checker = checker};
    if (!statement)
        return false;
    if (statement->kind == NODE_EXPRESSION) {
        const struct node *change = statement->children[0];
        return !changes_place(change) || !is_local(checker, change->children[0]) ||
               g_hash_table_contains(live, change->children[0]->text) ||
               (change->kind == NODE_ASSIGN && has_effects(search, change->children[1]));
    }
    if (statement->kind == NODE_TRY)
        return is_needed(checker, statement->children[0], live) || is_needed(checker, statement->children[2], live) ||
               (statement->children[1] && g_hash_table_contains(live, statement->children[1]->text));
    if (statement->kind != NODE_IF && statement->kind != NODE_BLOCK)
        return true;
    bool is_if = statement->kind == NODE_IF;
    for (unsigned i = is_if; i < statement->count; i++)
        if (is_needed(checker, statement->children[i], live))
            return true;
    return is_if && has_effects(search, statement->children[0]);
}

static void add_names(const struct node *node, GHashTable *live)
{
    if (node && node->kind == NODE_NAME)
        g_hash_table_add(live, (char *)node->text);
    for (unsigned i = 0; node && i < node->count; i++)
        add_names(node->children[i], live);
}

/* Last statement first, because a value is mostly read after it is made. */
static void add_needed_names(struct checker *checker, const struct node *node, GHashTable *live)
{
    if (!node)
        return;
    bool is_statement = node->kind >= NODE_BLOCK && node->kind <= NODE_CONTINUE && node->kind != NODE_SORT;
    if (!is_statement)
        add_names(node, live);
    else if (node->kind == NODE_BLOCK || is_needed(checker, node, live))
        for (unsigned i = node->count; i-- > 0;)
            add_needed_names(checker, node->children[i], live);
}

GHashTable *find_live_locals(struct checker *checker, const struct node *body, const struct route *route)
{
    enum {
        MOST_ROUNDS = 50,
    };
    GHashTable *live = name_table_create(checker->arena);
    add_names(body, live);
    g_autoptr(GPtrArray) aliases = g_ptr_array_new();
    for (; route; route = route->outer)
        if (route->alias)
            g_ptr_array_insert(aliases, 0, (void *)route->alias);
    for (int round = 0; round < MOST_ROUNDS; round++) {
        guint known = g_hash_table_size(live);
        FOR_EACH (const struct probe_definition *, alias, aliases) {
            add_needed_names(checker, alias->epilogue, live);
            add_needed_names(checker, alias->prologue, live);
        }
        if (g_hash_table_size(live) == known)
            return live;
    }
    return NULL;
}
