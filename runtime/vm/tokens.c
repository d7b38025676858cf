/* Deferred text in user space: strings from the kernel, and stacks that stand for text. */
#include "lang/bpf/abi.h"
#include "runtime/vm/machine.h"

bool string_stack_at(const struct string *string, size_t offset, uint64_t *id)
{
    if (offset + STACK_TOKEN_SIZE > string->length || string->bytes[offset])
        return false;
    memcpy(id, string->bytes + offset + sizeof(struct token), sizeof *id);
    return true;
}

static void append_stack(GString *out, uint64_t id)
{
    struct token token = {.kind = TOKEN_STACK, .length = sizeof id};
    g_string_append_len(out, (const char *)&token, sizeof token);
    g_string_append_len(out, (const char *)&id, sizeof id);
}

struct string *string_from_stack(uint64_t id)
{
    g_autoptr(GString) token = g_string_new(NULL);
    append_stack(token, id);
    return string_create(token->str, token->len);
}

/* Draws the stacks in a style. What lies between them is kept as it is, or else read as addresses. */
static void append_styled(struct vm *vm, GString *out, const struct string *string, enum stack_style style)
{
    for (size_t offset = 0; offset < string->length && out->len <= LONGEST_STRING;) {
        uint64_t id;
        if (string_stack_at(string, offset, &id)) {
            stacks_render(vm->options.stacks, id, style, out);
            offset += STACK_TOKEN_SIZE;
            continue;
        }
        const char *text = string->bytes + offset;
        if (style == STYLE_ADDRESSES)
            g_string_append(out, text);
        else
            stacks_render_addresses(vm->options.stacks, text, style, out);
        offset += MAX(strlen(text), 1);
    }
}

/* Many stacks in one string can stand for too much text. That throws, and gives "". */
static struct string *render(struct vm *vm, const struct string *string, enum stack_style style)
{
    g_string_truncate(vm->scratch, 0);
    append_styled(vm, vm->scratch, string, style);
    if (vm->scratch->len <= LONGEST_STRING)
        return string_create(vm->scratch->str, strlen(vm->scratch->str));
    vm_string_too_long(vm);
    return string_retain(empty_string);
}

USER_PRIMITIVE(render)
{
    return (union value){.string = render(vm, arguments[0].string, (enum stack_style)arguments[1].number)};
}

struct string *string_as_text(struct vm *vm, struct string *string)
{
    if (!string->has_stacks)
        return string_retain(string);
    /* A loop over a stack's bytes asks again and again. */
    if (string != vm->last_stacks) {
        string_assign(&vm->last_stacks, string_retain(string));
        string_assign(&vm->last_stacks_text, render(vm, string, STYLE_ADDRESSES));
    }
    return string_retain(vm->last_stacks_text);
}

static int compare_bytes(const struct string *a, const struct string *b)
{
    int order = memcmp(a->bytes, b->bytes, MIN(a->length, b->length));
    return order ? (order > 0) - (order < 0) : (a->length > b->length) - (a->length < b->length);
}

int string_compare(struct vm *vm, struct string *a, struct string *b)
{
    int by_bytes = compare_bytes(a, b);
    if (!by_bytes || !(a->has_stacks || b->has_stacks) || !a->length || !b->length)
        return by_bytes;
    struct string *a_text = string_as_text(vm, a), *b_text = string_as_text(vm, b);
    int by_text = compare_bytes(a_text, b_text);
    string_release(a_text);
    string_release(b_text);
    return by_text || !a->has_stacks || !b->has_stacks ? by_text : by_bytes;
}

static void import_token(struct vm *vm, GString *out, struct token token, const char *payload)
{
    uint64_t id;
    if (token.kind != TOKEN_STACK) {
        struct string *inner = vm_import_string(vm, payload, token.length);
        append_styled(vm, out, inner, token.kind);
        string_release(inner);
    } else if (token.length == sizeof id) {
        memcpy(&id, payload, sizeof id);
        append_stack(out, stacks_final_id(vm->options.stacks, id));
    }
}

struct string *vm_import_string(struct vm *vm, const char *bytes, size_t length)
{
    const char *end = bytes + length, *mark = length ? memchr(bytes, '\0', length) : NULL;
    if (!mark)
        return string_create(bytes, length);
    g_autoptr(GString) out = g_string_new(NULL);
    for (; mark; mark = memchr(bytes, '\0', end - bytes)) {
        g_string_append_len(out, bytes, mark - bytes);
        struct token token = {0};
        size_t left = end - mark;
        memcpy(&token, mark, MIN(left, sizeof token));
        if (left < sizeof token + token.length)
            return string_create(out->str, out->len);
        import_token(vm, out, token, mark + sizeof token);
        bytes = mark + sizeof token + token.length;
    }
    g_string_append_len(out, bytes, end - bytes);
    return string_create(out->str, out->len);
}
