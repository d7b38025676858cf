/* The first two steps of parsing: text to tokens (scanner.l), and tokens to tokens (preprocessor.c). */
#pragma once

#include "lang/syntax/syntax.h"

/* An operator's kind says how it binds, and its text which one it is. */
struct lexeme {
    int kind; /* a character, or one of parser.y's tokens */
    bool starts_line;
    const char *text; /* a string's value; TOKEN_INVALID's and TOKEN_UNFINISHED's message; else as it is spelt */
    struct location location;
};

/* Part of a list of tokens. */
struct token_range {
    const struct lexeme *next, *end;
};

struct macro {
    const char *name; /* with its '@' */
    struct location extent;
    GPtrArray *parameters; /* their names, likewise */
    struct token_range body;
};

/* The tokens live in the arena. What is not a token is a TOKEN_INVALID, which is an error only if it is used. */
struct token_range scan(struct arena *arena, const struct source *source);
/* Gives the value of a TOKEN_NUMBER, or false. */
bool token_number(const char *text, int64_t *value);
/* A name or a keyword. */
bool token_is_word(const struct lexeme *token);

/* Appends to `output`, an array of struct lexeme, what is left once macros, %( %) and arguments are replaced. */
bool preprocess(struct syntax *syntax, struct file *file, struct token_range input, GArray *output);
/* The condition of a %( %), with its macros replaced. `where` is that of the "%(". */
bool evaluate_condition(struct syntax *syntax, struct token_range tokens, struct location where, bool *result);
