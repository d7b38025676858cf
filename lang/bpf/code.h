/* A handler's BPF instructions, before the loader links in the runtime's functions and the maps. */
#pragma once

#include "lang/source.h"

#include <glib.h>
#include <linux/bpf.h>

struct code_reference {
    unsigned at; /* the instruction */
    enum {
        REFERS_TO_FUNCTION, /* a call of the runtime function `name`, or its address */
        REFERS_TO_MEMORY,   /* an address in the run's memory; the offset is in the instruction */
        REFERS_TO_ARRAY,    /* the map whose array_number is `index` */
    } kind;
    const char *name;
    unsigned index;
};

struct code {
    GArray *instructions; /* of struct bpf_insn */
    GArray *locations;    /* of struct location, one for each instruction */
    GArray *references;   /* of struct code_reference */
    GArray *functions;    /* of unsigned: where each starts, the program itself first */
    bool sleeps;
};

struct code *code_create(void);
void code_destroy(struct code *code);
