/* A jitdump file, which may still be growing: what code was at an address at a time. One thread may use each. */
#pragma once

#include "lib/reader.h"

/* One load or move. It lives as long as the jitdump, as does all that is read of it. */
struct jit_code {
    uint64_t address, size;
};

/* Borrows the descriptor. */
struct jitdump *jitdump_create(int descriptor);
void jitdump_destroy(struct jitdump *dump);

/* The one piece of code that was at an address between two CLOCK_MONOTONIC times; NULL if there was none, or two. */
const struct jit_code *jitdump_find(struct jitdump *dump, uint64_t address, uint64_t from, uint64_t until);
/* Whether any code was at an address at any time. */
bool jitdump_mentions(struct jitdump *dump, uint64_t address);
/* Whether the records so far reach past a time, so that answers about it will not change. */
bool jitdump_reaches(const struct jitdump *dump, uint64_t time);
/* Whether its end shows that the writer holds the latest records in a buffer, or did when it died. */
bool jitdump_may_lack_records(const struct jitdump *dump, bool has_exited);

/* NULL if it is damaged. */
const char *jitdump_name(struct jitdump *dump, const struct jit_code *code);
/* 0 if the line is not known. */
uint32_t jitdump_line(struct jitdump *dump, const struct jit_code *code, uint64_t offset, const char **file);
/* These two are `failed` if there are none. */
struct reader jitdump_bytes(struct jitdump *dump, const struct jit_code *code);
/* The .eh_frame, and the address that its relative pointers take it to be at. */
struct reader jitdump_eh_frame(struct jitdump *dump, const struct jit_code *code, uint64_t *address);
