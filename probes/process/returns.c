#include "probes/process/returns.h"

#include "probes/process/exits.h"
#include "probes/source/convention.h"
#include "probes/x86_64.h"

enum {
    GOROUTINE_REGISTER = 14,
};

/* The low bits of USER_SITE_CALLEE, which the library reads. */
enum {
    RETURN_IS_AHEAD = 1, /* the function's frame is still on the stack */
    RETURN_HAS_NO_RESULT = 2,
    RETURN_FLAGS_END = 4,
};

bool is_go(const struct binary *binary)
{
    return elf_file_section(binary->file, ".go.buildinfo") || elf_file_section(binary->file, ".gopclntab");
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

/* These return twice, look at who called them, or run the program's own code. */
static bool is_delicate(const char *name)
{
    static const char *const patterns[] = {
        "*setjmp*", "*longjmp*", "*context", "vfork",  "clone*",       "dl*",   "libc_start*", "start", "*mcount*",
        "fentry*",  "qsort*",    "*ftw*",    "twalk*", "pthread_once", "*exit", "Unwind_*",    "cxa_*", "backtrace",
    };
    name += strspn(name, "_");
    for (size_t i = 0; i < G_N_ELEMENTS(patterns); i++)
        if (pattern_matches(patterns[i], name))
            return true;
    return false;
}

/* These neither throw nor call back, even in an allocator that is written in C++. */
static bool is_allocator_name(const char *name)
{
    static const char *const names[] = {"malloc",   "calloc",         "realloc", "aligned_alloc",
                                        "memalign", "posix_memalign", NULL};
    return g_strv_contains(names, g_str_has_prefix(name, "__libc_") ? name + strlen("__libc_") : name);
}

bool returns_init(struct returns *returns, const struct subject *subject, GError **error)
{
    struct binary *binary = subject->binary, *program = subject->program;
    *returns = (struct returns){.subject = subject, .disassembler = disassembler_create(false, error)};
    /* Only the cancelling of a thread unwinds through glibc, apart from its delicate functions. */
    if (!binary_is_program(binary) && binary_symbol_named(binary, "gnu_get_libc_version"))
        returns->may_use_trampoline =
            !program || !has_symbol(program, SHT_DYNSYM, (const char *[]){"pthread_cancel", NULL});
    else
        returns->may_use_trampoline =
            !leaves_frames(binary) && !(program && program != binary && leaves_frames(program));
    return returns->disassembler != NULL;
}

void returns_deinit(struct returns *returns)
{
    g_clear_pointer(&returns->disassembler, disassembler_destroy);
}

static void name_frames(struct probes *probes, struct user_site *site, struct user_site *entry, int64_t flags)
{
    static const char key;
    int64_t *functions = probes_state(probes, &key, sizeof *functions);
    entry->site.numbers[USER_SITE_CALLEE] = ++*functions * RETURN_FLAGS_END + flags;
    site->site.numbers[USER_SITE_CALLEE] = entry->site.numbers[USER_SITE_CALLEE];

    if (is_go(site->binary)) {
        site->site.frame = entry->site.frame = arena_printf(
            probes->arena, "__go_frame(%s, %s)", register_by_dwarf_number(GOROUTINE_REGISTER), STACK_POINTER);
    } else {
        const char *callee = arena_printf(probes->arena, "(__site_number(%d) << 47)", USER_SITE_CALLEE);
        entry->site.frame = arena_printf(probes->arena, "%s ^ %s", source_frame_address(entry->point), callee);
        site->site.frame =
            arena_printf(probes->arena, "(%s + %d) ^ %s", STACK_POINTER, site->uses_trampoline ? 0 : 8, callee);
    }
    user_site_regroup(probes, entry);
    user_site_regroup(probes, site);
}

struct user_site *returns_site(const struct returns *returns, struct user_site *entry, const struct source_point *start,
                               GError **error)
{
    struct probes *probes = returns->subject->probes;
    struct exits exits = exits_find(returns->disassembler, start->binary, start->address);
    bool is_allocator = is_allocator_name(start->name) && !is_go(start->binary);
    bool is_safe =
        is_allocator || (returns->may_use_trampoline && !is_delicate(start->name) && !exits.reads_return_address);
    if (!exits.is_complete && !is_safe) {
        fail(error,
             "cannot probe the return of '%s' safely: not all its ways out can be found, and changing its "
             "return address could crash the program",
             start->name);
        return NULL;
    }

    struct user_site *site = arena_copy(probes->arena, entry, sizeof *entry);
    site->site.hook = HOOK_URETPROBE;
    site->site.texts[SITE_POINT] = arena_printf(probes->arena, "%s.return", entry->site.texts[SITE_POINT]);
    site->site.guard = returns->subject->guard;
    site->entry = entry;
    site->result = convention_result(start);
    bool starts_with_loop = entry->address_count > 1; /* each round would add a trampoline */
    bool is_shallow = !exits.has_calls || is_allocator;
    site->uses_trampoline =
        is_safe && (!exits.is_complete || ((exits.has_tail_calls || is_shallow) && !starts_with_loop));
    if (site->uses_trampoline) {
        site->addresses = &start->address;
        site->address_count = 1;
    } else {
        site->addresses = (const uint64_t *)exits.addresses->data;
        site->address_count = exits.addresses->len;
        if (exits.has_tail_calls)
            site->result.place = place_nowhere("cannot be had safely: the function may leave by a tail call, and "
                                               "its return address must not be changed");
    }
    name_frames(probes, site, entry,
                site->uses_trampoline ? 0 : RETURN_IS_AHEAD | (exits.has_tail_calls ? RETURN_HAS_NO_RESULT : 0));
    return site;
}
