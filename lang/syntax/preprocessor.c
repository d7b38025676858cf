/*
 * Replaces macros, %( %) conditionals and script arguments, on tokens. A macro's argument is expanded where it is
 * used, among the macros and parameters of the place where it was written.
 */
#include "lang/limits.h"
#include "lang/syntax/parser.h"
#include "lib/list.h"

#include <string.h>

struct preprocessor {
    struct syntax *syntax;
    struct file *file;
    GHashTable *macros; /* the file's own */
    GArray *output;
    size_t steps, bytes;
    unsigned depth;
    bool has_failed;
};

/* One use of a macro. */
struct invocation {
    const struct macro *macro;
    const struct token_range *arguments;
    const struct invocation *caller;
    const struct location *shown_at; /* for a library's macro: the place in the script that led to it */
};

static bool expand(struct preprocessor *preprocessor, struct token_range input, const struct invocation *invocation);

static bool refuse(struct preprocessor *preprocessor, struct location where, const char *format, ...)
    G_GNUC_PRINTF(3, 4);
static bool refuse(struct preprocessor *preprocessor, struct location where, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    report_error_list(preprocessor->syntax->diagnostics, where, format, arguments);
    va_end(arguments);
    preprocessor->has_failed = true;
    return false;
}

static bool refuse_unfinished(struct preprocessor *preprocessor, const struct lexeme *token, const char *message)
{
    preprocessor->syntax->is_incomplete = !preprocessor->has_failed && preprocessor->depth == 1;
    return refuse(preprocessor, token->location, "%s", message);
}

static bool take(struct token_range *input, int kind)
{
    bool is_there = input->next < input->end && input->next->kind == kind;
    input->next += is_there;
    return is_there;
}

static bool emit(struct preprocessor *preprocessor, struct lexeme token, const struct location *shown_at)
{
    if (shown_at)
        token.location = *shown_at;
    if (token.kind == TOKEN_UNFINISHED)
        return refuse_unfinished(preprocessor, &token, token.text);
    if (token.kind == TOKEN_INVALID) {
        refuse(preprocessor, token.location, "%s", token.text);
        return preprocessor->syntax->diagnostics->errors <= MAX_MESSAGES;
    }
    if (token.kind == TOKEN_THEN || token.kind == TOKEN_OTHERWISE || token.kind == TOKEN_CLOSE)
        return refuse(preprocessor, token.location, "this '%s' has no '%%(' to go with", token.text);
    preprocessor->bytes += strlen(token.text);
    if (preprocessor->output->len >= MAX_TOKENS || preprocessor->bytes > 2UL * MAX_SCRIPT_BYTES)
        return refuse(preprocessor, token.location, "macros expand to more than the limit of %d tokens or %d MiB",
                      MAX_TOKENS, 2 * MAX_SCRIPT_BYTES >> 20);
    g_array_append_val(preprocessor->output, token);
    return true;
}

/* $N is the tokens of argument N, and @N is its text as a string. */
static bool expand_argument(struct preprocessor *preprocessor, const struct lexeme *token,
                            const struct location *shown_at)
{
    struct syntax *syntax = preprocessor->syntax;
    const char *text = NULL;
    uint64_t number = g_ascii_strtoull(token->text + 1, NULL, 10);
    if (token->text[1] == '#') {
        text = arena_printf(syntax->arena, "%u", syntax->argument_count);
    } else if (number >= 1 && number <= syntax->argument_count) {
        text = syntax->arguments[number - 1];
    } else {
        refuse(preprocessor, token->location, "the script uses %s, but was given %u argument%s", token->text,
               syntax->argument_count, syntax->argument_count == 1 ? "" : "s");
        report_help(syntax->diagnostics, "arguments follow the script on the command line, and are counted from 1");
        return syntax->diagnostics->errors <= MAX_MESSAGES;
    }
    if (token->text[0] == '@')
        return emit(preprocessor, (struct lexeme){TOKEN_STRING, token->starts_line, text, token->location}, shown_at);

    struct source source = {.name = token->text, .text = text, .length = strlen(text)};
    preprocessor->steps += source.length + 16;
    for (struct token_range pasted = scan(syntax->arena, &source); pasted.next < pasted.end; pasted.next++) {
        struct lexeme copy = {pasted.next->kind, false, pasted.next->text, token->location};
        if (!emit(preprocessor, copy, shown_at))
            return false;
    }
    return true;
}

/* Takes the tokens up to the "%)" that ends a "%(" just taken. `marks` gets its own "%?" and "%:", if any. */
static bool take_group(struct preprocessor *preprocessor, struct token_range *input, struct token_range *group,
                       const struct lexeme *marks[2])
{
    const struct lexeme *opening = input->next - 1;
    unsigned depth = 0;
    for (const struct lexeme *token = input->next; token < input->end; token++, preprocessor->steps++) {
        if (token->kind == TOKEN_OPEN) {
            depth++;
        } else if (token->kind == TOKEN_CLOSE && depth-- == 0) {
            *group = (struct token_range){input->next, token};
            input->next = token + 1;
            return true;
        } else if (depth == 0 && (token->kind == TOKEN_THEN || token->kind == TOKEN_OTHERWISE)) {
            const struct lexeme **mark = &marks[token->kind == TOKEN_OTHERWISE];
            if (*mark || (token->kind == TOKEN_OTHERWISE && !marks[0]))
                return refuse(preprocessor, token->location, "did not expect '%s' here", token->text);
            *mark = token;
        }
    }
    return refuse_unfinished(preprocessor, opening, "this '%(' is never closed");
}

static bool expand_conditional(struct preprocessor *preprocessor, struct token_range *input,
                               const struct invocation *invocation)
{
    struct location where = input->next[-1].location;
    struct token_range group = {0};
    const struct lexeme *marks[2] = {NULL, NULL};
    if (!take_group(preprocessor, input, &group, marks))
        return false;
    if (!marks[0])
        return refuse(preprocessor, where, "a conditional is written %%( CONDITION %%? TEXT %%: TEXT %%)");

    GArray *output = preprocessor->output;
    guint start = output->len;
    if (!expand(preprocessor, (struct token_range){group.next, marks[0]}, invocation) || preprocessor->has_failed)
        return false;
    const struct lexeme *tokens = (const struct lexeme *)output->data;
    bool holds = false;
    if (!evaluate_condition(preprocessor->syntax, (struct token_range){tokens + start, tokens + output->len}, where,
                            &holds))
        return false;
    g_array_set_size(output, start);
    if (holds)
        return expand(preprocessor, (struct token_range){marks[0] + 1, marks[1] ? marks[1] : group.end}, invocation);
    return !marks[1] || expand(preprocessor, (struct token_range){marks[1] + 1, group.end}, invocation);
}

static const char *take_macro_name(struct preprocessor *preprocessor, struct token_range *input)
{
    if (input->next == input->end || !token_is_word(input->next))
        return NULL;
    return arena_printf(preprocessor->syntax->arena, "@%s", input->next++->text);
}

static bool take_parameters(struct preprocessor *preprocessor, struct token_range *input, GPtrArray *parameters)
{
    if (!take(input, '(') || take(input, ')'))
        return true;
    do {
        const char *name = take_macro_name(preprocessor, input);
        if (!name)
            return false;
        g_ptr_array_add(parameters, (char *)name);
    } while (take(input, ','));
    return take(input, ')');
}

static bool define_macro(struct preprocessor *preprocessor, struct token_range *input)
{
    struct arena *arena = preprocessor->syntax->arena;
    const struct lexeme *keyword = input->next - 1, *marks[2] = {NULL, NULL};
    struct macro *macro = ARENA_NEW(arena, struct macro, 1);
    macro->name = take_macro_name(preprocessor, input);
    macro->parameters = arena_list(arena);
    if (!macro->name || !take_parameters(preprocessor, input, macro->parameters) || !take(input, TOKEN_OPEN))
        return refuse(preprocessor, keyword->location, "a macro is written @define NAME(PARAMETERS) %%( TEXT %%)");
    if (!take_group(preprocessor, input, &macro->body, marks))
        return false;
    macro->extent = location_span(keyword->location, macro->body.end->location);

    const struct macro *earlier = g_hash_table_lookup(preprocessor->macros, macro->name);
    if (earlier) {
        refuse(preprocessor, keyword[1].location, "the macro '%s' is already defined", macro->name);
        report_note(preprocessor->syntax->diagnostics, earlier->extent, "it was defined here");
        return false;
    }
    g_hash_table_insert(preprocessor->macros, (char *)macro->name, macro);
    if (preprocessor->file->macros)
        g_ptr_array_add(preprocessor->file->macros, macro);
    return true;
}

/* Takes "(a, b)", and splits it at the commas that are in no brackets. */
static bool take_arguments(struct preprocessor *preprocessor, struct token_range *input, GArray *arguments)
{
    if (!take(input, '('))
        return true;
    const struct lexeme *opening = input->next - 1;
    struct token_range argument = {.next = input->next};
    for (int depth = 0; input->next < input->end; preprocessor->steps++) {
        argument.end = input->next++;
        int kind = argument.end->kind;
        if (depth == 0 && (kind == ',' || kind == ')')) {
            g_array_append_val(arguments, argument);
            argument.next = input->next;
            if (kind == ')')
                return true;
        }
        depth += kind == '(' || kind == '[' || kind == '{' || kind == TOKEN_OPEN;
        depth -= kind == ')' || kind == ']' || kind == '}' || kind == TOKEN_CLOSE;
    }
    return refuse_unfinished(preprocessor, opening, "this '(' is never closed");
}

static bool expand_macro(struct preprocessor *preprocessor, const struct macro *macro, struct token_range *input,
                         const struct invocation *caller)
{
    const struct lexeme *name = input->next - 1;
    struct invocation invocation = {.macro = macro, .caller = caller, .shown_at = caller ? caller->shown_at : NULL};
    if (!invocation.shown_at && macro->extent.source != preprocessor->file->source)
        invocation.shown_at = &name->location;
    for (const struct invocation *outer = caller; outer; outer = outer->caller, preprocessor->steps++)
        if (outer->macro == macro)
            return refuse(preprocessor, name->location, "the macro '%s' uses itself", macro->name);

    guint wanted = macro->parameters->len;
    if (wanted == 0) {
        if (input->end - input->next >= 2 && input->next[0].kind == '(' && input->next[1].kind == ')')
            input->next += 2;
        return expand(preprocessor, macro->body, &invocation);
    }
    g_autoptr(GArray) arguments = g_array_new(FALSE, FALSE, sizeof(struct token_range));
    if (!take_arguments(preprocessor, input, arguments))
        return false;
    if (arguments->len != wanted) {
        refuse(preprocessor, name->location, "the macro '%s' takes %u argument%s, but is given %u", macro->name, wanted,
               wanted == 1 ? "" : "s", arguments->len);
        report_note(preprocessor->syntax->diagnostics, macro->extent, "it is defined here");
        return false;
    }
    invocation.arguments = (const struct token_range *)arguments->data;
    return expand(preprocessor, macro->body, &invocation);
}

/* A word that starts with '@': a definition, a parameter, a macro, or one of the language's own operators. */
static bool expand_operator(struct preprocessor *preprocessor, struct token_range *input,
                            const struct invocation *invocation)
{
    const struct lexeme *token = input->next - 1;
    if (strcmp(token->text, "@define") == 0)
        return define_macro(preprocessor, input);
    guint index = 0;
    preprocessor->steps += strlen(token->text) / 16 + (invocation ? invocation->macro->parameters->len : 0);
    if (invocation && g_ptr_array_find_with_equal_func(invocation->macro->parameters, token->text, g_str_equal, &index))
        return expand(preprocessor, invocation->arguments[index], invocation->caller);
    const struct macro *macro = g_hash_table_lookup(preprocessor->macros, token->text);
    if (!macro)
        macro = g_hash_table_lookup(library_macros(preprocessor->syntax), token->text);
    if (macro)
        return expand_macro(preprocessor, macro, input, invocation);
    return emit(preprocessor, *token, invocation ? invocation->shown_at : NULL);
}

static bool expand(struct preprocessor *preprocessor, struct token_range input, const struct invocation *invocation)
{
    const struct location *shown_at = invocation ? invocation->shown_at : NULL;
    bool is_going = true;
    preprocessor->depth++;
    while (is_going && input.next < input.end) {
        const struct lexeme *token = input.next++;
        if (preprocessor->depth > MAX_MACRO_DEPTH)
            is_going = refuse(preprocessor, token->location,
                              "macros and conditionals are nested more deeply than the limit of %d", MAX_MACRO_DEPTH);
        else if (++preprocessor->steps > MAX_MACRO_STEPS)
            is_going =
                refuse(preprocessor, token->location, "macros take more than the limit of %d steps", MAX_MACRO_STEPS);
        else if (token->kind == TOKEN_OPEN)
            is_going = expand_conditional(preprocessor, &input, invocation);
        else if (token->kind == TOKEN_OPERATOR)
            is_going = expand_operator(preprocessor, &input, invocation);
        else if (token->kind == TOKEN_ARGUMENT)
            is_going = expand_argument(preprocessor, token, shown_at);
        else
            is_going = emit(preprocessor, *token, shown_at);
    }
    preprocessor->depth--;
    return is_going;
}

bool preprocess(struct syntax *syntax, struct file *file, struct token_range input, GArray *output)
{
    g_autoptr(GHashTable) macros = g_hash_table_new(g_str_hash, g_str_equal);
    struct preprocessor preprocessor = {.syntax = syntax, .file = file, .macros = macros, .output = output};
    return expand(&preprocessor, input, NULL) && !preprocessor.has_failed;
}
