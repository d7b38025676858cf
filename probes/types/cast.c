/* Finds the type that a @cast names. */
#include "probes/types/model.h"

#include "lib/btf.h"
#include "probes/types/binary.h"

struct wanted_type {
    enum c_kind tag; /* C_VOID for any */
    const char *name;
    unsigned pointers; /* the number of trailing '*' */
};

static struct wanted_type parse_name(struct arena *arena, const char *written)
{
    static const struct {
        const char *word;
        enum c_kind tag;
    } tags[] = {{"struct ", C_STRUCT}, {"class ", C_STRUCT}, {"union ", C_UNION}, {"enum ", C_ENUM}};

    char *name = g_strstrip(arena_strdup(arena, written));
    struct wanted_type wanted = {.tag = C_VOID};
    for (; g_str_has_suffix(name, "*"); g_strchomp(name)) {
        name[strlen(name) - 1] = '\0';
        wanted.pointers++;
    }
    for (size_t i = 0; i < G_N_ELEMENTS(tags) && wanted.tag == C_VOID; i++) {
        if (g_str_has_prefix(name, tags[i].word)) {
            wanted.tag = tags[i].tag;
            name = g_strchug(name + strlen(tags[i].word));
        }
    }
    wanted.name = name;
    return wanted;
}

/* Compilers spell these in their own ways ("long unsigned int"), and leave out those that a program does not use. */
static const struct c_type *find_integer(struct types *types, const char *name, enum memory memory)
{
    g_auto(GStrv) words = g_strsplit(name, " ", -1);
    unsigned size = 4;
    bool is_signed = true;
    for (char **word = words; *word; word++) {
        if (g_str_equal(*word, "unsigned"))
            is_signed = false;
        else if (g_str_equal(*word, "long"))
            size = 8;
        else if (g_str_equal(*word, "short"))
            size = 2;
        else if (g_str_equal(*word, "char"))
            size = 1;
        else if (!g_str_equal(*word, "int") && !g_str_equal(*word, "signed"))
            return NULL;
    }
    return *words ? c_type_integer_in(types, size, is_signed, memory) : NULL;
}

static const struct c_type *find_in_kernel(struct types *types, struct wanted_type wanted, const char *module,
                                           enum memory memory, GError **error)
{
    /* What is a module on one kernel is built into another. */
    const struct btf_types *btf = module ? btf_module(module, NULL) : NULL;
    if (!btf && !(btf = btf_kernel(error)))
        return NULL;
    const struct c_type *type = c_type_find_in_btf(types, btf, wanted.tag, wanted.name, memory);
    if (!type)
        type = find_integer(types, wanted.name, memory);
    if (!type)
        fail(error, "the kernel has no type '%s'%s", wanted.name,
             module ? ", nor has that module, if it is loaded" : "");
    return type;
}

static const struct c_type *find_in_program(struct types *types, struct wanted_type wanted, const char *path,
                                            GError **error)
{
    const struct c_type *type = find_integer(types, wanted.name, MEMORY_USER);
    if (type)
        return type;
    struct binary *binary = binary_open(types, path, error);
    if (binary && !(type = c_type_find_in_dwarf(binary, wanted.tag, wanted.name)))
        fail(error, "'%s' has no type '%s'%s", binary->path, wanted.name,
             binary_dwarf(binary) ? "" : ": it has no debuginfo");
    return type;
}

/* Nothing is compiled, so a header's types must be found in something that was built with it. */
static const struct c_type *find_in_header(struct types *types, struct wanted_type wanted, const char *header,
                                           GError **error)
{
    const char *users[] = {types->options.program, "/lib/x86_64-linux-gnu/libc.so.6", "/lib64/libc.so.6"};
    for (size_t i = 0; i < G_N_ELEMENTS(users); i++) {
        const struct c_type *type = users[i] ? find_in_program(types, wanted, users[i], NULL) : NULL;
        if (type)
            return type;
    }
    fail(error,
         "stacktap does not compile %s, and found no '%s' in the debuginfo of the target or the C library; "
         "name a program that has it instead",
         header, wanted.name);
    return NULL;
}

static const struct c_type *find_in_module(struct types *types, struct wanted_type wanted, const char *module,
                                           GError **error)
{
    if (!*module || g_str_equal(module, "kernel") || g_str_has_prefix(module, "kernel<"))
        return find_in_kernel(types, wanted, NULL, MEMORY_KERNEL, error);
    /* The kernel's interface headers give programs the kernel's own layouts. */
    if (g_str_has_prefix(module, "<linux/") || g_str_has_prefix(module, "<asm/"))
        return find_in_kernel(types, wanted, NULL, MEMORY_USER, error);
    if (*module == '<')
        return find_in_header(types, wanted, module, error);
    if (strchr(module, '/'))
        return find_in_program(types, wanted, module, error);
    return find_in_kernel(types, wanted, module, MEMORY_KERNEL, error);
}

const struct c_type *c_type_find(struct types *types, const char *name, const char *module, GError **error)
{
    struct wanted_type wanted = parse_name(types->arena, name);
    if (wanted.pointers > MAX_TYPE_DEPTH) {
        fail(error, "a type can have at most %d '*'", MAX_TYPE_DEPTH);
        return NULL;
    }
    g_auto(GStrv) modules = g_strsplit(module && *module ? module : "kernel", ":", -1);
    const struct c_type *type = NULL;
    for (char **each = modules; *each && !type; each++)
        type = find_in_module(types, wanted, *each, each[1] ? NULL : error);
    for (unsigned i = 0; type && i < wanted.pointers; i++)
        type = c_type_pointer_to(type);
    return type;
}
