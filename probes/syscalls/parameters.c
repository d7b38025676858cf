/*
 * A parameter called X gives the local X, and also:
 *
 *     X_uaddr                    for an address
 *     X_str                      the text that argstr shows for it
 *     X_unquoted, X_str_unquoted for a string
 *     X_name                     for a signal
 *     uaddr_af, uaddr_ip...      for a socket address
 */
#include "probes/syscalls/parameters.h"

#include "lib/btf.h"

enum {
    KIND_SET = 128,
    KIND_CREATION_MODE = 'm', /* a mode after open's flags, which counts only if they create a file */
};

static const char *const set_names[] = {
#define SET(name) #name,
#define VALUE(...)
#define FIELD(...)
#define FLAG(...)
#include "probes/syscalls/constants.def"
};

static unsigned char kind_of(const char *word)
{
    for (size_t set = 0; word[1] && set < G_N_ELEMENTS(set_names); set++)
        if (strcmp(word, set_names[set]) == 0)
            return (unsigned char)(KIND_SET + set);
    return (unsigned char)word[0];
}

void syscall_parameters_parse(struct arena *arena, const char *text, struct syscall_parameters *parameters)
{
    char *rest = arena_strdup(arena, text);
    bool follows_open_flags = false;
    for (const char *kind; (kind = strtok_r(rest, ", ", &rest));) {
        struct syscall_parameter *parameter = &parameters->list[parameters->count++];
        parameter->kind = follows_open_flags && strcmp(kind, "o") == 0 ? KIND_CREATION_MODE : kind_of(kind);
        parameter->names =
            arena_own(arena, g_strsplit(strtok_r(rest, ", ", &rest), "/", -1), (GDestroyNotify)g_strfreev);
        follows_open_flags = strcmp(kind, "open") == 0;
    }
}

int64_t syscall_signature(const struct syscall_parameters *parameters)
{
    int64_t signature = 0;
    for (size_t i = 0; i < parameters->count; i++)
        signature |= (int64_t)parameters->list[i].kind << 8 * i;
    return signature;
}

const char *syscall_register(struct arena *arena, size_t index)
{
    return arena_printf(arena, "__syscall_argument(%zu)", index);
}

static bool is_one_of(const struct syscall_parameter *parameter, const char *kinds)
{
    return strchr(kinds, parameter->kind) != NULL;
}

static bool is_signed_int(const struct syscall_parameter *parameter)
{
    return parameter->kind >= KIND_SET || is_one_of(parameter, "dg");
}

static const struct c_type *pointer_to_characters(struct types *types)
{
    const struct btf_types *btf = btf_kernel(NULL);
    struct btf_field field = btf ? btf_field(btf, "linux_binprm.filename") : (struct btf_field){0};
    return field.found ? c_type_from_btf(types, btf, field.type, MEMORY_USER) : c_type_integer(types, 8, false);
}

const struct c_type *syscall_parameter_type(struct types *types, const struct syscall_parameter *parameter)
{
    if (is_one_of(parameter, "sSb"))
        return pointer_to_characters(types);
    bool is_int = is_signed_int(parameter) || is_one_of(parameter, "uxom");
    return c_type_integer(types, is_int ? 4 : 8, is_signed_int(parameter) || parameter->kind == 'l');
}

static const char *number_of(struct arena *arena, const struct syscall_parameter *parameter, size_t index)
{
    const char *word = syscall_register(arena, index);
    if (is_signed_int(parameter))
        return arena_printf(arena, "__int32(%s)", word);
    return is_one_of(parameter, "uxom") ? arena_printf(arena, "(%s & 0xffffffff)", word) : word;
}

/* What __syscall_show does for a kind that is known only at run time. */
static const char *text_of(struct arena *arena, const struct syscall_parameter *parameter, size_t index)
{
    if (is_one_of(parameter, "sS"))
        return arena_printf(arena, "user_string_quoted(%s)", syscall_register(arena, index));
    if (parameter->kind == 'e')
        return arena_printf(arena, "__show_strings(%s)", syscall_register(arena, index));
    return arena_printf(arena, "__syscall_show(%u, %zu)", parameter->kind, index);
}

struct local_list {
    struct arena *arena;
    GPtrArray *locals;
    const char *stem;
};

static void add(const struct local_list *list, const char *ending, const char *value, bool is_string, bool is_listed)
{
    struct syscall_local local = {arena_printf(list->arena, "%s%s", list->stem, ending), value, is_string, is_listed};
    g_ptr_array_add(list->locals, arena_copy(list->arena, &local, sizeof local));
}

static void add_derived(const struct local_list *list, const struct syscall_parameter *parameter, size_t index)
{
    const char *number = number_of(list->arena, parameter, index), *text = text_of(list->arena, parameter, index);
    bool is_text = is_one_of(parameter, "sbv"), is_address = is_one_of(parameter, "psSbveatT");
    add(list, "", is_text ? text : number, is_text, !is_one_of(parameter, "beatT"));
    add(list, "_str", text, true, parameter->kind >= KIND_SET || is_one_of(parameter, "SbeatT"));
    if (is_address)
        add(list, "_uaddr", number, false, true);
    if (parameter->kind == 'g')
        add(list, "_name", text, true, true);
    if (is_one_of(parameter, "sS"))
        add(list, parameter->kind == 's' ? "_unquoted" : "_str_unquoted",
            arena_printf(list->arena, "user_string_nofault(%s)", number), true, true);
}

static void add_socket_address(struct local_list *list, size_t index)
{
    static const char *const parts[] = {"af", "ip", "ip_port", "ipv6_flowinfo", "ipv6_scope_id"};
    list->stem = "uaddr_";
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
        add(list, parts[i],
            arena_printf(list->arena, "__sockaddr_%s(%s)", parts[i], syscall_register(list->arena, index)), true, true);
}

GPtrArray *syscall_locals(struct arena *arena, const struct syscall_parameters *parameters)
{
    struct local_list list = {arena, arena_list(arena), NULL};
    for (size_t i = 0; i < parameters->count; i++) {
        const struct syscall_parameter *parameter = &parameters->list[i];
        for (char **name = parameter->names; *name; name++) {
            list.stem = *name;
            if (**name != '$')
                add_derived(&list, parameter, i);
        }
        if (parameter->kind == 'a')
            add_socket_address(&list, i);
    }
    return list.locals;
}
