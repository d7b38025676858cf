/* Strings. */
#include "lang/bpf/slot.h"
#include "runtime/bpf/words.bpf.h"

static char zeros[2 * TEXT_CAPACITY];

VERIFIED_ONCE long copy_text(struct text *to, const struct text *from)
{
    if (!to || !from)
        return 0;
    __u64 length = text_length(from);
    to->length = length;
    copy_words(to->bytes, from->bytes, length);
    return 0;
}

/* Fills all `size` bytes of a key's column, so that equal strings make equal keys. */
VERIFIED_ONCE long copy_text_padded(struct packet *column, const struct text *from, __u64 size)
{
    if (!column || !from)
        return 0;
    __u64 used = copy_whole_words((struct text *)column, from);
    copy_words((char *)column + masked(used, sizeof zeros - 1), zeros, masked(size - used, sizeof zeros - 1));
    return 0;
}

/* Like all that makes text, it stops at MAXSTRINGLEN. */
VERIFIED_ONCE long append_text(struct packet *text, const struct text *more)
{
    if (!text || !more)
        return 0;
    __u64 length = text_length((struct text *)text), added = text_length(more);
    __u64 room = length < settings.longest_text ? settings.longest_text - length : 0;
    if (added > room) {
        added = room;
        count_cut();
    }
    text->length = length + added;
    copy_words((char *)text->words + length, more->bytes, masked(added, TEXT_CAPACITY - 1));
    return 0;
}

struct comparison {
    const struct text *a, *b;
    __u64 shorter;
    __u64 word_a, word_b; /* the first that differ */
};

static long compare_word(__u64 index, void *context)
{
    struct comparison *comparison = context;
    __u64 at = masked(index * sizeof(__u64), TEXT_CAPACITY - 8);
    comparison->word_a = first_bytes(*(const __u64 *)(comparison->a->bytes + at), comparison->shorter - at);
    comparison->word_b = first_bytes(*(const __u64 *)(comparison->b->bytes + at), comparison->shorter - at);
    if (comparison->word_a != comparison->word_b)
        return 1;
    return 0;
}

VERIFIED_ONCE long kernel_compare(const struct text *a, const struct text *b)
{
    if (!a || !b)
        return 0;
    struct comparison comparison = {a, b, a->length < b->length ? a->length : b->length, 0, 0};
    bpf_loop((comparison.shorter + 7) / 8, compare_word, &comparison, 0);
    if (comparison.word_a != comparison.word_b)
        return __builtin_bswap64(comparison.word_a) < __builtin_bswap64(comparison.word_b) ? -1 : 1;
    return a->length < b->length ? -1 : a->length > b->length;
}

VERIFIED_ONCE long kernel_byte(const struct text *text, __u64 index)
{
    if (!text || index >= text->length)
        return 0;
    return (unsigned char)text->bytes[masked(index, TEXT_CAPACITY - 1)];
}

/* `text` is a packet only so that the verifier allows a word-wise read from any start. */
VERIFIED_ONCE long kernel_substring(struct text *result, const struct packet *text, __u64 start, long length)
{
    if (!result || !text)
        return 0;
    __u64 rest = start < text->length && length > 0 ? text->length - start : 0;
    result->length = (__u64)length < rest ? (__u64)length : rest;
    copy_words(result->bytes, (const char *)text->words + masked(start, TEXT_CAPACITY - 1), text_length(result));
    return 0;
}

VERIFIED_ONCE long kernel_render(struct text *result, const struct text *payload, long style)
{
    if (!result || !payload)
        return 0;
    __u64 length = text_length(payload);
    if (length > settings.longest_text - sizeof(struct token)) {
        length = settings.longest_text - sizeof(struct token);
        count_cut();
    }
    result->length = length ? sizeof(struct token) + length : 0;
    *(struct token *)result->bytes = (struct token){.kind = style, .length = length};
    copy_words(result->bytes + sizeof(struct token), payload->bytes, masked(length, TEXT_CAPACITY - 1));
    return 0;
}
