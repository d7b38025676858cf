/* A DWARF expression is run on a stack of texts: each operation builds the script expression that does the same. */
#include "probes/source/location.h"

#include "probes/types/object.h"
#include "probes/x86_64.h"

#include <inttypes.h>

enum {
    MAX_STACK = 32,
    MAX_TEXT = 2048,
    MAX_NESTING = 4,
    MAX_OPERATIONS = 256,
    FIRST_VECTOR_REGISTER = 17,
};

#define TOO_COMPLEX "is kept in a way that stacktap cannot follow"

struct machine {
    const struct source_context *context;
    Dwarf_Attribute *attribute;
    unsigned nesting;
    const char *stack[MAX_STACK];
    size_t depth;
    bool is_value;       /* rather than an address */
    const char *failure; /* the first */
};

static struct c_place evaluate(const struct source_context *context, Dwarf_Attribute *attribute, unsigned nesting);

static const char *give_up(struct machine *machine, const char *why)
{
    if (!machine->failure)
        machine->failure = why;
    return "0";
}

G_GNUC_PRINTF(2, 3) static void push(struct machine *machine, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    if (machine->depth == MAX_STACK || strlen(text) > MAX_TEXT)
        give_up(machine, TOO_COMPLEX);
    else
        machine->stack[machine->depth++] = arena_strdup(machine->context->binary->arena, text);
}

static const char *peek(struct machine *machine, uint64_t index)
{
    return index < machine->depth ? machine->stack[machine->depth - 1 - index] : give_up(machine, TOO_COMPLEX);
}

static const char *pop(struct machine *machine)
{
    const char *top = peek(machine, 0);
    machine->depth -= machine->depth > 0;
    return top;
}

static void push_sum(struct machine *machine, const char *base, uint64_t offset)
{
    push(machine, "(%s + %#" PRIx64 ")", base, offset);
}

static const char *register_text(struct machine *machine, uint64_t number)
{
    if (!machine->context->point)
        return give_up(machine, "is in a register, which this probe cannot see");
    const char *text = number < FIRST_VECTOR_REGISTER ? register_by_dwarf_number(number) : NULL;
    return text ? text : give_up(machine, "is in a floating-point register, which BPF cannot read");
}

static const char *text_of(struct machine *machine, struct c_place place)
{
    if (place.kind == PLACE_NOWHERE || place.kind == PLACE_PIECES)
        return give_up(machine, place.kind == PLACE_NOWHERE ? place.text : TOO_COMPLEX);
    return place.text;
}

const char *source_frame_address(const struct source_point *point)
{
    unsigned number;
    int64_t offset = 8;
    const char *base = STACK_POINTER;
    if (!point->is_entry)
        base = binary_frame_rule(point->binary, point->address, &number, &offset) ? register_by_dwarf_number(number)
                                                                                  : NULL;
    return base ? arena_printf(point->binary->arena, "(%s + %" PRId64 ")", base, offset) : NULL;
}

static const char *frame_base(struct machine *machine)
{
    const struct source_point *point = machine->context->point;
    Dwarf_Attribute base;
    if (!point || !point->function ||
        !dwarf_attr(&dwarf_function_outermost(point->function)->entry, DW_AT_frame_base, &base))
        return give_up(machine, TOO_COMPLEX);
    struct c_place place = evaluate(machine->context, &base, machine->nesting + 1);
    if (point->is_entry && place.kind == PLACE_VALUE) /* a register that the prologue has yet to set */
        return give_up(machine, "does not exist yet at the function's first instruction");
    return text_of(machine, place);
}

/* Registers are as on entry only at the entry itself. */
static const char *entry_value(struct machine *machine, const Dwarf_Op *operation)
{
    const struct source_point *point = machine->context->point;
    Dwarf_Attribute inner;
    if (!point || !point->function || dwarf_function_outermost(point->function)->address != point->address ||
        dwarf_getlocation_attr(machine->attribute, operation, &inner) != 0)
        return give_up(machine, "is no longer kept here; save it in a probe on the function's entry");
    return text_of(machine, evaluate(machine->context, &inner, machine->nesting + 1));
}

/* A program's own block lies just below the thread pointer. A library's can be anywhere. */
static void push_thread_local(struct machine *machine)
{
    const struct elf_file *file = machine->context->binary->file;
    const GElf_Phdr *block = elf_file_segment(file, PT_TLS);
    if (!block || !binary_is_program(machine->context->binary)) {
        give_up(machine, "is a library's thread-local variable, which stacktap cannot find");
        return;
    }
    uint64_t alignment = MAX(block->p_align, 1), size = (block->p_memsz + alignment - 1) / alignment * alignment;
    push(machine, "(__thread_pointer() - %" PRIu64 " + %s)", size, pop(machine));
}

/* Operands are 64-bit integers here, so a conversion is a truncation. */
static void push_conversion(struct machine *machine, const Dwarf_Op *operation)
{
    Dwarf_Die type;
    if (!operation->number)
        return;
    if (dwarf_getlocation_die(machine->attribute, operation, &type) != 0) {
        give_up(machine, TOO_COMPLEX);
        return;
    }
    uint64_t size = entry_number(&type, DW_AT_byte_size, 0), encoding = entry_number(&type, DW_AT_encoding, 0);
    bool is_signed = encoding == DW_ATE_signed || encoding == DW_ATE_signed_char;
    struct c_object object = {
        .type = c_type_integer(machine->context->binary->types, size, is_signed),
        .place = {.kind = PLACE_VALUE, .text = pop(machine)},
    };
    bool is_integer = encoding != DW_ATE_float && size >= 1 && size <= 8;
    push(machine, "%s", is_integer ? c_object_value(&object, NULL) : give_up(machine, TOO_COMPLEX));
}

static void push_implicit(struct machine *machine, const Dwarf_Op *operation)
{
    Dwarf_Block block;
    if (dwarf_getlocation_implicit_value(machine->attribute, operation, &block) != 0 || block.length - 1 >= 8) {
        give_up(machine, TOO_COMPLEX);
        return;
    }
    struct reader bytes = reader_over(block.data, block.length);
    push(machine, "%#" PRIx64, reader_unsigned(&bytes, block.length));
    machine->is_value = true;
}

static void push_address(struct machine *machine, const Dwarf_Op *operation)
{
    Dwarf_Attribute indexed;
    Dwarf_Addr address = operation->number;
    if (operation->atom != DW_OP_addr && (dwarf_getlocation_attr(machine->attribute, operation, &indexed) != 0 ||
                                          dwarf_formaddr(&indexed, &address) != 0))
        give_up(machine, TOO_COMPLEX);
    push(machine, "%s", text_of(machine, source_static_place(machine->context, address)));
}

static bool step_arithmetic(struct machine *machine, uint8_t atom)
{
    static const char *const operators[UINT8_MAX + 1] = {
        [DW_OP_and] = "&",   [DW_OP_div] = "/", [DW_OP_minus] = "-", [DW_OP_mod] = "%",
        [DW_OP_mul] = "*",   [DW_OP_or] = "|",  [DW_OP_plus] = "+",  [DW_OP_shl] = "<<",
        [DW_OP_shra] = ">>", [DW_OP_xor] = "^", [DW_OP_eq] = "==",   [DW_OP_ge] = ">=",
        [DW_OP_gt] = ">",    [DW_OP_le] = "<=", [DW_OP_lt] = "<",    [DW_OP_ne] = "!=",
    };
    if (atom == DW_OP_neg || atom == DW_OP_not) {
        push(machine, "(%c%s)", atom == DW_OP_neg ? '-' : '~', pop(machine));
        return true;
    }
    if (!operators[atom] && atom != DW_OP_shr)
        return false;
    const char *right = pop(machine), *left = pop(machine);
    if (atom == DW_OP_shr)
        push(machine, "(%s >> %s & ~(~0x7fffffffffffffff >> %s << 1))", left, right, right);
    else
        push(machine, "(%s %s %s)", left, operators[atom], right);
    return true;
}

static bool step_stack(struct machine *machine, const Dwarf_Op *operation)
{
    uint8_t atom = operation->atom;
    if (atom == DW_OP_dup || atom == DW_OP_over || atom == DW_OP_pick) {
        push(machine, "%s", peek(machine, atom == DW_OP_pick ? operation->number : atom == DW_OP_over));
    } else if (atom == DW_OP_drop) {
        pop(machine);
    } else if (atom == DW_OP_swap) {
        const char *top = pop(machine), *second = pop(machine);
        push(machine, "%s", top);
        push(machine, "%s", second);
    } else if (atom >= DW_OP_lit0 && atom <= DW_OP_lit31) {
        push(machine, "%d", atom - DW_OP_lit0);
    } else if (atom >= DW_OP_const1u && atom <= DW_OP_consts) {
        push(machine, "%#" PRIx64, operation->number);
    } else if ((atom >= DW_OP_reg0 && atom <= DW_OP_reg31) || atom == DW_OP_regx) {
        push(machine, "%s", register_text(machine, atom == DW_OP_regx ? operation->number : atom - DW_OP_reg0 + 0U));
        machine->is_value = true;
    } else if (atom >= DW_OP_breg0 && atom <= DW_OP_breg31) {
        push_sum(machine, register_text(machine, atom - DW_OP_breg0), operation->number);
    } else {
        return false;
    }
    return true;
}

static void step(struct machine *machine, const Dwarf_Op *operation)
{
    const struct source_point *point = machine->context->point;
    const char *frame;
    uint64_t size;
    switch (operation->atom) {
    case DW_OP_addr:
    case DW_OP_addrx:
    case DW_OP_GNU_addr_index:
        push_address(machine, operation);
        break;
    case DW_OP_bregx:
        push_sum(machine, register_text(machine, operation->number), operation->number2);
        break;
    case DW_OP_fbreg:
        push_sum(machine, frame_base(machine), operation->number);
        break;
    case DW_OP_plus_uconst:
        push_sum(machine, pop(machine), operation->number);
        break;
    case DW_OP_call_frame_cfa:
        frame = point ? source_frame_address(point) : NULL;
        push(machine, "%s", frame ? frame : give_up(machine, "is in a stack frame that cannot be found here"));
        break;
    case DW_OP_deref:
    case DW_OP_deref_size:
        size = operation->atom == DW_OP_deref ? 8 : operation->number;
        if (size > 8 || __builtin_popcountll(size) != 1)
            give_up(machine, TOO_COMPLEX);
        push(machine, "__read_%s(%s, %" PRIu64 ")", memory_name(machine->context->binary->memory), pop(machine), size);
        break;
    case DW_OP_entry_value:
    case DW_OP_GNU_entry_value:
        push(machine, "%s", entry_value(machine, operation));
        break;
    case DW_OP_form_tls_address:
    case DW_OP_GNU_push_tls_address:
        push_thread_local(machine);
        break;
    case DW_OP_convert:
    case DW_OP_GNU_convert:
        push_conversion(machine, operation);
        break;
    case DW_OP_implicit_value:
        push_implicit(machine, operation);
        break;
    case DW_OP_stack_value:
        machine->is_value = true;
        break;
    case DW_OP_implicit_pointer:
    case DW_OP_GNU_implicit_pointer:
    case DW_OP_GNU_parameter_ref:
        give_up(machine, OPTIMISED_OUT);
        break;
    case DW_OP_nop:
    case DW_OP_GNU_uninit:
        break;
    default:
        if (!step_stack(machine, operation) && !step_arithmetic(machine, operation->atom))
            give_up(machine, TOO_COMPLEX);
    }
}

static struct c_place run(struct machine machine, const Dwarf_Op *operations, size_t count)
{
    for (size_t i = 0; i < count && !machine.failure; i++)
        step(&machine, &operations[i]);
    if (machine.failure || !machine.depth)
        return place_nowhere(machine.failure ? machine.failure : OPTIMISED_OUT);
    return (struct c_place){.kind = machine.is_value ? PLACE_VALUE : PLACE_MEMORY, .text = peek(&machine, 0)};
}

/*
 * GCC gives a range of no length to a value that lives between two statements at one address. A function's entry
 * comes before all the statements there, so it takes the first.
 */
static bool select_location(Dwarf_Attribute *attribute, const struct source_point *point, Dwarf_Op **operations,
                            size_t *count)
{
    uint64_t address = point ? point->address : 0;
    bool is_entry = point && point->function && point->function->address == address;
    Dwarf_Addr base, start, end;
    Dwarf_Op *each;
    size_t length;
    bool found = false;
    for (ptrdiff_t next = 0; (next = dwarf_getlocations(attribute, next, &base, &start, &end, &each, &length)) > 0;) {
        bool covers = start <= address && address < end;
        if (covers || (start == address && !found)) {
            *operations = each;
            *count = length;
            found = true;
        }
        if (covers || (found && is_entry))
            break;
    }
    return found;
}

static struct c_place evaluate(const struct source_context *context, Dwarf_Attribute *attribute, unsigned nesting)
{
    Dwarf_Op *operations = NULL;
    size_t count = 0;
    if (nesting > MAX_NESTING)
        return place_nowhere(TOO_COMPLEX);
    if (!select_location(attribute, context->point, &operations, &count))
        return place_nowhere(OPTIMISED_OUT);
    bool has_pieces = count && operations[count - 1].atom == DW_OP_piece;
    if (count > MAX_OPERATIONS || (has_pieces && nesting))
        return place_nowhere(TOO_COMPLEX);

    struct machine machine = {.context = context, .attribute = attribute, .nesting = nesting};
    if (!has_pieces)
        return run(machine, operations, count);
    struct c_piece *pieces = ARENA_NEW(context->binary->arena, struct c_piece, count);
    struct c_place place = {.kind = PLACE_PIECES, .pieces = pieces};
    for (size_t first = 0, i = 0; i < count; i++) {
        if (operations[i].atom == DW_OP_piece) {
            pieces[place.piece_count++] =
                (struct c_piece){operations[i].number, run(machine, operations + first, i - first)};
            first = i + 1;
        }
    }
    return place;
}

/*
 * A program that uses a library's variable may get a copy of it, which the library then uses too. This gives the slot
 * that says where it is, or 0.
 */
static uint64_t slot_of_variable(struct binary *library, uint64_t address)
{
    struct elf_symbols symbols = elf_file_symbols(library->file, SHT_DYNSYM);
    struct reader relocations = elf_file_read_section(library->file, elf_file_section(library->file, ".rela.dyn"));
    while (reader_left(&relocations)) {
        uint64_t slot = reader_unsigned(&relocations, 8), info = reader_unsigned(&relocations, 8);
        reader_bytes(&relocations, 8);
        struct elf_symbol symbol;
        if (ELF64_R_TYPE(info) == R_X86_64_GLOB_DAT && elf_symbols_get(&symbols, ELF64_R_SYM(info), &symbol) &&
            symbol.type == STT_OBJECT && symbol.address == address)
            return slot;
    }
    return 0;
}

struct c_place source_static_place(const struct source_context *context, uint64_t address)
{
    /* The linker dropped it, or it is an offset into the kernel's per-CPU data. */
    if (!address || (context->binary->memory == MEMORY_KERNEL && (int64_t)address >= 0))
        return place_nowhere(address ? "is a per-CPU variable, which stacktap cannot read" : OPTIMISED_OUT);
    uint64_t slot = binary_is_program(context->binary) ? 0 : slot_of_variable(context->binary, address);
    const char *text =
        arena_printf(context->binary->arena, slot ? "__read_user(%s + %#" PRIx64 ", 8)" : "(%s + %#" PRIx64 ")",
                     context->bias, slot ? slot : address);
    return (struct c_place){.kind = PLACE_MEMORY, .text = text};
}

static struct c_place constant_place(struct arena *arena, Dwarf_Attribute *constant)
{
    Dwarf_Word value;
    Dwarf_Block block;
    if (dwarf_formblock(constant, &block) == 0 && block.length - 1 < 8) {
        struct reader bytes = reader_over(block.data, block.length);
        value = reader_unsigned(&bytes, block.length);
    } else if (dwarf_formudata(constant, &value) != 0) {
        return place_nowhere(TOO_COMPLEX);
    }
    return (struct c_place){.kind = PLACE_VALUE, .text = arena_printf(arena, "%#" PRIx64, value)};
}

struct c_place source_locate(const struct source_context *context, Dwarf_Die *variable)
{
    Dwarf_Attribute attribute;
    if (dwarf_attr_integrate(variable, DW_AT_location, &attribute))
        return evaluate(context, &attribute, 0);
    if (dwarf_attr_integrate(variable, DW_AT_const_value, &attribute))
        return constant_place(context->binary->arena, &attribute);
    return place_nowhere(OPTIMISED_OUT);
}
