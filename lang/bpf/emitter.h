/* What the parts of the emitter share. R6 always holds the slot; R0 to R5 are free within one IR instruction. */
#pragma once

#include "lang/bpf/emit.h"
#include "lang/bpf/frame.h"
#include "lang/ir/query.h"

#define SLOT R6
#define IN_SLOT(member) ((int)offsetof(struct slot, member))
#define SITE_AT (IN_SLOT(output.words) + (int)offsetof(struct batch, site))

/* On the BPF stack of each generated function. */
enum {
    CONTEXT_AT = -8,
    SLOT_AT = -16,
    SCAN_AT = CONTEXT_AT - (int)sizeof(struct scan), /* only the program's own function keeps the slot there */
    INTERRUPTS_AT = SCAN_AT - 8,
};

struct emitter {
    struct assembler assembler;
    struct layout *layout;
    const struct ir_handler *handler;
    const struct frame *frame;
    struct emit_options options;

    const struct function_plan *plan;
    const struct ir_instruction *instruction;
    unsigned position;

    label *blocks; /* of the current function */
    label end;     /* of a handler that is not a state machine */
    unsigned segment;
    GArray *states; /* the labels of the segment's states, by their numbers */
    bool can_fail;
};

/* Something in the frame, or in the run's memory. */
struct address {
    bool is_in_frame;
    int offset;
};

static inline struct address in_frame(int offset)
{
    return (struct address){true, offset};
}

static inline struct address in_memory(uint32_t offset)
{
    return (struct address){false, (int)offset};
}

/* emit_operands.c */

void emit_address(struct emitter *emitter, enum machine_register to, struct address address);
struct address text_address(struct emitter *emitter, struct ir_value value);
/* The register that holds a long: its own, or `spare`, loaded. */
enum machine_register use_long(struct emitter *emitter, struct ir_value value, enum machine_register spare);
/* Loads a long, or a string's address. */
void load_value(struct emitter *emitter, enum machine_register to, struct ir_value value);
void set_long(struct emitter *emitter, int reg, enum machine_register from);
/* Copies a text whose address is in R2. */
void copy_text_to(struct emitter *emitter, struct address to);
/* Between an IR value or register of either type, and `base + offset`. The base may be the slot or R0. */
void store_value(struct emitter *emitter, enum machine_register base, int offset, struct ir_value value);
void fetch_value(struct emitter *emitter, int reg, enum machine_register base, int offset);
/* Copies `size` bytes from R3 to R1. */
void copy_bytes(struct emitter *emitter, uint32_t size);

/* emit_flow.c */

/* An index for the current instruction in the layout's origins. */
uint32_t add_origin(struct emitter *emitter);
void emit_end_of_hit(struct emitter *emitter);
/* Ends it uncounted: it was not for this handler, or it has been counted as lost. */
void emit_ignore_hit(struct emitter *emitter);
/* Throws from the current instruction. The slot's fault address must be set if `has_address`. */
void emit_throw(struct emitter *emitter, struct ir_value message, bool has_address);
void emit_throw_unless(struct emitter *emitter, int condition, enum machine_register reg, int32_t number,
                       const char *message);
void emit_function_entry(struct emitter *emitter);
/* IR_TICK, IR_CALL, and the terminators but IR_HAND_OFF. */
void emit_flow(struct emitter *emitter);
/* Ends the turn; the next starts at `state`. */
void emit_continue_at(struct emitter *emitter, uint32_t state);
/* Makes the next instruction the start of a state of this segment. */
void place_state(struct emitter *emitter, uint32_t state);

/* emit_values.c */

/* Jumps if the current instruction's comparison comes out as `outcome`. */
void emit_comparison(struct emitter *emitter, bool outcome, label target);
void emit_arithmetic(struct emitter *emitter);
void emit_format(struct emitter *emitter);
void emit_concat(struct emitter *emitter);
/* Where the instruction should make its string, and then the step that gives it to the result. */
struct address text_target(struct emitter *emitter);
void finish_text(struct emitter *emitter, struct address target);

/* emit_primitives.c, emit_globals.c and emit_records.c */

void emit_primitive(struct emitter *emitter);
void emit_global_access(struct emitter *emitter);
/* Leaves in R0 the histogram bucket of a sample. */
void emit_bucket(struct emitter *emitter, const struct histogram *histogram, struct ir_value sample);
void emit_addition(struct emitter *emitter);
/* IR_PRINT and IR_HAND_OFF. */
void emit_record(struct emitter *emitter);
