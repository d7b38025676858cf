/*
 * The running kernel's types (BTF). They are loaded on first use and kept until the process ends. One scan finds
 * where each type starts; names are indexed one kind at a time, when that kind is first asked for. Any thread may
 * call these. Take a `struct btf_type` apart with libbpf's inline accessors: btf_kind, btf_members, btf_params...
 */
#pragma once

#include "lib/error.h"

#include <bpf/btf.h>
#include <stdint.h>

struct btf_types;

const struct btf_types *btf_kernel(GError **error);
/* A loaded module's types. They continue the kernel's ids, and lookups fall back to the kernel's. */
const struct btf_types *btf_module(const char *name, GError **error);
/* The names of the loaded modules that have types, sorted. Free with g_strfreev. */
char **btf_module_names(void);

/* Over bytes that the caller keeps, aligned to 4. `base` is NULL, or the types that these continue. */
struct btf_types *btf_types_create(const void *data, size_t size, const struct btf_types *base, GError **error);
void btf_types_destroy(struct btf_types *types);

/* The ids of its own types, without the base's, are first <= id < end. */
uint32_t btf_first_id(const struct btf_types *types);
uint32_t btf_end_id(const struct btf_types *types);
/* Never NULL: id 0 and unknown ids give void, whose kind is BTF_KIND_UNKN; unknown offsets give "". */
const struct btf_type *btf_type_at(const struct btf_types *types, uint32_t id);
const char *btf_text(const struct btf_types *types, uint32_t offset);
const char *btf_name_of(const struct btf_types *types, uint32_t id);

/* The first type of a BTF_KIND_* with this name, or 0. BTF_KIND_ENUM finds 64-bit enums too. */
uint32_t btf_find(const struct btf_types *types, unsigned kind, const char *name);
/* Skips typedefs and qualifiers. */
uint32_t btf_strip(const struct btf_types *types, uint32_t id);
/* In bytes; 0 if it has none. */
uint32_t btf_size_of(const struct btf_types *types, uint32_t id);

struct btf_field {
    bool found; /* if not, the rest is 0 */
    uint32_t type;
    uint32_t offset, size;         /* in bytes; for a bit field, of the byte where it starts and of its type */
    uint32_t bit_offset, bit_size; /* from the start of the structure; bit_size is 0 unless it is a bit field */
};

/* `path` is "member" or "member.inner", and sees through anonymous structures and unions. */
struct btf_field btf_member(const struct btf_types *types, uint32_t structure, const char *path);
/* Likewise from the structure's name: "mm_struct.context.ctx_id". A name alone gives the structure's size. */
struct btf_field btf_field(const struct btf_types *types, const char *path);

struct btf_offset_request {
    const char *path; /* as for btf_field */
    uint32_t *offset; /* BTF_ABSENT if the kernel has no such member */
    bool optional;
};

#define BTF_ABSENT UINT32_MAX

/* Fills in the kernel's offsets. Fails, naming the member, if one that is not optional is absent. */
bool btf_kernel_offsets(const struct btf_offset_request *requests, size_t count, GError **error);

/* False if absent. `enumeration` may be NULL, for an anonymous one; naming it is cheaper. */
bool btf_enum_value(const struct btf_types *types, const char *enumeration, const char *name, int64_t *value);
