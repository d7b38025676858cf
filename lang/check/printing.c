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

static void match_format(struct checker *checker, const struct term *call, const struct node *text)
{
    const struct format *format = call->printing->format;
    g_autoptr(GByteArray) wanted = g_byte_array_new();
    for (const struct format_piece *piece = format->pieces; piece < format->pieces + format->count; piece++) {
        if (piece->literal)
            continue;
        uint8_t types[] = {TYPE_LONG, TYPE_LONG, (piece->style & FORMAT_LETTER) == 's' ? TYPE_STRING : TYPE_LONG};
        unsigned stars = (piece->width == FORMAT_ARGUMENT) + (piece->precision == FORMAT_ARGUMENT);
        g_byte_array_append(wanted, types + 2 - stars, stars + 1);
    }
    if (wanted->len != call->count) {
        check_error(checker, call->count > wanted->len ? call->children[wanted->len]->location : text->location,
                    "the format takes %u argument%s, but is given %u", wanted->len, wanted->len == 1 ? "" : "s",
                    call->count);
        return;
    }
    for (unsigned i = 0; i < call->count; i++) {
        unsigned errors = checker->diagnostics->errors;
        expect(checker, call->children[i], wanted->data[i]);
        if (checker->diagnostics->errors > errors)
            report_help(checker->diagnostics, "%%s prints a string, and %%d a long");
    }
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
    if (variant == 'f') {
        g_autoptr(GError) error = NULL;
        printing->format = format_parse(checker->arena, node->children[0]->text, &error);
        if (!printing->format)
            return wrong(checker, node->children[0]->location, "%s", error->message);
        match_format(checker, call, node->children[0]);
    } else if (variant == 'd') {
        printing->delimiter = node->children[0]->text;
        if (call->count < 2)
            return wrong(checker, node->location, "'%s' needs a delimiter and at least two values", node->text);
    } else if (call->count == 0 && !printing->ends_line) {
        return wrong(checker, node->location, "'%s' needs something to print", node->text);
    }
    return call;
}
