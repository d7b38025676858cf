/* Follows `->member` and `[index]` from a variable to the value that a script asks for. */
#include "probes/types/object.h"

#include "lang/check/guess.h"
#include "lib/list.h"

#include <inttypes.h>

enum {
    MEMBERS_SUGGESTED = 12,
};

static bool no_such_member(const struct c_object *object, const char *name, GError **error)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    c_type_list_members(object->type, names);
    const char *owner = c_type_name(c_type_resolve(object->type));
    struct guess guess = {.written = name};
    FOR_EACH (const char *, member, names)
        guess_offer(&guess, member);
    if (guess.best && names->len > MEMBERS_SUGGESTED)
        return fail(error, "%s has no member '%s'; did you mean '%s'?", owner, name, guess.best);
    g_autoptr(GString) list = g_string_new(NULL);
    FOR_EACH (const char *, member, names) {
        if (member_index == MEMBERS_SUGGESTED) {
            g_string_append(list, ", ...");
            break;
        }
        g_string_append_printf(list, "%s%s", member_index ? ", " : "; it has ", member);
    }
    return fail(error, "%s has no member '%s'%s", owner, name, list->str);
}

static bool step_to_member(struct c_object *object, const char *name, GError **error)
{
    const struct c_type *written = object->type, *type = c_type_resolve(written);
    if (type->kind == C_ARRAY)
        object->type = type->target;
    /* A C++ reference to a pointer takes two. */
    while (c_type_resolve(object->type)->kind == C_POINTER)
        if (!c_object_dereference(object, error))
            return false;

    type = c_type_resolve(object->type);
    if (!c_type_has_members(type))
        return fail(error, "'%s' has the type %s, which has no members; @cast can give it another", object->spelling,
                    c_type_name(written));
    if (!c_type_members(type))
        return fail(error, "%s is declared but not defined here; @cast can name a file that defines it",
                    c_type_name(type));
    struct c_member member;
    if (!c_type_find_member(type, name, &member))
        return no_such_member(object, name, error);
    *object = c_object_member(object, &member);
    return true;
}

static bool step_to_element(struct c_object *object, size_t operand, GError **error)
{
    struct arena *arena = object->type->types->arena;
    const struct c_type *type = c_type_resolve(object->type);
    if (type->kind != C_ARRAY && type->kind != C_POINTER)
        return fail(error, "'%s' has the type %s, which is neither an array nor a pointer", object->spelling,
                    c_type_name(object->type));
    uint64_t size = c_type_size(type->target);
    if (!size)
        return fail(error, "'%s' cannot be indexed: the size of %s is not known", object->spelling,
                    c_type_name(type->target));
    const char *first = c_object_value(object, error);
    if (!first)
        return false;
    *object = (struct c_object){
        .spelling = arena_printf(arena, "%s[...]", object->spelling),
        .type = type->target,
        .place = {PLACE_MEMORY, arena_printf(arena, "(%s + __operand%zu * %" PRIu64 ")", first, operand, size)},
        .memory = type->kind == C_POINTER ? type->memory : object->memory,
    };
    return true;
}

static void tell_pointee(const struct target_expression *target, const struct c_type *pointee)
{
    pointee = c_type_resolve(pointee);
    if (target->points_to && pointee->kind != C_VOID)
        *target->points_to = (const struct target_type *)pointee;
}

static const char *expand(struct c_object object, const struct target_expression *target, GError **error)
{
    for (size_t i = 0; i < target->step_count; i++) {
        const char *member = target->steps[i].member;
        if (!(member ? step_to_member(&object, member, error) : step_to_element(&object, i + 1, error)))
            return NULL;
    }
    if (target->pretty_depth)
        return c_object_show(&object, target->pretty_depth > 1);
    if (target->address_of) {
        tell_pointee(target, object.type);
        return c_object_address(&object, error);
    }
    const struct c_type *type = c_type_resolve(object.type);
    if (type->kind == C_POINTER || type->kind == C_ARRAY)
        tell_pointee(target, type->target);
    return c_object_value(&object, error);
}

const char *types_expand(const struct c_variable *variable, const struct target_expression *target, GError **error)
{
    return expand(c_object_of(variable), target, error);
}

const char *types_expand_cast(struct types *types, const struct target_expression *target, const char *default_module,
                              GError **error)
{
    const struct c_type *pointee = (const struct c_type *)target->type;
    if (target->kind == TARGET_CAST)
        pointee = c_type_find(types, target->name, target->module ? target->module : default_module, error);
    if (!pointee)
        return NULL;
    struct c_object pointer = {
        .spelling = arena_printf(types->arena, "(%s*)", c_type_name(pointee)),
        .type = c_type_pointer_to(pointee),
        .place = {.kind = PLACE_VALUE, .text = "__operand0"},
    };
    /* With nothing after it, `&@cast(p, "t")` is p. */
    struct target_expression rest = *target;
    rest.address_of &= target->step_count > 0;
    return expand(pointer, &rest, error);
}
