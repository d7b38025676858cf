/* The prebuilt BPF runtime: its maps, its constants, and programs made from its functions. */
#pragma once

#include "lib/error.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>

struct runtime_object;

struct runtime_object *runtime_object_open(GError **error);
void runtime_object_close(struct runtime_object *object);

/* Before loading. A map is created only if it is asked for here; the caller may then size it. */
struct bpf_map *runtime_object_use_map(struct runtime_object *object, const char *name);
/* Before loading: sets a `const volatile` variable. */
void runtime_object_set(struct runtime_object *object, const char *variable, const void *value, size_t size);
/* A variable that both sides change. The address holds before and after loading. */
void *runtime_object_variable(struct runtime_object *object, const char *variable, size_t size);

/* Creates the maps. No program is loaded. */
bool runtime_object_load(struct runtime_object *object, GError **error);

/* Loads a VERIFIED_PER_CALL `long function(void *context)` as a program of its own. Returns its descriptor, or -1. */
int runtime_object_program(struct runtime_object *object, const char *function, enum bpf_prog_type type,
                           GError **error);
