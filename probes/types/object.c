#include "probes/types/object.h"

#include <inttypes.h>

static struct arena *arena_of(const struct c_object *object)
{
    return object->type->types->arena;
}

/* Narrows an object that lies in pieces to the piece that holds `bits` bits of it. */
static bool find_piece(struct c_object *object, uint64_t bits, GError **error)
{
    if (object->place.kind == PLACE_PIECES) {
        const struct c_piece *piece = object->place.pieces, *end = piece + object->place.piece_count;
        for (; piece < end && object->bit_offset >= 8 * piece->size; piece++)
            object->bit_offset -= 8 * piece->size;
        if (piece == end)
            return fail(error, "'%s' is optimised out here", object->spelling);
        if (object->bit_offset + bits > 8 * piece->size)
            return fail(error, "'%s' is split between several places here", object->spelling);
        object->place = piece->place;
    }
    if (object->place.kind == PLACE_NOWHERE)
        return fail(error, "'%s' %s", object->spelling, object->place.text);
    return true;
}

static const char *add_offset(struct arena *arena, const char *address, uint64_t offset)
{
    return offset ? arena_printf(arena, "(%s + %" PRIu64 ")", address, offset) : address;
}

const char *c_object_address(const struct c_object *object, GError **error)
{
    struct c_object part = *object;
    if (!find_piece(&part, 8 * c_type_size(object->type), error))
        return NULL;
    if (object->bit_size || part.place.kind != PLACE_MEMORY) {
        fail(error, "'%s' has no address: it is %s", object->spelling,
             object->bit_size ? "a bit field" : "not kept in memory here");
        return NULL;
    }
    return add_offset(arena_of(object), part.place.text, part.bit_offset / 8);
}

/* `bits` bits of `word` from bit `shift` up. Only its low `word_bits` can be set. */
static const char *extract(struct arena *arena, const char *word, unsigned word_bits, unsigned shift, unsigned bits,
                           bool is_signed)
{
    if (bits == 64)
        return word;
    if (is_signed)
        return arena_printf(arena, "(%s << %u >> %u)", word, 64 - bits - shift, 64 - bits);
    if (bits == word_bits)
        return word;
    return arena_printf(arena, "(%s >> %u & %#" PRIx64 ")", word, shift, (UINT64_C(1) << bits) - 1);
}

static const char *read_bits(const struct c_object *object, const struct c_type *type, GError **error)
{
    struct arena *arena = arena_of(object);
    unsigned bits = object->bit_size ? object->bit_size : 8 * type->size;
    struct c_object part = *object;
    if (!find_piece(&part, bits, error))
        return NULL;

    uint64_t shift = part.bit_offset;
    const char *word = part.place.text;
    unsigned size = 8;
    if (part.place.kind == PLACE_MEMORY) {
        /* A bit field's storage unit lies within its structure, unless that is packed. */
        uint64_t unit = 8 * type->size;
        shift = object->bit_size && shift % unit + bits <= unit ? shift % unit : shift % 8;
        for (size = 1; size < 8 && 8 * size < shift + bits;)
            size *= 2;
        word = arena_printf(arena, "__read_%s(%s, %u)", memory_name(object->memory),
                            add_offset(arena, word, (part.bit_offset - shift) / 8), size);
    }
    if (shift + bits > 64) {
        fail(error, "'%s' does not lie within one 64-bit word", object->spelling);
        return NULL;
    }
    return extract(arena, word, 8 * size, shift, bits, type->is_signed);
}

const char *c_object_value(const struct c_object *object, GError **error)
{
    const struct c_type *type = c_type_resolve(object->type);
    if (type->kind == C_ARRAY || type->kind == C_FUNCTION)
        return c_object_address(object, error);
    if (c_type_has_members(type)) {
        fail(error, "'%s' is a whole %s; name a member with '->', take its address with '&', or add '$' to show it",
             object->spelling, c_type_name(object->type));
        return NULL;
    }
    if (!type->size || type->size > 8 || object->bit_size > 64) {
        fail(error, "'%s' has the type %s, which is not a number of at most 64 bits", object->spelling,
             c_type_name(object->type));
        return NULL;
    }
    const char *value = read_bits(object, type, error);
    if (value && type->kind == C_FLOAT && type->size == 4)
        return arena_printf(arena_of(object), "fp32_to_fp64(%s)", value);
    return value;
}

struct c_object c_object_member(const struct c_object *object, const struct c_member *member)
{
    struct c_object part = *object;
    if (member->name)
        part.spelling = arena_printf(arena_of(object), "%s->%s", object->spelling, member->name);
    part.type = member->type;
    part.bit_offset += member->bit_offset;
    part.bit_size = member->bit_size;
    return part;
}

bool c_object_dereference(struct c_object *object, GError **error)
{
    const struct c_type *pointer = c_type_resolve(object->type);
    const char *address = c_object_value(object, error);
    *object =
        (struct c_object){object->spelling, pointer->target, {PLACE_MEMORY, address, NULL, 0}, pointer->memory, 0, 0};
    return address != NULL;
}
