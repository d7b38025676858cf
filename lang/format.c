#include "lang/format.h"

#include "lang/bpf/abi.h"

#include <string.h>

static uint32_t parse_flags(const char **cursor)
{
    static const char letters[] = "-0+ #";
    static const uint32_t flags[] = {FORMAT_LEFT, FORMAT_ZERO, FORMAT_PLUS, FORMAT_SPACE, FORMAT_ALTERNATE};
    uint32_t style = 0;
    for (const char *letter; **cursor && (letter = strchr(letters, **cursor)); ++*cursor)
        style |= flags[letter - letters];
    /* In this language, any other flag turns zero padding off. */
    return style == FORMAT_ZERO ? style : style & ~FORMAT_ZERO;
}

/* Saturates. */
static int32_t parse_count(const char **cursor)
{
    if (**cursor == '*') {
        ++*cursor;
        return FORMAT_ARGUMENT;
    }
    if (!g_ascii_isdigit(**cursor))
        return FORMAT_ABSENT;
    int64_t count = 0;
    for (; g_ascii_isdigit(**cursor); ++*cursor)
        count = MIN(count * 10 + (**cursor - '0'), INT32_MAX);
    return (int32_t)count;
}

static bool is_binary_size(int32_t size)
{
    return size < 0 || size == 1 || size == 2 || size == 4 || size == 8;
}

/* The cursor is at the '%'. */
static bool parse_conversion(const char **cursor, struct format_piece *piece, GError **error)
{
    const char *start = (*cursor)++;
    piece->style = parse_flags(cursor);
    piece->width = parse_count(cursor);
    piece->precision = FORMAT_ABSENT;
    if (**cursor == '.') {
        ++*cursor;
        int32_t precision = parse_count(cursor);
        piece->precision = precision == FORMAT_ABSENT ? 0 : precision;
        piece->style |= FORMAT_PRECISE;
    }
    for (int longs = 0; longs < 2 && **cursor == 'l'; longs++)
        ++*cursor;

    char letter = **cursor;
    if (!letter)
        return fail(error, "the format ends inside the conversion '%s'; write '%%%%' for a percent sign", start);
    int length = (int)(++*cursor - start);
    if (!strchr("diuoxXpcsb", letter)) {
        g_autofree char *spelling = g_utf8_make_valid(start, length);
        return fail(error, "unknown conversion '%s'; the letters are d, i, u, o, x, X, p, c, s, b, m and M", spelling);
    }
    if (piece->width > FORMAT_WIDEST || (letter != 's' && piece->precision > FORMAT_WIDEST))
        return fail(error, "'%.*s' is wider than the limit of %d", length, start, FORMAT_WIDEST);
    if (letter == 'b' && !is_binary_size(piece->style & FORMAT_PRECISE ? piece->precision : piece->width))
        return fail(error, "'%.*s' must write 1, 2, 4 or 8 bytes", length, start);
    piece->style |= letter == 'i' ? 'd' : (uint8_t)letter;
    return true;
}

static bool starts_conversion(const char *cursor)
{
    return cursor[0] == '%' && cursor[1] != '%';
}

static void parse_literal(struct arena *arena, const char **cursor, struct format_piece *piece)
{
    g_autoptr(GString) literal = g_string_new(NULL);
    for (; **cursor && !starts_conversion(*cursor); *cursor += **cursor == '%' ? 2 : 1)
        g_string_append_c(literal, **cursor);
    piece->literal = arena_strdup(arena, literal->str);
    piece->length = literal->len;
}

const struct format *format_parse(struct arena *arena, const char *text, GError **error)
{
    g_autoptr(GArray) pieces = g_array_new(TRUE, FALSE, sizeof(struct format_piece));
    while (*text) {
        struct format_piece piece = {0};
        if (!starts_conversion(text))
            parse_literal(arena, &text, &piece);
        else if (!parse_conversion(&text, &piece, error))
            return NULL;
        g_array_append_val(pieces, piece);
    }
    struct format *format = ARENA_NEW(arena, struct format, 1);
    format->count = pieces->len;
    /* With the array's terminator, so that even an empty format has an address. */
    format->pieces = arena_copy(arena, pieces->data, (pieces->len + 1) * sizeof(struct format_piece));
    return format;
}
