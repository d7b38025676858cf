/*
 * An ELF file of either class, which another user may truncate or rewrite at any moment. Bytes that a truncation took
 * away read as zeros, and elf_file_changed tells whether what was read can be believed. Threads may share a file.
 */
#pragma once

#include "lib/error.h"
#include "lib/reader.h"

#include <gelf.h>

struct elf_section {
    const char *name;
    GElf_Shdr header;
};

/* Read-only. */
struct elf_file {
    char *path;
    int descriptor; /* -1 for an image in memory, and perhaps after elf_file_freeze */
    const uint8_t *bytes;
    size_t size;
    GElf_Ehdr header;
    size_t word_size; /* 4 or 8 */
    char *build_id;   /* in hex, or NULL */
    GElf_Phdr *segments;
    size_t segment_count;
    struct elf_section *sections; /* by index; there may be none */
    size_t section_count;
};
typedef struct elf_file elf_file_t; /* for g_autoptr */

/* Takes the descriptor, even if it fails. `path` is for messages, and for finding debug files. */
struct elf_file *elf_file_open(int descriptor, const char *path, GError **error);
/* Copies the image. */
struct elf_file *elf_file_from_memory(const void *image, size_t size, const char *name, GError **error);
struct elf_file *elf_file_retain(struct elf_file *file);
void elf_file_release(struct elf_file *file);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(elf_file_t, elf_file_release)

/* Whether the file has been written since it was opened. Ask after reading. */
bool elf_file_changed(const struct elf_file *file);
/* Copies a small file into memory, safe from later writes, and closes its descriptor. False if it has changed. */
bool elf_file_freeze(struct elf_file *file);

/* The first segment of a PT_* type, or NULL. */
const GElf_Phdr *elf_file_segment(const struct elf_file *file, uint32_t type);
/* Between offsets in the file and addresses as linked. False outside the PT_LOAD segments' bytes. */
bool elf_file_offset_to_address(const struct elf_file *file, uint64_t offset, uint64_t *address);
bool elf_file_address_to_offset(const struct elf_file *file, uint64_t address, uint64_t *offset);

/* Each reader lives as long as the file, and is empty and `failed` if there are no such bytes. */
struct reader elf_file_read(const struct elf_file *file, uint64_t offset, uint64_t size);
/* From an address to the end of its segment. */
struct reader elf_file_read_at(const struct elf_file *file, uint64_t address);

/* NULL if there is none, or it has no bytes in this file. ".debug_x" also finds ".zdebug_x". */
const struct elf_section *elf_file_section(const struct elf_file *file, const char *name);
/* Decompressed if need be. `section` may be NULL. */
struct reader elf_file_read_section(struct elf_file *file, const struct elf_section *section);
/* The same bytes, but those after the first `needed` may be zeros until a later call asks for them. */
struct reader elf_file_read_section_start(struct elf_file *file, const struct elf_section *section, uint64_t needed);

struct elf_symbol {
    const char *name;
    uint64_t address, size;
    uint8_t type, binding; /* STT_* and STB_* */
    uint16_t section;      /* SHN_UNDEF for an import */
    bool is_old_version;   /* a dynamic symbol that is NAME@VERSION rather than NAME@@VERSION */
};

struct elf_symbols {
    struct reader entries, names, versions;
    size_t word_size, count;
};

/* SHT_SYMTAB or SHT_DYNSYM; the count is 0 if there is none. Dynamic symbols are found without sections too. */
struct elf_symbols elf_file_symbols(struct elf_file *file, uint32_t type);
/* False if the entry is damaged or has no name. */
bool elf_symbols_get(const struct elf_symbols *symbols, size_t index, struct elf_symbol *symbol);

struct elf_note {
    uint32_t type;
    const char *owner;
    struct reader description;
};

/* Takes the next note off the bytes of a note section or segment. */
bool elf_next_note(struct reader *notes, struct elf_note *note);
/* The GNU build id among them, in hex, or NULL. The caller frees it. */
char *elf_notes_build_id(struct reader notes);
/* The caller frees it. */
char *elf_build_id_text(struct reader id);
