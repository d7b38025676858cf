/*
 * The typed IR that both the interpreter and the BPF back end run: functions of basic blocks over any number of
 * registers. A register may be assigned many times, and starts each call as 0 or "". Everything lives in the
 * program's arena.
 */
#pragma once

#include "lang/format.h"
#include "lang/primitives.h"
#include "lang/sites.h"
#include "lang/source.h"
#include "lib/list.h"

enum type {
    TYPE_UNKNOWN,
    TYPE_VOID,
    TYPE_LONG,
    TYPE_STRING,
    TYPE_AGGREGATE, /* globals only */
    TYPE_ITERATOR,  /* registers only */
};

enum {
    MAX_KEYS = 9,
    NO_REGISTER = -1,
};

struct ir_value {
    enum {
        VALUE_NONE, /* a wildcard key, or no limit */
        VALUE_REGISTER,
        VALUE_NUMBER,
        VALUE_TEXT,
    } kind;
    union {
        int reg;
        int64_t number;
        const char *text;
    };
};

/* On longs, and total: see ir_evaluate. Lowering tests for a zero divisor first, and throws. */
enum ir_operator {
    OP_ADD,
    OP_SUBTRACT,
    OP_MULTIPLY,
    OP_DIVIDE,
    OP_MODULO,
    OP_AND,
    OP_OR,
    OP_XOR,
    OP_SHIFT_LEFT,
    OP_SHIFT_RIGHT,
    OP_EQUAL, /* the comparisons come last, and give 0 or 1 */
    OP_NOT_EQUAL,
    OP_LESS,
    OP_LESS_EQUAL,
    OP_GREATER,
    OP_GREATER_EQUAL,
};

enum extractor {
    EXTRACT_COUNT,
    EXTRACT_SUM,
    EXTRACT_MIN,
    EXTRACT_MAX,
    EXTRACT_AVG,
    EXTRACT_VARIANCE,
};

/* KEYS stands for the global's key_count operands; a scalar has none. Those marked ! may throw. */
enum ir_opcode {
    IR_MOVE,       /*   result = a */
    IR_ARITHMETIC, /*   result = a `operation` b */
    IR_PRIMITIVE,  /* ! result = primitive(operands) */
    IR_CALL,       /* ! result = callee(operands) */
    IR_PRINT,      /*   writes `format` with its operands to `channel` */
    IR_FORMAT,     /*   result = `format` with its operands */
    IR_TICK,       /* ! spends one of MAXACTION; at the head of each for and while loop outside the library */
    IR_CAUGHT,     /*   result = the message of the error that led here */

    IR_LOAD,      /*   result = global[KEYS], or 0 or "" */
    IR_STORE,     /* ! global[KEYS] = a */
    IR_ADD,       /* ! result = global[KEYS], which then grows by a, in one step */
    IR_SAMPLE,    /* ! global[KEYS] <<< a */
    IR_EXTRACT,   /* ! result = `extractor`(global[KEYS]) */
    IR_BUCKET,    /* ! result = bucket a of the histogram of global[KEYS] */
    IR_HISTOGRAM, /* ! result = that histogram, drawn */
    IR_CONTAINS,  /*   result = [KEYS] in global; wildcards allowed */
    IR_DELETE,    /*   delete global[KEYS]; wildcards allowed */
    IR_ITERATE,   /*   result = an iterator over global[KEYS], wildcards allowed, in `order`, at most a */
    IR_ITEM,      /*   result = `column` of iterator a's element: key 0, 1, ..., then the value */

    /* One of these ends each block. */
    IR_JUMP,     /*   to targets[0] */
    IR_BRANCH,   /*   to targets[0] if a `operation` b, a comparison; else to targets[1] */
    IR_NEXT,     /*   steps iterator a: to targets[0] with an element, to targets[1] at the end */
    IR_RETURN,   /*   with a, if the function has a result; in a handler, ends the hit */
    IR_THROW,    /* ! the message a. With a second operand, the address of a failed read */
    IR_HAND_OFF, /*   kernel only: ends the hit; user space calls `callee` with the operands */
};

enum channel {
    CHANNEL_OUTPUT,
    CHANNEL_WARNING, /* warn(): one message, for stderr */
};

struct ir_order {
    int direction;            /* 1 ascending, -1 descending, 0 as inserted */
    unsigned column;          /* as for IR_ITEM */
    enum extractor extractor; /* what stands for an aggregate's value */
};

struct ir_instruction {
    enum ir_opcode opcode;
    int result; /* or NO_REGISTER */
    unsigned operand_count;
    struct ir_value *operands;
    union {
        struct ir_global *global;
        const struct primitive *primitive;
        struct ir_function *callee;
        const struct format *format;
    };
    union {
        enum ir_operator operation;
        enum extractor extractor;
        enum channel channel;
        struct ir_order order;
        unsigned column;
    };
    struct ir_block *targets[2];
    struct ir_block *on_error; /* the enclosing catch; NULL passes the error to the caller */
    struct location location;
};

struct ir_block {
    unsigned index; /* in its function's list */
    GPtrArray *instructions;
};

/* What is known of the strings that a register, a global or one of its keys can hold (texts.h). */
struct text_facts {
    uint32_t longest; /* in the kernel */
    bool deferred;    /* may hold a token */
    uint8_t growths;
};

struct ir_register {
    enum type type;
    const char *name; /* NULL for a temporary */
    struct text_facts text;
};

struct ir_function {
    const char *name;
    struct location location;
    enum type result;
    unsigned parameter_count; /* the first registers */
    GArray *registers;        /* of struct ir_register */
    GPtrArray *blocks;        /* the first is the entry */
    bool is_recursive;        /* set by the optimiser; only such calls count towards MAXNESTING and MAXACTION */
    struct text_facts result_text;
};

struct histogram {
    enum {
        HISTOGRAM_NONE,
        HISTOGRAM_LOG,
        HISTOGRAM_LINEAR,
    } kind;
    int64_t low, high, step;
    unsigned buckets; /* 128 for log; for linear, (high - low) / step + 3 */
};

enum global_class {
    CLASS_USER,   /* only the interpreter touches it */
    CLASS_ADDED,  /* the interpreter holds it, and the kernel only adds to it */
    CLASS_KERNEL, /* in a kernel map */
    CLASS_HIT,    /* a library scalar named __hit_*: each hit has its own, which starts as 0 or "" */
};

/* What kernel handlers can do to a global between a timer's read of it and its write. */
enum race {
    RACE_NONE,
    RACE_WITH_ADDITIONS, /* of longs */
    RACE_WITH_ASSIGNMENTS,
};

struct ir_global {
    unsigned index; /* in the program's list */
    const char *name;
    struct location location;
    enum type type;
    unsigned key_count;
    enum type key_types[MAX_KEYS];
    uint64_t capacity; /* as declared; 0 if it was not */
    bool wraps;
    bool is_shown_at_end;    /* the script never reads it */
    struct ir_value initial; /* or VALUE_NONE */
    struct histogram histogram;
    enum global_class class; /* lowering sets CLASS_HIT, and placement the rest */
    struct text_facts value_text, key_texts[MAX_KEYS];
    bool has_private_elements; /* each belongs to one thread, whatever its keys look like */
    bool needs_lock;           /* kernel handlers touch it only under the script's lock */
    bool is_kept_by_cpu;       /* each element is one CPU's, which must not turn to another handler meanwhile */
    enum race race;
    /* If not 0, the global has two generations, and this bit of the epoch says which one the kernel works on. */
    uint32_t renewal_bit;
};

/* The columns of a global are its keys, then its value. */
static inline enum type column_type(const struct ir_global *global, unsigned column)
{
    return column < global->key_count ? global->key_types[column] : global->type;
}

/* Whether a recording or the prompt keeps it. The others belong to one hit, or to the calls that @entry follows. */
static inline bool ir_outlasts_run(const struct ir_global *global)
{
    return global->class != CLASS_HIT && global->name[0] != '@';
}

/*
 * A timer always leaves this global with this value, or empty. So the kernel goes on with a new generation that starts
 * so, and the timer has the old one to itself.
 */
struct ir_reset {
    struct ir_global *global;
    struct ir_value value;
};

/* One probe's body, with its aliases, for the sites that can share it. */
struct ir_handler {
    unsigned index; /* in the program's list, which is in script order */
    struct location location;
    enum hook hook;
    GPtrArray *sites;             /* of const struct site */
    GPtrArray *names;             /* pn() for each site */
    struct ir_function *function; /* no parameters; for a selector, it starts with __select_site */
    GPtrArray *resets;            /* of struct ir_reset */
};

/* The -D limits. */
struct limits {
    uint64_t kernel_actions, user_actions; /* MAXACTION: loop rounds and recursive calls in one hit */
    uint32_t string_length;                /* MAXSTRINGLEN, which counts a final NUL */
    uint32_t map_entries;                  /* MAXMAPENTRIES */
    uint32_t nesting;                      /* MAXNESTING */
    uint32_t backtrace;                    /* MAXBACKTRACE */
};

#define DEFAULT_LIMITS                          \
    ((struct limits){.kernel_actions = 10000,   \
                     .user_actions = 100000000, \
                     .string_length = 512,      \
                     .map_entries = 16384,      \
                     .nesting = 32,             \
                     .backtrace = 2048})

struct ir_program {
    struct arena *arena;
    struct limits limits;
    GPtrArray *globals, *functions, *handlers;
    unsigned kernel_flags; /* the flags of all primitives that run in the kernel */
    struct text_facts error_text;
    bool keep_statistics; /* all moments of each aggregate, read or not */
};

struct ir_program *ir_program_create(struct limits limits);
void ir_program_destroy(struct ir_program *program);

/* These append what they make to its owner, except that a function is not put in any list. */
struct ir_global *ir_add_global(struct ir_program *program, const char *name, struct location location);
struct ir_handler *ir_add_handler(struct ir_program *program, enum hook hook, struct location location);
struct ir_function *ir_new_function(struct ir_program *program, const char *name, struct location location);
struct ir_block *ir_add_block(struct ir_program *program, struct ir_function *function);
int ir_add_register(struct ir_function *function, enum type type, const char *name);
/* Copies the instruction and its operands. */
struct ir_instruction *ir_append(struct ir_program *program, struct ir_block *block, struct ir_instruction instruction);

#define IR_OPERANDS(...)                          \
    .operands = (struct ir_value[]){__VA_ARGS__}, \
    .operand_count = sizeof((struct ir_value[]){__VA_ARGS__}) / sizeof(struct ir_value)

static inline struct ir_value ir_reg(int reg)
{
    return (struct ir_value){.kind = VALUE_REGISTER, .reg = reg};
}

static inline struct ir_value ir_number(int64_t number)
{
    return (struct ir_value){.kind = VALUE_NUMBER, .number = number};
}

static inline struct ir_value ir_text(const char *text)
{
    return (struct ir_value){.kind = VALUE_TEXT, .text = text};
}

static inline enum type ir_register_type(const struct ir_function *function, int reg)
{
    return g_array_index(function->registers, struct ir_register, reg).type;
}

static inline enum type ir_value_type(const struct ir_function *function, struct ir_value value)
{
    if (value.kind == VALUE_REGISTER)
        return ir_register_type(function, value.reg);
    return value.kind == VALUE_TEXT ? TYPE_STRING : value.kind == VALUE_NUMBER ? TYPE_LONG : TYPE_VOID;
}

/* Arithmetic wraps, shift counts are taken modulo 64, and dividing by zero gives 0. */
static inline int64_t ir_evaluate(enum ir_operator operation, int64_t a, int64_t b)
{
    switch (operation) {
    case OP_ADD:
        return (int64_t)((uint64_t)a + (uint64_t)b);
    case OP_SUBTRACT:
        return (int64_t)((uint64_t)a - (uint64_t)b);
    case OP_MULTIPLY:
        return (int64_t)((uint64_t)a * (uint64_t)b);
    case OP_DIVIDE:
        return b == 0 ? 0 : b == -1 ? (int64_t)(0 - (uint64_t)a) : a / b;
    case OP_MODULO:
        return b == 0 || b == -1 ? 0 : a % b;
    case OP_AND:
        return a & b;
    case OP_OR:
        return a | b;
    case OP_XOR:
        return a ^ b;
    case OP_SHIFT_LEFT:
        return (int64_t)((uint64_t)a << (b & 63));
    case OP_SHIFT_RIGHT:
        return a >> (b & 63);
    case OP_EQUAL:
        return a == b;
    case OP_NOT_EQUAL:
        return a != b;
    case OP_LESS:
        return a < b;
    case OP_LESS_EQUAL:
        return a <= b;
    case OP_GREATER:
        return a > b;
    case OP_GREATER_EQUAL:
        return a >= b;
    }
    return 0;
}

const char *ir_site_text(const struct ir_handler *handler, unsigned site, enum site_text which);

/* Run-time errors that read the same in both places. */
#define ERROR_ARRAY_FULL "Array overflow, check the array's size or MAXMAPENTRIES"
#define ERROR_EMPTY_AGGREGATE "empty aggregate"
#define ERROR_ACTIONS "MAXACTION exceeded"
#define ERROR_NESTING "MAXNESTING exceeded"
#define ERROR_READ_FAULT "read fault" /* any MAY_FAIL primitive in the kernel; a report adds the address */
