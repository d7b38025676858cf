#include "lang/primitives.h"

#include <string.h>

const struct primitive primitives[PRIMITIVE_COUNT] = {
#define PRIMITIVE(name, places, ...) {PRIMITIVE_##name, "__" #name, PLACES_##places, __VA_ARGS__},
#include "lang/primitives/all.def"
#undef PRIMITIVE
};

const struct primitive *primitive_find(const char *name)
{
    for (const struct primitive *primitive = primitives; primitive < primitives + PRIMITIVE_COUNT; primitive++)
        if (strcmp(primitive->name, name) == 0)
            return primitive;
    return NULL;
}
