/* What the grammar (parser.y) and its helpers (parse.c) share. */
#pragma once

#include "lang/syntax/tokens.h"

struct parser {
    struct syntax *syntax;
    struct file *file;
    struct lexeme goal; /* the first token, which says what to parse; then the end of the text */
    struct token_range tokens;
    const struct lexeme *first, *current;
    struct node *result;
    bool is_private, returns_value; /* of the definition being read */
    size_t point_parts;             /* made by braces so far */
    bool has_failed, is_too_deep;
};

#include "lang/syntax/parser.tab.h"

int grammar_lex(GRAMMAR_STYPE *value, struct location *location, struct parser *parser);
/* `expected` lists what could have come instead of the current token, or is "". */
void parser_unexpected(struct parser *parser, const char *expected);
void parser_fail(struct parser *parser, struct location where, const char *format, ...) G_GNUC_PRINTF(3, 4);
void parser_too_deep(struct parser *parser, struct location where);
/* After an error, these pass over tokens from the current one. The first is false if its block has no end. */
bool parser_skip_statement(struct parser *parser);
void parser_skip_definition(struct parser *parser);

struct node *parser_node(struct parser *parser, enum node_kind kind, struct location where, const char *text,
                         struct node *const *children, size_t count);
struct node *parser_append(struct parser *parser, struct node *list, struct node *child);
struct node *parser_number(struct parser *parser, const struct lexeme *token, struct location where, bool is_negative);
struct node *parser_embedded(struct parser *parser, struct location where);
/* Adjacent string literals, as a list, become one. */
struct node *parser_join_strings(struct parser *parser, const struct node *strings, struct location where);
/* `sys`, `*` and `64` become `sys*64`. */
const struct lexeme *parser_glue(struct parser *parser, const struct lexeme *first, const struct lexeme *second);
/* Both are lists of points: each of the first, followed by each of the second. */
struct node *parser_combine_points(struct parser *parser, const struct node *heads, const struct node *tails);
struct node *parser_flatten_points(struct parser *parser, const struct node *points);
struct node *finish_points(struct node *points, enum point_need need, const struct node *condition,
                           struct location where);

void parser_add_global(struct parser *parser, struct global_declaration global);
void parser_finish_globals(struct parser *parser, struct location statement);
void parser_add_function(struct parser *parser, struct function_definition function);
void parser_add_probe(struct parser *parser, struct probe_definition probe);
