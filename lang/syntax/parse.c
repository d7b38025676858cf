/* Runs the grammar over a file's tokens, builds what its rules ask for, and recovers from errors. */
#include "lang/limits.h"
#include "lang/syntax/parser.h"
#include "lib/list.h"

#include <string.h>

int grammar_lex(GRAMMAR_STYPE *value, struct location *location, struct parser *parser)
{
    if (!parser->current) {
        parser->current = &parser->goal;
    } else if (parser->tokens.next < parser->tokens.end && !parser->is_too_deep) {
        parser->current = parser->tokens.next++;
    } else {
        parser->goal.kind = TOKEN_END;
        parser->current = &parser->goal;
    }
    value->TOKEN_NAME = parser->current;
    *location = parser->current->location;
    return parser->current->kind;
}

void parser_fail(struct parser *parser, struct location where, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    if (!parser->is_too_deep)
        report_error_list(parser->syntax->diagnostics, where, format, arguments);
    va_end(arguments);
    parser->has_failed = true;
}

void parser_too_deep(struct parser *parser, struct location where)
{
    parser_fail(parser, where, "this is nested or chained more deeply than the limit of %d", MAX_TREE_DEPTH);
    parser->is_too_deep = true;
}

static bool starts_definition(const struct parser *parser, const struct lexeme *token)
{
    if (token > parser->first && (token[-1].kind == '.' || token[-1].kind == TOKEN_ARROW))
        return false;
    return token->kind == TOKEN_PROBE || token->kind == TOKEN_FUNCTION || token->kind == TOKEN_GLOBAL ||
           token->kind == TOKEN_PRIVATE;
}

/* The innermost bracket that is still open at `token`, or NULL. */
static const struct lexeme *open_bracket(const struct parser *parser, const struct lexeme *token)
{
    for (int depth = 0; token-- > parser->first;) {
        depth += token->kind == ')' || token->kind == ']' || token->kind == '}';
        if ((token->kind == '(' || token->kind == '[' || token->kind == '{') && depth-- == 0)
            return token;
    }
    return NULL;
}

void parser_unexpected(struct parser *parser, const char *expected)
{
    const struct lexeme *token = parser->current;
    bool is_end = token->kind == TOKEN_END;
    if (is_end && !parser->has_failed && !parser->is_too_deep)
        parser->syntax->is_incomplete = true;
    g_autofree char *found = is_end                        ? g_strdup("the end of the script")
                             : token->kind == TOKEN_STRING ? g_strdup("a string")
                                                           : g_strdup_printf("'%.40s'", token->text);
    if (*expected)
        parser_fail(parser, token->location, "expected %s, but found %s", expected, found);
    else
        parser_fail(parser, token->location, "did not expect %s", found);
    if (parser->is_too_deep || parser->syntax->diagnostics->is_muted)
        return;
    if (token->kind == TOKEN_OPERATOR)
        report_help(parser->syntax->diagnostics, "no macro of that name has been defined before this place");
    const struct lexeme *bracket = open_bracket(parser, is_end ? parser->tokens.end : token);
    if (bracket && (is_end || starts_definition(parser, token) || (bracket->kind != '{' && token->starts_line)))
        report_note(parser->syntax->diagnostics, bracket->location, "this '%s' is still open", bracket->text);
}

static bool may_start_statement(const struct lexeme *token)
{
    int before = token[-1].kind;
    return token->starts_line && token_is_word(token) && token->kind != TOKEN_ELSE && token->kind != TOKEN_CATCH &&
           token->kind != TOKEN_IN &&
           (before == ')' || before == '}' || before == ']' || before == ';' || before == TOKEN_NAME ||
            before == TOKEN_NUMBER || before == TOKEN_STRING || before == TOKEN_STEP);
}

bool parser_skip_statement(struct parser *parser)
{
    if (parser->current->kind == TOKEN_END || parser->syntax->diagnostics->errors > MAX_MESSAGES)
        return false;
    int depth = 0;
    for (const struct lexeme *token = parser->current; token < parser->tokens.end; token++) {
        if (starts_definition(parser, token))
            return false;
        if (depth == 0 && (token->kind == '}' || (token > parser->current && may_start_statement(token)))) {
            parser->tokens.next = token;
            return true;
        }
        depth += (token->kind == '{') - (token->kind == '}');
    }
    return false;
}

void parser_skip_definition(struct parser *parser)
{
    const struct lexeme *token = parser->current->kind == TOKEN_END ? parser->tokens.end : parser->current;
    while (token < parser->tokens.end && !starts_definition(parser, token))
        token++;
    parser->tokens.next = parser->syntax->diagnostics->errors > MAX_MESSAGES ? parser->tokens.end : token;
    parser->is_private = parser->returns_value = false;
}

struct node *parser_append(struct parser *parser, struct node *list, struct node *child)
{
    node_append(parser->syntax->arena, list, child);
    if (list->depth > MAX_TREE_DEPTH && !parser->is_too_deep)
        parser_too_deep(parser, parser->current->location);
    return list;
}

struct node *parser_node(struct parser *parser, enum node_kind kind, struct location where, const char *text,
                         struct node *const *children, size_t count)
{
    struct node *node = node_create(parser->syntax->arena, kind, where, parser->file);
    node->text = text;
    for (size_t i = 0; i < count; i++)
        parser_append(parser, node, children[i]);
    return node;
}

struct node *parser_number(struct parser *parser, const struct lexeme *token, struct location where, bool is_negative)
{
    struct node *node = parser_node(parser, NODE_NUMBER, where, NULL, NULL, 0);
    if (!token_number(token->text, &node->number))
        parser_fail(parser, token->location, "'%.40s' is not a 64-bit integer in decimal, octal or hexadecimal",
                    token->text);
    if (is_negative)
        node->number = (int64_t)(0 - (uint64_t)node->number);
    return node;
}

struct node *parser_embedded(struct parser *parser, struct location where)
{
    struct node *node = parser_node(parser, NODE_EMBEDDED, where, NULL, NULL, 0);
    if (parser->file->embedded)
        g_ptr_array_add(parser->file->embedded, node);
    return node;
}

struct node *parser_join_strings(struct parser *parser, const struct node *strings, struct location where)
{
    if (strings->count == 1)
        return strings->children[0];
    g_autoptr(GString) text = g_string_new(NULL);
    for (unsigned i = 0; i < strings->count; i++)
        g_string_append(text, strings->children[i]->text);
    return parser_node(parser, NODE_STRING, where, arena_strdup(parser->syntax->arena, text->str), NULL, 0);
}

const struct lexeme *parser_glue(struct parser *parser, const struct lexeme *first, const struct lexeme *second)
{
    size_t length = strlen(first->text);
    bool has_star = first->text[length - 1] == '*' || second->kind == '*';
    if (!has_star || second->starts_line || length > NAME_MAX) {
        parser_fail(parser, second->location, "expected '.', ',' or '{' after '%.40s', but found '%.40s'", first->text,
                    second->text);
        return NULL;
    }
    struct lexeme *glued = arena_copy(parser->syntax->arena, first, sizeof *first);
    glued->text = arena_printf(parser->syntax->arena, "%s%s", first->text, second->text);
    return glued;
}

struct node *parser_combine_points(struct parser *parser, const struct node *heads, const struct node *tails)
{
    struct location where = location_span(heads->location, tails->location);
    struct node *list = parser_node(parser, NODE_LIST, where, NULL, NULL, 0);
    for (unsigned i = 0; i < heads->count; i++) {
        for (unsigned j = 0; j < tails->count; j++) {
            const struct node *head = heads->children[i], *tail = tails->children[j];
            parser->point_parts += head->count + tail->count;
            if (list->count == MAX_POINTS || head->count + tail->count > MAX_POINT_PARTS ||
                parser->point_parts > MAX_TOKENS) {
                parser_fail(parser, where, "this is past the limit of %d probe points of %d parts each", MAX_POINTS,
                            MAX_POINT_PARTS);
                parser->is_too_deep = true;
                return list;
            }
            struct node *point = parser_node(parser, NODE_POINT, where, NULL, head->children, head->count);
            for (unsigned k = 0; k < tail->count; k++)
                parser_append(parser, point, tail->children[k]);
            point->number = MAX(head->number, tail->number);
            parser_append(parser, list, point);
        }
    }
    return list;
}

struct node *parser_flatten_points(struct parser *parser, const struct node *points)
{
    struct node *list = parser_node(parser, NODE_LIST, points->location, NULL, NULL, 0);
    for (unsigned i = 0; i < points->count; i++) {
        const struct node *group = points->children[i];
        if (group->condition)
            parser_fail(parser, group->condition->location, "a condition goes after the braces, not inside them");
        parser->point_parts += group->count;
        if (parser->point_parts > MAX_TOKENS)
            parser_too_deep(parser, group->location);
        for (unsigned j = 0; j < group->count && !parser->is_too_deep; j++)
            parser_append(parser, list, group->children[j]);
    }
    return list;
}

struct node *finish_points(struct node *points, enum point_need need, const struct node *condition,
                           struct location where)
{
    for (unsigned i = 0; i < points->count; i++) {
        points->children[i]->number = MAX(points->children[i]->number, need);
        points->children[i]->location = where;
    }
    points->condition = condition;
    return points;
}

void parser_add_global(struct parser *parser, struct global_declaration global)
{
    global.file = parser->file;
    global.is_private = parser->is_private;
    if (global.size && (global.size->number < 1 || global.size->number > MAX_ARRAY_SIZE))
        parser_fail(parser, global.size->location, "an array's size must be from 1 to %d", MAX_ARRAY_SIZE);
    g_ptr_array_add(parser->file->globals, arena_copy(parser->syntax->arena, &global, sizeof global));
}

void parser_finish_globals(struct parser *parser, struct location statement)
{
    for (guint i = parser->file->globals->len; i-- > 0;) {
        struct global_declaration *global = parser->file->globals->pdata[i];
        if (global->statement.source)
            break;
        global->statement = statement;
    }
}

static void check_type_name(struct parser *parser, const struct node *type)
{
    if (type && strcmp(type->text, "long") != 0 && strcmp(type->text, "string") != 0)
        parser_fail(parser, type->location, "the types are 'long' and 'string', not '%s'", type->text);
}

void parser_add_function(struct parser *parser, struct function_definition function)
{
    function.file = parser->file;
    function.is_private = parser->is_private;
    function.returns_value = parser->returns_value || function.result;
    check_type_name(parser, function.result);
    for (unsigned i = 0; i < function.parameters->count; i++)
        check_type_name(parser, function.parameters->children[i]->children[0]);
    g_ptr_array_add(parser->file->functions, arena_copy(parser->syntax->arena, &function, sizeof function));
}

void parser_add_probe(struct parser *parser, struct probe_definition probe)
{
    probe.file = parser->file;
    g_ptr_array_add(probe.names ? parser->file->aliases : parser->file->probes,
                    arena_copy(parser->syntax->arena, &probe, sizeof probe));
}

/* With `where`, all tokens are placed there. */
static bool run_parser(struct parser *parser, int goal, const struct source *source, const struct location *where)
{
    g_autoptr(GArray) tokens = g_array_sized_new(FALSE, FALSE, sizeof(struct lexeme), 1);
    if (!preprocess(parser->syntax, parser->file, scan(parser->syntax->arena, source), tokens))
        return false;
    struct lexeme *first = (struct lexeme *)tokens->data;
    for (guint i = 0; where && i < tokens->len; i++)
        first[i].location = *where;
    struct location end = {.source = source, .line = 1, .column = 1};
    if (tokens->len || where)
        end = where ? *where : first[tokens->len - 1].location;
    parser->goal = (struct lexeme){.kind = goal, .text = "", .location = end};
    parser->first = first;
    parser->tokens = (struct token_range){first, first + tokens->len};
    return grammar_parse(parser) == 0 && !parser->has_failed;
}

bool parse_file(struct syntax *syntax, struct file *file)
{
    GPtrArray **lists[] = {&file->globals, &file->functions, &file->aliases,
                           &file->probes,  &file->macros,    &file->embedded};
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++)
        *lists[i] = arena_list(syntax->arena);
    file->is_parsed = true;
    return run_parser(&(struct parser){.syntax = syntax, .file = file}, TOKEN_FOR_FILE, file->source, NULL);
}

const struct node *parse_expression(struct syntax *syntax, const char *text, struct location where, struct file *file)
{
    struct source *source = ARENA_NEW(syntax->arena, struct source, 1);
    *source = (struct source){.name = "<expansion>", .text = text, .length = strlen(text), .is_library = true};
    struct parser parser = {.syntax = syntax, .file = file};
    return run_parser(&parser, TOKEN_FOR_EXPRESSION, source, &where) ? parser.result : NULL;
}

const struct node *parse_points(struct syntax *syntax, struct file *file)
{
    struct parser parser = {.syntax = syntax, .file = file};
    return run_parser(&parser, TOKEN_FOR_POINTS, file->source, NULL) ? parser.result : NULL;
}

void syntax_init(struct syntax *syntax, struct arena *arena, const char *const *arguments,
                 struct diagnostics *diagnostics)
{
    *syntax = (struct syntax){.arena = arena,
                              .diagnostics = diagnostics,
                              .arguments = arguments,
                              .argument_count = arguments ? g_strv_length((char **)arguments) : 0,
                              .macro_files = arena_list(arena),
                              .library_macros = name_table_create(arena)};
}

GHashTable *library_macros(struct syntax *syntax)
{
    while (syntax->macro_files->len) {
        struct file *file = g_ptr_array_remove_index(syntax->macro_files, syntax->macro_files->len - 1);
        parse_file(syntax, file);
        FOR_EACH (struct macro *, macro, file->macros)
            g_hash_table_insert(syntax->library_macros, (char *)macro->name, macro);
    }
    return syntax->library_macros;
}
