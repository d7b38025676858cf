/*
 * printf's conversions, compiled for the kernel and for user space. A conversion is laid out first, and then gives
 * its bytes one at a time, the last first, because that is the order in which digits come.
 */
#pragma once

#include "lang/bpf/abi.h"

#ifdef __bpf__
#define SHARED VERIFIED_ONCE
#else
#define SHARED static inline
#endif

/* Padding, a prefix, the body and padding again; the numbers are where each part starts or ends. */
struct field {
    __u64 digits; /* what is left of the body, in `base`; once it is used up, it gives the leading zeros */
    __u32 prefix_start, body_start, body_end, length;
    __u16 base;   /* 256 for bytes that go out as they are */
    __u16 prefix; /* its last byte is the low one */
    __u8 ten;     /* the digit after 9 */
    __u8 padding;
};

static inline __u32 clamp_count(__s64 count)
{
    return count < 0 ? 0 : count > FORMAT_WIDEST ? FORMAT_WIDEST : count;
}

static inline __u64 drop_digit(__u64 digits, __u64 base)
{
#ifdef __bpf__
    return digits / base; /* slower, but a branch would multiply the verifier's paths */
#else
    return base == 10 ? digits / 10 : digits >> __builtin_ctzll(base);
#endif
}

SHARED long format_count_digits(__u64 digits, __u64 base)
{
    long count = 1;
    for (; count < 22 && digits >= base; count++)
        digits = drop_digit(digits, base);
    return count;
}

/* The bytes of C's spelling for a character, the last one lowest. */
SHARED long format_escape(__u64 byte)
{
    const __u64 letters = 0x7266766e746261; /* a, b, t, n, v, f and r, for the codes from 7 to 13 */
    if (byte >= '\a' && byte <= '\r')
        return '\\' << 8 | (long)(letters >> (8 * (byte - '\a')) & 0xff);
    if (byte == '\\' || byte == '\'')
        return '\\' << 8 | (long)byte;
    if (byte >= ' ' && byte <= '~')
        return (long)byte;
    return (long)('\\' << 24 | ('0' + (byte >> 6)) << 16 | ('0' + (byte >> 3 & 7)) << 8 | ('0' + (byte & 7)));
}

/* Places `prefix` and `body` bytes in a field of `width`. */
SHARED long format_place(struct field *field, __u64 style, __s64 width, __u32 prefix, __u32 body)
{
    if (!field)
        return 0;
    __u32 least = clamp_count(width), spare = least > prefix + body ? least - prefix - body : 0;
    field->length = prefix + body + spare;
    field->prefix_start = style & (FORMAT_LEFT | FORMAT_ZERO) ? 0 : spare;
    field->body_start = field->prefix_start + prefix;
    field->body_end = field->length - (style & FORMAT_LEFT ? spare : 0);
    return 0;
}

/* Sets the digits, the base and the prefix, and returns the prefix's length. */
SHARED long format_choose_digits(struct field *field, __s64 value, __u64 style)
{
    if (!field)
        return 0;
    __u8 letter = style & FORMAT_LETTER;
    field->digits = value;
    field->base = letter == 'd' || letter == 'u' ? 10 : letter == 'o' ? 8 : 16;
    field->ten = letter == 'X' ? 'A' : 'a';
    if (letter == 'd') {
        field->digits = value < 0 ? 0 - (__u64)value : (__u64)value;
        field->prefix = value < 0 ? '-' : style & FORMAT_PLUS ? '+' : ' ';
        return value < 0 || style & (FORMAT_PLUS | FORMAT_SPACE);
    }
    if (letter == 'u' || !(letter == 'p' || style & FORMAT_ALTERNATE))
        return 0;
    field->prefix = letter == 'o' ? '0' : '0' << 8 | (letter == 'X' ? 'X' : 'x');
    return letter == 'o' ? 1 : 2;
}

/* Any conversion but %s. */
SHARED long format_lay_out(struct field *field, __s64 value, __u64 style, __s64 width, __s64 precision)
{
    if (!field)
        return 0;
    __u8 letter = style & FORMAT_LETTER;
    *field = (struct field){.base = 256, .padding = letter == 'b' ? 0 : ' '};
    if (letter == 'b') {
        __s64 wanted = style & FORMAT_PRECISE ? precision : width;
        __u32 size = wanted == 1 || wanted == 2 || wanted == 4 ? wanted : 8;
        field->digits = __builtin_bswap64(value) >> (64 - 8 * size);
        return format_place(field, style & FORMAT_LEFT, width, 0, size);
    }
    if (letter == 'c') {
        field->digits = style & FORMAT_ALTERNATE ? format_escape(value & 0xff) : value & 0xff;
        return format_place(field, style & FORMAT_LEFT, width, 0, format_count_digits(field->digits, 256));
    }
    __u32 prefix = format_choose_digits(field, value, style);
    __u32 body = format_count_digits(field->digits, field->base), least = clamp_count(precision);
    return format_place(field, style, width, prefix, body > least ? body : least);
}

/* %s: the body is the first `body_end - body_start` bytes of the text. */
static inline void format_lay_out_text(struct field *field, __u64 length, __u64 style, __s64 width, __s64 precision)
{
    if (precision < 0)
        length = style & FORMAT_PRECISE ? 0 : length;
    else if (length > (__u64)precision)
        length = precision;
    format_place(field, style & FORMAT_LEFT, width, 0, length);
}

/* Call it for each index from `length - 1` down to 0. */
static inline __u8 format_take_byte(struct field *field, __u32 index)
{
    if (index < field->prefix_start || index >= field->body_end)
        return field->padding;
    if (index < field->body_start)
        return index + 1 == field->body_start ? field->prefix & 0xff : field->prefix >> 8;
    __u64 digits = field->digits, base = field->base;
    field->digits = drop_digit(digits, base);
    __u8 digit = digits - field->digits * base;
    return base == 256 ? digit : digit < 10 ? '0' + digit : field->ten + digit - 10;
}
