%top{
/* Text to tokens. Numbers stay text, because `64` may also be part of a probe point such as `*64`. */
#include "lang/limits.h"
#include "lang/syntax/parser.h"
}

%option reentrant noyywrap nounput noinput nodefault never-interactive batch 8bit warn prefix="script_"
%option extra-type="struct scanning *"

%{
struct scanning {
    struct arena *arena;
    struct location token, next;
    const char *text; /* for the token, if not its spelling */
};

static void advance(struct scanning *scanning, const char *text, size_t length)
{
    scanning->token = scanning->next;
    scanning->token.length = length;
    scanning->next.offset += length;
    for (size_t i = 0; i < length; i++) {
        if (text[i] == '\n' || (text[i] == '\r' && text[i + 1] != '\n')) {
            scanning->next.line++;
            scanning->next.column = 1;
        } else if ((text[i] & 0xc0) != 0x80) {
            scanning->next.column++;
        }
    }
}

static int with_text(struct scanning *scanning, int kind, const char *text)
{
    scanning->text = text;
    return kind;
}

static int refuse(struct scanning *scanning, const char *format, const char *spelling) G_GNUC_PRINTF(2, 0);
static int refuse(struct scanning *scanning, const char *format, const char *spelling)
{
    return with_text(scanning, TOKEN_INVALID, arena_printf(scanning->arena, format, spelling));
}

/* What the compiler writes may add to a script's names. */
static int take_name(struct scanning *scanning, int kind)
{
    if (scanning->token.length <= MAX_NAME_BYTES || scanning->token.source->is_library)
        return kind;
    return with_text(scanning, TOKEN_INVALID,
                     arena_printf(scanning->arena, "this name is longer than the limit of %d bytes", MAX_NAME_BYTES));
}

/* Of the character at `text`, which may not show. */
static const char *character_name(struct scanning *scanning, const char *text)
{
    gunichar character = g_utf8_get_char_validated(text, -1);
    if (!g_unichar_validate(character))
        return arena_printf(scanning->arena, "the byte 0x%02X", (guint8)*text);
    if (!g_unichar_isprint(character) || g_unichar_iszerowidth(character))
        return arena_printf(scanning->arena, "the invisible character U+%04X", character);
    return arena_printf(scanning->arena, "'%.*s'", (int)(g_utf8_next_char(text) - text), text);
}

static int refuse_open_string(struct scanning *scanning, const char *text)
{
    const char *curly = strstr(text, "”") ?: strstr(text, "“");
    if (!curly)
        return with_text(scanning, TOKEN_INVALID, "this string is not closed on its line");
    return refuse(scanning, "this string is not closed: %s is a typographic quote; write a plain \" instead",
                  character_name(scanning, curly));
}

/* Reads up to `most` digits. */
static char escaped_number(const char **text, int base, int most)
{
    int value = 0;
    for (int digit; most > 0 && (digit = g_ascii_xdigit_value(**text)) >= 0 && digit < base; most--, ++*text)
        value = value * base + digit;
    return (char)value;
}

/* An escaped NUL ends the value, as it does in C. */
static const char *string_value(struct arena *arena, const char *text, size_t length)
{
    static const char letters[] = "abtnvfr", controls[] = "\a\b\t\n\v\f\r";
    const char *end = text + length - 1;
    char *value = arena_alloc(arena, length), *out = value;
    for (text++; text < end;) {
        if (*text != '\\') {
            *out++ = *text++;
        } else if (*++text >= '0' && *text <= '7') {
            *out++ = escaped_number(&text, 8, 3);
        } else if (*text == 'x' && g_ascii_isxdigit(text[1])) {
            text++;
            *out++ = escaped_number(&text, 16, 2);
        } else if (*text == '\r' || *text == '\n') {
            text += text[0] == '\r' && text[1] == '\n' ? 2 : 1;
        } else {
            const char *letter = strchr(letters, *text);
            *out++ = letter ? controls[letter - letters] : *text;
            text++;
        }
    }
    return value;
}

#define YY_USER_ACTION advance(yyextra, yytext, yyleng);
%}

WORD            [A-Za-z0-9_$]
OPEN_STRING     \"([^"\\\r\n]|\\.|\\\r?\n)*
OPEN_COMMENT    "/*"([^*]|\*+[^*/])*
OPEN_C          "%{"([^%]|%+[^%}])*

    /* What word processors and web pages put in; the single bytes are from Windows-1252. */
WIDE_SPACE      \xc2\xa0|\xe2\x80[\x80-\x8a\xaf]|\xe2\x81\x9f|\xe3\x80\x80|\xa0
CURLY_QUOTE     \xe2\x80[\x98-\x9f\xb2\xb3]|\xc2[\xab\xbb\xb4]|\xef\xbc\x82|[\x91-\x94]
LONG_DASH       \xe2\x80[\x90-\x95]|\xe2\x88\x92|[\x96\x97]
MULTIBYTE       [\xc2-\xf4][\x80-\xbf]{1,3}

%%

[ \t\r\n\f\v]+|{WIDE_SPACE}|\xef\xbb\xbf |
("#"|"//")[^\r\n]*      |
{OPEN_COMMENT}\*+"/"    ;
{OPEN_COMMENT}\**       return with_text(yyextra, TOKEN_UNFINISHED, "this comment is never closed");
{OPEN_C}%+"}"           return TOKEN_EMBEDDED;
{OPEN_C}%*              return with_text(yyextra, TOKEN_UNFINISHED, "this '%{' is never closed");
{OPEN_STRING}\"         return with_text(yyextra, TOKEN_STRING, string_value(yyextra->arena, yytext, yyleng));
{OPEN_STRING}           return refuse_open_string(yyextra, yytext);

break                   return TOKEN_BREAK;
catch                   return TOKEN_CATCH;
continue                return TOKEN_CONTINUE;
delete                  return TOKEN_DELETE;
else                    return TOKEN_ELSE;
for                     return TOKEN_FOR;
foreach                 return TOKEN_FOREACH;
function                return TOKEN_FUNCTION;
global                  return TOKEN_GLOBAL;
if                      return TOKEN_IF;
in                      return TOKEN_IN;
limit                   return TOKEN_LIMIT;
next                    return TOKEN_NEXT;
private                 return TOKEN_PRIVATE;
probe                   return TOKEN_PROBE;
return                  return TOKEN_RETURN;
try                     return TOKEN_TRY;
while                   return TOKEN_WHILE;

[$@]([0-9]+|"#")        return TOKEN_ARGUMENT;
"$"+                    return take_name(yyextra, TOKEN_DOLLARS);
"$"{WORD}+              return take_name(yyextra, TOKEN_TARGET);
"@"{WORD}+              return take_name(yyextra, TOKEN_OPERATOR);
[0-9]+"."[0-9]+         return refuse(yyextra, "%.40s is not an integer, and there are no other numbers", yytext);
[0-9]{WORD}*            return TOKEN_NUMBER;
{WORD}+                 return take_name(yyextra, TOKEN_NAME);

"%("                    return TOKEN_OPEN;
"%?"                    return TOKEN_THEN;
"%:"                    return TOKEN_OTHERWISE;
"%)"                    return TOKEN_CLOSE;
"+="                    return TOKEN_ADD_ASSIGN;
[-*/%&|^.]=|"<<="|">>="|">>>="|"<<<" return TOKEN_ASSIGN;
[<>]|[<>=!]=|[=!]~      return TOKEN_COMPARE;
"<<"|">>"|">>>"         return TOKEN_SHIFT;
"++"|"--"               return TOKEN_STEP;
"&&"                    return TOKEN_AND;
"||"                    return TOKEN_OR;
"->"                    return TOKEN_ARROW;
[-+*/%&|^~!?:=.,;(){}\[\]] return yytext[0];

{CURLY_QUOTE}([^"\r\n\x80-\xff]*{CURLY_QUOTE})? {
    return refuse(yyextra, "%s is a typographic quote; write a plain \" instead", character_name(yyextra, yytext));
}
{LONG_DASH} {
    return refuse(yyextra, "%s is a typographic dash; write a plain - instead", character_name(yyextra, yytext));
}
'[^'\n]{0,40}'|'        return with_text(yyextra, TOKEN_INVALID, "strings are written in double quotes");
\x1b                    return with_text(yyextra, TOKEN_INVALID, "this is a terminal's escape code; remove it");
{MULTIBYTE}|. {
    return refuse(yyextra, "%s can stand only in a string or a comment", character_name(yyextra, yytext));
}

%%

/* Why the text cannot be a script at all, or NULL. */
static const char *unreadable(const struct source *source, struct scanning *scanning)
{
    if (source->length > MAX_SCRIPT_BYTES)
        return arena_printf(scanning->arena, "the script is larger than the limit of %d MiB", MAX_SCRIPT_BYTES >> 20);
    const char *nul = memchr(source->text, 0, source->length);
    if (nul)
        advance(scanning, source->text, nul - source->text);
    return nul ? "the script holds a NUL byte; save it as plain text, in UTF-8" : NULL;
}

static void scan_all(struct scanning *scanning, struct location piece, GArray *tokens)
{
    const char *text = piece.source->text + piece.offset;
    if (piece.length >= 3 && memcmp(text, BYTE_ORDER_MARK, 3) == 0)
        scanning->next.column--;
    yyscan_t scanner = NULL;
    if (yylex_init_extra(scanning, &scanner) != 0)
        g_error("out of memory");
    yy_scan_bytes(text, (int)piece.length, scanner);
    uint32_t last_line = 0;
    for (int kind; tokens->len <= MAX_TOKENS && (kind = yylex(scanner)); scanning->text = NULL) {
        struct lexeme token = {kind, scanning->token.line > last_line, scanning->text, scanning->token};
        if (!token.text)
            token.text = arena_strndup(scanning->arena, yyget_text(scanner), yyget_leng(scanner));
        if (tokens->len == MAX_TOKENS) {
            token.kind = TOKEN_INVALID;
            token.text = arena_printf(scanning->arena, "the script is longer than the limit of %d tokens", MAX_TOKENS);
            g_array_set_size(tokens, 0);
            g_array_append_val(tokens, token);
            break;
        }
        g_array_append_val(tokens, token);
        last_line = scanning->next.line;
    }
    yylex_destroy(scanner);
}

static void scan_piece(struct arena *arena, struct location piece, GArray *tokens)
{
    struct scanning scanning = {.arena = arena, .next = piece};
    scanning.next.length = 0;
    /* The pieces of a source were cut from it after it had been read whole. */
    const char *reason = piece.offset ? NULL : unreadable(piece.source, &scanning);
    struct lexeme refusal = {.kind = TOKEN_INVALID, .text = reason, .location = scanning.next};
    if (reason)
        g_array_append_val(tokens, refusal);
    else
        scan_all(&scanning, piece, tokens);
}

struct token_range scan(struct arena *arena, const struct source *source)
{
    GArray *tokens = g_array_sized_new(FALSE, FALSE, sizeof(struct lexeme), 1);
    arena_own(arena, tokens, (GDestroyNotify)g_array_unref);
    if (!source->piece_count)
        scan_piece(arena, source_whole(source), tokens);
    for (size_t i = 0; i < source->piece_count; i++)
        scan_piece(arena, source->pieces[i], tokens);
    const struct lexeme *first = (const struct lexeme *)tokens->data;
    return (struct token_range){first, first + tokens->len};
}

bool token_number(const char *text, int64_t *value)
{
    char *end = NULL;
    errno = 0;
    *value = (int64_t)g_ascii_strtoull(text, &end, 0);
    return errno != ERANGE && end > text && !*end;
}

bool token_is_word(const struct lexeme *token)
{
    return token->kind == TOKEN_NAME || (token->kind >= TOKEN_BREAK && token->kind <= TOKEN_WHILE);
}
