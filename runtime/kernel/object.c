/*
 * libbpf creates the object's maps and loads its BTF. The object holds no program, only functions: link.c copies
 * those that a handler reaches, so this file also indexes their instructions and relocations.
 */
#include "runtime/kernel/object_private.h"

#include "lib/reader.h"
#include "runtime/embedded.h"

#include <bpf/btf.h>
#include <errno.h>
#include <sys/mman.h>

const char *object_section_name(const struct runtime_object *object, size_t index)
{
    size_t names = 0;
    elf_getshdrstrndx(object->elf, &names);
    return elf_strptr(object->elf, names, elf64_getshdr(elf_getscn(object->elf, index))->sh_name);
}

static Elf_Scn *find_section(const struct runtime_object *object, const char *name)
{
    Elf_Scn *section = NULL;
    while ((section = elf_nextscn(object->elf, section)))
        if (g_str_equal(object_section_name(object, elf_ndxscn(section)), name))
            return section;
    g_error("the BPF runtime has no section %s", name);
}

static Elf_Data *section_data(const struct runtime_object *object, const char *name)
{
    return elf_getdata(find_section(object, name), NULL);
}

/* .BTF.ext lists where each function starts, in order. All are in one section. */
static void index_functions(struct runtime_object *object, unsigned instruction_count)
{
    const struct btf *btf = bpf_object__btf(object->loader);
    Elf_Data *data = section_data(object, ".BTF.ext");
    struct reader header = reader_over(data->d_buf, data->d_size), list = header;
    reader_bytes(&header, 4);
    reader_bytes(&list, reader_unsigned(&header, 4));
    reader_bytes(&list, reader_unsigned(&header, 4));
    uint64_t record_size = reader_unsigned(&list, 4);
    reader_bytes(&list, 4);
    object->functions = g_array_new(FALSE, FALSE, sizeof(struct runtime_function));
    for (uint64_t count = reader_unsigned(&list, 4); count > 0; count--) {
        struct reader record = reader_part(&list, record_size);
        struct runtime_function function = {.end = instruction_count};
        function.start = reader_unsigned(&record, 4) / sizeof(struct bpf_insn);
        function.type = reader_unsigned(&record, 4);
        function.name = btf__name_by_offset(btf, btf__type_by_id(btf, function.type)->name_off);
        if (object->functions->len)
            g_array_index(object->functions, struct runtime_function, object->functions->len - 1).end = function.start;
        g_array_append_val(object->functions, function);
    }
}

static void index_code(struct runtime_object *object)
{
    Elf_Data *text = section_data(object, ".text"), *relocations = section_data(object, ".rel.text");
    unsigned count = text->d_size / sizeof(struct bpf_insn);
    object->instructions = text->d_buf;
    object->symbols = section_data(object, ".symtab");
    object->symbol_names = elf64_getshdr(find_section(object, ".symtab"))->sh_link;
    object->relocations = g_new0(uint32_t, count);
    GElf_Rel relocation;
    for (int i = 0; gelf_getrel(relocations, i, &relocation); i++)
        object->relocations[relocation.r_offset / sizeof(struct bpf_insn)] = GELF_R_SYM(relocation.r_info);
    index_functions(object, count);
}

struct runtime_object *runtime_object_open(GError **error)
{
    const struct source *file = &embedded_runtime.files[0];
    libbpf_set_print(NULL);
    LIBBPF_OPTS(bpf_object_open_opts, options, .object_name = "stacktap");
    struct bpf_object *loader = bpf_object__open_mem(file->text, file->length, &options);
    if (!loader) {
        fail_errno(error, "cannot open the built-in BPF runtime");
        return NULL;
    }
    struct runtime_object *object = g_new0(struct runtime_object, 1);
    object->loader = loader;
    object->elf = elf_memory((char *)file->text, file->length);
    index_code(object);
    struct bpf_map *map;
    bpf_object__for_each_map (map, loader)
        bpf_map__set_autocreate(map, bpf_map__is_internal(map));
    return object;
}

void runtime_object_close(struct runtime_object *object)
{
    if (!object)
        return;
    bpf_object__close(object->loader);
    elf_end(object->elf);
    g_array_unref(object->functions);
    g_free(object->relocations);
    g_free(object);
}

struct bpf_map *runtime_object_use_map(struct runtime_object *object, const char *name)
{
    struct bpf_map *map = bpf_object__find_map_by_name(object->loader, name);
    if (!map)
        g_error("the BPF runtime has no map %s", name);
    bpf_map__set_autocreate(map, true);
    return map;
}

void *runtime_object_variable(struct runtime_object *object, const char *variable, size_t size)
{
    GElf_Sym symbol;
    for (int i = 0; gelf_getsym(object->symbols, i, &symbol); i++) {
        if (GELF_ST_TYPE(symbol.st_info) != STT_OBJECT || symbol.st_size != size ||
            !g_str_equal(elf_strptr(object->elf, object->symbol_names, symbol.st_name), variable))
            continue;
        struct bpf_map *section = runtime_object_use_map(object, object_section_name(object, symbol.st_shndx));
        size_t section_size;
        return (char *)bpf_map__initial_value(section, &section_size) + symbol.st_value;
    }
    g_error("the BPF runtime has no variable %s of %zu bytes", variable, size);
}

void runtime_object_set(struct runtime_object *object, const char *variable, const void *value, size_t size)
{
    memcpy(runtime_object_variable(object, variable, size), value, size);
}

/* Puts the map where libbpf kept its first values, so that the variables' addresses hold. */
static bool share_variables(struct runtime_object *object, GError **error)
{
    struct bpf_map *variables = runtime_object_use_map(object, ".bss");
    size_t size;
    void *start = (void *)bpf_map__initial_value(variables, &size);
    return mmap(start, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, bpf_map__fd(variables), 0) != MAP_FAILED ||
           fail_errno(error, "cannot map the kernel's tables");
}

bool runtime_object_load(struct runtime_object *object, GError **error)
{
    if (bpf_object__load(object->loader) == 0)
        return share_variables(object, error);
    if (errno == EPERM)
        return fail(error, "kernel probes need privilege: run as root (sudo), or with CAP_BPF and CAP_PERFMON");
    if (errno == ENOSYS)
        return fail(error, "this kernel has no BPF: use Linux 6.1 or later, built with CONFIG_BPF_SYSCALL");
    return fail_errno(error, "the kernel could not create stacktap's tables");
}
