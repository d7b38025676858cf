#include "runtime/stacks/capture/inode_paths.h"

#include "lib/kernel_memory.h"
#include "lib/process_tree.h"
#include "runtime/stacks/capture/layout.h"
#include "runtime/stacks/capture/process.h"

#include <limits.h>

enum {
    MINOR_BITS = 20, /* of a device's number inside the kernel */
    MOST_LINKS = 1024,
};

/* The first fields of a line of mountinfo. */
enum {
    MOUNT_DEVICE = 2,
    MOUNT_ROOT,
    MOUNT_POINT,
    MOUNT_REST,
};

struct search {
    const char *device, *inner; /* the file system, and the path in it */
    path_visitor *visit;
    void *context;
    bool is_over;
};

/* 0 if it cannot be read. */
static uint64_t word_at(uint64_t address)
{
    uint64_t word;
    return kernel_memory_number(address, sizeof word, &word) ? word : 0;
}

/* Empty if it cannot be read. */
static void read_name(const struct name_layout *layout, uint64_t entry, char name[NAME_MAX + 1])
{
    uint32_t length = (uint32_t)word_at(entry + layout->length);
    bool is_read = length <= NAME_MAX && kernel_memory_read(word_at(entry + layout->name), length, name);
    name[is_read ? length : 0] = '\0';
}

/* Of the file's hard links, the one that the process used if that is known; or 0. */
static uint64_t find_entry(const struct name_layout *layout, const struct file_record *record)
{
    uint64_t first = word_at(record->inode + layout->first_link), link = first;
    for (int tried = 0; link && tried < MOST_LINKS; tried++, link = word_at(link)) {
        char name[NAME_MAX + 1];
        read_name(layout, link - layout->link, name);
        if (strncmp(name, record->name, sizeof record->name - 1) == 0)
            return link - layout->link;
    }
    return first ? first - layout->link : 0;
}

/* From the root of its file system; NULL if it has no name there. */
static char *inner_path(const struct file_record *record)
{
    struct name_layout layout;
    uint64_t entry = layout_of_names(&layout) ? find_entry(&layout, record) : 0;
    g_autoptr(GString) path = g_string_new(NULL);
    for (uint64_t parent; entry && (parent = word_at(entry + layout.parent)) != entry; entry = parent) {
        char name[NAME_MAX + 2] = "/";
        read_name(&layout, entry, name + 1);
        if (!name[1] || path->len >= PATH_MAX)
            return NULL;
        g_string_prepend(path, name);
    }
    return path->len ? g_strdup(path->str) : NULL;
}

/* False if the mount shows another part of its file system. */
static bool try_mount(struct search *search, const char *process, char **fields, const char *inner)
{
    g_autofree char *root = g_strcompress(fields[MOUNT_ROOT]), *point = g_strcompress(fields[MOUNT_POINT]);
    size_t shared = g_str_equal(root, "/") ? 0 : strlen(root);
    if (strncmp(inner, root, shared) != 0 || (inner[shared] && inner[shared] != '/'))
        return false;
    g_autofree char *path = g_strdup_printf("/proc/%s/root%s%s", process, point, inner + shared);
    search->is_over = search->is_over || search->visit(search->context, path);
    return true;
}

/* Returns whether the process has the file's own file system mounted there. */
static bool try_mounts(struct search *search, const char *process)
{
    g_autofree char *list = g_strdup_printf("/proc/%s/mountinfo", process), *text = NULL;
    g_file_get_contents(list, &text, NULL, NULL);
    bool has_it = false;
    for (char *rest = text; rest && !search->is_over;) {
        g_auto(GStrv) fields = g_strsplit(strsep(&rest, "\n"), " ", MOUNT_REST + 1);
        if (g_strv_length(fields) <= MOUNT_REST)
            continue;
        if (g_str_equal(fields[MOUNT_DEVICE], search->device))
            has_it |= try_mount(search, process, fields, search->inner);
        else if (!has_it && strstr(fields[MOUNT_REST], " - overlay "))
            /* Any folder on the way to the file may be one of its layers. */
            for (const char *tail = search->inner; tail; tail = strchr(tail + 1, '/'))
                try_mount(search, process, fields, tail);
    }
    return has_it;
}

/* A container's own file systems are reached through any process that is left in it. */
static void try_mounts_of_others(struct search *search)
{
    g_autoptr(GHashTable) roots = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GArray) processes = process_list();
    for (guint i = 0; i < processes->len && !search->is_over; i++) {
        g_autofree char *process = g_strdup_printf("%d", g_array_index(processes, pid_t, i));
        g_autofree char *root = g_strdup_printf("/proc/%s/root", process);
        char *key = directory_key(root);
        if (key && g_hash_table_add(roots, key))
            try_mounts(search, process);
    }
}

void inode_each_path(const struct file_record *record, path_visitor *visit, void *context)
{
    uint32_t number = (uint32_t)record->identity.device;
    g_autofree char *device = g_strdup_printf("%u:%u", number >> MINOR_BITS, number % (1U << MINOR_BITS));
    g_autofree char *inner = inner_path(record);
    struct search search = {device, inner, visit, context, false};
    if (inner && !try_mounts(&search, "self") && !search.is_over)
        try_mounts_of_others(&search);
}
