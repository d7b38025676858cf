#include "probes/process/trampoline.h"

#include "lib/list.h"
#include "lib/plt_x86.h"
#include "probes/process/libraries.h"
#include "probes/process/seccomp.h"

#include <dlfcn.h>
#include <gnu/lib-names.h>

enum {
    MAX_FOLLOWED = 256, /* functions under one */
};

bool is_go(const struct binary *binary)
{
    return elf_file_section(binary->file, ".go.buildinfo") || elf_file_section(binary->file, ".gopclntab");
}

bool is_allocator(const struct source_point *function)
{
    static const char *const names[] = {"malloc",   "calloc",         "realloc", "aligned_alloc",
                                        "memalign", "posix_memalign", NULL};
    const char *name = function->name + (g_str_has_prefix(function->name, "__libc_") ? strlen("__libc_") : 0);
    return g_strv_contains(names, name) && !is_go(function->binary);
}

static bool has_symbol(struct binary *binary, uint32_t table, const char *const *names)
{
    struct elf_symbols symbols = elf_file_symbols(binary->file, table);
    for (size_t i = 0; i < symbols.count; i++) {
        struct elf_symbol symbol;
        if (elf_symbols_get(&symbols, i, &symbol) && g_strv_contains(names, symbol.name))
            return true;
    }
    return false;
}

static bool is_glibc(struct binary *binary)
{
    return has_symbol(binary, SHT_DYNSYM, (const char *[]){"gnu_get_libc_version", NULL}) && !binary_is_program(binary);
}

/* Whether its code throws exceptions or moves between stacks. */
static bool leaves_frames(struct binary *binary)
{
    static const char *const signs[] = {
        "_Unwind_Resume", /* every static C program holds this one, so only importing it counts */
        "__gxx_personality_v0", "__cxa_throw", "rust_eh_personality", "jump_fcontext", "swapcontext",
        "setcontext",           NULL,
    };
    return is_go(binary) || has_symbol(binary, SHT_DYNSYM, signs) || has_symbol(binary, SHT_SYMTAB, signs + 1);
}

static bool has_signal_stack(struct binary *binary)
{
    static const char *const signs[] = {"sigaltstack", NULL};
    return has_symbol(binary, SHT_DYNSYM, signs) || has_symbol(binary, SHT_SYMTAB, signs);
}

static void judge_file(struct trampolines *trampolines, struct binary *binary)
{
    if (leaves_frames(binary))
        trampolines->company = COMPANY_UNSAFE;
    trampolines->has_signal_stack |= has_signal_stack(binary);
}

static void judge_with_libraries(struct trampolines *trampolines, struct binary *binary, pid_t running)
{
    judge_file(trampolines, binary);
    if (trampolines->company == COMPANY_UNSAFE)
        return;
    g_autoptr(GPtrArray) libraries = libraries_find(binary, running, "*");
    FOR_EACH (struct binary *, library, libraries)
        if (trampolines->company != COMPANY_UNSAFE && !is_glibc(library))
            judge_file(trampolines, library);
}

static void judge_company(struct trampolines *trampolines)
{
    const struct subject *subject = trampolines->subject;
    struct binary *binary = subject->binary, *program = subject->program;
    if (is_glibc(binary)) {
        /* Only the cancelling of a thread unwinds through it, apart from its delicate functions. */
        bool cancels = program && has_symbol(program, SHT_DYNSYM, (const char *[]){"pthread_cancel", NULL});
        trampolines->company = cancels ? COMPANY_UNSAFE : COMPANY_PLAIN;
        return;
    }
    bool is_known = binary == program || subject->pid || subject->probes->options.has_target;
    trampolines->company = is_known ? COMPANY_PLAIN : COMPANY_UNKNOWN;
    if (program)
        judge_with_libraries(trampolines, program, subject_running_process(subject));
    if (binary != program)
        judge_with_libraries(trampolines, binary, 0);
}

/* They return twice, or ask who called them. */
static bool minds_its_caller(const char *name)
{
    return pattern_matches("{*setjmp*,*longjmp*,{get,set,swap,make}context,vfork,clone,clone3,dl{,m}open*,dl{,v}sym*,"
                           "libc_dl*,dl_*,*mcount*,fentry*,backtrace,Unwind_*,cxa_*}",
                           name + strspn(name, "_"));
}

/* Or they run the program's own code. */
static bool is_delicate(const char *name)
{
    return minds_its_caller(name) ||
           pattern_matches(
               "{start,libc_start*,clone_internal*,dlclose,dlerror_run,[mq]sort*,*ftw*,[blt]search,[lt]find,"
               "twalk*,tdelete,tdestroy,scandir*,pthread_once*,*exit,run_exit_handlers}",
               name + strspn(name, "_"));
}

static bool is_in_glibc(const char *name)
{
    void *library = dlopen(LIBC_SO, RTLD_LAZY | RTLD_NOLOAD);
    bool is_there = library && dlsym(library, name);
    if (library)
        dlclose(library);
    return is_there;
}

const struct exits *trampolines_exits(struct trampolines *trampolines, uint64_t function)
{
    struct binary *binary = trampolines->subject->binary;
    struct exits *exits = g_hash_table_lookup(trampolines->exits, GSIZE_TO_POINTER(function));
    if (!exits) {
        struct exits found = exits_find(trampolines->disassembler, binary, function);
        exits = arena_copy(binary->arena, &found, sizeof found);
        g_hash_table_insert(trampolines->exits, GSIZE_TO_POINTER(function), exits);
    }
    return exits;
}

/* The functions that a walk has met, in the order of meeting. */
struct descent {
    uint64_t functions[MAX_FOLLOWED];
    size_t count;
    bool is_open; /* code that cannot be seen from here may run too */
};

static void meet(struct descent *descent, const GArray *functions)
{
    for (guint i = 0; i < functions->len; i++) {
        size_t known = 0;
        while (known < descent->count && descent->functions[known] != g_array_index(functions, uint64_t, i))
            known++;
        if (known == MAX_FOLLOWED)
            descent->is_open = true;
        else if (known == descent->count)
            descent->functions[descent->count++] = g_array_index(functions, uint64_t, i);
    }
}

/* The function, and any that it ends by jumping to, all have its return address as theirs. */
static bool sees_return_address(struct trampolines *trampolines, uint64_t function)
{
    static const char *const loader_calls[] = {"dlsym", "dlvsym", "dlopen", "dlmopen", NULL};
    struct binary *binary = trampolines->subject->binary;
    struct descent descent = {.functions = {function}, .count = 1};
    for (size_t i = 0; i < descent.count; i++) {
        struct plt_stub stub;
        if (plt_stub_at(binary->file, descent.functions[i], &stub)) {
            if (stub.import && minds_its_caller(stub.import))
                return true;
            continue;
        }
        const struct elf_symbol *symbol = binary_symbol_at(binary, descent.functions[i]);
        const struct exits *exits = trampolines_exits(trampolines, descent.functions[i]);
        if (exits->reads_return_address || (symbol && minds_its_caller(symbol->name)) ||
            (exits->may_leave_by_import && !is_glibc(binary) && has_symbol(binary, SHT_DYNSYM, loader_calls)))
            return true;
        meet(&descent, exits->successors);
    }
    return descent.is_open;
}

/*
 * Follows all that can run before the function returns. When the kernel sets a trampoline on a signal stack, it forgets
 * those that lie below; but no signal handler may allocate, and none calls hundreds of functions.
 */
static bool keeps_its_stack(struct trampolines *trampolines, uint64_t function)
{
    struct descent descent = {.functions = {function}, .count = 1};
    bool allocates = false;
    for (size_t i = 0; i < descent.count; i++) {
        struct plt_stub stub;
        if (plt_stub_at(trampolines->subject->binary->file, descent.functions[i], &stub)) {
            descent.is_open |= !stub.import || is_delicate(stub.import) || !is_in_glibc(stub.import);
            allocates |= stub.import && pattern_matches("{malloc,calloc,realloc,free}", stub.import);
            continue;
        }
        const struct exits *exits = trampolines_exits(trampolines, descent.functions[i]);
        if (exits->switches_stacks)
            return false;
        descent.is_open |= exits->has_indirect_calls || !exits->is_complete;
        meet(&descent, exits->successors);
        meet(&descent, exits->callees);
    }
    if (trampolines->has_signal_stack && !allocates && descent.count < MAX_FOLLOWED)
        return false;
    return !descent.is_open || trampolines->company == COMPANY_PLAIN;
}

bool trampoline_is_safe(struct trampolines *trampolines, const struct source_point *function)
{
    if (seccomp_may_stop_trampolines(trampolines->subject))
        return false;
    if (is_allocator(function))
        return true;
    if (trampolines->company == COMPANY_UNJUDGED)
        judge_company(trampolines);
    return trampolines->company != COMPANY_UNSAFE && !is_delicate(function->name) &&
           !sees_return_address(trampolines, function->address) && keeps_its_stack(trampolines, function->address);
}

bool trampolines_init(struct trampolines *trampolines, const struct subject *subject, GError **error)
{
    *trampolines = (struct trampolines){.subject = subject, .disassembler = disassembler_create(false, error)};
    GHashTable **exits = probes_state(subject->probes, &subject->binary->bytes_decoded, sizeof(GHashTable *));
    if (!*exits)
        *exits = arena_own(subject->binary->arena, g_hash_table_new(NULL, NULL), (GDestroyNotify)g_hash_table_unref);
    trampolines->exits = *exits;
    return trampolines->disassembler != NULL;
}

void trampolines_deinit(struct trampolines *trampolines)
{
    g_clear_pointer(&trampolines->disassembler, disassembler_destroy);
}
