#include "runtime/stacks/names/render.h"

#include "lib/text.h"

#include <inttypes.h>

enum detail render_detail(enum stack_style style)
{
    switch (style) {
    case STYLE_ADDRESSES:
        return DETAIL_NONE;
    case STYLE_NAME:
    case STYLE_DATA:
    case STYLE_MODULE:
        return DETAIL_SYMBOL;
    case STYLE_FULL:
    case STYLE_SHORT:
    case STYLE_BRIEF:
        return DETAIL_INLINES;
    default:
        return DETAIL_LINES;
    }
}

bool render_is_of_one_frame(enum stack_style style)
{
    return style >= STYLE_NAME;
}

/* printf would take most of the time of a large report. `before` has one character, or none. */
static inline void append_hex(GString *out, const char *before, uint64_t number)
{
    size_t digits = (g_bit_storage(number) + 3) / 4, prefix = *before ? 3 : 2;
    char *text = text_extend(out, prefix + digits);
    text[0] = *before;
    text[prefix - 2] = '0';
    text[prefix - 1] = 'x';
    for (; digits; number /= 16)
        text[prefix + --digits] = "0123456789abcdef"[number % 16];
}

static bool is_full(enum stack_style style)
{
    return style == STYLE_FULL || style == STYLE_FULL_LINES || style == STYLE_DATA;
}

static void append_module(const struct code_place *place, enum stack_style style, GString *out)
{
    if (!place->module || style == STYLE_BRIEF)
        return;
    const char *slash = style == STYLE_SHORT ? strrchr(place->module, '/') : NULL;
    g_string_append(out, " [");
    g_string_append(out, slash ? slash + 1 : place->module);
    if (!place->name_count)
        append_hex(out, "+", place->module_offset);
    g_string_append_c(out, ']');
}

static void append_function(const struct code_place *place, uint32_t index, enum stack_style style, GString *out)
{
    const struct frame_name *name = &place->names[index];
    g_string_append(out, name->function ?: "?");
    if (index + 1 < place->name_count) {
        g_string_append(out, " (inlined)");
    } else {
        append_hex(out, "+", place->symbol_offset);
        if (is_full(style) && place->symbol_size)
            append_hex(out, "/", place->symbol_size);
    }
    if (style == STYLE_FULL_LINES && name->file && name->line)
        g_string_append_printf(out, " at %s:%" PRIu32, name->file, name->line);
    append_module(place, style, out);
}

static void prepare_lines(struct place *place, enum stack_style style)
{
    const struct code_place *known = &place->known;
    GString *text = g_string_new(NULL);
    for (uint32_t i = 0; i < known->name_count; i++) {
        if (is_full(style))
            g_string_append(text, " : ");
        append_function(known, i, style, text);
        g_string_append_c(text, '\n');
    }
    if (!known->name_count) {
        append_module(known, style, text);
        g_string_append_c(text, '\n');
    }
    g_free(place->text);
    place->style = style;
    place->text_length = text->len;
    place->text = g_string_free(text, FALSE);
}

static void append_lines(const struct frame *frame, enum stack_style style, GString *out)
{
    struct place *place = (struct place *)frame->place;
    if (place->style != style)
        prepare_lines(place, style);
    for (const char *line = place->text, *end = line + place->text_length, *next; line < end; line = next) {
        next = place->known.name_count > 1 ? strchr(line, '\n') + 1 : end;
        if (is_full(style) || !place->known.name_count)
            append_hex(out, is_full(style) ? " " : "", frame->address);
        memcpy(text_extend(out, (size_t)(next - line)), line, (size_t)(next - line));
    }
}

static void append_innermost(const struct frame *frame, enum stack_style style, GString *out)
{
    const struct code_place *place = frame->place;
    const struct frame_name *inner = place->name_count && place->names->file ? place->names : NULL;
    if (style == STYLE_MODULE) {
        g_string_append(out, place->module ?: "<unknown>");
    } else if (style == STYLE_NAME && place->name_count) {
        g_string_append(out, place->names[place->name_count - 1].function ?: "?");
    } else if (style == STYLE_DATA && place->name_count) {
        append_function(place, place->name_count - 1, style, out);
    } else if (style == STYLE_FILE && inner) {
        g_string_append(out, inner->file);
    } else if (style == STYLE_LINE && inner) {
        g_string_append_printf(out, "%" PRIu32, inner->line);
    } else if (style == STYLE_FILE_LINE && inner) {
        g_string_append_printf(out, "%s:%" PRIu32, inner->file, inner->line);
    } else {
        append_hex(out, "", frame->address);
        if (style == STYLE_DATA)
            append_module(place, style, out);
    }
}

void render_stack(const struct stack *stack, enum stack_style style, GString *out)
{
    static const struct code_place nowhere;
    if (render_is_of_one_frame(style)) {
        append_innermost(stack->frame_count ? stack->frames : &(struct frame){.place = &nowhere}, style, out);
        return;
    }
    for (uint32_t i = 0; i < stack->frame_count; i++) {
        if (style == STYLE_ADDRESSES) {
            append_hex(out, "", stack->frames[i].address);
            g_string_append_c(out, ' ');
        } else {
            append_lines(&stack->frames[i], style, out);
        }
    }
    if (stack->truncated && style != STYLE_ADDRESSES)
        g_string_append_printf(out, "%s(truncated: %s)\n", is_full(style) ? " " : "", stack->truncated);
}
