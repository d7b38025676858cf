/* A system call's parameters: what a row of the table says of them, and the script text that reads them. */
#pragma once

#include "probes/family.h"

struct syscall_parameter {
    char **names;
    unsigned char kind; /* its letter in the table, or KIND_SET plus a set's position */
};

struct syscall_parameters {
    struct syscall_parameter list[6];
    size_t count;
};

void syscall_parameters_parse(struct arena *arena, const char *text, struct syscall_parameters *parameters);
/* The kinds, a byte each from the lowest. */
int64_t syscall_signature(const struct syscall_parameters *parameters);

/* Parameter N's register. */
const char *syscall_register(struct arena *arena, size_t index);
const struct c_type *syscall_parameter_type(struct types *types, const struct syscall_parameter *parameter);

struct syscall_local {
    const char *name, *value;
    bool is_string;
    bool is_listed; /* else it is a spelling that -L leaves out */
};

/* Each local that the parameters give, as a struct syscall_local. */
GPtrArray *syscall_locals(struct arena *arena, const struct syscall_parameters *parameters);
