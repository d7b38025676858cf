#include "probes/process/operand.h"

#include "probes/x86_64.h"

#include <inttypes.h>

enum {
    MAX_OPERANDS = 64,
    MAX_TERMS = 8,
};

struct parser {
    struct arena *arena;
    const char *at;
    operand_symbol_finder *find_symbol;
    void *context;
    bool has_symbol;
};

static bool take(struct parser *parser, const char *text)
{
    while (*parser->at == ' ')
        parser->at++;
    if (!g_str_has_prefix(parser->at, text))
        return false;
    parser->at += strlen(text);
    return true;
}

static char *take_name(struct parser *parser)
{
    const char *start = parser->at;
    while (g_ascii_isalnum(*parser->at) || *parser->at == '_' || *parser->at == '.' || (*parser->at & 0x80))
        parser->at++;
    return arena_strndup(parser->arena, start, parser->at - start);
}

/* After its '%'. */
static const char *take_register(struct parser *parser)
{
    enum {
        WHOLE,
        LOW_HALF,
        LOW_QUARTER,
        LOW_BYTE,
        SECOND_BYTE,
        WIDTHS
    };
    static const char *const names[][WIDTHS] = {
        {"rax", "eax", "ax", "al", "ah"}, {"rdx", "edx", "dx", "dl", "dh"}, {"rcx", "ecx", "cx", "cl", "ch"},
        {"rbx", "ebx", "bx", "bl", "bh"}, {"rsi", "esi", "si", "sil"},      {"rdi", "edi", "di", "dil"},
        {"rbp", "ebp", "bp", "bpl"},      {"rsp", "esp", "sp", "spl"},      {"r8", "r8d", "r8w", "r8b"},
        {"r9", "r9d", "r9w", "r9b"},      {"r10", "r10d", "r10w", "r10b"},  {"r11", "r11d", "r11w", "r11b"},
        {"r12", "r12d", "r12w", "r12b"},  {"r13", "r13d", "r13w", "r13b"},  {"r14", "r14d", "r14w", "r14b"},
        {"r15", "r15d", "r15w", "r15b"},
    };
    const char *name = take_name(parser);
    for (unsigned number = 0; number < G_N_ELEMENTS(names); number++)
        for (unsigned width = 0; width < WIDTHS; width++)
            if (g_strcmp0(names[number][width], name) == 0)
                return arena_printf(parser->arena, width == SECOND_BYTE ? "(%s >> 8)" : "%s",
                                    register_by_dwarf_number(number));
    return NULL;
}

static const char *take_term(struct parser *parser)
{
    const char *word = take_name(parser);
    if (!g_ascii_isdigit(*word)) {
        parser->has_symbol = true;
        return *word ? parser->find_symbol(word, parser->context) : NULL;
    }
    char *end;
    uint64_t number = g_ascii_strtoull(word, &end, 0);
    return *end ? NULL : arena_printf(parser->arena, "%#" PRIx64, number);
}

/* Numbers and symbols, with '+' or '-' between them. */
static const char *take_sum(struct parser *parser)
{
    const char *sum = "0";
    for (unsigned count = 0; count < MAX_TERMS; count++) {
        bool is_negative = take(parser, "-");
        if (!is_negative && !take(parser, "+") && count)
            return sum;
        const char *term = take_term(parser);
        if (!term)
            return NULL;
        sum = arena_printf(parser->arena, "(%s %c %s)", sum, is_negative ? '-' : '+', term);
    }
    return NULL;
}

/* OFFSET(BASE,INDEX,SCALE), where each part is optional. */
static const char *take_address(struct parser *parser)
{
    const char *offset = *parser->at == '(' ? "0" : take_sum(parser);
    if (!offset || !take(parser, "("))
        return offset;
    if (take(parser, "%rip"))
        return parser->has_symbol && take(parser, ")") ? offset : NULL;
    const char *base = take(parser, "%") ? take_register(parser) : "0", *index = "0", *scale = "1";
    if (take(parser, ","))
        index = take(parser, "%") ? take_register(parser) : NULL;
    if (take(parser, ","))
        scale = take_sum(parser);
    if (!base || !index || !scale || !take(parser, ")"))
        return NULL;
    return arena_printf(parser->arena, "(%s + %s + %s * %s)", offset, base, index, scale);
}

static void take_size(struct parser *parser, struct operand *operand)
{
    const char *at = parser->at + (*parser->at == '-');
    size_t digits = strspn(at, "0123456789");
    bool is_float = at[digits] == 'f';
    if (!digits || at[digits + is_float] != '@')
        return;
    *operand = (struct operand){
        .size = MIN(g_ascii_strtoull(at, NULL, 10), UINT8_MAX),
        .is_signed = *parser->at == '-' && !is_float,
        .is_float = is_float,
    };
    parser->at = at + digits + is_float + 1;
}

static struct operand parse_operand(struct parser *parser)
{
    const char *written = parser->at;
    struct operand operand = {.size = 8, .is_signed = true};
    take_size(parser, &operand);
    if (take(parser, "$"))
        operand.place = (struct c_place){.kind = PLACE_VALUE, .text = take_sum(parser)};
    else if (take(parser, "%"))
        operand.place = (struct c_place){.kind = PLACE_VALUE, .text = take_register(parser)};
    else
        operand.place = (struct c_place){.kind = PLACE_MEMORY, .text = take_address(parser)};

    if (!operand.place.text || *parser->at || operand.size > 8 || __builtin_popcount(operand.size) != 1) {
        g_autofree char *shown = g_strescape(written, NULL);
        operand = (struct operand){.size = 8, .place.kind = PLACE_NOWHERE};
        operand.place.text = arena_printf(parser->arena, "cannot be read: the marker keeps it in \"%.80s\"", shown);
    }
    return operand;
}

GPtrArray *operands_parse(struct arena *arena, const char *text, operand_symbol_finder *find_symbol, void *context)
{
    GPtrArray *operands = arena_list(arena);
    while (*(text += strspn(text, " ")) && operands->len < MAX_OPERANDS) {
        size_t length = 0;
        for (bool is_inside = false; text[length] && (is_inside || text[length] != ' '); length++)
            is_inside = text[length] == '(' || (is_inside && text[length] != ')');
        struct parser parser = {arena, arena_strndup(arena, text, length), find_symbol, context, false};
        struct operand operand = parse_operand(&parser);
        g_ptr_array_add(operands, arena_copy(arena, &operand, sizeof operand));
        text += length;
    }
    return operands;
}
