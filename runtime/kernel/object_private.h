/* What object.c and link.c share. */
#pragma once

#include "runtime/kernel/object.h"

#include <gelf.h>

struct runtime_function {
    const char *name;
    unsigned start, end; /* in the object's instructions */
    uint32_t type;       /* in its BTF */
};

struct runtime_object {
    struct bpf_object *loader;
    Elf *elf;
    Elf_Data *symbols;
    size_t symbol_names;
    const struct bpf_insn *instructions;
    uint32_t *relocations; /* for each instruction, the symbol that it refers to, or 0 */
    GArray *functions;     /* of struct runtime_function, by start */
};

const char *object_section_name(const struct runtime_object *object, size_t index);
