/* Floating point. A script holds a double's bits in a long. */
#include "runtime/vm/primitive.h"

#include <math.h>

enum {
    MOST_DECIMALS = 400,
};

union bits {
    int64_t number;
    double real;
};

static double real_of(union value value)
{
    return (union bits){.number = value.number}.real;
}

static union value real_value(double real)
{
    return number_value((union bits){.real = real}.number);
}

USER_PRIMITIVE(float_apply)
{
    double a = real_of(arguments[1]), b = real_of(arguments[2]);
    switch (arguments[0].string->bytes[0]) {
    case '+':
        return real_value(a + b);
    case '-':
        return real_value(a - b);
    case '*':
        return real_value(a * b);
    case '/':
        return real_value(a / b);
    case '%':
        return real_value(remainder(a, b));
    case '=':
        return number_value(a == b);
    case '<':
        return number_value(a < b);
    default:
        return real_value(sqrt(a));
    }
}

USER_PRIMITIVE(float_from_long)
{
    return real_value((double)arguments[0].number);
}

USER_PRIMITIVE(float_to_long)
{
    static double (*const roundings[])(double) = {nearbyint, trunc, floor, ceil, round};
    uint64_t mode = arguments[1].number;
    if (mode >= G_N_ELEMENTS(roundings))
        return vm_fail(vm, "the rounding mode must be from 0 to 4");
    double whole = roundings[mode](real_of(arguments[0]));
    if (!(whole >= -0x1p63 && whole < 0x1p63))
        return vm_fail(vm, "%g does not fit in a long", whole);
    return number_value((int64_t)whole);
}

USER_PRIMITIVE(float_from_text)
{
    return real_value(g_ascii_strtod(arguments[0].string->bytes, NULL));
}

USER_PRIMITIVE(float_to_text)
{
    char format[16], text[2 * MOST_DECIMALS];
    g_snprintf(format, sizeof format, "%%.%df", (int)CLAMP(arguments[1].number, 1, MOST_DECIMALS));
    return text_value(g_ascii_formatd(text, sizeof text, format, real_of(arguments[0])));
}
