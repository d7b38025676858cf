/* `$var$` and `$$parms`: one sprintf that shows whole objects. The helpers that it calls are in stdlib/types.stp. */
#include "probes/types/object.h"

#include "lib/list.h"

#include <inttypes.h>

enum {
    MAX_SHOWN_VALUES = 32,
    MAX_SHOWN_FORMAT = 2048,
    MAX_SHOWN_TEXT = 4096,
};

struct picture {
    GString *format, *arguments;
    unsigned argument_count;
    bool is_deep;
};

static void draw(struct picture *picture, const struct c_object *object, unsigned depth);

static struct picture picture_start(bool is_deep)
{
    return (struct picture){g_string_new(NULL), g_string_new(NULL), 0, is_deep};
}

static const char *picture_finish(struct picture *picture, struct arena *arena)
{
    g_autoptr(GString) format = picture->format, arguments = picture->arguments;
    return arena_printf(arena, arguments->len ? "sprintf(\"%s\"%s)" : "\"%s\"%s", format->str, arguments->str);
}

static bool is_full(const struct picture *picture)
{
    return picture->argument_count >= MAX_SHOWN_VALUES || picture->format->len >= MAX_SHOWN_FORMAT;
}

/* `value` is NULL if it cannot be had. */
static void draw_value(struct picture *picture, const char *conversion, const char *value)
{
    g_string_append(picture->format, value ? conversion : "?");
    if (value) {
        g_string_append_printf(picture->arguments, ", %s", value);
        picture->argument_count++;
    }
}

/* Names come from the traced program's file, and must not end the format's string. */
static void draw_name(struct picture *picture, const char *name)
{
    for (; *name; name++)
        g_string_append_c(picture->format, g_ascii_isalnum(*name) || strchr("_.$<>", *name) ? *name : '?');
    g_string_append_c(picture->format, '=');
}

static bool is_character(const struct c_type *type)
{
    type = c_type_resolve(type);
    return type->kind == C_INTEGER && type->size == 1 && type->name && strstr(type->name, "char");
}

static void draw_text(struct picture *picture, const struct c_object *object, enum memory memory, uint64_t limit)
{
    const char *address = c_object_value(object, NULL);
    if (address)
        address = arena_printf(object->type->types->arena, "__show_%s_text(%s, %" PRIu64 ")", memory_name(memory),
                               address, limit && limit < MAX_SHOWN_TEXT ? limit : MAX_SHOWN_TEXT);
    draw_value(picture, "%s", address);
}

static void draw_members(struct picture *picture, const struct c_object *object, unsigned depth, unsigned nesting)
{
    const GPtrArray *members = c_type_members(c_type_resolve(object->type));
    if (!members || nesting > MAX_TYPE_DEPTH)
        return;
    FOR_EACH (const struct c_member *, member, members) {
        if (g_str_has_suffix(picture->format->str, " ..."))
            return;
        g_string_append(picture->format, member_index ? ", " : "");
        struct c_object part = c_object_member(object, member);
        if (is_full(picture)) {
            g_string_append(picture->format, "...");
            return;
        }
        if (member->name) {
            g_string_append_c(picture->format, '.');
            draw_name(picture, member->name);
            draw(picture, &part, depth + 1);
        } else {
            g_string_append(picture->format, c_type_resolve(member->type)->kind == C_UNION ? "<union>={" : "<class>={");
            if (picture->is_deep)
                draw_members(picture, &part, depth + 1, nesting + 1);
            else
                g_string_append(picture->format, "...");
            g_string_append_c(picture->format, '}');
        }
    }
}

static void draw_elements(struct picture *picture, const struct c_object *object, const struct c_type *array,
                          unsigned depth)
{
    enum {
        SHOWN_ELEMENTS = 5
    };
    uint64_t shown = 0;
    for (; shown < MIN(array->count, SHOWN_ELEMENTS) && !is_full(picture); shown++) {
        struct c_member element = {.type = array->target, .bit_offset = 8 * shown * c_type_size(array->target)};
        struct c_object part = c_object_member(object, &element);
        g_string_append(picture->format, shown ? ", " : "");
        draw(picture, &part, depth + 1);
    }
    if (!shown || shown < array->count)
        g_string_append(picture->format, shown ? ", ..." : "...");
}

static void draw(struct picture *picture, const struct c_object *object, unsigned depth)
{
    const struct c_type *type = c_type_resolve(object->type);
    bool is_open = depth == 0 || (picture->is_deep && depth < MAX_TYPE_DEPTH);
    if (type->kind == C_POINTER && is_character(type->target)) {
        draw_text(picture, object, type->memory, 0);
    } else if (type->kind == C_ARRAY && is_open && is_character(type->target)) {
        draw_text(picture, object, object->memory, type->count);
    } else if (type->kind == C_ARRAY || c_type_has_members(type)) {
        g_string_append_c(picture->format, type->kind == C_ARRAY ? '[' : '{');
        if (!is_open)
            g_string_append(picture->format, "...");
        else if (type->kind == C_ARRAY)
            draw_elements(picture, object, type, depth);
        else
            draw_members(picture, object, depth, depth);
        g_string_append_c(picture->format, type->kind == C_ARRAY ? ']' : '}');
    } else if (type->kind == C_POINTER) {
        draw_value(picture, "%p", c_object_value(object, NULL));
    } else if (type->kind == C_FLOAT) {
        draw_value(picture, "", NULL);
    } else {
        draw_value(picture, is_character(type) ? "'%#c'" : type->is_signed ? "%d" : "%u", c_object_value(object, NULL));
    }
}

/* What a pointer leads to is shown in its stead, if there is anything to see. */
static bool is_followed(const struct c_type *type)
{
    if (type->kind != C_POINTER || is_character(type->target))
        return false;
    const struct c_type *target = c_type_resolve(type->target);
    return c_type_has_members(target) ? c_type_members(target) != NULL : c_type_size(target) > 0;
}

const char *c_object_show(const struct c_object *object, bool is_deep)
{
    struct arena *arena = object->type->types->arena;
    struct c_object shown = *object;
    if (is_followed(c_type_resolve(object->type)) && !c_object_dereference(&shown, NULL))
        return "\"?\"";
    if (shown.place.kind == PLACE_NOWHERE)
        return "\"?\"";

    struct picture picture = picture_start(is_deep);
    draw(&picture, &shown, 0);
    const char *text = picture_finish(&picture, arena);
    const char *address = c_object_address(&shown, NULL);
    if (!address)
        return text;
    return arena_printf(arena, "(__is_readable_%s(%s) ? %s : \"ERROR\")", memory_name(shown.memory), address, text);
}

const char *types_expand_list(struct types *types, const struct c_variable *variables, size_t count,
                              unsigned pretty_depth)
{
    struct picture picture = picture_start(false);
    for (size_t i = 0; i < count; i++) {
        g_string_append(picture.format, i ? " " : "");
        if (is_full(&picture)) {
            g_string_append(picture.format, "...");
            break;
        }
        struct c_object object = c_object_of(&variables[i]);
        const struct c_type *type = c_type_resolve(object.type);
        draw_name(&picture, variables[i].name);
        if (pretty_depth)
            draw_value(&picture, "%s", c_object_show(&object, pretty_depth > 1));
        else if (type->kind == C_ARRAY || c_type_has_members(type))
            draw(&picture, &object, 1);
        else
            draw_value(&picture, "%#x", c_object_value(&object, NULL));
    }
    return picture_finish(&picture, types->arena);
}
