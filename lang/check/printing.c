/* The print family: [s]print, then f, d, ln or dln. */
#include "lang/bpf/abi.h"
#include "lang/check/checker.h"

static const char *const names[] = {"print",  "printf",  "printd",  "println",  "printdln",
                                    "sprint", "sprintf", "sprintd", "sprintln", "sprintdln"};

bool is_print_function(const char *name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        if (strcmp(name, names[i]) == 0)
            return true;
    return false;
}

void offer_print_functions(struct guess *guess)
{
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        guess_offer(guess, names[i]);
}

/* %m and %M become %s. `letters` gets the letter that each conversion had. */
static const struct format *parse_format(struct checker *checker, const char *written, GString *letters, GError **error)
{
    char *text = arena_strdup(checker->arena, written);
    for (char *cursor = text; (cursor = strchr(cursor, '%')); cursor += *cursor != 0) {
        cursor += 1 + strspn(cursor + 1, "-+ #0123456789.*l");
        if (*cursor != '%')
            g_string_append_c(letters, *cursor);
        if (g_ascii_tolower(*cursor) == 'm')
            *cursor = 's';
    }
    return format_parse(checker->arena, text, error);
}

/* The library reads the memory for %m and %M, so the precision, which is its length, goes there too. */
static void read_memory_arguments(struct checker *checker, struct term *call, struct printing *printing,
                                  const char *letters)
{
    struct format *format = arena_copy(checker->arena, printing->format, sizeof *format);
    struct format_piece *pieces = arena_copy(checker->arena, format->pieces, format->count * sizeof *pieces);
    format->pieces = pieces;
    printing->format = format;
    struct term **from = call->children, **to = call->children;
    for (struct format_piece *piece = pieces; piece < pieces + format->count; piece++) {
        if (piece->literal)
            continue;
        char letter = *letters++;
        if (piece->width == FORMAT_ARGUMENT)
            *to++ = *from++;
        struct term *precision = piece->precision == FORMAT_ARGUMENT ? *from++ : NULL, *value = *from++;
        if (g_ascii_tolower(letter) == 'm') {
            if (!precision)
                precision = term_number(checker, piece->precision < 0 ? 1 : piece->precision, value->location);
            value = call_library(checker, letter == 'm' ? "__memory_as_text" : "__memory_as_hex", precision, value,
                                 value->location);
            piece->precision = FORMAT_ABSENT;
            piece->style &= ~FORMAT_PRECISE;
        } else if (precision) {
            *to++ = precision;
        }
        *to++ = value;
    }
    call->count = to - call->children;
}

static bool match_format(struct checker *checker, const struct term *call, const struct node *text, const char *letters)
{
    const struct format *format = call->printing->format;
    g_autoptr(GByteArray) wanted = g_byte_array_new();
    for (size_t i = 0; i < format->count; i++) {
        const struct format_piece *piece = &format->pieces[i];
        if (piece->literal)
            continue;
        uint8_t types[] = {TYPE_LONG, TYPE_LONG, *letters++ == 's' ? TYPE_STRING : TYPE_LONG};
        unsigned stars = (piece->width == FORMAT_ARGUMENT) + (piece->precision == FORMAT_ARGUMENT);
        g_byte_array_append(wanted, types + 2 - stars, stars + 1);
    }
    if (wanted->len != call->count) {
        check_error(checker, call->count > wanted->len ? call->children[wanted->len]->location : text->location,
                    "the format takes %u argument%s, but is given %u", wanted->len, wanted->len == 1 ? "" : "s",
                    call->count);
        return false;
    }
    for (unsigned i = 0; i < call->count; i++) {
        unsigned errors = checker->diagnostics->errors;
        expect(checker, call->children[i], wanted->data[i]);
        if (checker->diagnostics->errors > errors)
            report_help(checker->diagnostics, "%%s prints a string, and %%d a long");
    }
    return true;
}

struct term *check_print(struct checker *checker, const struct node *node)
{
    bool gives_text = node->text[0] == 's';
    char variant = node->text[gives_text + strlen("print")];
    struct printing *printing = ARENA_NEW(checker->arena, struct printing, 1);
    *printing = (struct printing){.delimiter = "", .ends_line = g_str_has_suffix(node->text, "ln")};
    struct term *call = term_create(checker, TERM_PRINT, gives_text ? TYPE_STRING : TYPE_VOID, node->location);
    call->printing = printing;

    unsigned first = variant == 'f' || variant == 'd';
    for (unsigned i = first; i < node->count; i++) {
        const struct node *argument = node->children[i];
        term_append(checker, call,
                    is_histogram(argument) ? check_histogram(checker, argument) : check_value(checker, argument));
        g_ptr_array_add(checker->printed, call->children[i - first]);
    }
    /* A histogram ends its own last line. */
    if (call->count == 1 && call->children[0]->kind == TERM_HISTOGRAM)
        printing->ends_line = false;
    if (first && (node->count == 0 || node->children[0]->kind != NODE_STRING))
        return wrong(checker, node->count ? node->children[0]->location : node->location,
                     "the %s of '%s' must be a string literal", variant == 'f' ? "format" : "delimiter", node->text);
    if (first)
        count_text(checker, strlen(node->children[0]->text) * (variant == 'd' ? call->count : 1), node->location);
    if (variant == 'f') {
        g_autoptr(GError) error = NULL;
        g_autoptr(GString) letters = g_string_new(NULL);
        printing->format = parse_format(checker, node->children[0]->text, letters, &error);
        if (!printing->format)
            return wrong(checker, node->children[0]->location, "%s", error->message);
        if (match_format(checker, call, node->children[0], letters->str) && strpbrk(letters->str, "mM"))
            read_memory_arguments(checker, call, printing, letters->str);
    } else if (variant == 'd') {
        printing->delimiter = node->children[0]->text;
        if (call->count < 2)
            return wrong(checker, node->location, "'%s' needs a delimiter and at least two values", node->text);
    } else if (call->count == 0 && !printing->ends_line) {
        return wrong(checker, node->location, "'%s' needs something to print", node->text);
    }
    return call;
}
