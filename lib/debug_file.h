/* Finds the files that hold a program's symbols and DWARF, and accepts only those of the same build. */
#pragma once

#include "lib/elf.h"
#include "lib/safe_open.h"

#include <elfutils/libdw.h>

struct debug_search {
    const char *const *directories; /* --debug-dir; ends with NULL, or is NULL */
    const char *sysroot;            /* or NULL */
    bool debuginfod;
    const struct file_view *view; /* of a process that maps the file; NULL for our own */
};

/*
 * The separate debug file, by build id or .gnu_debuglink, or NULL. If there is only one of another build, that is said
 * on stderr with both build ids.
 */
struct elf_file *debug_file_find(struct elf_file *file, const struct debug_search *search);
/* Of the running kernel, or NULL. The caller frees it. */
char *kernel_build_id(void);
/* The running kernel's vmlinux with DWARF, or NULL. */
struct elf_file *debug_file_find_kernel(const struct debug_search *search);
/* The dwz file that .gnu_debugaltlink names, or NULL. */
struct elf_file *debug_file_find_shared(struct elf_file *file, const struct debug_search *search);
/* The symbols that .gnu_debugdata adds to the dynamic ones, or NULL. */
struct elf_file *debug_file_embedded(struct elf_file *file);

/* libdw's view of a file. Give libdw no file in any other way: it would open dwz files unchecked. */
struct debug_info {
    Dwarf *dwarf;
    struct elf_file *file;
    Elf *sections;
    struct debug_info *shared; /* the dwz file's, or NULL */
};

/* The DWARF in this very file, which it retains; NULL if there is none, or its dwz file is missing. */
struct debug_info *debug_info_open(struct elf_file *file, const struct debug_search *search);
/* The same without location lists, and with .debug_info and .debug_line blank until debug_info_read_unit. */
struct debug_info *debug_info_open_lazily(struct elf_file *file, const struct debug_search *search);
/* Decompresses one of those two up to the end of the unit that starts at `offset`; all of it with UINT64_MAX. */
void debug_info_read_unit(struct debug_info *info, const char *section, uint64_t offset);
void debug_info_close(struct debug_info *info);
