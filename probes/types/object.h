/* An object in the traced code, and the expressions that read it. */
#pragma once

#include "probes/types/model.h"

struct c_object {
    const char *spelling; /* for messages: "$file->f_path" */
    const struct c_type *type;
    struct c_place place;
    enum memory memory;  /* that PLACE_MEMORY is in */
    uint64_t bit_offset; /* into the place */
    uint32_t bit_size;   /* 0 unless it is a bit field */
};

/* Each returns an expression, or NULL. */
const char *c_object_value(const struct c_object *object, GError **error);
const char *c_object_address(const struct c_object *object, GError **error);

struct c_object c_object_member(const struct c_object *object, const struct c_member *member);
/* Makes a pointer into what it points to. */
bool c_object_dereference(struct c_object *object, GError **error);

/* A string expression that shows the object. `is_deep` opens nested structures and arrays too. */
const char *c_object_show(const struct c_object *object, bool is_deep);

static inline const char *memory_name(enum memory memory)
{
    return memory == MEMORY_USER ? "user" : "kernel";
}

static inline struct c_object c_object_of(const struct c_variable *variable)
{
    return (struct c_object){
        .spelling = arena_printf(variable->type->types->arena, "$%s", variable->name),
        .type = variable->type,
        .place = variable->place,
        .memory = variable->type->memory,
    };
}
