/* Makes a loaded program from generated code and the runtime functions that it reaches. */
#pragma once

#include "lang/bpf/code.h"
#include "probes/probes.h"
#include "runtime/kernel/object.h"

struct link_maps {
    int memory;
    const int *arrays; /* by array_number */
};

/* Returns the program's descriptor, or -1 with errno set. If it is refused and `log` is given, says why there. */
int link_and_load(struct runtime_object *object, const struct code *code, const struct link_maps *maps,
                  const struct program_kind *kind, GString *log);
