/*
 * POSIX extended regular expressions, over bytes. The parser emits instructions as it goes; their jumps are
 * relative until the end, so that a piece can be moved or repeated by copying it.
 */
#include "lang/regex.h"

#include "lang/bpf/regex_program.h"

#include <stdint.h>
#include <string.h>

enum {
    DEEPEST_GROUP = 200,
    MOST_COPIED = 4 * REGEX_INSTRUCTIONS, /* by repeats, with what {0} then throws away */
    UNBOUNDED = -1,
};

struct instruction {
    enum regex_opcode opcode;
    int operand;
};

struct byte_class {
    uint8_t bitmap[REGEX_CLASS_BYTES];
};

struct compiler {
    const char *cursor;
    GArray *code, *classes;
    int groups, depth, copied;
    GError **error;
};

static int here(const struct compiler *compiler)
{
    return (int)compiler->code->len;
}

static void insert(struct compiler *compiler, int index, enum regex_opcode opcode, int operand)
{
    struct instruction instruction = {opcode, operand};
    g_array_insert_val(compiler->code, index, instruction);
}

static void emit(struct compiler *compiler, enum regex_opcode opcode, int operand)
{
    insert(compiler, here(compiler), opcode, operand);
}

static bool fits(struct compiler *compiler)
{
    size_t bytes =
        2 * (size_t)(REGEX_HEADER_WORDS + here(compiler)) + compiler->classes->len * sizeof(struct byte_class);
    if (here(compiler) <= REGEX_INSTRUCTIONS && bytes <= REGEX_PROGRAM_BYTES && compiler->copied <= MOST_COPIED)
        return true;
    return fail(compiler->error, "the regular expression is too large: the limit is %d steps, with repeats written out",
                REGEX_INSTRUCTIONS);
}

static bool take(struct compiler *compiler, char wanted)
{
    if (*compiler->cursor != wanted)
        return false;
    compiler->cursor++;
    return true;
}

static void class_add(struct byte_class *set, unsigned byte)
{
    set->bitmap[byte / REGEX_BYTE_BITS] |= 1 << byte % REGEX_BYTE_BITS;
}

static void emit_class(struct compiler *compiler, struct byte_class set, bool is_negated)
{
    for (size_t i = 0; i < sizeof set.bitmap; i++)
        set.bitmap[i] = (is_negated ? ~set.bitmap[i] : set.bitmap[i]) | 0x80;
    guint index = 0;
    while (index < compiler->classes->len &&
           memcmp(&g_array_index(compiler->classes, struct byte_class, index), &set, sizeof set) != 0)
        index++;
    if (index == compiler->classes->len)
        g_array_append_val(compiler->classes, set);
    emit(compiler, REGEX_CLASS, (int)index);
}

/* A backslash only makes the byte after it ordinary, in a class too. */
static bool parse_byte(struct compiler *compiler, uint8_t *byte)
{
    bool is_escaped = take(compiler, '\\');
    if (!*compiler->cursor)
        return fail(compiler->error, is_escaped ? "the regular expression ends in a backslash" : "'[' has no ']'");
    *byte = (uint8_t)*compiler->cursor++;
    return true;
}

/* The cursor is at "[:". */
static bool parse_named_class(struct compiler *compiler, struct byte_class *set)
{
    static const struct {
        const char *name;
        unsigned kinds;
    } names[] = {
        {"[:alnum:]", G_ASCII_ALNUM}, {"[:alpha:]", G_ASCII_ALPHA},   {"[:cntrl:]", G_ASCII_CNTRL},
        {"[:digit:]", G_ASCII_DIGIT}, {"[:graph:]", G_ASCII_GRAPH},   {"[:lower:]", G_ASCII_LOWER},
        {"[:print:]", G_ASCII_PRINT}, {"[:punct:]", G_ASCII_PUNCT},   {"[:space:]", G_ASCII_SPACE},
        {"[:upper:]", G_ASCII_UPPER}, {"[:xdigit:]", G_ASCII_XDIGIT}, {"[:blank:]", 0},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        if (!g_str_has_prefix(compiler->cursor, names[i].name))
            continue;
        for (unsigned byte = 1; byte < 128; byte++) {
            unsigned kinds = g_ascii_table[byte] | (byte == '\v' ? G_ASCII_SPACE : 0); /* GLib leaves that one out */
            if (names[i].kinds ? kinds & names[i].kinds : byte == ' ' || byte == '\t')
                class_add(set, byte);
        }
        compiler->cursor += strlen(names[i].name);
        return true;
    }
    return fail(compiler->error, "unknown character class; the classes are those of POSIX, such as [:digit:]");
}

static bool parse_range(struct compiler *compiler, struct byte_class *set)
{
    uint8_t low = 0;
    if (!parse_byte(compiler, &low))
        return false;
    uint8_t high = low;
    if (compiler->cursor[0] == '-' && compiler->cursor[1] != ']') {
        compiler->cursor++;
        if (!parse_byte(compiler, &high))
            return false;
        if (high < low)
            return fail(compiler->error, "a range in '[...]' runs backwards");
    }
    for (unsigned byte = low; byte <= high; byte++)
        class_add(set, byte);
    return true;
}

static bool parse_class(struct compiler *compiler)
{
    struct byte_class set = {0};
    bool is_negated = take(compiler, '^');
    do {
        bool is_named = g_str_has_prefix(compiler->cursor, "[:");
        if (!(is_named ? parse_named_class : parse_range)(compiler, &set))
            return false;
    } while (!take(compiler, ']'));
    emit_class(compiler, set, is_negated);
    return true;
}

static bool parse_alternatives(struct compiler *compiler);

static bool parse_group(struct compiler *compiler)
{
    if (++compiler->depth > DEEPEST_GROUP || compiler->groups >= REGEX_INSTRUCTIONS)
        return fail(compiler->error, "the regular expression has too many groups");
    int group = compiler->groups++;
    emit(compiler, REGEX_MARK, 2 * group);
    if (!parse_alternatives(compiler))
        return false;
    emit(compiler, REGEX_MARK, 2 * group + 1);
    compiler->depth--;
    return take(compiler, ')') || fail(compiler->error, "'(' has no ')'");
}

static bool parse_atom(struct compiler *compiler)
{
    if (take(compiler, '('))
        return parse_group(compiler);
    if (take(compiler, '['))
        return parse_class(compiler);
    if (strchr("*+?{", *compiler->cursor))
        return fail(compiler->error, "'%c' has nothing to repeat; write '[%c]' for the character", *compiler->cursor,
                    *compiler->cursor);
    uint8_t byte = 0;
    if (take(compiler, '.'))
        emit_class(compiler, (struct byte_class){0}, true);
    else if (take(compiler, '^'))
        emit(compiler, REGEX_ANCHOR, 0);
    else if (take(compiler, '$'))
        emit(compiler, REGEX_ANCHOR, 1);
    else if (parse_byte(compiler, &byte))
        emit(compiler, REGEX_BYTE, byte);
    else
        return false;
    return true;
}

/* Replaces the code from `start` on with between `least` and `most` copies of it. */
static bool repeat(struct compiler *compiler, int start, int least, int most)
{
    int length = here(compiler) - start, copies = most == UNBOUNDED ? MAX(least, 1) : most;
    if (!length)
        return true;
    g_autofree struct instruction *piece =
        g_memdup2(&g_array_index(compiler->code, struct instruction, start), length * sizeof *piece);
    g_array_set_size(compiler->code, start);
    for (int copy = 0; copy < copies; copy++) {
        if (copy >= least)
            emit(compiler, REGEX_FORK, (copies - copy) * (length + 1) + (most == UNBOUNDED));
        g_array_append_vals(compiler->code, piece, length);
        compiler->copied += copy ? length : 0;
        if (!fits(compiler))
            return false;
    }
    if (most == UNBOUNDED)
        emit(compiler, REGEX_REPEAT, -length);
    return true;
}

static int parse_count(struct compiler *compiler)
{
    if (!g_ascii_isdigit(*compiler->cursor))
        return UNBOUNDED;
    guint64 count = g_ascii_strtoull(compiler->cursor, (char **)&compiler->cursor, 10);
    return (int)MIN(count, REGEX_INSTRUCTIONS + 1);
}

static bool parse_repeat(struct compiler *compiler, int start)
{
    char sign = *compiler->cursor++;
    if (sign != '{')
        return repeat(compiler, start, sign == '+', sign == '?' ? 1 : UNBOUNDED);
    int least = parse_count(compiler), most = take(compiler, ',') ? parse_count(compiler) : least;
    if (least == UNBOUNDED || !take(compiler, '}') || (most != UNBOUNDED && most < least))
        return fail(compiler->error, "a count of repeats is {N}, {N,} or {N,M}, with N at most M");
    return repeat(compiler, start, least, most);
}

static bool parse_sequence(struct compiler *compiler)
{
    while (*compiler->cursor && !strchr("|)", *compiler->cursor)) {
        int start = here(compiler);
        if (!parse_atom(compiler))
            return false;
        while (*compiler->cursor && strchr("*+?{", *compiler->cursor))
            if (!parse_repeat(compiler, start))
                return false;
        if (!fits(compiler))
            return false;
    }
    return true;
}

static bool parse_alternatives(struct compiler *compiler)
{
    int start = here(compiler);
    if (!parse_sequence(compiler))
        return false;
    while (take(compiler, '|')) {
        insert(compiler, start, REGEX_FORK, here(compiler) - start + 2);
        int jump = here(compiler);
        emit(compiler, REGEX_JUMP, 0);
        if (!fits(compiler) || !parse_sequence(compiler))
            return false;
        g_array_index(compiler->code, struct instruction, jump).operand = here(compiler) - jump;
    }
    return true;
}

static char *put_word(char *out, unsigned word)
{
    out[0] = (char)(0x80 | word >> REGEX_BYTE_BITS);
    out[1] = (char)(0x80 | word);
    return out + 2;
}

static const char *assemble(struct arena *arena, const struct compiler *compiler)
{
    int first_class = REGEX_HEADER_WORDS + here(compiler);
    size_t class_bytes = compiler->classes->len * sizeof(struct byte_class),
           length = 2 * (size_t)first_class + class_bytes;
    char *program = arena_alloc(arena, length + 1), *out = put_word(put_word(program, length), compiler->groups);
    for (int index = 0; index < here(compiler); index++) {
        struct instruction step = g_array_index(compiler->code, struct instruction, index);
        if (step.opcode == REGEX_FORK || step.opcode == REGEX_REPEAT || step.opcode == REGEX_JUMP)
            step.operand += index;
        else if (step.opcode == REGEX_CLASS)
            step.operand = first_class + step.operand * REGEX_CLASS_BYTES / 2;
        out = put_word(out, step.opcode << REGEX_OPERAND_BITS | step.operand);
    }
    if (class_bytes)
        memcpy(out, compiler->classes->data, class_bytes);
    return program;
}

const char *regex_compile(struct arena *arena, const char *pattern, GError **error)
{
    g_autoptr(GArray) code = g_array_new(FALSE, FALSE, sizeof(struct instruction));
    g_autoptr(GArray) classes = g_array_new(FALSE, FALSE, sizeof(struct byte_class));
    struct compiler compiler = {.cursor = pattern, .code = code, .classes = classes, .groups = 1, .error = error};
    if (!parse_alternatives(&compiler))
        return NULL;
    if (*compiler.cursor) {
        fail(error, "')' has no '('");
        return NULL;
    }
    emit(&compiler, REGEX_ACCEPT, 0);
    return fits(&compiler) ? assemble(arena, &compiler) : NULL;
}
