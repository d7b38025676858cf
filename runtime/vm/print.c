/* printf and sprintf, the output buffer, and warnings. */
#include "lang/ir/texts.h"
#include "lib/text.h"
#include "runtime/bpf/format.h"
#include "runtime/vm/machine.h"
#include "runtime/vm/terminal.h"

#include <errno.h>
#include <unistd.h>

enum {
    OUTPUT_BATCH = 64 << 10,
    REMEMBERED_WARNINGS = 4096,
};

static void append_number(GString *out, int64_t number, uint32_t style, int64_t width, int64_t precision)
{
    struct field field;
    format_lay_out(&field, number, style, width, precision);
    char *bytes = text_extend(out, field.length);
    for (uint32_t index = field.length; index--;)
        bytes[index] = (char)format_take_byte(&field, index);
}

static void append_field(GString *out, const struct string *text, uint32_t style, int64_t width, int64_t precision)
{
    struct field field;
    format_lay_out_text(&field, text->length, style, width, precision);
    size_t body = field.body_end - field.body_start;
    char *bytes = text_extend(out, field.length);
    if (body < field.length)
        memset(bytes, ' ', field.length);
    memcpy(bytes + field.body_start, text->bytes, body);
}

/* Returns the operand after the value. */
static const union value *append_conversion(struct vm *vm, GString *out, const struct format_piece *piece,
                                            const union value *operand)
{
    int64_t width = piece->width == FORMAT_ARGUMENT ? operand++->number : piece->width;
    int64_t precision = piece->precision == FORMAT_ARGUMENT ? operand++->number : piece->precision;
    if ((piece->style & FORMAT_LETTER) != 's') {
        append_number(out, operand->number, piece->style, width, precision);
    } else if (!operand->string->has_stacks) {
        append_field(out, operand->string, piece->style, width, precision);
    } else {
        struct string *text = string_as_text(vm, operand->string);
        append_field(out, text, piece->style, width, precision);
        string_release(text);
    }
    return operand + 1;
}

struct string *format_string(struct vm *vm, const struct format *format, const union value *operands)
{
    GString *out = g_string_truncate(vm->formatted, 0);
    for (const struct format_piece *piece = format->pieces; piece < format->pieces + format->count; piece++) {
        size_t start = out->len;
        if (piece->literal) {
            memcpy(text_extend(out, piece->length), piece->literal, piece->length);
        } else if (is_plain_text(piece)) {
            const struct string *string = operands++->string;
            memcpy(text_extend(out, string->length), string->bytes, string->length);
        } else {
            operands = append_conversion(vm, out, piece, operands);
            /* %c and %b can give a NUL, where a string ends. */
            char letter = (char)(piece->style & FORMAT_LETTER);
            size_t kept = letter == 'c' || letter == 'b' ? start + strlen(out->str + start) : out->len;
            if (kept < out->len)
                return string_create(out->str, kept);
        }
        if (!vm_check_length(vm, out->len))
            return NULL;
    }
    return string_create(out->str, out->len);
}

USER_PRIMITIVE(format_number)
{
    GString *out = g_string_truncate(vm->scratch, 0);
    append_number(out, arguments[0].number, arguments[1].number, arguments[2].number, arguments[3].number);
    return text_value(out->str);
}

USER_PRIMITIVE(format_text)
{
    GString *out = g_string_truncate(vm->scratch, 0);
    append_field(out, arguments[0].string, arguments[1].number, arguments[2].number, arguments[3].number);
    return text_value(out->str);
}

static void guard(struct vm *vm, GString *text, size_t start)
{
    if (!vm->terminal)
        vm->terminal = terminal_create(vm->program);
    terminal_guard(vm->terminal, text, start);
}

void vm_flush(struct vm *vm)
{
    FILE *file = vm->options.output;
    GString *output = vm->output;
    if (output->len && !vm->status.output_errno &&
        (fwrite(output->str, 1, output->len, file) != output->len || fflush(file) != 0)) {
        vm->status.output_errno = errno ? errno : EIO;
        vm->status.exit_requested = true;
        vm->must_stop = true;
    }
    g_string_truncate(output, 0);
}

USER_PRIMITIVE(switch_file)
{
    vm_flush(vm);
    g_autoptr(GError) error = NULL;
    if (vm->options.switch_output && !vm->options.switch_output(vm->options.switch_context, &error))
        return vm_fail(vm, "%s", error->message);
    return NO_VALUE;
}

void show_message(struct vm *vm, GString *message)
{
    vm_flush(vm);
    if (isatty(STDERR_FILENO))
        guard(vm, message, 0);
    (void)fwrite(message->str, 1, message->len, stderr);
}

static void append_format(struct vm *vm, GString *out, const struct ir_instruction *print, const union value *operands,
                          bool is_guarded)
{
    const struct format *format = print->format;
    const union value *operand = operands;
    for (const struct format_piece *piece = format->pieces; piece < format->pieces + format->count; piece++) {
        if (piece->literal) {
            memcpy(text_extend(out, piece->length), piece->literal, piece->length);
            continue;
        }
        size_t start = out->len;
        operand = append_conversion(vm, out, piece, operand);
        if (is_guarded && print->operands[operand - operands - 1].kind == VALUE_REGISTER)
            guard(vm, out, start);
        if (out->len > LONGEST_STRING && out == vm->output)
            vm_flush(vm);
    }
}

static void warn(struct vm *vm, const struct ir_instruction *print, const union value *operands)
{
    g_autoptr(GString) message = g_string_new("WARNING: ");
    append_format(vm, message, print, operands, false);
    if (message->str[message->len - 1] != '\n')
        g_string_append_c(message, '\n');
    if (g_hash_table_contains(vm->warnings, message->str))
        return;
    if (g_hash_table_size(vm->warnings) < REMEMBERED_WARNINGS && message->len < TEXT_CAPACITY)
        g_hash_table_add(vm->warnings, g_strdup(message->str));
    show_message(vm, message);
}

static void hold_back(struct vm *vm, const struct ir_instruction *print, const union value *operands)
{
    if (vm->echo.held->len >= LONGEST_STRING) {
        vm->echo.dropped_prints++;
        return;
    }
    append_format(vm, vm->echo.held, print, operands, vm->options.output_is_terminal);
    vm->echo.held_prints++;
}

void vm_begin_echo(struct vm *vm)
{
    vm->echo = (struct echo){.held = g_string_new(NULL)};
}

uint64_t vm_end_echo(struct vm *vm)
{
    g_autoptr(GString) held = g_steal_pointer(&vm->echo.held);
    if (!vm->status.exit_requested)
        return vm->echo.held_prints + vm->echo.dropped_prints;
    g_string_append_len(vm->output, held->str, (gssize)held->len);
    return vm->echo.dropped_prints;
}

void vm_print(struct vm *vm, const struct ir_instruction *print, const union value *operands)
{
    if (print->channel == CHANNEL_OUTPUT && vm->echo.held) {
        hold_back(vm, print, operands);
    } else if (print->channel == CHANNEL_OUTPUT) {
        append_format(vm, vm->output, print, operands, vm->options.output_is_terminal);
        if (vm->output->len >= OUTPUT_BATCH)
            vm_flush(vm);
    } else if (!vm->options.hide_warnings) {
        warn(vm, print, operands);
    }
}
