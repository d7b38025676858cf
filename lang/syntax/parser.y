/*
 * The grammar. Semicolons are optional, so a statement takes every token that it can: a rule marked GREEDY gives way
 * to whatever could continue it.
 */
%define api.prefix {grammar_}
%define api.pure full
%define api.token.prefix {TOKEN_}
%define api.value.type union
%define api.location.type {struct location}
%define parse.error custom
%locations
%param {struct parser *parser}

%code top {
#include "lang/limits.h"
#include "lang/syntax/parser.h"
}

%code {
#define YYMAXDEPTH (8L * MAX_TREE_DEPTH)
#define YYLLOC_DEFAULT(result, parts, count) \
    ((result) = (count) ? location_span(YYRHSLOC(parts, 1), YYRHSLOC(parts, count)) : YYRHSLOC(parts, 0))

#define LEAF(kind, where, text) parser_node(parser, kind, where, text, NULL, 0)
#define NODE(kind, where, text, ...)                                      \
    parser_node(parser, kind, where, text, (struct node *[]){__VA_ARGS__}, \
                sizeof((struct node *[]){__VA_ARGS__}) / sizeof(struct node *))
#define LIST(where, ...) NODE(NODE_LIST, where, NULL, __VA_ARGS__)
#define BINARY(where, left, sign, right) NODE(NODE_BINARY, where, (sign)->text, left, right)

static struct node *numbered(struct node *node, int64_t number)
{
    node->number = number;
    return node;
}

/* Makes a list into the node whose children it holds. */
static struct node *become(struct node *list, enum node_kind kind, struct location where, const char *text)
{
    list->kind = kind;
    list->location = where;
    list->text = text;
    return list;
}

/* Bison calls this only when its stack is full. */
static void grammar_error(const struct location *where, struct parser *parser, const char *message)
{
    (void)message;
    parser_too_deep(parser, *where);
}
}

%token END 0 "the end of the script"
%token FOR_FILE FOR_EXPRESSION FOR_POINTS
%token <const struct lexeme *>
    BREAK "'break'" CATCH "'catch'" CONTINUE "'continue'" DELETE "'delete'" ELSE "'else'" FOR "'for'"
    FOREACH "'foreach'" FUNCTION "'function'" GLOBAL "'global'" IF "'if'" IN "'in'" LIMIT "'limit'" NEXT "'next'"
    PRIVATE "'private'" PROBE "'probe'" RETURN "'return'" TRY "'try'" WHILE "'while'"
    NAME "a name" NUMBER "a number" STRING "a string" TARGET DOLLARS OPERATOR "an @operator" EMBEDDED
    ASSIGN ADD_ASSIGN "'+='" COMPARE SHIFT STEP AND OR ARROW
    '=' '|' '^' '&' '.' '+' '-' '*' '/' '%' '!' '~'
/* The preprocessor takes these out. */
%token ARGUMENT OPEN THEN OTHERWISE CLOSE INVALID UNFINISHED

%type <const struct lexeme *> name keyword word glued piece
%type <int64_t> direction priority need wraps
%type <struct node *> identifier type parameters parameter_list parameter size integer literal strings
%type <struct node *> alias_names points point path step argument condition
%type <struct node *> block statements statement simple_statement catch_name
%type <struct node *> bindings binding_list binding iterable sort limit
%type <struct node *> expression optional_expression arguments expressions keys key

%precedence GREEDY
%precedence ELSE ';' NAME NUMBER STRING TARGET OPERATOR EMBEDDED LIMIT '!' '~'
%right '=' ASSIGN ADD_ASSIGN
%precedence '?'
%left OR
%left AND
%left '|'
%left '^'
%left '&'
%precedence IN
%left COMPARE
%left SHIFT
%left '.'
%left '+' '-'
%left '*' '/' '%'
%precedence UNARY
%precedence STEP ARROW DOLLARS '[' '('

%%

goal: FOR_FILE definitions
    | FOR_EXPRESSION expression { parser->result = $2; }
    | FOR_POINTS points { parser->result = $2; }

definitions
    : %empty
    | definitions definition { parser->is_private = parser->returns_value = false; }
    | definitions error { parser_skip_definition(parser); yyclearin; yyerrok; }

definition
    : ';'
    | EMBEDDED { parser_embedded(parser, @1); }
    | GLOBAL globals { parser_finish_globals(parser, @$); }
    | private globals { parser_finish_globals(parser, @$); }
    | private GLOBAL globals { parser_finish_globals(parser, @$); }
    | function
    | private function {
        GPtrArray *functions = parser->file->functions;
        ((struct function_definition *)functions->pdata[functions->len - 1])->extent = @$;
    }
    | PROBE points block {
        parser_add_probe(parser, (struct probe_definition){@2, @$, .points = $2, .prologue = $3});
    }
    | PROBE alias_names points block {
        parser_add_probe(parser, (struct probe_definition){@2, @$, .names = $2, .points = $3, .prologue = $4});
    }
    | PROBE alias_names points block ',' block {
        parser_add_probe(parser,
                         (struct probe_definition){@2, @$, .names = $2, .points = $3, .prologue = $4, .epilogue = $6});
    }
    | PROBE points ADD_ASSIGN points block {
        parser_add_probe(parser, (struct probe_definition){@2, @$, .names = $2, .points = $4, .epilogue = $5});
    }

alias_names
    : points '='
    | alias_names points '=' { $$ = parser_append(parser, $1, parser_flatten_points(parser, $2)); }

private: PRIVATE { parser->is_private = true; }

globals: global | globals ',' global

global
    : name wraps size {
        parser_add_global(parser, (struct global_declaration){$1->text, @1, @$, .wraps = $2, .size = $3});
    }
    | name '=' literal { parser_add_global(parser, (struct global_declaration){$1->text, @1, @$, .initial = $3}); }

wraps: %empty { $$ = false; } | '%' { $$ = true; }

size: %empty { $$ = NULL; } | '[' integer ']' { $$ = $2; }

function
    : FUNCTION name type '(' parameters ')' priority block {
        parser_add_function(parser, (struct function_definition){$2->text, @2, @$, .result = $3, .parameters = $5,
                                                                 .priority = $7, .body = $8});
    }
    | FUNCTION name type '(' parameters ')' priority EMBEDDED {
        struct node *body = NODE(NODE_RETURN, @8, NULL, parser_embedded(parser, @8));
        parser->returns_value = true;
        parser_add_function(parser, (struct function_definition){$2->text, @2, @$, .result = $3, .parameters = $5,
                                                                 .priority = $7, .body = body});
    }

type: %empty { $$ = NULL; } | ':' identifier { $$ = $2; }

priority: %empty { $$ = 1; } | ':' integer { $$ = $2->number; }

parameters: %empty { $$ = LEAF(NODE_LIST, @$, NULL); } | parameter_list

parameter_list
    : parameter { $$ = LIST(@1, $1); }
    | parameter_list ',' parameter { $$ = parser_append(parser, $1, $3); }

parameter: name type { $$ = NODE(NODE_PARAMETER, @1, $1->text, $2); }

/* Probe points. Braces make one written point stand for several. */

points
    : point { $$ = LIST(@1, $1); }
    | points ',' point { $$ = parser_append(parser, $1, $3); }

point: path need condition { $$ = finish_points($1, $2, $3, @1); }

path: step | path '.' step { $$ = parser_combine_points(parser, $1, $3); }

step: glued argument { $$ = LIST(@$, NODE(NODE_POINT, @$, NULL, NODE(NODE_PART, @$, $1->text, $2))); }
    | '{' points '}' { $$ = parser_flatten_points(parser, $2); }

glued: piece | glued piece { if (!($$ = parser_glue(parser, $1, $2))) YYABORT; }

piece: NAME | NUMBER | '*' | keyword

argument: %empty { $$ = NULL; } | '(' literal ')' { $$ = $2; }

need: %empty { $$ = POINT_REQUIRED; } | '?' { $$ = POINT_OPTIONAL; } | '!' { $$ = POINT_SUFFICIENT; }

condition: %empty { $$ = NULL; } | IF '(' expression ')' { $$ = $3; }

/* Statements. */

block: '{' statements '}' { $$ = become($2, NODE_BLOCK, @$, NULL); }

statements
    : %empty { $$ = LEAF(NODE_LIST, @$, NULL); }
    | statements statement { $$ = parser_append(parser, $1, $2); }
    | statements error {
        if (!parser_skip_statement(parser))
            YYABORT;
        $$ = $1;
        yyclearin;
        yyerrok;
    }

statement
    : ';' { $$ = LEAF(NODE_BLOCK, @$, NULL); }
    | simple_statement %prec GREEDY
    | simple_statement ';'
    | IF '(' expression ')' statement %prec GREEDY { $$ = NODE(NODE_IF, @1, NULL, $3, $5, NULL); }
    | IF '(' expression ')' statement ELSE statement { $$ = NODE(NODE_IF, @1, NULL, $3, $5, $7); }
    | WHILE '(' expression ')' statement { $$ = NODE(NODE_FOR, @1, NULL, NULL, $3, NULL, $5); }
    | FOR '(' optional_expression ';' optional_expression ';' optional_expression ')' statement {
        $$ = NODE(NODE_FOR, @1, NULL, $3, $5, $7, $9);
    }
    | FOREACH '(' bindings IN iterable sort limit ')' statement {
        $$ = NODE(NODE_FOREACH, @1, NULL, NULL, $3, $5, $6, $7, $9);
    }
    | FOREACH '(' identifier '=' bindings IN iterable sort limit ')' statement {
        $$ = NODE(NODE_FOREACH, @1, NULL, $3, $5, $7, $8, $9, $11);
    }

simple_statement
    : block
    | expression %prec GREEDY { $$ = NODE(NODE_EXPRESSION, @$, NULL, $1); }
    | TRY block CATCH catch_name block { $$ = NODE(NODE_TRY, @1, NULL, $2, $4, $5); }
    | DELETE expression %prec GREEDY { $$ = NODE(NODE_DELETE, @$, NULL, $2); }
    | RETURN %prec GREEDY { $$ = NODE(NODE_RETURN, @$, NULL, NULL); }
    | RETURN expression %prec GREEDY { $$ = NODE(NODE_RETURN, @$, NULL, $2); parser->returns_value = true; }
    | NEXT { $$ = LEAF(NODE_NEXT, @$, $1->text); }
    | BREAK { $$ = LEAF(NODE_BREAK, @$, $1->text); }
    | CONTINUE { $$ = LEAF(NODE_CONTINUE, @$, $1->text); }

catch_name: %empty { $$ = NULL; } | '(' identifier ')' { $$ = $2; }

bindings: binding { $$ = LIST(@$, $1); } | '[' binding_list ']' { $$ = become($2, NODE_LIST, @$, NULL); }

binding_list
    : binding { $$ = LIST(@1, $1); }
    | binding_list ',' binding { $$ = parser_append(parser, $1, $3); }

binding: identifier direction { $$ = numbered(NODE(NODE_SORT, @$, NULL, $1), $2); }

direction: %empty { $$ = 0; } | '+' { $$ = 1; } | '-' { $$ = -1; }

iterable
    : identifier
    | identifier '[' keys ']' { $$ = NODE(NODE_INDEX, @$, NULL, $1, $3); }
    | OPERATOR '(' arguments ')' { $$ = become($3, NODE_OPERATOR, @$, $1->text); }

sort: direction { $$ = numbered(LEAF(NODE_SORT, @$, NULL), $1); }
    | OPERATOR direction { $$ = numbered(LEAF(NODE_SORT, @$, $1->text), $2); }

limit: %empty { $$ = NULL; } | LIMIT expression { $$ = $2; }

/* Expressions. */

expression
    : identifier %prec GREEDY
    | NUMBER { $$ = parser_number(parser, $1, @$, false); }
    | strings %prec GREEDY { $$ = parser_join_strings(parser, $1, @$); }
    | TARGET { $$ = LEAF(NODE_TARGET, @$, $1->text); }
    | EMBEDDED { $$ = parser_embedded(parser, @1); }
    | '(' expression ')' { $$ = $2; }
    | identifier '(' arguments ')' { $$ = become($3, NODE_CALL, @1, $1->text); }
    | OPERATOR %prec GREEDY { $$ = LEAF(NODE_OPERATOR, @1, $1->text); }
    | OPERATOR '(' arguments ')' { $$ = become($3, NODE_OPERATOR, @$, $1->text); }
    | expression '[' keys ']' { $$ = NODE(NODE_INDEX, @$, NULL, $1, $3); }
    | expression ARROW word { $$ = NODE(NODE_MEMBER, @$, $3->text, $1); }
    | expression DOLLARS { $$ = NODE(NODE_PRETTY, @$, $2->text, $1); }
    | expression STEP { $$ = NODE(NODE_POST_STEP, @$, $2->text, $1); }
    | STEP expression %prec UNARY { $$ = NODE(NODE_PRE_STEP, @$, $1->text, $2); }
    | '-' expression %prec UNARY { $$ = NODE(NODE_UNARY, @$, $1->text, $2); }
    | '+' expression %prec UNARY { $$ = NODE(NODE_UNARY, @$, $1->text, $2); }
    | '!' expression %prec UNARY { $$ = NODE(NODE_UNARY, @$, $1->text, $2); }
    | '~' expression %prec UNARY { $$ = NODE(NODE_UNARY, @$, $1->text, $2); }
    | '&' expression %prec UNARY { $$ = NODE(NODE_UNARY, @$, $1->text, $2); }
    | expression '*' expression { $$ = BINARY(@$, $1, $2, $3); }
    | expression '/' expression { $$ = BINARY(@$, $1, $2, $3); }
    | expression '%' expression { $$ = BINARY(@$, $1, $2, $3); }
    | expression '+' expression { $$ = BINARY(@$, $1, $2, $3); }
    | expression '-' expression { $$ = BINARY(@$, $1, $2, $3); }
    | expression '.' expression { $$ = BINARY(@$, $1, $2, $3); }
    | expression SHIFT expression { $$ = BINARY(@$, $1, $2, $3); }
    | expression COMPARE expression { $$ = BINARY(@$, $1, $2, $3); }
    | expression '&' expression { $$ = BINARY(@$, $1, $2, $3); }
    | expression '^' expression { $$ = BINARY(@$, $1, $2, $3); }
    | expression '|' expression { $$ = BINARY(@$, $1, $2, $3); }
    | expression AND expression { $$ = BINARY(@$, $1, $2, $3); }
    | expression OR expression { $$ = BINARY(@$, $1, $2, $3); }
    | expression IN identifier { $$ = NODE(NODE_IN, @$, NULL, $3, LIST(@1, $1)); }
    | '[' keys ']' IN identifier { $$ = NODE(NODE_IN, @$, NULL, $5, $2); }
    | expression '?' expression ':' expression %prec '=' { $$ = NODE(NODE_CONDITIONAL, @$, NULL, $1, $3, $5); }
    | expression '=' expression { $$ = NODE(NODE_ASSIGN, @$, $2->text, $1, $3); }
    | expression ASSIGN expression { $$ = NODE(NODE_ASSIGN, @$, $2->text, $1, $3); }
    | expression ADD_ASSIGN expression { $$ = NODE(NODE_ASSIGN, @$, $2->text, $1, $3); }

optional_expression: %empty { $$ = NULL; } | expression

arguments: %empty { $$ = LEAF(NODE_LIST, @$, NULL); } | expressions

expressions
    : expression { $$ = LIST(@1, $1); }
    | expressions ',' expression { $$ = parser_append(parser, $1, $3); }

keys: key { $$ = LIST(@1, $1); } | keys ',' key { $$ = become(parser_append(parser, $1, $3), NODE_LIST, @$, NULL); }

key: expression | '*' { $$ = LEAF(NODE_WILDCARD, @$, NULL); }

literal: integer | strings { $$ = parser_join_strings(parser, $1, @$); }

integer
    : NUMBER { $$ = parser_number(parser, $1, @$, false); }
    | '-' NUMBER { $$ = parser_number(parser, $2, @$, true); }

strings
    : STRING { $$ = LIST(@1, LEAF(NODE_STRING, @1, $1->text)); }
    | strings STRING { $$ = parser_append(parser, $1, LEAF(NODE_STRING, @2, $2->text)); }

identifier: name { $$ = LEAF(NODE_NAME, @$, $1->text); }

name: NAME | LIMIT

word: NAME | IF | keyword

keyword
    : BREAK | CATCH | CONTINUE | DELETE | ELSE | FOR | FOREACH | FUNCTION | GLOBAL | IN | LIMIT | NEXT | PRIVATE
    | PROBE | RETURN | TRY | WHILE

%%

static bool is_among(yysymbol_kind_t wanted, const yysymbol_kind_t *symbols, int count)
{
    for (int i = 0; i < count; i++)
        if (symbols[i] == wanted)
            return true;
    return false;
}

/* Where many tokens could come, a phrase says more than a list. */
static const char *describe_expected(const yysymbol_kind_t *symbols, int count)
{
    static const struct {
        yysymbol_kind_t sign, second_sign;
        const char *phrase;
    } phrases[] = {
        {YYSYMBOL_WHILE, YYSYMBOL_STEP, "a statement"},
        {YYSYMBOL_PROBE, YYSYMBOL_YYEOF, "'probe', 'function' or 'global'"},
        {YYSYMBOL_WHILE, YYSYMBOL_NUMBER, "a probe point"},
        {YYSYMBOL_WHILE, YYSYMBOL_IF, "a member's name"},
        {YYSYMBOL_TARGET, YYSYMBOL_NAME, "an expression"},
        {YYSYMBOL_NAME, YYSYMBOL_LIMIT, "a name"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(phrases); i++)
        if (is_among(phrases[i].sign, symbols, count) && is_among(phrases[i].second_sign, symbols, count))
            return phrases[i].phrase;
    return NULL;
}

static int yyreport_syntax_error(const yypcontext_t *context, struct parser *parser)
{
    yysymbol_kind_t symbols[YYNTOKENS];
    int count = yypcontext_expected_tokens(context, symbols, YYNTOKENS);
    const char *phrase = describe_expected(symbols, count);
    g_autoptr(GString) expected = g_string_new(phrase);
    /* After an expression any operator could come; what closes it is the news. */
    bool follows_expression = is_among(YYSYMBOL_SHIFT, symbols, count);
    for (int i = 0; !phrase && i < count; i++) {
        const char *name = yysymbol_name(symbols[i]);
        if (!follows_expression || (name[0] == '\'' && strchr(")],:;", name[1])))
            g_string_append_printf(expected, "%s%s", expected->len ? " or " : "", name);
    }
    parser_unexpected(parser, expected->str);
    return 0;
}
