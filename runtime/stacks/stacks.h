/*
 * The stacks of one run, by id: what the interpreter, the exporters and recordings see. Live stacks come from
 * capture.h, and replayed ones from stacks_add. Frames are named when first asked for.
 */
#pragma once

#include "lib/error.h"

#include <stdint.h>
#include <sys/types.h>

/* One function at an address. Text that is not known is NULL, and a line that is not known is 0. */
struct frame_name {
    const char *function; /* demangled */
    const char *file;
    uint32_t line;
};

enum frame_kind {
    FRAME_USER,
    FRAME_KERNEL,
    FRAME_JIT, /* anonymous memory */
};

/* A place in code, with all that is known of it. There is one for each (file, offset), shared by all stacks. */
struct code_place {
    enum frame_kind kind;
    const char *module;   /* a path, "kernel" or a kernel module's name; NULL for anonymous memory */
    const char *build_id; /* in hex, or NULL */
    uint64_t module_offset;
    uint64_t symbol_offset, symbol_size; /* of the last name; the size is 0 if unknown */
    /* Inlined functions, innermost first, then the function that holds them. None if the place has no name. */
    const struct frame_name *names;
    uint32_t name_count;
};

struct frame {
    uint64_t address; /* at run time, in the stack's first sample */
    const struct code_place *place;
};

struct stack {
    uint64_t id;
    const struct frame *frames; /* innermost first */
    uint32_t frame_count;
    const char *truncated; /* why it is not whole, or NULL */
};

/* The library passes these numbers to `__render`. What is not known shows as the address. */
enum stack_style {
    STYLE_ADDRESSES = 0, /* "0x... 0x... ": a stack looked at as text */
    /* A line for each frame and inlined function. */
    STYLE_FULL = 1,       /* " 0x401136 : leaf+0x16/0x30 [/path/app]" */
    STYLE_FULL_LINES = 2, /* " 0x401136 : leaf+0x16/0x30 at /src/app.c:7 [/path/app]" */
    STYLE_SHORT = 3,      /* "leaf+0x16 [app]" */
    STYLE_BRIEF = 4,      /* "leaf+0x16" */
    /* Of the innermost frame, with no newline. */
    STYLE_NAME = 5,      /* "leaf" */
    STYLE_DATA = 6,      /* "leaf+0x16/0x30 [/path/app]" */
    STYLE_MODULE = 7,    /* "/path/app", or "<unknown>" */
    STYLE_FILE = 8,      /* "/src/app.c" */
    STYLE_LINE = 9,      /* "7" */
    STYLE_FILE_LINE = 10 /* "/src/app.c:7" */
};

struct stacks_options {
    const char *const *debug_directories; /* --debug-dir; ends with NULL, or is NULL */
    const char *sysroot;
    bool debuginfod;
    unsigned verbosity;
};

/* Cheap: nothing is read until a stack is asked for. */
struct stacks *stacks_create(const struct stacks_options *options);
void stacks_destroy(struct stacks *stacks);
/* Where the options say that debug files are (lib/debug_file.h). */
const struct debug_search *stacks_debug_search(struct stacks *stacks);

/* The one id that all stacks with these frames share. A final id is its own. */
uint64_t stacks_final_id(struct stacks *stacks, uint64_t id);
/* With files and lines. Never NULL: an id whose frames were lost gives a truncated stack with none. */
const struct stack *stacks_get(struct stacks *stacks, uint64_t id);
/* Copies in a stack that is already named. */
void stacks_add(struct stacks *stacks, const struct stack *stack);
/* The same for a list of them, and much faster when they share places. */
void stacks_add_all(struct stacks *stacks, const GPtrArray *list);

/* What a bare address, of the kernel or a process, stands for; NULL if nothing is known of it. */
const struct code_place *stacks_place_at(struct stacks *stacks, uint64_t address);
/* Copies in such an answer. After this or stacks_add, the running system names nothing. */
void stacks_add_place(struct stacks *stacks, uint64_t address, const struct code_place *place);

struct function_code {
    const uint8_t *bytes; /* the place's symbol_size bytes; they live as long as `stacks` */
    uint64_t address;     /* of the first: as linked, or at run time for JIT code */
    bool is_32_bit;
    uid_t user; /* who ran it */
};

/* The function that holds a place. False in the kernel, in replays, and where the bytes or the size are unknown. */
bool stacks_function_code(struct stacks *stacks, const struct code_place *place, struct function_code *code);
/* The place, with its lines, `offset` bytes into that function. */
const struct code_place *stacks_place_in_function(struct stacks *stacks, const struct code_place *place,
                                                  uint64_t offset);

void stacks_render(struct stacks *stacks, uint64_t id, enum stack_style style, GString *out);
/* The same for "0x... 0x..." that a script made itself. An address is named only if one file was seen there. */
void stacks_render_addresses(struct stacks *stacks, const char *addresses, enum stack_style style, GString *out);

/*
 * Call it often. It looks at new frames of the kernel and of JIT code while that code is still there. Unless it may
 * wait, it does nothing while the capture thread is busy.
 */
void stacks_tend(struct stacks *stacks, bool may_wait);
/* Ends a marking (raw.h), and frees what it did not reach. No stack or place that was given out before is valid. */
void stacks_sweep(struct stacks *stacks);

/* The line about cut stacks and unnamed frames, on stderr; nothing if there were none. */
void stacks_report(struct stacks *stacks);
