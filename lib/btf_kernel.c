/* Loading the types of the running kernel and its modules, from sysfs. */
#include "lib/btf.h"
#include "lib/kallsyms.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define BTF_DIRECTORY "/sys/kernel/btf"

/* Newer kernels let the file be mapped, which saves copying it a page at a time. */
static const void *map_or_read(int file, size_t size)
{
    char *data = mmap(NULL, size, PROT_READ, MAP_PRIVATE, file, 0);
    if (data != MAP_FAILED)
        return data;
    data = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
    if (data == MAP_FAILED)
        return NULL;
    for (size_t done = 0; done < size;) {
        ssize_t got = read(file, data + done, size - done);
        if (got <= 0) {
            munmap(data, size);
            return NULL;
        }
        done += (size_t)got;
    }
    return data;
}

static struct btf_types *load(const char *name, const struct btf_types *base, GError **error)
{
    g_autofree char *path = g_build_filename(BTF_DIRECTORY, name, NULL);
    int file = open(path, O_RDONLY | O_CLOEXEC);
    struct stat status;
    const void *data = file >= 0 && fstat(file, &status) == 0 ? map_or_read(file, (size_t)status.st_size) : NULL;
    if (!data && base)
        fail(error, "module '%s' is not loaded, or was built without type information (BTF)", name);
    else if (!data)
        fail_errno(error, "this needs a kernel built with CONFIG_DEBUG_INFO_BTF, and /sys mounted: cannot read %s",
                   path);
    if (file >= 0)
        close(file);
    struct btf_types *types = data ? btf_types_create(data, (size_t)status.st_size, base, error) : NULL;
    if (data && !types)
        g_prefix_error(error, "cannot use %s: ", path);
    return types;
}

/* A module that is loaded again may be another build. */
static const struct btf_types *load_once(const char *name, const struct btf_types *base, GError **error)
{
    static GMutex mutex;
    static GHashTable *loaded;
    g_autofree char *key = g_strdup_printf("%s %" G_GUINT64_FORMAT, name, base ? kernel_module_instance(name) : 0);
    g_mutex_lock(&mutex);
    if (!loaded)
        loaded = g_hash_table_new(g_str_hash, g_str_equal);
    struct btf_types *types = g_hash_table_lookup(loaded, key);
    if (!types) {
        types = load(name, base, error);
        if (types)
            g_hash_table_insert(loaded, g_steal_pointer(&key), types);
    }
    g_mutex_unlock(&mutex);
    return types;
}

const struct btf_types *btf_kernel(GError **error)
{
    return load_once("vmlinux", NULL, error);
}

const struct btf_types *btf_module(const char *name, GError **error)
{
    const struct btf_types *kernel = btf_kernel(error);
    g_autofree char *file = g_strdelimit(g_strdup(name), "-/", '_');
    return kernel ? load_once(file, kernel, error) : NULL;
}

static int compare_names(const void *left, const void *right)
{
    return strcmp(*(char *const *)left, *(char *const *)right);
}

char **btf_module_names(void)
{
    GPtrArray *names = g_ptr_array_new();
    g_autoptr(GDir) directory = g_dir_open(BTF_DIRECTORY, 0, NULL);
    for (const char *name; directory && (name = g_dir_read_name(directory));)
        if (kernel_module_instance(name))
            g_ptr_array_add(names, g_strdup(name));
    g_ptr_array_sort(names, compare_names);
    g_ptr_array_add(names, NULL);
    return (char **)g_ptr_array_free(names, FALSE);
}

bool btf_kernel_offsets(const struct btf_offset_request *requests, size_t count, GError **error)
{
    const struct btf_types *types = btf_kernel(error);
    if (!types)
        return false;
    for (size_t i = 0; i < count; i++) {
        struct btf_field field = btf_field(types, requests[i].path);
        if (!field.found && !requests[i].optional)
            return fail(error, "this kernel is not supported: its structures lack %s", requests[i].path);
        *requests[i].offset = field.found ? field.offset : BTF_ABSENT;
    }
    return true;
}
